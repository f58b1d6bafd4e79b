//! Core's pure functions against the spec's, on every class of input and at each boundary.

use std::collections::BTreeSet;

use itertools::iproduct;
use quorate_core::{
    RuleSet,
    height_sync::{self as real, Config, Directive, Rules, Tag, Trust},
};
use quorate_harness::height_sync::{Fixture, Keys, class_of};
use quorate_spec::height_sync::{
    Block, Cadence, Class, Form, NO_TIME, Reason, Section, Standing, Turn, Verdict,
};

use crate::{fixture, nearby_rules};

const NOW: i64 = 100_000;
const TURNS: [(Turn, real::Turn); 4] = [
    (Turn::Outside, real::Turn::Outside),
    (Turn::Periodic, real::Turn::Periodic),
    (Turn::Forced, real::Turn::Forced),
    (Turn::StrongOnly, real::Turn::StrongOnly),
];

/// From nobody, a host and a stranger, with a true hash or a false one, signed or not.
fn sections(forms: &[Form], heights: &[u64], times: &[i64]) -> Vec<Section> {
    let all =
        iproduct!(forms, heights, [false, true], [None, Some(1), Some(4)], times, [false, true]);
    all.map(|(&form, &height, fake, originator, &time, signed)| Section {
        form,
        block: Block { height, fake },
        originator,
        time,
        signed,
    })
    .filter(|one| {
        !(one.form == Form::Strong && one.block.fake || one.signed && one.originator.is_none())
    })
    .collect()
}

/// HS-13, HS-15 and HS-16.
fn labels(class: Class, at: Standing, section: Option<Section>) -> (Option<Tag>, Option<Trust>) {
    let tag = Some(if at.turn == Turn::Outside { Tag::Lazy } else { Tag::Cadence });
    let is_above = section.is_some_and(|section| section.block.height > at.tip);
    match class {
        Class::Invalid(Reason::StaleOrigin) => (None, Some(Trust::DisputeCarrier)),
        Class::Invalid(_) | Class::ValidOmit => (None, None),
        Class::ValidStrong | Class::ValidStale => (None, Some(Trust::PeerAligned)),
        Class::DisputeCarrier => (tag, Some(Trust::DisputeCarrier)),
        _ if is_above || class == Class::DisputeOriginator => (tag, Some(Trust::UntrustedPeer)),
        _ => (tag, Some(Trust::PeerAligned)),
    }
}

#[test]
fn the_classifier_agrees_with_the_spec_on_every_combination() {
    let forms = [Form::Anchor, Form::Strong, Form::FalseProof, Form::StrayProof, Form::Oversized];
    let times = [NO_TIME, NOW - 60_001, NOW - 60_000, NOW, NOW + 2_000, NOW + 2_001];
    let sections = sections(&forms, &[7, 8, 10, 11, 12, 13, 14, i64::MAX as u64 - 1], &times);
    // The switches that the classifier reads, in every position.
    let read = [
        "signed_votes",
        "strict_time",
        "roster_only",
        "serve_omit",
        "band_ahead_only",
        "as_built_pipeline",
    ];
    let (mut classes, mut compared) = (BTreeSet::new(), 0);
    for positions in 0..1 << read.len() {
        let set =
            |rules: Rules, (bit, name)| rules.with_switch(name, positions >> bit & 1 == 1).unwrap();
        let rules = read.into_iter().enumerate().fold(Rules::HARDENED, set);
        let config = Config {
            max_lag_blocks: 2 * (positions % 3).min(1),
            ..Fixture::config(&Keys::Symbolic, 4)
        };
        let fixture = Fixture::new(Keys::Symbolic, config, rules, 1);
        for section in sections.iter().copied().map(Some).chain([None]) {
            let made = section.map(|section| fixture.request(section));
            for ((turn, real_turn), (tip, proven)) in iproduct!(TURNS, [(0, 0), (10, 0), (10, 11)])
            {
                let known =
                    section.map(|section| section.block.height).filter(|&height| height <= tip);
                let (now_ms, local_hash) =
                    (fixture.millis(NOW) as u64, known.map(|at| fixture.keys.hash(at)));
                let standing = real::Standing { turn: real_turn, now_ms, tip, proven, local_hash };
                let result = fixture.setup.classify(&standing, made.as_ref());
                let at = Standing { turn, now: NOW, tip, proven };
                let class = fixture.session.classify(at, section);
                let (tag, trust) = labels(class, at, section);
                let voter = section
                    .filter(|_| tag.is_some())
                    .map(|one| fixture.session.voter(one).map(usize::from));
                assert_eq!(
                    (
                        class_of(&result),
                        result.served,
                        result.tag,
                        result.trust,
                        result.claim.map(|claim| claim.voter)
                    ),
                    (Some(class), fixture.session.is_served(class), tag, trust, voter),
                    "{section:?} at {at:?} under {rules:?}"
                );
                classes.insert(class);
                compared += 1;
            }
        }
    }
    assert_eq!((classes.len(), compared), (7 + 5, 1_659_648));
}

#[test]
fn the_judge_agrees_with_the_spec_and_blames_no_honest_host() {
    let (sections, mut verdicts) = (sections(&[Form::Anchor], &[5, 6], &[NOW]), BTreeSet::new());
    for fixture in nearby_rules().map(fixture) {
        for shown in sections.iter().copied().map(Some).chain([None]) {
            let evidence = shown.map(|shown| fixture.evidence(shown));
            for (&claim, proven) in iproduct!(&sections, [false, true]) {
                let verdict = fixture.judge(claim, evidence.as_ref(), proven);
                assert_eq!(
                    verdict,
                    fixture.session.verdict(claim, shown, proven),
                    "{claim:?} {shown:?}"
                );
                let has_lied =
                    [Some(claim), shown].iter().flatten().any(|one| one.signed && one.block.fake);
                assert!(
                    verdict != Verdict::Originator
                        || has_lied
                        || !fixture.session.rules.exact_evidence
                );
                verdicts.insert(verdict);
            }
        }
    }
    assert_eq!(verdicts.len(), 4);
}

#[test]
fn the_cadence_agrees_with_the_spec() {
    let sizes = iproduct!(1..=9, 1..=5).filter(|(period, slots)| period >= slots);
    for ((period, slots), first, gap, strong, rules) in
        iproduct!(sizes, 1..20, 0..7, 0..4, [Rules::HARDENED, Rules::DOCUMENTED])
    {
        let (mut core, mut spec) =
            (real::Cadence::new(period, slots).unwrap(), Cadence::new(period, slots));
        for (trigger_nonce, anchor_k, strong_required) in
            [(first, period, strong & 1 == 1), (first + gap, period + gap % 2, strong > 1)]
        {
            let end_nonce = trigger_nonce + slots - 1;
            let directive = Directive {
                trigger_nonce,
                end_nonce,
                anchor_k,
                slots_num: slots,
                reason: String::new(),
                strong_required,
            };
            core.force(rules, trigger_nonce, &directive).unwrap();
            spec.force(rules, trigger_nonce, anchor_k, strong_required);
            assert!(
                (0..40).all(|nonce| TURNS.contains(&(spec.turn(nonce), core.turn(nonce)))),
                "{spec:?}"
            );
            // A forced turn reaches every slot, and a swallow takes less than a turn after it.
            let forced = core.forced().unwrap();
            let reached: BTreeSet<_> =
                (forced.start..=forced.end).map(|nonce| nonce % slots).collect();
            assert!(reached.len() as u64 == slots && forced.swallows_until < forced.end + slots);
        }
    }
}
