//! A snapshot's hashes, and who keeps its chunks.

use alloc::vec::Vec;
use core::num::NonZeroUsize;

use sha3::{Digest, Sha3_256};

use crate::{
    bytes::Hash,
    ed25519::PublicKey,
    spine::{Manifest, Seconds, plain_data, sha3},
};

/// FS-4: hashes a file as it streams by, in pieces of any size. It keeps none of the bytes.
#[derive(Clone, Debug)]
pub struct Chunker {
    chunk_size: usize,
    file: Sha3_256,
    chunk: Sha3_256,
    filled: usize,
    chunk_hashes: Vec<Hash>,
}

plain_data! {
    /// The hashes of a file and of its chunks.
    pub struct Digests {
        /// The SHA3-256 of the whole.
        pub file_hash: Hash,
        /// That of each chunk, in order.
        pub chunk_hashes: Vec<Hash>,
    }
}

impl Chunker {
    /// At the start of a file.
    pub fn new(chunk_size: NonZeroUsize) -> Self {
        let (file, chunk) = (Sha3_256::new(), Sha3_256::new());
        Self { chunk_size: chunk_size.get(), file, chunk, filled: 0, chunk_hashes: Vec::new() }
    }

    /// Takes the file's next bytes.
    pub fn update(&mut self, mut bytes: &[u8]) {
        self.file.update(bytes);
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at(bytes.len().min(self.chunk_size - self.filled));
            self.chunk.update(piece);
            (self.filled, bytes) = (self.filled + piece.len(), rest);
            if self.filled == self.chunk_size {
                self.end_chunk();
            }
        }
    }

    /// Those of the whole chunks so far.
    pub fn chunk_hashes(&self) -> &[Hash] {
        &self.chunk_hashes
    }

    /// At the end of the file.
    pub fn finish(mut self) -> Digests {
        if self.filled > 0 {
            self.end_chunk();
        }
        Digests { file_hash: Hash(self.file.finalize().into()), chunk_hashes: self.chunk_hashes }
    }

    fn end_chunk(&mut self) {
        self.chunk_hashes.push(Hash(core::mem::take(&mut self.chunk).finalize().into()));
        self.filled = 0;
    }
}

impl Digests {
    /// The manifest of the state at a main height, before the spine publishes it.
    pub fn into_manifest(self, height: u32, expiry: Seconds, main_genesis: Hash) -> Manifest {
        let (Self { file_hash, chunk_hashes }, genesis) = (self, Some(main_genesis));
        let manifest = Manifest {
            id: 0,
            file_hash,
            chunk_hashes,
            height,
            spine_height: 0,
            chain_type: 0,
            expiry,
            genesis,
        };
        Manifest { id: manifest.derived_id(), ..manifest }
    }
}

/// The keys in the order of a lot that these bytes decide.
pub(super) fn by_lot(
    domain: &[u8],
    lot: Hash,
    keys: impl IntoIterator<Item = PublicKey>,
) -> Vec<PublicKey> {
    let mut keys: Vec<_> = keys.into_iter().collect();
    keys.sort_by_cached_key(|key| sha3([domain, &lot.0, &key.0]));
    keys.dedup();
    keys
}

/// FS-5: the `count` registered nodes that keep a chunk for ever.
pub fn holders(chunk_hash: Hash, registered: &[PublicKey], count: u32) -> Vec<PublicKey> {
    let mut holders = by_lot(b"holder", chunk_hash, registered.iter().copied());
    holders.truncate(count as usize);
    holders
}
