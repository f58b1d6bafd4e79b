//! Seeded runs of real machines at production size, with real timing.
//!
//! Hosts build a block every period. Until the last is built, messages are lost, doubled and
//! delayed, writes fail and nodes restart. Then the faults stop, except the Byzantine ones, and
//! every call that has reason to complete must do so.

use std::{cmp::Reverse, collections::BinaryHeap};

use ahash::HashMap;
use quorate_checker::{Limits, shrink};
use quorate_core::{
    Millis,
    signature_session::{CallError, Outcome, Output},
};
use quorate_spec::{
    Node, NodeSet,
    signature_session::{Committee, Height, Roles, Session, property},
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use super::{
    action::{Action, Answer, Block, Signed, Step},
    station::{self, block_of, key_of},
    world::World,
};
use crate::{Instance, Seed, Simulated, Spelling, Trace};

const PERIOD: Millis = 1_500;
/// How many steps the shrinking of a counterexample may execute.
const SHRINKING_STEPS: usize = 3_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    /// Happens even if the node has restarted since it was planned.
    Outside(Node, Step),
    /// The end of something that the node asked for, under its ticket.
    Reply(Node, Step, u64),
    /// A request, under its sender's ticket, reaches a peer.
    Arrival { peer: Node, at: Block, signature: Signed, ticket: u64 },
}

struct Simulation<'a> {
    world: World<'a>,
    random: ChaCha8Rng,
    now: Millis,
    calm_from: Millis,
    /// The chances that a message is lost, and that a host builds a rival candidate.
    loss: f64,
    divergence: f64,
    agenda: BinaryHeap<Reverse<(Millis, u64, Happening)>>,
    serial: u64,
    /// The ticket of each poll's latest request and timer. Older ones are void.
    tickets: HashMap<(Node, Block, Node), u64>,
    /// By node: the tickets before its last restart are void.
    restarted_at: HashMap<Node, u64>,
    actions: Vec<Action>,
    completions: u64,
    /// The one property to watch, or all.
    watched: Option<&'a str>,
    violated: Option<&'static str>,
}

pub(super) fn simulate(
    instance: &Instance,
    committee: &Committee,
    seed: u64,
    watched: Option<&str>,
    limits: &Limits,
) -> Simulated {
    let mut run = Simulation::new(committee, seed, watched);
    let config = station::config(&committee.settings);
    let rounds = u64::from(committee.settings.nodes).div_ceil(config.permits.into());
    let each_peer_asked = u64::from(config.backoff_max_ms) + rounds * u64::from(config.timeout_ms);
    let end = run.calm_from + u64::from(config.long_pause_ms) + 3 * each_peer_asked;
    let start = run.world.clone();

    let mut stop = None;
    run.look_for(property::AGREEMENT);
    for count in 0_u64.. {
        stop = count.is_multiple_of(4_096).then(|| limits.reached()).flatten();
        let next = run.agenda.pop().filter(|Reverse((at, ..))| *at <= end);
        let Some(Reverse((at, _, happening))) =
            next.filter(|_| stop.is_none() && run.violated.is_none())
        else {
            break;
        };
        run.now = at;
        run.happen(happening);
    }
    if stop.is_none() {
        run.look_for(property::COMPLETION);
    }

    let digest = Sha256::digest(serde_json::to_vec(&run.actions).expect("actions are plain data"));
    let (steps, witnessed) = (run.actions.len() as u64, run.world.take_marks());
    let violation = run.violated.map(|property| {
        // Any prefix of a stall is "stalled" too, so that one is kept whole.
        let whole = property == property::COMPLETION;
        let actions =
            if whole { run.actions } else { shortened(&start, run.actions, property, limits) };
        Trace {
            seed: whole.then_some(Seed(seed)),
            ..Trace::new(instance, property, start.roles, &actions, None)
        }
    });
    Simulated {
        steps,
        completions: run.completions,
        witnessed,
        digest: digest.into(),
        violation,
        stop,
    }
}

fn shortened(start: &World, actions: Vec<Action>, property: &str, limits: &Limits) -> Vec<Action> {
    // Removing an action can disable later ones, which are then dropped too.
    let surviving = |actions: &[Action]| {
        let mut world = start.clone();
        let taken = actions.iter().copied().filter(|action| world.apply(0, action).is_some());
        let taken: Vec<_> = taken.collect();
        world.explain(property).map(|_| taken)
    };
    let last = actions.last().map(|action| action.node);
    let is_traffic =
        |step| matches!(step, Step::Request { .. } | Step::Respond { .. } | Step::Timer { .. });
    let quiet: Vec<_> = actions
        .iter()
        .copied()
        .filter(|one| Some(one.node) == last || !is_traffic(one.step))
        .collect();
    let actions = surviving(&quiet).unwrap_or(actions);
    let mut budget = SHRINKING_STEPS;
    let short = shrink(actions, limits, |actions| {
        budget = budget.saturating_sub(actions.len() + start.committee.everyone().len());
        budget > 0 && surviving(actions).is_some()
    });
    surviving(&short).unwrap_or(short)
}

