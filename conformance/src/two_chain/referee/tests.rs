use std::{collections::BTreeMap, sync::Arc};

use quorate_core::{
    RuleSet,
    bytes::Bytes,
    two_chain::{Block, Message, Rules, Wire},
};
use serde_json::{Value, json};

use super::Judge;
use crate::{
    referee::Referee,
    two_chain::{Forge, TestKeys},
};

fn item(kind: &str, message: Message) -> Value {
    let (message_type, bytes) = message.encode();
    json!({"type": kind, "from": 1, "message_type": message_type, "bytes": Bytes(bytes)})
}

/// Node 0 has voted for a block, and has been shown that block's twin.
fn beside_a_twin() -> (Forge, Referee, Arc<Block>) {
    let forge = Forge::new(TestKeys::secp256k1(0), Rules::HARDENED);
    let node = json!({
        "chain": forge.own_chain(), "scheme": "secp256k1", "name": "v0", "backoff_cap": 8,
        "last_final": Bytes(forge.common.encode()), "now_ms": forge.start_of(1).to_string(),
    });
    let switches: BTreeMap<_, _> =
        Rules::HARDENED.switches().map(|(name, on)| (name.into(), on)).collect();
    let mut referee = Referee::of::<Judge>(&switches, &node).unwrap();
    let first = forge.carrying(
        1,
        &forge.common,
        Some(forge.qc_by(forge.claim(&forge.common), &[1, 2, 3])),
        None,
    );
    let (twin, vote) = (forge.twin(&first, 1), Message::Vote(forge.vote(0, &first)));
    let blocks = item("message", Message::Blocks(vec![first, Arc::clone(&twin)]));
    referee.follow(&blocks, &[item("send", vote)]).unwrap();
    assert_eq!((referee.tally.judged, &referee.tally.breach), (1, &None));
    (forge, referee, twin)
}

#[test]
fn a_vote_that_is_sent_only_inside_a_qc_is_judged_and_an_echo_is_not() {
    for (is_echo, broken) in [(false, Some("one_vote")), (true, None)] {
        let (forge, mut referee, twin) = beside_a_twin();
        let qc = Message::Qc(forge.qc_by(forge.claim(&twin), &[0, 1, 2]));
        let input =
            if is_echo { item("message", qc.clone()) } else { json!({"type": "advance", "ms": 1}) };
        referee.follow(&input, &[item("send", qc)]).unwrap();
        assert_eq!(referee.tally.breach.map(|breach| breach.guard.name), broken);
    }
}

#[test]
fn a_qc_that_the_node_passes_on_does_not_count_as_held() {
    for (is_passed_on, broken) in [(false, Some("no_qc_passed")), (true, None)] {
        let (forge, mut referee, twin) = beside_a_twin();
        let qc = Message::Qc(forge.qc_by(forge.claim(&twin), &[1, 2, 3]));
        let (echo, wait) = ([item("send", qc.clone())], json!({"type": "advance", "ms": 60_000}));
        referee.follow(&item("message", qc), if is_passed_on { &echo } else { &[] }).unwrap();
        referee.follow(&wait, if is_passed_on { &[] } else { &echo }).unwrap();
        let bare = forge.carrying(61, &forge.common, None, None);
        let vote = item("send", Message::Vote(forge.vote(0, &bare)));
        referee.follow(&item("message", Message::Blocks(vec![bare])), &[vote]).unwrap();
        assert_eq!(referee.tally.breach.map(|breach| breach.guard.name), broken);
    }
}
