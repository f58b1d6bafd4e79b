//! What the core level claims, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Fairness, Marks, Test, Witness};
use quorate_spec::signature_session::{Committee, property::*};

use super::{
    Event::{self, *},
    search::{Action, CoreModel, State, Step},
};
use crate::Claimed;

const CERTIFIED: Witness = Witness::new(62, "a block is certified");
const CONTESTED: Witness = Witness::new(63, "honest nodes sign different candidates");
const _: () = assert!(Event::ALL.len() <= 62, "events and these two share one set of marks");

/// The events that these settings are sure to allow. A search owes every one of them.
fn owed(committee: &Committee) -> Vec<Event> {
    let Committee { settings, rules, .. } = committee;
    let running = settings.nodes - settings.crashed;
    let (has_peer, byzantine) = (running > 1, settings.byzantine > 0);
    let needs_peers = settings.nodes > 1 && !committee.some_quorum_of(1);
    let needs_two = !committee.some_quorum_of(2);
    let (caching, polling) = (has_peer && settings.cached > 0, needs_peers && settings.polling);
    let (restarts, cancels, sessions) =
        (settings.restarts > 0, settings.cancels > 0, settings.sessions > 1);
    let durable = rules.durable_record;
    let can_complete = committee.some_quorum_of(running);
    let groups: &[(bool, &[Event])] = &[
        (true, &[Started, Signed, AlreadyStarted, Malformed, UnknownOverlay, UnknownPeer]),
        (can_complete, &[Completed]),
        (can_complete && has_peer, &[AnsweredValidated]),
        (needs_peers && settings.permits < settings.nodes - 1, &[AwaitedPermit]),
        (polling && byzantine && settings.retries, &[PauseOver]),
        (cancels && needs_peers && has_peer && settings.keep > 0, &[AnsweredCancelled]),
        (cancels && sessions, &[Retired, UnknownSession]),
        (durable && cancels && restarts && settings.heights > 1, &[BelowFloor]),
        (byzantine, &[NoPlace]),
        (needs_peers, &[Asked]),
        (needs_peers && has_peer, &[Accepted]),
        (needs_peers && byzantine, &[Invalid]),
        (needs_two && byzantine, &[Repeated, Changed]),
        (caching, &[Cached, CachedWhileStarting, CachedReused]),
        (caching && byzantine, &[Overwritten, CachedInvalid]),
        (caching && byzantine && needs_peers, &[CachedLate]),
        (polling, &[TimedOut, Fruitless]),
        (polling && settings.retries, &[Retried]),
        (polling && byzantine, &[Polled, Paused, FilledInPause]),
        (restarts, &[Restarted]),
        (restarts || sessions, &[SignedAgain]),
        (cancels, &[SkippedAtStart, SkippedAfterStart, Expired, TargetByName, TargetBySeqno]),
        (cancels && needs_peers, &[Skipped]),
        (cancels && needs_peers && sessions, &[OlderPending]),
        (durable, &[Persisted]),
        (durable && restarts, &[StorageFailed]),
        (durable && cancels, &[Pruned]),
        (durable && (restarts || sessions) && settings.candidates > 1, &[SignedAnother]),
    ];
    groups.iter().filter(|(allowed, _)| *allowed).flat_map(|(_, events)| *events).copied().collect()
}

/// A simulation draws its faults at random, so it owes only what each property cannot do without.
pub(super) fn of_simulation(mut committee: Committee) -> Vec<Claimed> {
    (committee.settings.cancels, committee.settings.polling) = (1, true);
    let (owed, settings) = (owed(&committee), &committee.settings);
    let claim = |name, relevant: &[Event]| {
        Claimed::new(name, relevant.iter().map(|event| (event.witness(), owed.contains(event))))
    };
    let safety = |name, relevant| claim(name, relevant).excluded(committee.excludes(name));
    let slotless = (settings.cache_slots == 0).then_some("`cache_slots` is 0");
    vec![
        safety(AGREEMENT, &[Signed, Completed, Restarted]),
        safety(SINGLE_CANDIDATE, &[Signed, Restarted]),
        safety(VALID_RESULT, &[Completed]),
        safety(VERIFIED_ONLY, &[Signed, Accepted]),
        safety(NO_LATE_COMPLETION, &[Completed, TargetByName]),
        safety(BOUNDED_MEMORY, &[Started]),
        safety(ALWAYS_A_PLACE, &[Cached]).excluded(slotless),
        safety(PROMPT_COMPLETION, &[Completed]),
        safety(REFINEMENT, &[Signed, Completed, Restarted]),
        claim(COMPLETION, &[Completed]).progress(committee.excludes(COMPLETION).is_none()),
    ]
}