impl<'a> Simulation<'a> {
    fn new(committee: &'a Committee, seed: u64, watched: Option<&'a str>) -> Self {
        let settings = &committee.settings;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut nodes: Vec<Node> = committee.everyone().into();
        nodes.shuffle(&mut random);
        let (byzantine, rest) = nodes.split_at(settings.byzantine.into());
        let (crashed, honest) = rest.split_at(settings.crashed.into());
        let set = |nodes: &[Node]| nodes.iter().copied().collect::<NodeSet>();
        let roles = Roles {
            byzantine: set(byzantine),
            crashed: set(crashed),
            observers: set(honest),
            focus: None,
        };
        let last_block = Millis::from(settings.heights) * PERIOD;
        let mut run = Self {
            world: World::new(committee, station::config(settings), roles),
            now: 0,
            calm_from: last_block + 3 * PERIOD,
            loss: [0.0, 0.1, 0.5][random.random_range(0..3)],
            divergence: [0.0, 0.1, 0.4][random.random_range(0..3)],
            random,
            agenda: BinaryHeap::new(),
            serial: 0,
            tickets: HashMap::default(),
            restarted_at: HashMap::default(),
            actions: Vec::new(),
            completions: 0,
            watched,
            violated: None,
        };
        for (&node, height) in
            honest.iter().flat_map(|node| settings.height_range().map(move |one| (node, one)))
        {
            let built = Millis::from(height) * PERIOD;
            run.plan_validation(node, height, built);
            // The block may come from the network before this node has finished with it.
            if height < settings.heights && run.random.random_bool(0.1) {
                let step = run.cancellation(height);
                run.plan(built..built + 2 * PERIOD, Happening::Outside(node, step));
            }
        }
        for _ in (0..settings.restarts).filter(|_| !honest.is_empty()) {
            let node = honest[run.random.random_range(0..honest.len())];
            run.plan(
                PERIOD..last_block + PERIOD,
                Happening::Outside(node, Step::Restart { write_lands: true }),
            );
        }
        run
    }

    fn look_for(&mut self, property: &'static str) {
        let watched = self.violated.is_none() && self.watched.is_none_or(|one| one == property);
        if watched && self.world.explain(property).is_some() {
            self.violated = Some(property);
        }
    }

    fn plan(&mut self, after: std::ops::Range<Millis>, happening: Happening) {
        let at = self.now + self.random.random_range(after);
        self.serial += 1;
        self.agenda.push(Reverse((at, self.serial, happening)));
    }

    fn reply(&mut self, after: std::ops::Range<Millis>, node: Node, step: Step) {
        self.plan(after, Happening::Reply(node, step, self.serial + 1));
    }

    fn faulty(&mut self, chance: f64) -> bool {
        self.now < self.calm_from && self.random.random_bool(chance)
    }

    fn transmit(&mut self, happening: Happening) {
        if !self.faulty(self.loss) {
            let slowest = if self.faulty(0.1) { 1_500 } else { 60 };
            self.plan(5..slowest, happening);
        }
    }

    fn active_session(&self, height: Height) -> Session {
        let settings = &self.world.committee.settings;
        settings.session_range().rfind(|&one| settings.first_height(one) <= height).unwrap_or(1)
    }

    fn cancellation(&mut self, height: Height) -> Step {
        let session = self.random.random_bool(0.8).then_some(self.active_session(height + 1));
        Step::Cancel { session, height }
    }

