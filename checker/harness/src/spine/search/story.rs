//! Runs of real nodes, in the protocol's words.

use quorate_checker::{self as checker, Block, Narrated};
use quorate_core::bytes::Hash;
use quorate_spec::names;
use serde_json::Value;

use super::{
    Action, Nodes, World,
    moves::{Move, Workshop},
};
use crate::spine::{
    Fixture,
    monitor::abstract_phase,
    story::{by_hash, frame, violation},
};

impl Nodes {
    /// Blocks of the current height go by their names in the story.
    fn namer(&self, world: &World) -> impl Fn(u32, Hash) -> String {
        let Fixture { forge, byzantine, .. } = self.fixture();
        let workshop = Workshop { forge, byzantine: *byzantine, parent: self.parent(world) };
        move |height, digest| {
            let mut drafts = world.votes.keys().map(|subject| subject.draft);
            let draft = drafts.find(|draft| workshop.candidate(*draft).header.digest() == digest);
            draft.map_or(by_hash(height, digest), |draft| draft.name())
        }
    }
}

impl Narrated for Nodes {
    fn introduce(&self, _: &World) -> String {
        let Fixture { honest, byzantine, .. } = self.fixture();
        format!(
            "Honest: {}. Byzantine: {}.",
            names::nodes(honest.iter().copied().collect()),
            names::nodes(*byzantine)
        )
    }

    fn tell(&self, from: &World, action: &Action, to: &World) -> String {
        let mut told = match *action {
            Action::Draw(node) => {
                let late = if to.round >= self.fixture().forge.late_round() {
                    ", three periods late"
                } else {
                    ""
                };
                format!(
                    "Round {} of height {} draws {}{late}.",
                    to.round,
                    to.height,
                    names::node(node)
                )
            }
            Action::Give(node, given) => format!("{} {}.", names::node(node), given.tell()),
            Action::GiveWithoutDisk(node, given) => {
                format!("{} {}, cannot write, and restarts.", names::node(node), given.tell())
            }
            Action::GiveAll(given) => format!("Every honest node {}.", given.tell()),
        };
        for (place, effect) in self.effects(from, *action) {
            let name = names::node(self.fixture().honest[place]);
            let votes = effect
                .votes
                .iter()
                .map(|one| format!(" {name} {}s {}.", abstract_phase(one.phase).verb(), one.draft));
            told.extend(votes.chain(effect.stored.then(|| format!(" {name} stores it."))));
        }
        told
    }

    fn explain(&self, world: &World, property: &str) -> Option<String> {
        violation(self.seats(world), property)
    }

    fn moves(&self, from: &World, action: &Action, _: &World) -> Vec<checker::Move> {
        let (Action::Give(_, given) | Action::GiveWithoutDisk(_, given) | Action::GiveAll(given)) =
            *action
        else {
            return Vec::new();
        };
        let mut moves = Vec::new();
        for (place, effect) in self.effects(from, *action) {
            let name = names::node(self.fixture().honest[place]);
            let note = |label: &str| checker::Move::note(&name, label);
            let arrow = |sender: String, label| checker::Move::arrow(sender, &name, label);
            moves.push(match given {
                Move::Wake => note("wakes"),
                Move::Restart => note("restarts"),
                Move::Propose(draft) => arrow(names::node(draft.producer), draft.name()),
                Move::Offer { from, draft, .. } => arrow(names::node(from), draft.name()),
                Move::Votes(proof) | Move::Bundle(_, proof) => {
                    let (count, subject) = (proof.signers.len(), proof.subject);
                    let verb = abstract_phase(subject.phase).verb();
                    arrow("network".into(), format!("{count} {verb} {}", subject.draft.name()))
                }
            });
            for vote in &effect.votes {
                moves.push(note(&format!(
                    "{}s {}",
                    abstract_phase(vote.phase).verb(),
                    vote.draft.name()
                )));
            }
            moves.extend(effect.stored.then(|| note("stores it")));
        }
        moves
    }

    fn show(&self, world: &World) -> Value {
        let mut shown = frame(self.seats(world), self.namer(world)).variables;
        let votes = world.votes.iter().map(|(subject, voters)| {
            let verb = abstract_phase(subject.phase).verb();
            (format!("{verb} {}, round {}", subject.draft, subject.round), names::each(*voters))
        });
        (shown["height"], shown["round"]) = (world.height.into(), world.round.into());
        shown["votes"] = votes.collect();
        shown
    }

    fn blocks(&self, world: &World) -> Vec<Block> {
        frame(self.seats(world), self.namer(world)).blocks
    }
}
