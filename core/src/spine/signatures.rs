//! What seats sign, and how signatures are counted.

use alloc::{collections::BTreeSet, vec::Vec};

use super::{Header, Refusal, sha3, wire::Reader};
use crate::{
    bytes::Hash,
    ed25519::{PublicKey, Signature, Strictness, Verifier},
};

plain_data! {
    /// What a signature says of a header. The discriminant is the byte on the wire.
    #[derive(Copy, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Phase {
        /// It is the seat's one block at this height.
        Cosign = 0,
        /// It is the seat's one header in this round.
        Prepare = 1,
        /// The seat has locked on it in this round.
        Commit = 2,
        /// It is late, and its content is true. This promises nothing.
        Provisional = 3,
        /// The seat will never co-sign it.
        Refuse = 4,
    }
}

plain_data! {
    /// Something to sign.
    #[derive(Copy, PartialOrd, Ord)]
    pub struct Ballot {
        /// What the signature says.
        pub phase: Phase,
        /// The header's spine height.
        pub height: u32,
        /// 0 except in a prepare or a commit.
        pub round: u32,
        /// What it is said of.
        pub header: Header,
    }
}

impl Ballot {
    /// SP-26: the bytes that are signed. Only a co-signature's are 204 long.
    pub fn message(&self, main_genesis: Hash) -> Vec<u8> {
        let (height, round) = (self.height.to_le_bytes(), self.round.to_le_bytes());
        let in_round = |domain: &[u8]| {
            [domain, &main_genesis.0, &height, &round, &self.header.digest().0].concat()
        };
        match self.phase {
            Phase::Cosign => self.header.encode(),
            Phase::Prepare => in_round(b"quorate/spine/prepare"),
            Phase::Commit => in_round(b"quorate/spine/commit"),
            Phase::Provisional => self.header.provisional_message(),
            Phase::Refuse => {
                let digest = self.header.digest();
                sha3([&b"ZBC-SPINE-REFUSE"[..], &main_genesis.0, &height, &digest.0]).0.into()
            }
        }
    }
}

impl Header {
    /// SP-9: the message of a provisional signature.
    pub fn provisional_message(&self) -> Vec<u8> {
        [&b"quorate/spine/provisional"[..], &self.encode()].concat()
    }
}

plain_data! {
    /// SP-2: a block's signature field, in the order in which it came.
    #[derive(Default)]
    pub struct Signatures(pub Vec<(PublicKey, Signature)>);
}

/// The first entry of a signature field that does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadEntry {
    /// From 0.
    pub index: usize,
    /// What is wrong with it.
    pub reason: Refusal,
}

impl Signatures {
    /// A 4-byte count, then each key with its signature.
    pub fn encode(&self) -> Vec<u8> {
        let entries = self.0.iter().flat_map(|(key, one)| key.0.into_iter().chain(one.0));
        (self.0.len() as u32).to_le_bytes().into_iter().chain(entries).collect()
    }

    /// The length must be just what the count says.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        Reader::whole(bytes, Self::read)
    }

    pub(super) fn read(from: &mut Reader) -> Option<Self> {
        from.list(|from| Some((PublicKey(from.array()?), Signature(from.array()?)))).map(Self)
    }

    /// Whether the key has an entry.
    pub fn has(&self, key: &PublicKey) -> bool {
        self.0.iter().any(|(signer, _)| signer == key)
    }

    /// SP-20: how many seats signed, if every entry counts. `seats` is in ascending order.
    pub fn count(
        &self,
        seats: &[PublicKey],
        message: &[u8],
        verifier: &impl Verifier,
    ) -> Result<usize, BadEntry> {
        let mut seen = BTreeSet::new();
        for (index, (key, signature)) in self.0.iter().enumerate() {
            let reason = if seats.binary_search(key).is_err() {
                Refusal::Outsider
            } else if !seen.insert(key) {
                Refusal::RepeatedSigner
            } else if !verifier.verify(Strictness::Strict, key, message, signature) {
                Refusal::BadSignature
            } else {
                continue;
            };
            return Err(BadEntry { index, reason });
        }
        Ok(seen.len())
    }
}
