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
        id: Hash([42; 32]),
        domains: Domains {
            vote: "ledger/vote".into(),
            timeout: "ledger/timeout".into(),
            bound_timeout: "ledger/bound-timeout".into(),
        },
        validators: (0..5).map(validator).collect(),
        schedule: [3, 3, 0, 4, 1, 0, 2].map(name).into(),
        anchor_time: START,
        anchor_round: 1,
        slot_seconds: 2,
        earlier_slot_seconds: 2,
        binding_time: 0,
        unstick_seconds: 40,
        quorum: None,
    }
}

/// Runs five nodes, with every message going through its bytes. Returns what each host was given.
fn run(rules: Rules) -> [Vec<(Arc<Block>, Arc<FinalityProof>)>; 5] {
    let (chain, anchor) = (Arc::new(own_chain()), kit::block(BlockId::ZERO, START, Vec::new()));
    let mut nodes = [0, 1, 2, 3, 4].map(|index| {
        let setup = Setup { chain: chain.clone(), rules, name: Some(name(index)), backoff_cap: 4 };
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
