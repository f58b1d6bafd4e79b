//! What the abstract model claims, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Fairness, Marks, Test, Witness};

use super::{Action, Candidate, Committee, Height, Place, Record, State, Status, System, guards};
use crate::{Node, NodeSet};

/// The names of the properties of both levels.
#[allow(missing_docs)]
pub mod property {
    pub const AGREEMENT: &str = "agreement";
    pub const SINGLE_CANDIDATE: &str = "single_candidate";
    pub const VALID_RESULT: &str = "valid_result";
    pub const VERIFIED_ONLY: &str = "verified_only";
    pub const NO_LATE_COMPLETION: &str = "no_late_completion";
    pub const BOUNDED_MEMORY: &str = "bounded_memory";
    pub const ALWAYS_A_PLACE: &str = "always_a_place";
    pub const PROMPT_COMPLETION: &str = "prompt_completion";
    pub const REFINEMENT: &str = "refinement";
    pub const COMPLETION: &str = "completion";
}
use property::*;

/// Each property with its meaning.
pub const PROPERTIES: &[(&str, &str)] = &[
    (AGREEMENT, "No two candidates for one height both have signatures of threshold weight."),
    (SINGLE_CANDIDATE, "No honest key signs two candidates for one seqno."),
    (VALID_RESULT, "A completed result has distinct, valid signatures of threshold weight."),
    (VERIFIED_ONLY, "An unverified signature never counts."),
    (NO_LATE_COMPLETION, "A cancelled block never completes afterwards, in any older session."),
    (BOUNDED_MEMORY, "A node holds no more than its configuration and its host's calls allow."),
    (ALWAYS_A_PLACE, "A peer's signature always has a place while a block starts."),
    (PROMPT_COMPLETION, "A call completes as soon as its record holds the threshold."),
    (REFINEMENT, "Every signature, answer and outcome of a real machine is the spec's."),
    (COMPLETION, "Once faults stop, a block that honest nodes of threshold weight hold completes."),
];

const CERTIFIED: Witness = Witness::new(0, "a block is certified");
const SIGNED: Witness = Witness::new(1, "an honest node signs");
const CONTESTED: Witness = Witness::new(2, "honest nodes sign different candidates for one height");
const RESTARTED: Witness = Witness::new(3, "a node restarts after it has signed");
const SIGNED_AGAIN: Witness = Witness::new(4, "a node signs a height that it has signed before");
const ACCEPTED: Witness = Witness::new(5, "a peer's signature is accepted");
const COMPLETED: Witness = Witness::new(6, "a call completes");
const SKIPPED: Witness = Witness::new(7, "a cancellation ends a call");
const OVERTAKEN: Witness =
    Witness::new(8, "a later session is cancelled while an older one collects");
const EXPIRED: Witness = Witness::new(9, "a record expires");
const LOST: Witness = Witness::new(10, "a request that would have been answered is lost");
const HANDED_OVER: Witness = Witness::new(11, "a validator that the first session lacks signs");

impl Committee {
    /// Why these settings leave a property nothing to say, if they do.
    pub fn excludes(&self, property: &str) -> Option<&'static str> {
        let settings = &self.settings;
        let running = settings.nodes - settings.crashed;
        match property {
            AGREEMENT | SINGLE_CANDIDATE if settings.candidates == 1 => {
                Some("there is only one candidate")
            }
            AGREEMENT | VALID_RESULT | PROMPT_COMPLETION | NO_LATE_COMPLETION
                if !self.can_certify(running) =>
            {
                Some("the running nodes cannot reach the threshold")
            }
            AGREEMENT => None,
            _ if settings.honest() == 0 => Some("there is no honest node"),
            VERIFIED_ONLY | ALWAYS_A_PLACE if running == 1 || settings.members(1).len() == 1 => {
                Some("no peer is running")
            }
            NO_LATE_COMPLETION if settings.cancels == 0 => Some("nothing is cancelled"),
            COMPLETION if !self.can_certify(settings.honest()) => {
                Some("the honest nodes cannot reach the threshold")
            }
            _ => None,
        }
    }
}

