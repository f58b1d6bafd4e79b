//! All that the network and the Byzantine seats can send. They see every honest vote.

use quorate_core::spine::{Link, Phase};
use quorate_spec::{Node, NodeSet};

use super::{
    World,
    moves::{Draft, Move, Padding, Proof, Subject},
};
use crate::spine::{
    Fixture, Flaw,
    fixture::{bar, fallback_bar},
};

pub(super) struct Adversary<'a> {
    pub(super) fixture: &'a Fixture,
    pub(super) world: &'a World,
    pub(super) parent: &'a Link,
    pub(super) reduced: bool,
}

impl Adversary<'_> {
    /// The Byzantine keys that are on the list.
    pub(super) fn seats(&self) -> NodeSet {
        let byzantine = self.fixture.byzantine;
        byzantine - (byzantine - self.fixture.forge.seats(self.parent.reference))
    }

    pub(super) fn needed(&self, Subject { phase, draft, .. }: Subject) -> usize {
        let forge = &self.fixture.forge;
        bar(forge.judge(self.parent), phase, forge.moment(self.parent, draft.round))
    }

    /// The round's producer if that is Byzantine, and otherwise a seat that speaks out of turn.
    fn mouthpiece(&self) -> Option<Node> {
        Some(self.world.producer)
            .filter(|&one| self.seats().contains(one))
            .or(self.seats().iter().next())
    }

    fn needs_no_help(&self) -> bool {
        self.seats().len() >= fallback_bar(self.fixture.forge.judge(self.parent))
    }

    /// A second header is needed only beside a first.
    fn fresh(&self) -> Vec<Draft> {
        let Some(producer) = self.mouthpiece() else { return Vec::new() };
        let first = Draft { round: self.world.round, producer, variant: 0, flaw: None };
        let both = !self.reduced
            || self.needs_no_help()
            || self.world.votes.keys().any(|one| one.draft == first);
        [first].into_iter().chain(both.then_some(Draft { variant: 1, ..first })).collect()
    }

    /// Everything that has been voted on, with all the signatures that there are for it.
    pub(super) fn proofs(&self) -> Vec<Proof> {
        let mut votes: Vec<_> =
            self.world.votes.iter().map(|(subject, voters)| (*subject, *voters)).collect();
        for draft in self.fresh().into_iter().filter(|_| self.needs_no_help()) {
            let phases = [
                (Phase::Prepare, draft.round),
                (Phase::Commit, draft.round),
                (Phase::Cosign, 0),
                (Phase::Provisional, 0),
            ];
            votes.extend(
                phases.map(|(phase, round)| (Subject { phase, round, draft }, NodeSet::EMPTY)),
            );
        }
        let proof =
            |(subject, voters)| Proof { subject, signers: voters | self.seats(), padding: None };
        votes.into_iter().map(proof).collect()
    }

    pub(super) fn is_enough(&self, proof: &Proof) -> bool {
        proof.padding.is_none() && proof.signers.len() >= self.needed(proof.subject)
    }

    /// The proof itself, and if it is one short, each way to pad it.
    fn padded(&self, proof: Proof) -> impl Iterator<Item = Proof> {
        let is_one_short = proof.signers.len() + 1 == self.needed(proof.subject);
        let paddings = [Padding::Repeated, Padding::Outsider, Padding::Forged]
            .into_iter()
            .filter(move |_| is_one_short);
        [proof]
            .into_iter()
            .chain(paddings.map(move |padding| Proof { padding: Some(padding), ..proof }))
    }

    pub(super) fn moves(&self) -> Vec<Move> {
        let (proofs, round) = (self.proofs(), self.world.round);
        let mut moves = vec![Move::Wake];
        moves.extend(&self.world.broadcasts);
        let mut drafts: Vec<_> =
            proofs.iter().map(|proof| proof.subject.draft).chain(self.fresh()).collect();
        drafts.sort_unstable();
        drafts.dedup();
        let first = self.fresh().first().copied();
        drafts.extend(
            first
                .into_iter()
                .flat_map(|first| Flaw::ALL.map(|flaw| Draft { flaw: Some(flaw), ..first })),
        );

        for draft in drafts {
            let cosigners =
                self.world.votes.get(&Subject { phase: Phase::Cosign, round: 0, draft });
            let is_signed =
                (cosigners.copied().unwrap_or_default() | self.seats()).contains(draft.producer);
            // The other rule set's kind of message is refused unread, so its flaws add nothing.
            let (is_sound, locking) = (draft.flaw.is_none(), self.fixture.forge.rules.locking);
            moves.extend((is_signed && (is_sound || !locking)).then_some(Move::Propose(draft)));
            let Some(from) = self.mouthpiece().filter(|_| is_sound || locking) else { continue };
            moves.push(Move::Offer { from, round, draft, proof: None });
            if Some(draft) == first {
                moves.push(Move::Offer { from, round: round + 1, draft, proof: None });
            }
            let prepares =
                proofs.iter().filter(|one| is_sound && one.subject.phase == Phase::Prepare);
            moves.extend(prepares.map(|&proof| Move::Offer {
                from,
                round,
                draft,
                proof: Some(proof),
            }));
        }
        for proof in proofs {
            let phase = proof.subject.phase;
            moves.push(Move::Votes(proof));
            if phase != Phase::Refuse {
                moves.extend(self.padded(proof).map(|proof| Move::Bundle(phase, proof)));
            }
            // Signatures of one phase, passed off as those of the next.
            let next = if phase == Phase::Prepare { Phase::Commit } else { Phase::Cosign };
            moves.extend(
                (next != phase && self.is_enough(&proof)).then_some(Move::Bundle(next, proof)),
            );
        }
        moves
    }
}
