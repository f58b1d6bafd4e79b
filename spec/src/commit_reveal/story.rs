//! Runs, in the protocol's words.

use std::fmt;

use quorate_checker::{Move, Narrated};
use serde_json::{Value, json};

use super::{Action, Message, Party, Role, State, System, Token, Verdict, Xor, property::*};
use crate::names;

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::User { "user" } else { "host" })
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = if self.owner == Role::User { 'U' } else { 'H' };
        write!(f, "{letter}{}", u32::from(self.number) + 1)
    }
}

impl fmt::Display for Xor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Zero => f.write_str("zero"),
            Self::Of(one, other) => write!(f, "{one} xor {other}"),
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nonce(nonce) => write!(f, "the nonce n{nonce}"),
            Self::Reveal(secret) => write!(f, "the secret {secret}"),
            Self::Commitment(terms) => {
                let author = terms.author.map(|role| format!("{role}, ")).unwrap_or_default();
                let nonce = terms.nonce.map(|nonce| format!("n{nonce}, ")).unwrap_or_default();
                write!(f, "the commitment hash({author}{nonce}{})", terms.secret)
            }
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drawn(value) => write!(f, "draws {value}"),
            Self::Forfeit => f.write_str("says that its peer forfeits"),
            Self::Absent => f.write_str("says that its peer is absent"),
        }
    }
}

impl Party {
    /// What it has done since it was `before`, as a sentence that follows another.
    pub fn deeds_since(&self, before: &Self) -> String {
        let sent = self.sent.difference(&before.sent).map(|message| format!("sends {message}"));
        let reported = self.reported.difference(&before.reported).map(Verdict::to_string);
        let deeds: Vec<_> = sent.chain(reported).collect();
        if deeds.is_empty() { String::new() } else { format!(" It {}.", deeds.join(", and ")) }
    }
}

impl Narrated for System {
    fn introduce(&self, _: &State) -> String {
        let (hosts, colluders) = (self.settings.nodes, self.settings.byzantine());
        if self.settings.rotation {
            format!("{hosts} hosts take turns to draw with the user. {colluders} collude with it.")
        } else {
            "A user and a host draw a value. Their secrets are U1, U2, ... and H1, H2, ...".into()
        }
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        let (role, event) = match *action {
            Action::Corrupt(role) => (role, "is Byzantine".into()),
            Action::Begin(role) if from[role].restarts > 0 => (role, "begins again".into()),
            Action::Begin(role) => (role, "begins the draw".into()),
            Action::Receive(role, message) => (role, format!("receives {message}")),
            Action::Expire(role) => (role, "waits in vain".into()),
            Action::Restart(role) if to[role].record == from[role].record => {
                (role, "restarts".into())
            }
            Action::Restart(role) => (role, "restarts, and loses what it had not written".into()),
            Action::Start { shift, host } => {
                return format!("The shift is {shift}. The draws are for host {host}.");
            }
            Action::Cycle => {
                let partner = to.partners.last().copied().unwrap_or_default();
                return format!("In cycle {}, the partner is host {partner}.", to.partners.len());
            }
        };
        format!("The {role} {event}.{}", to[role].deeds_since(&from[role]))
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        if self.holds(state, property) {
            return None;
        }
        if let HONEST_PARTNER | HONEST_SHARE = property {
            let (cycles, owed) = self.promise(property);
            let (colluders, honest) = self.worst_case(state, cycles)?;
            return Some(format!(
                "If hosts {colluders:?} collude, {honest} of {cycles} draws are honest, not {owed}."
            ));
        }
        Role::BOTH.into_iter().find_map(|role| {
            let (party, peer) = (&state[role], role.peer());
            match property {
                NO_CHOICE => party.steered().map(|value| match value {
                    Xor::Zero => {
                        format!("The {peer} has forced zero, whatever the {role}'s secret.")
                    }
                    _ => format!("The {peer} saw one value coming, and got {value} in its place."),
                }),
                SAME_OUTCOME => state
                    .split()
                    .map(|(user, host)| format!("The user has drawn {user}, and the host {host}.")),
                ONE_VERDICT => (party.reported.len() > 1)
                    .then(|| format!("The {role} has ended one draw in two ways.")),
                SILENCE_ATTRIBUTED => party.overlooks_silence().then(|| {
                    format!("The {peer} was sent a secret, kept its own, and does not forfeit.")
                }),
                _ => party.blames().then(|| format!("The {peer} is honest, and is blamed.")),
            }
        })
    }

    fn moves(&self, _: &State, action: &Action, _: &State) -> Vec<Move> {
        vec![match *action {
            Action::Corrupt(role) => Move::note(role, "is Byzantine"),
            Action::Begin(role) => Move::note(role, "begins"),
            Action::Receive(role, message) => Move::arrow(role.peer(), role, message),
            Action::Expire(role) => Move::note(role, "waits in vain"),
            Action::Restart(role) => Move::note(role, "restarts"),
            Action::Start { .. } | Action::Cycle => return Vec::new(),
        }]
    }

    fn show(&self, state: &State) -> Value {
        if self.settings.rotation {
            return json!({"shift": state.shift, "host": state.host, "partners": state.partners});
        }
        let party = |role: Role| {
            let Party { record, restarts, running, overdue, sent, reported, .. } = &state[role];
            let shown = json!({
                "secret": names::all(record.secret),
                "heard": names::all(record.nonce.map(Message::Nonce).into_iter().chain(record.commitment.map(Message::Commitment))),
                "sent": names::all(sent),
                "verdicts": names::all(reported),
                "running": running,
                "overdue": overdue,
                "restarts": restarts,
            });
            (role.to_string(), shown)
        };
        Role::BOTH.into_iter().map(party).collect()
    }
}
