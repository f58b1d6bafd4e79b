//! The blocks that a Byzantine leader can build, enumerated from what a header can hold.

use quorate_core::two_chain::Claim;
use quorate_spec::NodeSet;

use super::{Cluster, Forged, Keys, Label};

/// Its valid blocks for this round on the `depth` newest parents and on the newest certified one,
/// addressed to nobody. A TC for the round before is tried blind, as its timeouts are yet to come.
pub(super) fn blocks(cluster: &Cluster<impl Keys>, round: u32, depth: usize) -> Vec<Forged> {
    let Cluster { testnet, pool, .. } = cluster;
    if !testnet.roles.byzantine.contains(testnet.leader(round)) {
        return Vec::new();
    }
    let earlier = || pool.newest().filter(|known| known.label.round < round);
    let mut parents: Vec<_> =
        earlier().take(depth).chain(earlier().find(|known| known.certified)).collect();
    parents.sort_by_key(|known| known.label);
    parents.dedup_by_key(|known| known.label);

    let mut forged = Vec::new();
    for parent in parents {
        let label = parent.label;
        let mut add = |qc: Option<Label>, tc| {
            forged.push(Forged {
                round,
                parent: label,
                qc,
                tc,
                to: NodeSet::EMPTY,
                votes_to: NodeSet::EMPTY,
            })
        };
        if parent.certified {
            let claim = Claim { round: testnet.absolute(label.round), block: parent.block.id() };
            let skipped = (label.round + 1..round).rev();
            let newest_tc =
                skipped.clone().take(40).find(|&one| pool.usable_tc(testnet, one, claim).is_some());
            add(Some(label), None);
            newest_tc
                .into_iter()
                .chain(skipped.take(1).filter(|one| Some(*one) != newest_tc))
                .for_each(|tc| add(Some(label), Some(tc)));
        }
        let carried = parent.block.header().qc().and_then(|qc| pool.get(qc.block));
        if let Some(carried) = carried.filter(|known| known.label.round + 2 == round) {
            add(Some(carried.label), None);
        }
        if !testnet.rules.no_unstick && label.round + testnet.bounds.unstick_gap <= round {
            add(None, None);
        }
    }
    forged
}
