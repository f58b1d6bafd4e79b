//! The one runner of scripts: a single member, whose clock, disk and application do as they are told.

use quorate_checker::Marks;
use quorate_core::{
    Millis,
    json::{
        Cue, Fault,
        signature_session::{StorageMode, VerificationMode},
    },
};

use super::{Application, Context, Input, Member, Output, Work};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Solo<A: Application> {
    pub member: Member<A>,
    pub now: Millis,
    storage: StorageMode,
    /// Whether the application keeps its answers back.
    pub is_holding: bool,
}

/// What follows from one cue.
pub struct Aftermath<A: Application> {
    pub steps: Vec<(Input<A>, Vec<Output<A>>)>,
    pub marks: Marks,
}

impl<A: Application> Aftermath<A> {
    pub fn outputs(self) -> impl Iterator<Item = Output<A>> {
        self.steps.into_iter().flat_map(|(_, outputs)| outputs)
    }
}

impl<A: Application> Solo<A> {
    pub fn new(application: A, now: Millis, world: &mut A::World) -> Self {
        let member = Member::new(application, &mut Context::new(now, world));
        Self { member, now, storage: StorageMode::Work, is_holding: false }
    }

    /// Runs the member until it is idle, or waits only for what is held.
    pub fn play(&mut self, cue: Cue<Input<A>>, world: &mut A::World) -> Aftermath<A> {
        let mut cx = Context::recording(self.now, world);
        match cue {
            Cue::Give(input) => self.member.give(input, &mut cx),
            Cue::Jump(ms) => self.now += ms,
            Cue::Advance(ms) => {
                self.now += Millis::from(ms);
                while let Some((at, _)) = self.member.host.next_timer()
                    && at <= self.now
                {
                    cx.now = cx.now.max(at);
                    self.member.wake(&mut cx);
                    self.settle(&mut cx);
                }
            }
            Cue::Fault(Fault::Restart { write_lands }) => {
                (self.storage, self.is_holding) = (StorageMode::Work, false);
                self.member.restart(write_lands, &mut cx);
            }
            Cue::Fault(Fault::Storage(mode)) => self.storage = mode,
            Cue::Fault(Fault::Verification(mode)) => {
                self.is_holding = mode == VerificationMode::Hold
            }
        }
        cx.now = self.now;
        self.settle(&mut cx);
        cx.aftermath()
    }

    /// Ends the running write, though writes are held.
    pub fn end_write(&mut self, durable: bool, world: &mut A::World) -> Aftermath<A> {
        let mut cx = Context::recording(self.now, world);
        self.member.work.retain(|work| *work != Work::Write);
        self.member.finish(Work::Write, durable, &mut cx);
        self.settle(&mut cx);
        cx.aftermath()
    }

    /// Of the work that is not held, the write ends first, then signing, and then the answers.
    fn settle(&mut self, cx: &mut Context<A>) {
        let Self { member, storage, is_holding, .. } = self;
        let turn = |(work, place): (&Work<A>, usize)| match work {
            Work::Write => (*storage != StorageMode::Hold).then_some((0, place)),
            Work::Sign(_) => Some((1, place)),
            Work::Answer(_) => (!*is_holding).then_some((2, place)),
        };
        while let Some((_, place)) = member.work.iter().zip(0..).filter_map(turn).min() {
            let work = member.work.remove(place);
            let fails = work == Work::Write && *storage == StorageMode::Fail;
            member.finish(work, !fails, cx);
        }
    }
}
