//! Which validators each session has, and for which seqnos it signs.

use std::cmp::Reverse;

use super::{Committee, Height, Session, Settings, guards};
use crate::{Node, NodeSet, SettingError};

impl Settings {
    /// Refuses a change of set that would leave some validator in neither.
    pub fn check_sets(&self) -> Result<(), SettingError> {
        let Self { nodes, replaced, .. } = *self;
        if replaced <= nodes / 2 {
            return Ok(());
        }
        let message = format!(
            "`replaced` ({replaced}) exceeds half of `nodes` ({nodes}), which counts both those \
             that leave and those that join"
        );
        Err(SettingError { setting: "replaced", message })
    }

    /// Whether the sessions after the first have another set.
    pub fn changes_set(&self) -> bool {
        self.replaced > 0 && self.sessions > 1
    }

    /// The validators that the session lacks: `Joiners` in the first, and `Leavers` after it.
    pub fn outsiders(&self, session: Session) -> NodeSet {
        match session {
            _ if !self.changes_set() => NodeSet::EMPTY,
            1 => NodeSet::first(self.nodes) - NodeSet::first(self.nodes - self.replaced),
            _ => NodeSet::first(self.replaced),
        }
    }

    /// `Members`.
    pub fn members(&self, session: Session) -> NodeSet {
        NodeSet::first(self.nodes) - self.outsiders(session)
    }

    /// SS-36, `Covers`: whether a host may validate the height in the session.
    pub fn covers(&self, session: Session, height: Height) -> bool {
        let has_begun = |one: &Session| self.first_height(*one) <= height;
        !self.exclusive || self.session_range().rfind(has_begun) == Some(session)
    }

    /// The sessions that cover some height.
    pub(super) fn used_sessions(&self) -> impl Iterator<Item = Session> {
        self.session_range().filter(|&one| self.height_range().any(|at| self.covers(one, at)))
    }

    /// Whether some validator is in a session that covers a height, and in a later one.
    pub(super) fn has_stayer(&self) -> bool {
        let stays = |one| !(self.members(one) - self.outsiders(self.sessions)).is_empty();
        self.used_sessions().any(|one| one < self.sessions && stays(one))
    }
}

impl Committee {
    /// `Threshold`.
    pub fn threshold_in(&self, session: Session) -> u128 {
        guards::threshold(self.rules, self.weight(self.settings.members(session)), self.max_weight)
    }

    /// `IsQuorum`. Outsiders weigh nothing.
    pub fn is_quorum_in(&self, session: Session, nodes: NodeSet) -> bool {
        let weight = self.weight(nodes - self.settings.outsiders(session));
        guards::is_quorum(weight, self.threshold_in(session))
    }

    /// A session for which these signatures of a candidate make a proof. A signature names no
    /// session (SS-7), so it counts in each that has its signer.
    pub fn certifier(&self, height: Height, signers: NodeSet) -> Option<Session> {
        let mut sessions = self.settings.session_range();
        sessions.find(|&one| self.settings.covers(one, height) && self.is_quorum_in(one, signers))
    }

    /// Whether some `count` nodes hold a quorum of a session that is used.
    pub(super) fn can_certify(&self, count: u8) -> bool {
        self.settings.used_sessions().any(|session| {
            let mut members: Vec<Node> = self.settings.members(session).into();
            members.sort_by_key(|&node| Reverse(self.weight(NodeSet::EMPTY.with(node))));
            self.is_quorum_in(session, members.into_iter().take(count.into()).collect())
        })
    }

    /// Whether the two nodes have one weight, and are in the same sessions.
    pub(super) fn interchangeable(&self, one: Node, other: Node) -> bool {
        let outsiders = [1, 2].map(|session| self.settings.outsiders(session));
        self.alike(one, other)
            && outsiders.iter().all(|side| side.contains(one) == side.contains(other))
    }
}
