//! The proof of 2-chain finality needs each rule for a change of the set that it can express.

use quorate_prover::{Goal, Solver, proofs::weakened_two_chain};
use quorate_spec::two_chain::{Rules, Weaker};

fn is_met(weaker: Weaker, name: &str) -> bool {
    let obligations = weakened_two_chain(Rules::HARDENED, weaker).obligations();
    let [one] = &Vec::from_iter(obligations.iter().filter(|one| one.name() == name))[..] else {
        panic!("there is not just one obligation `{name}`")
    };
    Solver::Quorate.is_satisfiable(&one.formulas).unwrap() == (one.goal == Goal::Witness)
}

#[test]
fn each_weaker_rule_leaves_an_obligation_open() {
    let none = Weaker::default();
    for (weaker, name) in [
        (Weaker { start_on_qc: true, ..none }, "open.anchors_are_final"),
        (Weaker { final_past_close: true, ..none }, "finalise.finality_stops_at_a_close"),
        (Weaker { untagged_timeouts: true, ..none }, "sign_elsewhere.claims_cover_votes"),
    ] {
        assert_eq!([none, weaker].map(|rule| is_met(rule, name)), [true, false], "{name}");
    }
}
