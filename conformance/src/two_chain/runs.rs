//! One node's part in a run of whole nodes that the refinement monitor has watched.

use std::collections::BTreeSet;

use quorate_core::{
    bytes::Bytes,
    json::two_chain::{Input, Output, Verdict},
    two_chain::{self as machine, Message, Rules},
};
use quorate_harness::{
    ReplayError, Stage, SymbolicKeys,
    two_chain::{
        BAD_PAYLOAD, Bounds, Cluster, Faults, Heard, Plan as Round, Testnet, Weather,
        scripts::{self, Script, Sign},
    },
};
use quorate_spec::{
    Node, NodeSet, names,
    two_chain::property::{AGREEMENT, REFINEMENT},
};

use super::{
    Case, Forge, Plan, Profile, TestKeys,
    tape::{MARGIN_MS, Tape},
};
use crate::{
    Retelling,
    retelling::{other_outcome, refusal},
};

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
        for (_, (rule_set, rules)) in chosen {
            let mut cluster = Cluster::recording(script.testnet(plan.keys, *rules), false);
            script.plans.iter().for_each(|round| _ = cluster.play(round));
            let id = format!("finding/{id}.{rule_set}");
            cases.extend(
                part(&plan.profile, &cluster, subject(&script, cluster.testnet.honest()), &id)
                    .case(id, finding.fault, rule_set, false),
            );
        }
    }
    cases
}

/// The rule sets take turns.
pub(crate) fn random(plan: &Plan, count: u32) -> Vec<Case> {
    let run = |(index, (rule_set, rules)): (u32, &(String, Rules))| {
        let seed = plan
            .keys
            .seed
            .wrapping_mul(1 << 20)
            .wrapping_add(plan.profile.first_run + u64::from(index));
        let (mut weather, roles) = Weather::new(&plan.bounds, seed);
        let mut cluster =
            Cluster::recording(Testnet::new(plan.keys, plan.bounds, *rules, roles), false);
        let honest: Vec<Node> = cluster.testnet.honest().into();
        let (id, subject) = (format!("random/{index}"), honest[index as usize % honest.len()]);
        for _ in 0..plan.bounds.rounds {
            let mut round = weather.next(&cluster);
            // A case names a rejected block before it arrives, which cannot be done for the
            // node's own. A fast clock builds a round early.
            round.faults.bad_payload &= cluster.testnet.leader(cluster.round + 1) != subject
                && cluster.testnet.leader(cluster.round + 2) != subject;
            cluster.play(&round);
        }
        part(&plan.profile, &cluster, subject, &id).case(
            id,
            "One node's part in a random run.",
            rule_set,
            false,
        )
    };
    (0..count).zip(plan.rule_sets.iter().cycle()).filter_map(run).collect()
}

/// Each honest node's part in a counterexample of whole nodes.
pub(crate) fn from_trace(retelling: &Retelling, profile: Profile) -> Result<String, ReplayError> {
    let (trace, rule_sets) = (retelling.trace, retelling.rule_sets::<Rules>()?);
    let is_whole = profile.protocol == "timeouts"
        || trace.model.settings.get("whole_nodes").is_none_or(|on| on == true);
    if trace.model.stage == Stage::Spec || !is_whole {
        return Err(refusal(
            "its model has no whole nodes, as `simulate`, `twins` and the core level of `timeouts` have",
        ));
    }
    let (bounds, rounds): (Bounds, Vec<Round>) =
        (trace.model.typed_settings()?, trace.typed_actions()?);
    let (twins, mut cases) = (trace.model.stage == Stage::Core && bounds.whole_nodes, Vec::new());
    for (rule_set, rules) in &rule_sets {
        let testnet =
            Testnet::new(TestKeys::secp256k1(retelling.seed), bounds, *rules, trace.typed_start()?);
        let (mut cluster, mut violated) = (Cluster::recording(testnet, twins), false);
        let mut spoilers = NodeSet::EMPTY;
        for round in &rounds {
            // A case cannot name the node's own block as rejected. A fast clock builds a round early.
            let leaders = [1, 2].map(|ahead| cluster.testnet.leader(cluster.round + ahead));
            spoilers =
                spoilers | leaders.into_iter().filter(|_| round.faults.bad_payload).collect();
            cluster.play(round);
            violated |= cluster.explain(&trace.property).is_some();
        }
        if !violated && *rule_set == rule_sets[0].0 {
            return Err(other_outcome());
        }
        for subject in (cluster.testnet.honest() - spoilers).iter() {
            let node = names::node(subject);
            let id = format!("{}.{rule_set}", retelling.id(&node));
            let tape = part(&profile, &cluster, subject, &id);
            cases.extend(tape.case(id, &retelling.purpose(&node), rule_set, false));
        }
    }
    retelling.file(&rule_sets, cases)
}

