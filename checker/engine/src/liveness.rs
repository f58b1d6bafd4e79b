//! Leads-to under weak and strong fairness, by a search for a fair cycle that avoids the goal.
//!
//! As in TLA+, a run may also stay in one state for ever, if no fair action is enabled there.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, VecDeque},
};

use ahash::{HashMap, HashSet};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use crate::{
    Checkable, Fairness, Run,
    graph::{Edge, Graph},
    tree::{Id, Tree},
};

pub(crate) enum Answer<M: Checkable> {
    Kept,
    Broken(Run<M>),
    /// No state has the premise without the goal.
    NeverOwed,
    /// A run reaches the model's bound while the goal is still owed.
    OwedAtBound,
}

/// How a state in which the goal is owed is reached soonest.
#[derive(Clone, Copy)]
struct Owed {
    distance: u32,
    /// The state and action before it, unless the premise holds here.
    before: Option<(Id, u32)>,
}

pub(crate) fn decide<M: Checkable>(model: &M, graph: &Graph, tree: &Tree<M>) -> Answer<M> {
    let owed = owed_states(graph);
    let mut open: Vec<Id> = owed.keys().copied().filter(|&id| !graph.state(id).at_bound).collect();
    open.sort_unstable();

    let nearest = |component: Vec<Id>| {
        let entry = component.iter().map(|id| (owed[id].distance, *id)).min()?;
        Some((entry, component))
    };
    if let Some(((_, entry), component)) =
        fair_components(graph, open).into_iter().filter_map(nearest).min()
    {
        let (mut origin, mut steps) = (entry, Vec::new());
        while let Some(step) = owed[&origin].before {
            steps.push(step);
            origin = step.0;
        }
        steps.reverse();
        let cycle = fair_cycle(graph, entry, &component.into_iter().collect());
        steps.extend(&cycle);
        let mut run = tree.run(model, origin, &steps);
        run.loop_from = Some(run.actions.len() - cycle.len());
        return Answer::Broken(run);
    }
    let cut = |&id: &Id| graph.state(id).at_bound || graph.edges(id).iter().any(|e| e.to.is_none());
    if owed.is_empty() {
        Answer::NeverOwed
    } else if owed.keys().any(cut) {
        Answer::OwedAtBound
    } else {
        Answer::Kept
    }
}

/// The states that some run reaches after the premise, without meeting the goal on the way.
fn owed_states(graph: &Graph) -> HashMap<Id, Owed> {
    let promised = graph.states.iter().zip(0..).filter(|(state, _)| state.premise && !state.goal);
    let mut queue: BinaryHeap<_> = promised.map(|(at, id)| Reverse((at.depth, id, None))).collect();
    let mut owed = HashMap::default();
    while let Some(Reverse((distance, id, before))) = queue.pop() {
        if owed.contains_key(&id) {
            continue;
        }
        owed.insert(id, Owed { distance, before });
        for edge in graph.edges(id) {
            // A state with the premise is in the queue already, at its own least distance.
            if let Some(to) =
                edge.to.filter(|&to| !graph.state(to).goal && !graph.state(to).premise)
            {
                queue.push(Reverse((distance + 1, to, Some((id, edge.action)))));
            }
        }
    }
    owed
}

/// The strongly connected sets of these states in which a fair run can stay for ever.
fn fair_components(graph: &Graph, states: Vec<Id>) -> Vec<Vec<Id>> {
    let mut fair = Vec::new();
    let mut pending = vec![states];
    while let Some(states) = pending.pop() {
        for mut component in components(graph, &states) {
            let inside: HashSet<Id> = component.iter().copied().collect();
            let edges = component.iter().flat_map(|&id| graph.edges(id));
            let taken = edges.filter(|edge| edge.to.is_some_and(|to| inside.contains(&to)));
            let neglected = neglected(graph, &component, taken);
            if neglected.is_empty() {
                fair.push(component);
            } else {
                // A fair run can still stay among the states where those classes are disabled.
                component.retain(|&id| !neglected.iter().any(|&class| enables(graph, id, class)));
                pending.push(component);
            }
        }
    }
    fair
}

