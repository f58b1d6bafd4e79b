mod outcome;
mod refute;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use miette::{Result, bail};
use quorate_harness::{Instance, Protocol, Reader, SetupError, Stage};
use quorate_prover::{Goal, Obligation, Proof, Solver, proofs, smtlib};
use serde_json::json;

use self::outcome::{Outcome, Verdict};
use crate::{
    model_flags::{Chosen, ModelFlags, partly_read},
    output::{Exit, Printer, count, plain},
    saving::{Saving, Seal},
    search_flags::RunLimits,
    traces,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol [default: all that have a proof]
    protocol: Option<String>,
    /// Prove this property alone
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Who decides the obligations. z3 and cvc5 must be on the PATH
    #[arg(long, value_name = "NAME", default_value = "quorate", value_parser = ["quorate", "z3", "cvc5"])]
    solver: String,
    /// Also write each obligation here, as an SMT-LIB file
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Where the trace of a violation is written
    #[arg(long, value_name = "DIR", default_value = traces::DEFAULT_FOLDER)]
    out: PathBuf,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: RunLimits,
}

const PROVED: &str = "signature-session, two-chain, height-sync and spine";

/// The proof for the instance's protocol and switches, if the protocol has one.
pub fn proof_of(instance: &Instance) -> Option<Proof> {
    Some(match &*instance.protocol {
        "signature-session" => proofs::signature_session(instance.typed_rules().ok()?),
        "two-chain" => proofs::two_chain(instance.typed_rules().ok()?),
        "height-sync" => proofs::height_sync(instance.typed_rules().ok()?),
        "spine" => proofs::spine(instance.typed_rules().ok()?),
        _ => return None,
    })
}

/// Whether the switch changes an obligation.
fn reads(instance: &Instance, switch: &str) -> bool {
    let text = |instance: &Instance| -> Vec<_> {
        let obligations = proof_of(instance).into_iter().flat_map(|proof| proof.obligations());
        obligations.map(|one| smtlib(&one.formulas)).collect()
    };
    let mut flipped = instance.clone();
    flipped.switches.entry(switch.into()).and_modify(|is_on| *is_on = !*is_on);
    text(&flipped) != text(instance)
}

/// Names the command that tries to prove these properties under the instance's rules, if one does.
pub fn hint(instance: &Instance, names: &BTreeSet<&str>) -> Option<String> {
    let covered = proof_of(instance)?.properties.into_iter().map(|one| one.name);
    let covered = Vec::from_iter(covered.filter(|name| names.contains(name))).join(" and ");
    let about = quorate_harness::protocol(&instance.protocol).ok()?.about();
    let (place, (rules, preset)) =
        about.rule_sets.iter().enumerate().find(|(_, one)| one.0 == instance.rules)?;
    let mut command = format!("quorate prove {}", about.name);
    command.extend((place > 0).then(|| format!(" --rules {rules}")));
    let changed = instance
        .switches
        .iter()
        .filter(|(name, is_on)| preset[*name] != **is_on && reads(instance, name));
    command
        .extend(changed.map(|(name, is_on)| {
            format!(" --switch {name}={}", if *is_on { "on" } else { "off" })
        }));
    (!covered.is_empty()).then(|| {
        format!("`{command}` judges {covered} at every size, with under a third Byzantine.")
    })
}

struct Job {
    protocol: &'static dyn Protocol,
    /// It is there for its switches.
    instance: Instance,
    proof: Proof,
}

impl Job {
    fn obligations(&self) -> Vec<Obligation> {
        let is_asked = |name: &&str| self.proof.properties.iter().any(|one| one.name == *name);
        self.proof.obligations().into_iter().filter(|one| one.serves.iter().any(is_asked)).collect()
    }

