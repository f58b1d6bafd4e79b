use serde::Serialize;

use super::Rules;
use crate::{bytes::Hash, reasons::reasons};

reasons! {
    /// Why the rotation has no answer.
    pub enum RotationError {
        /// A host needs another to check it.
        TooFewHosts,
        /// The shift is a multiple of the number of hosts, so nothing would rotate.
        ZeroShift,
        /// The shift shares a factor with the number of hosts, so some pairs would never meet.
        SharedFactor,
        /// The host's index is not below the number of hosts.
        NoSuchHost,
        /// The host has made no inference.
        NothingToCheck,
    }
}

/// Who draws with the user for each inference, and what the value decides. Hosts count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rotation {
    hosts: u32,
    shift: u32,
}

/// What a draw has picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Pick {
    /// The inference to check: 0 is the host's latest, 1 the one before.
    pub age: u32,
    /// The host that checks it.
    pub checker: u32,
}

impl Rotation {
    /// CR-12, `ShiftAllowed`.
    pub fn new(rules: Rules, hosts: u32, shift: u32) -> Result<Self, RotationError> {
        if hosts < 2 {
            Err(RotationError::TooFewHosts)
        } else if shift.is_multiple_of(hosts) {
            Err(RotationError::ZeroShift)
        } else if rules.coprime_shift && gcd(hosts, shift) != 1 {
            Err(RotationError::SharedFactor)
        } else {
            Ok(Self { hosts, shift })
        }
    }

    /// CR-13, `Partner`: who draws with the user for this host's inference of that cycle.
    pub fn partner(&self, host: u32, cycle: u64) -> Result<u32, RotationError> {
        self.after(host, u128::from(cycle) * u128::from(self.shift))
    }

    /// CR-14: what the value picks for a host that has made this many inferences.
    pub fn pick(&self, host: u32, inferences: u64, value: Hash) -> Result<Pick, RotationError> {
        let half = |from: usize| u128::from_be_bytes(core::array::from_fn(|at| value.0[from + at]));
        let checker = self.after(host, 1 + half(16) % u128::from(self.hosts - 1))?;
        let kept = inferences.min(self.hosts.into());
        let age = half(0).checked_rem(kept.into()).ok_or(RotationError::NothingToCheck)?;
        Ok(Pick { age: age as u32, checker })
    }

    fn after(&self, host: u32, places: u128) -> Result<u32, RotationError> {
        let place = (u128::from(host) + places) % u128::from(self.hosts);
        (host < self.hosts).then_some(place as u32).ok_or(RotationError::NoSuchHost)
    }
}

fn gcd(one: u32, other: u32) -> u32 {
    one.checked_rem(other).map_or(one, |rest| gcd(other, rest))
}
