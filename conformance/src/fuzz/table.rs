//! One run: the adapter's nodes and Quorate's own, on the network of `simulate`.
//!
//! Every node is driven through the adapter protocol, so a message on this network is a list of
//! inputs, and the network's own machines are empty.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use quorate_adapter::Machine as Reference;
use quorate_checker::{Frame, Limits, Stop};
use quorate_core::{Driven, Effect, Machine, Millis, Peer, To};
use quorate_harness::network::{
    Application, Conduct, Context, Fault, Network, Outbox, Roles, Run, Shape, Step, World,
};
use quorate_spec::{Node, NodeSet, names};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::arena::{Arena, Dice, Drawn, Layout, Seat};
use crate::{
    messages::Under,
    referee::{Appoint, Tally},
    runner::{Misdeed, Process, Watched},
};

const SAFETY: &str = "safety";
const PROGRESS: &str = "progress";
/// The adversary's moves against each of the adapter's nodes in a round.
const MOVES: u32 = 6;
/// A clock cannot be set back through an adapter, and a far jump would fire a timer for each round.
const JUMP_ROUNDS: u32 = 8;

pub(crate) struct Table {
    arena: Box<dyn Arena>,
    layout: Layout,
    under: Under,
    dice: Dice,
    is_alone: bool,
    /// The percentage of the adversary's moves that are faults of the node's own disk or process.
    fault_rate: u32,
    controls_storage: bool,
    /// By address.
    guests: BTreeMap<Node, Guest>,
    references: BTreeMap<Node, Reference>,
    clocks: BTreeMap<Node, Millis>,
    failure: Option<(Node, Misdeed)>,
}

/// A node that the adapter plays.
struct Guest {
    process: Rc<RefCell<Process>>,
    watched: Watched,
    is_disk_down: bool,
    /// Faults of its own, which no link may lose. It is given them before its next input.
    faults: Vec<Value>,
    progressed_at: Millis,
}

/// What a run has shown.
pub(super) struct Played {
    pub(super) tally: Tally,
    pub(super) inputs: u64,
    /// With the node that failed.
    pub(super) failure: Option<(Misdeed, Watched)>,
    /// What was not done in time, if progress is judged.
    pub(super) stall: Option<String>,
    pub(super) stop: Option<Stop>,
}

/// The adapter's processes, and what they are told.
pub(super) struct Guests<'a> {
    pub(super) processes: &'a [Rc<RefCell<Process>>],
    pub(super) under: &'a Under,
    pub(super) appoint: Appoint,
    pub(super) controls_storage: bool,
}

impl Guests<'_> {
    pub(super) fn watched(&self, node: Value) -> Watched {
        let referee = (self.appoint)(&self.under.switches, &node);
        Watched::new(referee.expect("an arena makes valid nodes"), self.under, node)
    }
}

impl Table {
    pub(super) fn new(
        (arena, layout): Drawn,
        guests: &Guests,
        is_alone: bool,
        mut dice: Dice,
    ) -> Self {
        let others = (layout.playable - layout.byzantine).without(layout.subject);
        let seats = [layout.subject].into_iter().chain(others.iter()).zip(guests.processes);
        let mut failure = None;
        let seat = |(node, process): (Node, &Rc<RefCell<Process>>)| {
            let mut watched = guests.watched(arena.node(node));
            let started = watched.start(&mut process.borrow_mut());
            failure = failure.take().or(started.err().map(|misdeed| (node, misdeed)));
            let process = Rc::clone(process);
            (
                node,
                Guest {
                    process,
                    watched,
                    is_disk_down: false,
                    faults: Vec::new(),
                    progressed_at: 0,
                },
            )
        };
        Self {
            guests: seats.map(seat).collect(),
            fault_rate: if layout.has_faults { dice.pick(&[0, 5, 12, 25]) } else { 0 },
            controls_storage: guests.controls_storage,
            under: guests.under.clone(),
            references: BTreeMap::new(),
            clocks: BTreeMap::new(),
            arena,
            layout,
            dice,
            is_alone,
            failure,
        }
    }

