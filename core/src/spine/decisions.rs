//! The decisions by which a seat's [record](super::Record) keeps it from signing two blocks at one
//! height. `quorate prove` runs them on symbolic values.

use super::{Refusal, refusal::require};
use crate::Number;

/// SP-16: whether a vote at this height keeps the votes on record, which are of `recorded`.
pub fn keeps_votes<N: Number>(recorded: N, height: N) -> Result<bool, Refusal> {
    require(height >= recorded, Refusal::OldHeight)?;
    Ok(height == recorded)
}

/// SP-16, `MayCosign`. Returns the promise after a co-signature of this header.
pub fn cosign<H: Eq>(promise: Option<H>, header: H, released: bool) -> Result<Option<H>, Refusal> {
    require(released || promise.is_none_or(|own| own == header), Refusal::Promised)?;
    Ok(Some(header))
}
