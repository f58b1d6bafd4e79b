//! Search, verdicts, liveness, traces and reports for any stateright model.
//!
//! A model implements [`Checkable`] to say what it claims and what must be seen to happen before
//! a claim counts as checked. [`check`] then says `holds` only of a complete search that reached
//! those witnesses. One that is also [`Narrated`] gets its counterexamples as a [`Story`], in a
//! [`Report`], and can be walked with [`explore`].
#![warn(missing_docs)]

mod actors;
mod check;
mod claim;
mod explore;
mod facts;
mod fingerprints;
mod graph;
mod itf;
mod jobs;
mod kept;
mod limits;
mod liveness;
mod peer;
mod report;
mod run;
mod safety;
mod shortest;
mod story;
mod tree;
mod verdict;

pub use check::{Engine, Judgement, Outcome, check, check_on};
pub use claim::{Checkable, Claim, Fairness, Kind, Marks, Test, Witness, invariants};
pub use explore::{Explorer, explore};
pub use facts::{Facts, Sighting};
pub use limits::{Limits, Stop};
pub use report::{Counterexample, Report, Row, RuleText, Section};
pub use run::{Run, RunError, count_by_equality, shrink};
pub use serde_json;
pub use stateright::{self, Model};
pub use story::{Block, Frame, Move, Narrated, Standing, Story};
pub use verdict::Verdict;

fn fingerprint(state: &impl std::hash::Hash) -> u64 {
    ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(state)
}
