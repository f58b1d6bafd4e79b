use std::collections::HashSet;

use quorate_checker::{
    Checkable, Limits, Model, Narrated,
    Verdict::{self, *},
    check, count_by_equality,
};
use quorate_core::RuleSet;
use quorate_spec::{
    NodeSet,
    timeouts::{
        Action, Beats, Role, Rules, Settings, Start, System,
        guards::{self, Ages},
        property::*,
    },
};

use crate::{judge, verdicts};

const HARDENED: Rules = Rules::HARDENED;

fn faulty(nodes: u8, byzantine: u8, crashed: u8) -> Settings {
    Settings { nodes, byzantine, crashed, ..Settings::default() }
}

/// A short backoff and unstick gap, for fewer states.
fn brief(settings: Settings) -> Settings {
    Settings { backoff_cap: 2, unstick_gap: 3, ..settings }
}

fn system(settings: &Settings, rules: Rules) -> System {
    System::new(settings.clone(), rules, true).unwrap()
}

fn finality(settings: &Settings, rules: Rules) -> Verdict {
    judge(&system(settings, rules), FINALITY_ADVANCES).verdict
}

/// The steps that a stall repeats for ever.
fn stall(model: &System) -> Vec<Action> {
    let run = judge(model, FINALITY_ADVANCES).counterexample.expect("a stall");
    run.actions[run.loop_from.unwrap()..].to_vec()
}

#[test]
fn hardened_holds_with_one_of_four_faulty() {
    for settings in [faulty(4, 1, 0), faulty(4, 0, 1)] {
        assert_eq!(verdicts(&system(&settings, HARDENED)), [Holds; 3], "{settings:?}");
    }
}

/// A short unstick gap could rescue a chain that the real one would not.
#[test]
fn hardened_needs_no_unstick_with_two_of_seven_byzantine() {
    let settings = Settings { reshuffle: true, ..brief(faulty(7, 2, 0)) };
    assert_eq!(finality(&settings, Rules { no_unstick: true, ..HARDENED }), Holds);
}

#[test]
fn by_the_clock_some_lap_has_a_wait_of_one_whatever_the_qc() {
    let is_due = |now, head, highest_qc| {
        guards::is_due_by_clock(Ages { head, carried_qc: None, highest_qc }, now, 4, 8)
    };
    let wait = |now, qc| (0..).find(|&head| is_due(now, head + 1, qc)).unwrap().max(1);
    assert_eq!([0, 3, 4, 8, 12, 15, 16].map(|now| wait(now, 6)), [1, 1, 2, 4, 8, 8, 1]);
    assert!((2..100).all(|qc| (16..20).all(|now| is_due(now, 0, qc))));
    assert!((0..16).all(|now| is_due(now, 0, 5) && !is_due(now, 1, 1)));
}

#[test]
fn a_private_qc_stalls_only_the_launch_rules() {
    let settings = Settings { holders_produce: false, ..faulty(4, 0, 0) };
    for (name, rules) in Rules::PRESETS {
        let expected = if *name == "hf16-launch" { Violated } else { Holds };
        assert_eq!(verdicts(&system(&settings, *rules)), [expected; 3], "{name}");
    }
    let launch = Rules::HF16_LAUNCH;
    assert_eq!(finality(&settings, Rules { no_regossip: false, ..launch }), Holds);
    assert_eq!(finality(&settings, Rules { no_unstick: false, ..launch }), Holds);
    assert_eq!(finality(&settings, Rules { frozen_timeouts: false, ..launch }), Violated);
    assert_eq!(finality(&faulty(4, 0, 0), launch), Holds, "the assumption is needed");
}

#[test]
fn rounds_in_blocks_leave_only_unstick() {
    let in_blocks = |settings| Settings { rounds_in_blocks: true, ..settings };
    for (name, rules) in Rules::PRESETS {
        let without = Rules { no_unstick: true, ..*rules };
        assert_eq!(finality(&faulty(4, 0, 0), without), Holds, "{name}");
        assert_eq!(finality(&in_blocks(faulty(4, 0, 0)), without), Violated, "{name}");
    }
    assert_eq!(finality(&in_blocks(faulty(4, 0, 0)), HARDENED), Holds);
    assert_eq!(finality(&in_blocks(faulty(4, 1, 0)), HARDENED), Violated);
}

#[test]
fn one_of_four_down_stalls_unless_the_producer_votes() {
    for rules in [Rules::DOCUMENTED, HARDENED] {
        for (producer_votes, expected) in [(false, Violated), (true, Holds)] {
            assert_eq!(finality(&faulty(4, 0, 1), Rules { producer_votes, ..rules }), expected);
        }
    }
}

#[test]
fn early_blocks_stall_unless_they_are_held_back() {
    let steps = stall(&system(&faulty(4, 1, 0), Rules { hold_early_blocks: false, ..HARDENED }));
    assert!(steps.iter().any(|step| matches!(step, Action::SendEarly { .. })));
}

