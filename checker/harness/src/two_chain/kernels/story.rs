//! Runs of kernels, in the protocol's words.

use quorate_checker::{Block, Move, Narrated};
use quorate_spec::{NodeSet, names};
use serde_json::{Value, json};

use super::{Action, Kernels, State};
use crate::two_chain::story::{introduce, notes};

impl Narrated for Kernels {
    fn introduce(&self, start: &State) -> String {
        introduce(&start.testnet.0)
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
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
            Action::Wait => format!("Round {round} ends, and nobody times it out."),
        }
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        state.explain(property)
    }

    fn moves(&self, from: &State, action: &Action, to: &State) -> Vec<Move> {
        match *action {
            Action::Offer { block, to: asked } => {
                let known = from.candidate(block).and_then(|one| to.pool.get(one.block.id()));
                let changed =
                    from.signers.iter().zip(&to.signers).filter(|(old, new)| old.disk != new.disk);
                let voters: NodeSet = changed.map(|(signer, _)| signer.node).collect();
                let vote =
                    known.map_or("votes in vain".into(), |known| format!("votes {}", known.label));
                [notes(voters, &vote), notes(asked - voters, "no new vote")].concat()
            }
            Action::Crash { node, .. } => vec![Move::note(names::node(node), "records, crashes")],
            Action::Restart { node } => vec![Move::note(names::node(node), "restarts")],
            Action::TimeOut | Action::Wait => Vec::new(),
        }
    }

    fn show(&self, state: &State) -> Value {
        let records = state.signers.iter().map(|signer| {
            let lock =
                signer.disk.lock().and_then(|qc| state.pool.get(qc.block)).map(|known| known.label);
            let round = state.testnet.0.relative(signer.disk.round());
            (names::node(signer.node), json!({"round": round, "lock": names::all(lock)}))
        });
        json!({"round": state.round, "final": state.pool.finals(), "records": records.collect::<Value>()})
    }

    fn blocks(&self, state: &State) -> Vec<Block> {
        state.pool.tree()
    }
}
