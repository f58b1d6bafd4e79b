//! What is claimed of a storing node, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Marks, Test, Witness};
use quorate_spec::spine::{Child, Receipt, Store, Terms, property::*};

use super::{Action, Storing, World};

const REPLACED: Witness = Witness::new(0, "a rival branch replaces a stored one");
const LIGHTER: Witness = Witness::new(1, "a rival branch is too light");
const BROKEN: Witness = Witness::new(2, "a winning branch fails, and the stored one stays");
const CONFLICT: Witness = Witness::new(3, "a sibling halts the node");
const PIN_WINS: Witness = Witness::new(4, "the pinned branch replaces a stored one");
const PIN_HOLDS: Witness = Witness::new(5, "a rival of the pinned branch is refused");
const CHECKED_LATER: Witness = Witness::new(6, "a block that was stored ahead is checked");
const MISMATCH: Witness = Witness::new(7, "a block that was stored ahead halts the node");
const CHECK_WAITS: Witness = Witness::new(8, "the check of a false block waits for the pin");
const FLOOR_HOLDS: Witness = Witness::new(9, "a fork of the main chain at the floor is refused");
const RESTARTED: Witness = Witness::new(10, "the node restarts with a block stored ahead");

pub(super) fn reached(
    terms: &Terms,
    (from, to): (&Store, &Store),
    action: &Action,
    receipt: Option<Receipt>,
) -> Marks {
    let (is_replaced, grows) =
        (matches!(receipt, Some(Receipt::Replaced(_))), *action == Action::Grow);
    let is_exposed = |(&block, height): (&Child, usize)| {
        block == Child::False && block.reference(height) <= to.main_tip
    };
    Witness::seen([
        (REPLACED, is_replaced),
        (LIGHTER, receipt == Some(Receipt::Lighter)),
        (BROKEN, receipt == Some(Receipt::Broken)),
        (CONFLICT, receipt == Some(Receipt::Conflict)),
        (PIN_WINS, is_replaced && !from.is_anchored(terms) && to.is_anchored(terms)),
        (PIN_HOLDS, receipt == Some(Receipt::BelowPin)),
        (CHECKED_LATER, grows && from.checked != to.checked),
        (MISMATCH, grows && from.has_halted != to.has_halted),
        (CHECK_WAITS, !to.has_halted && to.blocks.iter().zip(1..).any(is_exposed)),
        (FLOOR_HOLDS, *action == Action::Reorganise { height: from.floor(terms) }),
        (RESTARTED, *action == Action::Restart && from.checked.contains(&false)),
    ])
}

impl World {
    fn keeps(&self, property: &str) -> bool {
        self.member.application.monitor.breaches.of(property).is_none()
    }
}

impl Checkable for Storing {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let (Terms { rules, seats, bar, pin }, heights) = (self.terms, self.heights());
        let (is_final, can_reach) = (rules.final_checkpoints, pin <= heights);
        // Only the pinned block fits at the pin's own height.
        let (below, above) = (pin > 1, heights > pin);
        let can_outweigh = heights > pin + 1 || above && seats > bar;
        let witnesses = Witness::owed([
            (REPLACED, below && (can_reach || is_final) || !is_final && can_outweigh),
            (LIGHTER, !is_final && (below || above)),
            (
                BROKEN,
                below && heights > 1 && (can_reach || is_final) || !is_final && heights > pin + 1,
            ),
            (CONFLICT, is_final && above),
            (PIN_WINS, below && can_reach),
            (PIN_HOLDS, pin > 0 && can_reach),
            (CHECKED_LATER, can_reach),
            (MISMATCH, above || below && !is_final),
            (CHECK_WAITS, below && is_final),
            (FLOOR_HOLDS, can_reach),
            (RESTARTED, true),
        ]);
        let claim = |name, holds, excluded: Option<_>| Claim {
            name,
            test: Test::Always(holds),
            witnesses: witnesses.clone(),
            excluded: (bar > seats).then_some("the bar exceeds the seats").or(excluded),
        };
        let unreached = (!can_reach).then_some("the pin is above the last height");
        let mut claims = vec![
            claim(FIRM_FLOOR, |_, world: &World| world.keeps(FIRM_FLOOR), unreached),
            claim(REFINEMENT, |_, world: &World| world.keeps(REFINEMENT), None),
        ];
        if pin > 0 {
            claims
                .insert(0, claim(KEEPS_PIN, |_, world: &World| world.keeps(KEEPS_PIN), unreached));
        }
        claims
    }

    fn witnessed(&self, from: &World, action: &Action, _: &World) -> Marks {
        self.marks(from, action)
    }

    fn spare_states(&self) -> u64 {
        5_000
    }
}
