//! TLC, the reference model checker for TLA+, as an [`Engine`].

mod output;
mod parse;

use std::{
    env, fs,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Checked, Engine, Error, Files, Graph, Query, write_files};

const JAR_VARIABLE: &str = "TLA2TOOLS_JAR";

/// A `tla2tools.jar`, and a Java that starts.
#[derive(Clone, Debug)]
pub struct Tlc {
    jar: PathBuf,
    java: PathBuf,
}

/// A run of TLC that has ended.
struct Finished {
    folder: TempDir,
    succeeded: bool,
    printed: String,
}

impl Tlc {
    /// The jar that `TLA2TOOLS_JAR` names, and the `java` on the `PATH`.
    pub fn from_env() -> Result<Self, Error> {
        let jar = env::var_os(JAR_VARIABLE).filter(|jar| !jar.is_empty());
        let jar = jar.ok_or_else(|| Error::MissingJar(format!("{JAR_VARIABLE} is not set")))?;
        Self::new(jar.as_ref(), "java".as_ref())
    }

    /// This jar and this Java. `java` is an absolute path, or a name to look up in the `PATH`.
    pub fn new(jar: &Path, java: &Path) -> Result<Self, Error> {
        if !jar.is_file() {
            return Err(Error::MissingJar(format!("there is no file {}", jar.display())));
        }
        let version = Command::new(java).arg("-version").stdin(Stdio::null()).output();
        let version = version.map_err(|error| Error::MissingJava(error.to_string()))?;
        if !version.status.success() {
            return Err(Error::MissingJava(String::from_utf8_lossy(&version.stderr).trim().into()));
        }
        Ok(Self { jar: path::absolute(jar)?, java: java.into() })
    }

    fn run(&self, files: &Files, arguments: &[&str]) -> Result<Finished, Error> {
        let folder = TempDir::new()?;
        write_files(files, folder.path())?;
        // Newer versions look up a statistics host unless the home folder says not to.
        fs::create_dir(folder.path().join(".tlaplus"))?;
        fs::write(folder.path().join(".tlaplus/esc.txt"), "NO_STATISTICS\n")?;
        fs::create_dir(folder.path().join("tmp"))?;
        let output = Command::new(&self.java)
            .current_dir(folder.path())
            // TLC unpacks the standard modules into the temporary folder, where runs would clash.
            .args(["-Duser.home=.", "-Djava.io.tmpdir=tmp", "-Duser.language=en"])
            // Runs take seconds, which is too short for the optimising compiler to pay.
            .args(["-XX:+UseParallelGC", "-XX:TieredStopAtLevel=1", "-cp"])
            .arg(&self.jar)
            // One worker keeps the search breadth first, and TLC 2.15 needs it for liveness.
            .args(["tlc2.TLC", "-workers", "1"])
            .args(arguments)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| Error::MissingJava(error.to_string()))?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if printed.contains("Could not find or load main class") {
            return Err(Error::MissingJar(format!("TLC is not in {}", self.jar.display())));
        }
        Ok(Finished { folder, succeeded: output.status.success(), printed })
    }

    fn failure(&self, message: String) -> Error {
        Error::Engine { engine: self.name(), message }
    }
}

impl Engine for Tlc {
    fn name(&self) -> &'static str {
        "TLC"
    }

    fn explore(&self, query: &Query<'_>) -> Result<Graph, Error> {
        let arguments = ["-deadlock", "-dump", "dot,actionlabels", "graph", "Probe"];
        let run = self.run(&with_probe(query), &arguments)?;
        let states = output::states_if_complete(&run.printed).filter(|_| run.succeeded);
        if states.is_none() && !run.printed.contains("Invariant ProbeLimit is violated") {
            return Err(self.failure(output::complaint(&run.printed)));
        }
        let dump = fs::read_to_string(run.folder.path().join("graph.dot"))?;
        let graph = output::graph(&dump, &run.printed).map_err(|cause| self.failure(cause))?;
        match (states, graph.states.len() as u64) {
            (Some(found), dumped) if found != dumped => {
                Err(self.failure(format!("it found {found} states, but dumped {dumped}")))
            }
            _ => Ok(graph),
        }
    }

    fn check(&self, files: &Files) -> Result<Checked, Error> {
        let Finished { succeeded, printed, .. } = self.run(files, &["MC"])?;
        match output::states_if_complete(&printed) {
            Some(states) if succeeded => Ok(Checked::Holds { states }),
            _ if output::reports_violation(&printed) => Ok(Checked::Violated),
            _ => Err(self.failure(output::complaint(&printed))),
        }
    }
}

/// Adds a model that extends `MC` with two invariants, which TLC evaluates once in each new state.
/// One prints the predicates' values, and the other ends a search that has grown too large.
fn with_probe(&Query { files, variables, predicates, max_states }: &Query<'_>) -> Files {
    let state: Vec<_> = variables.iter().map(|name| format!("{name} |-> {name}")).collect();
    let (marker, state, predicates) = (output::MARKER, state.join(", "), predicates.join(", "));
    let module = format!(
        "---- MODULE Probe ----\n\
         EXTENDS MC, Naturals, TLC\n\
         ProbePrint == PrintT(<<{marker}, [{state}], <<{predicates}>>>>)\n\
         ProbeLimit == TLCGet(\"distinct\") <= {max_states}\n\
         ====\n"
    );
    let cfg = files.iter().filter(|(name, _)| name == "MC.cfg").map(|(_, cfg)| cfg.as_str());
    let cfg = cfg.chain(["\nINVARIANTS ProbePrint ProbeLimit\n"]).collect();
    [files.clone(), vec![("Probe.tla".into(), module), ("Probe.cfg".into(), cfg)]].concat()
}
