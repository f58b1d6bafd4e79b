//! Settings from JSON, checked against their domains.

use quorate_spec::{Census, Domain, Setting, SettingError};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::{Error, Value};

/// TLC's largest integer.
pub(crate) const MAX_INT: u128 = i32::MAX as u128;

impl From<SettingError> for Error {
    fn from(error: SettingError) -> Self {
        Self::Settings(error.message)
    }
}

/// Missing keys default.
pub(crate) fn read<S: DeserializeOwned>(known: &[Setting], given: &Json) -> Result<S, Error> {
    let refuse = |cause: String| Error::Settings(format!("bad settings: {cause}"));
    let object = given.as_object().ok_or_else(|| refuse("expected an object".into()))?;
    for setting in known {
        if let (Domain::Count(least, most), Some(value)) =
            (setting.domain, object.get(setting.name))
            && !value.as_u64().is_some_and(|count| (least.into()..=most.into()).contains(&count))
        {
            let name = setting.name;
            return Err(refuse(format!("`{name}` is {value}, not from {least} to {most}")));
        }
    }
    serde_json::from_value(given.clone()).map_err(|error| refuse(error.to_string()))
}

/// The constant `ByzantineWeight`. Refuses weights whose total the threshold cannot multiply by `factor`.
pub(crate) fn byzantine_weight(census: &Census, factor: u128) -> Result<Value, Error> {
    let total = census.weight(census.everyone());
    if factor * total > MAX_INT {
        return Err(Error::Settings(format!(
            "`weights` add up to {total}, but TLC's integers have 32 bits and the threshold \
             multiplies the total by {factor}, so it can be at most {}; scale the weights down, or \
             use `quorate check`",
            MAX_INT / factor
        )));
    }
    Ok(Value::Int(census.byzantine_weight.map_or(total, |cap| total.min(cap.into())) as i64))
}
