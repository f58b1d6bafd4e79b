//! A shortest counterexample, by a breadth-first search.

use crate::{
    Checkable, Limits, Run, Test,
    claim::Predicate,
    limits::Meter,
    shrink,
    tree::{Origin, Tree},
};

/// If a shortest run is too far away, steps are dropped from this one instead.
pub(crate) fn shorten<M: Checkable>(
    model: &M,
    holds: Predicate<M>,
    run: Run<M>,
    limits: &Limits,
) -> Run<M> {
    let limits =
        Limits { max_states: limits.max_states.min(model.spare_states()), ..limits.clone() };
    shortest(model, holds, &limits).unwrap_or_else(|| {
        let Run { start, actions, .. } = run;
        let violates = |actions: &[M::Action]| {
            let run = Run::<M> { start: start.clone(), actions: actions.to_vec(), loop_from: None };
            run.violates(model, &Test::Always(holds)) == Ok(true)
        };
        let actions = shrink(actions, &limits, violates);
        Run { start, actions, loop_from: None }
    })
}

fn shortest<M: Checkable>(model: &M, holds: Predicate<M>, limits: &Limits) -> Option<Run<M>> {
    let (meter, mut tree) = (Meter::new(limits), Tree::new(model));
    let reach = |tree: &mut Tree<M>, state, parent, via| {
        let mut is_bad = false;
        let inside = Some(state).filter(|state| model.within_boundary(state))?;
        let id = tree.reach(inside, Origin { parent, via }, |new| is_bad = !holds(model, new));
        is_bad.then(|| tree.run(model, id, &[]))
    };
    let mut starts = model.init_states().into_iter().enumerate().rev();
    let mut found = starts.find_map(|(index, state)| reach(&mut tree, state, None, index as u32));
    while found.is_none() {
        let (id, from) = tree.next(&meter)?;
        let mut actions = Vec::new();
        model.actions(&from, &mut actions);
        let mut steps = actions.into_iter().zip(0..).take_while(|(_, index)| meter.allows(*index));
        found = steps.find_map(|(action, index)| {
            let to = model.next_state(&from, action).filter(|to| *to != from)?;
            reach(&mut tree, to, Some(id), index)
        });
    }
    found
}
