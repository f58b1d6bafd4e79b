use std::ops::RangeInclusive;

use proptest::{collection::vec, prelude::*};
use quorate_core::{
    Machine,
    bytes::Hash,
    ed25519::Signature,
    signature_session::{
        BlockId, Rules, Shard, Validator,
        catch_up::{CatchUp, Input, Output, Setup},
        frame::{Frame, Proven},
        proof::{ProofEntry, ProofSignatures, Subset, short_id},
    },
};

use crate::{PAUSE, Symbolic, VALID, key, seeded, size};

fn subset() -> Subset {
    let validator = |member| Validator { public_key: key(member), weight: 1, adnl_addr: None };
    Subset { validators: (0..4).map(validator).collect(), nonce: 0 }
}

fn machine(height: u32) -> CatchUp<Symbolic> {
    let setup =
        Setup { public_key: key(1), subset: subset(), rules: Rules::HARDENED, pause: PAUSE };
    CatchUp::new(setup, height, Symbolic)
}

fn proven(seqno: u32) -> Proven {
    let (shard, hash, set_hash) = (Shard::MASTERCHAIN, Hash([7; 32]), subset().short_hash());
    let entry = |member| ProofEntry { signer: short_id(&key(member)), signature: VALID };
    let entries = (0..3).map(entry).collect();
    Proven {
        block: BlockId { shard, seqno, root_hash: hash, file_hash: hash },
        proof: ProofSignatures { set_hash, catchain_seqno: 1, count: 3, weight: 3, entries },
    }
}

fn fetch(peer: u8, seqno: u32) -> Output {
    Output::Send { to: key(peer), frame: Frame::Fetch { seqno } }
}

/// Member 2's blocks, to a host that accepts all. Returns the seqnos applied, and what follows.
fn give(node: &mut CatchUp<Symbolic>, now: u64, blocks: Vec<Proven>) -> (Vec<u32>, Vec<Output>) {
    let (mut applied, mut outputs) =
        (vec![], node.step(now, Input::Blocks { from: key(2), blocks }));
    while let [Output::Apply(proven)] = &outputs[..] {
        applied.push(proven.block.seqno);
        outputs = node.step(now, Input::Applied { accepted: true });
    }
    (applied, outputs)
}

#[test]
fn peers_are_asked_in_turn_while_nothing_becomes_final() {
    let mut node = machine(5);
    for (now, peer) in [(0, 3), (300, 0), (600, 2), (900, 3)] {
        assert_eq!(node.step(now, Input::Tick), [fetch(peer, 6), Output::SetTimer(now + 300)]);
        assert_eq!(node.step(now + 299, Input::Tick), [Output::SetTimer(now + 300)]);
    }
    let set_back = node.clone().step(100, Input::Tick);
    assert_eq!(set_back, [Output::SetTimer(400)], "no pause is longer for a clock that goes back");
    assert_eq!(node.step(1_199, Input::Certified(6)), [Output::SetTimer(1_499)]);
    assert_eq!(node.step(1_499, Input::Tick)[0], fetch(0, 7));
}

#[test]
fn at_most_a_batch_of_final_blocks_is_served() {
    let served = |height, seqno| machine(height).step(0, Input::Fetch { from: key(0), seqno });
    let serve = |seqnos: RangeInclusive<u32>| [Output::Serve { to: key(0), seqnos }];
    assert_eq!(served(40, 0), serve(1..=32));
    assert_eq!(served(40, 38), serve(38..=40));
    assert_eq!(served(u32::MAX, u32::MAX), serve(u32::MAX..=u32::MAX));
    assert_eq!([served(40, 41), served(0, 0)], [[], []]);
}

#[test]
fn the_new_blocks_of_a_batch_are_applied_and_their_sender_is_asked_for_more() {
    let (applied, then) = give(&mut machine(2), 10, (1..=40).map(proven).collect());
    assert_eq!(applied, Vec::from_iter(3..=32));
    assert_eq!(then, [fetch(2, 33), Output::SetTimer(310)]);
}

