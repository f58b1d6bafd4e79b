mod faults;
mod models;
mod network;
mod node;
mod stalls;
mod upgrades;

use std::{collections::VecDeque, sync::Arc};

use quorate_core::{
    Machine,
    bytes::Bytes,
    two_chain::{
        Block, Claim, Extension, Input, Message, Node, Output, Payload, PayloadRoot, Record, Rules,
        Tc, Timeout,
    },
};
use quorate_harness::{
    SymbolicKeys,
    two_chain::{Keys, Testnet, scripts::Script},
};

/// Validator 1 of 4, alone. It leads rounds 1, 5, 9 and so on.
struct Lone {
    net: Testnet<SymbolicKeys>,
    node: Node<SymbolicKeys>,
    now: u64,
    disk: Record,
    /// Whether its host builds blocks.
    builds: bool,
}

impl Lone {
    fn new(rules: Rules) -> Self {
        Self::on(Script::new(4, &[], &[]).testnet(SymbolicKeys, rules))
    }

    fn on(net: Testnet<SymbolicKeys>) -> Self {
        let node =
            Node::new(net.setup(1), SymbolicKeys, Record::default(), Arc::clone(&net.common))
                .unwrap();
        let mut lone =
            Self { now: net.start_of(0), net, node, disk: Record::default(), builds: false };
        lone.certify(&lone.common());
        lone
    }

    fn common(&self) -> Arc<Block> {
        Arc::clone(&self.net.common)
    }

    fn restart(&mut self) {
        self.node =
            Node::new(self.net.setup(1), SymbolicKeys, self.disk.clone(), self.common()).unwrap();
    }

    /// Runs until idle, and returns what it broadcasts.
    fn give(&mut self, input: Input) -> Vec<Message> {
        let (mut inputs, mut sent) = (VecDeque::from([input]), Vec::new());
        while let Some(input) = inputs.pop_front() {
            for output in self.node.step(self.now, input) {
                inputs.push_back(match output {
                    Output::Persist(record) => {
                        self.disk = record;
                        Input::Persisted { durable: true }
                    }
                    Output::Sign { signing, digest } => {
                        Input::Signed { signing, signature: SymbolicKeys.sign_digest(1, &digest) }
                    }
                    Output::Approve(block) => Input::Approved { block: block.id(), approved: true },
                    Output::Build { round, .. } if self.builds => Input::Built {
                        round,
                        payload: Payload {
                            root: PayloadRoot([7; 20]),
                            bytes: Bytes::default(),
                            extensions: Vec::new(),
                        },
                    },
                    Output::Broadcast(message) => {
                        sent.push(message);
                        continue;
                    }
                    _ => continue,
                });
            }
        }
        sent
    }

    fn enter(&mut self, round: u32) -> Vec<Message> {
        self.now = self.net.start_of(round);
        self.give(Input::Tick)
    }

    fn hear(&mut self, message: Message) -> Vec<Message> {
        self.give(Input::Message { from: 0, message })
    }

    fn show(&mut self, block: &Arc<Block>) -> Vec<Message> {
        self.hear(Message::Blocks(vec![Arc::clone(block)]))
    }

    /// Shows a block as its round begins.
    fn receive(&mut self, block: &Arc<Block>) -> Vec<Message> {
        self.enter(self.net.round_of(block));
        self.show(block)
    }

    fn certify(&mut self, block: &Block) {
        for voter in [0, 2, 3] {
            self.hear(Message::Vote(self.net.vote(voter, block)));
        }
    }

    fn claim(&self, block: &Block) -> Claim {
        self.net.qc(block, self.net.honest()).claim()
    }

    /// The other three's timeouts.
    fn timeouts(&self, round: u32, claimed: &Block) -> [Timeout; 3] {
        [0, 2, 3].map(|voter| self.net.timeout(voter, round, self.claim(claimed)))
    }

    /// The other three time the round out, claiming the common block.
    fn hear_timeouts(&mut self, round: u32) {
        for timeout in self.timeouts(round, &self.common()) {
            self.hear(Message::Timeout(timeout));
        }
    }

    /// A block on `parent`, with the QC of `certified` and perhaps a TC.
    fn block(&self, round: u32, parent: &Block, certified: &Block, tc: Option<u32>) -> Arc<Block> {
        let tc = tc.map(|round| {
            let timeouts = self.timeouts(round, certified);
            let (round, bound) = (timeouts[0].round, timeouts[0].bound);
            Extension::Tc(Tc {
                round,
                bound,
                votes: timeouts.map(|one| (one.voter, one.claim, one.signature)).into(),
            })
        });
        let qc = Extension::Qc(self.net.qc(certified, self.net.honest()));
        self.net.block(round, parent.id(), [qc].into_iter().chain(tc).collect(), 0)
    }

    fn child(&self, round: u32, parent: &Block, tc: Option<u32>) -> Arc<Block> {
        self.block(round, parent, parent, tc)
    }
}

fn voted(sent: &[Message]) -> bool {
    sent.iter().any(|message| matches!(message, Message::Vote(_)))
}

fn claimed(sent: &[Message]) -> Option<Claim> {
    sent.iter().find_map(
        |message| if let Message::Timeout(one) = message { Some(one.claim) } else { None },
    )
}

fn built(sent: &[Message]) -> Option<Arc<Block>> {
    sent.iter().find_map(|message| {
        if let Message::Blocks(all) = message { all.first().cloned() } else { None }
    })
}
