//! What is claimed, and what a search must see before it may say so.

use std::cmp::Reverse;

use quorate_checker::{Checkable, Claim, Marks, Model, Test, Witness};

use super::{Action, Message, Party, Role, State, System, Verdict, Xor, guards};
use crate::{Node, NodeSet};

/// The names of the properties.
#[allow(missing_docs)]
pub mod property {
    pub const NO_CHOICE: &str = "no_choice";
    pub const SAME_OUTCOME: &str = "same_outcome";
    pub const ONE_VERDICT: &str = "one_verdict";
    pub const SILENCE_ATTRIBUTED: &str = "silence_attributed";
    pub const NO_FALSE_BLAME: &str = "no_false_blame";
    pub const HONEST_PARTNER: &str = "honest_partner";
    pub const HONEST_SHARE: &str = "honest_share";
    pub const REFINEMENT: &str = "refinement";
}
use property::*;

/// Each property with its meaning.
pub const PROPERTIES: &[(&str, &str)] = &[
    (NO_CHOICE, "Against a Byzantine peer, a value is fixed before it sees a secret, and random."),
    (SAME_OUTCOME, "Two honest parties never draw different values."),
    (ONE_VERDICT, "An honest party ends a draw in one way only, across restarts."),
    (SILENCE_ATTRIBUTED, "A peer that was sent the secret and misses its deadline forfeits."),
    (NO_FALSE_BLAME, "An honest party is never named as absent or as forfeiting."),
    (HONEST_PARTNER, "Each host has an honest partner within (N-1)/3 + 1 cycles: 11, of 32."),
    (HONEST_SHARE, "Over two thirds of a host's N draws have an honest partner: 22, of 32."),
    (REFINEMENT, "The real code accepts, writes, sends and reports just what the spec does."),
];

const BOTH_DRAW: Witness = Witness::new(0, "two honest parties both draw");
const OPPOSED: Witness = Witness::new(1, "a value is drawn with a Byzantine peer");
const ECHOED: Witness = Witness::new(2, "a party is sent its own commitment");
const WITHHELD: Witness = Witness::new(3, "a deadline passes after a secret is revealed");
const RESUMED: Witness = Witness::new(4, "a party both restarts and reveals");
const ROTATED: Witness = Witness::new(5, "a host goes through every cycle");

impl Party {
    /// The values that it has reported.
    pub fn drawn(&self) -> impl Iterator<Item = Xor> + Clone {
        self.reported.iter().filter_map(|verdict| match verdict {
            Verdict::Drawn(value) => Some(*value),
            Verdict::Forfeit | Verdict::Absent => None,
        })
    }

    /// A value that the peer could steer: zero, or not the one that was sealed.
    pub(super) fn steered(&self) -> Option<Xor> {
        self.drawn().find(|&value| value == Xor::Zero || Some(value) != self.sealed)
    }

    pub(super) fn overlooks_silence(&self) -> bool {
        self.overdue && self.sealed.is_some() && !self.reported.contains(&Verdict::Forfeit)
    }

    pub(super) fn blames(&self) -> bool {
        self.drawn().count() < self.reported.len()
    }
}

impl State {
    /// A value of the user's and another of the host's.
    pub(super) fn split(&self) -> Option<(Xor, Xor)> {
        let rival = |one| Some((one, self[Role::Host].drawn().find(|&other| other != one)?));
        self[Role::User].drawn().find_map(rival)
    }
}

impl System {
    /// The placement of the colluders that spoils most of the first `cycles` draws, and the
    /// honest draws that it leaves. It is the partners who come up most often, so no other
    /// placement need be tried. `None` until there have been that many cycles.
    pub(super) fn worst_case(&self, state: &State, cycles: u8) -> Option<(NodeSet, usize)> {
        let partners = state.partners.get(..cycles.into())?;
        let mut meetings: Vec<(Node, usize)> = (0..self.settings.nodes).map(|n| (n, 0)).collect();
        partners.iter().for_each(|&partner| meetings[usize::from(partner)].1 += 1);
        meetings.retain(|&(_, times)| times > 0);
        meetings.sort_by_key(|&(_, times)| Reverse(times));
        let most_met = meetings.iter().take(self.settings.byzantine().into());
        let colluders: NodeSet = most_met.map(|&(node, _)| node).collect();
        Some((colluders, partners.iter().filter(|&&node| !colluders.contains(node)).count()))
    }

