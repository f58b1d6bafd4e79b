//! Virtual time: the queue of events, and each node's process and clock.

use std::{cell::OnceCell, collections::BTreeMap, rc::Rc};

use quorate_checker::Marks;
use quorate_core::{Driven, Duty, Millis, Peer, To};
use quorate_spec::{Node, NodeSet};
use sha2::{Digest, Sha256};

use super::{
    Action, Application, Capacity, Conduct, Context, Deed, Fault, Input, Member, Network, Outbox,
    Output, Post, Service, Shape, Spell, Work, World,
    conditions::{Conditions, Transit},
};

/// Times here count from the run's beginning.
pub(super) struct Timeline<W: World> {
    pub(super) network: Network<W::Application>,
    pub(super) shape: Shape,
    pub(super) now: Millis,
    /// When the faults that have begun are over.
    pub(super) calm_from: Millis,
    pub(super) steps: u64,
    pub(super) marks: Marks,
    pub(super) digest: Sha256,
    /// What has happened, each with the node that did it. It is kept if it is `Some`.
    pub(super) notes: Option<Vec<(Option<Node>, String)>>,
    delay: Millis,
    conditions: Conditions,
    /// By address.
    processes: Vec<Process>,
    /// By time, then actions first, so that it does not matter when those were queued.
    queue: BTreeMap<(Millis, bool, u64), Happening<W>>,
    queued: u64,
}

struct Process {
    peer: Peer,
    /// How many reasons it has to be down.
    reasons: i32,
    is_up: bool,
    /// How often it has gone down. What an earlier life asked for is dropped.
    life: u32,
    offset: i64,
    capacity: Capacity,
    wakes_at: Option<Millis>,
    /// The outputs that it has left, and the crash that follows them.
    doom: Option<(u8, Downtime)>,
    write_lands: bool,
}

#[derive(Clone, Copy)]
struct Downtime {
    for_ms: Option<Millis>,
    write_lands: bool,
}

enum Happening<W: World> {
    Action(Deed<W::Move>),
    SpellEnds(u64),
    Pulse,
    Up(Node),
    Arrival(NodeSet, Rc<Parcel<W::Application>>),
    /// At an address, if the process is still in this life.
    Local(Node, u32, Local<W::Application>),
}

enum Local<A: Application> {
    Wake,
    Finish(Work<A>, Option<Millis>),
    Reply(Output<A>, Option<Vec<u8>>),
    Doom,
    Restart,
}

struct Parcel<A: Application> {
    from: Node,
    bytes: Vec<u8>,
    /// If it asks for a reply: the output that did, and the asker's life.
    request: Option<(Output<A>, u32)>,
    decoded: OnceCell<Option<Input<A>>>,
}

type Machine<W> = <<W as World>::Application as Application>::Machine;

impl<W: World> Timeline<W> {
    pub(super) fn new(world: W, conduct: Conduct, seed: u64) -> Self {
        let shape = world.shape();
        let nodes = (0..shape.nodes).chain(shape.twins().map(|(_, node)| node));
        let process = |node| Process {
            peer: world.peer(node),
            reasons: 1,
            is_up: false,
            life: 0,
            offset: 0,
            capacity: Capacity::AMPLE,
            wakes_at: None,
            doom: None,
            write_lands: false,
        };
        let processes: Vec<_> = nodes.map(process).collect();
        let mut timeline = Self {
            network: Network::new(world, processes.len(), shape.honest()),
            shape,
            now: 0,
            calm_from: 0,
            steps: 0,
            marks: 0,
            digest: Sha256::new(),
            notes: None,
            // Without any delay, two nodes could answer each other for ever in one instant.
            delay: conduct.delay_ms.max(1).into(),
            conditions: Conditions::new(seed),
            processes,
            queue: BTreeMap::new(),
            queued: 0,
        };
        shape.honest().iter().for_each(|address| timeline.plan(0, Happening::Up(address)));
        timeline.plan(0, Happening::Pulse);
        timeline
    }

    pub(super) fn add(&mut self, Action { at_ms, deed }: Action<W::Move>) {
        self.plan(at_ms - self.now, Happening::Action(deed));
    }

    /// Lets everything happen that is due before that time.
    pub(super) fn advance(&mut self, until: Millis) {
        while let Some(next) = self.queue.first_entry().filter(|next| next.key().0 < until) {
            let ((at, _, number), happening) = next.remove_entry();
            self.now = at;
            self.happen(number, happening);
        }
        self.now = until;
    }

    /// The calm rounds within which progress is owed, with the smallest batch that a node now serves.
    pub(super) fn patience(&self) -> Millis {
        let batch = self.processes.iter().map(|process| process.capacity.batch).min();
        let fetching = self.shape.slowest_fetch.unwrap_or(0) as usize / batch.unwrap_or(1).max(1);
        Millis::from(self.shape.patience) + fetching as Millis
    }

