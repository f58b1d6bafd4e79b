//! A node that lacks blocks, beside a peer that has them.

use std::{collections::VecDeque, iter::successors, sync::Arc};

use quorate_core::{Machine, Millis, two_chain::*};

use crate::kit::*;

const NOW: u32 = 2_000;

/// Answers the node's requests from this chain until it asks no more, with no time passing but one
/// late point. Returns how many there were.
fn serve(node: &mut Node, chain: &[Arc<Block>], batch: usize) -> usize {
    let tip = &chain[chain.len() - 1];
    let mut outputs = VecDeque::from(hear(node, NOW, blocks(&[tip])));
    let (mut requests, mut tick) = (0, Some(Input::Tick));
    let late = Millis::from(NOW) * 1_000 + 400;
    loop {
        match outputs.pop_front() {
            Some(Output::Send { message: Message::Request { final_height, .. }, .. }) => {
                let above = chain.iter().filter(|block| block.id().height() > final_height);
                outputs.extend(hear(node, NOW, Message::page(above.take(batch))));
                requests += 1;
            }
            Some(_) => {}
            None => match tick.take() {
                Some(tick) => outputs.extend(node.step(late, tick)),
                None => return requests,
            },
        }
    }
}

/// Every other round is skipped, so there is no 2-chain.
fn slow_chain(root: &Block, first_round: u32, length: usize) -> Vec<Arc<Block>> {
    let next = |parent: &Arc<Block>| Some(child(parent, parent.header().timestamp + 2));
    successors(Some(child(root, first_round)), next).take(length).collect()
}

#[test]
fn a_node_catches_up_with_pages_of_any_size() {
    let root = block(id(9), 200, Vec::new());
    let blocks = slow_chain(&root, 202, 169);
    for (batch, requests) in [(1, 169), (2, 85), (128, 2), (169, 1)] {
        let mut node = observer(chain(), Rules::HARDENED, &root);
        assert_eq!(serve(&mut node, &blocks, batch), requests);
        assert_eq!((node.head(), node.last_final()), (&blocks[168], &root));
    }
}

#[test]
fn a_node_on_a_longer_side_branch_finds_where_the_chains_part() {
    let root = block(id(9), 200, Vec::new());
    let wanted = slow_chain(&root, 202, 40);
    let side = slow_chain(&wanted[4], 213, 20);
    let mut node = observer(chain(), Rules::HARDENED, &root);
    hear(&mut node, NOW, Message::Blocks([&wanted[..5], &side].concat()));
    serve(&mut node, &wanted, 1);
    assert_eq!(node.head(), &wanted[39]);
}

/// Five blocks of round 204, and on the fifth a child with no QC and a grandchild with one.
fn twins(root: &Block) -> ([Arc<Block>; 5], [Arc<Block>; 2]) {
    let qc = Extension::Qc(qc(root));
    let twins = [1, 2, 3, 4, 5]
        .map(|version| block(root.id(), 204, vec![Extension::Version(version), qc.clone()]));
    let unstick = block(twins[4].id(), 300, Vec::new());
    let last = child(&unstick, 301);
    (twins, [unstick, last])
}

#[test]
fn a_fifth_twin_is_fetched_page_by_page() {
    let root = block(id(9), 203, Vec::new());
    let (twins, later) = twins(&root);
    let mut node = observer(chain(), Rules::HARDENED, &root);
    twins.iter().for_each(|twin| drop(hear(&mut node, NOW, blocks(&[twin]))));
    assert_eq!(node.footprint().blocks, 1 + 4);
    serve(&mut node, &[&twins[4..], &later].concat(), 1);
    assert_eq!(node.head(), &later[1]);
}

#[test]
fn a_restart_keeps_every_stored_twin() {
    let root = block(id(9), 203, Vec::new());
    let (twins, later) = twins(&root);
    let record =
        serde_json::json!({"version": "1", "round": 301, "block": null, "lock": qc(&later[0])});
    let setup =
        Setup { roots: Roots::CheckedByHost, ..Setup::new(Arc::new(chain()), Some(name(0))) };
    let sixth = block(root.id(), 204, vec![Extension::Qc(qc(&root))]);
    for (ticks, is_kept) in [(2, true), (3, false)] {
        let record = serde_json::from_value(record.clone()).unwrap();
        let mut node = Node::new(setup.clone(), Ed25519, record, Arc::clone(&root)).unwrap();
        (0..ticks).for_each(|_| drop(node.step(Millis::from(NOW) * 1_000, Input::Tick)));
        twins
            .iter()
            .chain([&sixth])
            .chain(&later)
            .for_each(|one| drop(hear(&mut node, NOW, blocks(&[one]))));
        assert_eq!(node.head() == &later[1], is_kept);
    }
}

#[test]
fn a_peer_gets_four_answers_in_a_round_and_more_only_for_new_heights() {
    let root = block(id(99), 200, Vec::new());
    let answers = |heights: &mut dyn Iterator<Item = u32>| {
        let mut node = observer(chain(), Rules::HARDENED, &root);
        let request = |final_height| Message::Request { block: root.id(), final_height };
        let outputs = heights.flat_map(|height| hear(&mut node, NOW, request(height)));
        outputs.filter(|output| matches!(output, Output::Serve { .. })).count()
    };
    assert_eq!([answers(&mut [7; 50].into_iter()), answers(&mut (0..50))], [4, 32]);
}
