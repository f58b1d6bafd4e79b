use stateright::Model;

use crate::{
    Checkable, Claim, Kind, Limits, Marks, Run, Stop, Test, Verdict, Witness,
    graph::Graph,
    liveness::{self, Answer},
    safety,
    tree::Tree,
};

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
        let search = safety::search(model, &invariants, wanted, limits);
        (states, transitions) = (search.states, search.transitions);
        for (index, violation) in indices.into_iter().zip(search.violations) {
            let claim = &claims[index];
            let doubt = match search.stop {
                Some(stop) => Some(stop.to_string()),
                None if claim.witnesses.is_empty() => Some("the property names no witness".into()),
                None => Witness::unreached(&claim.witnesses, search.witnessed),
            };
            judgements[index] = Judgement::new(model, claim, violation, doubt);
        }
    }

    for (claim, judgement) in claims.iter().zip(&mut judgements) {
        if let (Test::LeadsTo { premise, goal }, None) = (&claim.test, claim.excluded) {
            let graph = Graph::build(model, *premise, *goal, wanted(claim), limits);
            states = states.max(
                graph.as_ref().map_or_else(|cut| cut.1, |(graph, _)| graph.states.len() as u64),
            );
            transitions += graph.as_ref().map_or(0, |(graph, _)| graph.transitions);
            *judgement = judge_liveness(model, claim, graph.map_err(|(stop, _)| stop));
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
