//! Where the faulty nodes sit in the round-robin schedule.

use serde::{Deserialize, Serialize};

use super::{Age, Settings};
use crate::{Node, NodeSet, SettingError};

/// The most placements that a search starts from, rotations included.
pub const MOST_PLACEMENTS: usize = 100_000;

/// A placement of the faulty nodes, and the leader of the current round. Node n + 1 follows node n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Start {
    pub byzantine: NodeSet,
    pub crashed: NodeSet,
    pub leader: Node,
}

/// What a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Role {
    Byzantine,
    Crashed,
    Honest,
}

impl Start {
    /// What this node is.
    pub fn role(&self, node: Node) -> Role {
        match (self.byzantine.contains(node), self.crashed.contains(node)) {
            (true, _) => Role::Byzantine,
            (_, true) => Role::Crashed,
            _ => Role::Honest,
        }
    }

    fn of(roles: &[Role], leader: Node) -> Self {
        let all = |role| (0..).zip(roles).filter(move |(_, one)| **one == role).map(|(n, _)| n);
        Self {
            byzantine: all(Role::Byzantine).collect(),
            crashed: all(Role::Crashed).collect(),
            leader,
        }
    }

    fn roles(&self, nodes: u8) -> Vec<Role> {
        (0..nodes).map(|node| self.role(node)).collect()
    }

    pub(super) fn fits(&self, settings: &Settings) -> bool {
        let faulty = self.byzantine | self.crashed;
        self.leader < settings.nodes
            && faulty.is_subset(NodeSet::first(settings.nodes))
            && self.byzantine.len() == usize::from(settings.byzantine)
            && self.crashed.len() == usize::from(settings.crashed)
            && faulty.len() == self.byzantine.len() + self.crashed.len()
    }

    /// Every placement, led first by node 0.
    pub(super) fn all(settings: &Settings) -> Result<Vec<Self>, SettingError> {
        let nodes = NodeSet::first(settings.nodes);
        let pick = |from: NodeSet, count: u8| from.choose(count.into(), |_, _| settings.reshuffle);
        let placements = pick(nodes, settings.byzantine).flat_map(|byzantine| {
            let start = move |crashed| Self { byzantine, crashed, leader: 0 };
            pick(nodes - byzantine, settings.crashed).map(start)
        });
        let all: Vec<_> = placements.take(MOST_PLACEMENTS + 1).collect();
        if all.len() > MOST_PLACEMENTS {
            let message = format!(
                "`byzantine` and `crashed` have over {MOST_PLACEMENTS} placements among {} nodes; \
                 `quorate check` with `reshuffle` covers them all in one search",
                settings.nodes
            );
            return Err(SettingError { setting: "byzantine", message });
        }
        if settings.reshuffle {
            // The sorted lap, in which any role may still come first.
            let last = Self { leader: settings.nodes - 1, ..all[0] };
            return Ok(last.next(settings));
        }
        Ok(all)
    }

    /// The same schedule, with the nodes renamed so that its roles are the least rotation.
    pub(super) fn least_rotation(&self, nodes: u8) -> Self {
        let roles = self.roles(nodes);
        let from = |first: u8| roles[first.into()..].iter().chain(&roles[..first.into()]);
        let first = (0..nodes).min_by(|&one, &other| from(one).cmp(from(other))).unwrap_or(0);
        Self::of(&from(first).copied().collect::<Vec<_>>(), (nodes - first + self.leader) % nodes)
    }

    /// The schedules of the next round. With `reshuffle`, any role that is left in the lap may lead
    /// it, and the slots before and after it are kept sorted, since only their counts matter.
    pub(super) fn next(&self, settings: &Settings) -> Vec<Self> {
        let leader = (self.leader + 1) % settings.nodes;
        if !settings.reshuffle {
            return vec![Self { leader, ..*self }];
        }
        let (roles, slot) = (self.roles(settings.nodes), usize::from(leader));
        let led_by = |role| {
            let mut roles = roles.clone();
            let found = slot + roles[slot..].iter().position(|one| *one == role)?;
            roles.swap(slot, found);
            roles[..slot].sort();
            roles[slot + 1..].sort();
            Some(Self::of(&roles, leader))
        };
        [Role::Byzantine, Role::Crashed, Role::Honest].into_iter().filter_map(led_by).collect()
    }

    /// Whether a Byzantine node can lead the round that is this many after the current one.
    pub(super) fn is_byzantine_in(&self, rounds: Age, settings: &Settings) -> bool {
        let node = (Age::from(self.leader) + rounds) % Age::from(settings.nodes);
        settings.byzantine > 0 && (settings.reshuffle || self.byzantine.contains(node as Node))
    }
}
