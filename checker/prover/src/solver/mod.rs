//! Deciding whether formulas have a model.

mod arithmetic;
mod clauses;
mod instances;

use std::{
    io::Write,
    process::{Command, Stdio},
};

pub(crate) use arithmetic::least_solution;
pub(crate) use instances::model;

use crate::{logic::Formula, smtlib};

/// How long another program may take for one obligation.
const SECONDS: u32 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    /// `batsat` under an instantiation loop, and a procedure of its own for thresholds.
    Quorate,
    Z3,
    Cvc5,
}

#[derive(Debug, thiserror::Error)]
pub enum SolverError {
    #[error("cannot run `{0}`: {1}")]
    NotRun(&'static str, std::io::Error),
    /// The formulas are outside what it decides, or it gave up.
    #[error("{0}")]
    Undecided(String),
}

impl Solver {
    pub fn is_satisfiable(self, formulas: &[Formula]) -> Result<bool, SolverError> {
        match self {
            Self::Quorate if formulas.iter().any(Formula::has_arithmetic) => {
                Ok(least_solution(formulas)?.is_some())
            }
            Self::Quorate => Ok(model(formulas, &[])?.is_some()),
            Self::Z3 => ask("z3", &["-in", &format!("-T:{SECONDS}")], formulas),
            Self::Cvc5 => {
                let limit = format!("--tlimit={SECONDS}000");
                ask("cvc5", &["--lang=smt2", "--finite-model-find", &limit], formulas)
            }
        }
    }
}

fn ask(program: &'static str, flags: &[&str], formulas: &[Formula]) -> Result<bool, SolverError> {
    let run = || {
        let mut child = Command::new(program)
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        child.stdin.take().expect("it is piped").write_all(smtlib(formulas).as_bytes())?;
        child.wait_with_output()
    };
    let output = run().map_err(|cause| SolverError::NotRun(program, cause))?;
    match String::from_utf8_lossy(&output.stdout).trim() {
        "sat" => Ok(true),
        "unsat" => Ok(false),
        other => Err(SolverError::Undecided(format!("{program} answered `{other:.200}`"))),
    }
}
