//! Height sync.

mod about;
mod adversary;
mod application;
mod findings;
mod fixture;
mod follower;
mod judge;
mod keys;
mod light_blocks;
mod monitor;
mod observing;
mod queries;
pub mod scripts;
mod search;
mod surroundings;
mod v1;
mod world;

use std::any::Any;

use quorate_spec::{
    NodeSet,
    height_sync::{Rules, Settings, System},
};

pub use application::Participant;
pub use fixture::{Fixture, class_of};
use follower::Follower;
pub use keys::{CHAIN_ID, Keys, Verifier};
pub use light_blocks::{Ballot, Validators};
pub use monitor::Reaction;
pub use scripts::{Actor, Script, Transcript};
pub use search::Machines;
pub use world::Devshard;

use crate::{
    About, CheckOptions, Claimed, Configured, Descriptor, Finding, FollowsAny, ReplayError, Search,
    SetupError, Stage, Story, Trace,
    network::{Census, Roles},
};

pub struct HeightSync;

/// The settings, if the network has an address left for the courier.
fn simulated(model: &Configured<HeightSync>) -> Result<Settings, SetupError> {
    let most = NodeSet::CAPACITY - 1;
    let refusal = || SetupError::new("nodes", format!("a simulation takes at most {most} `nodes`"));
    (model.settings.nodes <= most).then_some(model.settings).ok_or_else(refusal)
}

impl Descriptor for HeightSync {
    type Settings = Settings;
    type Rules = Rules;
    type World = Devshard;

    const DELAY_MS: u32 = 100;

    fn tables() -> &'static About {
        &about::ABOUT
    }

    fn checked(settings: Settings) -> Result<Settings, SetupError> {
        settings.check()?;
        Ok(Settings { byzantine: Some(settings.byzantine()), ..settings })
    }

    fn is_too_large(model: &Configured<Self>, _: &CheckOptions) -> bool {
        let settings = model.settings;
        let Settings { nodes, heights, ticks, rounds, moves, .. } = settings;
        let (span, is_lying) = (heights + ticks, settings.byzantine() > 0);
        let is_large = match settings.byzantine_courier {
            true => nodes > 7 || span > 4 || moves > 3,
            false => {
                nodes > 5
                    || span > 3
                    || rounds > 1
                    || is_lying && (moves > 2 || rounds > 0 && span > 1)
            }
        };
        model.instance.stage == Stage::Core && is_large
    }

    fn exhaustive(model: &Configured<Self>, options: &CheckOptions) -> Result<Search, SetupError> {
        let system = System::new(model.settings, model.rules, options.symmetry)?;
        Ok(if model.instance.stage == Stage::Spec {
            Search::new(system, model.instance, options, |_, _| ())
        } else {
            Search::new(Machines::new(system, Keys::Symbolic), model.instance, options, |_, _| ())
        })
    }

    fn retell(model: &Configured<Self>, trace: &Trace) -> Result<Story, ReplayError> {
        match model.instance.stage {
            Stage::Simulation => v1::replay(model.settings, model.rules, trace),
            _ => Self::exhaustive(model, &CheckOptions::reduced(false))?.tell(trace),
        }
    }

    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError> {
        Ok(world::claims(simulated(model)?, model.rules, model.conduct))
    }

    /// The courier is not drawn: a setting says whether it is Byzantine.
    fn census(model: &Configured<Self>) -> Census {
        Census::new(model.settings.nodes, model.settings.byzantine(), 0)
    }

    fn world(model: &Configured<Self>, roles: Roles) -> Result<Devshard, SetupError> {
        Ok(Devshard::simulated(simulated(model)?, model.rules, model.conduct, roles))
    }

    fn follower(setup: &dyn Any, _: &dyn Any) -> Option<Box<dyn FollowsAny>> {
        Some(Box::new(Follower::new(setup.downcast_ref()?)?))
    }

    fn known_findings() -> Vec<Finding> {
        findings::all()
    }
}
