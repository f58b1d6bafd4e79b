//! Puts an adapter's node under an adversary that aims at the guards, and judges what it signs.
//!
//! In three runs of four the node is alone, and the adversary holds every other key. In the fourth
//! it is one validator, or several, among Quorate's own nodes and a Byzantine minority.

pub(crate) mod arena;
mod shrinking;
mod table;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    io,
    rc::Rc,
    sync::Mutex,
    thread,
    time::Duration,
};

use quorate_checker::{Limits, Stop};
use serde_json::Value;

pub use crate::referee::{Guard, Sides, Tally};
use crate::{
    Case, Suite, Test, VectorFile,
    messages::{CUSTOM_RULES, Hello, Under},
    referee::Appoint,
    runner::{Misdeed, Process, rule_texts},
};
use arena::{Dice, Drawn, Target, Terms};
use table::{Guests, Played, Table};

/// The most validators that a run may have.
pub const MOST_NODES: u8 = 32;

pub struct Fuzzer<'a> {
    pub suite: &'static Suite,
    /// The rule sets that will do, by name. The first that the adapter declares is taken.
    pub rule_sets: Vec<(String, BTreeMap<String, bool>)>,
    /// The number of validators. Without it, each run draws its own.
    pub nodes: Option<u8>,
    /// How many validators the adapter plays in a run among honest peers, each in a process of its own.
    pub seats: usize,
    pub owes_progress: bool,
    /// The adapter's program and its arguments.
    pub command: &'a [OsString],
    /// How long one answer may take.
    pub timeout: Duration,
    pub limits: &'a Limits,
}

/// What the runs have shown.
#[derive(Default)]
pub struct Findings {
    /// The name that the adapter gave.
    pub adapter: Option<String>,
    /// The rule set that was used.
    pub rules: Option<String>,
    /// Those that ran to their end.
    pub runs: u64,
    /// Those of them in which the node had honest peers.
    pub runs_among_peers: u64,
    pub inputs: u64,
    /// What the adapter gives no means to judge.
    pub unjudged: Option<&'static str>,
    pub tally: Tally,
    pub failure: Option<Failure>,
    /// Why the absence of a failure means little.
    pub doubt: Option<String>,
}

#[derive(Default)]
pub struct Failure {
    /// That of the run, unless the adapter failed before any.
    pub seed: Option<u64>,
    pub message: String,
    pub guard: Option<Guard>,
    /// The node's last inputs and outputs, decoded.
    pub story: Vec<String>,
    /// The number, title and text of the guard's rule.
    pub rules: Vec<String>,
    /// The text of a vector file that `conform` replays.
    pub vector: Option<String>,
}

/// What the adapter has agreed to.
struct Agreed {
    under: Under,
    supports: BTreeSet<String>,
}

