//! The shared network, with 2-chain nodes on it.

use std::collections::BTreeSet;

use quorate_checker::Limits;
use quorate_core::two_chain::{Input, Message, Output, Rules};
use quorate_harness::{
    Campaign, Protocol, Seed, Stage, SymbolicKeys, Trace,
    network::{
        Action, Conduct, Deed, Entry, Event, Fault, LinkTrouble, Roles, Run, Service,
        ServiceTrouble, Spell, Start,
    },
    two_chain::{
        TwoChain, Validator, World,
        scripts::{Script, set},
    },
};
use serde_json::{Value, json};

use crate::models::instance;

type Nodes = Run<World<SymbolicKeys>>;

fn world(delay_ms: u32) -> World<SymbolicKeys> {
    let testnet = Script::new(4, &[], &[]).testnet(SymbolicKeys, Rules::HARDENED);
    World::new(testnet, Conduct::with_delay(delay_ms))
}

/// Four honest nodes, for ten rounds and until they make progress. Each spell has its start and length.
fn play(delay_ms: u32, spells: &[(u64, Option<u64>, &[u8], Fault)]) -> Nodes {
    let action = |(at_ms, for_ms, nodes, fault): (_, _, &[u8], _)| Action {
        at_ms,
        deed: Deed::Spell(Spell { nodes: set(nodes), fault, for_ms }),
    };
    let start = Start { roles: Roles::default(), seed: Seed(0), rounds: 10 };
    let actions = spells.iter().cloned().map(action).collect();
    let run = Run::scripted(world(delay_ms), Conduct::with_delay(delay_ms), start, actions);
    let mut run = run.judging(&["refinement", "finality_in_time"], None).recording();
    run.finish(&Limits::default());
    run
}

/// The times, since the start and by the node's clock, of its entries of some kind.
fn times(
    run: &Nodes,
    node: u8,
    is_meant: impl Fn(&Entry<Validator<SymbolicKeys>>) -> bool,
) -> Vec<u64> {
    let start = run.network().world.testnet.start_of(0);
    run.network().part(node).filter(|entry| is_meant(entry)).map(|entry| entry.at - start).collect()
}

fn votes_heard(run: &Nodes, node: u8, sender: u32) -> Vec<u64> {
    times(
        run,
        node,
        |entry| matches!(entry.event, Event::Step { input: Input::Message { from, message: Message::Vote(_) }, .. } if from == sender),
    )
}

fn signs(entry: &Entry<Validator<SymbolicKeys>>) -> bool {
    entry.outputs().iter().any(|output| matches!(output, Output::Sign { .. }))
}

#[test]
fn a_link_fault_befalls_one_direction_and_the_named_kinds() {
    let heard = |trouble, kind: &str| {
        let fault = Fault::Link { from: set(&[1]), kinds: vec![kind.into()], trouble };
        let run = play(50, &[(1_000, Some(1_000), &[0], fault)]);
        assert_eq!(votes_heard(&run, 1, 0)[0], 1_100);
        votes_heard(&run, 0, 1).into_iter().take_while(|at| *at < 2_000).collect::<Vec<_>>()
    };
    assert_eq!(heard(LinkTrouble::LossPercent(100), "QCs"), [1_050]);
    assert_eq!(heard(LinkTrouble::LossPercent(100), "votes"), [0; 0]);
    assert_eq!(heard(LinkTrouble::DelayMs(300), "votes"), [1_350]);
    assert!(matches!(heard(LinkTrouble::ReorderMs(300), "votes")[..], [1_051..=1_350]));
    assert!(matches!(heard(LinkTrouble::DuplicateMs(300), "votes")[..], [1_050, 1_050..=1_350]));
}

#[test]
fn a_node_signs_nothing_while_its_disk_fails_or_hangs() {
    for trouble in [ServiceTrouble::Fails, ServiceTrouble::Hangs] {
        let run =
            play(50, &[(0, Some(5_000), &[2], Fault::Service { service: Service::Disk, trouble })]);
        assert!(times(&run, 2, signs)[0] >= 5_000 && times(&run, 3, signs)[0] < 2_000);
        assert_eq!(run.violation, None);
    }
}

