use alloc::vec::Vec;

use super::{BlockRef, ConfigError, Courier, CourierInput, Crypto, Host, HostInput, Output, Setup};
use crate::{Machine, Millis};

/// Either side of a session, for a driver that runs both.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Party<C = super::Real> {
    /// The side with an oracle.
    Host(Host<C>),
    /// The user's side.
    Courier(Courier<C>),
}

/// What a [`Party`] is told. It ignores the other side's inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PartyInput {
    /// Send one at the start, and one for each `WakeAt`.
    Tick,
    /// For a host.
    Host(HostInput),
    /// For the courier.
    Courier(CourierInput),
}

impl<C: Crypto + Clone> Party<C> {
    /// The host with that address, or else the courier.
    pub fn new(setup: Setup<C>, address: Option<&str>) -> Result<Self, ConfigError> {
        Ok(match address {
            Some(address) => Self::Host(Host::new(setup, address)?),
            None => Self::Courier(Courier::new(setup)),
        })
    }

    /// The highest block that is confirmed.
    pub fn confirmed_block(&self, now: Millis) -> Option<BlockRef> {
        match self {
            Self::Host(host) => host.confirmed_block(now),
            Self::Courier(courier) => courier.confirmed_block(now),
        }
    }
}

impl<C: Crypto + Clone> Machine for Party<C> {
    type Input = PartyInput;
    type Output = Output;

    fn step(&mut self, now: Millis, input: PartyInput) -> Vec<Output> {
        match (self, input) {
            (Self::Host(host), PartyInput::Tick) => host.step(now, HostInput::Tick),
            (Self::Host(host), PartyInput::Host(input)) => host.step(now, input),
            (Self::Courier(courier), PartyInput::Tick) => courier.step(now, CourierInput::Tick),
            (Self::Courier(courier), PartyInput::Courier(input)) => courier.step(now, input),
            _ => Vec::new(),
        }
    }
}
