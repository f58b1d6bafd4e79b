use quorate_core::two_chain::*;

use crate::kit::*;

const AT: Position =
    Position { clock_round: 205, head_round: 201, head_height: 11, final_height: 9 };

#[test]
fn timeouts_are_windowed_by_the_clock() {
    // After a long stall, the head is far behind the rounds that are timed out.
    let (chain, stalled) = (chain(), Position { clock_round: 10_000, ..AT });
    let add = |at, round| {
        let timeout = timeout(0, round, Claim::NONE, true);
        Timeouts::new(true).add(&judge(&chain, Rules::DOCUMENTED), at, timeout)
    };
    for round in [6_400, 9_999, 10_064] {
        assert_eq!(add(stalled, round), Ok(true));
    }
    for round in [202, 6_399, 10_065] {
        assert_eq!(add(stalled, round), Err(Refusal::OutOfWindow));
    }
    let slow_clock = Position { clock_round: 150, ..AT };
    assert_eq!(add(slow_clock, 265), Ok(true));
    assert_eq!(add(slow_clock, 266), Err(Refusal::OutOfWindow));
}

#[test]
fn a_high_claim_does_not_poison_a_tc() {
    let [low, high] = [200, 201].map(|round| Claim { round, block: id(round - 190) });
    let chain = chain();
    let signers = |rules, bound| {
        let (judge, mut pool) = (judge(&chain, rules), Timeouts::new(bound));
        for (claim, index) in [high, low, low, low].into_iter().zip(0..) {
            pool.add(&judge, AT, timeout(index, 204, claim, bound)).unwrap();
        }
        let tc = pool.usable(&judge, low, 205)?;
        Some(tc.votes.iter().map(|(name, ..)| *name).collect::<Vec<_>>())
    };
    for (rules, bound) in [(Rules::HARDENED, true), (Rules::DOCUMENTED, true), (Rules::HF16, false)]
    {
        assert_eq!(signers(rules, bound), Some([1, 2, 3].map(name).into()));
    }
    assert_eq!(signers(Rules::HF16_LAUNCH, false), None);
}
