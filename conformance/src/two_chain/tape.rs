//! Records what the reference node does, and keeps of it only what the rules fix.

use std::collections::{BTreeMap, BTreeSet};

use quorate_adapter::two_chain::{Driver, Input, NodeConfig, Output};
use quorate_core::{
    Millis,
    bytes::Bytes,
    two_chain::{BlockId, Message, Name, Record, Scheme, Setup, Statement, Wire},
};
use quorate_harness::two_chain::{Follower, Keys, name};
use quorate_spec::Node;

use super::{Case, Forge, forge::statements, watched::Watched};
use crate::{
    Basis, Step,
    authoring::{rule_ids, without_mends},
};

/// Inputs come this long after a round or its late point begins, so that rounding moves nothing.
pub(crate) const MARGIN_MS: Millis = 20;

pub(crate) struct Tape {
    pub(crate) forge: Forge,
    /// The validator under test, or `None` for an observer.
    pub(crate) subject: Option<Node>,
    pub(crate) driver: Driver<Watched>,
    /// That of the rule numbers that the steps cover.
    prefix: &'static str,
    config: NodeConfig,
    now: Millis,
    steps: Vec<Step<Input, Output>>,
    inputs: Vec<Input>,
    outputs: Vec<Output>,
    /// Every valid vote's signature that the node has made or been shown, by block.
    shown: BTreeMap<BlockId, BTreeSet<(Name, Bytes)>>,
    needs_full_certificates: bool,
    /// The first step whose outputs the rules do not fix.
    pub(crate) unfixed_from: Option<usize>,
}

impl Tape {
    /// The node starts on the common block, in that block's round.
    pub(crate) fn new(forge: Forge, subject: Option<Node>, prefix: &'static str) -> Self {
        let now = Millis::from(forge.common.header().timestamp) * 1_000 + MARGIN_MS;
        let config = NodeConfig {
            chain: forge.own_chain(),
            scheme: forge.keys.scheme,
            name: subject.map(name),
            backoff_cap: forge.bounds.backoff_cap,
            last_final: Bytes(forge.common.encode()),
            now_ms: now,
            signatures: BTreeMap::new(),
            secret: None,
        };
        let mut driver: Driver<Watched> =
            Driver::new(config.clone(), forge.rules).expect("the settings have been checked");
        let setup = Setup { name: config.name, ..forge.setup(0) };
        driver.engine().follower =
            Some(Follower::new(setup, forge.keys, &Record::default(), &forge.common));
        Self {
            driver,
            forge,
            subject,
            prefix,
            config,
            now,
            steps: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            shown: BTreeMap::new(),
            needs_full_certificates: false,
            unfixed_from: None,
        }
    }

    pub(crate) fn now(&self) -> Millis {
        self.now
    }

    fn wait_until(&mut self, time: Millis) -> u32 {
        let wait = time - std::mem::replace(&mut self.now, time);
        wait.try_into().expect("no case lasts for weeks")
    }

    pub(crate) fn advance_to(&mut self, time: Millis) {
        let ms = self.wait_until(time);
        if ms > 0 {
            self.give(Input::Advance { ms });
        }
    }

    /// The node crashes now, and is back at that time, or at once.
    pub(crate) fn restart(&mut self, back_at: Option<Millis>, write_lands: bool) {
        let down_ms = back_at.map_or(0, |time| self.wait_until(time));
        self.give(Input::Restart { write_lands, down_ms });
    }

    pub(crate) fn hear(&mut self, from: u32, message: &Message) {
        self.note(message);
        let (message_type, body) = message.encode();
        self.give(Input::Message { from, message_type, bytes: Bytes(body) });
    }

    pub(crate) fn give(&mut self, input: Input) {
        // The node says what it wants signed only by missing it.
        let outputs = loop {
            let mut trial = self.driver.clone();
            let outputs = trial.apply(input.clone()).expect("a node that has started restarts");
            let missing = outputs.iter().find_map(|output| match output {
                Output::UnknownDigest { digest } => Some(*digest),
                _ => None,
            });
            let Some((digest, subject)) = missing.zip(self.subject) else {
                self.driver = trial;
                break outputs;
            };
            let signature = self.forge.keys.sign_digest(subject, &digest);
            self.config.signatures.insert(digest, signature.clone());
            self.driver.allow(digest, signature);
        };
        self.inputs.push(input);
        for output in &outputs {
            if let Some(message) = self.message(output) {
                self.note(&message);
                self.judge_own_block(&message);
            }
        }
        self.outputs.extend(outputs);
    }

