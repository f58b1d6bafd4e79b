//! The spine: single nodes in scripted scenes, searches, and simulations.

mod arbitrary_inputs;
mod models;
mod scenes;