/// Tells a fresh node all that one node of the run was told, a step for each moment.
///
/// # Panics
///
/// If a node of the run does not refine the spec, or the fresh one acts otherwise than the one that
/// was watched: its outputs must not become anyone's standard.
fn part(profile: &Profile, cluster: &Cluster<TestKeys>, subject: Node, id: &str) -> Tape {
    let breach = cluster.explain(REFINEMENT);
    assert!(breach.is_none(), "{id} must pass the refinement check: {breach:?}");
    let heard = cluster.heard.as_deref().unwrap_or_default();
    let mut tape =
        Tape::new(Forge(Testnet::clone(&cluster.testnet)), Some(subject), profile.prefix);
    let (mut root, mut rejected, mut sent) = (None, BTreeSet::new(), BTreeSet::new());
    let mut end_step = |tape: &mut Tape| {
        let messages: Vec<_> =
            tape.outputs().iter().filter_map(|output| tape.message(output)).collect();
        let finalised = tape.outputs().iter().any(|output| matches!(output, Output::Final { .. }));
        sent.extend(messages.iter().map(Message::encode));
        tape.end_step(&(profile.covered_by)(&messages, finalised));
    };
    let own: Vec<_> = heard.iter().filter(|one| one.address == subject).collect();
    for moment in own.chunk_by(|one, next| one.at == next.at) {
        for &Heard { at, ref input, payload, .. } in moment.iter().copied() {
            let Some(input) = input else {
                tape.restart(Some(at + MARGIN_MS), false);
                continue;
            };
            if std::mem::replace(&mut root, payload) != payload {
                tape.give(Input::Payload { root, bytes: Bytes::default() });
            }
            tape.advance_to(at + MARGIN_MS);
            if let machine::Input::Message { from, message } = input {
                let blocks = if let Message::Blocks(blocks) = message { &blocks[..] } else { &[] };
                for block in
                    blocks.iter().filter(|block| block.header().payload_root == BAD_PAYLOAD)
                {
                    if rejected.insert(block.id()) {
                        tape.give(Input::Approval { block: block.id(), verdict: Verdict::Reject });
                    }
                }
                tape.hear(*from, message);
            }
        }
        // A moment in which nothing happens joins the next.
        if !tape.outputs().is_empty() {
            end_step(&mut tape);
        }
    }
    end_step(&mut tape);

    for one in heard.iter().filter(|one| one.address != subject) {
        if let Some(machine::Input::Message { from, message }) = &one.input
            && *from == u32::from(subject)
            && !matches!(message, Message::Blocks(blocks) if blocks.len() != 1)
        {
            assert!(sent.contains(&message.encode()), "{id}: the watched node sent {message:?}");
        }
    }
    let watched = cluster.hosts[usize::from(subject)]
        .as_ref()
        .map(|host| (host.node.head(), host.node.last_final()));
    assert_eq!(watched, Some((tape.driver.node().head(), tape.driver.node().last_final())), "{id}");
    tape
}