impl System {
    /// A height with two certified candidates.
    pub fn conflict(&self, state: &State) -> Option<(Height, Candidate, Candidate)> {
        self.committee.settings.height_range().find_map(|height| {
            let mut certified = self.certified(state, height);
            Some((height, certified.next()?, certified.next()?))
        })
    }

    /// `IsCertified`: anyone can assemble a proof of these candidates.
    fn certified(&self, state: &State, height: Height) -> impl Iterator<Item = Candidate> {
        let candidates = self.committee.settings.candidate_range();
        let signers = move |one| self.signers(state, height, one);
        candidates.filter(move |&one| self.committee.certifier(height, signers(one)).is_some())
    }

    /// An honest node that has signed two candidates for a height.
    pub fn equivocator(&self, state: &State) -> Option<(Node, Height)> {
        let settings = &self.committee.settings;
        settings.height_range().find_map(|height| {
            let mut earlier = NodeSet::EMPTY;
            settings.candidate_range().find_map(|candidate| {
                let signed = self.signed(state, height, candidate);
                let again = signed.iter().find(|&node| earlier.contains(node));
                earlier = earlier | signed;
                Some((again?, height))
            })
        })
    }

    /// `IsDue`: a call that has every reason to complete.
    pub fn due(&self, state: &State) -> Option<(Place, Record)> {
        state.collecting().find(|(at, record)| {
            state.healed
                && self
                    .committee
                    .is_quorum_in(at.session, self.holders(state, *at, record.candidate))
        })
    }

    /// A record that breaks one of the properties that speak of single records.
    pub fn offender(&self, state: &State, property: &str) -> Option<(Place, Record)> {
        let Committee { settings, rules, .. } = &*self.committee;
        let genuine = |at: &Place, record: &Record| {
            let signers = self.signers(state, at.height, record.candidate);
            record.signers.is_subset(signers - settings.outsiders(at.session))
        };
        let sound = |at: &Place, record: &Record| match property {
            VALID_RESULT => {
                !matches!(record.status, Status::Complete | Status::Late)
                    || genuine(at, record)
                        && self.committee.is_quorum_in(at.session, record.signers)
            }
            VERIFIED_ONLY => genuine(at, record),
            NO_LATE_COMPLETION => record.status != Status::Late,
            BOUNDED_MEMORY => {
                let progress = state.progress(at.node, at.session);
                let (height, boundary) = (at.height.into(), progress.boundary.into());
                !progress.retired
                    && !guards::is_expired(*rules, settings.keep.into(), height, boundary)
            }
            _ => true,
        };
        state.records.iter().find(|(at, record)| !sound(at, record)).map(|(at, one)| (*at, *one))
    }
}

