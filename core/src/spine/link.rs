//! The checks of a block that need only its parent.

use alloc::{collections::BTreeSet, vec::Vec};

use super::{
    Ballot, Block, Candidate, Header, KeyAction, Network, Payload, Phase, Refusal, Rules, Seconds,
    Seed, Signatures, Totals, draw, refusal::require,
};
use crate::{
    bytes::Hash,
    ed25519::{PublicKey, Verifier},
};

/// All that a block's children are judged by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    /// On the spine.
    pub height: u32,
    /// By which a child names it.
    pub hash: Hash,
    /// Its header's time.
    pub timestamp: Seconds,
    /// The main height of its checkpoint.
    pub reference: u32,
    /// SP-21, summed from the genesis.
    pub difficulty: u64,
    /// SP-13: the signer list after its key changes, in ascending order.
    pub seats: Vec<PublicKey>,
    /// SP-29: the seats in the order of their turns. It is empty where the lottery draws.
    pub queue: Vec<PublicKey>,
}

impl Link {
    /// That of the network's first block.
    pub fn genesis(network: &Network) -> Self {
        let seats = network.signers.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
        let (hash, timestamp) = (network.genesis, network.genesis_time);
        Self { height: 0, hash, timestamp, reference: 0, difficulty: 0, seats, queue: Vec::new() }
    }

    /// That of a child.
    pub fn after(&self, rules: Rules, child: &Block) -> Self {
        let Candidate { height, header, difficulty, payload } = &child.candidate;
        let mut seats: BTreeSet<_> = self.seats.iter().copied().collect();
        let mut queue = if self.queue.is_empty() { self.seats.clone() } else { self.queue.clone() };
        let served = queue.iter().position(|seat| *seat == header.producer).map_or(0, |at| at + 1);
        queue.rotate_left(served);
        for change in &payload.key_changes {
            match change.action {
                // At the back, or a producer could follow itself under a key of its choice.
                KeyAction::Add => queue.extend(seats.insert(change.key).then_some(change.key)),
                KeyAction::Remove => {
                    seats.remove(&change.key);
                    queue.retain(|seat| *seat != change.key);
                }
            }
        }
        Self {
            height: *height,
            hash: child.hash(rules),
            timestamp: header.timestamp,
            reference: payload.checkpoint.height,
            difficulty: *difficulty,
            seats: seats.into_iter().collect(),
            queue: if rules.take_turns { queue } else { Vec::new() },
        }
    }

    /// Whether the key is on the signer list.
    pub fn seats(&self, key: &PublicKey) -> bool {
        self.seats.binary_search(key).is_ok()
    }

    /// SP-10 and SP-29: who may produce its child in this round.
    pub fn producer(&self, seed: &Seed, round: u32) -> Option<PublicKey> {
        let place = (round.saturating_sub(1) as usize).checked_rem(self.queue.len());
        place.map(|place| self.queue[place]).or_else(|| self.by_lot(seed, round))
    }

    fn by_lot(&self, seed: &Seed, round: u32) -> Option<PublicKey> {
        draw(seed, round, self.seats.len()).map(|index| self.seats[index])
    }

    /// How long after this block that time is.
    pub fn gap(&self, time: Seconds) -> Seconds {
        time.saturating_sub(self.timestamp)
    }
}

/// A parent, with the rules by which its children are judged.
#[derive(Clone, Copy, Debug)]
pub struct Judge<'a> {
    /// The network's parameters.
    pub network: &'a Network,
    /// The rule set.
    pub rules: Rules,
    /// The block whose children are judged.
    pub parent: &'a Link,
}

