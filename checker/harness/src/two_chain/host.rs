//! One whole node with its driver, whose disk, signer and application all answer at once.

use std::{collections::VecDeque, sync::Arc};

use quorate_checker::Marks;
use quorate_core::{
    Machine, Millis,
    bytes::Bytes,
    two_chain::{
        self as machine, Block, FinalityProof, Input, Message, Output, Payload, PayloadRoot,
        Record, Roots, Setup, Signing, Statement,
    },
};
use quorate_spec::{
    Node,
    timeouts::guards::{self, Ages},
    two_chain::property::*,
};

use super::{
    Keys, Pool, Testnet,
    monitor::{FINALISED, Monitor, RESTARTED},
    testnet::name,
};

/// What the `finality_only_grows` property is called.
pub const FINALITY_ONLY_GROWS: &str = "finality_only_grows";
/// The payload root that every host rejects.
pub const BAD_PAYLOAD: PayloadRoot = PayloadRoot([0xbd; 20]);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host<K> {
    /// Whose key it holds.
    pub validator: Node,
    pub node: machine::Node<K>,
    pub(super) monitor: Monitor,
    pub(super) clock: Millis,
    pub(super) timer: Millis,
    disk: Record,
    last_final: Arc<Block>,
    /// The blocks above that which it was asked to approve.
    stored: Vec<Arc<Block>>,
}

/// What a host works with in one step.
pub(super) struct Surroundings<'a, K> {
    pub(super) testnet: &'a Testnet<K>,
    pub(super) pool: &'a mut Pool,
    pub(super) marks: &'a mut Marks,
    /// The payload root of a block that it builds now, or `None` if it builds none.
    pub(super) payload: Option<PayloadRoot>,
}

/// Which of a node's timers the spec says are due.
struct Timers {
    timeout: bool,
    regossip: bool,
}

/// The setup of a validator's node on the test chain.
pub fn setup(testnet: &Testnet<impl Keys>, validator: Node) -> Setup {
    Setup {
        chain: Arc::clone(&testnet.chain),
        rules: testnet.rules,
        name: Some(name(validator)),
        roots: Roots::CheckedByHost,
        backoff_cap: testnet.bounds.backoff_cap,
    }
}

impl<K: Keys> Host<K> {
    pub(super) fn new(testnet: &Testnet<K>, validator: Node) -> Self {
        let (disk, last_final) = (Record::default(), Arc::clone(&testnet.common));
        let node = Self::boot(testnet, validator, &disk, &last_final);
        Self {
            validator,
            node,
            monitor: Monitor::default(),
            clock: testnet.start_of(0),
            timer: 0,
            disk,
            last_final,
            stored: Vec::new(),
        }
    }

    fn boot(
        testnet: &Testnet<K>,
        validator: Node,
        disk: &Record,
        last_final: &Arc<Block>,
    ) -> machine::Node<K> {
        let node = machine::Node::new(
            setup(testnet, validator),
            testnet.keys,
            disk.clone(),
            Arc::clone(last_final),
        );
        node.expect("the settings have been checked")
    }

    /// Returns the blocks to feed it again. Without the lock, nothing above finality is stored.
    pub(super) fn restart(&mut self, testnet: &Testnet<K>, marks: &mut Marks) -> Vec<Arc<Block>> {
        *marks |= RESTARTED.when(self.disk.round() > 0);
        (self.node, self.timer) =
            (Self::boot(testnet, self.validator, &self.disk, &self.last_final), 0);
        self.stored.retain(|_| testnet.rules.durable_lock);
        self.stored.clone()
    }

