//! The one test host: a machine with a disk, a signer and an application that answer when told to.

use quorate_core::{Driven, Duty, Host, Machine};

use super::{Application, Context, Event, Input, Output, Post, Record, Step};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member<A: Application> {
    pub host: Host<A::Machine>,
    pub application: A,
    /// What the machine waits for, oldest first. A scheduler takes items out to finish them.
    pub work: Vec<Work<A>>,
    disk: Record<A>,
}

/// Something that a machine has asked for, and has not yet been told the end of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Work<A: Application> {
    Write,
    /// The output that asked.
    Sign(Output<A>),
    /// The application's answer.
    Answer(Input<A>),
}

impl<A: Application> Member<A> {
    /// Starts a node with an empty disk.
    pub fn new(mut application: A, cx: &mut Context<A>) -> Self {
        let disk = Record::<A>::default();
        let host = Host::new(application.boot(disk.clone(), cx));
        let mut member = Self { host, application, work: Vec::new(), disk };
        member.run(cx);
        member
    }

    /// Crashes the node and starts it again. A running write may have reached the disk.
    pub fn restart(&mut self, write_lands: bool, cx: &mut Context<A>) {
        let landed = self.host.take_write().filter(|_| write_lands);
        cx.record(|| Event::Restart { write_lands: landed.is_some() });
        self.disk = landed.unwrap_or_else(|| self.disk.clone());
        self.work.clear();
        self.host = Host::new(self.application.boot(self.disk.clone(), cx));
        self.run(cx);
    }

    pub fn give(&mut self, input: Input<A>, cx: &mut Context<A>) {
        cx.give(input);
        self.run(cx);
    }

    /// Fires the first timer if it is due, and says whether it was.
    pub fn wake(&mut self, cx: &mut Context<A>) -> bool {
        let due = self.host.next_timer().filter(|(at, _)| *at <= cx.now && !cx.has_crashed());
        cx.inputs.extend(due.and_then(|(_, timer)| self.host.fire(timer)));
        self.run(cx);
        due.is_some()
    }

    /// Ends a piece of work. Says whether the machine was told, as it cannot be of every failure.
    pub fn finish(&mut self, work: Work<A>, succeeds: bool, cx: &mut Context<A>) -> bool {
        let input = match work {
            Work::Write => {
                if let Some(record) = self.host.take_write().filter(|_| succeeds) {
                    self.disk = record;
                }
                A::Machine::persisted(succeeds)
            }
            Work::Sign(request) => {
                let Duty::Sign(message) = A::Machine::duty(&request) else { return false };
                let signature = succeeds.then(|| self.application.sign(&message, cx.world));
                A::Machine::answered(request, signature.as_deref())
            }
            Work::Answer(answer) if succeeds => Some(answer),
            Work::Answer(answer) => A::failure(answer),
        };
        input.map(|input| self.give(input, cx)).is_some()
    }

    /// Finishes all work, in the order in which it was asked for, until the node is idle.
    pub fn settle(&mut self, cx: &mut Context<A>) {
        while !self.work.is_empty() && !cx.has_crashed() {
            let work = self.work.remove(0);
            self.finish(work, true, cx);
        }
    }

    /// Takes the inputs that the application has queued, and carries out their outputs in order.
    pub fn run(&mut self, cx: &mut Context<A>) {
        while let Some(input) = cx.inputs.pop_front() {
            self.step(&input, cx);
        }
        self.work.append(&mut cx.work);
    }

    pub(super) fn step(&mut self, input: &Input<A>, cx: &mut Context<A>) {
        if cx.has_crashed() {
            return;
        }
        let outputs = self.host.machine.step(cx.now, input.clone());
        let (disk, machine) = (&self.disk, &self.host.machine);
        self.application.watch(Step { input, outputs: &outputs, disk, machine }, cx);
        cx.record(|| Event::Step { input: input.clone(), outputs: outputs.clone() });
        cx.steps += 1;
        for output in outputs {
            if !cx.has_crashed() {
                self.carry_out(output, cx);
                cx.outputs_left = cx.outputs_left.map(|left| left - 1);
            }
        }
    }

    fn carry_out(&mut self, output: Output<A>, cx: &mut Context<A>) {
        let was_writing = self.host.write().is_some();
        let Some(output) = self.host.take(output) else {
            return cx
                .work
                .extend((!was_writing && self.host.write().is_some()).then_some(Work::Write));
        };
        match A::Machine::duty(&output) {
            Duty::Sign(_) => cx.work.push(Work::Sign(output)),
            Duty::Application => self.application.carry_out(output, cx),
            duty => cx.posts.push(Post { duty, output: Some(output) }),
        }
    }
}
