//! Whether a block is valid on its parent.

use alloc::{sync::Arc, vec::Vec};

use super::{Block, BlockId, Extension, Judge, Qc, Tc, Votes, votes::ROUNDS_BACK};
use crate::reasons::reasons;

reasons! {
    /// Why a block is not valid, in the order in which the causes are checked.
    pub enum Rejection {
        /// it does not name this parent
        WrongParent,
        /// it belongs to another epoch
        WrongEpoch,
        /// its round is not after its parent's
        NotLater,
        /// its producer does not lead its round
        WrongProducer,
        /// its producer's signature does not verify
        BadProducerSignature,
        /// it has a TC of each form
        TwoTcs,
        /// it has a certificate, and its parent is older than the anchor
        BeforeAnchor,
        /// its TC has the other hard fork's form
        WrongTcForm,
        /// it is marked as a quiet child, and cannot be one
        BadMark,
        /// it does not name the block that has closed its epoch, or names one that has not
        WrongClosing,
        /// it names a next set where it may not, or one that makes no chain
        BadNextSet,
        /// it needs a QC, and has none
        MissingQc,
        /// it has a TC and no QC
        TcWithoutQc,
        /// its QC is neither its parent's nor a permitted late one
        WrongQc,
        /// its QC's signers are short of the quorum, or more than there are validators
        QcSize,
        /// a signature in its QC is repeated, a stranger's or invalid
        BadQcSignature,
        /// its TC's round is not between its QC's and its own
        TcWindow,
        /// its TC's signers are short of the quorum, or more than there are validators
        TcSize,
        /// a vote in its TC claims a newer QC than the block's
        NewerClaim,
        /// a vote in its TC claims another block of its QC's round
        OtherBlockClaimed,
        /// a vote in its TC is repeated, malformed, a stranger's or invalid
        BadTcSignature,
        /// its equivocation proof is not valid
        BadEquivocationProof,
    }
}

/// A block that has been accepted. Only [`accept`] makes one, and the kernel votes on nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ballot {
    pub(super) block: Arc<Block>,
    pub(super) round: u32,
    /// From the parent back, as far as has been shown.
    pub(super) ancestors: Vec<BlockId>,
}

impl Ballot {
    pub(super) fn new(block: Arc<Block>, round: u32) -> Self {
        Self { ancestors: [block.header().previous].into(), block, round }
    }

    /// Shows more of the block's ancestry, from its parent back. The kernel needs this for a block
    /// without a QC, to see that it descends from the lock.
    pub fn with_ancestors<'a>(mut self, blocks: impl IntoIterator<Item = &'a Block>) -> Self {
        for block in blocks {
            if self.ancestors.last() == Some(&block.id()) {
                self.ancestors.push(block.header().previous);
            }
        }
        self
    }
}

fn require(holds: bool, rejection: Rejection) -> Result<(), Rejection> {
    holds.then_some(()).ok_or(rejection)
}

/// Checks a block against its parent, which must itself have been accepted (TC-8 to TC-13).
pub fn accept(judge: &Judge, block: &Arc<Block>, parent: &Block) -> Result<Ballot, Rejection> {
    accept_given(judge, block, parent, &Votes::default())
}

/// The same for a node, which has most of a QC's signatures already as votes.
pub(super) fn accept_given(
    judge: &Judge,
    block: &Arc<Block>,
    parent: &Block,
    verified: &Votes,
) -> Result<Ballot, Rejection> {
    let Judge { chain, rules, .. } = *judge;
    let (header, parent_time) = (block.header(), parent.header().timestamp);
    let round = chain.round_of(header.timestamp);
    let (qc, tc) = (header.qc(), header.tcs().next());
    // TC-8
    require(
        header.previous == parent.id() && parent.id().height() < u32::MAX,
        Rejection::WrongParent,
    )?;
    require(header.epoch() == chain.epoch, Rejection::WrongEpoch)?;
    require(round > chain.round_of(parent_time), Rejection::NotLater)?;
    require(header.producer == chain.leader(round), Rejection::WrongProducer)?;
    let signed = judge.verify_digest(header.producer, &header.digest(), block.signature());
    require(signed.is_ok(), Rejection::BadProducerSignature)?;
    require(header.tcs().count() < 2, Rejection::TwoTcs)?;
    require(
        parent_time >= chain.anchor_time || qc.is_none() && tc.is_none(),
        Rejection::BeforeAnchor,
    )?;
    require(
        tc.is_none_or(|tc| tc.bound == chain.binds(rules, parent_time)),
        Rejection::WrongTcForm,
    )?;
    // TC-27
    let may_be_quiet =
        rules.quiet_child && tc.is_none() && qc.is_some_and(|qc| qc.block == parent.id());
    require(!header.is_quiet() || may_be_quiet, Rejection::BadMark)?;
    // TC-28
    require(header.closing() == chain.closed_by(parent), Rejection::WrongClosing)?;
    require(block.names_a_fit_set(judge), Rejection::BadNextSet)?;

    if let Some(qc) = qc {
        require(fits(judge, qc, round, parent, tc.is_some()), Rejection::WrongQc)?;
        // TC-11
        require(chain.set().may_certify(qc.signers()), Rejection::QcSize)?;
        require(qc.is_valid_given(judge, verified), Rejection::BadQcSignature)?;
        tc.map_or(Ok(()), |tc| check_tc(judge, tc, qc, round))?;
    } else {
        // TC-9
        let exempt = parent_time <= chain.anchor_time
            || chain.is_stuck(rules, parent_time, header.timestamp);
        require(exempt, Rejection::MissingQc)?;
        require(tc.is_none(), Rejection::TcWithoutQc)?;
    }
    // TC-13
    let proves = |extension: &Extension| match extension {
        Extension::Equivocation(proof) => {
            proof.round < round && round - proof.round <= ROUNDS_BACK && proof.is_valid(judge)
        }
        _ => true,
    };
    require(header.extensions.iter().all(proves), Rejection::BadEquivocationProof)?;
    Ok(Ballot::new(Arc::clone(block), round))
}

/// TC-10, `MayBeLate`.
fn fits(judge: &Judge, qc: &Qc, round: u32, parent: &Block, has_tc: bool) -> bool {
    let parent_round = judge.chain.round_of(parent.header().timestamp);
    let late = !has_tc
        && round - parent_round == 1
        && parent_round.checked_sub(qc.round) == Some(1)
        && qc.block == parent.header().previous
        && parent.header().qc().is_some_and(|carried| carried.claim() == qc.claim());
    qc.height == qc.block.height() && ((qc.block, qc.round) == (parent.id(), parent_round) || late)
}

/// TC-12.
fn check_tc(judge: &Judge, tc: &Tc, qc: &Qc, round: u32) -> Result<(), Rejection> {
    let claims = || tc.votes.iter().map(|(_, claim, _)| claim);
    require(qc.round < tc.round && tc.round < round, Rejection::TcWindow)?;
    require(judge.chain.set().may_certify(tc.signers()), Rejection::TcSize)?;
    require(claims().all(|claim| claim.round <= qc.round), Rejection::NewerClaim)?;
    require(
        !claims().any(|claim| claim.contradicts(qc.claim(), tc.bound)),
        Rejection::OtherBlockClaimed,
    )?;
    require(tc.is_signed(judge), Rejection::BadTcSignature)
}
