//! A CometBFT validator set, from the pages of a node's RPC or of the Cosmos SDK's REST API.

use std::collections::BTreeSet;

use miette::{Result, bail};
use quorate_core::decimal;
use serde::Deserialize;
use serde_json::Value;
use tendermint::{
    PublicKey,
    validator::{Info, Set},
    vote::Power,
};

use super::{
    comet_files::{answer, typed},
    encoded::Key,
};
use crate::files::TextFile;

/// CometBFT's own limit.
pub const MOST_VALIDATORS: usize = 10_000;
const RPC_PAGES: &str = "/validators?height=H&per_page=100&page=N";
const REST_PAGES: &str =
    "/cosmos/base/tendermint/v1beta1/validatorsets/H?pagination.limit=100&pagination.offset=N";

#[derive(Deserialize)]
#[serde(try_from = "Fields")]
struct Member(Info);

#[derive(Deserialize)]
#[serde(expecting = "an object with `pub_key` and `voting_power`")]
struct Fields {
    address: Option<String>,
    #[serde(alias = "pubKey")]
    pub_key: TypedKey,
    #[serde(alias = "power", alias = "total_voting_power", alias = "votingPower")]
    voting_power: Power,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a key's `type` and `value`, or its `@type` and `key`")]
struct TypedKey {
    #[serde(rename = "type", alias = "@type")]
    kind: String,
    #[serde(default, alias = "key")]
    value: Value,
}

impl TypedKey {
    fn decode(&self) -> Result<PublicKey, String> {
        let (decode, expected): (fn(&[u8]) -> _, _) = match self.kind.as_str() {
            "tendermint/PubKeyEd25519" | "/cosmos.crypto.ed25519.PubKey" => {
                (PublicKey::from_raw_ed25519, "an Ed25519 key of 32 bytes")
            }
            "tendermint/PubKeySecp256k1" | "/cosmos.crypto.secp256k1.PubKey" => {
                (PublicKey::from_raw_secp256k1, "a compressed secp256k1 point of 33 bytes")
            }
            other => {
                return Err(format!(
                    "the key type `{}` is not supported; only Ed25519 and secp256k1 are",
                    other.escape_debug()
                ));
            }
        };
        let key = Key::deserialize(&self.value).ok().and_then(|Key(bytes)| decode(&bytes));
        key.ok_or_else(|| format!("`pub_key` is not {expected}, in base64 or hex"))
    }
}

impl TryFrom<Fields> for Member {
    type Error = String;

    fn try_from(Fields { address, pub_key, voting_power }: Fields) -> Result<Self, String> {
        let member = Info::new(pub_key.decode()?, voting_power);
        // The RPC writes an address in hex, and the REST API in bech32.
        let is_own = |address: &str| {
            let bytes =
                const_hex::decode(address).ok().or_else(|| Some(bech32::decode(address).ok()?.1));
            bytes.is_some_and(|bytes| bytes == member.address.as_bytes())
        };
        if address.is_some_and(|address| !address.is_empty() && !is_own(&address)) {
            return Err("the address is not that of the key".into());
        }
        Ok(Self(member))
    }
}

/// What the pages say of the whole set.
#[derive(Default)]
struct Paging {
    total: Option<u64>,
    height: Option<u64>,
    is_rest: bool,
    has_last_page: bool,
}

impl Paging {
    fn note(&mut self, page: &Value) {
        let number = |value: &Value| decimal::deserialize::<u64, _>(value).ok();
        let pagination = &page["pagination"];
        // The REST API gives a total of 0 where it has not counted.
        let counted = number(&pagination["total"]).filter(|&total| total > 0);
        self.total = number(&page["total"]).or(counted).or(self.total);
        self.height =
            number(&page["block_height"]).or(number(&page["blockHeight"])).or(self.height);
        self.is_rest |= !pagination.is_null();
        self.has_last_page |= pagination["next_key"].as_str().is_none_or(str::is_empty);
    }

    fn fault(&self, count: u64) -> Option<String> {
        let incomplete = format!("the page of validators is incomplete: {count} listed");
        let fault = match self.total {
            Some(total) if count < total => format!("{incomplete}, of {total}"),
            Some(total) if count > total => {
                format!("there are too many validators: {count} listed, of {total}")
            }
            None if !self.has_last_page => {
                format!("{incomplete}, and `next_key` says there are more")
            }
            _ => return None,
        };
        let pages = if self.is_rest { REST_PAGES } else { RPC_PAGES };
        Some(format!("{fault}. Save each page of {pages} once, and give each with --validators"))
    }
}

/// The set that these pages make up, and the height that they say it is for.
pub fn parse(pages: &[TextFile]) -> Result<(Set, Option<u64>)> {
    let (mut members, mut addresses) = (Vec::<Info>::new(), BTreeSet::new());
    let mut paging = Paging::default();
    for file in pages {
        let answer = answer(file)?;
        let Some(list) = answer.get("validators").or(answer.is_array().then_some(&answer)) else {
            return Err(file.error("not an answer to /validators: it has no `validators`"));
        };
        let page: Vec<Member> = typed(file, "validators", list)?;
        if let Some(Member(again)) = page.iter().find(|one| addresses.contains(&one.0.address)) {
            return Err(
                file.error(format!("pages overlap: an earlier one has {} too", again.address))
            );
        }
        addresses.extend(page.iter().map(|one| one.0.address));
        members.extend(page.into_iter().map(|one| one.0));
        paging.note(&answer);
    }
    let names = pages.iter().map(|file| &*file.name).collect::<Vec<_>>().join(", ");
    let (count, power) =
        (members.len(), members.iter().map(|one| u128::from(one.power())).sum::<u128>());
    // A page that lists a validator twice makes the set invalid, whatever else was left out.
    if let Some(fault) = paging.fault(count as u64).filter(|_| addresses.len() == count) {
        bail!("{names}: {fault}");
    } else if !(1..=MOST_VALIDATORS).contains(&count) {
        bail!("{names}: a set has from 1 to {MOST_VALIDATORS} validators, not {count}");
    } else if power > Set::MAX_TOTAL_VOTING_POWER.into() {
        bail!("{names}: the powers add up to more than CometBFT allows");
    }
    Ok((Set::without_proposer(members), paging.height))
}
