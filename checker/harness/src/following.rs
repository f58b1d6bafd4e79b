//! Monitors for a node that is not on the test network, such as the one in a log.

use std::any::Any;

use quorate_core::{Machine, Millis};

use crate::Breaches;

/// Judges one node by its inputs and outputs alone.
pub trait Follows {
    type Machine: Machine;

    /// Says whether the step was judged. After a step that was not, none can be.
    fn follow(
        &mut self,
        now: Millis,
        input: &<Self::Machine as Machine>::Input,
        outputs: &[<Self::Machine as Machine>::Output],
    ) -> bool;

    fn breaches(&self) -> &Breaches;
}

/// The same with its types hidden, as `quorate_shell::Observer` has them.
pub trait FollowsAny {
    fn follow_any(&mut self, now: Millis, input: &dyn Any, outputs: &dyn Any) -> Option<&Breaches>;
}

impl<F: Follows<Machine: Machine<Input: 'static, Output: 'static>>> FollowsAny for F {
    fn follow_any(&mut self, now: Millis, input: &dyn Any, outputs: &dyn Any) -> Option<&Breaches> {
        let (input, outputs) = (input.downcast_ref()?, outputs.downcast_ref::<Vec<_>>()?);
        self.follow(now, input, outputs).then(|| self.breaches())
    }
}
