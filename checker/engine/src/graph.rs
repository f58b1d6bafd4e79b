//! The state graph of a model, reduced to what one leads-to claim needs.

use ahash::HashMap;

use crate::{
    Checkable, Fairness, Limits, Marks, Stop,
    claim::Predicate,
    limits::Meter,
    tree::{Id, Origin, Tree},
};

pub(crate) struct Graph {
    pub(crate) states: Vec<Vertex>,
    /// Only the edges out of states without the goal: no counterexample loops through others.
    edges: Vec<Edge>,
    pub(crate) classes: Vec<Fairness>,
    pub(crate) witnessed: Marks,
    pub(crate) transitions: u64,
}

pub(crate) struct Vertex {
    first_edge: usize,
    pub(crate) depth: u32,
    pub(crate) premise: bool,
    pub(crate) goal: bool,
    pub(crate) at_bound: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    /// `None` if the step leaves the model's boundary.
    pub(crate) to: Option<Id>,
    /// An index into the actions of the state that it leaves.
    pub(crate) action: u32,
    /// An index into [`Graph::classes`].
    pub(crate) class: Option<u32>,
}

impl Graph {
    /// The tree has the way to each state. On a stop, returns how many states were visited.
    pub(crate) fn build<M: Checkable>(
        model: &M,
        premise: Predicate<M>,
        goal: Predicate<M>,
        wanted: Marks,
        limits: &Limits,
    ) -> Result<(Self, Tree<M>), (Stop, u64)> {
        let mut graph =
            Self { states: vec![], edges: vec![], classes: vec![], witnessed: 0, transitions: 0 };

        let mut tree = Tree::new(model);
        let mut class_ids: HashMap<Fairness, u32> = HashMap::default();
        let discover = |graph: &mut Self, tree: &mut Tree<M>, state, parent: Option<Id>, via| {
            tree.reach(state, Origin { parent, via }, |state| {
                graph.states.push(Vertex {
                    first_edge: 0,
                    depth: parent.map_or(0, |parent| graph.state(parent).depth + 1),
                    premise: premise(model, state),
                    goal: goal(model, state),
                    at_bound: model.at_bound(state),
                })
            })
        };

        for (state, index) in model.init_states().into_iter().zip(0..) {
            if model.within_boundary(&state) {
                discover(&mut graph, &mut tree, state, None, index);
            }
        }
        let max_states = limits.max_states.min(u64::from(Id::MAX / 2));
        let meter = Meter::new(&Limits { max_states, ..limits.clone() });
        let mut actions = Vec::new();
        while let Some((id, state)) = tree.next(&meter) {
            graph.states[id as usize].first_edge = graph.edges.len();
            model.actions(&state, &mut actions);
            graph.transitions += actions.len() as u64;
            for (action, index) in
                actions.drain(..).zip(0..).take_while(|step| meter.allows(step.1))
            {
                let Some(next) = model.next_state(&state, action.clone()) else { continue };
                let inside = model.within_boundary(&next);
                if inside && wanted & !graph.witnessed != 0 {
                    graph.witnessed |= model.witnessed(&state, &action, &next);
                }
                let to = inside.then(|| discover(&mut graph, &mut tree, next, Some(id), index));
                if !graph.states[id as usize].goal {
                    let class = model.fairness(&action).map(|class| {
                        *class_ids.entry(class).or_insert_with(|| {
                            graph.classes.push(class);
                            graph.classes.len() as u32 - 1
                        })
                    });
                    graph.edges.push(Edge { to, action: index, class });
                }
            }
        }
        tree.close();
        // The search for a fair cycle cannot be stopped, and has tables of its own.
        let open = graph.states.iter().filter(|state| !state.goal).count();
        let room = limits.make_room(128 * open + 32 * graph.edges.len());
        meter.stop().or(room.err()).map_or(Ok((graph, tree)), |stop| Err((stop, meter.visited())))
    }

    pub(crate) fn state(&self, id: Id) -> &Vertex {
        &self.states[id as usize]
    }

    pub(crate) fn edges(&self, id: Id) -> &[Edge] {
        let end = self.states.get(id as usize + 1).map_or(self.edges.len(), |next| next.first_edge);
        &self.edges[self.state(id).first_edge..end]
    }
}
