//! What is known to fail in fast sync.

use quorate_spec::{Level::Core, fast_sync::property::*};
use serde_json::{Value, json};

use super::scripts;
use crate::{Finding, MendIs, Method, instance::values};

fn searched(property: &'static str, settings: Value) -> Method {
    let mut settings = values(settings);
    settings.extend(values(json!({"chunks": 1, "restarts": 0})));
    Method::Searched { level: Core, property, settings }
}

/// The fault shows if the joiner adopts the forged snapshot in this script.
fn adopts(script: &'static str) -> Method {
    Method::scripted(move |rules| scripts::named(script).play(rules, 0).disk().live.is_some())
}

pub(super) fn all() -> Vec<Finding> {
    let mended = [
        (
            "h7-fallback-keys",
            "Six keys of eleven date a block three periods late, and publish a false snapshot in it.",
            searched(NAMED_STATE, json!({"byzantine": 2, "faults": 1})),
            "hardened_spine",
        ),
        (
            "h7-retired-keys",
            "Without a pin, keys that left the list long ago sign a history of their own.",
            adopts("finding/h7-retired-keys"),
            "pin_required",
        ),
        (
            "h10-predictable-sample",
            "The forger varies its file until the sample misses the false row, and honest peers agree.",
            searched(TRUE_STATE, json!({"stolen_keys": 8, "faults": 0})),
            "whole_file_poll",
        ),
        (
            "h11-silence",
            "Even a poll that would catch the forgery passes if the honest peers are kept silent.",
            searched(TRUE_STATE, json!({"stolen_keys": 8, "faults": 1, "whole_file_poll": true})),
            "silence_waits",
        ),
        (
            "h11-forged-voters",
            "The forged block removes the honest peers from the list, so they are not asked.",
            adopts("finding/h11-forged-voters"),
            "pin_required",
        ),
    ];
    let literal = Finding {
        id: "h12-literal-table",
        fault: "By the manual's words, one liar among the first three peers forces a full replay.",
        method: searched(NO_NEEDLESS_REPLAY, json!({"faults": 0})),
        shows_under: &[],
        mend: Some(("literal_table", false)),
        mend_is: MendIs::Both,
    };
    let replaced = Finding {
        id: "h19-replaced-peers",
        fault: "If silent peers are replaced, whoever can silence the honest ones has its own two polled.",
        method: adopts("finding/h19-replaced-peers"),
        shows_under: &[],
        mend: Some(("replace_silent", false)),
        mend_is: MendIs::Needed,
    };
    let finding = |(id, fault, method, by)| Finding::mended(id, fault, method, by);
    mended.into_iter().map(finding).chain([literal, replaced]).collect()
}
