//! Decides stratified clauses: those in which no chain of functions leads from a sort back to it.
//!
//! They have finitely many ground terms, and have a model just if their instances over those terms
//! do. Most instances are never needed. So the loop solves those that it has, adds some that the
//! solution violates, and repeats.

use std::collections::BTreeMap;

use ahash::AHashMap;
use batsat::{BasicSolver, Lit, SolverInterface, Var, lbool};
use itertools::Itertools;

use super::{
    SolverError,
    clauses::{Clauses, Literal, Node},
};
use crate::logic::{Formula, Sort};

/// The most ground atoms, at one bit each.
const MOST_ATOMS: usize = 1 << 31;
/// The most instances of one clause that a turn of the loop adds.
const BATCH: usize = 200;

/// If the formulas have a model, whether each probe is true in it.
pub(crate) fn model(
    formulas: &[Formula],
    probes: &[Formula],
) -> Result<Option<Vec<bool>>, SolverError> {
    let (clauses, probes) = Clauses::of(formulas, probes);
    let numbering = Numbering::of(&clauses)?;
    let plans: Vec<_> =
        clauses.clauses.iter().map(|clause| Plan::new(clause, &numbering)).collect();
    let (mut solver, mut variables) = (BasicSolver::default(), AHashMap::<usize, Var>::new());
    let mut truth = Truth(vec![0; numbering.atoms.div_ceil(64)]);
    loop {
        let violated: Vec<_> = plans.iter().flat_map(|plan| plan.violated(&truth)).collect();
        if violated.is_empty() {
            return Ok(Some(
                probes.iter().map(|probe| truth.of(numbering.number(probe).base)).collect(),
            ));
        }
        for instance in violated {
            let literal = |(is_positive, atom)| {
                Lit::new(
                    *variables.entry(atom).or_insert_with(|| solver.new_var_default()),
                    is_positive,
                )
            };
            let mut clause = instance.into_iter().sorted().dedup().map(literal).collect();
            solver.add_clause_reuse(&mut clause);
        }
        match solver.solve_limited(&[]) {
            answer if answer == lbool::FALSE => return Ok(None),
            answer => assert!(answer == lbool::TRUE, "the solver has no limit"),
        }
        variables.iter().for_each(|(atom, variable)| {
            truth.set(*atom, solver.value_var(*variable) == lbool::TRUE)
        });
    }
}

/// A bit for each ground atom.
struct Truth(Vec<u64>);

impl Truth {
    fn of(&self, atom: usize) -> bool {
        self.0[atom / 64] >> (atom % 64) & 1 == 1
    }

    fn set(&mut self, atom: usize, value: bool) {
        self.0[atom / 64] =
            self.0[atom / 64] & !(1 << (atom % 64)) | u64::from(value) << (atom % 64);
    }
}

/// Numbers the ground terms of each sort, and all ground atoms.
struct Numbering<'a> {
    clauses: &'a Clauses,
    sizes: BTreeMap<Sort, usize>,
    /// By symbol: the number of its first term or atom.
    firsts: Vec<usize>,
    atoms: usize,
}

/// The number of a term or atom: `base`, plus each variable's value times its stride.
struct Linear {
    base: usize,
    strides: BTreeMap<usize, usize>,
}

impl<'a> Numbering<'a> {
    fn of(clauses: &'a Clauses) -> Result<Self, SolverError> {
        let mut this = Self {
            clauses,
            sizes: BTreeMap::new(),
            firsts: vec![0; clauses.symbols.len()],
            atoms: 0,
        };
        for sort in clauses
            .variables
            .iter()
            .copied()
            .chain(clauses.symbols.iter().filter_map(|one| one.result))
        {
            this.count(Some(sort), &[])?;
        }
        this.atoms = this.count(None, &[])?;
        Ok(this)
    }

