use super::{Input, Output, Party, Record};
use crate::{Driven, Effect};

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
}