#[test]
fn a_node_whose_signer_never_answered_is_restarted() {
    let fault = Fault::Service { service: Service::Signer, trouble: ServiceTrouble::Fails };
    let run = play(50, &[(0, Some(5_000), &[2], fault)]);
    assert_eq!(times(&run, 2, |entry| matches!(entry.event, Event::Restart { .. })), [5_000]);
    assert!(votes_heard(&run, 0, 2)[0] > 5_000);
}

#[test]
fn a_crash_can_come_between_any_two_outputs() {
    // The leader of round 1 builds, writes, signs and sends its block, and then its vote.
    let outcome = |after_outputs| {
        let run = play(
            50,
            &[(999, Some(3_000), &[1], Fault::Crash { after_outputs, write_lands: true })],
        );
        assert_eq!(run.violation, None);
        let has_landed = |entry: &Entry<_>| entry.event == Event::Restart { write_lands: true };
        let heard_block = |entry: &Entry<_>| {
            matches!(
                entry.event,
                Event::Step { input: Input::Message { from: 1, message: Message::Blocks(_) }, .. }
            )
        };
        let (blocks, votes) = (times(&run, 0, heard_block), votes_heard(&run, 0, 1));
        (times(&run, 1, has_landed).len(), blocks.contains(&1_050), votes.contains(&1_050))
    };
    let mut outcomes: Vec<_> = (0..12).map(outcome).collect();
    outcomes.dedup();
    let stages = [(0, false, false), (1, false, false), (0, false, false), (0, true, false)];
    assert_eq!(outcomes[..4], stages);
    assert_eq!(outcomes[4..], [(1, true, false), (0, true, false), (0, true, true)]);
}

#[test]
fn a_clock_that_is_set_back_goes_back_with_its_timers() {
    let run = play(50, &[(2_000, Some(100), &[2], Fault::ClockMs(3_000))]);
    let all = times(&run, 2, |_| true);
    assert!(all.windows(2).any(|pair| pair == [5_000, 2_400]), "{all:?}");
    assert_eq!(run.violation, None);
}

#[test]
fn a_block_that_outgrows_the_frame_reaches_nobody() {
    let certified = |bytes| {
        let run = play(50, &[(0, Some(1_500), &[1], Fault::Payload(bytes))]);
        votes_heard(&run, 1, 0).contains(&1_100)
    };
    assert_eq!([(4 << 20) - 1_000, 4 << 20].map(certified), [true, false]);
}

#[test]
fn a_late_joiner_owes_progress_too() {
    let join = |batch| {
        play(50, &[(0, Some(9_000), &[3], Fault::Late), (0, None, &[0, 1, 2], Fault::Batch(batch))])
    };
    assert!(times(&join(128), 3, |_| true)[0] == 9_000 && join(128).violation.is_none());
    assert_eq!(join(1).violation, None);
    assert!(join(0).violation.unwrap().1.contains("D had finalised none"));
}

#[test]
fn a_joiner_gets_blocks_that_fill_a_frame() {
    for bytes in [1_500_000, (4 << 20) - 1_000] {
        let large = (0, Some(12_000), &[0, 1, 2][..], Fault::Payload(bytes));
        assert_eq!(play(50, &[(0, Some(9_000), &[3], Fault::Late), large]).violation, None);
    }
}

#[test]
fn a_long_side_branch_is_left_in_spite_of_the_limit_on_requests() {
    // Alone, A builds an unstick block in each lap. The links are fast enough to reach the limit.
    let mut script = Script::new(4, &[], &[]);
    (script.bounds.unstick_gap, script.bounds.rounds) = (2, 300);
    let (testnet, conduct) =
        (script.testnet(SymbolicKeys, Rules::HARDENED), Conduct::with_delay(5));
    let spell = |at_ms, nodes: &[u8], fault, for_ms| Action {
        at_ms,
        deed: Deed::Spell(Spell { nodes: set(nodes), fault, for_ms }),
    };
    let actions = vec![
        spell(0, &[0, 1, 2, 3], Fault::Batch(1), None),
        spell(5_000, &[0], Fault::Apart, Some(290_000)),
    ];
    let start = Start { roles: Roles::default(), seed: Seed(0), rounds: 300 };
    let mut run = Run::scripted(World::new(testnet, conduct), conduct, start, actions)
        .judging(&["finality_in_time"], None);
    run.finish(&Limits::default());
    assert_eq!(run.violation, None);
}

