//! SP-26: the messages between nodes. Their framing is Quorate's own.

use alloc::vec::Vec;

use super::{
    Block, Candidate, Certificate, Certified, Checkpoint, Header, KeyAction, KeyChange, Manifest,
    Payload, Phase, Seconds, Signatures,
};
use crate::{
    bytes::Hash,
    ed25519::{PublicKey, Signature},
};

/// The most blocks in one message.
pub const MAX_BRANCH: usize = 32;
/// The most bytes in one message.
pub const MAX_MESSAGE: usize = 64 << 20;

plain_data! {
    /// One seat's signature. The transport says whose.
    #[derive(Copy)]
    pub struct Vote {
        /// What it says.
        pub phase: Phase,
        /// 0 except in a prepare or a commit.
        pub round: u32,
        /// The hash of the header alone.
        pub digest: Hash,
        /// Of the [`Ballot`](super::Ballot)'s message.
        pub signature: Signature,
    }
}

plain_data! {
    /// A message between nodes.
    #[serde(rename_all = "snake_case")]
    pub enum Message {
        /// Without `locking`: a candidate with its producer's co-signature.
        Propose {
            /// The block that is proposed.
            candidate: Candidate,
            /// The producer's.
            signature: Signature,
        },
        /// With `locking`: the round's candidate, and any earlier prepare certificate for it.
        Offer {
            /// The round that the sender leads.
            round: u32,
            /// The block that is proposed.
            candidate: Candidate,
            /// Prepares from an earlier round.
            certificate: Option<Certificate>,
        },
        /// One seat's signature of a header.
        Vote(Vote),
        /// A bar of prepares.
        Prepared(Certified),
        /// A bar of commits.
        Committed(Certified),
        /// Blocks, each the child of the one before.
        Blocks(Vec<Block>),
        /// A late block with the fallback bar of provisional signatures.
        Provisional(Block),
        /// Asks for the blocks from this height on.
        Fetch {
            /// On the spine.
            height: u32,
        },
        /// With `doubt_clock`: the sender's clock has jumped.
        WhatTime,
        /// The answer.
        Time {
            /// By the sender's clock.
            #[serde(with = "super::signed")]
            #[cfg_attr(feature = "json", schemars(schema_with = "super::signed::schema"))]
            now: Seconds,
        },
    }
}

impl Message {
    /// Its bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut to = Writer(Vec::new());
        match self {
            Self::Propose { candidate, signature } => {
                to.put(&[1]).candidate(candidate).put(&signature.0)
            }
            Self::Offer { round, candidate, certificate } => {
                to.put(&[2]).u32(*round).candidate(candidate);
                to.list(certificate.as_slice(), Writer::certificate)
            }
            Self::Vote(Vote { phase, round, digest, signature }) => {
                to.put(&[3, *phase as u8]).u32(*round).put(&digest.0).put(&signature.0)
            }
            Self::Prepared(certified) => to.put(&[4]).certified(certified),
            Self::Committed(certified) => to.put(&[5]).certified(certified),
            Self::Blocks(blocks) => to.put(&[6]).list(blocks, Writer::block),
            Self::Provisional(block) => to.put(&[7]).block(block),
            Self::Fetch { height } => to.put(&[8]).u32(*height),
            Self::WhatTime => to.put(&[10]),
            Self::Time { now } => to.put(&[11]).put(&now.to_le_bytes()),
        };
        to.0
    }

    /// `None` unless the bytes are exactly one message.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        Reader::whole(bytes, Reader::message).filter(|_| bytes.len() <= MAX_MESSAGE)
    }
}

/// SP-27: as many of the blocks as go into one message.
pub(super) fn batch<'a>(blocks: impl Iterator<Item = &'a Block>) -> Vec<Block> {
    let mut length = Message::Blocks(Vec::new()).encode().len();
    let fits = |block: &&Block| {
        length += encoded_length(block);
        length <= MAX_MESSAGE
    };
    blocks.take(MAX_BRANCH).take_while(fits).cloned().collect()
}

/// SP-27: whether its sender may have left blocks out of this batch.
pub(super) fn is_full(blocks: &[Block]) -> bool {
    blocks.len() >= MAX_BRANCH || blocks.iter().map(encoded_length).sum::<usize>() > MAX_MESSAGE / 2
}

fn encoded_length(block: &Block) -> usize {
    Writer(Vec::new()).block(block).0.len()
}

struct Writer(Vec<u8>);

impl Writer {
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn u32(&mut self, number: u32) -> &mut Self {
        self.put(&number.to_le_bytes())
    }

