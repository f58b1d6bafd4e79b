//! Real nodes under an adversary that holds the network, the clock and the Byzantine keys.

mod adversary;
mod claims;
mod locals;
mod moves;
mod real_keys;
mod story;

use std::{collections::BTreeMap, sync::Arc};

use quorate_checker::{Marks, Model, invariants, stateright::Property};
use quorate_core::spine::{Link, Phase, Rules};
use quorate_spec::{Node, NodeSet, spine::Settings};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(super) use self::moves::{Padding, Workshop, bundle};
use self::{
    adversary::Adversary,
    locals::{Cue, Effect, Locals},
    moves::{Move, Subject},
};
use super::{
    Fixture,
    application::Seat,
    fixture::{fallback_bar, full_bar},
};
use crate::{SymbolicKeys, local_states::LocalId, network::Member};

#[derive(Clone)]
pub struct Nodes {
    locals: Arc<Locals>,
    reduced: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    /// The honest ones.
    members: SmallVec<[LocalId; 6]>,
    height: u32,
    /// The lottery's round. Rounds in which nothing happens are passed over, and not counted.
    round: u32,
    rounds_used: u8,
    producer: Node,
    /// How many different honest seats have had a round at this height.
    honest_producers: u8,
    restarts: u8,
    /// The honest votes at this height.
    votes: BTreeMap<Subject, NodeSet>,
    broadcasts: Vec<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Time passes until the lottery next draws this seat.
    Draw(Node),
    Give(Node, Move),
    /// The write that the move leads to fails, and the host restarts the node.
    GiveWithoutDisk(Node, Move),
    GiveAll(Move),
}

impl Nodes {
    pub fn new(settings: Settings, rules: Rules, reduced: bool) -> Self {
        Self { reduced, ..Self::straying(settings, rules, rules) }
    }

    /// Nodes that run other rules than they are held to, which `refinement` must notice.
    pub fn straying(settings: Settings, rules: Rules, node_rules: Rules) -> Self {
        // A search passes over rounds at will, on a clock that all seats share.
        let node_rules = Rules { doubt_clock: false, ..node_rules };
        let fixture = Fixture { node_rules, ..Fixture::new(SymbolicKeys, settings, rules) };
        Self { locals: Arc::new(Locals::new(fixture)), reduced: true }
    }

    fn fixture(&self) -> &Fixture {
        &self.locals.fixture
    }

    fn seats<'a>(&'a self, world: &'a World) -> impl Iterator<Item = &'a Seat> {
        world.members.iter().map(|&id| &self.locals.member(id).application)
    }

    fn parent(&self, world: &World) -> &Link {
        &self.locals.member(world.members[0]).application.monitor.links()[world.height as usize - 1]
    }

    fn adversary<'a>(&'a self, world: &'a World) -> Adversary<'a> {
        Adversary {
            fixture: self.fixture(),
            world,
            parent: self.parent(world),
            reduced: self.reduced,
        }
    }

    fn effect(&self, world: &World, id: LocalId, given: Move, disk_works: bool) -> Arc<Effect> {
        self.locals.effect(id, Cue { height: world.height, round: world.round, given, disk_works })
    }

    /// Each member that the action touches, by its place in the world, with what it does.
    fn effects(&self, world: &World, action: Action) -> SmallVec<[(usize, Arc<Effect>); 4]> {
        let (only, given, disk_works) = match action {
            Action::Draw(_) => return SmallVec::new(),
            Action::Give(node, given) => (Some(node), given, true),
            Action::GiveWithoutDisk(node, given) => (Some(node), given, false),
            Action::GiveAll(given) => (None, given, true),
        };
        let places = (0..world.members.len())
            .filter(|&place| only.is_none_or(|node| node == self.fixture().honest[place]));
        places
            .map(|place| (place, self.effect(world, world.members[place], given, disk_works)))
            .collect()
    }

    /// Votes beyond the highest bar that counts them give the adversary nothing new. Nor do a
    /// second header's provisional votes, since a provisional block changes no node.
    fn wants_vote(&self, world: &World, subject: &Subject, node: Node) -> bool {
        let (voters, adversary) = (world.votes.get(subject), self.adversary(world));
        let is_provisional = |subject: &Subject| subject.phase == Phase::Provisional;
        match voters {
            _ if !self.reduced => voters.is_none_or(|voters| !voters.contains(node)),
            None => !is_provisional(subject) || !world.votes.keys().any(is_provisional),
            Some(&voters) => {
                let bar = if is_provisional(subject) { fallback_bar } else { full_bar };
                !voters.contains(node)
                    && (voters | adversary.seats()).len()
                        < bar(self.fixture().forge.judge(adversary.parent))
            }
        }
    }

    fn changes(&self, world: &World, place: usize, effect: &Effect) -> bool {
        let node = self.fixture().honest[place];
        effect.next != world.members[place]
            || effect.votes.iter().any(|subject| self.wants_vote(world, subject, node))
            || effect.broadcasts.iter().any(|sent| !world.broadcasts.contains(sent))
    }

    fn producers(&self, world: &World) -> impl Iterator<Item = Node> {
        let adversary = self.adversary(world);
        let (byzantine, seats) =
            (adversary.seats(), self.fixture().forge.seats(adversary.parent.reference));
        let (liars, others) = if self.reduced {
            (1, usize::from(world.honest_producers) + 1)
        } else {
            (usize::MAX, usize::MAX)
        };
        byzantine.iter().take(liars).chain((seats - byzantine).iter().take(others))
    }

