//! The step sequences: one party's part in a scene, a counterexample or a walk of the model.

use std::mem::discriminant;

use quorate_adapter::height_sync::{Input, Node};
use quorate_checker::{Limits, Model, Narrated};
use quorate_core::{RuleSet, height_sync::Rules};
use quorate_harness::{
    Instance, Method, Protocol, ReplayError, SetupError, Stage,
    height_sync::{
        Actor, HeightSync, Keys, Machines, Transcript,
        scripts::{self, FAULTS},
    },
};
use quorate_spec::height_sync::{Action, Settings, System};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use super::{PREFIX, Test};
use crate::{
    Basis, Case, Recipe, Retelling, Step,
    authoring::{RuleSets, rule_ids, without_mends},
    format::add_variants,
    retelling::{other_outcome, refusal},
};

const WALK: usize = 14;
/// What a model's host and courier exercise.
const MODELLED: [&[u8]; 2] = [&[10, 13, 14, 16, 17, 24, 25], &[21, 22, 25, 32, 33, 34]];

/// What upstream's code lacks, each with the rules that need it.
const CAPABILITIES: [(&str, &[u8]); 2] = [("proofs", &[15, 20, 26, 30]), ("heartbeat", &[31])];

/// Whether a node without the project's mends does the same.
fn is_unmended(Transcript { node, steps }: &Transcript, rules: Rules) -> bool {
    let mut node =
        Node::new(node.clone(), without_mends(rules)).expect("the configuration is valid");
    steps.iter().all(|(input, seen)| node.take(input.clone()).as_ref() == Ok(seen))
}

fn case(
    id: &str,
    purpose: &str,
    covers: &[u8],
    rule_set: &(String, Rules),
    actor: &mut Actor,
) -> Case<Test> {
    if rule_set.1.one_hash {
        actor.query(Input::ConfirmedBlock);
    }
    // A courier takes a tip in silence, and only its observed height shows that it has.
    if actor
        .transcript
        .as_ref()
        .is_some_and(|so_far| so_far.steps.iter().all(|(_, seen)| seen.is_empty()))
    {
        actor.query(Input::ObservedHeight);
    }
    assert_eq!(actor.fault(), None, "{id} must pass the refinement check");
    let transcript = actor.transcript.take().expect("real keys leave a transcript");
    let is_host = transcript.node.secret.is_some();
    let is_needed = |(_, rules): &(_, &[u8])| covers.iter().any(|rule| rules.contains(rule));
    let optional = CAPABILITIES.into_iter().filter(is_needed).map(|(name, _)| name);
    let needs: Vec<_> =
        [if is_host { "host" } else { "courier" }].into_iter().chain(optional).collect();
    // Which of several tips a courier carries is our choice, and so is much of what is optional.
    let is_sourced = needs == ["host"] && is_unmended(&transcript, rule_set.1);
    let covers = rule_ids(PREFIX, covers.iter().copied());
    let step = |(input, expect)| Step { inputs: vec![input], expect, covers: covers.clone() };
    let steps = transcript.steps.into_iter().map(step).collect();
    Case {
        id: id.into(),
        purpose: purpose.into(),
        rule_sets: vec![rule_set.0.clone()],
        needs: needs.into_iter().map(String::from).collect(),
        basis: if is_sourced { Basis::Source } else { Basis::OwnChoice },
        test: Test::Steps { node: transcript.node, steps },
        covers,
    }
}

/// Adds each honest party's part in the run that `next` picks on real machines.
fn add_run(
    cases: &mut Vec<Case<Test>>,
    (id, purpose): (&str, &str),
    (keys, settings): (&Keys, Settings),
    rule_sets: &RuleSets<Rules>,
    next: impl Fn(usize, &[Action]) -> Option<Action>,
) -> Result<(), SetupError> {
    let mut parts = [Vec::new(), Vec::new()];
    for rule_set in rule_sets {
        let machines = Machines::new(System::new(settings, rule_set.1, false)?, keys.clone());
        let mut state = machines.init_states().remove(0);
        for step in 0.. {
            let mut enabled = Vec::new();
            machines.actions(&state, &mut enabled);
            let Some(action) = next(step, &enabled) else { break };
            state = machines.next_state(&state, action).expect("every action can be taken");
        }
        let honest = if settings.byzantine_courier { 1 } else { 2 };
        for (party, actor) in state.actors().into_iter().enumerate().take(honest) {
            let id = format!("{id}-{}", ['h', 'c'][party]);
            let mut actor = actor.clone();
            for height in 1..=settings.heights.into() {
                actor.ask(height);
            }
            parts[party].push(case(&id, purpose, MODELLED[party], rule_set, &mut actor));
        }
    }
    parts.into_iter().for_each(|variants| add_variants(cases, variants));
    Ok(())
}

