use quorate_core::spine::{Link, Rules, Seconds};
use quorate_spec::{
    Node, NodeSet,
    spine::{Settings, guards},
};

use super::Forge;
use crate::SymbolicKeys;

/// The network of a search or a simulation. The last seats are the Byzantine ones.
#[derive(Debug)]
pub(super) struct Fixture {
    pub(super) settings: Settings,
    pub(super) forge: Forge<SymbolicKeys>,
    /// What the nodes run. The monitor goes by the forge's rules.
    pub(super) node_rules: Rules,
    /// A replaced key and its successor are on the same side.
    pub(super) honest: Vec<Node>,
    pub(super) byzantine: NodeSet,
}

impl Fixture {
    pub(super) fn new(settings: Settings, rules: Rules) -> Self {
        let mut forge = Forge::new(SymbolicKeys, rules, settings.nodes, settings.floor);
        if settings.replaced_key {
            forge.replace_last_key();
        }
        let everyone = forge.seats(0) | forge.seats(1);
        let honest =
            if settings.byzantine() == 0 { everyone } else { NodeSet::first(settings.honest()) };
        Self {
            settings,
            forge,
            node_rules: rules,
            honest: honest.iter().collect(),
            byzantine: everyone - honest,
        }
    }

    pub(super) fn is_late(&self, parent: &Link, timestamp: Seconds) -> bool {
        timestamp - parent.timestamp >= 3 * i64::from(self.forge.network.params.period)
    }

    fn seats(&self, parent: &Link) -> usize {
        self.forge.seats(parent.reference).len()
    }

    pub(super) fn full_bar(&self, parent: &Link) -> usize {
        guards::full_bar(self.forge.rules, self.seats(parent), self.settings.floor.into())
    }

    pub(super) fn fallback_bar(&self, parent: &Link) -> usize {
        guards::fallback_bar(self.forge.rules, self.seats(parent), self.settings.floor.into())
    }

    pub(super) fn bar(&self, parent: &Link, timestamp: Seconds) -> usize {
        let late = self.is_late(parent, timestamp);
        guards::bar(self.forge.rules, self.seats(parent), self.settings.floor.into(), late)
    }
}
