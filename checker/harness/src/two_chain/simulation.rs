//! Seeded runs of whole nodes. Hostile stretches alternate with calm ones, in which finality must
//! advance although the Byzantine nodes go on. After `rounds`, it stays calm.

use quorate_checker::Limits;
use quorate_core::two_chain::Rules;
use quorate_spec::{
    Level, Node, NodeSet,
    two_chain::{Settings, property::*},
};
use rand::{
    RngExt, SeedableRng,
    seq::{IndexedRandom, SliceRandom},
};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use super::{
    Bounds, Cluster, FINALITY_IN_TIME, Faults, Forged, Keys, Plan, Ploy, Roles, Testnet,
    monitor::{FINALISED, RESTARTED, TIMED_OUT, VOTED},
    ploys, spec_settings,
};
use crate::{About, Claimed, Instance, Simulated, SymbolicKeys, Trace};

/// Draws the plans of one run.
pub struct Weather {
    random: ChaCha8Rng,
    /// The hostile rounds still to come. After them it is calm until finality has advanced.
    hostile: u32,
    calm_from: u32,
    /// What the last round had. Faults tend to last.
    faults: Faults,
    restarts: u32,
}

impl Weather {
    /// Also draws the roles.
    pub fn new(bounds: &Bounds, seed: u64) -> (Self, Roles) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut nodes: Vec<Node> = bounds.everyone().into();
        nodes.shuffle(&mut random);
        let mut take = |count: u8| nodes.drain(..usize::from(count)).collect();
        let roles = Roles { byzantine: take(bounds.byzantine), crashed: take(bounds.crashed) };
        (
            Self {
                random,
                hostile: 0,
                calm_from: 0,
                faults: Faults::default(),
                restarts: bounds.restarts,
            },
            roles,
        )
    }

    fn some_of(&mut self, set: NodeSet) -> NodeSet {
        let share = [0.0, 0.2, 0.5, 0.8, 1.0, 1.0][self.random.random_range(0..6)];
        set.iter().filter(|_| self.random.random_bool(share)).collect()
    }

    fn sometimes(&mut self, chance: f64, set: NodeSet) -> NodeSet {
        if self.random.random_bool(chance) { self.some_of(set) } else { NodeSet::EMPTY }
    }

    pub fn next(&mut self, cluster: &Cluster<impl Keys>) -> Plan {
        let (bounds, honest) = (&cluster.testnet.bounds, cluster.testnet.honest());
        if cluster.round >= bounds.rounds {
            self.hostile = 0;
        } else if self.hostile == 0
            && (cluster.final_everywhere() > self.calm_from
                || cluster.round - self.calm_from > cluster.deadline())
        {
            let longest =
                if self.random.random_bool(0.2) { 2 * bounds.unstick_gap + 12 } else { 12 };
            self.hostile = self.random.random_range(1..=longest);
        }
        let mut faults = Faults::default();
        if self.hostile > 0 {
            (self.hostile, self.calm_from) = (self.hostile - 1, cluster.round + 1);
            // Long stretches change more slowly, so that some stall outlasts the unstick gap.
            if self.random.random_bool(if self.hostile > 12 { 0.03 } else { 0.6 }) {
                self.faults = self.draw_faults(honest);
            }
            faults = self.faults.clone();
            let rate = 3.0 * f64::from(bounds.restarts) / f64::from(bounds.rounds.max(1));
            if self.random.random_bool(rate.min(0.5)) {
                faults.restart = self.some_of(honest).iter().take(self.restarts as usize).collect();
                self.restarts -= faults.restart.len() as u32;
            }
        }
        let behind = self.sometimes(0.2, honest);
        let ahead = self.sometimes(0.2, honest - behind);
        Plan {
            faults,
            byzantine: self.draw_ploy(cluster),
            behind,
            ahead,
            sync: !cluster.testnet.rules.fetch_blocks,
        }
    }

    fn draw_faults(&mut self, honest: NodeSet) -> Faults {
        Faults {
            apart: self.sometimes(0.4, honest),
            miss_blocks: self.sometimes(0.2, honest),
            miss_votes: self.sometimes(0.5, honest),
            miss_qcs: self.sometimes(0.5, honest),
            miss_timeouts: self.sometimes(0.4, honest),
            mute_votes: self.sometimes(0.1, honest),
            slow_votes: self.random.random_bool(0.1),
            reorder: self.random.random_bool(0.3),
            restart: NodeSet::EMPTY,
            idle: self.sometimes(0.1, honest),
            bad_payload: self.random.random_bool(0.03),
        }
    }

    fn draw_ploy(&mut self, cluster: &Cluster<impl Keys>) -> Ploy {
        let (honest, round) = (cluster.testnet.honest(), cluster.round + 1);
        if cluster.testnet.roles.byzantine.is_empty() {
            return Ploy::default();
        }
        let mut forged = Vec::new();
        let early = round + self.random.random_range(1..6);
        for (round, most) in [(round, 2), (early, usize::from(self.random.random_bool(0.2)))] {
            let choices = if most > 0 { ploys::blocks(cluster, round, 5) } else { Vec::new() };
            for _ in 0..self.random.random_range(0..=2 * most).min(most) {
                let Some(&block) = choices.choose(&mut self.random) else { break };
                forged.push(Forged {
                    to: self.some_of(honest),
                    votes_to: self.some_of(honest),
                    ..block
                });
            }
        }
        let recent: Vec<_> = cluster.pool.newest().take(6).map(|known| known.label).collect();
        let mut shown = || {
            let label = recent.choose(&mut self.random).copied();
            label
                .zip(Some(self.sometimes(0.3, honest)).filter(|to| !to.is_empty()))
                .into_iter()
                .collect()
        };
        let (show_blocks, show_qcs) = (shown(), shown());
        Ploy {
            forged,
            votes_to: self.some_of(honest),
            timeouts_to: self.some_of(honest),
            respell_to: self.sometimes(0.05, honest),
            show_blocks,
            show_qcs,
        }
    }
}

