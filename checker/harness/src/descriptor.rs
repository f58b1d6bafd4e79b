//! A protocol in its own types. Everything that the commands need follows from it.

use std::any::Any;

use quorate_checker::{Explorer, Limits};
use quorate_core::{Reach, RuleSet};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    About, CheckOptions, Claimed, Finding, FollowsAny, Instance, Protocol, ReplayError, Search,
    SetupError, Simulated, Stage, Story, Trace, Values,
    instance::{typed, values},
    network::{self, Census, Conduct, Roles, Run, Start, World},
};

/// One protocol. Each is listed in [`PROTOCOLS`](crate::PROTOCOLS).
pub trait Descriptor: Sync + Sized + 'static {
    type Settings: Serialize + DeserializeOwned;
    type Rules: RuleSet + DeserializeOwned;
    type World: World;

    /// The default of `delay_ms`.
    const DELAY_MS: u32;
    /// See [`Protocol::signing_properties`].
    const SIGNING_PROPERTIES: &[&str] = &[];

    fn tables() -> &'static About;

    /// Checks the settings against each other, and fills in those that follow from others.
    fn checked(settings: Self::Settings) -> Result<Self::Settings, SetupError>;

    /// See [`Protocol::too_large`].
    fn is_too_large(model: &Configured<Self>, options: &CheckOptions) -> bool;

    /// The exhaustive search, at the spec level or the core level.
    fn exhaustive(model: &Configured<Self>, options: &CheckOptions) -> Result<Search, SetupError>;

    /// See [`Protocol::explore`].
    fn explorer(model: &Configured<Self>) -> Result<Explorer, SetupError> {
        Ok(Self::exhaustive(model, &CheckOptions::reduced(false))?.explore())
    }

    /// Re-executes a trace of version 1, whose actions are the protocol's own.
    fn retell(model: &Configured<Self>, trace: &Trace) -> Result<Story, ReplayError> {
        Self::exhaustive(model, &CheckOptions::reduced(false))?.tell(trace)
    }

    /// The properties of a simulation, and what its runs must reach.
    fn claims(model: &Configured<Self>) -> Result<Vec<Claimed>, SetupError>;

    /// How many nodes a simulation makes faulty.
    fn census(model: &Configured<Self>) -> Census;

    /// What the nodes of a simulation share.
    fn world(model: &Configured<Self>, roles: Roles) -> Result<Self::World, SetupError>;

    /// See [`Protocol::monitor`].
    fn follower(_setup: &dyn Any, _record: &dyn Any) -> Option<Box<dyn FollowsAny>> {
        None
    }

    /// What is known to fail, and under which rules.
    fn known_findings() -> Vec<Finding>;
}

/// An instance, with its settings and switches in the protocol's own types.
pub struct Configured<'a, D: Descriptor> {
    pub instance: &'a Instance,
    pub settings: D::Settings,
    pub rules: D::Rules,
    pub conduct: Conduct,
}

impl<'a, D: Descriptor> Configured<'a, D> {
    pub fn new(instance: &'a Instance) -> Result<Self, SetupError> {
        let is_simulated = instance.stage == Stage::Simulation;
        let conduct =
            if is_simulated { instance.conduct()? } else { Conduct::with_delay(D::DELAY_MS) };
        Ok(Self {
            instance,
            settings: instance.typed_settings()?,
            rules: instance.typed_rules()?,
            conduct,
        })
    }