#[test]
fn what_a_long_stall_has_left_is_no_overgrowth() {
    let lost = Fault::Link {
        from: set(&[0, 1, 2, 3]),
        kinds: vec!["votes".into()],
        trouble: LinkTrouble::LossPercent(100),
    };
    let spell = Spell { nodes: set(&[0, 1, 2, 3]), fault: lost, for_ms: Some(300_000) };
    let start = Start { roles: Roles::default(), seed: Seed(0), rounds: 300 };
    let actions = vec![Action { at_ms: 0, deed: Deed::Spell(spell) }];
    let run = Run::scripted(world(50), Conduct::with_delay(50), start, actions);
    let mut run = run.judging(&["finality_in_time", "bounded_memory"], None);
    run.finish(&Limits::default());
    assert_eq!(run.violation, None);
}

fn first_violation(rules: &str, property: &str, settings: Value) -> Trace {
    let instance = instance(&TwoChain, Stage::Simulation, rules, settings);
    let mut campaign = Campaign::new(&instance, Some(property)).unwrap();
    campaign.run(0..40, &Limits::default(), |_| ());
    campaign.violation.unwrap().1
}

#[test]
fn each_seed_draws_its_own_kinds_of_fault() {
    // This delay makes a stall certain, and the trace lists the spells that had begun.
    let settings =
        json!({"nodes": 4, "byzantine": 1, "rounds": 60, "restarts": 5, "delay_ms": 20_000});
    let instance = instance(&TwoChain, Stage::Simulation, "hardened", settings);
    let spells = |seed| {
        let run = TwoChain.simulate(&instance, seed, Some("finality_in_time"), &Limits::default());
        run.unwrap().violation.map(|trace| json!(trace.actions).to_string())
    };
    let runs: Vec<_> = (0..24).filter_map(spells).collect();
    let kinds = "loss_percent duplicate_ms delay_ms reorder_ms apart slow_ms hangs fails late batch payload twins";
    for kind in kinds.split(' ') {
        let seen: BTreeSet<_> =
            runs.iter().map(|run| run.contains(&format!("\"{kind}\""))).collect();
        assert_eq!(seen.len(), 2, "{kind}");
    }
}

#[test]
fn a_failing_run_is_shrunk_and_still_fails() {
    let settings = json!({"nodes": 4, "byzantine": 2, "rounds": 200, "restarts": 20});
    let trace = first_violation("hardened", "one_qc_per_round", settings);
    let story = TwoChain.replay(&trace).unwrap();
    assert!(story.violation.is_some() && story.steps.len() <= 20, "{story:?}");
    for needed in 0..trace.actions.len() {
        let mut fewer = trace.clone();
        fewer.actions.remove(needed);
        assert_eq!(TwoChain.replay(&fewer).unwrap().violation, None, "action {needed}");
    }
}

#[test]
fn a_trace_that_outlasts_its_settings_is_refused() {
    let trace =
        first_violation("hardened", "one_qc_per_round", json!({"byzantine": 2, "rounds": 40}));
    let spell = json!({"nodes": [0], "fault": "apart", "for_ms": u64::MAX});
    let endless =
        Trace { actions: vec![json!({"at_ms": 1, "spell": spell}).into()], ..trace.clone() };
    assert!(TwoChain.replay(&endless).unwrap_err().to_string().contains("ends after round"));
    let mut long = trace;
    long.start["rounds"] = u32::MAX.into();
    assert!(TwoChain.replay(&long).unwrap_err().to_string().contains("a run has at most"));
}
