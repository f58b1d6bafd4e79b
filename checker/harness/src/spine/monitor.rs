//! Watches one node's inputs and outputs, and asks the spec's guards about each signature and
//! each stored block.

use std::collections::BTreeSet;

use quorate_checker::{Marks, Witness};
use quorate_core::{
    Millis,
    bytes::Hash,
    ed25519::{PublicKey, Strictness, Verifier},
    spine::{
        Alarm, Ballot, Block, Candidate, Certificate, Header, Input, Judge, KeyAction, Link,
        Message, Network, Node, Output, Phase, Record, Refusal, Rules, Seconds, Signatures,
    },
};
use quorate_spec::spine::{
    self as spec, Seat, guards,
    property::{FULL_BAR, REFINEMENT},
};

use super::{
    fixture::{bar, full_bar, is_late},
    main_chain::MainChain,
    written::Written,
};
use crate::{Breaches, Follows};

pub(super) const SEALED: Witness = Witness::new(0, "an honest producer seals a block");
pub(super) const FINISHED: Witness = Witness::new(1, "a node stores a block at the last height");
pub(super) const SECOND_REFUSED: Witness = Witness::new(2, "a seat refuses a second header");
pub(super) const LOCK_HOLDS: Witness = Witness::new(3, "a lock makes a seat refuse a header");
pub(super) const LOCK_YIELDS: Witness = Witness::new(4, "a newer certificate moves a locked seat");
pub(super) const LATE: Witness = Witness::new(5, "a node takes a late block with the fallback bar");
pub(super) const OUTSIDER: Witness = Witness::new(6, "a replaced key's signature is refused");
pub(super) const RESTARTED: Witness = Witness::new(7, "a seat restarts after it has voted");

pub fn abstract_phase(phase: Phase) -> spec::Phase {
    match phase {
        Phase::Prepare => spec::Phase::Prepare,
        Phase::Commit => spec::Phase::Commit,
        Phase::Cosign => spec::Phase::Cosign,
        Phase::Provisional => spec::Phase::Provisional,
        Phase::Refuse => spec::Phase::Refuse,
    }
}

/// Judges `refinement` and `full_bar` for one node, from the node's steps alone. It holds the node
/// to the source's share of seats and window of freshness, whatever the network's figures are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Monitor<V> {
    pub breaches: Breaches,
    /// Every header that the node has ever taken as validly co-signed: its height and digest.
    pub accepted: BTreeSet<(u32, Hash)>,
    network: Network,
    rules: Rules,
    key: PublicKey,
    verifier: V,
    main: MainChain,
    /// The node's spine, from the genesis.
    links: Vec<Link>,
    /// The greatest height at which it has signed, and what it signed there.
    height: u32,
    seat: Seat<Header>,
    /// Who has told it that they refuse which header.
    refusals: BTreeSet<(Header, PublicKey)>,
    durable: Written,
    writing: Option<Written>,
    /// Those of this step, and of the earlier ones whose votes may still wait for the disk.
    occasions: Vec<Occasion>,
    /// SP-30: the last offer that it has put off for want of main blocks.
    put_off: Option<Message>,
    /// What it has signed provisionally at this height, since it last started or its clock went back.
    provisional: BTreeSet<Header>,
    /// The time of the last step since the first of those.
    now: Seconds,
    has_halted: bool,
}

/// A moment at which the node may have decided to vote. The signature follows the write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Occasion {
    now: Seconds,
    parent: Link,
    /// `None` for the node's own, which it may show only once it has signed it.
    header: Option<Header>,
    is_vouched_for: bool,
    /// The phase and round of a valid certificate that came with the header.
    certificate: Option<(Phase, u32)>,
}

/// The rule that is broken and how, or else the witnesses that were reached.
type Judged<T = Marks> = Result<T, (&'static str, &'static str)>;

fn ensure(condition: bool, rule: &'static str, what: &'static str) -> Judged<()> {
    if condition { Ok(()) } else { Err((rule, what)) }
}

