use std::sync::LazyLock;

use quorate_checker::Kind;
use quorate_spec::{
    Level,
    signature_session::{self as spec, PROPERTIES, Rules, property},
};
use serde_json::json;

use crate::{About, Instance, Property, Scenario, Stage, network, readers::among};

pub(super) static ABOUT: LazyLock<About> = LazyLock::new(|| About {
    name: "signature-session",
    summary: "Validators exchange signatures of a block until their weight passes two thirds.",
    settings: [spec::SETTINGS, network::SETTINGS].concat(),
    search_only: &["cancels", "observers", "cached", "polling"],
    spec_only: &["replaced", "exclusive"],
    unread,
    switches: About::switches_of::<Rules>(),
    rule_sets: About::rule_sets_of::<Rules>(),
    properties: PROPERTIES.iter().map(|&(name, meaning)| describe(name, meaning)).collect(),
    scenarios: scenarios(),
    rules: spec::rules(),
});

fn describe(name: &'static str, meaning: &'static str) -> Property {
    use property::*;
    let kind = if name == COMPLETION { Kind::Liveness } else { Kind::Safety };
    let core_only = [ALWAYS_A_PLACE, PROMPT_COMPLETION, REFINEMENT].contains(&name);
    let levels: &[Level] = if core_only { &[Level::Core] } else { &[Level::Spec, Level::Core] };
    Property { name, kind, levels, meaning }
}

fn scenarios() -> Vec<Scenario> {
    use Stage::{Core, Simulation, Spec};
    let scenario = Scenario::new;
    vec![
        scenario(
            Spec,
            "exchange",
            "One block, with every honest node collecting.",
            json!({"observers": 3}),
        ),
        scenario(Spec, "restart", "A node restarts at any point.", json!({"restarts": 1})),
        scenario(Spec, "window", "Two heights at once.", json!({"heights": 2})),
        scenario(
            Spec,
            "cancel",
            "Two sessions, and a cancellation.",
            json!({"sessions": 2, "cancels": 1}),
        ),
        scenario(
            Spec,
            "handover",
            "The next session keeps one of three validators, and each seqno has one session.",
            json!({"nodes": 5, "sessions": 2, "heights": 2, "replaced": 2, "exclusive": true}),
        )
        .for_size(),
        scenario(
            Spec,
            "overlap",
            "Two sessions cover one seqno, and their sets share enough validators.",
            json!({"nodes": 4, "sessions": 2, "replaced": 1}),
        )
        .for_size(),
        scenario(Core, "exchange", "One block, with every message and timer.", json!({})),
        scenario(
            Core,
            "restart",
            "A crash or a failed write at any point, and one permit short.",
            json!({"restarts": 1, "permits": 2}),
        ),
        scenario(
            Core,
            "window",
            "The cache window over two heights.",
            json!({"heights": 2, "cache_slots": 1, "cached": 2, "polling": false}),
        ),
        scenario(
            Core,
            "cancel",
            "Two sessions, and a cancellation.",
            json!({"sessions": 2, "cancels": 1, "cached": 1, "polling": false}),
        ),
        scenario(
            Core,
            "prune",
            "The durable record across a cancellation and a restart.",
            json!({"heights": 2, "cancels": 1, "restarts": 1, "cached": 0, "polling": false}),
        ),
        scenario(Core, "retention", "Polling of peers that cancel.", json!({"cancels": 1})),
        scenario(Core, "mutual", "Two nodes collect from each other.", json!({"observers": 2})),
        scenario(
            Simulation,
            "production",
            "The default configuration, with restarts and a change of session.",
            json!({"nodes": 13, "heights": 14, "sessions": 2, "restarts": 6, "keep": 10, "cache_slots": 3, "permits": 10}),
        ),
    ]
}

fn unread(instance: &Instance) -> Vec<&'static str> {
    let never_cancels = instance.stage != Stage::Simulation && instance.count("cancels") == 0;
    among(&[
        // Every model opens its sessions in the order of their ids.
        (true, &["retire_by_id"]),
        (instance.count("sessions") == 1, &["replaced", "exclusive"]),
        (
            instance.stage == Stage::Spec,
            &[
                "strict_signatures",
                "prompt_completion",
                "window_lapses",
                "overlay_leaks",
                "cancelled_record_verifies",
                "result_omits_paused",
                "fail_when_exhausted",
            ],
        ),
        (
            never_cancels,
            &[
                "keep",
                "cancel_older_sessions",
                "expire_at_keep",
                "window_lapses",
                "overlay_leaks",
                "cancelled_record_verifies",
            ],
        ),
    ])
}
