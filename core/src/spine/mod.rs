//! ZooBC's spine: a slow chain of checkpoints, key changes and snapshot manifests, each block
//! co-signed by two thirds of the seats. `SP-n` is a rule in `spec/src/spine/rules.md`.
//!
//! A network of one seat, which finalises its first checkpoint:
//!
//! ```
//! use ed25519_dalek::{Signer, SigningKey};
//! use quorate_core::{Machine, bytes::Hash, ed25519::*, spine::*};
//!
//! let secret = SigningKey::from_bytes(&[7; 32]);
//! let key = PublicKey(secret.verifying_key().to_bytes());
//! let (params, main_genesis, genesis) = (Params::DEVNET, Hash([1; 32]), Hash([2; 32]));
//! let network =
//!     Network { params, main_genesis, genesis, genesis_time: 0, signers: vec![key], pin: None };
//! let mut node = Node::new(network, Rules::HARDENED, key, Dalek, Record::default());
//!
//! let main_block = |height| {
//!     let hash = Hash([height as u8; 32]);
//!     let checkpoint = Checkpoint { height, hash, difficulty: height.into(), merkle_root: hash };
//!     Input::MainBlock(MainBlock { checkpoint, seed: Seed([3; 64]), registry: vec![] })
//! };
//! let mut inputs: std::collections::VecDeque<_> = (0..=240).map(main_block).collect();
//! inputs.push_back(Input::Timer);
//! while let Some(input) = inputs.pop_front() {
//!     for output in node.step(3_600_000, input) {
//!         match output {
//!             Output::Persist(_record) => inputs.push_back(Input::Persisted { durable: true }),
//!             Output::Sign { request, message } => {
//!                 let signature = Signature(secret.sign(&message).to_bytes());
//!                 inputs.push_back(Input::Signed { request, signature });
//!             }
//!             _ => {}
//!         }
//!     }
//! }
//! assert_eq!(node.chain().floor(), 240 - 80);
//! ```

/// Declares a type that states may hold, and that files and vectors may spell.
macro_rules! plain_data {
    ($item:item) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields)]
        $item
    };
}
#[cfg(feature = "fast-sync")]
pub(crate) use plain_data;

mod block;
mod chain;
pub mod decisions;
mod driven;
mod hashing;
mod header;
mod link;
mod main_chain;
mod node;
mod params;
mod payload;
mod record;
mod refusal;
mod rules;
mod signatures;
pub(crate) mod signed;
mod wire;

pub use block::{Block, Candidate, Certificate, Certified, block_hash};
pub(crate) use chain::Change;
pub use chain::{Alarm, Chain, Stored};
#[cfg(feature = "fast-sync")]
pub(crate) use hashing::leading_u64;
pub use hashing::{sha3, short_id};
pub use header::{Header, Seed, Totals};
pub use link::{Judge, Link};
pub(crate) use main_chain::MainChain;
pub use main_chain::{MainBlock, Standing};
pub use node::{Input, Node, Output, Request};
pub use params::{Network, Params, Pin, Seconds, draw};
pub use payload::{Checkpoint, KeyAction, KeyChange, Manifest, Payload};
pub use record::Record;
pub use refusal::Refusal;
pub use rules::Rules;
pub use signatures::{BadEntry, Ballot, Phase, Signatures};
pub use wire::{MAX_BRANCH, MAX_MESSAGE, Message, Vote};
