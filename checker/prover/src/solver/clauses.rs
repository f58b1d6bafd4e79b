//! Formulas as clauses without existential quantifiers, and with equality as one more relation.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::logic::{Formula, Function, NUMBER, Relation, Sort, Term, Variable};

/// What a symbol stands for. The conversion makes up the last kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Constant(Variable),
    Function(Function),
    Relation(Relation),
    Equality(Sort),
    MadeUp(usize),
}

/// A function, or a relation if it has no result.
#[derive(Clone, Debug)]
pub(super) struct Symbol {
    pub(super) arguments: Vec<Sort>,
    pub(super) result: Option<Sort>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Node {
    Variable(usize),
    Applied(usize, Vec<Node>),
}

/// Whether it is positive, and its atom.
pub(super) type Literal = (bool, Node);

#[derive(Default)]
pub(super) struct Clauses {
    pub(super) symbols: Vec<Symbol>,
    /// The sort of each variable. All are universal.
    pub(super) variables: Vec<Sort>,
    pub(super) clauses: Vec<Vec<Literal>>,
    names: BTreeMap<Name, usize>,
    /// What each bound variable in scope has become.
    scope: Vec<(Variable, Node)>,
}

impl Node {
    pub(super) fn variables(&self) -> Vec<usize> {
        match self {
            Self::Variable(variable) => vec![*variable],
            Self::Applied(_, arguments) => arguments.iter().flat_map(Self::variables).collect(),
        }
    }
}

impl Clauses {
    /// Also returns the atom of each probe, which is an atom or an equation of constants.
    pub(super) fn of(formulas: &[Formula], probes: &[Formula]) -> (Self, Vec<Node>) {
        let mut this = Self::default();
        for formula in formulas {
            let own = this.convert(formula, true);
            this.clauses.extend(own);
        }
        let probes = probes.iter().map(|probe| this.atom(probe)).collect();
        this.explain_equality();
        (this, probes)
    }

    fn apply(&mut self, name: Name, arguments: Vec<Node>, result: Option<Sort>) -> Node {
        let symbol = *self.names.entry(name).or_insert(self.symbols.len());
        if symbol == self.symbols.len() {
            self.symbols.push(Symbol {
                arguments: arguments.iter().map(|one| self.sort(one)).collect(),
                result,
            });
        }
        Node::Applied(symbol, arguments)
    }

    fn sort(&self, term: &Node) -> Sort {
        match term {
            Node::Variable(variable) => self.variables[*variable],
            Node::Applied(symbol, _) => self.symbols[*symbol].result.expect("it is a term"),
        }
    }

    fn variable(&mut self, sort: Sort) -> Node {
        self.variables.push(sort);
        Node::Variable(self.variables.len() - 1)
    }

    /// A new symbol, applied to the universal variables on which the formula depends.
    fn made_up(&mut self, formula: &Formula, result: Option<Sort>) -> Node {
        let used: BTreeSet<_> = formula.terms().iter().map(|term| term.variable).collect();
        let outer = self.scope.iter().filter(|(variable, _)| used.contains(variable));
        let arguments = outer.flat_map(|(_, node)| node.variables()).sorted().dedup();
        self.apply(
            Name::MadeUp(self.symbols.len()),
            arguments.map(Node::Variable).collect(),
            result,
        )
    }

    fn term(&mut self, &Term { function, variable }: &Term) -> Node {
        let bound =
            self.scope.iter().rfind(|(own, _)| *own == variable).map(|(_, node)| node.clone());
        let inner = bound.unwrap_or_else(|| {
            self.apply(Name::Constant(variable), Vec::new(), Some(variable.sort))
        });
        match function {
            Some(function) => self.apply(Name::Function(function), vec![inner], Some(NUMBER)),
            None => inner,
        }
    }

    fn equal(&mut self, one: Node, other: Node) -> Node {
        self.apply(Name::Equality(self.sort(&one)), vec![one, other], None)
    }

    fn atom(&mut self, formula: &Formula) -> Node {
        let arguments: Vec<_> = formula.terms().iter().map(|term| self.term(term)).collect();
        match formula {
            Formula::Atom(relation, _) => self.apply(Name::Relation(*relation), arguments, None),
            Formula::Equal(one, _) => self.apply(Name::Equality(one.sort()), arguments, None),
            _ => unreachable!("arithmetic has its own procedure"),
        }
    }