/// By kind first, or the many Byzantine sections would be all that a walk takes. Half of those
/// that it does take are signed.
fn pick(enabled: &[Action], random: &mut ChaCha8Rng) -> Option<Action> {
    let kind = |action: &Action| {
        (
            discriminant(action),
            matches!(action, Action::Forge(one) | Action::Lie(one) if one.signed),
        )
    };
    let mut kinds = Vec::new();
    for kind in enabled.iter().map(kind) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    let chosen = kinds.choose(random)?;
    enabled
        .iter()
        .filter(|action| kind(action) == *chosen)
        .collect::<Vec<_>>()
        .choose(random)
        .map(|one| **one)
}

pub(super) fn all(
    recipe: &Recipe,
    keys: &Keys,
    instances: &[Instance],
    rule_sets: &RuleSets<Rules>,
) -> Result<Vec<Case<Test>>, SetupError> {
    let mut cases = Vec::new();
    let faults = FAULTS.iter().map(|fault| ("finding", &fault.scene));
    for (folder, scene) in faults.chain(scripts::catalogue().map(|scene| ("edge", scene))) {
        let under = |rule_set: &(String, Rules)| {
            let (id, (is_true, mut script)) =
                (format!("{folder}/{}", scene.id), scene.play(keys.clone(), rule_set.1));
            let purpose = format!(
                "{}{}",
                if is_true { "" } else { "Not so under these rules: " },
                scene.purpose
            );
            case(&id, &purpose, scene.covers, rule_set, script.actor(scene.subject))
        };
        add_variants(&mut cases, rule_sets.iter().map(under));
    }

    for finding in HeightSync.findings() {
        let Method::Searched { .. } = finding.method else { continue };
        let (rules, change) = match finding.shows_under.first() {
            Some(faulty) => (*faulty, None),
            None => (Rules::PRESETS[0].0, finding.mend.map(|(switch, on)| (switch, !on))),
        };
        let trial = finding.trial(&HeightSync, rules, change, &Limits::default())?;
        let trace = trial.trace.expect("a test checks that each finding shows");
        let actions: Vec<Action> = trace.typed_actions().expect("the search wrote them");
        let (id, settings) = (format!("finding/{}", finding.id), trial.instance.typed_settings()?);
        let purpose = format!("The run in which, without the mend: {}", finding.fault);
        add_run(&mut cases, (&id, &purpose), (keys, settings), rule_sets, |step, _| {
            actions.get(step).copied()
        })?;
    }

    for (walk, instance) in (0..recipe.random).zip(instances.iter().cycle()) {
        let settings = Settings { moves: u8::MAX, rounds: 3, ..instance.typed_settings()? };
        let named = (&*format!("random/{walk}"), "A random walk of the core-level model.");
        add_run(&mut cases, named, (keys, settings), rule_sets, |step, enabled| {
            let mut random = ChaCha8Rng::seed_from_u64(recipe.seed);
            random.set_stream(u64::from(walk) << 8 | step as u64);
            pick(enabled, &mut random).filter(|_| step < WALK)
        })?;
    }
    Ok(cases)
}

pub(super) fn from_trace(retelling: &Retelling) -> Result<String, ReplayError> {
    let (trace, rule_sets) = (retelling.trace, retelling.rule_sets::<Rules>()?);
    if trace.model.stage == Stage::Simulation {
        return Err(refusal("a simulation's sessions have no transcript; use a trace of `check`"));
    }
    // The abstract model has no bound on the Byzantine messages.
    let settings = Settings { moves: u8::MAX, ..trace.model.typed_settings()? };
    let (keys, actions): (_, Vec<Action>) = (Keys::real(retelling.seed), trace.typed_actions()?);
    let machines = Machines::new(
        System::new(settings, rule_sets[0].1, false).map_err(SetupError::from)?,
        keys.clone(),
    );
    let start = machines.init_states().remove(0);
    let end = actions.iter().try_fold(start, |state, action| machines.next_state(&state, *action));
    end.and_then(|end| machines.explain(&end, &trace.property)).ok_or_else(other_outcome)?;
    let (id, purpose, mut cases) =
        (retelling.id("party"), retelling.purpose("a party"), Vec::new());
    add_run(&mut cases, (&id, &purpose), (&keys, settings), &rule_sets, |step, _| {
        actions.get(step).copied()
    })?;
    retelling.file(&rule_sets, cases)
}
