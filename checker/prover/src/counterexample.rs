//! A small state in which an obligation fails.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::{
    Obligation,
    logic::{Formula, NUMBER, Sort, Term, Variable},
    order,
    proofs::BLOCK,
    solver::{least_solution, model},
};

/// No more things of one sort are tried.
const MOST_THINGS: u32 = 5;

/// Lines such as `voter = node0` and `voted: (node0, block1)`. What they do not list is false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample(pub Vec<String>);

type Things = BTreeMap<Sort, Vec<Term>>;

impl Obligation {
    /// A model from which no sort can spare a thing. Its numbers show only their order.
    pub fn counterexample(&self) -> Option<Counterexample> {
        let terms: BTreeSet<_> = self.formulas.iter().flat_map(Formula::terms).collect();
        if self.formulas.iter().any(Formula::has_arithmetic) {
            let least = least_solution(&self.formulas).ok()??;
            return Some(Counterexample(vec![format!(
                "{} = {least}",
                terms.first()?.variable.name
            )]));
        }
        let sorts = terms
            .iter()
            .map(|term| term.variable.sort)
            .chain([NUMBER])
            .sorted()
            .dedup()
            .collect_vec();
        let solve = |things: &Things| {
            let probes = self.probes(&terms, things);
            let is_valued = probes.iter().filter_map(|probe| match probe {
                Formula::Equal(term, _) => {
                    Some(Formula::or(things[&term.sort()].iter().map(|one| term.is(*one))))
                }
                _ => None,
            });
            let formulas = self.formulas.iter().map(|formula| over(formula, things));
            let formulas = formulas
                .chain(is_valued.dedup())
                .chain(things.values().flat_map(|own| are_distinct(own)));
            Some((model(&formulas.collect_vec(), &probes).ok()??, probes))
        };
        let of_size = |count: u32| -> Things {
            // Nodes and quorums seldom need to be more than two, and each one more costs much.
            let most = |sort| if [NUMBER, BLOCK].contains(&sort) { count } else { count.min(2) };
            let own = |sort: Sort| {
                (0..most(sort))
                    .map(|serial| Variable { name: sort.0, serial, sort }.into())
                    .collect()
            };
            sorts.iter().map(|sort| (*sort, own(*sort))).collect()
        };
        let (mut found, mut things) =
            (1..=MOST_THINGS).map(of_size).find_map(|things| Some((solve(&things)?, things)))?;
        for sort in &sorts {
            while things[sort].len() > 1 {
                let mut fewer = things.clone();
                fewer.entry(*sort).or_default().pop();
                let Some(smaller) = solve(&fewer) else { break };
                (found, things) = (smaller, fewer);
            }
        }
        let (truths, probes) = found;
        let held =
            probes.iter().zip(truths).filter_map(|(probe, is_true)| is_true.then_some(probe));
        Some(Counterexample(describe(held)))
    }

    /// Every question about the constants, functions and relations.
    fn probes(&self, terms: &BTreeSet<Term>, things: &Things) -> Vec<Formula> {
        let (mut bound, mut relations) = (Vec::<Variable>::new(), BTreeSet::new());
        Formula::and(self.formulas.clone()).walk(&mut |part| match part {
            Formula::All(own, _) => bound.extend(own),
            Formula::Atom(relation, _) => _ = relations.insert(*relation),
            _ => {}
        });
        order::DISTANCES.iter().for_each(|(_, relation)| _ = relations.remove(relation));
        let constants = terms.iter().map(|term| term.variable).filter(|one| !bound.contains(one));
        let functions = terms.iter().filter_map(|term| term.function).dedup();
        let applied = functions
            .flat_map(|function| things[&function.1].iter().map(move |one| function.of(*one)));
        let valued = constants
            .sorted()
            .dedup()
            .map(Term::from)
            .filter(|one| *one != order::ZERO)
            .chain(applied);
        let equations =
            valued.flat_map(|term| things[&term.sort()].iter().map(move |value| term.is(*value)));
        let atoms = relations.into_iter().flat_map(|relation| {
            let rows = relation
                .1
                .iter()
                .map(|sort| things[sort].iter().copied())
                .multi_cartesian_product();
            rows.map(move |row| relation.of(row))
        });
        equations.chain(atoms).collect()
    }
}

/// The formula with each quantifier spelled out for these things.
fn over(formula: &Formula, things: &Things) -> Formula {
    match formula {
        Formula::Not(inner) => !over(inner, things),
        Formula::And(parts) => Formula::and(parts.iter().map(|part| over(part, things))),
        Formula::Or(parts) => Formula::or(parts.iter().map(|part| over(part, things))),
        Formula::All(bound, body) => {
            let values =
                bound.iter().map(|one| things[&one.sort].iter().map(|thing| (*one, *thing)));
            Formula::and(
                values.multi_cartesian_product().map(|values| over(&body.with(&values), things)),
            )
        }
        leaf => leaf.clone(),
    }
}

/// Numbers also ascend from zero.
fn are_distinct(things: &[Term]) -> Vec<Formula> {
    let are_numbers = things[0].sort() == NUMBER;
    let differ = |(one, other): (&Term, &Term)| {
        if are_numbers { order::below(*one, *other) } else { !one.is(*other) }
    };
    things
        .iter()
        .tuple_combinations()
        .map(differ)
        .chain(are_numbers.then(|| things[0].is(order::ZERO)))
        .collect()
}

fn describe<'a>(held: impl Iterator<Item = &'a Formula>) -> Vec<String> {
    let name = |term: &Term| match term.variable {
        Variable { sort: NUMBER, serial, .. } => serial.to_string(),
        Variable { sort, serial, .. } => format!("{}{serial}", sort.0.to_lowercase()),
    };
    let entry = |fact: &Formula| match fact {
        Formula::Equal(term @ Term { function: Some(function), .. }, value) => {
            (function.0, format!("{} = {}", name(term), name(value)))
        }
        Formula::Equal(constant, value) => {
            ("with", format!("{} = {}", constant.variable.name, name(value)))
        }
        Formula::Atom(relation, row) if row.len() == 1 => (relation.0, name(&row[0])),
        Formula::Atom(relation, row) if row.is_empty() => (relation.0, "yes".into()),
        Formula::Atom(relation, row) => {
            (relation.0, format!("({})", row.iter().map(name).join(", ")))
        }
        _ => unreachable!("a probe is an equation or an atom"),
    };
    let groups = held.map(entry).chunk_by(|(heading, _)| *heading);
    groups
        .into_iter()
        .map(|(heading, entries)| format!("{heading}: {}", entries.map(|one| one.1).join(", ")))
        .collect()
}
