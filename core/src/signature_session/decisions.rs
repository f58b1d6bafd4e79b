//! The decisions by which the [record](super::SignedBlocks) keeps a node from signing two
//! candidates for one seqno. `quorate prove` runs them on symbolic values.

use crate::Number;

/// Why a candidate is not signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forbidden {
    /// The record may have forgotten what was signed for its seqno.
    BelowFloor,
    /// The record has another candidate for its seqno.
    SignedAnother,
}

/// SS-17 and SS-19, `MaySign`: whether the candidate must be added to the record before it is
/// signed. `recorded` is the record's entry for its seqno.
pub fn is_new<N: Number, C: Eq>(
    floor: N,
    recorded: Option<C>,
    seqno: N,
    candidate: C,
) -> Result<bool, Forbidden> {
    match recorded {
        _ if seqno <= floor => Err(Forbidden::BelowFloor),
        Some(own) if own == candidate => Ok(false),
        Some(_) => Err(Forbidden::SignedAnother),
        None => Ok(true),
    }
}

/// SS-19: the signing floor after the entry of this seqno is dropped.
pub fn floor_after<N: Number>(floor: N, dropped: N) -> N {
    floor.max(dropped)
}
