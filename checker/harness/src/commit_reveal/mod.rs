//! Commit-reveal draws and the validation rotation.

mod about;
mod adversary;
mod application;
mod findings;
mod fixture;
mod history;
mod monitor;
mod scripts;
mod search;
mod world;

use quorate_spec::commit_reveal::{Rules, Settings, System};

pub use application::Side;
pub use findings::colluding_checkers;
pub use fixture::{Event, Symbols, TIMEOUT_MS};
pub use monitor::Terms;
pub use scripts::Script;
pub use search::{Action, Machines};
pub use world::Session;

use crate::{
    About, CheckOptions, Claimed, Configured, Descriptor, Finding, Search, SetupError, Stage,
    network::{Census, Roles},
};

pub struct CommitReveal;

fn system(model: &Configured<CommitReveal>) -> Result<System, SetupError> {
    Ok(System::new(model.settings, model.rules)?)
}

impl Descriptor for CommitReveal {
    type Settings = Settings;
    type Rules = Rules;
    type World = Session;

    const DELAY_MS: u32 = 100;

    fn tables() -> &'static About {
        &about::ABOUT
    }

    fn checked(settings: Settings) -> Result<Settings, SetupError> {
        settings.check()?;
        Ok(Settings { byzantine: Some(settings.byzantine()), ..settings })
    }

    fn is_too_large(model: &Configured<Self>, _: &CheckOptions) -> bool {
        let Settings { rotation, nonces, restarts, draws, .. } = model.settings;
        let series = draws > 1 && (nonces || u32::from(restarts) + draws > 3);
        model.instance.stage == Stage::Core && !rotation && (series || restarts > 3)
    }

    /// Simulations of version 1 were walks of the core-level model, so it retells those too.
    fn exhaustive(model: &Configured<Self>, options: &CheckOptions) -> Result<Search, SetupError> {
        let (system, instance) = (system(model)?, model.instance);
        Ok(if instance.stage == Stage::Spec {
            Search::new(system, instance, options, |_, _| ())
        } else {
            Search::new(Machines(system), instance, options, |_, _| ())
        })
    }

    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError> {
        Ok(world::claims(system(model)?, model.conduct))
    }

    /// Who is Byzantine changes from draw to draw, so it is a move.
    fn census(_: &Configured<Self>) -> Census {
        Census::new(2, 0, 0)
    }

    fn world(model: &Configured<Self>, _: Roles) -> Result<Session, SetupError> {
        system(model).map(Session::new)
    }

    fn known_findings() -> Vec<Finding> {
        findings::all()
    }
}
