//! Stories in the Informal Trace Format, which Apalache and Quint write too.

mod names;
mod types;

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use self::types::Type;
use crate::Story;

/// Where quint-connect looks for the step that led to a state.
const ACTION: &str = "mbt::actionTaken";
/// quint-connect needs a record here, and Apalache refuses an empty one, so it has the step's number.
const PICKS: &str = "mbt::nondetPicks";
/// The variable of a state that is not shown as an object.
const WHOLE_STATE: &str = "state";

impl Story {
    /// The run as an ITF trace, or `None` if it has more than [`Story::MOST_PICTURED`] steps.
    pub fn to_itf(&self) -> Option<Value> {
        if self.frames.len() != self.steps.len() + 1 {
            return None;
        }
        let sentences = ["init"].into_iter().chain(self.steps.iter().map(String::as_str));
        let actions: Vec<_> = sentences.map(Value::from).collect();
        let picks: Vec<_> = (0..actions.len()).map(|step| json!({"step": step})).collect();
        let mut variables = self.variables();
        variables.push((ACTION.into(), actions.iter().collect()));
        variables.push((PICKS.into(), picks.iter().collect()));

        let mut states: Vec<_> =
            (0..actions.len()).map(|index| json!({"#meta": {"index": index}})).collect();
        let mut types = Map::new();
        for (name, values) in &variables {
            let common = Type::of(values);
            for (state, value) in states.iter_mut().zip(values) {
                state[name] = common.encode(value);
            }
            types.insert(name.clone(), common.to_string().into());
        }
        let description = [&self.opening].into_iter().chain(&self.violation).cloned();
        let description = description.collect::<Vec<_>>().join(" ");
        let mut trace = json!({
            "#meta": {"format": "ITF", "description": description, "varTypes": types},
            "vars": variables.iter().map(|(name, _)| name).collect::<Vec<_>>(),
            "states": states,
        });
        if let Some(index) = self.loop_from {
            trace["loop"] = index.into();
        }
        Some(trace)
    }

    /// Each variable's name, and its value in every state. That is null where a state lacks it.
    fn variables(&self) -> Vec<(String, Vec<&Value>)> {
        let states: Vec<_> = self.frames.iter().map(|frame| &frame.variables).collect();
        if !states.iter().all(|state| state.is_object()) {
            return vec![(WHOLE_STATE.into(), states)];
        }
        let keys: BTreeSet<_> = states.iter().flat_map(|state| types::keys(state)).collect();
        let values = |key: &str| states.iter().map(|&state| &state[key]).collect();
        names::identifiers(&keys).into_iter().map(|(key, name)| (name, values(key))).collect()
    }
}
