//! The safety rules as functions of rounds.
//!
//! The abstract model calls them to decide what may happen, and the core level calls them on what
//! the real code does. The proof calls them on symbolic rounds. Each names its rule and its TLA+ operator.

use quorate_core::Number;

use super::{Rules, Weaker};

/// TC-2, `Quorum`.
pub fn quorum<N: Number<u128>>(nodes: N) -> N {
    (nodes * 2 / 3 + 1).max(nodes * 3 / 4)
}

/// TC-2, `Threshold`: the quorum of a total weight, counted in the weights' greatest common divisor.
pub fn threshold(weights: impl Iterator<Item = u128> + Clone) -> u128 {
    fn divisor(one: u128, other: u128) -> u128 {
        if other == 0 { one } else { divisor(other, one % other) }
    }
    let unit = weights.clone().fold(0, divisor).max(1);
    quorum(weights.sum::<u128>() / unit) * unit
}

/// TC-9, `MayUnstick`: whether a block may go without a QC.
pub fn may_unstick<N: Number>(rules: Rules, round: N, parent_round: N, gap: u32) -> bool {
    !rules.no_unstick && round >= parent_round + gap
}

/// TC-10, `MayBeLate`: whether a block may carry the QC that its parent carries.
pub fn may_be_late<N: Number>(round: N, parent_round: N, qc_round: N) -> bool {
    round == parent_round + 1 && parent_round == qc_round + 1
}

/// TC-12: whether a TC is in a block's window, and its highest claim allows the block's QC.
pub fn may_skip<N: Number>(round: N, qc_round: N, tc_round: N, highest_claim: N) -> bool {
    qc_round < tc_round && tc_round < round && highest_claim <= qc_round
}

/// TC-14: whether a node that last signed in that round may vote. A repeat is of its last vote.
pub fn may_vote_in<N: Number>(signed: N, round: N, is_repeat: bool) -> bool {
    signed < round || is_repeat
}

/// TC-15, `IsJustified`: whether the rounds between a block and its QC are accounted for.
pub fn is_justified<N: Number>(rules: Rules, round: N, qc_round: N, tc_round: Option<N>) -> bool {
    let timed_out =
        tc_round.is_some_and(|tc_round| !rules.exact_timeout_round || tc_round + 1 == round);
    round <= qc_round + 2 || timed_out
}

/// TC-17, `RespectsLock`. For a block without a QC, `qc_round` is the round of its newest
/// certified ancestor. The rule asks more of such a block, that it descend from the very block
/// locked; asking less here makes a lower lock always allow more, which the reductions need.
pub fn respects_lock<N: Number>(rules: Rules, lock: N, qc_round: N, tc_round: Option<N>) -> bool {
    !rules.durable_lock || qc_round >= lock || tc_round.is_some_and(|tc_round| tc_round > lock)
}

/// TC-17, `LockAfter`: the lock after a vote for a block with this QC.
pub fn lock_after<N: Number>(rules: Rules, lock: N, qc_round: Option<N>) -> N {
    qc_round.filter(|_| rules.durable_lock).map_or(lock, |qc_round| lock.max(qc_round))
}

/// TC-17: whether a timeout may claim a QC of this round.
pub fn may_claim<N: Number>(lock: N, claim: N) -> bool {
    claim >= lock
}

/// TC-18: whether a node that last signed in that round may time this one out.
pub fn may_time_out<N: Number>(signed: N, round: N, claim: N) -> bool {
    signed <= round && claim < round
}

/// TC-27, `IsQuiet`: whether a node that last signed in that round may vote for a quiet child.
pub fn is_quiet<N: Number>(signed: N, parent_round: N) -> bool {
    signed <= parent_round
}

/// TC-25, `Finalises`: whether a certified child makes its certified parent final.
pub fn finalises<N: Number>(
    parent_round: N,
    round: N,
    carries_parents_qc: bool,
    is_quiet: bool,
) -> bool {
    carries_parents_qc && (round == parent_round + 1 || is_quiet)
}

/// TC-28, `IsMarked`: whether a block that stays in its parent's epoch bears the closing mark.
pub fn is_marked(parent_names_set: bool, parent_is_marked: bool) -> bool {
    parent_names_set || parent_is_marked
}

/// TC-28: whether a block may name the next set.
pub fn may_name_set(is_marked: bool) -> bool {
    !is_marked
}

/// TC-29, `MayBeFinal`: whether a 2-chain at or above a block makes it final.
pub fn may_be_final(weaker: Weaker, is_marked: bool) -> bool {
    !is_marked || weaker.final_past_close || weaker.is_one_instance()
}

/// TC-30, `MayOpen`: whether the set that a block names may start.
pub fn may_open(weaker: Weaker, is_certified: bool, is_final: bool) -> bool {
    is_final || weaker.start_on_qc && is_certified || weaker.is_one_instance()
}

/// TC-31: whether a node whose record names that epoch may sign in this one.
pub fn may_sign_in<N: Number>(recorded: N, epoch: N) -> bool {
    recorded <= epoch
}

/// TC-31: what is left in this epoch of the lock of a record that names that one.
pub fn lock_in<N: Number>(recorded: N, epoch: N, lock: N) -> Option<N> {
    (recorded == epoch).then_some(lock)
}

/// TC-31, `CountsIn`: whether a timeout that was signed in that epoch counts in this one.
pub fn counts_in<N: Number>(weaker: Weaker, signed_in: N, epoch: N) -> bool {
    signed_in == epoch || weaker.untagged_timeouts || weaker.is_one_instance()
}
