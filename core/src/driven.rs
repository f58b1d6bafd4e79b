//! Each machine's writes and timers in one form, so that one driver can run them all.

use core::{fmt::Debug, hash::Hash};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Machine, Millis};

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
