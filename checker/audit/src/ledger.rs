//! Who signed what, what is final, and what conflicts.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::Display,
    rc::Rc,
};

use quorate_checker::{Facts, Sighting};
use serde::Serialize;

/// No key signs two things for one occasion.
pub const NO_EQUIVOCATION: &str = "no_equivocation";
/// No two blocks are final at one height.
pub const AGREEMENT: &str = "agreement";
/// Each proof of finality is valid.
pub const VALID_FINAL: &str = "valid_final";
/// No 2-chain validator votes around its lock, or claims less than it.
pub const KEEPS_LOCK: &str = "keeps_lock";
/// No 2-chain validator signs in a round that it has passed, or votes for a quiet child after signing.
pub const SIGNING_ORDER: &str = "signing_order";
/// Each adopted snapshot is one that a final block names.
pub const NAMED_STATE: &str = "named_state";

pub(crate) const UNVERIFIED: &str = "signatures that do not verify under the first line's network";

/// How one property fared.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// The distinct things that it was checked on.
    pub cases: u64,
    pub violations: u64,
    /// The first violation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Default)]
pub struct Ledger {
    /// How many changes of the validator set the logs prove.
    pub set_changes: usize,
    /// The file and line that are being read.
    pub place: Rc<str>,
    /// The number of the log that is being read.
    pub log: usize,
    pub properties: BTreeMap<&'static str, Tally>,
    /// Each kind of entry that was taken on trust or left out, with how many there were.
    pub unchecked: BTreeMap<&'static str, u64>,
    /// The first reason why the absence of a violation would mean little.
    pub doubt: Option<String>,
    signed: Slots<(String, String)>,
    finals: Slots<u64>,
    /// The log that first had a final block at each height.
    first_witness: HashMap<u64, usize>,
    /// The heights that count as a case of agreement.
    compared: HashSet<u64>,
}

/// A value, with the number and the place of its first sighting.
type Seen = (String, (u64, Rc<str>));

/// Facts in the order of the logs, each held against the first value of its slot.
#[derive(Default)]
struct Slots<Slot> {
    facts: Facts<Slot, String, (u64, Rc<str>)>,
    count: u64,
    /// The first value of each slot that has two. Such a slot gets no more facts, because `Facts`
    /// would keep them all, in a list that is slow to grow.
    contested: BTreeMap<Slot, Seen>,
}

impl<Slot: Ord + Clone> Slots<Slot> {
    /// Says whether the slot was empty, or names the two values that conflict.
    fn add(&mut self, slot: Slot, value: String, place: &Rc<str>) -> Result<bool, String> {
        self.count += 1;
        if !self.contested.contains_key(&slot) {
            match self.facts.add(slot.clone(), value.clone(), (self.count, Rc::clone(place))) {
                Sighting::Conflict(first) => self.contested.insert(slot.clone(), first.clone()),
                sighting => return Ok(sighting == Sighting::First),
            };
        }
        let (first, (_, first_place)) = &self.contested[&slot];
        if *first == value {
            return Ok(false);
        }
        Err(format!("{first} ({first_place}) and {value} ({place})"))
    }
}

impl Ledger {
    /// Counts one case of a property, which fails if there is a violation.
    pub fn judge(&mut self, property: &'static str, violation: Option<String>) {
        let tally = self.properties.entry(property).or_default();
        tally.cases += 1;
        tally.violations += u64::from(violation.is_some());
        tally.message = tally.message.take().or(violation);
    }

    /// Counts something that could not be checked.
    pub fn skip(&mut self, what: &'static str) {
        *self.unchecked.entry(what).or_default() += 1;
    }

    /// Counts something that could not be checked, and that a pass would have needed.
    pub(crate) fn miss(&mut self, what: &'static str) {
        self.doubt.get_or_insert_with(|| format!("there are {what}, the first at {}", self.place));
        self.skip(what);
    }

    /// `occasion` is something for which a key may sign one `value`.
    pub(crate) fn signed(
        &mut self,
        verifies: bool,
        signer: impl Display,
        occasion: String,
        value: impl Display,
    ) {
        if !verifies {
            return self.miss(UNVERIFIED);
        }
        let key = (signer.to_string(), occasion.clone());
        match self.signed.add(key, value.to_string(), &self.place) {
            Ok(true) => self.judge(NO_EQUIVOCATION, None),
            Ok(false) => {}
            Err(both) => {
                self.judge(
                    NO_EQUIVOCATION,
                    Some(format!("{signer} signed, as its {occasion}, both {both}")),
                );
            }
        }
    }

    /// A block that only one log speaks of, without proof, has been held against nothing.
    pub(crate) fn finalised(&mut self, height: u64, block: impl Display, is_proven: bool) {
        let is_alone = *self.first_witness.entry(height).or_insert(self.log) == self.log;
        match self.finals.add(height, block.to_string(), &self.place) {
            Ok(_) if is_alone && !is_proven => {}
            Ok(_) => {
                if self.compared.insert(height) {
                    self.judge(AGREEMENT, None);
                }
            }
            Err(both) => {
                self.judge(AGREEMENT, Some(format!("final at height {height} are both {both}")))
            }
        }
    }

    pub(crate) fn proof(&mut self, verdict: Result<(), impl Display>) {
        let violation =
            verdict.err().map(|cause| format!("the block at {} is not final: {cause}", self.place));
        self.judge(VALID_FINAL, violation);
    }

    pub(crate) fn no_proof(&mut self) {
        self.skip("finalisations without a proof, which are only compared with each other");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_but_the_first_is_a_violation_and_only_two_are_kept() {
        let mut ledger = Ledger::default();
        let values = [5, 5, 3, 5, 3].into_iter().chain(10..1_010);
        for (line, value) in (8..).zip(values) {
            ledger.place = format!("log:{line}").into();
            ledger.signed(true, "a", "vote".into(), value);
        }
        let Tally { cases, violations, message } = &ledger.properties[NO_EQUIVOCATION];
        assert_eq!((*cases, *violations), (1_003, 1_002));
        assert_eq!(
            message.as_deref(),
            Some("a signed, as its vote, both 5 (log:8) and 3 (log:10)")
        );
        let (_, [least, _]) = ledger.signed.facts.conflict().unwrap();
        assert_eq!(least.0, "3", "a later value has been kept");
    }
}
