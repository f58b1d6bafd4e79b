//! The JUnit reports, as an XML parser reads them.

use crate::Desk;

/// Each case's class and name, with the element that says how it ended.
fn cases(desk: &Desk) -> Vec<String> {
    let text = std::fs::read_to_string(desk.path("j.xml")).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let line = |case: roxmltree::Node| {
        let end = case.first_element_child().map_or("passed", |child| child.tag_name().name());
        format!(
            "{} {} {end}",
            case.attribute("classname").unwrap(),
            case.attribute("name").unwrap()
        )
    };
    cases.map(line).collect()
}

fn run(command: &str, code: i32) -> Vec<String> {
    let desk = Desk::new();
    desk.run(&format!("{command} --junit j.xml")).exits(code);
    cases(&desk)
}

#[test]
fn check_has_a_case_for_each_property_of_each_scenario() {
    let fork = "check two-chain --level spec --only small --rules documented --set rounds=4";
    assert_eq!(
        run(fork, 1),
        ["two-chain.spec.small agreement failure", "two-chain.spec.small one_qc_per_round passed"]
    );
    let cut = run("check spine --level spec --set nodes=11 --set heights=1 --set rounds=1", 3);
    assert_eq!(cut.last().unwrap(), "spine.spec.recovery progress error");
    let nothing = "check signature-session --level spec --only exchange --property agreement";
    assert_eq!(
        run(&format!("{nothing} --set candidates=1"), 3),
        ["signature-session.spec.exchange agreement skipped", "run run error"]
    );
}

#[test]
fn simulate_has_a_case_for_each_property() {
    let cases = run("simulate fast-sync", 0);
    assert!(cases.contains(&"fast-sync.simulation.download true_state passed".into()));
    assert!(cases.contains(&"fast-sync.simulation.download finishes passed".into()));
    let stall =
        "simulate timeouts --rules documented --set nodes=4 --set byzantine=0 --set crashed=1";
    assert_eq!(run(stall, 1)[0], "timeouts.simulation.mainnet finality_in_time failure");
}

#[cfg(unix)]
#[test]
fn a_report_is_well_formed_whatever_the_adapter_says() {
    let desk = Desk::new();
    let hello = r#"{"version":1,"name":"a","protocols":{}}"#;
    for said in ["\u{ffff}\u{fffe}", "\u{1}\u{b}\u{1b}[31m", "]]></testcase>&<!--"] {
        desk.write("said", format!("{said}{hello}\n"));
        let adapter = ["sh", "-c", "cat said; cat said >&2; cat >/dev/null"];
        desk.run_with("conform --junit j.xml --", &adapter).exits(1);
        assert_eq!(cases(&desk), ["run run error"]);
    }
}
