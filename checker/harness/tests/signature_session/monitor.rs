//! The monitor by itself, as a judge of logs uses it.

use quorate_core::{
    Machine,
    signature_session::{Config, Input, Node, Output, Rules, Setup, SignedBlocks},
};
use quorate_harness::{
    Keys, SymbolicKeys,
    signature_session::{Monitor, fixture},
};

use crate::FOUR;

fn setup() -> Setup {
    let (public_key, zerostate) = (SymbolicKeys.public_key(0), fixture::zerostate());
    Setup { public_key, zerostate, config: Config::default(), rules: Rules::HARDENED }
}

fn validate(seqno: u32, candidate: u8) -> Input {
    Input::Validate(fixture::call(1, seqno, candidate))
}

const WRITTEN: Input = Input::Persisted { durable: true };

/// Each step of one life of a node.
fn log(record: &SignedBlocks, inputs: &[Input]) -> Vec<(Input, Vec<Output>)> {
    let mut node = Node::new(setup(), record.clone(), SymbolicKeys).unwrap();
    let open = Input::Open(fixture::opening(&SymbolicKeys, 1, 1, FOUR));
    [open].iter().chain(inputs).map(|input| (input.clone(), node.step(0, input.clone()))).collect()
}

fn last_record(inputs: &[Input]) -> SignedBlocks {
    let mut outputs =
        log(&SignedBlocks::default(), inputs).into_iter().flat_map(|step| step.1).rev();
    outputs
        .find_map(|one| if let Output::Persist(record) = one { Some(record) } else { None })
        .unwrap()
}

/// The record that a node starts from, and its steps until it crashes.
type Life<'a> = (&'a SignedBlocks, &'a [(Input, Vec<Output>)]);

/// The property and rule of each breach.
fn judge(lives: &[Life]) -> Vec<(&'static str, &'static str)> {
    let mut monitor = Monitor::new(setup(), SymbolicKeys);
    for (record, steps) in lives {
        monitor.start(record);
        steps.iter().for_each(|(input, outputs)| _ = monitor.step(0, input, outputs));
    }
    monitor.breaches.0.iter().map(|breach| (breach.property, breach.rule)).collect()
}

#[test]
fn a_log_may_begin_with_a_record() {
    let cancel = Input::Cancel(fixture::cancellation(2, None));
    let with_entry = last_record(&[validate(1, 1), WRITTEN]);
    let with_only_a_floor = last_record(&[validate(1, 1), validate(2, 1), cancel, WRITTEN]);
    assert_eq!(with_only_a_floor.blocks().count(), 0);
    let (tempted, empty) =
        ([validate(1, 2), WRITTEN, validate(3, 1), WRITTEN], SignedBlocks::default());
    for record in [&with_entry, &with_only_a_floor] {
        assert_eq!(judge(&[(record, &log(record, &tempted))]), []);
        assert_eq!(judge(&[(record, &log(&empty, &tempted))])[0].0, "refinement");
    }
}

#[test]
fn a_lost_record_is_a_breach() {
    let empty = SignedBlocks::default();
    let [first, second] = [1, 2].map(|one| log(&empty, &[validate(1, one), WRITTEN]));
    let breaches = judge(&[(&empty, &first), (&empty, &second)]);
    assert_eq!(breaches, [("refinement", "SS-32"), ("single_candidate", "SS-17")]);
}
