use super::{Input, Output, Party, Record};
use crate::{Driven, Duty, Effect, Peer, To};

impl Driven for Party {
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
            Output::Send(message) => Duty::Send(To::All, message.encode()),
            _ => Duty::Application,
        }
    }

    fn received(&self, _: Peer, bytes: &[u8]) -> Option<Input> {
        Some(Input::Message(bytes.into()))
    }
}
