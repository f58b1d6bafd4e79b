//! 2-chain finality and its timeouts: two protocols that share one set of real machines.

mod about;
mod adversary;
mod application;
mod bounds;
mod epochs;
mod findings;
mod fixture;
mod follower;
mod handover;
mod kernels;
mod monitor;
mod pacing;
mod pool;
pub mod scripts;
mod search;
mod story;
mod timeouts;
mod watcher;
mod world;

use std::{any::Any, sync::Arc};

use quorate_checker::{Explorer, explore};
use quorate_core::two_chain::{Block, Ed25519, Setup};
use quorate_spec::{
    Level,
    two_chain::{Rules, System, property::*},
};

pub use crate::network::Roles;
pub use adversary::{Ago, Change, Draft, Move, Trick};
pub use application::Validator;
pub use bounds::Bounds;
pub use fixture::{BAD_PAYLOAD, Keys, Testnet, is_bad, name};
pub use follower::Follower;
use kernels::Kernels;
use monitor::{FINALISED, LAST_EPOCH, OWED, RESTARTED, TIMED_OUT, VOTED};
pub use pool::{Known, Label, Pool};
pub use search::{Cluster, Faults, Forged, Plan, Ploy};
use search::{Menu, Schedules};
pub use timeouts::Timeouts;
pub use watcher::FINALITY_ONLY_GROWS;
pub use world::{FINALITY_IN_TIME, World};

use crate::{
    About, CheckOptions, Claimed, Configured, Descriptor, Finding, FollowsAny, Instance,
    ReplayError, Search, SetupError, Stage, Story, SymbolicKeys, Trace,
    network::{BOUNDED_MEMORY, Census},
};

pub struct TwoChain;

/// The most placements of faulty nodes that a search of real machines covers.
const MAX_PLACEMENTS: usize = 1_000;
/// The most nodes whose subsets can all be listed.
const MAX_UNREDUCED: u8 = 12;
/// The most nodes of unequal weights that a search takes unasked.
const MOST_WEIGHTED: u8 = 7;
/// The most rounds of a search. A simulation may have more.
const MAX_ROUNDS: u32 = 60;

/// The bounds of a search or a run, without what its model does not read.
fn bounds_of(instance: &Instance) -> Result<Bounds, SetupError> {
    let bounds: Bounds = instance.typed_settings()?;
    Ok(match instance.stage {
        Stage::Core if bounds.whole_nodes || instance.protocol == "timeouts" => {
            Bounds { epochs: 0, ..bounds }
        }
        Stage::Core => Bounds { epochs: 0, outdated: 0, ..bounds },
        _ => bounds,
    })
}

fn search_bounds(instance: &Instance) -> Result<Bounds, SetupError> {
    let bounds = bounds_of(instance)?;
    if bounds.rounds > MAX_ROUNDS {
        let message =
            format!("`rounds` must be at most {MAX_ROUNDS} in a search; use `quorate simulate`");
        return Err(SetupError::new("rounds", message));
    }
    Ok(bounds)
}

