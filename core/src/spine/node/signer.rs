//! A seat's answers to proposals and certificates. What it may sign is decided in `record.rs`.

use super::{Node, Output, Request, Step};
use crate::{
    ed25519::{PublicKey, Signature, Strictness, Verifier},
    spine::{
        Ballot, Candidate, Certificate, Certified, Header, Link, Message, Phase, Record, Refusal,
        Vote, refusal::require,
    },
    write_ahead::Release,
};

/// A slow disk or signer must not let peers queue requests without end.
const MAX_REQUESTS: usize = 16;

impl<V: Verifier> Node<V> {
    pub(super) fn on_proposal(
        &mut self,
        step: &mut Step,
        candidate: &Candidate,
        signature: Signature,
    ) -> Result<(), Refusal> {
        let header = &candidate.header;
        let ballot = self.judge().ballot(Phase::Cosign, 0, header);
        self.verify(&header.producer, &ballot, &signature)?;
        if self.chain.rules.refusals_release && self.has_expired(step, header) {
            let ballot = Ballot { phase: Phase::Refuse, ..ballot };
            return self.cast(step, ballot, None, |record| record.refuse(header));
        }
        self.vet(step, candidate)?;
        self.cosign(step, header, header.producer)
    }

    /// SP-18.
    pub(super) fn on_offer(
        &mut self,
        step: &mut Step,
        from: PublicKey,
        round: u32,
        mut candidate: Candidate,
        certificate: Option<Certificate>,
    ) -> Result<(), Refusal> {
        let (judge, header) = (self.judge(), candidate.header);
        require(round == judge.round_at(step.now), Refusal::WrongRound)?;
        require(judge.parent.producer(&header.seed, round) == Some(from), Refusal::NotDrawn)?;
        let ballot = judge.ballot(Phase::Prepare, round, &header);
        if let Some(certificate) = &certificate {
            require(certificate.round < round, Refusal::WrongRound)?;
            self.check_certified(Phase::Prepare, &mut candidate, certificate)?;
        } else {
            require(header.producer == from, Refusal::NotDrawn)?;
            require(judge.round_at(header.timestamp) == round, Refusal::WrongRound)?;
            let vetted = self.vet(step, &candidate);
            if let Err(Refusal::LacksMainBlock | Refusal::TooShallow) = vetted
                && self.chain.rules.recent_reference
                // An offer of its own that it refuses is never sent.
                && from != self.key
            {
                self.contest.early = Some((from, round, candidate));
            }
            vetted?;
        }
        let certified = certificate.map(|certificate| certificate.round);
        self.cast(step, ballot, Some(from), |record| record.prepare(round, &header, certified))
    }

    /// SP-30. A refusal is not reported, since the host would take it for one of the main block.
    pub(super) fn retry_offer(&mut self, step: &mut Step) {
        let early = self.contest.early.take().filter(|_| self.votes.record().alarm.is_none());
        if let Some((from, round, candidate)) = early {
            _ = self.on_offer(step, from, round, candidate, None);
        }
    }

    /// SP-18. A seat that locked on an old round's certificate could hide the lock from this
    /// round's producer, so such a certificate only tells a producer what to propose.
    pub(super) fn on_prepared(
        &mut self,
        step: &mut Step,
        mut prepared: Certified,
    ) -> Result<(), Refusal> {
        self.check_certified(Phase::Prepare, &mut prepared.candidate, &prepared.certificate)?;
        let (judge, header) = (self.judge(), prepared.candidate.header);
        let (round, current) = (prepared.certificate.round, judge.round_at(step.now));
        let producer = |round| judge.parent.producer(&header.seed, round);
        if round == current {
            let (ballot, collector) =
                (judge.ballot(Phase::Commit, round, &header), producer(round));
            return self.cast(step, ballot, collector, |record| record.commit(prepared));
        }
        require(round < current, Refusal::WrongRound)?;
        // A peer whose clock is ahead shows its lock just before this node's round begins.
        let leads = [current, current.saturating_add(1)].map(producer).contains(&Some(self.key));
        require(leads, Refusal::WrongRound)?;
        if self.highest_lock().is_none_or(|lock| lock.certificate.round < round) {
            self.contest.shown = Some(prepared);
        }
        Ok(())
    }

    /// SP-18.
    pub(super) fn on_committed(
        &mut self,
        step: &mut Step,
        mut committed: Certified,
    ) -> Result<(), Refusal> {
        self.check_certified(Phase::Commit, &mut committed.candidate, &committed.certificate)?;
        let header = &committed.candidate.header;
        let collector = self.chain.tip().producer(&header.seed, committed.certificate.round);
        self.cosign(step, header, collector.ok_or(Refusal::NotDrawn)?)
    }

    /// SP-17.
    pub(super) fn on_refusal(&mut self, from: PublicKey, vote: Vote) -> Result<(), Refusal> {
        let promised = self.votes.record().promise_at(self.next_height());
        let promised =
            promised.filter(|own| self.chain.rules.refusals_release && own.digest() == vote.digest);
        let ballot = self.judge().ballot(Phase::Refuse, 0, promised.ok_or(Refusal::Unexpected)?);
        self.verify(&from, &ballot, &vote.signature)?;
        self.contest.refusals.take_if(|(digest, _)| *digest != vote.digest);
        self.contest.refusals.get_or_insert((vote.digest, [].into())).1.insert(from);
        Ok(())
    }

