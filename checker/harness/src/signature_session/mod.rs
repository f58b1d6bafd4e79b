//! Signature sessions.

mod about;
mod adversary;
mod application;
mod claims;
mod collator;
pub mod findings;
pub mod fixture;
mod monitor;
mod overview;
mod scripts;
mod search;
mod story;
mod world;

use std::any::Any;

use quorate_core::ed25519::Dalek;
use quorate_spec::signature_session::{
    Committee, InTurns, Roles, Rules, Settings, System, property,
};

pub use monitor::{Event, Monitor, Seen};
pub use scripts::{Played, Player, Script};
pub use search::{Action, Answer, Block, CoreModel, GARBAGE, Signed, Step, search_config};
use search::{size, v1};
use world::Chain;

use crate::{
    About, CheckOptions, Claimed, Configured, Descriptor, Finding, FollowsAny, Instance,
    ReplayError, Search, SetupError, Stage, Story, Trace,
    network::{self, Census},
};

pub struct SignatureSession;

/// The validators and rules of an instance.
pub fn committee(instance: &Instance) -> Result<Committee, SetupError> {
    Ok(Committee::new(instance.typed_settings()?, instance.typed_rules()?)?)
}

impl Descriptor for SignatureSession {
    type Settings = Settings;
    type Rules = Rules;
    type World = Chain;

    const DELAY_MS: u32 = 30;
    const SIGNING_PROPERTIES: &[&str] = &[property::AGREEMENT, property::SINGLE_CANDIDATE];

    fn tables() -> &'static About {
        &about::ABOUT
    }

    fn checked(settings: Settings) -> Result<Settings, SetupError> {
        Committee::new(settings.clone(), Rules::default())?;
        settings.check_sets()?;
        Ok(settings)
    }

    fn is_too_large(model: &Configured<Self>, options: &CheckOptions) -> bool {
        model.instance.stage == Stage::Core
            && committee(model.instance)
                .is_ok_and(|one| size::estimate(&one, options.symmetry) > size::LIMIT)
    }

    fn exhaustive(model: &Configured<Self>, options: &CheckOptions) -> Result<Search, SetupError> {
        let (instance, committee) = (model.instance, committee(model.instance)?);
        if instance.stage != Stage::Spec {
            size::refuse_if_hopeless(&committee, options.symmetry)?;
            let core = CoreModel::new(committee, options.symmetry)?;
            return Ok(Search::new(core, instance, options, |model, at| *model.roles(at)));
        } else if !options.symmetry {
            return Ok(Search::new(System::new(committee)?, instance, options, |_, at| at.roles));
        }
        let signing_only = Self::SIGNING_PROPERTIES;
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

    fn retell(model: &Configured<Self>, trace: &Trace) -> Result<Story, ReplayError> {
        let (committee, roles) = (committee(model.instance)?, trace.typed_start::<Roles>()?);
        if !committee.admits(&roles) {
            return Err(ReplayError::Start("its roles do not fit the settings".into()));
        }
        match model.instance.stage {
            Stage::Spec => trace.tell_on(&System::starting_from(committee, vec![roles])),
            Stage::Core => trace.tell_on(&CoreModel::starting_from(committee, vec![roles], false)),
            Stage::Simulation => v1::retell(&committee, roles, trace),
        }
    }

    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError> {
        Ok(claims::of_simulation(committee(model.instance)?))
    }

    fn census(model: &Configured<Self>) -> Census {
        model.settings.census()
    }

    fn world(model: &Configured<Self>, roles: network::Roles) -> Result<Chain, SetupError> {
        Ok(Chain::new(committee(model.instance)?, roles))
    }

    fn follower(setup: &dyn Any, record: &dyn Any) -> Option<Box<dyn FollowsAny>> {
        let mut monitor = Monitor::new(*setup.downcast_ref()?, Dalek);
        monitor.start(record.downcast_ref()?);
        Some(Box::new(monitor))
    }

    fn known_findings() -> Vec<Finding> {
        findings::all()
    }
}
