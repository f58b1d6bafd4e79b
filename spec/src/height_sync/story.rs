//! Runs, in the protocol's words.

use std::fmt;

use quorate_checker::{Move, Narrated};
use serde_json::{Value, json};

use super::{
    Action, Block, Class, Fate, Form, History, NO_TIME, Parties, Reason, Section, State, System,
    Tally, Turn, Vote, property::*,
};
use crate::names;

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}block {}", if self.fake { "a false " } else { "" }, self.height)
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let form = match self.form {
            Form::Anchor => "",
            Form::Strong => " with its proof",
            Form::FalseProof => " with a false proof",
            Form::StrayProof | Form::Oversized => ", badly framed",
        };
        let author = match self.originator.map(names::node) {
            Some(name) if self.signed => format!("signed by {name}"),
            Some(name) => format!("in {name}'s name but unsigned"),
            None => "in nobody's name".into(),
        };
        let time =
            if self.time == NO_TIME { "no time".into() } else { format!("time {}", self.time) };
        write!(f, "{}{form} ({author}, {time})", self.block)
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ValidOmit | Self::ValidAnchor | Self::ValidLazyAnchor | Self::ValidStrong => {
                "valid"
            }
            Self::ValidStale => "valid but stale",
            Self::DisputeOriginator => "disputed with the originator",
            Self::DisputeCarrier => "disputed with the courier",
            Self::Invalid(Reason::BadFraming) => "invalid: its framing is bad",
            Self::Invalid(Reason::AnchorMissing) => "invalid: the turn needs an Anchor",
            Self::Invalid(Reason::StrongRequired) => "invalid: it needs a proof",
            Self::Invalid(Reason::ProofInvalid) => "invalid: its proof fails",
            Self::Invalid(Reason::StaleOrigin) => "invalid: it is stale",
        })
    }
}

impl History {
    /// Why `verifier` should not hold this block as confirmed.
    pub fn explain_confirmed(&self, property: &str, verifier: &str, block: Block) -> String {
        let signed = self.signed.iter().filter(|(_, (height, _))| *height >= block.height);
        let signers = names::nodes(signed.map(|(&host, _)| host).collect());
        match property {
            AGREEMENT => format!("{verifier} has confirmed {block}, which is not on the chain."),
            REAL_QUORUM => {
                format!(
                    "{verifier} has confirmed {block}. Of the honest hosts, {signers} signed it."
                )
            }
            _ => format!(
                "{verifier} has confirmed {block}, for which no quorum was ever fresh at once."
            ),
        }
    }

    /// What is wrong with the blame and the refusals so far.
    pub fn explain(&self, property: &str) -> String {
        match property {
            NO_HOST_BLAMED => {
                format!("Honest {} is blamed for a false hash.", names::nodes(self.blamed))
            }
            NO_COURIER_BLAMED => "The courier is honest, and is blamed for what it carried.".into(),
            _ => "The courier and the host are honest, and the request is invalid.".into(),
        }
    }
}

impl System {
    /// One step.
    pub fn tell_of<P: Parties>(&self, from: &State<P>, action: Action, to: &State<P>) -> String {
        let (session, host) = (&self.session, from.parties.host());
        let (slot, turn) = self.next_request(from);
        let (watched, peer) = (names::node(to.parties.host().node), names::node(slot));
        let class = |turn, section| session.classify(host.standing(to.now, turn), section);
        let mut told = match action {
            Action::Cast { byzantine, .. } => format!(
                "We watch {watched}, whose oracle is at block 1. Byzantine: {}.",
                names::nodes(byzantine)
            ),
            Action::Tick => format!("Time passes, to {}.", to.now),
            Action::Advance => format!("{watched}'s oracle reaches block {}.", host.tip + 1),
            Action::Ask => format!("{watched} is asked, and signs block {}.", host.tip),
            Action::Forge(section) => format!(
                "The courier sends {watched} {section}. It is {}.",
                class(Turn::Outside, Some(section))
            ),
            Action::Carry(fate) => {
                let sent = from.parties.courier().clone().send(session, from.now, turn, slot);
                let what = sent.map_or("no section".into(), |sent| sent.to_string());
                let when = if turn == Turn::Outside { "Outside a turn" } else { "In a turn" };
                let outcome = match fate {
                    Fate::Prompt => format!("It is {}", class(turn, sent)),
                    Fate::Late => format!("At time {} it is {}", to.now, class(turn, sent)),
                    Fate::Lost => "The request is lost".into(),
                    Fate::ResponseLost => {
                        format!("It is {}. No response arrives", class(turn, sent))
                    }
                };
                format!("{when}, the courier sends {watched} {what}. {outcome}.")
            }
            Action::Answer(height) => format!("{peer} answers with block {height}."),
            Action::Lie(section) => format!("{peer} answers with {section}."),
            Action::Skip => format!("No section comes from {peer}."),
        };
        let [before, after] = [from, to].map(|state| state.parties.confirmed(session, state.now));
        for (verifier, name) in [watched.as_str(), "The courier"].into_iter().enumerate() {
            if let Some(block) = after[verifier].filter(|_| after[verifier] != before[verifier]) {
                told += &format!(" {name} confirms {block}.");
            }
        }
        if self.is_healed(to) && !self.is_healed(from) {
            told += " From here on nothing is lost, and oracles converge.";
        }
        told
    }

