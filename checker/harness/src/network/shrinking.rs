//! Makes a failing run shorter and plainer, for as long as it still fails.

use quorate_checker::Limits;
use quorate_core::Millis;

use super::{Action, Deed, Run, Spell, Start, World, timeline::Timeline};

/// How many steps of machines the trials may take in all. A limit of time would make the result
/// depend on the computer.
const MOST_STEPS: u64 = 5_000_000;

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
    shrinking.keep_one_end();
    loop {
        let before = (shrinking.best.round, shrinking.actions.len());
        // Coarse changes come first, as each that succeeds makes all later trials cheaper.
        let most_parts = shrinking.actions.len().max(shrinking.laps() as usize);
        for parts in (0..=(2 * most_parts).max(1).ilog2()).map(|halvings| 1 << halvings) {
            shrinking.drop_actions(parts, |deed| matches!(deed, Deed::Move(_)));
            shrinking.drop_actions(parts, |deed| matches!(deed, Deed::Spell(_)));
            shrinking.cut_time(parts as u32);
        }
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

    /// The whole laps before the faults were over. A stall shows only long after that.
    fn laps(&self) -> u32 {
        let Timeline { shape, calm_from, now, .. } = self.best.timeline;
        let is_stall = self.best.violation.as_ref().is_some_and(|one| W::PROGRESS.contains(&one.0));
        (if is_stall && calm_from > 0 { calm_from } else { now } / shape.round) as u32 / shape.lap
    }

    fn cut(&mut self, first_lap: u32, laps: u32) -> bool {
        let shape = self.best.timeline.shape;
        let [from, length] =
            [first_lap, laps].map(|count| Millis::from(count * shape.lap) * shape.round);
        let actions = self.actions.iter().filter_map(|action| without(action, from, length));
        self.attempt(actions.collect(), self.best.round.saturating_sub(laps * shape.lap))
    }

    /// Tries short runs of only the last laps, or only the first.
    fn keep_one_end(&mut self) {
        let laps = self.laps();
        let mut kept = (0..32).map(|doublings| 1 << doublings).take_while(|kept| *kept < laps / 2);
        kept.any(|kept| self.cut(0, laps - kept) || self.cut(kept, laps - kept));
    }

    /// Tries to do without each of that many parts of the time.
    fn cut_time(&mut self, parts: u32) {
        let (laps, mut first) = (self.laps().div_ceil(parts), 0);
        while parts < 2 * self.laps() && first + laps <= self.laps() && !self.is_spent() {
            // A failure that is tied to a time survives a cut, and comes no sooner for it.
            let before = self.laps();
            first += if self.cut(first, laps) && self.laps() < before { 0 } else { laps };
        }
    }

    /// Tries to do without each of that many parts of the actions of one sort.
    fn drop_actions(&mut self, parts: usize, is_of_sort: fn(&Deed<W::Move>) -> bool) {
        let count = |own: &Self| own.actions.iter().filter(|one| is_of_sort(&one.deed)).count();
        let (total, mut first) = (count(self), 0);
        while parts < 2 * total && first < count(self) && !self.is_spent() {
            let (dropped, mut places) = (first..first + total.div_ceil(parts), 0..);
            let mut rest = self.actions.clone();
            rest.retain(|one| {
                !is_of_sort(&one.deed) || places.next().is_some_and(|at| !dropped.contains(&at))
            });
            if !self.attempt(rest, self.best.round) {
                first = dropped.end;
            }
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
