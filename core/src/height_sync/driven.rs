use super::{Crypto, HostInput, Output, Party, PartyInput};
use crate::{Driven, Duty, Effect, bytes::Bytes};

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

    /// Sections ride on the application's own requests and responses, so those are its duty.
    fn duty(output: &Output) -> Duty {
        match output {
            Output::Sign { digest, .. } => Duty::Sign(digest.0.into()),
            _ => Duty::Application,
        }
    }

    fn answered(request: Output, signature: Option<&[u8]>) -> Option<PartyInput> {
        let Output::Sign { draft, .. } = request else { return None };
        let signature = signature.map(|bytes| Bytes(bytes.into()));
        Some(PartyInput::Host(HostInput::Signed { draft, signature }))
    }
}
