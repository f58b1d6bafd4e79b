use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Rules;
use crate::bytes::Hash;

const DOMAIN: &[u8] = b"quorate/commit-reveal/1";

/// A side of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The session's user.
    User = 0,
    /// The host that draws with it.
    Host = 1,
}

impl Role {
    /// The other side.
    pub fn peer(self) -> Self {
        if self == Self::User { Self::Host } else { Self::User }
    }
}

/// All that goes into a commitment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Opening {
    /// The session.
    pub session: Hash,
    /// The draw's number.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub draw: u64,
    /// Who commits.
    pub author: Role,
    /// In the nonce variant, the nonce of the author's peer.
    pub nonce: Option<Hash>,
    /// The author's secret.
    pub secret: Hash,
}

impl Opening {
    /// CR-2, `Commit`.
    pub fn commitment(&self, rules: Rules) -> Hash {
        let mut hash = Sha256::new();
        if rules.bound_commitments {
            hash.update(DOMAIN);
            hash.update(self.session.0);
            hash.update(self.draw.to_be_bytes());
            hash.update([self.author as u8]);
        }
        if let Some(nonce) = self.nonce {
            hash.update(nonce.0);
        }
        Hash(hash.chain_update(self.secret.0).finalize().into())
    }

    /// CR-7, `Opens`.
    pub fn opens(&self, rules: Rules, commitment: Hash) -> bool {
        self.commitment(rules) == commitment
    }
}

/// CR-3, `Xor`: the value that two secrets draw.
pub fn outcome(one: Hash, other: Hash) -> Hash {
    Hash(core::array::from_fn(|index| one.0[index] ^ other.0[index]))
}
