//! How the abstract model of the slow pace looks in `Beats.tla`.

use quorate_checker::Model;
use quorate_spec::{
    names,
    timeouts::{Beats, Moment, Rules, SETTINGS, Step},
};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings, timeouts};

impl Mirrored for Beats {
    const PROTOCOL: &'static str = "timeouts";
    const SETTING: Option<&'static str> = Some("slow");
    const MODULE: Module = Module { name: "Beats", text: include_str!("../specs/Beats.tla") };
    const ACTIONS: &'static [&'static str] = &["Lead", "Upset", "Reveal", "Shout", "GiveUp"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules, None)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let uneven = json!({"byzantine": 0, "crashed": 1, "silent_turns": true});
        Bound::all(rules, [("slow", json!({})), ("uneven", uneven)])
    }

    /// No other rule set has a slow pace.
    fn is_under(rules: Rules) -> bool {
        rules.quiet_child
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let own = [
            ("SilentTurns", self.settings.silent_turns.into()),
            ("quiet_child", self.rules.quiet_child.into()),
        ];
        Ok(timeouts::census(&self.settings)?.into_iter().chain(own).collect())
    }

    fn variables(&self, &Moment { schedule, rests, stage, since, secret }: &Moment) -> Value {
        let since = [
            ("quiet", names::word(since.quiet).as_str().into()),
            ("timeout", since.timeout.into()),
            ("tc", since.tc.into()),
        ];
        Value::record([
            ("schedule", timeouts::schedule(schedule)),
            ("rests", rests.into()),
            ("stage", json!(stage).as_str().unwrap_or_default().into()),
            ("since", Value::record(since)),
            ("secret", secret.into()),
        ])
    }

    fn action_name(step: &Step) -> &'static str {
        match step {
            Step::Lead => "Lead",
            Step::Upset { .. } => "Upset",
            Step::Reveal { .. } => "Reveal",
            Step::Shout => "Shout",
            Step::GiveUp { .. } => "GiveUp",
        }
    }

    fn force(&self, from: &Moment, step: &Step) -> Option<Moment> {
        self.next_state(from, *step)
    }
}
