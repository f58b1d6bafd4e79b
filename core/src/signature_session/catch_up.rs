//! Catching up. A session keeps few old blocks, so a node that is further behind takes proofs
//! from its peers instead. A [`CatchUp`] runs beside the [`Node`](super::Node).

use alloc::{collections::VecDeque, vec::Vec};
use core::ops::RangeInclusive;

use super::{
    Rules, Shard,
    frame::{Frame, Proven},
    proof::Subset,
};
use crate::{
    Driven, Effect, Machine, Millis,
    ed25519::{Dalek, PublicKey, Verifier},
    rota::Rota,
};

/// The most blocks in one [`Frame::Blocks`].
pub const BATCH: u32 = 32;
/// How many short batches may put off the next peer's turn. With no limit, a peer that gives one
/// block just before each turn would set the node's pace for ever.
const SHORT_BATCHES: u8 = 4;

/// What a [`CatchUp`] is configured with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setup {
    /// The node's own key.
    pub public_key: PublicKey,
    /// The validators whose signatures prove a block. The others among them are asked in turn.
    pub subset: Subset,
    /// The rules by which proofs are checked.
    pub rules: Rules,
    /// How long the node goes without a new final block before it asks the next peer.
    pub pause: Millis,
}

/// What a [`CatchUp`] is told.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// Give one at the start, and one when the timer is due. More do no harm.
    Tick,
    /// The host has applied the block of this seqno, which its own session certified.
    Certified(u32),
    /// A peer's [`Frame::Fetch`].
    Fetch {
        /// The sender.
        from: PublicKey,
        /// The first block that it lacks.
        seqno: u32,
    },
    /// A peer's [`Frame::Blocks`]. It is dropped while an [`Output::Apply`] awaits its answer.
    Blocks {
        /// The sender.
        from: PublicKey,
        /// Its blocks, unchecked.
        blocks: Vec<Proven>,
    },
    /// The answer to [`Output::Apply`].
    Applied {
        /// `false` if the host refused the block.
        accepted: bool,
    },
}

/// What a [`CatchUp`] asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Send a frame, which may be lost.
    Send {
        /// The peer.
        to: PublicKey,
        /// What to send.
        frame: Frame,
    },
    /// Send these blocks of the host's history in one [`Frame::Blocks`].
    Serve {
        /// The peer.
        to: PublicKey,
        /// At least one and at most [`BATCH`], all final.
        seqnos: RangeInclusive<u32>,
    },
    /// Store and apply the next block, and answer with [`Input::Applied`]. Its signatures are
    /// valid but do not cover its seqno, so the host must refuse a block of another height.
    Apply(Proven),
    /// Give an [`Input::Tick`] at this time, in place of any earlier timer.
    SetTimer(Millis),
}

/// Fetches the final blocks that a validator lacks, and tells it which to serve. It holds at
/// most one batch, and has no durable record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CatchUp<V = Dalek> {
    subset: Subset,
    rules: Rules,
    verifier: V,
    rota: Rota,
    height: u32,
    /// How many have come since the last turn.
    short_batches: u8,
    applying: Option<Batch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Batch {
    from: PublicKey,
    /// The seqno of the block that the host was last given.
    offered: u32,
    accepted: u32,
    unchecked: VecDeque<Proven>,
}

impl<V: Verifier> CatchUp<V> {
    /// `height` is the seqno of the host's last final block, or 0.
    pub fn new(
        Setup { public_key, subset, rules, pause }: Setup,
        height: u32,
        verifier: V,
    ) -> Self {
        let keys = || subset.validators.iter().map(|validator| validator.public_key);
        let place = keys().position(|key| key == public_key).unwrap_or(0);
        let rota = Rota::new(keys().filter(|key| *key != public_key).collect(), place, pause);
        Self { subset, rules, verifier, rota, height, short_batches: 0, applying: None }
    }

    fn fetch(&self, to: PublicKey) -> Option<Output> {
        Some(Output::Send { to, frame: Frame::Fetch { seqno: self.height.checked_add(1)? } })
    }

