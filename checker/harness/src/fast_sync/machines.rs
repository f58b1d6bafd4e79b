//! A real joiner beside the spec's, in the spec's environment. The properties look at what the
//! real one has made of the disk.

use std::{borrow::Borrow, sync::Arc};

use quorate_checker::{
    Checkable, Claim, Fairness, Marks, Model, Test, invariants, stateright::Property,
};
use quorate_core::{
    Machine,
    bytes::Bytes,
    ed25519::PublicKey,
    fast_sync::{Input, Joiner, Output, Reason, Table},
    spine::Block,
};
use quorate_spec::fast_sync::{
    Action, Answer, Live, Phase, Reply, Rules, State, System, guards, property::REFINEMENT,
};

use super::rig::{Host, Rig, Snapshot};
use crate::{Keys, SymbolicKeys};

const SNAPSHOT_HEIGHT: u32 = 2;
const BEST_HEIGHT: u32 = 4;

#[derive(Clone)]
pub struct Machines<K = SymbolicKeys> {
    pub(super) system: System,
    /// What the real joiner runs. If they are not the spec's, `refinement` must notice.
    pub joiner_rules: Rules,
    fixed: Arc<Fixed<K>>,
}

struct Fixed<K> {
    rig: Rig<K>,
    order: Vec<PublicKey>,
    /// The true one, then the forger's.
    offers: [Offer; 2],
}

struct Offer {
    snapshot: Snapshot,
    block: Block,
    asked: Vec<(Table, Bytes)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World<K = SymbolicKeys> {
    pub(super) view: State,
    joiner: Joiner<K>,
    host: Host,
    /// The first departure from the spec.
    pub(super) fault: Option<String>,
}

impl Machines {
    pub fn new(system: System) -> Self {
        Self::with_keys(system, SymbolicKeys)
    }
}

impl<K: Keys> Machines<K> {
    pub fn with_keys(system: System, keys: K) -> Self {
        let (settings, mut rig) = (system.settings, Rig::new(keys, system.rules));
        (rig.params.slices, rig.params.min_lag) = (settings.slices.into(), BEST_HEIGHT);
        let truth = Snapshot::new(settings.chunks, 1);
        let offers = [(truth.clone(), 8), (truth.forged(), settings.stolen_keys)].map(
            |(snapshot, signatures)| Offer {
                block: rig.publish(&rig.forge.genesis(), &snapshot, SNAPSHOT_HEIGHT, signatures),
                asked: snapshot.sample().into_iter().map(|row| (row.table, row.key)).collect(),
                snapshot,
            },
        );
        Self {
            system,
            joiner_rules: system.rules,
            fixed: Arc::new(Fixed { order: rig.order(settings.nodes), rig, offers }),
        }
    }

    pub fn rig(&self) -> &Rig<K> {
        &self.fixed.rig
    }

    /// What the joiner is given in this step, each with its answer.
    pub fn exchange(&self, world: &World<K>, action: Action) -> Vec<(Input, Vec<Output>)> {
        let mut world = world.clone();
        let inputs = self.inputs(&mut world, action).into_iter();
        inputs.map(|input| (input.clone(), self.step(&mut world.joiner, input))).collect()
    }

    fn offer(&self, view: &State) -> &Offer {
        &self.fixed.offers[usize::from(view.forged)]
    }

    fn key(&self, peer: u8) -> PublicKey {
        self.fixed.order[usize::from(peer)]
    }

    fn new_joiner(&self) -> Joiner<K> {
        Joiner::new(self.fixed.rig.config(), self.joiner_rules, self.fixed.rig.forge.keys)
    }

    fn step(&self, joiner: &mut Joiner<K>, input: Input) -> Vec<Output> {
        joiner.step(u64::from(self.fixed.rig.now()) * 1_000, input)
    }

    fn start(&self, forged: bool) -> Vec<Input> {
        let blocks = vec![self.fixed.offers[usize::from(forged)].block.clone()];
        let peers = self.fixed.rig.peers(0..self.system.settings.nodes);
        vec![Input::Blocks { blocks }, Input::Start { height: 0, best_height: BEST_HEIGHT, peers }]
    }

