//! The spec's timers, held against when a node times out, gossips and drops its head.
//!
//! The timers run from the node's head, and no output shows that. So unlike the monitor, this asks
//! the node for its head and its QCs, and can judge only Quorate's own.

use quorate_core::{
    Millis,
    two_chain::{
        self as machine, Beat, Block, BlockId, Input, Message, Output, Record, Signing, Statement,
    },
};
use quorate_spec::{
    Node,
    timeouts::guards::{self, Ages},
    two_chain::property::REFINEMENT,
};

use super::{Keys, Testnet, Validator, monitor::Monitor};
use crate::network::Step;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Pacing {
    /// As the last step left it.
    standing: Standing,
    /// That of the last step.
    round: u32,
    is_writing: bool,
    /// The rounds in which a timeout was due, since the node last had no write running.
    due_in: Vec<u32>,
    /// The round that it must time out as soon as its writes end.
    owed: Option<u32>,
    /// A crash or a failed write may have cost it its signature for rounds up to this one.
    excused: u32,
    /// Its head and that block's round, when it asked for this round's payload.
    building_on: Option<(BlockId, u32)>,
}

/// The rounds that the timers run from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Standing {
    head: u32,
    is_certified: bool,
    carried_qc: Option<u32>,
    highest_qc: u32,
    beat: Option<Beat>,
    /// It doubts its clock, or is not in the set.
    abstains: bool,
}

impl Standing {
    fn of<'a>(
        testnet: &Testnet<impl Keys>,
        head: &Block,
        last_final: &Block,
        qcs: impl Iterator<Item = &'a machine::Qc>,
    ) -> Self {
        let round = |block: &Block| testnet.chain.round_of(block.header().timestamp);
        let (mut is_certified, mut highest_qc) = (false, round(last_final));
        for qc in qcs {
            (is_certified, highest_qc) =
                (is_certified || qc.block == head.id(), highest_qc.max(qc.round));
        }
        let carried_qc = head.header().qc().filter(|_| !is_certified).map(|qc| qc.round);
        Self { head: round(head), is_certified, carried_qc, highest_qc, ..Self::default() }
    }

    /// At the slow pace, the answer also depends on whether the node is quiet and the beat stirred.
    fn is_due(self, testnet: &Testnet<impl Keys>, now: u32, [quiet, stirred]: [bool; 2]) -> bool {
        if self.abstains {
            return false;
        } else if let Some(Beat { round, gives_up }) = self.beat {
            let is_shaped =
                |(length, wait): (u32, u32)| (round % length, gives_up) == (0, round + wait);
            return guards::beats(testnet.lap()).into_iter().any(is_shaped)
                && now == gives_up
                && guards::is_due_on_beat(self.highest_qc >= round, quiet, stirred);
        }
        let age = |round| now.saturating_sub(round);
        let ages = Ages {
            head: age(self.head),
            carried_qc: self.carried_qc.map(age),
            highest_qc: age(self.highest_qc),
        };
        let (nodes, cap) = (testnet.bounds.nodes.into(), testnet.bounds.backoff_cap);
        if testnet.rules.steady_backoff {
            guards::is_due_by_clock(ages, now, nodes, cap)
        } else {
            guards::is_due(ages, cap)
        }
    }
}

impl Pacing {
    pub(super) fn new(
        testnet: &Testnet<impl Keys>,
        record: &Record,
        last_final: &Block,
        monitor: &Monitor,
    ) -> Self {
        let standing = Standing::of(testnet, last_final, last_final, record.lock().into_iter());
        let excused = if monitor.has_signed_from(record.round()) { 0 } else { record.round() };
        Self { standing, excused, ..Self::default() }
    }

    /// The node has dropped the signatures that it was waiting to make.
    pub(super) fn excuse(&mut self, now: u32) {
        // The clock may have been set back since a timeout fell due.
        self.excused = self.due_in.iter().copied().fold(self.excused.max(now), u32::max);
    }

