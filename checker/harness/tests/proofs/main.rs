//! The proofs' steps and invariants, evaluated on what real nodes do in simulated runs. Each thing
//! that an honest node signs or accepts must be a step of the proof.

mod height_sync;
mod signature_session;
mod spine;
mod two_chain;

use quorate_harness::{
    Choice, Configured, Descriptor, Protocol, Stage,
    network::{Run, World},
};
use quorate_prover::{Execution, Interpretation};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

/// At most so many rounds of the default simulation, with these settings and these switches off.
fn simulated<D: Descriptor + Protocol>(
    protocol: D,
    settings: Value,
    off: &[&str],
    seed: u64,
    rounds: usize,
) -> Run<D::World> {
    let switches = off.iter().map(|name| (name.to_string(), false)).collect();
    let choice = Choice {
        settings: serde_json::from_value(settings).unwrap(),
        switches,
        ..Choice::default()
    };
    let instance = choice.instances(&protocol, Stage::Simulation).unwrap().remove(0);
    let model = Configured::<D>::new(&instance).unwrap();
    let roles = quorate_harness::network::draw_roles(
        &D::census(&model),
        &mut ChaCha8Rng::seed_from_u64(seed),
    );
    let run = Run::seeded(D::world(&model, roles).unwrap(), model.conduct, seed);
    let mut run = run.judging(D::World::PROGRESS, None).recording();
    (0..rounds).all(|_| run.play_round());
    run
}

/// The sets of at least `size` among four nodes, as bits.
fn sets_of(size: u32) -> Vec<usize> {
    (0..16_usize).filter(|set| set.count_ones() >= size).collect()
}

/// A step that the proof must have.
fn must(
    execution: &mut Execution<impl Interpretation>,
    step: &str,
    given: &[(&str, usize)],
) -> Result<(), String> {
    execution
        .take(step, given)?
        .then_some(())
        .ok_or(format!("the proof has no step `{step}` with {given:?}"))
}

/// The one value that a relation has for a node.
fn value_of(execution: &Execution<impl Interpretation>, relation: &str, node: usize) -> usize {
    execution.rows(relation).find(|row| row[0] == node).unwrap()[1]
}

fn has(execution: &Execution<impl Interpretation>, relation: &str, row: &[usize]) -> bool {
    execution.rows(relation).any(|own| own == row)
}
