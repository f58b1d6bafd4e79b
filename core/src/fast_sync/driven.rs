use super::Joiner;
use crate::{Driven, Effect, ed25519::Verifier};

impl<V: Verifier> Driven for Joiner<V> {
    type Record = ();
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        Effect::Host(output)
    }
}
