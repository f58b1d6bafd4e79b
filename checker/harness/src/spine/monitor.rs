//! Watches one node's inputs and outputs, and asks the spec's guards about each signature and
//! each stored block.

use std::collections::BTreeSet;

use quorate_checker::{Marks, Witness};
use quorate_core::{
    bytes::Hash,
    ed25519::{PublicKey, Strictness, Verifier},
    spine::{
        Alarm, Ballot, Block, Candidate, Certificate, Certified, Header, Link, Message, Output,
        Payload, Phase, Refusal, Seconds, Signatures,
    },
};
use quorate_spec::{
    Node, NodeSet,
    spine::{self as spec, Seat, guards},
};

use super::Fixture;

pub(super) const SEALED: Witness = Witness::new(0, "an honest producer seals a block");
pub(super) const FINISHED: Witness = Witness::new(1, "a node stores a block at the last height");
pub(super) const SECOND_REFUSED: Witness = Witness::new(2, "a seat refuses a second header");
pub(super) const LOCK_HOLDS: Witness = Witness::new(3, "a lock makes a seat refuse a header");
pub(super) const LOCK_YIELDS: Witness = Witness::new(4, "a newer certificate moves a locked seat");
pub(super) const LATE: Witness = Witness::new(5, "a node takes a late block with the fallback bar");
pub(super) const OUTSIDER: Witness = Witness::new(6, "a replaced key's signature is refused");
pub(super) const RESTARTED: Witness = Witness::new(7, "a seat restarts after it has voted");

pub(super) fn abstract_phase(phase: Phase) -> spec::Phase {
    match phase {
        Phase::Prepare => spec::Phase::Prepare,
        Phase::Commit => spec::Phase::Commit,
        Phase::Cosign => spec::Phase::Cosign,
        Phase::Provisional => spec::Phase::Provisional,
        Phase::Refuse => spec::Phase::Refuse,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Monitor {
    /// The node's spine, from the genesis.
    links: Vec<Link>,
    /// The greatest height at which it has signed, and what it signed there.
    height: u32,
    seat: Seat<Header>,
    /// Who has told it that they refuse which header.
    refusals: BTreeSet<(Header, Node)>,
    /// Every header that it has ever taken as validly co-signed, with its height.
    pub(super) accepted: BTreeSet<(u32, Hash)>,
    /// It has stored a block with fewer signatures than the full bar.
    pub(super) stored_thin: bool,
    /// Its first departure from the spec.
    pub(super) fault: Option<&'static str>,
}

/// One input, and all that followed from it.
pub(super) struct Sight<'a> {
    pub(super) fixture: &'a Fixture,
    pub(super) now: Seconds,
    pub(super) main_tip: u32,
    pub(super) received: Option<&'a (PublicKey, Message)>,
    pub(super) outputs: &'a [Output],
}

fn ensure(condition: bool, fault: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(fault) }
}