/// The candidate that a message asks for a vote on, and any certificate beside it.
fn shown(message: &Message) -> Option<(&Candidate, Option<(Phase, &Certificate)>)> {
    Some(match message {
        Message::Propose { candidate, .. } => (candidate, None),
        Message::Offer { candidate, certificate, .. } => {
            (candidate, certificate.as_ref().map(|one| (Phase::Prepare, one)))
        }
        Message::Prepared(one) => (&one.candidate, Some((Phase::Prepare, &one.certificate))),
        Message::Committed(one) => (&one.candidate, Some((Phase::Commit, &one.certificate))),
        _ => return None,
    })
}

impl<V: Verifier> Follows for Monitor<V> {
    type Machine = Node<V>;

    fn follow(&mut self, now: Millis, input: &Input, outputs: &[Output]) -> bool {
        self.watch(now, input, outputs);
        true
    }

    fn breaches(&self) -> &Breaches {
        &self.breaches
    }
}

impl<V: Verifier> Monitor<V> {
    /// For a node with this key, at its first start.
    pub fn new(network: Network, rules: Rules, key: PublicKey, verifier: V) -> Self {
        Self {
            breaches: Breaches::default(),
            accepted: BTreeSet::new(),
            links: vec![Link::genesis(&network)],
            network,
            rules,
            key,
            verifier,
            main: MainChain::default(),
            height: 0,
            seat: Seat::default(),
            refusals: BTreeSet::new(),
            durable: Written::default(),
            writing: None,
            occasions: Vec::new(),
            put_off: None,
            provisional: BTreeSet::new(),
            now: 0,
            has_halted: false,
        }
    }

    /// The node starts again from this record. It is still held to all that it has signed.
    pub fn restart(&mut self, record: &Record) -> Marks {
        (self.main, self.durable, self.writing) = (MainChain::default(), Written::of(record), None);
        self.links.truncate(1);
        self.occasions.clear();
        self.provisional.clear();
        (self.put_off, self.has_halted) = (None, self.durable.alarm.is_some());
        RESTARTED.when(self.height > 0)
    }

    /// The node's spine, from the genesis.
    pub(super) fn links(&self) -> &[Link] {
        &self.links
    }

    pub(super) fn has_halted(&self) -> bool {
        self.has_halted
    }

    pub(super) fn tip(&self) -> &Link {
        self.links.last().expect("the genesis stays")
    }

    /// Judges one step, and returns the witnesses that it reached.
    pub fn watch(&mut self, now: Millis, input: &Input, outputs: &[Output]) -> Marks {
        let now = (now / 1_000).cast_signed();
        self.main.follow(input, outputs);
        if now < self.now {
            self.provisional.clear();
        }
        match input {
            Input::Message { message: offer @ Message::Offer { .. }, .. }
                if self.rules.recent_reference
                    && matches!(
                        outputs,
                        [Output::Refused(Refusal::LacksMainBlock | Refusal::TooShallow)]
                    ) =>
            {
                self.put_off = Some(offer.clone());
            }
            Input::Persisted { durable } => {
                self.writing
                    .take()
                    .filter(|_| *durable)
                    .into_iter()
                    .for_each(|one| self.durable = one);
            }
            Input::Message { from, message: Message::Vote(vote) }
                if vote.phase == Phase::Refuse =>
            {
                self.note_refusal(Signatures(vec![(*from, vote.signature)]));
            }
            _ => {}
        }
        let is_vote = |output: &Output| matches!(output, Output::Persist(_) | Output::Sign { .. });
        if self.writing.is_some() || outputs.iter().any(is_vote) {
            self.note_occasions(now, input, outputs);
        }
        let mut marks = 0;
        for output in outputs {
            match self.judge_output(output) {
                Ok(seen) => marks |= seen,
                Err((rule, what)) => self.breaches.require(false, REFINEMENT, rule, what),
            }
            // One that has waited for the disk may be from before the clock was set back.
            if let Output::Sign { request, .. } = output
                && request.ballot.phase == Phase::Provisional
                && self.rules.take_turns
                && !matches!(input, Input::Persisted { .. })
            {
                self.provisional.insert(request.ballot.header);
            }
        }
        let is_recorded = self.writing.is_some() || self.durable.alarm.is_some();
        let has_failed = *input == Input::Persisted { durable: false };
        let is_kept = !self.has_halted || is_recorded || has_failed;
        self.breaches.require(is_kept, REFINEMENT, "SP-32", "halts, and does not record it");
        if !self.provisional.is_empty() {
            self.now = now;
        }
        if let Input::Blocks(blocks) = input
            && !self.has_halted
        {
            let is_back = blocks.last().is_none_or(|one| one.hash(self.rules) == self.tip().hash);
            // SP-24: a forgery whose check has waited for the pin is refused now.
            let is_forgery = !self.is_anchored()
                && blocks.get(self.tip().height as usize).is_some_and(|next| {
                    !self.main.bears_out(self.judge(self.tip()), &next.candidate)
                });
            let what = "does not take back its own blocks after a restart";
            self.breaches.require(is_back || is_forgery, REFINEMENT, "SP-19", what);
        }
        self.occasions.retain(|_| self.writing.is_some());
        marks
    }

