//! Slow networks, jumping clocks, and stalls that last.

use std::sync::Arc;

use quorate_checker::Limits;
use quorate_core::{
    Machine,
    two_chain::{
        Block, Extension, Footprint, Input, Message, Node, Output, Record, Rules, Signing,
        Statement,
    },
};
use quorate_harness::{
    Seed, SymbolicKeys,
    network::{Action, Conduct, Deed, Fault, LinkTrouble, Roles, Run, Spell, Start},
    two_chain::{Bounds, Keys, Testnet, World, scripts::set},
};

const DAY: i32 = 86_400_000;
const ALL: &[u8] = &[0, 1, 2, 3];

type Nodes = Run<World<SymbolicKeys>>;

fn testnet(rules: Rules, down: &[u8], silent_turns: bool) -> Testnet<SymbolicKeys> {
    let crashed = down.len() as u8;
    let bounds =
        Bounds { byzantine: 0, crashed, unstick_gap: 60, silent_turns, ..Bounds::default() };
    Testnet::new(SymbolicKeys, bounds, rules, Roles { crashed: set(down), ..Roles::default() })
}

/// Each spell has its first round and its length in rounds.
fn play(
    testnet: Testnet<SymbolicKeys>,
    delay_ms: u32,
    rounds: u32,
    spells: &[(u64, u64, &[u8], Fault)],
) -> Nodes {
    let action = |(from, length, nodes, fault): (u64, u64, &[u8], _)| Action {
        at_ms: from * 1_000 + 500,
        deed: Deed::Spell(Spell { nodes: set(nodes), fault, for_ms: Some(length * 1_000) }),
    };
    let (start, conduct) =
        (Start { roles: testnet.roles, seed: Seed(0), rounds }, Conduct::with_delay(delay_ms));
    let actions = spells.iter().cloned().map(action).collect();
    let run = Run::scripted(World::new(testnet, conduct), conduct, start, actions);
    let mut run = run.judging(&["agreement", "refinement"], None).recording();
    run.finish(&Limits::default());
    assert_eq!(run.violation, None);
    run
}

/// When the first node finalised each block, by its clock and since the start.
fn finals(run: &Nodes) -> Vec<u64> {
    let start = run.network().world.testnet.start_of(0);
    let timed = run
        .network()
        .part(0)
        .flat_map(|entry| entry.outputs().iter().map(move |one| (entry.at, one)));
    timed
        .filter(|(_, one)| matches!(one, Output::Final { .. }))
        .map(|(at, _)| at.saturating_sub(start))
        .collect()
}

/// The first round from `round` on in which the first node finalised a block, less `round`.
fn wait_after(run: &Nodes, round: u64) -> Option<u64> {
    let rounds = finals(run).into_iter().map(|at| at / 1_000);
    rounds.filter(|at| (round..10_000).contains(at)).map(|at| at - round).next()
}

#[test]
fn finality_advances_at_every_delay() {
    let count = |delay_ms, down, silent_turns| {
        finals(&play(testnet(Rules::HARDENED, down, silent_turns), delay_ms, 1_000, &[])).len()
    };
    let delays = [50, 450, 530, 560, 1_000, 1_500, 2_000, 3_000];
    let rows = [(&[][..], false), (&[3], false), (&[3], true)];
    let counts =
        rows.map(|(down, silent_turns)| delays.map(|delay| count(delay, down, silent_turns)));
    let expected = [
        [998, 998, 996, 563, 140, 141, 139, 57],
        [748, 748, 747, 584, 105, 105, 104, 43],
        [244, 244, 482, 482, 70, 70, 69, 44],
    ];
    assert_eq!(counts, expected, "the table in docs/two-chain.md has these");
}

#[test]
fn finality_advances_when_each_message_has_its_own_delay() {
    for down in [&[][..], &[3]] {
        let trouble = LinkTrouble::ReorderMs(1_950);
        let jitter = Fault::Link { from: set(ALL), kinds: Vec::new(), trouble };
        let run =
            play(testnet(Rules::HARDENED, down, false), 50, 1_000, &[(0, 1_000, ALL, jitter)]);
        assert!(finals(&run).len() >= 50, "{}", finals(&run).len());
    }
}