impl Checkable for CoreModel {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let committee = self.committee();
        let settings = &committee.settings;
        let owed = owed(committee);
        let claim = |name, test, relevant: &[Event]| Claim {
            name,
            test,
            witnesses: owed
                .iter()
                .filter(|event| relevant.contains(event))
                .map(|one| one.witness())
                .collect(),
            excluded: committee.excludes(name).or(match name {
                ALWAYS_A_PLACE if settings.cached == 0 => Some("`cached` is 0"),
                VERIFIED_ONLY if settings.cached == 0 && committee.some_quorum_of(1) => {
                    Some("`cached` is 0, and one node is enough")
                }
                PROMPT_COMPLETION | COMPLETION if !settings.polling => Some("`polling` is off"),
                COMPLETION
                    if committee.settings.honest() == 1 || committee.every_node_is_quorum() =>
                {
                    Some("no call ever waits for an honest peer")
                }
                _ => None,
            }),
        };
        macro_rules! monitored {
            ($property:expr, $relevant:expr) => {{
                let kept = |model: &Self, state: &State| {
                    model.breaches(state).all(|one| one.property != $property)
                };
                claim($property, Test::Always(kept), $relevant)
            }};
        }
        let again = [Restarted, SignedAgain, SignedAnother];
        let mut agreement = claim(
            AGREEMENT,
            Test::Always(|model: &Self, state| {
                model.overview(state).certified().conflict().is_none()
            }),
            &again,
        );
        agreement.witnesses.push(CERTIFIED);
        agreement.witnesses.extend((settings.honest() > 1).then_some(CONTESTED));
        let completion = Test::LeadsTo {
            premise: |model: &Self, state| model.overview(state).due().next().is_some(),
            goal: |model, state| model.overview(state).due().next().is_none(),
        };
        vec![
            agreement,
            monitored!(SINGLE_CANDIDATE, &[&again[..], &[Signed, AlreadyStarted]].concat()),
            monitored!(VALID_RESULT, &[Completed, Invalid, CachedInvalid]),
            monitored!(VERIFIED_ONLY, &[Accepted, Invalid, CachedReused, CachedInvalid, Paused]),
            monitored!(NO_LATE_COMPLETION, &[Completed, Skipped, SkippedAfterStart, OlderPending]),
            monitored!(
                BOUNDED_MEMORY,
                &[Started, Cached, Overwritten, NoPlace, Expired, Retired, Pruned]
            ),
            monitored!(ALWAYS_A_PLACE, &[CachedWhileStarting]),
            monitored!(PROMPT_COMPLETION, &[Completed, FilledInPause]),
            monitored!(REFINEMENT, Event::ALL),
            claim(COMPLETION, completion, &[Completed, TimedOut, Retried]),
        ]
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        let mut marks = self.marks(from, action);
        if marks & Signed.mark() != 0 {
            let (overview, settings) = (self.overview(to), &self.committee().settings);
            marks |= overview.certified().last().map_or(0, |_| CERTIFIED.mark);
            for height in settings.height_range() {
                let signed = settings.candidate_range().map(|one| overview.signed(height, one));
                marks |=
                    signed.filter(|nodes| !nodes.is_empty()).nth(1).map_or(0, |_| CONTESTED.mark);
            }
        }
        marks
    }

    /// Work ends and timers fire, and a request that is repeated for ever gets through in the
    /// end. That asks less of the network than that it heals. Nothing obliges a host or a
    /// Byzantine node.
    fn fairness(&self, &Action { node, step }: &Action) -> Option<Fairness> {
        let class = |kind, at: super::Block, peer| {
            u64::from_be_bytes([0, 0, 0, kind, node, at.session, at.height, peer])
        };
        match step {
            Step::Persist { durable: true } => Some(Fairness::Weak(node.into())),
            Step::Sign { at } | Step::Verify { at } => Some(Fairness::Weak(class(1, at, 0))),
            Step::Timer { at, peer } => Some(Fairness::Weak(class(2, at, peer))),
            Step::Deliver { at, peer } => Some(Fairness::Strong(class(3, at, peer))),
            _ => None,
        }
    }
}
