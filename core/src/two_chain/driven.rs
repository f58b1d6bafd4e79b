use super::{Input, Node, Output, Record, Scheme};
use crate::{Driven, Effect};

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
}
