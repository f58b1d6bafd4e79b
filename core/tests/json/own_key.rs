//! The caller keeps the key, and the node does just what it does with the key inside.

use ed25519_dalek::{Signer, SigningKey};
use quorate_adapter::{Machine, height_sync::Secret};
use quorate_core::{
    bytes::{Bytes, Hash},
    json,
};
use serde_json::{Value, from_value, json};

use crate::vectors::{Trial, trials};

const PROTOCOLS: [&str; 3] = ["signature-session", "spine", "height-sync"];

/// Takes the secret out of the request, and leaves its public part there.
fn keep_secret(request: &mut Value) -> Option<Hash> {
    let is_session = request["protocol"] == "signature-session";
    let is_host = request["protocol"] == "height-sync";
    let node = request.get_mut("node")?.as_object_mut()?;
    let secret: Hash = from_value(node.remove(if is_session { "seed" } else { "secret" })?).ok()?;
    if is_host {
        node.insert("address".into(), Secret::new(&secret).unwrap().address().into());
    } else {
        let key = SigningKey::from_bytes(&secret.0).verifying_key().to_bytes();
        node.insert("key".into(), json!(Hash(key)));
    }
    Some(secret)
}

fn answer(secret: &Hash, sign: &Value) -> Value {
    let mut answer = sign.clone();
    answer["type"] = "signed".into();
    answer["signature"] = json!(match from_value::<Bytes>(sign["message"].clone()) {
        Ok(message) => Bytes(SigningKey::from_bytes(&secret.0).sign(&message.0).to_bytes().into()),
        Err(_) => Secret::new(secret).unwrap().sign(&from_value(sign["digest"].clone()).unwrap()),
    });
    answer
}

fn without_secrets(protocol: &str) -> impl Iterator<Item = (Trial, Hash)> {
    let keyless = |mut trial: Trial| keep_secret(&mut trial.request).map(|secret| (trial, secret));
    trials(protocol).into_iter().filter_map(keyless)
}

#[test]
fn the_vectors_pass_with_the_key_outside() {
    for protocol in PROTOCOLS {
        let mut signatures = 0;
        for (trial, secret) in without_secrets(protocol) {
            assert!(!trial.request.to_string().contains(&secret.to_string()));
            let mut machine = trial.start(None);
            trial.run(|input| {
                let mut outputs = machine.take(input.clone()).unwrap().outputs;
                while let Some(place) = outputs.iter().position(|one| one["type"] == "sign") {
                    let answer = answer(&secret, &outputs.remove(place));
                    outputs.extend(machine.take(answer).unwrap().outputs);
                    signatures += 1;
                }
                outputs
            });
        }
        assert!(signatures > 20, "{protocol}: {signatures}");
    }
}

/// A hardened node that has just asked for its first signature, and whether it has given a record.
fn asking(protocol: &str) -> (Machine, Hash, Value, bool) {
    let hardened = without_secrets(protocol).filter(|one| one.0.request["rules"] == "hardened");
    let first = |(trial, secret): (Trial, Hash)| {
        let (mut machine, mut has_record) = (trial.start(None), false);
        let sign = trial.inputs().find_map(|input| {
            let step = machine.take(input.clone()).unwrap();
            has_record |= step.record.is_some();
            step.outputs.into_iter().find(|one| one["type"] == "sign")
        })?;
        Some((machine, secret, sign, has_record))
    };
    hardened.into_iter().find_map(first).unwrap()
}

#[test]
fn only_the_nodes_own_signature_of_what_it_asked_is_taken() {
    for protocol in PROTOCOLS {
        let (mut machine, secret, sign, has_record) = asking(protocol);
        assert_eq!(has_record, protocol != "height-sync");
        let mut refusal = |input| machine.take(input).unwrap_err().0;
        assert!(refusal(answer(&Hash([9; 32]), &sign)).contains("not this node's signature"));
        let mut short = answer(&secret, &sign);
        short["signature"] = "00".into();
        assert!(refusal(short).contains("not this node's signature"));
        machine.take(answer(&secret, &sign)).unwrap();
        let again = machine.take(answer(&secret, &sign)).unwrap_err();
        assert!(again.0.contains("no `sign` has that"), "{protocol}");
    }
}

#[test]
fn a_restart_forgets_what_was_asked() {
    for protocol in ["signature-session", "spine"] {
        let (mut machine, secret, sign, _) = asking(protocol);
        machine.take(json!({"type": "restart", "write_lands": true})).unwrap();
        assert!(machine.take(answer(&secret, &sign)).is_err());
    }
}

/// Core's own facade has every protocol, and differs from the adapter only in what it refuses.
#[test]
fn core_alone_does_what_the_adapter_does_until_a_fault() {
    for protocol in PROTOCOLS.into_iter().chain(["commit-reveal", "fast-sync"]) {
        let (mut compared, mut refused) = (0, 0);
        for mut trial in trials(protocol).into_iter().filter(|one| one.test["kind"] == "steps") {
            let secret = keep_secret(&mut trial.request);
            let mut core = json::Machine::new(&trial.request.to_string(), None).unwrap();
            let mut adapter = trial.start(None);
            let mut inputs: Vec<_> = trial.inputs().cloned().collect();
            inputs.reverse();
            while let Some(input) = inputs.pop() {
                let step = core.take(input.clone());
                if ["restart", "storage", "verification"].iter().any(|one| input["type"] == *one) {
                    assert!(step.unwrap_err().0.contains("`quorate-adapter`"), "{}", trial.id);
                    refused += 1;
                    break;
                }
                assert_eq!(step, adapter.take(input), "{}", trial.id);
                let signs = step.unwrap().outputs.into_iter().filter(|one| one["type"] == "sign");
                inputs.extend(signs.map(|sign| answer(&secret.unwrap(), &sign)));
                compared += 1;
            }
        }
        assert!(compared > 20, "{protocol}: {compared}");
        assert_eq!(refused == 0, ["height-sync", "fast-sync"].contains(&protocol));
    }
}

#[test]
fn core_refuses_a_secret_and_names_the_adapter() {
    let assert_refused = |error: Option<json::Error>| {
        assert!(error.unwrap().0.contains("needs the crate `quorate-adapter`"));
    };
    let keys = ["seed", "secret", "secret", "signatures"];
    for (protocol, key) in PROTOCOLS.into_iter().chain(["two-chain"]).zip(keys) {
        let trial = trials(protocol).into_iter().find(|one| !one.request["node"][key].is_null());
        assert_refused(json::Machine::new(&trial.unwrap().request.to_string(), None).err());
    }
    let sign = trials("height-sync").into_iter().find(|one| one.request["function"] == "sign");
    assert_refused(json::call(&sign.unwrap().request.to_string()).err());
}
