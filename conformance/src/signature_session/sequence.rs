//! Turns a script into a step case, if any conforming node must give the same outputs.

use quorate_adapter::signature_session::{Input, Output};
use quorate_checker::Marks;
use quorate_core::signature_session::Rules;
use quorate_harness::signature_session::{Event, Played, Player, Script};
use quorate_spec::signature_session::property::REFINEMENT;

use super::{Case, rule_ids, without_mends};
use crate::{Basis, Step, authoring::RuleSets, parts::variants};

/// No timer is due this near to the end of an `advance`, so rounding cannot move an output.
pub(super) const MARGIN_MS: u32 = 10;

pub(super) struct Sequence {
    pub(super) id: String,
    pub(super) purpose: String,
    pub(super) script: Script,
    pub(super) basis: Basis,
    /// Tasks wait for permits, and the script is written so that their order does not matter. A
    /// step of one input then expects requests without saying to whom.
    pub(super) any_order: bool,
}

/// Each sequence under each rule set that fixes its outputs.
pub(super) fn cases(
    sequences: impl Iterator<Item = Sequence>,
    rule_sets: &RuleSets<Rules>,
) -> Vec<Case> {
    let under_each =
        |one: Sequence| variants((&one.id, &one.purpose), rule_sets, |rules| one.part(rules));
    sequences.flat_map(under_each).collect()
}

impl Sequence {
    pub(super) fn new(id: String, purpose: impl Into<String>, script: Script) -> Self {
        Self { id, purpose: purpose.into(), script, basis: Basis::Source, any_order: false }
    }

    /// # Panics
    ///
    /// If the machine does not refine the spec: its outputs must not become anyone's standard.
    pub(super) fn part(&self, rules: Rules) -> Option<Case> {
        let played = self.script.play(rules);
        let breach = played.breaches.iter().find(|breach| breach.property == REFINEMENT);
        assert_eq!(breach, None, "{} must pass the refinement check", self.id);
        let storage =
            self.script.steps.iter().flatten().any(|one| matches!(one, Input::Storage { .. }));
        if !is_determined(&self.script, rules, self.any_order) || storage && !rules.durable_record {
            return None;
        }
        let mended = storage || played.outputs != self.script.play(without_mends(rules)).outputs;
        let basis = if mended { Basis::OwnChoice } else { self.basis };
        Some(Case { basis, ..Case::of_steps(self.script.node, self.steps(played, storage)) })
    }

    fn steps(&self, played: Played, storage: bool) -> Vec<Step<Input, Output>> {
        let step = |((inputs, mut expect), marks): ((&Vec<Input>, Vec<Output>), Marks)| {
            for output in expect.iter_mut().filter(|_| self.any_order && inputs.len() == 1) {
                if let Output::Send { to, .. } = output {
                    *to = None;
                }
            }
            expect.sort_by_cached_key(|output| serde_json::json!(output).to_string());
            Step { inputs: inputs.clone(), expect, covers: covers(marks, storage) }
        };
        self.script.steps.iter().zip(played.outputs).zip(played.marks).map(step).collect()
    }
}

/// Writing and pruning cannot be seen from outside, so a case claims those rules only where it
/// controls storage or meets the signing floor.
fn covers(marks: Marks, controls_storage: bool) -> Vec<String> {
    let visible =
        |event: &Event| *event != Event::Pruned && (controls_storage || *event != Event::Persisted);
    rule_ids(Event::among(marks).filter(visible).flat_map(Event::rules).copied())
}

/// Whether the rules fix every output of the script.
pub(super) fn is_determined(script: &Script, rules: Rules, any_order: bool) -> bool {
    let mut judge = Determinism::new(script, rules, any_order);
    script.steps.iter().flatten().all(|input| judge.admits(input))
}

/// Follows a node, and says of each input whether its outputs are fixed by the rules.
#[derive(Clone)]
pub(super) struct Determinism {
    pub(super) player: Player,
    any_order: bool,
}

impl Determinism {
    pub(super) fn new(script: &Script, rules: Rules, any_order: bool) -> Self {
        Self { player: Player::new(script, rules), any_order }
    }

    /// At the end of the script.
    pub(super) fn after(script: &Script, rules: Rules) -> Self {
        let mut node = Self::new(script, rules, false);
        script.steps.iter().flatten().for_each(|input| _ = node.player.apply(input));
        node
    }

    pub(super) fn admits(&mut self, input: &Input) -> bool {
        let mut clear_of_timers = true;
        if let Input::Advance { ms } = input {
            let mut earlier = self.player.clone();
            earlier.apply(&Input::Advance { ms: ms.saturating_sub(MARGIN_MS) });
            clear_of_timers = earlier.timers().all(|(_, wait)| wait > 2 * u64::from(MARGIN_MS));
        }
        let (_, marks) = self.player.apply(input);
        let saw = |events: &[Event]| events.iter().any(|event| marks & event.mark() != 0);
        // SS-20 lets a node skip the verification of an empty slot, or wait for it.
        let skipped_a_hold = self.player.holds_verification()
            && saw(&[Event::Signed])
            && saw(&[Event::Asked, Event::Completed, Event::Exhausted, Event::SkippedAfterStart]);
        clear_of_timers
            && !skipped_a_hold
            && !saw(&[Event::Unspecified])
            && (self.any_order || !saw(&[Event::AwaitedPermit]))
    }
}
