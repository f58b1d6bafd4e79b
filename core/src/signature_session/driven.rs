use super::{Input, Node, Output, Poll, SignedBlocks};
use crate::{
    Driven, Duty, Effect, Peer, To,
    ed25519::{PublicKey, Signature, Verifier},
};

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

    fn duty(output: &Output) -> Duty {
        match output {
            Output::Send { poll, bytes } => Duty::Ask(To::Key(poll.peer.0), bytes.clone()),
            Output::Reply(reply) => Duty::Reply(reply.clone().ok()),
            Output::Sign { message, .. } => Duty::Sign(message.to_vec()),
            _ => Duty::Application,
        }
    }

    fn received(&self, from: Peer, bytes: &[u8]) -> Option<Input> {
        Some(Input::Request { from: PublicKey(from.key), bytes: bytes.into() })
    }

    fn answered(request: Output, answer: Option<&[u8]>) -> Option<Input> {
        match request {
            Output::Send { poll, .. } => {
                Some(Input::Response { poll, bytes: answer.map(Into::into) })
            }
            Output::Sign { call, .. } => {
                Some(Input::Signed { call, signature: Signature(answer?.try_into().ok()?) })
            }
            _ => None,
        }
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
