//! How the test chain's set changes. Each place in the set is held by one of two nodes with the
//! same role, so every set has as much faulty weight as the first.

use quorate_core::two_chain::{Block, Extension, Member, Weight};
use quorate_spec::{Node, NodeSet, Roles};

use super::{Keys, Testnet, name};

/// Gives each node of the second half the role of its counterpart in the first.
pub(super) fn doubled(roles: Roles, nodes: u8) -> Roles {
    let Roles { byzantine, crashed, outdated } = roles.among(NodeSet::first(nodes));
    let both = |set: NodeSet| set | set.iter().map(|node| node + nodes).collect();
    Roles { byzantine: both(byzantine), crashed: both(crashed), outdated: both(outdated) }
}

impl<K: Keys> Testnet<K> {
    /// The set that the hosts want next. Every other change replaces all members, and the rest
    /// replace a third. The order of the leaders turns, and the honest members trade weights.
    pub(super) fn next_set(&self) -> Option<Vec<Member>> {
        let next = Some(self.epoch + 1).filter(|next| *next <= self.bounds.epochs)?;
        let (nodes, census) = (self.bounds.nodes, self.bounds.census());
        let traders = Vec::from(census.honest(&self.roles) - self.roles.outdated);
        let member = |place: Node| {
            let swaps = next.div_ceil(2) + (u32::from(place % 3) + next / 2) / 3;
            let node = place + nodes * (swaps % 2) as u8;
            let trader = traders.iter().position(|&one| one == place);
            let weighed = trader.map_or(place, |at| traders[(at + next as usize) % traders.len()]);
            let weight = Weight(census.weight_of(weighed) as u64);
            Member { name: name(node), key: self.keys.key(node), weight }
        };
        Some(
            (0..nodes)
                .map(|turn| ((u32::from(turn) + next) % u32::from(nodes)) as Node)
                .map(member)
                .collect(),
        )
    }

    /// What an honest leader adds in this round. The changes are spread over the run's rounds.
    pub(super) fn due_change(&self, round: u32) -> Option<Extension> {
        let [round, next, rounds, epochs] =
            [round, self.epoch + 1, self.bounds.rounds, self.bounds.epochs].map(u64::from);
        let is_due = round * (epochs + 1) >= next * rounds;
        is_due.then(|| self.next_set())?.map(Extension::NextSet)
    }

    /// A set that no host approves: this one's Byzantine members alone.
    pub(super) fn usurpers(&self) -> Vec<Member> {
        let member =
            |node| Member { name: name(node), key: self.keys.key(node), weight: Weight(1) };
        self.byzantine().iter().map(member).collect()
    }

    /// The epoch that follows this one, if the block names a set.
    pub(super) fn after(&self, closing: &Block) -> Option<Self> {
        let chain = self.chain.after(closing)?;
        Some(self.clone().on(chain, self.epoch + 1))
    }
}
