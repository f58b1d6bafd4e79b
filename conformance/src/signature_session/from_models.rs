//! Step sequences that come from runs of the checked core-level model.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ahash::HashSet;
use quorate_checker::{Limits, Model};
use quorate_harness::{
    Choice, Method, Protocol, SetupError, Spelling, Stage,
    signature_session::{CoreModel, Event, Script, SignatureSession, Step, committee, findings},
};
use quorate_spec::{
    NodeSet, names,
    signature_session::{Committee, Roles},
};

use super::{
    Plan,
    from_trace::parts,
    sequence::{Determinism, Sequence, is_determined},
    staging::{advanced, staged},
};

/// How many transitions a search of one scenario looks at, times the square of its nodes. It is
/// for nodes that hold up to [`USUAL_BLOCKS`], and larger nodes get fewer.
const EFFORT: usize = 6_000_000;
const USUAL_BLOCKS: usize = 4;
/// How many runs to keep for one kind of transition. Some cannot be staged from outside.
const RUNS_PER_KIND: usize = 4;

/// A kind of transition: the name of a step, and an event that it causes.
type Kind = (String, u8);

/// For each kind of transition that a model has, a short sequence that takes it.
pub(super) fn transitions(plan: &Plan) -> Vec<Sequence> {
    // A large set has too many runs to reach every kind, so the default one supplies the rest.
    let defaults = Choice::default()
        .instances(&SignatureSession, Stage::Core)
        .expect("the defaults are valid");
    let defaults = defaults
        .iter()
        .flat_map(committee)
        .filter(|default| plan.scenarios.iter().all(|own| own.settings != default.settings));
    let scenarios: Vec<_> = plan.scenarios.iter().cloned().chain(defaults).collect();
    let mut found = Vec::new();
    for (rule_set, rules) in &plan.rule_sets {
        let mut covered = BTreeSet::new();
        for scenario in &scenarios {
            let mut committee = scenario.clone();
            committee.rules = *rules;
            // The order in which tasks get scarce permits is free, so those have cases of their own.
            committee.settings.permits =
                committee.settings.permits.max(committee.settings.nodes - 1);
            for (kind, runs) in shortest_runs(&committee) {
                let event = Event::ALL[usize::from(kind.1)];
                let stage =
                    |run: &Vec<Step>| staged(plan.keys, &committee, 0, run, |one| one.saw(event));
                if let Some(script) =
                    runs.iter().filter(|_| !covered.contains(&kind)).find_map(stage)
                {
                    covered.insert(kind.clone());
                    found.push((kind, rule_set, script, committee.clone()));
                }
            }
        }
    }

    // The longest go first, and make those that they contain needless.
    found.sort_by_key(|(_, _, script, _)| std::cmp::Reverse(script.steps.len()));
    let mut chosen: Vec<(Script, Sequence)> = Vec::new();
    let mut names = BTreeMap::<String, u32>::new();
    for ((step, event), rule_set, script, committee) in found {
        let contains = |(longer, _): &(Script, Sequence)| {
            longer.steps.starts_with(&script.steps) && is_determined(longer, committee.rules, false)
        };
        if !chosen.iter().any(contains) {
            let event = Event::ALL[usize::from(event)];
            let name = format!("{}-on-{}", kebab(&format!("{event:?}")), kebab(&step));
            let count = names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            let id =
                if *count == 1 { format!("model/{name}") } else { format!("model/{name}-{count}") };
            let purpose = format!(
                "A shortest run in which, under {rule_set}, {}; then probes.",
                event.meaning()
            );
            let sequence = Sequence::new(id, purpose, probed(script.clone(), &committee));
            chosen.push((script, sequence));
        }
    }
    chosen.sort_by(|(_, one), (_, other)| one.id.cmp(&other.id));
    chosen.into_iter().map(|(_, sequence)| sequence).collect()
}

fn kebab(camel: &str) -> String {
    let words = camel.chars().flat_map(|letter| {
        letter.is_uppercase().then_some('-').into_iter().chain(letter.to_lowercase())
    });
    words.skip(1).collect()
}

