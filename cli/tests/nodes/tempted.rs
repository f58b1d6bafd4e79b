//! Version 1 logs of nodes that `cluster --chaos --erase-records` restarted, cut off after their
//! first steps. These files are never regenerated.

use crate::{Desk, property};

const LOGS: [&str; 2] =
    [include_str!("tempted/signature-session.jsonl"), include_str!("tempted/two-chain.jsonl")];

#[test]
fn a_log_is_run_again_with_the_temptation_that_it_names() {
    for log in LOGS {
        let replay = |setting| {
            let log = log.replacen(r#""tempt":true"#, setting, 1);
            Desk::new().write("a.jsonl", log).run("replay a.jsonl --json")
        };
        let verdict =
            |setting| property(&replay(setting).json(), "same_as_core")["verdict"].clone();
        assert_eq!(verdict(r#""tempt":true"#), "no-violation");
        assert_eq!(verdict(r#""tempt":false"#), "violated");
        replay(r#""temtp":true"#).exits(2).says("temtp");
    }
}
