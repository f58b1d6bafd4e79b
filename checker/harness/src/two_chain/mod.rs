//! 2-chain finality and its timeouts: two protocols that share one set of real machines.

mod about;
mod cluster;
mod findings;
mod host;
mod kernels;
mod monitor;
mod plan;
mod ploys;
mod pool;
mod schedules;
pub mod scripts;
mod simulation;
mod story;
mod testnet;
mod timeouts;

use std::sync::Arc;

use quorate_checker::{Explorer, Limits, explore};
use quorate_spec::{
    NodeSet,
    two_chain::{Rules, Settings, System, property},
};

pub use cluster::{Cluster, FINALITY_IN_TIME, Heard};
pub use host::{BAD_PAYLOAD, FINALITY_ONLY_GROWS, Host, setup};
use kernels::Kernels;
pub use plan::{Faults, Forged, Plan, Ploy};
pub use pool::{Known, Label, Pool};
use schedules::{Menu, Schedules};
pub use simulation::Weather;
pub use testnet::{Bounds, Keys, Roles, Testnet, name};
pub use timeouts::Timeouts;

use crate::{
    About, CheckOptions, Claimed, Finding, Instance, Protocol, ReplayError, Search, SetupError,
    Simulated, Stage, Story, SymbolicKeys, Trace, Values,
    instance::{typed, values},
};

pub struct TwoChain;

/// The most placements of faulty nodes that a search of real machines covers.
const MAX_PLACEMENTS: usize = 1_000;
/// The most nodes whose subsets can all be listed.
const MAX_UNREDUCED: u8 = 12;
/// The most rounds of a search. A simulation may have more.
const MAX_ROUNDS: u32 = 60;

fn spec_settings(bounds: &Bounds) -> Settings {
    let Bounds { nodes, byzantine, crashed, quorum, .. } = *bounds;
    let small = |number: u32| number.min(u8::MAX.into()) as u8;
    Settings {
        nodes,
        byzantine,
        crashed,
        quorum,
        rounds: small(bounds.rounds),
        unstick_gap: small(bounds.unstick_gap),
        restarts: small(bounds.restarts),
    }
}

fn search_bounds(instance: &Instance) -> Result<Bounds, SetupError> {
    let bounds: Bounds = instance.typed_settings()?;
    if bounds.rounds > MAX_ROUNDS {
        let message =
            format!("`rounds` must be at most {MAX_ROUNDS} in a search; use `quorate simulate`");
        return Err(SetupError::new("rounds", message));
    }
    Ok(bounds)
}

fn placements(bounds: &Bounds) -> Result<Arc<[Roles]>, SetupError> {
    let placements: Arc<[Roles]> = bounds.placements().take(MAX_PLACEMENTS + 1).collect();
    // Each twin needs an address, and each plan splits the addresses in every way.
    if placements.len() > MAX_PLACEMENTS || bounds.nodes > MAX_UNREDUCED {
        let message = "these `nodes` are too many for a search of whole nodes or of every placement; use `quorate simulate`";
        return Err(SetupError::new("nodes", message.into()));
    }
    Ok(placements)
}

/// A kernel that does not vote for its own blocks differs from the others by its place.
fn nodes_are_alike(rules: Rules, options: &CheckOptions) -> bool {
    options.symmetry && rules.producer_votes
}

fn system(bounds: &Bounds, rules: Rules, reduced: bool) -> Result<System, SetupError> {
    if !reduced && bounds.nodes > MAX_UNREDUCED {
        let message = format!(
            "without the reductions every set of voters is tried, so `nodes` must be at most {MAX_UNREDUCED}"
        );
        return Err(SetupError::new("nodes", message));
    }
    Ok(System::new(spec_settings(bounds), rules, reduced)?)
}

fn schedules(instance: &Instance, menu: Menu) -> Result<Schedules, SetupError> {
    let bounds = search_bounds(instance)?;
    Ok(Schedules { bounds, rules: instance.typed_rules()?, menu, placements: placements(&bounds)? })
}

fn search_schedules(
    instance: &Instance,
    menu: Menu,
    options: &CheckOptions,
) -> Result<Search, SetupError> {
    let model = schedules(instance, menu)?;
    Ok(Search::new(model, instance, options, |_, state| state.cluster.testnet.roles))
}

fn simulate(
    about: &About,
    instance: &Instance,
    seed: u64,
    watched: Option<&str>,
    limits: &Limits,
) -> Result<Simulated, SetupError> {
    let bounds: Bounds = instance.typed_settings()?;
    let properties = about.properties.iter().map(|property| property.name);
    let properties: Vec<_> =
        properties.filter(|name| watched.is_none_or(|one| one == *name)).collect();
    Ok(simulation::simulate(instance, bounds, instance.typed_rules()?, seed, &properties, limits))
}

