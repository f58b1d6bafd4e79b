//! Which sets of validators make a certificate.

use super::guards;
use crate::{Census, Node, NodeSet, Roles, SettingError};

/// The validators with their weights and the quorum.
#[derive(Clone, Debug)]
pub struct Stakes {
    /// The validators, and how many are faulty.
    pub census: Census,
    /// `Quorum`.
    pub threshold: u128,
}

impl Stakes {
    /// With that `quorum`, or else the one of TC-2.
    pub fn new(census: Census, quorum: Option<u32>) -> Self {
        let weights = census.everyone().iter().map(|node| census.weight_of(node));
        Self { threshold: quorum.map_or(guards::threshold(weights), u128::from), census }
    }

    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        self.census.check()?;
        let (quorum, total) = (self.threshold, self.census.weight(self.census.everyone()));
        let (setting, message) = match self.census.weights.len() {
            _ if quorum <= total => return Ok(()),
            0 => ("quorum", format!("`quorum` ({quorum}) exceeds `nodes` ({total})")),
            _ if total == 0 => ("weights", "`weights` cannot all be 0".into()),
            _ => ("quorum", format!("`quorum` ({quorum}) exceeds the sum of `weights` ({total})")),
        };
        Err(SettingError { setting, message })
    }

    /// Whether these signers make a certificate.
    pub fn is_quorum(&self, signers: NodeSet) -> bool {
        self.census.weight(signers) >= self.threshold
    }

    /// `Needed`: the honest weight that a certificate needs, beside the Byzantine signatures.
    pub fn needed(&self, roles: &Roles) -> u128 {
        self.threshold.saturating_sub(self.census.weight(roles.byzantine))
    }

    /// Whether any two sets of honest signers that make a certificate overlap.
    pub fn has_one_quorum(&self, roles: &Roles) -> bool {
        let (honest, needed) = (self.census.honest(roles), self.needed(roles));
        2 * needed > self.census.weight(honest)
    }

    /// The sets of these nodes that have the `needed` weight, and no member to spare. The nodes
    /// come heaviest first. Of a run of `alike` ones, only the first few are ever chosen.
    pub fn least_sets(
        &self,
        nodes: &[Node],
        needed: u128,
        alike: impl Fn(Node, Node) -> bool,
    ) -> Vec<NodeSet> {
        let weight =
            |nodes: &[Node]| nodes.iter().map(|&one| self.census.weight_of(one)).sum::<u128>();
        let (mut sets, mut pending) = (Vec::new(), vec![(NodeSet::EMPTY, needed, nodes)]);
        while let Some((chosen, needed, rest)) = pending.pop() {
            match rest {
                _ if needed == 0 => sets.push(chosen),
                [next, others @ ..] if weight(rest) >= needed => {
                    let like = others.iter().take_while(|&&other| alike(*next, other)).count();
                    pending.push((chosen, needed, &others[like..]));
                    pending.push((
                        chosen.with(*next),
                        needed.saturating_sub(weight(&[*next])),
                        others,
                    ));
                }
                _ => {}
            }
        }
        sets
    }
}
