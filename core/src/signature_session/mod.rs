//! Signature sessions: validators exchange signatures of a block candidate until their weight
//! passes two thirds. Messages are byte-compatible with Tycho's master-block validator.
//!
//! Comments cite rules as `SS-n`; `quorate list signature-session --rule SS-n` prints one.
//!
//! ```
//! use ed25519_dalek::{Signer, SigningKey};
//! use quorate_core::{Machine, bytes::Hash, ed25519::*, signature_session::*};
//!
//! let secret = SigningKey::from_bytes(&[7; 32]);
//! let public_key = PublicKey(secret.verifying_key().to_bytes());
//! let zerostate = Zerostate { root_hash: Hash([1; 32]), file_hash: Hash([2; 32]) };
//! let setup = Setup { public_key, zerostate, config: Config::default(), rules: Rules::HARDENED };
//! let mut node = Node::new(setup, SignedBlocks::default(), Dalek)?;
//!
//! let (shard, session) = (Shard::MASTERCHAIN, SessionId { catchain_seqno: 1, switch_round: 1 });
//! let validators = vec![Validator { public_key, weight: 1, adnl_addr: None }];
//! let block = BlockId { shard, seqno: 1, root_hash: Hash([3; 32]), file_hash: Hash([4; 32]) };
//! node.step(0, Input::Open(Opening { shard, session, first_seqno: 1, validators }));
//!
//! let mut outputs = node.step(0, Input::Validate(Call { session, block }));
//! let outcome = loop {
//!     let input = match outputs.pop().expect("the call is still running") {
//!         // A real driver syncs the record to disk here.
//!         Output::Persist(_record) => Input::Persisted { durable: true },
//!         Output::Sign { call, message } => {
//!             Input::Signed { call, signature: Signature(secret.sign(&message).to_bytes()) }
//!         }
//!         Output::Finished { outcome, .. } => break outcome,
//!         other => unreachable!("a lone validator needs no network: {other:?}"),
//!     };
//!     outputs.extend(node.step(0, input));
//! };
//! assert!(matches!(outcome, Outcome::Complete(Certificate { weight: 1, .. })));
//! # Ok::<(), ConfigError>(())
//! ```

mod cache;
pub mod catch_up;
mod config;
pub mod decisions;
mod driven;
pub mod frame;
mod ids;
mod input;
mod members;
mod node;
mod output;
mod polling;
pub mod proof;
mod record;
mod registry;
mod rules;
mod session;
mod signed_blocks;
pub mod wire;

pub use cache::{CacheCheck, CheckedCache};
pub use config::{Config, ConfigError, Setup};
pub use ids::{BlockId, Call, Poll, SessionId, Shard, Validator, Zerostate};
pub use input::{Cancellation, Input, Opening};
pub use members::threshold;
pub use node::{Footprint, Node};
pub use output::{CallError, Certificate, OpenError, Outcome, Output, Refusal};
pub use rules::Rules;
pub use signed_blocks::SignedBlocks;