fn roles_of(trace: &Trace, bounds: &Bounds) -> Result<Roles, ReplayError> {
    let roles = Some(trace.typed_start()?).filter(|roles| bounds.admits(roles));
    roles.ok_or_else(|| ReplayError::Start("its roles do not fit the settings".into()))
}

/// Any plan can be played in any round, so these traces need no model to vouch for their steps.
fn replay_whole_nodes(trace: &Trace, twins: bool) -> Result<Story, ReplayError> {
    let bounds: Bounds = trace.model.typed_settings()?;
    let roles = roles_of(trace, &bounds)?;
    if twins {
        placements(&bounds)?;
    }
    let testnet = Testnet::new(SymbolicKeys, bounds, trace.model.typed_rules()?, roles);
    Ok(story::tell(Cluster::new(testnet, twins), &trace.typed_actions()?, &trace.property))
}

impl Protocol for TwoChain {
    fn about(&self) -> &'static About {
        &about::TWO_CHAIN
    }

    fn complete(&self, settings: &Values) -> Result<Values, SetupError> {
        let bounds: Bounds = typed("settings", settings.clone())?;
        spec_settings(&bounds).check()?;
        Ok(values(bounds))
    }

    fn too_large(&self, instance: &Instance, options: &CheckOptions) -> bool {
        let (Ok(bounds), Ok(rules)) = (instance.typed_settings(), instance.typed_rules()) else {
            return false;
        };
        let Bounds { nodes, byzantine, rounds, restarts, whole_nodes, .. } = bounds;
        let fits = if whole_nodes {
            (u32::from(nodes) + u32::from(byzantine) - 1) * rounds + 4 * restarts <= 16
                && placements(&bounds).is_ok()
        } else {
            let most_nodes = if nodes_are_alike(rules, options) { 21 } else { 4 };
            nodes <= 4 && rounds + restarts.min(3) <= 5 && byzantine <= 1
                || rounds <= 2 && nodes <= most_nodes
        };
        instance.stage == Stage::Core && !fits
    }

    fn signing_properties(&self) -> &'static [&'static str] {
        &[property::AGREEMENT, property::ONE_QC_PER_ROUND]
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        let (bounds, rules) = (search_bounds(instance)?, instance.typed_rules()?);
        if instance.stage == Stage::Spec {
            let system = system(&bounds, rules, options.symmetry)?;
            return Ok(Search::new(system, instance, options, |_, _| ()));
        } else if bounds.whole_nodes {
            return search_schedules(instance, Menu::Twins, options);
        }
        let placements = if nodes_are_alike(rules, options) {
            let running = NodeSet::first(bounds.nodes - bounds.crashed);
            let honest = NodeSet::first(spec_settings(&bounds).honest());
            [Roles { byzantine: running - honest, crashed: bounds.everyone() - running }].into()
        } else {
            placements(&bounds)?
        };
        let kernels = Kernels { bounds, rules, placements, reduced: options.symmetry };
        Ok(Search::new(kernels, instance, options, |_, state| state.roles))
    }

    fn explore(&self, instance: &Instance) -> Result<Explorer, SetupError> {
        let (bounds, rules) = (search_bounds(instance)?, instance.typed_rules()?);
        Ok(match instance.stage {
            Stage::Spec => explore(system(&bounds, rules, bounds.nodes > MAX_UNREDUCED)?),
            _ if bounds.whole_nodes => explore(schedules(instance, Menu::Twins)?),
            _ => explore(Kernels {
                bounds,
                rules,
                placements: placements(&bounds)?,
                reduced: bounds.nodes > MAX_UNREDUCED,
            }),
        })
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
        let (bounds, rules): (Bounds, _) =
            (trace.model.typed_settings()?, trace.model.typed_rules()?);
        match trace.model.stage {
            Stage::Spec => trace.tell_on(&system(&bounds, rules, bounds.nodes > MAX_UNREDUCED)?),
            Stage::Core if !bounds.whole_nodes => {
                let kernels = Kernels {
                    bounds,
                    rules,
                    placements: [roles_of(trace, &bounds)?].into(),
                    reduced: bounds.nodes > MAX_UNREDUCED,
                };
                trace.tell_on(&kernels)
            }
            stage => replay_whole_nodes(trace, stage == Stage::Core),
        }
    }

    fn findings(&self) -> Vec<Finding> {
        findings::of_two_chain()
    }
}
