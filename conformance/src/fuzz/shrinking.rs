//! Takes inputs away from a failing node for as long as it still breaks a guard.

use serde_json::Value;

/// The most inputs that all attempts together give the adapter.
const BUDGET: usize = 60_000;
/// The fields in which an `advance` gives its length.
const LENGTHS: [&str; 2] = ["ms", "seconds"];

fn is_advance(input: &Value) -> bool {
    input["type"] == "advance"
}

/// Joins each `advance` to one just before it.
fn joined(inputs: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut inputs: Vec<_> = inputs.collect();
    inputs.dedup_by(|later, earlier| {
        let lengths = |unit| Some((unit, earlier[unit].as_u64()? + later[unit].as_u64()?));
        let sum = LENGTHS.into_iter().find_map(lengths).filter(|_| is_advance(later));
        sum.map(|(unit, sum)| earlier[unit] = sum.into()).is_some()
    });
    inputs
}

/// `fails_after` replays some inputs. It says after how many the node broke a guard, if it did.
pub(super) fn shrink(
    mut inputs: Vec<Value>,
    mut fails_after: impl FnMut(&[Value]) -> Option<usize>,
) -> Vec<Value> {
    let (mut spent, mut span) = (0, inputs.len().div_ceil(2));
    loop {
        let (mut from, length) = (0, inputs.len());
        while from < inputs.len() && spent < BUDGET {
            // Later inputs are made for their times, so a span keeps its advances.
            let is_kept = |(input, place): &(&Value, usize)| {
                !(from..from + span).contains(place) || span > 1 && is_advance(input)
            };
            let kept = inputs.iter().zip(0..).filter(is_kept).map(|(input, _)| input.clone());
            let mut shorter = joined(kept);
            if shorter.len() < inputs.len() {
                spent += shorter.len();
                if let Some(count) = fails_after(&shorter) {
                    shorter.truncate(count);
                    inputs = shorter;
                    continue;
                }
            }
            from += span;
        }
        if span <= 1 && inputs.len() == length {
            return inputs;
        }
        span = span.div_ceil(2);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_failure_needs_is_left_and_time_is_kept() {
        let round = |number| {
            [json!({"type": "advance", "ms": 10}), json!({"type": "message", "n": number})]
        };
        let fails_after = |inputs: &[Value]| {
            let end = inputs.iter().position(|input| input["n"] == 70)? + 1;
            let time: u64 = inputs[..end].iter().filter_map(|input| input["ms"].as_u64()).sum();
            (time == 700 && inputs.iter().any(|input| input["n"] == 20)).then_some(end)
        };
        let expected = json!([
            {"type": "advance", "ms": 200}, {"type": "message", "n": 20},
            {"type": "advance", "ms": 500}, {"type": "message", "n": 70},
        ]);
        assert_eq!(json!(shrink((1..=100).flat_map(round).collect(), fails_after)), expected);
    }
}
