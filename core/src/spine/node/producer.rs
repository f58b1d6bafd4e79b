//! Rounds, proposing, and collecting signatures.

use alloc::{collections::BTreeMap, vec};

use super::{Node, Output, Step};
use crate::{
    ed25519::{PublicKey, Signature, Verifier},
    spine::{
        Block, Candidate, Certificate, Certified, Manifest, Message, Payload, Phase, Refusal,
        Seconds, Seed, Signatures, Vote, refusal::require,
    },
};

/// The node's own proposal, and the votes for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Collection {
    round: u32,
    candidate: Candidate,
    until: Seconds,
    votes: BTreeMap<Phase, BTreeMap<PublicKey, Signature>>,
}

impl<V: Verifier> Node<V> {
    fn round_start(&self, round: u32) -> Seconds {
        self.chain.tip().timestamp.saturating_add(self.chain.network.params.round_start(round))
    }

    /// Nobody is locked before the first round, so its producer need not listen.
    fn proposal_time(&self, round: u32) -> Seconds {
        let listens = self.chain.rules.locking && round > 1;
        let wait = if listens { self.chain.network.params.lock_wait } else { 0 };
        self.round_start(round).saturating_add(wait.into())
    }

    /// For the first moment of interest after `done`.
    pub(super) fn set_timer(&self, step: &mut Step, done: Seconds) {
        let round = self.judge().round_at(step.now);
        let next = self.round_start(round.saturating_add(1));
        let moments = [self.round_start(round), self.proposal_time(round), next];
        if let Some(moment) = moments.into_iter().find(|&moment| moment > done) {
            step.outputs.push(Output::SetTimer(moment.cast_unsigned().saturating_mul(1_000)));
        }
    }

    pub(super) fn wake(&mut self, step: &mut Step) {
        self.set_timer(step, step.now);
        self.ask_the_time(step);
        let Some(seed) = self.main.get(self.chain.tip().reference).map(|block| block.seed) else {
            return;
        };
        let round = self.judge().round_at(step.now);
        if round > self.contest.greeted.max(1) {
            self.contest.greeted = round;
            self.greet(step, self.chain.tip().producer(&seed, round));
        }
        if let Some(round) = self.own_round(step, &seed) {
            self.contest.led = round;
            let proposed = self.propose(step, round, seed);
            step.report(proposed);
        }
    }

    /// SP-18 and SP-27: an overdue round's producer may need a lock, or may have the block.
    fn greet(&self, step: &mut Step, producer: Option<PublicKey>) {
        if producer.is_some_and(|producer| producer != self.key) {
            let height = self.next_height();
            let lock = self.votes.record().lock_at(height).cloned();
            step.send(producer, lock.map_or(Message::Fetch { height }, Message::Prepared));
        }
    }

    /// SP-11: the latest round that drew this node, is still open, and has not been used.
    fn own_round(&self, step: &Step, seed: &Seed) -> Option<u32> {
        let (params, current) = (self.chain.network.params, self.judge().round_at(step.now));
        let window = i64::from(params.creation_window) + i64::from(params.tolerance);
        let is_open = |&round: &u32| {
            (round == current || !self.chain.rules.locking)
                && (0..window).contains(&step.now.saturating_sub(self.proposal_time(round)))
        };
        let mut open = (self.contest.led.saturating_add(1)..=current).rev().take_while(is_open);
        open.find(|&round| self.chain.tip().producer(seed, round) == Some(self.key))
    }

    pub(super) fn highest_lock(&self) -> Option<&Certified> {
        let own = self.votes.record().lock_at(self.next_height());
        own.into_iter().chain(&self.contest.shown).max_by_key(|lock| lock.certificate.round)
    }