    fn is_anchored(&self) -> bool {
        self.network.pin.is_none_or(|pin| self.links.iter().any(|one| one.hash == pin.hash))
    }

    fn judge<'a>(&'a self, parent: &'a Link) -> Judge<'a> {
        Judge { network: &self.network, rules: self.rules, parent }
    }

    /// The distinct seats of the parent's list whose signatures verify.
    fn support(
        &self,
        parent: &Link,
        (phase, round): (Phase, u32),
        header: &Header,
        signatures: &Signatures,
    ) -> usize {
        let message =
            self.judge(parent).ballot(phase, round, header).message(self.network.main_genesis);
        let valid = signatures.0.iter().filter(|(key, signature)| {
            parent.seats(key) && self.verifier.verify(Strictness::Strict, key, &message, signature)
        });
        valid.map(|(key, _)| key).collect::<BTreeSet<_>>().len()
    }

    fn note_refusal(&mut self, refusal: Signatures) {
        let unsigned =
            self.occasions.iter().filter_map(|one| one.header).chain(self.durable.promise);
        for header in self.seat.signed.iter().copied().chain(unsigned) {
            if self.support(self.tip(), (Phase::Refuse, 0), &header, &refusal) == 1 {
                self.refusals.insert((header, refusal.0[0].0));
            }
        }
    }

    fn note_occasions(&mut self, now: Seconds, input: &Input, outputs: &[Output]) {
        let (parent, judge) = (self.tip(), self.judge(self.tip()));
        let occasion = |header, is_vouched_for, certificate| Occasion {
            now,
            parent: parent.clone(),
            header,
            is_vouched_for,
            certificate,
        };
        let received = match input {
            Input::Message { message, .. } => Some(message),
            Input::MainBlock(_) => self.put_off.as_ref(),
            _ => None,
        };
        let sent = outputs.iter().filter_map(|output| match output {
            Output::Send { message, .. } => Some(message),
            _ => None,
        });
        let children =
            received.into_iter().chain(sent).filter_map(shown).filter(|one| judge.is_child(one.0));
        let showings = children.map(|(candidate, certificate)| {
            let header = candidate.header;
            let valid = certificate.filter(|&(phase, Certificate { round, signatures })| {
                self.support(parent, (phase, *round), &header, signatures)
                    >= bar(judge, phase, header.timestamp)
            });
            let certificate = valid.map(|(phase, one)| (phase, one.round));
            occasion(Some(header), self.main.vouches_for(judge, candidate), certificate)
        });
        let own = (*input == Input::Timer).then(|| occasion(None, true, None));
        let new: Vec<_> = showings.chain(own).collect();
        self.occasions.extend(new);
    }