impl Fuzzer<'_> {
    /// `ended` hears of each run. It is an error only if the command cannot be started.
    pub fn run(
        &self,
        seeds: impl Iterator<Item = u64> + Send,
        ended: impl Fn() + Sync,
    ) -> io::Result<Findings> {
        let (seeds, findings) = (Mutex::new(seeds.enumerate()), Mutex::new(Findings::default()));
        // Runs are handed out in order and none is given up, so the first failure is always the same.
        let failed = Mutex::new(BTreeMap::new());
        let work = || -> io::Result<()> {
            let mut processes = Vec::new();
            let next = || lock(&failed).is_empty().then(|| lock(&seeds).next()).flatten();
            let Some(agreed) = self.open(&mut processes, &findings)? else { return Ok(()) };
            let guests = Guests {
                processes: &processes,
                under: &agreed.under,
                appoint: self.target().1,
                controls_storage: agreed.supports.contains("control_storage"),
            };
            while let Some((index, seed)) = next() {
                let played = self.play(seed, &guests, &agreed);
                let mut findings = lock(&findings);
                findings.tally.add(&played.tally);
                findings.inputs += played.inputs;
                let is_of_writes = |sides: &mut Sides| {
                    !guests.controls_storage && sides.guard.name.ends_with("written")
                };
                if findings.tally.guards.extract_if(.., is_of_writes).count() > 0 {
                    findings.unjudged = Some(
                        "whether the node writes before it signs, which needs `control_storage`",
                    );
                }
                if let Some(stop) = self.limits.cut_short().or(played.stop)
                    && (stop == Stop::Interrupted || played.failure.is_none())
                {
                    findings.doubt = Some(stop.to_string());
                    break;
                } else if played.failure.is_some() || played.stall.is_some() {
                    drop(findings);
                    lock(&failed).insert(index, None);
                    let failure = self.explain(seed, played, &guests, &agreed);
                    lock(&failed).insert(index, Some(failure));
                    break;
                }
                findings.runs += 1;
                findings.runs_among_peers += u64::from(!is_alone(seed));
                ended();
            }
            processes.iter().for_each(|process| process.borrow_mut().finish());
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> =
                (0..self.limits.threads.get()).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a run does not panic"))
        })?;
        let mut findings = std::mem::take(&mut *lock(&findings));
        findings.failure = lock(&failed).pop_first().and_then(|first| first.1).or(findings.failure);
        findings.doubt = findings.doubt.take().or_else(|| self.doubt(&findings));
        Ok(findings)
    }

    fn target(&self) -> (&'static Target, Appoint) {
        self.suite.fuzzed.as_ref().zip(self.suite.referee).expect("the protocol can be fuzzed")
    }

    /// Starts a process for each seat. If there is nothing to run, the findings say why.
    fn open(
        &self,
        processes: &mut Vec<Rc<RefCell<Process>>>,
        findings: &Mutex<Findings>,
    ) -> io::Result<Option<Agreed>> {
        let mut agreed = None;
        for _ in 0..self.seats {
            let greeted = Process::greet(self.command, self.timeout, &self.limits.interrupted)?;
            let mut findings = lock(findings);
            match greeted {
                Err(_) if self.limits.cut_short() == Some(Stop::Interrupted) => {
                    findings.doubt = Some(Stop::Interrupted.to_string());
                }
                Err(did) => {
                    let message = format!("asked for `hello`, the adapter {did}");
                    findings.failure = Some(Failure { message, ..Failure::default() });
                }
                Ok((process, hello)) => {
                    processes.push(Rc::new(RefCell::new(process)));
                    agreed = self.agree(&hello).map_err(|lacks| findings.doubt = Some(lacks)).ok();
                    findings.rules = agreed.as_ref().map(|agreed| agreed.under.rules.clone());
                    findings.adapter = Some(hello.name);
                    continue;
                }
            }
            return Ok(None);
        }
        Ok(agreed)
    }

    fn agree(&self, hello: &Hello) -> Result<Agreed, String> {
        let (protocol, lacks) =
            (self.suite.protocol, |what| format!("the adapter does not declare {what}"));
        let support =
            hello.protocols.get(protocol).ok_or_else(|| lacks(format!("`{protocol}`")))?;
        let mut declared =
            self.rule_sets.iter().filter(|(name, _)| support.rule_sets.contains(name));
        let wanted = self.rule_sets.first().map_or(CUSTOM_RULES, |(name, _)| name);
        let (rules, switches) =
            declared.next().cloned().ok_or_else(|| lacks(format!("the rule set `{wanted}`")))?;
        let under = Under { protocol: protocol.into(), rules, switches };
        let agreed = Agreed { under, supports: support.supports.clone() };
        let (_, layout) = self.draw(0, &agreed, &mut Dice::new(0));
        match layout.needs.iter().find(|need| !agreed.supports.contains(**need)) {
            Some(need) => Err(lacks(format!("`{need}` for `{protocol}`"))),
            None => Ok(agreed),
        }
    }

    fn draw(&self, seed: u64, agreed: &Agreed, dice: &mut Dice) -> Drawn {
        let Agreed { under: Under { switches, .. }, supports } = agreed;
        let terms = Terms { switches, supports, nodes: self.nodes, is_alone: is_alone(seed), seed };
        (self.target().0.arena)(&terms, dice)
    }

    fn play(&self, seed: u64, guests: &Guests, agreed: &Agreed) -> Played {
        let mut dice = Dice::new(seed);
        let table = Table::new(self.draw(seed, agreed, &mut dice), guests, is_alone(seed), dice);
        table.play_out(seed, self.owes_progress, self.limits)
    }

    fn explain(&self, seed: u64, played: Played, guests: &Guests, agreed: &Agreed) -> Failure {
        let Some((misdeed, mut watched)) = played.failure else {
            let message = played.stall.unwrap_or_default();
            return Failure { seed: Some(seed), message, ..Failure::default() };
        };
        let (mut message, mut guard) = (misdeed.to_string(), None);
        if let Misdeed::Breach(breach) = misdeed {
            guard = Some(breach.guard);
            let (node, mut is_usable) = (watched.node.clone(), true);
            shrinking::shrink(watched.inputs().cloned().collect(), |inputs| {
                (is_usable && self.limits.cut_short().is_none()).then_some(())?;
                let mut again = guests.watched(node.clone());
                let misdeed = again.replay(&mut guests.processes[0].borrow_mut(), inputs).err()?;
                is_usable = matches!(misdeed, Misdeed::Breach(_));
                // A long run may leave open which guard is at fault, and a short one settles that.
                let Misdeed::Breach(breach) = &misdeed else { return None };
                (guard, message, watched) = (Some(breach.guard), misdeed.to_string(), again);
                Some(watched.history.len())
            });
        }
        let covers = Vec::from_iter(guard.map(|guard| guard.rule.to_owned()));
        let (_, layout) = self.draw(seed, agreed, &mut Dice::new(seed));
        let inputs: Vec<_> = watched.inputs().cloned().collect();
        let mut case = Case::of_safety(watched.node.clone(), inputs, covers.clone());
        case.id = format!("fuzz/{}-{seed}", guard.map_or("adapter", |guard| guard.name));
        (case.purpose, case.rule_sets) =
            (format!("Once, {message}."), vec![agreed.under.rules.clone()]);
        case.needs.retain(|need| need != "steps");
        case.needs.extend(layout.needs.into_iter().map(String::from));
        Failure {
            seed: Some(seed),
            story: watched.story(),
            rules: rule_texts(&covers),
            vector: (!watched.history.is_empty()).then(|| vector_file(&agreed.under, case)),
            message,
            guard,
        }
    }

    fn doubt(&self, Findings { runs, runs_among_peers, tally, .. }: &Findings) -> Option<String> {
        let is_unseen =
            |name| tally.guards.iter().any(|one| one.guard.name == name && one.allowed == 0);
        let owed = self.target().0.owed.iter().find(|(guard, _)| is_unseen(*guard));
        match owed {
            _ if *runs == 0 => Some("this shard has no run".into()),
            _ if *runs_among_peers == 0 && (self.owes_progress || self.seats > 1) => {
                Some("no run had honest peers, which --progress and --seats need".into())
            }
            _ if tally.unknown_digests > 0 => Some(
                "the node has no key, so its own blocks were not judged: declare `own_key`".into(),
            ),
            _ => owed.map(|(_, deed)| format!("the node never {deed}")),
        }
    }
}

fn vector_file(Under { protocol, rules, switches }: &Under, case: Case<Test<Value>>) -> String {
    let (version, rule_sets) = (VectorFile::VERSION, [(rules.clone(), switches.clone())].into());
    VectorFile { version, protocol: protocol.clone(), rule_sets, cases: vec![case] }.to_text()
}

/// Multiples of the golden ratio spread the other runs evenly over any shard.
fn is_alone(seed: u64) -> bool {
    seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 62 != 3
}

fn lock<T>(shared: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().expect("a run does not panic")
}
