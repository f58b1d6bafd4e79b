//! Runs of whole nodes, in the protocol's words.

use quorate_spec::names;

use super::{Cluster, Keys, Plan, Testnet};
use crate::Story;

pub(super) fn introduce(testnet: &Testnet<impl Keys>) -> String {
    let (nodes, quorum, roles) = (testnet.bounds.nodes, testnet.chain.quorum(), testnet.roles);
    let down = if roles.crashed.is_empty() {
        String::new()
    } else {
        format!(" Down: {}.", names::nodes(roles.crashed))
    };
    format!(
        "{nodes} validators lead in turn, from A in round 0; the quorum is {quorum}. Byzantine: {}.{down} All start from b0, which is certified.",
        names::nodes(roles.byzantine)
    )
}

/// A sentence for each round. What is wrong is told as it first shows.
pub(super) fn tell(mut cluster: Cluster<impl Keys>, plans: &[Plan], property: &str) -> Story {
    let mut opening = introduce(&cluster.testnet);
    for (twin, address) in cluster.hosts.iter().zip(0..).skip(cluster.testnet.bounds.nodes.into()) {
        opening.extend(twin.iter().map(|twin| {
            format!(
                " {} is a twin of {}, with its key.",
                names::node(address),
                names::node(twin.validator)
            )
        }));
    }
    let mut violation = cluster.explain(property);
    let step = |plan: &Plan| {
        let (round, last_final) = (cluster.round + 1, cluster.pool.last_final);
        // Older blocks are seldom certified now, and looking at all would make long runs slow.
        let recent = |cluster: &Cluster<_>| -> Vec<_> {
            cluster
                .pool
                .newest()
                .take_while(|known| known.label.round + 8 >= round)
                .cloned()
                .collect()
        };
        let before = recent(&cluster);
        cluster.play(plan);
        let mut clauses = plan.faults.describe();
        for known in recent(&cluster).iter().rev() {
            let earlier = before.iter().find(|earlier| earlier.label == known.label);
            let leader = names::node(cluster.testnet.leader(known.label.round));
            clauses.extend(earlier.is_none().then(|| {
                format!("{leader} builds {}", cluster.pool.describe(&cluster.testnet, &known.block))
            }));
            clauses.extend(
                (known.certified && earlier.is_none_or(|one| !one.certified))
                    .then(|| format!("{} has a quorum of votes", known.label)),
            );
        }
        clauses.extend(
            plan.byzantine
                .show_qcs
                .iter()
                .map(|(label, to)| format!("{}'s QC is offered to {}", label, names::nodes(*to))),
        );
        clauses.extend(
            (cluster.pool.last_final != last_final)
                .then(|| format!("{} is final", cluster.pool.last_final)),
        );
        violation = violation.take().or_else(|| cluster.explain(property));
        format!(
            "Round {round}: {}.",
            if clauses.is_empty() { "no block".into() } else { clauses.join("; ") }
        )
    };
    let steps = plans.iter().map(step).collect();
    Story { opening, steps, loop_from: None, violation }
}
