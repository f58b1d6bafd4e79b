//! How the abstract model of fast sync looks in `FastSync.tla`.

use std::fmt::Debug;

use quorate_spec::{
    NodeSet,
    fast_sync::{Action, Rules, SETTINGS, Settings, Slice, State, System},
};
use serde_json::{Value as Json, json};

use crate::{Bound, Error, Mirrored, Module, Value, settings};

impl Mirrored for System {
    const PROTOCOL: &'static str = "fast-sync";
    const MODULE: Module = Module { name: "FastSync", text: include_str!("../specs/FastSync.tla") };
    const ACTIONS: &'static [&'static str] =
        &["Corrupt", "Start", "Chunk", "Host", "Attest", "Lie", "Timeout", "Follow", "Restart"];

    type Rules = Rules;

    fn configure(rules: Rules, given: &Json) -> Result<Self, Error> {
        Ok(Self::new(settings::read(SETTINGS, given)?, rules)?)
    }

    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let forged = json!({"nodes": 3, "byzantine": 2, "stolen_keys": 8, "chunks": 1, "faults": 1, "restarts": 0});
        Bound::all(rules, [("join", json!({"faults": 1})), ("forged", forged)])
    }

    /// With a full poll, and with the two faults that no rule set has.
    fn large_bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let given =
            json!({"nodes": 8, "stolen_keys": 8, "chunks": 1, "atomic": !rules.silence_waits});
        Bound::all(Rules { literal_table: !rules.silence_waits, ..rules }, [("wide", given)])
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        let Settings { nodes, stolen_keys, chunks, slices, faults, restarts, atomic, .. } =
            self.settings;
        let Rules { hardened_spine, whole_file_poll, silence_waits, literal_table, .. } =
            self.rules;
        let counts = [
            ("NodeCount", nodes),
            ("ByzantineCount", self.settings.byzantine()),
            ("StolenKeys", stolen_keys),
            ("Chunks", chunks),
            ("Slices", slices),
            ("Faults", faults),
            ("Restarts", restarts),
        ];
        let flags = [
            ("Atomic", atomic),
            ("hardened_spine", hardened_spine),
            ("whole_file_poll", whole_file_poll),
            ("silence_waits", silence_waits),
            ("literal_table", literal_table),
        ];
        let counts = counts.map(|(name, count)| (name, count.into()));
        Ok(counts.into_iter().chain(flags.map(|(name, on)| (name, on.into()))).collect())
    }

    fn variables(&self, state: &State) -> Value {
        let slice = |&Slice { next, end, peer, misses }: &Slice| {
            Value::record(
                [("next", next), ("end", end), ("peer", peer), ("misses", misses)]
                    .map(|(name, count)| (name, count.into())),
            )
        };
        let work = Value::record([
            ("phase", word(state.phase)),
            ("slices", Value::set(state.slices.iter().map(slice))),
            ("widened", state.widened.into()),
            ("agreeing", peers(state.agreeing)),
            ("contradicting", peers(state.contradicting)),
            ("cleared", state.cleared.into()),
            ("abandoned", state.abandoned.into()),
        ]);
        Value::record([
            ("byzantine", peers(state.byzantine)),
            ("forged", state.forged.into()),
            ("work", work),
            ("live", word(state.live)),
            ("faults", state.faults.into()),
            ("restarts", state.restarts.into()),
        ])
    }

    fn action_name(action: &Action) -> &'static str {
        match action {
            Action::Corrupt(_) => "Corrupt",
            Action::Start { .. } => "Start",
            Action::Chunk { .. } => "Chunk",
            Action::Work { .. } => "Host",
            Action::Attest(_) => "Attest",
            Action::Lie(..) => "Lie",
            Action::Timeout => "Timeout",
            Action::Follow => "Follow",
            Action::Restart { .. } => "Restart",
        }
    }

    /// A forced start takes the forger's spine, which the hardened rules would never do.
    fn force(&self, from: &State, action: &Action) -> Option<State> {
        let is_start = matches!(action, Action::Start { .. });
        Some(self.apply(from, if is_start { Action::Start { forged: true } } else { *action }))
    }
}

fn word(variant: impl Debug) -> Value {
    format!("{variant:?}").to_lowercase().as_str().into()
}

fn peers(set: NodeSet) -> Value {
    Value::set(set.iter().map(Value::from))
}
