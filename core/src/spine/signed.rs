//! What [`crate::decimal`] is to unsigned numbers, for an `i64`.

use alloc::string::String;

use serde::{Deserialize, Deserializer, de::Error};

pub(crate) use crate::decimal::serialize;

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<i64, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Number(i64),
        Text(String),
    }
    let number = Written::deserialize(from).ok().and_then(|written| match written {
        Written::Number(number) => Some(number),
        Written::Text(text) => text.parse().ok(),
    });
    number.ok_or_else(|| D::Error::custom("expected a whole number from -2^63 to 2^63 - 1"))
}

#[cfg(feature = "json")]
pub(crate) fn schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "string", "pattern": "^-?[0-9]+$"})
}
