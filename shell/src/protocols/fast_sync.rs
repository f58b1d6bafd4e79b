//! Seats of the spine that serve their snapshots, and an observer that joins from one.

use std::collections::BTreeMap;

use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey},
    fast_sync::{self as machine, Config, Input, Output, Params, Peers, Row, Rules, Table},
    spine::{MAX_MESSAGE, MainBlock, Manifest, Message},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Rota,
    spine::{self, MainChain},
    to_json,
};
use crate::{Action, Context, Error, Hosted, Role, Start};

type Joiner = machine::Joiner<Dalek>;

/// How long a peer has to answer.
const PATIENCE: Millis = 500;

/// The figures of every network that the shell runs.
pub const PARAMS: Params =
    Params { interval: 4, depth: 0, stagger: 0, chunk_size: 1_024, min_lag: 4, ..Params::DEVNET };

/// What a seat serves to joiners.
pub trait Archive: MainChain {
    /// A chunk of the snapshot at this height.
    fn chunk(&mut self, height: u32, index: u32) -> Option<Bytes>;

    /// These rows of the state at this height.
    fn rows(&mut self, height: u32, keys: Vec<(Table, Bytes)>) -> Vec<Row>;

    /// A whole main block at or below the tip.
    fn body(&mut self, height: u32) -> Bytes;
}

/// A joiner's state. See [`machine::Output`] for what each step must do.
pub trait Replica: 'static {
    /// The height of the live state.
    fn height(&self) -> u32;

    /// Writes a checked chunk into the scratch file.
    fn save_chunk(&mut self, index: u32, bytes: Bytes);

    /// Reads the scratch file back.
    fn hash_file(&mut self) -> Option<Hash>;

    /// Loads it beside the live state, and returns its sample.
    fn stage(&mut self, file_hash: Hash) -> Option<Vec<Row>>;

    /// Makes the staged state the live one, or fails and changes nothing.
    fn adopt(&mut self, height: u32) -> bool;

    /// Deletes the scratch file and the staged state.
    fn discard(&mut self);

    /// Validates the next main block, and applies it.
    fn apply(&mut self, body: &Bytes) -> bool;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Tip,
    Chunk { height: u32, index: u32 },
    Rows { height: u32, keys: Vec<(Table, Bytes)> },
    Body { height: u32 },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Tip(u32),
    Chunk { index: u32, bytes: Bytes },
    Rows { height: u32, rows: Vec<Row>, file_hash: Option<Hash> },
    Body { height: u32, bytes: Bytes },
}

/// A seat with this archive.
pub fn boot_seat(start: &Start, archive: impl Archive) -> Result<Hosted, Error> {
    spine::boot_under(
        start,
        start.network.rule_set::<Rules>()?.spine(),
        Serving { archive, tip: 0 },
    )
}

struct Serving<A> {
    archive: A,
    tip: u32,
}

impl<A: Archive> MainChain for Serving<A> {
    fn tip(&mut self, now: Millis, reference: u32) -> u32 {
        self.tip = self.archive.tip(now, reference);
        self.tip
    }

    fn block(&mut self, height: u32) -> MainBlock {
        self.archive.block(height)
    }

    fn snapshot(&mut self, height: u32) -> Option<Manifest> {
        self.archive.snapshot(height)
    }

    fn serve(&mut self, frame: &[u8]) -> Option<Vec<u8>> {
        let Self { archive, tip } = self;
        Some(to_json(&match serde_json::from_slice(frame).ok()? {
            Question::Tip => Answer::Tip(*tip),
            Question::Chunk { height, index } if height <= *tip => {
                Answer::Chunk { index, bytes: archive.chunk(height, index)? }
            }
            Question::Rows { height, keys }
                if height <= *tip && keys.len() <= 2 * PARAMS.sample as usize =>
            {
                let file_hash = archive.snapshot(height).map(|manifest| manifest.file_hash);
                Answer::Rows { height, rows: archive.rows(height, keys), file_hash }
            }
            Question::Body { height } if height <= *tip => {
                Answer::Body { height, bytes: archive.body(height) }
            }
            _ => return None,
        }))
    }
}

/// A request of the machine's that awaits its answer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Awaited {
    Chunk { from: PublicKey, index: u32 },
    Poll { height: u32 },
    Body { from: PublicKey, height: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    Syncing,
    Synced,
}

struct Joining<R> {
    replica: R,
    keys: Vec<PublicKey>,
    entropy: Hash,
    rota: Rota,
    /// The main height that each peer has claimed.
    tips: BTreeMap<PublicKey, u32>,
    deadlines: BTreeMap<Awaited, Millis>,
    file_hash: Hash,
    phase: Phase,
    reported: u32,
}

/// A joiner with this replica. Once it has caught up, it follows only the spine.
pub fn boot_joiner(start: &Start, replica: impl Replica) -> Result<Hosted, Error> {
    let spine = spine::network(&start.network);
    let audit_network = json!(spine);
    let joiner = Joiner::new(Config { params: PARAMS, spine }, start.network.rule_set()?, Dalek);
    let role = Joining {
        replica,
        keys: start.network.members.iter().map(|member| member.key).collect(),
        entropy: start.entropy,
        rota: Rota::new(start),
        tips: BTreeMap::new(),
        deadlines: BTreeMap::new(),
        file_hash: Hash([0; 32]),
        phase: Phase::Idle,
        reported: 0,
    };
    Ok(Hosted::new(role, joiner, audit_network))
}

