use serde::{Deserialize, Serialize};

use super::{Begin, Kind, Message, Opening, Refusal, Rules, Setup, Verdict, outcome};
use crate::{bytes::Hash, write_ahead::Version};

/// The durable record: the party's latest draw (CR-11).
///
/// Store it with any self-describing serde format. It carries a format version. It holds the
/// secret of an open draw, so the peer must not be able to read it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    version: Version,
    pub(super) latest: Option<Draw>,
}

/// All that a party knows of one draw. No field changes once it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Draw {
    pub(super) own: Begin,
    peer_nonce: Option<Hash>,
    peer_commitment: Option<Hash>,
    pub(super) verdict: Option<Verdict>,
}

impl Draw {
    pub(super) fn new(own: Begin) -> Self {
        Self { own, peer_nonce: None, peer_commitment: None, verdict: None }
    }

    /// CR-5, `MayCommit`.
    fn may_commit(&self) -> bool {
        self.own.nonce.is_none() || self.peer_nonce.is_some()
    }

    /// CR-6, `MayReveal`.
    fn may_reveal(&self) -> bool {
        self.peer_commitment.is_some()
    }

    /// What the party may have sent by now, in order.
    pub(super) fn messages(self, setup: Setup, rules: Rules) -> impl Iterator<Item = Message> {
        let (Begin { draw, secret, nonce }, Setup { session, role, .. }) = (self.own, setup);
        let opening = Opening { session, draw, author: role, nonce: self.peer_nonce, secret };
        let bodies = [
            (Kind::Nonce, nonce),
            (Kind::Commitment, self.may_commit().then(|| opening.commitment(rules))),
            (Kind::Reveal, self.may_reveal().then_some(secret)),
        ];
        bodies.into_iter().filter_map(move |(kind, body)| Some(Message { kind, draw, body: body? }))
    }

    /// CR-8, `Accepts`: the draw after the peer's message.
    pub(super) fn hear(
        mut self,
        setup: Setup,
        rules: Rules,
        Message { kind, draw, body }: Message,
    ) -> Result<Self, Refusal> {
        match (kind, self.peer_commitment) {
            _ if draw != self.own.draw => return Err(Refusal::OtherDraw),
            _ if self.verdict.is_some() => return Err(Refusal::Finished),
            (Kind::Nonce, _) if !self.may_commit() => self.peer_nonce = Some(body),
            (Kind::Commitment, None) if self.may_commit() => self.peer_commitment = Some(body),
            (Kind::Reveal, Some(commitment)) => {
                let (session, author, nonce) = (setup.session, setup.role.peer(), self.own.nonce);
                let opening = Opening { session, draw, author, nonce, secret: body };
                if !opening.opens(rules, commitment) {
                    return Err(Refusal::WrongSecret);
                }
                self.verdict = Some(Verdict::Drawn(outcome(self.own.secret, body)));
            }
            _ => return Err(Refusal::OutOfTurn),
        }
        Ok(self)
    }

    /// CR-10, `AtDeadline`.
    pub(super) fn expired(self) -> Self {
        let verdict = if self.may_reveal() { Verdict::Forfeit } else { Verdict::Absent };
        Self { verdict: Some(verdict), ..self }
    }
}
