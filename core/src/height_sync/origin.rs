//! The originator's signature.

use alloc::{string::String, vec::Vec};

use sha2::{Digest, Sha256};

use super::{Crypto, Rules, Section, Setup};
use crate::bytes::{Bytes, Hash};

/// What a signature is good for (HS-6).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding<'a> {
    /// Any chain, as upstream signs.
    AnyChain,
    /// The chain with this id.
    Chain(&'a str),
}

impl<'a> Binding<'a> {
    /// How hosts sign under these rules.
    pub fn under(rules: Rules, chain_id: &'a str) -> Self {
        if rules.bind_chain { Self::Chain(chain_id) } else { Self::AnyChain }
    }

    pub(super) fn prefix(self) -> Vec<u8> {
        match self {
            Self::AnyChain => b"heightsync.origin.v1".into(),
            Self::Chain(id) => [b"heightsync.origin.v2", Sha256::digest(id).as_slice()].concat(),
        }
    }

    /// The bytes that are signed. A Strong section is signed as the Anchor within it.
    pub fn signing_input(self, section: &Section) -> Vec<u8> {
        let signed =
            Section { signature: Bytes::default(), tip_age_ms: 0, ..section.without_proof() };
        [self.prefix(), signed.encode()].concat()
    }

    /// The hash of the signing input.
    pub fn digest(self, section: &Section) -> Hash {
        Hash(Sha256::digest(self.signing_input(section)).into())
    }

    /// The address that the section's signature leads to. Only an Anchor or a Strong section has one.
    pub fn signer(self, crypto: &impl Crypto, section: &Section) -> Option<String> {
        let signable = section.is_anchor() || section.is_strong();
        signable.then(|| crypto.recover(&self.digest(section), &section.signature.0)).flatten()
    }

    /// Whether the section is signed by the originator that it names.
    pub fn verifies(self, crypto: &impl Crypto, section: &Section) -> bool {
        section.named().is_some_and(|named| self.signer(crypto, section).as_deref() == Some(named))
    }
}

impl<C: Crypto> Setup<C> {
    /// How this session's hosts sign.
    pub fn binding(&self) -> Binding<'_> {
        Binding::under(self.rules, &self.config.chain_id)
    }

    /// Whether the session can hold this address to its signature.
    pub(super) fn is_accountable(&self, address: &str) -> bool {
        !self.rules.roster_only || self.host(address).is_some()
    }

    /// Whether a section is signed by an originator that the session can hold to it.
    pub(super) fn is_attested(&self, section: &Section) -> bool {
        section.named().is_some_and(|named| self.is_accountable(named))
            && self.binding().verifies(&self.crypto, section)
    }

    /// HS-14: the same for a section on a request. A host signs its two times equal, so its
    /// response can be rebuilt.
    pub(super) fn is_carried_whole(&self, carried: &Section) -> bool {
        let sent_ms = carried.origin_ms;
        self.is_attested(&Section { response: true, sent_ms, ..carried.without_proof() })
    }
}
