//! The search of the setting `archive`: a real joiner with any pin, sent true and forged spines,
//! that starts from the newest snapshot or restores any.
//!
//! Each block publishes a snapshot. Retired keys sign whatever a fresh pin does not vouch for: any
//! block up to the pin, and with a stale pin or none, any block at all.

mod claims;
mod restore;
mod story;

use quorate_checker::{Marks, Model, invariants, stateright::Property};
use quorate_core::{
    fast_sync::{Input, Output, Reason},
    spine::{Block, KeyAction, KeyChange, Link, Pin},
};
use quorate_spec::{
    fast_sync::{Reply, Rules, SEATS, Settings, guards, property::*},
    spine::{Child, Receipt, Store, Terms},
};
use serde::{Deserialize, Serialize};

use self::restore::Restore;
use super::{
    Rig, Snapshot,
    about::{RESTORED_STATE, TRUE_HISTORY},
    application::{Environment, Newcomer},
};
use crate::{
    SymbolicKeys,
    network::{Context, Member},
};

/// The second block removes a seat, so that the two snapshots have different lists.
const BLOCKS: usize = 2;
const FULL_BAR: usize = 8;
const KINDS: [Child; 2] = [Child::True, Child::Rival];

#[derive(Clone)]
pub struct Archive {
    settings: Settings,
    rules: Rules,
    /// What the real joiner runs. If they are not the spec's, `refinement` must notice.
    pub joiner_rules: Rules,
    rig: Rig<SymbolicKeys>,
    /// The true spine, from the genesis.
    links: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    member: Member<Newcomer<SymbolicKeys>>,
    /// The pinned height, if the release has a pin.
    pin: Option<usize>,
    is_stale: bool,
    store: Store,
    phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Setup,
    Idle,
    Restoring(Restore),
    /// A restore has ended, or a start has begun. The other scenarios follow a start to its end.
    Over,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    Release {
        pin: Option<usize>,
    },
    /// The pin has been as old as it may be, and now a second passes.
    Age,
    /// A branch that begins above the joiner's block of that height.
    Send {
        above: usize,
        branch: Vec<Child>,
    },
    Start,
    /// The snapshot that the block of this height publishes, or would.
    Restore {
        block: usize,
    },
    /// The holder that was asked for this chunk answers.
    Chunk {
        index: u32,
        reply: Reply,
    },
    /// The disk ends its job.
    Work {
        succeeds: bool,
    },
}

/// The main height of the snapshot that the block of this height publishes.
fn snapshot_height(block: usize) -> u32 {
    Child::True.reference(block)
}

impl Archive {
    pub fn new(settings: Settings, rules: Rules) -> Self {
        let mut rig = Rig::new(SymbolicKeys, rules);
        rig.params.slices = settings.slices.into();
        let mut archive = Self { settings, rules, joiner_rules: rules, rig, links: Vec::new() };
        let link = |height| archive.spine(&vec![Child::True; height]).1;
        archive.links = (0..=BLOCKS).map(link).collect();
        archive
    }

    fn terms(&self, pin: Option<usize>) -> Terms {
        Terms {
            rules: self.rules.spine(),
            seats: SEATS.into(),
            bar: FULL_BAR,
            pin: pin.unwrap_or(0),
        }
    }

    /// The one that the last block of a branch publishes.
    fn snapshot(&self, branch: &[Child]) -> Snapshot {
        let is_forged = branch.last() == Some(&Child::Rival);
        Snapshot::new(self.settings.chunks, 2 * branch.len() as u8 + u8::from(is_forged))
    }

    /// The branch's blocks, and the link of the last.
    fn spine(&self, branch: &[Child]) -> (Vec<Block>, Link) {
        let (forge, mut link) = (&self.rig.forge, self.rig.forge.genesis());
        let next = |height: usize| {
            let (file, count) =
                (self.snapshot(&branch[..height]), self.terms(None).signatures(branch[height - 1]));
            let published = self.rig.publish(&link, &file, snapshot_height(height), count as u8);
            let candidate = forge.edit(&link, published.candidate, |one| {
                one.payload.key_changes.extend((height == BLOCKS).then(|| self.removal(&link)))
            });
            let block = forge.block(&link, candidate, count);
            link = link.after(forge.rules, &block);
            block
        };
        ((1..=branch.len()).map(next).collect(), link)
    }

    /// That of the first holder of the oldest chunk, who still has to serve it.
    fn removal(&self, parent: &Link) -> KeyChange {
        let holders = restore::holders(&self.snapshot(&[Child::True]), 0, parent);
        let (main_height, spine_height) = (snapshot_height(BLOCKS), BLOCKS as u32);
        KeyChange { main_height, key: holders[0], action: KeyAction::Remove, spine_height }
    }