impl<R: Replica> Joining<R> {
    fn ask(
        &mut self,
        peer: PublicKey,
        question: &Question,
        awaited: Awaited,
        cx: &mut Context<Joiner>,
    ) {
        self.phase = Phase::Syncing;
        self.deadlines.insert(awaited, cx.now.saturating_add(PATIENCE));
        if let Some(to) = self.keys.iter().position(|key| *key == peer) {
            cx.send(Some(to), to_json(question));
        }
    }

    fn try_to_start(&mut self, cx: &mut Context<Joiner>) {
        let mut tips: Vec<_> = self.tips.values().copied().collect();
        tips.sort_unstable();
        // The median of a majority, so that a few liars do not set it.
        if 2 * tips.len() > self.rota.peers.len() {
            let peers =
                Peers { connected: self.tips.keys().copied().collect(), entropy: self.entropy };
            cx.give(Input::Start {
                height: self.replica.height(),
                best_height: tips[tips.len() / 2],
                peers,
            });
        }
    }

    /// The height of the snapshot that has this chunk.
    fn height_of(joiner: &Joiner, index: u32, hash: Hash) -> u32 {
        let blocks = joiner.chain().stored().iter().rev();
        let mut manifests = blocks.flat_map(|stored| &stored.block.candidate.payload.manifests);
        let manifest =
            manifests.find(|manifest| manifest.chunk_hashes.get(index as usize) == Some(&hash));
        manifest.map_or(0, |manifest| manifest.height)
    }
}

impl<R: Replica> Role for Joining<R> {
    type Machine = Joiner;
    const MAX_FRAME: usize = MAX_MESSAGE + 1;

    fn start(&mut self, _: &mut Context<Joiner>) {
        self.replica.discard();
    }

    fn poll(&mut self, cx: &mut Context<Joiner>) {
        let (now, height) = (cx.now, cx.machine().chain().tip().height);
        for (awaited, _) in self.deadlines.extract_if(.., |_, deadline| *deadline <= now) {
            cx.give(match awaited {
                Awaited::Chunk { from, index } => Input::ChunkMissing { from, index },
                Awaited::Poll { .. } => Input::PollTimeout,
                Awaited::Body { .. } => Input::Applied { valid: false },
            });
        }
        if let Some(peer) = self.rota.next(now) {
            cx.send(Some(peer), spine::frame(&Message::Fetch { height: height.saturating_add(1) }));
            if self.phase == Phase::Idle {
                cx.send(None, to_json(&Question::Tip));
                self.try_to_start(cx);
            }
        }
        if self.phase == Phase::Synced && height > self.reported {
            self.reported = height;
            cx.act(Action::Reached(height.into()));
        }
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Joiner>) {
        let from = self.keys[from];
        if let Some(Message::Blocks(blocks)) = spine::message_in(bytes) {
            return cx.give(Input::Blocks { blocks });
        }
        let Ok(answer) = serde_json::from_slice(bytes) else { return };
        match answer {
            Answer::Tip(tip) => _ = self.tips.insert(from, tip),
            Answer::Chunk { index, bytes } => {
                if self.deadlines.remove(&Awaited::Chunk { from, index }).is_some() {
                    cx.give(Input::Chunk { from, index, bytes });
                }
            }
            Answer::Rows { height, rows, file_hash } => {
                if self.deadlines.contains_key(&Awaited::Poll { height }) {
                    cx.give(Input::Answer { from, rows, file_hash });
                }
            }
            Answer::Body { height, bytes } => {
                if self.deadlines.remove(&Awaited::Body { from, height }).is_some() {
                    cx.give(Input::Applied { valid: self.replica.apply(&bytes) });
                }
            }
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Joiner>) {
        match output {
            Output::RequestChunk { peer, index, hash } => {
                let question =
                    Question::Chunk { height: Self::height_of(cx.machine(), index, hash), index };
                self.ask(peer, &question, Awaited::Chunk { from: peer, index }, cx);
            }
            Output::SaveChunk { index, bytes } => self.replica.save_chunk(index, bytes),
            Output::HashFile => cx.give(Input::FileHashed { hash: self.replica.hash_file() }),
            Output::Stage { file_hash } => {
                self.file_hash = file_hash;
                cx.give(Input::Staged { sample: self.replica.stage(file_hash) });
            }
            Output::Ask { peers, height, rows } => {
                let question = Question::Rows { height, keys: rows };
                peers
                    .into_iter()
                    .for_each(|peer| self.ask(peer, &question, Awaited::Poll { height }, cx));
            }
            Output::Adopt { height, .. } => {
                let done = self.replica.adopt(height);
                if done {
                    cx.act(Action::Evidence(
                        json!({"type": "adopted", "height": height, "file_hash": self.file_hash}),
                    ));
                }
                self.deadlines.clear();
                cx.give(Input::Adopted { done });
            }
            Output::FetchBlock { peer, height } => {
                self.ask(
                    peer,
                    &Question::Body { height },
                    Awaited::Body { from: peer, height },
                    cx,
                );
            }
            Output::Abandoned { reason } => {
                tracing::warn!(%reason, "the snapshot is given up");
                self.deadlines.clear();
                self.replica.discard();
            }
            Output::Synced { .. } => self.phase = Phase::Synced,
            Output::Stuck { .. } => self.phase = Phase::Idle,
            Output::Conflict { .. } => {
                cx.act(Action::Halt(format!("the joiner has halted: {output:?}")))
            }
            other => tracing::debug!(?other),
        }
    }
}
