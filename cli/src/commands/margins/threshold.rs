//! What a quorum is in each protocol, by the spec's guards.

use miette::{Result, bail};
use quorate_harness::Instance;
use quorate_spec::{height_sync, signature_session, spine, two_chain};

use super::subset_sum::sum;
use crate::output::plain;

const PROTOCOLS: &str = "signature-session, two-chain, timeouts, spine and height-sync";

pub struct Threshold {
    /// The least that a quorum has.
    pub needed: u128,
    /// Otherwise each validator has one vote, whatever its stake.
    pub counts_stake: bool,
    /// The settings and switches that it can depend on.
    pub reads: &'static [&'static str],
}

impl Threshold {
    /// `quorum` is that setting of a 2-chain. It is apart from the instance, which bounds it.
    pub fn new(instance: &Instance, stakes: &[u128], quorum: Option<u128>) -> Result<Self> {
        let (total, seats) = (sum(stakes), stakes.len());
        let of_stake = |needed, reads| Self { needed, counts_stake: true, reads };
        let of_seats = |needed, reads| Self { needed: needed as u128, counts_stake: false, reads };
        Ok(match &*instance.protocol {
            "signature-session" => {
                use signature_session::guards::{MAX_WEIGHT, threshold};
                let rules = instance.typed_rules().map_err(plain)?;
                of_stake(threshold(rules, total, MAX_WEIGHT), &["exact_threshold"])
            }
            "two-chain" | "timeouts" => {
                let usual = two_chain::guards::threshold(stakes.iter().copied());
                of_stake(quorum.unwrap_or(usual), &["quorum"])
            }
            "spine" => {
                let rules = instance.typed_rules().map_err(plain)?;
                let spine::Settings { floor, fallback, .. } =
                    instance.typed_settings().map_err(plain)?;
                of_seats(
                    spine::guards::bar(rules, seats, floor.into(), fallback),
                    &["floor", "fallback", "capped_bar", "provisional_fallback"],
                )
            }
            "height-sync" => of_seats(height_sync::guards::quorum(seats), &[]),
            other => bail!("`{other}` has no threshold; the protocols with one are {PROTOCOLS}"),
        })
    }
}
