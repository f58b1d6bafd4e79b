//! Settings from JSON, checked against their domains.

use quorate_spec::{Domain, Setting, SettingError};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::Error;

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
