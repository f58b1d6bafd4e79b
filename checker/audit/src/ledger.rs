//! Who signed what, what is final, and what conflicts.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::Display,
    hash::Hash,
    rc::Rc,
};

use serde::Serialize;

/// No key signs two things for one occasion.
pub const NO_EQUIVOCATION: &str = "no_equivocation";
/// No two blocks are final at one height.
pub const AGREEMENT: &str = "agreement";
/// Each proof of finality is valid.
pub const VALID_FINAL: &str = "valid_final";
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
    /// The file and line that are being read.
    pub place: Rc<str>,
    /// The number of the log that is being read.
    pub log: usize,
    pub properties: BTreeMap<&'static str, Tally>,
    /// Each kind of entry that was taken on trust or left out, with how many there were.
    pub unchecked: BTreeMap<&'static str, u64>,
    /// The first reason why the absence of a violation would mean little.
    pub doubt: Option<String>,
    signed: HashMap<(String, String), Seen>,
    finals: HashMap<u64, Seen>,
    /// The log that first had a final block at each height.
    first_witness: HashMap<u64, usize>,
    /// The heights that count as a case of agreement.
    compared: HashSet<u64>,
}

struct Seen {
    value: String,
    place: Rc<str>,
}

enum Sighting {
    First,
    Again,
    Conflict(String),
}

fn sight<K: Eq + Hash>(
    known: &mut HashMap<K, Seen>,
    key: K,
    value: String,
    place: &Rc<str>,
) -> Sighting {
    match known.get(&key) {
        Some(seen) if seen.value == value => Sighting::Again,
        Some(seen) => {
            Sighting::Conflict(format!("{} ({}) and {value} ({place})", seen.value, seen.place))
        }
        None => {
            known.insert(key, Seen { value, place: Rc::clone(place) });
            Sighting::First
        }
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
        match sight(&mut self.signed, key, value.to_string(), &self.place) {
            Sighting::First => self.judge(NO_EQUIVOCATION, None),
            Sighting::Again => {}
            Sighting::Conflict(both) => {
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
        match sight(&mut self.finals, height, block.to_string(), &self.place) {
            Sighting::First | Sighting::Again if is_alone && !is_proven => {}
            Sighting::First | Sighting::Again => {
                if self.compared.insert(height) {
                    self.judge(AGREEMENT, None);
                }
            }
            Sighting::Conflict(both) => {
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
