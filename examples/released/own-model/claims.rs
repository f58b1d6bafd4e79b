//! What the model claims, and how its runs are told.

use quorate_checker::{
    Checkable, Claim, Fairness, Marks, Move, Narrated, Test, Witness,
    serde_json::{Value, json},
};

use crate::model::{Action, Phase, State, TwoPhaseCommit};

const COMMITS: Witness = Witness::new(0, "a worker commits");
const ABORTS: Witness = Witness::new(1, "a prepared worker aborts");
const COORDINATOR: &str = "coordinator";

pub fn meaning(claim: &str) -> String {
    match claim {
        "atomic" => "No worker commits while another aborts.",
        _ => "A worker that has prepared learns the outcome.",
    }
    .into()
}

fn is_waiting(state: &State) -> bool {
    state.workers.contains(&Phase::Prepared)
}

impl Checkable for TwoPhaseCommit {
    fn claims(&self) -> Vec<Claim<Self>> {
        let atomic = Test::Always(|_, state: &State| {
            !(state.workers.contains(&Phase::Committed) && state.workers.contains(&Phase::Aborted))
        });
        let unblocks = Test::LeadsTo {
            premise: |_, state| is_waiting(state),
            goal: |_, state| !is_waiting(state),
        };
        vec![
            Claim {
                name: "atomic",
                test: atomic,
                witnesses: vec![COMMITS, ABORTS],
                excluded: None,
            },
            Claim { name: "unblocks", test: unblocks, witnesses: vec![COMMITS], excluded: None },
        ]
    }

    fn witnessed(&self, from: &State, action: &Action, _: &State) -> Marks {
        match (action, from.decision) {
            (Action::Learn(_), Some(Phase::Committed)) => COMMITS.mark,
            (Action::Learn(_), _) => ABORTS.mark,
            _ => 0,
        }
    }

    /// Every step is owed in the end, but for the crash.
    fn fairness(&self, action: &Action) -> Option<Fairness> {
        (*action != Action::Crash).then_some(Fairness::Weak(0))
    }
}

impl Narrated for TwoPhaseCommit {
    fn tell(&self, _: &State, action: &Action, to: &State) -> String {
        match *action {
            Action::Vote(worker, vote) => {
                format!("{} votes, and is {vote:?}.", self.workers[worker])
            }
            Action::Decide(outcome) => format!("The coordinator decides: {outcome:?}."),
            Action::Learn(worker) => {
                format!("{} learns it: {:?}.", self.workers[worker], to.workers[worker])
            }
            Action::Crash => "The coordinator crashes.".into(),
        }
    }

    fn moves(&self, _: &State, action: &Action, to: &State) -> Vec<Move> {
        vec![match *action {
            Action::Vote(worker, vote) => {
                Move::arrow(&self.workers[worker], COORDINATOR, format!("{vote:?}"))
            }
            Action::Learn(worker) => {
                Move::arrow(COORDINATOR, &self.workers[worker], format!("{:?}", to.workers[worker]))
            }
            Action::Decide(_) => Move::note(COORDINATOR, "decides"),
            Action::Crash => Move::note(COORDINATOR, "crashes"),
        }]
    }

    fn show(&self, state: &State) -> Value {
        let workers = self
            .workers
            .iter()
            .zip(&state.workers)
            .map(|(name, phase)| (name, format!("{phase:?}")));
        let decision = state.decision.map(|outcome| format!("{outcome:?}"));
        json!({"workers": workers.collect::<Value>(), "decision": decision, "crashed": state.crashed})
    }
}