    /// Runs until the node is idle. Returns the outputs that concern the network.
    pub(super) fn give(&mut self, input: Input, around: &mut Surroundings<K>) -> Vec<Output> {
        let testnet = around.testnet;
        let is_tick = input == Input::Tick;
        let (mut inputs, mut outward) = (VecDeque::from([input]), Vec::new());
        let (mut head_when_building, mut writing) = (None, None);
        // The head moves while the node runs, so its timers are read around every step.
        let mut readings = vec![self.timers(testnet)];
        while let Some(input) = inputs.pop_front() {
            // A record counts as durable only once the node is told so.
            if let Some(record) = writing.take_if(|_| matches!(input, Input::Persisted { .. })) {
                self.disk = record;
            }
            let outputs = self.node.step(self.clock, input);
            if is_tick || !outputs.is_empty() {
                readings.push(self.timers(testnet));
            }
            for output in outputs {
                match output {
                    Output::SetTimer { at } => self.timer = at,
                    Output::Persist(record) => {
                        writing = Some(record);
                        inputs.push_back(Input::Persisted { durable: true });
                    }
                    Output::Sign { signing, digest } => {
                        self.judge_signing(signing, readings.iter().any(|one| one.timeout), around);
                        inputs.push_back(Input::Signed {
                            signing,
                            signature: testnet.keys.sign_digest(self.validator, &digest),
                        });
                    }
                    Output::Build { round, .. } => {
                        head_when_building = Some(Arc::clone(self.node.head()));
                        let payload = |root| Payload {
                            root,
                            bytes: Bytes::default(),
                            extensions: Vec::new(),
                        };
                        inputs.extend(
                            around
                                .payload
                                .map(|root| Input::Built { round, payload: payload(root) }),
                        );
                    }
                    Output::Approve(block) => {
                        inputs.push_back(Input::Approved {
                            block: block.id(),
                            approved: block.header().payload_root != BAD_PAYLOAD,
                        });
                        if let Err(place) =
                            self.stored.binary_search_by_key(&block.id(), |stored| stored.id())
                        {
                            self.stored.insert(place, block);
                        }
                    }
                    Output::Final { block, proof } => self.judge_final(block, &proof, around),
                    Output::Equivocated(proof) => {
                        let guilty = testnet.roles.byzantine.contains(testnet.node(proof.voter));
                        self.monitor.require(
                            guilty && proof.is_valid(&testnet.judge()),
                            REFINEMENT,
                            "TC-20",
                            "accuses without cause",
                        );
                    }
                    Output::Broadcast(Message::Blocks(ref blocks)) => {
                        around.pool.add(testnet, &blocks[0]);
                        self.judge_drop(testnet, head_when_building.as_deref(), &blocks[0]);
                        outward.push(output);
                    }
                    _ => outward.push(output),
                }
            }
        }
        if is_tick {
            self.judge_pace(testnet, &readings, &outward);
        }
        outward
    }

    fn judge_signing(&mut self, signing: Signing, was_due: bool, around: &mut Surroundings<K>) {
        let Surroundings { testnet, pool, marks, .. } = around;
        match signing {
            Signing::Statement(Statement::Vote { block, .. }) => {
                let branch: Vec<_> = pool.ancestry(block).take(2).collect();
                let [child, parent] = branch[..] else {
                    return self.monitor.require(
                        false,
                        REFINEMENT,
                        "TC-14",
                        "votes for no known block",
                    );
                };
                **marks |=
                    self.monitor.judge_vote(testnet, pool, &self.disk, &child.block, &parent.block);
                pool.add_votes(testnet, block, [self.validator].into_iter().collect());
            }
            Signing::Statement(statement @ Statement::Timeout { round, claim, .. }) => {
                let due =
                    round + 1 == self.round(testnet) && (was_due || self.may_correct_head(testnet));
                self.monitor.require(due, REFINEMENT, "TO-2", "times out before it is due");
                **marks |= self.monitor.judge_timeout(&self.disk, statement);
                if testnet.honest().contains(self.validator) {
                    pool.add_timeout(self.validator, testnet.relative(round), claim);
                }
            }
            Signing::Header { round } => {
                let is_own = round == self.round(testnet)
                    && testnet.leader(testnet.relative(round)) == self.validator;
                self.monitor.judge_header(testnet.rules, &self.disk, round, is_own);
            }
        }
    }