    pub(super) fn play_out(self, seed: u64, owes_progress: bool, limits: &Limits) -> Played {
        let (is_alone, delay_ms) = (self.is_alone, (self.layout.round / 20) as u32);
        let conduct = Conduct { delay_ms, jump_rounds: JUMP_ROUNDS, short_batches: false };
        let judged = if owes_progress && !is_alone { &[SAFETY, PROGRESS][..] } else { &[SAFETY] };
        let mut run = Run::seeded(self, conduct, seed).judging(judged, None);
        if is_alone {
            // The adversary is the whole network, and loses or delays what it likes.
            run = run.with_spells(|spell| matches!(spell.fault, Fault::Crash { .. }));
        }
        let stop = run.finish(limits);
        let stall = run.violation.take().filter(|(property, _)| *property == PROGRESS);
        let (Self { mut guests, failure, .. }, mut tally) = (run.into_world(), Tally::default());
        guests.values().for_each(|guest| tally.add(&guest.watched.referee.tally));
        Played {
            tally,
            inputs: guests.values().map(|guest| guest.watched.history.len() as u64).sum(),
            failure: failure
                .and_then(|(node, misdeed)| Some((misdeed, guests.remove(&node)?.watched))),
            stall: stall.map(|(_, what)| what),
            stop,
        }
    }

    fn outputs_of(
        &mut self,
        Seat { address, node }: Seat,
        input: &Value,
        now: Millis,
    ) -> Vec<Value> {
        let Some(Guest { process, watched, progressed_at, .. }) = self.guests.get_mut(&address)
        else {
            let Under { protocol, switches, .. } = &self.under;
            let start = || {
                let config =
                    json!({"protocol": protocol, "rules": switches, "node": self.arena.node(node)});
                Reference::new(&config.to_string(), None).expect("the arena makes valid nodes")
            };
            let reference = self.references.entry(address).or_insert_with(start);
            // It refuses only what another node has made of a malformed message.
            return reference.take(input.clone()).map(|step| step.outputs).unwrap_or_default();
        };
        let completions = watched.referee.tally.completions;
        let outputs = watched.give(&mut process.borrow_mut(), input.clone()).map(<[_]>::to_vec);
        if watched.referee.tally.completions > completions {
            *progressed_at = now;
        }
        outputs.map_err(|misdeed| self.failure = Some((address, misdeed))).unwrap_or_default()
    }

    /// A fault of the node's own. A disk that is down is soon mended, by itself or by a restart.
    fn fault(&mut self, victim: Seat, is_over: bool) -> Option<Vec<Value>> {
        let (dice, is_down) =
            (&mut self.dice, &mut self.guests.get_mut(&victim.address)?.is_disk_down);
        let mode = match *is_down {
            true if is_over => "work",
            true if dice.percent(35) => dice.pick(&["work", "work", "fail", "", "", ""]),
            false if !is_over && dice.percent(self.fault_rate) => {
                dice.pick(&["hold", "fail", "", ""])
            }
            _ => return None,
        };
        let mode = if self.controls_storage { mode } else { "" };
        *is_down = !matches!(mode, "work" | "");
        Some(match mode {
            "" => self.arena.restart(victim, dice.percent(50), dice),
            _ => vec![json!({"type": "storage", "mode": mode})],
        })
    }
}

impl World for Table {
    type Application = Seat;
    /// The node that is attacked. A failure is shrunk as its inputs, so the move need say no more.
    type Move = Node;

    const PROGRESS: &[&str] = &[PROGRESS];

    fn shape(&self) -> Shape {
        let Layout { nodes, byzantine, round, rounds, pulse, patience, has_faults, .. } =
            self.layout;
        Shape {
            nodes,
            roles: Roles { byzantine, ..Roles::default() },
            start: 0,
            round,
            rounds,
            lap: 1,
            patience,
            restarts: if has_faults { 2 } else { 0 },
            skew: round / 20,
            pulse: Some(pulse),
            frame: usize::MAX,
            slowest_fetch: None,
        }
    }

    fn peer(&self, node: Node) -> Peer {
        Peer { number: node.into(), key: [node; 32] }
    }

    fn application(&self, address: Node, node: Node) -> Option<Seat> {
        Some(Seat { address, node })
    }

    fn draw(network: &Network<Seat>, _: Millis, random: &mut ChaCha8Rng) -> Vec<(Millis, Node)> {
        let Self { guests, layout, .. } = &network.world;
        let victims = guests.keys().flat_map(|victim| (0..MOVES).map(|_| *victim));
        // A move arrives a millisecond later, and must still be of its round.
        victims.map(|victim| (random.random_range(1..layout.round - 1), victim)).collect()
    }