    /// The cycles that a rotation property looks at, and the honest draws it asks of them.
    pub(super) fn promise(&self, property: &str) -> (u8, u8) {
        let (hosts, tolerated) = (self.settings.nodes, self.settings.tolerated());
        if property == HONEST_PARTNER { (tolerated + 1, 1) } else { (hosts, hosts - tolerated) }
    }

    /// Whether the state has the property.
    pub fn holds(&self, state: &State, property: &str) -> bool {
        let nobody = |test: fn(&Party) -> bool| !state.parties.iter().any(test);
        match property {
            NO_CHOICE => state.byzantine.is_none() || nobody(|party| party.steered().is_some()),
            SAME_OUTCOME => state.split().is_none(),
            ONE_VERDICT => nobody(|party| party.reported.len() > 1),
            SILENCE_ATTRIBUTED => nobody(Party::overlooks_silence),
            NO_FALSE_BLAME => state.byzantine.is_some() || nobody(Party::blames),
            HONEST_PARTNER | HONEST_SHARE => {
                let (cycles, owed) = self.promise(property);
                self.worst_case(state, cycles).is_none_or(|(_, honest)| honest >= owed.into())
            }
            _ => true,
        }
    }

    /// The claims, for any model that shows itself and its states as this one.
    pub fn claims_on<M: Model<State: AsRef<State>> + AsRef<Self>>(&self) -> Vec<Claim<M>> {
        // A test is a plain function, so it cannot capture the property's name.
        macro_rules! claim {
            ($name:ident, $witnesses:expr, $excluded:expr) => {
                Claim {
                    name: $name,
                    test: Test::Always(|model: &M, at: &M::State| {
                        model.as_ref().holds(at.as_ref(), $name)
                    }),
                    witnesses: $witnesses,
                    excluded: $excluded,
                }
            };
        }
        let settings = self.settings;
        if settings.rotation {
            let alone = (settings.nodes < 2).then_some("one host has no rotation");
            return vec![
                claim!(HONEST_PARTNER, vec![ROTATED], alone),
                claim!(HONEST_SHARE, vec![ROTATED], alone),
            ];
        }
        let unopposed = (settings.byzantine() == 0).then_some("no party is Byzantine");
        let blameless = (!self.rules.silence_forfeits).then_some("these rules blame nobody");
        let and_restart = |witnesses: &[Witness]| -> Vec<_> {
            witnesses.iter().copied().chain((settings.restarts > 0).then_some(RESUMED)).collect()
        };
        vec![
            claim!(NO_CHOICE, and_restart(&[OPPOSED, ECHOED]), unopposed),
            claim!(SAME_OUTCOME, and_restart(&[BOTH_DRAW]), None),
            claim!(ONE_VERDICT, and_restart(&[BOTH_DRAW]), None),
            claim!(
                SILENCE_ATTRIBUTED,
                and_restart(&[WITHHELD]),
                unopposed.filter(|_| settings.timely)
            ),
            claim!(NO_FALSE_BLAME, and_restart(&[BOTH_DRAW]), blameless),
        ]
    }

    /// The witnesses that a state shows.
    pub fn marks(&self, state: &State) -> Marks {
        let somebody = |test: fn(&Party) -> bool| state.parties.iter().any(test);
        let drawn = state.parties.iter().filter(|party| party.drawn().next().is_some()).count();
        let is_echoed = |party: &Party| {
            let held = party.record.commitment.map(Message::Commitment);
            held.is_some_and(|held| party.sent.contains(&held))
        };
        let has_resumed =
            |party: &Party| party.restarts > 0 && party.running && party.sealed.is_some();
        let is_kept_waiting = |party: &Party| party.overdue && guards::may_reveal(&party.record);
        let seen = [
            (BOTH_DRAW, drawn == 2),
            (OPPOSED, drawn == 1 && state.byzantine.is_some()),
            (ECHOED, somebody(is_echoed)),
            (WITHHELD, somebody(is_kept_waiting)),
            (RESUMED, somebody(has_resumed)),
            (ROTATED, state.partners.len() == usize::from(self.settings.nodes)),
        ];
        Witness::seen(seen)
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

impl Checkable for System {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        self.claims_on()
    }

    fn witnessed(&self, _: &State, _: &Action, to: &State) -> Marks {
        self.marks(to)
    }
}
