//! How the abstract model of the spine looks in `Spine.tla`.

use quorate_spec::spine::{Action, Header, Round, Rules, SETTINGS, Seat, State, System};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for System {
    const PROTOCOL: &'static str = "spine";
    const MODULE: Module = Module { name: "Spine", text: include_str!("../specs/Spine.tla") };
    const ACTIONS: &'static [&'static str] = &[
        "Vote",
        "Certify",
        "NextRound",
        "Delay",
        "NextHeight",
        "Heal",
        "Propose",
        "Help",
        "Retry",
    ];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules, false)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        // With `locking`, the fallback multiplies the states, and is left to the sample.
        let overlap = json!({"nodes": 3, "byzantine": 1, "floor": 2, "heights": 1, "rounds": 1, "fallback": !rules.locking});
        let recovery =
            json!({"nodes": 4, "floor": 2, "rounds": 1, "heals": true, "fallback": false});
        let change = json!({"nodes": 1, "floor": 1, "rounds": 1, "fallback": false, "removed": 1, "added": 2, "leaked_keys": true});
        Bound::all(rules, [("overlap", overlap), ("recovery", recovery), ("new-list", change)])
    }

    fn large_bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        // No rule set releases a promise, so each sample has one way to do so switched on.
        let rules =
            Rules { lapsing_promise: rules.locking, refusals_release: !rules.locking, ..rules };
        let rounds = ("rounds", json!({"nodes": 5, "byzantine": 2, "floor": 3, "rounds": 3}));
        // Byzantine seats alone make certificates here, so random runs soon meet rival locks.
        let locks = json!({"nodes": 3, "byzantine": 2, "floor": 2, "heights": 1, "rounds": 4, "fallback": false});
        let own_list = json!({"nodes": 4, "floor": 2, "rounds": 2, "removed": 2, "added": 1, "own_list": true});
        let locks = rules.locking.then_some(("locks", locks));
        Bound::all(rules, [rounds].into_iter().chain(locks).chain([("own-list", own_list)]))
    }

    fn rules_out(rules: Rules, action: &str) -> bool {
        rules.locking && action == "Retry"
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let Self { settings, rules, .. } = self;
        Ok(vec![
            ("NodeCount", settings.nodes.into()),
            ("ByzantineCount", settings.byzantine().into()),
            ("Floor", settings.floor.into()),
            ("Heights", settings.heights.into()),
            ("Rounds", settings.rounds.into()),
            ("Fallback", settings.fallback.into()),
            ("Heals", settings.heals.into()),
            ("Removed", settings.removed.into()),
            ("Added", settings.added.into()),
            ("LeakedKeys", settings.leaked_keys.into()),
            ("OwnList", settings.own_list.into()),
            ("ProvisionalParents", settings.provisional_parents.into()),
            ("provisional_fallback", rules.provisional_fallback.into()),
            ("locking", rules.locking.into()),
            ("capped_bar", rules.capped_bar.into()),
            ("lapsing_promise", rules.lapsing_promise.into()),
            ("refusals_release", rules.refusals_release.into()),
        ])
    }

    fn variables(&self, state: &State) -> Value {
        let path = |path: &Vec<Header>| Value::tuple(path.iter().map(header));
        let certificates = state.certificates.iter().map(|one| {
            let phase = format!("{:?}", one.phase).to_lowercase();
            Value::record([
                ("phase", phase.as_str().into()),
                ("round", one.round.into()),
                ("header", header(&one.header)),
            ])
        });
        Value::record([
            ("chain", path(&state.chain)),
            ("round", state.round.into()),
            ("late", state.late.into()),
            ("seats", Value::tuple(state.seats.iter().map(seat))),
            ("certificates", Value::set(certificates)),
            ("finals", Value::set(state.finals.iter().map(path))),
            ("healed", state.healed.into()),
            ("helping", state.helping.into()),
            (
                "proposal",
                Value::set(state.proposal.map(|(header, round)| at((round.into(), header)))),
            ),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Vote(..) => "Vote",
            Action::Certify(..) => "Certify",
            Action::NextRound => "NextRound",
            Action::Delay => "Delay",
            Action::NextHeight(_) => "NextHeight",
            Action::Heal => "Heal",
            Action::Propose(..) => "Propose",
            Action::Help => "Help",
            Action::Retry => "Retry",
        }
    }

    fn force(&self, from: &State, action: &Action) -> Option<State> {
        Some(self.apply(from, *action))
    }
}

fn header(&Header { round, variant, late }: &Header) -> Value {
    Value::record([("round", round.into()), ("variant", variant.into()), ("late", late.into())])
}

fn at((round, of): (Round, Header)) -> Value {
    Value::record([("round", Value::Int(round.into())), ("header", header(&of))])
}

fn seat(seat: &Seat<Header>) -> Value {
    Value::record([
        ("prepared", Value::set(seat.prepared.map(at))),
        ("lock", Value::set(seat.lock.map(at))),
        ("signed", Value::set(seat.signed.iter().map(header))),
        ("refused", Value::set(seat.refused.iter().map(header))),
    ])
}
