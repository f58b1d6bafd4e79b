//! Tempts a restarted leader of 2-chain finality to sign a second block for its round.

use quorate_core::two_chain::{Input, Message, Name, Output};

use crate::{
    Context, Error, Hosted, Role, Start,
    protocols::two_chain::{self, Application, Node},
};

struct Tempted<R> {
    role: R,
    name: Name,
}

pub(super) fn boot(start: &Start, application: impl Application) -> Result<Hosted, Error> {
    two_chain::boot_as(start, application, |role| Tempted { role, name: two_chain::name(start.me) })
}

impl<R: Role<Machine = Node>> Role for Tempted<R> {
    type Machine = Node;
    const MAX_FRAME: usize = R::MAX_FRAME;

    /// A leader that is given only the QC in its newest block is ready to build that block again.
    fn start(&mut self, cx: &mut Context<Node>) {
        self.role.start(cx);
        let newest = cx.inputs.iter_mut().rfind(|input| matches!(input, Input::Message { .. }));
        if let Some(Input::Message { message, .. }) = newest
            && let Message::Blocks(blocks) = message
            && let Some(own) = blocks.last().filter(|block| block.header().producer == self.name)
            && let Some(qc) = own.header().qc()
        {
            *message = Message::Qc(qc.clone());
        }
    }

    fn poll(&mut self, cx: &mut Context<Node>) {
        self.role.poll(cx);
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Node>) {
        self.role.receive(from, bytes, cx);
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Node>) {
        self.role.carry_out(output, cx);
    }
}
