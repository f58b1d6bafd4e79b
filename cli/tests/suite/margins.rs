//! `quorate margins`.

use serde_json::{Value, json};
use tendermint::{PublicKey, validator::Info};

use crate::{Desk, Ran, repository};

const STAKES: [(&str, u64); 5] =
    [("Ann", 3_000), ("Bö, Ltd", 2_500), ("Cy", 2_000), ("Di", 1_600), ("Ed", 1_000)];

fn margins(words: &str) -> Value {
    Desk::new().run(&format!("margins {words} --json")).exits(0).json()
}

/// The threshold, and the fewest that fork and that halt.
fn counts(words: &str) -> Value {
    let report = margins(words);
    json!([report["threshold"], report["fork"]["fewest"], report["halt"]["fewest"]])
}

fn of_file(protocol: &str, contents: impl AsRef<[u8]>) -> Ran {
    Desk::new().write("set", contents).run(&format!("margins {protocol} --validators set --json"))
}

#[test]
fn the_fewest_and_the_lightest_coalition_may_differ() {
    let report = margins("signature-session --set weights=[40,12,12,12,12,12]");
    let expected = json!({
        "fewest": 1, "fewest_at_least": 1, "fewest_coalition": ["A"],
        "weight": 36, "weight_at_least": 36, "coalition": ["B", "C", "D"], "exact": true,
    });
    assert_eq!(report["halt"], expected);
    // The others cannot split evenly, so A alone cannot fork.
    assert_eq!(report["fork"]["coalition"], json!(["A", "B"]));
}

#[test]
fn each_protocol_has_the_threshold_of_its_rules() {
    for (words, expected) in [
        ("signature-session --set nodes=1000", [667, 334, 334]),
        ("two-chain --set nodes=21", [15, 9, 7]),
        ("timeouts --set nodes=21 --set quorum=13", [13, 5, 9]),
        ("two-chain --set weights=[7,7,7,7]", [21, 2, 2]),
        ("two-chain --set weights=[5000000001,5000000000,2000000000]", [9_000_000_000_u64, 2, 1]),
        ("height-sync --set nodes=6", [4, 2, 3]),
        ("spine", [8, 5, 4]),
        ("spine --rules documented", [6, 1, 6]),
        ("spine --rules documented --set fallback=false", [8, 5, 4]),
        ("spine --set nodes=4", [3, 2, 2]),
    ] {
        assert_eq!(counts(words), json!(expected), "{words}");
    }
    assert_eq!(counts("spine --set nodes=4 --switch capped_bar=off"), json!([5, null, 0]));
    let huge = format!("signature-session --set weights=[{0},{0},{0},{0}]", i64::MAX);
    assert_eq!(margins(&huge)["fork"]["weight"], (u64::MAX - 1).to_string());
    assert_eq!(margins(&format!("{huge} --rules documented"))["fork"]["fewest"], 0);
}

#[test]
fn the_checker_forks_with_the_fewest_and_with_no_fewer() {
    let (desk, scenario) = (Desk::new(), repository().join("scenarios/weighted-set.toml"));
    let report = desk.run_with("margins --json --scenario", &[&scenario]).exits(0).json();
    assert_eq!(report["unread"], json!(["byzantine"]));
    let fewest = report["fork"]["fewest"].as_u64().unwrap();
    for (byzantine, exit) in [(fewest - 1, 0), (fewest, 1)] {
        let check = "check --level spec --only exchange --property agreement";
        desk.run_with(&format!("{check} --set byzantine={byzantine} --scenario"), &[&scenario])
            .exits(exit);
    }
}

#[test]
fn where_seats_count_the_lightest_seats_are_the_least_stake() {
    let fork = &margins("height-sync --set weights=[90,1,5,4]")["fork"];
    assert_eq!((&fork["weight"], &fork["coalition"]), (&json!(5), &json!(["D", "B"])));
}

#[test]
fn a_figure_that_is_only_a_bound_is_exit_3() {
    let weights = (1..=60_u64).map(|seed| seed.wrapping_pow(37).wrapping_add(seed << 57) >> 1);
    let list = Vec::from_iter(weights.map(|weight| weight.to_string())).join(",");
    let words = format!("margins signature-session --set weights=[{list}]");
    Desk::new().run(&words).exits(3).says("only bounds").says("least weight: between");
}

