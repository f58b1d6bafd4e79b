//! What is known to fail in height sync.

use quorate_spec::{
    Level::{self, Core, Spec},
    height_sync::property::*,
};
use serde_json::{Value, json};

use super::{
    Keys,
    scripts::{FAULTS, Fault, UNMENDED},
};
use crate::{Finding, MendIs, Method, instance::values};

fn searched(level: Level, property: &'static str, settings: Value) -> Method {
    let mut settings = values(settings);
    settings.entry("heights").or_insert(1.into());
    settings.entry("ticks").or_insert(0.into());
    Method::Searched { level, property, settings }
}

pub(super) fn all() -> Vec<Finding> {
    let forging = || json!({"byzantine_courier": true});
    let unmended = |id, fault, method, mend: Option<&'static str>| {
        let mend = mend.map(|switch| (switch, true));
        Finding { id, fault, method, shows_under: UNMENDED, mend, mend_is: MendIs::Both }
    };
    let mut findings = vec![
        unmended(
            "p1-forged-quorum",
            "The courier names hosts that said nothing, and a host confirms on their word.",
            searched(Spec, REAL_QUORUM, forging()),
            Some("signed_votes"),
        ),
        unmended(
            "p1-forged-quorum-on-hosts",
            "The real host does so too.",
            searched(Core, REAL_QUORUM, forging()),
            None,
        ),
        unmended(
            "p8-cold-request",
            "An honest courier's first request has no tip to carry, and is invalid.",
            searched(Spec, VALID_TRAFFIC, json!({"byzantine": 0})),
            Some("serve_omit"),
        ),
    ];
    findings.extend(FAULTS.iter().map(scripted));
    findings.extend(needed_mends().map(|(switch, id, fault, property, settings)| Finding {
        id,
        fault,
        method: searched(Spec, property, settings),
        shows_under: &[],
        mend: Some((switch, true)),
        mend_is: MendIs::Needed,
    }));
    findings
}

fn scripted(Fault { scene, mend, mend_is }: &'static Fault) -> Finding {
    let shows = |instance: &crate::Instance| {
        let (shows, script) = scene.play(Keys::Symbolic, instance.typed_rules()?);
        assert_eq!(script.fault(), None, "{} must pass the refinement check", scene.id);
        Ok(shows)
    };
    Finding {
        id: scene.id,
        fault: scene.purpose,
        method: Method::Scripted(Box::new(shows)),
        shows_under: scene.true_under,
        mend: *mend,
        mend_is: *mend_is,
    }
}

/// Each is found by search in `hardened` without that one switch.
#[rustfmt::skip]
fn needed_mends() -> [(&'static str, &'static str, &'static str, &'static str, Value); 10] {
    [
        ("one_hash", "any-hash", "The courier confirms a false block.", AGREEMENT, json!({})),
        ("strict_time", "stretched-freshness", "Votes that were never fresh together make a quorum.",
            FRESH_QUORUM, json!({"byzantine_courier": true, "ticks": 2, "freshness": 1})),
        ("vouched_tip", "far-height", "One host's far height is the courier's tip for ever.",
            ALIGNMENT, json!({})),
        ("signed_votes", "lost-blob", "An honest courier cannot show who signed what it carried.",
            NO_COURIER_BLAMED, json!({})),
        ("signed_votes", "framed-by-name", "A false claim in an honest host's name is held against it.",
            NO_HOST_BLAMED, json!({"byzantine_courier": true})),
        ("exact_evidence", "framed-by-blob", "Its signature of the true block convicts it.",
            NO_HOST_BLAMED, json!({"byzantine_courier": true})),
        ("band_ahead_only", "old-but-fresh", "A fresh tip more than D below the host's is invalid.",
            VALID_TRAFFIC, json!({"byzantine": 0, "heights": 3, "band": 1})),
        ("carry_margin", "late-carry", "A tip expires in flight, and the courier is blamed.",
            NO_COURIER_BLAMED, json!({"byzantine": 0, "ticks": 2, "freshness": 1, "late": true})),
        ("spread_votes", "one-originator", "A host is only ever brought one host's vote.",
            CONFIRMATION, json!({"byzantine": 0})),
        ("newest_tip", "replayed-tip",
            "A host answers with another's old Anchor, which displaces the fresh one. A vote is never carried.",
            CONFIRMATION, json!({"ticks": 1})),
    ]
}
