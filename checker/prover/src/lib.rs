//! Proofs of the safety rules by inductive invariants, for any number of validators.
//!
//! A [`Proof`] has a protocol's steps and its invariant in first-order logic. Its guards are the
//! spec's own functions, run on symbolic values. It yields [`Obligation`]s for a [`Solver`].

mod counterexample;
mod execution;
pub mod logic;
mod obligations;
mod order;
mod proof;
pub mod proofs;
mod smtlib;
mod solver;
mod symbolic;

pub use counterexample::Counterexample;
pub use execution::{Execution, Interpretation};
pub use obligations::{Goal, Obligation};
pub use proof::{Fact, Proof};
pub use smtlib::smtlib;
pub use solver::{Solver, SolverError};
