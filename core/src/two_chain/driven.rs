use super::{Input, Message, Node, Output, Record, Scheme};
use crate::{Driven, Duty, Effect, Peer, To, bytes::Bytes};

impl<S: Scheme> Driven for Node<S> {
    type Record = Record;
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        match output {
            Output::Persist(record) => Effect::Persist(record),
            Output::SetTimer { at } => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Self::Input> {
        Some(Input::Tick)
    }

    fn persisted(durable: bool) -> Option<Self::Input> {
        Some(Input::Persisted { durable })
    }

    fn duty(output: &Output) -> Duty {
        match output {
            Output::Broadcast(message) => Duty::Send(To::All, message.to_bytes()),
            Output::Send { to, message } => Duty::Send(To::Number(*to), message.to_bytes()),
            Output::Sign { digest, .. } => Duty::Sign(digest.0.into()),
            _ => Duty::Application,
        }
    }

    fn received(&self, from: Peer, bytes: &[u8]) -> Option<Input> {
        let message = Message::from_bytes(bytes, self.scheme())?;
        Some(Input::Message { from: from.number, message })
    }

    fn answered(request: Output, signature: Option<&[u8]>) -> Option<Input> {
        let Output::Sign { signing, .. } = request else { return None };
        Some(Input::Signed { signing, signature: Bytes(signature?.into()) })
    }
}
