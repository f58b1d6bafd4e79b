//! What the abstract model claims, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Marks, Test, Witness};

use super::{Action, Block, Link, Name, Rules, Stakes, State, System, guards};
use crate::Roles;

/// The names of the properties of both levels.
#[allow(missing_docs)]
pub mod property {
    pub const AGREEMENT: &str = "agreement";
    pub const ONE_QC_PER_ROUND: &str = "one_qc_per_round";
    pub const TWO_CHAINS_ONLY: &str = "two_chains_only";
    pub const NO_EQUIVOCATION: &str = "no_equivocation";
    pub const ACCOUNTABILITY: &str = "accountability";
    pub const REFINEMENT: &str = "refinement";
}
use property::*;

/// Each property with its meaning.
pub const PROPERTIES: &[(&str, &str)] = &[
    (AGREEMENT, "No two conflicting blocks are both final."),
    (ONE_QC_PER_ROUND, "No two blocks of one round both have a QC."),
    (
        TWO_CHAINS_ONLY,
        "An isolated QC, a late-QC child or an unmarked child of a later round finalises nothing.",
    ),
    (NO_EQUIVOCATION, "An honest node never votes for two blocks in one round, across restarts."),
    (
        ACCOUNTABILITY,
        "Two QCs in one round yield equivocation proofs, against Byzantine nodes only.",
    ),
    (REFINEMENT, "Whatever the real code accepts, signs or certifies, the spec allows."),
];

const CERTIFIED: Witness = Witness::new(0, "a block is certified");
const FINALISED: Witness = Witness::new(1, "a block after the common one is final");
const FORKED: Witness = Witness::new(2, "blocks on two branches are certified");
const LATE: Witness = Witness::new(3, "a block with a late QC is certified");
const SKIPPED: Witness = Witness::new(4, "a block that needs its TC is certified");
const UNSTUCK: Witness = Witness::new(5, "a block without a QC is certified");
const QUIET: Witness = Witness::new(6, "a quiet child is certified");

impl Stakes {
    /// Why a search of these placements, for so many rounds, leaves a property nothing to say.
    pub fn excludes(
        &self,
        property: &str,
        placements: &[Roles],
        rounds: u32,
    ) -> Option<&'static str> {
        let in_each = |holds: &dyn Fn(&Roles) -> bool| placements.iter().all(holds);
        match property {
            _ if in_each(&|roles| !self.is_quorum(self.census.everyone() - roles.crashed)) => {
                Some("the running nodes are fewer than a quorum")
            }
            AGREEMENT | TWO_CHAINS_ONLY if rounds < 2 => Some("finality takes two rounds"),
            NO_EQUIVOCATION if in_each(&|roles| self.census.honest(roles).is_empty()) => {
                Some("there is no honest node")
            }
            ACCOUNTABILITY if in_each(&|roles| !self.can_certify_twice(roles)) => {
                Some("too few nodes are Byzantine for two QCs in one round")
            }
            _ => None,
        }
    }

    fn can_certify_twice(&self, roles: &Roles) -> bool {
        let (honest, mut nodes) = (self.census.honest(roles), self.census.by_weight());
        nodes.retain(|&node| honest.contains(node));
        let alike = |one, other| self.census.weight_of(one) == self.census.weight_of(other);
        !self.has_one_quorum(roles)
            && (self.least_sets(&nodes, self.needed(roles), alike).into_iter())
                .any(|first| self.is_quorum((honest - first) | roles.byzantine))
    }
}

impl System {
    /// `Final`: the blocks that a certified child makes final. Their ancestors are final too.
    pub fn finalised<'a>(&self, state: &'a State) -> impl Iterator<Item = Name> + Clone + use<'a> {
        let rule = self.commit_rule;
        let finalises = move |child: &&Block| {
            let (parent_round, round) = (u32::from(child.parent.round), child.name.round.into());
            let round = if rule.consecutive_rounds { round } else { parent_round + 1 };
            let is_quiet = child.link == Link::Quiet;
            let carries = child.link == Link::Direct || is_quiet || !rule.carried_qc;
            guards::finalises(parent_round, round, carries, is_quiet)
        };
        state.certified.iter().filter(finalises).map(|child| child.parent)
    }

    /// Two final blocks of which neither extends the other.
    pub fn conflict(&self, state: &State) -> Option<(Name, Name)> {
        let finalised = self.finalised(state);
        finalised.clone().find_map(|one| {
            let rival = |&other: &Name| one < other && !state.extends(other, one);
            Some((one, finalised.clone().find(rival)?))
        })
    }
}

impl Checkable for System {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let Self { settings, stakes, placements, .. } = self;
        let excluded = |name| stakes.excludes(name, placements, settings.rounds.into());
        // Only the nodes whose rules allow a kind of block vote for it.
        let can_certify = |allows: fn(Rules) -> bool| {
            placements.iter().any(|roles| {
                let current = stakes.census.honest(roles) - roles.outdated;
                let groups = [(current, self.rules), (roles.outdated, self.old_rules)];
                let voters = groups.into_iter().filter(|(_, rules)| allows(*rules));
                let signers = voters.map(|(nodes, _)| nodes).reduce(|one, other| one | other);
                signers.is_some_and(|signers| stakes.is_quorum(signers | roles.byzantine))
            })
        };
        let has_honest = settings.nodes > settings.byzantine + settings.crashed;
        let owed = [
            (FINALISED, true),
            (FORKED, true),
            (LATE, true),
            (QUIET, has_honest && can_certify(|rules| rules.quiet_child)),
            (SKIPPED, settings.rounds >= 3),
            (
                UNSTUCK,
                settings.rounds >= settings.unstick_gap && can_certify(|rules| !rules.no_unstick),
            ),
        ];
        vec![
            Claim {
                name: AGREEMENT,
                test: Test::Always(|model: &Self, state| model.conflict(state).is_none()),
                witnesses: Witness::owed(owed),
                excluded: excluded(AGREEMENT),
            },
            Claim {
                name: ONE_QC_PER_ROUND,
                test: Test::Always(|_, state: &State| {
                    state.certified.iter().all(|block| block.name.twin == 1)
                }),
                witnesses: vec![CERTIFIED],
                excluded: excluded(ONE_QC_PER_ROUND),
            },
        ]
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        let Action::Certify { block, .. } = *action else { return 0 };
        let seen = [
            (CERTIFIED, true),
            (FINALISED, self.finalised(to).any(|name| name != Name::COMMON)),
            (FORKED, from.certified.iter().any(|other| !from.extends(block.parent, other.name))),
            (LATE, block.link == Link::Late),
            (
                SKIPPED,
                block.link == Link::Direct
                    && from.round > block.parent.round + 2
                    && from.tc_round(block).is_some(),
            ),
            (UNSTUCK, block.link == Link::Bare),
            (QUIET, block.link == Link::Quiet),
        ];
        Witness::seen(seen)
    }
}
