//! Holds each protocol's list of unread names against what its models do.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use quorate_checker::{Limits, Narrated, Test};
use quorate_spec::Domain;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use serde_json::{Value, json};

use super::Reader;
use crate::{CheckOptions, Choice, Instance, Protocol, Scenario, Stage, Values, instance::values};

const STEPS: usize = 60;
/// The walks in which an unread name must make no difference.
const WALKS: u64 = 3;
/// The most walks in which a name that is read must make one.
const MOST_WALKS: usize = 150;

/// Real nodes act on these in such runs, but only after a rare sequence of faults.
const RARE: &[(&str, Stage, &[&str])] = &[
    ("signature-session", Stage::Core, &["window_lapses", "result_omits_paused"]),
    ("signature-session", Stage::Simulation, &["result_omits_paused"]),
    (
        "two-chain",
        Stage::Core,
        &["one_proposal", "unbound_timeouts", "frozen_timeouts", "no_regossip"],
    ),
    ("timeouts", Stage::Core, &["one_proposal", "frozen_timeouts"]),
    ("height-sync", Stage::Core, &["newest_tip", "exact_evidence"]),
    ("spine", Stage::Core, &["header_identity"]),
    ("spine", Stage::Simulation, &["final_checkpoints"]),
];

/// Settings under which a name matters that makes no difference at the default bounds.
fn context(name: &str) -> Values {
    values(match name {
        "exact_threshold" => json!({"weights": vec![3_u64 << 60; 4]}),
        "fail_when_exhausted" => json!({"weights": [0, 0, 0, 0]}),
        "replaced" => json!({"replaced": 1}),
        "durable_lock" => json!({"restarts": 8, "rounds": 6}),
        "outdated" | "old_rules" => json!({"outdated": 1, "old_rules": "documented"}),
        "byzantine_weight" => json!({"weights": [2, 1, 1, 1]}),
        "silent_turns" => json!({"byzantine": 0, "crashed": 1}),
        "pin_required" => json!({"stolen_keys": 8}),
        "exact_evidence" => json!({"byzantine_courier": true}),
        "band_ahead_only" => json!({"band": 0}),
        "capped_bar" => json!({"nodes": 4, "floor": 5}),
        "provisional_fallback" => json!({"fallback": true, "nodes": 5}),
        _ => json!({}),
    })
}

/// A digest of a random walk: the claims, what is enabled, what is witnessed, and what is shown.
pub(crate) fn sample<M: Narrated<Action: Serialize>>(model: &M, seed: u64) -> u64 {
    let (mut digest, mut random) = (DefaultHasher::new(), ChaCha8Rng::seed_from_u64(seed));
    let (mut starts, claims) = (model.init_states(), model.claims());
    starts.len().hash(&mut digest);
    let mut state = starts.swap_remove(random.random_range(0..starts.len()));
    for _ in 0..STEPS {
        for claim in &claims {
            match claim.test {
                Test::Always(holds) => [holds(model, &state); 2],
                Test::LeadsTo { premise, goal } => [premise(model, &state), goal(model, &state)],
            }
            .hash(&mut digest);
        }
        let mut actions = Vec::new();
        model.actions(&state, &mut actions);
        actions.len().hash(&mut digest);
        // By kind first, or the many Byzantine messages would be all that a walk takes.
        let kind = std::mem::discriminant::<M::Action>;
        actions.chunk_by(|one, other| kind(one) == kind(other)).count().hash(&mut digest);
        let kinds: Vec<_> = actions.chunk_by(|one, other| kind(one) == kind(other)).collect();
        let Some(alike) = kinds.get(random.random_range(0..kinds.len().max(1))) else { break };
        let action = &alike[random.random_range(0..alike.len())];
        let Some(next) = model.next_state(&state, action.clone()) else { continue };
        let seen = json!([action, model.witnessed(&state, action, &next), model.show(&next)]);
        seen.to_string().hash(&mut digest);
        state = next;
    }
    digest.finish()
}

fn behaviour(protocol: &dyn Protocol, instance: &Instance, seed: u64) -> Option<String> {
    if instance.stage == Stage::Simulation {
        let run = protocol.simulate(instance, seed, None, &Limits::default()).ok()?;
        let violated = run.violation.map(|trace| trace.property);
        return Some(format!("{:?}", (run.digest, run.completions, run.witnessed, violated)));
    }
    // A reduction may answer for every value of a setting at once.
    let options = CheckOptions::reduced(seed != 1);
    Some(format!("{:?}", protocol.search(instance, &options).ok()?.sample(seed)))
}