    /// Lets something happen to the joiner, and returns its outputs.
    fn enter<T>(
        &self,
        (pin, is_stale): (Option<usize>, bool),
        happen: impl FnOnce(&mut Context<Newcomer<SymbolicKeys>>) -> T,
    ) -> (T, Vec<Output>) {
        let (pinned, mut config) = (&self.links[pin.unwrap_or(0)], self.rig.config());
        config.spine.pin = pin.map(|_| Pin { height: pinned.height, hash: pinned.hash });
        let age = u64::from(config.params.pin_lifetime) + u64::from(is_stale);
        let now = (pinned.timestamp.cast_unsigned() + age) * 1_000;
        let mut environment = Environment::of_script(config, self.joiner_rules);
        let mut cx = Context::recording(now, &mut environment);
        (happen(&mut cx), cx.aftermath().outputs().collect())
    }

    fn boot(&self, pin: Option<usize>, phase: Phase) -> World {
        let (member, _) =
            self.enter((pin, false), |cx| Member::new(Newcomer::new(SymbolicKeys), cx));
        World { member, pin, is_stale: false, store: Store::default(), phase }
    }

    fn give(&self, world: &mut World, input: Input) -> Vec<Output> {
        self.enter((world.pin, world.is_stale), |cx| world.member.give(input, cx)).1
    }

    fn send(&self, world: &mut World, above: usize, branch: &[Child]) -> Option<Marks> {
        let (terms, whole) =
            (self.terms(world.pin), [world.store.blocks.get(..above)?, branch].concat());
        let blocks = self.spine(&whole).0.split_off(above);
        let outputs = self.give(world, Input::Blocks { blocks });
        let (was_anchored, receipt) =
            (world.store.is_anchored(&terms), world.store.receive(&terms, above, branch));
        let is_as_expected = match receipt {
            Receipt::Known | Receipt::Extended(_) | Receipt::Replaced(_) => outputs.is_empty(),
            Receipt::Conflict => matches!(outputs[..], [Output::Conflict { .. }]),
            _ => matches!(outputs[..], [Output::BlocksRefused { .. } | Output::Refused { .. }]),
        };
        world.require(is_as_expected, REFINEMENT, "FS-6", "misjudges a spine block");
        let is_displaced = matches!(receipt, Receipt::Replaced(_)) && !was_anchored;
        Some(claims::PIN_WINS.when(is_displaced && world.store.is_anchored(&terms)))
    }

    /// FS-6, FS-7 and FS-15: a start, or the restore of one block's snapshot.
    fn begin(&self, world: &mut World, restored: Option<usize>) -> Marks {
        let (terms, peers) = (self.terms(world.pin), self.rig.peers(0..self.settings.nodes));
        let (stored, connected) = (world.store.blocks.clone(), peers.connected.clone());
        let outputs = self.give(
            world,
            match restored {
                Some(block) => Input::Restore { height: snapshot_height(block), peers },
                None => Input::Start { height: 0, best_height: self.rig.params.min_lag, peers },
            },
        );
        let block = restored.unwrap_or(stored.len());
        let branch = stored.get(..block).unwrap_or_default();
        let (file, (_, list)) = (self.snapshot(branch), self.spine(branch));
        let is_fresh = world.pin.map(|_| !world.is_stale);
        let refusal = (world.store.has_halted.then_some(Reason::Halted))
            .or(guards::pin_refusal(self.rules, world.store.is_anchored(&terms), is_fresh))
            .or(branch.is_empty().then_some(Reason::NoManifest))
            .or((!connected.iter().any(|key| list.seats(key))).then_some(Reason::NoPeers));

        let forged = (1..=BLOCKS).map(|height| self.snapshot(&vec![Child::Rival; height]));
        let is_lured =
            forged.into_iter().any(|file| outputs.iter().any(|one| asks_for(one, &file)));
        world.require(!is_lured, TRUE_HISTORY, "FS-6", "fetches a snapshot of retired keys");
        if let Some(reason) = refusal {
            let is_refused = outputs == [Output::Refused { reason }];
            world.require(is_refused, REFINEMENT, "FS-6", "does not refuse as the spec does");
            if !is_refused {
                world.phase = Phase::Over;
            }
            return claims::of_refusal(reason);
        }
        if restored.is_none() {
            let is_newest = !outputs.is_empty() && outputs.iter().all(|one| asks_for(one, &file));
            world.require(is_newest, REFINEMENT, "FS-7", "does not fetch the newest snapshot");
            world.phase = Phase::Over;
            return claims::STARTED.when(block == BLOCKS);
        }
        let (restore, expected) =
            Restore::begin(file, snapshot_height(block), &list, &connected, self.settings.slices);
        world.follow(restore, &expected, &outputs)
    }

