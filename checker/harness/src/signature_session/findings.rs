//! What is known to fail in signature sessions, and what was suspected and does not.

use quorate_adapter::signature_session::{Input, Output, VerificationMode};
use quorate_core::{
    bytes::Bytes,
    ed25519::{Dalek, PublicKey},
    signature_session::{
        Certificate, Config, OpenError, Opening, Refusal, Rules, SessionId, Validator,
        proof::{ProofSignatures, Subset},
        wire::{Request, Response},
    },
};
use quorate_spec::{
    Level,
    signature_session::{Settings, property::*},
};
use serde_json::json;

use super::{Event, Played, Script, fixture};
use crate::{Finding, MendIs, Method, RealKeys, Spelling};

const UNHARDENED: &[&str] = &["documented", "deployed"];
const EVERY: &[&str] = &["hardened", "documented", "deployed"];
const FOUR: &[u64] = &[1; 4];

/// A finding that one node exhibits when it is played a script.
pub struct Scripted {
    pub id: &'static str,
    pub fault: &'static str,
    pub script: Script,
    shows: fn(&Played, Rules) -> bool,
    shows_under: &'static [&'static str],
    mend: Option<(&'static str, bool)>,
}

pub(super) fn all() -> Vec<Finding> {
    let scripted =
        scripted().into_iter().map(|Scripted { id, fault, script, shows, shows_under, mend }| {
            let method = Method::scripted(move |rules| shows(&script.play(rules), rules));
            Finding { id, fault, method, shows_under, mend, mend_is: MendIs::Both }
        });
    searched().into_iter().chain([two_sets()]).chain(scripted).collect()
}

/// Session 1 has A to D, and session 2 has B to E from seqno 2 on. B is Byzantine, and the hosts of
/// A and C validate seqno 2 in session 1.
fn two_sets() -> Finding {
    let weights = vec![1; 5];
    let settings =
        Settings { nodes: 5, weights, sessions: 2, heights: 2, replaced: 1, ..Settings::default() };
    // Each honest node, its partner, and the number of both their session and their candidate.
    let parts = [(0, 2, 1), (2, 0, 1), (3, 4, 2), (4, 3, 2)];
    let completes = move |(node, partner, side), rules| {
        let own = settings.session_range().filter(|&one| settings.members(one).contains(node));
        let openings =
            own.map(|one| Input::Open(fixture::opening_of(&RealKeys(0), &settings, one)));
        let opened =
            openings.fold(Script::new(RealKeys(0), node, Config::default()), Script::input);
        let script = opened.session(side).validate(2, side).push(1, 2, side).push(partner, 2, side);
        script.play(rules).completed()
    };
    Finding {
        id: "two-sets",
        fault: "Hosts validate one seqno in two sessions whose sets differ in one validator of four. With one Byzantine validator, two candidates complete.",
        method: Method::scripted(move |rules| parts.into_iter().all(|part| completes(part, rules))),
        shows_under: EVERY,
        mend: None,
        mend_is: MendIs::Both,
    }
}

fn searched() -> Vec<Finding> {
    let core = |property, settings| Method::searched(Level::Core, property, settings);
    let half = u64::MAX / 2;
    vec![
        Finding {
            id: "restart",
            fault: "Two honest nodes restart and sign again, and two candidates are certified.",
            method: core(
                AGREEMENT,
                json!({"byzantine": 0, "restarts": 2, "cached": 0, "polling": false}),
            ),
            shows_under: UNHARDENED,
            mend: Some(("durable_record", true)),
            mend_is: MendIs::Both,
        },
        Finding {
            id: "second-session",
            fault: "A node signs two candidates for one seqno in two open sessions.",
            method: core(SINGLE_CANDIDATE, json!({"sessions": 2, "cached": 0, "polling": false})),
            shows_under: UNHARDENED,
            mend: Some(("durable_record", true)),
            mend_is: MendIs::Both,
        },
        Finding {
            id: "one-session",
            fault: "A node signs two candidates for one seqno in one session, with no restart.",
            method: core(SINGLE_CANDIDATE, json!({"cancels": 1, "cached": 1, "polling": false})),
            shows_under: &[],
            mend: None,
            mend_is: MendIs::Both,
        },
        Finding {
            id: "saturation",
            fault: "Two validators of weight 2^63 - 1 each certify a candidate alone.",
            method: core(AGREEMENT, json!({"weights": [half, half], "byzantine": 0})),
            shows_under: UNHARDENED,
            mend: Some(("exact_threshold", true)),
            mend_is: MendIs::Both,
        },
        Finding {
            id: "overflowing-sum",
            fault: "Weights that sum past 2^64 let two validators each certify a candidate alone.",
            method: core(AGREEMENT, json!({"weights": [half + 1, half + 1, 3], "byzantine": 0})),
            shows_under: UNHARDENED,
            mend: Some(("exact_threshold", true)),
            mend_is: MendIs::Both,
        },
        Finding {
            id: "deaf-pause",
            fault: "A record holds the threshold, and its call waits out a peer's long pause.",
            method: core(PROMPT_COMPLETION, json!({"cached": 0})),
            shows_under: UNHARDENED,
            mend: Some(("prompt_completion", true)),
            mend_is: MendIs::Both,
        },
        Finding {
            id: "old-session",
            fault: "A block in an older session completes after the host has cancelled it.",
            method: core(
                NO_LATE_COMPLETION,
                json!({"sessions": 2, "cancels": 1, "candidates": 1, "cached": 0, "polling": false}),
            ),
            shows_under: UNHARDENED,
            mend: Some(("cancel_older_sessions", true)),
            mend_is: MendIs::Both,
        },
        Finding {
            id: "overlay-leak",
            fault: "A retired session's overlay stays registered, so memory grows with every session.",
            method: core(
                BOUNDED_MEMORY,
                json!({"sessions": 2, "cancels": 1, "candidates": 1, "cached": 0, "polling": false}),
            ),
            shows_under: &["deployed"],
            mend: Some(("overlay_leaks", false)),
            mend_is: MendIs::Both,
        },
    ]
}

