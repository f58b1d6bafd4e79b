//! What a real node must do in each script, under `hardened` and then under `documented`.

use quorate_adapter::spine::Output;
use quorate_core::{
    Machine,
    ed25519::Dalek,
    spine::{self, Input, MAX_MESSAGE, Manifest, Message, Node, Record, Rules},
};
use quorate_harness::{
    RealKeys,
    spine::{Forge, Monitor, label, scripts},
};

#[track_caller]
fn under(rules: Rules, script: &str, expected: &str) {
    assert_eq!(scripts::named(script).play(rules, 0).unwrap().transcript(), expected, "{rules:?}");
}

#[track_caller]
fn differs(script: &str, hardened: &str, documented: &str) {
    under(Rules::HARDENED, script, hardened);
    under(Rules::DOCUMENTED, script, documented);
}

/// A seat's first vote is a prepare under `hardened`, and a co-signature under `documented`.
#[track_caller]
fn both(script: &str, expected: &str) {
    differs(
        script,
        &expected.replace("VOTE", "vote prepare"),
        &expected.replace("VOTE", "vote cosign"),
    );
}

const FLAWS: &str = "unknown_parent; wrong_payload; has_transactions; too_soon; wrong_difficulty; \
    wrong_checkpoint; wrong_merkle_root; wrong_key_changes; wrong_manifest; foreign_manifest";

#[test]
fn a_seat_refuses_every_flaw() {
    both(
        "edge/flawed-proposals",
        &format!("malformed; {FLAWS}; too_shallow; stale; not_drawn; wrong_seed; VOTE"),
    );
}

#[test]
fn freshness_has_exact_edges() {
    both("edge/freshness", "stale; VOTE; VOTE; stale");
}

#[test]
fn a_seat_abstains_until_it_can_compare() {
    both("edge/abstention", "lacks_main_block; too_shallow; lacks_snapshot; VOTE; lacks_snapshot");
}

#[test]
fn a_vote_is_written_before_it_is_signed() {
    differs(
        "edge/durable-vote",
        "storage_failed; -; already_voted; vote prepare",
        "storage_failed; -; promised; vote cosign",
    );
}

#[test]
fn only_a_switch_releases_a_promise() {
    let (script, stale) = ("edge/second-round", "edge/stale-proposal");
    let thrice = |step: &str| [step; 3].join("; ");
    under(
        Rules::DOCUMENTED,
        script,
        &format!("vote cosign; {}; promised", thrice("promised; unexpected")),
    );
    both(stale, "stale");
    let lapsing = Rules { lapsing_promise: true, ..Rules::DOCUMENTED };
    under(
        lapsing,
        script,
        &format!("vote cosign; {}; vote cosign", thrice("vote cosign; unexpected")),
    );
    let refusing = Rules { refusals_release: true, ..Rules::DOCUMENTED };
    under(refusing, script, &format!("vote cosign; {}; vote cosign", thrice("promised; -")));
    under(refusing, stale, "vote refuse");
}

#[test]
fn a_lock_yields_only_to_a_newer_certificate() {
    let expected = "below_bar; vote commit; prepared; locked; locked; wrong_round; vote prepare; \
        bad_signature; vote cosign; promised";
    under(Rules::HARDENED, "edge/locks", expected);
}

#[test]
fn a_certified_header_can_always_finish() {
    under(Rules::HARDENED, "edge/certified-without-snapshot", "lacks_snapshot; vote prepare");
    differs("edge/proposes-the-lock", "-; offer again", "unexpected; propose");
}

#[test]
fn a_producer_proposes_the_newest_lock_that_it_is_shown() {
    let stage = scripts::named("edge/proposes-the-newest-lock").play(Rules::HARDENED, 0).unwrap();
    let Some(Output::Send { bytes, .. }) = stage.steps.last().unwrap().1.last() else { panic!() };
    let Some(Message::Offer { certificate, .. }) = Message::decode(&bytes.0) else { panic!() };
    assert_eq!(certificate.unwrap().round, 2);
}

#[test]
fn the_first_round_has_no_wait_for_locks() {
    differs("edge/first-round-does-not-wait", "-; offer", "-; propose");
}

#[test]
fn a_producer_seals_once_at_the_bar() {
    let sealed = "-; -; -; -; blocks 1, stored 1 checked, floor 2; unexpected";
    differs(
        "edge/produces",
        &format!("-; offer; -; -; -; -; prepared; -; -; -; -; committed; {sealed}"),
        &format!("-; propose; {sealed}"),
    );
    let ignored = "-; -; -; -; -; outsider; bad_signature; unexpected";
    differs("edge/collection-ends", &format!("offer; {ignored}"), &format!("propose; {ignored}"));

    let stage = scripts::named("edge/produces").play(Rules::HARDENED, 0).unwrap();
    let block =
        stage.steps.iter().flat_map(|(_, outputs)| outputs).find_map(|output| match output {
            Output::Send { bytes, .. } => match Message::decode(&bytes.0)? {
                Message::Blocks(mut blocks) => blocks.pop(),
                _ => None,
            },
            _ => None,
        });
    let block = block.unwrap();
    assert_eq!(block.candidate, stage.forge.of_round(&stage.genesis, 1, 0));
    assert!(block.signatures.0.is_sorted() && block.signatures.0.len() == 6);
}

