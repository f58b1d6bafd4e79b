//! The wiring of each protocol. Each module has the trait that its host implements, and a `boot`
//! for [`run`](crate::run).

pub mod fast_sync;
pub mod height_sync;
pub mod signature_session;
pub mod spine;
pub mod two_chain;

use quorate_core::Millis;

/// How long a node that may be behind waits before it asks the next peer.
const PAUSE: Millis = 300;

/// Whether the machine doubted its clock when it was last asked.
#[derive(Default)]
struct Doubt(bool);

impl Doubt {
    fn report(&mut self, is_doubted: bool) {
        match (std::mem::replace(&mut self.0, is_doubted), is_doubted) {
            (false, true) => tracing::warn!(
                "the clock is far ahead of the chain: this node signs nothing until its peers' clocks agree"
            ),
            (true, false) => tracing::info!("the clock is trusted again"),
            _ => {}
        }
    }
}

fn to_json(message: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("a message is plain data")
}

/// Sorts as the height does.
fn height_key(prefix: &str, height: u32) -> String {
    format!("{prefix}{height:010}")
}
