//! 2-chain finality with timeout certificates, on rounds of the wall clock.
//!
//! [`Node`] is a whole validator or observer. Its parts can be used alone: [`accept`] checks a
//! block, the [`Kernel`] decides what may be signed, [`Votes`] and [`Timeouts`] assemble
//! certificates, and a [`FinalityProof`] convinces someone who runs no node. A [`Chain`] and a
//! [`Scheme`] make them serve any chain; [`Chain::viz`] with [`Secp256k1`] gives VIZ's bytes.
//!
//! Comments cite rules as `TC-n` and `TO-n`; `quorate list two-chain --rule TC-n` prints one.
//!
//! Besides the [contract](crate::Machine) of every driver, a host stores each block that it is
//! asked to approve, until a block of that height is final, and each final block. To restart, it
//! builds a node from the record and the last final block, feeds it the other stored blocks as
//! [`Message::branches`], and then gives it a `Tick`. A late joiner starts from the
//! first block, and fetches the rest once it hears of a new one. `examples/ledger` does all this.
//!
//! On a chain with [`changes_set`](Chain::changes_set), the host names the next set in a
//! [`Payload`], judges [`Header::next_set`] when it approves, and restarts on [`Chain::resumed`].
//!
//! A chain with one validator:
//!
//! ```
//! use std::{collections::VecDeque, sync::Arc};
//!
//! use ed25519_dalek::{Signer, SigningKey};
//! use quorate_core::{Machine, bytes::{Bytes, Hash}, two_chain::*};
//!
//! let secret = SigningKey::from_bytes(&[7; 32]);
//! let name = Name::new("alice").unwrap();
//! let validator = Validator { name, key: Bytes(secret.verifying_key().to_bytes().into()) };
//! let chain = Arc::new(Chain::new(Hash([1; 32]), vec![validator], 1_800_000_000, 1));
//! let genesis = chain.genesis(&Ed25519);
//! let mut node = Node::new(Setup::new(chain, Some(name)), Ed25519, Record::default(), genesis)?;
//!
//! let (mut now, mut timer, mut inputs) = (0, 1_800_000_000_000, VecDeque::new());
//! while node.last_final().id().height() < 2 {
//!     let input = inputs.pop_front().unwrap_or_else(|| {
//!         now = timer;
//!         Input::Tick
//!     });
//!     for output in node.step(now, input) {
//!         inputs.push_back(match output {
//!             Output::Build { round, .. } => {
//!                 Input::Built { round, payload: Payload::new(b"hello".into()) }
//!             }
//!             Output::Approve(block) => Input::Approved { block: block.id(), approved: true },
//!             // A real driver syncs the record to disk here.
//!             Output::Persist(_record) => Input::Persisted { durable: true },
//!             Output::Sign { signing, digest } => {
//!                 let signature = Bytes(secret.sign(&digest.0).to_bytes().into());
//!                 Input::Signed { signing, signature }
//!             }
//!             Output::SetTimer { at } => {
//!                 timer = at;
//!                 continue;
//!             }
//!             _ => continue,
//!         });
//!     }
//! }
//! assert_eq!(node.last_final().payload().0, b"hello");
//! # Ok::<(), ChainError>(())
//! ```

mod acceptance;
mod block;
mod certificates;
mod chain;
pub mod decisions;
mod driven;
mod epochs;
mod finality;
mod kernel;
mod message;
mod node;
mod proof_file;
mod rules;
mod scheme;
mod timeouts;
mod validators;
mod votes;
mod wire;

pub use acceptance::{Ballot, Rejection, accept};
pub use block::{Block, BlockId, Extension, Header, Name, PayloadRoot};
pub use certificates::{Claim, Equivocation, Qc, SignedVote, Statement, Tc, Timeout, Vote};
pub use chain::{Chain, ChainError, Domains};
pub use epochs::Member;
pub use finality::{FinalityError, FinalityProof, is_two_chain};
pub use kernel::{Kernel, KernelInput, KernelOutput, Record, Unsafe};
pub use message::{Message, Refusal};
pub use node::{Beat, Footprint, Input, Node, Output, Payload, Peer, Roots, Setup, Signing};
pub use proof_file::{ProofFile, Undecodable};
pub use rules::Rules;
pub use scheme::{Ed25519, Ed25519Keys, Judge, Scheme, Secp256k1};
pub use timeouts::Timeouts;
pub use validators::{Validator, ValidatorSet, Weight};
pub use votes::{Position, Tallied, Votes};
pub use wire::Wire;
