use itertools::Itertools;
use quorate_core::height_sync::{BlockRef, CourierInput, HostInput, PartyInput, Rules, Section};
use quorate_harness::{
    height_sync::{HeightSync, Keys},
    network::Event,
};
use quorate_prover::{Execution, Interpretation, logic::Sort, proofs};
use quorate_spec::NodeSet;
use serde_json::json;

use super::*;

/// It follows the four hosts.
const COURIER: usize = 4;
const HEIGHTS: usize = 64;

struct Claims {
    honest: NodeSet,
    blocks: Vec<BlockRef>,
}

impl Interpretation for Claims {
    fn count(&self, Sort(sort): Sort) -> usize {
        match sort {
            "Node" => 4,
            "Party" => 5,
            "Quorum" => sets_of(3).len(),
            "Block" => self.blocks.len(),
            _ => HEIGHTS,
        }
    }

    fn value(&self, _: &str, block: Option<usize>) -> usize {
        self.blocks[block.unwrap()].height as usize
    }

    fn holds(&self, name: &str, row: &[usize]) -> bool {
        match (name, row) {
            ("honest", &[node]) => self.honest.contains(node as u8),
            ("member", &[node, quorum]) => sets_of(3)[quorum] >> node & 1 == 1,
            ("is_courier", &[party]) => party == COURIER,
            ("is_false", &[block]) => {
                self.blocks[block].hash != Keys::Symbolic.hash(self.blocks[block].height)
            }
            _ => unreachable!("{name}"),
        }
    }
}

/// Counting a vote is no output, so the proof counts each claim that it may. What the parties
/// confirm in the end must follow from those. Returns how many have confirmed a block.
fn follow(off: &[&str], settings: Value, seed: u64) -> Result<usize, String> {
    let rounds = 2 + seed as usize % 5;
    let run = simulated(HeightSync, settings, off, seed, rounds);
    let network = run.network();
    let named = |section: &Section| {
        let node = (0..4).find(|node| Keys::Symbolic.address(*node) == section.originator)?;
        Some((usize::from(node), section.block().filter(|block| block.height < HEIGHTS as u64)?))
    };
    let claims = network.honest_steps().filter_map(|(party, entry)| {
        let Event::Step { input, outputs } = &entry.event else { return None };
        let (is_own, section) = match (input, &outputs[..]) {
            (
                PartyInput::Host(HostInput::Signed { .. }),
                [.., quorate_core::height_sync::Output::Respond { section, .. }],
            ) => (true, section),
            (PartyInput::Host(HostInput::Request(request)), _) => (false, &request.section),
            (PartyInput::Courier(CourierInput::Response { section, .. }), _) => (false, section),
            _ => return None,
        };
        Some((party, is_own, named(section.as_ref()?)?))
    });
    let claims = claims.collect_vec();
    let blocks = claims.iter().map(|(.., (_, block))| block.clone()).unique().collect();
    let (world, proof) =
        (Claims { honest: network.honest, blocks }, proofs::height_sync(Rules::HARDENED));
    let place = |block: &BlockRef| world.blocks.iter().position(|own| own == block).unwrap();
    let mut execution = Execution::new(&proof, &world)?;
    for (party, is_own, (node, block)) in &claims {
        let (party, node, block) = (*party, *node, place(block));
        if *is_own && !has(&execution, "signed", &[node, block]) {
            must(&mut execution, "sign", &[("node", node), ("block", block)])?;
        }
        if !has(&execution, "counts", &[party, node, block]) {
            execution.take("count", &[("party", party), ("node", node), ("block", block)])?;
        }
    }
    let mut confirming = 0;
    for (party, member) in network.honest_members() {
        let now = network.part(party).last().map_or(0, |entry| entry.at);
        if let Some(block) = member.host.machine.confirmed_block(now) {
            must(&mut execution, "confirm", &[("party", party.into()), ("block", place(&block))])?;
            confirming += 1;
        }
    }
    Ok(confirming)
}

fn settings(byzantine_courier: bool) -> Value {
    json!({"nodes": 4, "rounds": 6, "byzantine_courier": byzantine_courier})
}

#[test]
fn real_parties_confirm_only_what_the_proof_does() {
    for byzantine_courier in [false, true] {
        let confirming: usize =
            (0..20).map(|seed| follow(&[], settings(byzantine_courier), seed).unwrap()).sum();
        assert!(confirming >= 6, "{confirming}");
    }
}

#[test]
fn hosts_that_count_unsigned_votes_confirm_what_the_proof_does_not() {
    let fault = (0..100).find_map(|seed| follow(&["signed_votes"], settings(true), seed).err());
    assert!(fault.unwrap().starts_with("the proof has no step `confirm`"));
}