#[test]
fn a_sheet_means_the_same_however_it_is_saved() {
    let plain = STAKES.map(|(name, stake)| format!("\"{name}\",{stake}\n")).concat();
    let expected = of_file("signature-session", &plain).exits(0).json();
    assert_eq!(expected["halt"]["coalition"], json!(["Bö, Ltd", "Ed"]));
    let rows = |row: fn(&str, u64, u64) -> String| {
        STAKES.map(|(name, stake)| row(name, stake / 1000, stake % 1000)).concat()
    };
    for sheet in [
        format!("\u{feff}Validator,Voting power\r\n{}\r\n,\r\n", plain.replace('\n', "\r\n")),
        format!("Stake in May,\n\nname,stake\n{plain}Total,10100\n"),
        rows(|name, high, low| format!("\"{name}\",\"{high},{low:03}\"\n")),
        "sep=;\n".to_owned() + &rows(|name, high, low| format!("{name};{high}.{low:03},00\n")),
        rows(|name, high, low| format!("{high}\u{a0}{low:03}\t{name}\n")),
        "#;Stake %;Moniker;Stake\n".to_owned()
            + &rows(|name, high, low| format!("1;20;{name};{high}{low:03}\n")),
    ] {
        assert_eq!(of_file("signature-session", &sheet).exits(0).json(), expected, "{sheet}");
    }
    let decimals = of_file("signature-session", "a;0,5\nb;1,25\nc;1\nd;1").exits(0).json();
    assert_eq!((&decimals["total"], &decimals["halt"]["weight"]), (&json!("3.75"), &json!("1.25")));
}

#[test]
fn a_doubtful_sheet_is_refused_with_its_cause() {
    for (sheet, cause) in [
        ("a;5\r\n\r\nb;1.234\r\n", "line 3: the stake `1.234` could have thousands or decimals"),
        ("a,5\nb,1,234\n", "line 2: 3 cells, not 2"),
        ("a,n/a\nb,5\n", "line 1: expected a name and a stake"),
        ("name,stake\na,5\nb,-5\n", "line 3: the stake `-5` is not a number"),
        ("name,stake\na\nb,5\n", "line 2: the stake is missing"),
        ("a,1.2E+15\nb,5\n", "line 1: expected a name and a stake"),
        ("a,5\nb,1.2E+15\n", "may have been rounded"),
        ("a,5\nb,5\nTotal,11\n", "line 3: this row names no validator"),
        ("name,own stake,all stake\na,1,2\n", "could be the stake"),
        ("Name,Voting Power,Balance\na,1,2\n", "could be the stake"),
        ("name,stake,total stake\na,1,2\n", "could be the stake"),
        ("a,5\na,6\n", "`a` is listed twice"),
        ("a,0\n", "every stake is 0"),
        ("name,stake\n", "validators, not 0"),
    ] {
        of_file("spine", sheet).exits(2).says(cause);
    }
    of_file("spine", b"B\xf6,5\n").exits(2).says("not UTF-8");
}

#[test]
fn a_tycho_set_counts_only_those_that_sign_master_blocks() {
    let key = |byte: u64| const_hex::encode([byte as u8; 32]);
    let list = [10, 50, 20, 900].map(|weight| json!({"public_key": key(weight), "weight": weight}));
    let report = of_file("signature-session", json!({"list": list, "main": 3}).to_string());
    let report = report.exits(0).json();
    assert_eq!((&report["total"], &report["fork"]["coalition"]), (&json!(80), &json!([key(50)])));
}

#[test]
fn a_cometbft_set_needs_all_its_pages() {
    let members = [10_u8, 20, 50].map(|power| {
        let key = ed25519_dalek::SigningKey::from_bytes(&[power; 32]).verifying_key();
        Info::new(PublicKey::from_raw_ed25519(key.as_bytes()).unwrap(), power.into())
    });
    let page = |part: &[Info]| json!({"result": {"validators": part, "total": "3"}}).to_string();
    let desk = Desk::new();
    desk.write("1", page(&members[..2])).write("2", page(&members[2..]));
    let words = "margins signature-session --json --validators 1";
    desk.run(words).exits(2).says("2 listed, of 3");
    let report = desk.run(&format!("{words} --validators 2")).exits(0).json();
    assert_eq!(report["fork"]["coalition"], json!([members[2].address]));
}

#[test]
fn what_is_named_and_not_read_is_refused() {
    for (words, cause) in [
        ("two-chain --set rounds=3", "`rounds` is not read"),
        ("two-chain --switch durable_lock=off", "`durable_lock` is not read"),
        ("two-chain --only mainnet", "takes no --only"),
        ("two-chain --set quorum=5", "from 1 to 4"),
        ("spine --set quorum=3", "no setting `quorum`"),
        ("spine --set nodes=3 --validators set", "would not be read"),
        ("spine --set nodes=3 --set weights=[1,2]", "`weights` lists 2"),
        ("commit-reveal", "has no threshold"),
    ] {
        Desk::new().run(&format!("margins {words}")).exits(2).says(cause);
    }
}
