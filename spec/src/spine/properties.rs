//! What is claimed, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Fairness, Marks, Test, Witness};

use super::{Action, Header, Phase, State, System};

/// The names of the properties.
#[allow(missing_docs)]
pub mod property {
    pub const AGREEMENT: &str = "agreement";
    pub const FULL_BAR: &str = "full_bar";
    pub const PROGRESS: &str = "progress";
    pub const CHECKPOINT_KEEPS_UP: &str = "checkpoint_keeps_up";
    pub const NO_CAPTURE: &str = "no_capture";
    pub const HONEST_TURN: &str = "honest_turn";
    pub const FIRM_FLOOR: &str = "firm_floor";
    pub const KEEPS_PIN: &str = "keeps_pin";
    pub const REFINEMENT: &str = "refinement";
}
use property::*;

/// Each property with its meaning.
pub const PROPERTIES: &[(&str, &str)] = &[
    (AGREEMENT, "No two conflicting blocks both have the signatures with which a node stores one."),
    (FULL_BAR, "Only a block with the full bar is stored, and so sets the floor or changes keys."),
    (PROGRESS, "Once faults stop, with a full bar of honest seats, a checkpoint becomes final."),
    (
        CHECKPOINT_KEEPS_UP,
        "A block's reference is at most twice the depth below the main tip of its time.",
    ),
    (NO_CAPTURE, "No Byzantine seat produces a block that gives it the next round."),
    (HONEST_TURN, "Whatever the Byzantine seats produce, an honest seat gets a round."),
    (FIRM_FLOOR, "A node's floor never falls, and its main chain never changes at or below it."),
    (
        KEEPS_PIN,
        "A node that is sent the pinned block stores it for good, whatever it was sent before.",
    ),
    (REFINEMENT, "Real nodes sign and store only what the spec's guards allow."),
];

const FINALISED: Witness = Witness::new(0, "a block is final at the last height");
const LATE: Witness = Witness::new(1, "a late block gathers the fallback bar");
const LOCK_HOLDS: Witness = Witness::new(2, "a round begins with a seat locked");
const CARRIED_OVER: Witness = Witness::new(3, "a header of an earlier round becomes final");
const CHANGE_FINAL: Witness = Witness::new(4, "a block that changes the list is final");
const NEW_LIST_SIGNS: Witness = Witness::new(5, "the changed list makes a block final");

impl System {
    /// A block of this height that nodes would store with fewer signatures than the full bar.
    pub(super) fn thin_block(&self, state: &State) -> Option<Header> {
        let mut stored = state.certified(Phase::Cosign).map(|(_, header)| header);
        let bar = |header| self.full_bar(&self.list_of(state, header));
        stored.find(|&header| self.support(state, Phase::Cosign, header) < bar(header))
    }
}

impl System {
    /// Seats that are all honest owe it even if the bar is beyond them.
    pub fn owes_progress(&self) -> bool {
        usize::from(self.settings.honest())
            >= self.full_bar(&self.list(false)).min(self.settings.nodes.into())
    }
}

impl Checkable for System {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let (settings, locking) = (self.settings, self.rules.locking);
        if settings.heals {
            let test = Test::LeadsTo {
                premise: |_, state: &State| state.healed,
                goal: |_, state: &State| !state.finals.is_empty(),
            };
            let witnesses =
                [FINALISED].into_iter().chain(locking.then_some(CARRIED_OVER)).collect();
            let excluded =
                (!self.owes_progress()).then_some("the honest seats are fewer than the full bar");
            return vec![Claim { name: PROGRESS, test, witnesses, excluded }];
        }
        let relocks = locking && settings.rounds > 1;
        let (bar, next) = (self.full_bar(&self.list(false)), self.list(true));
        let next_can_sign = settings.changes_list() && self.full_bar(&next) <= next.size;
        let owed = [
            (FINALISED, true),
            (LATE, settings.fallback),
            (LOCK_HOLDS, relocks && usize::from(settings.byzantine()) < bar),
            (CARRIED_OVER, relocks),
            (CHANGE_FINAL, next_can_sign),
            (NEW_LIST_SIGNS, next_can_sign && settings.heights > 1),
        ];
        let witnesses = Witness::owed(owed);
        let excluded = (bar > settings.nodes.into()).then_some("the bar exceeds the seats");
        let claim = |name, holds| Claim {
            name,
            test: Test::Always(holds),
            witnesses: witnesses.clone(),
            excluded,
        };
        vec![
            claim(AGREEMENT, |_: &Self, state: &State| state.conflict().is_none()),
            claim(FULL_BAR, |system: &Self, state: &State| system.thin_block(state).is_none()),
        ]
    }

    fn witnessed(&self, from: &State, action: &Action, _: &State) -> Marks {
        match *action {
            Action::Certify(Phase::Cosign, header, _) => {
                let last = from.chain.len() + 1 == usize::from(self.settings.heights);
                FINALISED.when(last || from.healed)
                    | LATE.when(header.late && !self.rules.provisional_fallback)
                    | CARRIED_OVER.when(header.round < from.round)
                    | CHANGE_FINAL.when(header.changes_list())
                    | NEW_LIST_SIGNS.when(from.has_changed())
            }
            Action::Certify(Phase::Provisional, ..) => LATE.mark,
            Action::NextRound => LOCK_HOLDS.when(from.seats.iter().any(|seat| seat.lock.is_some())),
            _ => 0,
        }
    }

    fn fairness(&self, action: &Action) -> Option<Fairness> {
        (*action != Action::Help).then_some(Fairness::Weak(0))
    }

    fn spare_states(&self) -> u64 {
        500_000
    }
}
