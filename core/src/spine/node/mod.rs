//! One node: it stores blocks, and with a seat it also signs and produces them.

mod api;
mod clock;
mod producer;
mod signer;

use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec::Vec,
};

pub use api::{Input, Output, Request};

use self::producer::Collection;
use super::{
    Alarm, Block, Candidate, Certified, Chain, Change, Judge, MainChain, Message, Network, Phase,
    Record, Refusal, Rules, Seconds, chain::check_block, refusal::require, wire,
};
use crate::{
    Machine, Millis,
    bytes::Hash,
    ed25519::{PublicKey, Verifier},
    lead::Lead,
    write_ahead::WriteAhead,
};

/// A node of the spine. Its time is Unix time.
///
/// After a restart, give it the main blocks from its floor on, its snapshots, its stored spine
/// blocks and a [`Input::Timer`], in that order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<V = crate::ed25519::Dalek> {
    key: PublicKey,
    verifier: V,
    chain: Chain,
    main: MainChain,
    votes: WriteAhead<Record, Request>,
    /// Those that wait for the disk or the signer.
    requests: BTreeSet<Request>,
    contest: Contest,
}

/// What a node knows of the next height, and may forget.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Contest {
    /// With `doubt_clock`: the round of the clock's last reading, or 0.
    round: u32,
    lead: Lead<PublicKey>,
    /// SP-30: this round's offer with its sender, while it waits for the main chain.
    early: Option<(PublicKey, u32, Candidate)>,
    /// SP-9: for each producer, the round and header of the last provisional signature.
    provisional: BTreeMap<PublicKey, (u32, Hash)>,
    /// The last round whose beginning it has acted on.
    greeted: u32,
    /// The last round for which it has proposed.
    led: u32,
    collection: Option<Collection>,
    /// The highest lock that peers have shown it.
    shown: Option<Certified>,
    /// The header that it has promised, and who has refused that.
    refusals: Option<(Hash, BTreeSet<PublicKey>)>,
}

/// One input's time and outputs.
struct Step {
    now: Seconds,
    outputs: Vec<Output>,
}

impl Step {
    fn send(&mut self, to: Option<PublicKey>, message: Message) {
        self.outputs.push(Output::Send { to, message });
    }

    fn report(&mut self, outcome: Result<(), Refusal>) {
        self.outputs.extend(outcome.err().map(Output::Refused));
    }
}

impl<V: Verifier> Node<V> {
    /// A node with this key, which need not have a seat, and the record that it last wrote.
    pub fn new(
        network: Network,
        rules: Rules,
        key: PublicKey,
        verifier: V,
        record: Record,
    ) -> Self {
        Self {
            key,
            verifier,
            chain: Chain::new(network, rules),
            main: MainChain::default(),
            votes: WriteAhead::new(record),
            requests: BTreeSet::new(),
            contest: Contest::default(),
        }
    }

    /// Its spine.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// Whether it gives no vote because its clock has jumped (SP-31). Tell the operator if this lasts.
    pub fn doubts_clock(&self) -> bool {
        self.contest.lead.is_doubted()
    }

