//! The abstract models, searched.

mod epochs;
mod timeouts;
mod two_chain;

use quorate_checker::{Checkable, Judgement, Limits, Verdict, check};

fn judge<M: Checkable>(model: &M, property: &str) -> Judgement<M> {
    check(model, |claim| claim.name == property, &Limits::default()).judgements.remove(0)
}

fn verdicts<M: Checkable>(model: &M) -> Vec<Verdict> {
    check(model, |_| true, &Limits::default()).judgements.iter().map(|one| one.verdict).collect()
}
