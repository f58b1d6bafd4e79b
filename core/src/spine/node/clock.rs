//! SP-31: doubting the clock after a jump.

use super::{Node, Step};
use crate::{
    ed25519::{PublicKey, Verifier},
    spine::{Message, Refusal, Seconds, refusal::require},
};

impl<V: Verifier> Node<V> {
    pub(super) fn read_clock(&mut self, step: &Step) {
        let round = self.judge().round_at(step.now);
        let voted = self.votes.record().round_at(self.next_height());
        let contest = &mut self.contest;
        (contest.greeted, contest.led) = (contest.greeted.min(round), contest.led.min(round));
        contest.provisional.retain(|_, (signed, _)| *signed <= round.saturating_add(2));
        if self.chain.rules.doubt_clock && contest.round != round {
            let known = if contest.round == 0 { voted.max(1) } else { contest.round };
            contest.lead.read(i64::from(round) - i64::from(known) - i64::from(round > known));
            contest.round = round;
        }
    }

    pub(super) fn ask_the_time(&mut self, step: &mut Step) {
        if self.contest.lead.is_doubted() && self.chain.tip().seats(&self.key) {
            step.send(None, Message::WhatTime);
            if self.contest.lead.may_vouch() {
                self.witness(self.key, 0);
            }
        }
    }

    pub(super) fn tell_the_time(&self, step: &mut Step, to: PublicKey) {
        if self.contest.lead.may_vouch() && self.chain.tip().seats(&self.key) {
            step.send(Some(to), Message::Time { now: step.now });
        }
    }

    pub(super) fn on_time(
        &mut self,
        step: &Step,
        from: PublicKey,
        time: Seconds,
    ) -> Result<(), Refusal> {
        require(self.chain.tip().seats(&from), Refusal::Outsider)?;
        let gap = self.chain.network.params.round_gap.max(1);
        self.witness(
            from,
            (step.now.abs_diff(time) / u64::from(gap)).try_into().unwrap_or(u32::MAX),
        );
        self.witness(self.key, 0);
        Ok(())
    }

    fn witness(&mut self, seat: PublicKey, lag: u32) {
        let bar =
            self.chain.network.params.full_bar(self.chain.rules, self.chain.tip().seats.len());
        self.contest.lead.witness(seat, lag, |seats| seats.len() >= bar);
    }
}
