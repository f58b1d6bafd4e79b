//! Hosts that make their chains up, from the network's id and the clock, and a link that fails.

mod filler;
mod ledger;
mod lossy;
mod tempted;

use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    height_sync, signature_session,
    spine::sha3,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use filler::EPOCH_BLOCKS;
use filler::Filler;
pub use lossy::Lossy;

use crate::{Error, Hosted, Protocol, Start, protocols};

/// How a stand-in host behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// After a restart, it asks its node to sign a rival of what that last signed.
    pub tempt: bool,
}

/// The network's protocol, with its stand-in host. That has a log's settings, or the default.
pub fn boot(start: &Start) -> Result<Hosted, Error> {
    let settings = Settings::deserialize(&start.host_settings);
    boot_with(start, settings.map_err(|cause| Error(format!("node: {cause}")))?)
}

/// The network's protocol, with a stand-in host that has these settings.
pub fn boot_with(start: &Start, settings: Settings) -> Result<Hosted, Error> {
    let mut hosted = boot_protocol(start, settings)?;
    hosted.stand_in = json!(settings).as_object().cloned();
    Ok(hosted)
}

fn boot_protocol(start: &Start, Settings { tempt }: Settings) -> Result<Hosted, Error> {
    let made_up = MadeUp { id: start.network.id(), start_ms: start.network.start_ms() };
    match start.network.protocol {
        Protocol::SignatureSession => {
            let rival = tempt.then_some(start.entropy);
            protocols::signature_session::boot(start, Collator { made_up, rival })
        }
        Protocol::TwoChain if tempt => tempted::boot(start, Filler::new(start)),
        Protocol::TwoChain => protocols::two_chain::boot(start, Filler::new(start)),
        Protocol::HeightSync => protocols::height_sync::boot(start, made_up),
        Protocol::Spine => {
            protocols::spine::boot(start, ledger::Chain { made_up, has_snapshots: false })
        }
        Protocol::FastSync if start.network.members[start.me].observer => {
            protocols::fast_sync::boot_joiner(start, ledger::Follower::new(made_up))
        }
        Protocol::FastSync => {
            protocols::fast_sync::boot_seat(start, ledger::Chain { made_up, has_snapshots: true })
        }
    }
}

/// A chain on which all nodes agree without talking.
#[derive(Clone, Copy)]
struct MadeUp {
    id: Hash,
    start_ms: Millis,
}

impl MadeUp {
    fn hash(self, of: &str, height: u64) -> Hash {
        sha3([&self.id.0[..], of.as_bytes(), &height.to_le_bytes()])
    }

    fn height(self, now: Millis, block_time: Millis) -> u64 {
        now.saturating_sub(self.start_ms) / block_time
    }
}

/// Four blocks a second.
struct Collator {
    made_up: MadeUp,
    /// The root of a rival to the last final block, which is offered once.
    rival: Option<Hash>,
}

impl Collator {
    fn block(&self, seqno: u32) -> signature_session::BlockId {
        let [root_hash, file_hash] = ["root", "file"].map(|of| self.made_up.hash(of, seqno.into()));
        signature_session::BlockId {
            shard: signature_session::Shard::MASTERCHAIN,
            seqno,
            root_hash,
            file_hash,
        }
    }
}

impl protocols::signature_session::BlockSource for Collator {
    fn candidate(&mut self, now: Millis, next: u32) -> Option<signature_session::BlockId> {
        match self.rival.take().filter(|_| next > 1) {
            Some(root_hash) => {
                Some(signature_session::BlockId { root_hash, ..self.block(next - 1) })
            }
            None => (self.made_up.height(now, 250) >= next.into()).then(|| self.block(next)),
        }
    }

    fn apply(&mut self, block: &signature_session::BlockId) -> bool {
        *block == self.block(block.seqno)
    }
}

/// A block every two seconds, in which time the courier reaches 40 hosts.
impl protocols::height_sync::Oracle for MadeUp {
    fn tip(&mut self, now: Millis) -> Option<height_sync::Block> {
        self.block(self.height(now, 2_000) + 1)
    }

    fn block(&mut self, height: u64) -> Option<height_sync::Block> {
        Some(height_sync::Block {
            height,
            hash: Bytes(self.hash("block", height).0.into()),
            light_block: None,
        })
    }
}
