//! What a cluster's nodes differ in: `--set` and `--old-rules`.

use miette::{Result, bail};
use quorate_harness::{Choice, Protocol, SetupError, Stage, Values, two_chain::Bounds};

use crate::output::plain;

const SETTINGS: [&str; 4] = ["weights", "outdated", "old_rules", "epochs"];

#[derive(Default)]
pub struct Shape {
    /// Of the first set. Empty for 1 each.
    pub weights: Vec<u64>,
    /// How many of the first nodes run `old_rules`.
    pub outdated: usize,
    pub old_rules: Option<String>,
    /// The changes of the set that the run must pass. If any, the last node starts late, and is
    /// not in the first set.
    pub epochs: u32,
}

impl Shape {
    /// The settings are checked as those of a simulation are.
    pub fn new(protocol: &dyn Protocol, settings: Values, nodes: u8) -> Result<Self> {
        if let Some(name) = settings.keys().find(|name| !SETTINGS.contains(&name.as_str())) {
            return Err(plain(SetupError::unknown("setting of a cluster", name, SETTINGS)));
        } else if settings.is_empty() {
            return Ok(Self::default());
        } else if protocol.about().name != "two-chain" {
            bail!("only a cluster of `two-chain` takes `--set` and `--old-rules`");
        }
        let base =
            Values::from_iter([("nodes".into(), nodes.into()), ("byzantine".into(), 0.into())]);
        let instance = Choice { settings, ..Choice::default() }.instance(
            protocol,
            Stage::Simulation,
            "cluster",
            &base,
        );
        let Bounds { weights, outdated, old_rules, epochs, .. } =
            instance.and_then(|one| one.typed_settings()).map_err(plain)?;
        let first_set = usize::from(nodes) - usize::from(epochs > 0);
        if ![0, first_set].contains(&weights.len()) {
            bail!(
                "`weights` lists {}, but with `--nodes {nodes}` the first set has {first_set} validators",
                weights.len()
            );
        } else if old_rules.is_some() && outdated == 0 {
            bail!("`--old-rules` needs `--set outdated=K`");
        }
        Ok(Self { weights, outdated: outdated.into(), old_rules, epochs })
    }
}
