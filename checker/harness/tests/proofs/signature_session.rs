use itertools::Itertools;
use quorate_core::signature_session::{BlockId, Input, Outcome, Output, Rules};
use quorate_harness::{network::Event, signature_session::SignatureSession};
use quorate_prover::{Execution, Interpretation, logic::Sort, proofs};
use quorate_spec::NodeSet;
use serde_json::json;

use super::*;

struct Candidates {
    honest: NodeSet,
    blocks: Vec<BlockId>,
}

impl Interpretation for Candidates {
    fn count(&self, Sort(sort): Sort) -> usize {
        match sort {
            "Node" => 4,
            "Quorum" => sets_of(3).len(),
            "Block" => self.blocks.len(),
            _ => self.blocks.iter().map(|block| block.seqno as usize + 1).max().unwrap_or(1),
        }
    }

    fn value(&self, _: &str, block: Option<usize>) -> usize {
        self.blocks[block.unwrap()].seqno as usize
    }

    fn holds(&self, name: &str, row: &[usize]) -> bool {
        match (name, row) {
            ("honest", &[node]) => self.honest.contains(node as u8),
            ("member", &[node, quorum]) => sets_of(3)[quorum] >> node & 1 == 1,
            _ => unreachable!("{name}"),
        }
    }
}

/// The proof's memory follows each record that a node asks to write. Returns the kinds of step.
fn follow(off: &[&str], seed: u64) -> Result<Vec<&'static str>, String> {
    let run = simulated(
        SignatureSession,
        json!({"nodes": 4, "byzantine": 1, "heights": 8, "keep": 1, "restarts": 8}),
        off,
        seed,
        100,
    );
    let (network, mut kinds) = (run.network(), Vec::new());
    let blocks =
        network.honest_steps().flat_map(|(_, entry)| entry.outputs()).flat_map(
            |output| match output {
                Output::Persist(record) => record.blocks().collect(),
                Output::Sign { call, .. } => vec![call.block],
                _ => Vec::new(),
            },
        );
    let (world, proof) = (
        Candidates { honest: network.honest, blocks: blocks.unique().collect() },
        proofs::signature_session(Rules::HARDENED),
    );
    let place = |block: BlockId| world.blocks.iter().position(|own| *own == block).unwrap();
    let mut execution = Execution::new(&proof, &world)?;
    for (node, entry) in network.honest_steps() {
        let mut take = |execution: &mut Execution<_>, step, block: Option<usize>| {
            kinds.push(step);
            let node = (step != "certify").then_some(("node", node));
            must(
                execution,
                step,
                &node.into_iter().chain(block.map(|block| ("block", block))).collect_vec(),
            )
        };
        if let Event::Restart { write_lands: true }
        | Event::Step { input: Input::Persisted { durable: true }, .. } = entry.event
        {
            take(&mut execution, "write", None)?;
        }
        if let Event::Restart { .. } = entry.event {
            take(&mut execution, "crash", None)?;
        }
        for output in entry.outputs() {
            match output {
                Output::Persist(record) => {
                    let before = execution
                        .rows("entry")
                        .filter(|row| row[0] == node)
                        .map(|row| row[1])
                        .collect_vec();
                    let after = record.blocks().map(place).collect_vec();
                    for block in after.iter().filter(|block| !before.contains(block)) {
                        take(&mut execution, "sign", Some(*block))?;
                    }
                    for block in before.iter().filter(|block| !after.contains(block)) {
                        take(&mut execution, "prune", Some(*block))?;
                    }
                }
                Output::Sign { call, .. }
                    if !has(&execution, "signed_on_disk", &[node, place(call.block)]) =>
                {
                    // A cancellation may drop the entry before any write has it.
                    if !has(&execution, "signed", &[node, place(call.block)]) {
                        take(&mut execution, "sign", Some(place(call.block)))?;
                        take(&mut execution, "prune", Some(place(call.block)))?;
                    }
                    take(&mut execution, "write", None)?;
                }
                Output::Finished { call, outcome: Outcome::Complete(_) } => {
                    take(&mut execution, "certify", Some(place(call.block)))?
                }
                _ => {}
            }
        }
    }
    Ok(kinds)
}

#[test]
fn real_validators_take_only_the_steps_of_the_proof() {
    let kinds = (0..20).flat_map(|seed| follow(&[], seed).unwrap());
    assert_eq!(kinds.sorted().dedup().join(" "), "certify crash prune sign write");
}

#[test]
fn validators_without_the_record_take_a_step_that_the_proof_lacks() {
    let fault = (0..40).find_map(|seed| follow(&["durable_record"], seed).err());
    assert!(fault.unwrap().starts_with("the proof has no step `sign`"));
}
