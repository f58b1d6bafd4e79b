//! Reads each of a joiner's inputs as an action of the spec, and requires just the outputs that the
//! spec's step means. An input that is no action must be refused.

use quorate_checker::{Checkable, Marks};
use quorate_core::spine::Seconds;
use quorate_core::{
    bytes::Hash,
    ed25519::PublicKey,
    fast_sync::{Input, Output, Reason, Row},
};
use quorate_spec::{
    NodeSet,
    fast_sync::{Action, Answer, Live, Phase, Reply, State, System, guards, property::REFINEMENT},
};

use super::{
    about::PINNED_PEERS,
    fixture::{BEST_HEIGHT, Fixture, Offer, SNAPSHOT_HEIGHT, Snapshot},
};
use crate::{Breaches, Keys};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Monitor {
    /// The spec's joiner, with the live state that the real one's disk has.
    pub(super) view: State,
    pub(super) breaches: Breaches,
    /// Whether the spine block that the joiner has stored is the forger's.
    pub(super) spine: Option<bool>,
    route: Route,
}

/// FS-14: how far the joiner is with the main blocks, which the spec applies in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Route {
    applied: u32,
    turn: usize,
    misses: usize,
}

/// The height of the live state, once blocks are being applied.
pub(super) fn base(view: &State) -> u32 {
    if view.abandoned { 0 } else { SNAPSHOT_HEIGHT }
}

impl Monitor {
    /// An attempt begins, with liars at these places of the joiner's order.
    pub(super) fn begin(&mut self, system: &System, byzantine: NodeSet) {
        self.view = system.apply(&State::default(), Action::Corrupt(byzantine));
    }

    pub(super) fn restart<K: Keys>(
        &mut self,
        fixture: &Fixture<K>,
        live: Option<&Snapshot>,
    ) -> Marks {
        let lands = self.view.phase == Phase::Adopt && live.is_some();
        (self.spine, self.route) = (None, Route::default());
        if self.view.phase == Phase::Setup {
            0
        } else {
            self.take(fixture, Action::Restart { lands }, live)
        }
    }

    /// `live` is what the disk holds, and `latest` the last timestamp that the joiner's clock allows.
    /// Returns the witnesses that were reached.
    pub(super) fn watch<K: Keys>(
        &mut self,
        fixture: &Fixture<K>,
        (input, outputs): (&Input, &[Output]),
        live: Option<&Snapshot>,
        latest: Seconds,
    ) -> Marks {
        let (system, from, mut marks) = (&fixture.system, self.view.clone(), 0);
        let is_refused = matches!(outputs, [Output::Refused { .. } | Output::BlocksRefused { .. }]);
        let (holds, rule, what) = match (input, self.action(fixture, input)) {
            (Input::Blocks { blocks }, _) if self.spine.is_none() => {
                let forged = blocks[..] != [fixture.offer(false).block.clone()];
                let is_valid = blocks.iter().all(|one| one.candidate.header.timestamp <= latest)
                    && (!forged || guards::publishes(system.rules, system.settings.stolen_keys));
                self.spine = is_valid.then_some(forged);
                (
                    if is_valid { outputs.is_empty() } else { is_refused },
                    "FS-6",
                    "misjudges a spine block",
                )
            }
            (&Input::Applied { valid }, _) if from.phase == Phase::Follow => {
                let expected = self.follow(fixture, valid);
                if !matches!(expected, Output::FetchBlock { .. }) {
                    (self.route, marks) =
                        (Route::default(), self.take(fixture, Action::Follow, live));
                }
                (outputs == [expected], "FS-14", "fetches other blocks than the spec does")
            }
            (_, Some(action)) => {
                marks = action.map_or(0, |action| self.take(fixture, action, live));
                let expected = action.map(|action| expected(fixture, &from, action, &self.view));
                let (rule, what) = match from.phase {
                    Phase::Idle | Phase::Fetch => {
                        ("FS-8", "fetches other chunks than the spec does")
                    }
                    Phase::Poll => ("FS-13", "tallies the poll otherwise than the spec does"),
                    _ => ("FS-10", "gives its host other work than the spec does"),
                };
                (outputs == expected.unwrap_or_default(), rule, what)
            }
            (_, None) => (is_refused, "FS-8", "takes input that nothing waits for"),
        };
        self.breaches.require(holds, REFINEMENT, rule, what);
        let is_pinned = outputs.iter().all(|output| match output {
            Output::Ask { peers, .. } => peers.iter().all(|peer| fixture.order.contains(peer)),
            _ => true,
        });
        self.breaches.require(
            is_pinned,
            PINNED_PEERS,
            "FS-12",
            "polls a peer that the forger has seated",
        );
        marks
    }

    fn take<K: Keys>(
        &mut self,
        fixture: &Fixture<K>,
        action: Action,
        live: Option<&Snapshot>,
    ) -> Marks {
        let mut to = fixture.system.apply(&self.view, action);
        // A network has no budget of faults, and the count must not overflow.
        to.faults = to.faults.min(u8::MAX - 1);
        to.live = match live {
            None => Live::Old,
            Some(live) if *live == fixture.offer(false).snapshot => Live::True,
            Some(live) if *live == fixture.offer(true).snapshot => Live::Forged,
            Some(_) => Live::Torn,
        };
        let from = std::mem::replace(&mut self.view, to);
        fixture.system.witnessed(&from, &action, &self.view)
    }

