//! Conformance vectors: their format, their generator, the reference adapter and the runner.

pub mod adapter;
mod authoring;
mod commit_reveal;
mod fast_sync;
mod format;
pub mod fuzz;
mod height_sync;
mod messages;
mod parts;
mod referee;
mod retelling;
pub mod runner;
mod signature_session;
mod spine;
mod timeouts;
mod two_chain;

use quorate_harness::{About, Choice, Reader, ReplayError, SetupError, Stage};

pub use format::{Basis, Case, Step, Test, VectorFile};
pub use retelling::Retelling;

/// What a set of vectors is made from.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// With no rule set and no switch, every rule set gets its vectors.
    pub choice: Choice,
    /// Decides the keys, and the random cases.
    pub seed: u64,
    /// How many random step sequences to add.
    pub random: u32,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { choice: Choice::default(), seed: 0, random: 10 }
    }
}

/// A rule set's switches, by name.
pub type Switches = std::collections::BTreeMap<String, bool>;

/// A file's name within its protocol's folder, and its text.
pub type File = (&'static str, String);

/// One protocol's vectors.
pub struct Suite {
    pub protocol: &'static str,
    /// Makes the vector files and their schema. The same recipe always gives the same bytes.
    pub generate: fn(&Recipe) -> Result<Vec<File>, SetupError>,
    /// The settings that its scripted cases read.
    settings: &'static [&'static str],
    /// The further settings that its random cases read, if it has any such cases.
    random_settings: Option<&'static [&'static str]>,
    /// Makes one vector file of a counterexample.
    from_trace: fn(&Retelling) -> Result<String, ReplayError>,
    /// The vector files that the default recipe gives.
    standard: &'static [&'static str],
    /// What judges a node's safety alone, if the protocol's nodes sign or confirm anything.
    referee: Option<referee::Appoint>,
    fuzzed: Option<fuzz::arena::Target>,
}

impl Suite {
    pub fn label(&self) -> String {
        format!("the vectors of {}", self.protocol)
    }

    pub fn can_be_fuzzed(&self) -> bool {
        self.fuzzed.is_some()
    }

    /// The rule sets that a choice leaves open, with the default first.
    pub fn rule_sets(&self, choice: &Choice) -> Result<Vec<(String, Switches)>, SetupError> {
        let protocol = quorate_harness::protocol(self.protocol)?;
        let presets =
            protocol.about().rule_sets.iter().map(|(name, all)| (name.to_string(), all.clone()));
        if choice.rules.is_none() && choice.switches.is_empty() {
            return Ok(presets.collect());
        }
        let chosen = choice.instances(protocol, Stage::Simulation)?.swap_remove(0).switches;
        let preset = presets.into_iter().find(|(_, switches)| *switches == chosen);
        Ok(vec![preset.unwrap_or((messages::CUSTOM_RULES.into(), chosen))])
    }

    pub fn has_random_cases(&self) -> bool {
        self.random_settings.is_some()
    }

    /// Checks the recipe's choice, and says what is read of it. Every case is answered under the
    /// chosen rules, so all switches are.
    pub fn reader(&self, recipe: &Recipe) -> Result<Reader, SetupError> {
        let protocol = quorate_harness::protocol(self.protocol)?;
        authoring::instances(recipe, protocol)?;
        let unread = self.unread(protocol.about(), recipe);
        if recipe.choice.only.is_some() && unread.len() == protocol.about().settings.len() {
            let message = format!("{} read no setting, and so no scenario", self.label());
            return Err(SetupError::new("only", message));
        }
        Ok(Reader { protocol, label: self.label(), unread })
    }

    fn unread(&self, about: &About, recipe: &Recipe) -> Vec<&'static str> {
        let random = self.random_settings.filter(|_| recipe.random > 0).unwrap_or_default();
        let names = about.settings.iter().map(|setting| setting.name);
        names.filter(|name| !self.settings.contains(name) && !random.contains(name)).collect()
    }
}

/// Every protocol's.
pub const SUITES: &[Suite] = &[
    signature_session::SUITE,
    two_chain::SUITE,
    timeouts::SUITE,
    height_sync::SUITE,
    commit_reveal::SUITE,
    spine::SUITE,
    fast_sync::SUITE,
];

fn referee_of(protocol: &str) -> Option<referee::Appoint> {
    SUITES.iter().find(|suite| suite.protocol == protocol)?.referee
}

/// The name of the JSON Schema that lies beside a protocol's vector files.
pub const SCHEMA_FILE: &str = "schema.json";

/// The vectors that are built in.
pub fn standard_vectors() -> Vec<VectorFile> {
    let files = SUITES.iter().flat_map(|suite| suite.standard);
    files
        .map(|text| serde_json::from_str(text).expect("a test reads the built-in vectors"))
        .collect()
}
