//! The runs of a joiner with a pin, in the protocol's words.

use quorate_checker::{Move, Narrated};
use quorate_spec::{fast_sync::Reply, names, spine::Child};
use serde_json::{Value, json};

use super::{Action, Archive, Phase, World};

fn name((&block, height): (&Child, usize)) -> String {
    format!("{} block {height}", if block == Child::True { "a true" } else { "a forged" })
}

/// Who acts, and what they do.
fn deed(action: &Action) -> (&'static str, String) {
    match *action {
        Action::Release { pin: None } => ("The release", "has no pin".into()),
        Action::Release { pin: Some(height) } => ("The release", format!("pins block {height}")),
        Action::Age => ("The release", "grows older than its pin may be".into()),
        Action::Send { above, ref branch } => {
            let blocks = names::all(branch.iter().zip(above + 1..).map(name));
            ("A peer", format!("sends {}", blocks.join(", then ")))
        }
        Action::Start => ("The host", "asks for a fast sync".into()),
        Action::Restore { block } => {
            ("The host", format!("asks for the snapshot of block {block}"))
        }
        Action::Chunk { index, reply: Reply::Missing } => {
            ("A holder", format!("lacks chunk {index}"))
        }
        Action::Chunk { index, reply } => {
            ("A holder", format!("sends a {} chunk {index}", names::word(reply)))
        }
        Action::Work { succeeds } => {
            ("The disk", if succeeds { "ends its job" } else { "fails at its job" }.into())
        }
    }
}

impl Narrated for Archive {
    fn introduce(&self, _: &World) -> String {
        format!(
            "A joiner has {} of 11 seats as peers. Each spine block publishes a snapshot. Retired \
             keys sign whatever a fresh pin does not vouch for.",
            self.settings.nodes
        )
    }

    fn tell(&self, _: &World, action: &Action, _: &World) -> String {
        let (who, deed) = deed(action);
        format!("{who} {deed}.")
    }

    fn explain(&self, world: &World, property: &str) -> Option<String> {
        let breach = world.member.application.monitor.breaches.of(property)?;
        Some(format!("The real joiner {breach}."))
    }

    fn moves(&self, _: &World, action: &Action, _: &World) -> Vec<Move> {
        let (who, deed) = deed(action);
        vec![Move::arrow(who.to_lowercase(), "the joiner", deed)]
    }

    fn show(&self, world: &World) -> Value {
        let awaited = match &world.phase {
            Phase::Restoring(restore) => restore.awaited().collect(),
            _ => Vec::new(),
        };
        json!({
            "pin": Vec::from_iter(world.pin),
            "stale": world.is_stale,
            "spine": names::all(world.store.blocks.iter().zip(1..).map(name)),
            "awaited": awaited,
        })
    }
}
