//! The spine: single nodes in scripts, searches, and simulations.

mod arbitrary_inputs;
mod models;
mod scripts;
