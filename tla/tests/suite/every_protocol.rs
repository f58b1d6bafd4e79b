//! The work of `quorate tla mirror`, as one test for each protocol so that they run side by side.

use crate::{
    commit_reveal::{self, commit_reveal_equals_its_module},
    fast_sync::{self, fast_sync_equals_its_module},
    height_sync::{self, height_sync_equals_its_module},
    mirror::signature_session_equals_its_module,
    spine::{self, spine_equals_its_module},
    support,
    timeouts::{self, timeouts_equals_its_module},
    two_chain::{self, two_chain_equals_its_module},
};

on_both_engines!(
    signature_session_equals_its_module,
    two_chain_equals_its_module,
    timeouts_equals_its_module,
    height_sync_equals_its_module,
    commit_reveal_equals_its_module,
    spine_equals_its_module,
    fast_sync_equals_its_module,
);

#[test]
fn has_a_test_here() {
    let tested = [
        support::PROTOCOL,
        two_chain::PROTOCOL,
        timeouts::PROTOCOL,
        height_sync::PROTOCOL,
        commit_reveal::PROTOCOL,
        spine::PROTOCOL,
        fast_sync::PROTOCOL,
    ];
    assert_eq!(quorate_tla::protocols(), tested);
}
