//! The spine: single nodes in scripts, searches, and simulations.

mod arbitrary_inputs;
mod lists;
mod models;
mod scripts;
mod storing;
