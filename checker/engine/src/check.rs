use std::cell::LazyCell;

use serde::Serialize;
use stateright::Model;

use crate::{
    Checkable, Claim, Kind, Limits, Marks, Run, Stop, Test, Verdict, Witness,
    graph::Graph,
    liveness::{self, Answer},
    peer, safety,
    tree::Tree,
};

/// Whose safety search is run. Liveness is always decided by this crate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Engine {
    /// This crate's.
    #[default]
    Quorate,
    /// stateright's depth-first checker, which compares fingerprints alone. It also counts the
    /// states of a liveness search, which must come to the same number.
    Stateright,
}

/// The result of [`check`].
pub struct Outcome<M: Model> {
    /// The distinct states of the largest search.
    pub states: u64,
    /// The steps taken in all searches.
    pub transitions: u64,
    /// One for each selected claim, in the model's order.
    pub judgements: Vec<Judgement<M>>,
}

/// The verdict on one claim.
pub struct Judgement<M: Model> {
    /// The claim's name.
    pub name: &'static str,
    /// The claim's kind.
    pub kind: Kind,
    /// What was established.
    pub verdict: Verdict,
    /// Why it is incomplete or not applicable.
    pub reason: Option<String>,
    /// If it is violated, a run that shows it. The run has been replayed.
    pub counterexample: Option<Run<M>>,
}

/// Checks the claims that `selected` picks.
///
/// # Panics
///
/// If a counterexample does not replay, which means that the model is not deterministic.
pub fn check<M: Checkable>(
    model: &M,
    selected: impl Fn(&Claim<M>) -> bool,
    limits: &Limits,
) -> Outcome<M> {
    check_on(Engine::default(), model, selected, limits)
}

/// [`check`], on a chosen engine.
pub fn check_on<M: Checkable>(
    engine: Engine,
    model: &M,
    selected: impl Fn(&Claim<M>) -> bool,
    limits: &Limits,
) -> Outcome<M> {
    let is_peer = engine == Engine::Stateright;
    let claims: Vec<_> = model.claims().into_iter().filter(selected).collect();
    let mut judgements: Vec<_> = claims.iter().map(Judgement::not_applicable).collect();
    let (mut states, mut transitions) = (0, 0);

    let mut invariants = Vec::new();
    for (index, claim) in claims.iter().enumerate().filter(|(_, claim)| claim.excluded.is_none()) {
        if let Test::Always(holds) = claim.test {
            invariants.push((index, holds));
        }
    }
    if !invariants.is_empty() {
        let (indices, invariants): (Vec<usize>, Vec<_>) = invariants.into_iter().unzip();
        let wanted = indices.iter().fold(0, |marks, &index| marks | wanted(&claims[index]));
        let search = match engine {
            Engine::Quorate => safety::search(model, &invariants, wanted, limits),
            Engine::Stateright => peer::search(model, &invariants, limits),
        };
        (states, transitions) = (search.states, search.transitions);
        for (index, violation) in indices.into_iter().zip(search.violations) {
            let claim = &claims[index];
            let doubt = match search.stop {
                Some(stop) => Some(stop.to_string()),
                None if is_peer && !model.trusts_fingerprints() => {
                    Some("stateright compares fingerprints, which the model does not trust".into())
                }
                None if claim.witnesses.is_empty() => Some("the property names no witness".into()),
                None => Witness::unreached(&claim.witnesses, search.witnessed),
            };
            judgements[index] = Judgement::new(model, claim, violation, doubt);
        }
    }

    let recount = LazyCell::new(|| peer::search(model, &[], limits));
    for (claim, judgement) in claims.iter().zip(&mut judgements) {
        if let (Test::LeadsTo { premise, goal }, None) = (&claim.test, claim.excluded) {
            let graph = Graph::build(model, *premise, *goal, wanted(claim), limits);
            let count =
                graph.as_ref().map_or_else(|cut| cut.1, |built| built.0.states.len() as u64);
            states = states.max(count);
            transitions += graph.as_ref().map_or(0, |(graph, _)| graph.transitions);
            *judgement = judge_liveness(model, claim, graph.map_err(|(stop, _)| stop));
            if is_peer && judgement.verdict == Verdict::Holds {
                let other = recount.states;
                let differs = || format!("stateright counts {other} states, and not {count}");
                let doubt = recount.stop.map(|stop| stop.to_string());
                let doubt = doubt.or_else(|| (other != count).then(differs));
                *judgement = Judgement::new(model, claim, None, doubt);
            }
        }
    }
    Outcome { states, transitions, judgements }
}

fn judge_liveness<M: Checkable>(
    model: &M,
    claim: &Claim<M>,
    graph: Result<(Graph, Tree<M>), Stop>,
) -> Judgement<M> {
    let (violation, doubt) = match graph {
        Err(stop) => (None, Some(stop.to_string())),
        Ok((graph, tree)) => match liveness::decide(model, &graph, &tree) {
            Answer::Broken(run) => (Some(run), None),
            Answer::Kept => (None, Witness::unreached(&claim.witnesses, graph.witnessed)),
            Answer::NeverOwed => (None, Some("the premise is never met before the goal".into())),
            Answer::OwedAtBound => {
                (None, Some("a run reaches the model's bound before the goal".into()))
            }
        },
    };
    Judgement::new(model, claim, violation, doubt)
}

fn wanted<M: Model>(claim: &Claim<M>) -> Marks {
    claim.witnesses.iter().fold(0, |marks, witness| marks | witness.mark)
}

impl<M: Checkable> Judgement<M> {
    fn not_applicable(claim: &Claim<M>) -> Self {
        Self {
            name: claim.name,
            kind: claim.kind(),
            verdict: Verdict::NotApplicable,
            reason: claim.excluded.map(String::from),
            counterexample: None,
        }
    }

    fn new(model: &M, claim: &Claim<M>, violation: Option<Run<M>>, doubt: Option<String>) -> Self {
        let (verdict, reason) = match (&violation, doubt) {
            (Some(run), _) => {
                let replayed = run.violates(model, &claim.test);
                assert_eq!(replayed, Ok(true), "the counterexample to {} must replay", claim.name);
                (Verdict::Violated, None)
            }
            (None, Some(doubt)) => (Verdict::Incomplete, Some(doubt)),
            (None, None) => (Verdict::Holds, None),
        };
        Self { name: claim.name, kind: claim.kind(), verdict, reason, counterexample: violation }
    }
}
