//! Validators with their weights, and which of them are faulty.

use std::{cmp::Reverse, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::{Node, NodeSet, SettingError};

/// Who is faulty, and who has not upgraded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Roles {
    /// They sign everything.
    pub byzantine: NodeSet,
    /// Down from start to end.
    pub crashed: NodeSet,
    /// Honest nodes that run the old rules.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub outdated: NodeSet,
}

/// How many of the first `nodes` have each of the [`Roles`]. The fields are the settings of those names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Census {
    pub nodes: u8,
    /// Empty for a weight of 1 each.
    pub weights: Vec<u64>,
    pub byzantine: u8,
    pub byzantine_weight: Option<u64>,
    pub crashed: u8,
    pub outdated: u8,
}

impl Roles {
    /// The same roles, among these nodes only.
    pub fn among(self, nodes: NodeSet) -> Self {
        let Self { byzantine, crashed, outdated } = self;
        Self { byzantine: byzantine & nodes, crashed: crashed & nodes, outdated: outdated & nodes }
    }
}

impl Census {
    /// Of equal nodes, which all run the same rules.
    pub fn new(nodes: u8, byzantine: u8, crashed: u8) -> Self {
        Self { nodes, byzantine, crashed, ..Self::default() }
    }

    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        let Self { nodes, byzantine, crashed, outdated, .. } = *self;
        let refuse = |setting, message| Err(SettingError { setting, message });
        if ![0, usize::from(nodes)].contains(&self.weights.len()) {
            let listed = self.weights.len();
            return refuse("nodes", format!("`nodes` is {nodes}, but `weights` lists {listed}"));
        }
        SettingError::check_faulty(nodes, byzantine, crashed)?;
        let honest = nodes - byzantine - crashed;
        if outdated > honest {
            refuse(
                "outdated",
                format!("`outdated` ({outdated}) exceeds the honest nodes ({honest})"),
            )
        } else if byzantine > *self.byzantine_counts().end() {
            let message =
                format!("any {byzantine} `byzantine` nodes weigh more than `byzantine_weight`");
            refuse("byzantine", message)
        } else {
            Ok(())
        }
    }

    /// Every validator.
    pub fn everyone(&self) -> NodeSet {
        NodeSet::first(self.nodes)
    }

    /// The nodes that follow some rules, old or new.
    pub fn honest(&self, roles: &Roles) -> NodeSet {
        self.everyone() - roles.byzantine - roles.crashed
    }

    /// One node's weight.
    pub fn weight_of(&self, node: Node) -> u128 {
        self.weights.get(usize::from(node)).map_or(1, |&weight| weight.into())
    }

    /// `WeightOf`.
    pub fn weight(&self, nodes: NodeSet) -> u128 {
        match self.weights.len() {
            0 => nodes.len() as u128,
            _ => nodes.iter().map(|node| self.weight_of(node)).sum(),
        }
    }

    /// Whether every node has the same weight.
    pub fn is_equal(&self) -> bool {
        self.weights.windows(2).all(|pair| pair[0] == pair[1])
    }

    /// Every validator, the heaviest first.
    pub fn by_weight(&self) -> Vec<Node> {
        let mut nodes: Vec<Node> = self.everyone().into();
        nodes.sort_by_key(|&node| Reverse(self.weight_of(node)));
        nodes
    }

    fn is_within_cap(&self, weight: u128) -> bool {
        self.byzantine_weight.is_none_or(|cap| weight <= cap.into())
    }

    /// Each coalition within `byzantine_weight` is part of one that has one of these sizes.
    pub fn byzantine_counts(&self) -> RangeInclusive<u8> {
        let fitting = |order: &[Node]| {
            let sums = order.iter().scan(0, |sum, &node| {
                *sum += self.weight_of(node);
                Some(*sum)
            });
            let room = self.nodes.saturating_sub(self.crashed).saturating_sub(self.outdated);
            room.min(sums.take_while(|sum| self.is_within_cap(*sum)).count() as u8)
        };
        let mut order = self.by_weight();
        let fewest = fitting(&order);
        order.reverse();
        fewest..=fitting(&order)
    }

    /// Gives each role to the first nodes that can have it. Fewer than `byzantine` may fit.
    pub fn deal(&self, order: impl IntoIterator<Item = Node>) -> Roles {
        order.into_iter().fold(Roles::default(), |mut roles, node| {
            let fits = self.is_within_cap(self.weight(roles.byzantine.with(node)));
            let open = [
                (&mut roles.byzantine, if fits { self.byzantine } else { 0 }),
                (&mut roles.crashed, self.crashed),
                (&mut roles.outdated, self.outdated),
            ];
            if let Some((role, _)) =
                open.into_iter().find(|(role, most)| role.len() < (*most).into())
            {
                *role = role.with(node);
            }
            roles
        })
    }

    /// Every placement of the roles. With `symmetry`, those that differ only by an exchange of
    /// equal weights count as one, in which the honest nodes come first.
    pub fn placements(&self, symmetry: bool) -> impl Iterator<Item = Roles> {
        let choose = move |from: NodeSet, count: u8| self.choose(from, count, symmetry, false);
        self.choose(self.everyone(), self.byzantine, symmetry, true).flat_map(move |byzantine| {
            choose(self.everyone() - byzantine, self.crashed).flat_map(move |crashed| {
                let roles = move |outdated| Roles { byzantine, crashed, outdated };
                choose(self.everyone() - byzantine - crashed, self.outdated).map(roles)
            })
        })
    }

    /// Nodes are tried from the lightest up, so each choice that is begun can be completed.
    fn choose(
        &self,
        from: NodeSet,
        count: u8,
        symmetry: bool,
        is_capped: bool,
    ) -> impl Iterator<Item = NodeSet> {
        let order: Vec<Node> =
            self.by_weight().into_iter().rev().filter(|&node| from.contains(node)).collect();
        let mut pending = vec![(NodeSet::EMPTY, 0)];
        std::iter::from_fn(move || {
            while let Some((chosen, next)) = pending.pop() {
                let missing = usize::from(count) - chosen.len();
                let Some(lightest) = order.get(next..next + missing) else { continue };
                let least = self.weight(chosen | lightest.iter().copied().collect());
                if is_capped && !self.is_within_cap(least) {
                    continue;
                }
                let Some(&node) = lightest.first() else { return Some(chosen) };
                let is_alike =
                    |other: &&Node| symmetry && self.weight_of(**other) == self.weight_of(node);
                pending.push((
                    chosen,
                    next + 1 + order[next + 1..].iter().take_while(is_alike).count(),
                ));
                pending.push((chosen.with(node), next + 1));
            }
            None
        })
    }

    /// Whether a stored trace's roles fit. A world may have nodes of its own after the first `nodes`.
    pub fn admits(&self, roles: &Roles) -> bool {
        let Roles { byzantine, crashed, outdated } = roles.among(self.everyone());
        let fewest = if self.byzantine_weight.is_some() { 0 } else { self.byzantine };
        (fewest.into()..=self.byzantine.into()).contains(&byzantine.len())
            && self.is_within_cap(self.weight(byzantine))
            && [crashed.len(), outdated.len()] == [self.crashed, self.outdated].map(usize::from)
            && (byzantine | crashed | outdated).len()
                == byzantine.len() + crashed.len() + outdated.len()
    }
}
