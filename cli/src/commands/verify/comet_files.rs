//! A CometBFT node's answers, as people save them.

use std::path::{Path, PathBuf};

use miette::Result;
use quorate_core::height_sync::light_block::LightBlock;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tendermint::chain;
use tendermint_proto::v0_38::types::SignedHeader;

use super::comet_set;
use crate::files::TextFile;

const LIMIT_MIB: u64 = 8;

/// The library reads hex only in capitals, and each number in only one of its two spellings.
fn respell(key: &str, value: &mut Value) {
    let is_text = ["height", "block", "app", "voting_power", "votingPower", "power"].contains(&key);
    let is_number = ["round", "total", "block_id_flag"].contains(&key);
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| respell(key, value)),
        Value::Array(items) => items.iter_mut().for_each(|item| respell(key, item)),
        Value::String(hex) if key.ends_with("hash") || key.ends_with("address") => {
            hex.make_ascii_uppercase()
        }
        // The library panics if an offset takes a time past the year 9999. This makes it an error.
        Value::String(time) if key.starts_with("time") && time.starts_with("9999-12-31") => {
            time.insert(0, '+');
        }
        Value::String(text) if is_number => {
            if let Ok(number) = text.parse::<u64>() {
                *value = number.into();
            }
        }
        Value::Number(number) if is_text => *value = number.to_string().into(),
        _ => {}
    }
}

/// The answer, without its JSON-RPC envelope.
pub fn answer(file: &TextFile) -> Result<Value> {
    let mut value: Value = file.json()?;
    // The REST API's errors have a `code` and a `message`, and no envelope.
    let rest_error = value.get("code").and(value.get("message"));
    if let Some(error) = value.get("error").filter(|error| !error.is_null()).or(rest_error) {
        return Err(
            file.error(format!("the node answered with an error: {:.300}", error.to_string()))
        );
    }
    respell("", &mut value);
    Ok(value.get_mut("result").map(Value::take).unwrap_or(value))
}

/// The library's errors go on with a place in its own source.
fn first_line(error: impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().replace("StringTracer: ", "")
}

pub fn typed<T: DeserializeOwned>(file: &TextFile, key: &str, value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let (place, cause) = (error.path().to_string(), first_line(error.inner()));
        let dot = if place.starts_with(['[', '.']) { "" } else { "." };
        file.error(format!("{key}{dot}{}: {cause:.300}", place.trim_start_matches('.')))
    })
}

/// The block, and the height that its validators are listed for.
pub fn light_block(commit: &Path, pages: &[PathBuf]) -> Result<(LightBlock, Option<u64>)> {
    let file = TextFile::read(commit, LIMIT_MIB)?;
    let answer = answer(&file)?;
    let signed = answer.get("signed_header").unwrap_or(&answer);
    let (Some(header), Some(commit)) = (signed.get("header"), signed.get("commit")) else {
        return Err(file.error("not an answer to /commit: it needs a `header` and a `commit`"));
    };
    if header["height"] != commit["height"] {
        let (header, commit) = (header["height"].to_string(), commit["height"].to_string());
        return Err(file
            .error(format!("the header's height is {header:.30}, and the commit's {commit:.30}")));
    }
    let longest = chain::id::MAX_LENGTH;
    if header["chain_id"].as_str().is_some_and(|id| !(1..=longest).contains(&id.len())) {
        return Err(
            file.error(format!("signed_header.header.chain_id: expected 1 to {longest} bytes"))
        );
    }
    let signed: SignedHeader = typed(&file, "signed_header", signed)?;
    // The set comes first: keys that are not supported explain signatures of another length.
    let (validators, listed_at) = comet_set::parse(&TextFile::read_all(pages, LIMIT_MIB)?)?;
    let block = LightBlock::new(signed, validators)
        .map_err(|cause| file.error(format!("signed_header: {:.300}", first_line(cause))))?;
    Ok((block, listed_at))
}
