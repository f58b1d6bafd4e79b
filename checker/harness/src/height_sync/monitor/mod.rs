//! The refinement monitor: the spec's host or courier is given each input that the real one gets,
//! and their outputs are compared.

mod courier;
mod host;

use quorate_core::{
    Millis,
    height_sync::{self as real, CourierInput, Directive, HostInput, Output, PartyInput},
};
use quorate_spec::{
    Node,
    height_sync::{Cadence, Section, Time, property::REFINEMENT},
};

pub(super) use courier::CourierMonitor;
pub(super) use host::HostMonitor;
pub use host::Reaction;

use super::Fixture;
use crate::Breaches;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Monitor {
    Host(HostMonitor),
    Courier(CourierMonitor),
}

/// One moment at which a party is watched.
pub(super) struct Watch<'a> {
    pub(super) fixture: &'a Fixture,
    pub(super) now_ms: Millis,
    pub(super) breaches: &'a mut Breaches,
}

impl Monitor {
    /// The node after the hosts is the courier.
    pub(super) fn new(fixture: &Fixture, node: Node) -> Self {
        let cadence = Cadence::new(fixture.setup.config().period, fixture.session.hosts.into());
        match node < fixture.session.hosts {
            true => Self::Host(HostMonitor::new(&fixture.session, node, cadence)),
            false => Self::Courier(CourierMonitor::new(cadence)),
        }
    }

    pub(super) fn judge(&mut self, input: &PartyInput, outputs: &[Output], watch: &mut Watch) {
        match (self, input) {
            (Self::Host(host), PartyInput::Host(input)) => host.judge(input, outputs, watch),
            (Self::Host(host), _) => host.judge(&HostInput::Tick, outputs, watch),
            (Self::Courier(courier), PartyInput::Courier(input)) => {
                courier.judge(input, outputs, watch)
            }
            (Self::Courier(courier), _) => courier.judge(&CourierInput::Tick, outputs, watch),
        }
    }
}

impl Watch<'_> {
    pub(super) fn now(&self) -> Time {
        self.fixture.time(self.now_ms.cast_signed())
    }

    pub(super) fn section(&self, real: &real::Section) -> Section {
        self.fixture.section(self.now_ms, real)
    }

    pub(super) fn require(&mut self, holds: bool, rule: &'static str, what: &'static str) {
        self.breaches.require(holds, REFINEMENT, rule, what);
    }

    /// HS-8: gives the spec's cadence the directive, unless it is to be refused.
    fn direct(&self, cadence: &mut Cadence, nonce: u64, directive: &Directive) -> bool {
        let Directive { trigger_nonce, end_nonce, anchor_k, slots_num, .. } = *directive;
        let session = &self.fixture.session;
        let slots = u64::from(session.hosts);
        let is_sound = (trigger_nonce, slots_num, end_nonce) == (nonce, slots, nonce + slots - 1)
            && anchor_k >= slots;
        if is_sound {
            cadence.force(session.rules, nonce, anchor_k, directive.strong_required);
        }
        is_sound
    }
}
