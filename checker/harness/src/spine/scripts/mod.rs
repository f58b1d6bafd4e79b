//! Scripts for one real node with real keys. They are findings, tests and vectors at once.

mod signing;
mod stage;
mod storing;
mod turns;

use quorate_core::spine::Rules;
use quorate_spec::spine::property::REFINEMENT;

pub use stage::{Cast, Stage};

use crate::SetupError;

pub struct Script {
    pub id: &'static str,
    pub purpose: &'static str,
    /// The numbers of the rules that it exercises.
    pub covers: &'static [u8],
    cast: Cast,
    steps: fn(&mut Stage),
}

impl Script {
    /// `seed` decides the keys. A node that departs from the rules is an error.
    pub fn play(&self, rules: Rules, seed: u64) -> Result<Stage, SetupError> {
        let mut stage = Stage::new(self.cast, rules, seed);
        (self.steps)(&mut stage);
        let breach = stage.seat().monitor.breaches.explain(stage.me, REFINEMENT);
        breach.map_or(Ok(stage), |how| {
            Err(SetupError::new("rules", format!("in `{}`, {how}", self.id)))
        })
    }
}

pub fn all() -> impl Iterator<Item = &'static Script> {
    signing::SCRIPTS.iter().chain(storing::SCRIPTS).chain(turns::SCRIPTS)
}

/// # Panics
///
/// If there is no such script.
pub fn named(id: &str) -> &'static Script {
    all().find(|script| script.id == id).unwrap_or_else(|| panic!("there is no script `{id}`"))
}
