use quorate_adapter::{Machine, call};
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
        for record in ["", "null", "{}", "[]", r#"{"version": "1"}"#, r#"{"version": 1, "ro"#] {
            assert!(Machine::new(&config, Some(record)).is_err(), "{protocol}: {record}");
        }
    }
}

/// As the first release wrote it.
const RECORD: &str = include_str!("v1/begun-draw.record.json");

fn party(session: &str, role: &str) -> String {
    let node = json!({"session": session.repeat(32), "role": role, "timeout_ms": 5000});
    json!({"protocol": "commit-reveal", "node": node}).to_string()
}

#[test]
fn a_stored_record_opens_only_whole_and_for_its_owner() {
    let begin = |secret: &str| json!({"type": "begin", "draw": "1", "secret": secret.repeat(32)});
    let start = |config: &str, record| Machine::new(config, record);
    let first = start(&party("07", "user"), None).unwrap().take(begin("aa")).unwrap();
    let again = start(&party("07", "user"), Some(RECORD)).unwrap().take(begin("bb")).unwrap();
    assert_eq!(again.outputs, first.outputs);

    let damaged = RECORD.replacen("aaaa", "aaab", 1);
    let refusal = |config: String, record| start(&config, Some(record)).err().unwrap().0;
    assert!(refusal(party("07", "user"), &damaged).starts_with("the record is damaged"));
    for other in [party("08", "user"), party("07", "host")] {
        assert!(refusal(other, RECORD).starts_with("the record is of the user of the session 07"));
    }
}

#[test]
fn json_that_was_encoded_twice_is_not_quoted() {
    let (config, twice) = (party("07", "user"), |text: &str| json!(text).to_string());
    let begin = json!({"type": "begin", "draw": "1", "secret": "aa".repeat(32)}).to_string();
    let errors = [
        Machine::new(&twice(&config), None).err(),
        Machine::new(&config, Some(&twice(RECORD))).err(),
        Machine::new(&config, None).unwrap().step(&twice(&begin)).err(),
    ];
    for message in errors.map(|error| error.unwrap().0) {
        assert!(message.contains("a string, expected"), "{message}");
        assert!(!message.contains("aaaa") && !message.contains("0707"), "{message}");
    }
}

#[test]
fn messages_name_the_cause() {
    let refusal = |request: Value| call(&request.to_string()).unwrap_err().0;
    let with = |key: &str, value: &str| {
        let input = json!({"validators": 4});
        let mut request = json!({"protocol": "two-chain", "function": "quorum", "input": input});
        request[key] = json!(value);
        refusal(request)
    };
    assert!(with("protocol", "raft").starts_with("there is no protocol `raft`: expected one of"));
    assert!(with("rules", "soft").starts_with("there is no rule set `soft`: expected one of"));
    assert!(with("rule", "documented").contains("unknown field `rule`"));
    assert!(with("function", "sqrt").contains("unknown variant `sqrt`"));
    assert!(Machine::new(&party("7", "user"), None).err().unwrap().0.starts_with("session: "));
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
                let answers = requests.iter().flatten().map(|one| call(&one.to_string()));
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
