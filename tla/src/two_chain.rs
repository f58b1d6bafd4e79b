//! How the abstract model of 2-chain finality looks in `TwoChain.tla`.

use quorate_checker::Model;
use quorate_spec::{
    NodeSet, Roles,
    two_chain::{Action, Block, Link, Name, Rules, SETTINGS, State, System},
};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for System {
    const PROTOCOL: &'static str = "two-chain";
    const MODULE: Module = Module { name: "TwoChain", text: include_str!("../specs/TwoChain.tla") };
    const ACTIONS: &'static [&'static str] = &["Certify", "Vote", "TimeOut", "Wait"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        let model = Self::new(settings::read(SETTINGS, given)?, rules, false)?;
        let weakened = model.settings.weaker.flags().find(|(_, is_on)| *is_on);
        weakened
            .map_or(Ok(model), |(flag, _)| Err(Error::Settings(format!("`{flag}` needs `epochs`"))))
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let other = if rules == Rules::HARDENED { "hf16-launch" } else { "hardened" };
        let stake = json!({
            "nodes": 3, "weights": [4, 2, 2], "byzantine_weight": 2, "outdated": 1, "old_rules": other, "rounds": 2, "unstick_gap": 2,
        });
        Bound::all(
            rules,
            [
                ("locks", json!({"nodes": 2, "byzantine": 1, "rounds": 4, "unstick_gap": 3})),
                ("twins", json!({"nodes": 4, "byzantine": 2, "rounds": 2, "unstick_gap": 2})),
                ("stake", stake),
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
        let Self { settings, rules, old_rules, stakes, .. } = self;
        let cap = settings::byzantine_weight(&stakes.census, 3)?;
        let weight = |node| Value::Int(stakes.census.weight_of(node) as i64);
        Ok(vec![
            ("NodeCount", settings.nodes.into()),
            ("ByzantineCount", settings.byzantine.into()),
            ("Weight", Value::tuple((0..settings.nodes).map(weight))),
            ("ByzantineWeight", cap),
            ("CrashedCount", settings.crashed.into()),
            ("OutdatedCount", settings.outdated.into()),
            ("GivenQuorum", Value::Int(settings.quorum.unwrap_or(0).into())),
            ("Rounds", settings.rounds.into()),
            ("UnstickGap", settings.unstick_gap.into()),
            ("durable_lock", rules.durable_lock.into()),
            ("quiet_child", rules.quiet_child.into()),
            ("no_unstick", rules.no_unstick.into()),
            ("exact_timeout_round", rules.exact_timeout_round.into()),
            ("old_durable_lock", old_rules.durable_lock.into()),
            ("old_quiet_child", old_rules.quiet_child.into()),
            ("old_no_unstick", old_rules.no_unstick.into()),
            ("old_exact_timeout_round", old_rules.exact_timeout_round.into()),
        ])
    }

    fn variables(&self, state: &State) -> Value {
        let Roles { byzantine, crashed, outdated } = *self.roles(state);
        let roles = [("byzantine", byzantine), ("crashed", crashed), ("outdated", outdated)];
        Value::record([
            ("roles", Value::record(roles.map(|(role, set)| (role, nodes(set))))),
            ("round", state.round.into()),
            ("certified", Value::set(state.certified.iter().map(block))),
            ("lock", Value::tuple(state.lock.iter().map(|&lock| lock.into()))),
            ("signed", Value::tuple(state.signed.iter().map(|&round| round.into()))),
            ("voted", nodes(state.voted)),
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

pub(crate) fn nodes(set: NodeSet) -> Value {
    Value::set(set.iter().map(|node| (node + 1).into()))
}

pub(crate) fn name(Name { round, twin }: Name) -> Value {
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
