//! Which moves the Byzantine seats try.

use quorate_core::{Millis, spine::Phase};
use quorate_spec::{Node, NodeSet};
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use super::{Content, FLOOD, Move, Signers};
use crate::spine::{Flaw, search::Padding};

const PHASES: [Phase; 5] =
    [Phase::Prepare, Phase::Commit, Phase::Cosign, Phase::Provisional, Phase::Refuse];
/// The round trips after which a producer has each phase's votes.
const TURNS: [(Phase, Millis); 4] =
    [(Phase::Prepare, 1), (Phase::Provisional, 1), (Phase::Commit, 2), (Phase::Cosign, 3)];

/// Draws moves. A plan gives each after the number of round trips that come before it.
pub(super) struct Dice<'a> {
    pub(super) random: &'a mut ChaCha8Rng,
    pub(super) everyone: NodeSet,
}

impl Dice<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(self.random).expect("there are choices")
    }

    fn some(&mut self) -> NodeSet {
        let share = self.pick(&[0.2, 0.5, 0.8, 1.0, 1.0, 1.0]);
        self.everyone.iter().filter(|_| self.random.random_bool(share)).collect()
    }

    fn proposal(&mut self, to: NodeSet) -> Move {
        let (lag, age) = (self.random.random_range(0..64), self.random.random_range(-151..=61));
        let content = Content {
            lag: self.pick(&[0, 1, 2, 3, lag, u16::MAX]),
            redraws: self.random.random(),
            age: self.pick(&[0, 0, 0, age]),
            lists_snapshot: self.random.random(),
            misplaces: self.random.random_bool(0.2),
            flaw: self.random.random_bool(0.1).then(|| self.pick(&Flaw::ALL)),
        };
        Move::Propose { to, content, count: if self.random.random_bool(0.1) { FLOOD } else { 1 } }
    }

    /// A Byzantine producer shows one header to all, or one to each half of the honest nodes. It
    /// takes each some way on, and may give the halves different copies of a block.
    pub(super) fn lead(&mut self, honest: &[Node]) -> Vec<(Millis, Move)> {
        let halves @ [half, _] = self.halves(honest);
        if self.random.random_bool(0.3) {
            return self.fork(halves);
        }
        let sides = if self.random.random() { &[self.everyone][..] } else { &halves };
        let (mut plan, is_whole, last_turn) =
            (Vec::new(), self.random.random_bool(0.7), self.pick(&[1, 2, 3, 3, 3, 3]));
        for (&side, back) in sides.iter().zip((0..sides.len() as u8).rev()) {
            let repeat =
                Move::Repeat { to: side, back: self.pick(&[0, 1, 2]), nth: self.pick(&[0, 1]) };
            plan.push((0, if self.random.random_bool(0.1) { repeat } else { self.proposal(side) }));
            for (phase, turns) in TURNS.into_iter().filter(|(_, turns)| *turns <= last_turn) {
                let to = if is_whole { side } else { self.some() };
                for to in [to - half, to - halves[1]] {
                    let signers = self.pick(&[Signers::All, Signers::Fewest]);
                    plan.push((turns, Move::Bundle { to, back, phase, signers }));
                }
            }
        }
        plan
    }

    /// The producer sees a header of its own choice through, and gives half of the honest nodes a
    /// thinner copy of the block.
    pub(super) fn push_through(&mut self, honest: &[Node]) -> Vec<(Millis, Move)> {
        let (to, misplaces, [half, rest]) =
            (self.everyone, self.random.random(), self.halves(honest));
        let content =
            Content { lag: 0, redraws: true, age: 0, lists_snapshot: true, misplaces, flaw: None };
        let bundle = |to, phase, signers| Move::Bundle { to, back: 0, phase, signers };
        vec![
            (0, Move::Propose { to, content, count: 1 }),
            (1, bundle(to, Phase::Prepare, Signers::All)),
            (2, bundle(to, Phase::Commit, Signers::All)),
            (3, bundle(rest, Phase::Cosign, Signers::All)),
            (3, bundle(half, Phase::Cosign, Signers::Fewest)),
        ]
    }

    fn halves(&mut self, honest: &[Node]) -> [NodeSet; 2] {
        let half: NodeSet = honest.sample(self.random, honest.len() / 2).copied().collect();
        [half, self.everyone - half]
    }

    /// Everyone is shown a header that is about to go stale, and then a rival. Each half gets one
    /// as a block, of the same weight. The Byzantine seats may then leave the halves to themselves.
    fn fork(&mut self, halves: [NodeSet; 2]) -> Vec<(Millis, Move)> {
        let mut plan = Vec::new();
        for ((to, age), turns) in halves.into_iter().zip([56, 0]).zip(0..) {
            let content = Content {
                lag: 0,
                redraws: false,
                age,
                lists_snapshot: true,
                misplaces: false,
                flaw: None,
            };
            let (back, signers) = (1 - turns as u8, Signers::Fewest);
            plan.push((turns, Move::Propose { to: self.everyone, content, count: 1 }));
            plan.push((2, Move::Bundle { to, back, phase: Phase::Cosign, signers }));
        }
        plan.extend(self.random.random_bool(0.5).then_some((2, Move::Leave)));
        plan
    }

    /// The Byzantine seats help an honest producer through some of its phases, or none. As it
    /// seals its block, they may bring out their own copy of it, or an earlier one.
    pub(super) fn follow(&mut self) -> Vec<(Millis, Move)> {
        let (to, share) = (self.everyone, self.pick(&[0.0, 0.0, 0.5, 1.0]));
        let helped = TURNS.into_iter().filter(|_| self.random.random_bool(share));
        let mut plan: Vec<_> =
            helped.map(|(phase, turns)| (turns, Move::Vote { to, back: 0, phase })).collect();
        let (to, back, signers) =
            (self.some(), self.pick(&[0, 0, 1, 1, 2]), self.pick(&[Signers::All, Signers::Fewest]));
        let rival =
            (self.pick(&[0, 3, 4]), Move::Bundle { to, back, phase: Phase::Cosign, signers });
        plan.extend(self.random.random_bool(0.5).then_some(rival));
        plan
    }

    pub(super) fn stray(&mut self) -> Move {
        let (to, back, phase) =
            (self.some(), self.pick(&[0, 0, 1, 1, 2, 3, 8]), self.pick(&PHASES));
        let padding = self.pick(&[Padding::Repeated, Padding::Outsider, Padding::Forged]);
        let signers = self.pick(&[Signers::All, Signers::Fewest, Signers::Padded(padding)]);
        match self.random.random_range(0..12) {
            0 => Move::Flood { to },
            1..3 => self.proposal(to),
            3..5 => Move::Repeat { to, back, nth: self.pick(&[0, 1, 2]) },
            5..7 => Move::Vote { to, back, phase },
            _ => Move::Bundle { to, back, phase, signers },
        }
    }
}