    fn step(&self, world: &mut World, action: &Action) -> Option<Marks> {
        Some(match (action, world.phase.clone()) {
            (&Action::Release { pin }, _) => {
                *world = self.boot(pin, Phase::Idle);
                0
            }
            (Action::Age, _) => {
                world.is_stale = true;
                0
            }
            (Action::Send { above, branch }, _) => self.send(world, *above, branch)?,
            (Action::Start, _) => self.begin(world, None),
            (&Action::Restore { block }, _) => self.begin(world, Some(block)),
            (&Action::Chunk { index, reply }, Phase::Restoring(mut restore)) => {
                let (input, expected) = restore.answer(index, reply)?;
                let outputs = self.give(world, input);
                let moves_on = matches!(expected[..], [Output::RequestChunk { .. }]);
                world.follow(restore, &expected, &outputs) | claims::NEXT_HOLDER.when(moves_on)
            }
            (&Action::Work { succeeds }, Phase::Restoring(mut restore)) => {
                let input = world.member.application.disk.work(succeeds)?;
                let (expected, outputs) = (restore.work(succeeds), self.give(world, input));
                world.follow(restore, &[expected], &outputs)
            }
            _ => return None,
        })
    }
}

fn asks_for(output: &Output, file: &Snapshot) -> bool {
    matches!(output, Output::RequestChunk { hash, .. } if file.digests().chunk_hashes.contains(hash))
}

impl World {
    fn require(
        &mut self,
        holds: bool,
        property: &'static str,
        rule: &'static str,
        what: &'static str,
    ) {
        self.member.application.monitor.breaches.require(holds, property, rule, what);
    }

    /// Judges one step of a restore.
    fn follow(&mut self, restore: Restore, expected: &[Output], outputs: &[Output]) -> Marks {
        self.require(
            outputs == expected,
            REFINEMENT,
            "FS-15",
            "restores otherwise than the spec does",
        );
        let is_restored = outputs.iter().any(|one| matches!(one, Output::Restored { .. }));
        let goes_live =
            outputs.iter().any(|one| matches!(one, Output::Ask { .. } | Output::Adopt { .. }));
        let is_staged = self.member.application.disk.staged.as_ref() == Some(&restore.file);
        self.require(!goes_live, RESTORED_STATE, "FS-15", "sets out to adopt a restored state");
        self.require(is_staged || !is_restored, RESTORED_STATE, "FS-15", "restores another state");
        let is_older = restore.height < snapshot_height(self.store.blocks.len());
        let is_over = matches!(expected, [.., Output::Restored { .. } | Output::Abandoned { .. }]);
        self.phase = if is_over { Phase::Over } else { Phase::Restoring(restore) };
        claims::RESTORED.when(is_restored && is_older)
            | claims::NO_HOLDER
                .when(matches!(expected, [.., Output::Abandoned { reason: Reason::NoSource }]))
    }

    /// Whether retired keys can sign a block of this height.
    fn is_forgeable(&self, height: usize) -> bool {
        self.is_stale || self.pin.is_none_or(|pin| height <= pin)
    }
}

impl Model for Archive {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![self.boot(None, Phase::Setup)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        match &world.phase {
            Phase::Setup => {
                let pins = [None].into_iter().chain((0..=BLOCKS).map(Some));
                actions.extend(pins.map(|pin| Action::Release { pin }));
            }
            Phase::Idle => {
                let pairs = KINDS.into_iter().flat_map(|one| KINDS.map(|other| vec![one, other]));
                for branch in KINDS.map(|one| vec![one]).into_iter().chain(pairs) {
                    for above in 0..=world.store.blocks.len().min(BLOCKS - branch.len()) {
                        let mut blocks = branch.iter().zip(above + 1..);
                        if blocks.all(|(&one, at)| one == Child::True || world.is_forgeable(at)) {
                            actions.push(Action::Send { above, branch: branch.clone() });
                        }
                    }
                }
                actions.extend((world.pin.is_some() && !world.is_stale).then_some(Action::Age));
                actions.push(Action::Start);
                actions.extend((1..=BLOCKS).map(|block| Action::Restore { block }));
            }
            Phase::Restoring(restore) => {
                for index in restore.awaited() {
                    let replies = [Reply::True, Reply::False, Reply::Missing];
                    actions.extend(replies.map(|reply| Action::Chunk { index, reply }));
                }
                if restore.awaited().next().is_none() {
                    actions.extend([true, false].map(|succeeds| Action::Work { succeeds }));
                }
            }
            Phase::Over => {}
        }
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        self.step(&mut next, &action).map(|_| next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
