//! What a protocol puts around each of its machines.

use std::{collections::VecDeque, fmt::Debug, hash::Hash};

use quorate_checker::Marks;
use quorate_core::{Driven, Duty, Machine, Millis, To};
use quorate_spec::Node;

use super::{Aftermath, Work};

/// What a search can keep in its states.
pub trait Plain: Clone + Debug + Eq + Hash {}

impl<T: Clone + Debug + Eq + Hash> Plain for T {}

pub type Input<A> = <<A as Application>::Machine as Machine>::Input;
pub type Output<A> = <<A as Application>::Machine as Machine>::Output;
pub type Record<A> = <<A as Application>::Machine as Driven>::Record;

/// One node's application, key and monitor. Its fields survive a crash, so `boot` must clear any
/// that stand for memory.
pub trait Application: Plain {
    type Machine: Driven<Input: Plain, Output: Plain> + Plain;
    /// What all nodes share: the fixture, the judge's facts and what the adversary knows.
    type World;

    /// Builds the machine from its record, and feeds it with [`Context::give`].
    fn boot(&mut self, record: Record<Self>, cx: &mut Context<Self>) -> Self::Machine;

    /// The node's signature.
    fn sign(&self, message: &[u8], world: &Self::World) -> Vec<u8>;

    /// Shows the monitor one step, before any of its outputs is carried out.
    fn watch(&mut self, step: Step<Self>, cx: &mut Context<Self>);

    /// Carries out an output whose duty is the application's.
    fn carry_out(&mut self, output: Output<Self>, cx: &mut Context<Self>);

    /// What a failing application says in place of this answer, if the machine can be told.
    fn failure(_answer: Input<Self>) -> Option<Input<Self>> {
        None
    }

    /// Says whether a message is the application's own. The others go to the machine.
    fn receive(&mut self, _from: Node, _bytes: &[u8], _cx: &mut Context<Self>) -> bool {
        false
    }

    /// A regular chance to pass on news, such as a new block of the main chain.
    fn pulse(&mut self, _cx: &mut Context<Self>) {}
}

/// One step of a machine.
pub struct Step<'a, A: Application> {
    pub input: &'a Input<A>,
    pub outputs: &'a [Output<A>],
    /// The last record whose write was confirmed.
    pub disk: &'a Record<A>,
    /// For the machine's public queries. A monitor does without it, so that it can judge any node.
    pub machine: &'a A::Machine,
}

/// How much a host serves and builds.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// The most blocks in one answer.
    pub batch: usize,
    /// The length of a payload.
    pub payload: usize,
}

impl Capacity {
    pub const AMPLE: Self = Self { batch: usize::MAX, payload: 0 };
}

/// A message that a node has sent.
pub struct Post<A: Application> {
    /// `Send`, `Ask` or `Reply`.
    pub duty: Duty,
    /// What asked for it, unless the application wrote the bytes.
    pub output: Option<Output<A>>,
}

/// One thing that happened to a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry<A: Application> {
    /// By the node's own clock.
    pub at: Millis,
    pub event: Event<A>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event<A: Application> {
    Restart { write_lands: bool },
    Step { input: Input<A>, outputs: Vec<Output<A>> },
}

impl<A: Application> Entry<A> {
    pub fn outputs(&self) -> &[Output<A>] {
        if let Event::Step { outputs, .. } = &self.event { outputs } else { &[] }
    }
}

/// What a node works with while one thing happens to it, and what comes of that.
pub struct Context<'a, A: Application> {
    /// By the node's own clock.
    pub now: Millis,
    /// By a true clock. It is for the judge, and for what the world outside the node does.
    pub true_time: Millis,
    pub world: &'a mut A::World,
    pub capacity: Capacity,
    /// The witnesses that were reached.
    pub marks: Marks,
    pub posts: Vec<Post<A>>,
    /// Kept if it is `Some`.
    pub transcript: Option<Vec<Entry<A>>>,
    /// Kept if it is `Some`.
    pub notes: Option<Vec<String>>,
    /// How many steps the machine took.
    pub(super) steps: u64,
    /// The node crashes when this many more outputs have been carried out.
    pub(super) outputs_left: Option<u8>,
    pub(super) inputs: VecDeque<Input<A>>,
    pub(super) work: Vec<Work<A>>,
}

impl<'a, A: Application> Context<'a, A> {
    pub fn new(now: Millis, world: &'a mut A::World) -> Self {
        Self {
            now,
            true_time: now,
            world,
            capacity: Capacity::AMPLE,
            marks: 0,
            posts: Vec::new(),
            transcript: None,
            notes: None,
            steps: 0,
            outputs_left: None,
            inputs: VecDeque::new(),
            work: Vec::new(),
        }
    }

    /// One that keeps a transcript.
    pub fn recording(now: Millis, world: &'a mut A::World) -> Self {
        Self { transcript: Some(Vec::new()), ..Self::new(now, world) }
    }

    /// The steps in its transcript, and the witnesses that they reached.
    pub fn aftermath(self) -> Aftermath<A> {
        let step = |entry: Entry<A>| match entry.event {
            Event::Step { input, outputs } => Some((input, outputs)),
            Event::Restart { .. } => None,
        };
        let steps = self.transcript.into_iter().flatten().filter_map(step).collect();
        Aftermath { steps, marks: self.marks }
    }

    /// Gives the machine an input as soon as the present one is dealt with.
    pub fn give(&mut self, input: Input<A>) {
        self.inputs.push_back(input);
    }

    /// Answers a request of the machine's. The answer may be late, or fail.
    pub fn answer(&mut self, input: Input<A>) {
        self.work.push(Work::Answer(input));
    }

    /// Sends a message of the application's own.
    pub fn send(&mut self, to: To, bytes: Vec<u8>) {
        self.posts.push(Post { duty: Duty::Send(to, bytes), output: None });
    }

    /// Sends a message as if the machine had asked for it.
    pub fn relay(&mut self, output: Output<A>) {
        self.posts.push(Post { duty: A::Machine::duty(&output), output: Some(output) });
    }

    /// Says what the node did, in the past tense, if the run is being told: "voted for b4".
    pub fn note(&mut self, deed: impl FnOnce(&A::World) -> String) {
        if let Some(notes) = &mut self.notes {
            notes.push(deed(self.world));
        }
    }

    pub(super) fn record(&mut self, event: impl FnOnce() -> Event<A>) {
        if let Some(transcript) = &mut self.transcript {
            transcript.push(Entry { at: self.now, event: event() });
        }
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.outputs_left == Some(0)
    }
}
