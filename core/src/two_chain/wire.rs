//! The byte formats (TC-3, TC-4 and TC-7).

use alloc::{collections::BTreeSet, sync::Arc, vec::Vec};

use super::{
    Block, BlockId, Claim, Equivocation, Extension, FinalityProof, Header, Member, Name,
    PayloadRoot, Qc, SignedVote, Tc, Weight,
};
use crate::bytes::Bytes;

/// Something with a byte format. A [`Block`]'s is its signed header, without the payload.
pub trait Wire: Sized {
    /// Appends its bytes.
    fn write(&self, to: &mut Vec<u8>);

    #[doc(hidden)]
    fn read(from: &mut Reader) -> Option<Self>;

    /// Its bytes.
    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    /// Reads exactly these bytes, with signatures of the scheme's length.
    fn decode(bytes: &[u8], signature_length: usize) -> Option<Self> {
        Reader::whole(bytes, signature_length, Self::read)
    }
}

#[doc(hidden)]
pub struct Reader<'a> {
    rest: &'a [u8],
    signature_length: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn whole<T>(
        rest: &'a [u8],
        signature_length: usize,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mut reader = Self { rest, signature_length };
        read(&mut reader).filter(|_| reader.rest.is_empty())
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.rest.split_off(..N)?.try_into().ok()
    }

    pub(super) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(super) fn id(&mut self) -> Option<BlockId> {
        self.array().map(BlockId)
    }

    fn count(&mut self) -> Option<usize> {
        let length = self.rest.iter().take(5).position(|byte| *byte < 0x80)? + 1;
        let digits = self.rest.split_off(..length)?.iter().rev();
        digits.fold(0_u64, |count, byte| count << 7 | u64::from(byte & 0x7f)).try_into().ok()
    }

    pub(super) fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.rest.split_off(..length)
    }

    pub(super) fn whole_block(&mut self) -> Option<Block> {
        let block = Block::new(Header::read(self)?, self.signature()?, Bytes(self.bytes()?.into()));
        if block.header().next_set().is_none() {
            return Some(block);
        }
        let blocks = self.list(|from| Block::read(from).map(Arc::new))?;
        match blocks.len() {
            0 => Some(block),
            1 | 2 => Some(block.sealed(Some(FinalityProof { blocks, qc: Qc::read(self)? }))),
            _ => None,
        }
    }

    pub(super) fn name(&mut self) -> Option<Name> {
        Name::new(str::from_utf8(self.bytes()?).ok()?)
    }

    pub(super) fn signature(&mut self) -> Option<Bytes> {
        Some(Bytes(self.rest.split_off(..self.signature_length)?.into()))
    }

    pub(super) fn claim(&mut self, bound: bool) -> Option<Claim> {
        Some(Claim { round: self.u32()?, block: if bound { self.id()? } else { BlockId::ZERO } })
    }

    /// Every item takes at least a byte, so a false count runs out of input, not of memory.
    pub(super) fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    fn map<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Option<T>,
        name: fn(&T) -> Name,
    ) -> Option<Vec<T>> {
        let (mut items, mut seen) = (self.list(item)?, BTreeSet::new());
        items.retain(|item| seen.insert(name(item)));
        Some(items)
    }
}

pub(super) fn write_count(to: &mut Vec<u8>, mut count: usize) {
    while count >= 0x80 {
        to.push(count as u8 | 0x80);
        count >>= 7;
    }
    to.push(count as u8);
}

pub(super) fn write_bytes(to: &mut Vec<u8>, bytes: &[u8]) {
    write_count(to, bytes.len());
    to.extend(bytes);
}

pub(super) fn write_claim(to: &mut Vec<u8>, claim: &Claim, bound: bool) {
    to.extend(claim.round.to_le_bytes());
    to.extend(if bound { &claim.block.0[..] } else { &[] });
}

pub(super) fn write_seal(to: &mut Vec<u8>, seal: Option<&FinalityProof>) {
    write_count(to, seal.map_or(0, |seal| seal.blocks.len()));
    if let Some(FinalityProof { blocks, qc }) = seal {
        blocks.iter().for_each(|block| block.write(to));
        qc.write(to);
    }
}

impl Wire for Qc {
    fn write(&self, to: &mut Vec<u8>) {
        to.extend(
            [&self.height.to_le_bytes()[..], &self.block.0, &self.round.to_le_bytes()].concat(),
        );
        write_count(to, self.signatures.len());
        for (name, signature) in &self.signatures {
            write_bytes(to, &name.bytes());
            to.extend(&signature.0);
        }
    }

