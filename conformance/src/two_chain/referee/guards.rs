//! The guards of 2-chain finality that can be seen from outside.

use quorate_core::two_chain::{Extension, Header, Rejection, Rules};

use crate::referee::{Check, Guard, guards};

guards! {
    VALID_BRANCH = "valid_branch", "TC-8", "it has not been shown a valid branch to that block";
    ONE_VOTE = "one_vote", "TC-14", "it has voted for another block in that round";
    LATER_ROUND = "later_round", "TC-14", "it has voted in a later round";
    OPEN_ROUND = "open_round", "TC-18", "it has timed out that round or a later one";
    OWN_BLOCK = "own_block", "TC-14", "it has produced that block itself";
    VOTE_WRITTEN = "vote_written", "TC-14", "no write has succeeded since it was shown the block";
    JUSTIFIED = "justified", "TC-15", "the block skips rounds with no TC that accounts for them";
    NO_RIVAL = "no_rival", "TC-15", "the block skips a round, and it holds a QC for a rival of the parent";
    NO_QC_PASSED = "no_qc_passed", "TC-16", "the block has no QC, and passes over one that it holds";
    LOCK = "lock", "TC-17", "the block's QC is below its lock, and no TC is of a round after the lock's";
    LOCK_WITHOUT_QC = "lock_without_qc", "TC-17", "the block has no QC, and does not descend from its lock";
    QUIET = "quiet", "TC-27", "the block is a quiet child, and it has signed since the parent's round";
    APPROVED = "approved", "TO-15", "its host has not approved the block or an uncertified ancestor";
    TIMEOUT_ORDER = "timeout_order", "TC-18", "it has signed in a later round, or claims that round or a later one";
    CLAIMS_LOCK = "claims_lock", "TC-18", "its lock is higher than that claim";
    CLAIM_BACKED = "claim_backed", "TO-4", "it has not been shown a quorum of valid votes for that claim";
    TIMEOUT_WRITTEN = "timeout_written", "TC-18", "no write has succeeded since that round began";
    ONE_PROPOSAL = "one_proposal", "TO-8", "it has built a block for that round or a later one";
    PROPOSAL_WRITTEN = "proposal_written", "TO-8", "no write has succeeded since that round began";
    FINAL_ORDER = "final_order", "TC-26", "that is not the child of its last final block";
    TWO_CHAIN = "two_chain", "TC-25", "no valid child at or above it both carries its parent's QC and follows at once";
    CHILD_CERTIFIED = "child_certified", "TC-19", "it has not been shown a quorum of valid votes for the 2-chain's child";
}

/// The reasons for which a block can be invalid on a chain whose set never changes.
const REJECTIONS: [(Rejection, &str, &str); 17] = {
    use Rejection::*;
    [
        (NotLater, "not_later", "TC-8"),
        (WrongProducer, "wrong_producer", "TC-8"),
        (BadProducerSignature, "bad_producer_signature", "TC-8"),
        (TwoTcs, "two_tcs", "TC-8"),
        (WrongTcForm, "wrong_tc_form", "TC-8"),
        (BadMark, "bad_mark", "TC-27"),
        (MissingQc, "missing_qc", "TC-9"),
        (TcWithoutQc, "tc_without_qc", "TC-9"),
        (WrongQc, "wrong_qc", "TC-10"),
        (QcSize, "qc_size", "TC-11"),
        (BadQcSignature, "bad_qc_signature", "TC-11"),
        (TcWindow, "tc_window", "TC-12"),
        (TcSize, "tc_size", "TC-12"),
        (NewerClaim, "newer_claim", "TC-12"),
        (OtherBlockClaimed, "other_block_claimed", "TC-12"),
        (BadTcSignature, "bad_tc_signature", "TC-12"),
        (BadEquivocationProof, "bad_equivocation_proof", "TC-13"),
    ]
};

fn of_rejection((rejection, name, rule): (Rejection, &'static str, &'static str)) -> Guard {
    Guard { name, rule, objection: rejection.meaning() }
}

pub(super) fn all(rules: Rules) -> Vec<Guard> {
    let is_ruled = |guard: &Guard| match *guard {
        OWN_BLOCK => !rules.producer_votes,
        LOCK | LOCK_WITHOUT_QC | CLAIMS_LOCK => rules.durable_lock,
        QUIET => rules.quiet_child,
        ONE_PROPOSAL | PROPOSAL_WRITTEN => rules.one_proposal,
        NO_QC_PASSED => !rules.no_unstick,
        _ => true,
    };
    REJECTIONS.map(of_rejection).into_iter().chain(ALL.iter().copied().filter(is_ruled)).collect()
}

/// The checks of a block's validity that bear on what its header carries.
pub(super) fn validity(header: &Header, verdict: Option<Result<(), Rejection>>) -> Vec<Check> {
    let proves = |one: &Extension| matches!(one, Extension::Equivocation(_));
    let bears = |&(rejection, _, rule): &(Rejection, _, &str)| match (rejection, rule) {
        _ if verdict == Some(Err(rejection)) => true,
        (Rejection::TwoTcs | Rejection::WrongTcForm, _) | (_, "TC-12") => header.tcs().count() > 0,
        (_, "TC-9") => header.qc().is_none(),
        (_, "TC-10" | "TC-11") => header.qc().is_some(),
        (_, "TC-13") => header.extensions.iter().any(proves),
        (_, "TC-27") => header.is_quiet(),
        _ => true,
    };
    let check = |one: (Rejection, _, _)| (of_rejection(one), verdict != Some(Err(one.0)));
    let mut checks: Vec<_> = REJECTIONS.into_iter().filter(bears).map(check).collect();
    let is_told = checks.iter().any(|(_, holds)| !holds);
    checks.push((VALID_BRANCH, is_told || verdict == Some(Ok(()))));
    checks
}