    fn plan(&mut self, after: Millis, happening: Happening<W>) {
        self.queued += 1;
        let is_effect = !matches!(happening, Happening::Action(_));
        self.queue.insert((self.now.saturating_add(after), is_effect, self.queued), happening);
    }

    fn plan_at(&mut self, address: Node, after: Millis, local: Local<W::Application>) {
        let life = self.process(address).life;
        self.plan(after, Happening::Local(address, life, local));
    }

    fn process(&mut self, address: Node) -> &mut Process {
        &mut self.processes[usize::from(address)]
    }

    fn happen(&mut self, number: u64, happening: Happening<W>) {
        match happening {
            Happening::Action(Deed::Spell(spell)) => self.begin(number, spell),
            Happening::Action(Deed::Move(played)) => {
                let clause = self.improvise(|world, outbox| world.play(&played, outbox));
                self.digest.update(clause.as_deref().unwrap_or_default());
                self.notes
                    .iter_mut()
                    .for_each(|notes| notes.extend(clause.clone().map(|one| (None, one))));
            }
            Happening::SpellEnds(number) => {
                let spell = self.conditions.end(number).expect("it has begun");
                self.heed(&spell, false);
            }
            Happening::Pulse => {
                let Some(period) = self.shape.pulse else { return };
                for address in self.shape.addresses().iter() {
                    self.act(address, |member, cx| member.application.pulse(cx));
                }
                self.plan(period, Happening::Pulse);
            }
            Happening::Up(address) => self.hold_down(address, -1),
            Happening::Arrival(to, parcel) => {
                to.iter().for_each(|address| self.arrive(address, &parcel))
            }
            Happening::Local(address, life, local) => {
                if self.process(address).life == life {
                    self.happen_at(address, local);
                }
            }
        }
    }

    fn happen_at(&mut self, address: Node, local: Local<W::Application>) {
        match local {
            Local::Wake => {
                let now = self.now;
                if self.process(address).wakes_at.take_if(|at| *at == now).is_some() {
                    self.act(address, |member, cx| _ = member.wake(cx));
                }
            }
            Local::Finish(work, fails_until) => {
                let mut is_told = true;
                self.act(address, |member, cx| {
                    is_told = member.finish(work, fails_until.is_none(), cx)
                });
                if let Some(end) = fails_until.filter(|_| !is_told) {
                    self.plan_at(address, end.saturating_sub(self.now), Local::Restart);
                }
            }
            Local::Reply(request, bytes) => {
                let input = Machine::<W>::answered(request, bytes.as_deref());
                self.act(address, |_, cx| cx.inputs.extend(input));
            }
            Local::Doom => {
                if let Some((_, downtime)) = self.process(address).doom {
                    self.crash(address, downtime);
                }
            }
            Local::Restart => self.crash(address, Downtime { for_ms: Some(0), write_lands: false }),
        }
    }

    fn begin(&mut self, number: u64, mut spell: Spell) {
        let (shape, everyone) = (self.shape, self.shape.addresses());
        spell.nodes = spell.nodes - (spell.nodes - everyone);
        self.notes.iter_mut().for_each(|notes| notes.push((None, spell.describe(shape.honest()))));
        let aftermath = match spell.fault {
            Fault::Crash { .. } => shape.round,
            Fault::ClockMs(ms) => Millis::from(ms.unsigned_abs())
                .min(Millis::from(Conduct::RECOVERY_ROUNDS) * shape.round),
            _ => 0,
        };
        if let Some(ms) = spell.for_ms {
            self.calm_from = self.calm_from.max(self.now + ms + aftermath);
            self.plan(ms, Happening::SpellEnds(number));
        }
        self.conditions.begin(number, self.now, spell.clone());
        self.heed(&spell, true);
    }

    /// Makes the nodes feel that a spell begins or ends.
    fn heed(&mut self, spell: &Spell, begins: bool) {
        let sign = if begins { 1 } else { -1 };
        for address in spell.nodes.iter() {
            match spell.fault {
                Fault::Late => self.hold_down(address, sign),
                Fault::Twins => {
                    let pair = self.shape.twins().find(|(_, node)| *node == address);
                    pair.into_iter()
                        .flat_map(<[Node; 2]>::from)
                        .for_each(|one| self.hold_down(one, -sign));
                }
                Fault::Crash { after_outputs, write_lands } if begins => {
                    let downtime = Downtime { for_ms: spell.for_ms, write_lands };
                    self.process(address).doom = Some((after_outputs, downtime));
                    self.plan_at(
                        address,
                        if after_outputs == 0 { 0 } else { self.shape.round },
                        Local::Doom,
                    );
                }
                Fault::ClockMs(_) => {
                    let offset = self.conditions.offset(address);
                    let back =
                        std::mem::replace(&mut self.process(address).offset, offset) - offset;
                    if let Some(member) = &mut self.network.members[usize::from(address)] {
                        member.host.set_back(back.try_into().unwrap_or(0));
                    }
                    self.set_alarm(address);
                }
                Fault::Batch(_) | Fault::Payload(_) => {
                    self.process(address).capacity =
                        self.conditions.capacity(address, self.shape.frame);
                }
                _ => {}
            }
        }
    }

