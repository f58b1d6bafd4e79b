//! The abstract model in the protocol's words.

use std::fmt;

use quorate_checker::{Block, Move, Narrated, Standing};
use serde_json::{Value, json};

use super::{Action, Link, Name, Proposal, State, System, property};
use crate::names;

/// "b3" is the block of round 3, and "b3'" its twin.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}{}", self.round, "'".repeat(usize::from(self.twin) - 1))
    }
}

impl System {
    fn describe(&self, state: &State, block: Proposal) -> String {
        let parent = block.parent;
        match (block.link, state.tc_round(block).filter(|_| state.round > parent.round + 1)) {
            (Link::Direct, None) => format!("on {parent}, with its QC"),
            (Link::Direct, Some(round)) => {
                format!("on {parent}, with its QC and a TC for round {round}")
            }
            (Link::Late, _) => {
                format!("on {parent}, with the late QC of {}", state.block(parent).parent)
            }
            (Link::Quiet, _) => format!("on {parent}, with its QC, as a quiet child"),
            (Link::Bare, _) => format!("on {parent}, with no QC, to unstick the chain"),
        }
    }
}

impl Narrated for System {
    fn introduce(&self, start: &State) -> String {
        let (roles, Self { settings, stakes, .. }) = (self.roles(start), self);
        format!(
            "{} validators; the quorum is {}.{} Byzantine, and signing everything: {}.{} All start from {}, which is certified.",
            settings.nodes,
            stakes.threshold,
            names::weights(&settings.weights),
            names::nodes(roles.byzantine),
            names::other_roles(roles),
            Name::COMMON,
        )
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        let round = from.round;
        match *action {
            Action::Certify { block, voters } => {
                let name = to.certified[to.certified.len() - 1].name;
                let newly_final = self.finalised(to).nth(self.finalised(from).count());
                let finality = newly_final
                    .map(|parent| format!(" That makes {parent} final."))
                    .unwrap_or_default();
                let (block, voters) = (self.describe(from, block), names::nodes(voters));
                format!(
                    "Round {round}: {name} is built {block}. With the votes of {voters} it is certified.{finality}"
                )
            }
            Action::Vote { block, voter } => {
                format!(
                    "Round {round}: {} votes in vain for a block {}.",
                    names::node(voter),
                    self.describe(from, block)
                )
            }
            Action::TimeOut | Action::Wait { .. } => {
                let skips = to.certified.iter().find(|block| block.timed_out == round);
                let tc = skips.map(|oldest| {
                    format!(" Timeouts make a TC that claims no QC above {}.", oldest.name)
                });
                format!("Round {round} ends.{}", tc.unwrap_or_default())
            }
        }
    }

    fn explain(&self, state: &State, name: &str) -> Option<String> {
        let fault = if name == property::AGREEMENT {
            let (one, other) = self.conflict(state)?;
            format!("{one} and {other} are both final, and neither extends the other.")
        } else {
            let twin = state.certified.iter().find(|block| block.name.twin > 1)?;
            format!("Round {} has two certified blocks.", twin.name.round)
        };
        Some(format!("{fault} The written rules alone allow this; a node's fork choice may not."))
    }

    fn moves(&self, _: &State, action: &Action, to: &State) -> Vec<Move> {
        match *action {
            Action::Certify { voters, .. } => {
                let name = to.certified[to.certified.len() - 1].name;
                let all = voters | self.roles(to).byzantine;
                all.iter()
                    .map(|voter| Move::note(names::node(voter), format!("votes {name}")))
                    .collect()
            }
            Action::Vote { voter, .. } => vec![Move::note(names::node(voter), "votes in vain")],
            Action::TimeOut | Action::Wait { .. } => Vec::new(),
        }
    }

    fn show(&self, state: &State) -> Value {
        let locks = self
            .honest(state)
            .iter()
            .map(|node| (names::node(node), state.lock[usize::from(node)]));
        let timed_out = state.certified.iter().filter(|block| block.timed_out > 0);
        let tcs = timed_out.map(|block| (block.name.to_string(), block.timed_out));
        json!({
            "round": state.round,
            "certified": names::all(state.certified.iter().map(|block| block.name)),
            "final": names::all(self.finalised(state)),
            "lock": locks.collect::<Value>(),
            "voted": names::each(state.voted),
            "usable_tc": tcs.collect::<Value>(),
        })
    }

    fn blocks(&self, state: &State) -> Vec<Block> {
        let block = |block: &super::Block| {
            let is_final = self.finalised(state).any(|last| state.extends(last, block.name));
            Block {
                name: block.name.to_string(),
                parent: (block.name != Name::COMMON).then(|| block.parent.to_string()),
                standing: if is_final { Standing::Final } else { Standing::Certified },
            }
        };
        state.certified.iter().map(block).collect()
    }
}
