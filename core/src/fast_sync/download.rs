//! FS-8: which chunk is asked of whom.

use alloc::vec::Vec;

use super::{Output, Params, Reason, holders};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    spine::sha3,
};

/// Takes turns among peers, and gives up when each has failed at one item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Turns {
    turn: usize,
    misses: usize,
}

impl Turns {
    pub(super) fn peer(&self, peers: &[PublicKey]) -> Option<PublicKey> {
        (self.misses < peers.len()).then(|| peers[self.turn % peers.len()])
    }

    pub(super) fn note(&mut self, success: bool) {
        self.turn = self.turn.wrapping_add((!success).into());
        self.misses = if success { 0 } else { self.misses + 1 };
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Slice {
    chunks: core::ops::Range<usize>,
    turns: Turns,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Download {
    /// Those that still lack a chunk. Each waits for its first.
    slices: Vec<Slice>,
}

/// What is fetched, and from where.
pub(super) struct Source<'a> {
    pub(super) params: &'a Params,
    pub(super) chunk_hashes: &'a [Hash],
    pub(super) peers: &'a [PublicKey],
    /// If only a chunk's holders have it: the list that they are drawn from.
    pub(super) lot: Option<&'a [PublicKey]>,
}

impl Source<'_> {
    fn peer(&self, slice: &Slice) -> Option<PublicKey> {
        let Some(lot) = self.lot else { return slice.turns.peer(self.peers) };
        let mut holders = holders(self.chunk_hashes[slice.chunks.start], lot, self.params.holders);
        holders.retain(|holder| self.peers.contains(holder));
        slice.turns.peer(&holders)
    }

    fn request(&self, slice: &Slice) -> Result<Output, Reason> {
        let (peer, index) = (self.peer(slice).ok_or(Reason::NoSource)?, slice.chunks.start);
        Ok(Output::RequestChunk { peer, index: index as u32, hash: self.chunk_hashes[index] })
    }
}

impl Download {
    pub(super) fn begin(source: &Source) -> Result<(Self, Vec<Output>), Reason> {
        let chunks = source.chunk_hashes.len();
        let count = chunks.min(source.params.slices.max(1) as usize);
        let edge = |slice: usize| (slice as u64 * chunks as u64 / count as u64) as usize;
        let slice =
            |turn| Slice { chunks: edge(turn)..edge(turn + 1), turns: Turns { turn, misses: 0 } };
        let slices: Vec<_> = (0..count).map(slice).collect();
        let requests =
            slices.iter().map(|slice| source.request(slice)).collect::<Result<_, _>>()?;
        Ok((Self { slices }, requests))
    }

    pub(super) fn is_complete(&self) -> bool {
        self.slices.is_empty()
    }

    /// Takes a peer's bytes, or its failure to give any.
    pub(super) fn take(
        &mut self,
        source: &Source,
        from: PublicKey,
        index: u32,
        bytes: Option<Bytes>,
    ) -> Result<Vec<Output>, Reason> {
        let is_asked = |slice: &Slice| {
            slice.chunks.start == index as usize && source.peer(slice) == Some(from)
        };
        let place = self.slices.iter().position(is_asked).ok_or(Reason::Unexpected)?;
        let slice = &mut self.slices[place];
        let bytes = bytes.filter(|Bytes(bytes)| {
            bytes.len() <= source.params.chunk_size as usize
                && sha3([&bytes[..]]) == source.chunk_hashes[index as usize]
        });
        slice.turns.note(bytes.is_some());
        slice.chunks.start += usize::from(bytes.is_some());
        let mut outputs = Vec::from_iter(bytes.map(|bytes| Output::SaveChunk { index, bytes }));
        if slice.chunks.is_empty() {
            self.slices.remove(place);
        } else {
            outputs.push(source.request(slice)?);
        }
        Ok(outputs)
    }
}
