//! The two timers that carry a chain through a stall: QC re-gossip, and the timeout.

use super::{Output, State, Step};
use crate::two_chain::{Claim, KernelInput, Message, Qc};

impl State {
    pub(super) fn pace(&mut self, step: &mut Step) {
        let (rules, now) = (step.setup.rules, self.this_round.number);
        let head = self.tree.head();
        // TO-7, `Regossips`
        let stalled = !rules.no_regossip && now.saturating_sub(head.round) >= 2;
        let regossip =
            self.tree.qc_of(head.id()).filter(|_| stalled && !self.this_round.regossiped);
        self.this_round.regossiped |= regossip.is_some();

        let due = self.may_sign() && !self.this_round.timed_out && self.is_due(step);
        // TO-5
        let backing =
            self.tree.highest_qc().filter(|qc| due && rules.backed_claims && regossip != Some(qc));
        step.outputs.extend(
            regossip
                .into_iter()
                .chain(backing)
                .map(|qc| Output::Broadcast(Message::Qc(qc.clone()))),
        );
        if due {
            self.this_round.timed_out = true;
            let claim = self.claimed_qc(step).map_or(Claim::NONE, Qc::claim);
            self.ask_kernel(
                KernelInput::Timeout { round: now - 1, claim, bound: self.timeouts.is_bound() },
                step,
            );
        }
    }

    /// TO-2, TO-3 and TO-21, `IsDue`.
    fn is_due(&self, step: &Step) -> bool {
        let highest = self.highest_round();
        if let Some(beat) = self.beat(step) {
            // After a beat in which nothing stirred, the next leader can still build a quiet child.
            let is_stirred = || {
                !self.is_quiet()
                    || self.timeouts.has_any_after(highest)
                    || self.tree.entries().any(|entry| entry.round == beat.round)
            };
            return self.this_round.number == beat.gives_up && highest < beat.round && is_stirred();
        }
        let (head, cap) = (self.tree.head(), step.setup.backoff_cap);
        let age = |round: u32| self.this_round.number.saturating_sub(round);
        if !step.setup.rules.steady_backoff {
            let carried = head.carried_qc().filter(|_| !self.tree.is_certified(head.id()));
            let lag = carried.map_or(1, |qc| head.round.saturating_sub(qc.round));
            return age(head.round) > 1 << lag.clamp(1, cap).ilog2();
        }
        let nodes = step.judge.chain.validators.len() as u32;
        let is_recent = age(highest).saturating_sub(2) < nodes;
        // The step comes from the clock alone: a secret QC, shown late, must not choose it.
        match self.this_round.number / nodes % (cap.ilog2() + 1) {
            doublings if doublings > 0 && !is_recent => age(head.round) > 1 << doublings,
            _ => age(highest) > 1,
        }
    }

    /// TO-4.
    fn claimed_qc(&self, step: &Step) -> Option<&Qc> {
        if step.setup.rules.backed_claims {
            return self.tree.highest_qc();
        }
        let head = self.tree.head();
        let stuck = step.judge.chain.is_stuck(step.setup.rules, head.time(), step.seconds());
        self.tree.qc_of(head.id()).filter(|_| !stuck).or(head.carried_qc())
    }
}
