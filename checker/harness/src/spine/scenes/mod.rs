//! Scripts for one real node with real keys. They are findings, tests and vectors at once.

mod signing;
mod stage;
mod storing;

use quorate_core::spine::Rules;

pub use stage::{Cast, Stage};

pub struct Scene {
    pub id: &'static str,
    pub purpose: &'static str,
    /// The numbers of the rules that it exercises.
    pub covers: &'static [u8],
    cast: Cast,
    script: fn(&mut Stage),
}

impl Scene {
    /// `seed` decides the keys.
    pub fn play(&self, rules: Rules, seed: u64) -> Stage {
        let mut stage = Stage::new(self.cast, rules, seed);
        (self.script)(&mut stage);
        stage
    }
}

pub fn all() -> impl Iterator<Item = &'static Scene> {
    signing::SCENES.iter().chain(storing::SCENES)
}

/// # Panics
///
/// If there is no such scene.
pub fn named(id: &str) -> &'static Scene {
    all().find(|scene| scene.id == id).unwrap_or_else(|| panic!("there is no scene `{id}`"))
}
