//! What a host must do about each input.

use std::collections::BTreeSet;

use quorate_core::{
    Millis,
    bytes::Hash,
    height_sync::{self as real, Directive, Draft, HostInput, Output, Prompt},
};
use quorate_spec::{
    Node,
    height_sync::{self as spec, Cadence, Class, Height, Section, Session},
};

use super::Watch;
use crate::height_sync::{Fixture, class_of};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::height_sync) struct HostMonitor {
    pub twin: spec::Host,
    pub ready_to_settle: bool,
    cadence: Cadence,
    /// The heights whose hashes it holds.
    known: BTreeSet<Height>,
    /// When its tip came.
    heard_ms: Millis,
    /// HS-31: the first moment at which the user is late, until the session is ready to settle.
    deadline_ms: Option<Millis>,
    /// What waits for the signer.
    drafts: Vec<(Draft, Owed)>,
}

/// A response that is due once it is signed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Owed {
    to: Prompt,
    symbol: Section,
    section: real::Section,
}

/// What a host does about one input, or several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reaction {
    pub class: Option<Class>,
    pub deferred_failures: usize,
    /// In order.
    pub disputes: Vec<Section>,
    pub mismatch: Option<Section>,
    /// What is answered, if anything is.
    pub answers: Option<Prompt>,
    pub response: Option<real::Section>,
    pub missed: bool,
    pub refuses: bool,
    pub settles: bool,
    signs: Option<Hash>,
    looks_up: Vec<Height>,
    wakes_at: Option<Millis>,
    acts_as_courier: bool,
}

impl Reaction {
    pub(in crate::height_sync) fn of(
        outputs: &[Output],
        fixture: &Fixture,
        now_ms: Millis,
    ) -> Self {
        let mut seen = Self::default();
        for output in outputs {
            match output {
                Output::Classified { result, .. } => match class_of(result) {
                    None => seen.deferred_failures += 1,
                    class => seen.class = class,
                },
                Output::Dispute { claim } => seen.disputes.push(fixture.section(now_ms, claim)),
                Output::Mismatch { claim } => seen.mismatch = Some(fixture.section(now_ms, claim)),
                Output::Respond { to, section } => {
                    (seen.answers, seen.response) = (Some(*to), section.clone());
                }
                Output::OracleMiss { .. } => seen.missed = true,
                Output::NoSeed | Output::DirectiveRefused { .. } => seen.refuses = true,
                Output::ReadyToSettle => seen.settles = true,
                Output::Sign { digest, .. } => seen.signs = Some(*digest),
                Output::LookUp { height } => seen.looks_up.push(*height),
                Output::WakeAt(at) => seen.wakes_at = Some(*at),
                Output::Request { .. } | Output::Dropped { .. } | Output::HeartbeatDue { .. } => {
                    seen.acts_as_courier = true;
                }
            }
        }
        seen.disputes.sort();
        seen
    }

    /// Whether there is a response at all.
    pub fn responds(&self) -> bool {
        self.answers.is_some()
    }
}

impl HostMonitor {
    pub(super) fn new(session: &Session, node: Node, cadence: Cadence) -> Self {
        Self {
            twin: spec::Host::new(session, node),
            ready_to_settle: false,
            cadence,
            known: BTreeSet::new(),
            heard_ms: 0,
            deadline_ms: None,
            drafts: Vec::new(),
        }
    }

    /// HS-19: for how long the oracle has been quiet, if that is too long.
    pub fn quiet_ms(&self, watch: &Watch) -> Option<Millis> {
        let allowed = watch.fixture.setup.config().stale_after_ms;
        Some(watch.now_ms.saturating_sub(self.heard_ms)).filter(|age| *age > allowed.into())
    }

    pub(super) fn judge(&mut self, input: &HostInput, outputs: &[Output], watch: &mut Watch) {
        let before = self.deadline_ms;
        let settles = self.deadline_ms.take_if(|late| watch.now_ms >= *late).is_some();
        self.ready_to_settle |= settles;
        let heartbeat = Millis::from(watch.fixture.setup.config().heartbeat_ms);
        let latest = watch.now_ms + heartbeat + 1;
        let renews =
            before.is_none_or(|late| late > latest) || matches!(input, HostInput::Request(_));
        let renewed = (renews && heartbeat > 0 && !self.ready_to_settle).then_some(latest);
        self.deadline_ms = renewed.or(self.deadline_ms);
        let wakes_at = if *input == HostInput::Tick { self.deadline_ms } else { renewed };

        let mut owed = Reaction { settles, wakes_at, ..Reaction::default() };
        let rule = self.expect(input, outputs, &mut owed, watch);
        let seen = Reaction::of(outputs, watch.fixture, watch.now_ms);
        watch.require(
            seen.class == owed.class,
            "HS-10 to HS-18",
            "gives a request the wrong class",
        );
        let is_punctual = (seen.settles, seen.wakes_at) == (settles, wakes_at);
        watch.require(is_punctual, "HS-31", "keeps the wrong deadline");
        watch.require(seen == owed, rule, "does not respond and report as it must");
    }