    pub(crate) fn message(&self, output: &Output) -> Option<Message> {
        let Output::Send { message_type, bytes: Some(bytes), .. } = output else { return None };
        Message::decode(*message_type, &bytes.0, self.forge.keys.signature_length())
    }

    fn note(&mut self, message: &Message) {
        for (voter, statement, signature) in statements(message) {
            let Statement::Vote { block, .. } = statement else { continue };
            let (forge, shown) = (&self.forge, self.shown.entry(block).or_default());
            let digest = statement.digest(&forge.chain);
            let is_valid = |key: &Bytes| forge.keys.verify(&key.0, &digest, &signature.0);
            if !shown.contains(&(voter, signature.clone()))
                && forge.chain.key(voter).is_some_and(is_valid)
            {
                shown.insert((voter, signature.clone()));
            }
        }
    }

    /// A block's id covers its QC's signatures, and all that follows rests on that id.
    fn judge_own_block(&mut self, message: &Message) {
        let Message::Blocks(blocks) = message else { return };
        let own = blocks
            .iter()
            .filter(|block| self.config.signatures.contains_key(&block.header().digest()));
        for qc in own.filter_map(|block| block.header().qc()) {
            let served_again = self.steps.iter().flat_map(|step| &step.expect).chain(&self.outputs);
            if served_again.filter_map(|output| self.message(output)).any(|sent| sent == *message) {
                continue;
            }
            if self.shown[&qc.block].len() > qc.signatures.len() {
                self.unfixed_from.get_or_insert(self.steps.len());
            } else if qc.signatures.len() > self.forge.chain.quorum() {
                self.needs_full_certificates = true;
            }
        }
    }

    /// What the node has done in the step that is open.
    pub(crate) fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// Ends a step, unless it is empty.
    pub(crate) fn end_step(&mut self, covers: &[u8]) {
        let mut expect = std::mem::take(&mut self.outputs);
        for output in &mut expect {
            if let Output::Send { bytes, certifies: Some(block), .. } = output
                && self.shown[block].len() > self.forge.chain.quorum()
            {
                *bytes = None;
            }
        }
        let (inputs, covers) =
            (std::mem::take(&mut self.inputs), rule_ids(self.prefix, covers.iter().copied()));
        self.steps.extend((!inputs.is_empty()).then_some(Step { inputs, expect, covers }));
    }

    /// Whether the node would have done anything else without the project's mends.
    fn is_mended(&self) -> bool {
        let run = |rules| {
            let mut driver: Driver = Driver::new(self.config.clone(), rules).ok()?;
            let inputs = self.steps.iter().flat_map(|step| &step.inputs);
            inputs.map(|input| driver.apply(input.clone()).ok()).collect::<Option<Vec<_>>>()
        };
        let (rules, unmended) = (self.forge.rules, without_mends(self.forge.rules));
        rules != unmended && run(rules) != run(unmended)
    }

    /// `None` if the node does nothing that the rules fix. Every case has votes or timeouts, whose
    /// digests no real block confirms, so none has the source as its basis.
    pub(crate) fn part(mut self, own_choice: bool) -> Option<Case> {
        let breaches = self.driver.engine().breaches();
        assert_eq!(breaches, [], "a node that departs from the rules is no standard");
        self.steps.truncate(self.unfixed_from.unwrap_or(usize::MAX));
        self.steps.iter().any(|step| !step.expect.is_empty()).then_some(())?;
        let is_own = own_choice || self.is_mended();
        let mut case = Case::of_steps(self.config, self.steps);
        case.needs.extend(self.needs_full_certificates.then(|| "full_certificates".into()));
        Some(Case {
            basis: if is_own { Basis::OwnChoice } else { Basis::UnconfirmedBytes },
            ..case
        })
    }
}
