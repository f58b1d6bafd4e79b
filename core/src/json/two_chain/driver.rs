use alloc::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    vec::Vec,
};

use super::{Input, Machine, NodeConfig, Output, SchemeName, Verdict, functions::signed_header};
use crate::{
    bytes::{Bytes, Hash},
    json::{Engine, Error, Virtual},
    two_chain::{
        self as machine, Block, BlockId, Message, Name, Node, Payload, Peer, Record, Roots, Rules,
        Scheme, Setup,
    },
};

/// Runs a node with its host.
#[derive(Clone, Debug)]
pub struct Driver<E = Virtual<Machine>> {
    pub(super) engine: E,
    pub(super) setup: Setup,
    scheme: SchemeName,
    signatures: BTreeMap<Hash, Bytes>,
    first: Arc<Block>,
    finals: Vec<Arc<Block>>,
    payload: Option<Payload>,
    verdicts: BTreeMap<BlockId, Verdict>,
    volatile: Volatile,
    seen: Vec<Output>,
}

/// What a restart takes with it.
#[derive(Clone, Debug, Default)]
struct Volatile {
    unanswered: BTreeSet<BlockId>,
    answers: VecDeque<machine::Input>,
    accused: BTreeSet<(Name, u32)>,
}

impl Driver {
    /// Starts a node. What it does at once is reported with the first input's outputs.
    pub fn new(config: NodeConfig, rules: Rules) -> Result<Self, Error> {
        Self::on_engine(config, rules, Record::default())
    }

    /// The machine.
    pub fn node(&self) -> &Machine {
        &self.engine.machine
    }
}

impl<E: Engine<Machine>> Driver<E> {
    pub(super) fn on_engine(
        config: NodeConfig,
        rules: Rules,
        record: Record,
    ) -> Result<Self, Error> {
        let NodeConfig { chain, scheme, name, backoff_cap, last_final, now_ms, signatures } =
            config;
        let roots = Roots::CheckedByHost;
        let setup = Setup { chain: Arc::new(chain), rules, name, backoff_cap, roots };
        let first = signed_header(&last_final, scheme)?;
        let node = Node::new(setup.clone(), scheme, record.clone(), Arc::clone(&first));
        let mut driver = Self {
            engine: E::start(node.map_err(Error::new)?, record, now_ms),
            setup,
            scheme,
            signatures,
            first,
            finals: Vec::new(),
            payload: None,
            verdicts: BTreeMap::new(),
            volatile: Volatile::default(),
            seen: Vec::new(),
        };
        driver.run(Some(machine::Input::Tick));
        Ok(driver)
    }

    /// Gives the node one more signature to use.
    pub fn allow(&mut self, digest: Hash, signature: Bytes) {
        self.signatures.insert(digest, signature);
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input) -> Result<Vec<Output>, Error> {
        let mut first = None;
        match input {
            Input::Message { from, message_type, bytes } => {
                first = Message::decode(message_type, &bytes.0, self.scheme.signature_length())
                    .map(|message| machine::Input::Message { from, message });
            }
            Input::Advance { ms } => {
                let until = self.engine.now().saturating_add(ms.into());
                while let Some(tick) = self.engine.next_timer(until) {
                    self.run(Some(tick));
                }
            }
            Input::Restart { write_lands, down_ms } => {
                let record = self.engine.crash(write_lands);
                let last_final = Arc::clone(self.finals.last().unwrap_or(&self.first));
                *self.engine.machine() =
                    Node::new(self.setup.clone(), self.scheme, record, last_final)
                        .map_err(Error::new)?;
                self.volatile = Volatile::default();
                self.engine.jump(down_ms.into());
                first = Some(machine::Input::Tick);
            }
            Input::Storage { mode } => self.engine.set_storage(mode),
            Input::Payload { root, bytes } => {
                self.payload = root.map(|root| Payload { root, bytes, extensions: Vec::new() })
            }
            Input::Approval { block, verdict } => {
                self.verdicts.insert(block, verdict);
                if self.volatile.unanswered.remove(&block) {
                    self.ask_host(block);
                }
            }
        }
        self.run(first);
        Ok(core::mem::take(&mut self.seen))
    }

