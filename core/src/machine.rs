use alloc::vec::Vec;

/// A point in time or a duration, in milliseconds. Signature sessions and commit-reveal take any
/// origin. The other protocols compare times between nodes, so theirs is the Unix epoch.
pub type Millis = u64;

/// A protocol node as plain data.
///
/// # The driver's contract
///
/// - Call [`step`](Machine::step) with one input at a time, and with the time that the clock shows.
///   If the clock is set back, pass that on and bring every timer forward by as much, as
///   [`Host::set_back`](crate::Host::set_back) does. A clock that stood still would stop the node.
/// - Carry out every output. Timers, writes, signing and background work each come back as an
///   input, after any delay and in any order.
/// - Confirm a write only once it would survive a crash.
/// - Where a message's sender is a key, name only one that the transport has authenticated.
/// - After a crash, build a new machine from the last record written, drop everything that the
///   old one had asked for, and feed it the host's state again.
pub trait Machine {
    /// What the host, the network, timers and finished work tell the machine.
    type Input;
    /// What the machine asks of its driver, or reports to it.
    type Output;

    /// Takes one input, and returns everything that follows from it.
    fn step(&mut self, now: Millis, input: Self::Input) -> Vec<Self::Output>;
}
