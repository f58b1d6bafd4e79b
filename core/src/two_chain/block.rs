use alloc::{boxed::Box, string::String, vec::Vec};
use core::{fmt, hash::Hasher};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha224, Sha256};

use super::{
    Equivocation, FinalityProof, Member, Qc, Scheme, Tc, Wire,
    wire::{Reader, write_bytes, write_seal},
};
use crate::bytes::{Bytes, Hash, byte_array};

byte_array! {
    /// A block's height, big-endian, and 16 bytes of its hash.
    BlockId, 20
}

byte_array! {
    /// The host's commitment to a block's payload. VIZ has zeros for none.
    PayloadRoot, 20
}

impl PayloadRoot {
    /// The first 20 bytes of the payload's SHA-256.
    pub fn of(payload: &[u8]) -> Self {
        let hash = Sha256::digest(payload);
        Self(core::array::from_fn(|index| hash[index]))
    }
}

impl BlockId {
    /// No block.
    pub const ZERO: Self = Self([0; 20]);

    /// The height that the id states.
    pub fn height(&self) -> u32 {
        u32::from_be_bytes([self.0[0], self.0[1], self.0[2], self.0[3]])
    }
}

/// A validator's name: at most 32 bytes of text, with no zero byte. Names sort as maps do (TC-3).
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema), schemars(with = "String"))]
#[serde(try_from = "String", into = "String")]
pub struct Name([u64; 4]);

impl Name {
    /// `None` if the text is too long or holds a zero byte.
    pub fn new(text: &str) -> Option<Self> {
        let mut padded = [0; 32];
        padded
            .get_mut(..text.len())
            .filter(|_| !text.contains('\0'))?
            .copy_from_slice(text.as_bytes());
        Some(Self(core::array::from_fn(|word| u64::from_le_bytes(padded.as_chunks().0[word]))))
    }

    pub(super) fn bytes(self) -> Vec<u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|byte| *byte != 0).collect()
    }
}

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::new(&text).ok_or("a name has at most 32 bytes, and no zero byte")
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        String::from_utf8_lossy(&name.bytes()).into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from(*self))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&String::from(*self), f)
    }
}

/// A header without its signature (TC-4).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The parent.
    pub previous: BlockId,
    /// The start of its round, in Unix seconds.
    pub timestamp: u32,
    /// That round's leader.
    pub producer: Name,
    /// The host's commitment to the payload.
    pub payload_root: PayloadRoot,
    /// In order of tag, and one of each.
    pub extensions: Vec<Extension>,
}

/// An optional part of a header (TC-3).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Extension {
    /// VIZ's placeholder, which says nothing.
    Empty,
    /// The producer's software version.
    Version(u32),
    /// The producer's vote for a hard fork, which the node does not read.
    ForkVote {
        /// The version voted for.
        version: u32,
        /// From when, in Unix seconds.
        time: u32,
    },
    /// The QC of the parent, or of an earlier ancestor.
    Qc(Qc),
    /// What accounts for rounds that are passed over.
    Tc(Tc),
    /// A proof against a validator.
    Equivocation(Equivocation),
    /// The mark of a quiet child, whose voters have signed nothing since its parent's round.
    Quiet,
    /// The validators of the next epoch, in the order in which they lead. The block closes this one.
    NextSet(Vec<Member>),
    /// The ancestor that has closed this epoch. The block serves only to make that one final.
    Closing(BlockId),
    /// The block that closed the epoch before this one.
    Epoch(BlockId),
}

impl Extension {
    /// Its tag on the wire.
    pub fn tag(&self) -> u8 {
        match self {
            Self::Empty => 0,
            Self::Version(_) => 1,
            Self::ForkVote { .. } => 2,
            Self::Qc(_) => 3,
            Self::Tc(Tc { bound: false, .. }) => 4,
            Self::Equivocation(_) => 5,
            Self::Tc(Tc { bound: true, .. }) => 6,
            // Version 1 of the vectors requires a reader to refuse tag 7.
            Self::Quiet => 8,
            Self::NextSet(_) => 9,
            Self::Closing(_) => 10,
            Self::Epoch(_) => 11,
        }
    }
}

