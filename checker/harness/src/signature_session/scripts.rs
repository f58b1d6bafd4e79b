//! A fixed sequence of inputs for node 0, as seen from outside, with real keys.
//! Scripted findings, tests and vectors are all written this way.

use quorate_adapter::signature_session::{
    Input, NodeConfig, Output, StorageMode, VerificationMode,
};
use quorate_checker::Marks;
use quorate_core::{
    Millis,
    bytes::Bytes,
    signature_session::{
        BlockId, Config, Footprint, Poll, Rules, Zerostate,
        wire::{Request, Response},
    },
};
use quorate_spec::{Node, signature_session::Candidate};

use super::{Event, application::Passive, fixture};
use crate::{
    Breach, Keys, RealKeys, Spelling,
    network::{Member, Solo},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub keys: RealKeys,
    pub node: NodeConfig,
    /// Outputs are compared once for each step, so a step of several inputs leaves it free which
    /// of them an output follows.
    pub steps: Vec<Vec<Input>>,
    /// The session that later calls and messages name.
    session: u8,
}

/// What a script does under one rule set, watched by the refinement monitor.
#[derive(Clone, Debug)]
pub struct Played {
    /// By step.
    pub outputs: Vec<Vec<Output>>,
    /// By step.
    pub marks: Vec<Marks>,
    /// Every candidate that the node signed.
    pub signed: Vec<BlockId>,
    pub breaches: Vec<Breach>,
    /// What the node holds at the end.
    pub footprint: Footprint,
}

impl Played {
    /// The outputs of the last step.
    pub fn last(&self) -> &[Output] {
        self.outputs.last().map_or(&[], Vec::as_slice)
    }

    /// Those of all steps.
    pub fn all_marks(&self) -> Marks {
        self.marks.iter().fold(0, |all, marks| all | marks)
    }

    pub fn saw(&self, event: Event) -> bool {
        self.all_marks() & event.mark() != 0
    }

    pub fn completed(&self) -> bool {
        self.outputs.iter().flatten().any(|output| matches!(output, Output::Complete { .. }))
    }
}

/// A script's node, part of the way through.
#[derive(Clone)]
pub struct Player {
    solo: Solo<Passive<RealKeys>>,
    zerostate: Zerostate,
}

impl Player {
    /// The node before the script's first step.
    pub fn new(Script { keys, node: config, .. }: &Script, rules: Rules) -> Self {
        let node = (0..=Node::MAX).find(|&node| keys.seed(node) == config.seed);
        let application =
            Passive::new(node.expect("the seed is of these keys"), *keys, config.setup(rules));
        Self { solo: Solo::new(application, 0, &mut ()), zerostate: config.zerostate }
    }

    /// Each running timer, with the time until it is due.
    pub fn timers(&self) -> impl Iterator<Item = (Poll, Millis)> {
        self.solo.member.host.timers().iter().map(|(poll, at)| (*poll, at - self.solo.now))
    }

    pub fn holds_verification(&self) -> bool {
        self.solo.is_holding
    }

    /// Takes one input, and returns what was seen until the node was idle.
    pub fn apply(&mut self, input: &Input) -> (Vec<Output>, Marks) {
        let cue = input.clone().cue(&self.zerostate, self.solo.member.host.timers().keys());
        let Some(after) = cue.map(|cue| self.solo.play(cue, &mut ())) else {
            return (Vec::new(), 0);
        };
        let marks = after.marks;
        (after.outputs().filter_map(Output::seen).collect(), marks)
    }
}

impl Default for Script {
    fn default() -> Self {
        Self::new(RealKeys(0), 0, Config::default())
    }
}

impl Script {
    pub fn new(keys: RealKeys, node: Node, config: Config) -> Self {
        let node = NodeConfig { seed: keys.seed(node), zerostate: fixture::zerostate(), config };
        Self { keys, node, steps: Vec::new(), session: 1 }
    }

    pub fn with_config(config: Config) -> Self {
        Self::new(RealKeys(0), 0, config)
    }

    pub fn play(&self, rules: Rules) -> Played {
        let mut player = Player::new(self, rules);
        let step = |inputs: &Vec<Input>| {
            let (outputs, marks): (Vec<_>, Vec<_>) =
                inputs.iter().map(|one| player.apply(one)).unzip();
            (outputs.concat(), marks.iter().fold(0, |all, marks| all | marks))
        };
        let (outputs, marks) = self.steps.iter().map(step).unzip();
        let Member { host, application, .. } = player.solo.member;
        let (breaches, signed) = (application.monitor.breaches.0.clone(), application.signed);
        Played { outputs, marks, breaches, signed, footprint: host.machine.footprint() }
    }

    pub fn input(mut self, input: Input) -> Self {
        self.steps.push(vec![input]);
        self
    }

    /// Makes one step of the last two.
    pub fn joined(mut self) -> Self {
        let last = self.steps.pop().unwrap_or_default();
        self.steps.last_mut().expect("there are two steps").extend(last);
        self
    }

    /// Turns to another session.
    pub fn session(self, session: u8) -> Self {
        Self { session, ..self }
    }

    /// Opens a session and turns to it.
    pub fn open(self, session: u8, first_seqno: u32, weights: &[u64]) -> Self {
        let opening = fixture::opening(&self.keys, session, first_seqno, weights);
        self.session(session).input(Input::Open(opening))
    }

    pub fn validate(self, seqno: u32, candidate: Candidate) -> Self {
        let call = fixture::call(self.session, seqno, candidate);
        self.input(Input::Validate(call))
    }

    pub fn cancel(self, seqno: u32, session: Option<u8>) -> Self {
        self.input(Input::Cancel(fixture::cancellation(seqno, session)))
    }

    /// A peer's request with its signature of the candidate.
    pub fn push(self, from: Node, seqno: u32, candidate: Candidate) -> Self {
        self.push_spelled(from, seqno, candidate, Spelling::Plain)
    }

    pub fn push_spelled(
        self,
        from: Node,
        seqno: u32,
        candidate: Candidate,
        spelling: Spelling,
    ) -> Self {
        let signature =
            fixture::signature(&self.keys, from, &fixture::block(seqno, candidate), spelling);
        let request = Request { overlay: fixture::overlay(self.session), seqno, signature };
        self.request(from, request.encode())
    }

    pub fn request(self, from: Node, bytes: Vec<u8>) -> Self {
        let from = self.keys.public_key(from);
        self.input(Input::Request { from, bytes: Bytes(bytes) })
    }

    /// A peer's response with its signature of the candidate.
    pub fn answer(self, from: Node, seqno: u32, candidate: Candidate) -> Self {
        let signature = fixture::signature(
            &self.keys,
            from,
            &fixture::block(seqno, candidate),
            Spelling::Plain,
        );
        self.respond(from, seqno, Some(Response::Complete(signature).encode()))
    }

    pub fn respond(self, from: Node, seqno: u32, bytes: Option<Vec<u8>>) -> Self {
        let (from, overlay) = (self.keys.public_key(from), fixture::overlay(self.session));
        self.input(Input::Response { from, overlay, seqno, bytes: bytes.map(Bytes) })
    }

    pub fn advance(self, ms: u32) -> Self {
        self.input(Input::Advance { ms })
    }

    pub fn restart(self) -> Self {
        self.input(Input::Restart { write_lands: false })
    }

    pub fn storage(self, mode: StorageMode) -> Self {
        self.input(Input::Storage { mode })
    }

    pub fn verification(self, mode: VerificationMode) -> Self {
        self.input(Input::Verification { mode })
    }
}
