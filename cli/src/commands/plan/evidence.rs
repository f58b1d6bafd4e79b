//! A verdict on one property under one set of rules, and what it rests on.

use std::fmt;

use quorate_checker::Verdict;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Proved,
    Searched,
    Simulated,
}

#[derive(Clone, Serialize)]
pub struct Evidence {
    pub method: Method,
    /// Such as `spec small`, or `mainnet, 10 runs`.
    pub detail: String,
}

#[derive(Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    pub evidence: Vec<Evidence>,
}

impl Judgement {
    pub fn new(verdict: Verdict, method: Method, detail: String) -> Self {
        Self { verdict, evidence: vec![Evidence { method, detail }] }
    }

    /// The worst verdict, with the evidence for that one.
    pub fn of_all(all: impl IntoIterator<Item = Self>) -> Self {
        let all = Vec::from_iter(all);
        let verdict = Verdict::of_all(all.iter().map(|one| one.verdict));
        let worst = all.into_iter().filter(|one| one.verdict == verdict);
        Self { verdict, evidence: worst.flat_map(|one| one.evidence).collect() }
    }

    /// A simulation never shows that a property holds.
    pub fn word(&self) -> String {
        match self.verdict {
            Verdict::Holds if self.evidence.iter().all(|one| one.method == Method::Simulated) => {
                "no-violation".into()
            }
            verdict => verdict.to_string(),
        }
    }
}

/// `holds (searched: spec small, core twins; simulated: mainnet, 10 runs)`.
impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let methods = [
            (Method::Proved, "proved"),
            (Method::Searched, "searched"),
            (Method::Simulated, "simulated"),
        ];
        let part = |(method, word)| {
            let own = self.evidence.iter().filter(|one| one.method == method);
            let details = Vec::from_iter(own.map(|one| &*one.detail));
            (!details.is_empty()).then(|| format!("{word}: {}", details.join(", ")))
        };
        write!(
            f,
            "{} ({})",
            self.word(),
            Vec::from_iter(methods.into_iter().filter_map(part)).join("; ")
        )
    }
}
