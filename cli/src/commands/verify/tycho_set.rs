//! The file that lists a Tycho chain's validators.

use std::{num::NonZeroU16, path::Path};

use miette::Result;
use quorate_core::{
    bytes::Hash,
    decimal,
    ed25519::PublicKey,
    signature_session::{Validator, proof::Subset},
};
use serde::{Deserialize, de::IgnoredAny};

use super::{encoded::Key32, extra_fields::ExtraFields, is_bare_list, proof_cells::Signed};
use crate::files::TextFile;

const LIMIT_MIB: u64 = 16;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a list of validators, or an object with `validators`")]
pub struct ValidatorSet {
    #[serde(alias = "list")]
    validators: Vec<Member>,
    /// How many of them sign master blocks: all, if it is not given.
    main: Option<NonZeroU16>,
    shuffle: Option<bool>,
    // The chain's configuration has these beside the list, and no proof covers them.
    #[serde(rename = "utime_since")]
    _utime_since: Option<IgnoredAny>,
    #[serde(rename = "utime_until")]
    _utime_until: Option<IgnoredAny>,
    #[serde(rename = "total")]
    _total: Option<IgnoredAny>,
    #[serde(rename = "total_weight")]
    _total_weight: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(try_from = "Fields")]
struct Member(Validator);

#[derive(Deserialize)]
#[serde(expecting = "an object with `public_key` and `weight`")]
struct Fields {
    public_key: Option<Key32>,
    weight: Option<Weight>,
    adnl_addr: Option<Key32>,
    #[serde(flatten)]
    extra: ExtraFields,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Weight(#[serde(with = "decimal")] u64);

impl TryFrom<Fields> for Member {
    type Error = String;

    fn try_from(Fields { public_key, weight, adnl_addr, extra }: Fields) -> Result<Self, String> {
        Ok(Self(Validator {
            public_key: PublicKey(extra.required("public_key", public_key)?.0),
            weight: extra.required("weight", weight)?.0,
            adnl_addr: extra.optional("adnl_addr", adnl_addr)?.map(|address| Hash(address.0)),
        }))
    }
}

impl ValidatorSet {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&TextFile::read(path, LIMIT_MIB)?)
    }

    pub fn parse(file: &TextFile) -> Result<Self> {
        let set = if is_bare_list(file) {
            Self { validators: file.json()?, ..Self::default() }
        } else {
            file.json()?
        };
        if set.validators.is_empty() {
            return Err(file.error("`validators` is empty"));
        }
        Ok(set)
    }

    /// Those that sign master blocks.
    pub fn signers(&self) -> Vec<Validator> {
        let main = self.main.map_or(usize::MAX, |main| main.get().into());
        self.validators.iter().take(main).map(|member| member.0).collect()
    }

    /// Shuffling changes the subset's hash but not its members, so where the file does not say,
    /// either order will do.
    pub fn subset(&self, signed: &Signed) -> Subset {
        let list = self.signers();
        let select = |shuffle| Subset::select(&list, list.len(), shuffle, signed.nonce);
        let shuffled = || select(true).short_hash() == signed.signatures.set_hash;
        select(self.shuffle.unwrap_or_else(shuffled))
    }
}
