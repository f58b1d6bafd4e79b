use std::path::{Path, PathBuf};

use miette::Result;
use quorate_core::{
    RuleSet,
    bytes::Bytes,
    ed25519::{Dalek, KeyQuality, PublicKey, Verifier},
    spine::{Header, Params, Payload, Refusal, Rules, Signatures, block_hash, short_id},
};
use quorate_harness::SetupError;
use serde::Deserialize;
use serde_json::json;

use super::{encoded::Key32, is_bare_list, rule_set};
use crate::{
    files::TextFile,
    output::{Exit, Printer, count, plain},
};

const VERSION: u32 = 1;
const BLOCK_LIMIT_MIB: u64 = 64;
const LIST_LIMIT_MIB: u64 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// {"version": 1, "header": HEX, "signatures": HEX}, and optionally its "payload"
    #[arg(value_name = "BLOCK.json")]
    block: PathBuf,
    /// {"version": 1, "signers": [KEY]}, or the bare list, as it stood at the block's parent.
    /// A KEY is in hex or base64
    #[arg(long, value_name = "SIGNERS.json")]
    signers: PathBuf,
    /// The parent's timestamp. Without it, the fallback bar never applies
    #[arg(long, value_name = "SECONDS")]
    parent_time: Option<i64>,
    /// mainnet, testnet or devnet
    #[arg(long, value_name = "NAME", default_value = Params::PRESETS[0].0)]
    network: String,
    /// The rule set
    #[arg(long, value_name = "NAME", default_value = Rules::PRESETS[0].0)]
    rules: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BlockFile {
    #[serde(rename = "version")]
    _version: u32,
    header: Bytes,
    signatures: Bytes,
    payload: Option<Payload>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignersFile {
    #[serde(rename = "version")]
    _version: u32,
    signers: Vec<Key32>,
}

struct Signed {
    header: Header,
    signatures: Signatures,
    payload: Option<Payload>,
}

fn read_block(path: &Path) -> Result<Signed> {
    let file = TextFile::read(path, BLOCK_LIMIT_MIB)?;
    let BlockFile { header, signatures, payload, .. } =
        file.versioned_json("a spine block", VERSION)?;
    let wrong_length = |field, bytes: &Bytes, expected| {
        file.error(format!("{field}: it has {}; expected {expected}", count(bytes.0.len(), "byte")))
    };
    Ok(Signed {
        header: Header::decode(&header.0).ok_or_else(|| wrong_length("header", &header, "204"))?,
        signatures: Signatures::decode(&signatures.0).ok_or_else(|| {
            wrong_length(
                "signatures",
                &signatures,
                "a little-endian count of 4 bytes, then 96 for each signer",
            )
        })?,
        payload,
    })
}

/// In ascending order. A mistyped list must not pass for an invalid block.
fn read_signers(path: &Path) -> Result<Vec<PublicKey>> {
    let file = TextFile::read(path, LIST_LIMIT_MIB)?;
    let signers = if is_bare_list(&file) {
        file.json()?
    } else {
        file.versioned_json::<SignersFile>("a signer list", VERSION)?.signers
    };
    let mut seats = std::collections::BTreeSet::new();
    for (index, key) in signers.into_iter().map(|key| PublicKey(key.0)).enumerate() {
        if Dalek.key_quality(&key) != KeyQuality::Sound {
            return Err(file.error(format!(
                "signers[{index}]: expected an Ed25519 point, not of small order"
            )));
        } else if !seats.insert(key) {
            return Err(file.error(format!("signers[{index}]: {key} is listed twice")));
        }
    }
    if seats.is_empty() {
        return Err(file.error("signers: the list is empty"));
    }
    Ok(seats.into_iter().collect())
}

/// The file does not give the block's height, so the first record's stands for it.
fn is_framed(payload: &Payload) -> bool {
    let of_changes = payload.key_changes.iter().map(|change| change.spine_height);
    let mut heights = of_changes.chain(payload.manifests.iter().map(|one| one.spine_height));
    heights.next().is_none_or(|height| payload.is_framed(height))
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let rules: Rules = rule_set(&arguments.rules)?;
    let network = Params::PRESETS.into_iter().find(|(name, _)| *name == arguments.network);
    let unknown = || {
        SetupError::unknown("network", &arguments.network, Params::PRESETS.map(|(name, _)| name))
    };
    let params = network.ok_or_else(|| plain(unknown()))?.1;
    let seats = read_signers(&arguments.signers)?;
    let Signed { header, signatures, payload } = read_block(&arguments.block)?;

    let gap = arguments.parent_time.map_or(0, |parent| header.timestamp.saturating_sub(parent));
    let (bar, full_bar) =
        (params.bar(rules, seats.len(), gap), params.full_bar(rules, seats.len()));
    let invalid = |reason: Refusal, entry: Option<usize>, why: String| {
        printer.line(format!("invalid: {why}"));
        printer.document(
            json!({"verdict": "invalid", "reason": reason, "entry": entry, "message": why}),
        );
        Ok(Exit::Violated)
    };
    let signed = match signatures.count(&seats, &header.encode(), &Dalek) {
        Ok(signed) => signed,
        Err(bad) => {
            let is_provisional =
                signatures.count(&seats, &header.provisional_message(), &Dalek).is_ok();
            let hint = if is_provisional {
                "; the signatures are provisional, and finalise nothing"
            } else {
                ""
            };
            let why = format!(
                "entry {} (from 0), of key {}: {}{hint}",
                bad.index, signatures.0[bad.index].0, bad.reason
            );
            return invalid(bad.reason, Some(bad.index), why);
        }
    };
    let tally = format!("{signed} of {} signed, and the bar is {bar}", count(seats.len(), "seat"));
    if signed < bar {
        return invalid(Refusal::BelowBar, None, format!("{}: {tally}", Refusal::BelowBar));
    } else if !rules.locking && !signatures.has(&header.producer) {
        return invalid(Refusal::ProducerMissing, None, Refusal::ProducerMissing.to_string());
    } else if payload
        .as_ref()
        .is_some_and(|one| one.summary() != (header.payload_hash, header.payload_length))
    {
        return invalid(Refusal::WrongPayload, None, Refusal::WrongPayload.to_string());
    } else if rules.checked_fields && !payload.as_ref().is_none_or(is_framed) {
        return invalid(Refusal::Misframed, None, Refusal::Misframed.to_string());
    }
    let (hash, is_fallback) = (block_hash(rules, &header, &signatures), signed < full_bar);
    printer.line(format!("block {hash}\n  id {}, timestamp {}", short_id(hash), header.timestamp));
    printer.line(match &payload {
        Some(Payload { checkpoint, key_changes, manifests }) => format!(
            "  checkpoint {} {}, {}, {}",
            checkpoint.height,
            checkpoint.hash,
            count(key_changes.len(), "key change"),
            count(manifests.len(), "manifest")
        ),
        None => "  the file has no payload, so none was checked".into(),
    });
    printer.line(format!("valid: {tally}{}", if is_fallback { ", the fallback bar" } else { "" }));
    printer.document(json!({
        "verdict": "valid", "hash": hash, "signed": signed, "seats": seats.len(), "bar": bar,
        "fallback": is_fallback, "payload_checked": payload.is_some(),
    }));
    Ok(Exit::Holds)
}
