//! Whole nodes, searched over every schedule from a menu of plans for each round.

mod lockstep;
mod plan;

use std::sync::Arc;

use quorate_checker::{
    Checkable, Claim, Marks, Model, Test, Witness, invariants, stateright::Property,
};
use quorate_core::two_chain::Rules;
use quorate_spec::{NodeSet, two_chain::property::*};

pub use lockstep::Cluster;
pub use plan::{Faults, Forged, Plan, Ploy};

use super::{
    Bounds, FINALITY_IN_TIME, FINALITY_ONLY_GROWS, Roles, Testnet, adversary,
    monitor::{CERTIFIED, FINALISED, RESTARTED, TIMED_OUT, VOTED},
};
use crate::SymbolicKeys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Menu {
    /// Each Byzantine validator is two honest nodes, and each round splits all nodes in two.
    Twins,
    /// Some rounds lose messages. Then the network is calm, and only the Byzantine nodes go on.
    Healing,
}

#[derive(Clone)]
pub(super) struct Schedules {
    pub(super) bounds: Bounds,
    pub(super) rules: Rules,
    pub(super) menu: Menu,
    pub(super) placements: Arc<[Roles]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub(super) cluster: Cluster<SymbolicKeys>,
    restarts: u32,
    /// Those of the last round.
    marks: Marks,
}

fn subsets(set: NodeSet) -> impl Iterator<Item = NodeSet> {
    (0..=set.len()).flat_map(move |size| set.choose(size, |_, _| false))
}

/// Nobody, each one alone, and everyone.
fn extremes(set: NodeSet) -> impl Iterator<Item = NodeSet> + Clone {
    let alone = set.iter().map(|node| NodeSet::EMPTY.with(node));
    [NodeSet::EMPTY].into_iter().chain(alone).chain((set.len() > 1).then_some(set))
}

impl Schedules {
    fn faults(&self, state: &State) -> Vec<Faults> {
        let (everyone, honest) = (state.cluster.addresses(), state.cluster.testnet().honest());
        let mut faults: Vec<Faults> = match self.menu {
            Menu::Twins => {
                let others = everyone.iter().skip(1).collect();
                subsets(others).map(|apart| Faults { apart, ..Faults::default() }).collect()
            }
            Menu::Healing => {
                let both = extremes(honest)
                    .flat_map(|blocks| extremes(honest).map(move |votes| (blocks, honest - votes)));
                let all = both.flat_map(|(blocks, votes)| {
                    [NodeSet::EMPTY, honest].map(|rest| (blocks, votes, rest))
                });
                all.map(|(miss_blocks, miss_votes, rest)| Faults {
                    miss_blocks,
                    miss_votes,
                    miss_qcs: rest,
                    miss_timeouts: rest,
                    ..Faults::default()
                })
                .collect()
            }
        };
        if state.restarts < self.bounds.restarts {
            let restarting = honest.iter().flat_map(|node| {
                faults
                    .iter()
                    .map(move |one| Faults { restart: NodeSet::EMPTY.with(node), ..one.clone() })
            });
            faults.extend(restarting.collect::<Vec<_>>());
        }
        faults
    }

    /// Silence; a block of their own for any audience; one for the next round, sent early; and a
    /// withheld QC shown to one node.
    fn ploys(&self, cluster: &Cluster<SymbolicKeys>) -> Vec<Ploy> {
        let (honest, round) = (cluster.testnet().honest(), cluster.round + 1);
        let mut ploys = vec![Ploy::default()];
        if self.menu == Menu::Twins || self.bounds.byzantine == 0 {
            return ploys;
        }
        let send = |forged, to| Ploy { forged: vec![Forged { to, ..forged }], ..Ploy::default() };
        for forged in adversary::blocks(&cluster.network.world, round, 1) {
            ploys.extend(subsets(honest).skip(1).map(|to| send(forged, to)));
        }
        ploys.extend(
            adversary::blocks(&cluster.network.world, round + 1, 1)
                .into_iter()
                .map(|forged| send(forged, honest)),
        );
        let held = |known: &super::Known| {
            cluster
                .network
                .honest_members()
                .any(|(_, one)| one.host.machine.qcs().any(|qc| qc.block == known.block.id()))
        };
        if let Some(withheld) = cluster
            .network
            .world
            .pool
            .newest()
            .find(|known| known.certified)
            .filter(|known| !held(known))
        {
            ploys.extend(honest.iter().map(|node| Ploy {
                show_qcs: vec![(withheld.label, NodeSet::EMPTY.with(node))],
                ..Ploy::default()
            }));
        }
        ploys
    }
}

impl Model for Schedules {
    type State = State;
    type Action = Plan;

    fn init_states(&self) -> Vec<State> {
        let cluster = |&roles| {
            Cluster::new(
                Testnet::new(SymbolicKeys, self.bounds.clone(), self.rules, roles),
                self.menu == Menu::Twins,
            )
        };
        self.placements
            .iter()
            .map(|roles| State { cluster: cluster(roles), restarts: 0, marks: 0 })
            .collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Plan>) {
        let cluster = &state.cluster;
        let faults = if cluster.round < self.bounds.rounds {
            self.faults(state)
        } else if self.menu == Menu::Healing
            && !cluster.is_final_after(self.bounds.rounds)
            && cluster.explain(FINALITY_IN_TIME).is_none()
            && cluster.testnet().owes_progress()
        {
            vec![Faults { slow_votes: self.bounds.late_votes, ..Faults::default() }]
        } else {
            return;
        };
        for byzantine in self.ploys(cluster) {
            let plan = |faults: &Faults| Plan {
                faults: faults.clone(),
                byzantine: byzantine.clone(),
                sync: !self.rules.fetch_blocks,
                ..Plan::default()
            };
            actions.extend(faults.iter().map(plan));
        }
    }