pub fn scripted() -> Vec<Scripted> {
    [of_sessions(), of_the_exchange(), of_proofs()].into_iter().flatten().collect()
}

fn of_sessions() -> Vec<Scripted> {
    let keys = RealKeys(0);
    let mut weak = fixture::opening(&keys, 1, 1, FOUR);
    weak.validators[3].public_key = PublicKey(RealKeys::identity());
    let forger = weak.validators[3].public_key;
    let mut forged = Request {
        overlay: fixture::overlay(1),
        seqno: 1,
        signature: quorate_core::ed25519::Signature([0; 64]),
    };
    forged.signature.0[..32].copy_from_slice(&RealKeys::identity());
    let forgery = Input::Request { from: forger, bytes: Bytes(forged.encode()) };
    let next_round = SessionId { switch_round: 200, ..fixture::session_id(5) };
    let colliding = Opening { session: next_round, ..fixture::opening(&keys, 5, 10, &[1; 5]) };
    vec![
        Scripted {
            id: "weak-key",
            fault: "A small-order key is accepted, and a signature that needs no secret counts for it.",
            script: Script::default()
                .input(Input::Open(weak))
                .validate(1, 1)
                .push(1, 1, 1)
                .input(forgery),
            shows: |played, _| played.completed(),
            shows_under: UNHARDENED,
            mend: Some(("strict_signatures", true)),
        },
        Scripted {
            id: "overlay-collision",
            fault: "A new set under the same catchain seqno cannot open, as its overlay id is taken.",
            script: Script::default().open(5, 1, FOUR).input(Input::Open(colliding)),
            shows: |played, _| {
                played.last() == [Output::NotOpened { reason: OpenError::OverlayTaken }]
            },
            shows_under: EVERY,
            mend: None,
        },
        Scripted {
            id: "same-id-new-set",
            fault: "A new set under an unchanged session id cannot open.",
            script: Script::default().open(5, 1, FOUR).open(5, 10, &[1; 5]),
            shows: |played, _| {
                played.last() == [Output::NotOpened { reason: OpenError::SessionExists }]
            },
            shows_under: EVERY,
            mend: None,
        },
        Scripted {
            id: "window-near-top",
            fault: "A session that opens near seqno 2^32 has no cache window.",
            script: Script::default().open(1, u32::MAX - 2, FOUR).push(1, u32::MAX - 2, 1).push(
                1,
                u32::MAX,
                1,
            ),
            shows: |played, _| played.saw(Event::NoPlace),
            shows_under: &[],
            mend: None,
        },
        Scripted {
            id: "no-window",
            fault: "After a cancellation beyond the window, early signatures are refused.",
            script: Script::default().open(1, 1, FOUR).cancel(20, None).push(1, 21, 1),
            shows: |played, _| {
                played.last() == [Output::Refused { reason: Some(Refusal::NoPlace) }]
            },
            shows_under: &["deployed"],
            mend: Some(("window_lapses", false)),
        },
    ]
}

