//! A whole node: the kernel, the pools, the fork choice, the pacemaker and the producer.

mod api;
mod clock;
mod fetching;
mod fork_choice;
mod handover;
mod pace;
mod pacemaker;
mod producer;
mod receiving;
mod stall;
mod tree;
mod voter;

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};

pub use api::{Footprint, Input, Output, Payload, Peer, Roots, Setup, Signing};
use fetching::Fetch;
pub use pace::Beat;
use pace::Pace;
use producer::Production;
use tree::{Approval, Tree};
use voter::OwnVote;

use super::{
    Block, BlockId, Chain, ChainError, FinalityProof, Header, Judge, Kernel, KernelInput,
    KernelOutput, Message, Name, Position, Qc, Record, Scheme, Statement, Timeout, Timeouts, Vote,
    Votes,
};
use crate::{Machine, Millis, bytes::Bytes, lead::Lead};

/// A validator or an observer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<S = super::Ed25519> {
    setup: Setup,
    scheme: S,
    state: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct State {
    kernel: Option<Kernel>,
    /// Whether it is a validator of this epoch.
    is_member: bool,
    tree: Tree,
    votes: Votes,
    timeouts: Timeouts,
    own_vote: Option<OwnVote>,
    /// Blocks whose rounds have not begun, each with its sender.
    early: Vec<(Peer, Arc<Block>)>,
    /// By the peer that was asked, or `None` if everyone was.
    fetches: BTreeMap<Option<Peer>, Fetch>,
    restoring: Option<Restoring>,
    pace: Pace,
    lead: Lead<Name>,
    this_round: Round,
}

/// TO-18. A stored block comes as a message, and any of them may be one that a QC needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Restoring {
    /// The last round in which the node had signed.
    up_to: u32,
    /// Ticks are counted, and not time, since a host gives none while it reads its store.
    ticks_left: u8,
}

/// What is forgotten when the clock moves to the next round.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Round {
    number: u32,
    is_late: bool,
    regossiped: bool,
    timed_out: bool,
    production: Production,
    /// The blocks asked for, by peer or of everyone.
    requested: BTreeMap<Option<Peer>, Vec<BlockId>>,
    /// The heights that each peer has named in the requests that were answered, in order.
    answered: BTreeMap<Peer, Vec<u32>>,
}

/// What one step works with.
struct Step<'a> {
    now: Millis,
    setup: &'a Setup,
    judge: Judge<'a>,
    outputs: &'a mut Vec<Output>,
}

impl Step<'_> {
    fn seconds(&self) -> u32 {
        (self.now / 1_000).try_into().unwrap_or(u32::MAX)
    }

    fn report_final(&mut self, proof: FinalityProof) {
        let proof = Arc::new(proof);
        let finals = proof.finals().iter().cloned();
        self.outputs.extend(finals.map(|block| Output::Final { block, proof: Arc::clone(&proof) }));
    }
}

impl<S: Scheme> Node<S> {
    /// `record` is the last one that this validator persisted, or the default at its first start.
    /// With the default after a failed read, it could vote twice. `last_final` is the last block
    /// that the host stored as final, or [`Chain::genesis`](super::Chain::genesis).
    pub fn new(
        setup: Setup,
        scheme: S,
        record: Record,
        last_final: Arc<Block>,
    ) -> Result<Self, ChainError> {
        let chain = &setup.chain;
        chain.check()?;
        let usable = chain.validators.iter().filter(|validator| scheme.is_key(&validator.key.0));
        if !chain.set().is_quorum(usable.map(|validator| validator.name)) {
            return Err(ChainError::BadKeys);
        }
        if setup.backoff_cap == 0 {
            return Err(ChainError::ZeroParameter);
        }
        if !chain.changes_set && setup.name.is_some_and(|name| chain.key(name).is_none()) {
            return Err(ChainError::UnknownName);
        }
        let header = last_final.header();
        if header.next_set().map(|_| last_final.id()).or(header.epoch()) != chain.epoch {
            return Err(ChainError::WrongEpoch);
        }
        let root_round = chain.round_of(header.timestamp);
        let restoring = Restoring { up_to: record.round(), ticks_left: 3 };
        let mut state = State {
            kernel: setup.name.map(|name| Kernel::new(name, setup.rules, record)),
            is_member: false,
            tree: Tree::new(last_final, root_round),
            votes: Votes::default(),
            timeouts: Timeouts::new(false),
            own_vote: None,
            early: Vec::new(),
            fetches: BTreeMap::new(),
            restoring: (restoring.up_to > root_round).then_some(restoring),
            pace: Pace::default(),
            lead: Lead::default(),
            this_round: Round::default(),
        };
        state.enter(&setup);
        Ok(Self { setup, scheme, state })
    }

