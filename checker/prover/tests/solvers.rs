//! The default solver, beside z3 and cvc5.

use quorate_core::RuleSet;
use quorate_prover::{
    Proof, Solver,
    logic::{Formula, Function, NUMBER, Relation, Sort, Sum, Term, all, some},
    proofs,
};
use quorate_spec::{height_sync, signature_session, spine, two_chain};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

const THING: Sort = Sort("Thing");
const SIZE: Function = Function("size", THING);
const RELATIONS: [Relation; 3] = [
    Relation("red", &[THING]),
    Relation("near", &[THING, THING]),
    Relation("fits", &[THING, NUMBER]),
];

fn term(sort: Sort, scope: &[Term], random: &mut ChaCha8Rng) -> Term {
    let things = scope.iter().filter(|one| one.sort() == THING);
    let terms: Vec<_> = scope
        .iter()
        .copied()
        .chain(things.map(|one| SIZE.of(*one)))
        .filter(|one| one.sort() == sort)
        .collect();
    *terms.choose(random).unwrap()
}

fn formula(depth: u32, scope: &[Term], random: &mut ChaCha8Rng) -> Formula {
    let sort = *[THING, THING, NUMBER].choose(random).unwrap();
    let (kind, mut part) =
        (random.random_range(0..if depth == 0 { 3 } else { 9 }), |bound: &[Term]| {
            formula(depth - 1, &[scope, bound].concat(), random)
        });
    let positive = match kind {
        3 | 4 => part(&[]) & part(&[]),
        5 | 6 => part(&[]) | part(&[]),
        7 => all([sort], |bound| part(&bound)),
        8 => some([sort], |bound| part(&bound)),
        0 => term(sort, scope, random).is(term(sort, scope, random)),
        _ => {
            let relation = RELATIONS.choose(random).unwrap();
            relation.of(relation
                .1
                .iter()
                .map(|sort| term(*sort, scope, random))
                .collect::<Vec<_>>())
        }
    };
    if random.random() { positive } else { !positive }
}

fn sum(depth: u32, random: &mut ChaCha8Rng) -> Sum {
    let (kind, by) =
        (random.random_range(0..if depth == 0 { 2 } else { 5 }), random.random_range(1..6));
    let mut part = || &*Box::leak(sum(depth - 1, random).into());
    match kind {
        0 => Sum::Term(proofs::AMOUNT.named("total")),
        1 => Sum::Constant(by * by * by - 9),
        2 => Sum::Plus(part(), part()),
        3 => Sum::Times(part(), by),
        _ => Sum::Over(part(), by),
    }
}

/// Returns how many were unsatisfiable, satisfiable and refused.
fn compare(problem: impl Fn(&mut ChaCha8Rng) -> Vec<Formula>) -> [u32; 3] {
    let mut counts = [0; 3];
    for seed in 0..400 {
        let formulas = problem(&mut ChaCha8Rng::seed_from_u64(seed));
        let answer = Solver::Quorate.is_satisfiable(&formulas).ok();
        assert!(
            answer.is_none_or(|own| own == Solver::Z3.is_satisfiable(&formulas).unwrap()),
            "seed {seed}"
        );
        counts[answer.map_or(2, usize::from)] += 1;
    }
    counts
}

#[test]
#[ignore = "needs z3"]
fn it_agrees_with_z3_on_random_formulas() {
    let constants = [THING.named("a"), THING.named("b"), NUMBER.named("c")];
    let one = |random: &mut ChaCha8Rng| {
        all([THING], |[any]| formula(3, &[&constants[..], &[any]].concat(), random))
    };
    let counts = compare(|random| (0..4).map(|_| one(random)).collect());
    assert!(counts.iter().all(|count| *count >= 40), "{counts:?}");
}

#[test]
#[ignore = "needs z3"]
fn it_agrees_with_z3_on_random_arithmetic() {
    let is_natural = Formula::AtMost(Sum::Constant(0), Sum::Term(proofs::AMOUNT.named("total")));
    let counts = compare(|random| {
        let comparisons = (0..3).map(|_| !Formula::AtMost(sum(3, random), sum(3, random)));
        comparisons.chain([is_natural.clone()]).collect()
    });
    assert!(counts[0] >= 40 && counts[1] >= 40, "{counts:?}");
}

#[test]
fn it_refuses_formulas_that_are_not_stratified() {
    let endless = all([THING], |[one]| some([THING], |[next]| RELATIONS[1].of([one, next])));
    let refusal = Solver::Quorate.is_satisfiable(&[endless]).unwrap_err().to_string();
    assert_eq!(refusal, "the formulas are not stratified: the sort Thing depends on itself");
}

/// Under each rule set, and under `hardened` with each one switch changed.
fn variants<R: RuleSet>(proof: fn(R) -> Proof) -> Vec<Proof> {
    let hardened = R::PRESETS[0].1;
    let changed =
        hardened.switches().map(|(name, is_on)| hardened.with_switch(name, !is_on).unwrap());
    R::PRESETS.iter().map(|(_, rules)| *rules).chain(changed).map(proof).collect()
}

#[test]
#[ignore = "needs z3 and cvc5"]
fn the_three_solvers_agree_on_every_obligation() {
    let all = [
        variants::<signature_session::Rules>(proofs::signature_session),
        variants::<two_chain::Rules>(proofs::two_chain),
        variants::<height_sync::Rules>(proofs::height_sync),
        variants::<spine::Rules>(proofs::spine),
    ];
    let (mut seen, mut failing) = (std::collections::HashSet::new(), 0);
    for obligation in all.iter().flatten().flat_map(Proof::obligations) {
        if seen.insert(quorate_prover::smtlib(&obligation.formulas)) {
            let answers = [Solver::Quorate, Solver::Z3, Solver::Cvc5]
                .map(|solver| solver.is_satisfiable(&obligation.formulas).unwrap());
            assert_eq!(answers, [answers[0]; 3], "{}", obligation.name());
            failing += u32::from(answers[0] && obligation.goal != quorate_prover::Goal::Witness);
        }
    }
    assert!(seen.len() > 200 && failing >= 8, "{} and {failing}", seen.len());
}