fn of_the_exchange() -> Vec<Scripted> {
    let four = || Script::default().open(1, 1, FOUR);
    let split = (1..13).fold(Script::default().open(1, 1, &[1; 13]), |script, peer| {
        script.push(peer, 1, if peer < 8 { 1 } else { 2 })
    });
    let rubbish = (0..5)
        .fold(four().validate(1, 1), |script, _| script.push_spelled(1, 1, 1, Spelling::Broken));
    vec![
        Scripted {
            id: "no-second-round",
            fault: "With 5 of 13 on another candidate, nothing completes and no node can change sides.",
            script: split.validate(1, 1).validate(1, 2),
            shows: |played, _| !played.completed() && played.saw(Event::AlreadyStarted),
            shows_under: EVERY,
            mend: None,
        },
        Scripted {
            id: "cache-overwrite",
            fault: "A peer's cached signature is lost when that peer sends rubbish after it.",
            script: four()
                .push(1, 1, 1)
                .push(2, 1, 1)
                .push_spelled(2, 1, 1, Spelling::Broken)
                .validate(1, 1),
            shows: |played, _| !played.completed() && played.last().len() == 2,
            shows_under: EVERY,
            mend: None,
        },
        Scripted {
            id: "acknowledged-but-lost",
            fault: "A signature that is cached while the cache is being verified is never counted.",
            script: (four().push(1, 1, 1).verification(VerificationMode::Hold).validate(1, 1))
                .push(2, 1, 1)
                .verification(VerificationMode::Work),
            shows: |played, _| !played.completed(),
            shows_under: &[],
            mend: None,
        },
        Scripted {
            id: "divergence-looks-like-fraud",
            fault: "An honest peer with another candidate is judged invalid, and earns the long pause.",
            script: four().validate(1, 1).push(1, 1, 2).answer(1, 1, 2).respond(
                2,
                1,
                Some(Response::Cached.encode()),
            ),
            shows: |played, _| played.saw(Event::Invalid) && played.saw(Event::Paused),
            shows_under: EVERY,
            mend: None,
        },
        Scripted {
            id: "unlimited-verification",
            fault: "A member can have the same rubbish verified again and again.",
            script: rubbish,
            shows: |played, _| {
                played.last() == [Output::Refused { reason: Some(Refusal::InvalidSignature) }]
            },
            shows_under: EVERY,
            mend: None,
        },
    ]
}

const HEAVY: &[u64] = &[(1 << 61) - 1; 3];

fn with_a_repeated_key() -> Vec<Validator> {
    let two = fixture::validators(&RealKeys(0), &[1, 1]);
    vec![two[0], two[0], two[0], two[1]]
}

/// The proof of the call that completed in the last step.
fn proof_of(played: &Played, subset: &Subset) -> Option<ProofSignatures> {
    played.last().iter().find_map(|output| {
        let Output::Complete { block, signatures, weight, .. } = output else { return None };
        let certificate = Certificate { signatures: signatures.clone(), weight: *weight };
        ProofSignatures::build(block, &certificate, subset.short_hash(), subset.nonce).ok()?
    })
}

fn accepts(proof: &ProofSignatures, subset: &Subset, rules: Rules) -> bool {
    proof.check(&fixture::block(1, 1), subset, rules, &Dalek).is_ok()
}

fn rejects_result(played: &Played, validators: Vec<Validator>, rules: Rules) -> bool {
    let subset = Subset { validators, nonce: 1 };
    proof_of(played, &subset).is_some_and(|proof| !accepts(&proof, &subset, rules))
}

fn of_proofs() -> Vec<Scripted> {
    let repeated =
        Opening { validators: with_a_repeated_key(), ..fixture::opening(&RealKeys(0), 1, 1, &[]) };
    vec![
        Scripted {
            id: "honest-proof-rejected",
            fault: "Three validators of weight 2^61 - 1 all sign, and the receiver's check overflows.",
            script: Script::default().open(1, 1, HEAVY).push(1, 1, 1).push(2, 1, 1).validate(1, 1),
            shows: |played, rules| {
                rejects_result(played, fixture::validators(&RealKeys(0), HEAVY), rules)
            },
            shows_under: UNHARDENED,
            mend: Some(("exact_threshold", true)),
        },
        Scripted {
            id: "repeated-keys",
            fault: "With the list A, A, A, B a session completes, and the receiver sees too little weight.",
            script: Script::default().input(Input::Open(repeated)).validate(1, 1).push(1, 1, 1),
            shows: |played, rules| rejects_result(played, with_a_repeated_key(), rules),
            shows_under: EVERY,
            mend: None,
        },
        Scripted {
            id: "malleable-proof",
            fault: "A relay can drop a spare signature and change the nonce, and the proof still passes.",
            script: Script::default()
                .open(1, 1, FOUR)
                .push(1, 1, 1)
                .push(2, 1, 1)
                .push(3, 1, 1)
                .validate(1, 1),
            shows: |played, rules| {
                let mut subset =
                    Subset { validators: fixture::validators(&RealKeys(0), FOUR), nonce: 1 };
                proof_of(played, &subset).is_some_and(|mut proof| {
                    subset.nonce = 2;
                    proof.entries.pop();
                    let (set_hash, catchain_seqno) = (subset.short_hash(), subset.nonce);
                    accepts(
                        &ProofSignatures { set_hash, catchain_seqno, count: 3, weight: 3, ..proof },
                        &subset,
                        rules,
                    )
                })
            },
            shows_under: EVERY,
            mend: None,
        },
    ]
}
