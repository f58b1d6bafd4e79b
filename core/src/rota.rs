//! Whom a node that may be behind asks, and when.

use alloc::vec::Vec;

use crate::{Millis, ed25519::PublicKey};

/// Each peer in turn, with a pause between two. The first turn is due at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rota {
    peers: Vec<PublicKey>,
    turn: usize,
    pause: Millis,
    due: Millis,
}

impl Rota {
    /// Nodes with different offsets begin with different peers.
    pub(crate) fn new(peers: Vec<PublicKey>, offset: usize, pause: Millis) -> Self {
        // Without a pause the timer would spin.
        Self { peers, turn: offset, pause: pause.max(1), due: 0 }
    }

    pub(crate) fn due(&self) -> Millis {
        self.due
    }

    /// The peer to ask now, if it is time.
    pub(crate) fn next(&mut self, now: Millis) -> Option<PublicKey> {
        // It is further off than a pause only if the clock has been set back.
        self.due = self.due.min(now.saturating_add(self.pause));
        if now < self.due {
            return None;
        }
        self.postpone(now);
        self.turn = self.turn.wrapping_add(1).checked_rem(self.peers.len())?;
        Some(self.peers[self.turn])
    }

    pub(crate) fn postpone(&mut self, now: Millis) {
        self.due = now.saturating_add(self.pause);
    }
}