fn components(graph: &Graph, states: &[Id]) -> Vec<Vec<Id>> {
    let mut induced = DiGraph::<Id, ()>::new();
    let index: HashMap<Id, _> = states.iter().map(|&id| (id, induced.add_node(id))).collect();
    for &id in states {
        for to in graph.edges(id).iter().filter_map(|edge| index.get(&edge.to?)) {
            induced.add_edge(index[&id], *to, ());
        }
    }
    // Kosaraju's search is petgraph's iterative one, so a long path cannot overflow the stack.
    let ids = |component: Vec<_>| component.into_iter().map(|node| induced[node]).collect();
    kosaraju_scc(&induced).into_iter().map(ids).collect()
}

fn enables(graph: &Graph, id: Id, class: u32) -> bool {
    graph.edges(id).iter().any(|edge| edge.class == Some(class))
}

fn is_weak(graph: &Graph, class: u32) -> bool {
    matches!(graph.classes[class as usize], Fairness::Weak(_))
}

/// The classes wronged by a run that visits just these states and edges for ever.
fn neglected<'a>(
    graph: &Graph,
    states: &[Id],
    taken: impl Iterator<Item = &'a Edge>,
) -> BTreeSet<u32> {
    let edges = states.iter().flat_map(|&id| graph.edges(id));
    let mut classes: BTreeSet<u32> = edges.filter_map(|edge| edge.class).collect();
    for class in taken.filter_map(|edge| edge.class) {
        classes.remove(&class);
    }
    let never_lapses = |class| states.iter().all(|&id| enables(graph, id, class));
    classes.retain(|&class| !is_weak(graph, class) || never_lapses(class));
    classes
}

/// A short fair loop through `entry`, as states with the index of an action. Empty at a dead end.
fn fair_cycle(graph: &Graph, entry: Id, inside: &HashSet<Id>) -> Vec<(Id, u32)> {
    let way_home = |from| path(graph, from, inside, |edge| edge.to == Some(entry));
    let mut outward: Vec<Edge> = Vec::new();
    loop {
        let end = outward.last().and_then(|edge| edge.to).unwrap_or(entry);
        let mut cycle = outward.clone();
        if end != entry || cycle.is_empty() {
            cycle.extend(way_home(end));
        }
        let states: Vec<Id> = cycle.iter().filter_map(|edge| edge.to).chain([entry]).collect();
        let Some(&class) = neglected(graph, &states, cycle.iter()).first() else {
            let sources = [entry].into_iter().chain(states);
            return sources.zip(cycle.iter().map(|edge| edge.action)).collect();
        };
        let lapses = |id| is_weak(graph, class) && !enables(graph, id, class);
        let mends = |edge: &Edge| edge.class == Some(class) || edge.to.is_some_and(lapses);
        outward.extend(path(graph, end, inside, mends));
    }
}

/// A shortest path within `inside` whose last edge is `wanted`, or nothing if there is none.
fn path(
    graph: &Graph,
    from: Id,
    inside: &HashSet<Id>,
    wanted: impl Fn(&Edge) -> bool,
) -> Vec<Edge> {
    let mut reached_by: HashMap<Id, (Id, Edge)> = HashMap::default();
    let mut queue = VecDeque::from([from]);
    while let Some(id) = queue.pop_front() {
        for edge in graph.edges(id) {
            let Some(to) = edge.to.filter(|to| inside.contains(to)) else { continue };
            if wanted(edge) {
                let back =
                    std::iter::successors(Some((id, *edge)), |(id, _)| reached_by.get(id).copied());
                let mut path: Vec<Edge> = back.map(|(_, edge)| edge).collect();
                path.reverse();
                return path;
            }
            if to != from && !reached_by.contains_key(&to) {
                reached_by.insert(to, (id, *edge));
                queue.push_back(to);
            }
        }
    }
    Vec::new()
}
