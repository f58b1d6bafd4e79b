//! One type for all the JSON values that a place in the state takes during a run.

use std::{collections::BTreeSet, fmt, mem::discriminant};

use serde_json::{Value, json};

use super::names;

/// It prints in Apalache's syntax, and has only the types that Apalache reads from ITF.
pub(super) enum Type {
    Bool,
    Int,
    Str,
    /// The value's JSON as a string, where no other type fits: a fraction, or a mix of kinds.
    JsonText,
    /// A set of at most one value. ITF has no null, and Apalache reads no variants.
    Optional(Box<Type>),
    Seq(Box<Type>),
    Tuple(Vec<Type>),
    Record(Vec<Field>),
    Map(Box<Type>, Box<Type>),
}

pub(super) struct Field {
    key: String,
    name: String,
    of: Type,
}

pub(super) fn keys(object: &Value) -> impl Iterator<Item = &str> {
    entries(object).map(|(key, _)| key.as_str())
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn are_mixed(values: &[&Value]) -> bool {
    let mut kinds =
        values.iter().filter(|value| !value.is_null()).map(|&value| discriminant(value));
    kinds.next().is_some_and(|first| kinds.any(|kind| kind != first))
}

impl Type {
    /// The type of all these values. With no value, as in a list that stays empty, any would do.
    pub(super) fn of(values: &[&Value]) -> Self {
        let all = |test: fn(&Value) -> bool| values.iter().all(|value| test(value));
        if !all(|value| !value.is_null()) {
            let present: Vec<_> = values.iter().copied().filter(|value| !value.is_null()).collect();
            Self::Optional(Self::of(&present).into())
        } else if all(|value| value.as_str().is_some_and(|text| !names::is_model_value(text))) {
            Self::Str
        } else if all(Value::is_boolean) {
            Self::Bool
        } else if all(|value| value.is_number() && !value.is_f64()) {
            Self::Int
        } else if all(Value::is_array) {
            Self::of_lists(values)
        } else if all(Value::is_object) {
            Self::of_objects(values)
        } else {
            Self::JsonText
        }
    }

    fn of_lists(lists: &[&Value]) -> Self {
        let length = items(lists[0]).len();
        let is_fixed = lists.iter().all(|list| items(list).len() == length);
        let all_items: Vec<_> = lists.iter().flat_map(|list| items(list)).collect();
        if is_fixed && length > 1 && are_mixed(&all_items) {
            let column = |at| Self::of(&lists.iter().map(|list| &list[at]).collect::<Vec<_>>());
            Self::Tuple((0..length).map(column).collect())
        } else {
            Self::Seq(Self::of(&all_items).into())
        }
    }

    fn of_objects(objects: &[&Value]) -> Self {
        let all_keys: BTreeSet<_> = objects.iter().flat_map(|object| keys(object)).collect();
        let is_fixed = objects.iter().all(|object| keys(object).count() == all_keys.len());
        // Apalache refuses a record with no field.
        if is_fixed && !all_keys.is_empty() && all_keys.iter().all(|key| names::is_field(key)) {
            let field = |(key, name): (&str, String)| {
                let values: Vec<_> = objects.iter().map(|object| &object[key]).collect();
                Field { key: key.into(), name, of: Self::of(&values) }
            };
            return Self::Record(names::identifiers(&all_keys).into_iter().map(field).collect());
        }
        let are_plain = !all_keys.into_iter().any(names::is_model_value);
        let values = objects.iter().flat_map(|object| entries(object)).map(|(_, value)| value);
        let key = if are_plain { Self::Str } else { Self::JsonText };
        Self::Map(key.into(), Self::of(&values.collect::<Vec<_>>()).into())
    }

    /// The ITF form of one of the values that this type was made of.
    pub(super) fn encode(&self, value: &Value) -> Value {
        match self {
            Self::Bool | Self::Str => value.clone(),
            Self::Int => json!({"#bigint": value.to_string()}),
            Self::JsonText => value.to_string().into(),
            Self::Optional(_) if value.is_null() => json!({"#set": []}),
            Self::Optional(present) => json!({"#set": [present.encode(value)]}),
            Self::Seq(of) => items(value).iter().map(|item| of.encode(item)).collect(),
            Self::Tuple(columns) => {
                let encoded = columns.iter().zip(items(value)).map(|(of, item)| of.encode(item));
                json!({"#tup": encoded.collect::<Value>()})
            }
            Self::Record(fields) => fields
                .iter()
                .map(|Field { key, name, of }| (name, of.encode(&value[key])))
                .collect(),
            Self::Map(from, to) => {
                let pairs = entries(value)
                    .map(|(key, entry)| json!([from.encode(&json!(key)), to.encode(entry)]));
                json!({"#map": pairs.collect::<Value>()})
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("Bool"),
            Self::Int => f.write_str("Int"),
            Self::Str | Self::JsonText => f.write_str("Str"),
            Self::Optional(present) => write!(f, "Set({present})"),
            Self::Seq(of) => write!(f, "Seq({of})"),
            Self::Tuple(columns) => {
                let columns: Vec<_> = columns.iter().map(Self::to_string).collect();
                write!(f, "<<{}>>", columns.join(", "))
            }
            // Apalache's reader of ITF knows records only in this syntax, and not in braces.
            Self::Record(fields) => {
                let fields = fields.iter().map(|Field { name, of, .. }| format!("{name}: {of}"));
                write!(f, "[{}]", fields.collect::<Vec<_>>().join(", "))
            }
            Self::Map(from, to) => write!(f, "({from} -> {to})"),
        }
    }
}