/// The properties that whole nodes have.
pub(super) fn claims(about: &About, bounds: &Bounds) -> Vec<Claimed> {
    let settings = spec_settings(bounds);
    let restarted = (RESTARTED, bounds.restarts > 0);
    let paced = (TIMED_OUT, about.name == "timeouts" && settings.quorum() > 1);
    let claim = |name| {
        let claim = match name {
            FINALITY_IN_TIME => {
                return Claimed::new(name, [(FINALISED, true)]).progress(bounds.owe_progress());
            }
            ACCOUNTABILITY => {
                let reason = "only the search `kernels` puts two QCs of one round together";
                return Claimed::new(name, []).excluded(Some(reason));
            }
            AGREEMENT => Claimed::new(name, [(FINALISED, true), restarted]),
            ONE_QC_PER_ROUND | NO_EQUIVOCATION => Claimed::new(name, [(VOTED, true), restarted]),
            REFINEMENT => Claimed::new(name, [(VOTED, true), restarted, paced]),
            _ => Claimed::new(name, [(FINALISED, true)]),
        };
        // A run goes on past `rounds` until a block is final, so they are never too few.
        claim.excluded(Settings { rounds: u8::MAX, ..settings.clone() }.excludes(name))
    };
    let real = about.properties.iter().filter(|one| one.levels != [Level::Spec]);
    real.map(|property| claim(property.name)).collect()
}

pub(super) fn simulate(
    instance: &Instance,
    bounds: Bounds,
    rules: Rules,
    seed: u64,
    properties: &[&str],
    limits: &Limits,
) -> Simulated {
    let (mut weather, roles) = Weather::new(&bounds, seed);
    let mut cluster = Cluster::new(Testnet::new(SymbolicKeys, bounds, rules, roles), false);
    let (mut plans, mut witnessed, mut violated, mut stop) = (Vec::new(), 0, None, None);
    // A run that ended on time could end in a stall that is not yet overdue, and so hide it.
    let awaits_finality = properties.contains(&FINALITY_IN_TIME) && bounds.owe_progress();
    let is_over = |cluster: &Cluster<_>| match awaits_finality {
        true => cluster.final_everywhere() > bounds.rounds,
        false => cluster.round >= bounds.rounds,
    };
    while !is_over(&cluster) && violated.is_none() && stop.is_none() {
        let plan = weather.next(&cluster);
        witnessed |= cluster.play(&plan);
        plans.push(plan);
        violated = properties.iter().find(|property| cluster.explain(property).is_some());
        stop = cluster.round.is_multiple_of(16).then(|| limits.reached()).flatten();
    }
    let finals = cluster.honest_hosts().map(|host| host.node.last_final().id());
    let mut digest =
        Sha256::new().chain_update(serde_json::to_vec(&plans).expect("plans are plain data"));
    let completions =
        finals.inspect(|id| digest.update(id.0)).map(|id| u64::from(id.height() - 1)).sum();
    let violation = violated.map(|property| Trace::new(instance, property, roles, &plans, None));
    Simulated {
        steps: cluster.round.into(),
        completions,
        witnessed,
        digest: digest.finalize().into(),
        violation,
        stop,
    }
}
