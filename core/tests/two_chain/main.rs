//! The parts of 2-chain finality, and single nodes. Networks under an adversary are tested in the
//! harness.

mod catching_up;
mod codecs;
mod embedder;
mod epochs;
mod hostile_peers;
mod kernel;
mod kit;
mod known_answers;
mod pools;
mod stake;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}