    /// The ground terms of a sort, or the atoms. `waiting` are the sorts whose counts need it.
    fn count(
        &mut self,
        result: Option<Sort>,
        waiting: &[Option<Sort>],
    ) -> Result<usize, SolverError> {
        if let Some(size) = result.and_then(|sort| self.sizes.get(&sort)) {
            return Ok(*size);
        } else if let Some(Sort(name)) = result.filter(|_| waiting.contains(&result)) {
            return Err(SolverError::Undecided(format!(
                "the formulas are not stratified: the sort {name} depends on itself"
            )));
        }
        let (mut total, waiting) = (0_usize, [waiting, &[result]].concat());
        for (index, symbol) in
            self.clauses.symbols.iter().enumerate().filter(|(_, one)| one.result == result)
        {
            self.firsts[index] = total;
            let sizes: Vec<_> = symbol
                .arguments
                .iter()
                .map(|sort| self.count(Some(*sort), &waiting))
                .try_collect()?;
            total = total.saturating_add(sizes.into_iter().fold(1, usize::saturating_mul));
        }
        if total > MOST_ATOMS {
            return Err(SolverError::Undecided(
                "the formulas have too many ground instances".into(),
            ));
        }
        // No sort is empty.
        self.sizes.extend(result.map(|sort| (sort, total.max(1))));
        Ok(total.max(1))
    }

    fn number(&self, node: &Node) -> Linear {
        let (symbol, arguments) = match node {
            Node::Variable(variable) => {
                return Linear { base: 0, strides: [(*variable, 1)].into() };
            }
            Node::Applied(symbol, arguments) => (*symbol, arguments),
        };
        let (mut whole, mut scale) =
            (Linear { base: self.firsts[symbol], strides: BTreeMap::new() }, 1);
        for (argument, sort) in arguments.iter().zip(&self.clauses.symbols[symbol].arguments) {
            let Linear { base, strides } = self.number(argument);
            whole.base += scale * base;
            strides.into_iter().for_each(|(variable, stride)| {
                *whole.strides.entry(variable).or_default() += scale * stride
            });
            scale *= self.sizes[sort];
        }
        whole
    }
}

/// A clause, with its variables in the order in which a search gives them values.
struct Plan {
    /// How many values each variable has.
    sizes: Vec<usize>,
    /// For each number of variables that have values: the literals that this makes ground.
    tests: Vec<Vec<Test>>,
}

struct Test {
    is_positive: bool,
    base: usize,
    /// By place in the order.
    strides: Vec<usize>,
}

impl Test {
    fn atom(&self, values: &[usize]) -> usize {
        self.base
            + self.strides.iter().zip(values).map(|(stride, value)| stride * value).sum::<usize>()
    }
}

impl Plan {
    fn new(clause: &[Literal], numbering: &Numbering) -> Self {
        let size = |variable: &usize| numbering.sizes[&numbering.clauses.variables[*variable]];
        let mut open: Vec<_> = clause
            .iter()
            .map(|(is_positive, atom)| (*is_positive, numbering.number(atom)))
            .collect();
        let (mut order, mut tests) = (Vec::new(), Vec::new());
        loop {
            let unset = |atom: &Linear| {
                atom.strides.keys().copied().filter(|one| !order.contains(one)).collect_vec()
            };
            let ground = open.extract_if(.., |(_, atom)| unset(atom).is_empty()).map(
                |(is_positive, atom)| {
                    let strides = order
                        .iter()
                        .map(|one| atom.strides.get(one).copied().unwrap_or(0))
                        .collect();
                    Test { is_positive, base: atom.base, strides }
                },
            );
            tests.push(ground.collect());
            // Most atoms are false, so a negative literal rules out the most values.
            let cost = |(is_positive, atom): &&(bool, Linear)| {
                (*is_positive, unset(atom).iter().map(size).product::<usize>())
            };
            let Some(next) = open.iter().min_by_key(cost).map(|(_, atom)| unset(atom)[0]) else {
                return Self { sizes: order.iter().map(size).collect(), tests };
            };
            order.push(next);
        }
    }

    fn violated(&self, truth: &Truth) -> Vec<Vec<(bool, usize)>> {
        let mut found = Vec::new();
        self.search(&mut Vec::new(), truth, &mut found);
        found
    }

    fn search(&self, values: &mut Vec<usize>, truth: &Truth, found: &mut Vec<Vec<(bool, usize)>>) {
        if self.tests[values.len()]
            .iter()
            .any(|test| truth.of(test.atom(values)) == test.is_positive)
        {
            return;
        }
        let Some(&size) = self.sizes.get(values.len()) else {
            return found.push(
                self.tests
                    .iter()
                    .flatten()
                    .map(|test| (test.is_positive, test.atom(values)))
                    .collect(),
            );
        };
        for value in 0..size {
            if found.len() >= BATCH {
                break;
            }
            values.push(value);
            self.search(values, truth, found);
            values.pop();
        }
    }
}
