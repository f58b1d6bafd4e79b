//! Two-phase commit, as an ordinary stateright model.

use quorate_checker::Model;

#[derive(Clone)]
pub struct TwoPhaseCommit {
    pub workers: Vec<String>,
    pub coordinator_may_crash: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub workers: Vec<Phase>,
    pub decision: Option<Phase>,
    pub crashed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Vote(usize, Phase),
    Decide(Phase),
    Learn(usize),
    Crash,
}

impl Model for TwoPhaseCommit {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![State {
            workers: vec![Phase::Working; self.workers.len()],
            decision: None,
            crashed: false,
        }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        for (worker, phase) in state.workers.iter().enumerate() {
            match phase {
                Phase::Working => actions.extend(
                    [Phase::Prepared, Phase::Aborted].map(|vote| Action::Vote(worker, vote)),
                ),
                Phase::Prepared if state.decision.is_some() && !state.crashed => {
                    actions.push(Action::Learn(worker))
                }
                _ => {}
            }
        }
        if state.crashed {
            return;
        }
        if state.decision.is_none() && state.workers.contains(&Phase::Aborted) {
            actions.push(Action::Decide(Phase::Aborted));
        } else if state.decision.is_none() && !state.workers.contains(&Phase::Working) {
            actions.push(Action::Decide(Phase::Committed));
        }
        actions.extend(self.coordinator_may_crash.then_some(Action::Crash));
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Vote(worker, vote) => next.workers[worker] = vote,
            Action::Decide(outcome) => next.decision = Some(outcome),
            Action::Learn(worker) => next.workers[worker] = state.decision?,
            Action::Crash => next.crashed = true,
        }
        Some(next)
    }
}
