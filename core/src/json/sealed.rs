//! A durable record as the host stores it: with its owner and a checksum, since a record that is
//! damaged or another node's could let this one break its promises.

use alloc::string::{String, ToString};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Error, machine::parse};
use crate::bytes::Hash;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sealed {
    version: u32,
    owner: String,
    pub(super) record: String,
    sha256: Hash,
}

impl Sealed {
    pub(super) fn new(owner: &str, record: &Value) -> Self {
        let record = record.to_string();
        Self { version: VERSION, sha256: checksum(owner, &record), owner: owner.into(), record }
    }

    pub(super) fn read(text: &str) -> Result<Self, Error> {
        let sealed: Self = parse("the record", text)?;
        if sealed.version != VERSION {
            Err(Error::new(format_args!("this release reads records of version {VERSION}")))
        } else if sealed.sha256 != checksum(&sealed.owner, &sealed.record) {
            Err(Error::new("the record is damaged: it does not have its checksum"))
        } else {
            Ok(sealed)
        }
    }

    pub(super) fn require_owner(&self, owner: &str) -> Result<(), Error> {
        let foreign = || Error::new(format_args!("the record is of {}, not {owner}", self.owner));
        (self.owner == owner).then_some(()).ok_or_else(foreign)
    }

    pub(super) fn text(&self) -> String {
        json!(self).to_string()
    }
}

fn checksum(owner: &str, record: &str) -> Hash {
    Hash(Sha256::digest(json!([owner, record]).to_string()).into())
}
