//! Shows a whole node's steps to its monitors, and adds what it signs to what the world knows.

use std::sync::Arc;

use quorate_checker::Marks;
use quorate_core::two_chain::{
    Block, BlockId, FinalityProof, Input, Message, Output, Record, Refusal, Signing, Statement,
};
use quorate_spec::{Node, two_chain::property::*};

use super::{
    Keys, Testnet, Validator, World,
    monitor::{FINALISED, LAST_EPOCH, Monitor, OWED, RESTARTED},
    pacing::Pacing,
};
use crate::network::{Context, Step};

/// What the `finality_only_grows` property is called.
pub const FINALITY_ONLY_GROWS: &str = "finality_only_grows";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Watcher {
    pub(super) monitor: Monitor,
    pacing: Pacing,
    last_final: BlockId,
}

impl Watcher {
    pub(super) fn new(last_final: &Block) -> Self {
        Self { monitor: Monitor::default(), pacing: Pacing::default(), last_final: last_final.id() }
    }

    pub(super) fn boot(
        &mut self,
        testnet: &Testnet<impl Keys>,
        record: &Record,
        last_final: &Block,
    ) -> Marks {
        self.last_final = last_final.id();
        self.pacing = Pacing::new(testnet, record, last_final, &self.monitor);
        RESTARTED.when(record.round() > 0) | OWED.when(testnet.owes_progress())
    }

    /// `own` is the node's epoch under its rules, and moves on with it.
    pub(super) fn watch<K: Keys>(
        &mut self,
        node: Node,
        own: &mut Arc<Testnet<K>>,
        step: &Step<Validator<K>>,
        cx: &mut Context<Validator<K>>,
    ) {
        let reached = step.machine.chain().epoch;
        let entered = (reached != own.chain.epoch).then(|| cx.world.epoch(reached).as_run_by(node));
        if entered.is_some() {
            self.pacing.excuse(own.round_at(cx.now));
        }
        self.pacing.watch(entered.as_ref().unwrap_or(own), node, cx.now, step, &mut self.monitor);
        // A host gives back its stored blocks under the node's own number.
        let is_stored = matches!(step.input, Input::Message { from, message: Message::Blocks(blocks) }
            if *from == u32::from(node) && blocks.len() == 1);
        let is_dropped = is_stored && step.outputs.contains(&Output::Refused(Refusal::TooMany));
        self.monitor.require(
            !is_dropped,
            REFINEMENT,
            "TO-18",
            "has no room for a block that it stored",
        );
        for output in step.outputs {
            match output {
                Output::Sign { signing, digest } => {
                    let is_meant = !matches!(signing, Signing::Statement(one) if one.digest(&own.chain) != *digest);
                    self.monitor.require(is_meant, REFINEMENT, "TC-31", "signs for another epoch");
                    self.judge_signing(node, own, *signing, step.disk, cx);
                }
                // A node also repeats the block that closed the last epoch.
                Output::Broadcast(Message::Blocks(blocks))
                    if Some(blocks[0].id()) != own.chain.epoch =>
                {
                    cx.world.add(&blocks[0]);
                    let World { pool, votes, .. } = &mut *cx.world;
                    if let Some(built) =
                        pool.get(blocks[0].id()).filter(|_| own.honest().contains(node))
                    {
                        votes.add((node, built.label.round, own.epoch), built.label, ());
                    }
                    cx.note(|world| {
                        format!("built {}", world.pool.describe(&world.testnet, &blocks[0]))
                    });
                }
                Output::Final { block, proof } => {
                    self.judge_final(own, block, proof, cx.world);
                    cx.marks |= FINALISED.mark;
                    if proof.ends_with(block.id()) {
                        cx.note(|world| format!("finalised {}", world.pool.name(block.id())));
                    }
                    if block.header().next_set().is_some() {
                        *own = cx.world.epoch(Some(block.id())).as_run_by(node);
                        cx.marks |= LAST_EPOCH.when(own.epoch == own.bounds.epochs);
                        cx.note(|_| format!("entered epoch {}", own.epoch));
                    }
                }
                Output::Equivocated(proof) => {
                    let is_guilty = own.roles.byzantine.contains(own.node(proof.voter));
                    let is_just = is_guilty && proof.is_valid(&own.judge());
                    self.monitor.require(is_just, REFINEMENT, "TC-20", "accuses without cause");
                }
                _ => {}
            }
        }
    }

    fn judge_signing<K: Keys>(
        &mut self,
        node: Node,
        testnet: &Testnet<K>,
        signing: Signing,
        disk: &Record,
        cx: &mut Context<Validator<K>>,
    ) {
        let (World { testnet: usual, pool, votes, .. }, monitor) =
            (&mut *cx.world, &mut self.monitor);
        monitor.require(
            testnet.members().contains(node),
            REFINEMENT,
            "TC-30",
            "signs, and is not in the set",
        );
        let is_honest = testnet.honest().contains(node);
        match signing {
            Signing::Statement(Statement::Vote { round, block }) => {
                let branch: Vec<_> = pool.ancestry(block).take(2).collect();
                let [child, parent] = branch[..] else {
                    return monitor.require(false, REFINEMENT, "TC-14", "votes for no known block");
                };
                let certified = pool.newest_certified(testnet, &parent.block);
                cx.marks |= monitor.judge_vote(
                    &testnet.judge(),
                    disk,
                    &child.block,
                    &parent.block,
                    certified,
                );
                if is_honest {
                    votes.add((node, testnet.relative(round), testnet.epoch), child.label, ());
                }
                pool.add_votes(testnet, block, [node].into_iter().collect());
                cx.note(|world| format!("voted for {}", world.pool.name(block)));
            }
            Signing::Statement(Statement::Timeout { round: 0, .. }) => {
                cx.note(|_| "doubted its clock".into())
            }
            Signing::Statement(statement @ Statement::Timeout { round, claim, bound }) => {
                cx.marks |= monitor.judge_timeout(&testnet.chain, disk, statement);
                let [round, claimed] = [round, claim.round].map(|one| testnet.relative(one));
                // The adversary makes TCs of one form.
                if is_honest && bound != usual.rules.unbound_timeouts {
                    pool.add_timeout(testnet, node, round, claim);
                }
                cx.note(|_| format!("timed out round {round} with the QC of round {claimed}"));
            }
            Signing::Header { round } => {
                let is_own = round == testnet.round_at(cx.now)
                    && testnet.leader(testnet.relative(round)) == node;
                monitor.judge_header(testnet.rules, disk, round, is_own);
            }
        }
    }

    fn judge_final<K: Keys>(
        &mut self,
        testnet: &Testnet<K>,
        block: &Block,
        proof: &FinalityProof,
        world: &World<K>,
    ) {
        let (pool, monitor) = (&world.pool, &mut self.monitor);
        let is_next =
            block.header().previous == std::mem::replace(&mut self.last_final, block.id());
        let properties = [TWO_CHAINS_ONLY, FINALITY_ONLY_GROWS];
        monitor.judge_final(&testnet.judge(), block, proof, properties, is_next);
        let has_votes =
            proof.blocks.last().is_some_and(|one| pool.finalised_by(one.id()).is_some());
        monitor.require(has_votes, TWO_CHAINS_ONLY, "TC-25", "finalises a block without a 2-chain");
    }
}
