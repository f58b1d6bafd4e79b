//! Checks the safety properties on logs of signed messages and finalisations, whoever wrote them.
//! A signature counts only if it verifies.

mod height_sync;
mod ledger;
mod signature_session;
mod spine;
mod two_chain;

use quorate_core::{RuleSet, fast_sync};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use ledger::{
    AGREEMENT, KEEPS_LOCK, Ledger, NAMED_STATE, NO_EQUIVOCATION, SIGNING_ORDER, Tally, VALID_FINAL,
};

/// One protocol's entries. An error says why an entry cannot be read.
trait Reader {
    fn take(&mut self, entry: Value, ledger: &mut Ledger) -> Result<(), String>;

    /// The entries that follow are of a node that runs these rules.
    fn begin_log(&mut self, _rules: &str) -> Result<(), String> {
        Ok(())
    }

    /// Judges what needed every log to have been read.
    fn finish(&mut self, _ledger: &mut Ledger) {}

    /// What no such log can show.
    fn blind_spots(&self) -> &'static [&'static str];
}

/// The logs of one network.
pub struct Audit {
    reader: Box<dyn Reader>,
    pub ledger: Ledger,
}

impl Audit {
    /// From a log's first line.
    pub fn new(protocol: &str, rules: &str, network: Value) -> Result<Self, String> {
        let reader: Box<dyn Reader> = match protocol {
            "signature-session" => {
                Box::new(signature_session::Log::new(preset(rules)?, read("network", network)?)?)
            }
            "two-chain" | "timeouts" => {
                Box::new(two_chain::Log::new(preset(rules)?, read("network", network)?)?)
            }
            "height-sync" => {
                Box::new(height_sync::Log::new(preset(rules)?, read("network", network)?))
            }
            "spine" => Box::new(spine::Log::new(preset(rules)?, read("network", network)?)),
            "fast-sync" => Box::new(spine::Log::new(
                preset::<fast_sync::Rules>(rules)?.spine(),
                read("network", network)?,
            )),
            _ => return Err(
                "protocol: expected signature-session, two-chain, height-sync, spine or fast-sync"
                    .into(),
            ),
        };
        Ok(Self { reader, ledger: Ledger::default() })
    }

    /// The entries that follow are of a node that runs these rules, in a network that is upgrading.
    pub fn begin_log(&mut self, rules: &str) -> Result<(), String> {
        self.reader.begin_log(rules)
    }

    /// Takes one entry. Set [`Ledger::place`] and [`Ledger::log`] first.
    pub fn take(&mut self, entry: Value) -> Result<(), String> {
        self.reader.take(entry, &mut self.ledger)
    }

    /// The findings, and what such logs cannot show.
    pub fn finish(mut self) -> (Ledger, &'static [&'static str]) {
        self.reader.finish(&mut self.ledger);
        (self.ledger, self.reader.blind_spots())
    }
}

fn preset<R: RuleSet>(name: &str) -> Result<R, String> {
    R::require_preset(name).map_err(|cause| format!("rules: {cause}"))
}

fn read<T: DeserializeOwned>(what: &str, value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|cause| format!("{what}: {cause}"))
}
