use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use proptest::{collection::vec, prelude::*};
use quorate_core::{Machine, RuleSet, two_chain::*};
use serde_json::json;

use crate::{kit::*, seeded};

/// An outsider, so that no block is its own.
fn kernel(rules: Rules, record: Record) -> Kernel {
    Kernel::new(name(9), rules, record)
}

fn ballot(block: &Arc<Block>, parent: &Block) -> Ballot {
    accept(&judge(&chain(), Rules::HARDENED), block, parent).unwrap()
}

fn vote(ballot: &Ballot) -> KernelInput {
    KernelInput::Vote { ballot: ballot.clone(), certified: Vec::new() }
}

/// Asks for something that must be written first, and returns the record and what is then signed.
fn granted(kernel: &mut Kernel, input: KernelInput) -> (Record, Statement) {
    let asked = kernel.step(0, input);
    let answered = kernel.step(0, KernelInput::Persisted { durable: true });
    match (&asked[..], &answered[..]) {
        ([KernelOutput::Persist(record)], [KernelOutput::Sign(signed)]) => {
            (record.clone(), *signed)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_unstick_block_does_not_pass_a_known_qc() {
    let parent = block(id(9), 200, Vec::new());
    let unstick = block(parent.id(), 260, Vec::new());
    let ballot = ballot(&unstick, &parent);
    for (_, rules) in Rules::PRESETS {
        let with =
            |certified: &[BlockId]| kernel(*rules, Record::default()).may_vote(&ballot, certified);
        assert_eq!(with(&[]), Ok(()));
        assert_eq!(with(&[id(9), parent.id(), unstick.id()]), Ok(()));
        for height in [10, 11, 12] {
            assert_eq!(with(&[id(height)]), Err(Unsafe::Unjustified));
        }
    }
}

#[test]
fn a_timeout_is_recorded_like_a_vote() {
    let parent = block(id(9), 200, Vec::new());
    let [same, later] = [201, 202].map(|round| ballot(&child(&parent, round), &parent));
    let time_out = |round| KernelInput::Timeout { round, claim: claim(&parent), bound: true };
    for (_, rules) in Rules::PRESETS {
        let mut running = kernel(*rules, Record::default());
        assert_eq!(running.step(0, time_out(200)), [KernelOutput::Refused(Unsafe::ClaimTooHigh)]);
        let (record, signed) = granted(&mut running, time_out(201));
        assert_eq!(signed, Statement::Timeout { round: 201, claim: claim(&parent), bound: true });
        assert_eq!(running.step(0, time_out(201)), [KernelOutput::Refused(Unsafe::RoundPassed)]);
        for mut kernel in [running, kernel(*rules, record)] {
            assert_eq!(kernel.may_vote(&same, &[]), Err(Unsafe::RoundPassed));
            granted(&mut kernel, vote(&later));
            assert_eq!(kernel.step(0, time_out(201)), [KernelOutput::Refused(Unsafe::RoundPassed)]);
        }
    }
}

#[test]
fn a_stored_two_chain_record_of_version_1_opens_whole() {
    let (voted, locked) = ("0000000b".to_owned() + &"01".repeat(16), id(10).to_string());
    let stored = json!({"version": "1", "round": 201, "block": voted, "lock": {
        "height": 10, "block": locked, "round": 200, "signatures": [["v0", "02".repeat(64)]],
    }});
    let record: Record = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(json!(record), stored);

    let mut kernel = kernel(Rules::HARDENED, record);
    let older = block(id(8), 199, Vec::new());
    assert_eq!(kernel.may_vote(&ballot(&child(&older, 201), &older), &[]), Err(Unsafe::Locked));
    let time_out = |round| KernelInput::Timeout { round, claim: Claim::NONE, bound: true };
    let claim = Claim { round: 200, block: id(10) };
    let (_, signed) = granted(&mut kernel, time_out(201));
    assert_eq!(signed, Statement::Timeout { round: 201, claim, bound: true });

    let newer = json!({"version": "2", "round": 0, "block": null, "lock": null});
    assert!(serde_json::from_value::<Record>(newer).is_err());
}

/// Accepted blocks of a few rounds, several in each, on every earlier block of one branch.
static BALLOTS: LazyLock<Vec<(Arc<Block>, Ballot)>> = LazyLock::new(|| {
    let mut ballots = Vec::new();
    let mut parent = block(id(9), 200, Vec::new());
    for next in 201..205 {
        for round in next..206 {
            let tc =
                (round > next).then(|| Extension::Tc(tc(round - 1, &[claim(&parent); 3], true)));
            for twin in [Extension::Empty, Extension::Version(1)] {
                let extensions = [twin, Extension::Qc(qc(&parent))].into_iter().chain(tc.clone());
                let block = block(parent.id(), round, extensions.collect());
                ballots.push((Arc::clone(&block), ballot(&block, &parent)));
            }
        }
        parent = child(&parent, next);
    }
    ballots
});

#[derive(Clone, Debug)]
enum Event {
    Vote(prop::sample::Index),
    Timeout(u32),
    /// A failed write may have landed all the same.
    Written {
        durable: bool,
        lands: bool,
    },
    Restart {
        lands: bool,
    },
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        5 => any::<prop::sample::Index>().prop_map(Event::Vote),
        1 => (200..206_u32).prop_map(Event::Timeout),
        4 => Just(Event::Written { durable: true, lands: true }),
        1 => any::<bool>().prop_map(|lands| Event::Written { durable: false, lands }),
        1 => any::<bool>().prop_map(|lands| Event::Restart { lands }),
    ]
}

/// Returns how many statements were signed.
fn play(rules: Rules, events: Vec<Event>) -> usize {
    let (mut disk, mut writing) = (Record::default(), None::<Record>);
    let mut running = kernel(rules, disk.clone());
    let (mut votes, mut timed_out, mut lock, mut signed) = (BTreeMap::new(), 0, 0, 0);
    for event in events {
        if let Event::Written { lands, .. } | Event::Restart { lands } = event {
            disk = writing.take().filter(|_| lands).unwrap_or(disk);
        }
        let input = match event {
            Event::Vote(index) => vote(&index.get(&BALLOTS).1),
            Event::Timeout(round) => {
                KernelInput::Timeout { round, claim: Claim::NONE, bound: true }
            }
            Event::Written { durable, .. } => KernelInput::Persisted { durable },
            Event::Restart { .. } => {
                running = kernel(rules, disk.clone());
                continue;
            }
        };
        for output in running.step(0, input) {
            match output {
                KernelOutput::Persist(record) => assert_eq!(writing.replace(record), None),
                KernelOutput::Sign(Statement::Vote { round, block }) => {
                    assert!(disk.round() >= round && round > timed_out);
                    assert_eq!(*votes.entry(round).or_insert(block), block);
                    let (voted, _) = BALLOTS.iter().find(|(one, _)| one.id() == block).unwrap();
                    if rules.durable_lock {
                        lock = lock.max(voted.header().qc().unwrap().round);
                        assert!(disk.lock().unwrap().round >= lock);
                    }
                    signed += 1;
                }
                KernelOutput::Sign(Statement::Timeout { round, claim, .. }) => {
                    assert!(disk.round() >= round && (lock..round).contains(&claim.round));
                    (timed_out, signed) = (round, signed + 1);
                }
                KernelOutput::Propose(_) | KernelOutput::Refused(_) => {}
            }
        }
    }
    signed
}

#[test]
fn no_input_sequence_gets_two_votes_in_a_round_or_a_signature_before_its_write() {
    let signed = std::cell::Cell::new(0);
    let strategy = (prop::sample::select(Rules::PRESETS), vec(event(), 0..40));
    let run = |((_, rules), events)| {
        signed.set(signed.get() + play(rules, events));
        Ok(())
    };
    proptest::test_runner::TestRunner::new(seeded(2_000)).run(&strategy, run).unwrap();
    assert!(signed.get() > 2_000, "a kernel that signs nothing would pass the rest");
}
