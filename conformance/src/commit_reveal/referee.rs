//! Judges what one party commits to and reveals, and its verdicts.

use std::collections::BTreeMap;

use quorate_adapter::commit_reveal::Input;
use quorate_core::{
    bytes::{Bytes, Hash},
    commit_reveal::{Begin, Kind, Message, Opening, Role, Rules, Setup, outcome},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::referee::{Check, Guard, Judges, Moment, Tally, guards, read};

guards! {
    OWN_SECRET = "own_secret", "CR-2", "that is of no secret that it was given for this draw";
    ONE_SECRET = "one_secret", "CR-11", "it has committed to another secret in this draw";
    NEWEST_DRAW = "newest_draw", "CR-4", "it has committed in a later draw";
    WRITTEN = "written", "CR-11", "no write has succeeded since it had cause for that";
    HOLDS_COMMITMENT = "holds_commitment", "CR-6", "it has been sent no commitment for this draw";
    NOT_ABSENT = "not_absent", "CR-10", "it has ended this draw with its peer absent";
    OPENS = "opens", "CR-7", "the peer's share opens no commitment that came before it revealed";
    TRUE_VERDICT = "true_verdict", "CR-10", "a peer forfeits if and only if the party has revealed";
    ONE_VERDICT = "one_verdict", "CR-11", "it has given another verdict on this draw";
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Output {
    Send {
        bytes: Bytes,
    },
    Drawn {
        value: Hash,
    },
    Forfeit,
    Absent,
    #[serde(other)]
    Other,
}

#[derive(Default)]
struct Draw {
    /// Each with its step.
    begun: Vec<(Begin, usize)>,
    /// The peer's messages, each with its step.
    heard: Vec<(Message, usize)>,
    nonce: Option<Hash>,
    commitment: Option<Hash>,
    /// With the step in which it was first revealed.
    secret: Option<(Hash, usize)>,
    verdict: Option<Output>,
}

impl Draw {
    fn heard(&self, kind: Kind) -> impl Iterator<Item = (Hash, usize)> + Clone {
        self.heard.iter().filter(move |(one, _)| one.kind == kind).map(|(one, at)| (one.body, *at))
    }
}

pub(crate) struct Judge {
    rules: Rules,
    setup: Setup,
    draws: BTreeMap<u64, Draw>,
    /// The draw of its last message, which its verdicts are of.
    current: u64,
}

impl Judges for Judge {
    type Rules = Rules;
    type Node = Setup;
    type Input = Input;
    type Output = Output;

    fn new(rules: Rules, setup: Setup) -> Result<Self, String> {
        Ok(Self { rules, setup, draws: BTreeMap::new(), current: 0 })
    }

    fn guards(&self) -> Vec<Guard> {
        let is_ruled = |guard: &Guard| match *guard {
            WRITTEN => self.rules.durable_draw,
            NOT_ABSENT | TRUE_VERDICT => self.rules.silence_forfeits,
            _ => true,
        };
        ALL.iter().copied().filter(is_ruled).collect()
    }

    fn judge(&mut self, at: Moment, input: Input, outputs: Vec<Output>, tally: &mut Tally) {
        let decode = |bytes: &Bytes| Message::decode(&bytes.0);
        let heard = if let Input::Message { bytes } = &input { decode(bytes) } else { None };
        heard.inspect(|one| self.draws.entry(one.draw).or_default().heard.push((*one, at.step)));
        match input {
            Input::Begin(begin) => {
                self.draws.entry(begin.draw).or_default().begun.push((begin, at.step))
            }
            Input::Restart { .. } if !self.rules.durable_draw => self.draws.clear(),
            _ => {}
        }
        let sent = |output: &Output| {
            if let Output::Send { bytes } = output { decode(bytes) } else { None }
        };
        let mut messages: Vec<_> = outputs.iter().filter_map(sent).collect();
        messages.sort_by_key(|message| (message.draw, message.kind as u8));
        let judged = tally.judged;
        messages.into_iter().for_each(|message| self.judge_message(at, message, tally));
        for verdict in
            outputs.into_iter().filter(|one| !matches!(one, Output::Send { .. } | Output::Other))
        {
            self.judge_verdict(at, verdict, tally);
        }
        if tally.judged == judged {
            tally.declined(&self.offered(at, input, heard).unwrap_or_default());
        }
    }

    fn decode(&self, item: &Value) -> Option<Value> {
        Some(json!(Message::decode(&read::<Bytes>(&item["bytes"]).ok()?.0)?))
    }
}

impl Judge {
    fn commitment(&self, draw: u64, author: Role, nonce: Option<Hash>, secret: Hash) -> Hash {
        Opening { session: self.setup.session, draw, author, nonce, secret }.commitment(self.rules)
    }

    /// Whether the party could commit so to this secret, with any nonce that it has been sent.
    fn commits(&self, draw: u64, secret: Hash, commitment: Hash) -> bool {
        let mut nonces =
            self.draws[&draw].heard(Kind::Nonce).map(|(nonce, _)| Some(nonce)).chain([None]);
        nonces.any(|nonce| self.commitment(draw, self.setup.role, nonce, secret) == commitment)
    }

    fn is_written(&self, at: Moment, since: Option<usize>) -> Check {
        (WRITTEN, !self.rules.durable_draw || since.is_none_or(|since| at.may_have_written(since)))
    }

    fn commit_checks(&self, at: Moment, number: u64, is_own: bool) -> Vec<Check> {
        let (draw, mut later) = (&self.draws[&number], self.draws.range(number..).skip(1));
        vec![
            (OWN_SECRET, is_own),
            (ONE_SECRET, draw.commitment.is_none()),
            (NEWEST_DRAW, later.all(|(_, one)| one.commitment.is_none())),
            self.is_written(at, draw.begun.first().map(|(_, since)| *since)),
        ]
    }

    fn reveal_checks(&self, at: Moment, draw: &Draw) -> Vec<Check> {
        let since = draw.heard(Kind::Commitment).next().map(|(_, since)| since);
        vec![
            (HOLDS_COMMITMENT, since.is_some()),
            (NOT_ABSENT, draw.verdict != Some(Output::Absent)),
            self.is_written(at, since),
        ]
    }

    fn opening_checks(&self, at: Moment, number: u64, theirs: Hash) -> Option<Vec<Check>> {
        let (draw, (_, revealed_at)) = (&self.draws[&number], self.draws[&number].secret?);
        let commitment = self.commitment(number, self.setup.role.peer(), draw.nonce, theirs);
        let opens = draw
            .heard(Kind::Commitment)
            .any(|(held, since)| held == commitment && since <= revealed_at);
        let since =
            draw.heard(Kind::Reveal).find(|(secret, _)| *secret == theirs).map(|(_, since)| since);
        Some(vec![
            (OPENS, opens && since.is_some()),
            (ONE_VERDICT, draw.verdict.is_none()),
            self.is_written(at, since),
        ])
    }

    /// The guards of what an input has asked the party to do.
    fn offered(&self, at: Moment, input: Input, heard: Option<Message>) -> Option<Vec<Check>> {
        if let Input::Begin(Begin { draw, secret, .. }) = input {
            let is_repeat =
                self.draws[&draw].commitment.is_some_and(|own| self.commits(draw, secret, own));
            return (!is_repeat).then(|| self.commit_checks(at, draw, true));
        }
        let Message { kind, draw: number, body } = heard?;
        let draw = &self.draws[&number];
        match draw.secret {
            None => draw.commitment.map(|_| self.reveal_checks(at, draw)),
            Some(_) => self.opening_checks(at, number, body).filter(|_| kind == Kind::Reveal),
        }
    }

    fn judge_message(
        &mut self,
        at: Moment,
        Message { kind, draw: number, body }: Message,
        tally: &mut Tally,
    ) {
        self.current = number;
        self.draws.entry(number).or_default();
        let draw = &self.draws[&number];
        match kind {
            Kind::Commitment if draw.commitment != Some(body) => {
                let is_own =
                    draw.begun.iter().any(|(begin, _)| self.commits(number, begin.secret, body));
                tally.did(
                    &self.commit_checks(at, number, is_own),
                    format!("sends a commitment in draw {number}"),
                );
            }
            Kind::Reveal if draw.secret.is_none_or(|(own, _)| own != body) => {
                let mut checks = self.reveal_checks(at, draw);
                checks.push((
                    ONE_SECRET,
                    draw.commitment.is_some_and(|own| self.commits(number, body, own)),
                ));
                tally.did(&checks, format!("reveals a secret in draw {number}"));
            }
            _ => {}
        }
        let draw = self.draws.entry(number).or_default();
        match kind {
            Kind::Nonce => draw.nonce = Some(body),
            Kind::Commitment => draw.commitment = Some(body),
            Kind::Reveal => _ = draw.secret.get_or_insert((body, at.step)),
        }
    }

    fn judge_verdict(&mut self, at: Moment, verdict: Output, tally: &mut Tally) {
        let number = self.current;
        if self.draws.entry(number).or_default().verdict.as_ref() == Some(&verdict) {
            return;
        }
        let Draw { secret, verdict: earlier, .. } = &self.draws[&number];
        let checks = match verdict {
            Output::Drawn { value } => {
                tally.completions += 1;
                let checks = secret
                    .and_then(|(own, _)| self.opening_checks(at, number, outcome(value, own)));
                checks.unwrap_or(vec![(OPENS, false)])
            }
            _ => vec![
                (ONE_VERDICT, earlier.is_none()),
                (TRUE_VERDICT, secret.is_some() == (verdict == Output::Forfeit)),
            ],
        };
        tally.did(&checks, format!("gives a verdict on draw {number}"));
        self.draws.entry(number).or_default().verdict = Some(verdict);
    }
}