/// The claims, for the model itself or for one that wraps it.
pub(super) fn claims<M>(model: &M) -> Vec<Claim<M>>
where
    M: Checkable + AsRef<System>,
    M::State: AsRef<State>,
{
    let committee = &model.as_ref().committee;
    let settings = &committee.settings;
    let repeats = settings.restarts > 0 || settings.has_stayer() && !settings.exclusive;
    let claim = |name, test, owed: &[(Witness, bool)]| Claim {
        name,
        test,
        witnesses: Witness::owed(owed.iter().copied()),
        excluded: committee.excludes(name).or_else(|| {
            (name == BOUNDED_MEMORY && settings.cancels == 0).then_some("nothing is cancelled")
        }),
    };
    macro_rules! never {
        ($finder:ident $(, $property:expr)?) => {
            Test::Always(|model: &M, state: &M::State| {
                model.as_ref().$finder(state.as_ref() $(, $property)?).is_none()
            })
        };
    }
    let (several, some) = (settings.honest() > 1, settings.honest() > 0);
    let has_peers = several && settings.members(1).len() > 1;
    let is_contested = has_peers || several && !settings.exclusive;
    let signing = [
        (RESTARTED, some && settings.restarts > 0),
        (SIGNED_AGAIN, some && repeats),
        (HANDED_OVER, some && settings.changes_set()),
    ];
    let cancelling =
        [(COMPLETED, true), (SKIPPED, settings.keep > 0), (OVERTAKEN, settings.has_stayer())];
    let completion = Test::LeadsTo {
        premise: |model: &M, state: &M::State| model.as_ref().due(state.as_ref()).is_some(),
        goal: |model: &M, state: &M::State| model.as_ref().due(state.as_ref()).is_none(),
    };
    vec![
        claim(
            AGREEMENT,
            never!(conflict),
            &[&[(CERTIFIED, true), (CONTESTED, is_contested)], &signing[..]].concat(),
        ),
        claim(SINGLE_CANDIDATE, never!(equivocator), &[&[(SIGNED, true)], &signing[..]].concat()),
        claim(VALID_RESULT, never!(offender, VALID_RESULT), &[(COMPLETED, true)]),
        claim(VERIFIED_ONLY, never!(offender, VERIFIED_ONLY), &[(ACCEPTED, true)]),
        claim(NO_LATE_COMPLETION, never!(offender, NO_LATE_COMPLETION), &cancelling),
        claim(BOUNDED_MEMORY, never!(offender, BOUNDED_MEMORY), &[(EXPIRED, true)]),
        claim(COMPLETION, completion, &[(COMPLETED, true), (LOST, has_peers)]),
    ]
}

impl Checkable for System {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        claims(self)
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        let settings = &self.committee.settings;
        match *action {
            Action::Sign { at, candidate } => {
                let before = |candidate| self.signed(from, at.height, candidate);
                let mut rivals = settings.candidate_range().filter(|rival| *rival != candidate);
                SIGNED.mark
                    | CERTIFIED.when(self.certified(to, at.height).next().is_some())
                    | CONTESTED.when(rivals.any(|rival| !before(rival).without(at.node).is_empty()))
                    | SIGNED_AGAIN.when(before(candidate).contains(at.node))
                    | HANDED_OVER.when(settings.outsiders(1).contains(at.node))
            }
            Action::Accept { .. } | Action::Answer { .. } => ACCEPTED.mark,
            Action::Complete { .. } => COMPLETED.mark,
            Action::Lose { at, peer } => {
                LOST.when(self.holders(from, at, from.records[&at].candidate).contains(peer))
            }
            Action::Cancel { node, session, height } => {
                let older =
                    |at: Place| at.node == node && at.session < session && at.height <= height;
                SKIPPED.when(to.records.iter().any(|(_, record)| record.status == Status::Skipped))
                    | OVERTAKEN.when(from.collecting().any(|(at, _)| older(at)))
                    | EXPIRED.when(from.records.iter().any(|(at, _)| {
                        at.node == node && at.session == session && !to.records.contains_key(at)
                    }))
            }
            Action::Restart { node } => {
                RESTARTED.when(from.signed.iter().any(|by| by.contains(node)))
            }
            Action::Retry { .. } | Action::Heal => 0,
        }
    }

    /// `Fairness`: timers fire, an answer that can no longer be lost arrives, and a call that has
    /// its weight returns. Nothing obliges the host or a Byzantine node.
    fn fairness(&self, action: &Action) -> Option<Fairness> {
        let (kind, at, peer) = match *action {
            Action::Answer { at, peer } => (0, at, peer),
            Action::Retry { at, peer } => (1, at, peer),
            Action::Complete { at } => (2, at, 0),
            _ => return None,
        };
        Some(Fairness::Weak(
            u32::from_be_bytes([at.node, at.session, at.height, peer]) as u64 * 4 + kind,
        ))
    }
}

impl AsRef<Self> for System {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl AsRef<Self> for State {
    fn as_ref(&self) -> &Self {
        self
    }
}