fn placements(bounds: &Bounds, symmetry: bool) -> Result<Arc<[Roles]>, SetupError> {
    let placements: Arc<[Roles]> =
        bounds.census().placements(symmetry).take(MAX_PLACEMENTS + 1).collect();
    // Each twin needs an address, and each plan splits the addresses in every way.
    if placements.len() > MAX_PLACEMENTS
        || bounds.nodes > MAX_UNREDUCED && !(symmetry && bounds.census().is_equal())
    {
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
    Ok(System::new(bounds.settings(), rules, reduced)?)
}

fn schedules(instance: &Instance, menu: Menu) -> Result<Schedules, SetupError> {
    let bounds = search_bounds(instance)?;
    Ok(Schedules {
        placements: placements(&bounds, false)?,
        bounds,
        rules: instance.typed_rules()?,
        menu,
    })
}

fn search_schedules(
    instance: &Instance,
    menu: Menu,
    options: &CheckOptions,
) -> Result<Search, SetupError> {
    let model = schedules(instance, menu)?;
    Ok(Search::new(model, instance, options, |_, state| state.cluster.testnet().roles))
}

fn world(instance: &Instance, roles: Roles) -> Result<World<SymbolicKeys>, SetupError> {
    let testnet =
        Testnet::new(SymbolicKeys, instance.typed_settings()?, instance.typed_rules()?, roles);
    Ok(World::new(testnet, instance.conduct()?))
}

/// The properties that whole nodes have.
fn simulated_claims(about: &About, bounds: &Bounds) -> Vec<Claimed> {
    let stakes = bounds.stakes();
    let mut lightest = stakes.census.by_weight();
    lightest.reverse();
    // No run has kinder roles than these. A coalition of a given weight may have few members.
    let byzantine = bounds.byzantine.min(*stakes.census.byzantine_counts().start());
    let kindest = Census { byzantine, ..bounds.census() }.deal(lightest);
    let testnet = Testnet::new(SymbolicKeys, bounds.clone(), Rules::default(), kindest);
    let restarted = (RESTARTED, bounds.restarts > 0);
    let changed = (LAST_EPOCH, bounds.epochs > 0);
    let paced = (TIMED_OUT, about.name == "timeouts" && testnet.chain.quorum() > 1);
    let claim = |name| {
        let claim = match name {
            FINALITY_IN_TIME | BOUNDED_MEMORY => {
                let owed = (OWED, !stakes.census.is_equal());
                return Claimed::new(name, [(FINALISED, true), owed, changed])
                    .progress(testnet.owes_progress());
            }
            ACCOUNTABILITY => {
                let reason = "only the search `kernels` puts two QCs of one round together";
                return Claimed::new(name, []).excluded(Some(reason));
            }
            AGREEMENT => Claimed::new(name, [(FINALISED, true), restarted, changed]),
            ONE_QC_PER_ROUND | NO_EQUIVOCATION => Claimed::new(name, [(VOTED, true), restarted]),
            REFINEMENT => Claimed::new(name, [(VOTED, true), restarted, paced]),
            _ => Claimed::new(name, [(FINALISED, true)]),
        };
        // A run goes on past `rounds` until a block is final, so they are never too few.
        claim.excluded(stakes.excludes(name, &[kindest], u32::MAX))
    };
    let real = about.properties.iter().filter(|one| one.levels != [Level::Spec]);
    real.map(|property| claim(property.name)).collect()
}

fn roles_of(trace: &Trace, bounds: &Bounds) -> Result<Roles, ReplayError> {
    let roles = Some(trace.typed_start()?).filter(|roles: &Roles| {
        *roles == roles.among(bounds.everyone()) && bounds.census().admits(roles)
    });
    roles.ok_or_else(|| ReplayError::Start("its roles do not fit the settings".into()))
}

/// Any plan can be played in any round, so these traces need no model to vouch for their steps.
fn replay_whole_nodes(trace: &Trace, twins: bool) -> Result<Story, ReplayError> {
    let bounds = bounds_of(&trace.model)?;
    let roles = roles_of(trace, &bounds)?;
    if twins {
        placements(&bounds, false)?;
    }
    let testnet = Testnet::new(SymbolicKeys, bounds, trace.model.typed_rules()?, roles);
    Ok(story::tell(Cluster::new(testnet, twins), &trace.typed_actions()?, &trace.property))
}

impl Descriptor for TwoChain {
    type Settings = Bounds;
    type Rules = Rules;
    type World = World<SymbolicKeys>;

    const DELAY_MS: u32 = 50;
    const SIGNING_PROPERTIES: &[&str] = &[AGREEMENT, ONE_QC_PER_ROUND];

    fn tables() -> &'static About {
        &about::TWO_CHAIN
    }

    fn checked(bounds: Bounds) -> Result<Bounds, SetupError> {
        bounds.check()?;
        Ok(bounds)
    }

    fn is_too_large(model: &Configured<Self>, options: &CheckOptions) -> bool {
        let Configured { instance, settings: ref bounds, rules, .. } = *model;
        let Bounds { nodes, byzantine, rounds, restarts, whole_nodes, .. } = *bounds;
        if instance.stage == Stage::Spec && bounds.epochs > 0 {
            return !handover::fits(bounds, options.symmetry);
        } else if instance.stage == Stage::Spec {
            return !bounds.census().is_equal() && nodes > MOST_WEIGHTED;
        }
        let fits = if whole_nodes {
            (u32::from(nodes) + u32::from(byzantine) - 1) * rounds + 4 * restarts <= 16
                && placements(bounds, false).is_ok()
        } else {
            let most_nodes =
                if nodes_are_alike(rules, options) && bounds.census().is_equal() { 21 } else { 4 };
            nodes <= 4 && rounds + restarts.min(3) <= 5 && byzantine <= 1
                || rounds <= 2 && nodes <= most_nodes
        };
        instance.stage == Stage::Core && !fits
    }

    fn exhaustive(
        &Configured { instance, rules, .. }: &Configured<Self>,
        options: &CheckOptions,
    ) -> Result<Search, SetupError> {
        let bounds = search_bounds(instance)?;
        if bounds.epochs > 0 {
            let model = handover::model(&bounds, rules, options.symmetry)?;
            return Ok(Search::new(model, instance, options, |_, _| ()));
        } else if instance.stage == Stage::Spec {
            let system = system(&bounds, rules, options.symmetry)?;
            let roles = |system: &System, start: &_| {
                (system.placements.len() > 1).then(|| *system.roles(start))
            };
            return Ok(Search::new(system, instance, options, roles));
        } else if bounds.whole_nodes {
            return search_schedules(instance, Menu::Twins, options);
        }
        let placements = placements(&bounds, nodes_are_alike(rules, options))?;
        let kernels = Kernels { bounds, rules, placements, reduced: options.symmetry };
        Ok(Search::new(kernels, instance, options, |_, state| state.roles))
    }

    fn explorer(
        &Configured { instance, rules, .. }: &Configured<Self>,
    ) -> Result<Explorer, SetupError> {
        let bounds = search_bounds(instance)?;
        Ok(match instance.stage {
            _ if bounds.epochs > 0 => explore(handover::for_stories(&bounds, rules)?),
            Stage::Spec => explore(system(&bounds, rules, bounds.nodes > MAX_UNREDUCED)?),
            _ if bounds.whole_nodes => explore(schedules(instance, Menu::Twins)?),
            _ => explore(Kernels {
                placements: placements(&bounds, false)?,
                reduced: bounds.nodes > MAX_UNREDUCED,
                bounds,
                rules,
            }),
        })
    }

    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError> {
        Ok(simulated_claims(Self::tables(), &model.settings))
    }

    fn census(model: &Configured<Self>) -> Census {
        model.settings.census()
    }

    fn world(model: &Configured<Self>, roles: Roles) -> Result<Self::World, SetupError> {
        world(model.instance, roles)
    }

    fn retell(model: &Configured<Self>, trace: &Trace) -> Result<Story, ReplayError> {
        let (bounds, rules) = (&bounds_of(model.instance)?, model.rules);
        match trace.model.stage {
            Stage::Spec if bounds.epochs > 0 => {
                trace.tell_on(&handover::for_stories(bounds, rules)?)
            }
            Stage::Spec => {
                let mut system = system(bounds, rules, bounds.nodes > MAX_UNREDUCED)?;
                if system.placements.len() > 1 {
                    system.placements = vec![roles_of(trace, bounds)?];
                }
                trace.tell_on(&system)
            }
            Stage::Core if !bounds.whole_nodes => {
                let kernels = Kernels {
                    bounds: bounds.clone(),
                    rules,
                    placements: [roles_of(trace, bounds)?].into(),
                    reduced: bounds.nodes > MAX_UNREDUCED,
                };
                trace.tell_on(&kernels)
            }
            stage => replay_whole_nodes(trace, stage == Stage::Core),
        }
    }

    fn follower(setup: &dyn Any, record: &dyn Any) -> Option<Box<dyn FollowsAny>> {
        let (setup, last_final): &(Setup, Arc<Block>) = setup.downcast_ref()?;
        Some(Box::new(Follower::new(setup.clone(), Ed25519, record.downcast_ref()?, last_final)))
    }

    fn known_findings() -> Vec<Finding> {
        findings::of_two_chain().into_iter().chain(handover::findings()).collect()
    }
}