impl Header {
    /// Sorts the extensions by tag, and keeps the first of each.
    pub fn normalised(mut self) -> Self {
        self.extensions.sort_by_key(Extension::tag);
        self.extensions.dedup_by_key(|extension| extension.tag());
        self
    }

    /// What the producer signs.
    pub fn digest(&self) -> Hash {
        Hash(Sha256::digest(self.encode()).into())
    }

    /// The QC that it carries.
    pub fn qc(&self) -> Option<&Qc> {
        self.extensions
            .iter()
            .find_map(|one| if let Extension::Qc(qc) = one { Some(qc) } else { None })
    }

    /// Whether it bears the mark of a quiet child.
    pub fn is_quiet(&self) -> bool {
        self.extensions.contains(&Extension::Quiet)
    }

    /// The set that it names for the next epoch.
    pub fn next_set(&self) -> Option<&[Member]> {
        self.extensions
            .iter()
            .find_map(|one| if let Extension::NextSet(set) = one { Some(&set[..]) } else { None })
    }

    /// The ancestor that has closed its epoch. Such a block never becomes final.
    pub fn closing(&self) -> Option<BlockId> {
        self.extensions
            .iter()
            .find_map(|one| if let Extension::Closing(id) = one { Some(*id) } else { None })
    }

    /// The block that closed the epoch before its own, or `None` in the first epoch.
    pub fn epoch(&self) -> Option<BlockId> {
        self.extensions
            .iter()
            .find_map(|one| if let Extension::Epoch(id) = one { Some(*id) } else { None })
    }

    /// The TCs that it carries. An accepted header has at most one.
    pub fn tcs(&self) -> impl Iterator<Item = &Tc> {
        self.extensions
            .iter()
            .filter_map(|one| if let Extension::Tc(tc) = one { Some(tc) } else { None })
    }
}

/// A signed header, with the payload that only the host understands.
///
/// Store it with [`to_bytes`](Self::to_bytes). [`Wire::encode`] gives the signed header alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    id: BlockId,
    header: Header,
    signature: Bytes,
    payload: Bytes,
    /// TC-29: if it names a set, the one or two headers that make it final, with the last one's QC.
    seal: Option<Box<FinalityProof>>,
}

impl Block {
    /// Works out the id (TC-4).
    pub fn new(header: Header, signature: Bytes, payload: Bytes) -> Self {
        let header = header.normalised();
        let hash =
            Sha224::new().chain_update(header.encode()).chain_update(&signature.0).finalize();
        let mut id = BlockId::ZERO;
        id.0[..4].copy_from_slice(&header.previous.height().wrapping_add(1).to_be_bytes());
        id.0[4..].copy_from_slice(&hash[4..20]);
        Self { id, header, signature, payload, seal: None }
    }

    pub(super) fn sealed(&self, seal: Option<FinalityProof>) -> Self {
        Self { seal: seal.map(Box::new), ..self.clone() }
    }

    pub(super) fn seal(&self) -> Option<&FinalityProof> {
        self.seal.as_deref()
    }

    /// Covers the header and its signature, and the payload only through its root.
    pub fn id(&self) -> BlockId {
        self.id
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The producer's signature.
    pub fn signature(&self) -> &Bytes {
        &self.signature
    }

    /// The payload.
    pub fn payload(&self) -> &Bytes {
        &self.payload
    }

    /// Whether its header's root is [`PayloadRoot::of`] its payload.
    pub fn is_intact(&self) -> bool {
        self.header.payload_root == PayloadRoot::of(&self.payload.0)
    }

    /// The signed header, the payload and any seal, as a message has them (TC-7).
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.encode();
        write_bytes(&mut bytes, &self.payload.0);
        if self.header.next_set().is_some() {
            write_seal(&mut bytes, self.seal());
        }
        bytes
    }

    /// Reads exactly what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8], scheme: &dyn Scheme) -> Option<Self> {
        Reader::whole(bytes, scheme.signature_length(), Reader::whole_block)
    }
}

impl core::hash::Hash for Block {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.id, &self.payload).hash(hasher);
    }
}
