//! Holds an adapter's answers against a vector's expectations.

use serde_json::Value;

/// Hex may come in either case, and nothing else in an answer has capitals.
fn lower_case(value: &Value) -> Value {
    match value {
        Value::String(text) => text.to_ascii_lowercase().into(),
        Value::Array(items) => items.iter().map(lower_case).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, one)| (key.to_ascii_lowercase(), lower_case(one))).collect()
        }
        other => other.clone(),
    }
}

/// Fields that the vector leaves out are free. So is the reason for a silent refusal, which an
/// adapter need not know.
fn matches(expected: &Value, actual: &Value) -> bool {
    let mut fields = expected.as_object().into_iter().flatten();
    fields.all(|(key, value)| match actual.get(key) {
        None | Some(Value::Null) if key == "reason" && expected["type"] == "refused" => true,
        given => given == Some(value),
    })
}

/// Fields print in order of name, which would bury this one.
pub(super) fn type_label(value: &Value) -> String {
    value
        .get("type")
        .and_then(Value::as_str)
        .map(|kind| format!("{} ", kind.escape_debug()))
        .unwrap_or_default()
}

/// What was expected and not given, and the reverse, unless the two are the same apart from order.
pub(super) fn difference(expected: &[Value], actual: &[Value]) -> Option<[Vec<Value>; 2]> {
    let mut expected: Vec<_> = expected.iter().map(lower_case).collect();
    let mut unexpected: Vec<_> = actual.iter().map(lower_case).collect();
    // The fullest expectations choose first, so a freer one never takes what another needs.
    expected.sort_by_key(|one| std::cmp::Reverse(one.as_object().map(serde_json::Map::len)));
    expected
        .retain(|one| unexpected.extract_if(.., |actual| matches(one, actual)).next().is_none());
    (!expected.is_empty() || !unexpected.is_empty()).then_some([expected, unexpected])
}

/// `decoded` shows an output's message in place of its bytes.
pub(super) fn diff(sides: [Vec<Value>; 2], decoded: impl Fn(&Value) -> Value) -> String {
    let text = |mut values: Vec<Value>| -> String {
        values.sort_by_cached_key(Value::to_string);
        let lines: String =
            values.iter().map(|value| format!("{}{value:#}\n", type_label(value))).collect();
        lines.lines().take(200).map(|line| format!("{line:.400}\n")).collect()
    };
    let readable = sides.each_ref().map(|side| text(side.iter().map(&decoded).collect()));
    // A reader may ignore some bytes, such as padding.
    let [expected, unexpected] =
        if readable[0] == readable[1] { sides.map(text) } else { readable };
    let diff = similar::TextDiff::from_lines(&expected, &unexpected);
    diff.iter_all_changes().map(|change| format!("{} {change}", change.tag())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn order_case_and_free_fields_do_not_matter() {
        let expected = [
            json!({"type": "send", "bytes": "ab"}),
            json!({"type": "send", "bytes": "ab", "to": "01"}),
        ];
        let send = |to| json!({"type": "send", "bytes": "AB", "to": to});
        assert_eq!(difference(&expected, &[send("01"), send("02")]), None);
        assert!(difference(&expected, &[send("02"), send("03")]).is_some());
        assert!(difference(&expected, &[send("01")]).is_some());
        assert!(difference(&expected, &[send("01"), send("02"), send("02")]).is_some());
    }

    #[test]
    fn only_a_silent_refusal_may_omit_its_reason() {
        let with_reason = |kind, reason| [json!({"type": kind, "reason": reason})];
        assert_eq!(difference(&with_reason("refused", "a"), &[json!({"type": "refused"})]), None);
        assert!(difference(&with_reason("refused", "a"), &with_reason("refused", "b")).is_some());
        assert!(difference(&with_reason("failed", "a"), &[json!({"type": "failed"})]).is_some());
    }

    #[test]
    fn an_empty_answer_is_not_a_null_verdict() {
        assert!(difference(&[json!({"rejected": null})], &[json!({})]).is_some());
    }
}
