//! ZooBC's snapshots, and the fast sync that starts a node from one. `FS-n` is a rule in
//! `spec/src/fast_sync/rules.md`.
//!
//! A serving node needs [`Params`], [`Chunker`] and [`holders`]. A joining node is a [`Joiner`].
//! `examples/fast_sync.rs` has both, with a small state in CBOR. A [`client::Client`] is a joiner
//! that also chooses its target height, and runs its own messages and timeouts.
//!
//! A joiner whose spine publishes no snapshot says so, and leaves the host to replay blocks:
//!
//! ```
//! use quorate_core::{Machine, bytes::Hash, ed25519::{Dalek, PublicKey}, fast_sync::*, spine};
//!
//! let (peer, genesis) = (PublicKey([9; 32]), Hash([2; 32]));
//! let spine = spine::Network {
//!     params: spine::Params::DEVNET,
//!     main_genesis: Hash([1; 32]),
//!     genesis,
//!     genesis_time: 0,
//!     signers: vec![peer],
//!     pin: Some(spine::Pin { height: 0, hash: genesis }),
//! };
//! let mut joiner = Joiner::new(Config { params: Params::DEVNET, spine }, Rules::HARDENED, Dalek);
//!
//! // A real driver takes the entropy from the system's random source.
//! let peers = Peers { connected: vec![peer], entropy: Hash([5; 32]) };
//! let outputs = joiner.step(0, Input::Start { height: 0, best_height: 250, peers });
//! assert_eq!(outputs, [Output::Refused { reason: Reason::NoManifest }]);
//! ```

mod api;
mod chunks;
pub mod client;
mod download;
mod driven;
mod joiner;
pub mod messages;
mod params;
mod poll;
mod rules;
mod sample;

pub use api::{Config, Input, Output, Peers, Reason};
pub use chunks::{Chunker, Digests, holders};
pub use joiner::Joiner;
pub use params::Params;
pub use poll::{Tally, tally};
pub use rules::Rules;
pub use sample::{Row, State, Table, sample};
