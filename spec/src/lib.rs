//! The executable specification. Each protocol has numbered rules in English, those rules as
//! guard functions, and the whole system as a small abstract model with its properties.
#![warn(missing_docs)]

mod census;
mod collections;
pub mod commit_reveal;
pub mod fast_sync;
pub mod height_sync;

pub mod names;
mod node_set;
mod rule;
mod setting;
pub mod signature_session;
pub mod spine;
pub mod timeouts;
pub mod two_chain;

pub use census::{Census, Roles};
pub use collections::{Map, Set};
pub use node_set::{Node, NodeSet};
pub use rule::{Evidence, Rule};
pub use setting::{Domain, Level, Setting, SettingError, is_default};
