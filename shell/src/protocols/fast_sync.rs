//! Seats of the spine that serve their snapshots, and an observer that joins from one.

use quorate_core::{
    Millis, RuleSet,
    bytes::{Bytes, Hash},
    ed25519::Dalek,
    fast_sync::{
        self as machine, Config, Params, Row, Rules, Table,
        client::{Client, Input, Output, Setup},
        messages::{Answer, Question},
    },
    spine::{MAX_MESSAGE, MainBlock, Manifest},
};
use serde_json::json;

use super::{
    PAUSE,
    spine::{self, MainChain},
    to_json,
};
use crate::{Action, Context, Error, Hosted, Role, Start, observer::Origin};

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

/// A seat with this archive. Its machine is the spine's: see [`spine::boot`].
pub fn boot_seat(start: &Start, archive: impl Archive) -> Result<Hosted, Error> {
    spine::boot_under(
        start,
        start.rule_set::<Rules>()?.spine().as_of(start.revision),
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
        let question: Question = serde_json::from_slice(frame).ok()?;
        Some(to_json(&match question {
            _ if !question.is_answered(&PARAMS, *tip) => return None,
            Question::Tip => Answer::Tip(*tip),
            Question::Chunk { height, index } => {
                Answer::Chunk { index, bytes: archive.chunk(height, index)? }
            }
            Question::Rows { height, keys } => {
                let file_hash = archive.snapshot(height).map(|manifest| manifest.file_hash);
                Answer::Rows { height, rows: archive.rows(height, keys), file_hash }
            }
            Question::Body { height } => Answer::Body { height, bytes: archive.body(height) },
        }))
    }
}

struct Joining<R> {
    replica: R,
    /// The hash of the staged file.
    file_hash: Hash,
}

/// A joiner with this replica. Once it has caught up, it follows only the spine. An
/// [`Observer`](crate::Observer)'s setup is the client's [`Setup`].
pub fn boot_joiner(start: &Start, replica: impl Replica) -> Result<Hosted, Error> {
    let spine = spine::network(&start.network);
    let audit_network = json!(spine);
    let setup = Setup {
        seats: spine.signers.iter().copied().filter(|seat| *seat != start.key()).collect(),
        config: Config { params: PARAMS, spine },
        rules: start.rule_set()?,
        offset: start.me,
        entropy: start.entropy,
        pause: PAUSE,
        patience: PATIENCE,
    };
    let origin = Origin::new(start, setup.clone())?;
    let role = Joining { replica, file_hash: Hash([0; 32]) };
    Ok(Hosted::with_origin(role, Client::new(setup, Dalek), audit_network, Some(origin)))
}

impl<R: Replica> Joining<R> {
    fn work(&mut self, output: machine::Output, cx: &mut Context<Client>) {
        match output {
            machine::Output::SaveChunk { index, bytes } => self.replica.save_chunk(index, bytes),
            machine::Output::HashFile => cx.give(Input::FileHashed(self.replica.hash_file())),
            machine::Output::Stage { file_hash } => {
                self.file_hash = file_hash;
                cx.give(Input::Staged(self.replica.stage(file_hash)));
            }
            machine::Output::Adopt { height, .. } => {
                let done = self.replica.adopt(height);
                if done {
                    cx.act(Action::Evidence(
                        json!({"type": "adopted", "height": height, "file_hash": self.file_hash}),
                    ));
                }
                cx.give(Input::Adopted { done });
            }
            machine::Output::Abandoned { reason } => {
                tracing::warn!(%reason, "the snapshot is given up");
                self.replica.discard();
            }
            machine::Output::Conflict { .. } => {
                cx.act(Action::Halt(format!("the joiner has halted: {output:?}")))
            }
            other => tracing::debug!(?other),
        }
    }
}

impl<R: Replica> Role for Joining<R> {
    type Machine = Client;
    const MAX_FRAME: usize = MAX_MESSAGE + 1;
    const TICKS_ON_POLL: bool = true;

    fn start(&mut self, _: &mut Context<Client>) {
        self.replica.discard();
    }

    fn poll(&mut self, cx: &mut Context<Client>) {
        cx.give(Input::Tick);
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Client>) {
        cx.deliver(from, bytes);
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Client>) {
        match output {
            Output::ReadHeight => cx.give(Input::Height(self.replica.height())),
            Output::Apply(body) => cx.give(Input::Applied { valid: self.replica.apply(&body) }),
            Output::Joiner(output) => self.work(output, cx),
            Output::Reached(height) => cx.act(Action::Reached(height.into())),
            other => cx.do_duty(other),
        }
    }
}
