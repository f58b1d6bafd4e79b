//! One host and one network for every protocol.
//!
//! - A [`Member`] is a machine on the test host, with its protocol's [`Application`].
//! - A [`Network`] is the members with their shared [`World`]. Searches drive it, or single
//!   members, with schedulers of their own.
//! - A [`Solo`] is one member under a script.
//! - A [`Run`] drives it on virtual time, under a list of [`Action`]s: drawn from a seed, written by
//!   hand, or read from a trace.

mod action;
mod application;
mod coalitions;
mod conditions;
mod footprint;
mod member;
mod run;
mod settings;
mod shrinking;
mod solo;
mod telling;
mod timeline;
mod weather;
mod world;

use quorate_core::Millis;
pub use quorate_spec::{Census, Roles};
use quorate_spec::{Node, NodeSet};

pub use action::{Action, Deed, Fault, LinkTrouble, Service, ServiceTrouble, Spell};
pub use application::{
    Application, Capacity, Context, Entry, Event, Input, Output, Plain, Post, Record, Step,
};
pub use coalitions::{draw_half, draw_roles, may_fork};
pub use footprint::{footprint, outgrown};
pub use member::{Member, Work};
pub use run::{BOUNDED_MEMORY, Run, Start};
pub use settings::{Conduct, SETTINGS, SHORT_BATCHES};
pub(crate) use shrinking::shrink;
pub use solo::{Aftermath, Solo};
pub use world::{Outbox, Shape, World};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Network<A: Application> {
    pub world: A::World,
    /// By address. A node's address is its number, and the twins of Byzantine nodes follow.
    pub members: Vec<Option<Member<A>>>,
    /// The addresses whose members are judged.
    pub honest: NodeSet,
    /// All that happened to each member, in order. It is kept if it is `Some`.
    pub transcript: Option<Vec<(Node, Entry<A>)>>,
}

impl<A: Application> Network<A> {
    /// A network on which nobody has started.
    pub fn new(world: A::World, addresses: usize, honest: NodeSet) -> Self {
        Self { world, members: vec![None; addresses], honest, transcript: None }
    }

    /// Lets something happen at an address, whose clock reads `now`.
    pub fn at<T>(
        &mut self,
        address: Node,
        now: Millis,
        happen: impl FnOnce(&mut Option<Member<A>>, &mut Context<A>) -> T,
    ) -> T {
        let mut cx = Context::new(now, &mut self.world);
        cx.transcript = self.transcript.as_ref().map(|_| Vec::new());
        let result = happen(&mut self.members[usize::from(address)], &mut cx);
        if let Some((whole, entries)) = self.transcript.as_mut().zip(cx.transcript) {
            whole.extend(entries.into_iter().map(|entry| (address, entry)));
        }
        result
    }

    pub fn member(&self, address: Node) -> Option<&Member<A>> {
        self.members.get(usize::from(address))?.as_ref()
    }

    /// Those that have started.
    pub fn honest_members(&self) -> impl Iterator<Item = (Node, &Member<A>)> + Clone {
        self.honest.iter().filter_map(|address| Some((address, self.member(address)?)))
    }

    /// One member's part of the transcript.
    pub fn part(&self, address: Node) -> impl Iterator<Item = &Entry<A>> {
        let entries = self.transcript.iter().flatten();
        entries.filter(move |(own, _)| *own == address).map(|(_, entry)| entry)
    }

    /// The honest nodes' parts of the transcript, in the order in which they happened.
    pub fn honest_steps(&self) -> impl Iterator<Item = (usize, &Entry<A>)> {
        let entries =
            self.transcript.iter().flatten().filter(|(node, _)| self.honest.contains(*node));
        entries.map(|(node, entry)| ((*node).into(), entry))
    }
}