#[test]
fn the_fallback_begins_after_three_periods() {
    differs(
        "edge/fallback",
        "not_late; below_bar; below_bar; below_bar; provisional; below_bar",
        "unexpected; below_bar; unexpected; below_bar; unexpected; stored 1 checked, floor 2",
    );
    differs(
        "edge/late-proposals",
        "vote provisional, vote prepare; already_voted",
        "vote cosign; promised",
    );
}

#[test]
fn every_entry_of_the_field_must_count() {
    let spoiled = "below_bar; repeated_signer; outsider; bad_signature";
    differs(
        "edge/signature-field",
        &format!("{spoiled}; stored 1 checked, floor 2"),
        &format!("{spoiled}; producer_missing"),
    );
}

#[test]
fn a_full_bar_does_not_excuse_false_content() {
    both("edge/false-content", &format!("{FLAWS}; stored 1 checked, floor 2; reference_goes_back"));
}

#[test]
fn a_block_may_come_just_the_tolerance_early() {
    both("edge/earliest-block", "from_the_future; stored 1 checked, floor 2");
}

#[test]
fn a_block_stored_ahead_is_checked_later() {
    both("edge/ahead", "stored 1 ahead; floor 2");
    both("edge/ahead-and-restarted", "stored 1 ahead; floor 2; below_floor");
    both("edge/ahead-and-false", "stored 1 ahead; alarm wrong_key_changes; halted");
    both("edge/after-a-snapshot", "stored 1 ahead, stored 2 ahead; floor 4");
}

#[test]
fn the_main_chain_never_forks_below_the_floor() {
    both("edge/floor", "stored 1 checked, floor 2; below_floor; main_gap");
    differs(
        "finding/h6-floor-falls",
        "stored 1 checked, floor 2; conflict; halted",
        "stored 1 checked, floor 2; stored 1 checked, floor 1",
    );
}

#[test]
fn a_rival_is_weighed_before_anything_is_undone() {
    differs(
        "edge/fork-choice",
        "stored 1 checked, floor 2; bad_signature; conflict; halted; halted; halted",
        "stored 1 checked, floor 2; bad_signature; lighter; wrong_difficulty; blocks 1; \
         stored 1 checked, stored 2 checked, floor 3",
    );
}

#[test]
fn the_pin_outweighs_signatures() {
    both(
        "edge/pin",
        "stored 1 checked; against_pin; stored 1 checked, stored 2 checked, floor 4; against_pin",
    );
}

#[test]
fn retired_keys_cannot_keep_a_node_from_the_pin() {
    differs(
        "edge/heavy-forgery-below-the-pin",
        "stored 1 checked; stored 1 checked; stored 2 checked, floor 4",
        "stored 1 checked; lighter; fetch 1, unknown_parent",
    );
    differs(
        "edge/false-forgery-below-the-pin",
        "stored 1 ahead; stored 1 checked, stored 2 checked, floor 4",
        "stored 1 ahead; alarm wrong_key_changes; halted; halted; halted",
    );
    both("edge/pin-after-the-main-chain", "stored 1 ahead; stored 2 ahead, floor 2");
}

#[test]
fn a_producer_cannot_pad_a_block() {
    differs("edge/padded-manifests", "misframed; misframed", "stored 1 checked, floor 2; lighter");
    differs("edge/manifests-in-order", "misframed; stored 1 ahead", "stored 1 ahead; lighter");
}

#[test]
fn a_key_that_comes_back_keeps_its_seat() {
    let stage = scripts::named("edge/key-comes-back").play(Rules::HARDENED, 0).unwrap();
    assert_eq!(stage.transcript(), "stored 1 checked, stored 2 checked, floor 4");
}

#[test]
fn large_blocks_are_served_within_the_message_limit() {
    let forge = Forge::new(RealKeys(0), Rules::DOCUMENTED, 8, 5);
    let mut parent = forge.genesis();
    let large =
        Manifest { chunk_hashes: vec![label("chunk", 0); MAX_MESSAGE / 96], ..forge.snapshot() };
    let blocks = [(); 3].map(|()| {
        let candidate = forge.of_round(&parent, 1, 0);
        let candidate =
            forge.edit(&parent, candidate, |one| one.payload.manifests = vec![large.clone()]);
        let block = forge.block(&parent, candidate, 6);
        parent = parent.after(forge.rules, &block);
        block
    });
    let (from, now) = (forge.key(0), parent.timestamp as u64 * 1_000);
    let mut nodes = [(); 2]
        .map(|()| Node::new(forge.network.clone(), forge.rules, from, Dalek, Record::default()));
    nodes[0].step(now, Input::Blocks(blocks.into()));

    let (mut next, mut turn) = (Some(Message::Fetch { height: 1 }), 0);
    while let Some(message) = next {
        assert!(message.encode().len() <= MAX_MESSAGE);
        let outputs = nodes[turn % 2].step(now, Input::Message { from, message });
        next = outputs.into_iter().find_map(|output| match output {
            spine::Output::Send { message, .. } => Some(message),
            _ => None,
        });
        turn += 1;
    }
    assert_eq!((nodes[1].chain().tip(), turn), (&parent, 4));
}

