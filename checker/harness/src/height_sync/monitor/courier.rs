//! What the courier must do about each input.

use std::collections::BTreeMap;

use quorate_core::{
    bytes::Bytes,
    height_sync::{self as real, CourierInput, Output},
};
use quorate_spec::{
    Node,
    height_sync::{self as spec, Cadence, Dropped, Section},
};

use super::Watch;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::height_sync) struct CourierMonitor {
    pub twin: spec::Courier,
    /// The last section that each host was sent, with its nonce.
    pub in_flight: BTreeMap<Node, (u64, Section)>,
    cadence: Cadence,
}

impl CourierMonitor {
    pub(super) fn new(cadence: Cadence) -> Self {
        Self { twin: spec::Courier::default(), in_flight: BTreeMap::new(), cadence }
    }

    pub(super) fn judge(&mut self, input: &CourierInput, outputs: &[Output], watch: &mut Watch) {
        let (session, now) = (&watch.fixture.session, watch.now());
        let slot_of = |nonce: u64| (nonce % u64::from(session.hosts)) as Node;
        // The rules leave the timing of heartbeats free.
        let is_fixed =
            |output: &&Output| !matches!(output, Output::WakeAt(_) | Output::HeartbeatDue { .. });
        let mut outputs = outputs.iter().filter(is_fixed).peekable();
        let tip = match input {
            CourierInput::Tick => None,
            CourierInput::Send { nonce, directive } => {
                let is_bad = |one| !watch.direct(&mut self.cadence, *nonce, one);
                let must_refuse = directive.as_ref().is_some_and(is_bad);
                let refusal = outputs.next_if(|one| matches!(one, Output::DirectiveRefused { .. }));
                watch.require(
                    refusal.is_some() == must_refuse,
                    "HS-8",
                    "is wrong about a directive",
                );
                let to = slot_of(*nonce);
                let sent = self.twin.send(session, now, self.cadence.turn(*nonce), to);
                self.in_flight.extend(sent.map(|sent| (to, (*nonce, sent))));
                let section = sent.map(|sent| carried(sent, watch));
                let is_right = outputs.eq([&Output::Request { slot: to.into(), section }]);
                return watch.require(is_right, "HS-32 to HS-34", "sends the wrong request");
            }
            CourierInput::Response { nonce, section } => {
                let host = slot_of(*nonce);
                if let Some(&(_, sent)) = self.in_flight.get(&host).filter(|last| last.0 == *nonce)
                {
                    self.twin.delivered(session, host, sent);
                    self.in_flight.remove(&host);
                }
                section.as_ref()
            }
            CourierInput::Seeded { section, .. } => Some(section),
        };
        let dropped = tip.and_then(|tip| self.twin.ingest(session, now, watch.section(tip)).err());
        let owed = dropped.map(|dropped| Output::Dropped { reason: reason(dropped) });
        watch.require(outputs.eq(&owed), "HS-21", "is wrong about whether to drop a section");
    }
}

fn carried(sent: Section, watch: &Watch) -> real::Section {
    let made = watch.fixture.request(sent);
    let signature = if sent.signed { made.signature } else { Bytes::default() };
    real::Section { sent_ms: watch.now_ms.cast_signed(), signature, ..made }
}

fn reason(dropped: Dropped) -> real::Dropped {
    match dropped {
        Dropped::BadFraming => real::Dropped::BadFraming,
        Dropped::BadSignature => real::Dropped::OriginSigInvalid,
        Dropped::Stranger => real::Dropped::UnknownOriginator,
        Dropped::BadTime => real::Dropped::BadTime,
        Dropped::ProofInvalid => real::Dropped::StrongProofInvalid,
    }
}
