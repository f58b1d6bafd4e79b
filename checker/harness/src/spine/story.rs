//! What a set of honest nodes has done, in the protocol's words.

use std::collections::BTreeMap;

use quorate_checker::{Block, Facts, Frame, Standing};
use quorate_core::bytes::Hash;
use quorate_spec::{names, spine::property::AGREEMENT};
use serde_json::{Value, json};

use super::application::Seat;

/// What is wrong with a safety property, if anything is.
pub(super) fn violation<'a>(
    mut seats: impl Iterator<Item = &'a Seat>,
    property: &str,
) -> Option<String> {
    if property != AGREEMENT {
        return seats.find_map(|seat| seat.monitor.breaches.explain(seat.id, property));
    }
    let accepted = |seat: &'a Seat| {
        seat.monitor.accepted.iter().map(|&(height, digest)| (height, digest, seat.id))
    };
    let facts: Facts<_, _, _> = seats.flat_map(accepted).collect();
    let (height, pair) = facts.conflict()?;
    let [one, other] = pair.map(|(_, node)| names::node(node));
    let who = if one == other { format!("{one} has") } else { format!("{one} and {other} have") };
    Some(format!("{who} taken different blocks as valid at height {height}."))
}

pub(super) fn by_hash(height: u32, digest: Hash) -> String {
    format!("{height}: {digest:.6}")
}

/// What each node has stored, and every block that one has taken as validly co-signed. `name`
/// names a block by its height and its header's hash.
pub(super) fn frame<'a>(
    seats: impl Iterator<Item = &'a Seat>,
    name: impl Fn(u32, Hash) -> String,
) -> Frame {
    let (mut nodes, mut parents) =
        (Vec::new(), BTreeMap::from([((0, "genesis".to_owned()), None)]));
    for Seat { id, monitor, blocks, .. } in seats {
        let valid =
            names::all(monitor.accepted.iter().map(|&(height, digest)| name(height, digest)));
        nodes.push((names::node(*id), json!({"tip": monitor.tip().height, "valid": valid})));
        for &(height, digest) in &monitor.accepted {
            let parent =
                blocks.iter().map(|one| &one.candidate).find(|one| one.height + 1 == height);
            let parent =
                parent.map_or("genesis".into(), |one| name(one.height, one.header.digest()));
            parents.entry((height, name(height, digest))).or_insert(Some(parent));
        }
    }
    let block = |((_, name), parent)| Block { name, parent, standing: Standing::Final };
    Frame {
        moves: Vec::new(),
        variables: json!({"nodes": Value::from_iter(nodes)}),
        blocks: parents.into_iter().map(block).collect(),
    }
}
