use alloc::vec::Vec;

/// A point in time or a duration, in milliseconds. The driver picks the origin.
pub type Millis = u64;

/// A protocol node as plain data.
///
/// # The driver's contract
///
/// - Call [`step`](Machine::step) with one input at a time, and with a time that never goes back.
/// - Carry out every output. Timers, writes, signing and background work each come back as an
///   input, after any delay and in any order.
/// - Confirm a write only once it would survive a crash.
/// - Name as a message's sender only a key that the transport has authenticated.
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
