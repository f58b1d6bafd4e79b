//! What can reach a node, in a form that fits in a trace.

use quorate_core::{
    ed25519::PublicKey,
    spine::{Block, Candidate, Certificate, Certified, Header, Link, Message, Phase, Signatures},
};
use quorate_spec::{Node, NodeSet, names};
use serde::{Deserialize, Serialize};

use crate::{
    Keys, Spelling, SymbolicKeys,
    spine::{Flaw, Forge, monitor::abstract_phase},
};

/// A candidate at the current height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Draft {
    pub(super) round: u32,
    pub(super) producer: Node,
    pub(super) variant: u8,
    pub(super) flaw: Option<Flaw>,
}

/// What a vote is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub(super) phase: Phase,
    pub(super) round: u32,
    pub(super) draft: Draft,
}

/// One more entry, to bring a list of signatures up to the bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Padding {
    Repeated,
    /// A replaced key, if there is one.
    Outsider,
    Forged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Proof {
    pub(super) subject: Subject,
    pub(super) signers: NodeSet,
    pub(super) padding: Option<Padding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    Wake,
    Restart,
    Propose(Draft),
    Offer {
        from: Node,
        round: u32,
        draft: Draft,
        proof: Option<Proof>,
    },
    /// One by one, with a forged, an outsider's and a repeated vote among them.
    Votes(Proof),
    /// As the certificate or block that they make, passed off as of this phase.
    Bundle(Phase, Proof),
}

/// Turns moves into messages and back, under one parent.
pub(in crate::spine) struct Workshop<'a, K = SymbolicKeys> {
    pub forge: &'a Forge<K>,
    pub byzantine: NodeSet,
    pub parent: &'a Link,
}

impl<K: Keys> Workshop<'_, K> {
    pub(super) fn candidate(&self, Draft { round, producer, variant, flaw }: Draft) -> Candidate {
        let (forge, parent) = (self.forge, self.parent);
        let candidate = forge.candidate(parent, forge.moment(parent, round), producer, variant);
        flaw.into_iter().fold(candidate, |candidate, flaw| forge.spoil(parent, candidate, flaw))
    }

    /// `None` for a header that no honest seat may sign.
    pub(super) fn draft(&self, header: &Header) -> Option<Draft> {
        let forge = self.forge;
        let (round, producer) =
            (forge.judge(self.parent).round_at(header.timestamp), forge.node(&header.producer)?);
        let mut drafts = (0..2).map(|variant| Draft { round, producer, variant, flaw: None });
        drafts.find(|&draft| self.candidate(draft).header == *header)
    }

    pub(super) fn proof(&self, subject: Subject, signatures: &Signatures) -> Proof {
        let signers = signatures.0.iter().filter_map(|(key, _)| self.forge.node(key));
        Proof { subject, signers: signers.collect(), padding: None }
    }

    fn signatures(&self, Proof { subject, signers, padding }: Proof) -> Signatures {
        self.padded(
            (subject.phase, subject.round),
            &self.candidate(subject.draft),
            signers,
            padding,
        )
    }

    pub(in crate::spine) fn padded(
        &self,
        (phase, round): (Phase, u32),
        candidate: &Candidate,
        signers: NodeSet,
        padding: Option<Padding>,
    ) -> Signatures {
        let forge = self.forge;
        let mut signatures = forge.signatures(phase, round, candidate, signers);
        let seats = forge.seats(self.parent.reference);
        let extra = padding.and_then(|padding| match padding {
            Padding::Repeated => Some((signers.iter().next()?, Spelling::Plain)),
            Padding::Outsider => Some((
                (self.byzantine - seats).iter().next().unwrap_or(forge.outsider()),
                Spelling::Plain,
            )),
            Padding::Forged => Some(((seats - signers).iter().next()?, Spelling::Broken)),
        });
        let message = forge.message(phase, round, candidate);
        signatures.0.extend(
            extra.map(|(node, spelling)| (forge.key(node), forge.sign(node, &message, spelling))),
        );
        signatures
    }

    fn certificate(&self, proof: Proof) -> Certificate {
        Certificate { round: proof.subject.round, signatures: self.signatures(proof) }
    }

    /// Each with its sender. What needs no particular sender comes from an outsider.
    pub(super) fn messages(&self, of: Move) -> Vec<(PublicKey, Message)> {
        let forge = self.forge;
        let relayed = |message| vec![(forge.key(forge.outsider()), message)];
        match of {
            Move::Wake | Move::Restart => Vec::new(),
            Move::Propose(draft) => {
                let candidate = self.candidate(draft);
                let signature = forge.vote(draft.producer, Phase::Cosign, 0, &candidate).signature;
                relayed(Message::Propose { candidate, signature })
            }
            Move::Offer { from, round, draft, proof } => {
                let (candidate, certificate) =
                    (self.candidate(draft), proof.map(|one| self.certificate(one)));
                vec![(forge.key(from), Message::Offer { round, candidate, certificate })]
            }
            Move::Votes(proof) => {
                let Subject { phase, round, draft } = proof.subject;
                let vote = forge.vote(forge.outsider(), phase, round, &self.candidate(draft));
                let paddings = [Padding::Forged, Padding::Outsider, Padding::Repeated];
                let padded = paddings
                    .map(|one| self.signatures(Proof { padding: Some(one), ..proof }).0.pop());
                let entries = padded.into_iter().flatten().chain(self.signatures(proof).0);
                let vote =
                    |signature| Message::Vote(quorate_core::spine::Vote { signature, ..vote });
                entries.map(|(from, signature)| (from, vote(signature))).collect()
            }
            Move::Bundle(phase, proof) => {
                relayed(bundle(phase, self.candidate(proof.subject.draft), self.certificate(proof)))
            }
        }
    }
}

