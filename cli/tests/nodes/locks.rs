//! The lock and the order of signing, in the logs of anyone's 2-chain node.

use std::sync::Arc;

use quorate_core::{
    bytes::{Bytes, Hash},
    two_chain::{Block, Ed25519, Extension, Message, Rules, Scheme, Tc},
};
use quorate_harness::{
    Keys as _, RealKeys, Spelling,
    two_chain::{Bounds, Keys, Roles, Testnet},
};
use serde_json::{Value, json};

use crate::{Desk, logs::text, property};

#[derive(Clone, Copy, Debug, PartialEq, Eq, std::hash::Hash)]
struct EdKeys;

impl Scheme for EdKeys {
    fn signature_length(&self) -> usize {
        Ed25519.signature_length()
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        Ed25519.verify(key, digest, signature)
    }
}

impl Keys for EdKeys {
    fn key(&self, node: u8) -> Bytes {
        Bytes(RealKeys(0).public_key(node).0.into())
    }

    fn sign_digest(&self, node: u8, digest: &Hash) -> Bytes {
        Bytes(RealKeys(0).sign(node, &digest.0, Spelling::Plain).0.into())
    }
}

struct Log {
    net: Testnet<EdKeys>,
    lines: Vec<Value>,
}

impl Log {
    /// Node 0 has voted in rounds 1 and 2, and so is locked on the block of round 1.
    fn locked(rules: &str) -> Self {
        let net = Testnet::new(EdKeys, Bounds::default(), Rules::HARDENED, Roles::default());
        let network = json!({"chain": *net.chain, "scheme": "ed25519"});
        let mut log = Self {
            lines: vec![
                json!({"version": 1, "protocol": "two-chain", "rules": rules, "network": network}),
            ],
            net,
        };
        let first = log.vote(1, &Arc::clone(&log.net.common), true, None);
        log.vote(2, &first, true, None);
        log
    }

    fn add(&mut self, message: Message, own: bool) {
        let (message_type, bytes) = message.encode();
        self.lines.push(json!({"type": "signed", "message_type": message_type, "bytes": Bytes(bytes), "own": own}));
    }

    fn vote(&mut self, round: u32, parent: &Block, has_qc: bool, tc: Option<u32>) -> Arc<Block> {
        let qc = has_qc.then(|| Extension::Qc(self.net.qc(parent, (1..4).collect())));
        let tc = tc.map(|of| {
            Extension::Tc(Tc { round: self.net.absolute(of), bound: true, votes: Vec::new() })
        });
        let block = self.net.block(round, parent.id(), qc.into_iter().chain(tc).collect(), 0);
        self.add(Message::Blocks(vec![Arc::clone(&block)]), false);
        self.add(Message::Vote(self.net.vote(0, &block)), true);
        block
    }

    fn time_out(&mut self, round: u32, claimed: &Block) {
        self.add(Message::Timeout(self.net.timeout(0, round, self.net.claim(claimed))), true);
    }

    fn verdict(&self, name: &str) -> Value {
        let report =
            Desk::new().write("a.jsonl", text(&self.lines)).run("replay a.jsonl --json").json();
        property(&report, name)["verdict"].clone()
    }
}

#[test]
fn the_lock_is_judged_in_any_order() {
    type Deed = fn(&mut Log, &Block);
    let cases: [(Deed, &str); 5] = [
        (|log, common| _ = log.vote(5, common, true, Some(2)), "no-violation"),
        (|log, common| _ = log.vote(5, common, true, Some(1)), "violated"),
        (|log, common| _ = log.vote(5, common, false, None), "violated"),
        (|log, common| log.time_out(2, common), "violated"),
        (
            |log, common| {
                log.time_out(2, &log.net.block(1, common.id(), Vec::new(), 0));
                log.time_out(2, common);
            },
            "violated",
        ),
    ];
    for (deed, verdict) in cases {
        let mut log = Log::locked("hardened");
        let common = Arc::clone(&log.net.common);
        deed(&mut log, &common);
        assert_eq!(log.verdict("keeps_lock"), verdict);
        log.lines[1..].reverse();
        log.lines[1..].iter_mut().for_each(|line| line["own"] = false.into());
        assert_eq!(log.verdict("keeps_lock"), verdict);
    }
}

#[test]
fn a_vote_after_a_timeout_shows_in_the_nodes_own_entries() {
    for (timed_out, verdict) in [(3, "no-violation"), (4, "violated")] {
        let mut log = Log::locked("documented");
        let common = Arc::clone(&log.net.common);
        log.time_out(timed_out, &common);
        log.vote(4, &common, true, Some(1));
        assert_eq!(log.verdict("signing_order"), verdict);
    }
}
