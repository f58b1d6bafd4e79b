//! The model with epochs in the protocol's words.

use quorate_checker::{Move, Narrated, Standing};
use serde_json::{Value, json};

use super::{Action, Block, Epochs, Proposal, Record, State};
use crate::{
    NodeSet, names,
    two_chain::{Link, Name, property},
};

fn newest(state: &State) -> Name {
    state.blocks[state.blocks.len() - 1].name
}

impl Epochs {
    fn describe(&self, from: &State, block: Proposal, to: &State) -> String {
        let (Proposal { parent, epoch, .. }, is_one) =
            (block, self.settings.weaker.is_one_instance());
        let before = from.block(parent).header;
        let link = match (block.link, from.tc_round(block)) {
            (Link::Bare, _) if before.epoch != epoch && !is_one => "as the epoch's first".into(),
            (Link::Bare, _) => "with no QC, to unstick the chain".into(),
            (Link::Late, _) => format!("with the late QC of {}", before.parent),
            (_, Some(round)) => format!("with its QC and a TC for round {round}"),
            (_, None) => "with its QC".into(),
        };
        let role = match block {
            Proposal { names_set: true, .. } => " It names the next set.",
            Proposal { marked: true, .. } if !is_one => " It bears the closing mark.",
            _ => "",
        };
        format!("{} is built for set {epoch} on {parent}, {link}.{role}", newest(to))
    }

    /// Says so if the TC has timeouts that were signed in another epoch.
    fn tell_tc(&self, from: &State, oldest: &Block) -> String {
        let (Block { name, header, .. }, weaker) = (oldest, self.settings.weaker);
        let is_replayed = |&node: &u8| {
            let Record { epoch, lock, .. } = from.record(node);
            weaker.untagged_timeouts && epoch != header.epoch && lock <= name.round
        };
        let replayed: NodeSet = from.members(header.epoch).iter().filter(is_replayed).collect();
        let source = match replayed.is_empty() {
            true => String::new(),
            false => format!(" It counts what {} signed in another epoch.", names::nodes(replayed)),
        };
        format!(" Timeouts make a TC that claims no QC above {name}.{source}")
    }
}

impl Narrated for Epochs {
    fn introduce(&self, state: &State) -> String {
        let settings = &self.settings;
        format!(
            "Each set has {} validators, with {} Byzantine and signing everything; the quorum is {}. The honest ones of set 0 are {}. All start from {}, which is certified.",
            settings.nodes,
            settings.byzantine,
            settings.stakes().threshold,
            names::nodes(state.members(0)),
            Name::COMMON,
        )
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        let deed = match *action {
            Action::Certify { block, voters } => {
                let is_new = |&name: &Name| !self.is_final(from, from.block(name));
                let finality = self.finalised(to).filter(is_new);
                let finality: String =
                    finality.map(|name| format!(" That makes {name} final.")).collect();
                let (block, voters) = (self.describe(from, block, to), names::nodes(voters));
                format!("{block} With the votes of {voters} it is certified.{finality}")
            }
            Action::Build { block } => format!("{} It gets no QC.", self.describe(from, block, to)),
            Action::Open { anchor, .. } => {
                let epoch = from.epochs.len() as u8;
                let members = names::nodes(to.members(epoch));
                let is_final = self.is_final(from, from.block(anchor));
                let caveat = if is_final { "" } else { ", though that is not final" };
                format!(
                    "set {epoch} starts from {anchor}{caveat}. Its honest validators are {members}."
                )
            }
            Action::Enter { node, epoch } => {
                format!("{} enters epoch {epoch}, and drops its lock.", names::node(node))
            }
            Action::TimeOut => {
                let skips = |block: &&Block| block.timed_out == from.round;
                let oldest = (0..to.epochs.len() as u8).filter_map(|epoch| {
                    to.blocks.iter().filter(skips).find(|block| block.header.epoch == epoch)
                });
                let tcs: String = oldest.map(|block| self.tell_tc(from, block)).collect();
                return format!("Round {} ends.{tcs}", from.round);
            }
        };
        format!("Round {}: {deed}", from.round)
    }

    fn explain(&self, state: &State, name: &str) -> Option<String> {
        if name != property::AGREEMENT {
            let Block { name, header, .. } = state.twin()?;
            return Some(format!(
                "Set {} has certified two blocks in round {}.",
                header.epoch, name.round
            ));
        }
        let (one, other) = self.conflict(state)?;
        let [one, other] =
            [one, other].map(|name| format!("{name} of set {}", state.block(name).header.epoch));
        Some(format!("{one} and {other} are both final, and neither extends the other."))
    }

    fn moves(&self, _: &State, action: &Action, to: &State) -> Vec<Move> {
        let note = |node, text| Move::note(names::node(node), text);
        match *action {
            Action::Certify { voters, .. } => {
                voters.iter().map(|voter| note(voter, format!("votes {}", newest(to)))).collect()
            }
            Action::Enter { node, epoch } => vec![note(node, format!("enters epoch {epoch}"))],
            _ => Vec::new(),
        }
    }

    fn show(&self, state: &State) -> Value {
        let records = state.records.iter().zip(0..).map(|(Record { epoch, lock, voted }, node)| {
            (names::node(node), json!({"epoch": epoch, "lock": lock, "voted": voted}))
        });
        let epochs = state.epochs.iter().map(|epoch| {
            json!({"anchor": epoch.anchor.to_string(), "members": names::each(epoch.members)})
        });
        let blocks = state.blocks.iter().map(|Block { name, header, certified, timed_out }| {
            let Proposal { epoch, names_set, marked, .. } = header;
            let facts = json!({
                "epoch": epoch, "names_set": names_set, "marked": marked,
                "certified": certified, "usable_tc": timed_out,
            });
            (name.to_string(), facts)
        });
        json!({
            "round": state.round,
            "blocks": blocks.collect::<Value>(),
            "final": names::all(self.finalised(state)),
            "epochs": epochs.collect::<Value>(),
            "records": records.collect::<Value>(),
        })
    }

    fn blocks(&self, state: &State) -> Vec<quorate_checker::Block> {
        let draw = |block: &Block| quorate_checker::Block {
            name: block.name.to_string(),
            parent: state.branch(block.name).nth(1).map(|parent| parent.name.to_string()),
            standing: match block.certified {
                _ if self.is_final(state, block) => Standing::Final,
                true => Standing::Certified,
                false => Standing::Proposed,
            },
        };
        state.blocks.iter().map(draw).collect()
    }
}
