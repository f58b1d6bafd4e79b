//! What really happened, against which the parties' conclusions are held.

use std::collections::BTreeMap;

use super::{Block, Class, Height, Reason, Section, Session, Time, Verdict, property::*};
use crate::{Node, NodeSet};

/// No party can see this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct History {
    /// The Byzantine hosts.
    pub byzantine: NodeSet,
    /// The greatest height that each honest host has signed, and the latest time.
    pub signed: BTreeMap<Node, (Height, Time)>,
    /// The greatest height that a quorum has had fresh signatures for, at one moment.
    pub backed: Height,
    /// The honest hosts that have been blamed.
    pub blamed: NodeSet,
    /// The courier is honest, and has been blamed.
    pub courier_blamed: bool,
    /// An honest courier's request has been called invalid.
    pub refused: bool,
}

impl History {
    /// The originator that a section names, if that is an honest host.
    pub fn honest_originator(&self, session: &Session, section: Section) -> Option<Node> {
        section.originator.filter(|&named| named < session.hosts && !self.byzantine.contains(named))
    }

    /// `Attested`: whether a quorum has signed that height or a greater one, at these times.
    /// Byzantine hosts count as having signed everything.
    fn attested(&self, session: &Session, height: Height, at: impl Fn(Time) -> bool) -> bool {
        let honest = self.signed.values().filter(|&&(signed, time)| signed >= height && at(time));
        honest.count() + self.byzantine.len() >= session.quorum
    }

    /// `Noted`: takes note of the section's signature, if it is an honest host's.
    pub fn note_signature(&mut self, session: &Session, now: Time, section: Section) {
        let Some(host) = self.honest_originator(session, section).filter(|_| section.signed) else {
            return;
        };
        let (height, time) = self.signed.entry(host).or_default();
        (*height, *time) = (section.block.height.max(*height), section.time.max(*time));
        let is_backed = |&height: &Height| {
            height > self.backed && self.attested(session, height, |at| !session.expired(now, at))
        };
        let heights = self.signed.values().map(|&(height, _)| height);
        self.backed = heights.filter(is_backed).max().unwrap_or(self.backed);
    }

    /// Takes note of a verdict on a claim, or of the class that gives one at once.
    pub fn note_verdict(&mut self, session: &Session, claim: Section, verdict: Verdict) {
        if let (Verdict::Originator, Some(host)) = (verdict, self.honest_originator(session, claim))
        {
            self.blamed = self.blamed.with(host);
        }
    }

    /// Takes note of the class of an honest courier's request. A host that `lags` by more than the
    /// band is right to ask for a proof.
    pub fn note_honest_request(&mut self, class: Class, lags: bool) {
        self.courier_blamed |=
            matches!(class, Class::DisputeCarrier | Class::Invalid(Reason::StaleOrigin));
        self.refused |=
            matches!(class, Class::Invalid(reason) if reason != Reason::StrongRequired || !lags);
    }

    /// Whether a verifier may hold this block as confirmed, as far as that property goes.
    pub fn allows(&self, session: &Session, property: &str, confirmed: Block) -> bool {
        match property {
            AGREEMENT => !confirmed.fake,
            REAL_QUORUM => self.attested(session, confirmed.height, |_| true),
            FRESH_QUORUM => {
                let needs_honest = self.byzantine.len() < session.quorum;
                confirmed.height <= self.backed
                    || !(needs_honest && self.allows(session, REAL_QUORUM, confirmed))
            }
            _ => true,
        }
    }

    /// Whether the property holds of the blame and the refusals so far.
    pub fn is_clean(&self, property: &str) -> bool {
        match property {
            NO_HOST_BLAMED => self.blamed.is_empty(),
            NO_COURIER_BLAMED => !self.courier_blamed,
            VALID_TRAFFIC => !self.refused,
            _ => true,
        }
    }
}