    fn lie(&self, view: &State, from: PublicKey, answer: Answer) -> Input {
        let Offer { snapshot, .. } = self.offer(view);
        let (mut rows, mut file_hash) = (snapshot.sample(), snapshot.hash());
        rows[0].value.0.extend((answer == Answer::OtherRows).then_some(0));
        file_hash.0[0] ^= u8::from(answer == Answer::OtherFile);
        Input::Answer { from, rows, file_hash: (answer != Answer::NoFile).then_some(file_hash) }
    }

    /// The height of the live state, once blocks are being applied.
    fn base(view: &State) -> u32 {
        if view.abandoned { 0 } else { SNAPSHOT_HEIGHT }
    }

    fn inputs(&self, world: &mut World<K>, action: Action) -> Vec<Input> {
        let (view, offer) = (&world.view, self.offer(&world.view));
        match action {
            Action::Corrupt(_) => Vec::new(),
            Action::Start { forged } => self.start(forged),
            Action::Chunk { slice, reply } => {
                let slice = view.slices[usize::from(slice)];
                let (from, index) = (self.key(slice.peer), slice.next.into());
                let mut bytes = offer.snapshot.chunk(index);
                bytes.0[2] ^= u8::from(reply == Reply::False);
                vec![if reply == Reply::Missing {
                    Input::ChunkMissing { from, index }
                } else {
                    Input::Chunk { from, index, bytes }
                }]
            }
            Action::Work { succeeds } => world.host.work(succeeds).into_iter().collect(),
            Action::Attest(peer) => {
                vec![self.fixed.offers[0].snapshot.answer(self.key(peer), &offer.asked)]
            }
            Action::Lie(peer, answer) => vec![self.lie(view, self.key(peer), answer)],
            Action::Timeout => vec![Input::PollTimeout],
            Action::Follow => {
                (Self::base(view)..BEST_HEIGHT).map(|_| Input::Applied { valid: true }).collect()
            }
            Action::Restart { lands } => {
                lands.then(|| world.host.work(true));
                world.host.crash();
                world.joiner = self.new_joiner();
                Vec::new()
            }
        }
    }

    /// What the spec's step means in the real joiner's outputs.
    fn expected(&self, from: &State, action: Action, to: &State) -> Vec<Output> {
        let (Offer { snapshot, block, asked }, mut outputs) = (self.offer(to), Vec::new());
        if let Action::Chunk { slice, reply: Reply::True } = action {
            let index = from.slices[usize::from(slice)].next.into();
            outputs.push(Output::SaveChunk { index, bytes: snapshot.chunk(index) });
        }
        for (place, slice) in to.slices.iter().enumerate() {
            if slice.next < slice.end && from.slices.get(place) != Some(slice) {
                let hash =
                    block.candidate.payload.manifests[0].chunk_hashes[usize::from(slice.next)];
                outputs.push(Output::RequestChunk {
                    peer: self.key(slice.peer),
                    index: slice.next.into(),
                    hash,
                });
            }
        }
        let fetch = |height| Output::FetchBlock { peer: self.key(0), height };
        let is_new =
            (to.phase, to.widened) != (from.phase, from.widened) || action == Action::Timeout;
        match to.phase {
            _ if !is_new => {}
            Phase::Hash => outputs.push(Output::HashFile),
            Phase::Stage => outputs.push(Output::Stage { file_hash: snapshot.hash() }),
            Phase::Poll => {
                let peers = self.system.silent(to).iter().map(|peer| self.key(peer)).collect();
                outputs.push(Output::Ask { peers, height: SNAPSHOT_HEIGHT, rows: asked.clone() });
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
                outputs.push(fetch(Self::base(to) + 1));
            }
            Phase::Done if action == Action::Follow => {
                outputs.extend((Self::base(to) + 2..=BEST_HEIGHT).map(fetch));
                outputs.push(Output::Synced { height: BEST_HEIGHT });
            }
            _ => {}
        }
        outputs
    }

