//! Stories in the Informal Trace Format, which Apalache and Quint write too.

use serde_json::{Map, Value, json};

use crate::Story;

/// Where quint-connect looks for the step that led to a state.
const ACTION: &str = "mbt::actionTaken";

impl Story {
    /// The run as an ITF trace, or `None` if it has more than [`Story::MOST_PICTURED`] steps.
    pub fn to_itf(&self) -> Option<Value> {
        let actions = ["init"].into_iter().chain(self.steps.iter().map(String::as_str));
        let state = |(index, (frame, action)): (usize, (&crate::Frame, &str))| {
            let mut state = encode(&frame.variables);
            (state["#meta"], state[ACTION]) = (json!({"index": index}), json!(action));
            state
        };
        let start = self.frames.front().filter(|_| self.frames.len() == self.steps.len() + 1)?;
        let names = start.variables.as_object()?.keys().map(String::as_str);
        let description = [&self.opening].into_iter().chain(&self.violation).cloned();
        let mut trace = json!({
            "#meta": {"format": "ITF", "description": description.collect::<Vec<_>>().join(" ")},
            "vars": names.chain([ACTION]).collect::<Vec<_>>(),
            "states": self.frames.iter().zip(actions).enumerate().map(state).collect::<Value>(),
        });
        if let Some(index) = self.loop_from {
            trace["loop"] = index.into();
        }
        Some(trace)
    }
}

fn encode(value: &Value) -> Value {
    match value {
        // ITF has no null, and no fractions.
        Value::Null => json!("none"),
        Value::Number(number) if number.is_f64() => json!(number.to_string()),
        Value::Number(number) => json!({"#bigint": number.to_string()}),
        Value::Array(items) => items.iter().map(encode).collect(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| (name.clone(), encode(field)));
            fields.collect::<Map<_, _>>().into()
        }
        Value::Bool(_) | Value::String(_) => value.clone(),
    }
}
