//! Wide integers for `#[serde(with = "...")]`: written as decimal strings, because many JSON
//! readers lose precision above 2^53, and read from strings or numbers.

use core::{fmt, marker::PhantomData, str::FromStr};

use serde::de::{Deserializer, Error, Unexpected, Visitor};

/// Writes the number as a decimal string.
pub fn serialize<S: serde::Serializer>(
    value: &impl fmt::Display,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_str(value)
}

/// Reads a decimal string or a whole number.
pub fn deserialize<'de, T, D>(from: D) -> Result<T, D::Error>
where
    T: Wide,
    D: Deserializer<'de>,
{
    from.deserialize_any(Decimal(PhantomData))
}

/// An integer type that this module reads.
pub trait Wide: FromStr + TryFrom<u64> + TryFrom<i64> {
    /// Its values, for messages.
    const RANGE: &str;
}

impl Wide for i64 {
    const RANGE: &str = "-2^63 to 2^63 - 1";
}

impl Wide for u64 {
    const RANGE: &str = "0 to 2^64 - 1";
}

impl Wide for u128 {
    const RANGE: &str = "0 to 2^128 - 1";
}

struct Decimal<T>(PhantomData<T>);

impl<T: Wide> Visitor<'_> for Decimal<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a whole number from {}", T::RANGE)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<T, E> {
        value.try_into().map_err(|_| E::invalid_value(Unexpected::Unsigned(value), &self))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<T, E> {
        value.try_into().map_err(|_| E::invalid_value(Unexpected::Signed(value), &self))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// The JSON Schema of such a field, for `#[schemars(schema_with = "...")]`.
#[cfg(feature = "json")]
pub fn schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "string", "pattern": "^[0-9]+$"})
}

/// The same for a field that may be negative.
#[cfg(feature = "json")]
pub fn signed_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "string", "pattern": "^-?[0-9]+$"})
}