    /// A proof has no bounds, and so no settings.
    fn reader(&self, chosen: &Chosen) -> Reader {
        let about = self.protocol.about();
        let is_unread = |name: &&str| {
            chosen.choice.switches.contains_key(*name) && !reads(&self.instance, name)
        };
        let (settings, switches) =
            (about.settings.iter().map(|one| one.name), about.switches.iter().map(|one| one.0));
        let unread = settings.chain(switches.filter(is_unread)).collect();
        Reader { protocol: self.protocol, label: format!("the proof of {}", about.name), unread }
    }

    fn export(&self, folder: &Path, saving: Saving) -> Result<()> {
        let (about, instance) = (self.protocol.about(), &self.instance);
        for obligation in self.obligations() {
            let answer = if obligation.goal == Goal::Witness { "sat" } else { "unsat" };
            let text = format!(
                "; {} ({}): {}\n; {}\n; The proof needs the answer `{answer}`.\n{}",
                about.name,
                instance.rules_label(about),
                obligation.name(),
                obligation.sentence,
                smtlib(&obligation.formulas)
            );
            saving.write_sealed(
                &folder.join(about.name).join(obligation.name() + ".smt2"),
                Seal::Smt,
                text,
            )?;
        }
        Ok(())
    }
}

fn jobs(chosen: &Chosen, property: Option<&str>) -> Result<Vec<Job>> {
    if chosen.choice.only.is_some() {
        bail!("a proof is of every size at once, so it takes no --only");
    }
    let mut jobs = Vec::new();
    for &protocol in &chosen.protocols {
        let instance = chosen.instances(protocol, Stage::Spec)?.remove(0);
        jobs.extend(proof_of(&instance).map(|proof| Job { protocol, instance, proof }));
    }
    if jobs.is_empty() {
        bail!("there is no proof for that choice; the protocols that have one are {PROVED}");
    }
    let mut known: Vec<_> =
        jobs.iter().flat_map(|job| &job.proof.properties).map(|one| one.name).collect();
    known.sort_unstable();
    known.dedup();
    if let Some(name) = property.filter(|name| !known.contains(name)) {
        return Err(plain(SetupError::unknown("proof of the property", name, known)));
    }
    for job in &mut jobs {
        job.proof.properties.retain(|one| property.is_none_or(|name| name == one.name));
    }
    jobs.retain(|job| !job.proof.properties.is_empty());
    Ok(jobs)
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let Arguments { protocol, property, export, out, saving, .. } = arguments;
    let mut watchdog = arguments.limits.start()?;
    let chosen = arguments.model.resolve(protocol.as_deref())?;
    let jobs = jobs(&chosen, property.as_deref())?;
    let read_by =
        chosen.read_by(&jobs.iter().map(|job| job.reader(&chosen)).collect::<Vec<_>>())?;
    let solver = match &*arguments.solver {
        "z3" => Solver::Z3,
        "cvc5" => Solver::Cvc5,
        _ => Solver::Quorate,
    };
    let mut outcomes = Vec::new();
    for job in jobs {
        export.iter().try_for_each(|folder| job.export(folder, *saving))?;
        let outcome = Outcome::new(job, solver, (out, *saving), &mut watchdog)?;
        outcome.print(printer);
        outcomes.push(outcome);
    }
    let all: Vec<_> = outcomes.iter().flat_map(|outcome| &outcome.properties).collect();
    let verdict = all.iter().map(|one| one.verdict).max().expect("there is a job");
    partly_read(&read_by).for_each(|line| printer.line(line));
    printer.line(match verdict {
        Verdict::Proved => format!(
            "proved for any number of validators and all rounds: {} of {}",
            all.len(),
            all.len()
        ),
        _ => format!(
            "{verdict}: {} of {}",
            all.iter().filter(|one| one.verdict == verdict).count(),
            count(all.len(), "claim")
        ),
    });
    printer.document(json!({"verdict": verdict, "solver": arguments.solver, "results": outcomes, "read_by": read_by}));
    Ok(match verdict {
        Verdict::Proved => Exit::Holds,
        Verdict::NotProved => Exit::Incomplete,
        Verdict::Violated => Exit::Violated,
    })
}