    fn plan_validation(&mut self, node: Node, height: Height, after: Millis) {
        let active = self.active_session(height);
        let also_older = (active > 1 && self.random.random_bool(0.1)).then_some(active - 1);
        for session in also_older.into_iter().chain([active]) {
            let rival = self.random.random_range(self.world.committee.settings.candidate_range());
            let candidate = if self.random.random_bool(self.divergence) { rival } else { 1 };
            let step = Step::Validate { at: Block { session, height }, candidate };
            self.plan(after..after + 400, Happening::Outside(node, step));
        }
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Outside(node, Step::Restart { .. }) => {
                let write_lands = self.random.random_bool(0.5);
                let landed = self.act(node, Step::Restart { write_lands });
                landed.or_else(|| self.act(node, Step::Restart { write_lands: false }));
                self.restarted_at.insert(node, self.serial);
                let height =
                    (self.now / PERIOD).min(self.world.committee.settings.heights.into()) as Height;
                (height.saturating_sub(1).max(1)..=height)
                    .for_each(|one| self.plan_validation(node, one, 50));
            }
            Happening::Outside(node, step) => _ = self.act(node, step),
            Happening::Reply(node, step, ticket) => {
                let current = match step {
                    Step::Respond { at, peer, .. } | Step::Timer { at, peer } => {
                        self.tickets[&(node, at, peer)] == ticket
                    }
                    _ => true,
                };
                if current && self.restarted_at.get(&node).is_none_or(|restart| ticket > *restart) {
                    self.act(node, step);
                }
            }
            Happening::Arrival { peer, at, signature, ticket } => {
                if let Some(answer) = self.answer(peer, at, signature) {
                    self.transmit(Happening::Reply(
                        signature.signer,
                        Step::Respond { at, peer, answer },
                        ticket,
                    ));
                }
            }
        }
    }

    fn answer(&mut self, peer: Node, at: Block, signature: Signed) -> Option<Answer> {
        let settings = &self.world.committee.settings;
        if !self.world.roles.byzantine.contains(peer) {
            let outputs =
                self.act(peer, Step::Request { from: signature.signer, at, signature })?;
            return Some(self.world.station(peer).answer_in(settings, at.height, &outputs));
        }
        let mut forged = |height| Signed {
            signer: peer,
            height,
            candidate: self.random.random_range(settings.candidate_range()),
            spelling: Spelling::ALL[self.random.random_range(0..6_usize).saturating_sub(2)],
        };
        let (own, ahead) = (forged(at.height), forged(at.height + 1));
        let pushed = [own, ahead, signature][self.random.random_range(0..3)];
        if self.random.random_bool(0.5) {
            let step = Step::Request {
                from: peer,
                at: Block { height: pushed.height, ..at },
                signature: pushed,
            };
            self.transmit(Happening::Outside(signature.signer, step));
        }
        let answers =
            [Answer::Complete(own), Answer::Complete(signature), Answer::Cached, Answer::Garbage];
        answers.get(self.random.random_range(0..=answers.len())).copied()
    }

    fn act(&mut self, node: Node, step: Step) -> Option<Vec<Output>> {
        let action = Action { node, step };
        let (_, outputs) = self.world.apply(self.now, &action)?;
        self.actions.push(action);
        // A `Send` comes before its timer, and both go under one ticket.
        let ticket = self.serial + 1;
        outputs.iter().for_each(|output| self.carry_out(node, output, ticket));
        for breach in self.world.station(node).watched.breaches().to_vec() {
            self.look_for(breach.property);
        }
        Some(outputs)
    }

    fn carry_out(&mut self, node: Node, output: &Output, ticket: u64) {
        match output {
            Output::Persist(_) => {
                let durable = !self.faulty(0.02);
                self.reply(1..30, node, Step::Persist { durable });
            }
            Output::Sign { call, .. } => {
                self.reply(0..5, node, Step::Sign { at: block_of(call) });
                self.look_for(property::AGREEMENT);
            }
            Output::Verify(check) => {
                self.reply(0..20, node, Step::Verify { at: block_of(&check.call()) })
            }
            Output::Send { poll, .. } => {
                let (at, peer) = key_of(poll);
                let Some(signature) = self.world.station(node).own_signature(at) else { return };
                for _ in 0..1 + u8::from(self.faulty(0.05)) {
                    self.transmit(Happening::Arrival { peer, at, signature, ticket });
                }
            }
            Output::SetTimer { poll, at: due } => {
                let ((at, peer), wait) = (key_of(poll), due.saturating_sub(self.now));
                self.tickets.insert((node, at, peer), ticket);
                self.plan(wait..wait + 1, Happening::Reply(node, Step::Timer { at, peer }, ticket));
            }
            Output::Finished { call, outcome: Outcome::Complete(_) } => {
                self.completions += 1;
                let step = self.cancellation(block_of(call).height);
                self.plan(0..300, Happening::Outside(node, step));
            }
            Output::Finished { call, outcome: Outcome::Failed(CallError::StorageFailed) } => {
                self.plan_validation(node, block_of(call).height, 50);
            }
            Output::Finished { .. } | Output::Opened(_) | Output::Reply(_) | Output::Stop(_) => {}
        }
    }
}
