//! The receiver's pipeline, as a pure function.

use serde::{Deserialize, Serialize};

use super::{BlockRef, Crypto, Header, Section, Setup, Turn};
use crate::{Millis, bytes::Bytes, reasons::reasons};

reasons! {
    /// What a request's section comes to.
    pub enum Class {
        /// there is no section, and none is owed
        ValidOmit,
        /// an Anchor in a turn, or the sender's own
        ValidAnchor,
        /// an Anchor carried outside a turn
        ValidLazyAnchor,
        /// a verified light block
        ValidStrong,
        /// a verified light block too far below the tip
        ValidStale,
        /// an Anchor whose hash the oracle contradicted later
        DeferredFail,
        /// the originator's hash is not the oracle's
        DisputeOriginator,
        /// the hash is not the oracle's, and no originator answers for it
        DisputeCarrier,
        /// the section breaks a rule
        Invalid,
    }
}

reasons! {
    /// Why a section is invalid.
    pub enum Reason {
        /// it cannot be read, or a field is too long
        BadFraming,
        /// there is none in a turn
        SyncTurnAnchorMissing,
        /// only a proof will do
        StrongRequired,
        /// its light block proves nothing
        StrongProofInvalid,
        /// the originator's time is not fresh
        StaleOrigin,
    }
}

reasons! {
    /// Why an Anchor was sent.
    pub enum Tag {
        /// it is in a turn
        Cadence,
        /// it is outside one
        Lazy,
    }
}

reasons! {
    /// How far a claim is believed.
    pub enum Trust {
        /// it is the host's own
        TrustedOracle,
        /// it is at or below the receiver's tip
        PeerAligned,
        /// it is above the tip, or disputed
        UntrustedPeer,
        /// the carrier is to blame for it
        DisputeCarrier,
        /// it was owed, and not sent
        ForceRequestAnchorMissing,
    }
}

/// Where the receiver of a section stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Standing {
    /// What the nonce owes.
    pub turn: Turn,
    /// The receiver's clock.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub now_ms: Millis,
    /// The height of its oracle's tip, or 0 without one.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub tip: u64,
    /// The height of the highest light block that it has verified, or 0.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub proven: u64,
    /// Its oracle's hash at the section's height, if it has one.
    pub local_hash: Option<Bytes>,
}

/// The pipeline's result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
pub struct Classified {
    /// What the section turned out to be.
    pub class: Class,
    /// Why, if it is invalid.
    pub reason: Option<Reason>,
    /// Why an Anchor was sent.
    pub tag: Option<Tag>,
    /// How far its claim is believed.
    pub trust: Option<Trust>,
    /// Whether the request's body is processed.
    pub served: bool,
    /// What an Anchor that passed claims.
    #[serde(skip)]
    pub claim: Option<Claim>,
    /// What a light block proved.
    #[serde(skip)]
    pub proven: Option<Header>,
}

/// An Anchor that passed every test which needs no oracle.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    /// What it names.
    pub block: BlockRef,
    /// The first slot of the host whose vote it is.
    pub voter: Option<usize>,
    /// What the oracle says.
    pub check: Check,
}

/// The oracle's word on a hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// The oracle has that hash at that height.
    Matches,
    /// It has another.
    Differs,
    /// It has not reached that height.
    NotYetKnown,
}

impl Classified {
    pub(super) fn new(class: Class) -> Self {
        Self {
            class,
            reason: None,
            tag: None,
            trust: None,
            served: true,
            claim: None,
            proven: None,
        }
    }
}

impl<C: Crypto> Setup<C> {
    /// HS-10 to HS-17. `None` is an Omit.
    pub fn classify(&self, at: &Standing, section: Option<&Section>) -> Classified {
        let as_built = self.rules.as_built_pipeline;
        let outcome = match section {
            None => self.omitted(at),
            Some(section) if as_built => self.as_built(at, section),
            Some(section) => self.as_specified(at, section),
        };
        outcome.unwrap_or_else(|reason| Classified {
            reason: Some(reason),
            trust: (reason == Reason::StaleOrigin).then_some(Trust::DisputeCarrier),
            served: as_built && reason != Reason::BadFraming,
            ..Classified::new(Class::Invalid)
        })
    }

