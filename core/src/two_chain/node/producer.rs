//! What the leader of a round builds.

use alloc::{sync::Arc, vec::Vec};

use super::{
    Output, Payload, Signing, State, Step,
    tree::{Approval, Entry},
};
use crate::{
    bytes::Bytes,
    two_chain::{Block, BlockId, Claim, Extension, Header, KernelInput, Qc, Tc},
};

/// How far this round's block has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Production {
    #[default]
    Undecided,
    Building(Plan),
    Signing(Header, Bytes),
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Plan {
    parent: BlockId,
    qc: Option<Qc>,
    tc: Option<Tc>,
    is_quiet: bool,
}

impl Plan {
    fn new(parent: BlockId, qc: Option<&Qc>, tc: Option<Tc>) -> Self {
        Self { parent, qc: qc.cloned(), tc, is_quiet: false }
    }
}

impl State {
    pub(super) fn produce(&mut self, step: &mut Step) {
        let (chain, round) = (step.judge.chain, self.this_round.number);
        let leads = round > chain.anchor_round && step.setup.name == Some(chain.leader(round));
        if !leads
            || self.lead.is_doubted()
            || self.this_round.production != Production::Undecided
            || self.tree.head().round >= round
        {
            return;
        }
        if !step.setup.rules.follow_highest_qc {
            let before = self.tree.head;
            self.tree.correct_head(&self.votes, chain.set());
            if self.tree.head != before {
                self.on_new_head(step);
            }
        }
        if let Some(plan) = self
            .plan(step)
            .filter(|plan| self.tree.get(plan.parent).is_some_and(|one| one.round < round))
        {
            step.outputs.push(Output::Build { round, parent: plan.parent });
            self.this_round.production = Production::Building(plan);
        }
    }

    fn plan(&self, step: &Step) -> Option<Plan> {
        let (chain, rules, round) = (step.judge.chain, step.setup.rules, self.this_round.number);
        let head = self.tree.head();
        if let Some(beat) = self.beat(step) {
            return self.plan_on_beat(step).filter(|_| round == beat.round);
        } else if head.time() <= chain.anchor_time {
            return Some(Plan::new(head.id(), None, None));
        }
        // TO-10: a block that skips a round is the likelier to get votes, the newer its TC.
        let is_ripe = |plan: &Plan| {
            let newest =
                plan.tc.as_ref().map(|tc| tc.round).or(plan.qc.as_ref().map(|qc| qc.round));
            !rules.patient_producer
                || self.this_round.is_late
                || newest.is_none_or(|newest| round.checked_sub(newest) == Some(1))
        };
        // TO-9
        if let Some(qc) = self.tree.qc_of(head.id()) {
            let tc = self.usable_tc(head, qc.claim(), step);
            return Some(Plan::new(head.id(), Some(qc), tc)).filter(is_ripe);
        }
        if let Some(plan) = self.drop_head(step) {
            return Some(plan).filter(is_ripe);
        }
        // TO-11
        let mut uncertified =
            self.tree.ancestry(head.id()).take_while(|entry| !self.tree.is_certified(entry.id()));
        let late_qc = head.carried_qc().filter(|qc| {
            self.this_round.is_late && qc.block == head.parent() && round - qc.round == 2
        });
        let may_extend =
            late_qc.is_some() || chain.is_stuck(rules, head.time(), chain.start_of(round));
        (may_extend && uncertified.all(|entry| entry.approval != Approval::Denied))
            .then(|| Plan::new(head.id(), late_qc, None))
    }

    /// TO-20.
    fn plan_on_beat(&self, step: &Step) -> Option<Plan> {
        let base = self.tree.base();
        if base.time() <= step.judge.chain.anchor_time {
            return Some(Plan::new(base.id(), None, None));
        }
        let qc = self.tree.qc_of(base.id())?;
        let tc = self.usable_tc(base, qc.claim(), step);
        // A leader that has timed out waits for the newest timeouts of the others.
        (self.is_quiet() || self.this_round.is_late)
            .then(|| Plan { is_quiet: tc.is_none(), ..Plan::new(base.id(), Some(qc), tc) })
    }

    /// TO-10, `MayDrop`.
    fn drop_head(&self, step: &Step) -> Option<Plan> {
        let (rules, head) = (step.setup.rules, self.tree.head());
        let (base, qc) = if rules.follow_highest_qc {
            (self.tree.base(), self.tree.qc_of(self.tree.base().id()))
        } else {
            (
                self.tree.get(head.carried_qc().map_or(head.parent(), |qc| qc.block))?,
                head.carried_qc(),
            )
        };
        let on_anchor = qc.is_none() && base.time() <= step.judge.chain.anchor_time;
        let claim = qc
            .map(Qc::claim)
            .or(on_anchor.then_some(Claim { round: base.round, block: base.id() }))?;
        let tc = self
            .usable_tc(base, claim, step)
            .filter(|tc| !rules.patient_producer || tc.round >= head.round)?;
        Some(Plan::new(base.id(), qc, Some(tc).filter(|_| !on_anchor)))
    }

    fn usable_tc(&self, parent: &Entry, qc: Claim, step: &Step) -> Option<Tc> {
        let tc = self.timeouts.usable(&step.judge, qc, self.this_round.number);
        tc.filter(|tc| tc.bound == step.judge.chain.binds(step.setup.rules, parent.time()))
    }

    pub(super) fn on_built(&mut self, round: u32, payload: Payload, step: &mut Step) {
        let (Production::Building(plan), true) =
            (&self.this_round.production, round == self.this_round.number)
        else {
            return;
        };
        let Plan { parent, qc, tc, is_quiet } = plan.clone();
        let chain = step.judge.chain;
        let closing = self.tree.get(parent).and_then(|parent| chain.closed_by(&parent.block));
        let own = payload.extensions.into_iter().filter(|one| match one {
            Extension::Qc(_) | Extension::Tc(_) | Extension::Quiet => false,
            Extension::Closing(_) | Extension::Epoch(_) => false,
            Extension::NextSet(_) => closing.is_none(),
            _ => true,
        });
        let added = [
            qc.map(Extension::Qc),
            tc.map(Extension::Tc),
            is_quiet.then_some(Extension::Quiet),
            closing.map(Extension::Closing),
            chain.epoch.map(Extension::Epoch),
        ];
        let extensions: Vec<_> = own.chain(added.into_iter().flatten()).collect();
        let header = Header {
            previous: parent,
            timestamp: chain.start_of(round),
            producer: chain.leader(round),
            payload_root: payload.root,
            extensions,
        };
        self.this_round.production = Production::Signing(header.normalised(), payload.bytes);
        self.ask_kernel(KernelInput::Propose { round }, step);
    }

    pub(super) fn sign_header(&self, round: u32, step: &mut Step) {
        if let Production::Signing(header, _) = &self.this_round.production
            && round == self.this_round.number
        {
            step.outputs
                .push(Output::Sign { signing: Signing::Header { round }, digest: header.digest() });
        }
    }

    /// A block that is not signed within its round is given up.
    pub(super) fn signed_block(&mut self, round: u32, signature: Bytes) -> Option<Arc<Block>> {
        let (Production::Signing(header, payload), true) =
            (&self.this_round.production, round == self.this_round.number)
        else {
            return None;
        };
        let block = Block::new(header.clone(), signature, payload.clone());
        self.this_round.production = Production::Done;
        Some(Arc::new(block))
    }
}