    /// The properties that these settings let a run judge.
    fn judged(&self) -> Result<Vec<&'static str>, SetupError> {
        let claims = D::claims(self)?.into_iter();
        Ok(claims.filter(|claim| claim.unjudged.is_none()).map(|claim| claim.name).collect())
    }

    /// Who is faulty in a trace of version 2.
    pub fn roles_of(&self, trace: &Trace) -> Result<Roles, ReplayError> {
        let Start { roles, .. } = trace.typed_start()?;
        let fits = self.instance.stage == Stage::Simulation && D::census(self).admits(&roles);
        fits.then_some(roles)
            .ok_or_else(|| ReplayError::Start("its roles do not fit the settings".into()))
    }

    /// A trace of version 2 played to its end in this world, with the transcript kept.
    pub fn recorded<W: World>(&self, world: W, trace: &Trace) -> Result<Run<W>, ReplayError> {
        let mut run = self.run_in(world, trace)?.recording();
        run.finish(&Limits::default());
        Ok(run)
    }

    fn run_of(&self, trace: &Trace) -> Result<Run<D::World>, ReplayError> {
        self.run_in(D::world(self, self.roles_of(trace)?)?, trace)
    }

    fn run_in<W: World>(&self, world: W, trace: &Trace) -> Result<Run<W>, ReplayError> {
        Ok(Run::of_trace(world, trace)?.judging(&self.judged()?, Some(&trace.property)))
    }
}

impl<D: Descriptor> Protocol for D {
    fn about(&self) -> &'static About {
        D::tables()
    }

    fn added_switches(&self) -> Vec<&'static str> {
        D::Rules::SWITCHES.iter().filter(|one| one.revision > 0).map(|one| one.name).collect()
    }

    fn reach(&self, switch: &str) -> Option<Reach> {
        D::Rules::SWITCHES.iter().find(|one| one.name == switch)?.reach
    }

    fn complete(&self, settings: &Values) -> Result<Values, SetupError> {
        let (mut own, mut conduct) = (settings.clone(), values(Conduct::with_delay(D::DELAY_MS)));
        conduct.retain(|name, _| D::tables().settings.iter().any(|known| known.name == name));
        conduct
            .iter_mut()
            .for_each(|(name, value)| *value = own.remove(name).unwrap_or(value.take()));
        Ok(values(D::checked(typed("settings", own)?)?).into_iter().chain(conduct).collect())
    }

    fn too_large(&self, instance: &Instance, options: &CheckOptions) -> bool {
        Configured::new(instance).is_ok_and(|model| D::is_too_large(&model, options))
    }

    fn signing_properties(&self) -> &'static [&'static str] {
        D::SIGNING_PROPERTIES
    }

    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError> {
        D::exhaustive(&Configured::new(instance)?, options)
    }

    fn explore(&self, instance: &Instance) -> Result<Explorer, SetupError> {
        D::explorer(&Configured::new(instance)?)
    }

    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError> {
        D::claims(&Configured::new(instance)?)
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        let model = Configured::<D>::new(instance)?;
        let roles = network::draw_roles(&D::census(&model), &mut ChaCha8Rng::seed_from_u64(seed));
        let run = Run::seeded(D::world(&model, roles)?, model.conduct, seed);
        Ok(run.judging(&model.judged()?, property).report(instance, limits))
    }

    fn shrink(&self, trace: &Trace, limits: &Limits) -> Option<Trace> {
        let model = Configured::<D>::new(&trace.model).ok()?;
        let (mut failed, judged) = (model.run_of(trace).ok()?, model.judged().ok()?);
        failed.finish(limits);
        failed.violation.as_ref()?;
        let start_run = |start: Start, actions| {
            let world = D::world(&model, start.roles).expect("it has been made before");
            Run::scripted(world, model.conduct, start, actions)
                .judging(&judged, Some(&trace.property))
        };
        network::shrink(failed, start_run, limits).trace(&trace.model)
    }

    fn replay(&self, trace: &Trace) -> Result<Story, ReplayError> {
        let model = Configured::<D>::new(&trace.model)?;
        match trace.version {
            Trace::OF_THE_NETWORK => Ok(model.run_of(trace)?.tell()),
            _ => D::retell(&model, trace),
        }
    }

    fn monitor(&self, setup: &dyn Any, record: &dyn Any) -> Option<Box<dyn FollowsAny>> {
        D::follower(setup, record)
    }

    fn findings(&self) -> Vec<Finding> {
        D::known_findings()
    }
}
