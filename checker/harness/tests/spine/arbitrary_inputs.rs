//! The scripts' inputs in any order, with damaged bytes among them.

use std::collections::BTreeSet;

use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};
use quorate_adapter::spine::{Input, Output, StorageMode};
use quorate_core::spine::{Message, Phase, Rules};
use quorate_harness::spine::scripts;

#[test]
fn no_order_of_inputs_brings_a_panic_or_a_second_vote() {
    for rules in [Rules::HARDENED, Rules::DOCUMENTED] {
        let stages = ["edge/durable-vote", "edge/locks", "edge/second-round"]
            .map(|id| scripts::named(id).play(rules, 0).unwrap());
        let inputs =
            stages.iter().flat_map(|stage| &stage.steps[7..]).map(|(input, _)| input.clone());
        let inputs: Vec<_> = inputs.chain([Input::Storage { mode: StorageMode::Work }]).collect();
        let voted = std::cell::Cell::new(0);
        let seeded = Config {
            cases: 48,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let picks = vec((any::<Index>(), proptest::option::weighted(0.2, any::<Index>())), 0..40);
        let outcome = TestRunner::new(seeded).run(&picks, |picks| {
            let mut stage = stages[0].afresh();
            stage.give(stages[0].steps[6].0.clone());
            let mut votes = BTreeSet::new();
            for (pick, damage) in picks {
                let mut input = pick.get(&inputs).clone();
                if let (Input::Message { bytes, .. }, Some(damage)) = (&mut input, damage) {
                    *damage.get_mut(&mut bytes.0) ^= 0x80;
                }
                stage.give(input);
                for output in stage.steps.pop().unwrap().1 {
                    if let Output::Send { bytes, .. } = output
                        && let Some(Message::Vote(vote)) = Message::decode(&bytes.0)
                        && vote.phase != Phase::Provisional
                    {
                        votes.insert((vote.phase, vote.round, vote.digest));
                    }
                }
            }
            let occasions: BTreeSet<_> =
                votes.iter().map(|(phase, round, _)| (phase, round)).collect();
            prop_assert_eq!(occasions.len(), votes.len());
            voted.set(voted.get() + votes.len());
            Ok(())
        });
        outcome.unwrap();
        assert!(voted.get() > 20, "only {} votes were cast", voted.get());
    }
}
