//! The abstract models in TLA+, and the mirror that compares them with the Rust spec.
