//! The vectors, straight through the facade. This needs only the adapter, so that
//! `conformance/mutants` can rebuild and run it hundreds of times.

use std::{fs, path::Path};

use quorate_adapter::{Machine, call};
use serde_json::{Value, json};

pub const PROTOCOLS: [&str; 7] = [
    "signature-session",
    "two-chain",
    "timeouts",
    "height-sync",
    "commit-reveal",
    "spine",
    "fast-sync",
];

/// One case under one rule set.
pub struct Trial {
    pub id: String,
    /// For `Machine::new`, or for `call`.
    pub request: Value,
    pub test: Value,
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn trials(protocol: &str) -> Vec<Trial> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/vectors");
    let mut trials = Vec::new();
    for entry in fs::read_dir(folder.join(protocol)).unwrap() {
        let file: Value =
            serde_json::from_slice(&fs::read(entry.unwrap().path()).unwrap()).unwrap();
        for case in list(&file["cases"]) {
            for rules in list(&case["rule_sets"]) {
                let (id, test) = (format!("{} under {rules}", case["id"]), case["test"].clone());
                let mut request =
                    test.get("call").cloned().unwrap_or(json!({"node": test["node"]}));
                (request["protocol"], request["rules"]) = (json!(protocol), rules.clone());
                trials.push(Trial { id, request, test });
            }
        }
    }
    assert!(!trials.is_empty());
    trials
}

impl Trial {
    pub fn inputs(&self) -> impl Iterator<Item = &Value> {
        list(&self.test["steps"]).iter().flat_map(|step| list(&step["inputs"]))
    }

    pub fn start(&self, record: Option<&str>) -> Machine {
        Machine::new(&self.request.to_string(), record).unwrap()
    }

    pub fn run(&self, mut take: impl FnMut(&Value) -> Vec<Value>) {
        for step in list(&self.test["steps"]) {
            let outputs = list(&step["inputs"]).iter().flat_map(&mut take).collect();
            self.expect(list(&step["expect"]), outputs);
        }
    }

    /// In any order, and with the fields that a vector leaves out ignored.
    fn expect(&self, expected: &[Value], mut actual: Vec<Value>) {
        let mut expected: Vec<_> = expected.iter().map(|one| one.as_object().unwrap()).collect();
        expected.sort_by_key(|one| std::cmp::Reverse(one.len()));
        for one in expected {
            let fits =
                |other: &mut Value| one.iter().all(|(key, value)| other.get(key) == Some(value));
            assert!(actual.extract_if(.., fits).next().is_some(), "{}: no {one:?}", self.id);
        }
        assert!(actual.is_empty(), "{}: also {actual:?}", self.id);
    }
}

fn passes(protocol: &str) {
    for trial in trials(protocol) {
        if trial.test["kind"] == "steps" {
            let mut machine = trial.start(None);
            trial.run(|input| machine.take(input.clone()).unwrap().outputs);
        } else {
            let result = call(&trial.request.to_string()).unwrap();
            trial.expect(std::slice::from_ref(&trial.test["expect"]), vec![result]);
        }
    }
}

macro_rules! passing {
    ($($name:ident)*) => {
        mod passing {$(
            #[test]
            fn $name() {
                super::passes(&stringify!($name).replace('_', "-"));
            }
        )*}
    };
}
passing!(signature_session two_chain timeouts height_sync commit_reveal spine fast_sync);

#[test]
fn a_new_machine_with_the_last_record_does_what_a_restarted_one_does() {
    for protocol in ["signature-session", "commit-reveal", "spine"] {
        let has = |trial: &Trial, kind| trial.inputs().any(|input| input["type"] == kind);
        let mut trials = trials(protocol);
        trials.retain(|trial| has(trial, "restart") && !has(trial, "storage"));
        assert!(!trials.is_empty(), "{protocol}");
        for trial in trials {
            let (mut machine, mut record, mut kept) = (trial.start(None), None, Vec::new());
            trial.run(|input| {
                if input["type"] == "restart" {
                    machine = trial.start(record.as_deref());
                    kept.iter().for_each(|input: &Value| _ = machine.take(input.clone()).unwrap());
                    return Vec::new();
                }
                let step = machine.take(input.clone()).unwrap();
                record = step.record.or(record.take());
                if protocol == "spine" {
                    kept.extend(kept_by_a_spine_host(&trial, input, &step.outputs));
                }
                step.outputs
            });
        }
    }
}

fn kept_by_a_spine_host(trial: &Trial, input: &Value, outputs: &[Value]) -> Vec<Value> {
    let from = &trial.test["node"]["key"];
    let stored = outputs.iter().filter(|output| output["type"] == "stored");
    let blocks = stored.map(|one| json!({"type": "message", "from": from, "bytes": one["bytes"]}));
    let told = input["type"] != "message" && input["type"] != "wake";
    told.then(|| input.clone()).into_iter().chain(blocks).collect()
}
