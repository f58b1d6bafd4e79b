//! The `timeouts` protocol: progress of the same whole nodes.

use quorate_checker::Limits;
use quorate_spec::timeouts::{Settings, System};

use super::{
    Bounds, about, findings, replay_whole_nodes, schedules::Menu, search_schedules, simulate,
    simulation,
};
use crate::{
    About, CheckOptions, Claimed, Finding, Instance, Protocol, ReplayError, Search, SetupError,
    Simulated, Stage, Story, Trace, Values,
    instance::{typed, values},
};

pub struct Timeouts;

/// The most honest nodes of which one step can list every set. VIZ has no more.
const MAX_NAMED_HOLDERS: u8 = 21;

/// No limit of time or states can stop a search within one step.
fn require_few_holders(system: &System) -> Result<(), SetupError> {
    if system.counts_holders() || system.settings.honest() <= MAX_NAMED_HOLDERS {
        return Ok(());
    }
    let message = format!(
        "under these rules any set of nodes may hold a QC, so at most {MAX_NAMED_HOLDERS} `nodes` \
         may be honest; `reshuffle` covers every set in one search"
    );
    Err(SetupError::new("nodes", message))
}

impl Protocol for Timeouts {
    fn about(&self) -> &'static About {
        &about::TIMEOUTS
    }

    fn complete(&self, settings: &Values) -> Result<Values, SetupError> {
        let settings: Settings = typed("settings", settings.clone())?;
        settings.check()?;
        Ok(values(settings))
    }

    fn too_large(&self, instance: &Instance, _: &CheckOptions) -> bool {
        instance.stage == Stage::Core
            && instance.typed_settings().is_ok_and(
                |Bounds { nodes, byzantine, rounds, restarts, .. }| {
                    nodes > 4
                        || byzantine > 1
                        || rounds + u32::from(byzantine) + restarts.min(1) > 2
                },
            )
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        if instance.stage != Stage::Spec {
            return search_schedules(instance, Menu::Healing, options);
        }
        let system =
            System::new(instance.typed_settings()?, instance.typed_rules()?, options.symmetry)?;
        require_few_holders(&system)?;
        Ok(Search::new(system, instance, options, |_, state| System::start_of(state)))
    }

    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError> {
        Ok(simulation::claims(self.about(), &instance.typed_settings()?))
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        simulate(self.about(), instance, seed, property, limits)
    }

    fn replay(&self, trace: &Trace) -> Result<Story, ReplayError> {
        if trace.model.stage != Stage::Spec {
            return replay_whole_nodes(trace, false);
        }
        let system = System::starting_from(
            trace.model.typed_settings()?,
            trace.model.typed_rules()?,
            trace.typed_start()?,
        );
        let system =
            system.ok_or_else(|| ReplayError::Start("its roles do not fit the settings".into()))?;
        require_few_holders(&system)?;
        trace.tell_on(&system)
    }

    fn findings(&self) -> Vec<Finding> {
        findings::of_timeouts()
    }
}
