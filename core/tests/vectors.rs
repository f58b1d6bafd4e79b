//! The vectors, straight through the JSON facade. This needs no other crate, so that
//! `conformance/mutants` can rebuild and run it hundreds of times.
#![cfg(feature = "json")]

use quorate_core::json::FACADES;
use serde_json::Value;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// In any order, and with the fields that a vector leaves out ignored.
fn assert_matches(expected: &[Value], mut actual: Vec<Value>, case: &Value) {
    for one in expected {
        let fits = |other: &mut Value| {
            one.as_object().unwrap().iter().all(|(key, value)| other.get(key) == Some(value))
        };
        assert!(actual.extract_if(.., fits).next().is_some(), "{}: no {one}", case["id"]);
    }
    assert!(actual.is_empty(), "{}: also {actual:?}", case["id"]);
}

#[test]
fn signature_sessions_pass_their_vectors() {
    let facade = FACADES.iter().find(|facade| facade.protocol == "signature-session").unwrap();
    for name in ["functions", "verification", "steps"] {
        let path = format!(
            "{}/../conformance/vectors/signature-session/{name}.json",
            env!("CARGO_MANIFEST_DIR")
        );
        let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert!(!list(&file["cases"]).is_empty());
        for case in list(&file["cases"]) {
            for rules in list(&case["rule_sets"]) {
                let (rules, test) = (rules.clone(), &case["test"]);
                if test["kind"] != "steps" {
                    let result = (facade.call)(rules, test["call"].clone()).unwrap();
                    assert_matches(std::slice::from_ref(&test["expect"]), vec![result], case);
                    continue;
                }
                let mut node = (facade.start)(rules, test["node"].clone()).unwrap();
                for step in list(&test["steps"]) {
                    let outputs = list(&step["inputs"])
                        .iter()
                        .flat_map(|input| node.apply(input.clone()).unwrap());
                    assert_matches(list(&step["expect"]), outputs.collect(), case);
                }
            }
        }
    }
}
