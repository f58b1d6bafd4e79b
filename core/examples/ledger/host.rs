//! One machine: a node, the ledger that it orders, and a disk.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use quorate_core::{Machine, Millis, bytes::Hash, two_chain::*};

use crate::accounts::{Balances, Transfer, payload_of};

const MOST_SERVED: usize = 32;

/// All that survives a crash.
#[derive(Clone, Default)]
pub struct Disk {
    pub record_json: Option<String>,
    /// In order from height 2: genesis has height 1, and is configuration.
    pub final_blocks: Vec<Vec<u8>>,
    /// Ids begin with the height, so parents sort before their children.
    pub pending_blocks: BTreeMap<BlockId, Vec<u8>>,
}

/// What the host cannot do by itself.
pub enum Request {
    Broadcast(Message),
    Send(Peer, Message),
    Sign(Signing, Hash),
}

pub struct Host {
    node: Node,
    pub disk: Disk,
    pub balances: Balances,
    pub timer: Option<Millis>,
    pub last_proof: Option<Arc<FinalityProof>>,
    pub disapproved: Vec<BlockId>,
    /// Goes unchecked into the next block that this host builds.
    pub next_transfers: Vec<Transfer>,
    /// The only next set that this host proposes or approves. A real ledger would take it from its state.
    pub wanted_set: Option<Vec<Member>>,
}

impl Host {
    /// A first start is a restart from an empty disk. Call `start` next.
    pub fn load(mut setup: Setup, disk: Disk) -> Self {
        // A damaged record must stop the host: with a default one it could vote twice.
        let record = match &disk.record_json {
            Some(json) => serde_json::from_str(json).expect("an intact record"),
            None => Record::default(),
        };
        let (mut last_final, mut balances) = (setup.chain.genesis(&Ed25519), Balances::genesis());
        for bytes in &disk.final_blocks {
            last_final = stored(bytes);
            setup.chain = setup.chain.after(&last_final).map_or(setup.chain, Arc::new);
            balances = balances.after(last_final.payload()).expect("final blocks are valid");
        }
        Self {
            node: Node::new(setup, Ed25519, record, last_final).expect("a valid setup"),
            disk,
            balances,
            timer: None,
            last_proof: None,
            disapproved: vec![],
            next_transfers: vec![],
            wanted_set: None,
        }
    }

    /// Stored blocks go in before the first tick, so that a leader builds on the newest.
    pub fn start(&mut self, now: Millis, own_address: Peer) -> Vec<Request> {
        let pending: Vec<_> =
            self.disk.pending_blocks.values().map(|bytes| stored(bytes)).collect();
        let pending = Message::branches(&pending).into_iter();
        let pending = pending.map(|message| Input::Message { from: own_address, message });
        let inputs: Vec<_> = pending.chain([Input::Tick]).collect();
        inputs.into_iter().flat_map(|input| self.step(now, input)).collect()
    }

    pub fn step(&mut self, now: Millis, input: Input) -> Vec<Request> {
        let (mut inputs, mut requests) = (VecDeque::from([input]), vec![]);
        while let Some(input) = inputs.pop_front() {
            for output in self.node.step(now, input) {
                match output {
                    Output::Broadcast(message) => requests.push(Request::Broadcast(message)),
                    Output::Send { to, message } => requests.push(Request::Send(to, message)),
                    Output::Sign { signing, digest } => {
                        requests.push(Request::Sign(signing, digest))
                    }
                    Output::Serve { to, above } => {
                        let wanted =
                            self.final_blocks().filter(|block| block.id().height() > above);
                        let blocks: Vec<_> = wanted.take(MOST_SERVED).collect();
                        requests.push(Request::Send(to, Message::page(&blocks)));
                    }
                    Output::SetTimer { at } => self.timer = Some(at),
                    Output::Persist(record) => {
                        self.disk.record_json =
                            Some(serde_json::to_string(&record).expect("records serialize"));
                        inputs.push_back(Input::Persisted { durable: true });
                    }
                    Output::Build { round, .. } => {
                        let mut payload = payload_of(&std::mem::take(&mut self.next_transfers));
                        payload.extensions.extend(self.wanted_set.clone().map(Extension::NextSet));
                        inputs.push_back(Input::Built { round, payload });
                    }
                    Output::Approve(block) => {
                        let approved = self.approve(&block);
                        inputs.push_back(Input::Approved { block: block.id(), approved });
                    }
                    Output::Final { block, proof } => {
                        self.finalise(&block);
                        self.last_proof = Some(proof);
                    }
                    Output::Equivocated(proof) => panic!("nobody here votes twice: {proof:?}"),
                    // Old and repeated messages are routine.
                    Output::Refused(_) | Output::Rejected { .. } => {}
                }
            }
        }
        requests
    }

    /// A block spends from its parent's balances, and the parent is seldom final yet.
    fn approve(&mut self, block: &Block) -> bool {
        self.disk.pending_blocks.insert(block.id(), block.to_bytes());
        let spend = |balances: Balances, block: &Arc<Block>| balances.after(block.payload());
        let branch = self.node.branch(block.id());
        let after = branch.and_then(|branch| branch.iter().try_fold(self.balances.clone(), spend));
        let is_wanted = |set| self.wanted_set.as_deref() == Some(set);
        let approved = after.is_some() && block.header().next_set().is_none_or(is_wanted);
        if !approved {
            self.disapproved.push(block.id());
        }
        approved
    }

    fn finalise(&mut self, block: &Block) {
        self.balances = self.balances.clone().after(block.payload()).expect("a quorum approved it");
        self.wanted_set.take_if(|_| block.header().next_set().is_some());
        self.disk.final_blocks.push(block.to_bytes());
        self.disk.pending_blocks.retain(|id, _| id.height() > block.id().height());
    }

    pub fn final_blocks(&self) -> impl Iterator<Item = Arc<Block>> {
        self.disk.final_blocks.iter().map(|bytes| stored(bytes))
    }
}

fn stored(bytes: &[u8]) -> Arc<Block> {
    Arc::new(Block::from_bytes(bytes, &Ed25519).expect("an intact block"))
}
