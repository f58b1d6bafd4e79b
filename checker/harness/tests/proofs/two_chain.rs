use std::sync::Arc;

use itertools::Itertools;
use quorate_core::two_chain::{Block, BlockId, Output, Rules, Signing, Statement};
use quorate_harness::{
    SymbolicKeys,
    network::Event,
    two_chain::{Testnet, TwoChain},
};
use quorate_prover::{Execution, Interpretation, logic::Sort, proofs};
use quorate_spec::NodeSet;
use serde_json::json;

use super::*;

/// A run is followed until a node signs in this round.
const ROUNDS: usize = 28;

struct Tree<'a> {
    testnet: &'a Testnet<SymbolicKeys>,
    honest: NodeSet,
    /// The genesis first.
    blocks: Vec<Arc<Block>>,
}

impl Tree<'_> {
    fn place(&self, id: BlockId) -> Option<usize> {
        self.blocks.iter().position(|block| block.id() == id)
    }

    fn parent(&self, block: usize) -> Option<usize> {
        self.place(self.blocks[block].header().previous)
    }

    fn base(&self, block: usize) -> Option<usize> {
        self.place(self.blocks[block].header().qc()?.block)
    }

    fn round(&self, absolute: u32) -> usize {
        self.testnet.relative(absolute) as usize
    }
}

impl Interpretation for Tree<'_> {
    fn count(&self, Sort(sort): Sort) -> usize {
        match sort {
            "Node" => 4,
            "Quorum" => sets_of(3).len(),
            "Block" => self.blocks.len(),
            _ => ROUNDS,
        }
    }

    fn value(&self, name: &str, block: Option<usize>) -> usize {
        let Some(block) = block.map(|block| &self.blocks[block]) else { return 0 };
        match name {
            "round_of" => self.testnet.round_of(block) as usize,
            "qc_round_of" => block.header().qc().map_or(0, |qc| self.round(qc.round)),
            _ => block.header().tcs().next().map_or(0, |tc| self.round(tc.round)),
        }
    }

    fn holds(&self, name: &str, row: &[usize]) -> bool {
        match (name, row) {
            ("honest", &[node]) => self.honest.contains(node as u8),
            ("member", &[node, quorum]) => sets_of(3)[quorum] >> node & 1 == 1,
            ("parent_of", &[parent, child]) => self.parent(child) == Some(parent),
            ("leads_to", &[from, to]) => {
                std::iter::successors(Some(to), |one| self.parent(*one)).contains(&from)
            }
            ("carries", &[block, base]) => self.base(block) == Some(base),
            ("has_qc", &[block]) => self.base(block).is_some(),
            ("has_tc", &[block]) => self.blocks[block].header().tcs().next().is_some(),
            ("is_quiet", &[block]) => self.blocks[block].header().is_quiet(),
            _ => unreachable!("{name}"),
        }
    }
}

fn vote(
    execution: &mut Execution<Tree>,
    tree: &Tree,
    node: usize,
    block: usize,
) -> Result<(), String> {
    let (lock, tc) = (value_of(execution, "lock", node), tree.blocks[block].header().tcs().next());
    let claim = tc.into_iter().flat_map(|tc| &tc.votes).map(|vote| tree.round(vote.1.round)).max();
    let given = [
        ("node", node),
        ("block", block),
        ("parent", tree.parent(block).unwrap()),
        ("last", value_of(execution, "last_round", node)),
        ("locked", lock),
        ("new_lock", lock.max(tree.value("qc_round_of", Some(block)))),
        ("claim", claim.unwrap_or(0)),
    ];
    must(execution, "vote", &given)?;
    must(execution, "write", &[("node", node)])?;
    execution.take("certify", &[("block", block)]).map(drop)
}