#[test]
fn a_replaced_key_stops_counting() {
    both("edge/replaced-key", "stored 1 checked, floor 2; outsider; stored 2 checked, floor 4");
}

#[test]
fn nodes_fetch_and_serve_blocks() {
    both("edge/proposal-on-a-rival", "stored 1 checked, floor 2; fetch 1, unknown_parent");
    let rest =
        "fetch 1; stored 1 checked, stored 2 checked, floor 4; blocks 1; blocks 2, unknown_parent";
    let [hardened, documented] =
        ["what time, ", ""].map(|ask| format!("fetch 1, unknown_parent; {ask}{rest}"));
    differs("edge/catching-up", &hardened, &documented);
}

/// The first breach that a monitor finds in the log of a seat that prepares a header.
fn audit(is_logged: fn(&Input) -> bool) -> Option<&'static str> {
    let forge = Forge::new(RealKeys(0), Rules::HARDENED, 8, 5);
    let candidate = forge.of_round(&forge.genesis(), 1, 0);
    let (from, now) = (candidate.header.producer, candidate.header.timestamp as u64 * 1_000);
    let (network, key) = (forge.network.clone(), forge.key(0));
    let mut node = Node::new(network.clone(), forge.rules, key, Dalek, Record::default());
    let mut monitor = Monitor::new(network, forge.rules, key, Dalek);
    let message = Message::Offer { round: 1, candidate, certificate: None };
    let rest = [
        Input::Snapshot(forge.snapshot()),
        Input::Message { from, message },
        Input::Persisted { durable: true },
    ];
    for input in (0..=4).map(|height| Input::MainBlock(forge.main_block(height))).chain(rest) {
        let outputs = node.step(now, input.clone());
        monitor.watch(now, if is_logged(&input) { &input } else { &Input::Timer }, &outputs);
    }
    monitor.breaches.0.first().map(|breach| breach.what)
}

#[test]
fn the_monitor_judges_a_log_by_itself() {
    let unchecked = Some("signs content that it has not checked");
    assert_eq!(audit(|_| true), None);
    assert_eq!(
        audit(|input| !matches!(input, Input::MainBlock(one) if one.checkpoint.height == 4)),
        unchecked
    );
    assert_eq!(audit(|input| !matches!(input, Input::Snapshot(_))), unchecked);
    assert_eq!(
        audit(|input| !matches!(input, Input::Persisted { .. })),
        Some("signs before its record is written")
    );
}

#[test]
fn turns_follow_the_last_producer() {
    differs(
        "edge/turns",
        "stored 1 checked, floor 2; not_drawn; vote prepare",
        "stored 1 checked, floor 2; vote cosign; not_drawn",
    );
}

#[test]
fn a_new_key_waits_for_every_other_seat() {
    let mut forge = Forge::new(RealKeys(0), Rules::HARDENED, 4, 3);
    for (old, new) in (0..4).flat_map(|old| (4..10).map(move |new| (old, new))) {
        forge.registry = vec![(old, spine::KeyAction::Remove), (new, spine::KeyAction::Add)];
        let genesis = forge.genesis();
        let candidate = forge.candidate(&genesis, forge.moment(&genesis, 1), old, 0);
        let link = genesis.after(Rules::HARDENED, &forge.block(&genesis, candidate, 3));
        let turns = [1, 2, 3, 4].map(|round| forge.producer(&link, round));
        assert_eq!(turns, [(old + 1) % 4, (old + 2) % 4, (old + 3) % 4, new]);
    }
}

#[test]
fn a_reference_must_be_recent() {
    under(Rules::HARDENED, "edge/old-reference", "old_reference; vote prepare");
    under(Rules::DOCUMENTED, "edge/old-reference", "vote cosign; promised");
}

#[test]
fn a_seat_that_is_a_block_behind_votes_when_the_block_comes() {
    under(Rules::HARDENED, "edge/one-block-behind", "too_shallow; vote prepare");
    under(Rules::DOCUMENTED, "edge/one-block-behind", "too_shallow");
}

#[test]
fn a_bar_of_seats_must_bear_out_a_clock_that_has_jumped() {
    under(
        Rules::HARDENED,
        "edge/clock-jump",
        "what time, fetch 1; -; doubted_clock; time; vote prepare",
    );
}

#[test]
fn a_halt_outlasts_a_restart() {
    under(
        Rules::HARDENED,
        "edge/halt-and-restart",
        "stored 1 ahead; alarm wrong_checkpoint; halted",
    );
}
