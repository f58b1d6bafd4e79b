//! Snapshot fast sync.

mod about;
mod adversary;
mod application;
mod archive;
mod findings;
mod fixture;
mod monitor;
pub mod scripts;
mod search;
mod story;
mod uplink;
mod world;

use std::any::Any;

use quorate_checker::Checkable;
use quorate_spec::fast_sync::{Rules, Settings, System, property::REFINEMENT};

pub use application::Life;
pub use archive::Archive;
pub use fixture::{Rig, Snapshot};
pub use search::Machines;
pub use world::simulated_lives;

use self::application::Environment;
use crate::{
    About, CheckOptions, Claimed, Configured, Descriptor, Finding, FollowsAny, Search, SetupError,
    Stage, SymbolicKeys,
    network::{BOUNDED_MEMORY, Census, Roles},
    spine::Spine,
};

pub struct FastSync;

impl Descriptor for FastSync {
    type Settings = Settings;
    type Rules = Rules;
    type World = Environment<SymbolicKeys>;

    const DELAY_MS: u32 = 100;

    fn tables() -> &'static About {
        &about::ABOUT
    }

    fn checked(settings: Settings) -> Result<Settings, SetupError> {
        settings.check()?;
        Ok(Settings { byzantine: Some(settings.byzantine()), ..settings })
    }

    fn is_too_large(model: &Configured<Self>, _: &CheckOptions) -> bool {
        let Settings { nodes, chunks, slices, .. } = model.settings;
        let is_wide = nodes > 7 && !model.settings.archive;
        model.instance.stage == Stage::Core && (is_wide || chunks > 8 || chunks.min(slices) > 3)
    }

    fn exhaustive(model: &Configured<Self>, options: &CheckOptions) -> Result<Search, SetupError> {
        let (system, instance) = (System::new(model.settings, model.rules)?, model.instance);
        Ok(if instance.stage == Stage::Spec {
            Search::new(system, instance, options, |_, _| ())
        } else if model.settings.archive {
            Search::new(Archive::new(model.settings, model.rules), instance, options, |_, _| ())
        } else {
            Search::new(Machines::new(system), instance, options, |_, _| ())
        })
    }

    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError> {
        let claims = System::new(model.settings, model.rules)?.claims();
        let claimed =
            |name| Claimed { name, witnesses: claims[0].witnesses.clone(), unjudged: None };
        let of_the_spec = claims.iter().map(|claim| claimed(claim.name).excluded(claim.excluded));
        Ok(of_the_spec.chain([REFINEMENT, BOUNDED_MEMORY].map(claimed)).collect())
    }

    fn census(model: &Configured<Self>) -> Census {
        Census::new(model.settings.nodes, model.settings.byzantine(), 0)
    }

    fn world(model: &Configured<Self>, roles: Roles) -> Result<Self::World, SetupError> {
        Environment::simulated(model, roles, SymbolicKeys)
    }

    fn follower(setup: &dyn Any, record: &dyn Any) -> Option<Box<dyn FollowsAny>> {
        // That of a seat. The joiner's monitor knows only the snapshots of the models.
        Spine::follower(setup, record)
    }

    fn known_findings() -> Vec<Finding> {
        findings::all()
    }
}
