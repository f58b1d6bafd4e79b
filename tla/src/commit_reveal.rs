//! How the abstract model of commit-reveal draws looks in `CommitReveal.tla`.

use quorate_checker::Model;
use quorate_spec::commit_reveal::{
    Action, Commitment, Message, Party, Record, Role, Rules, SETTINGS, State, System, Token,
    Verdict, Xor, property::NO_FALSE_BLAME,
};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for System {
    const PROTOCOL: &'static str = "commit-reveal";
    const MODULE: Module =
        Module { name: "CommitReveal", text: include_str!("../specs/CommitReveal.tla") };
    const ACTIONS: &'static [&'static str] =
        &["Corrupt", "Begin", "Receive", "Expire", "Restart", "Start", "Cycle"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        Bound::all(
            rules,
            [
                ("restart", json!({"restarts": 1})),
                ("nonces", json!({"nonces": true, "restarts": 0, "timely": false})),
                ("rotation", json!({"rotation": true, "nodes": 8})),
            ],
        )
    }

    fn excludes(rules: Rules, property: &str) -> bool {
        property == NO_FALSE_BLAME && !rules.silence_forfeits
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let Self { settings, rules } = self;
        Ok(vec![
            ("Rotation", settings.rotation.into()),
            ("NodeCount", settings.nodes.into()),
            ("ByzantineCount", settings.byzantine().into()),
            ("Nonces", settings.nonces.into()),
            ("Restarts", settings.restarts.into()),
            ("Timely", settings.timely.into()),
            ("bound_commitments", rules.bound_commitments.into()),
            ("silence_forfeits", rules.silence_forfeits.into()),
            ("durable_draw", rules.durable_draw.into()),
            ("coprime_shift", rules.coprime_shift.into()),
        ])
    }

    fn variables(&self, state: &State) -> Value {
        Value::record([
            ("byzantine", Value::set(state.byzantine.map(role))),
            ("party", Value::function(Role::BOTH.map(|one| (role(one), party(&state[one]))))),
            ("shift", state.shift.into()),
            ("host", state.host.into()),
            ("partners", Value::tuple(state.partners.iter().map(|&partner| partner.into()))),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Corrupt(_) => "Corrupt",
            Action::Begin(_) => "Begin",
            Action::Receive(..) => "Receive",
            Action::Expire(_) => "Expire",
            Action::Restart(_) => "Restart",
            Action::Start { .. } => "Start",
            Action::Cycle => "Cycle",
        }
    }

    /// A forced deadline does what the rules do not, or the properties about blame could not be
    /// made false under every rule set.
    fn force(&self, from: &State, action: &Action) -> Option<State> {
        let rules = Rules { silence_forfeits: !self.rules.silence_forfeits, ..self.rules };
        Self { rules, ..*self }.next_state(from, *action)
    }
}

fn role(role: Role) -> Value {
    role.to_string().as_str().into()
}

fn token(Token { owner, number }: Token) -> Value {
    Value::record([("owner", role(owner)), ("number", number.into())])
}

fn message(message: Message) -> Value {
    let (kind, author, nonce, secret) = match message {
        Message::Nonce(nonce) => ("nonce", None, Some(nonce), None),
        Message::Commitment(Commitment { author, nonce, secret }) => {
            ("commitment", author, nonce, Some(secret))
        }
        Message::Reveal(secret) => ("reveal", None, None, Some(secret)),
    };
    Value::record([
        ("kind", kind.into()),
        ("author", Value::set(author.map(role))),
        ("nonce", Value::set(nonce.map(token))),
        ("secret", Value::set(secret.map(token))),
    ])
}

fn xor(value: Xor) -> Value {
    match value {
        Xor::Zero => Value::set([]),
        Xor::Of(one, other) => Value::set([one, other].map(token)),
    }
}

fn verdict(verdict: Verdict) -> Value {
    let (kind, value) = match verdict {
        Verdict::Drawn(value) => ("drawn", value),
        Verdict::Forfeit => ("forfeit", Xor::Zero),
        Verdict::Absent => ("absent", Xor::Zero),
    };
    Value::record([("kind", kind.into()), ("value", xor(value))])
}

fn record(record: Record) -> Value {
    Value::record([
        ("secret", Value::set(record.secret.map(token))),
        ("nonce", Value::set(record.nonce.map(token))),
        ("commitment", Value::set(record.commitment.map(Message::Commitment).map(message))),
        ("verdict", Value::set(record.verdict.map(verdict))),
    ])
}

fn party(party: &Party) -> Value {
    Value::record([
        ("record", record(party.record)),
        ("restarts", party.restarts.into()),
        ("running", party.running.into()),
        ("overdue", party.overdue.into()),
        ("sent", Value::set(party.sent.iter().copied().map(message))),
        ("reported", Value::set(party.reported.iter().copied().map(verdict))),
        ("sealed", Value::set(party.sealed.map(xor))),
    ])
}
