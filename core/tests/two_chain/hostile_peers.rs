//! Validly signed messages that no honest peer would send.

use std::sync::Arc;

use quorate_core::{RuleSet, two_chain::*};

use crate::kit::*;

#[test]
fn a_far_future_block_does_not_hide_behind_an_old_one() {
    let root = block(id(9), 200, Vec::new());
    for (name, rules) in Rules::PRESETS {
        let mut node = observer(chain(), *rules, &root);
        for round in 1_000..1_020 {
            let outputs = hear(&mut node, 201, blocks(&[&child(&root, round), &root]));
            assert!(outputs.contains(&Output::Refused(Refusal::OutOfWindow)), "{name}");
        }
        assert_eq!((node.head(), node.footprint().blocks), (&root, 1), "{name}");
    }
}

#[test]
fn branches_of_unstick_blocks_do_not_multiply_in_a_stall() {
    let root = block(id(9), 200, Vec::new());
    let mut node = observer(Chain { unstick_seconds: 4, ..chain() }, Rules::HARDENED, &root);
    // One validator leads all these rounds.
    let branch = |length: u32, version: u32| {
        let extend = |parent: &mut BlockId, lap| {
            let next = block(*parent, 200 + 4 * lap, vec![Extension::Version(version)]);
            *parent = next.id();
            Some(next)
        };
        (1..=length).scan(root.id(), extend).collect::<Vec<Arc<Block>>>()
    };
    for version in 0..4 * 12 {
        hear(&mut node, 300, Message::Blocks(branch(1 + version / 4, version)));
    }
    assert_eq!(node.footprint().blocks, 1 + 4 * (1 + 2 + 3 + 4 + 5));

    let certified = branch(12, 99);
    let tip = child(&certified[11], 249);
    hear(&mut node, 300, Message::Blocks([certified, vec![Arc::clone(&tip)]].concat()));
    assert_eq!(node.head(), &tip, "a branch that leads to a QC is always taken");
}

#[test]
fn a_leader_survives_a_qc_of_the_last_round_of_time() {
    let root = block(id(9), 200, Vec::new());
    let (chain, name) = (Arc::new(chain()), Some(name(2)));
    let setup =
        Setup { chain, rules: Rules::HARDENED, name, backoff_cap: 8, roots: Roots::CheckedByHost };
    let mut leader = Node::new(setup, Ed25519, Record::default(), Arc::clone(&root)).unwrap();
    let head = child(&root, 201);
    let misdated = qc_by(Claim { round: u32::MAX, block: head.id() }, &[0, 1, 3]);
    hear(&mut leader, 202, Message::Qc(misdated));
    hear(&mut leader, 202, blocks(&[&head]));
    assert_eq!(leader.head(), &head);
}

#[test]
fn a_vote_that_is_known_vouches_for_no_other_signature_in_a_qc() {
    use crate::kit::*;
    let anchor = block(BlockId::ZERO, ANCHOR, Vec::new());
    let [first, twin] =
        [Vec::new(), vec![Extension::Empty]].map(|of| block(anchor.id(), ANCHOR + 1, of));
    let rejects = |qc: Qc| {
        let mut node = observer(chain(), Rules::HARDENED, &anchor);
        for one in [&first, &twin] {
            hear(&mut node, ANCHOR + 1, blocks(&[one]));
        }
        for (voter, signature) in crate::kit::qc(&first).signatures {
            let (block, round) = (first.id(), ANCHOR + 1);
            let vote = Vote { height: block.height(), block, round, voter, signature };
            hear(&mut node, round, Message::Vote(vote));
        }
        let child = block(qc.block, ANCHOR + 2, vec![Extension::Qc(qc)]);
        let rejected = Output::Rejected { block: child.id(), reason: Rejection::BadQcSignature };
        hear(&mut node, ANCHOR + 2, blocks(&[&child])).contains(&rejected)
    };
    let mut spoiled = qc(&first);
    spoiled.signatures[1].1.0[0] ^= 1;
    assert!(!rejects(qc(&first)));
    assert!(rejects(spoiled));
    assert!(rejects(Qc { block: twin.id(), ..qc(&first) }));
}
