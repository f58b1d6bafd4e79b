use alloc::string::String;

use bech32::{Bech32, Hrp};
use k256::ecdsa::{RecoveryId, Signature, VerifyingKey};
use ripemd::Ripemd160;
use sha2::{Digest, Sha256};

use super::{Header, ProofError};
use crate::bytes::Hash;

/// The checks that need cryptography.
pub trait Crypto {
    /// The address of the key that made this signature of the digest.
    fn recover(&self, digest: &Hash, signature: &[u8]) -> Option<String>;

    /// The header of a light block that more than two thirds of its own validators signed.
    /// `admit` sees the header before any signature is checked, and may refuse it.
    fn light_block(
        &self,
        bytes: &[u8],
        admit: &dyn Fn(&Header) -> Result<(), ProofError>,
    ) -> Result<Header, ProofError>;
}

/// Gonka's secp256k1 addresses, and CometBFT's light blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Real;

/// HS-6: the address of a compressed key.
pub fn address(key: &[u8]) -> String {
    let hash = Ripemd160::digest(Sha256::digest(key));
    // Only data past bech32's length limit fails, and this has 20 bytes.
    bech32::encode::<Bech32>(Hrp::parse_unchecked("gonka"), &hash).unwrap_or_default()
}

impl Crypto for Real {
    fn recover(&self, digest: &Hash, signature: &[u8]) -> Option<String> {
        let (&id, r_and_s) = signature.split_last()?;
        let given = Signature::from_slice(r_and_s).ok()?;
        // Upstream accepts a high s. It names the same key as its low twin with the other parity.
        let low = given.normalize_s();
        let id = RecoveryId::from_byte(id ^ u8::from(low != given))?;
        let key = VerifyingKey::recover_from_prehash(&digest.0, &low, id).ok()?;
        Some(address(key.to_sec1_point(true).as_bytes()))
    }

    #[cfg(feature = "light-client")]
    fn light_block(
        &self,
        bytes: &[u8],
        admit: &dyn Fn(&Header) -> Result<(), ProofError>,
    ) -> Result<Header, ProofError> {
        let block = super::light_block::LightBlock::decode(bytes)?;
        let header = block.header();
        admit(&header)?;
        block.verify().map(|_| header)
    }

    #[cfg(not(feature = "light-client"))]
    fn light_block(
        &self,
        _: &[u8],
        _: &dyn Fn(&Header) -> Result<(), ProofError>,
    ) -> Result<Header, ProofError> {
        Err(ProofError::Undecodable)
    }
}