#[test]
fn a_leader_drives_the_backoff_unless_it_is_steady() {
    let rules = Rules { steady_backoff: false, ..HARDENED };
    let steps = stall(&system(&faulty(4, 1, 0), rules));
    assert!(steps.iter().any(|step| matches!(step, Action::Propose { .. })));
    assert_eq!(finality(&Settings { backoff_cap: 1, ..faulty(4, 1, 0) }, rules), Holds);
}

#[test]
fn too_few_honest_nodes_are_no_pass() {
    assert_eq!(verdicts(&system(&faulty(4, 1, 1), HARDENED)), [NotApplicable; 3]);
}

#[test]
fn no_two_states_share_a_fingerprint() {
    for (name, rules) in Rules::PRESETS {
        let model = system(&brief(faulty(4, 1, 0)), *rules);
        let outcome = check(&model, |claim| claim.name == USABLE_TC_FORMS, &Limits::default());
        assert_eq!(outcome.states, count_by_equality(&model), "{name}");
    }
    let beats = Beats::new(faulty(4, 1, 0), HARDENED, None).unwrap();
    assert_eq!(check(&beats, |_| true, &Limits::default()).states, count_by_equality(&beats));
}

#[test]
fn the_reductions_change_no_verdict() {
    let bounds = [
        Settings { quorum: Some(2), ..faulty(3, 1, 0) },
        Settings { quorum: Some(4), holders_produce: false, ..faulty(5, 0, 1) },
    ];
    let no_own_vote = Rules { producer_votes: false, ..HARDENED };
    let mut seen = Vec::new();
    for rules in [HARDENED, no_own_vote, Rules::DOCUMENTED, Rules::HF16_LAUNCH] {
        for bound in &bounds {
            let settings = Settings { backoff_cap: 1, unstick_gap: 3, ..bound.clone() };
            let [reduced, full] = [true, false]
                .map(|reduced| verdicts(&System::new(settings.clone(), rules, reduced).unwrap()));
            assert_eq!(reduced, full, "{rules:?}, {settings:?}");
            seen.extend(full);
        }
    }
    assert!(seen.contains(&Holds) && seen.contains(&Violated));
}

/// The orders of roles in the first lap of a run.
fn laps(model: &System) -> HashSet<Vec<u8>> {
    let role = |schedule: Start| schedule.role(schedule.leader) as u8;
    let mut runs: HashSet<_> =
        model.init_states().into_iter().map(|state| (vec![role(state.schedule)], state)).collect();
    for _ in 1..model.settings.nodes {
        let ticks = |(roles, mut state): (Vec<u8>, <System as Model>::State)| {
            state.led = true;
            let steps = model.next_steps(&state).into_iter();
            steps
                .filter(|(action, _)| matches!(action, Action::Tick { .. }))
                .map(move |(_, next)| ([&roles[..], &[role(next.schedule)]].concat(), next))
        };
        runs = runs.into_iter().flat_map(ticks).collect();
    }
    runs.into_iter().map(|(roles, _)| roles).collect()
}

#[test]
fn every_placement_is_covered() {
    for (reshuffle, reduced) in [(false, false), (false, true), (true, true)] {
        let settings = Settings { reshuffle, ..faulty(6, 2, 1) };
        let laps = laps(&System::new(settings, Rules::DOCUMENTED, reduced).unwrap());
        let count = |lap: &[u8], role| lap.iter().filter(|&&one| one == role as u8).count();
        assert!(
            laps.iter()
                .all(|lap| count(lap, Role::Byzantine) == 2 && count(lap, Role::Crashed) == 1)
        );
        assert_eq!(laps.len(), 15 * 4, "reshuffle: {reshuffle}, reduced: {reduced}");
    }
    let error = System::new(faulty(40, 13, 0), HARDENED, true).unwrap_err();
    assert!(error.message.contains("`reshuffle`"), "{error}");
}

#[test]
fn a_stall_replays_without_reductions_and_tells_its_story() {
    let (settings, rules) = (faulty(4, 1, 0), Rules { steady_backoff: false, ..HARDENED });
    let run = judge(&system(&settings, rules), FINALITY_ADVANCES).counterexample.unwrap();
    let start = System::start_of(&run.start);
    let full = System::starting_from(settings.clone(), rules, start).unwrap();
    assert_eq!(full.init_states(), [run.start]);
    assert_eq!(run.violates(&full, &full.claims()[0].test), Ok(true));

    let states = run.states(&full).unwrap();
    let told = run.actions.iter().zip(states.windows(2));
    let story: String = told.map(|(action, pair)| full.tell(&pair[0], action, &pair[1])).collect();
    assert!(full.introduce(&run.start).contains("Byzantine: A."));
    assert!(story.contains("The network heals.") && story.contains("Byzantine A sends"), "{story}");
    assert_eq!(full.explain(&run.start, FINALITY_ADVANCES), None);
    assert!(full.explain(states.last().unwrap(), FINALITY_ADVANCES).is_some());

    for misfit in [
        Start { leader: 4, ..start },
        Start { byzantine: NodeSet::EMPTY, ..start },
        Start { byzantine: NodeSet::EMPTY.with(4), ..start },
        Start { crashed: start.byzantine, ..start },
    ] {
        assert!(System::starting_from(settings.clone(), rules, misfit).is_none(), "{misfit:?}");
    }
}