    /// Does one part of a step, and then enters the next epoch if this one's closing block is final.
    fn in_epoch<T>(
        &mut self,
        now: Millis,
        outputs: &mut Vec<Output>,
        part: impl FnOnce(&mut State, &mut Step) -> T,
    ) -> T {
        let Self { setup, scheme, state } = self;
        let judge = Judge { chain: &setup.chain, rules: setup.rules, scheme };
        let result = part(state, &mut Step { now, setup, judge, outputs });
        if setup.chain.changes_set
            && setup.chain.epoch != Some(state.tree.root)
            && let Some(next) = setup.chain.after(&state.tree.root().block)
        {
            setup.chain = Arc::new(next);
            state.enter(setup);
        }
        result
    }

    /// The chain, in the epoch that the node has reached.
    pub fn chain(&self) -> &Arc<Chain> {
        &self.setup.chain
    }

    pub(super) fn scheme(&self) -> &S {
        &self.scheme
    }

    /// The tip of the branch that the node follows.
    pub fn head(&self) -> &Arc<Block> {
        &self.state.tree.head().block
    }

    /// The last final block.
    pub fn last_final(&self) -> &Arc<Block> {
        &self.state.tree.root().block
    }

    /// The blocks from just above the last final one up to `tip`, oldest first, if the node holds
    /// them. A host that has applied every `Final` goes on with these, to build on `tip` or judge it.
    pub fn branch(&self, tip: BlockId) -> Option<Vec<Arc<Block>>> {
        let tree = &self.state.tree;
        tree.get(tip)?;
        let above_root = tree.ancestry(tip).filter(|entry| entry.id() != tree.root);
        let mut blocks: Vec<_> = above_root.map(|entry| Arc::clone(&entry.block)).collect();
        blocks.reverse();
        Some(blocks)
    }

    /// Whether it holds the block. A host may delete a stored block that is neither held nor final.
    pub fn holds(&self, block: BlockId) -> bool {
        self.state.tree.get(block).is_some()
    }

    /// The header that waits for the node's signature, for a signer that will not sign blind.
    pub fn proposal(&self) -> Option<&Header> {
        match &self.state.this_round.production {
            Production::Signing(header, _) => Some(header),
            _ => None,
        }
    }

    /// The QCs that it holds, by height.
    pub fn qcs(&self) -> impl Iterator<Item = &Qc> {
        self.state.tree.qcs()
    }

    /// The beat that runs, if the node keeps the slow pace (TO-19).
    pub fn beat(&self) -> Option<Beat> {
        self.state.pace.beat(&self.setup, self.state.this_round.number)
    }

    /// Whether it signs nothing because its clock has jumped (TO-22). Tell the operator if this lasts.
    pub fn doubts_clock(&self) -> bool {
        self.state.lead.is_doubted()
    }

    /// What the node holds now.
    pub fn footprint(&self) -> Footprint {
        let State { tree, votes, timeouts, early, .. } = &self.state;
        Footprint {
            blocks: tree.len() + early.len() + self.state.spare_blocks(),
            qcs: tree.qcs().count(),
            votes: votes.len(),
            timeouts: timeouts.len(),
        }
    }
}

