//! How stories name things.

use crate::{Node, NodeSet, Roles};

/// A to T for the first twenty nodes, then N20 and so on. The last letters name candidates.
pub fn node(node: Node) -> String {
    if node < 20 { char::from(b'A' + node).to_string() } else { format!("N{node}") }
}

/// "A", "A and B", "A, B and C", or "nobody".
pub fn nodes(set: NodeSet) -> String {
    let names: Vec<_> = set.iter().map(node).collect();
    match names.as_slice() {
        [] => "nobody".into(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

/// X, Y, Z and W for candidates 1 to 4.
pub fn candidate(candidate: u8) -> char {
    "?XYZW".chars().nth(candidate.into()).unwrap_or('?')
}

/// The name of each member.
pub fn each(set: NodeSet) -> Vec<String> {
    set.iter().map(node).collect()
}

/// Each item as it is displayed.
pub fn all<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// A variant's name, in lower case.
pub fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// A sentence after a space, or nothing if no weights are given.
pub fn weights(weights: &[u64]) -> String {
    let each: Vec<_> =
        weights.iter().zip(0..).map(|(weight, one)| format!("{} {weight}", node(one))).collect();
    if each.is_empty() { String::new() } else { format!(" Weights: {}.", each.join(", ")) }
}

/// A sentence after a space for the crashed nodes, and one for the outdated, if there are any.
pub fn other_roles(roles: &Roles) -> String {
    let groups = [("Down", roles.crashed), ("On the old rules", roles.outdated)].into_iter();
    let filled = groups.filter(|(_, set)| !set.is_empty());
    filled.map(|(role, set)| format!(" {role}: {}.", nodes(set))).collect()
}