    fn crash(&mut self, address: Node, Downtime { for_ms, write_lands }: Downtime) {
        self.process(address).write_lands = write_lands;
        self.hold_down(address, 1);
        for_ms.into_iter().for_each(|ms| self.plan(ms, Happening::Up(address)));
    }

    /// Changes the number of reasons for a node to be down, and stops or starts it accordingly.
    fn hold_down(&mut self, address: Node, change: i32) {
        let process = self.process(address);
        process.reasons += change;
        let (node, write_lands) = (process.peer.number as Node, process.write_lands);
        if process.reasons > 0 {
            (process.is_up, process.doom, process.wakes_at) = (false, None, None);
            process.life += 1;
        } else if !process.is_up
            && let Some(application) = self.network.world.application(address, node)
        {
            self.process(address).is_up = true;
            self.enter(address, |member, cx| match member {
                Some(member) => {
                    cx.note(|_| "restarted".into());
                    member.restart(write_lands, cx);
                }
                None => *member = Some(Member::new(application, cx)),
            });
        }
    }

    fn read_clock(&mut self, address: Node) -> Millis {
        let time = self.shape.start + self.now;
        time.saturating_add_signed(self.process(address).offset)
    }

    fn set_alarm(&mut self, address: Node) {
        let timer = self.network.member(address).and_then(|member| member.host.next_timer());
        let (start, now, process) = (self.shape.start, self.now, self.process(address));
        let when =
            |at: Millis| at.saturating_add_signed(-process.offset).saturating_sub(start).max(now);
        let due = timer.map(|(at, _)| when(at));
        if process.is_up && std::mem::replace(&mut process.wakes_at, due) != due {
            due.into_iter().for_each(|at| self.plan_at(address, at - now, Local::Wake));
        }
    }

    /// Lets something happen to a node that is up. Returns its reply, if it was asked for one.
    fn act(
        &mut self,
        address: Node,
        happen: impl FnOnce(&mut Member<W::Application>, &mut Context<W::Application>),
    ) -> Option<Option<Vec<u8>>> {
        self.process(address).is_up.then_some(())?;
        self.enter(address, |member, cx| happen(member.as_mut().expect("it is up"), cx))
    }

    fn enter(
        &mut self,
        address: Node,
        happen: impl FnOnce(&mut Option<Member<W::Application>>, &mut Context<W::Application>),
    ) -> Option<Option<Vec<u8>>> {
        let (clock, true_time) = (self.read_clock(address), self.shape.start + self.now);
        let Self { network, conditions, notes, processes, now, .. } = self;
        let (process, mut later) = (&mut processes[usize::from(address)], Vec::new());
        let (posts, marks, steps, outputs_left) = network.at(address, clock, |member, cx| {
            (cx.capacity, cx.outputs_left) = (process.capacity, process.doom.map(|(left, _)| left));
            cx.true_time = true_time;
            cx.notes = notes.as_ref().map(|_| Vec::new());
            happen(member, cx);
            let member = member.as_mut().expect("it has started");
            member.run(cx);
            while !member.work.is_empty() && !cx.has_crashed() {
                let work = member.work.remove(0);
                let service = match work {
                    Work::Write => Service::Disk,
                    Work::Sign(_) => Service::Signer,
                    Work::Answer(_) => Service::Application,
                };
                match conditions.handling(*now, address, service, later.len() as u8) {
                    handling if handling.delay == 0 => _ = member.finish(work, true, cx),
                    handling => {
                        later.push((handling.delay, Local::Finish(work, handling.fails_until)))
                    }
                }
            }
            if let Some((notes, own)) = notes.as_mut().zip(cx.notes.take()) {
                notes.extend(own.into_iter().map(|deed| (Some(address), deed)));
            }
            (std::mem::take(&mut cx.posts), cx.marks, cx.steps, cx.outputs_left)
        });
        process.doom = outputs_left.zip(process.doom.map(|(_, downtime)| downtime));
        self.steps += steps;
        self.marks |= if self.network.honest.contains(address) { marks } else { 0 };
        self.digest.update((self.now << 16 | steps << 8 | u64::from(address)).to_le_bytes());
        let reply = posts.into_iter().filter_map(|post| self.post(address, post)).last();
        later.into_iter().for_each(|(delay, local)| self.plan_at(address, delay, local));
        match self.process(address).doom {
            Some((0, downtime)) => self.crash(address, downtime),
            _ => self.set_alarm(address),
        }
        reply
    }

