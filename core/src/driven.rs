//! Each machine's writes and timers in one form, so that one driver can run them all.

use core::{fmt::Debug, hash::Hash};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Machine, Millis, commit_reveal, ed25519::Verifier, fast_sync, height_sync, signature_session,
    spine, two_chain,
};

/// A machine whose outputs a generic driver can sort.
pub trait Driven: Machine + Sized {
    /// What survives a crash. The default is that of a first start.
    type Record: Clone + Debug + Default + Eq + Hash + Serialize + DeserializeOwned;
    /// The name of a timer.
    type Timer: Copy + Debug + Ord + Hash;

    /// Who carries the output out.
    fn sort(output: Self::Output) -> Effect<Self>;

    /// The input that says that the timer is due, if the machine has timers.
    fn due(_timer: Self::Timer) -> Option<Self::Input> {
        None
    }

    /// The input that ends a write, if the machine has a record.
    fn persisted(_durable: bool) -> Option<Self::Input> {
        None
    }
}

/// An output, as a driver sees it.
pub enum Effect<M: Driven> {
    /// Replace the record atomically.
    Persist(M::Record),
    /// Set the timer, in place of any earlier one of that name.
    SetTimer(M::Timer, Millis),
    /// Drop the timer.
    StopTimer(M::Timer),
    /// Anything else is for the host: messages, signing and results.
    Host(M::Output),
}

impl<V: Verifier> Driven for signature_session::Node<V> {
    type Record = signature_session::SignedBlocks;
    type Timer = signature_session::Poll;

    fn sort(output: Self::Output) -> Effect<Self> {
        output.into()
    }

    fn due(poll: Self::Timer) -> Option<Self::Input> {
        Some(signature_session::Input::Timer(poll))
    }

    fn persisted(durable: bool) -> Option<Self::Input> {
        Some(signature_session::Input::Persisted { durable })
    }
}

impl<M> From<signature_session::Output> for Effect<M>
where
    M: Driven<
            Output = signature_session::Output,
            Record = signature_session::SignedBlocks,
            Timer = signature_session::Poll,
        >,
{
    fn from(output: signature_session::Output) -> Self {
        match output {
            signature_session::Output::Persist(record) => Self::Persist(record),
            signature_session::Output::SetTimer { poll, at } => Self::SetTimer(poll, at),
            signature_session::Output::Stop(poll) => Self::StopTimer(poll),
            other => Self::Host(other),
        }
    }
}

impl<S: two_chain::Scheme> Driven for two_chain::Node<S> {
    type Record = two_chain::Record;
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        match output {
            two_chain::Output::Persist(record) => Effect::Persist(record),
            two_chain::Output::SetTimer { at } => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Self::Input> {
        Some(two_chain::Input::Tick)
    }

    fn persisted(durable: bool) -> Option<Self::Input> {
        Some(two_chain::Input::Persisted { durable })
    }
}

impl<C: height_sync::Crypto + Clone> Driven for height_sync::Party<C> {
    type Record = ();
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        match output {
            height_sync::Output::WakeAt(at) => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Self::Input> {
        Some(height_sync::PartyInput::Tick)
    }
}

impl Driven for commit_reveal::Party {
    type Record = commit_reveal::Record;
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        match output {
            commit_reveal::Output::Persist(record) => Effect::Persist(record),
            commit_reveal::Output::SetTimer(at) => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Self::Input> {
        Some(commit_reveal::Input::Timer)
    }

    fn persisted(durable: bool) -> Option<Self::Input> {
        Some(commit_reveal::Input::Persisted { durable })
    }
}

impl<V: Verifier> Driven for spine::Node<V> {
    type Record = spine::Record;
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        match output {
            spine::Output::Persist(record) => Effect::Persist(record),
            spine::Output::SetTimer(at) => Effect::SetTimer((), at),
            other => Effect::Host(other),
        }
    }

    fn due((): ()) -> Option<Self::Input> {
        Some(spine::Input::Timer)
    }

    fn persisted(durable: bool) -> Option<Self::Input> {
        Some(spine::Input::Persisted { durable })
    }
}

impl<V: Verifier> Driven for fast_sync::Joiner<V> {
    type Record = ();
    type Timer = ();

    fn sort(output: Self::Output) -> Effect<Self> {
        Effect::Host(output)
    }
}
