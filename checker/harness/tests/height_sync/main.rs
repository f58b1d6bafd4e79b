//! Height sync: the real code against the spec, against hostile input, and against known answers.

mod agreement;
mod arbitrary;
mod edges;
mod known_answers;
mod models;

use quorate_core::{RuleSet, height_sync::Rules};
use quorate_harness::height_sync::{
    Fixture, Keys,
    scripts::{FAULTS, catalogue},
};

fn fixture(rules: Rules) -> Fixture {
    Fixture::new(Keys::Symbolic, Fixture::config(&Keys::Symbolic, 4), rules, 1)
}

/// Each preset, and each with any one switch flipped.
fn nearby_rules() -> impl Iterator<Item = Rules> {
    Rules::PRESETS.iter().flat_map(|&(_, preset)| {
        preset
            .switches()
            .filter_map(move |(name, on)| preset.with_switch(name, !on))
            .chain([preset])
    })
}

#[test]
fn every_scene_comes_out_as_listed() {
    let mut strays = Vec::new();
    for scene in catalogue().chain(FAULTS.iter().map(|fault| &fault.scene)) {
        for (name, rules) in Rules::PRESETS {
            let (is_true, script) = scene.play(Keys::Symbolic, *rules);
            if is_true != scene.true_under.contains(name) || script.fault().is_some() {
                strays.push(format!("{} under {name}: {is_true}, {:?}", scene.id, script.fault()));
            }
        }
    }
    assert!(strays.is_empty(), "{strays:#?}");
    assert!((1..=13).all(|row| catalogue().any(|scene| scene.id == format!("attack-{row}"))));
}

#[test]
fn every_switch_changes_some_scene() {
    let outcomes = |rules| -> Vec<_> {
        let scenes = catalogue().chain(FAULTS.iter().map(|fault| &fault.scene));
        scenes.map(|scene| scene.play(Keys::Symbolic, rules).0).collect()
    };
    for (name, on) in Rules::HARDENED.switches() {
        assert_ne!(
            outcomes(Rules::HARDENED.with_switch(name, !on).unwrap()),
            outcomes(Rules::HARDENED),
            "{name}"
        );
    }
}
