//! The rules as functions. `nonces` says whether the draw is of the nonce variant.

use super::{Commitment, Message, Record, Role, Rules, Token, Verdict, Xor};
use crate::Node;

/// CR-2, `Commit`.
pub fn commit(rules: Rules, author: Role, nonce: Option<Token>, secret: Token) -> Commitment {
    Commitment { author: rules.bound_commitments.then_some(author), nonce, secret }
}

/// CR-3, `Xor`.
pub fn xor(one: Token, other: Token) -> Xor {
    if one == other { Xor::Zero } else { Xor::Of(one.min(other), one.max(other)) }
}

/// CR-5, `MayCommit`.
pub fn may_commit(nonces: bool, record: &Record) -> bool {
    !nonces || record.nonce.is_some()
}

/// CR-6, `MayReveal`.
pub fn may_reveal(record: &Record) -> bool {
    record.commitment.is_some()
}

/// `Says`: all that a party with this record sends, in order.
pub fn says(rules: Rules, nonces: bool, record: &Record) -> Vec<Message> {
    let Some(secret) = record.secret else { return Vec::new() };
    let commitment = commit(rules, secret.owner, record.nonce, secret);
    let messages = [
        nonces.then_some(Message::Nonce(secret)),
        may_commit(nonces, record).then_some(Message::Commitment(commitment)),
        may_reveal(record).then_some(Message::Reveal(secret)),
    ];
    messages.into_iter().flatten().collect()
}

/// CR-7 and CR-8, `Accepts`.
pub fn accepts(rules: Rules, nonces: bool, record: &Record, message: Message) -> bool {
    let Record { secret: Some(own), verdict: None, .. } = *record else { return false };
    match message {
        Message::Nonce(_) => !may_commit(nonces, record),
        Message::Commitment(_) => may_commit(nonces, record) && record.commitment.is_none(),
        Message::Reveal(secret) => {
            let opened = commit(rules, own.owner.peer(), nonces.then_some(own), secret);
            record.commitment == Some(opened)
        }
    }
}

/// `Heard`: the record after a message that it accepts.
pub fn heard(record: Record, message: Message) -> Record {
    match message {
        Message::Nonce(nonce) => Record { nonce: Some(nonce), ..record },
        Message::Commitment(commitment) => Record { commitment: Some(commitment), ..record },
        Message::Reveal(secret) => {
            Record { verdict: record.secret.map(|own| Verdict::Drawn(xor(own, secret))), ..record }
        }
    }
}

/// CR-10, `AtDeadline`.
pub fn at_deadline(rules: Rules, record: Record) -> Record {
    let verdict = if may_reveal(&record) { Verdict::Forfeit } else { Verdict::Absent };
    if rules.silence_forfeits { Record { verdict: Some(verdict), ..record } } else { record }
}

/// CR-12, `ShiftAllowed`.
pub fn shift_allowed(rules: Rules, hosts: u8, shift: u8) -> bool {
    let divides_both = |factor| hosts.is_multiple_of(factor) && shift.is_multiple_of(factor);
    !(shift.is_multiple_of(hosts) || rules.coprime_shift && (2..=hosts).any(divides_both))
}

/// CR-13, `Partner`.
pub fn partner(hosts: u8, shift: u8, host: Node, cycle: usize) -> Node {
    ((usize::from(host) + cycle * usize::from(shift)) % usize::from(hosts)) as Node
}