impl Sight<'_> {
    /// Each candidate that came or went with this header, and any certificate beside it.
    fn showings(
        &self,
        header: &Header,
    ) -> impl Iterator<Item = (&Candidate, Option<(Phase, &Certificate)>)> {
        let sent = self.outputs.iter().filter_map(|output| match output {
            Output::Send { message, .. } => Some(message),
            _ => None,
        });
        let messages = self.received.map(|(_, message)| message).into_iter().chain(sent);
        let showings = messages.filter_map(|message| match message {
            Message::Propose { candidate, .. } => Some((candidate, None)),
            Message::Offer { candidate, certificate, .. } => {
                Some((candidate, certificate.as_ref().map(|one| (Phase::Prepare, one))))
            }
            Message::Prepared(Certified { candidate, certificate }) => {
                Some((candidate, Some((Phase::Prepare, certificate))))
            }
            Message::Committed(Certified { candidate, certificate }) => {
                Some((candidate, Some((Phase::Commit, certificate))))
            }
            _ => None,
        });
        showings.filter(move |(candidate, _)| candidate.header == *header)
    }

    /// The distinct seats of the parent's list whose signatures verify.
    fn support(&self, parent: &Link, ballot: Ballot, signatures: &Signatures) -> usize {
        let forge = &self.fixture.forge;
        let (seats, message) =
            (forge.seats(parent.reference), ballot.message(forge.network.main_genesis));
        let valid = signatures
            .0
            .iter()
            .filter(|(key, one)| forge.keys.verify(Strictness::Strict, key, &message, one));
        let signers =
            valid.filter_map(|(key, _)| forge.node(key)).filter(|&node| seats.contains(node));
        signers.collect::<NodeSet>().len()
    }

    /// The newest round in which this step shows a bar of such votes for the header, or 0.
    fn certified(&self, parent: &Link, phase: Phase, ballot: Ballot) -> u32 {
        let certificates = self.showings(&ballot.header).filter_map(|(_, certificate)| certificate);
        let valid = certificates.filter(|&(kind, Certificate { round, signatures })| {
            let support =
                self.support(parent, Ballot { phase, round: *round, ..ballot }, signatures);
            let is_own_round = ballot.phase == Phase::Prepare && *round >= ballot.round;
            kind == phase
                && !is_own_round
                && support >= self.fixture.bar(parent, ballot.header.timestamp)
        });
        valid.map(|(_, certificate)| certificate.round).max().unwrap_or(0)
    }

    fn is_true(
        &self,
        parent: &Link,
        Candidate { height, header, payload, .. }: &Candidate,
    ) -> bool {
        let forge = &self.fixture.forge;
        let truth = forge.payload(*height, parent.reference, payload.checkpoint.height);
        payload.summary() == (header.payload_hash, header.payload_length)
            && header.seed == forge.seed(parent.reference)
            && payload.checkpoint.height >= parent.reference
            && payload.manifests.iter().all(|one| one.derived_id() == forge.snapshot().id)
            && *payload == Payload { manifests: payload.manifests.clone(), ..truth }
    }

    /// SP-14 and SP-15.
    fn check_vetted(&self, parent: &Link, header: &Header) -> Result<(), &'static str> {
        let forge = &self.fixture.forge;
        ensure(guards::is_fresh(self.now - header.timestamp), "It signs a stale header (SP-14).")?;
        let last = forge.judge(parent).round_at(header.timestamp);
        let mut rounds = (if forge.rules.locking { last } else { 1 }..=last).rev();
        let drawn = rounds.any(|round| forge.key(forge.producer(parent, round)) == header.producer);
        ensure(drawn, "It signs for a producer that was not drawn (SP-11).")?;
        let is_deep = |one: &Candidate| {
            one.payload.checkpoint.height + forge.network.params.depth <= self.main_tip
        };
        // A producer that may not co-sign its own late header shows it to nobody.
        let mut shown = self.showings(header).map(|(candidate, _)| candidate).peekable();
        let is_unsent = shown.peek().is_none() && self.received.is_none();
        ensure(
            is_unsent || shown.any(|one| self.is_true(parent, one) && is_deep(one)),
            "It signs content that it has not checked (SP-15).",
        )
    }
}

impl Monitor {
    pub(super) fn new(genesis: Link) -> Self {
        Self {
            links: vec![genesis],
            height: 0,
            seat: Seat::default(),
            refusals: BTreeSet::new(),
            accepted: BTreeSet::new(),
            stored_thin: false,
            fault: None,
        }
    }

    pub(super) fn tip(&self) -> &Link {
        self.links.last().expect("the genesis stays")
    }

    pub(super) fn has_voted(&self) -> bool {
        self.height > 0
    }

    pub(super) fn watch(&mut self, sight: &Sight) -> Marks {
        self.note_refusal(sight);
        let mut marks = 0;
        for output in sight.outputs {
            let judged = match output {
                Output::Sign { request, message } => {
                    let is_as_named = *message
                        == request.ballot.message(sight.fixture.forge.network.main_genesis);
                    ensure(is_as_named, "It signs other bytes than it names (SP-26).")
                        .and_then(|()| self.signs(sight, request.ballot))
                }
                Output::Store { block, .. } => self.stores(sight, block),
                Output::Provisional(block) => self.reports(sight, block),
                Output::Halted(Alarm::Conflict { rival, .. }) => {
                    self.accepted.insert((rival.candidate.height, rival.candidate.header.digest()));
                    Ok(0)
                }
                Output::Send { to: None, message: Message::Blocks(_) } => Ok(SEALED.mark),
                Output::Refused(Refusal::Promised | Refusal::AlreadyVoted) => {
                    Ok(SECOND_REFUSED.mark)
                }
                Output::Refused(Refusal::Locked) => Ok(LOCK_HOLDS.mark),
                Output::Refused(Refusal::Outsider) if self.links.len() > 1 => Ok(OUTSIDER.mark),
                _ => Ok(0),
            };
            match judged {
                Ok(seen) => marks |= seen,
                Err(fault) => drop(self.fault.get_or_insert(fault)),
            }
        }
        marks
    }

    fn note_refusal(&mut self, sight: &Sight) {
        let Some((from, Message::Vote(vote))) = sight.received else { return };
        for &header in self.seat.signed.iter().filter(|_| vote.phase == Phase::Refuse) {
            let ballot = Ballot { phase: Phase::Refuse, height: self.height, round: 0, header };
            if sight.support(self.tip(), ballot, &Signatures(vec![(*from, vote.signature)])) == 1 {
                self.refusals.extend(sight.fixture.forge.node(from).map(|node| (header, node)));
            }
        }
    }