    fn read(from: &mut Reader) -> Option<Self> {
        let (height, block, round) = (from.u32()?, from.id()?, from.u32()?);
        let signatures =
            from.map(|from| Some((from.name()?, from.signature()?)), |(name, _)| *name)?;
        Some(Self { height, block, round, signatures })
    }
}

impl Wire for Extension {
    fn write(&self, to: &mut Vec<u8>) {
        to.push(self.tag());
        match self {
            Self::Empty | Self::Quiet => {}
            Self::Version(version) => to.extend(version.to_le_bytes()),
            Self::ForkVote { version, time } => {
                to.extend([version.to_le_bytes(), time.to_le_bytes()].as_flattened())
            }
            Self::Qc(qc) => qc.write(to),
            Self::NextSet(members) => {
                write_count(to, members.len());
                for Member { name, key, weight } in members {
                    write_bytes(to, &name.bytes());
                    write_bytes(to, &key.0);
                    to.extend(weight.0.to_le_bytes());
                }
            }
            Self::Closing(block) | Self::Epoch(block) => to.extend(block.0),
            Self::Tc(Tc { round, bound, votes }) => {
                to.extend(round.to_le_bytes());
                write_count(to, votes.len());
                for (name, claim, signature) in votes {
                    write_bytes(to, &name.bytes());
                    write_claim(to, claim, *bound);
                    to.extend(&signature.0);
                }
            }
            Self::Equivocation(Equivocation { voter, round, votes }) => {
                write_bytes(to, &voter.bytes());
                to.extend(round.to_le_bytes());
                for SignedVote { height, block, signature } in votes {
                    to.extend([&height.to_le_bytes()[..], &block.0, &signature.0].concat());
                }
            }
        }
    }

    fn read(from: &mut Reader) -> Option<Self> {
        Some(match from.count()? {
            0 => Self::Empty,
            1 => Self::Version(from.u32()?),
            2 => Self::ForkVote { version: from.u32()?, time: from.u32()? },
            3 => Self::Qc(Qc::read(from)?),
            tag @ (4 | 6) => {
                let (round, bound) = (from.u32()?, tag == 6);
                let vote =
                    |from: &mut Reader| Some((from.name()?, from.claim(bound)?, from.signature()?));
                Self::Tc(Tc { round, bound, votes: from.map(vote, |(name, ..)| *name)? })
            }
            5 => {
                let (voter, round) = (from.name()?, from.u32()?);
                let mut vote = || {
                    Some(SignedVote {
                        height: from.u32()?,
                        block: from.id()?,
                        signature: from.signature()?,
                    })
                };
                Self::Equivocation(Equivocation { voter, round, votes: [vote()?, vote()?] })
            }
            8 => Self::Quiet,
            9 => Self::NextSet(from.list(|from| {
                let (name, key) = (from.name()?, Bytes(from.bytes()?.into()));
                Some(Member { name, key, weight: Weight(u64::from_le_bytes(from.array()?)) })
            })?),
            10 => Self::Closing(from.id()?),
            11 => Self::Epoch(from.id()?),
            _ => return None,
        })
    }
}

impl Wire for Header {
    fn write(&self, to: &mut Vec<u8>) {
        to.extend(self.previous.0);
        to.extend(self.timestamp.to_le_bytes());
        write_bytes(to, &self.producer.bytes());
        to.extend(self.payload_root.0);
        write_count(to, self.extensions.len());
        self.extensions.iter().for_each(|extension| extension.write(to));
    }

    fn read(from: &mut Reader) -> Option<Self> {
        let (previous, timestamp, producer) = (from.id()?, from.u32()?, from.name()?);
        let mut header = Self {
            previous,
            timestamp,
            producer,
            payload_root: PayloadRoot(from.array()?),
            extensions: Vec::new(),
        };
        // An extension can be one byte long, so repeats are dropped as they come.
        for _ in 0..from.count()? {
            header.extensions.push(Extension::read(from)?);
            header = header.normalised();
        }
        Some(header)
    }
}

impl Wire for Block {
    fn write(&self, to: &mut Vec<u8>) {
        self.header().write(to);
        to.extend(&self.signature().0);
    }

    fn read(from: &mut Reader) -> Option<Self> {
        Some(Self::new(Header::read(from)?, from.signature()?, Bytes::default()))
    }
}
