//! A node's record, read in its stored form, so that the monitor need not trust the node's reading.

use quorate_core::{
    bytes::Hash,
    spine::{Alarm, Ballot, Certified, Header, Phase, Record, Rules},
};
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub(super) struct Written {
    pub(super) height: u32,
    round: u32,
    prepared: Option<Hash>,
    lock: Option<Certified>,
    pub(super) promise: Option<Header>,
    refused: Vec<Hash>,
    pub(super) alarm: Option<Alarm>,
}

impl Written {
    pub(super) fn of(record: &Record) -> Self {
        serde_json::from_value(serde_json::json!(record)).expect("a record has these fields")
    }

    pub(super) fn lock(&self) -> Option<(u32, Header)> {
        self.lock.as_ref().map(|lock| (lock.certificate.round, lock.candidate.header))
    }

    /// Whether it holds the vote, or a later one that has taken its place.
    pub(super) fn covers(
        &self,
        rules: Rules,
        Ballot { phase, height, round, header }: Ballot,
    ) -> bool {
        let is_held = match phase {
            Phase::Prepare => {
                self.round > round || (self.round, self.prepared) == (round, Some(header.digest()))
            }
            Phase::Commit => self.lock().is_some_and(|own| own.0 > round || own == (round, header)),
            Phase::Cosign => {
                let may_lapse = rules.lapsing_promise || rules.refusals_release;
                self.promise.is_some_and(|own| own == header || may_lapse)
            }
            Phase::Refuse => self.refused.contains(&header.digest()),
            Phase::Provisional => return true,
        };
        self.height > height || self.height == height && is_held
    }
}