    /// What is wrong with a state that lacks the property.
    pub fn explain_of<P: Parties>(&self, state: &State<P>, property: &str) -> Option<String> {
        let (watched, top) = (names::node(state.parties.host().node), self.top());
        (!self.holds(state, property)).then(|| match (property, self.misled(state, property)) {
            (_, Some((verifier, block))) => state.history.explain_confirmed(
                property,
                [&watched, "The courier"][verifier],
                block,
            ),
            (ALIGNMENT, _) => {
                format!("The courier never brings block {top} to {watched} as the tip.")
            }
            (CONFIRMATION, _) => {
                format!("{watched} and the courier never both confirm block {top}.")
            }
            _ => state.history.explain(property),
        })
    }

    /// One step, in the sequence diagram.
    pub fn moves_of<P: Parties>(&self, from: &State<P>, action: Action) -> Vec<Move> {
        let (slot, turn) = self.next_request(from);
        let (host, peer) = (from.parties.host(), names::node(slot));
        let watched = names::node(host.node);
        vec![match action {
            Action::Cast { .. } | Action::Tick => return Vec::new(),
            Action::Advance => Move::note(watched, format!("learns block {}", host.tip + 1)),
            Action::Ask => Move::arrow(watched, COURIER, format!("block {}", host.tip)),
            Action::Forge(section) => Move::arrow(COURIER, watched, section.block),
            Action::Carry(fate) => {
                let sent = from.parties.courier().clone().send(&self.session, from.now, turn, slot);
                let what = sent.map_or("no section".into(), |sent| sent.block.to_string());
                Move::arrow(
                    COURIER,
                    watched,
                    if fate == Fate::Lost { what + ", lost" } else { what },
                )
            }
            Action::Answer(height) => Move::arrow(peer, COURIER, format!("block {height}")),
            Action::Lie(section) => Move::arrow(peer, COURIER, section.block),
            Action::Skip => Move::note(peer, "no section"),
        }]
    }

    /// A state's variables.
    pub fn show_of<P: Parties>(&self, state: &State<P>) -> Value {
        let (host, courier) = (state.parties.host(), state.parties.courier());
        let [by_host, by_courier] =
            state.parties.confirmed(&self.session, state.now).map(names::all);
        let votes = |tally: &Tally| -> Value {
            let vote = |(&voter, vote): (_, &Vote)| {
                (names::node(voter), format!("{} at time {}", vote.block, vote.time))
            };
            tally.votes.iter().map(vote).collect()
        };
        let tips = courier.tips.iter().map(|(&of, section)| (names::node(of), section.to_string()));
        json!({
            "now": state.now,
            "host": {
                "tip": host.tip,
                "votes": votes(&host.tally),
                "waiting": names::all(host.waiting.values().map(|(section, _)| section)),
                "confirmed": by_host,
            },
            "courier": {"tips": tips.collect::<Value>(), "votes": votes(&courier.tally), "confirmed": by_courier},
            "blamed": {"hosts": names::each(state.history.blamed), "courier": state.history.courier_blamed},
        })
    }
}

/// The courier's name in diagrams.
pub const COURIER: &str = "courier";

impl Narrated for System {
    fn introduce(&self, _: &State) -> String {
        let courier = if self.settings.byzantine_courier { "Byzantine" } else { "honest" };
        format!(
            "{} hosts; the quorum is {}. The courier is {courier}. The chain ends at block {}, and F is {}.",
            self.settings.nodes,
            self.session.quorum,
            self.settings.heights,
            self.settings.freshness
        )
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        self.tell_of(from, *action, to)
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        self.explain_of(state, property)
    }

    fn moves(&self, from: &State, action: &Action, _: &State) -> Vec<Move> {
        self.moves_of(from, *action)
    }

    fn show(&self, state: &State) -> Value {
        self.show_of(state)
    }
}
