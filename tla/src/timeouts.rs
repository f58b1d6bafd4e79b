//! How the abstract model of timeouts looks in `Timeouts.tla`.

use quorate_checker::Model;
use quorate_spec::{
    NodeSet,
    timeouts::{
        Action, Age, Head, Place, Private, Rules, SETTINGS, Settings, Start, State, System, Tcs,
    },
};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for System {
    const PROTOCOL: &'static str = "timeouts";
    const MODULE: Module = Module { name: "Timeouts", text: include_str!("../specs/Timeouts.tla") };
    const ACTIONS: &'static [&'static str] =
        &["Tick", "Produce", "Propose", "Pass", "Spread", "Lose", "Reveal", "SendEarly", "Heal"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules, false)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let crashed = json!({
            "nodes": 2, "byzantine": 0, "crashed": 1, "quorum": 1, "backoff_cap": 2, "unstick_gap": 3,
        });
        // Every vote that can be cast is needed.
        let private_qc = json!({
            "nodes": 2, "byzantine": 0, "quorum": 1 + u8::from(rules.producer_votes),
            "backoff_cap": 1, "unstick_gap": 2, "holders_produce": false,
        });
        Bound::all(rules, [("crashed", crashed), ("private-qc", private_qc)])
    }

    fn large_bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let five = json!({"nodes": 5, "crashed": 1, "quorum": 3, "unstick_gap": 3, "holders_produce": false});
        let frozen = json!({"rounds_in_blocks": true});
        Bound::all(rules, [("four", json!({})), ("five", five), ("rounds-in-blocks", frozen)])
    }

    fn rules_out(rules: Rules, action: &str) -> bool {
        match action {
            "SendEarly" => rules.hold_early_blocks,
            "Lose" => rules.no_regossip && !rules.backed_claims,
            _ => false,
        }
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let Self { settings, rules, .. } = self;
        let own = [
            ("GivenQuorum", Value::Int(settings.quorum.unwrap_or(0).into())),
            ("BackoffCap", settings.backoff_cap.into()),
            ("UnstickGap", settings.unstick_gap.into()),
            ("HoldersProduce", settings.holders_produce.into()),
            ("RoundsInBlocks", settings.rounds_in_blocks.into()),
            ("producer_votes", rules.producer_votes.into()),
            ("patient_producer", rules.patient_producer.into()),
            ("backed_claims", rules.backed_claims.into()),
            ("hold_early_blocks", rules.hold_early_blocks.into()),
            ("steady_backoff", rules.steady_backoff.into()),
            ("follow_highest_qc", rules.follow_highest_qc.into()),
            ("no_unstick", rules.no_unstick.into()),
            ("exact_timeout_round", rules.exact_timeout_round.into()),
            ("frozen_timeouts", rules.frozen_timeouts.into()),
            ("no_regossip", rules.no_regossip.into()),
        ];
        Ok(census(settings)?.into_iter().chain(own).collect())
    }

    fn variables(&self, state: &State) -> Value {
        Value::record([
            ("schedule", schedule(state.schedule)),
            ("healed", state.healed.into()),
            ("led", state.led.into()),
            ("base", age(state.base)),
            ("tcs", tcs(state.tcs)),
            ("head", head(state.head)),
            ("private", private(state.private)),
            ("lap", state.lap.into()),
            ("finalised", state.finalised.into()),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Tick { .. } => "Tick",
            Action::Produce { .. } => "Produce",
            Action::Propose { .. } => "Propose",
            Action::Pass => "Pass",
            Action::Spread => "Spread",
            Action::Lose => "Lose",
            Action::Reveal { .. } => "Reveal",
            Action::SendEarly { .. } => "SendEarly",
            Action::Heal => "Heal",
        }
    }

    fn force(&self, from: &State, action: &Action) -> Option<State> {
        self.next_state(from, *action)
    }
}

pub(crate) fn census(settings: &Settings) -> Result<[(&'static str, Value); 3], Error> {
    if settings.reshuffle {
        let message = "the TLA+ module has no `reshuffle`; use `quorate check`";
        return Err(Error::Settings(message.into()));
    }
    Ok([
        ("NodeCount", settings.nodes.into()),
        ("ByzantineCount", settings.byzantine.into()),
        ("CrashedCount", settings.crashed.into()),
    ])
}

pub(crate) fn schedule(Start { byzantine, crashed, leader }: Start) -> Value {
    Value::record([
        ("byzantine", nodes(byzantine)),
        ("crashed", nodes(crashed)),
        ("leader", leader.into()),
    ])
}

fn age(age: Age) -> Value {
    Value::Int(age.into())
}

fn nodes(set: NodeSet) -> Value {
    Value::set(set.iter().map(Value::from))
}

fn tcs(Tcs { fresh, older }: Tcs) -> Value {
    Value::record([("fresh", fresh.into()), ("older", age(older.unwrap_or(0)))])
}

fn head(given: Option<Head>) -> Value {
    let head = given.unwrap_or_default();
    Value::record([
        ("exists", given.is_some().into()),
        ("age", age(head.age)),
        ("ahead", age(head.ahead)),
        ("lag", age(head.lag)),
        ("outranked", head.outranked.into()),
        ("partial", head.partial.into()),
    ])
}

fn private(given: Option<Private>) -> Value {
    let private = given.unwrap_or_default();
    let place = match private.place {
        Place::Head => "head",
        Place::Below => "below",
        Place::Aside => "aside",
    };
    Value::record([
        ("exists", given.is_some().into()),
        ("age", age(private.age)),
        ("finalises", private.finalises.into()),
        ("place", place.into()),
        ("holders", nodes(private.holders)),
        ("tcs", tcs(private.tcs)),
        ("sent", private.sent.into()),
    ])
}
