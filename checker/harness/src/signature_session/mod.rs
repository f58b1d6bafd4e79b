//! Signature sessions.

mod about;
mod action;
mod adversary;
mod claims;
pub mod findings;
pub mod fixture;
mod monitor;
mod network;
mod overview;
mod script;
mod simulation;
mod size;
mod station;
mod story;
mod world;

use quorate_checker::Limits;
use quorate_spec::signature_session::{Committee, InTurns, Roles, Settings, System, property};

pub use action::{Action, Answer, Block, GARBAGE, Signed, Step};
pub use monitor::{Breach, Event, Watched};
pub use network::{Network, search_config};
pub use script::{Played, Script};
use world::World;

use crate::{
    About, CheckOptions, Claimed, Finding, Instance, Protocol, ReplayError, Search, SetupError,
    Simulated, Stage, Story, Trace, Values,
    instance::{typed, values},
    trace::Seed,
};

pub struct SignatureSession;

/// The validators and rules of an instance.
pub fn committee(instance: &Instance) -> Result<Committee, SetupError> {
    Ok(Committee::new(instance.typed_settings()?, instance.typed_rules()?)?)
}

impl Protocol for SignatureSession {
    fn about(&self) -> &'static About {
        &about::ABOUT
    }

    fn complete(&self, settings: &Values) -> Result<Values, SetupError> {
        let settings: Settings = typed("settings", settings.clone())?;
        Committee::new(settings.clone(), Default::default())?;
        Ok(values(settings))
    }

    fn too_large(&self, instance: &Instance, options: &CheckOptions) -> bool {
        instance.stage == Stage::Core
            && committee(instance)
                .is_ok_and(|one| size::estimate(&one, options.symmetry) > size::LIMIT)
    }

    fn signing_properties(&self) -> &'static [&'static str] {
        &[property::AGREEMENT, property::SINGLE_CANDIDATE]
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        let committee = committee(instance)?;
        if instance.stage != Stage::Spec {
            size::refuse_if_hopeless(&committee, options.symmetry)?;
            let network = Network::new(committee, options.symmetry)?;
            return Ok(Search::new(network, instance, options, |model, at| *model.roles(at)));
        } else if !options.symmetry {
            return Ok(Search::new(System::new(committee)?, instance, options, |_, at| at.roles));
        }
        let signing_only = self.signing_properties();
        let observed = options.property.as_deref().is_none_or(|name| !signing_only.contains(&name));
        let turns = InTurns::new(committee.clone(), observed)?;
        let safety = Search::new(turns, instance, options, |_, turn| turn.as_ref().roles);
        if !options.selects(property::COMPLETION) {
            return Ok(safety);
        }
        let options =
            CheckOptions { property: Some(property::COMPLETION.into()), ..options.clone() };
        let focused = System::focused(committee, true)?;
        Ok(safety.and(Search::new(focused, instance, &options, |_, at| at.roles)))
    }

    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError> {
        Ok(claims::of_simulation(committee(instance)?))
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        Ok(simulation::simulate(instance, &committee(instance)?, seed, property, limits))
    }

    fn replay(&self, trace: &Trace) -> Result<Story, ReplayError> {
        let committee = committee(&trace.model)?;
        let roles: Roles = trace.typed_start()?;
        if !committee.admits(&roles) {
            return Err(ReplayError::Start("its roles do not fit the settings".into()));
        }
        match trace.model.stage {
            Stage::Spec => return trace.tell_on(&System::starting_from(committee, vec![roles])),
            Stage::Core => {
                return trace.tell_on(&Network::starting_from(committee, vec![roles], false));
            }
            Stage::Simulation => {}
        }
        let world = World::new(&committee, station::config(&committee.settings), roles);
        let story = story::tell(world, &trace.typed_actions()?, &trace.property)?;
        // Actions hold no times, so only the run itself can show that a wait was a stall.
        let is_stall = |Seed(seed)| {
            let (property, limits) = (Some(trace.property.as_str()), Limits::default());
            let again = simulation::simulate(&trace.model, &committee, seed, property, &limits);
            again.violation.is_some_and(|again| again.actions == trace.actions)
        };
        let violated = trace.property != property::COMPLETION || trace.seed.is_some_and(is_stall);
        Ok(Story {
            loop_from: trace.loop_from,
            violation: story.violation.filter(|_| violated),
            ..story
        })
    }

    fn findings(&self) -> Vec<Finding> {
        findings::all()
    }
}
