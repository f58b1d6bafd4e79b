//! The real kernel, acceptance, tally and finality code, with no fork choice to shield them: any
//! block may be offered to anyone in any round.
//!
//! As in the abstract model, runs are sorted by round, and only certified blocks and the newest
//! usable TC of each are kept. One
//! block a round is offered to any set of nodes. Every other block, of this round or the last, is
//! offered to all, whenever that would certify it or draw a vote out of turn.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use quorate_checker::{Marks, Model, invariants, stateright::Property};
use quorate_core::{
    Machine,
    two_chain::{
        Claim, FinalityProof, Kernel, KernelInput, KernelOutput, Position, Record, Rules,
        Statement, Tallied, Unsafe, Votes,
    },
};
use quorate_spec::{Node, NodeSet, names, two_chain::property::*};
use serde::{Deserialize, Serialize};

use super::{
    Bounds, Pool, Roles, Testnet,
    candidates::{self, Candidate, Proposal},
    monitor::{FINALISED, LOCKED, Monitor, NOT_FINAL, PROVEN, REFUSED, REJECTED, RESTARTED},
    testnet::name,
};
use crate::SymbolicKeys;

#[derive(Clone)]
pub(super) struct Kernels {
    pub(super) bounds: Bounds,
    pub(super) rules: Rules,
    pub(super) placements: Arc<[Roles]>,
    pub(super) reduced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub(super) testnet: Derived<Arc<Testnet<SymbolicKeys>>>,
    pub(super) roles: Roles,
    pub(super) round: u32,
    signers: Vec<Arc<Signer>>,
    pub(super) pool: Arc<Pool>,
    /// Judges what belongs to no one node: acceptance, tallies and proofs.
    shared: Monitor,
    offered: bool,
    /// Who signed the first QC of this round, or if no second one can form, the Byzantine nodes.
    first_signers: NodeSet,
    restarts: u32,
    /// The accepted blocks of this round, and of the one before.
    menus: Derived<[Arc<Menu>; 2]>,
    /// The witnesses that the last step reached.
    pub(super) marks: Derived<Marks>,
}

/// A round's accepted blocks, and the verdict on that acceptance. Many steps lead to the start
/// of one round, so this is worked out only for a state that is kept.
#[derive(Debug, Default)]
struct Menu(OnceLock<(Vec<Candidate>, Monitor)>);

/// Follows from the rest of a state or from how it was reached, so it does not tell states apart.
#[derive(Clone, Debug)]
pub(super) struct Derived<T>(pub(super) T);

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Derived<T> {}

impl<T> Hash for Derived<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Signer {
    node: Node,
    kernel: Kernel,
    disk: Record,
    monitor: Monitor,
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
}

impl Signer {
    /// The statement that it signs, once its write is confirmed, or why it does not.
    fn ask(&mut self, input: KernelInput, confirm: bool) -> Result<Statement, Option<Unsafe>> {
        match self.kernel.step(0, input).pop() {
            Some(KernelOutput::Persist(record)) => {
                self.disk = record;
                if confirm {
                    self.ask(KernelInput::Persisted { durable: true }, false)
                } else {
                    Err(None)
                }
            }
            Some(KernelOutput::Sign(statement)) => Ok(statement),
            Some(KernelOutput::Refused(why)) => Err(Some(why)),
            None => Err(None),
        }
    }
}

impl State {
    fn menu(&self) -> &(Vec<Candidate>, Monitor) {
        self.menus.0[0].0.get_or_init(|| {
            let mut monitor = Monitor::default();
            (candidates::accepted(&self.testnet.0, &self.pool, self.round, &mut monitor), monitor)
        })
    }

    fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.menu().0.iter().chain(self.menus.0[1].0.get().into_iter().flat_map(|(stale, _)| stale))
    }

    pub(super) fn candidate(&self, proposal: Proposal) -> Option<&Candidate> {
        self.candidates().find(|candidate| candidate.proposal == proposal)
    }

    pub(super) fn explain(&self, property: &str) -> Option<String> {
        match property {
            AGREEMENT => self.pool.explain_conflict(),
            ONE_QC_PER_ROUND => {
                let twice = (1..=self.round).find(|&round| {
                    self.pool.of_round(round).filter(|known| known.certified).count() > 1
                });
                twice.map(|round| format!("Round {round} has two certified blocks."))
            }
            _ => {
                let own = self.signers.iter().filter(|one| !one.monitor.breaches.is_empty());
                own.filter_map(|one| one.monitor.explain(&names::node(one.node), property))
                    .next()
                    .or_else(|| {
                        [&self.shared, &self.menu().1]
                            .iter()
                            .find_map(|one| one.explain("The real code", property))
                    })
            }
        }
    }

    fn signer(&mut self, node: Node) -> Option<&mut Signer> {
        self.signers.iter_mut().find(|signer| signer.node == node).map(Arc::make_mut)
    }

    fn begin_round(&mut self) {
        self.round += 1;
        (self.offered, self.first_signers) = (false, NodeSet::EMPTY);
        self.menus.0 = [Arc::default(), Arc::clone(&self.menus.0[0])];
        self.marks.0 |= REJECTED.mark;
    }

    fn restart(&mut self, node: Node) -> Option<()> {
        let rules = self.testnet.0.rules;
        let signer = self.signer(node)?;
        signer.kernel = Kernel::new(name(node), rules, signer.disk.clone());
        self.marks.0 |= if signer.disk.round() > 0 { RESTARTED.mark } else { 0 };
        self.restarts += 1;
        Some(())
    }

    fn offer(&mut self, candidate: &Candidate, to: NodeSet) {
        let (testnet, block) = (Arc::clone(&self.testnet.0), &candidate.block);
        let mut voters = NodeSet::EMPTY;
        for signer in
            self.signers.iter_mut().filter(|signer| to.contains(signer.node)).map(Arc::make_mut)
        {
            match signer.ask(
                KernelInput::Vote { ballot: candidate.ballot.clone(), certified: Vec::new() },
                true,
            ) {
                Ok(statement) => {
                    let right = statement
                        == Statement::Vote {
                            round: testnet.absolute(candidate.proposal.round),
                            block: block.id(),
                        };
                    signer.monitor.require(
                        right,
                        REFINEMENT,
                        "TC-14",
                        "signs something other than the vote",
                    );
                    self.marks.0 |= signer.monitor.judge_vote(
                        &testnet,
                        &self.pool,
                        &signer.disk,
                        block,
                        &candidate.parent,
                    );
                    voters = voters.with(signer.node);
                }
                Err(why) => {
                    self.marks.0 |=
                        REFUSED.mark | if why == Some(Unsafe::Locked) { LOCKED.mark } else { 0 }
                }
            }
        }
        let signers = voters | testnet.roles.byzantine;
        let tallied = tally(&testnet, &mut Votes::default(), block, signers);
        let certified = tallied
            .iter()
            .any(|one| matches!(one, Tallied::Certified(qc) if qc.is_valid(&testnet.judge())));
        self.shared.require(
            certified == (signers.len() >= testnet.chain.quorum()),
            REFINEMENT,
            "TC-19",
            "counts a quorum wrongly",
        );
        if certified {
            self.certify(&testnet, candidate, signers);
        }
    }

    fn certify(
        &mut self,
        testnet: &Testnet<SymbolicKeys>,
        candidate: &Candidate,
        signers: NodeSet,
    ) {
        let Candidate { block, parent, .. } = candidate;
        let rival = self
            .pool
            .of_round(candidate.proposal.round)
            .find(|known| known.certified && known.block != *block);
        if let Some(rival) = rival {
            let mut votes = Votes::default();
            tally(testnet, &mut votes, &rival.block, self.first_signers);
            let accused =
                tally(testnet, &mut votes, block, signers).into_iter().filter_map(|tallied| {
                    match tallied {
                        Tallied::Equivocated(proof) if proof.is_valid(&testnet.judge()) => {
                            Some(testnet.node(proof.voter))
                        }
                        _ => None,
                    }
                });
            let accused: NodeSet = accused.collect();
            let enough =
                accused.len() + usize::from(testnet.bounds.nodes) >= 2 * testnet.chain.quorum();
            self.shared.require(
                enough && accused.is_subset(testnet.roles.byzantine),
                ACCOUNTABILITY,
                "TC-20",
                "proves too few guilty, or an honest node",
            );
            self.marks.0 |= PROVEN.mark;
        }
        let byzantine = testnet.roles.byzantine;
        let two_can_form =
            2 * testnet.chain.quorum() <= testnet.honest().len() + 2 * byzantine.len();
        self.first_signers = if two_can_form { signers } else { byzantine };
        let pool = Arc::make_mut(&mut self.pool);
        pool.add(testnet, parent);
        pool.add(testnet, block);
        // Who signed a QC changes its child's id and nothing else, so the pool credits everyone.
        pool.add_votes(testnet, block.id(), testnet.honest());
        let proof = FinalityProof {
            blocks: vec![Arc::clone(parent), Arc::clone(block)],
            qc: testnet.qc(block, signers),
        };
        let finalised = pool.finalised_by(block.id());
        self.shared.require(
            proof.verify(&testnet.judge()).is_ok() == finalised.is_some(),
            TWO_CHAINS_ONLY,
            "TC-25",
            "judges finality against the 2-chain rule",
        );
        self.marks.0 |= finalised
            .map_or(NOT_FINAL.mark, |label| if label.round > 0 { FINALISED.mark } else { 0 });
    }

    fn time_out(&mut self) {
        let testnet = Arc::clone(&self.testnet.0);
        let (round, bound) = (testnet.absolute(self.round), !testnet.rules.unbound_timeouts);
        for signer in self.signers.iter_mut().map(Arc::make_mut) {
            if let Ok(statement @ Statement::Timeout { claim, .. }) =
                signer.ask(KernelInput::Timeout { round, claim: Claim::NONE, bound }, true)
            {
                self.marks.0 |= signer.monitor.judge_timeout(&signer.disk, statement);
                Arc::make_mut(&mut self.pool).add_timeout(signer.node, self.round, claim);
            }
        }
        Arc::make_mut(&mut self.pool).forget_superseded_timeouts(&testnet);
        self.begin_round();
    }
}

