//! Who produces, and which main block it refers to: the model of the setting `turns`. `Turns.tla`
//! is its twin.
//!
//! Faults have stopped, so a header that honest seats may prepare becomes a block. The Byzantine
//! seats come first in the queue and follow each other, which is the worst order. A new key joins
//! at the back, so it brings no seat forward. A seed is not a value here:
//! where the lottery draws, any seat may come up. That stands for chance, and for a producer
//! that tries references until it likes the draw.

use quorate_checker::{
    Checkable, Claim, Marks, Model, Narrated, Test, Witness, invariants, stateright::Property,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Rules, Settings, guards, property::*};
use crate::{Node, SettingError, names};

/// The checkpoint depth, in main blocks.
const DEPTH: u8 = 2;
/// The main blocks of one period.
const PERIOD: u8 = 3;
/// No greater lag is told apart.
const MOST_LAG: u8 = 2 * DEPTH + 1;

/// The model.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Turns {
    pub settings: Settings,
    pub rules: Rules,
}

/// The variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Turn {
    /// The seat whose round it is.
    pub producer: Node,
    /// It also produced the last block, and this is the first round since.
    pub again: bool,
    /// How far the last block's reference was below the main tip.
    pub lag: u8,
}

/// The steps. `next` is the producer of the round that follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Deed {
    Produce {
        lag: u8,
        next: Node,
    },
    /// A Byzantine producer stays silent.
    Miss {
        next: Node,
    },
}

impl Turns {
    /// Refuses settings that make no model.
    pub fn new(settings: Settings, rules: Rules) -> Result<Self, SettingError> {
        settings.check().map(|()| Self { settings, rules })
    }

    fn is_byzantine(&self, seat: Node) -> bool {
        seat < self.settings.byzantine()
    }
}

impl Model for Turns {
    type State = Turn;
    type Action = Deed;

    fn init_states(&self) -> Vec<Turn> {
        vec![Turn { producer: 0, again: false, lag: DEPTH }]
    }

    fn actions(&self, turn: &Turn, deeds: &mut Vec<Deed>) {
        let (seats, is_byzantine) = (self.settings.nodes, self.is_byzantine(turn.producer));
        let in_turn = guards::in_turn(turn.producer.into(), 1, seats.into()) as Node;
        let nexts = (0..seats).filter(|&next| !self.rules.take_turns || next == in_turn);
        let most = if is_byzantine { MOST_LAG.min(turn.lag + PERIOD) } else { DEPTH };
        for lag in
            (DEPTH..=most).filter(|&lag| guards::is_recent(self.rules, lag.into(), DEPTH.into()))
        {
            deeds.extend(nexts.clone().map(|next| Deed::Produce { lag, next }));
        }
        // Nobody chooses the draws of one seed, so they are taken to come to each seat in time.
        deeds.extend(is_byzantine.then_some(Deed::Miss { next: in_turn }));
    }

    fn next_state(&self, turn: &Turn, deed: Deed) -> Option<Turn> {
        Some(match deed {
            Deed::Produce { lag, next } => {
                Turn { producer: next, again: next == turn.producer, lag }
            }
            Deed::Miss { next } => Turn { producer: next, again: false, ..*turn },
        })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

const PRODUCED: Witness = Witness::new(0, "a Byzantine seat produces a block");

impl Checkable for Turns {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let excluded = match (self.settings.byzantine(), self.settings.honest()) {
            (0, _) => Some("no seat is Byzantine"),
            (_, 0) => Some("no seat is honest"),
            _ => None,
        };
        let claim = |name, test| Claim { name, test, witnesses: vec![PRODUCED], excluded };
        let honest_turn = Test::LeadsTo {
            premise: |model: &Self, turn: &Turn| model.is_byzantine(turn.producer),
            goal: |model: &Self, turn: &Turn| !model.is_byzantine(turn.producer),
        };
        vec![
            claim(CHECKPOINT_KEEPS_UP, Test::Always(|_, turn: &Turn| turn.lag <= 2 * DEPTH)),
            claim(
                NO_CAPTURE,
                Test::Always(|model: &Self, turn: &Turn| {
                    !turn.again || !model.is_byzantine(turn.producer)
                }),
            ),
            claim(HONEST_TURN, honest_turn),
        ]
    }

    fn witnessed(&self, from: &Turn, deed: &Deed, _: &Turn) -> Marks {
        PRODUCED.when(self.is_byzantine(from.producer) && matches!(deed, Deed::Produce { .. }))
    }
}

impl Narrated for Turns {
    fn introduce(&self, _: &Turn) -> String {
        let (seats, byzantine) = (self.settings.nodes, self.settings.byzantine());
        format!(
            "There are {seats} seats, and the first {byzantine} are Byzantine. The checkpoint depth is {DEPTH}."
        )
    }

    fn tell(&self, from: &Turn, deed: &Deed, to: &Turn) -> String {
        let [producer, next] = [from.producer, to.producer].map(names::node);
        match deed {
            Deed::Produce { lag, .. } => format!(
                "{producer} produces a block whose reference is {lag} below the main tip. {next} has the next round."
            ),
            Deed::Miss { .. } => format!("{producer} stays silent. {next} has the next round."),
        }
    }

    fn explain(&self, turn: &Turn, property: &str) -> Option<String> {
        let (seat, is_byzantine) = (names::node(turn.producer), self.is_byzantine(turn.producer));
        match property {
            CHECKPOINT_KEEPS_UP => (turn.lag > 2 * DEPTH)
                .then(|| "The checkpoint is more than twice the depth below the main tip.".into()),
            NO_CAPTURE => (turn.again && is_byzantine).then(|| format!("{seat} has drawn itself.")),
            _ => is_byzantine.then(|| "No honest seat ever has a round again.".into()),
        }
    }

    fn show(&self, Turn { producer, again, lag }: &Turn) -> Value {
        json!({"producer": names::node(*producer), "again": again, "lag": lag})
    }
}
