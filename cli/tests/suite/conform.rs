use serde_json::Value;

use crate::{Desk, QUORATE, Ran, items};

fn reference(desk: &Desk, flags: &str) -> Ran {
    desk.run_with(&format!("conform {flags} --"), &[QUORATE, "adapter"])
}

fn count(report: &Value, status: &str) -> usize {
    items(&report["cases"]).iter().filter(|case| case["status"] == status).count()
}

#[test]
fn the_reference_adapter_passes_every_vector() {
    let report = reference(&Desk::new(), "--json").exits(0).json();
    assert_eq!(count(&report, "passed"), items(&report["cases"]).len());
    assert!(count(&report, "passed") > 500);
}

#[test]
fn the_shell_passes_every_vector() {
    let report =
        Desk::new().run_with("conform --json --", &[QUORATE, "adapter", "--shell"]).exits(0).json();
    assert_eq!(count(&report, "passed"), items(&report["cases"]).len());
}

#[test]
fn users_can_make_vectors_for_their_own_set() {
    let desk = Desk::new();
    let generate = |flags: &str| {
        desk.run(&format!("vectors generate signature-session --out v --set weights=[9,5,5,3,2,1,1] --switch window_lapses=on --random 2 {flags}")).exits(0);
        std::fs::read_to_string(desk.path("v/signature-session/steps.json")).unwrap()
    };
    let (other_seed, steps) = (generate("--seed 1"), generate("--seed 2"));
    assert!(steps != other_seed && steps == generate("--seed 2"));
    assert!(steps.contains(r#""id":"model/completed-on-"#));
    assert!(steps.contains(r#""id":"random/1""#) && !steps.contains(r#""id":"random/2""#));
    let report = reference(&desk, "--vectors v --json").exits(0).json();
    assert!(
        items(&report["cases"])
            .iter()
            .all(|case| case["name"].as_str().unwrap().contains("/custom/"))
    );
}

#[test]
fn a_run_of_no_case_fails() {
    let desk = Desk::new();
    reference(&desk, "--filter nothing*").exits(1).says("no case was selected");
    reference(&desk, "--rules hardend").exits(2).says("did you mean `hardened`");
    reference(&desk, "--vectors .").exits(2).says("no vector file");
    desk.run("conform -- ./no-such-adapter").exits(2).says("cannot be started");
    let case = r#"{"id":"a","purpose":"","covers":[],"rule_sets":["x"],"needs":[],"basis":"source","test":{"kind":"steps","node":{},"steps":[]}}"#;
    desk.write(
        "v.json",
        format!(r#"{{"version":1,"protocol":"p","rule_sets":{{"x":{{}}}},"cases":[{case}]}}"#),
    );
    reference(&desk, "--vectors .").exits(2).says("case `a` expects nothing");
}

#[cfg(unix)]
mod misbehaving {
    use super::*;

    const THRESHOLDS: &str = "--rules hardened --filter threshold/?";

    /// An adapter that supports thresholds, and runs `body` for each request after its greeting.
    fn scripted(desk: &Desk, flags: &str, body: &str) -> Ran {
        let hello = r#"{"id":1,"version":1,"name":"sh","protocols":{"signature-session":{"rule_sets":["hardened"],"supports":["threshold"]}}}"#;
        let script = format!(
            "read line; echo '{hello}'; id=1; while read line; do id=$((id+1)); {body}; done"
        );
        desk.run_with(&format!("conform {flags} -- sh -c"), &[script])
    }

    /// Right for the totals 3 and 4 only.
    const ALWAYS_THREE: &str = r#"echo "{\"id\":$id,\"result\":{\"threshold\":\"3\"}}""#;

    #[test]
    fn programs_that_are_no_adapter_fail() {
        Desk::new().run("conform -- cat").exits(1).says("malformed answer");
        Desk::new().run("conform -- true").exits(1).says("the adapter ended");
    }

    #[test]
    fn a_failure_shows_the_case_the_rule_a_diff_and_how_to_rerun_it() {
        let desk = Desk::new();
        let ran =
            scripted(&desk, &format!("{THRESHOLDS} --junit out/j.xml"), ALWAYS_THREE).exits(1);
        let ran = ran
            .says("FAILED signature-session/hardened/threshold/2")
            .says("SS-5 The threshold")
            .says("2 passed, 3 failed");
        ran.says(r#"-   "threshold": "2""#)
            .says(r#"+   "threshold": "3""#)
            .says("--filter threshold/2 -- sh -c");
        let junit = std::fs::read_to_string(desk.path("out/j.xml")).unwrap();
        assert!(junit.contains(r#"tests="5""#) && junit.contains(r#"failures="3""#), "{junit}");
    }

    #[test]
    fn a_step_that_differs_is_named() {
        let lying = format!(
            "'{QUORATE}' adapter | while read -r line; do echo \"$line\" | sed s/8e38e7cc/00/; done"
        );
        let ran = Desk::new()
            .run_with("conform --filter */hardened/edge/window-opens -- sh -c", &[lying]);
        ran.exits(1).says("step 3: the answer differs").says("SS-12");
    }

    #[test]
    fn what_is_not_supported_is_skipped_and_no_answer_is_given_away() {
        let desk = Desk::new();
        let report = scripted(&desk, "--json", &format!("echo \"$line\" >> heard; {ALWAYS_THREE}"))
            .exits(1)
            .json();
        let heard = std::fs::read_to_string(desk.path("heard")).unwrap();
        assert_eq!(heard.lines().count(), count(&report, "passed") + count(&report, "failed"));
        assert!(
            count(&report, "skipped") > 500
                && !heard.contains("expect")
                && !heard.contains(r#""threshold":"#)
        );
        scripted(&desk, "--filter edge/*", ALWAYS_THREE).exits(1).says("no case ran");
    }

    #[test]
    fn expected_failures_pass_and_an_unexpected_pass_fails() {
        let desk = Desk::new();
        let listing = |list: &str| {
            scripted(
                desk.write("known", list),
                &format!("{THRESHOLDS} --expected-failures known"),
                ALWAYS_THREE,
            )
        };
        listing(
            "\u{feff}# small totals\r\nthreshold/[01]\r\n\r\n*/hardened/threshold/2  # too\r\n",
        )
        .exits(0)
        .says("3 failed as expected");
        listing("threshold/[0123]")
            .exits(1)
            .says("UNEXPECTED PASS signature-session/hardened/threshold/3");
        listing("threshold/0\ntreshold/1").exits(2).says("known:2:1: no case matches `treshold/1`");
        listing("").exits(1).says("3 failed");
    }

    #[test]
    fn a_crash_a_hang_garbage_or_an_endless_line_fails_one_case_only() {
        for (misdeed, message) in [
            ("exit 7", "ended (exit status: 7)"),
            ("sleep 600", "gave no answer within"),
            ("echo oops", "not a JSON object with an `id`: oops"),
            ("cat /dev/zero", "a line runs past 4 MiB"),
            (r#"echo '{"id":2,"error":"boom"}'"#, "reported an error: \\\"boom"),
            (r#"echo '{"id":9,"result":{}}'"#, "answered with id 9"),
        ] {
            let body =
                format!("if [ -e once ]; then {ALWAYS_THREE}; else touch once; {misdeed}; fi");
            let report = scripted(
                &Desk::new(),
                "--json --timeout 3 --rules hardened --filter threshold/[34]",
                &body,
            )
            .exits(1)
            .says(message)
            .json();
            assert_eq!(
                [&report["cases"][0]["status"], &report["cases"][1]["status"]],
                ["failed", "passed"],
                "{misdeed}"
            );
        }
    }
}
