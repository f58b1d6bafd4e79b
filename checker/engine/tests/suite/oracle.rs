//! The liveness search against the definition, tried on every set of states.

use std::collections::{BTreeMap, BTreeSet};

use quorate_checker::{Fairness, Verdict};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::toy::{LIVE, State, Step, Toy};

type States = BTreeSet<State>;

const GRAPHS: u64 = 20_000;
const MOST_STATES: usize = 7;

fn random_toy(seed: u64) -> Toy {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let size = random.random_range(2..=MOST_STATES);
    let mut some = |odds| (0..size).filter(|_| random.random_bool(odds)).collect::<Vec<_>>();
    let (initial, premise, goal) = ([vec![0], some(0.1)].concat(), some(0.5), some(0.3));
    let (at_bound, outside) = (some(0.03), some(0.03));
    let mut steps = Vec::new();
    for from in 0..size {
        for _ in 0..random.random_range(0..=4) {
            let class = random.random_range(0..3);
            let fairness = match random.random_range(0..5) {
                0 => None,
                1 | 2 => Some(Fairness::Weak(class)),
                _ => Some(Fairness::Strong(class)),
            };
            steps.push(Step { from, to: random.random_range(0..size), fairness });
        }
    }
    let witnesses = Vec::new();
    Toy { initial, steps, premise, at_bound, outside, witnesses, ..Toy::new(&[], &goal) }
}

/// What can be reached from `seeds`, never leaving the `allowed` states.
fn closure(toy: &Toy, seeds: &[State], allowed: impl Fn(&State) -> bool) -> States {
    let mut reached: States = seeds.iter().copied().filter(&allowed).collect();
    for _ in 0..MOST_STATES {
        let steps = toy.steps.iter().filter(|step| reached.contains(&step.from));
        let next: Vec<_> = steps.map(|step| step.to).filter(&allowed).collect();
        reached.extend(next);
    }
    reached
}

/// Whether a fair run can visit just these states for ever. It does best to take every step
/// among them; with one state and no such step, it stands still.
fn traps_a_fair_run(toy: &Toy, states: &States) -> bool {
    let connected = |&state: &State| closure(toy, &[state], |to| states.contains(to)) == *states;
    let leaving = || toy.steps.iter().filter(|step| states.contains(&step.from));
    let is_served = |class| {
        let enables =
            |&state: &State| toy.steps_from(state).any(|step| step.fairness == Some(class));
        let taken = leaving().any(|step| step.fairness == Some(class) && states.contains(&step.to));
        taken || (matches!(class, Fairness::Weak(_)) && !states.iter().all(enables))
    };
    states.iter().all(connected) && leaving().filter_map(|step| step.fairness).all(is_served)
}

fn oracle(toy: &Toy) -> Verdict {
    let inside = |state: &State| !toy.outside.contains(state);
    let mut promised = Vec::from_iter(closure(toy, &toy.initial, inside));
    promised.retain(|state| toy.premise.contains(state));
    let owed = closure(toy, &promised, |state| inside(state) && !toy.goal.contains(state));

    let open: Vec<_> = owed.iter().filter(|state| !toy.at_bound.contains(state)).collect();
    let subset = |bits: u32| -> States {
        open.iter().zip(0..).filter(|(_, bit)| bits >> bit & 1 == 1).map(|(at, _)| **at).collect()
    };
    let is_cut = |state: &State| {
        toy.at_bound.contains(state) || toy.steps_from(*state).any(|step| !inside(&step.to))
    };
    if (1..1 << open.len()).any(|bits| traps_a_fair_run(toy, &subset(bits))) {
        Verdict::Violated
    } else if owed.is_empty() || owed.iter().any(is_cut) {
        Verdict::Incomplete
    } else {
        Verdict::Holds
    }
}

/// The same graph with every strong class made weak.
fn weakened(mut toy: Toy) -> Toy {
    for step in &mut toy.steps {
        if let Some(Fairness::Strong(class)) = step.fairness {
            step.fairness = Some(Fairness::Weak(class + 100));
        }
    }
    toy
}

#[test]
fn the_search_agrees_with_brute_force_on_random_graphs() {
    let mut seen = BTreeMap::<String, u64>::new();
    for seed in 0..GRAPHS {
        let toy = Toy { trusts_fingerprints: seed % 2 == 0, ..random_toy(seed) };
        let judgement = toy.judge(LIVE);
        assert_eq!(judgement.verdict, oracle(&toy), "seed {seed}: {toy:?}");
        let kind = match judgement.counterexample {
            Some(run) => {
                assert_eq!(run.violates(&toy, &toy.test(LIVE)), Ok(true), "seed {seed}");
                format!("a loop of {}", (run.actions.len() - run.loop_from.unwrap()).min(3))
            }
            None if oracle(&weakened(toy)) == Verdict::Violated => "saved by strength".into(),
            None => judgement.verdict.to_string(),
        };
        *seen.entry(kind).or_default() += 1;
    }
    // Loops of 0, 1, 2 and more steps, and the three other kinds, are all well represented.
    assert!(seen.len() == 7 && seen.values().all(|&count| count >= 100), "{seen:?}");
}