impl Judge<'_> {
    /// SP-11: the round that runs at this time.
    pub fn round_at(&self, time: Seconds) -> u32 {
        self.network.params.round_at(self.parent.gap(time))
    }

    /// SP-8.
    pub fn is_late(&self, header: &Header) -> bool {
        self.network.params.is_late(self.parent.gap(header.timestamp))
    }

    /// How many signatures of this kind the header needs.
    pub fn bar(&self, phase: Phase, header: &Header) -> usize {
        let (params, seats) = (&self.network.params, self.parent.seats.len());
        let bar = params.bar(self.rules, seats, self.parent.gap(header.timestamp));
        match phase {
            Phase::Cosign | Phase::Prepare | Phase::Commit => bar,
            Phase::Provisional => params.fallback_bar(self.rules, seats),
            Phase::Refuse => seats.saturating_sub(bar) + 1,
        }
    }

    /// SP-21: a child's cumulative difficulty. `None` if no round so far was its producer's.
    pub fn difficulty(&self, header: &Header) -> Option<u64> {
        // The lottery comes first, so that blocks from before `take_turns` keep their difficulty.
        let round = self
            .last_round(header, Link::by_lot)
            .or_else(|| self.last_round(header, Link::producer))?;
        Some(self.parent.difficulty.saturating_add(1_000_000 / u64::from(round)))
    }

    /// The last round, up to the header's own, that this draw gives to its producer.
    pub(super) fn last_round(
        &self,
        header: &Header,
        draw: fn(&Link, &Seed, u32) -> Option<PublicKey>,
    ) -> Option<u32> {
        // A seat comes up once in n rounds, which ends the search soon. An outsider never would.
        let rounds =
            if self.parent.seats(&header.producer) { self.round_at(header.timestamp) } else { 0 };
        (1..=rounds)
            .rev()
            .find(|&round| draw(self.parent, &header.seed, round) == Some(header.producer))
    }

    /// A child with this content. Its difficulty is 0 if its producer has not been drawn.
    pub fn compose(
        &self,
        timestamp: Seconds,
        producer: PublicKey,
        seed: Seed,
        payload: Payload,
    ) -> Candidate {
        let (payload_hash, payload_length) = payload.summary();
        let (version, totals, previous) = (1, Totals::ZERO, self.parent.hash);
        let header = Header {
            version,
            timestamp,
            totals,
            payload_length,
            payload_hash,
            producer,
            seed,
            previous,
        };
        let difficulty = self.difficulty(&header).unwrap_or(0);
        Candidate { height: self.parent.height.saturating_add(1), header, difficulty, payload }
    }

    /// Whether the candidate claims this parent.
    pub fn is_child(&self, candidate: &Candidate) -> bool {
        Some(candidate.height) == self.parent.height.checked_add(1)
            && candidate.header.previous == self.parent.hash
    }

    /// SP-19 and SP-21.
    pub fn check_form(&self, candidate: &Candidate) -> Result<(), Refusal> {
        let (Candidate { height, header, payload, .. }, params) = (candidate, self.network.params);
        require(self.is_child(candidate), Refusal::UnknownParent)?;
        let summary = (header.payload_hash, header.payload_length);
        require(payload.summary() == summary, Refusal::WrongPayload)?;
        require(header.totals == Totals::ZERO, Refusal::HasTransactions)?;
        let spacing = i64::from(params.period) - i64::from(params.tolerance);
        require(self.parent.gap(header.timestamp) >= spacing, Refusal::TooSoon)?;
        require(payload.checkpoint.height >= self.parent.reference, Refusal::ReferenceGoesBack)?;
        require(!self.rules.checked_fields || payload.is_framed(*height), Refusal::Misframed)?;
        let difficulty = self.difficulty(header).ok_or(Refusal::NotDrawn)?;
        require(candidate.difficulty == difficulty, Refusal::WrongDifficulty)
    }

    /// What a seat signs to say this of a child's header.
    pub fn ballot(&self, phase: Phase, round: u32, header: &Header) -> Ballot {
        Ballot { phase, height: self.parent.height.saturating_add(1), round, header: *header }
    }

    /// SP-20.
    pub fn check_signatures(
        &self,
        ballot: &Ballot,
        signatures: &Signatures,
        verifier: &impl Verifier,
    ) -> Result<(), Refusal> {
        let Ballot { phase, header, .. } = ballot;
        let message = ballot.message(self.network.main_genesis);
        let count = signatures.count(&self.parent.seats, &message, verifier);
        require(count.map_err(|bad| bad.reason)? >= self.bar(*phase, header), Refusal::BelowBar)?;
        // A locked header must be able to finish after its producer has failed.
        let needs_producer = *phase == Phase::Cosign && !self.rules.locking;
        require(!needs_producer || signatures.has(&header.producer), Refusal::ProducerMissing)
    }
}
