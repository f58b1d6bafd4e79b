//! The functions of commit-reveal draws, and single parties. Adversaries are in the harness.

mod functions;
mod party;

use proptest::test_runner::{Config, RngSeed};
use quorate_core::commit_reveal::Kind;

const KINDS: [Kind; 3] = [Kind::Nonce, Kind::Commitment, Kind::Reveal];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}
