//! A chain whose hosts have only JSON.

use std::collections::VecDeque;

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    bytes::{Bytes, Hash},
    json::{self, Machine},
    two_chain::{Chain, Name, Validator},
};
use serde_json::{Value, json};

const START_MS: u64 = 1_800_000_000_000;

fn secret(index: usize) -> SigningKey {
    SigningKey::from_bytes(&[index as u8; 32])
}

fn chain() -> Chain {
    let validator = |index| Validator {
        name: Name::new(&format!("v{index}")).unwrap(),
        key: Bytes(secret(index).verifying_key().to_bytes().into()),
    };
    Chain::new(Hash([1; 32]), (0..4).map(validator).collect(), (START_MS / 1_000) as u32, 1)
}

#[derive(Default)]
struct Host {
    machine: Option<Machine>,
    record: Option<String>,
    approved: Vec<Value>,
    finals: Vec<Value>,
    proof: Value,
}

#[derive(Default)]
struct Network {
    hosts: [Host; 4],
    elapsed: u64,
}

impl Network {
    fn start(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        let node = json!({
            "chain": chain(),
            "scheme": "ed25519",
            "name": format!("v{index}"),
            "last_final": host.finals.last().map(|block| &block["bytes"]),
            "now_ms": START_MS + self.elapsed,
        });
        let config = json!({"protocol": "two-chain", "node": node}).to_string();
        host.machine = Some(Machine::new(&config, host.record.as_deref()).unwrap());
        let restore = json!({"type": "restore", "blocks": host.approved});
        self.give(index, restore);
    }

    fn run(&mut self, seconds: u64) {
        for _ in 0..seconds * 5 {
            self.elapsed += 200;
            (0..4).for_each(|index| self.give(index, json!({"type": "advance", "ms": 200})));
        }
    }

    fn give(&mut self, index: usize, input: Value) {
        let mut inputs = VecDeque::from([(index, input)]);
        while let Some((index, input)) = inputs.pop_front() {
            let host = &mut self.hosts[index];
            let Some(machine) = &mut host.machine else { continue };
            let step = machine.take(input).unwrap();
            assert!(step.wake_in_ms.is_some_and(|ms| ms <= 1_000));
            host.record = step.record.or(host.record.take());
            for output in step.outputs {
                inputs.extend(host.carry_out(index, output));
            }
        }
    }
}

impl Host {
    fn carry_out(&mut self, me: usize, output: Value) -> Vec<(usize, Value)> {
        let (to, block) = (&output["to"], &output["block"]);
        let answer = match output["type"].as_str().unwrap() {
            "send" => {
                let (kind, bytes) = (&output["message_type"], &output["bytes"]);
                let input =
                    json!({"type": "message", "from": me, "message_type": kind, "bytes": bytes});
                let peers = (0..4).filter(|peer| *peer != me && (to.is_null() || to == peer));
                return peers.map(|peer| (peer, input.clone())).collect();
            }
            "sign" => {
                let digest: Hash = serde_json::from_value(output["digest"].clone()).unwrap();
                let signature = Bytes(secret(me).sign(&digest.0).to_bytes().into());
                json!({"type": "signed", "digest": digest, "signature": signature})
            }
            "build" => {
                json!({"type": "built", "round": output["round"], "payload": Bytes(vec![me as u8])})
            }
            "approve" => {
                self.approved.push(block["bytes"].clone());
                json!({"type": "approved", "block": block["id"], "approved": block["payload"] != "03"})
            }
            "serve" => {
                let is_wanted = |one: &&Value| one["height"].as_u64() > output["above"].as_u64();
                let blocks = self.finals.iter().filter(is_wanted).map(|one| &one["bytes"]);
                json!({"type": "serve", "to": to, "blocks": blocks.collect::<Vec<_>>()})
            }
            "final" => {
                self.finals.push(block.clone());
                self.proof = output["proof"].clone();
                return Vec::new();
            }
            "refused" => return Vec::new(),
            _ => panic!("nobody here misbehaves: {output}"),
        };
        vec![(me, answer)]
    }
}

