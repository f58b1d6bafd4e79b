//! Shows the judge each step of an honest party on the network, and tells it.

use quorate_checker::Witness;
use quorate_core::height_sync::{HostInput, Output, PartyInput};
use quorate_spec::{
    Node,
    height_sync::{Block, Class, Section, property::AGREEMENT},
    names,
};

use super::{
    Devshard, Participant, Reaction,
    about::{ANSWERABLE, PROOFS_ON_DEMAND},
    monitor::Monitor,
    queries::{self, Party},
};
use crate::network::{Context, Step};

pub(super) const CONFIRMED: Witness = Witness::new(0, "a block is confirmed");
pub(super) const LIED: Witness = Witness::new(1, "a false hash is sent");
pub(super) const DISPUTED: Witness = Witness::new(2, "an honest host disputes a claim");
pub(super) const AGED: Witness = Witness::new(3, "a vote expires");
pub(super) const DEMANDED: Witness = Witness::new(4, "the user demands a proof");

pub(super) fn observe(
    participant: &Participant,
    step: &Step<Participant>,
    confirmed: Option<Block>,
    cx: &mut Context<Participant>,
) {
    if cx.world.byzantine.contains(participant.node) {
        return;
    }
    match &participant.monitor {
        Monitor::Host(host) => observe_host(participant.node, host.twin.tip, step, cx),
        Monitor::Courier(_) => observe_courier(step, cx),
    }
    let Devshard { fixture, judge, .. } = &mut *cx.world;
    let (session, now) = (&fixture.session, fixture.time(cx.now.cast_signed()));
    cx.marks |= AGED.when(judge.signed.first().is_some_and(|one| session.expired(now, one.time)));
    if let Some(block) = judge.inspect(session, participant.node, confirmed) {
        cx.marks |= CONFIRMED.mark;
        cx.note(|_| format!("confirmed {block}"));
    }
}

fn observe_host(node: Node, tip: u64, step: &Step<Participant>, cx: &mut Context<Participant>) {
    let is_user_honest = cx.world.is_user_honest();
    let Devshard { fixture, judge, surroundings, .. } = &mut *cx.world;
    let (session, reaction) = (&fixture.session, Reaction::of(step.outputs, fixture, cx.now));
    let (carried, directive) = match step.input {
        PartyInput::Host(HostInput::Request(request)) => {
            (request.section.as_ref(), request.directive.as_ref())
        }
        _ => (None, None),
    };
    let claim = carried.map(|section| fixture.section(cx.now, section));
    // Clocks may be far out here, so signatures are compared by their own times. A verifier takes
    // those that are two skews ahead of it.
    let signed_at = reaction.response.as_ref().map(|response| fixture.time(response.origin_ms));
    judge.heed(fixture, signed_at.unwrap_or(0) - 2 * session.skew, claim, &reaction);

    // Beyond the delay and the skew that HS-34 allows for, a host is right to call a tip stale.
    let took = carried.map_or(0, |section| cx.now.cast_signed() - section.sent_ms);
    let is_timely = (-session.skew..=session.delay + session.skew).contains(&took);
    if let Some(class) = reaction.class.filter(|_| is_user_honest && is_timely) {
        let beyond_band = tip + session.band + 1..=surroundings.top();
        let lags = claim.is_some_and(|claim| beyond_band.contains(&claim.block.height));
        judge.history.note_honest_request(class, lags);
    }

    // A directive that a later one has overtaken opens no turn.
    let is_demanded = is_user_honest
        && directive
            .is_some_and(|one| one.strong_required && Some(one) == surroundings.directives.last());
    let wrong = match (reaction.class, claim) {
        (Some(Class::DisputeOriginator), Some(claim))
            if claim.originator == Some(session.hosts) =>
        {
            Some((ANSWERABLE, "blames a key that is no host's"))
        }
        (Some(Class::ValidStrong), Some(claim)) if claim.block.height > surroundings.top() => {
            Some((AGREEMENT, "takes a retired set's proof of a block that the chain does not have"))
        }
        (Some(Class::ValidAnchor | Class::ValidLazyAnchor), _) if is_demanded => {
            Some((PROOFS_ON_DEMAND, "takes an Anchor, though the request demands a proof"))
        }
        _ => None,
    };
    if let Some((property, deed)) = wrong {
        judge.convict(property, format!("{} {deed}.", names::node(node)));
    }

    cx.marks |= DEMANDED.when(is_demanded) | DISPUTED.when(!reaction.disputes.is_empty());
    let author = |claim: Section| claim.originator.map_or("nobody".into(), names::node);
    let what = |claim: Section| format!("{} in {}'s name", claim.block, author(claim));
    if let Some(class @ Class::Invalid(_)) = reaction.class {
        cx.note(|_| format!("called {} {class}", claim.map_or("an Omit".into(), what)));
    }
    reaction.disputes.iter().for_each(|claim| cx.note(|_| format!("disputed {}", what(*claim))));
}

fn observe_courier(step: &Step<Participant>, cx: &mut Context<Participant>) {
    let Devshard { fixture, judge, surroundings, aligned, .. } = &mut *cx.world;
    if std::mem::take(&mut surroundings.is_settling) {
        judge.settle(fixture, Some(&|claim| queries::evidence(step.machine, fixture, claim)));
    }
    if let Party::Courier(courier) = step.machine
        && let Some(height) = courier.observed_height(cx.now).filter(|at| *at <= surroundings.top())
    {
        *aligned = (cx.true_time, height);
    }
    if let [Output::Request { section: Some(section), .. }] = step.outputs {
        let block = section.block().map(|block| fixture.block(&block)).filter(|block| block.fake);
        block.into_iter().for_each(|block| cx.note(|_| format!("carried {block}")));
    }
}
