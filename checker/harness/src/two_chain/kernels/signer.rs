//! One honest validator: a real kernel with its disk and its monitor.

use quorate_core::{
    Machine,
    two_chain::{Kernel, KernelInput, KernelOutput, Record, Rules, Statement, Unsafe},
};
use quorate_spec::Node;

use crate::two_chain::{monitor::Monitor, name};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signer {
    pub(super) node: Node,
    pub(super) kernel: Kernel,
    pub(super) disk: Record,
    pub(super) monitor: Monitor,
}

impl Signer {
    pub(super) fn new(node: Node, rules: Rules) -> Self {
        let kernel = Kernel::new(name(node), rules, Record::default());
        Self { node, kernel, disk: Record::default(), monitor: Monitor::default() }
    }

    /// The statement that it signs, once its write is confirmed, or why it does not.
    pub(super) fn ask(
        &mut self,
        input: KernelInput,
        confirm: bool,
    ) -> Result<Statement, Option<Unsafe>> {
        // A signature that comes together with its write is judged against the old disk.
        let outputs = self.kernel.step(0, input).into_iter();
        match outputs.max_by_key(|output| matches!(output, KernelOutput::Sign(_))) {
            Some(KernelOutput::Persist(record)) => {
                self.disk = record;
                if confirm {
                    self.ask(KernelInput::Persisted { durable: true }, false)
                } else {
                    Err(None)
                }
            }
            Some(KernelOutput::Sign(statement)) => Ok(statement),
            Some(KernelOutput::Refused(why)) => Err(Some(why)),
            Some(KernelOutput::Propose(_)) | None => Err(None),
        }
    }
}