/// Breadth-first, as node 0 sees them.
fn shortest_runs(committee: &Committee) -> BTreeMap<Kind, Vec<Vec<Step>>> {
    let settings = &committee.settings;
    let (honest, running) =
        (NodeSet::first(settings.honest()), NodeSet::first(settings.nodes - settings.crashed));
    let roles = Roles {
        byzantine: running - honest,
        crashed: committee.everyone() - running,
        observers: NodeSet::first(1),
        focus: None,
    };
    let model = CoreModel::starting_from(committee.clone(), vec![roles], true);
    let mut queue: VecDeque<_> =
        model.init_states().into_iter().map(|state| (state, Vec::new())).collect();
    let (mut seen, mut kinds_seen) = (HashSet::default(), HashSet::default());
    let mut runs = BTreeMap::<Kind, Vec<Vec<Step>>>::new();
    let blocks = usize::from(settings.heights) * usize::from(settings.sessions)
        + usize::from(settings.cache_slots.max(settings.keep));
    let budget = EFFORT / usize::from(settings.nodes).pow(2) / blocks.div_ceil(USUAL_BLOCKS);
    let mut effort = budget;
    while let Some((state, run)) = queue.pop_front().filter(|_| effort > 0) {
        let mut actions = Vec::new();
        model.actions(&state, &mut actions);
        for action in actions.into_iter().take(budget) {
            let Some(next) = model.next_state(&state, action) else { continue };
            effort = effort.saturating_sub(1);
            let own = model.resolve(&state, &action).filter(|_| action.node == 0);
            let run = || run.iter().copied().chain(own).collect::<Vec<Step>>();
            let marks = model.marks(&state, &action);
            // Runs that differ in what else happens in their last step are the likeliest to differ
            // in whether they can be staged.
            if let Some(step) =
                own.filter(|step| kinds_seen.insert((std::mem::discriminant(step), marks)))
            {
                let name =
                    serde_json::json!(step)["action"].as_str().unwrap_or_default().to_owned();
                for event in Event::among(marks).filter(|event| !event.rules().is_empty()) {
                    let known = runs.entry((name.clone(), event as u8)).or_default();
                    known.extend((known.len() < RUNS_PER_KIND).then(run));
                }
            }
            if seen.insert(next.clone()) {
                queue.push_back((next, run()));
            }
        }
    }
    runs
}

/// Adds inputs whose outputs reveal the node's state: a bad signature tells a slot, an open
/// record, a closed one and no place apart, and passing time shows which tasks still run.
fn probed(script: Script, committee: &Committee) -> Script {
    let settings = &committee.settings;
    let mut probed = script.clone();
    for (session, height) in settings
        .session_range()
        .flat_map(|one| settings.height_range().map(move |height| (one, height)))
    {
        probed = probed.session(session).push_spelled(
            settings.nodes - 1,
            height.into(),
            1,
            Spelling::Broken,
        );
    }
    let node = Determinism::after(&probed, committee.rules);
    let config = script.node.config;
    let probed = advanced(probed, &node, config.timeout_ms + config.backoff_max_ms);
    if is_determined(&probed, committee.rules, false) { probed } else { script }
}

/// Every finding's script, or each honest node's part in its counterexample.
pub(super) fn findings(plan: &Plan) -> Result<Vec<Sequence>, SetupError> {
    let mut sequences = Vec::new();
    for finding in SignatureSession.findings() {
        let (Method::Searched { .. }, Some(rules)) = (&finding.method, finding.shows_under.first())
        else {
            continue;
        };
        let trace = finding.trial(&SignatureSession, rules, None, &Limits::default())?.trace;
        let parts = parts(plan.keys, &trace.expect("the finding is listed as showing"));
        for (node, script) in
            parts.expect("a finding's trace reaches the same outcome with real keys")
        {
            let id = format!("finding/{}-{}", finding.id, names::node(node).to_lowercase());
            sequences.push(Sequence::new(
                id,
                format!("Node {}'s part in: {}", names::node(node), finding.fault),
                script,
            ));
        }
    }
    let scripted = findings::scripted().into_iter().map(|finding| {
        // The finding's script is for the default configuration, whose permits may be scarce.
        let mut script = finding.script;
        script.node.config.permits = NodeSet::CAPACITY.into();
        Sequence::new(format!("finding/{}", finding.id), finding.fault, script)
    });
    Ok(sequences.into_iter().chain(scripted).collect())
}
