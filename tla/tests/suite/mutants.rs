//! Faults on either side make the mirror fail, and say where.

use quorate_spec::signature_session::Action;
use quorate_tla::{Difference, Engine, Field, compare};

use crate::{
    altered::{Altered, Fault},
    embedded::Embedded,
    support::{Edited, bound},
};

on_both_engines!(
    a_changed_guard_in_tla_shows_with_its_shortest_path,
    a_guard_that_leaves_no_end_of_states_shows,
    a_changed_effect_shows_with_its_field,
    a_dropped_action_shows,
    a_weakened_invariant_shows_although_it_holds,
);

fn in_tla(engine: &dyn Engine, at: &str, old: &str, new: &str) -> Difference {
    under("hardened", engine, at, old, new)
}

fn under(rules: &'static str, engine: &dyn Engine, at: &str, old: &str, new: &str) -> Difference {
    let comparison = compare(rules, &bound(rules, at), &Edited { engine, old, new });
    comparison.unwrap().difference.unwrap_or_else(|| panic!("`{old}` to `{new}` goes unnoticed"))
}

fn in_rust(at: &str, fault: Fault) -> Option<Difference> {
    let altered = Altered::bound(bound("hardened", at), fault);
    compare("hardened", &altered, &Embedded).unwrap().difference
}

fn field(name: &str, rust: &str, tla: &str) -> Field {
    Field { name: name.into(), rust: Some(rust.into()), tla: Some(tla.into()) }
}

fn a_changed_guard_in_tla_shows_with_its_shortest_path(engine: &dyn Engine) {
    let found = in_tla(engine, "restarts", "    /\\ MaySign(at, candidate)\n", "");
    assert_eq!(found.summary, "only TLA+ takes this `Sign` step");
    let [signs, restarts] = &found.path[..] else { panic!("{found}") };
    assert!(signs.contains(" signs ") && restarts.contains(" restarts"), "{found}");
    assert!(found.fields.iter().any(|field| field.name.starts_with("signed[1][")), "{found}");
}

fn a_guard_that_leaves_no_end_of_states_shows(engine: &dyn Engine) {
    let found = in_tla(engine, "restarts", "    /\\ restarts < MaxRestarts\n", "");
    assert_eq!(found.path.len(), 1, "{found}");
    assert_eq!(found.fields, [field("restarts", "1", "2")]);
}

fn a_changed_effect_shows_with_its_field(engine: &dyn Engine) {
    let found = in_tla(engine, "no-retries", "IF late THEN", "IF ~late THEN");
    assert_eq!(found.summary, "`Complete` leads to different states");
    let [Field { name, rust, tla }] = &found.fields[..] else { panic!("{found}") };
    assert!(name.starts_with("records[") && name.ends_with("].status"), "{found}");
    assert_eq!((rust.as_deref(), tla.as_deref()), (Some("\"complete\""), Some("\"late\"")));
    assert!(found.to_string().contains("   3. "), "{found}");
}

/// Every `Answer` step is an `Accept` step too, so no state goes missing with it.
fn a_dropped_action_shows(engine: &dyn Engine) {
    let answer = "    \\/ \\E at \\in Places, p \\in Nodes : Answer(at, p)\n";
    let found = in_tla(engine, "no-retries", answer, "");
    assert_eq!(found.summary, "only Rust takes this `Answer` step");
    assert_eq!(found.path.len(), 2, "{found}");
}

fn a_weakened_invariant_shows_although_it_holds(engine: &dyn Engine) {
    let old = r"verified_only == \A at \in Held : IsGenuine(at)";
    let found = in_tla(engine, "no-retries", old, "verified_only == TRUE");
    assert_eq!(found.fields, [field("verified_only", "FALSE", "TRUE")]);
    assert!(found.path.last().unwrap().starts_with("Forced: "), "{found}");
}

