//! What the search of real kernels claims, and how its runs are told.

use quorate_checker::{Checkable, Claim, Marks, Test, Witness};
use quorate_spec::{names, two_chain::property::*};

use super::{
    kernels::{Action, Kernels, State},
    monitor::*,
};

impl Checkable for Kernels {
    fn claims(&self) -> Vec<Claim<Self>> {
        let (bounds, rules) = (self.bounds, self.rules);
        let settings = super::spec_settings(&bounds);
        let (rounds, voting) = (bounds.rounds, settings.honest() > 0);
        // A producer that does not vote may leave too few for any QC at all.
        let spare = rules.producer_votes || settings.honest() > settings.needed();
        let owed = [
            (VOTED, voting),
            (TIMED_OUT, voting && rounds >= 2),
            (REJECTED, rounds >= 2),
            (FINALISED, spare && rounds >= 2),
            (NOT_FINAL, spare && rounds >= 2),
            (LATE, voting && spare && rounds >= 2),
            (SKIPPED, voting && spare && rounds >= 2),
            (UNSTUCK, voting && spare && !rules.no_unstick && rounds >= bounds.unstick_gap),
            (REFUSED, voting && rounds >= 3),
            (LOCKED, voting && spare && rules.durable_lock && rounds >= 3),
            (RESTARTED, voting && bounds.restarts > 0),
        ];
        let among = |relevant: &[Witness]| {
            owed.iter()
                .filter(|(one, owed)| *owed && relevant.contains(one))
                .map(|(one, _)| *one)
                .collect::<Vec<_>>()
        };
        let all = among(&owed.map(|(witness, _)| witness));
        macro_rules! claim {
            ($name:expr, $witnesses:expr) => {
                Claim {
                    name: $name,
                    test: Test::Always(|_, state: &State| state.explain($name).is_none()),
                    witnesses: $witnesses,
                    excluded: settings.excludes($name),
                }
            };
        }
        vec![
            claim!(AGREEMENT, [all.clone(), vec![FINALISED]].concat()),
            claim!(ONE_QC_PER_ROUND, among(&[VOTED, RESTARTED])),
            claim!(TWO_CHAINS_ONLY, vec![FINALISED, NOT_FINAL]),
            claim!(NO_EQUIVOCATION, among(&[VOTED, RESTARTED])),
            claim!(ACCOUNTABILITY, vec![PROVEN]),
            claim!(REFINEMENT, all),
        ]
    }

    fn witnessed(&self, _: &State, _: &Action, to: &State) -> Marks {
        to.marks.0
    }

    fn spare_states(&self) -> u64 {
        200_000
    }
}

/// One step, as a sentence.
pub(super) fn tell(from: &State, action: &Action, to: &State) -> String {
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
