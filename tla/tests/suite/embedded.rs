//! tla-checker, which needs no Java, as an engine.

use std::collections::HashMap;

use quorate_tla::{Checked, Edge, Engine, Error, Files, Graph, Query, Value, write_files};
use tempfile::TempDir;
use tla_checker::{
    ast::{self, Expr},
    checker::{CheckResult, check, prepare_spec},
    eval::{eval, init_states, make_primed_names, next_states},
    load::{Prepared, prepare_from_path},
};

pub struct Embedded;

fn failure(cause: impl std::fmt::Debug) -> Error {
    Error::Engine { engine: Embedded.name(), message: format!("{cause:?}") }
}

/// The folder must outlive the search, which loads the extended modules again.
fn load(files: &Files) -> Result<(TempDir, Prepared), Error> {
    let folder = TempDir::new()?;
    write_files(files, folder.path())?;
    let prepared = prepare_from_path(&folder.path().join("MC.tla"), None, &[]).map_err(failure)?;
    if prepared.warnings.is_empty() {
        Ok((folder, prepared))
    } else {
        Err(failure(prepared.warnings))
    }
}

impl Engine for Embedded {
    fn name(&self) -> &'static str {
        "tla-checker"
    }

    fn explore(&self, query: &Query<'_>) -> Result<Graph, Error> {
        let (_folder, Prepared { spec, domains, spec_path, .. }) = load(query.files)?;
        let (mut scope, definitions) =
            prepare_spec(&spec, &domains, Some(&spec_path), true).map_err(failure)?;
        let (init, next) = spec.init.as_ref().zip(spec.next.as_ref()).ok_or(failure("no spec"))?;
        let primed = make_primed_names(&spec.vars);

        let mut graph = Graph::default();
        let mut found = init_states(init, &spec.vars, &scope, &definitions).map_err(failure)?;
        let mut indices: HashMap<_, _> = found.iter().cloned().zip(0..).collect();
        graph.initial = (0..found.len()).collect();
        let mut from = 0;
        while from < found.len() && found.len() <= query.max_states {
            let steps =
                next_states(next, &found[from], &spec.vars, &primed, &mut scope, &definitions);
            for step in steps.map_err(failure)? {
                let to = *indices.entry(step.state).or_insert_with_key(|state| {
                    found.push(state.clone());
                    found.len() - 1
                });
                graph.edges.push(Edge {
                    from,
                    action: step.action.unwrap_or_default().to_string(),
                    to,
                });
            }
            from += 1;
        }

        for state in found {
            let variables = || spec.vars.iter().zip(&state.values);
            graph.states.push(Value::record(variables().map(|(name, v)| (&**name, convert(v)))));
            for (name, value) in variables() {
                scope.insert(name.clone(), value.clone());
            }
            let truth = |name: &String| match eval(
                &Expr::Var(name.as_str().into()),
                &mut scope,
                &definitions,
            ) {
                Ok(ast::Value::Bool(truth)) => Ok(truth),
                other => Err(failure((name, other))),
            };
            graph.truths.push(query.predicates.iter().map(truth).collect::<Result<_, _>>()?);
        }
        Ok(graph)
    }

    fn check(&self, files: &Files) -> Result<Checked, Error> {
        let (_folder, Prepared { spec, domains, checker_config, .. }) = load(files)?;
        match check(&spec, &domains, &checker_config) {
            CheckResult::Ok(stats) if stats.properties_checked == checker_config.properties => {
                Ok(Checked::Holds { states: stats.states_explored as u64 })
            }
            CheckResult::InvariantViolation(..) | CheckResult::LivenessViolation(..) => {
                Ok(Checked::Violated)
            }
            other => Err(failure(other)),
        }
    }
}

fn convert(value: &ast::Value) -> Value {
    match value {
        ast::Value::Bool(truth) => Value::Bool(*truth),
        ast::Value::Int(number) => Value::Int(*number),
        ast::Value::Str(text) => Value::from(&**text),
        ast::Value::Set(members) => Value::set(members.iter().map(convert)),
        ast::Value::Fn(pairs) => {
            Value::function(pairs.iter().map(|(k, v)| (convert(k), convert(v))))
        }
        ast::Value::Record(fields) => Value::record(fields.iter().map(|(k, v)| (&**k, convert(v)))),
        ast::Value::Tuple(items) => Value::tuple(items.iter().map(convert)),
        other => panic!("no module keeps {other:?} in a variable"),
    }
}
