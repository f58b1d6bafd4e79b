//! The safety rules as functions of rounds.
//!
//! The abstract model calls them to decide what may happen, and the core level calls them on what
//! the real code does. Each names its rule and its TLA+ operator.

use super::Rules;

/// TC-2, `Quorum`.
pub fn quorum(nodes: u32) -> u32 {
    (2 * nodes / 3 + 1).max(3 * nodes / 4)
}

/// TC-9, `MayUnstick`: whether a block may go without a QC.
pub fn may_unstick(rules: Rules, round: u32, parent_round: u32, gap: u32) -> bool {
    !rules.no_unstick && round >= parent_round + gap
}

/// TC-10, `MayBeLate`: whether a block may carry the QC that its parent carries.
pub fn may_be_late(round: u32, parent_round: u32, qc_round: u32) -> bool {
    round == parent_round + 1 && parent_round == qc_round + 1
}

/// TC-12: whether a TC is in a block's window, and its highest claim allows the block's QC.
pub fn may_skip(round: u32, qc_round: u32, tc_round: u32, highest_claim: u32) -> bool {
    qc_round < tc_round && tc_round < round && highest_claim <= qc_round
}

/// TC-15, `IsJustified`: whether the rounds between a block and its QC are accounted for.
pub fn is_justified(rules: Rules, round: u32, qc_round: u32, tc_round: Option<u32>) -> bool {
    let timed_out =
        tc_round.is_some_and(|tc_round| !rules.exact_timeout_round || tc_round + 1 == round);
    round <= qc_round + 2 || timed_out
}

/// TC-17, `RespectsLock`. For a block without a QC, `qc_round` is the round of its newest
/// certified ancestor. The rule asks more of such a block, that it descend from the very block
/// locked; asking less here makes a lower lock always allow more, which the reductions need.
pub fn respects_lock(rules: Rules, lock: u32, qc_round: u32, tc_round: Option<u32>) -> bool {
    !rules.durable_lock || qc_round >= lock || tc_round.is_some_and(|tc_round| tc_round > lock)
}

/// TC-17, `LockAfter`: the lock after a vote for a block with this QC.
pub fn lock_after(rules: Rules, lock: u32, qc_round: Option<u32>) -> u32 {
    qc_round.filter(|_| rules.durable_lock).map_or(lock, |qc_round| lock.max(qc_round))
}

/// TC-27, `IsQuiet`: whether a node that last signed in that round may vote for a quiet child.
pub fn is_quiet(signed: u32, parent_round: u32) -> bool {
    signed <= parent_round
}

/// TC-25, `Finalises`: whether a certified child makes its certified parent final.
pub fn finalises(parent_round: u32, round: u32, carries_parents_qc: bool, is_quiet: bool) -> bool {
    carries_parents_qc && (round == parent_round + 1 || is_quiet)
}
