//! Each honest party's part in a counterexample, or a rotation's partners.

use quorate_adapter::commit_reveal::{Function, StorageMode};
use quorate_harness::{
    Configured, ReplayError, SetupError, Stage, Trace,
    commit_reveal::{Action, CommitReveal, Event, Machines, Session, TIMEOUT_MS},
    network::{self, Entry},
};
use quorate_spec::commit_reveal::{self as spec, Role, Rules, State, System};

use super::{
    PREFIX, Test,
    cues::{Cue, Scene},
};
use crate::{Basis, Case, Retelling, authoring, retelling::other_outcome};

/// What a run comes to.
struct Played {
    /// The last draw, or the rotation.
    end: State,
    /// Each honest party's cues.
    parts: Vec<(Role, Vec<Cue>)>,
}

fn of_a_model(trace: &Trace, system: System) -> Result<Played, ReplayError> {
    let is_abstract = trace.model.stage == Stage::Spec;
    let (mut states, actions): (Vec<State>, Vec<Action>) = if is_abstract {
        let run = trace.run_on(&system)?;
        (run.states(&system)?, run.actions.into_iter().map(Action::Step).collect())
    } else {
        let run = trace.run_on(&Machines(system))?;
        let states = run.states(&Machines(system))?;
        (states.iter().map(|state| state.as_ref().clone()).collect(), run.actions)
    };
    let end = states.pop().expect("a run has a start");
    let honest = Role::BOTH.into_iter().filter(|role| end.byzantine != Some(*role));
    let parts = honest.map(|role| (role, cues(role, !is_abstract, &states, &actions))).collect();
    Ok(Played { end, parts })
}

fn of_the_network(trace: &Trace, system: System) -> Result<Played, ReplayError> {
    let run =
        Configured::<CommitReveal>::new(&trace.model)?.recorded(Session::new(system), trace)?;
    let (network, hold) = (run.network(), Cue::Storage(StorageMode::Hold));
    let part = |role: Role| {
        let (mut cues, mut clock) = (vec![hold], None);
        for Entry { at, event } in network.part(role as u8) {
            let waited = clock.replace(*at).map_or(0, |before| at.saturating_sub(before));
            cues.extend((waited > 0).then_some(Cue::Wait(waited as u32)));
            match event {
                &network::Event::Restart { write_lands } => {
                    cues.extend([Cue::Restart { write_lands }, hold]);
                }
                network::Event::Step { input, .. } => match network.world.symbols.event(input) {
                    Event::Wait(_) => {}
                    Event::Written { durable } => {
                        let mode = if durable { StorageMode::Work } else { StorageMode::Fail };
                        cues.extend([Cue::Storage(mode), hold]);
                    }
                    event => cues.push(Cue::Given(event)),
                },
            }
        }
        (role, cues)
    };
    Ok(Played { end: network.world.view().clone(), parts: Role::BOTH.map(part).into() })
}

pub(super) fn vectors(retelling: &Retelling) -> Result<String, ReplayError> {
    let trace = retelling.trace;
    let system = System::new(trace.model.typed_settings()?, trace.model.typed_rules()?)
        .map_err(SetupError::from)?;
    let play = if trace.version == Trace::OF_THE_NETWORK { of_the_network } else { of_a_model };
    let Played { end, parts } = play(trace, system)?;
    if system.settings.rotation {
        return retelling.file(|rules, _| Ok(partners(&system, &end, rules)));
    }
    let part = |(role, cues): &(Role, Vec<Cue>), rules, is_own: bool| {
        let scene = Scene {
            id: role.to_string(),
            purpose: "".into(),
            covers: &[4, 5, 6, 7],
            role: *role,
            nonces: system.settings.nonces,
            seed: retelling.seed,
            cues: cues.clone(),
        };
        if is_own {
            let sent = scene.sends(rules);
            let is_alike = end[*role].sent.iter().all(|message| sent.contains(message));
            is_alike.then_some(()).ok_or_else(other_outcome)?;
        }
        Ok((format!("the {role}"), scene.part(rules)))
    };
    retelling.file(|rules, is_own| parts.iter().map(|one| part(one, rules, is_own)).collect())
}

fn partners(system: &System, end: &State, rules: Rules) -> Vec<(String, Case<Test>)> {
    let (hosts, shift, host) = (system.settings.nodes.into(), end.shift.into(), end.host.into());
    let calls = (1..=end.partners.len() as u64)
        .map(|cycle| (cycle, Function::Partner { hosts, shift, host, cycle }));
    let calls = authoring::group(Basis::OwnChoice, &[12, 13], "", calls);
    let (under, test) =
        (vec![(String::new(), rules)], |call, expect| Test::Function { call, expect });
    let cases = authoring::call_cases(calls, &under, PREFIX, Function::call, test).into_iter();
    cases.zip(1..).map(|(case, cycle)| (format!("cycle {cycle}"), case)).collect()
}

/// With `slow_writes`, each write is held until the run ends it.
fn cues(own: Role, slow_writes: bool, states: &[State], actions: &[Action]) -> Vec<Cue> {
    let hold = || slow_writes.then_some(Cue::Storage(StorageMode::Hold));
    let (mut cues, mut draw) = (Vec::from_iter(hold()), 1);
    for (state, action) in states.iter().zip(actions) {
        let (role, cue) = match *action {
            Action::Step(spec::Action::Begin(role)) => {
                (role, Cue::Given(Event::Begin { draw, secret: state[role].fresh(role).number }))
            }
            Action::Step(spec::Action::Receive(role, message)) => {
                (role, Cue::Given(Event::Hear { draw, message }))
            }
            Action::Stray(role, message) => {
                (role, Cue::Given(Event::Stray { message, ahead: false }))
            }
            Action::Step(spec::Action::Expire(role)) => (role, Cue::Wait(TIMEOUT_MS)),
            Action::Step(spec::Action::Restart(role)) => {
                (role, Cue::Restart { write_lands: false })
            }
            Action::RestartWritten(role) => (role, Cue::Restart { write_lands: true }),
            Action::Written(role) => (role, Cue::Storage(StorageMode::Work)),
            Action::WriteFails(role) => (role, Cue::Storage(StorageMode::Fail)),
            Action::NextDraw => {
                draw += 1;
                continue;
            }
            Action::Step(_) => continue,
        };
        if role == own {
            cues.push(cue);
            cues.extend(hold().filter(|_| matches!(cue, Cue::Restart { .. } | Cue::Storage(_))));
        }
    }
    cues
}
