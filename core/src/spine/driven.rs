use super::{Input, Message, Node, Output, Record};
use crate::{
    Driven, Duty, Effect, Peer, To,
    ed25519::{PublicKey, Signature, Verifier},
};

impl<V: Verifier> Driven for Node<V> {
    type Record = Record;
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        match output {
            Output::Persist(record) => Effect::Persist(record),
            Output::SetTimer(at) => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Self::Input> {
        Some(Input::Timer)
    }

    fn persisted(durable: bool) -> Option<Self::Input> {
        Some(Input::Persisted { durable })
    }

    fn duty(output: &Output) -> Duty {
        match output {
            Output::Send { to, message } => {
                Duty::Send(to.map_or(To::All, |key| To::Key(key.0)), message.encode())
            }
            Output::Sign { message, .. } => Duty::Sign(message.clone()),
            _ => Duty::Application,
        }
    }

    fn received(&self, from: Peer, bytes: &[u8]) -> Option<Input> {
        Some(Input::Message { from: PublicKey(from.key), message: Message::decode(bytes)? })
    }

    fn answered(request: Output, signature: Option<&[u8]>) -> Option<Input> {
        let Output::Sign { request, .. } = request else { return None };
        Some(Input::Signed { request, signature: Signature(signature?.try_into().ok()?) })
    }
}