    pub(super) fn watch<K: Keys>(
        &mut self,
        testnet: &Testnet<K>,
        node: Node,
        time: Millis,
        step: &Step<Validator<K>>,
        monitor: &mut Monitor,
    ) {
        let (machine, now) = (step.machine, testnet.round_at(time));
        let after = Standing {
            beat: machine.beat(),
            abstains: machine.doubts_clock() || !testnet.members().contains(node),
            ..Standing::of(testnet, machine.head(), machine.last_final(), machine.qcs())
        };
        // The head moves within a step, so the timers are read on both sides of it.
        let sides = [std::mem::replace(&mut self.standing, after), after];
        let is_new_round = std::mem::replace(&mut self.round, now) != now;
        let is_tick = *step.input == Input::Tick;
        if !is_tick && !is_new_round && !self.is_writing && step.outputs.is_empty() {
            return;
        }
        self.building_on.take_if(|_| is_new_round);
        let may_be_due = sides.iter().any(|side| side.is_due(testnet, now, [false, true]));
        let is_quiet = |side: &Standing| !monitor.has_signed_from(side.highest_qc + 1);
        let is_due = sides.iter().all(|side| side.is_due(testnet, now, [is_quiet(side), false]));
        // TO-8 can move a leader's head twice in one step, and the timer is read in between.
        let may_correct_head =
            !testnet.rules.follow_highest_qc && testnet.leader(testnet.relative(now)) == node;
        if (may_be_due || may_correct_head) && self.due_in.last() != Some(&now) {
            self.due_in.push(now);
        }
        // A timeout cannot claim a QC of its own round (TC-18).
        if is_tick && is_due && after.highest_qc + 1 < now {
            self.owed = Some(now - 1);
        }
        if let Input::Persisted { durable } = *step.input {
            self.is_writing = false;
            if !durable {
                self.excuse(now);
            }
        }
        step.outputs
            .iter()
            .for_each(|output| self.judge(testnet, output, machine.head().id(), monitor));

        let regossips = |side: &Standing| {
            side.is_certified && guards::regossips(testnet.rules, now.saturating_sub(side.head))
        };
        let has_sent =
            step.outputs.iter().any(|output| matches!(output, Output::Broadcast(Message::Qc(_))));
        let is_silent = is_new_round && !has_sent && sides.iter().all(regossips);
        monitor.require(!is_silent, REFINEMENT, "TO-7", "keeps its head's QC to itself");
        if !self.is_writing {
            self.due_in.clear();
            let is_late = self
                .owed
                .take()
                .is_some_and(|round| round > self.excused && !monitor.has_signed_from(round));
            monitor.require(!is_late, REFINEMENT, "TO-2", "does not time out when it is due");
        }
    }

    fn judge(
        &mut self,
        testnet: &Testnet<impl Keys>,
        output: &Output,
        head: BlockId,
        monitor: &mut Monitor,
    ) {
        match output {
            Output::Persist(_) => self.is_writing = true,
            Output::Sign { signing: Signing::Statement(statement), .. } => {
                let (Statement::Vote { round, .. } | Statement::Timeout { round, .. }) = *statement;
                let is_early = matches!(statement, Statement::Timeout { round: 1.., .. })
                    && !self.due_in.contains(&(round + 1));
                monitor.require(!is_early, REFINEMENT, "TO-2", "times out before it is due");
                self.owed.take_if(|owed| *owed <= round);
            }
            &Output::Build { round, .. } => match self.standing.beat {
                Some(beat) => {
                    monitor.require(round == beat.round, REFINEMENT, "TO-20", "builds off the beat")
                }
                None => self.building_on = Some((head, self.standing.head)),
            },
            Output::Broadcast(Message::Blocks(blocks)) => {
                let (header, now) = (blocks[0].header(), self.round);
                let dropped = self.building_on.take().filter(|(head, _)| *head != header.previous);
                // A child of the anchor carries no certificate.
                let is_first = header.epoch() == Some(header.previous);
                let is_allowed = is_first
                    || dropped.is_none_or(|(_, head)| {
                        header.tcs().any(|tc| {
                            guards::may_drop(
                                testnet.rules,
                                now.saturating_sub(head),
                                now - tc.round,
                            )
                        })
                    });
                monitor.require(
                    is_allowed,
                    REFINEMENT,
                    "TO-10",
                    "drops its head without the TC for that",
                );
            }
            _ => {}
        }
    }
}
