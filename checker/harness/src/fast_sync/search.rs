//! A real joiner beside the spec's, in the spec's environment. The properties look at what the
//! real one has made of the disk.

use std::{borrow::Borrow, sync::Arc};

use quorate_checker::{
    Checkable, Claim, Fairness, Marks, Model, Test, invariants, stateright::Property,
};
use quorate_core::{
    Machine,
    fast_sync::{Input, Output},
};
use quorate_spec::fast_sync::{
    Action, Answer, Phase, Rules, State, System, guards, property::REFINEMENT,
};

use super::{
    about::PINNED_PEERS,
    application::{Environment, Life, Newcomer, lives},
    fixture::{BEST_HEIGHT, Fixture, Rig},
    monitor::base,
};
use crate::{
    Keys, SymbolicKeys,
    network::{Context, Entry, Member},
};

#[derive(Clone)]
pub struct Machines<K = SymbolicKeys> {
    pub(super) system: System,
    /// What the real joiner runs. If they are not the spec's, `refinement` must notice.
    pub joiner_rules: Rules,
    fixture: Arc<Fixture<K>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World<K: Keys = SymbolicKeys>(pub(super) Member<Newcomer<K>>);

impl<K: Keys> World<K> {
    pub(super) fn view(&self) -> &State {
        &self.0.application.monitor.view
    }

    fn keeps(&self, property: &str) -> bool {
        self.0.application.monitor.breaches.of(property).is_none()
    }
}

impl Machines {
    pub fn new(system: System) -> Self {
        Self::with_keys(system, SymbolicKeys)
    }
}

impl<K: Keys> Machines<K> {
    pub fn with_keys(system: System, keys: K) -> Self {
        Self { system, joiner_rules: system.rules, fixture: Arc::new(Fixture::new(system, keys)) }
    }

    pub fn rig(&self) -> &Rig<K> {
        &self.fixture.rig
    }

    /// What the joiner is given in a run, from one crash to the next.
    pub fn lives(&self, actions: &[Action]) -> Vec<Life> {
        let (mut world, mut transcript) = (self.init_states().remove(0), Some(Vec::new()));
        for &action in actions {
            transcript = self.act(&mut world, action, transcript);
        }
        lives(transcript.iter().flatten())
    }

    fn enter<T>(&self, happen: impl FnOnce(&mut Context<Newcomer<K>>) -> T) -> T {
        let mut environment = Environment::of_model(&self.fixture, self.joiner_rules);
        happen(&mut Context::new(u64::from(self.rig().now()) * 1_000, &mut environment))
    }

    /// Adds to the transcript, if there is one.
    fn act(
        &self,
        world: &mut World<K>,
        action: Action,
        transcript: Option<Vec<Entry<Newcomer<K>>>>,
    ) -> Option<Vec<Entry<Newcomer<K>>>> {
        let (mut inputs, World(member)) = (self.inputs(world.view(), action), world);
        self.enter(|cx| {
            cx.transcript = transcript;
            let Newcomer { disk, monitor, .. } = &mut member.application;
            match action {
                Action::Corrupt(peers) => monitor.begin(&self.system, peers),
                Action::Work { succeeds } => inputs.extend(disk.work(succeeds)),
                Action::Restart { lands } => {
                    lands.then(|| disk.work(true));
                    member.restart(false, cx);
                }
                _ => {}
            }
            inputs.into_iter().for_each(|input| member.give(input, cx));
            cx.transcript.take()
        })
    }

    /// What peers and timers give the joiner in this step.
    fn inputs(&self, view: &State, action: Action) -> Vec<Input> {
        let (fixture, offer) = (&self.fixture, self.fixture.offer(view.forged));
        let key = |peer: u8| fixture.order[usize::from(peer)];
        match action {
            Action::Start { forged } => {
                vec![
                    Input::Blocks { blocks: vec![fixture.offer(forged).block.clone()] },
                    fixture.start(),
                ]
            }
            Action::Chunk { slice, reply } => {
                let slice = view.slices[usize::from(slice)];
                vec![offer.snapshot.reply(key(slice.peer), slice.next.into(), reply)]
            }
            Action::Attest(peer) => {
                vec![fixture.offer(false).snapshot.answer(key(peer), &offer.asked())]
            }
            Action::Lie(peer, answer) => {
                let (rows, file_hash) = offer.lie(answer);
                vec![Input::Answer { from: key(peer), rows, file_hash }]
            }
            Action::Timeout => vec![Input::PollTimeout],
            Action::Follow => {
                (base(view)..BEST_HEIGHT).map(|_| Input::Applied { valid: true }).collect()
            }
            Action::Corrupt(_) | Action::Work { .. } | Action::Restart { .. } => Vec::new(),
        }
    }

