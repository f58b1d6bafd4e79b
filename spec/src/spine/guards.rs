//! The rules as functions. The model calls them, and so do the proof and the monitor of real nodes.

use quorate_core::Number;

use super::{Round, Rules, Seat};

/// SP-7, `FullBar`: 67% of the seats, rounded up.
pub fn full_bar<N: Number<usize>>(rules: Rules, seats: N, floor: N) -> N {
    let bar = ((seats * 67 + 99) / 100).max(floor);
    if rules.capped_bar { bar.min(if seats >= 3 { seats - 1 } else { seats }) } else { bar }
}

/// SP-8, `FallbackBar`.
pub fn fallback_bar<N: Number<usize>>(rules: Rules, seats: N, floor: N) -> N {
    floor.max(seats / 2 + 1).min(full_bar(rules, seats, floor))
}

/// SP-8 and SP-9, `Bar`: for a block that is stored, and for its prepares and commits.
pub fn bar<N: Number<usize>>(rules: Rules, seats: N, floor: N, late: bool) -> N {
    if late && !rules.provisional_fallback {
        fallback_bar(rules, seats, floor)
    } else {
        full_bar(rules, seats, floor)
    }
}

/// SP-17, `Needed`: the refusals that put a bar out of reach.
pub fn refusals_needed(seats: usize, bar: usize) -> usize {
    seats.saturating_sub(bar) + 1
}

/// SP-14, with the proposal's age in seconds.
pub fn is_fresh(age: i64) -> bool {
    (-150..=60).contains(&age)
}

/// SP-29, `InTurn`: the place in the queue of this round's producer, after that of the parent's.
pub fn in_turn(last: usize, round: Round, seats: usize) -> usize {
    (last + round as usize) % seats
}

/// SP-30, `IsRecent`, for a reference that is `lag` blocks below the main tip.
pub fn is_recent(rules: Rules, lag: u32, depth: u32) -> bool {
    !rules.recent_reference || u64::from(lag) <= 2 * u64::from(depth)
}

/// SP-17, `Released`.
pub fn is_released(rules: Rules, expired: bool, refused_enough: bool) -> bool {
    rules.lapsing_promise && expired || rules.refusals_release && refused_enough
}

/// SP-16: whether a seat whose last vote was at that height may vote at this one.
pub fn may_vote_at<N: Number>(last: N, height: N) -> bool {
    height >= last
}

/// SP-16, `MayCosign`.
pub fn may_cosign<H: Ord>(seat: &Seat<H>, header: &H, released: impl Fn(&H) -> bool) -> bool {
    !seat.refused.contains(header) && seat.signed.iter().all(|own| own == header || released(own))
}

/// SP-17, `MayRefuse`.
pub fn may_refuse<H>(rules: Rules, seat: &Seat<H>) -> bool {
    rules.refusals_release && !rules.locking && seat.signed.is_empty()
}

/// SP-18, `MayPrepare`. `certified` is the round of a prepare certificate for the header, or 0.
pub fn may_prepare<H: Eq>(seat: &Seat<H>, round: Round, header: &H, certified: Round) -> bool {
    let is_first = |(at, own): &(Round, H)| *at < round || (*at == round && own == header);
    let yields = |(at, own): &(Round, H)| *at < round && (own == header || certified > *at);
    certified < round
        && seat.prepared.as_ref().is_none_or(is_first)
        && (seat.lock.as_ref().is_none_or(yields)
            || seat.prepared.as_ref().is_some_and(|(at, _)| *at == round))
}

/// SP-18, `MayCommit`, given a prepare certificate of this round for the header.
pub fn may_commit<H: Eq>(seat: &Seat<H>, round: Round, header: &H) -> bool {
    seat.prepared.as_ref().is_none_or(|(at, _)| *at <= round)
        && seat.lock.as_ref().is_none_or(|(at, own)| *at < round || (*at == round && own == header))
}
