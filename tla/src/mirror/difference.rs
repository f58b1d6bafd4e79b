use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use quorate_checker::{Judgement, Verdict};
use serde::Serialize;

use crate::{Mirrored, Value};

/// Where the two sides part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// What differs, as a clause.
    pub summary: String,
    /// The steps that lead there. For a reachable state, no path is shorter.
    pub path: Vec<String>,
    /// The state at the end of the path, in TLA+.
    pub state: Option<String>,
    /// What the sides disagree on. Where only one takes a step, the other shows the old values.
    pub fields: Vec<Field>,
}

/// A part of a state, or a property, with its value on each side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Field {
    /// A TLA+ expression.
    pub name: String,
    /// `None` if Rust has no such part.
    pub rust: Option<String>,
    /// `None` if TLA+ has no such part.
    pub tla: Option<String>,
}

impl Difference {
    pub(super) fn about(summary: &str, state: &Value) -> Self {
        let state = Some(state.to_string());
        Self { summary: summary.into(), path: Vec::new(), state, fields: Vec::new() }
    }

    /// The path is Rust's counterexample, if it is Rust that has one.
    pub(super) fn in_verdict<M: Mirrored>(model: &M, judged: &Judgement<M>, tla: Verdict) -> Self {
        let mut path = Vec::new();
        if let Some(run) = &judged.counterexample {
            let states = run.states(model).unwrap_or_default();
            let steps = states.windows(2).zip(&run.actions);
            path.extend(steps.map(|(pair, step)| model.tell(&pair[0], step, &pair[1])));
            path.extend(run.loop_from.map(|from| match run.actions.len() - from {
                0 => "Nothing more has to happen.".into(),
                _ => format!("The steps from {} on repeat for ever.", from + 1),
            }));
        }
        let (rust, tla) = (Some(judged.verdict.to_string()), Some(tla.to_string()));
        let fields = vec![Field { name: judged.name.into(), rust, tla }];
        Self { summary: "a property has different verdicts".into(), path, state: None, fields }
    }
}

impl Field {
    pub(super) fn if_differing(
        name: &str,
        rust: Option<&Value>,
        tla: Option<&Value>,
    ) -> Option<Self> {
        let text = |value: Option<&Value>| value.map(Value::to_string);
        (rust != tla).then(|| Self { name: name.into(), rust: text(rust), tla: text(tla) })
    }
}

/// The smallest parts in which two states differ.
pub(super) fn fields(rust: &Value, tla: &Value) -> Vec<Field> {
    fields_under("", Some(rust), Some(tla))
}

fn fields_under(name: &str, rust: Option<&Value>, tla: Option<&Value>) -> Vec<Field> {
    let (Some(Value::Function(rust)), Some(Value::Function(tla))) = (rust, tla) else {
        return Field::if_differing(name, rust, tla).into_iter().collect();
    };
    let part = |key: &Value| {
        let name = match key.as_name() {
            Some(field) if name.is_empty() => field.into(),
            Some(field) => format!("{name}.{field}"),
            None => format!("{name}[{key}]"),
        };
        fields_under(&name, rust.get(key), tla.get(key))
    };
    let keys: BTreeSet<_> = [rust, tla].into_iter().flat_map(BTreeMap::keys).collect();
    keys.into_iter().flat_map(part).collect()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        for (step, number) in self.path.iter().zip(1..) {
            write!(f, "\n  {number:>2}. {step}")?;
        }
        if let Some(state) = &self.state {
            write!(f, "\n  state: {state}")?;
        }
        for Field { name, rust, tla } in &self.fields {
            let [rust, tla] = [rust, tla].map(|value| value.as_deref().unwrap_or("(none)"));
            write!(f, "\n  {name}\n    Rust: {rust}\n    TLA+: {tla}")?;
        }
        Ok(())
    }
}
