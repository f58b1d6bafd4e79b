//! Networks in which only some nodes have a switch.

use std::collections::BTreeSet;

use quorate_checker::Limits;
use quorate_core::{
    Reach, RuleSet,
    two_chain::{Input, Message, Output, Refusal, Rules},
};
use quorate_harness::{
    Seed, SymbolicKeys,
    network::{Action, Conduct, Deed, Event, Fault, LinkTrouble, Roles, Run, Spell, Start},
    two_chain::{Ago, Bounds, Move, Testnet, Trick, World, scripts::set},
};

const SEEDS: u64 = 24;

/// Random runs seldom have this: a relay whose copy of each block comes before the leader's own.
fn quick_relay(rounds: u32) -> Vec<Action<Move>> {
    let honest = set(&[0, 1, 2]);
    let trouble = LinkTrouble::DelayMs(100);
    let fault = Fault::Link { from: honest, kinds: vec!["blocks".into()], trouble };
    let slow = Action { at_ms: 0, deed: Deed::Spell(Spell { nodes: honest, fault, for_ms: None }) };
    let tricks = [(20, Trick::Respelled(Ago(0, 0))), (30, Trick::Votes(Ago(0, 1)))];
    let of_round = |round: u64| {
        tricks.map(|(ms, send)| Action {
            at_ms: 1_000 * round + ms,
            deed: Deed::Move(Move { send, to: honest }),
        })
    };
    (0..rounds.into()).flat_map(of_round).chain([slow]).collect()
}

/// What honest nodes do not take from each other, and the types of message that they send.
fn play(rules: Rules, outdated: &[u8], seed: u64) -> (BTreeSet<String>, BTreeSet<u32>) {
    let old_rules = Some("hardened".into());
    let (count, restarts) = (outdated.len() as u8, 4);
    let bounds = Bounds { outdated: count, old_rules, rounds: 80, restarts, ..Bounds::default() };
    let roles = Roles { byzantine: set(&[3]), outdated: set(outdated), ..Roles::default() };
    let conduct =
        Conduct { short_batches: false, ..Conduct::with_delay([50, 700][seed as usize % 2]) };
    let world = World::new(Testnet::new(SymbolicKeys, bounds, rules, roles), conduct);
    let run = match seed {
        0 => Run::scripted(
            world,
            conduct,
            Start { roles, seed: Seed(0), rounds: 80 },
            quick_relay(80),
        ),
        _ => Run::seeded(world, conduct, seed),
    };
    let mut run = run.judging(&[], None).recording();
    run.finish(&Limits::default());

    let (mut refusals, mut types) = (BTreeSet::new(), BTreeSet::new());
    for (_, entry) in run.network().honest_steps() {
        let Event::Step { input, outputs } = &entry.event else { continue };
        // An early block is judged in a later step, which may be another sender's.
        let is_heard = |id| matches!(input, Input::Message { message: Message::Blocks(blocks), .. } if blocks.iter().any(|one| one.id() == id));
        let is_from_peer = matches!(input, Input::Message { from: 0..3, .. });
        for output in outputs {
            match output {
                Output::Rejected { block, reason } if is_from_peer && is_heard(*block) => {
                    refusals.insert(reason.to_string());
                }
                Output::Refused(reason @ (Refusal::Malformed | Refusal::WrongForm))
                    if is_from_peer =>
                {
                    refusals.insert(reason.to_string());
                }
                Output::Broadcast(message) | Output::Send { message, .. } => {
                    types.insert(message.encode().0);
                }
                _ => {}
            }
        }
    }
    (refusals, types)
}

#[test]
fn a_switch_needs_a_fork_exactly_if_peers_without_it_cannot_take_what_a_node_sends() {
    let all = |rules, outdated: &[u8]| {
        let runs = (0..SEEDS).map(|seed| play(rules, outdated, seed));
        runs.fold((BTreeSet::new(), BTreeSet::new()), |(refusals, types), (more, others)| {
            (&refusals | &more, &types | &others)
        })
    };
    let (refusals, usual_types) = all(Rules::HARDENED, &[]);
    assert_eq!(refusals, BTreeSet::new());
    let mut faults = Vec::new();
    for (switch, (name, on)) in Rules::SWITCHES.iter().zip(Rules::HARDENED.switches()) {
        let other = Rules::HARDENED.with_switch(name, !on).unwrap();
        let refusals = &all(other, &[0]).0 | &all(other, &[0, 1]).0;
        // Every release takes VIZ's own types of message, which end at 5120.
        let is_new = |kind: &u32| *kind > 5120;
        let unsent = |kind: &&u32| (0..SEEDS).all(|seed| !play(other, &[], seed).1.contains(*kind));
        let lacks_a_type =
            || usual_types.iter().filter(|kind| is_new(kind)).any(|kind| unsent(&kind));
        let reach = if !refusals.is_empty() || lacks_a_type() { Reach::Fork } else { Reach::Local };
        faults.extend(
            (switch.reach != Some(reach)).then(|| format!("{name}: {reach:?}, {refusals:?}")),
        );
    }
    assert_eq!(faults, [""; 0]);
}
