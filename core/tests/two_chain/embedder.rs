//! A chain that shares nothing with VIZ's profile.

use std::{collections::VecDeque, sync::Arc};

use quorate_core::{
    Machine, RuleSet,
    bytes::{Bytes, Hash},
    two_chain::*,
};

use crate::kit::{self, judge, name, sign, validator};

const START: u32 = 1_800_000_000;
const ROUNDS: u32 = 12;

fn own_chain() -> Chain {
    Chain {
        domains: Domains {
            vote: "ledger/vote".into(),
            timeout: "ledger/timeout".into(),
            bound_timeout: "ledger/bound-timeout".into(),
        },
        schedule: [3, 3, 0, 4, 1, 0, 2].map(name).into(),
        unstick_seconds: 40,
        ..Chain::new(Hash([42; 32]), (0..5).map(validator).collect(), START, 2)
    }
}

/// Runs five nodes, with every message going through its bytes. Returns what each host was given.
fn run(rules: Rules) -> [Vec<(Arc<Block>, Arc<FinalityProof>)>; 5] {
    let (chain, anchor) = (Arc::new(own_chain()), kit::block(BlockId::ZERO, START, Vec::new()));
    let mut nodes = [0, 1, 2, 3, 4].map(|index| {
        let setup = Setup {
            chain: chain.clone(),
            rules,
            name: Some(name(index)),
            backoff_cap: 4,
            roots: Roots::CheckedByHost,
        };
        Node::new(setup, Ed25519, Record::default(), anchor.clone()).unwrap()
    });
    let mut finals = [const { Vec::new() }; 5];
    let mut timers = [u64::from(START) * 1_000; 5];
    while timers[0] < u64::from(chain.start_of(ROUNDS + 2)) * 1_000 {
        let now = timers[0];
        let mut inputs: VecDeque<_> = (0..5).map(|index| (index, Input::Tick)).collect();
        while let Some((index, input)) = inputs.pop_front() {
            for output in nodes[index].step(now, input) {
                let answer = match output {
                    Output::Broadcast(message) => {
                        let (kind, body) = message.encode();
                        let message = Message::decode(kind, &body, 64).unwrap();
                        let input = Input::Message { from: index as u32, message };
                        inputs
                            .extend((0..5).filter(|to| *to != index).map(|to| (to, input.clone())));
                        continue;
                    }
                    Output::SetTimer { at } => {
                        timers[index] = at;
                        continue;
                    }
                    Output::Final { block, proof } => {
                        finals[index].push((block, proof));
                        continue;
                    }
                    Output::Persist(_) => Input::Persisted { durable: true },
                    Output::Sign { signing, digest } => {
                        if let Signing::Header { .. } = signing {
                            assert_eq!(nodes[index].proposal().map(Header::digest), Some(digest));
                        }
                        Input::Signed { signing, signature: sign(index as u8, digest) }
                    }
                    Output::Build { round, .. } => {
                        let (root, bytes) =
                            (PayloadRoot([round as u8; 20]), Bytes(vec![round as u8]));
                        Input::Built {
                            round,
                            payload: Payload { root, bytes, extensions: Vec::new() },
                        }
                    }
                    Output::Approve(block) => Input::Approved { block: block.id(), approved: true },
                    other => panic!("nothing goes wrong in this network: {other:?}"),
                };
                inputs.push_back((index, answer));
            }
        }
    }
    finals
}

#[test]
fn an_embedders_own_chain_finalises_blocks_whose_proofs_verify() {
    let chain = own_chain();
    let foreign = Chain { domains: kit::chain().domains, ..own_chain() };
    for (_, rules) in Rules::PRESETS {
        let finals = run(*rules);
        // Only `follow_highest_qc` finalises on the last block's QC, before its child comes.
        assert_eq!(finals[0].len() as u32, ROUNDS - 2 + u32::from(rules.follow_highest_qc));
        for ((block, proof), round) in finals[0].iter().zip(2..) {
            let header = block.header();
            assert_eq!((block.id().height(), &block.payload().0), (round, &vec![round as u8]));
            assert_eq!(header.timestamp, START + 2 * (round - 1));
            assert_eq!(header.producer, chain.schedule[round as usize % 7]);
            assert!(proof.verify(&judge(&chain, *rules)).unwrap().contains(block));
            assert_eq!(proof.verify(&judge(&foreign, *rules)), Err(FinalityError::BadQc));
        }
        let ids = finals.map(|all| all.iter().map(|(block, _)| block.id()).collect::<Vec<_>>());
        assert!(ids.iter().all(|own| *own == ids[0]));
    }
}

