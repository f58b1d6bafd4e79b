//! What the abstract model claims, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Marks, Test, Witness};

use super::{Action, Block, Settings, State, System, Timeouts, Votes};

/// The names of the properties of both levels.
#[allow(missing_docs)]
pub mod property {
    pub const FINALITY_ADVANCES: &str = "finality_advances";
    pub const USABLE_TC_FORMS: &str = "usable_tc_forms";
    pub const CERTIFIED_HEAD_SPREADS: &str = "certified_head_spreads";
    pub const FINALITY_IN_TIME: &str = "finality_in_time";
    pub const REFINEMENT: &str = "refinement";
}
use property::*;

/// Each property with its meaning.
pub const PROPERTIES: &[(&str, &str)] = &[
    (FINALITY_ADVANCES, "Once the network heals, new blocks become final again and again."),
    (
        USABLE_TC_FORMS,
        "Once the network heals, a round without a QC leads to a TC that a leader can use, or a new QC.",
    ),
    (
        CERTIFIED_HEAD_SPREADS,
        "Once the network heals, a QC that an honest node holds reaches all, or a newer one does.",
    ),
    (
        FINALITY_IN_TIME,
        "Once the network heals, every running node finalises a new block within a bounded number of rounds.",
    ),
    (REFINEMENT, "Real nodes time out, re-gossip and build when the spec says."),
];

const FINALISED: Witness = Witness::new(0, "a block becomes final after the network heals");
const TIMED_OUT: Witness = Witness::new(1, "a usable TC forms after the network heals");
const SKIPPED: Witness = Witness::new(2, "an honest block with a TC is certified");
const SPREAD: Witness = Witness::new(3, "a private QC reaches everyone after the network heals");
const INTERFERED: Witness =
    Witness::new(4, "a Byzantine leader sends a block after the network heals");

impl Settings {
    /// Why these settings leave a property nothing to say, if they do.
    pub fn excludes(&self, property: &str) -> Option<&'static str> {
        match property {
            REFINEMENT => None,
            _ if self.honest() < self.quorum() => Some("the honest nodes are fewer than a quorum"),
            CERTIFIED_HEAD_SPREADS if self.honest() < 2 => Some("there is only one honest node"),
            _ => None,
        }
    }
}

impl System {
    /// `CanGoOn`: whether the next leader has a recent QC, or a TC with which it can skip.
    pub fn can_go_on(&self, state: &State) -> bool {
        state.base <= 1
            || self.can_skip(state, Block::FreshTc)
            || self.can_skip(state, Block::OlderTc)
    }
}

impl Checkable for System {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let Self { settings, rules, .. } = self;
        let claim = |name, goal: fn(&Self, &State) -> bool, owed: &[(Witness, bool)]| Claim {
            name,
            test: Test::LeadsTo { premise: |_, state: &State| state.healed, goal },
            witnesses: Witness::owed(owed.iter().copied()),
            excluded: settings.excludes(name),
        };
        let interfered = (INTERFERED, settings.byzantine > 0);
        let timers_run = !settings.rounds_in_blocks;
        let mut spreads = claim(
            CERTIFIED_HEAD_SPREADS,
            |_, state| state.held().is_none(),
            &[(SPREAD, true), interfered],
        );
        if settings.byzantine == 0
            && !rules.producer_votes
            && settings.honest() == settings.quorum()
        {
            spreads.excluded = Some("without the producer's vote, no QC can form");
        }
        vec![
            claim(
                FINALITY_ADVANCES,
                |_, state| state.finalised,
                &[(FINALISED, true), (SKIPPED, timers_run), interfered],
            ),
            claim(USABLE_TC_FORMS, Self::can_go_on, &[(TIMED_OUT, true), interfered]),
            spreads,
        ]
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        let skipped = match *action {
            Action::Produce { view, votes: Votes::Public } => {
                matches!(self.built(from, view), Some((_, Block::FreshTc | Block::OlderTc)))
            }
            _ => false,
        };
        let seen = [
            (FINALISED, to.finalised && !from.finalised),
            (TIMED_OUT, matches!(action, Action::Tick { timeouts: Timeouts::Usable, .. })),
            (SKIPPED, skipped),
            (SPREAD, from.held().is_some() && to.held().is_none()),
            (INTERFERED, matches!(action, Action::Propose { .. })),
        ];
        Witness::seen(seen)
    }
}
