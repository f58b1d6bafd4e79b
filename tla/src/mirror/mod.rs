//! The comparison of a Rust model with its twin.

mod difference;
mod graphs;
mod perturbed;
mod predicates;
mod remembering;
mod report;
mod sampled;
mod walk;

pub use difference::{Difference, Field};
use quorate_checker::{Judgement, Kind, Limits, Verdict, check};
use quorate_core::RuleSet;
pub use report::{Comparison, Mirror, Verdicts};

use self::{predicates::Predicates, remembering::Remembering, walk::Walk};
use crate::{Bound, Checked, Engine, Error, Graph, Mirrored, Query, export, export_model};

/// Compares the two sides under every preset, at every bound. `on_progress` gets each comparison
/// as it ends.
pub fn mirror_model<M: Mirrored>(
    engine: &dyn Engine,
    mut on_progress: impl FnMut(&Comparison),
) -> Result<Mirror, Error> {
    let engine = &Remembering::new(engine);
    let (mut comparisons, mut gaps) = (Vec::new(), Vec::new());
    for &(name, rules) in M::Rules::PRESETS.iter().filter(|(_, rules)| M::is_under(*rules)) {
        let first = comparisons.len();
        let (whole, large) = (M::bounds(rules)?, M::large_bounds(rules)?);
        let whole = whole.iter().map(|bound| compare(name, bound, engine));
        for comparison in whole.chain(large.iter().map(|bound| compare_sample(name, bound, engine)))
        {
            let comparison = comparison?;
            on_progress(&comparison);
            comparisons.push(comparison);
        }
        let mut actions = M::ACTIONS.to_vec();
        actions.retain(|action| !M::rules_out(rules, action));
        let is_excluded = |property: &str| M::excludes(rules, property);
        gaps.extend(report::gaps(name, &actions, is_excluded, &comparisons[first..]));
    }
    Ok(Mirror { protocol: M::PROTOCOL, engine: engine.name(), comparisons, gaps })
}

/// Compares the two sides at one bound, up to the first difference. `rules` is only a label.
pub fn compare<M: Mirrored>(
    rules: &'static str,
    Bound { name, model }: &Bound<M>,
    engine: &dyn Engine,
) -> Result<Comparison, Error> {
    let walk = Walk::new(model);
    let mut comparison = summarise(rules, name, &walk)?;
    comparison.difference = first_difference(&walk, engine, &mut comparison)?;
    Ok(comparison)
}

/// Compares the predicates in a sample of the reachable states, and every step out of them.
pub fn compare_sample<M: Mirrored>(
    rules: &'static str,
    Bound { name, model }: &Bound<M>,
    engine: &dyn Engine,
) -> Result<Comparison, Error> {
    let sample = sampled::states(model);
    let values: Vec<_> = sample.iter().map(|state| model.variables(state)).collect();
    let walk = Walk::out_of(model, sample, values.len());
    let (variables, predicates) = (walk.variable_names(), Predicates::of(model));
    // A search in breadth takes every step out of the sample before it finds anything further.
    let graph = engine.explore(&Query {
        files: &export::starting_in(model, &variables, &values.iter().collect::<Vec<_>>(), "Next")?,
        variables: &variables,
        predicates: &predicates.names(),
        max_states: walk.visits.len(),
    })?;
    let difference = graphs::difference(&walk, &graph, &predicates);
    Ok(Comparison { sampled: true, difference, ..summarise(rules, name, &walk)? })
}

fn summarise<M: Mirrored>(
    rules: &'static str,
    bound: &'static str,
    walk: &Walk<'_, M>,
) -> Result<Comparison, Error> {
    let constants = walk.model.constants()?.into_iter();
    Ok(Comparison {
        rules,
        bound,
        sampled: false,
        constants: constants.map(|(name, value)| (name, value.to_string())).collect(),
        states: walk.expanded,
        edges: walk.visits.iter().map(|visit| visit.steps.len()).sum(),
        actions: walk.action_counts(),
        perturbed_states: 0,
        properties: Vec::new(),
        difference: None,
    })
}

fn first_difference<M: Mirrored>(
    walk: &Walk<'_, M>,
    engine: &dyn Engine,
    comparison: &mut Comparison,
) -> Result<Option<Difference>, Error> {
    let model = walk.model;
    let predicates = Predicates::of(model);
    let (variables, names) = (walk.variable_names(), predicates.names());
    let explore = |files, max_states| {
        engine.explore(&Query { files, variables: &variables, predicates: &names, max_states })
    };

    let files = export::unchecked(model)?;
    let reachable = explore(&files, walk.visits.len())?;
    if let Some(difference) = graphs::difference(walk, &reachable, &predicates) {
        return Ok(Some(difference));
    }

    let perturbed = perturbed::sample(walk, &predicates);
    let mut truths = reachable.truths.clone();
    if !perturbed.is_empty() {
        let states: Vec<_> = perturbed.keys().collect();
        let files = export::starting_in(model, &variables, &states, "Idle")?;
        let evaluated = explore(&files, perturbed.len())?;
        if let Some(difference) = perturbed::difference(walk, &perturbed, &evaluated, &predicates) {
            return Ok(Some(difference));
        }
        comparison.perturbed_states = perturbed.len();
        truths.extend(evaluated.truths);
    }

    let mut difference = None;
    for judgement in check(model, |_| true, &Limits::default()).judgements {
        let columns = predicates.columns(judgement.name);
        let tla = tla_verdict(model, &judgement, &columns, &reachable, engine)?;
        let takes = |column: usize, value| truths.iter().any(|row| row[column] == value);
        comparison.properties.push(Verdicts {
            name: judgement.name,
            kind: judgement.kind,
            rust: judgement.verdict,
            tla,
            seen_both_ways: columns
                .iter()
                .all(|&column| takes(column, true) && takes(column, false)),
        });
        if (judgement.verdict == Verdict::Violated) != (tla == Verdict::Violated) {
            difference.get_or_insert_with(|| Difference::in_verdict(model, &judgement, tla));
        }
    }
    Ok(difference)
}

/// An invariant's verdict follows from the engine's value for it in every reachable state. One
/// search thus decides them all, where a checker would stop at the first violation.
fn tla_verdict<M: Mirrored>(
    model: &M,
    judgement: &Judgement<M>,
    columns: &[usize],
    reachable: &Graph,
    engine: &dyn Engine,
) -> Result<Verdict, Error> {
    let holds = match judgement.kind {
        Kind::Safety => reachable.truths.iter().all(|row| columns.iter().all(|&at| row[at])),
        Kind::Liveness => match engine.check(&export_model(model, Some(judgement.name))?)? {
            Checked::Violated => false,
            Checked::Holds { states } if states == reachable.states.len() as u64 => true,
            Checked::Holds { states } => {
                let (name, all) = (judgement.name, reachable.states.len());
                let message = format!("it passed `{name}` on {states} states, not {all}");
                return Err(Error::Engine { engine: engine.name(), message });
            }
        },
    };
    Ok(if holds { Verdict::Holds } else { Verdict::Violated })
}
