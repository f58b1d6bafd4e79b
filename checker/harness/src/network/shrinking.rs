//! Makes a failing run shorter and plainer, for as long as it still fails.

use quorate_checker::Limits;
use quorate_core::Millis;

use super::{Action, Deed, Run, Spell, Start, World};

/// How many steps of machines the trials may take in all. A limit of time would make the result
/// depend on the computer.
const MOST_STEPS: u64 = 12_000_000;

struct Shrinking<'a, W: World, F> {
    best: Run<W>,
    /// Its actions that had begun when it failed.
    actions: Vec<Action<W::Move>>,
    start_run: F,
    steps: u64,
    limits: &'a Limits,
}

/// `failed` has ended in a violation. `start_run` makes runs that watch that property alone.
pub(crate) fn shrink<W: World>(
    failed: Run<W>,
    start_run: impl Fn(Start, Vec<Action<W::Move>>) -> Run<W>,
    limits: &Limits,
) -> Run<W> {
    let mut shrinking =
        Shrinking { actions: failed.begun(), best: failed, start_run, steps: 0, limits };
    loop {
        let before = (shrinking.best.round, shrinking.actions.len());
        shrinking.drop_moves();
        shrinking.cut_time();
        shrinking.drop_actions();
        shrinking.narrow_spells();
        if before == (shrinking.best.round, shrinking.actions.len()) {
            return shrinking.best;
        }
    }
}

impl<W: World, F: Fn(Start, Vec<Action<W::Move>>) -> Run<W>> Shrinking<'_, W, F> {
    fn is_spent(&self) -> bool {
        self.steps > MOST_STEPS || self.limits.cut_short().is_some()
    }

    /// Takes these actions as the best, if they fail no later than the best did.
    fn attempt(&mut self, actions: Vec<Action<W::Move>>, rounds: u32) -> bool {
        if self.is_spent() {
            return false;
        }
        let mut run = (self.start_run)(Start { rounds, ..self.best.start }, actions);
        while run.play_round() && run.round < self.best.round && self.limits.cut_short().is_none() {
        }
        self.steps += run.timeline.steps + u64::from(run.round);
        let fails = run.violation.is_some();
        if fails {
            (self.actions, self.best) = (run.begun(), run);
        }
        fails
    }

    /// Many failures need no Byzantine node, and moves are most of the actions.
    fn drop_moves(&mut self) {
        let spells = self.actions.iter().filter(|action| matches!(action.deed, Deed::Spell(_)));
        self.attempt(spells.cloned().collect(), self.best.round);
    }

    /// Takes out whole laps, the longest runs of them first, since that makes later trials cheap.
    fn cut_time(&mut self) {
        let shape = self.best.timeline.shape;
        let mut laps = self.best.round / shape.lap;
        while laps > 0 && !self.is_spent() {
            let (rounds, mut first) = (laps * shape.lap, 0);
            while first + rounds <= self.best.round {
                let [from, length] = [first, rounds].map(|count| Millis::from(count) * shape.round);
                let actions =
                    self.actions.iter().filter_map(|action| without(action, from, length));
                if !self.attempt(actions.collect(), self.best.round - rounds) {
                    first += rounds.div_ceil(2);
                }
            }
            laps = if laps > 4 { laps * 2 / 3 } else { laps - 1 };
        }
    }

    fn drop_actions(&mut self) {
        let mut chunk = self.actions.len().div_ceil(2);
        while chunk > 0 && !self.is_spent() {
            let mut first = 0;
            while first < self.actions.len() && !self.is_spent() {
                let rest = self.actions.get(first + chunk..).unwrap_or_default();
                if !self.attempt([&self.actions[..first], rest].concat(), self.best.round) {
                    first += chunk;
                }
            }
            chunk /= 2;
        }
    }

    /// Gives each spell fewer nodes and less time.
    fn narrow_spells(&mut self) {
        let mut index = 0;
        while let Some(action) = self.actions.get(index).filter(|_| !self.is_spent()) {
            let variants =
                if let Deed::Spell(spell) = &action.deed { narrower(spell) } else { Vec::new() };
            let is_narrowed = variants.into_iter().any(|spell| {
                let mut actions = self.actions.clone();
                actions[index].deed = Deed::Spell(spell);
                self.attempt(actions, self.best.round)
            });
            index += usize::from(!is_narrowed);
        }
    }
}

/// The action in a run from which a span of time is cut, unless it lies wholly within that.
fn without<M: Clone>(action: &Action<M>, from: Millis, length: Millis) -> Option<Action<M>> {
    let moved = |time: Millis| time - time.saturating_sub(from).min(length);
    let (mut kept, is_within) = (action.clone(), (from..from + length).contains(&action.at_ms));
    kept.at_ms = moved(action.at_ms);
    let Deed::Spell(spell) = &mut kept.deed else { return (!is_within).then_some(kept) };
    spell.for_ms = spell.for_ms.map(|ms| moved(action.at_ms + ms) - kept.at_ms);
    (!is_within || spell.for_ms != Some(0)).then_some(kept)
}

fn narrower(spell: &Spell) -> Vec<Spell> {
    let (nodes, half) = (spell.nodes, spell.nodes.iter().take(spell.nodes.len() / 2).collect());
    let one_less = nodes.iter().map(|node| nodes.without(node)).filter(|_| nodes.len() <= 6);
    let fewer = [half, nodes - half].into_iter().chain(one_less).filter(|_| nodes.len() > 1);
    let shorter = spell
        .for_ms
        .filter(|ms| *ms > 100)
        .map(|ms| Spell { for_ms: Some(ms / 2), ..spell.clone() });
    shorter.into_iter().chain(fewer.map(|nodes| Spell { nodes, ..spell.clone() })).collect()
}
