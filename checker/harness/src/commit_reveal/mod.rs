//! Commit-reveal draws and the validation rotation.

mod about;
mod findings;
mod machines;
mod monitor;
mod simulation;
mod station;
mod values;

use quorate_checker::Limits;
use quorate_spec::commit_reveal::{Settings, System};

pub use findings::colluding_checkers;
pub use machines::{Action, Machines};
pub use monitor::{Event, Terms};
pub use station::Station;
pub use values::TIMEOUT_MS;

use crate::{
    About, CheckOptions, Claimed, Finding, Instance, Protocol, Search, SetupError, Simulated,
    Stage, Values, instance, walk::Walked,
};

pub struct CommitReveal;

fn system(instance: &Instance) -> Result<System, SetupError> {
    Ok(System::new(instance.typed_settings()?, instance.typed_rules()?)?)
}

impl Protocol for CommitReveal {
    fn about(&self) -> &'static About {
        &about::ABOUT
    }

    fn complete(&self, settings: &Values) -> Result<Values, SetupError> {
        let settings: Settings = instance::typed("settings", settings.clone())?;
        settings.check()?;
        Ok(instance::values(Settings { byzantine: Some(settings.byzantine()), ..settings }))
    }

    fn too_large(&self, instance: &Instance, _: &CheckOptions) -> bool {
        instance.stage == Stage::Core
            && instance.typed_settings().is_ok_and(
                |Settings { rotation, nonces, restarts, draws, .. }| {
                    let series = draws > 1 && (nonces || u32::from(restarts) + draws > 3);
                    !rotation && (series || restarts > 3)
                },
            )
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        let system = system(instance)?;
        Ok(if instance.stage == Stage::Spec {
            Search::new(system, instance, options, |_, _| ())
        } else {
            Search::new(Machines(system), instance, options, |_, _| ())
        })
    }

    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError> {
        Ok(Machines(system(instance)?).simulated_claims())
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        Ok(Machines(system(instance)?).simulate(instance, seed, property, limits))
    }

    fn findings(&self) -> Vec<Finding> {
        findings::all()
    }
}
