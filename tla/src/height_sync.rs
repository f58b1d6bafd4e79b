//! How the abstract model of height sync looks in `HeightSync.tla`.

use quorate_checker::Model;
use quorate_spec::{
    Node, NodeSet,
    height_sync::{
        Action, Block, Courier, History, Host, Parties, Rules, SETTINGS, Section, Session, State,
        System, Tally,
    },
};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for System {
    const PROTOCOL: &'static str = "height-sync";
    const MODULE: Module =
        Module { name: "HeightSync", text: include_str!("../specs/HeightSync.tla") };
    const ACTIONS: &'static [&'static str] =
        &["Cast", "Tick", "Advance", "Ask", "Forge", "Carry", "Answer", "Lie", "Skip"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules, false)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let forgery = json!({"nodes": 2, "byzantine": 1, "byzantine_courier": true, "heights": 1, "ticks": 0});
        let carrying = json!({"nodes": 2, "byzantine": 1, "heights": 1, "ticks": 0, "rounds": 0});
        let lagging = json!({"nodes": 2, "byzantine": 0, "ticks": 1});
        let ageing = json!({"nodes": 1, "byzantine_courier": true, "heights": 1});
        Bound::all(
            rules,
            [
                ("forgery", forgery),
                ("ageing", ageing),
                ("carrying", carrying),
                ("lagging", lagging),
            ],
        )
    }

    fn large_bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let four =
            json!({"heights": 3, "band": 1, "ticks": 2, "freshness": 1, "late": true, "rounds": 4});
        let three = json!({"nodes": 3, "byzantine": 1, "byzantine_courier": true, "band": 1, "ticks": 2, "freshness": 1});
        Bound::all(rules, [("four", four), ("three", three)])
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let (settings, rules) = (self.settings, self.session.rules);
        Ok(vec![
            ("NodeCount", settings.nodes.into()),
            ("ByzantineCount", settings.byzantine().into()),
            ("ByzantineCourier", settings.byzantine_courier.into()),
            ("Heights", settings.heights.into()),
            ("Band", settings.band.into()),
            ("Ticks", settings.ticks.into()),
            ("Freshness", settings.freshness.into()),
            ("Late", settings.late.into()),
            ("Rounds", Value::Int(settings.rounds.into())),
            ("signed_votes", rules.signed_votes.into()),
            ("one_hash", rules.one_hash.into()),
            ("strict_time", rules.strict_time.into()),
            ("newest_tip", rules.newest_tip.into()),
            ("vouched_tip", rules.vouched_tip.into()),
            ("exact_evidence", rules.exact_evidence.into()),
            ("serve_omit", rules.serve_omit.into()),
            ("band_ahead_only", rules.band_ahead_only.into()),
            ("carry_margin", rules.carry_margin.into()),
            ("high_water", rules.high_water.into()),
            ("spread_votes", rules.spread_votes.into()),
            ("as_built_pipeline", rules.as_built_pipeline.into()),
            ("as_built_confirmation", rules.as_built_confirmation.into()),
            ("eager_anchors", rules.eager_anchors.into()),
        ])
    }

    fn variables(&self, state: &State) -> Value {
        let watched = state.parties.host();
        Value::record([
            ("host", host(watched)),
            ("courier", courier(state.parties.courier(), watched.node)),
            ("now", Value::Int(state.now)),
            ("round", Value::Int(state.round.into())),
            ("place", state.place.into()),
            ("disputed", Value::set(state.disputed.map(section))),
            ("history", history(&state.history)),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Cast { .. } => "Cast",
            Action::Tick => "Tick",
            Action::Advance => "Advance",
            Action::Ask => "Ask",
            Action::Forge(_) => "Forge",
            Action::Carry(_) => "Carry",
            Action::Answer(_) => "Answer",
            Action::Lie(_) => "Lie",
            Action::Skip => "Skip",
        }
    }

    /// The parties' own rules are their guards, so a forced step goes by rules that refuse less:
    /// those of the document, with one vote enough to confirm for good, fresh or not.
    fn force(&self, from: &State, action: &Action) -> Option<State> {
        let rules = Rules { high_water: true, ..Rules::DOCUMENTED };
        let lax = Self { session: Session { rules, quorum: 1, ..self.session }, ..*self };
        let mut forced = lax.next_state(from, *action)?;
        forced.history.backed = from.history.backed;
        Some(forced)
    }
}

fn height(height: u64) -> Value {
    Value::Int(height.cast_signed())
}

fn somebody(node: Option<Node>) -> Value {
    node.map_or(Value::Int(-1), Value::from)
}

fn nodes(set: NodeSet) -> Value {
    Value::set(set.iter().map(Value::from))
}

fn block(block: Block) -> Value {
    Value::record([("height", height(block.height)), ("fake", block.fake.into())])
}

fn section(section: Section) -> Value {
    Value::record([
        ("block", block(section.block)),
        ("by", somebody(section.originator)),
        ("time", Value::Int(section.time)),
        ("signed", section.signed.into()),
    ])
}

fn tally(tally: &Tally) -> Value {
    let votes = tally.votes.iter().map(|(&voter, vote)| {
        Value::record([
            ("voter", voter.into()),
            ("block", block(vote.block)),
            ("time", Value::Int(vote.time)),
        ])
    });
    Value::record([("votes", Value::set(votes)), ("mark", Value::set(tally.mark.map(block)))])
}

fn host(host: &Host) -> Value {
    let waiting = host.waiting.iter().map(|(&(_, voter), &(claim, time))| {
        Value::record([
            ("claim", section(claim)),
            ("voter", somebody(voter)),
            ("time", Value::Int(time)),
        ])
    });
    Value::record([
        ("node", host.node.into()),
        ("tip", height(host.tip)),
        ("tally", tally(&host.tally)),
        ("waiting", Value::set(waiting)),
        ("owes_first", host.owes_first.into()),
    ])
}

fn courier(courier: &Courier, watched: Node) -> Value {
    let marks = courier.propagated.iter();
    let marks = marks
        .map(|(&(_, by), &mark)| Value::record([("by", somebody(by)), ("height", height(mark))]));
    Value::record([
        ("tips", Value::set(courier.tips.values().copied().map(section))),
        ("tally", tally(&courier.tally)),
        ("propagated", Value::set(marks)),
        ("rotation", somebody(courier.rotation.get(&watched).copied())),
    ])
}

fn history(history: &History) -> Value {
    let signed = history.signed.iter().map(|(&by, &(signed, time))| {
        Value::record([("by", by.into()), ("height", height(signed)), ("time", Value::Int(time))])
    });
    Value::record([
        ("byzantine", nodes(history.byzantine)),
        ("signed", Value::set(signed)),
        ("backed", height(history.backed)),
        ("blamed", nodes(history.blamed)),
        ("courier_blamed", history.courier_blamed.into()),
        ("refused", history.refused.into()),
    ])
}
