//! The file that describes a 2-chain network.

use std::{collections::BTreeMap, path::Path};

use miette::Result;
use quorate_core::{
    bytes::{Bytes, Hash},
    json::two_chain::SchemeName,
    two_chain::{BlockId, Chain, Domains, Name, Scheme, Validator, Weight},
};
use serde::{Deserialize, Deserializer};

use super::{encoded::Key, extra_fields::ExtraFields};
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
    chain: Option<OwnChain>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct OwnChain(#[serde(with = "ChainFields")] Chain);

/// Core's fields, with the validators read as people hold them.
#[derive(Deserialize)]
#[serde(remote = "Chain", deny_unknown_fields, expecting = "an object with a chain's fields")]
struct ChainFields {
    id: Hash,
    domains: Domains,
    #[serde(deserialize_with = "validators")]
    validators: Vec<Validator>,
    #[serde(default)]
    weights: BTreeMap<Name, Weight>,
    #[serde(default)]
    changes_set: bool,
    epoch: Option<BlockId>,
    #[serde(default)]
    schedule: Vec<Name>,
    anchor_time: u32,
    anchor_round: u32,
    slot_seconds: u32,
    earlier_slot_seconds: u32,
    binding_time: u32,
    unstick_seconds: u32,
    quorum: Option<u32>,
}

/// What VIZ's profile leaves open.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `validators` and the two times")]
struct Viz {
    #[serde(deserialize_with = "validators")]
    validators: Vec<Validator>,
    anchor_time: u32,
    binding_time: u32,
}

#[derive(Deserialize)]
#[serde(try_from = "MemberFields")]
struct Member(Validator);

#[derive(Deserialize)]
#[serde(expecting = "an object with `name` and `key`")]
struct MemberFields {
    name: Option<Name>,
    key: Option<Key>,
    #[serde(flatten)]
    extra: ExtraFields,
}

impl TryFrom<MemberFields> for Member {
    type Error = String;

    fn try_from(MemberFields { name, key, extra }: MemberFields) -> Result<Self, String> {
        let (name, Key(key)) = (extra.required("name", name)?, extra.required("key", key)?);
        Ok(Self(Validator { name, key: Bytes(key) }))
    }
}

fn validators<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Validator>, D::Error> {
    Ok(Vec::deserialize(from)?.into_iter().map(|Member(validator)| validator).collect())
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
        (None, Some(OwnChain(chain)), Some(scheme)) => ("chain", chain, scheme),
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
