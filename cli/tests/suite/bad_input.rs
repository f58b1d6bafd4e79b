use crate::Desk;

const HEAD: &str = "protocol = \"signature-session\"\n";
const QUICK: &str = "check --json --level spec --property agreement --scenario s.toml";

#[test]
fn bad_flags_name_their_cause() {
    for (flags, cause) in [
        ("check signature-sesion", "did you mean `signature-session`"),
        ("check --set nodez=4", "no setting `nodez`; did you mean `nodes`"),
        ("check signature-session --set rounds=4", "no setting `rounds`"),
        ("check --set nodes=0", "`nodes` must be a whole number from 1 to 128, not 0"),
        ("check --set nodes=2.5", "not 2.5"),
        ("check --set byzantine=5", "`byzantine` (5) exceeds `nodes` (4)"),
        ("check --set crashed=4", "`crashed` (4) plus `byzantine` (1) exceeds"),
        ("check --set weights=[]", "`weights` must be a list"),
        ("check --set weights=[1,-1]", "`weights` must be a list"),
        ("check --set weights=[1,1] --set nodes=3", "`nodes` is 3, but `weights` lists 2"),
        ("check --set weights=1,2", "not TOML"),
        ("check --rules hardend", "did you mean `hardened`"),
        ("check --switch durable=on", "no switch `durable`"),
        ("check --switch durable_record=maybe", "`on` or `off`"),
        ("check --property agrement", "did you mean `agreement`"),
        ("check --level spec --property refinement", "no search at these levels has that property"),
        ("check --only exchang", "did you mean `exchange`"),
        ("simulate", "name a protocol"),
        ("simulate signature-session --set cached=1", "`cached` is not read by"),
        ("list signature-session --rule SS-99", "no rule `SS-99`"),
    ] {
        Desk::new().run(flags).exits(2).says(cause);
    }
}

#[test]
fn bad_scenarios_name_the_file_the_place_and_the_cause() {
    for (text, message) in [
        (format!("{HEAD}nodez = 4\n"), "s.toml:2:1: there is no setting `nodez`"),
        (format!("{HEAD}\n  nodes = 0\n"), "s.toml:3:3: `nodes` must be"),
        (format!("{HEAD}byzantine = 9\n"), "s.toml:2:1: `byzantine` (9) exceeds"),
        (
            format!("{HEAD}rule = \"documented\"\n"),
            "s.toml:2:1: there is no key `rule`; did you mean `rules`",
        ),
        (format!("{HEAD}rules = \"nope\"\n"), "s.toml:2:9: there is no rule set `nope`"),
        (format!("{HEAD}weights = [1, 2"), "is the file truncated?"),
        (format!("{HEAD}[switches]\nnodes = 4\n"), "s.toml:3:1: `nodes` is under [switches]"),
        (format!("{HEAD}[switches]\ndurable = true\n"), "s.toml:3:1: there is no switch `durable`"),
        (format!("{HEAD}nodes = 4\nnodes = 5\n"), "s.toml:3:1: not valid TOML: duplicate key"),
        (format!("{HEAD}nodes\u{a0}= 4\n"), "the invisible character U+00A0"),
        (format!("{HEAD}rules = “hardened”\n"), "curly quotes"),
        (format!("```toml\n{HEAD}```\n"), "remove the Markdown fence"),
        (format!("{HEAD}// later\n"), "remove the comment"),
        (format!("version = 2\n{HEAD}"), "a scenario of version 2"),
        ("nodes = 4\n".into(), "s.toml: the file names no `protocol`"),
        ("# later\n".into(), "s.toml: the file is empty"),
        (String::new(), "s.toml: the file is empty"),
    ] {
        let report = Desk::new().write("s.toml", text).run(QUICK).exits(2).says(message).json();
        assert!(report["error"].is_string());
    }
}

#[test]
fn a_scenario_reads_the_same_however_it_was_saved() {
    let clean = format!(
        "{HEAD}rules = \"documented\"\nweights = [18446744073709551615, 3, 2]\nbyzantine = 0\n[switches]\nexact_threshold = true\n"
    );
    let model = |bytes: Vec<u8>| {
        let result = &Desk::new()
            .write("s.toml", bytes)
            .run(&format!("{QUICK} --only exchange"))
            .exits(0)
            .json()["results"][0];
        [result["settings"].clone(), result["switches"].clone(), result["states"].clone()]
    };
    let expected = model(clean.clone().into());
    assert_eq!(expected[0]["weights"], serde_json::json!(["18446744073709551615", 3, 2]));
    assert_eq!(model(format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()), expected);
    assert_eq!(
        model(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        expected
    );
    assert_eq!(
        model(
            clean
                .replace("18446744073709551615", "\"18446744073709551615\"")
                .replace("true", "\"on\"")
                .into()
        ),
        expected
    );
}

#[test]
fn flags_override_the_file() {
    let desk = Desk::new();
    desk.write("s.toml", format!("{HEAD}rules = \"documented\"\nnodes = 4\nbyzantine = 2\n"));
    desk.run(QUICK).exits(1);
    let result = &desk
        .run(&format!("{QUICK} --rules hardened --set weights=[1,1,1,1,1,1,1]"))
        .exits(0)
        .json()["results"][0];
    assert_eq!((&result["rules"], &result["settings"]["nodes"]), (&"hardened".into(), &7.into()));
}

#[test]
fn every_reader_refuses_an_empty_a_missing_and_a_huge_file() {
    let desk = Desk::new();
    std::fs::File::create(desk.write("empty", "").path("huge")).unwrap().set_len(1 << 30).unwrap();
    for command in ["check --scenario", "replay", "verify block-proof --validators set.json"] {
        desk.run(&format!("{command} empty")).exits(2).says("empty: the file is empty");
        desk.run(&format!("{command} missing")).exits(2).says("missing: cannot be read");
        desk.run(&format!("{command} huge"))
            .exits(2)
            .says("huge: the file is too large; the limit is");
    }
}
