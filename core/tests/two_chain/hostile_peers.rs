//! Validly signed messages that no honest peer would send.

use quorate_core::{RuleSet, two_chain::*};

use crate::kit::*;

#[test]
fn a_far_future_block_does_not_hide_behind_an_old_one() {
    let root = block(id(9), 200, Vec::new());
    for (name, rules) in Rules::PRESETS {
        let mut node = observer(chain(), *rules, &root);
        for round in 1_000..1_020 {
            let outputs = hear(&mut node, 201, blocks(&[&child(&root, round), &root]));
            assert!(outputs.contains(&Output::Refused(Refusal::OutOfWindow)), "{name}");
        }
        assert_eq!((node.head(), node.footprint().blocks), (&root, 1), "{name}");
    }
}
