use quorate_checker::{Checkable, Claim, Marks, Narrated, Test, Witness};
use quorate_spec::spine::property::*;

use super::{Action, Nodes, World};
use crate::spine::{
    fixture::{fallback_bar, full_bar},
    monitor::*,
};

impl Checkable for Nodes {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let fixture = self.fixture();
        let (settings, rules, genesis) =
            (fixture.settings, fixture.forge.rules, fixture.forge.genesis());
        let (bar, honest, liars) = (
            full_bar(fixture.forge.judge(&genesis)),
            usize::from(settings.honest()),
            usize::from(settings.byzantine()),
        );
        let is_contested = liars > 0 && liars < bar;
        let relocks = rules.locking && is_contested && settings.rounds > 1;
        let falls_back =
            rules.provisional_fallback || fallback_bar(fixture.forge.judge(&genesis)) < bar;
        let owed = [
            (FINISHED, true),
            (SEALED, true),
            (SECOND_REFUSED, is_contested),
            (LOCK_HOLDS, relocks),
            // One seat locks, and the others certify a rival without it.
            (LOCK_YIELDS, relocks && settings.rounds > 2 && honest + liars > bar),
            (LATE, settings.fallback && falls_back),
            (OUTSIDER, settings.replaced_key && settings.heights > 1 && liars + 1 < bar),
            (RESTARTED, settings.restarts > 0),
        ];
        let witnesses = Witness::owed(owed);
        let excluded = match () {
            () if honest == 0 => Some("no node is honest"),
            () if bar > honest + liars => Some("the bar exceeds the seats"),
            () => None,
        };
        let claim = |name, holds| Claim {
            name,
            test: Test::Always(holds),
            witnesses: witnesses.clone(),
            excluded,
        };
        vec![
            claim(AGREEMENT, |nodes: &Self, world: &World| {
                nodes.explain(world, AGREEMENT).is_none()
            }),
            claim(FULL_BAR, |nodes: &Self, world: &World| nodes.explain(world, FULL_BAR).is_none()),
            claim(REFINEMENT, |nodes: &Self, world: &World| {
                nodes.explain(world, REFINEMENT).is_none()
            }),
        ]
    }

    fn witnessed(&self, from: &World, action: &Action, _: &World) -> Marks {
        self.effects(from, *action).iter().fold(0, |marks, (_, effect)| marks | effect.marks)
    }

    fn spare_states(&self) -> u64 {
        30_000
    }
}
