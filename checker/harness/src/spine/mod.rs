//! Spine co-signing.

mod about;
mod adversary;
mod application;
mod findings;
mod fixture;
mod main_chain;
mod monitor;
pub mod scripts;
mod search;
mod storing;
mod story;
mod v1;
mod world;
mod written;

use std::any::Any;

use quorate_core::ed25519::Dalek;
use quorate_spec::spine::{Rules, Settings, System, Turns, property::*};

pub use fixture::{Flaw, Forge, bar, is_late, label, with_own_id};
pub use main_chain::MainChain;
pub use monitor::{Monitor, abstract_phase};
pub use search::Nodes;
pub use storing::Storing;

use self::{
    application::Environment,
    fixture::Fixture,
    monitor::{RESTARTED, SEALED},
};
use crate::{
    About, CheckOptions, Claimed, Configured, Descriptor, Finding, FollowsAny, ReplayError, Search,
    Seed, SetupError, Stage, Story, SymbolicKeys, Trace,
    network::{BOUNDED_MEMORY, Census, Roles},
};

pub struct Spine;

impl Descriptor for Spine {
    type Settings = Settings;
    type Rules = Rules;
    type World = Environment;

    const DELAY_MS: u32 = 1_500;

    fn tables() -> &'static About {
        &about::ABOUT
    }

    fn checked(settings: Settings) -> Result<Settings, SetupError> {
        settings.check()?;
        Ok(Settings { byzantine: Some(settings.byzantine()), ..settings })
    }

    fn is_too_large(model: &Configured<Self>, options: &CheckOptions) -> bool {
        let Settings { nodes, rounds, heights, heals, .. } = model.settings;
        let is_asked_for = options.property.as_deref() == Some(PROGRESS);
        let most = if nodes == 5 { 1 } else { 2 };
        match model.instance.stage {
            Stage::Spec => {
                nodes > 5 && heals && model.instance.scenario == "recovery" && !is_asked_for
            }
            _ if model.settings.storing => nodes > 11 || heights > 3,
            _ => nodes > 5 || u32::from(rounds) * u32::from(heights) > most,
        }
    }

    fn exhaustive(model: &Configured<Self>, options: &CheckOptions) -> Result<Search, SetupError> {
        // A trace's `start` says whether it is of the reduced model.
        let (Configured { instance, settings, rules, .. }, reduced) = (model, options.symmetry);
        let system = System::new(*settings, *rules, reduced)?;
        Ok(if settings.turns && instance.stage == Stage::Spec {
            Search::new(Turns::new(*settings, *rules)?, instance, options, move |_, _| reduced)
        } else if instance.stage == Stage::Spec {
            Search::new(system, instance, options, move |_, _| reduced)
        } else if settings.storing {
            Search::new(Storing::new(*settings, *rules), instance, options, move |_, _| reduced)
        } else {
            Search::new(Nodes::new(*settings, *rules, reduced), instance, options, move |_, _| {
                reduced
            })
        })
    }

    fn retell(model: &Configured<Self>, trace: &Trace) -> Result<Story, ReplayError> {
        let Some(Seed(seed)) = trace.seed else {
            return Self::exhaustive(model, &CheckOptions::reduced(trace.typed_start()?))?
                .tell(trace);
        };
        Ok(v1::retell(
            Fixture::new(SymbolicKeys, model.settings, model.rules),
            seed,
            &trace.property,
        ))
    }

    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError> {
        let (settings, system) = (model.settings, System::new(model.settings, model.rules, false)?);
        let is_owed = system.owes_progress();
        let safety =
            |name| Claimed::new(name, [(SEALED, true), (RESTARTED, settings.restarts > 0)]);
        let progress = |name| Claimed::new(name, [(SEALED, true)]).progress(is_owed);
        Ok(vec![
            safety(AGREEMENT),
            safety(FULL_BAR),
            progress(PROGRESS),
            Claimed::new(CHECKPOINT_KEEPS_UP, [(SEALED, true)]),
            Claimed::new(NO_CAPTURE, [(SEALED, true)]).excluded(
                (settings.byzantine() == 0 || settings.nodes == 1)
                    .then_some("no Byzantine seat has a rival"),
            ),
            Claimed::new(about::TRUE_MANIFESTS, [(SEALED, true)]),
            safety(REFINEMENT),
            progress(BOUNDED_MEMORY),
        ])
    }

    fn census(model: &Configured<Self>) -> Census {
        world::census(model.settings)
    }

    fn world(model: &Configured<Self>, roles: Roles) -> Result<Environment, SetupError> {
        Ok(Environment::simulated(
            model.settings,
            model.rules,
            roles,
            model.conduct.delay_ms.into(),
            0,
        ))
    }

    fn follower(setup: &dyn Any, record: &dyn Any) -> Option<Box<dyn FollowsAny>> {
        let (network, rules, key) = setup.downcast_ref().cloned()?;
        let mut monitor = Monitor::new(network, rules, key, Dalek);
        monitor.restart(record.downcast_ref()?);
        Some(Box::new(monitor))
    }

    fn known_findings() -> Vec<Finding> {
        findings::all()
    }
}
