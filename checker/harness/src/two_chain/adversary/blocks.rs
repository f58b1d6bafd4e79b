//! The blocks that a Byzantine leader can build, enumerated from what a header can hold.

use quorate_spec::NodeSet;

use crate::two_chain::{Forged, Keys, Known, Label, World};

/// Its valid blocks for this round on the `depth` newest parents and on the newest certified one,
/// addressed to nobody. A TC for the round before is tried blind, as its timeouts are yet to come.
pub(in crate::two_chain) fn blocks(
    world: &World<impl Keys>,
    round: u32,
    depth: usize,
) -> Vec<Forged> {
    let pool = &world.pool;
    let earlier = || pool.newest().filter(|known| known.label.round < round);
    let mut parents: Vec<_> =
        earlier().take(depth).chain(earlier().find(|known| known.certified)).collect();
    parents.sort_by_key(|known| known.label);
    parents.dedup_by_key(|known| known.label);

    let mut forged = Vec::new();
    for parent in parents {
        let (label, testnet) = (parent.label, world.epoch(parent.block.header().epoch()));
        if !testnet.roles.byzantine.contains(testnet.leader(round)) {
            continue;
        }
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
            let claim = testnet.claim(&parent.block);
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
        let old_rules = testnet.bounds.old_rules().ok().flatten().unwrap_or(testnet.rules);
        if !(testnet.rules.no_unstick && old_rules.no_unstick)
            && label.round + testnet.bounds.unstick_gap <= round
        {
            add(None, None);
        }
    }
    forged
}

/// The newest blocks that name a set whose leader for this round is Byzantine. It can build the
/// next epoch's first block on any of them, final or not.
pub(super) fn openings(world: &World<impl Keys>, round: u32) -> Vec<Label> {
    let naming =
        world.pool.newest().take(12).filter(|known| known.block.header().next_set().is_some());
    let is_led = |known: &&Known| {
        let next = world.epoch(Some(known.block.id()));
        known.label.round < round && next.roles.byzantine.contains(next.leader(round))
    };
    naming.filter(is_led).map(|known| known.label).collect()
}