    /// Every kind of input that nothing is waiting for, and a forged spine that is too thin.
    fn strays(&self, view: &State) -> Vec<Input> {
        let (Fixture { rig, order, .. }, offer) = (&*self.fixture, self.fixture.offer(view.forged));
        let outsider = rig.forge.key(rig.forge.outsider());
        let by_phase = [
            (Phase::Hash, Input::FileHashed { hash: Some(offer.file_hash) }),
            (Phase::Stage, Input::Staged { sample: Some(Vec::new()) }),
            (Phase::Poll, Input::PollTimeout),
            (Phase::Adopt, Input::Adopted { done: true }),
            (Phase::Follow, Input::Applied { valid: true }),
        ];
        let mut strays: Vec<_> =
            by_phase.into_iter().filter(|one| one.0 != view.phase).map(|one| one.1).collect();
        let peers = || order.iter().copied().zip(0..);
        for slice in &view.slices {
            let other = peers().find(|(_, peer)| *peer != slice.peer).map(|(key, _)| key);
            let index = slice.next.min(slice.end - 1).into();
            let chunk = |from| Input::Chunk { from, index, bytes: offer.snapshot.chunk(index) };
            strays.extend(other.into_iter().chain([outsider]).map(chunk));
        }
        if view.phase == Phase::Poll {
            let unasked = peers().filter(|(_, peer)| !self.system.silent(view).contains(*peer));
            let (rows, file_hash) = offer.lie(Answer::Same);
            let answer = |from| Input::Answer { from, rows: rows.clone(), file_hash };
            strays.extend(unasked.map(|(key, _)| key).chain([outsider]).map(answer));
        }
        if view.phase == Phase::Idle
            && !guards::publishes(self.system.rules, self.system.settings.stolen_keys)
        {
            strays.extend(self.inputs(view, Action::Start { forged: true }));
        }
        strays
    }

    fn refuses_strays(&self, world: &World<K>) -> bool {
        let (mut joiner, now) = (world.0.host.machine.clone(), u64::from(self.rig().now()) * 1_000);
        let is_refused = |stray| {
            matches!(
                joiner.step(now, stray)[..],
                [Output::Refused { .. } | Output::BlocksRefused { .. }]
            )
        };
        self.strays(world.view()).into_iter().all(is_refused) && joiner == world.0.host.machine
    }
}

impl<K: Keys> Model for Machines<K> {
    type State = World<K>;
    type Action = Action;

    fn init_states(&self) -> Vec<World<K>> {
        vec![World(self.enter(|cx| Member::new(Newcomer::new(self.rig().forge.keys), cx)))]
    }

    fn actions(&self, world: &World<K>, actions: &mut Vec<Action>) {
        actions.extend(self.system.possible(world.view()));
    }

    fn next_state(&self, world: &World<K>, action: Action) -> Option<World<K>> {
        let mut next = world.clone();
        self.act(&mut next, action, None);
        let (refuses, what) =
            (self.refuses_strays(&next), "is changed by input that nothing waits for");
        next.0.application.monitor.breaches.require(refuses, REFINEMENT, "FS-8", what);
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

impl<K: Keys> Borrow<State> for World<K> {
    fn borrow(&self) -> &State {
        self.view()
    }
}

impl<K: Keys> Checkable for Machines<K> {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let mut claims = self.system.claims_on();
        let witnesses = claims[0].witnesses.clone();
        let claim =
            |name, holds| Claim { name, test: Test::Always(holds), witnesses, excluded: None };
        // The spec has one list, so it says nothing of a joiner that follows another.
        if self.system.settings.forged_list {
            return vec![claim(PINNED_PEERS, |_, world: &World<K>| world.keeps(PINNED_PEERS))];
        }
        claims.push(claim(REFINEMENT, |_, world: &World<K>| world.keeps(REFINEMENT)));
        claims
    }

    fn witnessed(&self, from: &World<K>, action: &Action, to: &World<K>) -> Marks {
        self.system.witnessed(from.view(), action, to.view())
    }

    fn fairness(&self, action: &Action) -> Option<Fairness> {
        self.system.fairness(action)
    }

    fn spare_states(&self) -> u64 {
        20_000
    }
}
