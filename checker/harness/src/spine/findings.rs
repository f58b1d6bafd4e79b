//! What is known to fail on the spine. H7 and H10 to H12 concern `fast-sync`.

use quorate_checker::Limits;
use quorate_spec::{
    Level::{Core, Spec},
    spine::{Settings, property::*},
};
use serde_json::json;

use super::{Environment, Spine, scripts};
use crate::{
    Descriptor, Finding, MendIs, Method, Seed,
    instance::values,
    network::{Conduct, Roles, Run, Start},
};

/// The fault shows if the node does this in the script of the same name.
fn seen(id: &'static str, by: &'static str, deed: &'static str, fault: &'static str) -> Finding {
    let method = Method::Scripted(Box::new(move |instance| {
        let stage = scripts::named(&format!("finding/{id}")).play(instance.typed_rules()?, 0)?;
        Ok(stage.transcript().contains(deed))
    }));
    Finding::mended(id, fault, method, by)
}

/// Five honest seats and a perfect network stall if two of them lack the snapshot, and only then.
fn abstention_stalls() -> Method {
    Method::scripted(|rules| {
        let settings =
            Settings { nodes: 5, byzantine: Some(0), fallback: false, ..Settings::default() };
        let conduct = Conduct::with_delay(Spine::DELAY_MS);
        let start = Start { roles: Roles::default(), seed: Seed(0), rounds: 0 };
        let stalls = |abstaining| {
            let world = Environment::simulated(settings, rules, start.roles, 0, abstaining);
            let mut run =
                Run::scripted(world, conduct, start, Vec::new()).judging(&[PROGRESS], None);
            run.finish(&Limits::default());
            run.violation.is_some()
        };
        stalls(2) && !stalls(0)
    })
}

pub(super) fn all() -> Vec<Finding> {
    of_signing().into_iter().chain(of_storing()).collect()
}

fn of_signing() -> Vec<Finding> {
    vec![
        Finding::mended(
            "h1-fallback-fork",
            "After three periods, one Byzantine seat of 11 gets two blocks stored, with 6 signatures each.",
            Method::searched(
                Spec,
                AGREEMENT,
                json!({"nodes": 11, "byzantine": 1, "heights": 1, "rounds": 1}),
            ),
            "provisional_fallback",
        ),
        Finding::mended(
            "h1-fallback-fork-in-nodes",
            "Real nodes store both blocks, at 5 seats with a floor of 3.",
            Method::searched(
                Core,
                AGREEMENT,
                json!({"nodes": 5, "floor": 3, "heights": 1, "rounds": 1}),
            ),
            "provisional_fallback",
        ),
        Finding::mended(
            "h2-lapsing-promise",
            "If a promise ends with the collection window, honest seats alone sign two blocks.",
            Method::searched(
                Spec,
                AGREEMENT,
                json!({"nodes": 5, "byzantine": 0, "heights": 1, "rounds": 2, "fallback": false, "lapsing_promise": true}),
            ),
            "locking",
        ),
        Finding::mended(
            "h3-lost-signatures",
            "If a promise is for ever, signatures on a dead proposal stall the spine, with no Byzantine seat.",
            Method::searched(
                Spec,
                PROGRESS,
                json!({"heals": true, "nodes": 5, "byzantine": 0, "heights": 1, "rounds": 1, "fallback": false}),
            ),
            "locking",
        ),
        Finding::mended(
            "h4-release-by-refusals",
            "If refusals release a promise, one seat that both signs and refuses gets two blocks signed.",
            Method::searched(
                Spec,
                AGREEMENT,
                json!({"nodes": 4, "floor": 3, "heights": 1, "rounds": 2, "fallback": false, "refusals_release": true}),
            ),
            "locking",
        ),
        Finding::mended(
            "h4-split-survives",
            "Refusals do not end the stall either: a seat that has signed may not refuse.",
            Method::searched(
                Spec,
                PROGRESS,
                json!({
                    "heals": true, "nodes": 4, "floor": 3, "byzantine": 0, "heights": 1,
                    "rounds": 1, "fallback": false, "refusals_release": true,
                }),
            ),
            "locking",
        ),
        Finding::mended(
            "h13-abstention",
            "Seats that lack a snapshot abstain, the others' promises are spent, and the spine stalls.",
            abstention_stalls(),
            "locking",
        ),
        Finding::mended(
            "h16-captured-lottery",
            "A producer picks a reference whose seed draws it again, and produces for ever.",
            Method::searched(Spec, HONEST_TURN, json!({"turns": true, "byzantine": 1})),
            "take_turns",
        ),
        Finding::mended(
            "h17-stale-checkpoint",
            "A producer keeps its parent's reference, so no checkpoint and no key change lands.",
            Method::searched(Spec, CHECKPOINT_KEEPS_UP, json!({"turns": true, "byzantine": 1})),
            "recent_reference",
        ),
        Finding {
            id: "h18-clock-jump",
            fault: "A seat whose clock is a day fast for a moment votes in a round of that day, and in none before it.",
            method: Method::Simulated {
                property: PROGRESS,
                settings: values(json!({"nodes": 4, "floor": 3, "heights": 8})),
                runs: 60,
            },
            shows_under: &[],
            mend: Some(("doubt_clock", true)),
            mend_is: MendIs::Needed,
        },
        seen(
            "h14-earlier-rounds",
            "locking",
            "vote",
            "A seat that was drawn once may propose in every later round.",
        ),
    ]
}

fn of_storing() -> Vec<Finding> {
    let own_list = seen(
        "h8-own-list",
        "",
        "stored",
        "A block is judged by the shorter list that it makes itself. It is not: the parent's list judges it.",
    );
    vec![
        seen(
            "h5-many-hashes",
            "header_identity",
            "unknown_parent",
            "A relay strips a spare signature, and a child of that copy no longer links to the block.",
        ),
        seen(
            "h6-floor-falls",
            "final_checkpoints",
            "floor 1",
            "A rival with one more signature undoes a checkpoint, and the main chain may then change below it.",
        ),
        Finding { shows_under: &[], mend: None, ..own_list },
        seen(
            "h9-floor-trap",
            "capped_bar",
            "below_bar",
            "One of five keys is removed, and no block can ever be valid again.",
        ),
        seen(
            "h15-unframed-payload",
            "checked_fields",
            "stored",
            "A relay passes five key changes off as a manifest, and a node that is behind stores the block.",
        ),
    ]
}
