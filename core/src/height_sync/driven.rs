use super::{Crypto, Output, Party, PartyInput};
use crate::{Driven, Effect};

impl<C: Crypto + Clone> Driven for Party<C> {
    type Record = ();
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        match output {
            Output::WakeAt(at) => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Self::Input> {
        Some(PartyInput::Tick)
    }
}
