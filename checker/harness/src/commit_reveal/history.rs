//! What the real parties and the real rotation have done, in the spec's terms. The properties are
//! judged on this, so they also judge a party that strays.

use quorate_core::commit_reveal::Rotation;
use quorate_spec::{
    Node,
    commit_reveal::{Party, Role, State, System, guards, property::REFINEMENT},
};

use super::Side;
use crate::Breaches;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct History {
    /// The present draw, or the rotation.
    pub(super) view: State,
    pub(super) draw: u64,
    /// By role: it has waited out its peer, though it may not have said so yet.
    pub(super) waited: [bool; 2],
    /// By role: no write is running, and the last has not failed.
    pub(super) settled: [bool; 2],
    of_rotation: Breaches,
}

impl History {
    pub(super) fn new() -> Self {
        let (view, of_rotation) = Default::default();
        Self { view, draw: 1, waited: [false; 2], settled: [true; 2], of_rotation }
    }

    pub(super) fn honest(&self) -> impl Iterator<Item = Role> {
        Role::BOTH.into_iter().filter(|role| self.view.byzantine != Some(*role))
    }

    /// Whether every honest party has finished the draw, or waited in vain.
    pub(super) fn is_drawn_out(&self) -> bool {
        self.honest().all(|role| {
            let Party { running, overdue, record, .. } = self.view[role];
            self.settled[role as usize] && running && (overdue || record.verdict.is_some())
        })
    }

    /// CR-9: whether a write keeps the party's deadline from passing. Under the timing assumption,
    /// so does its peer's.
    pub(super) fn is_held_up(&self, system: &System, role: Role) -> bool {
        !self.settled[role as usize] || system.is_patient(&self.view) && self.settled != [true; 2]
    }

    pub(super) fn next_draw(&mut self) {
        (self.view, self.waited) = (State::default(), [false; 2]);
        self.draw += 1;
    }

    /// Starts a rotation, unless the real code refuses the shift.
    pub(super) fn rotate(&mut self, system: &System, shift: u8, host: Node) {
        let is_allowed = rotation(system, shift).is_some();
        let agrees =
            is_allowed == guards::shift_allowed(system.rules, system.settings.nodes, shift);
        self.of_rotation.require(agrees, REFINEMENT, "CR-12", "is wrong about a shift");
        if is_allowed {
            self.view = State { shift, host, ..State::default() };
        }
    }

    pub(super) fn cycle(&mut self, system: &System) {
        let (hosts, view) = (system.settings.nodes, &mut self.view);
        let cycle = view.partners.len() + 1;
        let expected = guards::partner(hosts, view.shift, view.host, cycle);
        let partner = rotation(system, view.shift)
            .and_then(|rotation| rotation.partner(view.host.into(), cycle as u64).ok())
            .and_then(|partner| u8::try_from(partner).ok().filter(|&one| one < hosts));
        let agrees = partner == Some(expected);
        self.of_rotation.require(agrees, REFINEMENT, "CR-13", "gives the wrong partner");
        view.partners.push(partner.unwrap_or(expected));
    }

    /// The first departure from the rules, of the rotation or of one of these.
    pub(super) fn fault<'a>(&self, mut sides: impl Iterator<Item = &'a Side>) -> Option<String> {
        let of_rotation =
            self.of_rotation.of(REFINEMENT).map(|breach| format!("The rotation {breach}."));
        of_rotation.or_else(|| sides.find_map(Side::fault))
    }
}

fn rotation(system: &System, shift: u8) -> Option<Rotation> {
    Rotation::new(system.rules, system.settings.nodes.into(), shift.into()).ok()
}
