use sha3::{Digest, Sha3_256};

use crate::bytes::Hash;

/// SHA3-256 of the parts, one after another.
pub fn sha3<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Hash {
    Hash(parts.into_iter().fold(Sha3_256::new(), Sha3_256::chain_update).finalize().into())
}

/// The id of a block or manifest with this hash: its first 8 bytes, little-endian.
pub fn short_id(hash: Hash) -> i64 {
    i64::from_le_bytes(core::array::from_fn(|index| hash.0[index]))
}

pub(crate) fn leading_u64<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    short_id(sha3(parts)).cast_unsigned()
}
