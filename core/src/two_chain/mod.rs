//! 2-chain finality with timeout certificates, on rounds of the wall clock.
//!
//! [`Node`] is a whole validator or observer. Its parts can be used alone: [`accept`] checks a
//! block, the [`Kernel`] decides what may be signed, [`Votes`] and [`Timeouts`] assemble
//! certificates, and a [`FinalityProof`] convinces someone who runs no node. A [`Chain`] and a
//! [`Scheme`] make them serve any chain; [`Chain::viz`] with [`Secp256k1`] gives VIZ's bytes.
//!
//! Comments cite rules as `TC-n` and `TO-n`, of `two-chain` and `timeouts`.

mod acceptance;
mod block;
mod certificates;
mod chain;
mod finality;
mod kernel;
mod message;
mod node;
mod rules;
mod scheme;
mod timeouts;
mod votes;
mod wire;

pub use acceptance::{Ballot, Rejection, accept};
pub use block::{Block, BlockId, Extension, Header, Name, PayloadRoot};
pub use certificates::{Claim, Equivocation, Qc, SignedVote, Statement, Tc, Timeout, Vote};
pub use chain::{Chain, ChainError, Domains, Validator};
pub use finality::{FinalityError, FinalityProof, is_two_chain};
pub use kernel::{Kernel, KernelInput, KernelOutput, Record, Unsafe};
pub use message::{Message, Refusal};
pub use node::{Footprint, Input, Node, Output, Payload, Peer, Setup, Signing};
pub use rules::Rules;
pub use scheme::{Ed25519, Judge, Scheme, Secp256k1};
pub use timeouts::Timeouts;
pub use votes::{Position, Tallied, Votes};
pub use wire::Wire;
