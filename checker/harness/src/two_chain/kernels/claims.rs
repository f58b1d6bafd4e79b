//! What the search of real kernels claims, and what it must see before it may say so.

use quorate_checker::{Checkable, Claim, Marks, Test, Witness};
use quorate_spec::{Roles, two_chain::property::*};

use super::{Action, Kernels, State};
use crate::two_chain::monitor::*;

impl Checkable for Kernels {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let (Self { bounds, rules, placements, .. }, stakes) = (self, self.bounds.stakes());
        let (rounds, voting) = (bounds.rounds, bounds.nodes > bounds.byzantine + bounds.crashed);
        // A producer that does not vote may leave too few for any QC at all.
        let can_spare = |roles: &Roles| {
            let running = bounds.everyone() - roles.crashed;
            let mut honest = stakes.census.honest(roles).iter().peekable();
            honest.peek().is_some() && honest.all(|node| stakes.is_quorum(running.without(node)))
        };
        let spare = rules.producer_votes || placements.iter().any(can_spare);
        let owed = [
            (VOTED, voting),
            (TIMED_OUT, voting && rounds >= 2),
            (REJECTED, rounds >= 2),
            (FINALISED, spare && rounds >= 2),
            (NOT_FINAL, spare && rounds >= 2),
            (LATE, voting && spare && rounds >= 2),
            (SKIPPED, voting && spare && rounds >= 2),
            (UNSTUCK, voting && spare && !rules.no_unstick && rounds >= bounds.unstick_gap),
            (QUIET, voting && spare && rules.quiet_child && rounds >= 2),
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
        // Only the block of a faulty leader can have every honest vote.
        let needs_all =
            bounds.everyone().iter().all(|node| !stakes.is_quorum(bounds.everyone().without(node)));
        let no_qc = !spare && needs_all && bounds.byzantine + bounds.crashed == 0;
        let excluded = |name| {
            let needs_qcs = [AGREEMENT, ONE_QC_PER_ROUND, TWO_CHAINS_ONLY].contains(&name);
            let reason = "without the producer's vote, no QC can form";
            stakes.excludes(name, placements, rounds).or((no_qc && needs_qcs).then_some(reason))
        };
        macro_rules! claim {
            ($name:expr, $witnesses:expr) => {
                Claim {
                    name: $name,
                    test: Test::Always(|_, state: &State| state.explain($name).is_none()),
                    witnesses: $witnesses,
                    excluded: excluded($name),
                }
            };
        }
        vec![
            claim!(AGREEMENT, [all.clone(), vec![FINALISED]].concat()),
            claim!(ONE_QC_PER_ROUND, [among(&[VOTED, RESTARTED]), vec![CERTIFIED]].concat()),
            claim!(TWO_CHAINS_ONLY, vec![FINALISED, NOT_FINAL]),
            claim!(NO_EQUIVOCATION, among(&[VOTED, RESTARTED])),
            claim!(ACCOUNTABILITY, vec![PROVEN]),
            claim!(REFINEMENT, all),
        ]
    }

    fn witnessed(&self, from: &State, _: &Action, to: &State) -> Marks {
        to.marks.0 | REJECTED.when(from.acceptance().has_rejected)
    }

    fn spare_states(&self) -> u64 {
        200_000
    }
}

#[cfg(test)]
mod tests {
    use quorate_checker::{Limits, Model, check, count_by_equality};
    use quorate_core::two_chain::Rules;

    use super::*;
    use crate::two_chain::Bounds;

    fn kernels(bounds: Bounds) -> Kernels {
        let placements = bounds.census().placements(true).take(1).collect();
        Kernels { bounds, rules: Rules::HARDENED, placements, reduced: true }
    }

    #[test]
    fn no_two_states_share_a_fingerprint() {
        let model = kernels(Bounds { rounds: 2, restarts: 1, ..Bounds::default() });
        assert_eq!(check(&model, |_| true, &Limits::default()).states, count_by_equality(&model));
    }

    #[test]
    fn a_rejection_is_witnessed_only_where_there_is_one() {
        // With this gap and no marks, both blocks that can be made in round 1 are valid.
        for (unstick_gap, rejected) in [(1, 0), (3, REJECTED.mark)] {
            let mut model = kernels(Bounds { unstick_gap, ..Bounds::default() });
            model.rules.quiet_child = false;
            let from = model.init_states().remove(0);
            let to = model.next_state(&from, Action::TimeOut).unwrap();
            assert_eq!(model.witnessed(&from, &Action::TimeOut, &to) & REJECTED.mark, rejected);
        }
    }
}
