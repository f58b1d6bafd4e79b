//! How the abstract model of signature sessions looks in `SignatureSession.tla`.

use quorate_checker::Model;
use quorate_spec::{
    Node, NodeSet, names,
    signature_session::{
        Action, Committee, Place, Progress, Record, Rules, SETTINGS, Settings, State, Status,
        System,
    },
};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

/// The bound at which the documented threshold saturates.
const SATURATION: &str = "saturation";

/// One bound with everything would have millions of states, so each has a few features.
fn bounds() -> [(&'static str, Json); 13] {
    // One or two validators of which none is Byzantine, and one candidate.
    let plain = |nodes: u8, more: Json| {
        let mut settings = json!({"nodes": nodes, "byzantine": 0, "candidates": 1});
        for (name, value) in more.as_object().into_iter().flatten() {
            settings[name] = value.clone();
        }
        settings
    };
    [
        ("restarts", plain(2, json!({"candidates": 2, "restarts": 1}))),
        ("sessions", plain(2, json!({"sessions": 2}))),
        ("heights", plain(2, json!({"heights": 2}))),
        ("byzantine", json!({"nodes": 2, "byzantine": 1, "sessions": 2, "cancels": 1})),
        ("forks", json!({"nodes": 2, "byzantine": 1, "heights": 2, "restarts": 1})),
        ("cancels", plain(1, json!({"sessions": 2, "cancels": 2, "restarts": 1}))),
        ("retirement", plain(1, json!({"sessions": 2, "heights": 2, "cancels": 1, "keep": 0}))),
        ("three-sessions", plain(1, json!({"sessions": 3, "cancels": 2, "keep": 0}))),
        ("two-sets", json!({"weights": [2, 1, 1], "sessions": 2, "replaced": 1})),
        (
            "handover",
            plain(
                2,
                json!({"sessions": 2, "heights": 2, "cancels": 1, "replaced": 1, "exclusive": true}),
            ),
        ),
        ("weights", json!({"weights": [3, 2, 1], "byzantine": 0, "crashed": 1})),
        (SATURATION, json!({"nodes": 3, "byzantine": 1})),
        ("no-retries", plain(2, json!({"observers": 3, "cancels": 1, "retries": false}))),
    ]
}

impl Mirrored for System {
    const PROTOCOL: &'static str = "signature-session";
    const MODULE: Module =
        Module { name: "SignatureSession", text: include_str!("../specs/SignatureSession.tla") };
    const ACTIONS: &'static [&'static str] =
        &["Sign", "Accept", "Answer", "Lose", "Retry", "Complete", "Cancel", "Restart", "Heal"];

    type Rules = Rules;

    fn configure(rules: Rules, settings: &Json) -> Result<Self, Error> {
        Ok(Self::new(Committee::new(read_settings(settings)?, rules)?)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let bound = |(name, settings): (_, Json)| {
            let mut committee = Committee::new(read_settings(&settings)?, rules)?;
            if name == SATURATION {
                // The documented threshold is then 2 of 3, where the exact one is 3.
                committee.max_weight = 3;
            }
            Ok(Bound { name, model: Self::new(committee)? })
        };
        bounds().into_iter().map(bound).collect()
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let Committee { settings, rules, max_weight, .. } = &*self.committee;
        let cap = settings::byzantine_weight(&settings.census(), 2)?;
        let weight = |(index, &weight)| (node(index), Value::Int(weight as i64));
        Ok(vec![
            ("Weight", Value::function((0..).zip(&settings.weights).map(weight))),
            ("ByzantineCount", settings.byzantine.into()),
            ("ByzantineWeight", cap),
            ("CrashedCount", settings.crashed.into()),
            ("ObserverCount", settings.observers.into()),
            ("CandidateCount", settings.candidates.into()),
            ("HeightCount", settings.heights.into()),
            ("SessionCount", settings.sessions.into()),
            ("Leavers", nodes(settings.outsiders(2))),
            ("Joiners", nodes(settings.outsiders(1))),
            ("Exclusive", settings.exclusive.into()),
            ("MaxRestarts", settings.restarts.into()),
            ("MaxCancels", settings.cancels.into()),
            ("Keep", settings.keep.into()),
            ("Retries", settings.retries.into()),
            // The doubled total is within both limits, so either gives the same threshold.
            ("max_weight", Value::Int(settings::MAX_INT.min(*max_weight) as i64)),
            ("durable_record", rules.durable_record.into()),
            ("exact_threshold", rules.exact_threshold.into()),
            ("cancel_older_sessions", rules.cancel_older_sessions.into()),
            ("expire_at_keep", rules.expire_at_keep.into()),
        ])
    }

    fn variables(&self, state: &State) -> Value {
        let settings = &self.committee.settings;
        let roles = [
            ("byzantine", nodes(state.roles.byzantine)),
            ("crashed", nodes(state.roles.crashed)),
            ("observers", nodes(state.roles.observers)),
        ];
        let signed = |height| {
            let candidates = settings.candidate_range();
            Value::tuple(candidates.map(|candidate| nodes(self.signed(state, height, candidate))))
        };
        let sessions = |owner| {
            let sessions = settings.session_range().map(|one| progress(state.progress(owner, one)));
            (node(owner), Value::tuple(sessions))
        };
        let records = state.records.iter().map(|(at, held)| (place(at), record(held)));
        Value::record([
            ("roles", Value::record(roles)),
            ("signed", Value::tuple(settings.height_range().map(signed))),
            ("records", Value::function(records)),
            ("progress", Value::function(self.committee.everyone().iter().map(sessions))),
            ("restarts", state.restarts.into()),
            ("cancels", state.cancels.into()),
            ("healed", state.healed.into()),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Sign { .. } => "Sign",
            Action::Accept { .. } => "Accept",
            Action::Answer { .. } => "Answer",
            Action::Lose { .. } => "Lose",
            Action::Retry { .. } => "Retry",
            Action::Complete { .. } => "Complete",
            Action::Cancel { .. } => "Cancel",
            Action::Restart { .. } => "Restart",
            Action::Heal => "Heal",
        }
    }

    /// All the guards are in `actions`.
    fn force(&self, from: &State, action: &Action) -> Option<State> {
        self.next_state(from, *action)
    }
}

fn read_settings(given: &Json) -> Result<Settings, Error> {
    let mut given = given.clone();
    let listed = given.get("weights").and_then(Json::as_array).map(Vec::len);
    if let (Some(listed @ 1..), Some(object)) = (listed, given.as_object_mut()) {
        object.entry("nodes").or_insert(listed.into());
    }
    settings::read(SETTINGS, &given)
}

/// Nodes have the names that stories give them, so that TLC's traces read like ours.
fn node(node: Node) -> Value {
    Value::Text(names::node(node))
}

fn nodes(set: NodeSet) -> Value {
    Value::set(set.iter().map(node))
}

fn place(&Place { node: owner, session, height }: &Place) -> Value {
    Value::record([("node", node(owner)), ("session", session.into()), ("height", height.into())])
}

fn record(&Record { candidate, status, signers, waiting }: &Record) -> Value {
    let status = match status {
        Status::Collecting => "collecting",
        Status::Complete => "complete",
        Status::Late => "late",
        Status::Skipped => "skipped",
    };
    Value::record([
        ("candidate", candidate.into()),
        ("status", status.into()),
        ("signers", nodes(signers)),
        ("waiting", nodes(waiting)),
    ])
}

fn progress(Progress { boundary, cancelled, retired }: Progress) -> Value {
    Value::record([
        ("boundary", boundary.into()),
        ("cancelled", cancelled.into()),
        ("retired", retired.into()),
    ])
}
