//! Seeded runs of one simulation, and what they establish together.

use std::{
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

use quorate_checker::{Limits, Marks, Stop, Verdict, Witness};
use sha2::{Digest, Sha256};

use crate::{Instance, PropertyReport, Protocol, SetupError, Simulated, Trace};

/// How many runs a thread may be ahead of the slowest.
const LEAD: usize = 16;

/// What a simulation says of one property.
#[derive(Clone, Debug)]
pub struct Claimed {
    pub name: &'static str,
    /// What the runs must reach between them, or the absence of a violation means nothing.
    pub witnesses: Vec<Witness>,
    /// The verdict and its reason, if the settings leave the runs nothing to judge.
    pub unjudged: Option<(Verdict, &'static str)>,
}

impl Claimed {
    pub(crate) fn new(name: &'static str, owed: impl IntoIterator<Item = (Witness, bool)>) -> Self {
        Self { name, witnesses: Witness::owed(owed), unjudged: None }
    }

    /// The settings exclude the property's premise, if there is a reason.
    pub(crate) fn excluded(self, reason: Option<&'static str>) -> Self {
        Self { unjudged: reason.map(|why| (Verdict::NotApplicable, why)).or(self.unjudged), ..self }
    }

    /// Every run ends with a calm spell that is there to show progress. Where too few nodes are
    /// honest for any, that half of the run decides nothing.
    pub(crate) fn progress(self, is_owed: bool) -> Self {
        let reason = "too few nodes are honest and running for any progress to be owed";
        Self {
            unjudged: self.unjudged.or((!is_owed).then_some((Verdict::Incomplete, reason))),
            ..self
        }
    }
}

#[derive(Clone)]
pub struct Campaign {
    protocol: &'static dyn Protocol,
    instance: Instance,
    watched: Option<String>,
    claims: Vec<Claimed>,
    witnessed: Marks,
    digest: Sha256,
    /// Those that ran to their end.
    pub runs: u64,
    pub steps: u64,
    pub completions: u64,
    /// With its seed.
    pub violation: Option<(u64, Trace)>,
    pub stop: Option<Stop>,
}

impl Campaign {
    /// It watches one property, or all.
    pub fn new(instance: &Instance, watched: Option<&str>) -> Result<Self, SetupError> {
        let protocol = crate::protocol(&instance.protocol)?;
        let mut claims = protocol.simulated_claims(instance)?;
        if let Some(name) = watched {
            let judged: Vec<_> = claims.iter().map(|claim| claim.name).collect();
            claims.retain(|claim| claim.name == name);
            if claims.is_empty() {
                return Err(protocol.about().not_simulated(name, &judged));
            }
        }
        Ok(Self {
            protocol,
            instance: instance.clone(),
            watched: watched.map(String::from),
            claims,
            witnessed: 0,
            digest: Sha256::new(),
            runs: 0,
            steps: 0,
            completions: 0,
            violation: None,
            stop: None,
        })
    }

    /// [`Self::run_unshrunk`], and then shrinks the run that violates a property.
    pub fn run(
        &mut self,
        seeds: impl Iterator<Item = u64> + Clone + Send,
        limits: &Limits,
        mut counted: impl FnMut(&Self),
    ) {
        self.run_unshrunk(seeds, limits, &mut counted);
        if let Some((_, trace)) = &mut self.violation
            && let Some(shorter) = self.protocol.shrink(trace, limits)
        {
            *trace = shorter;
            counted(self);
        }
    }

    /// Runs the seeds on all threads, and counts them in their order, so the number of threads
    /// changes no result. `counted` sees the campaign after each run.
    pub fn run_unshrunk(
        &mut self,
        seeds: impl Iterator<Item = u64> + Clone + Send,
        limits: &Limits,
        mut counted: impl FnMut(&Self),
    ) {
        let Self { protocol, instance, watched, .. } = &self.clone();
        let is_over = &AtomicBool::new(self.claims.iter().all(|claim| claim.unjudged.is_some()));
        let threads = limits.threads.get();
        thread::scope(|scope| {
            let lane = |first| {
                let (sender, runs) = mpsc::sync_channel(LEAD);
                let own = seeds.clone().skip(first).step_by(threads);
                scope.spawn(move || {
                    for seed in own.take_while(|_| !is_over.load(Relaxed)) {
                        let run = protocol.simulate(instance, seed, watched.as_deref(), limits);
                        let run = run.expect("the settings gave the claims");
                        let is_last = run.violation.is_some() || run.stop.is_some();
                        if sender.send((seed, run)).is_err() || is_last {
                            return;
                        }
                    }
                });
                runs
            };
            let lanes: Vec<_> = (0..threads).map(lane).collect();
            for (seed, run) in lanes.iter().cycle().map_while(|lane| lane.recv().ok()) {
                self.add(seed, run);
                counted(self);
                if self.violation.is_some() || self.stop.is_some() {
                    break;
                }
            }
            is_over.store(true, Relaxed);
            // A violation outranks a limit that has stopped an earlier seed.
            if self.violation.is_none() {
                let mut later = lanes.iter().flatten();
                self.violation = later.find_map(|(seed, run)| Some((seed, run.violation?)));
                counted(self);
            }
        });
    }

    fn add(&mut self, seed: u64, run: Simulated) {
        (self.violation, self.stop) = (run.violation.map(|trace| (seed, trace)), run.stop);
        if self.stop.is_none() {
            self.runs += 1;
            self.steps += run.steps;
            self.completions += run.completions;
            self.witnessed |= run.witnessed;
            self.digest.update(run.digest);
        }
    }

    /// A hash of every step of every run.
    pub fn digest(&self) -> [u8; 32] {
        self.digest.clone().finalize().into()
    }

    /// A violated one comes first. `Holds` means only that the runs saw no violation.
    pub fn properties(&self) -> Vec<PropertyReport> {
        let stop = self.violation.as_ref().map(|_| Stop::Violation).or(self.stop);
        let doubt = stop.map(|stop| stop.to_string()).or(match (self.runs, self.completions) {
            (0, _) => Some("this shard has no run".into()),
            (_, 0) => Some("no node ever completed a block".into()),
            _ => None,
        });
        let report = |Claimed { name, witnesses, unjudged }: &Claimed| {
            let trace = self.violation.iter().map(|one| &one.1).find(|one| one.property == *name);
            let doubt = doubt.clone().or_else(|| Witness::unreached(witnesses, self.witnessed));
            let (verdict, reason) = match (trace, unjudged, doubt) {
                (Some(_), ..) => (Verdict::Violated, None),
                (_, Some((verdict, reason)), _) => (*verdict, Some(reason.to_string())),
                (.., Some(doubt)) => (Verdict::Incomplete, Some(doubt)),
                _ => (Verdict::Holds, None),
            };
            let listed = self.protocol.about().property(name).expect("a test compares the names");
            PropertyReport { name, kind: listed.kind, verdict, reason, trace: trace.cloned() }
        };
        let mut reports: Vec<_> = self.claims.iter().map(report).collect();
        reports.sort_by_key(|report| report.verdict != Verdict::Violated);
        reports
    }

    /// A campaign in which nothing applied is incomplete.
    pub fn verdict(&self) -> Verdict {
        match Verdict::of_all(self.properties().iter().map(|property| property.verdict)) {
            _ if self.violation.is_some() => Verdict::Violated,
            Verdict::NotApplicable => Verdict::Incomplete,
            verdict => verdict,
        }
    }
}
