use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

/// A TLA+ value, in one form for each meaning. It prints as an expression.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// `TRUE` or `FALSE`.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A string.
    Text(String),
    /// A finite set.
    Set(BTreeSet<Value>),
    /// A function. Records and tuples are functions too, however an engine stores them.
    Function(BTreeMap<Value, Value>),
}

impl Value {
    /// `{a, b}`.
    pub fn set(members: impl IntoIterator<Item = Self>) -> Self {
        Self::Set(members.into_iter().collect())
    }

    /// `(a :> x @@ b :> y)`.
    pub fn function(pairs: impl IntoIterator<Item = (Self, Self)>) -> Self {
        Self::Function(pairs.into_iter().collect())
    }

    /// `[a |-> x, b |-> y]`.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::function(fields.into_iter().map(|(name, value)| (name.into(), value)))
    }

    /// `<<x, y>>`.
    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::function((1..).map(Self::Int).zip(items))
    }

    /// A function's pairs, in order. Other values have none.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&Self, &Self)> {
        let function = if let Self::Function(function) = self { Some(function) } else { None };
        function.into_iter().flatten()
    }

    /// The string, if it can be written as the name of a field.
    pub(crate) fn as_name(&self) -> Option<&str> {
        let Self::Text(text) = self else { return None };
        let is_name = text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        is_name.then_some(text)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<u8> for Value {
    fn from(value: u8) -> Self {
        Self::Int(value.into())
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = |open, items: Vec<String>, between, close| {
            write!(f, "{open}{}{close}", items.join(between))
        };
        match self {
            Self::Bool(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Set(set) => list("{", set.iter().map(Self::to_string).collect(), ", ", "}"),
            Self::Function(pairs) => {
                let field =
                    |(key, value): (&Self, _)| Some(format!("{} |-> {value}", key.as_name()?));
                if pairs.keys().zip(1..).all(|(key, index)| *key == Self::Int(index)) {
                    list("<<", pairs.values().map(Self::to_string).collect(), ", ", ">>")
                } else if let Some(fields) = pairs.iter().map(field).collect() {
                    list("[", fields, ", ", "]")
                } else {
                    let pairs = pairs.iter().map(|(key, value)| format!("({key} :> {value})"));
                    list("(", pairs.collect(), " @@ ", ")")
                }
            }
        }
    }
}
