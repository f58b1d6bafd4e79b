//! Snapshot fast sync.

mod about;
mod findings;
mod machines;
mod rig;
pub mod scenes;
mod simulation;
mod stage;
mod story;

use quorate_checker::Limits;
use quorate_spec::fast_sync::{Settings, System};

pub use machines::Machines;
pub use rig::{Rig, Snapshot};
pub use stage::Stage;

use crate::{
    About, CheckOptions, Claimed, Finding, Instance, Protocol, Search, SetupError, Simulated,
    Values, instance, walk::Walked,
};

pub struct FastSync;

fn system(instance: &Instance) -> Result<System, SetupError> {
    Ok(System::new(instance.typed_settings()?, instance.typed_rules()?)?)
}

impl Protocol for FastSync {
    fn about(&self) -> &'static About {
        &about::ABOUT
    }

    fn findings(&self) -> Vec<Finding> {
        findings::all()
    }

    fn complete(&self, given: &Values) -> Result<Values, SetupError> {
        let mut settings: Settings = instance::typed("settings", given.clone())?;
        settings.byzantine = Some(settings.byzantine());
        Ok(settings.check().map(|()| instance::values(settings))?)
    }

    fn too_large(&self, instance: &Instance, _: &CheckOptions) -> bool {
        instance.stage == crate::Stage::Core
            && instance.typed_settings().is_ok_and(|Settings { nodes, chunks, slices, .. }| {
                nodes > 7 || chunks > 8 || chunks.min(slices) > 3
            })
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        let system = system(instance)?;
        Ok(if instance.stage == crate::Stage::Spec {
            Search::new(system, instance, options, |_, _| ())
        } else {
            Search::new(Machines::new(system), instance, options, |_, _| ())
        })
    }

    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError> {
        Ok(Machines::new(system(instance)?).simulated_claims())
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        Ok(Machines::new(system(instance)?).simulate(instance, seed, property, limits))
    }
}