    /// Returns a reply, which only the caller can address.
    fn post(
        &mut self,
        from: Node,
        Post { duty, output }: Post<W::Application>,
    ) -> Option<Option<Vec<u8>>> {
        let Process { peer: own, life, .. } = *self.process(from);
        let (to, bytes, request) = match duty {
            Duty::Send(to, bytes) => (to, bytes, None),
            Duty::Ask(to, bytes) => (to, bytes, output.zip(Some(life))),
            Duty::Reply(reply) => return Some(reply),
            Duty::Sign(_) | Duty::Application => return None,
        };
        let is_meant = |process: &Process| process.peer != own && To::includes(to, &process.peer);
        let meant = self.processes.iter().zip(0..).filter(|(process, _)| is_meant(process));
        let to = meant.map(|(_, address)| address).collect();
        self.transmit(to, Parcel { from, bytes, request, decoded: OnceCell::new() });
        None
    }

    /// Lets the world act for the nodes that run no machine.
    fn improvise<T>(&mut self, act: impl FnOnce(&mut W, &mut Outbox) -> T) -> T {
        let mut outbox = Outbox::new(self.shape.start + self.now);
        let result = act(&mut self.network.world, &mut outbox);
        self.marks |= outbox.marks;
        self.calm_from = self.calm_from.max(outbox.disturbs_for.map_or(0, |ms| self.now + ms));
        for (from, to, bytes) in outbox.sent {
            let to = to - (to - self.shape.addresses());
            self.transmit(to, Parcel { from, bytes, request: None, decoded: OnceCell::new() });
        }
        result
    }

    /// When a message arrives, and when it arrives again.
    fn arrivals(
        &mut self,
        link: (Node, Node),
        bytes: &[u8],
    ) -> impl Iterator<Item = Millis> + use<W> {
        let is_adversary =
            self.shape.roles.byzantine.contains(link.0) && !self.process(link.0).is_up;
        let (least, transit) = match is_adversary {
            _ if bytes.len() > self.shape.frame => (0, None),
            true => (1, Some(Transit::default())),
            false => {
                (self.delay, self.conditions.transit(self.now, link, W::kind(bytes), bytes.len()))
            }
        };
        let first = transit.map(|transit| least + transit.delay);
        first
            .into_iter()
            .chain(first.zip(transit.and_then(|one| one.echo)).map(|(at, echo)| at + echo))
    }

    /// Those whom it reaches at one time share an event.
    fn transmit(&mut self, to: NodeSet, parcel: Parcel<W::Application>) {
        self.digest.update((parcel.bytes.len() as u64).to_le_bytes());
        let mut groups = BTreeMap::<Millis, NodeSet>::new();
        let is_alike = !self.conditions.trouble_links();
        for address in to.iter().take(if is_alike { 1 } else { usize::MAX }) {
            for delay in self.arrivals((parcel.from, address), &parcel.bytes) {
                let group = groups.entry(delay).or_default();
                *group = if is_alike { to } else { group.with(address) };
            }
        }
        let parcel = Rc::new(parcel);
        groups
            .into_iter()
            .for_each(|(delay, to)| self.plan(delay, Happening::Arrival(to, Rc::clone(&parcel))));
    }

    fn arrive(&mut self, address: Node, parcel: &Parcel<W::Application>) {
        let Parcel { from, bytes, request, decoded } = parcel;
        let peer = self.process(*from).peer;
        let sender = peer.number as Node;
        let is_puppet = address < self.shape.nodes
            && !self.shape.roles.crashed.contains(address)
            && (self.process(address).reasons <= 0 || self.shape.roles.byzantine.contains(address));
        let reply = if self.process(address).is_up {
            self.act(address, |member, cx| {
                if !member.application.receive(sender, bytes, cx) {
                    let decode = || member.host.machine.received(peer, bytes);
                    decoded.get_or_init(decode).iter().for_each(|input| member.step(input, cx));
                }
            })
        } else if is_puppet {
            self.improvise(|world, outbox| world.overhear(sender, address, bytes, outbox)).map(Some)
        } else {
            None
        };
        if let Some(((request, life), reply)) = request.as_ref().zip(reply) {
            for delay in self.arrivals((address, *from), reply.as_deref().unwrap_or_default()) {
                self.plan(
                    delay,
                    Happening::Local(*from, *life, Local::Reply(request.clone(), reply.clone())),
                );
            }
        }
    }
}
