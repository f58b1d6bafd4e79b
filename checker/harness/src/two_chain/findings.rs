//! What is known to fail in 2-chain finality and its timeouts, and what was suspected and does not.

use quorate_core::two_chain::{Extension, Rules, accept};
use quorate_spec::{Level, timeouts::property::FINALITY_ADVANCES, two_chain::property::*};
use serde_json::json;

use super::{
    FINALITY_IN_TIME, Label, Pool, Timeouts, World,
    scripts::{self, Script, set},
};
use crate::{
    Descriptor, Finding, MendIs, Method, Seed, SymbolicKeys,
    instance::values,
    network::{Action, Conduct, Deed, Fault, Run, Spell, Start},
};

type RuleSets = &'static [&'static str];

const UNHARDENED: RuleSets = &["documented", "hf16", "hf16-launch"];
const WITH_UNSTICK: RuleSets = &["documented", "hf16"];

fn finding(
    id: &'static str,
    fault: &'static str,
    method: Method,
    shows_under: RuleSets,
    mend: Option<(&'static str, MendIs)>,
) -> Finding {
    let mend_is = mend.map_or(MendIs::Both, |(_, role)| role);
    // A mend is a switch that is on in the default rules, or off there and on in an older set.
    let position =
        |switch| quorate_core::RuleSet::switches(Rules::HARDENED).any(|one| one == (switch, true));
    Finding {
        id,
        fault,
        method,
        shows_under,
        mend: mend.map(|(switch, _)| (switch, position(switch))),
        mend_is,
    }
}

fn scripted(
    id: &'static str,
    fault: &'static str,
    shows_under: RuleSets,
    mend: Option<(&'static str, MendIs)>,
) -> Finding {
    let (_, script, sign) =
        scripts::all().into_iter().find(|(own, ..)| *own == id).expect("the finding has a script");
    // The slow pace ends these stalls, and would hide them.
    let is_at_full_pace = ["early-leader", "sibling-pile", "stubborn-head"].contains(&id);
    let method = Method::scripted(move |rules: Rules| {
        let quiet_child = rules.quiet_child && !is_at_full_pace;
        sign.shows(&script.play(SymbolicKeys, Rules { quiet_child, ..rules }))
    });
    finding(id, fault, method, shows_under, mend)
}

pub(super) fn of_two_chain() -> Vec<Finding> {
    use MendIs::{Both, Enough};
    let searched = |level, settings| Method::searched(level, AGREEMENT, settings);
    let stormy =
        json!({"nodes": 4, "byzantine": 1, "rounds": 300, "restarts": 40, "unstick_gap": 6});
    vec![
        finding(
            "lost-lock",
            "The written rules alone let two conflicting blocks be final, with 1 of 4 Byzantine.",
            searched(Level::Spec, json!({"rounds": 5})),
            UNHARDENED,
            Some(("durable_lock", Both)),
        ),
        finding(
            "lost-lock-in-kernels",
            "The real kernel and acceptance allow it too, where no fork choice shields them.",
            searched(Level::Core, json!({"rounds": 4})),
            UNHARDENED,
            None,
        ),
        finding(
            "lost-lock-in-nodes",
            "So do whole nodes, with their fork choice, under random faults.",
            Method::Simulated { property: AGREEMENT, settings: values(stormy), runs: 40 },
            UNHARDENED,
            Some(("durable_lock", Both)),
        ),
        scripted("stale-tc", "Whole nodes vote around a final block on an old TC.", &[], None),
        scripted(
            "late-qc-twin",
            "A twin with a late QC lowers a voter's claims, and a final block is abandoned.",
            WITH_UNSTICK,
            Some(("durable_lock", Enough)),
        ),
        scripted(
            "unstick",
            "An unstick block lowers everyone's claims, and a final block is abandoned.",
            WITH_UNSTICK,
            Some(("durable_lock", Enough)),
        ),
        scripted(
            "unstick-honest",
            "The same happens among 7 validators with none faulty.",
            WITH_UNSTICK,
            Some(("durable_lock", Enough)),
        ),
        scripted(
            "forgetful-restart",
            "A restart lowers a voter's claims, and a final block is abandoned.",
            WITH_UNSTICK,
            Some(("durable_lock", Enough)),
        ),
        finding(
            "unbound-claim",
            "With two QCs in one round, which takes 2Q - N Byzantine nodes, a timeout for one block passes for the other.",
            Method::scripted(claim_passes_for_twin),
            &["hf16", "hf16-launch"],
            Some(("unbound_timeouts", Both)),
        ),
        finding(
            "second-block",
            "A leader that restarts within its round signs a second block for it.",
            Method::scripted(restarted_leader_signs_twice),
            UNHARDENED,
            Some(("one_proposal", Both)),
        ),
        scripted(
            "relayed-twin",
            "A relay respells each block's signature, the votes split, and nothing is certified.",
            UNHARDENED,
            Some(("one_spelling", Both)),
        ),
        scripted(
            "one-down",
            "With 1 of 4 validators down, nothing is certified.",
            UNHARDENED,
            Some(("producer_votes", Both)),
        ),
        scripted(
            "six-down",
            "With 6 of 21 down, nothing is certified.",
            UNHARDENED,
            Some(("producer_votes", Both)),
        ),
    ]
}

/// Two of four are Byzantine and certify twins. C times out claiming one, and a block on the
/// other carries that timeout.
fn claim_passes_for_twin(rules: Rules) -> bool {
    let testnet = Script::new(4, &[0, 1], &[]).testnet(SymbolicKeys, rules);
    let mut pool = Pool::new(&testnet);
    let common = Vec::from_iter(pool.qc(&testnet, Label::first(0)).map(Extension::Qc));
    let [claimed, built_on] =
        [1, 2].map(|variant| testnet.block(1, testnet.common.id(), common.clone(), variant));
    pool.add_timeout(&testnet, 2, 2, testnet.qc(&claimed, set(&[0, 1, 2])).claim());
    let qc = Extension::Qc(testnet.qc(&built_on, set(&[0, 1, 3])));
    let certificates = [qc].into_iter().chain(pool.tc(&testnet, 2, |_| true).map(Extension::Tc));
    accept(&testnet.judge(), &testnet.block(4, built_on.id(), certificates.collect(), 0), &built_on)
        .is_ok()
}

/// B leads round 1, and restarts just after it has built its block.
fn restarted_leader_signs_twice(rules: Rules) -> bool {
    let testnet = Script::new(4, &[], &[]).testnet(SymbolicKeys, rules);
    let start = Start { roles: testnet.roles, seed: Seed(0), rounds: 2 };
    let fault = Fault::Crash { after_outputs: 0, write_lands: false };
    let crash = Action {
        at_ms: 1_010,
        deed: Deed::Spell(Spell { nodes: set(&[1]), fault, for_ms: Some(1) }),
    };
    let conduct = Conduct::with_delay(Timeouts::DELAY_MS);
    let mut run = Run::scripted(World::new(testnet, conduct), conduct, start, vec![crash]);
    run.finish(&Default::default());
    run.network().world.pool.of_round(1).count() == 2
}

pub(super) fn of_timeouts() -> Vec<Finding> {
    let searched = |settings| Method::searched(Level::Spec, FINALITY_ADVANCES, settings);
    let without = |switch| Some((switch, MendIs::Needed));
    let simulated = |id, fault, settings, switch| {
        let four = values(json!({"nodes": 4, "rounds": 100, "restarts": 4, "unstick_gap": 60}));
        let settings = four.into_iter().chain(values(settings)).collect();
        let method = Method::Simulated { property: FINALITY_IN_TIME, settings, runs: 20 };
        finding(id, fault, method, &[], without(switch))
    };
    let launch = &["hf16-launch"];
    vec![
        finding(
            "private-qc",
            "With no faulty node, a QC stays with a node that does not produce, and the chain stalls for good.",
            searched(json!({"byzantine": 0, "holders_produce": false})),
            launch,
            Some(("no_regossip", MendIs::Enough)),
        ),
        finding(
            "rounds-in-blocks",
            "If timers count blocks, a stall silences timeouts and re-gossip, and only unstick can end it.",
            searched(json!({"byzantine": 0, "rounds_in_blocks": true})),
            launch,
            Some(("no_unstick", MendIs::Both)),
        ),
        finding(
            "early-blocks",
            "A Byzantine leader's early blocks keep finality from advancing.",
            searched(json!({})),
            &[],
            without("hold_early_blocks"),
        ),
        scripted(
            "early-leader",
            "They do so on whole nodes too, at full pace.",
            &[],
            without("hold_early_blocks"),
        ),
        finding(
            "leader-driven-backoff",
            "A Byzantine leader raises the backoff, and renews the head before anyone times out.",
            searched(json!({})),
            &[],
            without("steady_backoff"),
        ),
        simulated(
            "slow-network",
            "If a message takes two rounds, no two rounds in a row have a QC, and nothing is final.",
            json!({"byzantine": 0, "delay_ms": 2_000}),
            "quiet_child",
        ),
        simulated(
            "uneven-schedule",
            "If a validator that is down leads every other round, nothing is final.",
            json!({"byzantine": 0, "crashed": 1, "silent_turns": true}),
            "quiet_child",
        ),
        simulated(
            "clock-jump",
            "A node whose clock is far ahead for a moment times out a round of that time, and signs nothing until then.",
            json!({"byzantine": 0, "crashed": 1}),
            "doubt_clock",
        ),
        scripted(
            "sibling-pile",
            "Once a TC exists, votes that take just over a round make every leader at full pace drop its head.",
            WITH_UNSTICK,
            Some(("patient_producer", MendIs::Both)),
        ),
        scripted(
            "split-claims",
            "Nodes on a sibling refuse a QC that one node holds, and neither a QC nor a TC forms for 30 rounds.",
            &[],
            without("backed_claims"),
        ),
        scripted(
            "stubborn-head",
            "Nodes learn a higher QC on another branch and claim it, but at full pace they stay where no TC is usable.",
            &[],
            without("follow_highest_qc"),
        ),
        scripted(
            "missing-block",
            "A node that misses some blocks never follows the chain again, unless its transport helps.",
            &[],
            without("fetch_blocks"),
        ),
    ]
}
