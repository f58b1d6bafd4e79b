//! The search of the setting `storing`: one real node without a seat, beside the spec's [`Store`].
//!
//! The adversary holds every key, as retired seats may, so it can send any branch of any weight.
//! A run ends when the node halts.

mod claims;
mod story;

use std::sync::Arc;

use quorate_checker::{Marks, Model, invariants, stateright::Property};
use quorate_core::spine::{Block, Input, Link, Message, Output, Pin, Standing};
use quorate_spec::spine::{Child, Receipt, Rules, Settings, Store, Terms, property::*};
use serde::{Deserialize, Serialize};

use super::{
    Fixture, Flaw, Forge,
    application::{Deeds, Seat},
    fixture::full_bar,
    label,
};
use crate::{SymbolicKeys, network::Member};

#[derive(Clone)]
pub struct Storing {
    fixture: Arc<Fixture>,
    terms: Terms,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    member: Member<Seat>,
    store: Store,
    /// The node has been sent the pinned block in a branch of true blocks.
    was_sent_pin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// A branch that begins above the node's block of that height.
    Send {
        above: usize,
        branch: Vec<Child>,
    },
    /// The main chain gains a block.
    Grow,
    /// The main chain forks at this height, if the node lets it, and then comes back.
    Reorganise {
        height: u32,
    },
    Restart,
}

/// The children, each of the one before.
fn branch(
    forge: &Forge<SymbolicKeys>,
    terms: &Terms,
    parent: &Link,
    kinds: &[Child],
) -> Vec<Block> {
    let mut parent = parent.clone();
    let next = |&kind: &Child| {
        let candidate = forge.of_round(&parent, 1, (kind == Child::Rival).into());
        let candidate = match kind {
            Child::False => forge.spoil(&parent, candidate, Flaw::Checkpoint),
            Child::Misrooted => forge.spoil(&parent, candidate, Flaw::MerkleRoot),
            _ => candidate,
        };
        let block = forge.block(&parent, candidate, terms.signatures(kind));
        parent = parent.after(forge.rules, &block);
        block
    };
    kinds.iter().map(next).collect()
}

impl Storing {
    pub fn new(settings: Settings, rules: Rules) -> Self {
        Self::straying(settings, rules, rules)
    }

    /// The node runs other rules than it is held to.
    pub fn straying(settings: Settings, rules: Rules, node_rules: Rules) -> Self {
        let settings = Settings { replaced_key: false, ..settings };
        let mut fixture = Fixture { node_rules, ..Fixture::new(SymbolicKeys, settings, rules) };
        let (forge, genesis) = (&fixture.forge, fixture.forge.genesis());
        let (seats, pin) = (settings.nodes.into(), settings.pin.into());
        let terms = Terms { rules, seats, bar: full_bar(forge.judge(&genesis)), pin };
        let pinned = branch(forge, &terms, &genesis, &vec![Child::True; pin]).pop();
        fixture.forge.network.pin =
            pinned.map(|block| Pin { height: block.candidate.height, hash: block.hash(rules) });
        Self { fixture: Arc::new(fixture), terms }
    }

    fn heights(&self) -> usize {
        self.fixture.settings.heights.into()
    }

    /// By then no block is from the future.
    fn now(&self) -> i64 {
        let network = &self.fixture.forge.network;
        network.genesis_time + 2 * i64::from(network.params.period) * self.heights() as i64
    }

    fn give(&self, member: &mut Member<Seat>, input: Input) -> Vec<Output> {
        let mut deeds = Deeds::default();
        deeds.add(&self.fixture, self.now(), |cx| {
            member.give(input, cx);
            member.settle(cx);
        });
        deeds.outputs
    }

    /// The real node's step. Returns its outputs, or for a reorganisation those of the fork.
    fn perform(&self, world: &mut World, action: &Action) -> Option<Vec<Output>> {
        let (forge, member) = (&self.fixture.forge, &mut world.member);
        let next = member.application.main.next();
        Some(match *action {
            Action::Send { above, branch: ref kinds } => {
                let parent = member.application.monitor.links().get(above)?;
                let blocks = branch(forge, &self.terms, parent, kinds);
                world.was_sent_pin |= kinds.iter().all(|&kind| kind == Child::True)
                    && blocks.iter().any(|block| self.is_pinned(block));
                let message = Message::Blocks(blocks);
                self.give(member, Input::Message { from: forge.key(0), message })
            }
            Action::Grow => self.give(member, Input::MainBlock(forge.main_block(next))),
            Action::Reorganise { height } => {
                let mut fork = forge.main_block(height);
                fork.checkpoint.hash = label("fork", height);
                let outputs = self.give(member, Input::MainBlock(fork));
                for height in height..next {
                    self.give(member, Input::MainBlock(forge.main_block(height)));
                }
                outputs
            }
            Action::Restart => {
                Deeds::default().add(&self.fixture, self.now(), |cx| member.restart(false, cx));
                Vec::new()
            }
        })
    }