fn tally(
    testnet: &Testnet<SymbolicKeys>,
    votes: &mut Votes,
    block: &quorate_core::two_chain::Block,
    voters: NodeSet,
) -> Vec<Tallied> {
    let round = testnet.absolute(testnet.round_of(block));
    let at = Position {
        clock_round: round,
        head_round: round,
        head_height: block.id().height(),
        final_height: 0,
    };
    voters
        .iter()
        .filter_map(|node| votes.add(&testnet.judge(), at, testnet.vote(node, block)).ok())
        .collect()
}

impl Kernels {
    /// Where every node votes for its own blocks too, nodes with the same record are alike.
    fn alike(&self, state: &State, one: Node, other: Node) -> bool {
        let record = |node| {
            state
                .signers
                .iter()
                .find(|signer| signer.node == node)
                .map(|signer| (&signer.disk, &signer.monitor))
        };
        self.reduced && self.rules.producer_votes && record(one) == record(other)
    }
}

impl Model for Kernels {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let initial = |&roles: &Roles| {
            let testnet = Testnet::new(SymbolicKeys, self.bounds, self.rules, roles);
            let signer = |node| Signer {
                node,
                kernel: Kernel::new(name(node), self.rules, Record::default()),
                disk: Record::default(),
                monitor: Monitor::default(),
            };
            let mut state = State {
                signers: testnet.honest().iter().map(signer).map(Arc::new).collect(),
                pool: Arc::new(Pool::new(&testnet)),
                testnet: Derived(Arc::new(testnet)),
                roles,
                round: 0,
                shared: Monitor::default(),
                offered: false,
                first_signers: NodeSet::EMPTY,
                restarts: 0,
                menus: Derived([Arc::default(), Arc::default()]),
                marks: Derived(0),
            };
            state.begin_round();
            state
        };
        self.placements.iter().map(initial).collect()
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
            let (mut count, mut out_of_turn) = (testnet.roles.byzantine.len(), false);
            for signer in willing {
                count += 1;
                out_of_turn |= !signer.monitor.may_sign(testnet.absolute(block.round), built.id());
            }
            let certifies = count >= testnet.chain.quorum()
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
        actions.extend((state.round < self.bounds.rounds).then_some(Action::TimeOut));
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = State { marks: Derived(0), ..state.clone() };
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
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
