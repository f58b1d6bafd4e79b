//! The rules as functions of what a node has signed or seen.
//!
//! The abstract model calls them to decide what may happen, and the refinement monitor calls
//! them on what a real machine does. Each names its rule and its TLA+ operator.

use std::ops::RangeInclusive;

use quorate_core::Number;

use super::Rules;

/// The largest value of the type in which the documented threshold is computed.
pub const MAX_WEIGHT: u128 = u64::MAX as u128;

/// SS-5, `Threshold`.
pub fn threshold<W: Number<u128>>(rules: Rules, total: W, max_weight: W) -> W {
    if rules.exact_threshold { total * 2 / 3 + 1 } else { (total * 2).min(max_weight) / 3 + 1 }
}

/// SS-5, `IsQuorum`.
pub fn is_quorum<W: Number<u128>>(weight: W, threshold: W) -> bool {
    weight >= threshold
}

/// SS-15, SS-21 and SS-28, `IsCancelled`.
pub fn is_cancelled(seqno: u32, boundary: u32) -> bool {
    seqno <= boundary
}

/// SS-15 and SS-16, `MayStart`.
pub fn may_start(seqno: u32, boundary: u32, started_before: bool) -> bool {
    !is_cancelled(seqno, boundary) && !started_before
}

/// SS-17, `MaySign`.
pub fn may_sign(rules: Rules, signed_another: bool) -> bool {
    !(rules.durable_record && signed_another)
}

/// SS-19: whether the record still has all that was signed for this seqno.
pub fn is_above_floor<N: Number>(seqno: N, floor: N) -> bool {
    seqno > floor
}

/// SS-19: the signing floor after the entry of this seqno is dropped.
pub fn floor_after<N: Number>(floor: N, dropped: N) -> N {
    floor.max(dropped)
}

/// SS-13, `MayAccept`.
pub fn may_accept(place_is_empty: bool, is_valid: bool) -> bool {
    place_is_empty && is_valid
}

/// SS-11: whether a record looks at the signature in a request.
pub fn is_collecting(rules: Rules, has_quorum: bool, is_cancelled: bool) -> bool {
    !has_quorum && (!is_cancelled || rules.cancelled_record_verifies)
}

/// SS-14: the seqnos that get a slot when the window moves to `seqno`, given the new floor.
pub fn window(seqno: u32, floor: u32, cache_slots: u32) -> RangeInclusive<u64> {
    u64::from(floor) + 1..=(u64::from(seqno) + u64::from(cache_slots)).min(u32::MAX.into())
}

/// SS-27. Sessions are given in the order of opening, as (is it named, its first seqno).
pub fn cancel_target(sessions: &[(bool, u32)], seqno: u32) -> Option<usize> {
    let named = sessions.iter().position(|&(named, _)| named);
    named.or(sessions.iter().rposition(|&(_, first_seqno)| first_seqno <= seqno))
}

/// SS-28 and SS-29, `Reaches`. Sessions are given by their place in the order of opening.
pub fn reaches(rules: Rules, target: usize, session: usize) -> bool {
    session == target || rules.cancel_older_sessions && session < target
}

/// SS-30, `IsExpired`: whether a cancellation up to `boundary` removes the record of `seqno`.
pub fn is_expired(rules: Rules, keep: u32, seqno: u32, boundary: u32) -> bool {
    let (age, keep) = (i64::from(boundary) - i64::from(seqno), i64::from(keep));
    if rules.expire_at_keep { age >= keep } else { age > keep }
}

/// SS-31, `RetiresOlder`: whether a cancellation retires the sessions older than its target.
pub fn retires_older(rules: Rules, keep: u32, first_seqno: u32, boundary: u32) -> bool {
    is_expired(rules, keep, first_seqno, boundary) || rules.expire_at_keep && boundary == u32::MAX
}

/// SS-31: how many of the sessions opened before the target are older than it.
pub fn older_count<Id: Ord>(rules: Rules, earlier: &[Id], target: &Id) -> usize {
    match earlier.iter().position(|id| id >= target) {
        Some(first_not_below) if rules.retire_by_id => first_not_below,
        _ => earlier.len(),
    }
}

/// SS-23: the length of a task's pause, in milliseconds, after `earlier` pauses.
pub fn backoff(min_ms: u32, percent: u32, max_ms: u32, earlier: u16) -> f64 {
    (f64::from(min_ms) * (f64::from(percent) / 100.0).powi(earlier.into())).min(max_ms.into())
}
