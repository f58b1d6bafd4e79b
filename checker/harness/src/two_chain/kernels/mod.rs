//! The real kernel, acceptance, tally and finality code, with no fork choice to shield them: any
//! block may be offered to anyone in any round.
//!
//! As in the abstract model, runs are sorted by round, and only certified blocks and the newest
//! usable TC of each are kept. One block a round is offered to any set of nodes. Every other block,
//! of this round or the last, is offered to all, whenever that would certify it or draw a vote out
//! of turn.

mod candidates;
mod claims;
mod signer;
mod state;
mod story;
mod voting;

use std::sync::Arc;

use quorate_checker::{Model, invariants, stateright::Property};
use quorate_core::two_chain::{KernelInput, Rules};
use quorate_spec::{Node, NodeSet, two_chain::property::REFINEMENT};
use serde::{Deserialize, Serialize};

use candidates::{Candidate, Proposal};
pub(super) use state::{Derived, State};

use super::{Bounds, Roles, Testnet};
use crate::SymbolicKeys;

#[derive(Clone)]
pub(super) struct Kernels {
    pub(super) bounds: Bounds,
    pub(super) rules: Rules,
    pub(super) placements: Arc<[Roles]>,
    pub(super) reduced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
pub enum Action {
    /// These nodes are asked to vote. With the Byzantine votes, the block may get a QC.
    Offer { block: Proposal, to: NodeSet },
    /// A node is asked to vote, and crashes after its write has landed but before it signs.
    Crash { block: Proposal, node: Node },
    /// A crash at any other moment.
    Restart { node: Node },
    /// Every node is asked to time the round out, claiming no QC.
    TimeOut,
    /// With `quiet_child`: the round ends, and nobody has signed in it.
    Wait,
}

impl Kernels {
    /// Where every node votes for its own blocks too, nodes with the same weight and record are alike.
    fn alike(&self, state: &State, one: Node, other: Node) -> bool {
        let record = |node| {
            state
                .signers
                .iter()
                .find(|signer| signer.node == node)
                .map(|signer| (&signer.disk, &signer.monitor))
        };
        let weight = |node: Node| self.bounds.weights.get(usize::from(node));
        self.reduced
            && self.rules.producer_votes
            && weight(one) == weight(other)
            && record(one) == record(other)
    }
}

impl Model for Kernels {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let testnet = |&roles| Testnet::new(SymbolicKeys, self.bounds.clone(), self.rules, roles);
        self.placements.iter().map(testnet).map(State::new).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let testnet = &state.testnet.0;
        let honest = testnet.honest();
        let unlike = |size| honest.choose(size, |one, other| self.alike(state, one, other));
        let restartable: Vec<Node> = unlike(1)
            .flat_map(NodeSet::iter)
            .filter(|_| state.restarts < self.bounds.restarts)
            .collect();
        let certified = state.pool.of_round(state.round).filter(|known| known.certified).count();
        for Candidate { proposal, ballot, block: built, .. } in state.candidates() {
            let block = *proposal;
            if !state.offered && block.round == state.round {
                if !block.twin {
                    actions.extend(
                        (1..=honest.len()).flat_map(unlike).map(|to| Action::Offer { block, to }),
                    );
                    actions.extend(restartable.iter().map(|&node| Action::Crash { block, node }));
                }
                if !honest.is_empty() {
                    continue;
                }
            }
            let willing =
                state.signers.iter().filter(|signer| signer.kernel.may_vote(ballot, &[]).is_ok());
            let (mut voters, mut out_of_turn) = (NodeSet::EMPTY, false);
            for signer in willing {
                voters = voters.with(signer.node);
                out_of_turn |= !signer.monitor.may_sign(testnet.absolute(block.round), built.id());
            }
            let certifies = testnet.is_enough(voters)
                && certified < 2
                && (certified == 1 || !block.twin)
                && block.round == state.round
                && state.pool.get(built.id()).is_none();
            actions
                .extend((out_of_turn || certifies).then_some(Action::Offer { block, to: honest }));
        }
        // A node that has not voted in this round might as well have restarted when it began.
        let has_voted = |node| {
            state.signers.iter().any(|one| {
                one.node == node && one.monitor.has_signed_from(testnet.absolute(state.round))
            })
        };
        let restarts =
            restartable.iter().filter(|&&node| !self.reduced || !state.offered || has_voted(node));
        actions.extend(restarts.map(|&node| Action::Restart { node }));
        if state.round < self.bounds.rounds {
            actions.push(Action::TimeOut);
            actions.extend((self.rules.quiet_child && !state.offered).then_some(Action::Wait));
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.successor();
        match action {
            Action::Offer { block, to } => {
                next.offer(state.candidate(block)?, to);
                next.offered = true;
            }
            Action::Crash { block, node } => {
                let vote = KernelInput::Vote {
                    ballot: state.candidate(block)?.ballot.clone(),
                    certified: Vec::new(),
                };
                let signed = next.signer(node)?.ask(vote, false).is_ok();
                next.signer(node)?.monitor.require(
                    !signed,
                    REFINEMENT,
                    "TC-14",
                    "votes before its write is confirmed",
                );
                next.restart(node)?;
                next.offered = true;
            }
            Action::Restart { node } => next.restart(node)?,
            Action::TimeOut => next.time_out(),
            Action::Wait => next.begin_round(),
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
