//! Search, verdicts, liveness and traces for any stateright model.
//!
//! A model implements [`Checkable`] to say what it claims and what must be seen to happen before
//! a claim counts as checked. [`check`] then says `holds` only of a complete search that reached
//! those witnesses.
#![warn(missing_docs)]

mod check;
mod claim;
mod graph;
mod limits;
mod liveness;
mod run;
mod safety;
mod verdict;

pub use check::{Judgement, Outcome, check};
pub use claim::{Checkable, Claim, Fairness, Kind, Marks, Test, Witness, invariants};
pub use limits::{Limits, Stop};
pub use run::{Run, RunError, count_by_equality, shrink};
pub use stateright::{self, Model};
pub use verdict::Verdict;