    fn omitted(&self, at: &Standing) -> Result<Classified, Reason> {
        let allowed = at.turn == Turn::Outside || self.rules.serve_omit;
        allowed.then(|| Classified::new(Class::ValidOmit)).ok_or(Reason::SyncTurnAnchorMissing)
    }

    fn as_specified(&self, at: &Standing, section: &Section) -> Result<Classified, Reason> {
        let Some(block) = section.framed().map_err(|_| Reason::BadFraming)? else {
            return self.omitted(at);
        };
        if section.is_strong() {
            return self.strong(at, section, &block);
        }
        let (aligned, band) = (at.tip.max(at.proven), u64::from(self.config.band));
        let ahead = block.height.saturating_sub(aligned) > band;
        let behind = aligned.saturating_sub(block.height) > band && !self.rules.band_ahead_only;
        let has_band = aligned > 0 && (band > 0 || !self.config.pins.is_empty());
        if at.turn == Turn::StrongOnly || has_band && (ahead || behind) {
            return Err(Reason::StrongRequired);
        }
        let carried = section.named().is_some();
        if carried && self.is_stale(at, section, Some(section.origin_ms)) {
            return Err(Reason::StaleOrigin);
        }
        let originator = self.originator(section);
        let passed = self.passed(at, section, carried, originator);
        let (class, trust) = match originator {
            _ if at.local_hash.as_ref().is_none_or(|hash| *hash == block.hash) => {
                return Ok(passed);
            }
            Some(_) => (Class::DisputeOriginator, Trust::UntrustedPeer),
            None => (Class::DisputeCarrier, Trust::DisputeCarrier),
        };
        Ok(Classified { class, trust: Some(trust), ..passed })
    }

    fn strong(
        &self,
        at: &Standing,
        section: &Section,
        block: &BlockRef,
    ) -> Result<Classified, Reason> {
        let header =
            self.prove(at.now_ms, &section.light_block.0, block.height, Some(&block.hash.0));
        let proven = Some(header.map_err(|_| Reason::StrongProofInvalid)?);
        let max_lag = u64::from(self.config.max_lag_blocks);
        let stale = max_lag > 0 && at.tip.saturating_sub(block.height) > max_lag;
        let class = if stale { Class::ValidStale } else { Class::ValidStrong };
        Ok(Classified { proven, trust: Some(Trust::PeerAligned), ..Classified::new(class) })
    }

    fn as_built(&self, at: &Standing, section: &Section) -> Result<Classified, Reason> {
        if !section.fits() {
            return Err(Reason::BadFraming);
        } else if !section.is_anchor() {
            return self.omitted(at);
        }
        let carried = section.named().is_some() || section.origin_ms > 0;
        let time = [section.origin_ms, section.sent_ms].into_iter().find(|time| *time > 0);
        if carried && self.is_stale(at, section, time) {
            return Err(Reason::StaleOrigin);
        }
        Ok(self.passed(at, section, carried, self.originator(section)))
    }

    /// HS-13. The courier allows one skew, so the receiver allows two.
    fn is_stale(&self, at: &Standing, section: &Section, time: Option<i64>) -> bool {
        time.is_some_and(|time| self.has_expired(at.now_ms, time, 0))
            || self.is_implausible(at.now_ms, section.origin_ms, 2)
    }

    /// HS-14: who answers for the claim, if not its carrier.
    fn originator<'a>(&self, section: &'a Section) -> Option<&'a str> {
        section.named().filter(|_| !self.rules.signed_votes || self.is_carried_whole(section))
    }

    fn passed(
        &self,
        at: &Standing,
        section: &Section,
        carried: bool,
        originator: Option<&str>,
    ) -> Classified {
        let lazy = at.turn == Turn::Outside;
        let above = section.height.unsigned_abs() > at.tip;
        let claim = section.block().map(|block| Claim {
            voter: originator.and_then(|address| self.host(address)),
            check: match &at.local_hash {
                Some(hash) if *hash == block.hash => Check::Matches,
                Some(_) => Check::Differs,
                None => Check::NotYetKnown,
            },
            block,
        });
        Classified {
            tag: Some(if lazy { Tag::Lazy } else { Tag::Cadence }),
            trust: Some(if above { Trust::UntrustedPeer } else { Trust::PeerAligned }),
            claim,
            ..Classified::new(if lazy && carried {
                Class::ValidLazyAnchor
            } else {
                Class::ValidAnchor
            })
        }
    }
}
