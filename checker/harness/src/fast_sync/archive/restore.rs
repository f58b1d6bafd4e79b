//! FS-5, FS-8 and FS-15: the outputs that a restore is to have.

use std::ops::Range;

use quorate_core::{
    ed25519::PublicKey,
    fast_sync::{Input, Output, Reason},
    spine::{Link, sha3},
};
use quorate_spec::fast_sync::Reply;

use crate::fast_sync::Snapshot;

/// FS-5: the five seats with the lowest lots for a chunk, in that order.
pub(super) fn holders(file: &Snapshot, index: u32, list: &Link) -> Vec<PublicKey> {
    let (hash, mut seats) = (sha3([&file.chunk(index).0[..]]), list.seats.clone());
    seats.sort_by_cached_key(|key| sha3([&b"holder"[..], &hash.0, &key.0]));
    seats.truncate(5);
    seats
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Restore {
    pub(super) file: Snapshot,
    pub(super) height: u32,
    /// By chunk: its connected holders.
    sources: Vec<Vec<PublicKey>>,
    /// Those that still lack a chunk.
    slices: Vec<Slice>,
    is_hashed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Slice {
    chunks: Range<u32>,
    /// The place of the holder that is asked, counted round and round.
    turn: usize,
    /// The holders that have failed at the first chunk.
    misses: usize,
}

const NO_SOURCE: Output = Output::Abandoned { reason: Reason::NoSource };

impl Restore {
    /// `list` is that after the block that published the file.
    pub(super) fn begin(
        file: Snapshot,
        height: u32,
        list: &Link,
        connected: &[PublicKey],
        most_slices: u8,
    ) -> (Self, Vec<Output>) {
        let chunks = file.digests().chunk_hashes.len() as u32;
        let of_chunk = |index| {
            holders(&file, index, list).into_iter().filter(|key| connected.contains(key)).collect()
        };
        let (sources, count) =
            ((0..chunks).map(of_chunk).collect(), chunks.min(most_slices.into()));
        let slice = |nth: u32| Slice {
            chunks: nth * chunks / count..(nth + 1) * chunks / count,
            turn: nth as usize,
            misses: 0,
        };
        let slices = (0..count).map(slice).collect();
        let restore = Self { file, height, sources, slices, is_hashed: false };
        let requests: Option<_> = restore.slices.iter().map(|one| restore.request(one)).collect();
        (restore, requests.unwrap_or(vec![NO_SOURCE]))
    }

    /// Whether every chunk has a connected holder.
    pub(super) fn has_sources(&self) -> bool {
        self.sources.iter().all(|holders| !holders.is_empty())
    }

    /// Whether the first chunk has another holder to turn to.
    pub(super) fn has_second_source(&self) -> bool {
        self.sources[0].len() > 1
    }

    pub(super) fn awaited(&self) -> impl Iterator<Item = u32> {
        self.slices.iter().map(|slice| slice.chunks.start)
    }

    fn asked(&self, slice: &Slice) -> Option<PublicKey> {
        let holders = &self.sources[slice.chunks.start as usize];
        (slice.misses < holders.len()).then(|| holders[slice.turn % holders.len()])
    }

    fn request(&self, slice: &Slice) -> Option<Output> {
        let index = slice.chunks.start;
        let hash = sha3([&self.file.chunk(index).0[..]]);
        Some(Output::RequestChunk { peer: self.asked(slice)?, index, hash })
    }

    /// The holder's answer as an input, and the outputs that are to follow.
    pub(super) fn answer(&mut self, index: u32, reply: Reply) -> Option<(Input, Vec<Output>)> {
        let place = self.awaited().position(|awaited| awaited == index)?;
        let (from, mut outputs) = (self.asked(&self.slices[place])?, Vec::new());
        let input = self.file.reply(from, index, reply);
        let slice = &mut self.slices[place];
        if reply == Reply::True {
            (slice.chunks.start, slice.misses) = (index + 1, 0);
            outputs.push(Output::SaveChunk { index, bytes: self.file.chunk(index) });
        } else {
            (slice.turn, slice.misses) = (slice.turn + 1, slice.misses + 1);
        }
        if slice.chunks.is_empty() {
            self.slices.remove(place);
            outputs.extend(self.slices.is_empty().then_some(Output::HashFile));
        } else if let Some(request) = self.request(&self.slices[place]) {
            outputs.push(request);
        } else {
            outputs = vec![NO_SOURCE];
        }
        Some((input, outputs))
    }

    /// What is to follow the disk's hash of the file, and then its load.
    pub(super) fn work(&mut self, succeeds: bool) -> Output {
        match (std::mem::replace(&mut self.is_hashed, true), succeeds) {
            (false, true) => Output::Stage { file_hash: self.file.hash() },
            (false, false) => Output::Abandoned { reason: Reason::WrongFile },
            (true, true) => Output::Restored { height: self.height },
            (true, false) => Output::Abandoned { reason: Reason::LoadFailed },
        }
    }
}
