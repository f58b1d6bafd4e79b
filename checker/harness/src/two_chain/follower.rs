//! The monitor of a node that is seen alone, with no pool of all that has been signed.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter::successors,
    sync::Arc,
};

use quorate_core::{
    Millis,
    two_chain::{
        Block, BlockId, Input, Judge, Message, Name, Node, Output, Qc, Record, Scheme, Setup,
        Signing, Statement,
    },
};
use quorate_spec::two_chain::property::REFINEMENT;

use super::monitor::{Monitor, is_quorum};
use crate::{Breaches, Follows};

#[derive(Clone)]
pub struct Follower<S> {
    setup: Setup,
    scheme: S,
    monitor: Monitor,
    disk: Record,
    writing: Option<Record>,
    /// The last final block, and the higher ones that the node has taken or built.
    blocks: BTreeMap<BlockId, Arc<Block>>,
    last_final: BlockId,
    /// Whose votes it has been shown. They are not verified, which can only excuse a vote.
    voters: BTreeMap<BlockId, BTreeSet<Name>>,
}

impl<S: Scheme> Follower<S> {
    pub fn new(setup: Setup, scheme: S, record: &Record, last_final: &Arc<Block>) -> Self {
        let mut follower = Self {
            setup,
            scheme,
            monitor: Monitor::after(record),
            disk: Record::default(),
            writing: None,
            blocks: [(last_final.id(), Arc::clone(last_final))].into(),
            last_final: last_final.id(),
            voters: BTreeMap::new(),
        };
        follower.restart(record);
        follower
    }

    /// The node starts again from this record. It is still held to all that it has signed.
    pub fn restart(&mut self, record: &Record) {
        (self.disk, self.writing) = (record.clone(), None);
        record.lock().into_iter().for_each(|qc| self.note_qc(qc));
    }

    fn note_qc(&mut self, qc: &Qc) {
        self.voters.entry(qc.block).or_default().extend(qc.signatures.iter().map(|one| one.0));
    }

    fn note(&mut self, message: &Message) {
        match message {
            Message::Vote(vote) => {
                _ = self.voters.entry(vote.block).or_default().insert(vote.voter)
            }
            Message::Qc(qc) => self.note_qc(qc),
            Message::Blocks(blocks) => {
                blocks.iter().filter_map(|one| one.header().qc()).for_each(|qc| self.note_qc(qc));
            }
            Message::Timeout(_) | Message::Request { .. } => {}
        }
    }

    fn judge(&mut self, now: Millis, output: &Output) {
        let Self { setup, scheme, monitor, disk, blocks, last_final, voters, .. } = self;
        let (chain, seconds) = (&*setup.chain, (now / 1_000).try_into().unwrap_or(u32::MAX));
        let terms = Judge { chain, rules: setup.rules, scheme };
        match output {
            Output::Sign { signing: Signing::Statement(Statement::Vote { block, .. }), .. } => {
                let branch =
                    successors(blocks.get(block), |one| blocks.get(&one.header().previous));
                let (Some(child), Some(parent)) = (branch.clone().next(), branch.clone().nth(1))
                else {
                    return monitor.require(false, REFINEMENT, "TC-14", "votes for no known block");
                };
                let certified = branch.skip(1).find(|one| {
                    one.id() == *last_final
                        || voters
                            .get(&one.id())
                            .is_some_and(|own| is_quorum(chain, own.iter().copied()))
                });
                let certified = certified.map(|one| chain.round_of(one.header().timestamp));
                monitor.judge_vote(&terms, disk, child, parent, certified);
            }
            Output::Sign { signing: Signing::Statement(timeout), .. } => {
                monitor.judge_timeout(chain, disk, *timeout);
            }
            &Output::Sign { signing: Signing::Header { round }, .. } => {
                let is_own =
                    round == chain.round_of(seconds) && Some(chain.leader(round)) == setup.name;
                monitor.judge_header(setup.rules, disk, round, is_own);
            }
            Output::Final { block, proof } => {
                let is_next = block.header().previous == std::mem::replace(last_final, block.id());
                monitor.judge_final(&terms, block, proof, [REFINEMENT; 2], is_next);
                blocks.retain(|id, _| id.height() >= block.id().height());
                voters.retain(|id, _| id.height() > block.id().height());
                blocks.insert(block.id(), Arc::clone(block));
                if let Some(next) = chain.after(block) {
                    setup.chain = Arc::new(next);
                }
            }
            _ => {}
        }
    }
}

impl<S: Scheme> Follows for Follower<S> {
    type Machine = Node<S>;

    fn follow(&mut self, now: Millis, input: &Input, outputs: &[Output]) -> bool {
        match input {
            Input::Message { message, .. } => self.note(message),
            Input::Persisted { durable } => {
                self.writing
                    .take()
                    .filter(|_| *durable)
                    .into_iter()
                    .for_each(|one| self.disk = one);
            }
            _ => {}
        }
        for output in outputs {
            match output {
                Output::Persist(record) => self.writing = Some(record.clone()),
                Output::Approve(block) => _ = self.blocks.insert(block.id(), Arc::clone(block)),
                Output::Broadcast(Message::Blocks(built)) => {
                    self.blocks.extend(built.iter().map(|one| (one.id(), Arc::clone(one))));
                }
                Output::Broadcast(message) => self.note(message),
                _ => self.judge(now, output),
            }
        }
        true
    }

    fn breaches(&self) -> &Breaches {
        &self.monitor.breaches
    }
}
