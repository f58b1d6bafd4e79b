//! Which cases run, and which are expected to fail.

use globset::{Glob, GlobMatcher};

use crate::{Case, VectorFile};

/// One case under one of its rule sets.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub file: &'a VectorFile,
    pub case: &'a Case,
    pub rules: &'a str,
}

impl<'a> Trial<'a> {
    pub fn all(files: &'a [VectorFile]) -> Vec<Self> {
        let cases = files.iter().flat_map(|file| file.cases.iter().map(move |case| (file, case)));
        cases
            .flat_map(|(file, case)| {
                case.rule_sets.iter().map(move |rules| Self { file, case, rules })
            })
            .collect()
    }

    /// `protocol/rules/id`.
    pub fn name(&self) -> String {
        format!("{}/{}/{}", self.file.protocol, self.rules, self.case.id)
    }

    /// A pattern that matches just this case's id.
    pub fn pattern(&self) -> String {
        globset::escape(&self.case.id)
    }
}

/// A glob over cases' ids or full names. `*` also matches `/`.
#[derive(Clone, Debug)]
pub struct Pattern(GlobMatcher);

impl std::str::FromStr for Pattern {
    type Err = globset::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(Glob::new(text)?.compile_matcher()))
    }
}

impl Pattern {
    pub fn matches(&self, trial: &Trial) -> bool {
        self.0.is_match(&trial.case.id) || self.0.is_match(trial.name())
    }

    /// Reads an expected-failures file: a pattern on each line, and comments after `#`. An error
    /// has the offset of its line. A pattern that matches no case at all is a slip, and an error.
    pub fn read_list(text: &str, trials: &[Trial]) -> Result<Vec<Self>, (usize, String)> {
        let mut patterns = Vec::new();
        let mut offset = 0;
        for line in text.split_inclusive(['\n', '\r']) {
            let entry = line.split('#').next().unwrap_or_default().trim();
            if !entry.is_empty() {
                let pattern: Self = entry.parse().map_err(|cause| (offset, format!("{cause}")))?;
                if !trials.iter().any(|trial| pattern.matches(trial)) {
                    return Err((offset, format!("no case matches `{}`", entry.escape_debug())));
                }
                patterns.push(pattern);
            }
            offset += line.len();
        }
        Ok(patterns)
    }
}