    fn run(&mut self, mut first: Option<machine::Input>) {
        while let Some(input) = first.take().or_else(|| self.finished_work()) {
            for output in self.engine.give(input) {
                self.carry_out(output);
            }
        }
    }

    fn finished_work(&mut self) -> Option<machine::Input> {
        self.engine.finish_write().or_else(|| self.volatile.answers.pop_front())
    }

    fn carry_out(&mut self, output: machine::Output) {
        let volatile = &mut self.volatile;
        match output {
            machine::Output::Broadcast(message) => self.send(None, message),
            machine::Output::Send { to, message } => self.send(Some(to), message),
            machine::Output::Serve { to, above } => {
                let wanted = self.finals.iter().filter(|block| block.id().height() > above);
                self.send(Some(to), Message::Blocks(wanted.cloned().collect()));
            }
            // The engine has taken these.
            machine::Output::SetTimer { .. } | machine::Output::Persist(_) => {}
            machine::Output::Sign { signing, digest } => match self.signatures.get(&digest) {
                Some(signature) => {
                    let signature = signature.clone();
                    volatile.answers.push_back(machine::Input::Signed { signing, signature });
                }
                None => self.seen.push(Output::UnknownDigest { digest }),
            },
            machine::Output::Build { round, .. } => {
                let built = |payload| machine::Input::Built { round, payload };
                volatile.answers.extend(self.payload.clone().map(built));
            }
            machine::Output::Approve(block) => self.ask_host(block.id()),
            machine::Output::Final { block, .. } => self.store_final(block),
            machine::Output::Equivocated(proof) => {
                if volatile.accused.insert((proof.voter, proof.round)) {
                    self.seen.push(Output::Equivocation { voter: proof.voter, round: proof.round });
                }
            }
            // No peer can see these.
            machine::Output::Refused(_) | machine::Output::Rejected { .. } => {}
        }
    }

    fn ask_host(&mut self, block: BlockId) {
        match self.verdicts.get(&block).unwrap_or(&Verdict::Approve) {
            Verdict::Hold => _ = self.volatile.unanswered.insert(block),
            verdict => {
                let approved = *verdict == Verdict::Approve;
                self.volatile.answers.push_back(machine::Input::Approved { block, approved });
            }
        }
    }

    /// Outputs are compared in any order, so one list holds the order of the final blocks.
    fn store_final(&mut self, block: Arc<Block>) {
        let list = self.seen.iter_mut().find_map(|output| match output {
            Output::Final { blocks } => Some(blocks),
            _ => None,
        });
        match list {
            Some(blocks) => blocks.push(block.id()),
            None => self.seen.push(Output::Final { blocks: [block.id()].into() }),
        }
        self.finals.push(block);
    }

    /// The rules fix neither how blocks are batched, nor whether a QC that is due for two reasons
    /// is sent twice.
    fn send(&mut self, to: Option<Peer>, message: Message) {
        let seconds = (self.engine.now() / 1_000).try_into().unwrap_or(u32::MAX);
        let round = self.setup.chain.round_of(seconds);
        let messages = match message {
            Message::Blocks(all) => {
                all.into_iter().map(|block| Message::Blocks([block].into())).collect()
            }
            other => Vec::from([other]),
        };
        for message in messages {
            let certifies = if let Message::Qc(qc) = &message { Some(qc.block) } else { None };
            let (message_type, body) = message.encode();
            let sent =
                Output::Send { round, to, message_type, bytes: Some(Bytes(body)), certifies };
            let this_round =
                |one: &&Output| !matches!(one, Output::Send { round: then, .. } if *then < round);
            if certifies.is_none()
                || !self.seen.iter().rev().take_while(this_round).any(|one| *one == sent)
            {
                self.seen.push(sent);
            }
        }
    }
}