    fn signs(&mut self, sight: &Sight, ballot: Ballot) -> Result<Marks, &'static str> {
        let (Ballot { phase, height, round, header }, fixture) = (ballot, sight.fixture);
        let (parent, rules) = (self.tip().clone(), fixture.forge.rules);
        let extends = (height, header.previous) == (parent.height + 1, parent.hash);
        ensure(extends && height >= self.height, "It signs beside its last stored block (SP-19).")?;
        if phase == Phase::Provisional {
            let is_due = rules.provisional_fallback && fixture.is_late(&parent, header.timestamp);
            ensure(is_due, "It signs provisionally before the fallback (SP-9).")?;
            return sight.check_vetted(&parent, &header).map(|()| 0);
        }
        if height > self.height {
            (self.height, self.seat, self.refusals) = (height, Seat::default(), BTreeSet::new());
        }
        let is_in_round =
            rules.locking && round == fixture.forge.judge(&parent).round_at(sight.now);
        let mut marks = 0;
        match phase {
            Phase::Prepare => {
                let certified = sight.certified(&parent, Phase::Prepare, ballot);
                if certified == 0 {
                    sight.check_vetted(&parent, &header)?;
                }
                let may = is_in_round && guards::may_prepare(&self.seat, round, &header, certified);
                ensure(may, "It prepares against its lock or its last vote (SP-18).")?;
                marks =
                    self.seat.lock.filter(|lock| lock.1 != header).map_or(0, |_| LOCK_YIELDS.mark);
            }
            Phase::Commit => {
                let is_prepared =
                    is_in_round && sight.certified(&parent, Phase::Prepare, ballot) == round;
                let may = is_prepared && guards::may_commit(&self.seat, round, &header);
                ensure(may, "It commits without this round's prepare certificate (SP-18).")?;
            }
            Phase::Cosign => {
                if rules.locking {
                    let is_committed = sight.certified(&parent, Phase::Commit, ballot) > 0;
                    ensure(is_committed, "It co-signs without a commit certificate (SP-18).")?;
                } else {
                    sight.check_vetted(&parent, &header)?;
                }
                let released = |own: &Header| {
                    let refusers =
                        self.refusals.iter().filter(|(refused, _)| refused == own).count();
                    let needed = guards::refusals_needed(
                        parent.seats.len(),
                        fixture.bar(&parent, own.timestamp),
                    );
                    let age = sight.now - own.timestamp;
                    guards::is_released(
                        rules,
                        age > 0 && !guards::is_fresh(age),
                        refusers >= needed,
                    )
                };
                ensure(
                    guards::may_cosign(&self.seat, &header, released),
                    "It breaks its promise (SP-16).",
                )?;
            }
            _ => ensure(
                guards::may_refuse(rules, &self.seat),
                "It refuses after it has signed (SP-17).",
            )?,
        }
        self.seat.sign(abstract_phase(phase), round, header);
        Ok(marks)
    }

    fn stores(&mut self, sight: &Sight, block: &Block) -> Result<Marks, &'static str> {
        let (Block { candidate, signatures }, fixture) = (block, sight.fixture);
        let (&Candidate { height, header, .. }, rules) = (candidate, fixture.forge.rules);
        self.accepted.insert((height, header.digest()));
        let parent = self.links.get((height as usize).wrapping_sub(1)).cloned();
        let parent = parent.filter(|parent| parent.hash == header.previous);
        let parent = parent.ok_or("It stores a block without its parent (SP-19).")?;
        let undone = self.links.split_off(height as usize);
        self.links.push(parent.after(rules, block));
        let support = sight.support(
            &parent,
            Ballot { phase: Phase::Cosign, height, round: 0, header },
            signatures,
        );
        let is_thin = support < fixture.full_bar(&parent);
        self.stored_thin |= is_thin;
        ensure(undone.is_empty() || !rules.final_checkpoints, "It undoes a block (SP-23).")?;
        ensure(
            support >= fixture.bar(&parent, header.timestamp),
            "It stores a block below the bar (SP-20).",
        )?;
        ensure(sight.is_true(&parent, candidate), "It stores false content (SP-22).")?;
        let seats = self.tip().seats.iter().filter_map(|key| fixture.forge.node(key));
        let is_listed = seats.collect::<NodeSet>() == fixture.forge.seats(self.tip().reference);
        ensure(is_listed, "Its signer list is not the registry's (SP-13).")?;
        let is_last = height == u32::from(fixture.settings.heights);
        Ok(LATE.when(is_thin) | FINISHED.when(is_last))
    }

    fn reports(
        &self,
        sight: &Sight,
        Block { candidate, signatures }: &Block,
    ) -> Result<Marks, &'static str> {
        let (&Candidate { height, header, .. }, parent) = (candidate, self.tip());
        let support = sight.support(
            parent,
            Ballot { phase: Phase::Provisional, height, round: 0, header },
            signatures,
        );
        let is_due = sight.fixture.is_late(parent, header.timestamp)
            && support >= sight.fixture.fallback_bar(parent);
        ensure(is_due, "It reports a provisional block that is early or too thin (SP-9).")
            .map(|()| LATE.mark)
    }
}
