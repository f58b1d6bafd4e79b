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
    Basis, Case, Recipe, Retelling,
    authoring::{RuleSets, rule_ids, without_mends},
    parts::variants,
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

fn part(covers: &[u8], rules: Rules, actor: &mut Actor) -> Case<Test> {
    if rules.one_hash {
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
    assert_eq!(actor.fault(), None, "a vector must pass the refinement check");
    let transcript = actor.transcript.take().expect("real keys leave a transcript");
    let is_host = transcript.node.secret.is_some();
    let is_needed = |(_, rules): &(_, &[u8])| covers.iter().any(|rule| rules.contains(rule));
    let optional = CAPABILITIES.into_iter().filter(is_needed).map(|(name, _)| name);
    let needs: Vec<_> =
        [if is_host { "host" } else { "courier" }].into_iter().chain(optional).collect();
    // Which of several tips a courier carries is our choice, and so is much of what is optional.
    let is_sourced = needs == ["host"] && is_unmended(&transcript, rules);
    let covers = rule_ids(PREFIX, covers.iter().copied());
    Case {
        needs: needs.into_iter().map(String::from).collect(),
        basis: if is_sourced { Basis::Source } else { Basis::OwnChoice },
        ..Case::of_inputs(transcript.node, transcript.steps, covers)
    }
}

/// The host's part, and an honest courier's, in the run that `next` picks on real machines.
fn parts(
    (keys, settings): (&Keys, Settings),
    rules: Rules,
    next: impl Fn(usize, &[Action]) -> Option<Action>,
) -> Vec<Case<Test>> {
    let system = System::new(settings, rules, false).expect("the settings have been checked");
    let machines = Machines::new(system, keys.clone());
    let mut state = machines.init_states().remove(0);
    for step in 0.. {
        let mut enabled = Vec::new();
        machines.actions(&state, &mut enabled);
        let Some(action) = next(step, &enabled) else { break };
        state = machines.next_state(&state, action).expect("every action can be taken");
    }
    let asked = |(actor, covers): (&Actor, &[u8])| {
        let mut actor = actor.clone();
        (1..=settings.heights.into()).for_each(|height| _ = actor.ask(height));
        part(covers, rules, &mut actor)
    };
    let honest = if settings.byzantine_courier { 1 } else { 2 };
    state.actors().into_iter().zip(MODELLED).take(honest).map(asked).collect()
}

/// Those parts under each rule set.
fn run_cases(
    (id, purpose): (&str, &str),
    model: (&Keys, Settings),
    rule_sets: &RuleSets<Rules>,
    next: impl Fn(usize, &[Action]) -> Option<Action>,
) -> Vec<Case<Test>> {
    let played = |(_, rules): &(_, Rules)| parts(model, *rules, &next).into_iter();
    let mut runs: Vec<_> = rule_sets.iter().map(played).collect();
    let of_party = |letter| {
        let mut runs = runs.iter_mut();
        variants((&format!("{id}-{letter}"), purpose), rule_sets, |_| runs.next()?.next())
    };
    ['h', 'c'].into_iter().flat_map(of_party).collect()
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
        let id = format!("{folder}/{}", scene.id);
        cases.extend(variants((&id, scene.purpose), rule_sets, |rules| {
            let (is_true, mut script) = scene.play(keys.clone(), rules);
            let denial = (!is_true).then(|| format!("Not so under these rules: {}", scene.purpose));
            let part = part(scene.covers, rules, script.actor(scene.subject));
            Some(Case { purpose: denial.unwrap_or_default(), ..part })
        }));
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
        let next = |step, _: &[_]| actions.get(step).copied();
        cases.extend(run_cases((&id, &purpose), (keys, settings), rule_sets, next));
    }

    for (walk, instance) in (0..recipe.random).zip(instances.iter().cycle()) {
        let settings = Settings { moves: u8::MAX, rounds: 3, ..instance.typed_settings()? };
        let named = (&*format!("random/{walk}"), "A random walk of the core-level model.");
        cases.extend(run_cases(named, (keys, settings), rule_sets, |step, enabled| {
            let mut random = ChaCha8Rng::seed_from_u64(recipe.seed);
            random.set_stream(u64::from(walk) << 8 | step as u64);
            pick(enabled, &mut random).filter(|_| step < WALK)
        }));
    }
    Ok(cases)
}

pub(super) fn from_trace(retelling: &Retelling) -> Result<String, ReplayError> {
    let trace = retelling.trace;
    if trace.model.stage == Stage::Simulation {
        return Err(refusal(
            "an adapter's oracle and signer cannot be slow, as a simulation's are; use a trace of `check`",
        ));
    }
    // The abstract model has no bound on the Byzantine messages.
    let settings = Settings { moves: u8::MAX, ..trace.model.typed_settings()? };
    let (keys, actions): (_, Vec<Action>) = (Keys::real(retelling.seed), trace.typed_actions()?);
    let machines = Machines::new(
        System::new(settings, trace.model.typed_rules()?, false).map_err(SetupError::from)?,
        keys.clone(),
    );
    let start = machines.init_states().remove(0);
    let end = actions.iter().try_fold(start, |state, action| machines.next_state(&state, *action));
    end.and_then(|end| machines.explain(&end, &trace.property)).ok_or_else(other_outcome)?;
    retelling.file(|rules, _| {
        let parts = parts((&keys, settings), rules, |step, _| actions.get(step).copied());
        Ok(["the host", "the courier"].map(String::from).into_iter().zip(parts).collect())
    })
}
