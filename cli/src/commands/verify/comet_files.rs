//! A CometBFT node's answers, as people save them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use miette::{Result, bail};
use quorate_core::decimal;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tendermint::{
    account,
    block::signed_header::SignedHeader,
    validator::{Info, Set},
};

use crate::files::TextFile;

const LIMIT_MIB: u64 = 8;
/// CometBFT's own limit.
const MOST_VALIDATORS: usize = 10_000;

/// The library reads hex only in capitals, and each number in only one of its two spellings.
fn respell(key: &str, value: &mut Value) {
    let is_text = ["height", "block", "app", "voting_power", "power"].contains(&key);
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
fn answer(path: &Path) -> Result<(TextFile, Value)> {
    let file = TextFile::read(path, LIMIT_MIB)?;
    let mut value: Value = file.json()?;
    if let Some(error) = value.get("error").filter(|error| !error.is_null()) {
        return Err(
            file.error(format!("the node answered with an error: {:.300}", error.to_string()))
        );
    }
    respell("", &mut value);
    let answer = value.get_mut("result").map(Value::take).unwrap_or(value);
    Ok((file, answer))
}

fn typed<T: DeserializeOwned>(file: &TextFile, key: &str, value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        // The library's errors go on with a place in its own source.
        let (place, cause) = (error.path().to_string(), error.inner().to_string());
        let dot = if place.starts_with(['[', '.']) { "" } else { "." };
        let cause = cause.lines().next().unwrap_or_default().replace("StringTracer: ", "");
        file.error(format!("{key}{dot}{}: {cause:.300}", place.trim_start_matches('.')))
    })
}

pub fn signed_header(path: &Path) -> Result<SignedHeader> {
    let (file, answer) = answer(path)?;
    let signed = answer.get("signed_header").unwrap_or(&answer);
    let (Some(header), Some(commit)) = (signed.get("header"), signed.get("commit")) else {
        return Err(file.error("not an answer to /commit: it needs a `header` and a `commit`"));
    };
    if header["height"] != commit["height"] {
        let (header, commit) = (header["height"].to_string(), commit["height"].to_string());
        return Err(file
            .error(format!("the header's height is {header:.30}, and the commit's {commit:.30}")));
    }
    typed(&file, "signed_header", signed)
}

/// The set that these pages make up, and the height that they say it is for.
pub fn validators(paths: &[PathBuf]) -> Result<(Set, Option<u64>)> {
    let (mut members, mut total, mut height) = (Vec::<Info>::new(), None, None);
    for path in paths {
        let (file, answer) = answer(path)?;
        let Some(list) = answer.get("validators").or(answer.is_array().then_some(&answer)) else {
            return Err(file.error("not an answer to /validators: it has no `validators`"));
        };
        let page: Vec<Info> = typed(&file, "validators", list)?;
        if let Some(index) =
            page.iter().position(|one| one.address != account::Id::from(one.pub_key))
        {
            return Err(
                file.error(format!("validators[{index}]: the address is not that of the key"))
            );
        }
        let earlier: BTreeSet<_> = members.iter().map(|one| one.address).collect();
        if let Some(again) = page.iter().find(|one| earlier.contains(&one.address)) {
            return Err(
                file.error(format!("pages overlap: an earlier one has {} too", again.address))
            );
        }
        members.extend(page);
        let number = |key| answer.get(key).and_then(|value| decimal::deserialize(value).ok());
        (total, height) = (number("total").or(total), number("block_height").or(height));
    }
    let names = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
    let (count, power) =
        (members.len(), members.iter().map(|one| u128::from(one.power())).sum::<u128>());
    if let Some(total) = total.filter(|&total| count as u64 != total) {
        let fault = if (count as u64) < total {
            "the page of validators is incomplete"
        } else {
            "there are too many validators"
        };
        bail!(
            "{names}: {fault}: {count} listed, of {total}. Save each page of \
             /validators?height=H&per_page=100&page=N once, and give each with --validators"
        );
    } else if !(1..=MOST_VALIDATORS).contains(&count) {
        bail!("{names}: a set has from 1 to {MOST_VALIDATORS} validators, not {count}");
    } else if power > Set::MAX_TOTAL_VOTING_POWER.into() {
        bail!("{names}: the powers add up to more than CometBFT allows");
    }
    Ok((Set::without_proposer(members), height))
}