    fn draw(&self, world: &mut World, producer: Node) {
        let (fixture, parent) = (self.fixture(), self.parent(world));
        world.rounds_used += 1;
        let is_late = fixture.settings.fallback && world.rounds_used == fixture.settings.rounds;
        let first = (world.round + 1).max(if is_late { fixture.forge.late_round() } else { 0 });
        let drawn =
            (first..u32::MAX).find(|&round| fixture.forge.producer(parent, round) == producer);
        (world.round, world.producer) = (drawn.expect("every seat comes up"), producer);
        world.honest_producers +=
            u8::from(fixture.honest.get(usize::from(world.honest_producers)) == Some(&producer));
        world.broadcasts.retain(|sent| matches!(sent, Move::Bundle(..)));
        if self.reduced {
            // Nobody signs for a past round, so what is short of the bar now stays short.
            let adversary = self.adversary(world);
            let dead = adversary
                .proofs()
                .into_iter()
                .filter(|one| one.subject.round > 0 && !adversary.is_enough(one));
            for proof in dead.collect::<Vec<_>>() {
                world.votes.remove(&proof.subject);
            }
        }
    }

    /// Once all have stored one block, the main chain grows and the next height begins.
    fn settle(&self, world: World) -> World {
        let (fixture, tip) =
            (self.fixture(), self.locals.member(world.members[0]).application.monitor.tip());
        let is_settled =
            tip.height == world.height && self.seats(&world).all(|one| one.monitor.tip() == tip);
        if !is_settled || world.height == u32::from(fixture.settings.heights) {
            return world;
        }
        let (now, height) =
            (fixture.forge.moment(self.parent(&world), world.round), world.height + 1);
        let grown = world.members.iter().map(|&id| {
            self.locals.made(now, |cx| {
                let mut member = self.locals.member(id).clone();
                member.grow_main(height, cx);
                member
            })
        });
        let round = if now < fixture.forge.moment(tip, 1) {
            0
        } else {
            fixture.forge.judge(tip).round_at(now)
        };
        World {
            members: grown.collect(),
            height,
            round,
            restarts: world.restarts,
            ..World::default()
        }
    }

    /// While only one header has this bundle, it goes to all at once: to co-sign or to store
    /// only keeps a node from other things, so it can as well come last.
    fn goes_to_all(&self, world: &World, given: Move) -> bool {
        let Move::Bundle(phase @ (Phase::Commit | Phase::Cosign), proof) = given else {
            return false;
        };
        let adversary = self.adversary(world);
        let rivals = || {
            adversary
                .proofs()
                .into_iter()
                .filter(|one| one.subject.phase == phase && adversary.is_enough(one))
        };
        self.reduced
            && phase == proof.subject.phase
            && adversary.is_enough(&proof)
            && rivals().all(|one| one.subject.draft == proof.subject.draft)
    }
}

impl Model for Nodes {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        let fixture = self.fixture();
        let members = fixture.honest.iter().map(|&id| {
            let seat = Seat::caught_up(fixture, id);
            self.locals.made(fixture.forge.network.genesis_time, |cx| Member::new(seat, cx))
        });
        vec![World { members: members.collect(), height: 1, ..World::default() }]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        let Fixture { settings, honest, .. } = self.fixture();
        if honest.is_empty() {
            return;
        }
        let is_open = self.seats(world).any(|seat| seat.monitor.tip().height < world.height);
        if is_open && world.rounds_used < settings.rounds {
            actions.extend(self.producers(world).map(Action::Draw));
        }
        if world.rounds_used == 0 {
            return;
        }
        let may_restart = is_open && world.restarts < settings.restarts;
        // A move that changes nothing is listed only as the first to show some witness.
        let mut shown: Marks = 0;
        let mut consider = |action: Action| {
            let effects = self.effects(world, action);
            let changes = effects.iter().any(|(place, effect)| self.changes(world, *place, effect));
            let marks = effects.iter().fold(0, |marks, (_, effect)| marks | effect.marks);
            if changes || marks & !shown != 0 {
                shown |= marks;
                actions.push(action);
            }
            changes
        };
        for given in
            self.adversary(world).moves().into_iter().chain(may_restart.then_some(Move::Restart))
        {
            if self.goes_to_all(world, given) {
                consider(Action::GiveAll(given));
                continue;
            }
            for &node in honest {
                if consider(Action::Give(node, given)) && may_restart && given != Move::Restart {
                    consider(Action::GiveWithoutDisk(node, given));
                }
            }
        }
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        if let Action::Draw(producer) = action {
            self.draw(&mut next, producer);
        }
        for (place, effect) in self.effects(world, action) {
            let node = self.fixture().honest[place];
            next.members[place] = effect.next;
            for subject in &effect.votes {
                if self.wants_vote(&next, subject, node) {
                    let voters = next.votes.entry(*subject).or_default();
                    *voters = voters.with(node);
                }
            }
            next.broadcasts
                .extend(effect.broadcasts.iter().filter(|sent| !world.broadcasts.contains(sent)));
        }
        // A restart that changes nothing is not worth one of the few.
        let restarts =
            matches!(action, Action::Give(_, Move::Restart) | Action::GiveWithoutDisk(..));
        next.restarts += u8::from(restarts && next != *world);
        Some(self.settle(next))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
