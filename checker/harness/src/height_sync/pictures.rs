//! A simulated session in a report.

use quorate_checker::{Frame, Move};
use quorate_spec::{height_sync::COURIER, names};
use serde_json::{Value, json};

use super::session::{Event, Session};

impl Session {
    /// The event that is about to happen, in the sequence diagram.
    pub(super) fn move_of(&self, event: Event) -> Option<Move> {
        Some(match event {
            Event::CatchUp { host, .. } => {
                Move::note(names::node(host), format!("block {}", self.top))
            }
            Event::FeedDown(host) => Move::note(names::node(host), "oracle fails"),
            Event::Request { .. } => {
                let nonce = self.nonce + 1;
                Move::arrow(
                    COURIER,
                    names::node(self.network.slot_of(nonce)),
                    format!("nonce {nonce}"),
                )
            }
            Event::Forge { to, section, .. } => {
                Move::arrow(COURIER, names::node(to), section.block)
            }
            _ => return None,
        })
    }

    pub(super) fn frame(&self, moves: Vec<Move>) -> Frame {
        let parties = (0..self.settings.nodes).map(names::node).chain([COURIER.into()]);
        let confirmed = parties.zip(self.confirmed.iter().map(|block| names::all(*block)));
        let variables = json!({
            "chain": self.top,
            "nonce": self.nonce,
            "confirmed": confirmed.collect::<Value>(),
            "blamed": names::each(self.history.blamed),
        });
        Frame { moves, variables, blocks: Vec::new() }
    }
}
