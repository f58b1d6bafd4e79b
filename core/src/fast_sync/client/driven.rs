use super::{Client, Input, Output};
use crate::{Driven, Effect, ed25519::Verifier};
#[cfg(feature = "json")]
use crate::{
    Duty, Peer, To,
    ed25519::PublicKey,
    fast_sync::messages::{spine_frame, spine_message_in},
    spine::Message,
};

/// Questions and answers travel as JSON, so `duty` and `received` handle messages only with the
/// feature `json`.
impl<V: Verifier> Driven for Client<V> {
    type Record = ();
    type Timer = ();

    fn sort(output: Output) -> Effect<Self> {
        match output {
            Output::SetTimer(at) => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Input> {
        Some(Input::Tick)
    }

    #[cfg(feature = "json")]
    fn duty(output: &Output) -> Duty {
        match output {
            Output::FetchSpine { to, height } => {
                Duty::Send(To::Key(to.0), spine_frame(&Message::Fetch { height: *height }))
            }
            Output::Ask { to, question } => {
                let bytes = serde_json::to_vec(question).unwrap_or_default();
                Duty::Send(to.map_or(To::All, |key| To::Key(key.0)), bytes)
            }
            _ => Duty::Application,
        }
    }

    #[cfg(feature = "json")]
    fn received(&self, from: Peer, bytes: &[u8]) -> Option<Input> {
        if let Some(Message::Blocks(blocks)) = spine_message_in(bytes) {
            return Some(Input::Blocks(blocks));
        }
        Some(Input::Answer {
            from: PublicKey(from.key),
            answer: serde_json::from_slice(bytes).ok()?,
        })
    }
}
