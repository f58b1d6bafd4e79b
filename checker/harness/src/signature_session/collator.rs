//! The host of a simulated validator. It builds a candidate in every round, applies the blocks that
//! it completes, and catches up on the others as the shell does.

use std::collections::BTreeMap;

use quorate_core::{
    Machine, Millis, To,
    signature_session::{
        Call, CallError, Certificate, Input, Node, Outcome, Output, SignedBlocks,
        catch_up::{self, CatchUp},
        frame::{Frame, Proven},
        proof::ProofSignatures,
    },
};
use quorate_spec::{
    self as spec,
    signature_session::{Height, property::VALID_RESULT},
};

use super::{
    Block,
    application::Passive,
    fixture,
    world::{Chain, ROUND},
};
use crate::{
    Breaches, Keys, SymbolicKeys,
    network::{Application, Context, Step},
};

/// The shell's wait for a final block, before it asks the next peer.
pub(super) const CATCH_UP_PAUSE: Millis = 300;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Collator {
    address: spec::Node,
    pub(super) passive: Passive<SymbolicKeys>,
    /// The blocks that it has applied, from height 1.
    pub(super) finals: Vec<Proven>,
    /// The highest height that it has built in any life.
    highest_built: Height,
    pub(super) completions: u64,
    /// Those of catching up, which the monitor does not see.
    pub(super) breaches: Breaches,
    memory: Memory,
}

/// What a crash takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Memory {
    catch_up: CatchUp<SymbolicKeys>,
    built: Height,
    /// Completed blocks that wait for an earlier one.
    early: BTreeMap<u32, Proven>,
    /// The calls to make at the next pulse, in place of those that failed.
    retries: Vec<Call>,
}

impl Memory {
    fn new(chain: &Chain, node: spec::Node, applied: usize) -> Self {
        let setup = catch_up::Setup {
            public_key: SymbolicKeys.public_key(node),
            subset: chain.subset.clone(),
            rules: chain.committee.rules,
            pause: CATCH_UP_PAUSE,
        };
        let catch_up = CatchUp::new(setup, applied as u32, SymbolicKeys);
        // The last final block is built again, which tempts the node to sign a rival of it.
        let built = applied.saturating_sub(1) as Height;
        Self { catch_up, built, early: BTreeMap::new(), retries: Vec::new() }
    }
}

impl Collator {
    pub(super) fn new(chain: &Chain, address: spec::Node, node: spec::Node) -> Self {
        let mut setup = fixture::setup(&chain.committee, node);
        if !chain.committee.settings.retries {
            let config = &mut setup.config;
            [config.backoff_min_ms, config.backoff_max_ms, config.long_pause_ms] = [u32::MAX; 3];
        }
        Self {
            address,
            passive: Passive::new(node, SymbolicKeys, setup),
            finals: Vec::new(),
            highest_built: 0,
            completions: 0,
            breaches: Breaches::default(),
            memory: Memory::new(chain, node, 0),
        }
    }

    /// Validates every height whose time has come.
    fn build(&mut self, cx: &mut Context<Self>) {
        let (chain, next) = (&*cx.world, self.memory.built + 1);
        // Hosts take different times, so that some signatures come before their block.
        let effort = (u64::from(self.address) * 7 + u64::from(next) * 3) % 5 * (ROUND / 15);
        let (habit, due) = (chain.adversary.habit(self.address), chain.height(cx.now - effort));
        for height in next..=due {
            let candidate =
                if height <= self.highest_built { habit.rebuilds } else { habit.builds };
            let active = cx.world.session(height);
            let older = (habit.also_in_older && active > 1).then(|| active - 1);
            for session in [active].into_iter().chain(older) {
                cx.give(Input::Validate(fixture::call(session, height.into(), candidate)));
            }
            (self.memory.built, self.highest_built) = (height, self.highest_built.max(height));
        }
    }

    fn cancel(&self, height: Height, cx: &mut Context<Self>) {
        let is_named = cx.world.adversary.habit(self.address).names_session;
        let session = is_named.then(|| cx.world.session(height + 1));
        cx.give(Input::Cancel(fixture::cancellation(height.into(), session)));
    }

    /// Takes the block if it is the next. Signatures do not cover the seqno, so the hashes must.
    fn apply(&mut self, proven: Proven, cx: &mut Context<Self>) -> bool {
        let (seqno, candidate) =
            (self.finals.len() as u32 + 1, fixture::candidate_of(&proven.block));
        let is_next = proven.block == fixture::block(seqno, candidate);
        if is_next {
            let is_certified = cx.world.is_certified(seqno as Height, candidate);
            let what = "applies a block that lacks signatures of threshold weight";
            self.breaches.require(is_certified, VALID_RESULT, "SS-35", what);
            self.finals.push(proven);
            self.cancel(seqno as Height, cx);
        }
        is_next
    }

    fn complete(&mut self, Call { block, .. }: Call, signed: &Certificate, cx: &mut Context<Self>) {
        self.completions += 1;
        let subset = &cx.world.subset;
        let proof = ProofSignatures::build(&block, signed, subset.short_hash(), subset.nonce);
        if let Ok(Some(proof)) = proof {
            self.memory.early.insert(block.seqno, Proven { block, proof });
        }
        self.apply_own(cx);
    }