    fn judge_output(&mut self, output: &Output) -> Judged {
        let acts = matches!(output, Output::Sign { .. } | Output::Store { .. });
        ensure(!self.has_halted || !acts, "SP-32", "goes on after it has halted")?;
        self.has_halted |= matches!(output, Output::Halted(_));
        Ok(match output {
            Output::Persist(record) => {
                self.writing = Some(Written::of(record));
                0
            }
            Output::Sign { request, message } => {
                let is_as_named = *message == request.ballot.message(self.network.main_genesis);
                ensure(is_as_named, "SP-26", "signs other bytes than it names")?;
                self.signs(request.ballot)?
            }
            Output::Send { message: Message::Propose { candidate, .. }, .. } => {
                let is_true = self.main.vouches_for(self.judge(self.tip()), candidate);
                ensure(is_true, "SP-15", "proposes content that it has not checked").map(|()| 0)?
            }
            Output::Store { block, .. } => self.stores(block)?,
            Output::Provisional(Block { candidate: Candidate { header, .. }, signatures }) => {
                let judge = self.judge(self.tip());
                let support =
                    self.support(judge.parent, (Phase::Provisional, 0), header, signatures);
                let is_due = is_late(judge, header.timestamp)
                    && support >= bar(judge, Phase::Provisional, header.timestamp);
                ensure(is_due, "SP-9", "reports a provisional block that is early or too thin")?;
                LATE.mark
            }
            Output::Halted(Alarm::Conflict { rival, .. }) => {
                self.accepted.insert((rival.candidate.height, rival.candidate.header.digest()));
                0
            }
            Output::Send { to: None, message: Message::Blocks(_) } => SEALED.mark,
            Output::Refused(Refusal::Promised | Refusal::AlreadyVoted) => SECOND_REFUSED.mark,
            Output::Refused(Refusal::Locked) => LOCK_HOLDS.mark,
            Output::Refused(Refusal::Outsider) => OUTSIDER.when(self.links.len() > 1),
            _ => 0,
        })
    }

    fn signs(&mut self, ballot: Ballot) -> Judged {
        let Ballot { phase, height, round, header } = ballot;
        let is_written = self.durable.covers(self.rules, ballot);
        ensure(is_written, "SP-16", "signs before its record is written")?;
        if phase == Phase::Provisional {
            self.provisional.retain(|signed| signed.previous == header.previous);
            let turn =
                |one: &Header| (one.producer, self.judge(self.tip()).round_at(one.timestamp));
            let is_first =
                self.provisional.iter().all(|one| *one == header || turn(one) != turn(&header));
            let is_current = header.previous == self.tip().hash;
            ensure(
                is_first || !is_current,
                "SP-9",
                "signs provisionally twice for one producer's round",
            )?;
        } else {
            ensure(
                guards::may_vote_at(self.height, height),
                "SP-16",
                "signs below a height at which it has signed",
            )?;
            if height > self.height {
                (self.height, self.seat) = (height, Seat::default());
                self.refusals.retain(|(refused, _)| refused.previous == header.previous);
            }
        }
        if phase == Phase::Prepare && self.durable.height == height {
            // A lock counts once it is written, even if a crash kept its commit from being signed.
            self.seat.lock = self.seat.lock.max(self.durable.lock().filter(|lock| lock.0 < round));
        }
        let fitting = self.occasions.iter().filter(|one| {
            // With `locking`, a header that its producer prepares is offered in the same step.
            let is_own = (header.producer, header.timestamp) == (self.key, one.now)
                && (phase == Phase::Provisional || !self.rules.locking);
            (height, header.previous) == (one.parent.height + 1, one.parent.hash)
                && one.header.map_or(is_own, |shown| shown == header)
        });
        let verdict = fitting.map(|occasion| self.allows(occasion, ballot)).reduce(Result::or);
        verdict.unwrap_or(Err(("SP-19", "signs beside its last stored block")))?;
        let yields = phase == Phase::Prepare && self.seat.lock.is_some_and(|lock| lock.1 != header);
        self.seat.sign(abstract_phase(phase), round, header);
        Ok(LOCK_YIELDS.when(yields))
    }