    fn next_state(&self, state: &State, plan: Plan) -> Option<State> {
        let mut cluster = state.cluster.clone();
        let marks = cluster.play(&plan);
        Some(State { cluster, restarts: state.restarts + plan.faults.restart.len() as u32, marks })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

impl Checkable for Schedules {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let Bounds { nodes, byzantine, crashed, rounds, restarts, .. } = self.bounds;
        let healing = self.menu == Menu::Healing;
        let testnet = |&roles| Testnet::new(SymbolicKeys, self.bounds.clone(), self.rules, roles);
        let testnets: Vec<_> = self.placements.iter().map(testnet).collect();
        let can_certify = |testnet: &Testnet<_>| match healing {
            true => testnet.owes_progress(),
            false => testnet.is_enough(testnet.honest()),
        };
        let can_spare = |testnet: &Testnet<_>| {
            let running = testnet.members() - testnet.roles.crashed;
            running.iter().any(|node| testnet.is_quorum(running.without(node)))
        };
        let excluded = |needed: &[Witness]| match () {
            _ if byzantine + crashed == nodes => Some("there is no honest node"),
            _ if !testnets.iter().any(can_certify) => Some("too few nodes vote for a quorum"),
            _ if !needed.is_empty()
                && !healing
                && !testnets.iter().any(can_spare)
                && !self.rules.producer_votes =>
            {
                Some("too few nodes vote for a quorum")
            }
            // Without `follow_highest_qc`, a node sees a 2-chain only when the next block comes.
            _ if needed.contains(&FINALISED) && !healing && rounds < 3 + 2 * u32::from(crashed) => {
                Some("there are too few rounds for finality")
            }
            _ => None,
        };
        // The calm rounds that follow give a timeout its time.
        let can_stall = if healing { rounds > 0 || byzantine + crashed > 0 } else { rounds >= 2 };
        let signing = [
            (VOTED, true),
            (
                TIMED_OUT,
                can_stall && nodes > 1 && testnets.iter().any(|one| one.chain.quorum() > 1),
            ),
            (RESTARTED, restarts > 0 && rounds >= 2),
        ];
        let signing = Witness::owed(signing);
        let witnesses = |needed: &[Witness]| match needed {
            [FINALISED] => needed.to_vec(),
            _ => [needed, &signing].concat(),
        };
        macro_rules! claim {
            ($name:expr, $needed:expr) => {
                Claim {
                    name: $name,
                    test: Test::Always(|_, state: &State| state.cluster.explain($name).is_none()),
                    witnesses: witnesses(&$needed),
                    excluded: excluded(&$needed),
                }
            };
        }
        match self.menu {
            Menu::Healing => vec![claim!(FINALITY_IN_TIME, [FINALISED]), claim!(REFINEMENT, [])],
            Menu::Twins => vec![
                claim!(AGREEMENT, [FINALISED]),
                claim!(ONE_QC_PER_ROUND, [CERTIFIED]),
                claim!(TWO_CHAINS_ONLY, [FINALISED]),
                claim!(FINALITY_ONLY_GROWS, [FINALISED]),
                claim!(NO_EQUIVOCATION, []),
                claim!(REFINEMENT, []),
            ],
        }
    }

    fn witnessed(&self, _: &State, _: &Plan, to: &State) -> Marks {
        let certified =
            to.cluster.network.world.pool.of_round(to.cluster.round).any(|known| known.certified);
        to.marks | CERTIFIED.when(certified)
    }

    fn spare_states(&self) -> u64 {
        10_000
    }
}

#[cfg(test)]
mod tests {
    use quorate_checker::{Limits, check, count_by_equality};

    use super::*;

    fn schedules(menu: Menu, bounds: Bounds) -> Schedules {
        let placements = bounds.census().placements(true).take(1).collect();
        Schedules { bounds, rules: Rules::HARDENED, menu, placements }
    }

    #[test]
    fn no_two_states_share_a_fingerprint() {
        let bounds = Bounds { rounds: 2, ..Bounds::default() };
        let calm = Bounds { byzantine: 0, crashed: 1, rounds: 1, ..bounds.clone() };
        for model in [schedules(Menu::Twins, bounds), schedules(Menu::Healing, calm)] {
            assert_eq!(
                check(&model, |_| true, &Limits::default()).states,
                count_by_equality(&model)
            );
        }
    }

    #[test]
    fn the_pacing_is_not_refined_without_a_timeout() {
        let claims = schedules(Menu::Healing, Bounds { rounds: 1, ..Bounds::default() }).claims();
        let refinement = claims.iter().find(|claim| claim.name == REFINEMENT).unwrap();
        assert!(refinement.witnesses.contains(&TIMED_OUT));
    }
}