#[test]
fn a_bad_block_ends_its_batch() {
    let spoilers: [fn(&mut Proven); 4] = [
        |bad| bad.proof.entries[0].signature = Signature([0; 64]),
        |bad| bad.proof.weight = 4,
        |bad| bad.block.shard = Shard::new(0, 1 << 63),
        |bad| bad.block.seqno = 3,
    ];
    for spoil in spoilers {
        let mut blocks = vec![proven(1), proven(2), proven(2)];
        spoil(&mut blocks[1]);
        assert_eq!(give(&mut machine(0), 0, blocks).0, [1]);
    }
}

#[test]
fn a_block_that_the_host_refuses_is_asked_of_the_next_peer() {
    let mut node = machine(0);
    let blocks = Input::Blocks { from: key(2), blocks: vec![proven(1), proven(2)] };
    assert_eq!(node.step(0, blocks.clone()), [Output::Apply(proven(1))]);
    assert_eq!(node.step(0, blocks), []);
    assert_eq!(node.step(0, Input::Applied { accepted: false }), []);
    assert_eq!(node.step(0, Input::Tick)[0], fetch(3, 1));
}

#[test]
fn a_peer_that_gives_one_block_at_a_time_does_not_keep_the_others_from_being_asked() {
    let mut node = machine(0);
    let others_are_asked = |seqno: &u32| {
        let now = u64::from(*seqno) * (PAUSE - 1);
        give(&mut node, now, vec![proven(*seqno)]);
        node.step(now, Input::Tick).contains(&fetch(3, seqno + 1))
    };
    assert_eq!((1..100).find(others_are_asked), Some(6));
}

fn input() -> impl Strategy<Value = Input> {
    let seqno = || prop_oneof![9 => 0..4_u32, 1 => Just(u32::MAX)];
    let block =
        (seqno(), prop_oneof![20 => Just(3), 1 => 0..400_usize]).prop_map(|(seqno, count)| {
            let mut block = proven(seqno);
            block.proof.entries.resize(count, block.proof.entries[0]);
            block
        });
    prop_oneof![
        Just(Input::Tick),
        seqno().prop_map(Input::Certified),
        any::<bool>().prop_map(|accepted| Input::Applied { accepted }),
        (any::<u8>(), seqno()).prop_map(|(from, seqno)| Input::Fetch { from: key(from), seqno }),
        (any::<u8>(), vec(block, 0..100))
            .prop_map(|(from, blocks)| Input::Blocks { from: key(from), blocks }),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_input_makes_it_hold_more_than_a_batch(inputs in vec(input(), 0..30)) {
        let mut node = machine(0);
        let most = size(&node) + 33 * size(&proven(u32::MAX));
        for (input, turn) in inputs.into_iter().zip(0..) {
            prop_assert!(node.step(turn * 100, input).len() <= 2);
            prop_assert!(size(&node) <= most);
        }
    }
}

#[cfg(feature = "json")]
#[test]
fn what_one_node_sends_is_another_nodes_input() {
    use quorate_core::{Driven, Duty, Peer, To};
    let Duty::Send(to, bytes) = CatchUp::<Symbolic>::duty(&fetch(2, 6)) else { panic!() };
    assert_eq!(to, To::Key(key(2).0));
    let received = |bytes: &[u8]| machine(0).received(Peer { number: 0, key: key(3).0 }, bytes);
    assert_eq!(received(&bytes), Some(Input::Fetch { from: key(3), seqno: 6 }));
    let blocks = vec![proven(1)];
    let frame = serde_json::to_vec(&Frame::Blocks(blocks.clone())).unwrap();
    assert_eq!(received(&frame), Some(Input::Blocks { from: key(3), blocks }));
    assert_eq!(received(br#"{"request": {"seqno": 1, "bytes": ""}}"#), None);
}