/// The message that gives these signatures as a certificate or block of this phase.
pub(in crate::spine) fn bundle(
    phase: Phase,
    candidate: Candidate,
    certificate: Certificate,
) -> Message {
    match phase {
        Phase::Prepare => Message::Prepared(Certified { candidate, certificate }),
        Phase::Commit => Message::Committed(Certified { candidate, certificate }),
        Phase::Provisional => {
            Message::Provisional(Block { candidate, signatures: certificate.signatures })
        }
        _ => Message::Blocks(vec![Block { candidate, signatures: certificate.signatures }]),
    }
}

impl Draft {
    pub(super) fn name(self) -> String {
        format!("{}{}", names::candidate(self.variant + 1), self.round)
    }
}

impl std::fmt::Display for Draft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}'s header {}", names::node(self.producer), self.name())?;
        self.flaw.map_or(Ok(()), |flaw| write!(f, " (flawed: {flaw:?})"))
    }
}

impl std::fmt::Display for Proof {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (signers, Subject { phase, round, draft }) = (names::nodes(self.signers), self.subject);
        write!(f, "the votes of {signers} to {} {draft}", abstract_phase(phase).verb())?;
        if round > 0 {
            write!(f, " in round {round}")?;
        }
        self.padding.map_or(Ok(()), |padding| write!(f, " (padded: {padding:?})"))
    }
}

impl Move {
    /// As the rest of a sentence about the receiver.
    pub(super) fn tell(self) -> String {
        match self {
            Self::Wake => "wakes".into(),
            Self::Restart => "restarts".into(),
            Self::Propose(draft) => format!("gets a proposal of {draft}"),
            Self::Offer { from, draft, proof, .. } => {
                let proof = proof.map(|proof| format!(", with {proof}")).unwrap_or_default();
                format!("is offered {draft} by {}{proof}", names::node(from))
            }
            Self::Votes(proof) => format!("collects {proof}"),
            Self::Bundle(Phase::Cosign | Phase::Provisional, proof) => {
                format!("gets a block with {proof}")
            }
            Self::Bundle(_, proof) => format!("gets a certificate with {proof}"),
        }
    }
}
