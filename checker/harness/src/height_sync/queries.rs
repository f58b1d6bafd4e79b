//! A party's public queries, held against its monitor. What a party has confirmed is no output, so
//! only asking shows it.

use quorate_core::height_sync::{self as real, Confirmation, Evidence};
use quorate_spec::height_sync::{Answer, Block, Height, Section};

use super::{
    Fixture, Verifier,
    monitor::{Monitor, Watch},
};

pub(super) type Party = real::Party<Verifier>;

/// Asks all that changes nothing. Returns what the party holds as confirmed.
pub(super) fn survey(party: &Party, monitor: &mut Monitor, watch: &mut Watch) -> Option<Block> {
    let (session, now) = (&watch.fixture.session, watch.now());
    let expected = match (party, monitor) {
        (Party::Host(host), Monitor::Host(monitor)) => {
            monitor.twin.quiet = monitor.quiet_ms(watch).is_some();
            let agrees = host.deferred_checks() == monitor.twin.waiting.len();
            watch.require(agrees, "HS-17", "has the wrong checks waiting");
            monitor.twin.confirmed(session, now)
        }
        (Party::Courier(courier), Monitor::Courier(monitor)) => {
            let agrees =
                courier.observed_height(watch.now_ms) == monitor.twin.observed(session, now);
            watch.require(agrees, "HS-22", "observes the wrong height");
            monitor.twin.confirmed(session, now)
        }
        _ => unreachable!("a party and its monitor are made for one node"),
    };
    let confirmed = party.confirmed_block(watch.now_ms).map(|block| watch.fixture.block(&block));
    watch.require(confirmed == expected, "HS-25", "holds the wrong block as confirmed");
    confirmed
}

/// `IsStrictlyConfirmed`, which a party may remember having answered.
pub(super) fn ask(
    party: &mut Party,
    monitor: &mut Monitor,
    height: Height,
    watch: &mut Watch,
) -> Answer {
    let (session, now) = (&watch.fixture.session, watch.now());
    let expected = match monitor {
        Monitor::Host(monitor) => monitor.twin.ask(session, now, height),
        Monitor::Courier(monitor) => monitor.twin.ask(session, now, height),
    };
    let answer = match party {
        Party::Host(host) => host.is_strictly_confirmed(watch.now_ms, height),
        Party::Courier(courier) => courier.is_strictly_confirmed(watch.now_ms, height),
    };
    let answer = match answer {
        Confirmation::Pending => Answer::Pending,
        Confirmation::Confirmed => Answer::Confirmed,
        Confirmation::Stale => Answer::Stale,
    };
    watch.require(answer == expected, "HS-23", "gives the wrong answer about a height");
    answer
}

/// What a courier can show for a claim.
pub(super) fn evidence(party: &Party, fixture: &Fixture, claim: Section) -> Option<Evidence> {
    let Party::Courier(courier) = party else { return None };
    courier.evidence(fixture.address(claim.originator?), claim.block.height)
}

pub(super) fn compare_evidence(
    party: &Party,
    monitor: &Monitor,
    claim: Section,
    watch: &mut Watch,
) {
    let Monitor::Courier(monitor) = monitor else { return };
    let held = monitor.twin.evidence(claim).map(|held| watch.fixture.evidence(held));
    watch.require(
        evidence(party, watch.fixture, claim) == held,
        "HS-29",
        "shows the wrong evidence",
    );
}
