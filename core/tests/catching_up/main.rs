//! The machines by which a node that is behind catches up.

mod fast_sync;
mod signature_session;

use proptest::test_runner::{Config, RngSeed};
use quorate_core::ed25519::{KeyQuality, PublicKey, Signature, Strictness, Verifier};

const PAUSE: u64 = 300;
const VALID: Signature = Signature([1; 64]);

/// Takes [`VALID`] as anyone's signature of anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Symbolic;

impl Verifier for Symbolic {
    fn key_quality(&self, _: &PublicKey) -> KeyQuality {
        KeyQuality::Sound
    }

    fn verify(&self, _: Strictness, _: &PublicKey, _: &[u8], signature: &Signature) -> bool {
        *signature == VALID
    }
}

fn key(member: u8) -> PublicKey {
    PublicKey([member; 32])
}

/// A measure of all that a machine holds.
fn size(machine: &impl std::fmt::Debug) -> usize {
    format!("{machine:?}").len()
}

fn seeded() -> Config {
    Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
