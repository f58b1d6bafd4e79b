//! Faults that this protocol, or one like it, has had in public. Each must have the right outcome
//! under every rule set.

use quorate_adapter::signature_session::{Input, Output, VerificationMode};
use quorate_core::{
    ed25519::Dalek,
    signature_session::{
        Certificate, Opening, Rules, SessionId,
        proof::{ProofError, ProofSignatures, Subset},
    },
};
use quorate_harness::{
    Keys, RealKeys, Spelling,
    signature_session::{Player, Script, fixture},
};

use crate::{FOUR, every_rule_set, kinds, last, play};

const TENS: &[u64] = &[10; 4];

fn subset(nonce: u32) -> Subset {
    Subset::select(&fixture::validators(&RealKeys(0), TENS), 4, true, nonce)
}

/// The proof of a block that a real session completed with three signatures.
fn proof(rules: Rules) -> ProofSignatures {
    let played = play(
        &Script::default().open(1, 1, TENS).validate(1, 1).push(1, 1, 1).answer(2, 1, 1),
        rules,
    );
    let [Output::Complete { block, signatures, weight, .. }] = played.last() else {
        panic!("{played:?}")
    };
    let certificate = Certificate { signatures: signatures.clone(), weight: *weight };
    ProofSignatures::build(block, &certificate, subset(5).short_hash(), 5).unwrap().unwrap()
}

fn verdict(proof: &ProofSignatures, nonce: u32, rules: Rules) -> Result<usize, ProofError> {
    let signers = proof.check(&fixture::block(1, 1), &subset(nonce), rules, &Dalek);
    signers.map(|signers| signers.len()).map_err(|rejection| rejection.reason)
}

#[test]
fn one_signer_is_counted_once() {
    for rules in every_rule_set() {
        let mut proof = proof(rules);
        proof.entries = vec![proof.entries[0]; 3];
        assert_eq!(verdict(&proof, 5, rules), Err(ProofError::UnknownOrRepeatedSigner));
    }
}

#[test]
fn a_cancelled_block_cannot_be_started() {
    let before = Script::default().open(1, 1, FOUR).cancel(5, None).validate(5, 1);
    let during =
        (Script::default().open(1, 1, FOUR).push(1, 2, 1).verification(VerificationMode::Hold))
            .validate(2, 1)
            .cancel(5, None)
            .verification(VerificationMode::Work);
    for rules in every_rule_set() {
        for script in [&before, &during] {
            let played = play(script, rules);
            assert_eq!(kinds(played.last()), ["skipped"]);
            assert!(!kinds(&played.outputs.concat()).contains(&"send".into()));
            assert_eq!(played.footprint.records, 0);
        }
    }
}

#[test]
fn skipped_carries_nothing_to_commit() {
    let script = Script::default().open(1, 1, FOUR).validate(1, 1).push(1, 1, 1).cancel(1, None);
    for rules in every_rule_set() {
        assert_eq!(play(&script, rules).last(), [Output::Skipped(fixture::call(1, 1, 1))]);
        assert!(
            !play(&script.clone().push(2, 1, 1).push(3, 1, 1).advance(20_000), rules).completed()
        );
    }
}

#[test]
fn a_proof_stores_weight_not_count() {
    for rules in every_rule_set() {
        let proof = proof(rules);
        assert_eq!((proof.count, proof.weight), (3, 30));
        assert_eq!(
            verdict(&ProofSignatures { weight: 3, ..proof }, 5, rules),
            Err(ProofError::WeightMismatch)
        );
    }
}

#[test]
fn signers_and_receivers_use_the_same_buffer() {
    let block = fixture::block(1, 1);
    let untagged =
        RealKeys(0).sign(0, &[block.root_hash.0, block.file_hash.0].concat(), Spelling::Plain);
    let own = fixture::signature(&RealKeys(0), 0, &block, Spelling::Plain);
    for rules in every_rule_set() {
        let mut proof = proof(rules);
        assert_eq!(verdict(&proof, 5, rules), Ok(3));
        proof.entries.iter_mut().find(|entry| entry.signature == own).unwrap().signature = untagged;
        assert_eq!(verdict(&proof, 5, rules), Err(ProofError::InvalidSignature));
    }
}

#[test]
fn own_blocks_retire_the_old_session() {
    let applied = |top: u8| {
        (1..=top).fold(Script::default().open(1, 1, &[1]).open(2, 5, &[1]), |script, seqno| {
            let session = if seqno < 5 { 1 } else { 2 };
            script.session(session).validate(seqno.into(), 1).cancel(seqno.into(), Some(session))
        })
    };
    for (rules, retired_at) in
        [(Rules::DEPLOYED, 15), (Rules::DOCUMENTED, 16), (Rules::HARDENED, 16)]
    {
        assert_eq!(play(&applied(retired_at - 1), rules).footprint.sessions, 2);
        assert_eq!(play(&applied(retired_at), rules).footprint.sessions, 1);
    }
}

#[test]
fn cancellation_does_not_strand_slow_peers() {
    let completed = Script::default().open(1, 1, FOUR).validate(1, 1).push(1, 1, 1).push(2, 1, 1);
    let asked_after = |seqno| completed.clone().cancel(seqno, None).push(3, 1, 1);
    for (rules, silent_from) in
        [(Rules::DEPLOYED, 11), (Rules::DOCUMENTED, 12), (Rules::HARDENED, 12)]
    {
        assert_eq!(last(&asked_after(1), rules), ["reply"]);
        assert_eq!(last(&asked_after(silent_from - 1), rules), ["reply"]);
        assert_eq!(last(&asked_after(silent_from), rules), ["no_place"]);
    }
}

/// The id tells the two sets apart. The overlay does not, so the second opens only under a new
/// first number; it is never silently given the first set's session.
#[test]
fn a_new_set_never_reuses_an_old_session() {
    let old = Script::default().open(5, 1, FOUR);
    let session = SessionId { switch_round: 999, ..fixture::session_id(5) };
    let next_round = Input::Open(Opening { session, ..fixture::opening(&RealKeys(0), 5, 9, &[1]) });
    for rules in every_rule_set() {
        assert_eq!(last(&old.clone().input(next_round.clone()), rules), ["overlay_taken"]);
        assert_eq!(last(&old.clone().open(6, 9, &[1]).validate(9, 1), rules), ["complete"]);
    }
}

#[test]
fn a_key_block_is_checked_with_its_own_sessions_nonce() {
    for rules in every_rule_set() {
        assert_eq!(verdict(&proof(rules), 5, rules), Ok(3));
        assert_eq!(verdict(&proof(rules), 6, rules), Err(ProofError::SetHashMismatch));
    }
}

#[test]
fn the_backoff_stays_at_its_ceiling() {
    let mut player = Player::new(&Script::default(), Rules::HARDENED);
    for input in Script::default().open(1, 1, &[1, 1]).validate(1, 1).steps.concat() {
        player.apply(&input);
    }
    let failure = Script::default().respond(1, 1, None).steps.concat().remove(0);
    let pause = |_| {
        player.apply(&failure);
        let (_, pause) = player.timers().next().unwrap();
        assert_eq!(kinds(&player.apply(&Input::Advance { ms: pause as u32 }).0), ["send"]);
        pause
    };
    let pauses: Vec<_> = (0..100).map(pause).collect();
    assert_eq!(pauses[..8], [50, 75, 113, 169, 254, 380, 570, 855]);
    assert_eq!(pauses[8..], [1_000; 92]);
}