    /// `None` if nothing waits for the input, and `Some(None)` if it counts as silence.
    fn action<K: Keys>(&self, fixture: &Fixture<K>, input: &Input) -> Option<Option<Action>> {
        let (view, offer) = (&self.view, fixture.offer(self.view.forged));
        let place = |key: &PublicKey| {
            fixture.order.iter().position(|one| one == key).map(|place| place as u8)
        };
        let chunk = |from, index: u32, reply| {
            let asked = (place(from)?, index);
            let slice = view
                .slices
                .iter()
                .position(|one| one.next < one.end && (one.peer, one.next.into()) == asked)?;
            Some(Action::Chunk { slice: slice as u8, reply })
        };
        Some(Some(match (view.phase, input) {
            (Phase::Idle, Input::Start { .. }) => Action::Start { forged: self.spine? },
            (_, Input::Chunk { from, index, bytes }) => chunk(
                from,
                *index,
                if *bytes == offer.snapshot.chunk(*index) { Reply::True } else { Reply::False },
            )?,
            (_, Input::ChunkMissing { from, index }) => chunk(from, *index, Reply::Missing)?,
            (Phase::Hash, Input::FileHashed { hash }) => {
                Action::Work { succeeds: *hash == Some(offer.file_hash) }
            }
            (Phase::Stage, Input::Staged { sample }) => Action::Work { succeeds: sample.is_some() },
            (Phase::Adopt, &Input::Adopted { done }) => Action::Work { succeeds: done },
            (Phase::Poll, Input::PollTimeout) => Action::Timeout,
            (Phase::Poll, Input::Answer { from, rows, file_hash }) => {
                let peer =
                    place(from).filter(|&peer| fixture.system.silent(view).contains(peer))?;
                return Some(
                    read(&fixture.system, offer, rows, *file_hash)
                        .map(|answer| Action::Lie(peer, answer)),
                );
            }
            _ => return None,
        }))
    }

    fn follow<K>(&mut self, fixture: &Fixture<K>, valid: bool) -> Output {
        let Route { applied, turn, misses } = self.route;
        self.route = match valid {
            true => Route { applied: applied + 1, turn, misses: 0 },
            false => Route { applied, turn: turn + 1, misses: misses + 1 },
        };
        let (height, peers) = (base(&self.view) + self.route.applied, &fixture.order);
        match height {
            BEST_HEIGHT => Output::Synced { height },
            _ if self.route.misses == peers.len() => Output::Stuck { height: height + 1 },
            _ => Output::FetchBlock {
                peer: peers[self.route.turn % peers.len()],
                height: height + 1,
            },
        }
    }
}

/// FS-12. An answer that lacks a row, as a late one to another poll may, can only contradict.
fn read(system: &System, offer: &Offer, rows: &[Row], file_hash: Option<Hash>) -> Option<Answer> {
    let given = |own: &Row| rows.iter().find(|row| (row.table, &row.key) == (own.table, &own.key));
    let answer = match file_hash {
        _ if offer.sample.iter().any(|own| given(own).is_some_and(|row| row != own)) => {
            Answer::OtherRows
        }
        None => Answer::NoFile,
        Some(hash) if hash == offer.file_hash => Answer::Same,
        Some(_) => Answer::OtherFile,
    };
    let is_whole = offer.sample.iter().all(|own| given(own).is_some());
    (is_whole || guards::counts(system.rules, answer) == Some(false)).then_some(answer)
}

/// What the spec's step means in the real joiner's outputs.
fn expected<K: Keys>(
    fixture: &Fixture<K>,
    from: &State,
    action: Action,
    to: &State,
) -> Vec<Output> {
    let (offer, mut outputs) = (fixture.offer(to.forged), Vec::new());
    let key = |peer: u8| fixture.order[usize::from(peer)];
    if let Action::Chunk { slice, reply: Reply::True } = action {
        let index = from.slices[usize::from(slice)].next.into();
        outputs.push(Output::SaveChunk { index, bytes: offer.snapshot.chunk(index) });
    }
    for (place, slice) in to.slices.iter().enumerate() {
        if slice.next < slice.end && from.slices.get(place) != Some(slice) {
            let hash =
                offer.block.candidate.payload.manifests[0].chunk_hashes[usize::from(slice.next)];
            outputs.push(Output::RequestChunk {
                peer: key(slice.peer),
                index: slice.next.into(),
                hash,
            });
        }
    }
    let is_new = (to.phase, to.widened) != (from.phase, from.widened) || action == Action::Timeout;
    match to.phase {
        _ if !is_new => {}
        Phase::Hash => outputs.push(Output::HashFile),
        Phase::Stage => outputs.push(Output::Stage { file_hash: offer.file_hash }),
        Phase::Poll => {
            let peers = fixture.system.silent(to).iter().map(key).collect();
            outputs.push(Output::Ask { peers, height: SNAPSHOT_HEIGHT, rows: offer.asked() });
        }
        Phase::Adopt => {
            let attested = from.agreeing.len() + usize::from(action != Action::Timeout) >= 2;
            outputs.push(Output::Adopt { height: SNAPSHOT_HEIGHT, attested });
        }
        Phase::Follow => {
            let reason = match from.phase {
                Phase::Fetch => Reason::NoSource,
                Phase::Hash => Reason::WrongFile,
                Phase::Poll => Reason::NotAttested,
                _ => Reason::LoadFailed,
            };
            outputs.extend(to.abandoned.then_some(Output::Abandoned { reason }));
            outputs.push(Output::FetchBlock { peer: key(0), height: base(to) + 1 });
        }
        _ => {}
    }
    outputs
}
