//! Spine co-signing.

mod about;
mod findings;
mod fixture;
mod forge;
mod monitor;
pub mod scenes;
mod search;
mod simulation;
mod station;

use quorate_checker::Limits;
use quorate_spec::spine::{Settings, System, property};

pub use forge::{Flaw, Forge, label, with_own_id};
pub use search::{Nodes, Part};

use self::{fixture::Fixture, simulation::Simulation};
use crate::{
    About, CheckOptions, Claimed, Finding, Instance, Protocol, ReplayError, Search, Seed,
    SetupError, Simulated, Stage, Story, Trace, Values, instance,
};

pub struct Spine;

fn system(instance: &Instance, reduce: bool) -> Result<System, SetupError> {
    Ok(System::new(instance.typed_settings()?, instance.typed_rules()?, reduce)?)
}

impl Protocol for Spine {
    fn about(&self) -> &'static About {
        &about::ABOUT
    }

    fn complete(&self, settings: &Values) -> Result<Values, SetupError> {
        let settings: Settings = instance::typed("settings", settings.clone())?;
        settings.check()?;
        Ok(instance::values(Settings { byzantine: Some(settings.byzantine()), ..settings }))
    }

    fn too_large(&self, instance: &Instance, options: &CheckOptions) -> bool {
        instance.typed_settings().is_ok_and(|Settings { nodes, rounds, heights, heals, .. }| {
            let is_asked_for = options.property.as_deref() == Some(property::PROGRESS);
            let most = if nodes == 5 { 1 } else { 2 };
            match instance.stage {
                Stage::Spec => {
                    nodes > 5 && heals && instance.scenario == "recovery" && !is_asked_for
                }
                _ => nodes > 5 || u32::from(rounds) * u32::from(heights) > most,
            }
        })
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        // A trace's `start` says whether it is of the reduced model.
        let (system, reduced) = (system(instance, options.symmetry)?, options.symmetry);
        Ok(if instance.stage == Stage::Spec {
            Search::new(system, instance, options, move |_, _| reduced)
        } else {
            let nodes = Nodes::new(system.settings, system.rules, reduced);
            Search::new(nodes, instance, options, move |_, _| reduced)
        })
    }

    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError> {
        Ok(simulation::claims(system(instance, false)?))
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        let System { settings, rules, .. } = system(instance, false)?;
        Ok(Simulation::new(settings, rules, seed, 0).report(instance, seed, property, limits))
    }

    fn replay(&self, trace: &Trace) -> Result<Story, ReplayError> {
        if let Some(Seed(seed)) = trace.seed {
            let System { settings, rules, .. } = system(&trace.model, false)?;
            return Ok(Simulation::new(settings, rules, seed, 0).retell(&trace.property));
        }
        self.search(&trace.model, &CheckOptions::reduced(trace.typed_start()?))?.tell(trace)
    }

    fn findings(&self) -> Vec<Finding> {
        findings::all()
    }
}
