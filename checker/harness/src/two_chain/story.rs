//! Runs of whole nodes, in the protocol's words.

use quorate_checker::{Frame, Move, Narrated};
use quorate_core::two_chain::Block;
use quorate_spec::{NodeSet, names};
use serde_json::{Value, json};

use super::{
    Cluster, Keys, Known, Label, Plan, Testnet, Validator, World,
    search::{Schedules, State},
};
use crate::{Story, network::Network};

pub(super) fn introduce(testnet: &Testnet<impl Keys>) -> String {
    let Testnet { bounds, roles, threshold, .. } = testnet;
    let changes = match bounds.epochs {
        0 => String::new(),
        epochs => format!(" The set changes {epochs} times, among {} nodes.", bounds.population()),
    };
    format!(
        "{} validators lead in turn, from A in round 0; the quorum is {threshold}.{}{changes} Byzantine: {}.{} All start from b0, which is certified.",
        bounds.nodes,
        names::weights(&bounds.weights),
        names::nodes(roles.byzantine),
        names::other_roles(roles),
    )
}

fn opening(cluster: &Cluster<impl Keys>) -> String {
    let twins = cluster.network.members.iter().zip(0..).skip(cluster.testnet().bounds.nodes.into());
    let twins = twins.filter_map(|(twin, address)| {
        let (twin, validator) =
            (names::node(address), names::node(twin.as_ref()?.application.node));
        Some(format!(" {twin} is a twin of {validator}, with its key."))
    });
    introduce(cluster.testnet()) + &twins.collect::<String>()
}

/// What a round is compared with.
struct Before {
    last_final: Label,
    recent: Vec<Known>,
}

/// Older blocks are seldom certified now, and looking at all would make long runs slow.
fn recent(cluster: &Cluster<impl Keys>, round: u32) -> Vec<Known> {
    cluster
        .network
        .world
        .pool
        .newest()
        .take_while(|known| known.label.round + 8 >= round)
        .cloned()
        .collect()
}

impl Before {
    fn of(cluster: &Cluster<impl Keys>) -> Self {
        Self {
            last_final: cluster.network.world.pool.last_final,
            recent: recent(cluster, cluster.round + 1),
        }
    }

    /// The round that has just been played, as a sentence and as moves.
    fn round(&self, plan: &Plan, cluster: &Cluster<impl Keys>) -> (String, Vec<Move>) {
        let (World { testnet, pool, .. }, round) = (&cluster.network.world, &cluster.round);
        let mut clauses = plan.faults.describe();
        let mut moves = notes(plan.faults.restart, "restarts");
        moves.extend(notes(plan.faults.apart, "cut off"));
        for known in recent(cluster, *round).iter().rev() {
            let earlier = self.recent.iter().find(|earlier| earlier.label == known.label);
            if earlier.is_none() {
                let leader = names::node(testnet.leader(known.label.round));
                clauses.push(format!("{leader} builds {}", pool.describe(testnet, &known.block)));
                moves.push(Move::note(leader, format!("builds {}", known.label)));
            }
            let voters = known.voters - earlier.map(|one| one.voters).unwrap_or_default();
            moves.extend(notes(voters, &format!("votes {}", known.label)));
            if known.certified && earlier.is_none_or(|one| !one.certified) {
                clauses.push(format!("{} has a quorum of votes", known.label));
            }
        }
        for (label, to) in &plan.byzantine.show_qcs {
            clauses.push(format!("{label}'s QC is offered to {}", names::nodes(*to)));
            moves.extend(notes(*to, &format!("QC of {label}")));
        }
        if pool.last_final != self.last_final {
            clauses.push(format!("{} is final", pool.last_final));
        }
        let clauses = if clauses.is_empty() { "no block".into() } else { clauses.join("; ") };
        (format!("Round {round}: {clauses}."), moves)
    }
}

pub(super) fn notes(nodes: NodeSet, label: &str) -> Vec<Move> {
    nodes.iter().map(|node| Move::note(names::node(node), label)).collect()
}

pub(super) fn show(network: &Network<Validator<impl Keys>>) -> Value {
    let pool = &network.world.pool;
    let label = |block: &Block| names::all(pool.get(block.id()).map(|known| known.label));
    // Every state has the same keys, also before a node has started.
    let nodes = network.members.iter().zip(0..).map(|(member, address)| {
        let node = member.as_ref().map(|member| &member.host.machine);
        let (head, last_final) =
            node.map(|node| (label(node.head()), label(node.last_final()))).unwrap_or_default();
        (names::node(address), json!({"head": head, "final": last_final}))
    });
    json!({"final": pool.finals(), "nodes": nodes.collect::<Value>()})
}

/// A sentence for each round. What is wrong is told as it first shows.
pub(super) fn tell(mut cluster: Cluster<impl Keys>, plans: &[Plan], property: &str) -> Story {
    let frame = |cluster: &Cluster<_>, moves| Frame {
        moves,
        variables: show(&cluster.network),
        blocks: cluster.network.world.pool.tree(),
    };
    let mut story = Story::new(opening(&cluster), frame(&cluster, Vec::new()));
    story.violation = cluster.explain(property);
    for (plan, remaining) in plans.iter().zip((0..plans.len()).rev()) {
        let before = Before::of(&cluster);
        cluster.play(plan);
        let (sentence, moves) = before.round(plan, &cluster);
        story.push(sentence, remaining, || frame(&cluster, moves));
        story.violation = story.violation.or_else(|| cluster.explain(property));
    }
    story
}

impl Narrated for Schedules {
    fn introduce(&self, start: &State) -> String {
        opening(&start.cluster)
    }

    fn tell(&self, from: &State, plan: &Plan, to: &State) -> String {
        Before::of(&from.cluster).round(plan, &to.cluster).0
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        state.cluster.explain(property)
    }

    fn show(&self, state: &State) -> Value {
        show(&state.cluster.network)
    }
}
