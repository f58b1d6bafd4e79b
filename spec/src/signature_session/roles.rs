use serde::{Deserialize, Serialize};

use super::{Height, Rules, Session, Settings, guards};
use crate::{Node, NodeSet, SettingError};

/// Who does what in a run. It is chosen in the initial state, and never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Roles {
    /// They sign everything.
    pub byzantine: NodeSet,
    /// They do nothing.
    pub crashed: NodeSet,
    /// The honest nodes that collect signatures.
    pub observers: NodeSet,
    /// In a reduced model, the one block for which they collect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub focus: Option<Focus>,
}

/// One height in one session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Focus {
    pub session: Session,
    pub height: Height,
}

/// The validators, with the settings and rules that they run under.
#[derive(Clone, Debug)]
pub struct Committee {
    /// With `weights` filled in.
    pub settings: Settings,
    /// The rule set.
    pub rules: Rules,
    /// Where the documented threshold saturates. Lower it to see that at small weights.
    pub max_weight: u128,
    total: u128,
}

/// The most placements of roles that a search covers.
const MAX_PLACEMENTS: usize = 100_000;

impl Committee {
    /// Checks the settings against each other.
    pub fn new(mut settings: Settings, rules: Rules) -> Result<Self, SettingError> {
        settings.census().check()?;
        if settings.weights.is_empty() {
            settings.weights = vec![1; settings.nodes.into()];
        }
        let total = settings.weights.iter().copied().map(u128::from).sum();
        Ok(Self { settings, rules, max_weight: guards::MAX_WEIGHT, total })
    }

    /// Every validator.
    pub fn everyone(&self) -> NodeSet {
        NodeSet::first(self.settings.nodes)
    }

    /// The nodes that follow the rules.
    pub fn honest(&self, roles: &Roles) -> NodeSet {
        self.everyone() - roles.byzantine - roles.crashed
    }

    /// `WeightOf`.
    pub fn weight(&self, nodes: NodeSet) -> u128 {
        nodes.iter().map(|node| u128::from(self.settings.weights[usize::from(node)])).sum()
    }

    /// `Threshold`.
    pub fn threshold(&self) -> u128 {
        guards::threshold(self.rules, self.total, self.max_weight)
    }

    /// `IsQuorum`.
    pub fn is_quorum(&self, nodes: NodeSet) -> bool {
        guards::is_quorum(self.weight(nodes), self.threshold())
    }

    /// Whether some `count` nodes hold a quorum.
    pub fn some_quorum_of(&self, count: u8) -> bool {
        let heaviest = self.settings.census().by_weight();
        self.is_quorum(heaviest.into_iter().take(count.into()).collect())
    }

    /// Whether each node holds a quorum alone.
    pub fn every_node_is_quorum(&self) -> bool {
        self.everyone().iter().all(|node| self.is_quorum(NodeSet::EMPTY.with(node)))
    }

    /// Whether exchanging the two nodes changes nothing.
    pub fn alike(&self, one: Node, other: Node) -> bool {
        self.settings.weights[usize::from(one)] == self.settings.weights[usize::from(other)]
    }

    /// Every placement of the roles, with at most `observers` observers. With `symmetry`, those
    /// that differ only by an exchange of equal weights count as one.
    pub fn placements(&self, observers: u8, symmetry: bool) -> Result<Vec<Roles>, SettingError> {
        let Settings { byzantine, crashed, .. } = self.settings;
        let observers = observers.min(self.settings.honest());
        let census = self.settings.census();
        let placements = census.placements(symmetry).flat_map(|faulty| {
            let crate::Roles { byzantine, crashed, .. } = faulty;
            let roles = move |observers| Roles { byzantine, crashed, observers, focus: None };
            let alike = move |one, other| symmetry && self.alike(one, other);
            census.honest(&faulty).choose(observers.into(), alike).map(roles)
        });
        let placements: Vec<_> = placements.take(MAX_PLACEMENTS + 1).collect();
        if placements.len() > MAX_PLACEMENTS {
            let advice = match (symmetry, observers) {
                (false, _) => "`quorate check` without `--no-symmetry` counts equal weights once",
                (true, 0) => "`quorate simulate` draws some of them",
                _ => {
                    "use `quorate simulate`, or `--level spec --property agreement`, which needs no observer"
                }
            };
            let message = format!(
                "`byzantine` ({byzantine}), `crashed` ({crashed}) and the observers ({observers}) \
                 have more than {MAX_PLACEMENTS} placements among these weights; {advice}"
            );
            return Err(SettingError { setting: "byzantine", message });
        }
        Ok(placements)
    }

    /// Whether a stored trace's roles are a placement under these settings.
    pub fn admits(&self, roles: &Roles) -> bool {
        let Roles { byzantine, crashed, .. } = *roles;
        (byzantine | crashed).is_subset(self.everyone())
            && self.settings.census().admits(&crate::Roles {
                byzantine,
                crashed,
                ..Default::default()
            })
            && roles.observers.is_subset(self.honest(roles))
    }
}
