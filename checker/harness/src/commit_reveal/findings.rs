//! What is known to fail in commit-reveal draws, and in the block-hash draw that they replace.

use quorate_core::{
    bytes::Hash,
    commit_reveal::{Rotation, Rules},
};
use quorate_spec::{
    Level::{Core, Spec},
    commit_reveal::property::*,
};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Finding, MendIs, Method};

const EVERY_RULE_SET: &[&str] = &["hardened", "documented"];

fn unmended(id: &'static str, fault: &'static str, method: Method) -> Finding {
    Finding { id, fault, method, shows_under: EVERY_RULE_SET, mend: None, mend_is: MendIs::Both }
}

pub(super) fn all() -> Vec<Finding> {
    of_the_draw().into_iter().chain(of_the_rotation()).collect()
}

fn of_the_draw() -> [Finding; 6] {
    [
        Finding::mended(
            "p16-echo",
            "A party sends back its peer's commitment and then its secret, and the value is zero.",
            Method::searched(Spec, NO_CHOICE, json!({"restarts": 0})),
            "bound_commitments",
        ),
        Finding::mended(
            "p16-echo-with-nonces",
            "The nonce variant is no cure on real machines, since the nonce can be echoed too.",
            Method::searched(Core, NO_CHOICE, json!({"restarts": 0, "nonces": true})),
            "bound_commitments",
        ),
        Finding::mended(
            "p16-withheld-secret",
            "A party sees its peer's secret, keeps its own, and is never held to account.",
            Method::searched(Spec, SILENCE_ATTRIBUTED, json!({"restarts": 0})),
            "silence_forfeits",
        ),
        Finding::mended(
            "split-outcome",
            "An honest party restarts with a second secret, and the two sides' values differ.",
            Method::searched(Core, SAME_OUTCOME, json!({"byzantine": 0})),
            "durable_draw",
        ),
        // Under `documented` the echo would be taken for this.
        Finding {
            shows_under: &[],
            mend_is: MendIs::Needed,
            ..Finding::mended(
                "second-secret",
                "A party that has seen its peer's secret gets a second try when the peer restarts.",
                Method::searched(Spec, NO_CHOICE, json!({})),
                "durable_draw",
            )
        },
        // `documented` blames nobody, so it is not tried.
        Finding {
            shows_under: &["hardened"],
            mend_is: MendIs::Needed,
            ..unmended(
                "slow-peer",
                "Without the timing assumption, a deadline blames an honest party that is slow.",
                Method::searched(Spec, NO_FALSE_BLAME, json!({"timely": false, "restarts": 0})),
            )
        },
    ]
}

fn of_the_rotation() -> [Finding; 4] {
    [
        Finding::mended(
            "p17-shared-factor",
            "With a shift that shares a factor with 32, a host may never have an honest partner.",
            Method::searched(Spec, HONEST_PARTNER, json!({"rotation": true})),
            "coprime_shift",
        ),
        Finding::mended(
            "p17-few-honest-draws",
            "With such a shift, fewer than 20 of its 32 draws are honest.",
            Method::searched(Core, HONEST_SHARE, json!({"rotation": true})),
            "coprime_shift",
        ),
        unmended(
            "p17-eleven-colluders",
            "Eleven cycles are enough against 10 colluders of 32, and not against 11.",
            Method::searched(Spec, HONEST_PARTNER, json!({"rotation": true, "byzantine": 11})),
        ),
        unmended(
            "block-hash-choice",
            "If the value is a block hash, the drawer takes the best of D headers. With D = 2, \
             one of 9 accomplices checks a host about half of the time, not 9 times in 31.",
            Method::Scripted(Box::new(|instance| {
                let rules = instance.typed_rules()?;
                Ok(2 * colluding_checkers(rules, 2) > 3 * colluding_checkers(rules, 1))
            })),
        ),
    ]
}

/// Of 1,000 draws for host 0 of 32, those that hosts 1 to 9 get to check, if the value is a block
/// hash and the drawer may name any of this many headers.
pub fn colluding_checkers(rules: Rules, headers: u32) -> usize {
    let rotation = Rotation::new(rules, 32, 1);
    let suits = |height: u32| {
        let block_hash = Hash(Sha256::digest(height.to_be_bytes()).into());
        let pick = rotation.and_then(|rotation| rotation.pick(0, 32, block_hash));
        pick.is_ok_and(|pick| pick.checker < 10)
    };
    (0..1_000).filter(|draw| (draw * headers..(draw + 1) * headers).any(suits)).count()
}