    /// Returns the rules that say what is owed.
    fn expect(
        &mut self,
        input: &HostInput,
        outputs: &[Output],
        owed: &mut Reaction,
        watch: &Watch,
    ) -> &'static str {
        let (session, now) = (&watch.fixture.session, watch.now());
        match input {
            HostInput::Tick => "HS-31",
            HostInput::Block(block) => {
                self.learn(block, owed, watch);
                "HS-17"
            }
            HostInput::NoBlock { height } => {
                self.twin.waiting.retain(|(block, _), _| block.height != *height);
                "HS-17"
            }
            HostInput::FeedDown => {
                self.twin.down = true;
                "HS-19"
            }
            HostInput::Directive { nonce, directive } => {
                owed.refuses = self.refuses(*nonce, directive, watch);
                "HS-8"
            }
            HostInput::Seed => {
                owed.refuses = !watch.fixture.setup.config().seed;
                if !owed.refuses {
                    let draft = self.twin.draft(now);
                    owed.missed = draft.is_none();
                    self.respond(Prompt::Seed, draft, outputs, owed, watch);
                }
                "HS-19"
            }
            HostInput::Request(request) => {
                self.serve(request, outputs, owed, watch);
                "HS-16 to HS-20"
            }
            HostInput::Signed { draft, signature } => {
                let place = self.drafts.iter().position(|(own, _)| own == draft);
                if let Some((_, due)) = place.map(|place| self.drafts.remove(place)) {
                    (owed.answers, owed.missed) = (Some(due.to), signature.is_none());
                    if let Some(signature) = signature.clone() {
                        self.twin.release(session, now, due.symbol);
                        owed.response = Some(real::Section { signature, ..due.section });
                    }
                }
                "HS-19"
            }
        }
    }

    fn refuses(&mut self, nonce: u64, directive: &Directive, watch: &Watch) -> bool {
        self.ready_to_settle || !watch.direct(&mut self.cadence, nonce, directive)
    }

    fn waiting_heights(&self) -> BTreeSet<Height> {
        self.twin.waiting.keys().map(|(block, _)| block.height).collect()
    }

    fn learn(&mut self, block: &real::Block, owed: &mut Reaction, watch: &Watch) {
        let (session, height, before) = (&watch.fixture.session, block.height, self.twin.tip);
        if height > before {
            self.heard_ms = watch.now_ms;
        }
        self.known.insert(height);
        if self.known.len() as u64 > session.window + 1 {
            self.known.pop_first();
        }
        block.light_block.iter().for_each(|_| self.twin.keep_proof(session, height));
        owed.disputes = self.twin.learn_blocks(session, watch.now(), height..=height);
        owed.disputes.sort();
        owed.deferred_failures = owed.disputes.len();
        let is_skipped = |at: &Height| before < *at && *at < height;
        if !session.rules.as_built_pipeline {
            owed.looks_up = self.waiting_heights().into_iter().filter(is_skipped).collect();
        }
    }

    fn serve(
        &mut self,
        request: &real::Request,
        outputs: &[Output],
        owed: &mut Reaction,
        watch: &Watch,
    ) {
        let (session, nonce, before) =
            (&watch.fixture.session, request.nonce, self.cadence.clone());
        owed.refuses =
            request.directive.as_ref().is_some_and(|one| self.refuses(nonce, one, watch));
        let section = request.section.as_ref().map(|section| watch.section(section));
        self.twin.proofs.retain(|&height| watch.fixture.is_pinned(watch.now_ms, height));
        let asked = spec::Request {
            section,
            turn: self.cadence.turn(nonce),
            turn_before: before.turn(nonce),
            flagged: request.force_anchor && !self.cadence.is_overridden(nonce),
        };
        let height = section.map(|claim| claim.block.height);
        let skipped = height.filter(|at| *at < self.twin.tip && !self.known.contains(at));
        let unasked = skipped.filter(|at| !self.waiting_heights().contains(at));
        let spec::Reception { class, mismatch, response, missed } =
            self.twin.serve(session, watch.now(), asked, skipped.is_some());
        (owed.class, owed.mismatch, owed.missed) = (Some(class), mismatch, missed);
        owed.disputes.extend(section.filter(|_| class.is_dispute()));
        let is_weighed = matches!(class, Class::ValidAnchor | Class::ValidLazyAnchor);
        owed.looks_up.extend(unasked.filter(|_| is_weighed && !session.rules.as_built_pipeline));
        if session.is_served(class) {
            self.respond(Prompt::Request(nonce), response, outputs, owed, watch);
        } else {
            self.cadence = before;
        }
    }

    /// An Omit is due at once, and a section goes to the signer first.
    fn respond(
        &mut self,
        to: Prompt,
        draft: Option<Section>,
        outputs: &[Output],
        owed: &mut Reaction,
        watch: &Watch,
    ) {
        let Some(symbol) = draft else { return owed.answers = Some(to) };
        let tip_age_ms = self.quiet_ms(watch).unwrap_or(0).cast_signed();
        let section = real::Section { tip_age_ms, ..watch.fixture.response(symbol) };
        owed.signs = Some(watch.fixture.setup.binding().digest(&section));
        if let Some(Output::Sign { draft, .. }) = outputs.last() {
            self.drafts.push((draft.clone(), Owed { to, symbol, section }));
        }
    }
}
