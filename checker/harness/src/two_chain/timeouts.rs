//! The `timeouts` protocol: progress of the same whole nodes.

use quorate_spec::{
    SettingError,
    timeouts::{Beats, Settings, System},
    two_chain::Rules,
};

use super::{
    Roles, TwoChain, World, about, findings, replay_whole_nodes, search::Menu, search_schedules,
    simulated_claims, world,
};
use crate::{
    About, CheckOptions, Claimed, Configured, Descriptor, Finding, ReplayError, Search, SetupError,
    Stage, Story, SymbolicKeys, Trace, network::Census,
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

impl Descriptor for Timeouts {
    type Settings = Settings;
    type Rules = Rules;
    type World = World<SymbolicKeys>;

    const DELAY_MS: u32 = TwoChain::DELAY_MS;

    fn tables() -> &'static About {
        &about::TIMEOUTS
    }

    fn checked(settings: Settings) -> Result<Settings, SetupError> {
        settings.check()?;
        SettingError::old_rules::<Rules>(settings.outdated, settings.old_rules.as_deref())?;
        Ok(settings)
    }

    fn is_too_large(model: &Configured<Self>, _: &CheckOptions) -> bool {
        let Settings { nodes, byzantine, rounds, restarts, .. } = model.settings;
        model.instance.stage == Stage::Core
            && (nodes > 4 || byzantine > 1 || rounds + u32::from(byzantine) + restarts.min(1) > 2)
    }

    fn exhaustive(model: &Configured<Self>, options: &CheckOptions) -> Result<Search, SetupError> {
        if model.instance.stage != Stage::Spec {
            return search_schedules(model.instance, Menu::Healing, options);
        } else if model.settings.slow {
            let beats = Beats::new(model.settings.clone(), model.rules, None)?;
            return Ok(Search::new(beats, model.instance, options, |_, moment| moment.schedule));
        }
        let system = System::new(model.settings.clone(), model.rules, options.symmetry)?;
        require_few_holders(&system)?;
        Ok(Search::new(system, model.instance, options, |_, state| System::start_of(state)))
    }

    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError> {
        Ok(simulated_claims(Self::tables(), &model.instance.typed_settings()?))
    }

    fn census(model: &Configured<Self>) -> Census {
        model.settings.stakes().census
    }

    fn world(model: &Configured<Self>, roles: Roles) -> Result<Self::World, SetupError> {
        world(model.instance, roles)
    }

    fn retell(model: &Configured<Self>, trace: &Trace) -> Result<Story, ReplayError> {
        if trace.model.stage != Stage::Spec {
            return replay_whole_nodes(trace, false);
        } else if model.settings.slow {
            let beats = Beats::new(model.settings.clone(), model.rules, Some(trace.typed_start()?));
            return trace.tell_on(&beats.map_err(SetupError::from)?);
        }
        let system =
            System::starting_from(model.settings.clone(), model.rules, trace.typed_start()?);
        let system =
            system.ok_or_else(|| ReplayError::Start("its roles do not fit the settings".into()))?;
        require_few_holders(&system)?;
        trace.tell_on(&system)
    }

    fn known_findings() -> Vec<Finding> {
        findings::of_timeouts()
    }
}
