//! Rule sets that differ only in switches which a module lacks ask an engine the same questions.

use std::{cell::RefCell, collections::HashMap};

use crate::{Checked, Engine, Error, Files, Graph, Query};

/// An engine that is asked about the same files only once. It serves one module, whose variables
/// and predicates never change.
pub(super) struct Remembering<'a> {
    engine: &'a dyn Engine,
    graphs: RefCell<HashMap<(Files, usize), Graph>>,
    checks: RefCell<HashMap<Files, Checked>>,
}

impl<'a> Remembering<'a> {
    pub(super) fn new(engine: &'a dyn Engine) -> Self {
        Self { engine, graphs: RefCell::default(), checks: RefCell::default() }
    }
}

impl Engine for Remembering<'_> {
    fn name(&self) -> &'static str {
        self.engine.name()
    }

    fn explore(&self, query: &Query<'_>) -> Result<Graph, Error> {
        let (mut graphs, key) = (self.graphs.borrow_mut(), (query.files.clone(), query.max_states));
        if !graphs.contains_key(&key) {
            graphs.insert(key.clone(), self.engine.explore(query)?);
        }
        Ok(graphs[&key].clone())
    }

    fn check(&self, files: &Files) -> Result<Checked, Error> {
        let mut checks = self.checks.borrow_mut();
        if !checks.contains_key(files) {
            checks.insert(files.clone(), self.engine.check(files)?);
        }
        Ok(checks[files])
    }
}