fn own_observer() -> (Node, Arc<Block>) {
    let chain = Arc::new(Chain::new(Hash([42; 32]), (0..4).map(validator).collect(), START, 1));
    let (genesis, payload) = (chain.genesis(&Ed25519), Payload::new(b"pay Bob".into()));
    let header = Header {
        previous: genesis.id(),
        timestamp: START + 1,
        producer: chain.leader(2),
        payload_root: payload.root,
        extensions: Vec::new(),
    };
    let block = Block::new(header.clone(), sign(2, header.digest()), payload.bytes);
    let node = Node::new(Setup::new(chain, None), Ed25519, Record::default(), genesis);
    (node.unwrap(), Arc::new(block))
}

#[test]
fn by_default_a_swapped_payload_is_refused_and_the_true_one_still_taken() {
    for seconds in [START, START + 1] {
        let (mut node, block) = own_observer();
        let (header, signature) = (block.header().clone(), block.signature().clone());
        let swapped = Arc::new(Block::new(header, signature, Bytes(b"pay Eve".into())));
        let outputs = kit::hear(&mut node, seconds, kit::blocks(&[&swapped]));
        assert!(outputs.contains(&Output::Refused(Refusal::WrongPayload)));
        assert_eq!(node.branch(block.id()), None);
        kit::hear(&mut node, START + 1, kit::blocks(&[&block]));
        assert_eq!(node.branch(block.id()), Some(vec![block]));
        assert_eq!(node.branch(node.last_final().id()), Some(Vec::new()));
    }
}

#[test]
fn a_stored_block_keeps_its_payload() {
    let (_, block) = own_observer();
    assert_eq!(Block::from_bytes(&block.to_bytes(), &Ed25519).as_ref(), Some(&*block));
    assert_eq!(Block::from_bytes(&block.encode(), &Ed25519), None);
    let message = kit::blocks(&[&block]);
    assert_eq!(Message::from_bytes(&message.to_bytes(), &Ed25519), Some(message));
}

#[test]
fn chains_with_other_ids_have_other_first_blocks() {
    let first = |byte| Chain { id: Hash([byte; 32]), ..own_chain() }.genesis(&Ed25519).id();
    assert_ne!(first(1), first(2));
}

#[test]
fn a_chain_needs_a_quorum_of_usable_keys() {
    let start = |broken| {
        let mut chain = own_chain();
        chain.validators.iter_mut().take(broken).for_each(|one| one.key.0.truncate(31));
        let genesis = chain.genesis(&Ed25519);
        Node::new(Setup::new(Arc::new(chain), None), Ed25519, Record::default(), genesis).err()
    };
    assert_eq!((start(1), start(2)), (None, Some(ChainError::BadKeys)));
}

#[test]
fn unpacked_keys_accept_what_ed25519_does() {
    // The identity is a weak key, for which anyone can make this signature.
    let (identity, digest) = (Bytes([&[1][..], &[0; 31]].concat()), Hash([3; 32]));
    let mut chain = own_chain();
    chain.validators[4].key = identity.clone();
    let (unpacked, mut accepted) = (Ed25519Keys::of(&chain), 0);
    let signatures = [
        sign(0, digest).0,
        sign(1, Hash([4; 32])).0,
        [identity.0, vec![0; 32]].concat(),
        Vec::new(),
    ];
    for Validator { key, .. } in &chain.validators {
        assert_eq!(unpacked.is_key(&key.0), Ed25519.is_key(&key.0));
        for signature in &signatures {
            let verdict = unpacked.verify(&key.0, &digest, signature);
            assert_eq!(verdict, Ed25519.verify(&key.0, &digest, signature));
            accepted += u32::from(verdict);
        }
    }
    assert_eq!(accepted, 1);
}