    fn is_next(&self, Proven { block, proof }: &Proven) -> bool {
        block.shard == Shard::MASTERCHAIN
            && block.seqno - 1 == self.height
            && proof.check(block, &self.subset, self.rules, &self.verifier).is_ok()
    }

    /// Gives the host the batch's next block. A bad one ends the batch, so that a frame wastes
    /// at most one check.
    fn offer(&mut self, now: Millis, mut batch: Batch) -> Option<Output> {
        batch.unchecked.retain(|proven| proven.block.seqno > self.height);
        let Some(proven) = batch.unchecked.pop_front().filter(|proven| self.is_next(proven)) else {
            return self.close(now, &batch);
        };
        self.applying = Some(Batch { offered: proven.block.seqno, ..batch });
        Some(Output::Apply(proven))
    }

    /// A peer that has helped is asked for more.
    fn close(&mut self, now: Millis, batch: &Batch) -> Option<Output> {
        if batch.accepted == 0 {
            return None;
        }
        let is_full = batch.accepted == BATCH;
        self.short_batches = self.short_batches.saturating_add((!is_full).into());
        if is_full || self.short_batches <= SHORT_BATCHES {
            self.rota.postpone(now);
        }
        self.fetch(batch.from)
    }

    fn take(&mut self, now: Millis, input: Input) -> Option<Output> {
        match input {
            Input::Tick => {
                let peer = self.rota.next(now)?;
                self.short_batches = 0;
                self.fetch(peer)
            }
            Input::Certified(seqno) => {
                self.height = self.height.max(seqno);
                self.rota.postpone(now);
                None
            }
            Input::Fetch { from, seqno } => {
                let first = seqno.max(1);
                let seqnos = first..=self.height.min(first.saturating_add(BATCH - 1));
                (!seqnos.is_empty()).then_some(Output::Serve { to: from, seqnos })
            }
            Input::Blocks { .. } if self.applying.is_some() => None,
            Input::Blocks { from, blocks } => {
                let most_entries = self.subset.validators.len();
                let fits = |proven: &Proven| proven.proof.entries.len() <= most_entries;
                let mut unchecked = VecDeque::new();
                unchecked.extend(blocks.into_iter().take(BATCH as usize).take_while(fits));
                self.offer(now, Batch { from, offered: 0, accepted: 0, unchecked })
            }
            Input::Applied { accepted } => {
                let batch = self.applying.take()?;
                if !accepted {
                    return self.close(now, &batch);
                }
                self.height = self.height.max(batch.offered);
                self.offer(now, Batch { accepted: batch.accepted + 1, ..batch })
            }
        }
    }
}

impl<V: Verifier> Machine for CatchUp<V> {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        let was_due = (input != Input::Tick).then(|| self.rota.due());
        let output = self.take(now, input);
        let timer = (Some(self.rota.due()) != was_due).then(|| Output::SetTimer(self.rota.due()));
        output.into_iter().chain(timer).collect()
    }
}

/// A [`Frame`] travels as JSON, so `duty` and `received` handle messages only with the feature `json`.
impl<V: Verifier> Driven for CatchUp<V> {
    type Record = ();
    type Timer = ();

    fn sort(output: Output) -> Effect<Self> {
        match output {
            Output::SetTimer(at) => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Input> {
        Some(Input::Tick)
    }

    #[cfg(feature = "json")]
    fn duty(output: &Output) -> crate::Duty {
        let Output::Send { to, frame } = output else { return crate::Duty::Application };
        crate::Duty::Send(crate::To::Key(to.0), serde_json::to_vec(frame).unwrap_or_default())
    }

    /// Requests and responses are the session's, and are dropped.
    #[cfg(feature = "json")]
    fn received(&self, from: crate::Peer, bytes: &[u8]) -> Option<Input> {
        let from = PublicKey(from.key);
        match serde_json::from_slice(bytes).ok()? {
            Frame::Fetch { seqno } => Some(Input::Fetch { from, seqno }),
            Frame::Blocks(blocks) => Some(Input::Blocks { from, blocks }),
            Frame::Request { .. } | Frame::Response { .. } => None,
        }
    }
}