#[test]
fn on_a_fast_network_the_slow_pace_changes_nothing() {
    let cut = [(20, 200, &[0, 1][..], Fault::Apart)];
    for (down, spells) in [(&[][..], &[][..]), (&[3], &[]), (&[], &cut)] {
        let [with, without] = [true, false].map(|quiet_child| {
            finals(&play(
                testnet(Rules { quiet_child, ..Rules::HARDENED }, down, false),
                50,
                300,
                spells,
            ))
        });
        assert!(with == without && with.len() > 90);
    }
}

#[test]
fn full_pace_returns_when_the_network_is_fast_again() {
    let slow =
        Fault::Link { from: set(ALL), kinds: Vec::new(), trouble: LinkTrouble::DelayMs(1_500) };
    for delay_ms in [50, 530] {
        let spells = [(0, 200, ALL, slow.clone())];
        let run = play(testnet(Rules::HARDENED, &[], false), delay_ms, 300, &spells);
        let count = finals(&run).iter().filter(|at| **at >= 220_000).count();
        assert!(count >= 78, "{count} at {delay_ms} ms");
    }
}

#[test]
fn a_node_takes_part_again_soon_after_its_clock_is_right() {
    let wait = |rules, length, nodes: &[u8], ms| {
        let run =
            play(testnet(rules, &[3], false), 50, 400, &[(10, length, nodes, Fault::ClockMs(ms))]);
        let steps: Vec<_> = run.network().part(1).collect();
        let last_jump = steps.windows(2).rposition(|pair| pair[0].at.abs_diff(pair[1].at) > 5_000);
        let since = &steps[last_jump.unwrap() + 1..];
        let is_promise = |one: &Output| matches!(one, Output::Persist(_));
        let signs = since.iter().find(|step| step.outputs().iter().any(is_promise));
        signs.map(|step| (step.at - since[0].at) / 1_000).zip(wait_after(&run, 12 + length))
    };
    for ms in [DAY, -DAY, 16_000, 18_000, 40_000] {
        for (length, nodes) in [(1, &[1][..]), (200, &[1]), (8, ALL)] {
            let wait = wait(Rules::HARDENED, length, nodes, ms);
            // After a long stall, finality also waits for a beat of the slow pace.
            assert!(
                wait.is_some_and(|(signs, finalises)| signs <= 30 && finalises <= 45),
                "{ms} ms for {length}: {wait:?}"
            );
        }
    }
    assert_eq!(wait(Rules { doubt_clock: false, ..Rules::HARDENED }, 1, &[1], DAY), None);
}

#[test]
fn a_clock_that_gains_a_round_at_a_time_is_doubted() {
    let mut lone = Lone::new();
    let mut tip = Arc::clone(&lone.testnet.common);
    // The clock runs at twice the rate of the others'.
    for round in 1..=200 {
        lone.give(round, Input::Tick);
        if round % 2 == 0 {
            let qc = Extension::Qc(lone.testnet.qc(&tip, set(&[1, 2, 3])));
            tip = lone.testnet.block(round / 2, tip.id(), vec![qc], 1);
            lone.hear(round, Message::Blocks(vec![Arc::clone(&tip)]));
        }
    }
    let signed = lone.testnet.relative(lone.record.round());
    assert!(lone.node.doubts_clock() && (30..=40).contains(&signed), "{signed}");
}

#[test]
fn a_restart_with_a_slow_clock_keeps_the_stored_blocks() {
    let mut lone = Lone::new();
    lone.stall(20);
    let Lone { testnet, record, .. } = &lone;
    let common = Arc::clone(&testnet.common);
    lone.node = Node::new(testnet.setup(0), SymbolicKeys, record.clone(), common).unwrap();
    let blocks = [3, 15, 27].map(|round| lone.on_common(round, 1));
    blocks.iter().for_each(|block| lone.hear(1, Message::Blocks(vec![Arc::clone(block)])));
    assert_eq!(blocks.map(|block| lone.node.holds(block.id())), [true, true, false]);
}

#[test]
fn a_network_that_was_all_down_for_a_day_resumes() {
    let crash = Fault::Crash { after_outputs: 0, write_lands: true };
    let run = play(testnet(Rules::HARDENED, &[3], false), 50, 86_450, &[(10, 86_400, ALL, crash)]);
    let resumed = finals(&run).into_iter().find(|at| *at > 86_410_000).unwrap();
    assert!((86_420..=86_425).contains(&(resumed / 1_000)), "{resumed}");
}

