//! How a host judges a section, and how a dispute over one is settled.

use super::{Class, Form, Height, NO_TIME, Reason, Section, Session, Time, Turn, Verdict};

/// Where a receiver stands. Its oracle has every block up to its tip.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Standing {
    pub turn: Turn,
    pub now: Time,
    /// 0 without one.
    pub tip: Height,
    /// Its highest verified light block, or 0.
    pub proven: Height,
}

impl Session {
    /// HS-12, `OutOfBand`.
    fn out_of_band(&self, at: Standing, height: Height) -> bool {
        let aligned = at.tip.max(at.proven);
        let tested = aligned > 0 && (height > aligned || !self.rules.band_ahead_only);
        tested && height.abs_diff(aligned) > self.band
    }

    /// HS-13 and HS-18, `IsCarried`.
    fn is_carried(&self, section: Section) -> bool {
        section.originator.is_some() || self.rules.as_built_pipeline && section.time != NO_TIME
    }

    /// HS-13 and HS-18, `IsStale`.
    fn is_stale(&self, now: Time, section: Section) -> bool {
        let old = match section.time {
            NO_TIME => !self.rules.as_built_pipeline,
            time => self.expired(now, time),
        };
        self.is_carried(section) && (old || self.implausible(now + 2 * self.skew, section.time))
    }

    /// HS-10 to HS-18, `Classify`. `None` is an Omit.
    pub fn classify(&self, at: Standing, section: Option<Section>) -> Class {
        let specified = !self.rules.as_built_pipeline;
        let is_read =
            |one: &Section| specified || !matches!(one.form, Form::Strong | Form::FalseProof);
        let Some(section) = section.filter(is_read) else {
            let allowed = at.turn == Turn::Outside || self.rules.serve_omit;
            return if allowed { Class::ValidOmit } else { Class::Invalid(Reason::AnchorMissing) };
        };
        let height = section.block.height;
        match section.form {
            Form::Oversized => Class::Invalid(Reason::BadFraming),
            Form::StrayProof if specified => Class::Invalid(Reason::BadFraming),
            Form::FalseProof => Class::Invalid(Reason::ProofInvalid),
            Form::Strong if self.max_lag > 0 && height + self.max_lag < at.tip => Class::ValidStale,
            Form::Strong => Class::ValidStrong,
            _ if specified && (at.turn == Turn::StrongOnly || self.out_of_band(at, height)) => {
                Class::Invalid(Reason::StrongRequired)
            }
            _ if self.is_stale(at.now, section) => Class::Invalid(Reason::StaleOrigin),
            _ if specified && section.block.fake && height <= at.tip => {
                self.answerable(section).map_or(Class::DisputeCarrier, |_| Class::DisputeOriginator)
            }
            _ if at.turn == Turn::Outside && self.is_carried(section) => Class::ValidLazyAnchor,
            _ => Class::ValidAnchor,
        }
    }

    /// HS-10 and HS-18, `IsServed`.
    pub fn is_served(&self, class: Class) -> bool {
        match class {
            Class::Invalid(reason) => self.rules.as_built_pipeline && reason != Reason::BadFraming,
            _ => true,
        }
    }

    /// HS-29, `Verdict`. The carrier shows the `evidence`, and the accuser may show a light block.
    pub fn verdict(&self, claim: Section, evidence: Option<Section>, light_block: bool) -> Verdict {
        let exact = self.rules.exact_evidence;
        let convicts = |shown: Section| {
            self.attested(shown)
                && (shown.originator, shown.block.height) == (claim.originator, claim.block.height)
                && (shown.block == claim.block || !exact)
        };
        if light_block && !claim.block.fake {
            Verdict::Unfounded
        } else if !light_block && exact {
            Verdict::Unproven
        } else if self.rules.signed_votes && convicts(claim) || evidence.is_some_and(convicts) {
            Verdict::Originator
        } else {
            Verdict::Carrier
        }
    }
}
