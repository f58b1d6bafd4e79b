use super::{Input, Node, Output, Poll, SignedBlocks};
use crate::{Driven, Effect, ed25519::Verifier};

impl<V: Verifier> Driven for Node<V> {
    type Record = SignedBlocks;
    type Timer = Poll;

    fn sort(output: Self::Output) -> Effect<Self> {
        output.into()
    }

    fn due(poll: Self::Timer) -> Option<Self::Input> {
        Some(Input::Timer(poll))
    }

    fn persisted(durable: bool) -> Option<Self::Input> {
        Some(Input::Persisted { durable })
    }
}

impl<M> From<Output> for Effect<M>
where
    M: Driven<Output = Output, Record = SignedBlocks, Timer = Poll>,
{
    fn from(output: Output) -> Self {
        match output {
            Output::Persist(record) => Self::Persist(record),
            Output::SetTimer { poll, at } => Self::SetTimer(poll, at),
            Output::Stop(poll) => Self::StopTimer(poll),
            other => Self::Host(other),
        }
    }
}