    fn apply_own(&mut self, cx: &mut Context<Self>) {
        while let Some(first) = self.memory.early.first_entry()
            && *first.key() as usize <= self.finals.len() + 1
        {
            let (seqno, proven) = first.remove_entry();
            if self.apply(proven, cx) {
                self.catch_up(catch_up::Input::Certified(seqno), cx);
            }
        }
    }

    fn catch_up(&mut self, input: catch_up::Input, cx: &mut Context<Self>) {
        for output in self.memory.catch_up.step(cx.now, input) {
            match output {
                catch_up::Output::Send { to, frame } => cx.send(To::Key(to.0), encode(&frame)),
                catch_up::Output::Serve { to, seqnos } => {
                    let blocks = seqnos.map(|seqno| self.finals[seqno as usize - 1].clone());
                    cx.send(To::Key(to.0), encode(&Frame::Blocks(blocks.collect())));
                }
                catch_up::Output::Apply(proven) => {
                    let accepted = self.apply(proven, cx);
                    self.catch_up(catch_up::Input::Applied { accepted }, cx);
                }
                // Every pulse gives a tick.
                catch_up::Output::SetTimer(_) => {}
            }
        }
    }
}

/// A frame as the shell sends it.
pub(super) fn encode(frame: &Frame) -> Vec<u8> {
    serde_json::to_vec(frame).expect("frames are plain data")
}

/// `deed` is given the name of the call's block.
fn note(cx: &mut Context<Collator>, call: &Call, deed: impl FnOnce(String) -> String) {
    cx.note(|chain| {
        let Block { session, height } = Block::of(call);
        let name = chain.committee.label(height, fixture::candidate_of(&call.block));
        deed(if session == chain.session(height) {
            name
        } else {
            format!("{name} in session {session}")
        })
    });
}

impl Application for Collator {
    type Machine = Node<SymbolicKeys>;
    type World = Chain;

    fn boot(&mut self, record: SignedBlocks, cx: &mut Context<Self>) -> Self::Machine {
        self.memory = Memory::new(cx.world, self.passive.node, self.finals.len());
        let openings: Vec<_> = fixture::openings(&cx.world.committee.settings).collect();
        openings.into_iter().for_each(|opening| cx.give(opening));
        self.build(cx);
        self.passive.start(record, cx)
    }

    fn sign(&self, message: &[u8], _: &Chain) -> Vec<u8> {
        self.passive.signature(message)
    }

    fn watch(&mut self, step: Step<Self>, cx: &mut Context<Self>) {
        self.passive.follow(&step, cx);
        for output in step.outputs {
            if let Output::Sign { call, .. } = output {
                let signed = (Block::of(call).height, fixture::candidate_of(&call.block));
                cx.world.adversary.learn(self.passive.node, signed);
                note(cx, call, |block| format!("signed {block}"));
            }
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        match output {
            Output::Verify(check) => cx.answer(Input::Verified(check.run(&SymbolicKeys))),
            Output::Finished { call, outcome: Outcome::Complete(certificate) } => {
                note(cx, &call, |block| format!("completed {block}"));
                self.complete(call, &certificate, cx);
            }
            Output::Finished { call, outcome: Outcome::Failed(error) } => {
                note(cx, &call, |block| format!("refused {block}, as {error}"));
                let (seqno, tried) = (call.block.seqno, fixture::candidate_of(&call.block));
                let next = match error {
                    CallError::StorageFailed => tried,
                    CallError::SignedAnother => tried % cx.world.committee.settings.candidates + 1,
                    _ => return,
                };
                self.memory.retries.push(Call { block: fixture::block(seqno, next), ..call });
            }
            _ => {}
        }
    }

    fn receive(&mut self, from: spec::Node, bytes: &[u8], cx: &mut Context<Self>) -> bool {
        let from = SymbolicKeys.public_key(from);
        let input = match bytes.starts_with(b"{").then(|| serde_json::from_slice(bytes)) {
            Some(Ok(Frame::Fetch { seqno })) => catch_up::Input::Fetch { from, seqno },
            Some(Ok(Frame::Blocks(blocks))) => catch_up::Input::Blocks { from, blocks },
            _ => return false,
        };
        let before = self.finals.len();
        self.catch_up(input, cx);
        self.apply_own(cx);
        if self.finals.len() > before {
            cx.note(|_| format!("caught up and cancelled to height {}", self.finals.len()));
        }
        true
    }

    fn pulse(&mut self, cx: &mut Context<Self>) {
        self.memory.retries.drain(..).for_each(|call| cx.give(Input::Validate(call)));
        self.build(cx);
        if let Some(height) = cx.world.adversary.take_cancellation(self.address) {
            cx.note(|_| format!("cancelled up to height {height}"));
            self.cancel(height, cx);
        }
        self.catch_up(catch_up::Input::Tick, cx);
    }
}
