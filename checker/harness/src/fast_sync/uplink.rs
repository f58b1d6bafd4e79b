//! A joiner's host on the network: it sends the requests, and runs the timeouts and the disk's work.
//! Once the joiner has reached the tip, the host empties its disk and joins again, so that faults
//! meet every phase.

use quorate_core::{
    Millis, To,
    ed25519::PublicKey,
    fast_sync::{
        Input, Output,
        messages::{Answer, Question},
    },
    spine::Message,
};
use quorate_spec::{
    Node,
    fast_sync::{Phase, property::*},
    names,
};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{
    adversary::{Job, VALID_BODY},
    application::{Disk, Newcomer},
    fixture::SNAPSHOT_HEIGHT,
    monitor::Monitor,
};
use crate::{Breaches, Keys, network::Context};

/// The pulses in which a peer must answer.
pub(super) const PATIENCE: u8 = 4;
/// A load takes long enough for crashes to meet it.
const LOAD_PULSES: u8 = 3 * PATIENCE;

const SAFETY: [(&str, &str, &str); 4] = [
    (NAMED_STATE, "FS-6", "has run on a state that no block with the full bar names"),
    (TRUE_STATE, "FS-12", "has run on the forger's state"),
    (OLD_STATE_WHOLE, "FS-10", "has lost its old state to one that had not passed every check"),
    (
        NO_NEEDLESS_REPLAY,
        "FS-13",
        "has given up the true snapshot, though no honest peer or disk had failed",
    ),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Uplink {
    /// Of the properties of the spec's states, which the next attempt would wipe out.
    pub(super) breaches: Breaches,
    pub(super) synced_at: Option<Millis>,
    pub(super) adoptions: u64,
    me: Node,
    attempts: u32,
    /// The node at each place of the joiner's order. To shuffle the nodes, and not the keys, stands
    /// for fresh entropy and gives the same run with any keys.
    order: Vec<Node>,
    /// Each after the pulses that are left.
    awaited: Vec<(u8, Awaited)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Awaited {
    Attempt,
    Chunk(PublicKey, u32),
    Job(Job),
    Poll,
    Body(PublicKey, u32),
}

type Cx<'a, 'b, K> = &'a mut Context<'b, Newcomer<K>>;

impl Uplink {
    pub(super) fn new(me: Node) -> Self {
        Self { me, ..Self::default() }
    }

    pub(super) fn judge<K: Keys>(&mut self, monitor: &Monitor, cx: Cx<K>) {
        for (property, rule, what) in SAFETY {
            let holds = cx.world.fixture().system.holds(&monitor.view, property);
            self.breaches.require(holds, property, rule, what);
        }
    }

    pub(super) fn begin<K: Keys>(&mut self, disk: &mut Disk, monitor: &mut Monitor, cx: Cx<K>) {
        let system = cx.world.fixture().system;
        (*disk, self.attempts, self.order) =
            (Disk::default(), self.attempts + 1, (0..system.settings.nodes).collect());
        self.order.shuffle(&mut ChaCha8Rng::seed_from_u64(
            u64::from(self.attempts) << 8 | u64::from(self.me),
        ));
        let liars = self
            .order
            .iter()
            .zip(0..)
            .filter(|(node, _)| cx.world.adversary.peers.contains(**node));
        monitor.begin(&system, liars.map(|(_, place)| place).collect());
        self.awaited.clear();
        if monitor.spine.is_some() {
            cx.give(cx.world.fixture().start());
        } else {
            self.awaited.push((PATIENCE, Awaited::Attempt));
            cx.send(To::Number(self.order[0].into()), Message::Fetch { height: 1 }.encode());
        }
    }

    /// Drops the timeouts that an input has met, and starts once the spine has come.
    pub(super) fn follow<K: Keys>(
        &mut self,
        input: &Input,
        outputs: &[Output],
        monitor: &Monitor,
        cx: Cx<K>,
    ) {
        match input {
            Input::Blocks { .. } if outputs.is_empty() => cx.give(cx.world.fixture().start()),
            Input::Start { .. } => {
                let forged = monitor.view.forged;
                self.awaited.clear();
                cx.world.adversary.lured.insert(self.me, forged);
                cx.note(|_| {
                    format!("began on {} spine", if forged { "the forger's" } else { "the true" })
                });
            }
            &Input::Chunk { from, index, .. } => _ = self.take(Awaited::Chunk(from, index)),
            Input::Answer { from, rows, file_hash }
                if !matches!(outputs, [Output::Refused { .. }]) =>
            {
                let offer = cx.world.fixture().offer(monitor.view.forged);
                let what = match (*rows == offer.sample, *file_hash == Some(offer.file_hash)) {
                    (false, _) => "other rows",
                    (true, false) => "the same rows without the file's hash",
                    (true, true) => "the same rows and file",
                };
                let peer = self.node(from, cx);
                cx.note(|_| format!("heard {what} from {}", names::node(peer)));
            }
            Input::Adopted { done: true } => {
                self.adoptions += 1;
                cx.note(|_| "adopted the snapshot".into());
            }
            _ => {}
        }
    }

    pub(super) fn carry_out<K: Keys>(&mut self, output: Output, cx: Cx<K>) {
        let (pulses, awaited) = match output {
            Output::RequestChunk { peer, index, .. } => {
                self.ask(&peer, &Question::Chunk { height: SNAPSHOT_HEIGHT, index }, cx);
                (PATIENCE, Awaited::Chunk(peer, index))
            }
            Output::Ask { peers, height, rows } => {
                let question = Question::Rows { height, keys: rows };
                peers.iter().for_each(|peer| self.ask(peer, &question, cx));
                let asked = peers.iter().map(|peer| self.node(peer, cx)).collect();
                cx.note(|_| format!("polled {}", names::nodes(asked)));
                self.take(Awaited::Poll);
                (PATIENCE, Awaited::Poll)
            }
            Output::FetchBlock { peer, height } => {
                self.ask(&peer, &Question::Body { height }, cx);
                (PATIENCE, Awaited::Body(peer, height))
            }
            Output::HashFile => (0, Awaited::Job(Job::Hash)),
            Output::Stage { .. } => (LOAD_PULSES, Awaited::Job(Job::Load)),
            Output::Adopt { .. } => (0, Awaited::Job(Job::Adopt)),
            Output::Abandoned { reason } => {
                cx.note(|_| format!("gave the snapshot up, since {reason}"));
                return self.awaited.clear();
            }
            Output::Synced { .. } => {
                cx.note(|_| "reached the tip".into());
                self.synced_at = Some(cx.true_time);
                (0, Awaited::Attempt)
            }
            Output::Stuck { .. } => (0, Awaited::Attempt),
            _ => return,
        };
        self.awaited.push((pulses, awaited));
    }

    /// Chunks and answers go to the joiner whether they were asked for or not.
    pub(super) fn receive<K: Keys>(
        &mut self,
        from: Node,
        bytes: &[u8],
        monitor: &Monitor,
        cx: Cx<K>,
    ) {
        let Some(place) = self.order.iter().position(|node| *node == from) else { return };
        let from = cx.world.fixture().order[place];
        match (Message::decode(bytes), serde_json::from_slice(bytes)) {
            (Some(Message::Blocks(blocks)), _)
                if monitor.spine.is_none() && monitor.view.phase == Phase::Idle =>
            {
                cx.give(Input::Blocks { blocks });
            }
            (_, Ok(Answer::Chunk { index, bytes })) => cx.give(Input::Chunk { from, index, bytes }),
            (_, Ok(Answer::Rows { rows, file_hash, .. })) => {
                cx.give(Input::Answer { from, rows, file_hash })
            }
            (_, Ok(Answer::Body { height, bytes })) if self.take(Awaited::Body(from, height)) => {
                cx.give(Input::Applied { valid: bytes.0 == VALID_BODY });
            }
            _ => {}
        }
    }

    pub(super) fn pulse<K: Keys>(&mut self, disk: &mut Disk, monitor: &mut Monitor, cx: Cx<K>) {
        let due: Vec<_> = self.awaited.extract_if(.., |(pulses, _)| *pulses == 0).collect();
        self.awaited.iter_mut().for_each(|(pulses, _)| *pulses -= 1);
        for (_, awaited) in due {
            match awaited {
                Awaited::Attempt => self.begin(disk, monitor, cx),
                Awaited::Chunk(from, index) => cx.give(Input::ChunkMissing { from, index }),
                Awaited::Poll => cx.give(Input::PollTimeout),
                Awaited::Body(..) => cx.give(Input::Applied { valid: false }),
                Awaited::Job(job) => {
                    let fails = cx.world.adversary.failing.remove(&(self.me, job));
                    disk.work(!fails).into_iter().for_each(|answer| cx.answer(answer));
                }
            }
        }
    }

    fn take(&mut self, awaited: Awaited) -> bool {
        self.awaited.extract_if(.., |(_, own)| *own == awaited).count() > 0
    }

    fn node<K: Keys>(&self, key: &PublicKey, cx: Cx<K>) -> Node {
        let place = cx.world.fixture().order.iter().position(|one| one == key);
        self.order[place.expect("a joiner deals only with seated peers")]
    }

    fn ask<K: Keys>(&self, peer: &PublicKey, question: &Question, cx: Cx<K>) {
        let to = To::Number(self.node(peer, cx).into());
        cx.send(to, serde_json::to_vec(question).expect("a question is plain data"));
    }
}
