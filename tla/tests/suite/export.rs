//! Exports check what they say they check, on the model that Rust checks.

use quorate_checker::{Kind, Limits, Verdict, check};
use quorate_spec::signature_session::{Rules, System};
use quorate_tla::{Checked, Engine, Error, Files, Mirrored, export};
use serde_json::{Value as Json, json};

use crate::support::{PROTOCOL, file, tlc};

on_both_engines!(each_property_alone_gets_rusts_verdict, the_shipped_model_holds);

fn safety_states(settings: &Json) -> u64 {
    let model = System::configure(Rules::HARDENED, settings).unwrap();
    let outcome = check(&model, |claim| claim.kind() == Kind::Safety, &Limits::default());
    assert_eq!(Verdict::of_all(outcome.judgements.iter().map(|one| one.verdict)), Verdict::Holds);
    outcome.states
}

fn each_property_alone_gets_rusts_verdict(engine: &dyn Engine) {
    let settings = json!({"nodes": 1, "byzantine": 0, "sessions": 2, "cancels": 1});
    let model = System::configure(Rules::DOCUMENTED, &settings).unwrap();
    let checked = |property| {
        engine.check(&export(PROTOCOL, &json!(Rules::DOCUMENTED), &settings, property).unwrap())
    };
    let outcome = check(&model, |_| true, &Limits::default());
    for judgement in &outcome.judgements {
        let expected = match judgement.verdict {
            Verdict::Violated => Checked::Violated,
            _ => Checked::Holds { states: outcome.states },
        };
        assert_eq!(checked(Some(judgement.name)).unwrap(), expected, "{}", judgement.name);
    }
    assert_eq!(checked(None).unwrap(), Checked::Violated);
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let wrapper = include_str!("../../specs/MCSignatureSession.tla");
    let files: Files = vec![
        ("MC.tla".into(), wrapper.replace("MCSignatureSession", "MC")),
        ("MC.cfg".into(), include_str!("../../specs/MCSignatureSession.cfg").into()),
        ("SignatureSession.tla".into(), System::MODULE.text.into()),
    ];
    assert_eq!(engine.check(&files).unwrap(), Checked::Holds { states: safety_states(&json!({})) });
}

#[test]
#[ignore = "needs TLC"]
fn tlc_counts_the_states_that_rust_counts() {
    for settings in [
        json!({"observers": 3}),
        json!({"weights": [2, 2, 2, 1, 0], "crashed": 1, "candidates": 1, "restarts": 1}),
        json!({"nodes": 2, "byzantine": 0, "sessions": 2, "cancels": 1, "restarts": 1}),
        json!({"weights": [536870912, 536870911], "byzantine": 0}),
    ] {
        let files = export(PROTOCOL, &json!({}), &settings, None).unwrap();
        let states = safety_states(&settings);
        println!("{settings}: {states} states");
        assert_eq!(tlc().check(&files).unwrap(), Checked::Holds { states }, "{settings}");
    }
}

#[test]
fn the_cfg_names_the_safety_properties_or_the_one_asked_for() {
    let checks = |property| {
        let files = export(PROTOCOL, &json!({}), &json!({}), property).unwrap();
        let names: Vec<_> = files.iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["MC.tla", "MC.cfg", "SignatureSession.tla"]);
        let is_check = |line: &&str| line.starts_with("INVARIANT") || line.starts_with("PROPERTY");
        file(&files, "MC.cfg").lines().filter(is_check).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        checks(None).replace("INVARIANT ", ""),
        "agreement single_candidate valid_result verified_only no_late_completion bounded_memory"
    );
    assert_eq!(checks(Some("agreement")), "INVARIANT agreement");
    assert_eq!(checks(Some("completion")), "PROPERTY completion");
}

#[test]
fn missing_keys_default_and_an_empty_check_is_flagged() {
    let (switches, settings) = (json!({"durable_record": false}), json!({"weights": [5, 7]}));
    let files = export(PROTOCOL, &switches, &settings, None).unwrap();
    assert!(file(&files, "MC.tla").contains("MCWeight == [A |-> 5, B |-> 7]\n"));
    for line in [
        "durable_record = FALSE\n",
        "exact_threshold = TRUE\n",
        "ByzantineCount = 1\n",
        "nothing to check: nothing is cancelled.\nINVARIANT no_late_completion\n",
    ] {
        assert!(file(&files, "MC.cfg").contains(line), "{line}");
    }
}

#[test]
fn bad_settings_and_switches_are_refused_with_the_cause() {
    for (switches, settings, cause) in [
        (json!({}), json!({"weights": [536870912, 536870912]}), "32 bits"),
        (json!({}), json!({"weights": [u64::MAX, u64::MAX]}), "32 bits"),
        (json!({}), json!({"weights": vec![1; 129]}), "`nodes` is 129"),
        (json!({}), json!({"nodes": 3, "weights": [1, 1]}), "`weights` lists 2"),
        (json!({}), json!({"candidates": 0}), "`candidates` is 0, not from 1 to 4"),
        (json!({}), json!({"keep": 255}), "`keep` is 255"),
        (json!({}), json!({"byzantine": 5}), "exceeds `nodes`"),
        (json!({}), json!({"rounds": 2}), "unknown field `rounds`"),
        (json!({}), json!([]), "expected an object"),
        (json!({"turbo": true}), json!({}), "unknown field `turbo`"),
        (json!({"durable_record": "TRUE"}), json!({}), "expected a boolean"),
    ] {
        let error = export(PROTOCOL, &switches, &settings, None).unwrap_err();
        assert!(matches!(&error, Error::Settings(text) if text.contains(cause)), "{error}");
    }
}

#[test]
fn unknown_names_are_refused_with_the_known_ones() {
    for property in ["refinement", "TypeOK", ""] {
        let error = export(PROTOCOL, &json!({}), &json!({}), Some(property)).unwrap_err();
        assert!(matches!(error, Error::UnknownProperty { .. }), "{error}");
        assert!(error.to_string().contains("agreement, single_candidate"), "{error}");
    }
    let error = export("paxos", &json!({}), &json!({}), None).unwrap_err();
    assert!(matches!(error, Error::UnknownProtocol { .. }) && error.to_string().contains(PROTOCOL));
}