    /// Every kind of input that nothing is waiting for, and a forged spine that is too thin.
    fn strays(&self, view: &State) -> Vec<Input> {
        let (snapshot, nodes) = (&self.offer(view).snapshot, self.system.settings.nodes);
        let outsider = self.fixed.rig.forge.key(self.fixed.rig.forge.outsider());
        let by_phase = [
            (Phase::Hash, Input::FileHashed { hash: Some(snapshot.hash()) }),
            (Phase::Stage, Input::Staged { sample: Some(Vec::new()) }),
            (Phase::Poll, Input::PollTimeout),
            (Phase::Adopt, Input::Adopted { done: true }),
            (Phase::Follow, Input::Applied { valid: true }),
        ];
        let mut strays: Vec<_> =
            by_phase.into_iter().filter(|one| one.0 != view.phase).map(|one| one.1).collect();
        for slice in &view.slices {
            let is_asked = |peer| peer == slice.peer;
            let others =
                (0..nodes).filter(|&peer| !is_asked(peer)).take(1).map(|peer| self.key(peer));
            let index = slice.next.min(slice.end - 1).into();
            strays.extend(others.chain([outsider]).map(|from| Input::Chunk {
                from,
                index,
                bytes: snapshot.chunk(index),
            }));
        }
        if view.phase == Phase::Poll {
            let unasked = (0..nodes).filter(|&peer| !self.system.silent(view).contains(peer));
            strays.extend(
                unasked
                    .map(|peer| self.key(peer))
                    .chain([outsider])
                    .map(|from| self.lie(view, from, Answer::Same)),
            );
        }
        if view.phase == Phase::Idle
            && !guards::publishes(self.system.rules, self.system.settings.stolen_keys)
        {
            strays.extend(self.start(true));
        }
        strays
    }

    fn refuses_strays(&self, world: &World<K>) -> Result<(), String> {
        let mut joiner = world.joiner.clone();
        for stray in self.strays(&world.view) {
            let outputs = self.step(&mut joiner, stray);
            if !matches!(outputs[..], [Output::Refused { .. } | Output::BlocksRefused { .. }]) {
                return Err(format!("To input that it should refuse, it answers {outputs:?}."));
            }
        }
        if joiner == world.joiner {
            Ok(())
        } else {
            Err("Input that it refuses changes it.".into())
        }
    }
}

impl<K: Keys> Model for Machines<K> {
    type State = World<K>;
    type Action = Action;

    fn init_states(&self) -> Vec<World<K>> {
        vec![World {
            view: State::default(),
            joiner: self.new_joiner(),
            host: Host::default(),
            fault: None,
        }]
    }

    fn actions(&self, world: &World<K>, actions: &mut Vec<Action>) {
        actions.extend(self.system.possible(&world.view));
    }

    fn next_state(&self, world: &World<K>, action: Action) -> Option<World<K>> {
        let (mut next, mut outputs) = (world.clone(), Vec::new());
        for input in self.inputs(&mut next, action) {
            outputs.extend(self.step(&mut next.joiner, input));
        }
        outputs.iter().for_each(|output| next.host.obey(output));
        next.view = self.system.apply(&world.view, action);
        let live = next
            .host
            .live
            .as_ref()
            .map(|live| self.fixed.offers.iter().position(|one| one.snapshot == *live));
        next.view.live = live.map_or(Live::Old, |which| {
            which.map_or(Live::Torn, |index| [Live::True, Live::Forged][index])
        });

        let expected = self.expected(&world.view, action, &next.view);
        let fault = match outputs == expected {
            true => self.refuses_strays(&next).err(),
            false => Some(format!("It answers {outputs:?}, and the spec {expected:?}.")),
        };
        next.fault = next.fault.take().or(fault);
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

impl<K> Borrow<System> for Machines<K> {
    fn borrow(&self) -> &System {
        &self.system
    }
}

impl<K> Borrow<State> for World<K> {
    fn borrow(&self) -> &State {
        &self.view
    }
}

impl<K: Keys> Checkable for Machines<K> {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let mut claims = self.system.claims_on();
        let test = Test::Always(|_, world: &World<K>| world.fault.is_none());
        claims.push(Claim {
            name: REFINEMENT,
            test,
            witnesses: claims[0].witnesses.clone(),
            excluded: None,
        });
        claims
    }

    fn witnessed(&self, from: &World<K>, action: &Action, to: &World<K>) -> Marks {
        self.system.witnessed(&from.view, action, &to.view)
    }

    fn fairness(&self, action: &Action) -> Option<Fairness> {
        self.system.fairness(action)
    }

    fn spare_states(&self) -> u64 {
        20_000
    }
}
