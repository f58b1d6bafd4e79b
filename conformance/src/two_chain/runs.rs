//! One node's part in a run of whole nodes that the refinement monitor has watched.

use std::{collections::BTreeSet, slice};

use quorate_adapter::two_chain::{Input, Output, Verdict};
use quorate_core::{
    Millis,
    bytes::Bytes,
    json::Engine,
    two_chain::{self as machine, Message, Rules},
};
use quorate_harness::{
    Configured, Descriptor, ReplayError, Stage, SymbolicKeys, Trace,
    network::{Conduct, Entry, Event, Fault, Network, Run, Spell, World as _, draw_roles},
    two_chain::{
        Bounds, Cluster, Faults, Plan as Round, Testnet, TwoChain, Validator, World, is_bad,
        scripts::{self, Script, Sign},
    },
};
use quorate_spec::{
    Node, NodeSet, names,
    two_chain::property::{AGREEMENT, REFINEMENT},
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{
    Case, Forge, Plan, Profile, TestKeys,
    tape::{MARGIN_MS, Tape},
};
use crate::{
    Retelling,
    parts::variants,
    retelling::{other_outcome, refusal},
};

type Nodes = Network<Validator<TestKeys>>;

/// Whole laps of four leaders and of seven, and nearly all of VIZ's unstick gap.
const CUT: u32 = 56;

/// The script with a minute's stall, and the unstick gap, both made shorter. It is left whole if
/// that would change its outcome.
fn without_long_wait(script: Script, sign: Sign) -> Script {
    let alike = |rounds: &[_]| rounds.iter().all(|round| *round == rounds[0]);
    let Some(start) = script.plans.windows(CUT as usize + 1).position(alike) else { return script };
    let mut short = script.clone();
    short.bounds.unstick_gap -= CUT;
    short.plans.drain(start..start + CUT as usize);
    for forged in short.plans[start..].iter_mut().flat_map(|round| &mut round.byzantine.forged) {
        forged.round -= CUT;
        forged.tc = forged.tc.map(|round| round.checked_sub(CUT).unwrap_or(round));
    }
    let outcomes = |script: &Script| {
        [Rules::HARDENED, Rules::DOCUMENTED]
            .map(|rules| sign.shows(&script.play(SymbolicKeys, rules)))
    };
    if outcomes(&short) == outcomes(&script) { short } else { script }
}

/// A conflict is settled by the votes for the block that causes it, and a stall repeats itself.
fn telling_rounds(plan: &Plan, script: &Script, sign: Sign) -> usize {
    let forging = script.plans.iter().rposition(|round| !round.byzantine.forged.is_empty());
    // Without a Byzantine leader, that block comes soon after the network heals.
    let healed = script.plans.iter().rposition(|round| round.faults != Faults::default());
    let healed = healed.map_or(0, |index| index + 1);
    match sign {
        Sign::Breaks(AGREEMENT) => forging.map_or(healed + 3, |index| index + 1),
        _ if script.bounds.nodes > 7 => 1,
        _ => plan.profile.stall_rounds,
    }
}

/// The first node that restarts or misses blocks, or else the first honest one.
fn subject(script: &Script, honest: NodeSet) -> Node {
    let singled_out =
        script.plans.iter().flat_map(|round| [round.faults.restart, round.faults.miss_blocks]);
    let mut nodes = singled_out.chain([honest]).flat_map(|set| set.iter());
    nodes.find(|node| honest.contains(*node)).expect("a script has an honest node")
}

/// Each scripted finding under the default rules, and under the first rule set that has the fault.
pub(crate) fn findings(plan: &Plan) -> Vec<Case> {
    let (findings, mut cases) = (plan.protocol.findings(), Vec::new());
    for (id, script, sign) in scripts::all() {
        let Some(finding) = findings.iter().find(|finding| finding.id == id) else { continue };
        let mut script = without_long_wait(script, sign);
        script.plans.truncate(telling_rounds(plan, &script, sign));
        // A fault with no mend was suspected of the documented rules, and is refuted.
        let faulty =
            finding.shows_under.first().copied().or(finding.mend.is_none().then_some("documented"));
        let chosen = plan
            .rule_sets
            .iter()
            .enumerate()
            .filter(|(index, (name, _))| *index == 0 || Some(name.as_str()) == faulty);
        for (_, under @ (rule_set, rules)) in chosen {
            let mut cluster = Cluster::recording(script.testnet(plan.keys, *rules), false);
            script.plans.iter().for_each(|round| _ = cluster.play(round));
            let (id, network) = (format!("finding/{id}.{rule_set}"), &cluster.network);
            cases.extend(variants((&id, finding.fault), slice::from_ref(under), |_| {
                let tape =
                    part(&plan.profile, network, subject(&script, network.honest), MARGIN_MS);
                tape.expect("an adapter can follow a script").part(false)
            }));
        }
    }
    cases
}

/// An adapter's signer and application answer at once, its clock only goes forward, and it crashes
/// only between inputs.
fn suits_an_adapter(spell: &mut Spell) -> bool {
    if let Fault::Crash { after_outputs, .. } = &mut spell.fault {
        *after_outputs = 0;
    }
    matches!(spell.fault, Fault::Link { .. } | Fault::Apart | Fault::Crash { .. } | Fault::Twins)
}

/// The rule sets take turns.
pub(crate) fn random(plan: &Plan, count: u32) -> Vec<Case> {
    let run = |(index, under @ (_, rules)): (u32, &(String, Rules))| {
        let seed = (plan.keys.seed << 20).wrapping_add(plan.profile.first_run + u64::from(index));
        let rounds = plan.bounds.rounds;
        let roles = draw_roles(&plan.bounds.census(), &mut ChaCha8Rng::seed_from_u64(seed));
        let conduct = Conduct { short_batches: false, ..Conduct::with_delay(TwoChain::DELAY_MS) };
        let world =
            World::new(Testnet::new(plan.keys, plan.bounds.clone(), *rules, roles), conduct);
        let run = Run::seeded(world, conduct, seed);
        let mut run = run.with_spells(suits_an_adapter).recording();
        (0..=rounds).for_each(|_| _ = run.play_round());
        let honest: Vec<Node> = run.network().honest.into();
        let subject = honest[index as usize % honest.len()];
        let named = (&*format!("random/{index}"), "One node's part in a random run.");
        variants(named, slice::from_ref(under), |_| {
            part(&plan.profile, run.network(), subject, 0)?.part(false)
        })
    };
    (0..count).zip(plan.rule_sets.iter().cycle()).flat_map(run).collect()
}

/// The trace with real keys and these rules, and whether it violates its property so.
fn replay(trace: &Trace, keys: TestKeys, rules: Rules) -> Result<(Nodes, bool), ReplayError> {
    let bounds: Bounds = trace.model.typed_settings()?;
    if trace.version == Trace::OF_THE_NETWORK {
        let model = Configured::<TwoChain>::new(&trace.model)?;
        let world =
            World::new(Testnet::new(keys, bounds, rules, model.roles_of(trace)?), model.conduct);
        let run = model.recorded(world, trace)?;
        return Ok((run.network().clone(), run.violation.is_some()));
    }
    let twins = trace.model.stage == Stage::Core && bounds.whole_nodes;
    let mut cluster =
        Cluster::recording(Testnet::new(keys, bounds, rules, trace.typed_start()?), twins);
    let mut is_violated = false;
    for round in &trace.typed_actions::<Round>()? {
        cluster.play(round);
        is_violated |= cluster.explain(&trace.property).is_some();
    }
    Ok((cluster.network, is_violated))
}

/// Each honest node's part in a counterexample of whole nodes.
pub(crate) fn from_trace(retelling: &Retelling, profile: Profile) -> Result<String, ReplayError> {
    let trace = retelling.trace;
    let is_whole = profile.protocol == "timeouts"
        || trace.model.settings.get("whole_nodes").is_none_or(|on| on == true);
    if trace.model.stage == Stage::Spec || !is_whole {
        return Err(refusal(
            "its model has no whole nodes, as `simulate`, `twins` and the core level of `timeouts` have",
        ));
    }
    let margin = if trace.version == Trace::OF_A_MODEL { MARGIN_MS } else { 0 };
    retelling.file(|rules, is_own| {
        let (network, is_violated) = replay(trace, TestKeys::secp256k1(retelling.seed), rules)?;
        let named =
            |node| Some((names::node(node), part(&profile, &network, node, margin)?.part(false)?));
        let parts = (is_violated || !is_own).then(|| network.honest.iter().filter_map(named));
        Ok(parts.ok_or_else(other_outcome)?.collect())
    })
}

/// Tells a fresh node all that one node of the run was told from outside, `margin` later, with a step
/// for each moment. `None` if it then acts otherwise than the one that the monitor watched, as it
/// does if that one rejected its own block: its outputs must not become anyone's standard.
///
/// # Panics
///
/// If a node of the run does not refine the spec.
fn part(profile: &Profile, network: &Nodes, subject: Node, margin: Millis) -> Option<Tape> {
    assert_eq!(World::explain(network, REFINEMENT), None);
    let forge = Forge(Testnet::clone(&network.world.testnet));
    let mut tape = Tape::new(forge, Some(subject), profile.prefix);
    let (mut root, mut rejected, mut sent) = (None, BTreeSet::new(), BTreeSet::new());
    let (own, mut watched_sent): (Vec<_>, _) = (network.part(subject).collect(), BTreeSet::new());
    for moment in own.chunk_by(|one, next| one.at == next.at) {
        let at = tape.now().max(moment[0].at + margin);
        let built = moment.iter().find_map(|entry| match &entry.event {
            Event::Step { input: machine::Input::Built { payload, .. }, .. } => {
                Some(Some(payload.root))
            }
            _ => None,
        });
        let is_asked = |entry: &&Entry<_>| {
            entry.outputs().iter().any(|one| matches!(one, machine::Output::Build { .. }))
        };
        if let Some(wanted) = built.or(moment.iter().any(is_asked).then_some(None))
            && std::mem::replace(&mut root, wanted) != wanted
        {
            tape.give(Input::Payload { root, bytes: Bytes::default() });
        }
        for entry in moment {
            let Event::Step { input, outputs } = &entry.event else {
                tape.restart(Some(at), false);
                continue;
            };
            tape.advance_to(at);
            if let machine::Input::Message { from, message } = input {
                let blocks = if let Message::Blocks(blocks) = message { &blocks[..] } else { &[] };
                for block in
                    blocks.iter().filter(|block| is_bad(block) && rejected.insert(block.id()))
                {
                    tape.give(Input::Approval { block: block.id(), verdict: Verdict::Reject });
                }
                tape.hear(*from, message);
            }
            let broadcast = |output: &_| {
                if let machine::Output::Broadcast(one) = output { Some(one.encode()) } else { None }
            };
            watched_sent.extend(outputs.iter().filter_map(broadcast));
        }
        // A moment in which nothing happens joins the next.
        if !tape.outputs().is_empty() || std::ptr::eq(moment[moment.len() - 1], own[own.len() - 1])
        {
            let messages: Vec<_> =
                tape.outputs().iter().filter_map(|one| tape.message(one)).collect();
            let has_finalised =
                tape.outputs().iter().any(|one| matches!(one, Output::Final { .. }));
            sent.extend(messages.iter().map(Message::encode));
            tape.end_step(&(profile.covered_by)(&messages, has_finalised));
        }
    }
    let (watched, fresh) = (&network.member(subject)?.host.machine, tape.driver.engine().machine());
    let is_alike = (watched.head(), watched.last_final()) == (fresh.head(), fresh.last_final());
    (is_alike && watched_sent.is_subset(&sent)).then_some(tape)
}