    fn judge_final(
        &mut self,
        block: Arc<Block>,
        proof: &FinalityProof,
        around: &mut Surroundings<K>,
    ) {
        let proven =
            proof.verify(&around.testnet.judge()).is_ok_and(|proven| proven.contains(&block));
        let two_chain =
            proof.blocks.last().and_then(|child| around.pool.finalised_by(child.id())).is_some();
        self.monitor.require(
            proven && two_chain,
            TWO_CHAINS_ONLY,
            "TC-25",
            "finalises a block without a 2-chain",
        );
        let next = block.header().previous == self.last_final.id();
        self.monitor.require(
            next,
            FINALITY_ONLY_GROWS,
            "TC-26",
            "finalises a block that does not follow its last final one",
        );
        self.stored.retain(|stored| stored.id().height() > block.id().height());
        self.last_final = block;
        *around.marks |= FINALISED.mark;
    }

    fn judge_drop(&mut self, testnet: &Testnet<K>, head: Option<&Block>, built: &Block) {
        let Some(head) = head.filter(|head| head.id() != built.header().previous) else { return };
        let now = self.round(testnet);
        let allowed = built
            .header()
            .tcs()
            .any(|tc| guards::may_drop(testnet.rules, self.age(testnet, head), now - tc.round));
        self.monitor.require(
            allowed,
            REFINEMENT,
            "TO-10",
            "drops its head without the TC for that",
        );
    }

    /// What must have been done by the end of a tick that begins a round.
    fn judge_pace(&mut self, testnet: &Testnet<K>, readings: &[Timers], outward: &[Output]) {
        let timed_out = self.monitor.has_signed_from(self.round(testnet) - 1);
        self.monitor.require(
            timed_out || !readings.iter().all(|one| one.timeout),
            REFINEMENT,
            "TO-2",
            "does not time out when it is due",
        );
        let owes = self.clock.is_multiple_of(1_000) && readings.iter().all(|one| one.regossip);
        let sent = outward.iter().any(|output| matches!(output, Output::Broadcast(Message::Qc(_))));
        self.monitor.require(sent || !owes, REFINEMENT, "TO-7", "keeps its head's QC to itself");
    }

    /// TO-8 can move a leader's head twice in one step, and the timer is read in between.
    fn may_correct_head(&self, testnet: &Testnet<K>) -> bool {
        !testnet.rules.follow_highest_qc
            && testnet.leader(testnet.relative(self.round(testnet))) == self.validator
    }

    fn timers(&self, testnet: &Testnet<K>) -> Timers {
        let head = self.node.head();
        Timers {
            timeout: self.is_due(testnet),
            regossip: self.is_certified(head)
                && guards::regossips(testnet.rules, self.age(testnet, head)),
        }
    }

    fn round(&self, testnet: &Testnet<K>) -> u32 {
        testnet.chain.round_of((self.clock / 1_000) as u32)
    }

    fn age(&self, testnet: &Testnet<K>, block: &Block) -> u32 {
        self.round(testnet).saturating_sub(testnet.absolute(testnet.round_of(block)))
    }

    fn is_certified(&self, block: &Block) -> bool {
        self.node.qcs().any(|qc| qc.block == block.id())
    }

    fn is_due(&self, testnet: &Testnet<K>) -> bool {
        let (head, now) = (self.node.head(), self.round(testnet));
        let carried = head.header().qc().filter(|_| !self.is_certified(head));
        let highest = self
            .node
            .qcs()
            .map(|qc| now.saturating_sub(qc.round))
            .chain([self.age(testnet, self.node.last_final())])
            .min();
        let ages = Ages {
            head: self.age(testnet, head),
            carried_qc: carried.map(|qc| now.saturating_sub(qc.round)),
            highest_qc: highest.unwrap_or(0),
        };
        let (nodes, cap) = (testnet.bounds.nodes.into(), testnet.bounds.backoff_cap);
        if testnet.rules.steady_backoff {
            guards::is_due_by_clock(ages, now, nodes, cap)
        } else {
            guards::is_due(ages, cap)
        }
    }
}