    fn list<T>(
        &mut self,
        items: &[T],
        one: for<'a> fn(&'a mut Self, &T) -> &'a mut Self,
    ) -> &mut Self {
        items.iter().fold(self.u32(items.len() as u32), one)
    }

    fn candidate(&mut self, candidate: &Candidate) -> &mut Self {
        let Payload { checkpoint, key_changes, manifests } = &candidate.payload;
        self.u32(candidate.height).put(&candidate.header.encode());
        self.put(&candidate.difficulty.to_le_bytes());
        self.u32(checkpoint.height).put(&checkpoint.hash.0);
        self.put(&checkpoint.difficulty.to_le_bytes()).put(&checkpoint.merkle_root.0);
        self.list(key_changes, |to, change| to.put(&change.encode()));
        self.list(manifests, |to, manifest| {
            to.u32(manifest.chunk_hashes.len() as u32).put(&[manifest.genesis.is_some().into()]);
            to.put(&manifest.encode())
        })
    }

    fn certificate(&mut self, certificate: &Certificate) -> &mut Self {
        self.u32(certificate.round).put(&certificate.signatures.encode())
    }

    fn certified(&mut self, certified: &Certified) -> &mut Self {
        self.candidate(&certified.candidate).certificate(&certified.certificate)
    }

    fn block(&mut self, block: &Block) -> &mut Self {
        self.candidate(&block.candidate).put(&block.signatures.encode())
    }
}

pub(super) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn whole<T>(bytes: &'a [u8], read: fn(&mut Self) -> Option<T>) -> Option<T> {
        let mut reader = Self(bytes);
        read(&mut reader).filter(|_| reader.0.is_empty())
    }

    pub(super) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    pub(super) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// Nothing is reserved for the count, so a false one costs no memory.
    pub(super) fn list<T>(&mut self, one: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.u32()?).map(|_| one(self)).collect()
    }

    fn hash(&mut self) -> Option<Hash> {
        self.array().map(Hash)
    }

    fn message(&mut self) -> Option<Message> {
        Some(match self.array()? {
            [1] => Message::Propose {
                candidate: self.candidate()?,
                signature: Signature(self.array()?),
            },
            [2] => Message::Offer {
                round: self.u32()?,
                candidate: self.candidate()?,
                certificate: self.list(Self::certificate).filter(|all| all.len() <= 1)?.pop(),
            },
            [3] => Message::Vote(self.vote()?),
            [4] => Message::Prepared(self.certified()?),
            [5] => Message::Committed(self.certified()?),
            [6] => Message::Blocks(
                self.list(Self::block).filter(|all| (1..=MAX_BRANCH).contains(&all.len()))?,
            ),
            [7] => Message::Provisional(self.block()?),
            [8] => Message::Fetch { height: self.u32()? },
            [10] => Message::WhatTime,
            [11] => Message::Time { now: i64::from_le_bytes(self.array()?) },
            _ => return None,
        })
    }

    fn vote(&mut self) -> Option<Vote> {
        use Phase::*;
        let [phase] = self.array()?;
        Some(Vote {
            phase: *[Cosign, Prepare, Commit, Provisional, Refuse].get(usize::from(phase))?,
            round: self.u32()?,
            digest: self.hash()?,
            signature: Signature(self.array()?),
        })
    }

    fn candidate(&mut self) -> Option<Candidate> {
        let (height, header) = (self.u32()?, Header::read(self)?);
        let difficulty = u64::from_le_bytes(self.array()?);
        let checkpoint = Checkpoint {
            height: self.u32()?,
            hash: self.hash()?,
            difficulty: u128::from_le_bytes(self.array()?),
            merkle_root: self.hash()?,
        };
        let (key_changes, manifests) = (self.list(Self::key_change)?, self.list(Self::manifest)?);
        let payload = Payload { checkpoint, key_changes, manifests };
        Some(Candidate { height, header, difficulty, payload })
    }

    fn key_change(&mut self) -> Option<KeyChange> {
        Some(KeyChange {
            main_height: self.u32()?,
            key: PublicKey(self.array()?),
            action: *[KeyAction::Add, KeyAction::Remove].get(self.u32()? as usize)?,
            spine_height: self.u32()?,
        })
    }

    fn manifest(&mut self) -> Option<Manifest> {
        let (chunks, [has_genesis]) = (self.u32()?, self.array()?);
        Some(Manifest {
            id: i64::from_le_bytes(self.array()?),
            file_hash: self.hash()?,
            chunk_hashes: (0..chunks).map(|_| self.hash()).collect::<Option<_>>()?,
            height: self.u32()?,
            spine_height: self.u32()?,
            chain_type: self.u32()?,
            expiry: i64::from_le_bytes(self.array()?),
            genesis: match has_genesis {
                0 => None,
                1 => Some(self.hash()?),
                _ => return None,
            },
        })
    }

    fn certificate(&mut self) -> Option<Certificate> {
        Some(Certificate { round: self.u32()?, signatures: Signatures::read(self)? })
    }

    fn certified(&mut self) -> Option<Certified> {
        Some(Certified { candidate: self.candidate()?, certificate: self.certificate()? })
    }

    fn block(&mut self) -> Option<Block> {
        Some(Block { candidate: self.candidate()?, signatures: Signatures::read(self)? })
    }
}