    fn judge(&self) -> Judge<'_> {
        self.chain.judge(self.chain.tip())
    }

    fn next_height(&self) -> u32 {
        self.chain.tip().height.saturating_add(1)
    }

    fn take(&mut self, step: &mut Step, input: Input) -> Result<(), Refusal> {
        if self.votes.record().alarm.is_some() {
            return self.stay_halted(step, &input);
        }
        self.read_clock(step);
        match input {
            Input::MainBlock(block) => {
                self.main.apply(block, self.chain.floor())?;
                self.settle(step);
                self.retry_offer(step);
            }
            Input::Jumped(block) => {
                self.main.jump_to(block)?;
                self.settle(step);
            }
            Input::Snapshot(manifest) => {
                drop(self.main.snapshots.insert(manifest.height, manifest))
            }
            Input::SnapshotDropped(height) => drop(self.main.snapshots.remove(&height)),
            Input::Blocks(mut blocks) => {
                // The host's copy of a block that was stored ahead still has the relay's root.
                blocks.iter_mut().for_each(|block| self.main.mend_root(&mut block.candidate));
                // The clock may have been set back since they were stored.
                self.store(step, Seconds::MAX, &blocks)?
            }
            Input::Message { from, message } => self.receive(step, from, message)?,
            Input::Timer => self.wake(step),
            Input::Persisted { durable } => {
                for release in self.votes.written(durable) {
                    self.release(step, release);
                }
            }
            Input::Signed { request, signature } => self.signed(step, request, signature)?,
        }
        Ok(())
    }

    fn receive(
        &mut self,
        step: &mut Step,
        from: PublicKey,
        message: Message,
    ) -> Result<(), Refusal> {
        let rules = self.chain.rules;
        match message {
            Message::Propose { candidate, signature } if !rules.locking => {
                self.place(step, from, &candidate)?;
                self.on_proposal(step, &candidate, signature)
            }
            Message::Offer { round, candidate, certificate } if rules.locking => {
                self.place(step, from, &candidate)?;
                self.on_offer(step, from, round, candidate, certificate)
            }
            Message::Prepared(prepared) if rules.locking => {
                self.place(step, from, &prepared.candidate)?;
                self.on_prepared(step, prepared)
            }
            Message::Committed(committed) if rules.locking => {
                self.place(step, from, &committed.candidate)?;
                self.on_committed(step, committed)
            }
            Message::Provisional(block) if rules.provisional_fallback => {
                self.place(step, from, &block.candidate)?;
                self.on_provisional(step, block)
            }
            Message::Vote(vote) if vote.phase == Phase::Refuse => self.on_refusal(from, vote),
            Message::Vote(vote) => self.on_vote(step, from, vote),
            Message::Blocks(blocks) => self.on_blocks(step, from, &blocks),
            Message::Fetch { height } => {
                self.serve(step, from, height);
                Ok(())
            }
            Message::WhatTime if rules.doubt_clock => {
                self.tell_the_time(step, from);
                Ok(())
            }
            Message::Time { now } if rules.doubt_clock => self.on_time(step, from, now),
            _ => Err(Refusal::Unexpected),
        }
    }

    /// SP-27: whichever of the two is behind gets to catch up.
    fn place(
        &self,
        step: &mut Step,
        from: PublicKey,
        candidate: &Candidate,
    ) -> Result<(), Refusal> {
        if candidate.height < self.next_height() {
            self.serve(step, from, candidate.height);
        } else if !self.judge().is_child(candidate) {
            self.fetch_parent(step, from, candidate);
        }
        self.judge().check_form(candidate)
    }

    fn serve(&self, step: &mut Step, to: PublicKey, height: u32) {
        let stored = self.chain.stored().iter().skip(height.saturating_sub(1) as usize);
        let blocks = wire::batch(stored.map(|stored| &stored.block));
        if !blocks.is_empty() {
            step.send(Some(to), Message::Blocks(blocks));
        }
    }

    fn fetch_parent(&self, step: &mut Step, from: PublicKey, orphan: &Candidate) {
        let height = orphan.height.saturating_sub(1).min(self.next_height());
        if height > 0 {
            step.send(Some(from), Message::Fetch { height });
        }
    }

    fn on_blocks(
        &mut self,
        step: &mut Step,
        from: PublicKey,
        blocks: &[Block],
    ) -> Result<(), Refusal> {
        let tip = self.chain.tip().hash;
        let stored = self.store(step, step.now, blocks);
        if let (Err(Refusal::UnknownParent), Some(first)) = (stored, blocks.first()) {
            self.fetch_parent(step, from, &first.candidate);
        } else if self.chain.tip().hash != tip && wire::is_full(blocks) {
            step.send(Some(from), Message::Fetch { height: self.next_height() });
        }
        stored
    }

    fn store(&mut self, step: &mut Step, now: Seconds, blocks: &[Block]) -> Result<(), Refusal> {
        match self.chain.receive(now, blocks, &self.main, &self.verifier)? {
            Change::Nothing => {}
            Change::Halt(alarm) => self.halt(step, alarm),
            Change::From(height) => {
                for stored in self.chain.stored().iter().filter(|one| one.link.height >= height) {
                    let (block, standing) = (stored.block.clone(), stored.standing);
                    step.outputs.push(Output::Store { block, standing });
                }
                self.contest = Contest::default();
                self.set_timer(step, 0);
                self.settle(step);
            }
        }
        Ok(())
    }

    /// SP-9.
    fn on_provisional(&self, step: &mut Step, block: Block) -> Result<(), Refusal> {
        let judge = self.judge();
        require(judge.is_late(&block.candidate.header), Refusal::NotLate)?;
        check_block(&judge, Phase::Provisional, step.now, &block, &self.main, &self.verifier)?;
        step.outputs.push(Output::Provisional(block));
        Ok(())
    }

    fn settle(&mut self, step: &mut Step) {
        if let Err(alarm) = self.chain.settle(&self.main) {
            self.halt(step, alarm);
        }
    }

    fn halt(&mut self, step: &mut Step, alarm: Alarm) {
        let write = self.votes.close(|record| record.alarm.replace(alarm.clone()).is_none());
        step.outputs.extend(write.map(Output::Persist).into_iter().chain([Output::Halted(alarm)]));
    }

    /// SP-32. After a failed write, the next input starts another, so a broken disk does not spin.
    fn stay_halted(&mut self, step: &mut Step, input: &Input) -> Result<(), Refusal> {
        if let Input::Persisted { durable } = *input {
            self.votes.written(durable);
            if !durable {
                step.outputs.push(Output::StorageFailed);
                return Ok(());
            }
        }
        step.outputs.extend(self.votes.close(|_| false).map(Output::Persist));
        require(matches!(input, Input::Persisted { .. }), Refusal::Halted)
    }
}

impl<V: Verifier> Machine for Node<V> {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        let mut step = Step { now: (now / 1_000).cast_signed(), outputs: Vec::new() };
        let before = self.chain.floor();
        let outcome = self.take(&mut step, input);
        step.report(outcome);
        let floor = self.chain.floor();
        if floor != before {
            step.outputs.push(Output::Floor(floor));
            if self.chain.rules.final_checkpoints {
                self.main.forget_below(floor);
            }
        }
        step.outputs
    }
}
