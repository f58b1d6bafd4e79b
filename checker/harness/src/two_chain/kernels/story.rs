//! Runs of kernels, in the protocol's words.

use quorate_spec::names;

use super::{Action, State};

/// One step, as a sentence.
pub fn tell(from: &State, action: &Action, to: &State) -> String {
    let round = from.round;
    let describe = |block| {
        from.candidate(block)
            .map(|one| to.pool.describe(&to.testnet.0, &one.block))
            .unwrap_or_default()
    };
    match *action {
        Action::Offer { block, to: asked } => {
            let certified = if to.pool == from.pool { "" } else { " It is certified." };
            let finals = [
                (from.pool.last_final != to.pool.last_final).then_some(to.pool.last_final),
                to.pool.conflicting.filter(|_| from.pool.conflicting.is_none()),
            ];
            let finals: String = finals
                .iter()
                .flatten()
                .map(|label| format!(" That makes {label} final."))
                .collect();
            format!(
                "Round {round}: {} are asked to vote for {}.{certified}{finals}",
                names::nodes(asked),
                describe(block)
            )
        }
        Action::Crash { block, node } => format!(
            "Round {round}: {} records a vote for {}, and crashes before it signs.",
            names::node(node),
            describe(block)
        ),
        Action::Restart { node } => format!("Round {round}: {} restarts.", names::node(node)),
        Action::TimeOut => format!("Round {round} ends, and everyone times it out."),
    }
}
