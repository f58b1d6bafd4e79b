use serde::{Deserialize, Serialize};

use crate::Set;

/// From 1, at each height.
pub type Round = u32;

/// A header at the current height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Header {
    /// The round in which it was proposed.
    pub round: u8,
    /// Tells apart the headers of a round. 2 and 3 record the registry's change, and 0 and 1 do not.
    pub variant: u8,
    /// It is dated three periods or more after its parent.
    pub late: bool,
}

impl Header {
    /// Stands for every header that died after the faults stopped.
    pub const DEAD: Self = Self { round: 0, variant: 0, late: false };

    /// `ChangesList`.
    pub fn changes_list(&self) -> bool {
        self.variant >= 2
    }
}

/// What a signature says of a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Phase {
    Prepare,
    Commit,
    Cosign,
    Provisional,
    Refuse,
}

/// Enough signatures of one kind, in someone's hands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Certificate {
    pub phase: Phase,
    /// 0 except for prepares and commits.
    pub round: u8,
    pub header: Header,
}

/// What an honest seat has signed at one height, with headers named by `H`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat<H> {
    /// Its last prepare.
    pub prepared: Option<(Round, H)>,
    /// Its last commit.
    pub lock: Option<(Round, H)>,
    /// Its co-signatures.
    pub signed: Set<H>,
    /// Its refusals.
    pub refused: Set<H>,
}

impl<H> Default for Seat<H> {
    fn default() -> Self {
        Self { prepared: None, lock: None, signed: Set::default(), refused: Set::default() }
    }
}

impl<H: Copy + Ord> Seat<H> {
    /// `Signing`: notes a signature.
    pub fn sign(&mut self, phase: Phase, round: Round, header: H) {
        match phase {
            Phase::Prepare => self.prepared = Some((round, header)),
            Phase::Commit => self.lock = Some((round, header)),
            Phase::Cosign => self.signed.insert(header),
            Phase::Refuse => self.refused.insert(header),
            Phase::Provisional => {}
        }
    }

    /// `HasSigned`.
    pub fn has_signed(&self, phase: Phase, round: Round, header: H) -> bool {
        match phase {
            Phase::Prepare => self.prepared == Some((round, header)),
            Phase::Commit => self.lock == Some((round, header)),
            Phase::Cosign => self.signed.contains(&header),
            Phase::Refuse => self.refused.contains(&header),
            Phase::Provisional => false,
        }
    }
}

/// The whole system. Byzantine seats have no state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// The ancestors of the current height's headers, oldest first.
    pub chain: Vec<Header>,
    /// The current round.
    pub round: u8,
    /// Three periods have passed.
    pub late: bool,
    /// The honest keys, of both signer lists.
    pub seats: Vec<Seat<Header>>,
    /// Those of the current height.
    pub certificates: Set<Certificate>,
    /// Every block that nodes would store, with its ancestors.
    pub finals: Set<Vec<Header>>,
    /// Faults have stopped: the producer is honest, and messages arrive within the round.
    pub healed: bool,
    /// Since then, the Byzantine seats have chosen to sign.
    pub helping: bool,
    /// Since then, the round's header, with the round of the prepare certificate shown for it, or 0.
    pub proposal: Option<(Header, u8)>,
}

impl State {
    /// The round and header of each certificate of this kind.
    pub fn certified(&self, phase: Phase) -> impl Iterator<Item = (u8, Header)> + '_ {
        let of_kind = self.certificates.iter().filter(move |one| one.phase == phase);
        of_kind.map(|one| (one.round, one.header))
    }

    /// Two final blocks, neither an ancestor of the other.
    pub fn conflict(&self) -> Option<(&[Header], &[Header])> {
        // In this order, a chain's blocks follow one another.
        let mut neighbours = self.finals.iter().zip(self.finals.iter().skip(1));
        neighbours
            .find(|(one, next)| !next.starts_with(one))
            .map(|(one, next)| (&one[..], &next[..]))
    }
}
