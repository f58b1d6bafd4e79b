//! The pacing rules as functions of ages, in rounds before now.
//!
//! The abstract model calls them to decide what happens, and the core level calls them on what
//! real nodes do. Each names its rule and its TLA+ operator.

use super::Rules;

/// What a node's timer reads.
#[derive(Clone, Copy, Debug)]
pub struct Ages {
    /// Of its head.
    pub head: u32,
    /// Of the QC that its head carries, if the head is uncertified and carries one.
    pub carried_qc: Option<u32>,
    /// Of the highest QC that it holds.
    pub highest_qc: u32,
}

/// TO-2, `IsDue`: whether a node times out the round before this one.
pub fn is_due(ages: Ages, cap: u32) -> bool {
    ages.head > ages.carried_qc.map_or(1, |qc| 1 << (qc - ages.head).clamp(1, cap).ilog2())
}

/// TO-3, `IsDueByClock`: the same with `steady_backoff`. The step must not be counted from the
/// highest QC, or a Byzantine node would choose it by choosing when to show a secret QC.
pub fn is_due_by_clock(ages: Ages, now: u32, nodes: u32, cap: u32) -> bool {
    let is_recent = ages.highest_qc.saturating_sub(2) < nodes;
    match now / nodes % (cap.ilog2() + 1) {
        doublings if doublings > 0 && !is_recent => ages.head > 1 << doublings,
        _ => ages.highest_qc > 1,
    }
}

/// TO-7, `Regossips`: whether a node sends the QC of its certified head.
pub fn regossips(rules: Rules, head_age: u32) -> bool {
    !rules.no_regossip && head_age >= 2
}

/// TO-10, `MayDrop`: whether a producer replaces its uncertified head, given a usable TC.
pub fn may_drop(rules: Rules, head_age: u32, tc_age: u32) -> bool {
    !rules.patient_producer || tc_age <= head_age
}

/// TO-21, `IsDueOnBeat`: whether a node times out as the beat is given up. `is_stirred` if it has
/// the beat's block, or a timeout for a round after its highest QC's.
pub fn is_due_on_beat(is_certified: bool, is_quiet: bool, is_stirred: bool) -> bool {
    !is_certified && (!is_quiet || is_stirred)
}

/// TO-19: the lengths of a short and a long beat, each with the rounds after which it is given up.
pub fn beats(lap: u32) -> [(u32, u32); 2] {
    let shares_factor = |length: u32| (1..length).any(|turns| (turns * lap).is_multiple_of(length));
    [(7, 5), (14, 10)]
        .map(|(least, wait)| ((least..).find(|one| !shares_factor(*one)).unwrap_or(least), wait))
}
