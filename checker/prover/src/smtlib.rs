//! Formulas as an SMT-LIB script.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::logic::{Formula, NUMBER, Sort, Sum, Term, Variable};

/// A script that asks whether the formulas have a model, and needs no other file.
pub fn smtlib(formulas: &[Formula]) -> String {
    let (mut bound, mut relations) = (Vec::<Variable>::new(), BTreeSet::new());
    for formula in formulas {
        formula.walk(&mut |part| match part {
            Formula::All(own, _) => bound.extend(own),
            Formula::Atom(relation, _) => _ = relations.insert(*relation),
            _ => {}
        });
    }
    let terms: BTreeSet<_> = formulas.iter().flat_map(Formula::terms).collect();
    let sorts = terms.iter().map(|term| term.variable.sort).chain(bound.iter().map(|one| one.sort));
    let is_arithmetic = formulas.iter().any(Formula::has_arithmetic);
    let mut lines = vec![format!("(set-logic {})", if is_arithmetic { "UFLIA" } else { "UF" })];
    for sort @ Sort(name) in sorts.chain([NUMBER]).sorted().dedup() {
        lines.push(match is_arithmetic && [NUMBER, crate::proofs::AMOUNT].contains(&sort) {
            true => format!("(define-sort {name} () Int)"),
            false => format!("(declare-sort {name} 0)"),
        });
    }
    let names = Names::default();
    for constant in
        terms.iter().map(|term| term.variable).filter(|one| !bound.contains(one)).sorted().dedup()
    {
        lines.push(format!("(declare-const {} {})", names.variable(constant), constant.sort.0));
    }
    for function in terms.iter().filter_map(|term| term.function).dedup() {
        lines.push(format!("(declare-fun {} ({}) {})", function.0, function.1.0, NUMBER.0));
    }
    for relation in relations {
        lines.push(format!(
            "(declare-fun {} ({}) Bool)",
            relation.0,
            relation.1.iter().map(|sort| sort.0).join(" ")
        ));
    }
    lines.extend(formulas.iter().map(|formula| format!("(assert {})", names.formula(formula))));
    lines.join("\n") + "\n(check-sat)\n"
}

/// The bound variables in scope. They are named by their places, so equal formulas read alike.
#[derive(Default)]
struct Names(Vec<Variable>);

impl Names {
    fn variable(&self, variable: Variable) -> String {
        match (self.0.iter().rposition(|one| *one == variable), variable.serial) {
            (Some(place), _) => format!("{}{place}", variable.sort.0[..1].to_lowercase()),
            (None, 0) => variable.name.into(),
            (None, serial) => format!("{}.{serial}", variable.name),
        }
    }

    fn term(&self, term: &Term) -> String {
        let variable = self.variable(term.variable);
        term.function.map_or(variable.clone(), |function| format!("({} {variable})", function.0))
    }

    fn sum(&self, sum: &Sum) -> String {
        match *sum {
            Sum::Term(term) => self.term(&term),
            Sum::Constant(value @ 0..) => value.to_string(),
            Sum::Constant(value) => format!("(- {})", -value),
            Sum::Plus(one, other) => format!("(+ {} {})", self.sum(one), self.sum(other)),
            Sum::Times(inner, by) => format!("(* {by} {})", self.sum(inner)),
            Sum::Over(inner, by) => format!("(div {} {by})", self.sum(inner)),
        }
    }

    fn formula(&self, formula: &Formula) -> String {
        let join = |parts: &[Formula]| parts.iter().map(|part| self.formula(part)).join(" ");
        match formula {
            Formula::Atom(relation, terms) if terms.is_empty() => relation.0.into(),
            Formula::Atom(relation, terms) => {
                format!("({} {})", relation.0, terms.iter().map(|one| self.term(one)).join(" "))
            }
            Formula::Equal(one, other) => format!("(= {} {})", self.term(one), self.term(other)),
            Formula::AtMost(one, other) => format!("(<= {} {})", self.sum(one), self.sum(other)),
            Formula::Not(inner) => format!("(not {})", self.formula(inner)),
            Formula::And(parts) if parts.is_empty() => "true".into(),
            Formula::Or(parts) if parts.is_empty() => "false".into(),
            Formula::And(parts) => format!("(and {})", join(parts)),
            Formula::Or(parts) => format!("(or {})", join(parts)),
            Formula::All(bound, body) => {
                let inner = Self([&self.0[..], bound].concat());
                let mut declared =
                    bound.iter().map(|one| format!("({} {})", inner.variable(*one), one.sort.0));
                format!("(forall ({}) {})", declared.join(" "), inner.formula(body))
            }
        }
    }
}
