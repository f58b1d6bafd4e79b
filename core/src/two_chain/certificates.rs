//! Votes, timeouts, and what is made of them.

use alloc::{collections::BTreeSet, vec::Vec};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{BlockId, Chain, Judge, Name, Refusal, Votes, wire::write_bytes};
use crate::bytes::{Bytes, Hash};

macro_rules! plain_data {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        $item
    )*};
}

plain_data! {
    /// What a validator signs, apart from its own blocks.
    #[derive(Copy)]
    pub enum Statement {
        /// A vote for a block.
        Vote {
            /// The block's round.
            round: u32,
            /// The block.
            block: BlockId,
        },
        /// An unbound timeout does not sign its claim's block.
        Timeout {
            /// The round that is given up.
            round: u32,
            /// The signer's highest QC.
            claim: Claim,
            /// Whether the claim's block is signed too.
            bound: bool,
        },
    }

    /// The QC that a timeout says its signer has.
    #[derive(Copy)]
    pub struct Claim {
        /// The QC's round.
        pub round: u32,
        /// Zero in an unbound timeout.
        pub block: BlockId,
    }

    /// A vote as it is gossiped.
    pub struct Vote {
        /// The block's height.
        pub height: u32,
        /// The block.
        pub block: BlockId,
        /// The block's round.
        pub round: u32,
        /// Who signed.
        pub voter: Name,
        /// Of the [`Statement`]'s digest.
        pub signature: Bytes,
    }

    /// A timeout as it is gossiped.
    pub struct Timeout {
        /// The round that is given up.
        pub round: u32,
        /// Whether the claim's block is signed too.
        pub bound: bool,
        /// The signer's highest QC.
        pub claim: Claim,
        /// Who signed.
        pub voter: Name,
        /// Of the [`Statement`]'s digest.
        pub signature: Bytes,
    }

    /// A quorum of votes for one block.
    pub struct Qc {
        /// The block's height.
        pub height: u32,
        /// The block.
        pub block: BlockId,
        /// The block's round.
        pub round: u32,
        /// Each voter with its signature, in order of name.
        pub signatures: Vec<(Name, Bytes)>,
    }

    /// A quorum of timeouts for one round.
    pub struct Tc {
        /// The round that was given up.
        pub round: u32,
        /// Whether the claims' blocks are signed too.
        pub bound: bool,
        /// Each signer with its claim and signature, in order of name.
        pub votes: Vec<(Name, Claim, Bytes)>,
    }

    /// Two votes of one validator in one round.
    pub struct Equivocation {
        /// Who signed both.
        pub voter: Name,
        /// The round of both.
        pub round: u32,
        /// For two different blocks.
        pub votes: [SignedVote; 2],
    }

    /// Half of an equivocation proof.
    pub struct SignedVote {
        /// The block's height.
        pub height: u32,
        /// The block.
        pub block: BlockId,
        /// Of the vote's digest.
        pub signature: Bytes,
    }
}

impl Statement {
    /// TC-5.
    pub fn preimage(&self, chain: &Chain) -> Vec<u8> {
        let (domain, numbers, block) = match self {
            Self::Vote { round, block } => {
                (&chain.domains.vote, [block.height(), *round], Some(block))
            }
            Self::Timeout { round, claim, bound: true } => {
                (&chain.domains.bound_timeout, [*round, claim.round], Some(&claim.block))
            }
            Self::Timeout { round, claim, .. } => {
                (&chain.domains.timeout, [*round, claim.round], None)
            }
        };
        let mut bytes = Vec::with_capacity(96);
        write_bytes(&mut bytes, domain.as_bytes());
        bytes.extend(chain.id.0);
        bytes.extend(numbers.map(u32::to_le_bytes).as_flattened());
        bytes.extend(block.into_iter().chain(&chain.epoch).flat_map(|block| block.0));
        bytes
    }

    /// What is signed.
    pub fn digest(&self, chain: &Chain) -> Hash {
        Hash(Sha256::digest(self.preimage(chain)).into())
    }
}

impl Claim {
    /// The claim of a node that has no QC.
    pub const NONE: Self = Self { round: 0, block: BlockId::ZERO };

    /// TC-23.
    pub(super) fn is_well_formed(&self, round: u32, bound: bool) -> bool {
        self.round < round && (self.block == BlockId::ZERO) == (!bound || self.round == 0)
    }

    /// TC-12: a bound claim of the QC's own round must be a claim of its block.
    pub(super) fn contradicts(&self, qc: Self, bound: bool) -> bool {
        bound && self.round == qc.round && self.block != qc.block
    }
}

fn all_distinct(names: impl ExactSizeIterator<Item = Name>) -> bool {
    names.len() == names.collect::<BTreeSet<_>>().len()
}

impl Qc {
    /// The claim to have this QC.
    pub fn claim(&self) -> Claim {
        Claim { round: self.round, block: self.block }
    }

    /// The names in it.
    pub fn signers(&self) -> impl ExactSizeIterator<Item = Name> {
        self.signatures.iter().map(|(name, _)| *name)
    }

    fn digest(&self, judge: &Judge) -> Hash {
        Statement::Vote { round: self.round, block: self.block }.digest(judge.chain)
    }

    /// TC-11.
    pub fn is_valid(&self, judge: &Judge) -> bool {
        self.is_valid_given(judge, &Votes::default())
    }

    /// The signatures in `verified` are not checked again.
    pub(super) fn is_valid_given(&self, judge: &Judge, verified: &Votes) -> bool {
        let digest = self.digest(judge);
        self.height == self.block.height()
            && judge.chain.set().may_certify(self.signers())
            && all_distinct(self.signers())
            && self.signatures.iter().all(|(name, one)| {
                verified.has(self.claim(), *name, one)
                    || judge.verify_digest(*name, &digest, one).is_ok()
            })
    }

    /// TC-21: a gossiped QC with only its good signatures.
    pub fn cleaned(mut self, judge: &Judge) -> Result<Self, Refusal> {
        let set = judge.chain.set();
        if self.height != self.block.height() || !set.may_certify(self.signers()) {
            return Err(Refusal::BadQc);
        }
        let digest = self.digest(judge);
        self.signatures.retain(|(name, one)| judge.verify_digest(*name, &digest, one).is_ok());
        self.sort();
        set.is_quorum(self.signers()).then_some(self).ok_or(Refusal::BadQc)
    }

    /// Puts the signatures in a writer's order, one for each name.
    pub(super) fn sort(&mut self) {
        self.signatures.sort_by_key(|(name, _)| *name);
        self.signatures.dedup_by_key(|(name, _)| *name);
    }
}

impl Tc {
    /// The names in it.
    pub fn signers(&self) -> impl ExactSizeIterator<Item = Name> {
        self.votes.iter().map(|(name, ..)| *name)
    }

    /// The last check of TC-12.
    pub(super) fn is_signed(&self, judge: &Judge) -> bool {
        let Self { round, bound, .. } = *self;
        all_distinct(self.signers())
            && self.votes.iter().all(|&(name, claim, ref signature)| {
                claim.is_well_formed(round, bound)
                    && judge
                        .verify(name, Statement::Timeout { round, claim, bound }, signature)
                        .is_ok()
            })
    }
}

impl Equivocation {
    /// TC-13.
    pub fn is_valid(&self, judge: &Judge) -> bool {
        let signed = |&SignedVote { height, block, ref signature }| {
            height == block.height()
                && judge
                    .verify(self.voter, Statement::Vote { round: self.round, block }, signature)
                    .is_ok()
        };
        self.votes[0].block != self.votes[1].block && self.votes.iter().all(signed)
    }
}
