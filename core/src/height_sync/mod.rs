//! Height sync: hosts sign the main chain's tip into their responses, and the user carries those
//! tips from host to host.
//!
//! A [`Host`] has an oracle for the main chain. A [`Courier`] is the user, who has none. Both are
//! built from a [`Setup`], which also holds what can be used alone: [`Setup::classify`] judges one
//! section, and [`Setup::judge`] settles a dispute. Times are Unix milliseconds, because they are
//! signed and compared between nodes. Neither machine keeps a durable record: a host signs only
//! what its oracle says.
//!
//! Comments cite rules as `HS-n`.

mod audit;
mod cadence;
mod classify;
mod config;
mod confirmation;
mod courier;
mod crypto;
mod deferred;
mod dispute;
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
