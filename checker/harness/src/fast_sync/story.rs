//! The real joiner's runs are told as the spec's.

use quorate_checker::{Move, Narrated};
use quorate_spec::fast_sync::{Action, property::REFINEMENT};

use super::{
    about::PINNED_PEERS,
    search::{Machines, World},
};
use crate::Keys;

impl<K: Keys> Narrated for Machines<K> {
    fn introduce(&self, start: &World<K>) -> String {
        self.system.introduce(start.view())
    }

    fn tell(&self, from: &World<K>, action: &Action, to: &World<K>) -> String {
        self.system.tell(from.view(), action, to.view())
    }

    fn explain(&self, world: &World<K>, property: &str) -> Option<String> {
        match property {
            REFINEMENT | PINNED_PEERS => {
                let breach = world.0.application.monitor.breaches.of(property)?;
                Some(format!("The real joiner strays: it {} ({}).", breach.what, breach.rule))
            }
            _ => self.system.explain(world.view(), property),
        }
    }

    fn moves(&self, from: &World<K>, action: &Action, to: &World<K>) -> Vec<Move> {
        self.system.moves(from.view(), action, to.view())
    }

    fn show(&self, world: &World<K>) -> serde_json::Value {
        self.system.show(world.view())
    }
}