    /// The clauses of the formula, or of its negation.
    fn convert(&mut self, formula: &Formula, is_positive: bool) -> Vec<Vec<Literal>> {
        match (formula, is_positive) {
            (Formula::Not(inner), _) => self.convert(inner, !is_positive),
            (Formula::And(parts), true) | (Formula::Or(parts), false) => {
                parts.iter().flat_map(|part| self.convert(part, is_positive)).collect()
            }
            (Formula::Or(parts), true) | (Formula::And(parts), false) => {
                self.either(parts, is_positive)
            }
            (Formula::All(bound, body), _) => {
                let mut value = |one: &Variable| match is_positive {
                    true => (*one, self.variable(one.sort)),
                    false => (*one, self.made_up(formula, Some(one.sort))),
                };
                let (values, depth): (Vec<_>, _) =
                    (bound.iter().map(&mut value).collect(), self.scope.len());
                self.scope.extend(values);
                let clauses = self.convert(body, is_positive);
                self.scope.truncate(depth);
                clauses
            }
            _ => vec![vec![(is_positive, self.atom(formula))]],
        }
    }

    /// The part with the most clauses is multiplied out. Any other with several gets a name.
    fn either(&mut self, parts: &[Formula], is_positive: bool) -> Vec<Vec<Literal>> {
        let mut converted: Vec<_> =
            parts.iter().map(|part| (part, self.convert(part, is_positive))).collect();
        converted.sort_by_key(|(_, clauses)| clauses.len());
        if converted.first().is_some_and(|(_, clauses)| clauses.is_empty()) {
            return Vec::new();
        }
        let mut product = converted.pop().map_or(vec![Vec::new()], |(_, clauses)| clauses);
        for (part, mut clauses) in converted {
            if clauses.len() > 1 {
                let name = self.made_up(part, None);
                clauses.iter_mut().for_each(|clause| clause.push((false, name.clone())));
                self.clauses.extend(std::mem::replace(&mut clauses, vec![vec![(true, name)]]));
            }
            product.iter_mut().for_each(|clause| clause.extend(clauses[0].iter().cloned()));
        }
        product
    }

    /// Equality is an equivalence, and the formulas' own symbols respect it.
    fn explain_equality(&mut self) {
        let own = self
            .names
            .iter()
            .filter(|(name, _)| matches!(name, Name::Function(_) | Name::Relation(_)));
        for symbol in own.map(|(_, symbol)| *symbol).collect_vec() {
            let Symbol { arguments: sorts, result } = self.symbols[symbol].clone();
            // Functions come first in the map, and they may bring in the equality of numbers.
            for (place, sort) in sorts.iter().enumerate() {
                if !self.names.contains_key(&Name::Equality(*sort)) {
                    continue;
                }
                let arguments: Vec<_> = sorts.iter().map(|sort| self.variable(*sort)).collect();
                let mut others = arguments.clone();
                others[place] = self.variable(*sort);
                let mut clause =
                    vec![(false, self.equal(arguments[place].clone(), others[place].clone()))];
                let (before, after) =
                    (Node::Applied(symbol, arguments), Node::Applied(symbol, others));
                match result {
                    Some(_) => clause.push((true, self.equal(before, after))),
                    None => clause.extend([(false, before), (true, after)]),
                }
                self.clauses.push(clause);
            }
        }
        for name in self.names.keys().copied().collect_vec() {
            let Name::Equality(sort) = name else { continue };
            let ends = [(); 3].map(|()| self.variable(sort));
            let [aa, ab, ba, bc, ac] = [(0, 0), (0, 1), (1, 0), (1, 2), (0, 2)]
                .map(|(one, other)| self.equal(ends[one].clone(), ends[other].clone()));
            self.clauses.push(vec![(true, aa)]);
            self.clauses.push(vec![(false, ab.clone()), (true, ba)]);
            self.clauses.push(vec![(false, ab), (false, bc), (true, ac)]);
        }
    }
}
