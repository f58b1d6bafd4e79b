//! A validator's fields that no check reads, such as a moniker.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

/// For `#[serde(flatten)]`.
#[derive(Deserialize)]
pub struct ExtraFields(BTreeMap<String, IgnoredAny>);

impl ExtraFields {
    /// The value of a known field, unless an extra field looks like a misspelling of it.
    pub fn optional<T>(&self, known: &str, value: Option<T>) -> Result<Option<T>, String> {
        let misspelt =
            self.0.keys().filter_map(|extra| Some((slips(extra, known, value.is_some())?, extra)));
        match misspelt.min() {
            Some((_, extra)) => {
                Err(format!("unknown field `{}`; did you mean `{known}`?", extra.escape_debug()))
            }
            None => Ok(value),
        }
    }

    pub fn required<T>(&self, known: &str, value: Option<T>) -> Result<T, String> {
        self.optional(known, value)?.ok_or_else(|| format!("missing field `{known}`"))
    }
}

/// How far `extra` is from `known`, if it is near enough to be a misspelling.
fn slips(extra: &str, known: &str, is_known_given: bool) -> Option<usize> {
    let letters = |name: &str| -> String {
        name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).take(64).collect()
    };
    let (extra, known) = (letters(extra), letters(known));
    let slips = strsim::damerau_levenshtein(&extra, &known);
    let is_part_of = |short: &str, long: &str| short.len() >= 3 && long.starts_with(short);
    let is_near = if is_known_given {
        // `height` is one letter from `weight`, and a field in its own right.
        slips <= 1 && extra != "height"
    } else {
        slips <= 2 || is_part_of(&known, &extra) || is_part_of(&extra, &known)
    };
    is_near.then_some(slips)
}
