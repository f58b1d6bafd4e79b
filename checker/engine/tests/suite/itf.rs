//! Whatever a model shows becomes ITF in which each variable has one type.

use quorate_checker::{
    Frame, Story,
    serde_json::{Value, json},
};

/// The trace of a run through these states, which are given as a list.
fn itf(states: Value) -> Value {
    let states = states.as_array().unwrap();
    let frame = |state: &Value| Frame { variables: state.clone(), ..Frame::default() };
    let mut story = Story::new("A run.".into(), frame(&states[0]));
    for state in &states[1..] {
        story.push("A step.".into(), 0, || frame(state));
    }
    story.to_itf().unwrap()
}

fn values_of(trace: &Value, variable: &str) -> Value {
    trace["states"].as_array().unwrap().iter().map(|state| state[variable].clone()).collect()
}

/// A variable that takes the `shown` values in turn has this type, and these values in ITF.
#[track_caller]
fn assert_typed(shown: Value, expected_type: &str, expected_values: Value) {
    let trace = itf(shown.as_array().unwrap().iter().map(|value| json!({"x": value})).collect());
    assert_eq!(trace["#meta"]["varTypes"]["x"], expected_type);
    assert_eq!(values_of(&trace, "x"), expected_values);
}

fn int(number: i128) -> Value {
    json!({"#bigint": number.to_string()})
}

#[test]
fn a_trace_has_types_and_what_quint_connect_reads() {
    let state = |index: u8, up: bool, action: &str| {
        let picks = json!({"step": int(index.into())});
        json!({"#meta": {"index": index}, "up": up, "mbt::actionTaken": action, "mbt::nondetPicks": picks})
    };
    let types = json!({"up": "Bool", "mbt::actionTaken": "Str", "mbt::nondetPicks": "[step: Int]"});
    assert_eq!(
        itf(json!([{"up": true}, {"up": false}])),
        json!({
            "#meta": {"format": "ITF", "description": "A run.", "varTypes": types},
            "vars": ["up", "mbt::actionTaken", "mbt::nondetPicks"],
            "states": [state(0, true, "init"), state(1, false, "A step.")],
        })
    );
}

#[test]
fn a_value_that_may_be_absent_is_a_set_of_at_most_one() {
    assert_typed(json!([null, 7]), "Set(Int)", json!([{"#set": []}, {"#set": [int(7)]}]));
    assert_typed(json!([null, "none"]), "Set(Str)", json!([{"#set": []}, {"#set": ["none"]}]));
    assert_typed(json!([null]), "Set(Str)", json!([{"#set": []}]));
    assert_typed(
        json!([[{"up": null}], [{"up": true}]]),
        "Seq([up: Set(Bool)])",
        json!([[{"up": {"#set": []}}], [{"up": {"#set": [true]}}]]),
    );
}

#[test]
fn a_list_takes_its_type_from_every_state() {
    assert_typed(json!([[], [[]], [[true]]]), "Seq(Seq(Bool))", json!([[], [[]], [[true]]]));
    assert_typed(json!([[]]), "Seq(Str)", json!([[]]));
    assert_typed(json!([[-1, u64::MAX]]), "Seq(Int)", json!([[int(-1), int(u64::MAX.into())]]));
    assert_typed(json!([["a", true]]), "<<Str, Bool>>", json!([{"#tup": ["a", true]}]));
}

#[test]
fn values_with_no_common_type_are_json_text() {
    assert_typed(json!([1, "1", {"a": 1}]), "Str", json!(["1", "\"1\"", "{\"a\":1}"]));
    assert_typed(json!([1, 0.5]), "Str", json!(["1", "0.5"]));
    assert_typed(json!([[1], [2, true]]), "Seq(Str)", json!([["1"], ["2", "true"]]));
}

#[test]
fn no_string_passes_for_one_of_apalaches_model_values() {
    assert_typed(json!(["a", "OUT_OF_GAS"]), "Str", json!(["\"a\"", "\"OUT_OF_GAS\""]));
    assert_typed(
        json!([{"A_OF_B": true}]),
        "(Str -> Bool)",
        json!([{"#map": [["\"A_OF_B\"", true]]}]),
    );
}

#[test]
fn an_object_that_is_keyed_by_data_is_a_map() {
    for key in ["A", "#1", "#bigint", "7", "a, b", "_a", "é", ""] {
        assert_typed(json!([{key: true}]), "(Str -> Bool)", json!([{"#map": [[key, true]]}]));
    }
    assert_typed(
        json!([{"b1": true}, {"b2": false}]),
        "(Str -> Bool)",
        json!([{"#map": [["b1", true]]}, {"#map": [["b2", false]]}]),
    );
    assert_typed(json!([{}]), "(Str -> Str)", json!([{"#map": []}]));
}

#[test]
fn a_field_that_a_reader_reserves_is_renamed() {
    assert_typed(
        json!([{"from": "a", "from_": true}]),
        "[from__: Str, from_: Bool]",
        json!([{"from__": "a", "from_": true}]),
    );
    assert_typed(
        json!([{"tag": "a b", "value": true}]),
        "[tag_: Str, value: Bool]",
        json!([{"tag_": "a b", "value": true}]),
    );
}

#[test]
fn each_variable_gets_an_identifier_of_its_own() {
    let names = [
        ("", "v"),
        ("#meta", "v_meta"),
        ("1st", "v1st"),
        ("a b", "a_b_"),
        ("a-b", "a_b__"),
        ("a_b", "a_b"),
        ("mbt::actionTaken", "mbt__actionTaken"),
    ];
    let trace = itf(json!([names.iter().map(|&(key, _)| (key, key)).collect::<Value>()]));
    for (key, name) in names {
        assert_eq!(values_of(&trace, name), json!([key]));
    }
    assert_eq!(values_of(&trace, "mbt::actionTaken"), json!(["init"]));
}

#[test]
fn every_state_has_every_variable() {
    let trace = itf(json!([{}, {"late": true}]));
    assert_eq!(values_of(&trace, "late"), json!([{"#set": []}, {"#set": [true]}]));
    assert_eq!(values_of(&itf(json!(["a", "b"])), "state"), json!(["a", "b"]));
}