    fn play(&mut self, &victim: &Node, outbox: &mut Outbox) -> Option<String> {
        let (seat, round) = (Seat { address: victim, node: victim }, self.layout.round);
        let is_over = outbox.now >= Millis::from(self.layout.rounds) * round;
        let fault = self.fault(seat, is_over);
        outbox.disturbs_for =
            (fault.is_some() || self.guests[&victim].is_disk_down).then_some(round);
        let inputs = match fault {
            None if is_over => return None,
            None => self.arena.attack(seat, outbox.now, &mut self.dice),
            Some(fault) => {
                self.guests.get_mut(&victim)?.faults.extend(fault);
                Vec::new()
            }
        };
        let from = self.layout.byzantine.iter().next().unwrap_or(victim);
        outbox.send(from, NodeSet::EMPTY.with(victim), json!(inputs).to_string().into());
        None
    }

    fn explain(network: &Network<Seat>, property: &str) -> Option<String> {
        (property == SAFETY && network.world.failure.is_some()).then(String::new)
    }

    fn stall(network: &Network<Seat>, _: &str, since: Millis) -> Option<String> {
        let (node, _) = network.world.guests.iter().find(|(_, one)| one.progressed_at < since)?;
        Some(format!("the adapter's node {} had completed nothing new", names::node(*node)))
    }

    fn overgrowth(_: &Network<Seat>) -> Option<String> {
        None
    }

    fn completions(network: &Network<Seat>) -> u64 {
        network.world.guests.values().map(|guest| guest.watched.referee.tally.completions).sum()
    }

    fn introduce(&self) -> String {
        format!("Byzantine: {}.", names::nodes(self.layout.byzantine))
    }

    fn frame(_: &Network<Seat>) -> Frame {
        Frame::default()
    }
}

impl Seat {
    /// Moves the node's clock up to the network's, and gives it the inputs.
    fn give(self, inputs: Vec<Value>, cx: &mut Context<Self>) {
        let clock = cx.world.clocks.entry(self.address).or_default();
        let before = std::mem::replace(clock, cx.now.max(*clock));
        let advance = (cx.now > before).then(|| cx.world.arena.advance(before, cx.now));
        let faults =
            cx.world.guests.get_mut(&self.address).map(|guest| std::mem::take(&mut guest.faults));
        for input in advance.into_iter().chain(faults).flatten().chain(inputs) {
            if cx.world.failure.is_some() {
                return;
            }
            for output in cx.world.outputs_of(self, &input, cx.true_time) {
                if let Some((to, arrival)) = cx.world.arena.see(self, &input, &output) {
                    let to = to.map_or(To::All, |node| To::Number(node.into()));
                    cx.send(to, json!([arrival]).to_string().into());
                }
            }
        }
    }
}

impl Application for Seat {
    type Machine = Empty;
    type World = Table;

    fn boot(&mut self, (): (), cx: &mut Context<Self>) -> Empty {
        let Table { arena, dice, clocks, .. } = &mut *cx.world;
        let has_run = clocks.contains_key(&self.address);
        let restart = has_run.then(|| arena.restart(*self, dice.percent(50), dice));
        self.give(restart.unwrap_or_default(), cx);
        self.pulse(cx);
        Empty
    }

    fn sign(&self, _: &[u8], _: &Table) -> Vec<u8> {
        unreachable!("an empty machine asks for nothing")
    }

    fn watch(&mut self, _: Step<Self>, _: &mut Context<Self>) {}

    fn carry_out(&mut self, (): (), _: &mut Context<Self>) {}

    fn receive(&mut self, _: Node, bytes: &[u8], cx: &mut Context<Self>) -> bool {
        self.give(serde_json::from_slice(bytes).expect("a message is a list of inputs"), cx);
        true
    }

    fn pulse(&mut self, cx: &mut Context<Self>) {
        self.give(cx.world.arena.host(*self, cx.now), cx);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Empty;

impl Machine for Empty {
    type Input = ();
    type Output = ();

    fn step(&mut self, _: Millis, (): ()) -> Vec<()> {
        Vec::new()
    }
}

impl Driven for Empty {
    type Record = ();
    type Timer = ();

    fn sort((): ()) -> Effect<Self> {
        Effect::Host(())
    }
}