    fn allows(
        &self,
        occasion: &Occasion,
        Ballot { phase, round, header, .. }: Ballot,
    ) -> Judged<()> {
        let (judge, rules, seat) = (self.judge(&occasion.parent), self.rules, &self.seat);
        let is_in_round = rules.locking && round == judge.round_at(occasion.now);
        let certified =
            |phase| occasion.certificate.filter(|one| one.0 == phase).map_or(0, |one| one.1);
        match phase {
            Phase::Provisional => {
                let is_due = rules.provisional_fallback && is_late(judge, header.timestamp);
                ensure(is_due, "SP-9", "signs provisionally before the fallback")?;
                self.has_vetted(occasion, &header)
            }
            Phase::Prepare => {
                let certified = certified(Phase::Prepare);
                if certified == 0 {
                    self.has_vetted(occasion, &header)?;
                }
                let may = is_in_round && guards::may_prepare(seat, round, &header, certified);
                ensure(may, "SP-18", "prepares against its lock or its last vote")
            }
            Phase::Commit => {
                let is_prepared = is_in_round && certified(Phase::Prepare) == round;
                let may = is_prepared && guards::may_commit(seat, round, &header);
                ensure(may, "SP-18", "commits without this round's prepare certificate")
            }
            Phase::Cosign => {
                if rules.locking {
                    ensure(
                        certified(Phase::Commit) > 0,
                        "SP-18",
                        "co-signs without a commit certificate",
                    )?;
                } else {
                    self.has_vetted(occasion, &header)?;
                }
                let released = |own: &Header| {
                    let refusers =
                        self.refusals.iter().filter(|(refused, _)| refused == own).count();
                    let (seats, age) = (judge.parent.seats.len(), occasion.now - own.timestamp);
                    let needed = guards::refusals_needed(seats, bar(judge, phase, own.timestamp));
                    guards::is_released(
                        rules,
                        age > 0 && !guards::is_fresh(age),
                        refusers >= needed,
                    )
                };
                ensure(guards::may_cosign(seat, &header, released), "SP-16", "breaks its promise")
            }
            Phase::Refuse => {
                ensure(guards::may_refuse(rules, seat), "SP-17", "refuses after it has signed")
            }
        }
    }

    fn has_vetted(&self, occasion: &Occasion, header: &Header) -> Judged<()> {
        let Occasion { now, parent, is_vouched_for, .. } = occasion;
        ensure(
            guards::is_fresh(now.saturating_sub(header.timestamp)),
            "SP-14",
            "signs a stale header",
        )?;
        let last = self.judge(parent).round_at(header.timestamp);
        let mut rounds = (if self.rules.locking { last } else { 1 }..=last).rev();
        let producer = |round| match parent.queue.len() {
            0 => parent.producer(&header.seed, round),
            seats => Some(parent.queue[guards::in_turn(seats - 1, round, seats)]),
        };
        let drawn = rounds.any(|round| producer(round) == Some(header.producer));
        ensure(drawn, "SP-11", "signs for a producer that was not drawn")?;
        ensure(*is_vouched_for, "SP-15", "signs content that it has not checked")
    }

    fn stores(&mut self, block: &Block) -> Judged {
        let (Block { candidate, signatures }, rules) = (block, self.rules);
        let Candidate { height, header, payload, .. } = candidate;
        self.accepted.insert((*height, header.digest()));
        let parent = self.links.get((*height as usize).wrapping_sub(1)).cloned();
        let parent = parent.filter(|parent| parent.hash == header.previous);
        let parent = parent.ok_or(("SP-19", "stores a block without its parent"))?;
        let is_anchored = self.is_anchored();
        let undone = self.links.split_off(*height as usize);
        self.links.push(parent.after(rules, block));

        let support = self.support(&parent, (Phase::Cosign, 0), header, signatures);
        let is_thin = support < full_bar(self.judge(&parent));
        let what = "has stored a block with fewer signatures than the full bar";
        self.breaches.require(!is_thin, FULL_BAR, "SP-9", what);
        let (judge, is_final) = (self.judge(&parent), rules.final_checkpoints && is_anchored);
        ensure(undone.is_empty() || !is_final, "SP-23", "undoes a block")?;
        ensure(
            support >= bar(judge, Phase::Cosign, header.timestamp),
            "SP-20",
            "stores a block below the bar",
        )?;
        ensure(self.main.bears_out(judge, candidate), "SP-22", "stores false content")?;
        let mut seats = BTreeSet::from_iter(&parent.seats);
        for change in &payload.key_changes {
            seats.remove(&change.key);
            seats.extend((change.action == KeyAction::Add).then_some(&change.key));
        }
        ensure(
            seats.into_iter().eq(&self.tip().seats),
            "SP-13",
            "has another signer list than the registry",
        )?;
        Ok(LATE.when(is_thin))
    }
}
