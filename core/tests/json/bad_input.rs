use quorate_core::json::{self, Machine};
use serde_json::{Value, json};

use crate::vectors::{PROTOCOLS, Trial, trials};

fn first_node(protocol: &str) -> Trial {
    trials(protocol).into_iter().find(|trial| trial.test["kind"] == "steps").unwrap()
}

#[test]
fn bad_input_leaves_the_machine_as_it_was() {
    for protocol in PROTOCOLS {
        let trial = first_node(protocol);
        let mut machine = trial.start(None);
        trial.run(|input| {
            let text = input.to_string();
            for bad in ["", "null", "[]", r#"{"type": "explode"}"#, &text[..text.len() - 1]] {
                assert!(machine.step(bad).is_err(), "{protocol}: {bad}");
            }
            machine.step(&format!("\u{feff}{text}\r\n")).unwrap().outputs
        });
    }
}

#[test]
fn a_damaged_record_is_never_taken_for_a_first_start() {
    for protocol in PROTOCOLS {
        let config = first_node(protocol).request.to_string();
        for record in ["", "null", "{}", "[]", r#"{"version": "2"}"#, r#"{"version": "1", "ro"#] {
            assert!(Machine::new(&config, Some(record)).is_err(), "{protocol}: {record}");
        }
    }
}

#[test]
fn messages_name_the_cause() {
    let refusal = |request: Value| json::call(&request.to_string()).unwrap_err().0;
    let with = |key: &str, value: &str| {
        let input = json!({"validators": 4});
        let mut request = json!({"protocol": "two-chain", "function": "quorum", "input": input});
        request[key] = json!(value);
        refusal(request)
    };
    assert!(with("protocol", "raft").starts_with("there is no protocol `raft`: expected one of"));
    assert!(with("rules", "soft").starts_with("there is no rule set `soft`: expected one of"));
    assert!(with("rule", "documented").starts_with("unknown field `rule`"));
    assert!(with("function", "sqrt").starts_with("unknown variant `sqrt`"));
}

/// The JSON pointers of a value's numbers and short strings, and of its lists.
fn places(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| places(field, format!("{at}/{key}"), found));
        }
        Value::Array(items) => {
            items.first().inspect(|first| places(first, format!("{at}/0"), found));
            found.push(at);
        }
        Value::Number(_) => found.push(at),
        Value::String(text) if text.parse::<i64>().is_ok() => found.push(at),
        _ => {}
    }
}

fn extremes(value: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    places(value, String::new(), &mut found);
    let changed = |place: &String| {
        let ends = match value.pointer(place).unwrap() {
            Value::Array(_) => vec![json!([])],
            // A long wait is honest work, and takes as long as it is.
            _ if place == "/ms" => vec![json!(0)],
            Value::Number(_) => vec![json!(0), json!(u32::MAX), json!(i64::MIN), json!(i64::MAX)],
            _ => [0, u64::MAX.into(), i64::MAX.into(), i128::from(i64::MIN)]
                .map(|end| json!(end.to_string()))
                .into(),
        };
        let with = |end| {
            let mut copy = value.clone();
            *copy.pointer_mut(place).unwrap() = end;
            copy
        };
        ends.into_iter().map(with).collect::<Vec<_>>()
    };
    found.iter().flat_map(changed).collect()
}

/// A panic could not be caught in WebAssembly.
#[test]
fn extreme_values_give_an_answer_or_an_error() {
    for protocol in PROTOCOLS {
        let (mut seen, mut answered) = (std::collections::BTreeSet::new(), 0);
        let mut trials = trials(protocol);
        trials.sort_by_key(|trial| trial.inputs().count());
        for trial in trials {
            let mut is_new = |kind: &Value| seen.insert(kind.to_string());
            if trial.test["kind"] != "steps" {
                let requests = is_new(&trial.request["function"]).then(|| extremes(&trial.request));
                let answers = requests.iter().flatten().map(|one| json::call(&one.to_string()));
                answered += answers.flatten().count();
                continue;
            }
            let inputs: Vec<_> = trial.inputs().cloned().collect();
            let mut run = |config: &Value, inputs: &[Value]| {
                if let Ok(mut machine) = Machine::new(&config.to_string(), None) {
                    answered += inputs.iter().flat_map(|input| machine.take(input.clone())).count();
                }
            };
            let mut brings_news = false;
            for (index, input) in inputs.iter().enumerate() {
                if is_new(&input["type"]) {
                    brings_news = true;
                    for extreme in extremes(input) {
                        let (before, after) = (&inputs[..index], &inputs[index + 1..]);
                        run(&trial.request, &[before, &[extreme], after].concat());
                    }
                }
            }
            if brings_news {
                extremes(&trial.request).iter().for_each(|config| run(config, &inputs));
            }
        }
        assert!(answered > 0, "{protocol}");
    }
}
