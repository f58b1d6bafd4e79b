//! What is claimed of a joiner's pin and restores, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Marks, Test, Witness};
use quorate_core::fast_sync::Reason;
use quorate_spec::{fast_sync::property::REFINEMENT, spine::Child};

use super::{Action, Archive, RESTORED_STATE, Restore, TRUE_HISTORY, World};

pub(super) const PIN_WINS: Witness = Witness::new(0, "the pinned branch replaces a forged one");
const BELOW_PIN: Witness = Witness::new(1, "a joiner below its pin is refused");
const NO_PIN: Witness = Witness::new(2, "a joiner without a pin is refused");
const STALE_PIN: Witness = Witness::new(3, "a joiner with a stale pin is refused");
pub(super) const STARTED: Witness = Witness::new(4, "a joiner starts from the newer snapshot");
pub(super) const RESTORED: Witness = Witness::new(5, "the older snapshot is restored");
pub(super) const NEXT_HOLDER: Witness = Witness::new(6, "a chunk is asked of a second holder");
pub(super) const NO_HOLDER: Witness = Witness::new(7, "a restore runs out of holders");

pub(super) fn of_refusal(reason: Reason) -> Marks {
    Witness::seen([
        (BELOW_PIN, reason == Reason::PinNotReached),
        (NO_PIN, reason == Reason::NoPin),
        (STALE_PIN, reason == Reason::StalePin),
    ])
}

impl World {
    fn keeps(&self, property: &str) -> bool {
        self.member.application.monitor.breaches.of(property).is_none()
    }
}

impl Checkable for Archive {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let connected = self.rig.peers(0..self.settings.nodes).connected;
        let (older, _) =
            Restore::begin(self.snapshot(&[Child::True]), 0, &self.links[1], &connected, 1);
        let witnesses = Witness::owed([
            (PIN_WINS, true),
            (BELOW_PIN, true),
            (NO_PIN, self.rules.pin_required),
            (STALE_PIN, self.rules.pin_required),
            (STARTED, connected.iter().any(|key| self.links[2].seats(key))),
            (RESTORED, older.has_sources()),
            (NEXT_HOLDER, older.has_sources() && older.has_second_source()),
            (NO_HOLDER, true),
        ]);
        let claim = |name, holds, excluded| Claim {
            name,
            test: Test::Always(holds),
            witnesses: witnesses.clone(),
            excluded,
        };
        let unheld = (!older.has_sources()).then_some("some chunk has no connected holder");
        vec![
            claim(TRUE_HISTORY, |_, world: &World| world.keeps(TRUE_HISTORY), None),
            claim(RESTORED_STATE, |_, world: &World| world.keeps(RESTORED_STATE), unheld),
            claim(REFINEMENT, |_, world: &World| world.keeps(REFINEMENT), None),
        ]
    }

    fn witnessed(&self, from: &World, action: &Action, _: &World) -> Marks {
        self.step(&mut from.clone(), action).unwrap_or(0)
    }

    fn spare_states(&self) -> u64 {
        20_000
    }
}
