//! SP-13: the signer list before and after the registry's change, and which of them judges a header.
//!
//! The honest keys are numbered from those that the change removes to those that it adds. The
//! Byzantine seats are on both lists, which is the worst case for a list of their number.

use std::ops::Range;

use super::{Header, Phase, State, System};

/// A signer list.
#[derive(Clone, Debug)]
pub(super) struct List {
    /// Its honest seats, as places in [`State::seats`].
    pub(super) honest: Range<usize>,
    /// With the Byzantine ones.
    pub(super) size: usize,
}

impl State {
    /// `Changed`: an ancestor of this height's headers has recorded the change.
    pub(super) fn has_changed(&self) -> bool {
        self.chain.iter().any(Header::changes_list)
    }
}

impl System {
    pub(super) fn list(&self, is_changed: bool) -> List {
        let settings = &self.settings;
        let [honest, removed, added] =
            [settings.honest(), settings.removed, settings.added].map(usize::from);
        let honest = if is_changed { removed..honest + added } else { 0..honest };
        List { size: honest.len() + usize::from(settings.byzantine()), honest }
    }

    /// `Listed`: the list that judges the header.
    pub(super) fn list_of(&self, state: &State, header: Header) -> List {
        self.list(state.has_changed() || self.settings.own_list && header.changes_list())
    }

    /// `Leaked`: so many of the first honest keys now sign anything.
    pub(super) fn leaked(&self, state: &State) -> usize {
        let is_removed = || state.certified(Phase::Cosign).any(|(_, one)| one.changes_list());
        if self.settings.leaked_keys && is_removed() { self.settings.removed.into() } else { 0 }
    }

    /// The seats before, between and after these two places are interchangeable among themselves.
    /// Each height begins with blank seats, so only this height's differences count.
    pub(super) fn cuts(&self, state: &State) -> [usize; 2] {
        let (settings, removed) = (&self.settings, self.settings.removed.into());
        if state.has_changed() {
            return [removed; 2];
        }
        let leavers_differ = settings.own_list || settings.leaked_keys;
        [if leavers_differ { removed } else { 0 }, settings.honest().into()]
    }
}
