//! The wiring of each protocol. Each module has the trait that its host implements, and a `boot`
//! for [`run`](crate::run).

pub mod fast_sync;
pub mod height_sync;
pub mod signature_session;
pub mod spine;
pub mod two_chain;

use quorate_core::Millis;

use crate::Start;

fn to_json(message: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("a message is plain data")
}

/// Sorts as the height does.
fn height_key(prefix: &str, height: u32) -> String {
    format!("{prefix}{height:010}")
}

/// Whom a node that may be behind asks, and when.
struct Rota {
    peers: Vec<usize>,
    turns: usize,
    due: Millis,
}

impl Rota {
    const PAUSE: Millis = 300;

    fn new(start: &Start) -> Self {
        let peers =
            start.network.signers().map(|(index, _)| index).filter(|index| *index != start.me);
        Self { peers: peers.collect(), turns: start.me, due: 0 }
    }

    fn next(&mut self, now: Millis) -> Option<usize> {
        if now < self.due {
            return None;
        }
        self.postpone(now);
        self.turns += 1;
        Some(self.peers[self.turns.checked_rem(self.peers.len())?])
    }

    fn postpone(&mut self, now: Millis) {
        self.due = now.saturating_add(Self::PAUSE);
    }
}