    fn propose(&mut self, step: &mut Step, round: u32, seed: Seed) -> Result<(), Refusal> {
        let (candidate, certificate) = match self.highest_lock().cloned() {
            Some(lock) => (lock.candidate, Some(lock.certificate)),
            None => (self.judge().compose(step.now, self.key, seed, self.payload()?), None),
        };
        let until = step.now.saturating_add(self.chain.network.params.collection_window.into());
        let collection =
            Collection { round, candidate: candidate.clone(), until, votes: BTreeMap::new() };
        if self.chain.rules.locking {
            // The others may still find the offer timely, and a late one needs no bar to be reported.
            match self.on_offer(step, self.key, round, candidate.clone(), certificate.clone()) {
                Err(Refusal::DoubtedClock) => {}
                outcome => outcome?,
            }
            step.send(None, Message::Offer { round, candidate, certificate });
        } else {
            self.vet(step, &candidate)?;
            self.cosign(step, &candidate.header, self.key)?;
        }
        self.contest.collection = Some(collection);
        Ok(())
    }

    /// SP-12.
    fn payload(&self) -> Result<Payload, Refusal> {
        let judge = self.judge();
        let reference =
            judge.network.params.reference(judge.parent.reference, self.main.tip().unwrap_or(0));
        let checkpoint = self.main.get(reference).ok_or(Refusal::LacksMainBlock)?.checkpoint;
        let stored = self.chain.stored().iter();
        let published = stored.flat_map(|stored| &stored.block.candidate.payload.manifests);
        let held = self.main.snapshots.range(..=reference).map(|(_, manifest)| manifest);
        let manifests = held
            .filter(|held| published.clone().all(|known| known.height != held.height))
            .map(|held| Manifest { spine_height: self.next_height(), ..held.clone() })
            .collect();
        Ok(Payload { checkpoint, key_changes: self.main.key_changes(&judge, reference), manifests })
    }

    pub(super) fn on_own_vote(&mut self, step: &mut Step, vote: Vote) -> Result<(), Refusal> {
        if let Some(Collection { candidate, .. }) = &self.contest.collection
            && !self.chain.rules.locking
            && (vote.phase, vote.digest) == (Phase::Cosign, candidate.header.digest())
        {
            let (candidate, signature) = (candidate.clone(), vote.signature);
            step.send(None, Message::Propose { candidate, signature });
        }
        self.on_vote(step, self.key, vote)
    }

    /// SP-28.
    pub(super) fn on_vote(
        &mut self,
        step: &mut Step,
        from: PublicKey,
        vote: Vote,
    ) -> Result<(), Refusal> {
        let (judge, Vote { phase, digest, signature, .. }) = (self.judge(), vote);
        let open = self.contest.collection.as_ref().filter(|open| step.now <= open.until);
        let open = open.ok_or(Refusal::Unexpected)?;
        let header = &open.candidate.header;
        let (is_wanted, round) = match phase {
            Phase::Prepare | Phase::Commit => (judge.rules.locking, open.round),
            Phase::Provisional => (judge.rules.provisional_fallback && judge.is_late(header), 0),
            Phase::Cosign | Phase::Refuse => (true, 0),
        };
        require(
            is_wanted && (vote.round, digest) == (round, header.digest()),
            Refusal::Unexpected,
        )?;
        self.verify(&from, &judge.ballot(phase, round, header), &signature)?;

        let bar = judge.bar(phase, header);
        let open = self.contest.collection.as_mut().ok_or(Refusal::Unexpected)?;
        let votes = open.votes.entry(phase).or_default();
        if votes.len() >= bar || votes.insert(from, signature).is_some() || votes.len() < bar {
            return Ok(());
        }
        let signatures = Signatures(votes.clone().into_iter().collect());
        let candidate = open.candidate.clone();
        let message = match phase {
            Phase::Prepare | Phase::Commit => {
                let certified =
                    Certified { candidate, certificate: Certificate { round, signatures } };
                if phase == Phase::Prepare {
                    Message::Prepared(certified)
                } else {
                    Message::Committed(certified)
                }
            }
            Phase::Provisional => Message::Provisional(Block { candidate, signatures }),
            Phase::Cosign | Phase::Refuse => Message::Blocks(vec![Block { candidate, signatures }]),
        };
        step.send(None, message.clone());
        self.receive(step, self.key, message)
    }
}
