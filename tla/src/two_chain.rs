//! How the abstract model of 2-chain finality looks in `TwoChain.tla`.

use quorate_checker::Model;
use quorate_spec::two_chain::{Action, Block, Link, Name, Rules, SETTINGS, State, System};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for System {
    const PROTOCOL: &'static str = "two-chain";
    const MODULE: Module = Module { name: "TwoChain", text: include_str!("../specs/TwoChain.tla") };
    const ACTIONS: &'static [&'static str] = &["Certify", "Vote", "TimeOut", "Wait"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules, false)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        Bound::all(
            rules,
            [
                ("locks", json!({"nodes": 2, "byzantine": 1, "rounds": 4, "unstick_gap": 3})),
                ("twins", json!({"nodes": 4, "byzantine": 2, "rounds": 2, "unstick_gap": 2})),
            ],
        )
    }

    fn large_bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        Bound::all(
            rules,
            [("six", json!({"nodes": 6, "byzantine": 1, "crashed": 1, "quorum": 4, "rounds": 8}))],
        )
    }

    fn rules_out(rules: Rules, action: &str) -> bool {
        action == "Wait" && !rules.quiet_child
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let Self { settings, rules, .. } = self;
        Ok(vec![
            ("NodeCount", settings.nodes.into()),
            ("ByzantineCount", settings.byzantine.into()),
            ("CrashedCount", settings.crashed.into()),
            ("GivenQuorum", settings.quorum.unwrap_or(0).into()),
            ("Rounds", settings.rounds.into()),
            ("UnstickGap", settings.unstick_gap.into()),
            ("durable_lock", rules.durable_lock.into()),
            ("quiet_child", rules.quiet_child.into()),
            ("no_unstick", rules.no_unstick.into()),
            ("exact_timeout_round", rules.exact_timeout_round.into()),
        ])
    }

    fn variables(&self, state: &State) -> Value {
        Value::record([
            ("round", state.round.into()),
            ("certified", Value::set(state.certified.iter().map(block))),
            ("lock", Value::tuple(state.lock.iter().map(|&lock| lock.into()))),
            ("signed", Value::tuple(state.signed.iter().map(|&round| round.into()))),
            ("voted", Value::set(state.voted.iter().map(|node| (node + 1).into()))),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Certify { .. } => "Certify",
            Action::Vote { .. } => "Vote",
            Action::TimeOut => "TimeOut",
            Action::Wait { .. } => "Wait",
        }
    }

    /// A block still needs an earlier parent, or there would be no tree to speak of.
    fn force(&self, from: &State, action: &Action) -> Option<State> {
        if let Action::Certify { block, .. } | Action::Vote { block, .. } = action {
            let is_parent = |one: &&Block| one.name == block.parent && one.name.round < from.round;
            from.certified.iter().find(is_parent)?;
        }
        self.next_state(from, *action)
    }
}

fn name(Name { round, twin }: Name) -> Value {
    Value::record([("round", round.into()), ("twin", twin.into())])
}

fn block(block: &Block) -> Value {
    let link = match block.link {
        Link::Direct => "direct",
        Link::Late => "late",
        Link::Bare => "bare",
        Link::Quiet => "quiet",
    };
    Value::record([
        ("name", name(block.name)),
        ("parent", name(block.parent)),
        ("link", link.into()),
        ("timed_out", block.timed_out.into()),
    ])
}
