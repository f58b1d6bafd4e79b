use std::collections::BTreeSet;

use itertools::Itertools;
use quorate_core::spine::{Header, KeyAction, KeyChange, Output, Phase, Rules};
use quorate_harness::{network::Event, spine::Spine};
use quorate_prover::{Execution, Interpretation, logic::Sort, proofs};
use quorate_spec::NodeSet;
use serde_json::json;

use super::*;

/// Four seats, and the key that replaces one of them.
const NODES: usize = 5;

struct Tree {
    honest: NodeSet,
    /// With their heights. The genesis is block 0, and is not among them.
    headers: Vec<(u32, Header)>,
    /// As bits: the first signer list, and the one after the key change.
    lists: [usize; 2],
    /// The blocks that have the key change.
    changing: BTreeSet<usize>,
}

impl Tree {
    fn place(&self, header: &Header) -> usize {
        1 + self.headers.iter().position(|(_, own)| own == header).unwrap()
    }

    fn parent(&self, block: usize) -> Option<usize> {
        let previous = self.headers[block.checked_sub(1)?].1.previous;
        Some(
            self.headers
                .iter()
                .position(|(_, own)| own.digest() == previous)
                .map_or(0, |at| at + 1),
        )
    }

    fn branch(&self, tip: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(tip), |one| self.parent(*one))
    }
}

impl Interpretation for Tree {
    fn count(&self, Sort(sort): Sort) -> usize {
        match sort {
            "Node" => NODES,
            "Quorum" => 1 << NODES,
            "Block" => self.headers.len() + 1,
            _ => self.headers.iter().map(|(height, _)| *height as usize).max().unwrap_or(0) + 2,
        }
    }

    fn value(&self, _: &str, block: Option<usize>) -> usize {
        block.and_then(|block| block.checked_sub(1)).map_or(0, |at| self.headers[at].0 as usize)
    }

    fn holds(&self, name: &str, row: &[usize]) -> bool {
        match (name, row) {
            ("honest", &[node]) => self.honest.contains(node as u8),
            ("member", &[node, quorum]) => quorum >> node & 1 == 1,
            ("parent_of", &[parent, child]) => self.parent(child) == Some(parent),
            ("leads_to", &[from, to]) => self.branch(to).contains(&from),
            ("bar_of", &[quorum, block]) => {
                let list = self.lists
                    [usize::from(self.branch(block).any(|one| self.changing.contains(&one)))];
                quorum & !list == 0 && quorum.count_ones() >= 3
            }
            _ => unreachable!("{name}"),
        }
    }
}

/// Returns the blocks that were stored after the key change.
fn follow(off: &[&str], seed: u64) -> Result<usize, String> {
    let run = simulated(
        Spine,
        json!({"nodes": 4, "byzantine": 1, "floor": 3, "heights": 3}),
        off,
        seed,
        100,
    );
    let network = run.network();
    let outputs = || network.honest_steps().flat_map(|(_, entry)| entry.outputs());
    let headers = outputs().filter_map(|output| match output {
        Output::Sign { request, .. } if request.ballot.phase == Phase::Cosign => {
            Some((request.ballot.height, request.ballot.header))
        }
        Output::Store { block, .. } => Some((block.candidate.height, block.candidate.header)),
        _ => None,
    });
    let mut tree = Tree {
        honest: network.honest,
        headers: headers.unique().collect(),
        lists: [(1 << NODES) - 1; 2],
        changing: BTreeSet::new(),
    };
    for output in outputs() {
        let Output::Store { block, .. } = output else { continue };
        for KeyChange { key, action, .. } in &block.candidate.payload.key_changes {
            let node =
                (0..NODES).find(|node| network.world.peer(*node as u8).key == key.0).unwrap();
            tree.lists[usize::from(*action == KeyAction::Remove)] &= !(1 << node);
            tree.changing.insert(tree.place(&block.candidate.header));
        }
    }
    if tree.changing.is_empty() {
        return Ok(0);
    }
    let proof = proofs::spine(Rules::HARDENED);
    let mut execution = Execution::new(&proof, &tree)?;
    for (node, entry) in network.honest_steps() {
        if let Event::Restart { .. } = entry.event {
            must(&mut execution, "crash", &[("node", node)])?;
        }
        for output in entry.outputs() {
            match output {
                Output::Sign { request, .. } if request.ballot.phase == Phase::Cosign => {
                    let height = request.ballot.height as usize;
                    if value_of(&execution, "height", node) != height {
                        must(&mut execution, "advance", &[("node", node), ("next", height)])?;
                    }
                    must(
                        &mut execution,
                        "cosign",
                        &[("node", node), ("block", tree.place(&request.ballot.header))],
                    )?;
                    must(&mut execution, "write", &[("node", node)])?;
                }
                Output::Store { block, .. }
                    if !has(&execution, "stored", &[tree.place(&block.candidate.header)]) =>
                {
                    must(
                        &mut execution,
                        "store",
                        &[("block", tree.place(&block.candidate.header))],
                    )?;
                }
                _ => {}
            }
        }
    }
    let is_later =
        |row: &&[usize]| tree.branch(row[0]).skip(1).any(|one| tree.changing.contains(&one));
    Ok(execution.rows("stored").filter(is_later).count())
}

#[test]
fn real_seats_take_only_the_steps_of_the_proof() {
    let stored: usize = (0..10).map(|seed| follow(&[], seed).unwrap()).sum();
    assert!(stored >= 20, "{stored}");
}