impl<S: Scheme> Machine for Node<S> {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        let (mut outputs, is_tick) = (Vec::new(), input == Input::Tick);
        let clock_moved = self.in_epoch(now, &mut outputs, State::read_clock);
        let mut has_news = clock_moved;
        if let Input::Message { message: Message::Blocks(blocks), .. } = &input {
            let follow_seal = |state: &mut State, step: &mut Step| state.follow_seal(blocks, step);
            while self.in_epoch(now, &mut outputs, follow_seal).is_some() {
                has_news = true;
            }
        }
        has_news |= self.in_epoch(now, &mut outputs, |state, step| state.take(input, step));
        self.in_epoch(now, &mut outputs, |state, step| {
            if has_news {
                state.vote(step);
                state.pace(step);
                state.fetch_highest_qc(step);
                state.produce(step);
            }
            if is_tick || clock_moved {
                state.turn_waiting_pages(step);
                state.set_timer(step);
            }
        });
        outputs
    }
}

impl State {
    fn may_sign(&self) -> bool {
        self.is_member && !self.lead.is_doubted()
    }

    fn beat(&self, step: &Step) -> Option<Beat> {
        self.pace.beat(step.setup, self.this_round.number)
    }

    /// The round of its highest QC, or of its last final block.
    fn highest_round(&self) -> u32 {
        self.tree.highest_qc().map_or(0, |qc| qc.round).max(self.tree.root().round)
    }

    /// Whether it has signed nothing since that round.
    fn is_quiet(&self) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| kernel.record().round() <= self.highest_round())
    }

    /// Says whether the node may now have something to do.
    fn take(&mut self, input: Input, step: &mut Step) -> bool {
        match input {
            Input::Tick => {
                self.restoring.take_if(|restoring| {
                    restoring.ticks_left -= 1;
                    restoring.ticks_left == 0
                });
            }
            Input::Message { from, message } => return self.receive(Some(from), message, step),
            Input::Built { round, payload } => self.on_built(round, payload, step),
            Input::Approved { block, approved } => {
                self.tree
                    .set_approval(block, if approved { Approval::Given } else { Approval::Denied });
                return true;
            }
            Input::Persisted { durable } => {
                self.ask_kernel(KernelInput::Persisted { durable }, step)
            }
            Input::Signed { signing, signature } => {
                let Some(message) = self.signed_message(signing, signature, step) else {
                    return false;
                };
                step.outputs.push(Output::Broadcast(message.clone()));
                return self.receive(None, message, step);
            }
        }
        false
    }

    fn signed_message(
        &mut self,
        signing: Signing,
        signature: Bytes,
        step: &Step,
    ) -> Option<Message> {
        let voter = step.setup.name?;
        Some(match signing {
            Signing::Statement(Statement::Vote { round, block }) => {
                let vote = Vote { height: block.height(), block, round, voter, signature };
                self.own_vote = Some(OwnVote::new(vote.clone(), self.this_round.number));
                Message::Vote(vote)
            }
            Signing::Statement(Statement::Timeout { round, claim, bound }) => {
                Message::Timeout(Timeout { round, bound, claim, voter, signature })
            }
            Signing::Header { round } => {
                Message::Blocks([self.signed_block(round, signature)?].into())
            }
        })
    }

    fn ask_kernel(&mut self, input: KernelInput, step: &mut Step) {
        for output in
            self.kernel.as_mut().map(|kernel| kernel.step(step.now, input)).unwrap_or_default()
        {
            match output {
                KernelOutput::Persist(record) => step.outputs.push(Output::Persist(record)),
                KernelOutput::Sign(statement) => {
                    let digest = statement.digest(step.judge.chain);
                    step.outputs
                        .push(Output::Sign { signing: Signing::Statement(statement), digest });
                }
                KernelOutput::Propose(round) => self.sign_header(round, step),
                KernelOutput::Refused(_) => {}
            }
        }
    }

    fn position(&self) -> Position {
        Position {
            clock_round: self.this_round.number,
            head_round: self.tree.head().round,
            head_height: self.tree.head.height(),
            final_height: self.tree.root.height(),
        }
    }
}
