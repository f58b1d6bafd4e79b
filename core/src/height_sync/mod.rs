//! Height sync: hosts sign the main chain's tip into their responses, and the user carries those
//! tips from host to host.
//!
//! A [`Host`] has an oracle for the main chain. A [`Courier`] is the user, who has none. Both are
//! built from a [`Setup`], which also holds what can be used alone: [`Setup::classify`] judges one
//! section, and [`Setup::judge`] settles a dispute. Times are Unix milliseconds, because they are
//! signed and compared between nodes. Neither machine keeps a durable record: a host signs only
//! what its oracle says.
//!
//! Comments cite rules as `HS-n`; `quorate list height-sync --rule HS-n` prints one.
//!
//! A courier learns the tip from the one host of its session:
//!
//! ```
//! use k256::ecdsa::SigningKey;
//! use quorate_core::{Machine, bytes::Bytes, height_sync::*};
//!
//! let secret = SigningKey::from_slice(&[7; 32]).unwrap();
//! let me = address(secret.verifying_key().to_sec1_point(true).as_bytes());
//! let setup = Setup::new(Config::new("main".into(), vec![me.clone()]), Rules::HARDENED, Real)?;
//! let (mut host, mut courier) = (Host::new(setup.clone(), &me)?, Courier::new(setup));
//!
//! let (now, nonce) = (1_800_000_000_000, 1);
//! let tip = Block { height: 42, hash: Bytes(vec![0xab; 32]), light_block: None };
//! let mut outputs = host.step(now, HostInput::Block(tip));
//! outputs.extend(courier.step(now, CourierInput::Send { nonce, directive: None }));
//! while let Some(output) = outputs.pop() {
//!     outputs.extend(match output {
//!         Output::Request { section, .. } => {
//!             let request = Request { nonce, section, directive: None, force_anchor: false };
//!             host.step(now, HostInput::Request(request))
//!         }
//!         Output::Sign { digest, draft } => {
//!             let (r_and_s, id) = secret.sign_prehash_recoverable(&digest.0);
//!             let signature = Bytes([&r_and_s.to_bytes()[..], &[id.to_byte()]].concat());
//!             host.step(now, HostInput::Signed { draft, signature: Some(signature) })
//!         }
//!         Output::Respond { section, .. } => {
//!             courier.step(now, CourierInput::Response { nonce, section })
//!         }
//!         _ => continue,
//!     });
//! }
//! assert_eq!(courier.observed_height(now), Some(42));
//! # Ok::<(), ConfigError>(())
//! ```

mod audit;
mod cadence;
mod classify;
mod config;
mod confirmation;
mod courier;
mod crypto;
mod deferred;
mod dispute;
mod driven;
mod host;
#[cfg(feature = "light-client")]
pub mod light_block;
mod oracle;
mod origin;
mod output;
mod party;
mod peer_tips;
mod proof;
mod rules;
mod section;
mod wire;

pub use audit::{Audit, Row};
pub use cadence::{Cadence, Directive, DirectiveError, Forced, Turn};
pub use classify::{Check, Claim, Class, Classified, Reason, Standing, Tag, Trust};
pub use config::{Config, ConfigError, ConfirmBy, Pin, Setup, quorum_of};
pub use confirmation::Confirmation;
pub use courier::{Courier, CourierInput};
pub use crypto::{Crypto, Real, address};
pub use dispute::{Evidence, Verdict};
pub use host::{Draft, Host, HostInput, Request};
pub use oracle::Block;
pub use origin::Binding;
pub use output::{Dropped, Output, Prompt};
pub use party::{Party, PartyInput};
pub use proof::{Header, ProofError};
pub use rules::Rules;
pub use section::{BlockRef, Mirror, Section};
pub use wire::{BadFraming, Envelope};
