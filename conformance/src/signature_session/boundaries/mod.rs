//! Step sequences at the edges: what the small models do not reach.

mod cache;
mod polling;
mod retention;
mod storage;
mod validators;

use quorate_harness::signature_session::Script;

use super::{Plan, sequence::Sequence};
use crate::Basis;

const FOUR: &[u64] = &[1; 4];
const PAIR: &[u64] = &[1; 2];

pub(super) fn sequences(plan: &Plan) -> Vec<Sequence> {
    let groups = [
        validators::opening(),
        validators::weights(plan),
        cache::window(),
        polling::pacing(),
        polling::permits(),
        retention::cancellation(),
        storage::durable_record(),
    ];
    groups.into_iter().flatten().collect()
}

fn case(id: &str, purpose: &str, script: Script) -> Sequence {
    Sequence::new(format!("edge/{id}"), purpose, script)
}

fn own_choice(sequence: Sequence) -> Sequence {
    Sequence { basis: Basis::OwnChoice, ..sequence }
}

#[cfg(test)]
mod tests {
    use super::{super::sequence::is_determined, *};

    /// A sequence that fixes something free is left out of the vectors without a word.
    #[test]
    fn none_is_left_out() {
        let plan = Plan::new(&crate::Recipe::default()).unwrap();
        for Sequence { id, script, any_order, .. } in sequences(&plan) {
            assert!(
                plan.rule_sets.iter().all(|(_, rules)| is_determined(&script, *rules, any_order)),
                "{id}"
            );
        }
    }
}