    /// A bar of seats has vouched for the candidate, so a seat that cannot need not abstain.
    fn check_certified(
        &self,
        phase: Phase,
        candidate: &mut Candidate,
        certificate: &Certificate,
    ) -> Result<(), Refusal> {
        let judge = self.judge();
        let ballot = judge.ballot(phase, certificate.round, &candidate.header);
        judge.check_signatures(&ballot, &certificate.signatures, &self.verifier)?;
        self.main.mend_root(candidate);
        self.main.compare(&judge, candidate).map(drop)
    }

    /// SP-14 and SP-15. A late candidate that passes gets a provisional signature at once.
    pub(super) fn vet(&mut self, step: &mut Step, candidate: &Candidate) -> Result<(), Refusal> {
        let (judge, header) = (self.judge(), &candidate.header);
        require(judge.network.params.is_fresh(header.timestamp, step.now), Refusal::Stale)?;
        judge.last_round(header, Link::producer).ok_or(Refusal::NotDrawn)?;
        self.main.vouch(&judge, candidate)?;
        let turn = (judge.round_at(header.timestamp), header.digest());
        let last = self.contest.provisional.get(&header.producer);
        let is_first =
            !judge.rules.take_turns || last.is_none_or(|last| last.0 < turn.0 || *last == turn);
        if judge.rules.provisional_fallback && judge.is_late(header) && is_first {
            let ballot = judge.ballot(Phase::Provisional, 0, header);
            self.ask(step, Request { ballot, collector: Some(header.producer) }, |_| Ok(false))?;
            self.contest
                .provisional
                .extend(self.chain.rules.take_turns.then_some((header.producer, turn)));
        }
        Ok(())
    }

    fn has_expired(&self, step: &Step, header: &Header) -> bool {
        step.now.saturating_sub(header.timestamp)
            > self.chain.network.params.collection_window.into()
    }

    /// SP-17, `Released`.
    fn is_released(&self, step: &Step, promised: &Header) -> bool {
        let is_out_of_reach = self.contest.refusals.as_ref().is_some_and(|(digest, seats)| {
            *digest == promised.digest() && seats.len() >= self.judge().bar(Phase::Refuse, promised)
        });
        is_out_of_reach || self.chain.rules.lapsing_promise && self.has_expired(step, promised)
    }

    pub(super) fn cosign(
        &mut self,
        step: &mut Step,
        header: &Header,
        collector: PublicKey,
    ) -> Result<(), Refusal> {
        let promised = self.votes.record().promise_at(self.next_height());
        let released = promised.is_some_and(|promised| self.is_released(step, promised));
        let ballot = self.judge().ballot(Phase::Cosign, 0, header);
        self.cast(step, ballot, Some(collector), |record| record.cosign(header, released))
    }

    fn cast(
        &mut self,
        step: &mut Step,
        ballot: Ballot,
        collector: Option<PublicKey>,
        vote: impl FnOnce(&mut Record) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        // A co-signature that follows a commit certificate does not depend on the clock.
        let is_timeless = ballot.phase == Phase::Cosign && self.chain.rules.locking;
        require(is_timeless || !self.contest.lead.is_doubted(), Refusal::DoubtedClock)?;
        self.ask(step, Request { ballot, collector }, |record| record.vote(ballot.height, vote))
    }

    fn ask(
        &mut self,
        step: &mut Step,
        request: Request,
        promise: impl FnOnce(&mut Record) -> Result<bool, Refusal>,
    ) -> Result<(), Refusal> {
        require(self.chain.tip().seats(&self.key), Refusal::NoSeat)?;
        if !self.requests.contains(&request) {
            require(self.requests.len() < MAX_REQUESTS, Refusal::Busy)?;
            let release = self.votes.request(request, promise)?;
            self.requests.insert(request);
            release.into_iter().for_each(|release| self.release(step, release));
        }
        Ok(())
    }

    pub(super) fn release(&mut self, step: &mut Step, release: Release<Record, Request>) {
        step.outputs.push(match release {
            Release::Write(record) => Output::Persist(record),
            Release::Sign(request) => {
                let message = request.ballot.message(self.chain.network.main_genesis);
                Output::Sign { request, message }
            }
            Release::Abandon(request) => {
                self.requests.remove(&request);
                Output::StorageFailed
            }
        });
    }

    pub(super) fn signed(
        &mut self,
        step: &mut Step,
        request: Request,
        signature: Signature,
    ) -> Result<(), Refusal> {
        require(self.requests.remove(&request), Refusal::Unexpected)?;
        let Ballot { phase, round, header, .. } = request.ballot;
        let vote = Vote { phase, round, digest: header.digest(), signature };
        if request.collector == Some(self.key) {
            return self.on_own_vote(step, vote);
        }
        step.send(request.collector, Message::Vote(vote));
        Ok(())
    }

    pub(super) fn verify(
        &self,
        seat: &PublicKey,
        ballot: &Ballot,
        signature: &Signature,
    ) -> Result<(), Refusal> {
        require(self.chain.tip().seats(seat), Refusal::Outsider)?;
        let message = ballot.message(self.chain.network.main_genesis);
        require(
            self.verifier.verify(Strictness::Strict, seat, &message, signature),
            Refusal::BadSignature,
        )
    }
}