    fn is_pinned(&self, block: &Block) -> bool {
        let forge = &self.fixture.forge;
        forge.network.pin.is_some_and(|pin| pin.hash == block.hash(forge.rules))
    }

    /// The spec's step.
    fn expect(&self, store: &mut Store, action: &Action) -> Option<Receipt> {
        match action {
            Action::Send { above, branch } => {
                return Some(store.receive(&self.terms, *above, branch));
            }
            Action::Grow => store.grow(&self.terms),
            Action::Restart => store.restart(&self.terms),
            Action::Reorganise { .. } => {}
        }
        None
    }

    /// Compares the two steps, by the node's outputs alone.
    fn judge(&self, from: &World, to: &mut World, action: &Action, outputs: &[Output]) {
        let (receipt, store) = (self.expect(&mut to.store, action), &to.store);
        let (old_floor, seat) = (from.member.application.floor, &mut to.member.application);
        let new = match receipt {
            Some(Receipt::Extended(first) | Receipt::Replaced(first)) => first,
            _ => usize::MAX,
        };
        let expected = (new..=store.blocks.len()).map(|height| (height, store.checked[height - 1]));
        let stored = outputs.iter().filter_map(|output| match output {
            Output::Store { block, standing } => {
                Some((block.candidate.height as usize, *standing == Standing::Checked))
            }
            _ => None,
        });
        let halts = outputs.iter().any(|output| matches!(output, Output::Halted(_)));
        let is_refused = matches!(outputs, [Output::Refused(_)]);
        let fork = if let Action::Reorganise { height } = *action { Some(height) } else { None };
        let floor = store.floor(&self.terms);

        let choice = if from.store.is_anchored(&self.terms) && receipt != Some(Receipt::BelowPin) {
            "SP-23"
        } else {
            "SP-24"
        };
        let is_kept = store.has_halted || seat.monitor.tip().height as usize == store.blocks.len();
        let is_bound = fork.is_none_or(|height| is_refused == (height <= floor));
        for (holds, rule, what) in [
            (stored.eq(expected) && is_kept, choice, "stores other blocks than the spec does"),
            (
                halts == (store.has_halted != from.store.has_halted),
                if receipt.is_some() { choice } else { "SP-22" },
                if halts { "halts without cause" } else { "fails to halt" },
            ),
            (seat.floor == floor && is_bound, "SP-25", "has another floor than the spec"),
        ] {
            seat.monitor.breaches.require(holds, REFINEMENT, rule, what);
        }

        let is_firm = seat.floor >= old_floor && fork.is_none_or(|at| is_refused || at > old_floor);
        // A node that has halted would not take the pinned block any more.
        let is_due = to.was_sent_pin || seat.monitor.has_halted();
        let keeps_pin = !is_due || seat.blocks.iter().any(|one| self.is_pinned(one));
        let breaches = &mut seat.monitor.breaches;
        breaches.require(
            is_firm,
            FIRM_FLOOR,
            "SP-25",
            "lets the main chain change below its floor",
        );
        breaches.require(keeps_pin, KEEPS_PIN, "SP-24", "lacks the pinned block for good");
    }

    fn marks(&self, from: &World, action: &Action) -> Marks {
        let mut store = from.store.clone();
        let receipt = self.expect(&mut store, action);
        claims::reached(&self.terms, (&from.store, &store), action, receipt)
    }
}

impl Model for Storing {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        let (fixture, forge) = (&self.fixture, &self.fixture.forge);
        let seat = Seat::new(fixture, forge.outsider());
        let mut member = Deeds::default().add(fixture, self.now(), |cx| Member::new(seat, cx));
        self.give(&mut member, Input::MainBlock(forge.main_block(0)));
        vec![World { member, store: Store::default(), was_sent_pin: false }]
    }

    fn actions(&self, World { member, .. }: &World, actions: &mut Vec<Action>) {
        let (seat, heights) = (&member.application, self.heights());
        if seat.monitor.has_halted() {
            return;
        }
        for above in 0..seat.monitor.links().len().min(heights) {
            for first in Child::ALL {
                actions.push(Action::Send { above, branch: vec![first] });
                if above + 1 < heights {
                    let pair = |second| Action::Send { above, branch: vec![first, second] };
                    actions.extend(Child::ALL.map(pair));
                }
            }
        }
        let next = seat.main.next();
        actions.extend((next <= Child::True.reference(heights)).then_some(Action::Grow));
        actions.extend((1..next).map(|height| Action::Reorganise { height }));
        actions.push(Action::Restart);
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        let outputs = self.perform(&mut next, &action)?;
        self.judge(world, &mut next, &action, &outputs);
        // Any input makes the node read its clock, so states no longer differ in whether it has.
        self.give(&mut next.member, Input::SnapshotDropped(0));
        // Only `agreement` reads these, which nobody can claim against all the keys.
        next.member.application.monitor.accepted.clear();
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