/// One validator with a host that answers at once.
struct Lone {
    testnet: Testnet<SymbolicKeys>,
    node: Node<SymbolicKeys>,
    /// The round of the QC that its last timeout claimed.
    claimed: u32,
    record: Record,
}

impl Lone {
    fn new() -> Self {
        let testnet = testnet(Rules::HARDENED, &[], false);
        let node = Node::new(
            testnet.setup(0),
            SymbolicKeys,
            Record::default(),
            Arc::clone(&testnet.common),
        );
        Self { node: node.unwrap(), testnet, claimed: 0, record: Record::default() }
    }

    fn give(&mut self, round: u32, input: Input) {
        for output in self.node.step(self.testnet.start_of(round), input) {
            let answer = match output {
                Output::Persist(record) => {
                    self.record = record;
                    Input::Persisted { durable: true }
                }
                Output::Approve(block) => Input::Approved { block: block.id(), approved: true },
                Output::Sign { signing, digest } => {
                    if let Signing::Statement(Statement::Timeout { claim, .. }) = signing {
                        self.claimed = self.testnet.relative(claim.round);
                    }
                    Input::Signed { signing, signature: SymbolicKeys.sign_digest(0, &digest) }
                }
                _ => continue,
            };
            self.give(round, answer);
        }
    }

    fn hear(&mut self, round: u32, message: Message) {
        self.give(round, Input::Message { from: 3, message });
    }

    fn on_common(&self, round: u32, variant: u8) -> Arc<Block> {
        let Self { testnet, .. } = self;
        let qc = Extension::Qc(testnet.qc(&testnet.common, set(ALL)));
        testnet.block(round, testnet.common.id(), vec![qc], variant)
    }

    /// In each of its rounds, D sends twins, a longer chain of unstick blocks, votes and timeouts.
    /// Returns the greatest footprint in the last thousand rounds.
    fn stall(&mut self, rounds: u32) -> usize {
        let (mut chain, mut most) = (Arc::clone(&self.testnet.common), 0);
        for round in 1..=rounds {
            self.give(round, Input::Tick);
            if round % 4 == 3 {
                if self.node.branch(chain.id()).is_none() {
                    chain = Arc::clone(&self.testnet.common);
                }
                let is_stuck = round >= self.testnet.round_of(&chain) + 60;
                let unstick =
                    is_stuck.then(|| self.testnet.block(round, chain.id(), Vec::new(), 0));
                chain = unstick.clone().unwrap_or(chain);
                for block in
                    unstick.into_iter().chain([1, 2, 3, 4, 5].map(|one| self.on_common(round, one)))
                {
                    self.hear(round, Message::Vote(self.testnet.vote(3, &block)));
                    self.hear(round, Message::Blocks(vec![block]));
                }
            }
            let claim = self.testnet.claim(&self.testnet.common);
            self.hear(round, Message::Timeout(self.testnet.timeout(3, round + 60, claim)));
            let Footprint { blocks, qcs, votes, timeouts } = self.node.footprint();
            assert!(blocks <= 520, "{blocks} in round {round}");
            most =
                if round + 1_000 > rounds { most.max(blocks + qcs + votes + timeouts) } else { 0 };
        }
        most
    }
}

#[test]
#[ignore = "slow"]
fn a_stall_of_100_000_rounds_takes_no_more_room_than_one_of_5_000() {
    let [short, long] = [5_000, 100_000].map(|rounds| Lone::new().stall(rounds));
    assert!(long <= short + 20 && long < 9_000, "{short}, {long}");
}

#[test]
fn a_qc_for_a_dropped_block_is_claimed_only_once_the_block_is_back() {
    let mut lone = Lone::new();
    lone.stall(1_000);
    let dropped = lone.on_common(3, 1);
    assert_eq!(lone.node.branch(dropped.id()), None);
    lone.hear(1_000, Message::Qc(lone.testnet.qc(&dropped, set(&[1, 2, 3]))));
    let claim_after = |lone: &mut Lone, from: u32| {
        (from..from + 16).for_each(|round| lone.give(round, Input::Tick));
        lone.claimed
    };
    assert_eq!(claim_after(&mut lone, 1_001), 0);
    lone.hear(1_016, Message::Blocks(vec![dropped]));
    assert_eq!(claim_after(&mut lone, 1_017), 3);
}