#[test]
fn each_part_of_each_property_is_compared() {
    for (property, at, old, new) in [
        ("agreement", "restarts", "c)}) <= 1", "c)}) <= 2"),
        ("single_candidate", "restarts", "signed[h][d] = {}", "signed[h][d] # Nodes"),
        ("valid_result", "no-retries", r"IsGenuine(at) /\ IsQuorum", "IsQuorum"),
        (
            "valid_result",
            "no-retries",
            r"IsGenuine(at) /\ IsQuorum(at.session, records[at].signers)",
            "IsGenuine(at)",
        ),
        ("valid_result", "no-retries", r#"{"complete", "late"} =>"#, r#"{"complete"} =>"#),
        ("no_late_completion", "no-retries", r#"status # "late""#, r#"status # "lost""#),
        ("bounded_memory", "retirement", r"~ProgressAt(at).retired /\ ~IsExpired", "~IsExpired"),
        ("bounded_memory", "no-retries", r" /\ ~IsExpired(at.height, ProgressAt(at).boundary)", ""),
        ("completion_premise", "no-retries", r"\E at \in Held : IsDue(at)", "FALSE"),
        ("completion_goal", "no-retries", r"\A at \in Held : ~IsDue(at)", "TRUE"),
    ] {
        // Under the hardened rules, a retired session's heights have all expired as well.
        let found = under("documented", &Embedded, at, old, new);
        let names: Vec<_> = found.fields.iter().map(|field| &field.name).collect();
        assert_eq!(names, [property], "{found}");
    }
}

#[test]
fn each_fairness_condition_is_compared() {
    for action in ["Retry(at, p)", "Answer(at, p)", "Complete(at)"] {
        let found = in_tla(&Embedded, "weights", &format!("WF_vars({action})"), "WF_vars(Heal)");
        assert_eq!(found.fields, [field("completion", "holds", "violated")], "{action}");
    }
    let found = in_tla(&Embedded, "no-retries", "WF_vars(Answer(", "WF_vars(Accept(");
    assert_eq!(found.fields, [field("completion", "violated", "holds")]);
    assert!(found.path.iter().any(|step| step.contains("comes to nothing")), "{found}");
}

/// Each of these needs a feature that few of the bounds have.
#[test]
fn the_bounds_reach_the_corners_of_the_rules() {
    let any_height = r"\A h \in Heights : at.node \notin signed[h][rival]";
    for (at, old, new) in [
        ("forks", "MaxRestarts\n    /\\ node \\in Honest", "MaxRestarts"),
        ("forks", r"at.node \notin signed[at.height][rival]", any_height),
        ("forks", r"\A h \in Heights : Cardinality", r"\A h \in {1} : Cardinality"),
        ("forks", r"Heights, c \in Candidates, d", r"{1}, c \in Candidates, d"),
        ("three-sessions", r"before[one].retired \/ ", ""),
        ("sessions", "other.session = at.session", "TRUE"),
        ("heights", "other.height = at.height", "TRUE"),
        ("retirement", "Min(session, HeightCount)", "1"),
        ("two-sets", "2 * WeightOf(Members(session))", "2 * WeightOf(Nodes)"),
        ("two-sets", r"WeightOf(nodes \cap Members(session))", "WeightOf(nodes)"),
        ("two-sets", r"peer \in Members(at.session)", r"peer \in Nodes"),
        ("handover", r"Honest \cap Members(target)", "Honest"),
        ("handover", "FirstHeight(later) > height", "TRUE"),
        ("saturation", "IF exact_threshold", "IF FALSE"),
    ] {
        let found = in_tla(&Embedded, at, old, new);
        assert!(!found.fields.is_empty(), "{found}");
    }
}

#[test]
fn initial_states_are_compared() {
    let found = in_tla(&Embedded, "weights", r"/\ healed = FALSE", r"/\ healed \in BOOLEAN");
    assert_eq!(found.summary, "only TLA+ has this initial state");
    let crashed = r"SubsetsOfSize(Nodes \ byzantine, CrashedCount)";
    let found = in_tla(&Embedded, "weights", crashed, r#"{{"A"}, {"B"}}"#);
    assert_eq!(found.summary, "only Rust has this initial state");
}

#[test]
fn the_altered_model_is_equal_until_it_has_a_fault() {
    assert_eq!(in_rust("no-retries", Fault::None), None);
}

#[test]
fn a_changed_guard_in_rust_shows() {
    let without_a_quorum = Fault::Guard(|state, actions| {
        actions.extend(state.collecting().map(|(at, _)| Action::Complete { at }));
    });
    let found = in_rust("no-retries", without_a_quorum).unwrap();
    assert_eq!(found.summary, "only Rust takes this `Complete` step");
    assert_eq!(found.path.len(), 1, "{found}");
}

#[test]
fn a_dropped_action_in_rust_shows() {
    let fault = Fault::Guard(|_, actions| actions.retain(|action| *action != Action::Heal));
    assert_eq!(in_rust("no-retries", fault).unwrap().fields, [field("healed", "FALSE", "TRUE")]);
}

#[test]
fn a_weakened_invariant_in_rust_shows() {
    let found = in_rust("no-retries", Fault::TrivialInvariant).unwrap();
    assert_eq!(found.fields, [field("verified_only", "TRUE", "FALSE")]);
}

#[test]
fn rust_states_that_look_alike_in_tla_are_refused() {
    let found = in_rust("restarts", Fault::HiddenVariable).unwrap();
    assert_eq!(found.summary, "two Rust states have the same TLA+ variables");
}
