use std::process::Command;

use crate::{Desk, Ran};

#[test]
fn a_missing_jar_or_java_is_never_a_pass() {
    let desk = Desk::new();
    Ran::from(desk.command("tla mirror").env_remove("TLA2TOOLS_JAR").output().unwrap())
        .exits(2)
        .says("tla2tools.jar");
    let mut without_java = desk.write("tla2tools.jar", "").command("tla mirror");
    without_java.env("TLA2TOOLS_JAR", "tla2tools.jar").env("PATH", desk.path("nowhere"));
    Ran::from(without_java.output().unwrap()).exits(2).says("Java");
}

#[test]
fn an_export_takes_the_model_flags() {
    let desk = Desk::new();
    desk.run("tla export signature-session --out a --rules documented --set restarts=2 --property completion").exits(0);
    let cfg = std::fs::read_to_string(desk.path("a/MC.cfg")).unwrap();
    assert!(
        cfg.contains("PROPERTY completion") && !cfg.contains("INVARIANT") && cfg.contains("= 2"),
        "{cfg}"
    );
    desk.run("tla export signature-session --out b --property refinement")
        .exits(2)
        .says("not a property of the abstract model");
    assert!(!desk.path("b").exists());
}

#[test]
#[ignore = "needs Java and TLA2TOOLS_JAR"]
fn tlc_counts_the_states_that_check_counts() {
    let desk = Desk::new();
    let model = "signature-session --only restart --set weights=[2,1,1,1]";
    let states = &desk
        .run(&format!("check {model} --level spec --no-symmetry --json"))
        .exits(0)
        .json()["results"][0]["states"];
    desk.run(&format!("tla export {model} --out .")).exits(0);
    let jar = std::path::absolute(
        std::env::var_os("TLA2TOOLS_JAR").expect("TLA2TOOLS_JAR names the jar"),
    )
    .unwrap();
    std::fs::create_dir(desk.path(".tlaplus")).unwrap();
    desk.write(".tlaplus/esc.txt", "NO_STATISTICS\n");
    let mut tlc = Command::new("java");
    tlc.current_dir(desk.path("")).args(["-Duser.home=.", "-cp"]).arg(jar).args(["tlc2.TLC", "MC"]);
    Ran::from(tlc.output().unwrap())
        .exits(0)
        .says(&format!(" {states} distinct states found, 0 states left"));
}
