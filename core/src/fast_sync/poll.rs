//! FS-12 and FS-13: the attestation poll.

use alloc::{collections::BTreeMap, vec::Vec};

use super::{Output, Params, Reason, Row, Rules};
use crate::{
    bytes::Hash,
    ed25519::PublicKey,
    spine::{Manifest, plain_data},
};

plain_data! {
    /// What follows from a poll's answers.
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Tally {
        /// Go on: the peers agree.
        Attested,
        /// Go on, on the hashes alone.
        Unattested,
        /// Ask the wider poll, or ask it again.
        Widen,
        /// Give the snapshot up.
        Refuse,
    }
}

/// FS-13, `Tally`.
pub fn tally(rules: Rules, widened: bool, agreeing: u32, contradicting: u32) -> Tally {
    match (widened, agreeing, contradicting) {
        (_, 2.., 0) => Tally::Attested,
        (_, _, 0) if rules.silence_waits => Tally::Widen,
        (_, _, 0) => Tally::Unattested,
        (false, ..) if rules.literal_table && contradicting < agreeing => Tally::Refuse,
        (false, ..) => Tally::Widen,
        (true, ..) if agreeing / 2 >= contradicting => Tally::Attested,
        (true, ..) => Tally::Refuse,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Poll {
    /// In the order in which they are asked.
    voters: Vec<PublicKey>,
    sample: Vec<Row>,
    widened: bool,
    /// Whether each peer agrees. Its first full answer stands.
    answers: BTreeMap<PublicKey, bool>,
}

pub(super) enum Progress {
    Waiting(Option<Output>),
    Passed { attested: bool },
    Failed,
}

impl Poll {
    pub(super) fn new(voters: Vec<PublicKey>, sample: Vec<Row>) -> Self {
        Self { voters, sample, widened: false, answers: BTreeMap::new() }
    }

    fn silent(&self, params: &Params) -> impl Iterator<Item = &PublicKey> {
        let asked = if self.widened { params.wide_poll } else { params.first_poll };
        self.voters.iter().take(asked as usize).filter(|peer| !self.answers.contains_key(peer))
    }

    /// Asks those who have not answered. With nobody left to ask, it closes the poll.
    pub(super) fn ask(&mut self, rules: Rules, params: &Params, manifest: &Manifest) -> Progress {
        let peers: Vec<_> = self.silent(params).copied().collect();
        if peers.is_empty() {
            return self.close(rules, params, manifest);
        }
        let rows = self.sample.iter().map(|row| (row.table, row.key.clone())).collect();
        Progress::Waiting(Some(Output::Ask { peers, height: manifest.height, rows }))
    }

    /// FS-12, `Counts`. `Ok` says whether everyone asked has now answered.
    pub(super) fn note(
        &mut self,
        params: &Params,
        from: PublicKey,
        rows: &[Row],
        same_file: Option<bool>,
    ) -> Result<bool, Reason> {
        self.silent(params).find(|peer| **peer == from).ok_or(Reason::Unexpected)?;
        let same_row = |own: &Row| {
            let answered = rows.iter().find(|row| (row.table, &row.key) == (own.table, &own.key));
            answered.map(|row| row.value == own.value)
        };
        let parts: Vec<_> = self.sample.iter().map(same_row).chain([same_file]).collect();
        let contradicts = parts.contains(&Some(false));
        if contradicts || !parts.contains(&None) {
            self.answers.insert(from, !contradicts);
        }
        Ok(self.silent(params).next().is_none())
    }

    pub(super) fn close(&mut self, rules: Rules, params: &Params, manifest: &Manifest) -> Progress {
        let count =
            |agrees| self.answers.values().filter(|answer| **answer == agrees).count() as u32;
        match tally(rules, self.widened, count(true), count(false)) {
            Tally::Attested => Progress::Passed { attested: true },
            Tally::Unattested => Progress::Passed { attested: false },
            Tally::Widen if !self.widened || self.silent(params).next().is_some() => {
                if self.widened && rules.replace_silent {
                    let silent: Vec<_> = self.silent(params).copied().collect();
                    self.voters.sort_by_key(|peer| silent.contains(peer));
                }
                self.widened = true;
                self.ask(rules, params, manifest)
            }
            Tally::Widen | Tally::Refuse => Progress::Failed,
        }
    }
}

/// FS-12: whether an answer's file hash is the manifest's, where that matters.
pub(super) fn same_file(rules: Rules, manifest: &Manifest, answered: Option<Hash>) -> Option<bool> {
    if rules.whole_file_poll { answered.map(|hash| hash == manifest.file_hash) } else { Some(true) }
}
