//! Holds a seat's votes against what it has signed before.

use quorate_core::spine::{Ballot, Header, Message, Phase, Vote};
use quorate_harness::spine::{abstract_phase, is_late};
use quorate_spec::spine::{Seat, guards as spec};

use super::*;

/// The lawful order of a height's votes.
fn order(ballot: &Ballot) -> (u32, bool, u32, Phase) {
    (ballot.height, ballot.phase == Phase::Cosign, ballot.round, ballot.phase)
}

impl Judge {
    /// The node's valid signatures in the certificates and blocks of a message.
    pub(super) fn own_entries(&self, message: &Message) -> Vec<Ballot> {
        let is_own = |(_, signed, all): &(_, Ballot, &Signatures)| {
            !self.seen.contains(signed)
                && all
                    .0
                    .iter()
                    .any(|(key, one)| *key == self.key && self.verifies(key, *signed, one))
        };
        fields(message).into_iter().filter(is_own).map(|(_, signed, _)| signed).collect()
    }

    /// The vote that a message is.
    fn own_vote(&self, message: &Message) -> Option<Ballot> {
        let (mut meant, signature) = match message {
            Message::Propose { candidate, signature } => {
                (vec![ballot(Phase::Cosign, 0, candidate)], signature)
            }
            Message::Vote(Vote { phase, round, digest, signature }) => (
                self.candidates
                    .get(digest)?
                    .iter()
                    .map(|one| ballot(*phase, *round, one))
                    .collect(),
                signature,
            ),
            _ => return None,
        };
        meant.retain(|signed| self.verifies(&self.key, *signed, signature));
        meant.pop()
    }

    /// A producer shows its own votes only in its certificates, and so perhaps after later votes.
    pub(super) fn judge_votes(&mut self, at: Moment, sent: &[Message], tally: &mut Tally) {
        let prompt =
            sent.iter().filter_map(|message| self.own_vote(message)).map(|one| (one, true));
        let belated =
            sent.iter().flat_map(|message| self.own_entries(message)).map(|one| (one, false));
        let mut votes: Vec<_> =
            prompt.chain(belated).filter(|(one, _)| one.phase != Phase::Refuse).collect();
        votes.sort_by_key(|(one, _)| order(one));
        for (vote @ Ballot { phase, height, round, header }, is_prompt) in votes {
            if self.seen.insert(vote) {
                let (verb, name) = (abstract_phase(phase).verb(), header.digest().to_string());
                let when = if round > 0 { format!(" in round {round}") } else { String::new() };
                let deed = format!("votes to {verb} header {name:.14} of height {height}{when}");
                tally.did(&self.voting_checks(at, vote, is_prompt), deed);
                self.ballots
                    .entry(height)
                    .or_default()
                    .extend((phase != Phase::Provisional).then_some(vote));
            }
        }
    }

    /// The seat as it was before this vote.
    fn seat(&self, vote: Ballot, is_prompt: bool) -> Seat<Header> {
        // A prepare whose write has failed may be signed after the commit of its round.
        let is_before = |one: &&Ballot| {
            (is_prompt || one.round <= vote.round)
                && (vote.phase, one.phase, one.round) != (Phase::Prepare, Phase::Commit, vote.round)
        };
        let mut earlier: Vec<_> =
            self.ballots.get(&vote.height).into_iter().flatten().filter(is_before).collect();
        earlier.sort_by_key(|one| order(one));
        let mut seat = Seat::default();
        earlier
            .into_iter()
            .for_each(|one| seat.sign(abstract_phase(one.phase), one.round, one.header));
        seat
    }

    pub(super) fn voting_checks(&self, at: Moment, vote: Ballot, is_prompt: bool) -> Vec<Check> {
        let (Ballot { phase, height, round, header }, rules) = (vote, self.rules);
        let Some((judge, variants)) = self.above(vote).zip(self.candidates.get(&header.digest()))
        else {
            return vec![(PARENT, false)];
        };
        let (seat, cause) = (self.seat(vote, is_prompt), self.causes.get(&vote));
        let is_formed = variants.iter().any(|one| judge.check_form(one).is_ok());
        let vetted =
            [(FORM, is_formed), (VETTED, !is_formed || self.vetted.contains(&header.digest()))];
        let mut checks = vec![(PARENT, true)];
        match phase {
            Phase::Prepare => {
                // A node may have locked on any certificate that it was shown, and crashed before it said so.
                let certificates = self
                    .causes
                    .keys()
                    .filter(|one| (one.phase, one.header) == (Phase::Commit, header));
                let certified = certificates.map(|one| one.round).filter(|at| *at < round).max();
                let is_in_turn =
                    judge.parent.producer(&header.seed, round) == Some(header.producer);
                checks.extend(
                    vetted
                        .into_iter()
                        .chain([(IN_TURN, is_in_turn || !is_formed)])
                        .filter(|_| certified.is_none()),
                );
                let may = |seat: &Seat<Header>| {
                    spec::may_prepare(seat, round, &header, certified.unwrap_or(0))
                };
                let is_first = may(&Seat { lock: None, ..seat.clone() });
                checks.extend([(ONE_PREPARE, is_first), (LOCK, !is_first || may(&seat))]);
            }
            Phase::Commit => checks.extend([
                (PREPARED, cause.is_some()),
                (COMMIT_ORDER, spec::may_commit(&seat, round, &header)),
            ]),
            Phase::Cosign => {
                checks.extend(if rules.locking {
                    vec![(COMMITTED, cause.is_some())]
                } else {
                    vetted.into()
                });
                checks.push((
                    PROMISE,
                    spec::may_cosign(&seat, &header, |_| spec::is_released(rules, true, true)),
                ));
            }
            Phase::Provisional | Phase::Refuse => {
                let is_due = rules.provisional_fallback && is_late(judge, header.timestamp);
                return checks.into_iter().chain(vetted).chain([(LATE, is_due)]).collect();
            }
        }
        if is_prompt {
            let last = self
                .ballots
                .iter()
                .rfind(|(_, all)| !all.is_empty())
                .map_or(0, |(height, _)| *height);
            checks.push((HEIGHT, spec::may_vote_at(last, height)));
            checks.push((WRITTEN, cause.is_none_or(|since| at.may_have_written(*since))));
        }
        checks
    }
}