/// The instance with one name changed, in a few ways.
fn variants(protocol: &dyn Protocol, instance: &Instance, name: &str) -> Vec<Instance> {
    let mut variant = instance.clone();
    if let Some(on) = variant.switches.get_mut(name) {
        *on = !*on;
        return vec![variant];
    }
    let complete = protocol.complete(&instance.settings).unwrap();
    let (own, about) = (complete.get(name).unwrap_or(&Value::Null), protocol.about());
    let others = match about.settings.iter().find(|one| one.name == name).unwrap().domain {
        Domain::Flag => vec![json!(own != true)],
        Domain::Weights => vec![(1..=complete["nodes"].as_u64().unwrap()).collect()],
        Domain::Weight => vec![json!(0), json!(1)],
        Domain::RuleSet => about.rule_sets.iter().map(|(name, _)| json!(name)).collect(),
        Domain::Count(least, most) => {
            let near = own.as_u64().map_or(2, |own| own as u32);
            let counts = BTreeSet::from([least, near + 1, near + 2]);
            counts.into_iter().filter(|&count| count <= most).map(Value::from).collect()
        }
    };
    let with = |other: Value| {
        let mut variant = variant.clone();
        variant.settings.insert(name.into(), other);
        protocol.complete(&variant.settings).is_ok().then_some(variant)
    };
    others.into_iter().filter(|other| other != own).filter_map(with).collect()
}

/// Every default scenario under every rule set. The large ones are cut down.
fn instances(protocol: &dyn Protocol, context: &Values) -> Vec<Instance> {
    let about = protocol.about();
    let small = values(match about.name {
        "signature-session" => json!({"nodes": 4, "heights": 5, "keep": 1}),
        "two-chain" | "timeouts" => {
            json!({"nodes": 4, "byzantine": 1, "rounds": 30, "restarts": 8, "unstick_gap": 4})
        }
        "height-sync" => json!({"nodes": 4, "rounds": 4}),
        "commit-reveal" => json!({"draws": 4}),
        "spine" => json!({"nodes": 5, "floor": 3, "heights": 2}),
        _ => json!({"nodes": 4, "byzantine": 1, "chunks": 3, "slices": 2}),
    });
    let mut instances = Vec::new();
    // The abstract model with epochs has no other scenario.
    let is_walked =
        |one: &&Scenario| !one.is_for_size() || (one.stage, one.name) == (Stage::Spec, "epochs");
    for scenario in about.scenarios.iter().filter(is_walked) {
        let mut settings = scenario.settings.clone();
        settings.extend(small.clone().into_iter().filter(|_| scenario.stage == Stage::Simulation));
        settings.extend(context.clone());
        for (rules, _) in &about.rule_sets {
            let choice = Choice { rules: Some(rules.to_string()), ..Choice::default() };
            instances
                .push(choice.instance(protocol, scenario.stage, scenario.name, &settings).unwrap());
        }
    }
    instances
}

fn check(protocol: &str) {
    let protocol = crate::protocol(protocol).unwrap();
    let (about, mut faults, mut known) = (protocol.about(), Vec::new(), BTreeMap::new());
    let names = about.settings.iter().map(|one| one.name);
    for name in names.chain(about.switches.iter().map(|one| one.0)) {
        let instances = instances(protocol, &context(name));
        let mut differs = |index: usize, seed: u64| {
            let instance = &instances[index];
            let own = known.entry((json!(instance).to_string(), seed));
            let own = own.or_insert_with(|| behaviour(protocol, instance, seed)).as_ref();
            let variants = variants(protocol, instance, name);
            let mut others = variants.iter().filter_map(|one| behaviour(protocol, one, seed));
            own.is_some_and(|own| others.any(|other| other != *own))
        };
        // Scenarios that read the same names are one model at different bounds.
        let mut readers = BTreeMap::<_, Vec<usize>>::new();
        for (index, instance) in instances.iter().enumerate() {
            let Reader { label, mut unread, .. } = Reader::of(protocol, instance);
            if !unread.contains(&name) {
                // One setting decides whether each of these is read, and the model is the same.
                unread.retain(|one| {
                    !["silent_turns", "pin_required", "replaced", "exclusive"].contains(one)
                });
                readers.entry((instance.stage.to_string(), unread)).or_default().push(index);
            } else if (0..WALKS).any(|seed| differs(index, seed)) {
                faults.push(format!("{label} ({}) reads {name}", instance.rules));
            }
        }
        for group in readers.into_values() {
            let Instance { stage, scenario, .. } = &instances[group[0]];
            let is_excused = RARE.iter().any(|(own, level, names)| {
                (*own, level) == (about.name, stage) && names.contains(&name)
            });
            let walks = (0..).flat_map(|seed| group.iter().map(move |&index| (index, seed)));
            let mut walks = walks.take(MOST_WALKS);
            if !is_excused && !walks.any(|(index, seed)| differs(index, seed)) {
                faults.push(format!("{stage} {scenario} does not read {name}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

macro_rules! protocols {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            check(&stringify!($name).replace('_', "-"));
        })*

        #[test]
        fn every_protocol_is_tested() {
            assert_eq!([$(stringify!($name)),*].len(), crate::PROTOCOLS.len());
        }
    };
}
protocols!(signature_session two_chain timeouts height_sync commit_reveal spine fast_sync);
