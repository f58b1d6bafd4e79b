//! Real machines under an adversary, with refinement, simulation and findings, and the list of
//! protocols through which every command reaches them.

mod breaches;
mod campaign;
pub mod commit_reveal;
mod deep;
mod descriptor;
pub mod fast_sync;
mod finding;
mod following;
pub mod height_sync;
mod instance;
mod keys;
mod local_states;
pub mod network;
mod protocol;
mod readers;
mod report;
mod search;
pub mod signature_session;
pub mod spine;
mod trace;
pub mod two_chain;

pub use breaches::{Breach, Breaches};
pub use campaign::{Campaign, Claimed};
pub use deep::deep_instances;
pub use descriptor::{Configured, Descriptor};
pub use finding::{Derived, Finding, MendIs, Method, Trial};
pub use following::{Follows, FollowsAny};
pub use instance::{Choice, Instance, SetupError, Values, nearest};
pub use keys::{Keys, RealKeys, Spelling, SymbolicKeys};
pub use protocol::{About, CheckOptions, Property, Protocol, Scenario, Stage};
pub use quorate_checker::Story;
pub use readers::Reader;
pub use report::{Checked, PropertyReport, Simulated};
pub use search::Search;
pub use trace::{ReplayError, Seed, StoredAction, Trace};

/// Every protocol.
pub const PROTOCOLS: &[&dyn Protocol] = &[
    &signature_session::SignatureSession,
    &two_chain::TwoChain,
    &two_chain::Timeouts,
    &height_sync::HeightSync,
    &commit_reveal::CommitReveal,
    &spine::Spine,
    &fast_sync::FastSync,
];

/// The protocol of that name.
pub fn protocol(name: &str) -> Result<&'static dyn Protocol, SetupError> {
    let found = PROTOCOLS.iter().copied().find(|protocol| protocol.about().name == name);
    found.ok_or_else(|| {
        SetupError::unknown("protocol", name, PROTOCOLS.iter().map(|one| one.about().name))
    })
}
