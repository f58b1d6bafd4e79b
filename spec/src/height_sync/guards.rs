//! The rules on which a confirmation rests. The model and the proof both call them.

use quorate_core::Number;

use super::Rules;

/// HS-1, `Quorum`, where the session does not set its own: two thirds, rounded up.
pub fn quorum<N: Number<usize>>(hosts: N) -> N {
    (hosts * 2 + 2) / 3
}

/// HS-24: whether a host counts only the votes that its oracle bears out.
pub fn matches_votes(rules: Rules) -> bool {
    !rules.as_built_confirmation
}

/// HS-25: whether a vote supports a block. Each is a height, and whether its hash is false.
pub fn supports<N: Number<u64>>(
    rules: Rules,
    matched: bool,
    vote: (N, bool),
    block: (N, bool),
) -> bool {
    if rules.one_hash && !matched {
        vote == block
    } else {
        // Where no rule picks a hash, the model takes that of the last vote needed.
        vote.0 > block.0 || vote.0 == block.0 && vote.1 <= block.1
    }
}
