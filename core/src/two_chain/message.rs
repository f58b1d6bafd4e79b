use alloc::{sync::Arc, vec::Vec};

use super::{
    Block, BlockId, Qc, Scheme, Timeout, Vote, Wire,
    wire::{Reader, write_bytes, write_claim, write_count},
};
use crate::reasons::reasons;

/// What nodes send each other (TC-7).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// One validator's vote.
    Vote(Vote),
    /// One validator's timeout.
    Timeout(Timeout),
    /// A certificate, on its own.
    Qc(Qc),
    /// One new block, or a branch with the oldest first.
    Blocks(Vec<Arc<Block>>),
    /// Asks for the branch that leads to a block.
    Request {
        /// The block that is wanted.
        block: BlockId,
        /// The sender needs nothing up to this height: at first, its last final one.
        final_height: u32,
    },
}

impl Message {
    /// The longest message of several blocks that a node sends, in bytes. A transport must carry this.
    pub const MAX_PAGE: usize = 4 << 20;

    /// The first of these blocks, and as many more as fit in [`MAX_PAGE`](Self::MAX_PAGE).
    pub fn page<'a>(blocks: impl IntoIterator<Item = &'a Arc<Block>>) -> Self {
        // The type number, and the count at its longest.
        let mut length = 4 + 5;
        let fits = |(block, index): &(&Arc<Block>, usize)| {
            length += block.to_bytes().len();
            *index == 0 || length <= Self::MAX_PAGE
        };
        let page = blocks.into_iter().zip(0..).take_while(fits);
        Self::Blocks(page.map(|(block, _)| Arc::clone(block)).collect())
    }

    /// Stored blocks, oldest first, as the messages that give them to a node again. A branch goes
    /// in one, or a leader would build on its first block before it had seen the last.
    pub fn branches(blocks: &[Arc<Block>]) -> Vec<Self> {
        let branches = blocks.chunk_by(|parent, child| child.header().previous == parent.id());
        branches.map(|branch| Self::Blocks(branch.into())).collect()
    }

    /// Its type number, big-endian, and then its body: for a transport with no types of its own.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (kind, body) = self.encode();
        [&kind.to_be_bytes()[..], &body].concat()
    }

    /// Reads exactly what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8], scheme: &dyn Scheme) -> Option<Self> {
        let (kind, body) = bytes.split_first_chunk()?;
        Self::decode(u32::from_be_bytes(*kind), body, scheme.signature_length())
    }

    /// Its type number and its body.
    pub fn encode(&self) -> (u32, Vec<u8>) {
        let mut body = Vec::new();
        let (kind, signed) = match self {
            Self::Vote(Vote { height, block, round, voter, signature }) => {
                body.extend([&height.to_le_bytes()[..], &block.0, &round.to_le_bytes()].concat());
                (5117, Some((voter, signature)))
            }
            Self::Timeout(Timeout { round, bound, claim, voter, signature }) => {
                body.extend(round.to_le_bytes());
                write_claim(&mut body, claim, *bound);
                (if *bound { 5120 } else { 5118 }, Some((voter, signature)))
            }
            Self::Qc(qc) => return (5119, qc.encode()),
            Self::Blocks(blocks) => {
                write_count(&mut body, blocks.len());
                blocks.iter().for_each(|block| body.extend(block.to_bytes()));
                (5200, None)
            }
            Self::Request { block, final_height } => {
                return (5201, [&block.0[..], &final_height.to_le_bytes()].concat());
            }
        };
        if let Some((voter, signature)) = signed {
            write_bytes(&mut body, &voter.bytes());
            body.extend(&signature.0);
        }
        (kind, body)
    }

    /// Reads exactly this body, with signatures of the scheme's length.
    pub fn decode(kind: u32, body: &[u8], signature_length: usize) -> Option<Self> {
        Reader::whole(body, signature_length, |from| {
            Some(match kind {
                5117 => Self::Vote(Vote {
                    height: from.u32()?,
                    block: from.id()?,
                    round: from.u32()?,
                    voter: from.name()?,
                    signature: from.signature()?,
                }),
                5118 | 5120 => {
                    let (round, bound) = (from.u32()?, kind == 5120);
                    Self::Timeout(Timeout {
                        round,
                        bound,
                        claim: from.claim(bound)?,
                        voter: from.name()?,
                        signature: from.signature()?,
                    })
                }
                5119 => Self::Qc(Qc::read(from)?),
                5200 => Self::Blocks(from.list(|from| from.whole_block().map(Arc::new))?),
                5201 => Self::Request { block: from.id()?, final_height: from.u32()? },
                _ => return None,
            })
        })
    }
}

reasons! {
    /// Why a message was not taken.
    pub enum Refusal {
        /// its fields contradict each other
        Malformed,
        /// it is too old, or too far ahead
        OutOfWindow,
        /// its signer is not a validator
        UnknownValidator,
        /// its signature does not verify
        BadSignature,
        /// the timeout has the other hard fork's form
        WrongForm,
        /// the QC lacks a quorum of valid signatures, or misstates its block
        BadQc,
        /// the QC's block is not on the node's branch
        OtherBranch,
        /// the block's parent is not known, or is not above the last final block
        UnknownParent,
        /// the node has taken all that it will of this kind in one round
        TooMany,
        /// a block's payload is not the one that its header commits to
        WrongPayload,
    }
}