#[test]
fn hosts_with_only_json_sign_reject_restart_and_catch_up() {
    let mut network = Network::default();
    (0..4).for_each(|index| network.start(index));
    network.run(10);
    network.hosts[3].machine = None;
    let at_crash = network.hosts[3].finals.len();
    network.run(10);
    network.start(3);
    network.run(10);

    let [first, .., restarted] = &network.hosts;
    assert!(0 < at_crash && at_crash + 8 < restarted.finals.len());
    assert!(network.hosts.iter().all(|host| host.finals == first.finals));
    assert!(first.finals.iter().all(|block| block["payload"] != "03"));
    let input = json!({"chain": chain(), "scheme": "ed25519", "proof": restarted.proof});
    let request = json!({"protocol": "two-chain", "function": "check_finality", "input": input});
    let proved = json::call(&request.to_string()).unwrap();
    assert_eq!(
        proved["final"].as_array().unwrap().last(),
        first.finals.last().map(|one| &one["id"])
    );
}

#[test]
fn a_leader_that_restarts_with_its_record_signs_no_second_block() {
    let signs_again = |keeps_record: bool| {
        let mut network = Network { elapsed: 1_000, ..Network::default() };
        network.start(2);
        let host = &mut network.hosts[2];
        assert_eq!(host.approved.drain(..).count(), 1);
        host.record.take_if(|_| !keeps_record);
        network.start(2);
        !network.hosts[2].approved.is_empty()
    };
    assert_eq!((signs_again(true), signs_again(false)), (false, true));
}

fn leader_of_round_two(now_ms: u64) -> Result<Machine, json::Error> {
    let node = json!({"chain": chain(), "scheme": "ed25519", "name": "v2", "now_ms": now_ms});
    Machine::new(&json!({"protocol": "two-chain", "node": node}).to_string(), None)
}

#[test]
fn a_hosts_slip_is_refused_before_anything_is_sent_and_can_be_mended() {
    assert!(leader_of_round_two(START_MS * 1_000).is_err());
    let (mut machine, mut host) = (leader_of_round_two(START_MS + 1_000).unwrap(), Host::default());
    let mut take = |input: Value| machine.take(input).map(|mut step| step.outputs.remove(0));
    let build = take(json!({"type": "restore", "blocks": []})).unwrap();
    assert!(
        take(json!({"type": "built", "round": 2, "payload": "", "root": "00".repeat(20)})).is_err()
    );
    let sign = take(host.carry_out(2, build).remove(0).1).unwrap();
    assert!(take(host.carry_out(1, sign.clone()).remove(0).1).is_err());
    assert_eq!(take(host.carry_out(2, sign).remove(0).1).unwrap()["type"], "send");
}

#[test]
fn a_leader_sees_all_its_stored_blocks_before_it_builds_and_refuses_a_damaged_one() {
    let mut network = Network::default();
    (0..4).for_each(|index| network.start(index));
    network.run(2);
    let blocks = &network.hosts[0].approved;
    // On the first block alone it could build, as that one needs no TC to be replaced.
    let restore = |blocks: Value| {
        leader_of_round_two(START_MS + 5_500)?.take(json!({"type": "restore", "blocks": blocks}))
    };
    let outputs = restore(json!(blocks)).unwrap().outputs;
    let approvals = outputs.iter().filter(|output| output["type"] == "approve");
    assert_eq!((blocks.len(), approvals.count()), (2, 2));
    assert!(outputs.iter().all(|output| output["type"] != "build"), "{outputs:?}");
    let text = blocks[0].as_str().unwrap();
    for at in [50, text.len() - 1] {
        let damaged = format!(
            "{}{}{}",
            &text[..at],
            if &text[at..=at] == "f" { 'e' } else { 'f' },
            &text[at + 1..]
        );
        assert!(restore(json!([damaged])).is_err());
    }
}
