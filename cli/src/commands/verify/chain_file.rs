//! The file that describes a 2-chain network.

use std::path::Path;

use miette::Result;
use quorate_core::{
    json::two_chain::SchemeName,
    two_chain::{Chain, Scheme, Validator},
};
use serde::Deserialize;

use crate::files::TextFile;

const VERSION: u32 = 1;
const LIMIT_MIB: u64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChainFile {
    #[serde(rename = "version")]
    _version: u32,
    viz: Option<Viz>,
    scheme: Option<SchemeName>,
    chain: Option<Chain>,
}

/// What VIZ's profile leaves open.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `validators` and the two times")]
struct Viz {
    validators: Vec<Validator>,
    anchor_time: u32,
    binding_time: u32,
}

pub fn read(path: &Path) -> Result<(Chain, SchemeName)> {
    let file = TextFile::read(path, LIMIT_MIB)?;
    let ChainFile { viz, scheme, chain, .. } = file.versioned_json("a chain file", VERSION)?;
    let (field, chain, scheme) = match (viz, chain, scheme) {
        (
            Some(Viz { validators, anchor_time, binding_time }),
            None,
            None | Some(SchemeName::Secp256k1),
        ) => ("viz", Chain::viz(validators, anchor_time, binding_time), SchemeName::Secp256k1),
        (None, Some(chain), Some(scheme)) => ("chain", chain, scheme),
        _ => return Err(file.error("give either `viz` alone, or `chain` with its `scheme`")),
    };
    // A mistyped key must not pass for an invalid proof.
    if let Some(index) = chain.validators.iter().position(|one| !scheme.is_key(&one.key.0)) {
        let expected = match scheme {
            SchemeName::Secp256k1 => "a compressed secp256k1 point, 33 bytes",
            SchemeName::Ed25519 => "an Ed25519 point of 32 bytes, not of small order",
        };
        return Err(file.error(format!("{field}.validators[{index}].key: expected {expected}")));
    }
    chain.check().map_err(|cause| file.error(format!("{field}: {cause}")))?;
    Ok((chain, scheme))
}
