//! A view of the machine inside a [`Hosted`](crate::Hosted), for monitors.

use std::any::Any;

use quorate_core::{Driven, Millis, ed25519::PublicKey};

use crate::{Error, Start};

/// Watches the machine inside a [`Hosted`](crate::Hosted) that one of the [`protocols`](crate::protocols) has
/// booted. It is told nothing of one that `Hosted::new` has made.
pub trait Observer {
    /// Called once, before the first step. `record` is a [`Driven::Record`], and each protocol's
    /// `boot` says what `setup` is.
    fn start(&mut self, setup: &dyn Any, record: &dyn Any);

    /// `input` is a `Machine::Input`, and `outputs` a `Vec` of all its outputs.
    fn step(&mut self, now: Millis, input: &dyn Any, outputs: &dyn Any);
}

/// What a machine of the [`protocols`](crate::protocols) was built from.
pub(crate) struct Origin<M: Driven> {
    pub(crate) members: Vec<PublicKey>,
    /// Until an observer has been told.
    start: Option<(Box<dyn Any>, M::Record)>,
    /// A step consumes its input, and an embedder's own inputs need not be `Clone`.
    copy: fn(&M::Input) -> M::Input,
}

impl<M: Driven<Input: Clone>> Origin<M> {
    pub(crate) fn new(start: &Start, setup: impl Any) -> Result<Self, Error> {
        let members = start.network.members.iter().map(|member| member.key).collect();
        let start = Some((Box::new(setup) as _, start.typed_record()?));
        Ok(Self { members, start, copy: Clone::clone })
    }
}

impl<M: Driven + 'static> Origin<M> {
    pub(crate) fn step(
        &mut self,
        machine: &mut M,
        now: Millis,
        input: M::Input,
        observer: &mut dyn Observer,
    ) -> Vec<M::Output> {
        if let Some((setup, record)) = self.start.take() {
            observer.start(&*setup, &record);
        }
        let outputs = machine.step(now, (self.copy)(&input));
        observer.step(now, &input, &outputs);
        outputs
    }
}
