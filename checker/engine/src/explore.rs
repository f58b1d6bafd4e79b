//! stateright's Explorer, with a model's own words as its labels.

use std::{
    fmt,
    hash::{Hash, Hasher},
    net::Ipv4Addr,
    sync::Arc,
};

use stateright::{Model, Property};

use crate::{Narrated, Test, fingerprint};

/// A model that is ready to be served.
pub struct Explorer {
    starts: Vec<Shown>,
}

/// Prepares a model for Explorer, which shows states and steps. Only [`check`](crate::check)
/// gives verdicts: Explorer knows nothing of witnesses, limits or fairness.
pub fn explore<M: Narrated>(model: M) -> Explorer {
    let (claims, starts) = (model.claims(), model.init_states());
    let model = Arc::new((model, claims));
    let starts = starts.into_iter().filter(|state| model.0.within_boundary(state));
    let start = |state| Shown(Arc::new(At { model: Arc::clone(&model), state }));
    Explorer { starts: starts.map(start).collect() }
}

impl Explorer {
    /// Serves for ever. It has no authentication, and so listens on loopback alone.
    ///
    /// # Panics
    ///
    /// If the port is taken.
    pub fn serve(self, port: u16) {
        self.checker().serve((Ipv4Addr::LOCALHOST, port));
    }
}

/// A state with its model. Hiding their types keeps the server from being compiled for each.
trait Place: Send + Sync + fmt::Debug {
    fn fingerprint(&self) -> u64;
    fn steps(&self) -> Vec<Step>;
    fn faults(&self) -> Vec<String>;
}

struct At<M: Narrated> {
    model: Arc<(M, Vec<crate::Claim<M>>)>,
    state: M::State,
}

/// A state in Explorer.
#[derive(Clone)]
pub struct Shown(Arc<dyn Place>);

/// A step in Explorer.
#[derive(Clone, PartialEq)]
pub struct Step {
    label: String,
    to: Shown,
}

impl<M: Narrated> Place for At<M> {
    fn fingerprint(&self) -> u64 {
        fingerprint(&self.state)
    }

    fn steps(&self) -> Vec<Step> {
        let model = &self.model.0;
        let step = |(action, state)| Step {
            label: model.tell(&self.state, &action, &state),
            to: Shown(Arc::new(Self { model: Arc::clone(&self.model), state })),
        };
        let steps = model.next_steps(&self.state).into_iter();
        steps.filter(|(_, to)| model.within_boundary(to)).map(step).collect()
    }

    fn faults(&self) -> Vec<String> {
        let (model, claims) = &*self.model;
        let broken = claims.iter().filter(|claim| {
            claim.excluded.is_none()
                && matches!(claim.test, Test::Always(holds) if !holds(model, &self.state))
        });
        let fault = |name| {
            format!("VIOLATES {name}. {}", model.explain(&self.state, name).unwrap_or_default())
        };
        broken.map(|claim| fault(claim.name)).collect()
    }
}

impl<M: Narrated> fmt::Debug for At<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults().iter().try_for_each(|fault| writeln!(f, "{fault}"))?;
        let variables = self.model.0.show(&self.state);
        let mut variables = variables.as_object().into_iter().flatten();
        variables.try_for_each(|(name, value)| {
            writeln!(f, "{name}: {}", value.to_string().replace('"', "").replace(',', ", "))
        })
    }
}

impl fmt::Debug for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl PartialEq for Shown {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint() == other.0.fingerprint()
    }
}

impl Hash for Shown {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.fingerprint().hash(hasher);
    }
}

impl Model for Explorer {
    type State = Shown;
    type Action = Step;

    fn init_states(&self) -> Vec<Shown> {
        self.starts.clone()
    }

    fn actions(&self, state: &Shown, actions: &mut Vec<Step>) {
        actions.extend(state.0.steps());
    }

    fn next_state(&self, _: &Shown, step: Step) -> Option<Shown> {
        Some(step.to)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("every safety property", |_, state: &Shown| {
            state.0.faults().is_empty()
        })]
    }
}
