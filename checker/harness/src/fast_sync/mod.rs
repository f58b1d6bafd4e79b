//! Snapshot fast sync.

mod about;
mod findings;
mod machines;
mod rig;
pub mod scenes;
mod simulation;
mod stage;

use quorate_checker::Limits;
use quorate_spec::fast_sync::{Settings, System, property::FINISHES};

pub use machines::Machines;
pub use rig::{Rig, Snapshot};
pub use stage::Stage;

use crate::{
    About, CheckOptions, Checked, Finding, Instance, Protocol, ReplayError, SetupError, Simulated,
    Story, Trace, Values, instance,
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

    fn too_large_for_core(&self, instance: &Instance, _: &CheckOptions) -> bool {
        instance.typed_settings().is_ok_and(|Settings { nodes, chunks, slices, .. }| {
            nodes > 7 || chunks > 8 || chunks.min(slices) > 3
        })
    }

    fn check(&self, instance: &Instance, options: &CheckOptions) -> Result<Checked, SetupError> {
        let (mut checked, system) = (Checked::default(), system(instance)?);
        if instance.stage == crate::Stage::Spec {
            checked.add(instance, options.search(&system), |_| ());
        } else {
            checked.add(instance, options.search(&Machines::new(system)), |_| ());
        }
        Ok(checked)
    }

    fn replay(&self, trace: &Trace) -> Result<Story, ReplayError> {
        let (system, property) = (system(&trace.model)?, &trace.property);
        if trace.model.stage == crate::Stage::Spec {
            let tell = |from: &_, action: &_, to: &_| system.tell(from, action, to);
            return trace.tell_on(
                &system,
                |_| system.introduce(),
                tell,
                |at| system.explain(at, property),
            );
        }
        let machines = Machines::new(system);
        trace.tell_on(
            &machines,
            |_| system.introduce(),
            |from, action, to| system.tell(&from.view, action, &to.view),
            |world| machines.explain(world, property),
        )
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        if property == Some(FINISHES) {
            let message = "a walk cannot judge `finishes`; `quorate check fast-sync` does";
            return Err(SetupError::new("property", message.into()));
        }
        Ok(simulation::simulate(
            instance,
            &Machines::new(system(instance)?),
            seed,
            property,
            limits,
        ))
    }
}
