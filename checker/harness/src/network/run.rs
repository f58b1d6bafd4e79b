//! One run on virtual time, judged after every round.

use quorate_checker::{Limits, Stop};
use quorate_core::Millis;
use quorate_spec::NodeSet;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use sha2::Digest;

use super::{Action, Conduct, Deed, Network, Roles, Spell, World, timeline::Timeline, weather};
use crate::{Instance, ReplayError, Seed, Simulated, Trace};

/// The property that [`World::overgrowth`] judges.
pub const BOUNDED_MEMORY: &str = "bounded_memory";

/// With the actions and the settings, this decides a whole run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    pub roles: Roles,
    /// Decides which messages a spell loses or delays.
    pub seed: Seed,
    /// The run lasts this long, and then until the progress that is owed has been made.
    pub rounds: u32,
}

pub struct Run<W: World> {
    pub(super) timeline: Timeline<W>,
    pub(super) start: Start,
    /// In the order of their times.
    pub(super) actions: Vec<Action<W::Move>>,
    /// What draws the Byzantine moves, unless they are all among the actions.
    random: Option<ChaCha8Rng>,
    /// The properties that the settings let a run judge, and whether each is watched.
    judged: Vec<(&'static str, bool)>,
    /// The rounds that have been played.
    pub(super) round: u32,
    /// The time since which all has been calm, and some progress has not been made.
    owed_since: Millis,
    is_over: bool,
    /// The property, and what is wrong.
    pub violation: Option<(&'static str, String)>,
}

impl<W: World> Run<W> {
    /// A run under these actions and no others. It watches nothing until it is told to.
    pub fn scripted(
        world: W,
        conduct: Conduct,
        start: Start,
        mut actions: Vec<Action<W::Move>>,
    ) -> Self {
        let timeline = Timeline::new(world, conduct, start.seed.0);
        actions.sort_by_key(|action| action.at_ms);
        let judged = Vec::new();
        Self {
            timeline,
            start,
            actions,
            random: None,
            judged,
            round: 0,
            owed_since: 0,
            is_over: false,
            violation: None,
        }
    }

    /// A run whose faults and moves come from a seed.
    pub fn seeded(world: W, conduct: Conduct, seed: u64) -> Self {
        let (shape, mut random) = (world.shape(), ChaCha8Rng::seed_from_u64(seed));
        // The first stream has drawn the roles.
        random.set_stream(1);
        let actions = weather::draw(&world, conduct, &mut random);
        let start = Start { roles: shape.roles, seed: Seed(seed), rounds: shape.rounds };
        Self { random: Some(random), ..Self::scripted(world, conduct, start, actions) }
    }

    /// The run that a trace of version 2 holds. The world must have the roles of its [`Start`].
    pub fn of_trace(world: W, trace: &Trace) -> Result<Self, ReplayError> {
        let (shape, start, actions) =
            (world.shape(), trace.typed_start::<Start>()?, trace.typed_actions()?);
        let is_stray = start.roles != start.roles.among(NodeSet::first(shape.nodes));
        if is_stray || start.roles != shape.roles {
            return Err(ReplayError::Start("its roles do not fit the settings".into()));
        }
        let patience = shape.patience + shape.slowest_fetch.unwrap_or(0);
        let most_rounds =
            shape.rounds.saturating_add(2 * (patience + Conduct::RECOVERY_ROUNDS) + 2);
        if start.rounds > most_rounds {
            return Err(ReplayError::Start(format!(
                "with these settings, a run has at most {most_rounds} rounds"
            )));
        }
        let is_late = |action: &Action<W::Move>| {
            let for_ms = if let Deed::Spell(spell) = &action.deed { spell.for_ms } else { None };
            action.at_ms.saturating_add(for_ms.unwrap_or(0))
                > Millis::from(most_rounds) * shape.round
        };
        if let Some(index) = actions.iter().position(is_late) {
            return Err(ReplayError::Action {
                step: index + 1,
                cause: format!("it ends after round {most_rounds}"),
            });
        }
        Ok(Self::scripted(world, trace.model.conduct()?, start, actions))
    }

    /// Progress is awaited for each of the `judged`, and a failure of the `watched` ends the run.
    pub fn judging(self, judged: &[&'static str], watched: Option<&str>) -> Self {
        let judged = judged.iter().map(|&name| (name, watched.is_none_or(|one| one == name)));
        Self { judged: judged.collect(), ..self }
    }

    /// Keeps only the spells that `suits`, which may also change them.
    pub fn with_spells(mut self, suits: fn(&mut Spell) -> bool) -> Self {
        self.actions.retain_mut(|action| {
            if let Deed::Spell(spell) = &mut action.deed { suits(spell) } else { true }
        });
        self
    }

    /// Keeps the network's transcript.
    pub fn recording(mut self) -> Self {
        self.timeline.network.transcript = Some(Vec::new());
        self
    }

    pub fn network(&self) -> &Network<W::Application> {
        &self.timeline.network
    }

    pub fn into_world(self) -> W {
        self.timeline.network.world
    }

    /// Plays to the end, unless a limit stops it.
    pub fn finish(&mut self, limits: &Limits) -> Option<Stop> {
        while self.play_round() {
            // Reading the memory in use costs more than a round of a few nodes does.
            let stop =
                if self.round.is_multiple_of(16) { limits.reached() } else { limits.cut_short() };
            if stop.is_some() {
                return stop;
            }
        }
        None
    }

    /// Says whether another round follows.
    pub fn play_round(&mut self) -> bool {
        let Self { timeline, random, actions, round, .. } = self;
        actions.iter().take_while(|_| *round == 0).for_each(|action| timeline.add(action.clone()));
        let (shape, now) = (timeline.shape, timeline.now);
        let moves =
            random.as_mut().map(|random| W::draw(&timeline.network, shape.start + now, random));
        for (within, played) in moves.unwrap_or_default() {
            let action = Action { at_ms: now + within, deed: Deed::Move(played) };
            timeline.add(action.clone());
            actions.push(action);
        }
        timeline.advance(now + shape.round);
        self.round += 1;
        let safety = |&(name, is_watched): &(&'static str, bool)| {
            Some((name, is_watched.then(|| W::explain(self.network(), name))??))
        };
        self.violation = self.judged.iter().find_map(safety).or_else(|| self.judge_progress());
        self.violation.is_none() && !self.is_over
    }

    fn judge_progress(&mut self) -> Option<(&'static str, String)> {
        let Timeline { network, shape, now, calm_from, .. } = &self.timeline;
        let (since, has_lasted) =
            (self.owed_since.max(*calm_from), self.round >= self.start.rounds);
        let owed: Vec<_> =
            self.judged.iter().filter(|(name, _)| W::PROGRESS.contains(name)).collect();
        if owed.is_empty() || since >= *now {
            self.is_over = has_lasted && owed.is_empty();
            return None;
        }
        let stall = |&&(name, is_watched): &&_| {
            Some((name, is_watched, W::stall(network, name, shape.start + since)?))
        };
        let stalls: Vec<_> = owed.iter().filter_map(stall).collect();
        if stalls.is_empty() {
            (self.owed_since, self.is_over) = (*now, has_lasted);
            let is_watched = self.judged.contains(&(BOUNDED_MEMORY, true));
            return Some((BOUNDED_MEMORY, is_watched.then(|| W::overgrowth(network))??));
        }
        let calm =
            Some((now - since) / shape.round).filter(|calm| *calm >= self.timeline.patience())?;
        self.is_over = has_lasted;
        let (name, _, what) = stalls.into_iter().find(|(_, is_watched, _)| *is_watched)?;
        Some((name, format!("After {calm} calm rounds, {what}.")))
    }

    /// The actions that have begun, as a trace. `None` if no property is violated.
    pub fn trace(&self, instance: &Instance) -> Option<Trace> {
        let (property, _) = self.violation.as_ref()?;
        let start = Start { rounds: self.round, ..self.start };
        let trace = Trace::new(instance, property, start, &self.begun(), None);
        Some(Trace { version: Trace::OF_THE_NETWORK, ..trace })
    }

    pub(super) fn begun(&self) -> Vec<Action<W::Move>> {
        let mut begun: Vec<_> =
            self.actions.iter().filter(|one| one.at_ms < self.timeline.now).cloned().collect();
        begun.sort_by_key(|action| action.at_ms);
        begun
    }

    pub(crate) fn report(mut self, instance: &Instance, limits: &Limits) -> Simulated {
        let stop = self.finish(limits);
        let (violation, Timeline { network, steps, marks, digest, .. }) =
            (self.trace(instance), self.timeline);
        let (completions, digest) = (W::completions(&network), digest.finalize().into());
        Simulated { steps, completions, witnessed: marks, digest, violation, stop }
    }
}
