//! Height sync.

mod about;
mod bench;
mod findings;
mod fixture;
mod keys;
mod light_blocks;
mod machines;
mod network;
mod pictures;
pub mod scenes;
mod session;
mod simulation;
mod watched_courier;
mod watched_host;

use quorate_checker::Limits;
use quorate_spec::height_sync::{Settings, System};

pub use bench::{Bench, Transcript};
pub use fixture::{Fixture, class_of};
pub use keys::{CHAIN_ID, Keys, Verifier};
pub use light_blocks::{Ballot, Validators};
pub use machines::Machines;
pub use network::{Exchange, Network};
pub use watched_courier::WatchedCourier;
pub use watched_host::{Reaction, WatchedHost};

use crate::{
    About, CheckOptions, Claimed, Finding, Instance, Protocol, ReplayError, Search, SetupError,
    Simulated, Stage, Story, Trace, Values, instance,
};

pub struct HeightSync;

/// The instance's abstract model.
pub fn system(instance: &Instance, symmetry: bool) -> Result<System, SetupError> {
    Ok(System::new(instance.typed_settings()?, instance.typed_rules()?, symmetry)?)
}

impl Protocol for HeightSync {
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
            && instance.typed_settings().is_ok_and(|settings: Settings| {
                let Settings { nodes, heights, ticks, rounds, moves, .. } = settings;
                let (span, is_lying) = (heights + ticks, settings.byzantine() > 0);
                match settings.byzantine_courier {
                    true => nodes > 7 || span > 4 || moves > 3,
                    false => {
                        nodes > 5
                            || span > 3
                            || rounds > 1
                            || is_lying && (moves > 2 || rounds > 0 && span > 1)
                    }
                }
            })
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        let system = system(instance, options.symmetry)?;
        Ok(if instance.stage == Stage::Spec {
            Search::new(system, instance, options, |_, _| ())
        } else {
            Search::new(Machines::new(system, Keys::Symbolic), instance, options, |_, _| ())
        })
    }

    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError> {
        Ok(simulation::claims(instance.typed_settings()?, instance.typed_rules()?))
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        simulation::simulate(instance, seed, property, limits)
    }

    fn replay(&self, trace: &Trace) -> Result<Story, ReplayError> {
        if trace.model.stage == Stage::Simulation {
            return simulation::replay(trace);
        }
        self.search(&trace.model, &CheckOptions::reduced(false))?.tell(trace)
    }

    fn findings(&self) -> Vec<Finding> {
        findings::all()
    }
}