/// Returns the kinds of step that the run had.
fn follow(off: &[&str], settings: Value, seed: u64) -> Result<Vec<&'static str>, String> {
    let run = simulated(TwoChain, settings, off, seed, ROUNDS + 1);
    let (network, mut kinds) = (run.network(), Vec::new());
    let testnet = &*network.world.testnet;
    let early = network.world.pool.newest().map(|known| Arc::clone(&known.block));
    let is_voted = |block: &Arc<Block>| {
        let names =
            |output: &Output| matches!(output, Output::Approve(own) if own.id() == block.id());
        network.honest_steps().flat_map(|(_, entry)| entry.outputs()).any(names)
    };
    let mut blocks = vec![Arc::clone(&testnet.common)];
    for block in
        early.filter(|block| (1..ROUNDS as u32).contains(&testnet.round_of(block))).filter(is_voted)
    {
        let branch = std::iter::successors(Some(block), |one| {
            Some(Arc::clone(&network.world.pool.get(one.header().previous)?.block))
        });
        blocks.extend(branch.filter(|one| testnet.round_of(one) > 0));
    }
    let blocks = blocks.into_iter().unique_by(|block| block.id()).collect();
    let (tree, proof) =
        (Tree { testnet, honest: network.honest, blocks }, proofs::two_chain(Rules::HARDENED));
    let mut execution = Execution::new(&proof, &tree)?;
    for (node, entry) in network.honest_steps() {
        if let Event::Restart { .. } = entry.event {
            must(&mut execution, "crash", &[("node", node)])?;
            kinds.push("crash");
        }
        for output in entry.outputs() {
            match output {
                Output::Sign {
                    signing:
                        Signing::Statement(
                            Statement::Vote { round, .. } | Statement::Timeout { round, .. },
                        ),
                    ..
                } if tree.round(*round) >= ROUNDS => return Ok(kinds),
                Output::Sign {
                    signing: Signing::Statement(Statement::Vote { block, .. }), ..
                } => {
                    let block = tree.place(*block).unwrap();
                    vote(&mut execution, &tree, node, block)?;
                    kinds.extend(
                        ["has_tc", "is_quiet"]
                            .into_iter()
                            .filter(|kind| tree.holds(kind, &[block])),
                    );
                    kinds.extend(match tree.base(block) {
                        None => Some("unstick"),
                        base => (base != tree.parent(block)).then_some("late"),
                    });
                }
                &Output::Sign {
                    signing:
                        Signing::Statement(Statement::Timeout { round: round @ 1.., claim, .. }),
                    ..
                } => {
                    let [round, claim] = [round, claim.round].map(|one| tree.round(one));
                    must(
                        &mut execution,
                        "time_out",
                        &[("node", node), ("round", round), ("claim", claim)],
                    )?;
                    must(&mut execution, "write", &[("node", node)])?;
                }
                Output::Final { block, .. } => {
                    kinds.extend(
                        tree.place(block.id())
                            .filter(|block| has(&execution, "certified", &[*block]))
                            .map(|_| "final"),
                    );
                }
                _ => {}
            }
        }
    }
    Ok(kinds)
}

fn settings(delay_ms: u32) -> Value {
    json!({"nodes": 4, "byzantine": 1, "rounds": 20, "restarts": 6, "unstick_gap": 4, "jump_rounds": 0, "delay_ms": delay_ms})
}

#[test]
fn real_nodes_take_only_the_steps_of_the_proof() {
    let stormy = [50, 50, 50, 50, 450, 450].map(settings);
    let slow = json!({"nodes": 4, "byzantine": 0, "rounds": 1, "restarts": 0, "delay_ms": 1_100});
    let runs = stormy.into_iter().chain([slow]).zip(0..);
    let kinds = runs.flat_map(|(settings, seed)| follow(&[], settings, seed).unwrap());
    assert_eq!(kinds.sorted().dedup().join(" "), "crash final has_tc is_quiet late unstick");
}

#[test]
fn nodes_without_the_lock_take_a_step_that_the_proof_lacks() {
    let fault = (0..40).find_map(|seed| follow(&["durable_lock"], settings(50), seed).err());
    assert!(fault.unwrap().starts_with("the proof has no step"));
}
