//! Which steps are possible, and what each does.

use quorate_checker::{Model, invariants, stateright::Property};

use super::{Action, Age, Block, Private, Role, Rules, Settings, Start, State, Tcs, Votes};
use crate::{NodeSet, SettingError};

/// How far ahead a block may be, in rounds of one second (TO-12).
const EARLY_ROUNDS: Age = 5;

/// The abstract model.
#[derive(Clone, Debug)]
pub struct System {
    /// The bounds.
    pub settings: Settings,
    /// The rule set.
    pub rules: Rules,
    starts: Vec<Start>,
    reduced: bool,
}

impl System {
    /// With `reduced`, placements are taken up to rotation, unless laps matter. Where holders are only counted, one
    /// count stands for all that fall on the same side of every threshold that the rules test.
    /// Every run of the reduced model is a run of the full one.
    pub fn new(settings: Settings, rules: Rules, reduced: bool) -> Result<Self, SettingError> {
        settings.check()?;
        let starts = Start::all(&settings)?;
        Ok(Self { settings, rules, starts, reduced })
    }

    /// What tells this initial state from the others.
    pub fn start_of(state: &State) -> Start {
        state.schedule
    }

    /// The unreduced model with that one initial state, if it fits the settings.
    pub fn starting_from(settings: Settings, rules: Rules, start: Start) -> Option<Self> {
        let fits = settings.check().is_ok() && start.fits(&settings);
        fits.then(|| Self { settings, rules, starts: vec![start], reduced: false })
    }

    /// `CountsHolders`: whether the holders of a private QC are just a number, and any honest
    /// leader may be one of them. That only adds runs.
    pub fn counts_holders(&self) -> bool {
        self.rules.backed_claims || self.settings.reshuffle
    }

    /// `HolderSets`: some of the honest nodes, but not all.
    pub(super) fn holder_sets(&self, state: &State) -> Vec<NodeSet> {
        let Self { settings, .. } = self;
        let mut sizes: Vec<u8> = (1..settings.honest()).collect();
        if !self.counts_holders() {
            let Start { byzantine, crashed, .. } = state.schedule;
            let honest = NodeSet::first(settings.nodes) - byzantine - crashed;
            return sizes
                .iter()
                .flat_map(|&size| honest.choose(size.into(), |_, _| false))
                .collect();
        }
        if self.reduced {
            sizes.dedup_by_key(|&mut size| {
                let others = settings.honest() - size;
                [size, others, others - u8::from(!self.rules.producer_votes)]
                    .map(|count| (count >= settings.quorum(), count >= settings.needed()))
            });
        }
        sizes.into_iter().map(NodeSet::first).collect()
    }

    fn honest_turns(&self, state: &State, actions: &mut Vec<Action>) {
        let is_sent = state.private.is_some_and(|private| private.sent);
        let mut passes = false;
        for view in self.views(state) {
            let Some((met, block)) = self.built(state, view) else {
                passes = true;
                continue;
            };
            // A QC that is sent as the round begins arrives before the late point.
            let is_prompt =
                block == Block::FreshTc || block.is_on_base() && !self.rules.patient_producer;
            if is_prompt || !is_sent {
                let tallies = self.tallies(&met, self.voters(&met, block, Some(view)), met.healed);
                actions.extend(tallies.into_iter().map(|votes| Action::Produce { view, votes }));
            }
        }
        actions.extend((passes && !is_sent).then_some(Action::Pass));
    }

    fn byzantine_turns(&self, state: &State, actions: &mut Vec<Action>) {
        actions.push(Action::Pass);
        for block in [Block::Plain, Block::FreshTc, Block::OlderTc, Block::Late, Block::Bare] {
            if self.is_valid(state, block) && self.is_followed(state, block) {
                for votes in self.tallies(state, self.voters(state, block, None), false) {
                    actions.push(Action::Propose { block, partial: false, votes });
                    if votes != Votes::Public {
                        actions.push(Action::Propose { block, partial: true, votes });
                    }
                }
            }
        }
    }

    /// `EarlyBlock`: the block that Byzantine nodes can make the head before its round.
    fn early_block(&self, state: &State, ahead: Age) -> Option<Block> {
        if self.rules.hold_early_blocks || !state.schedule.is_byzantine_in(ahead, &self.settings) {
            return None;
        }
        if self.rules.follow_highest_qc {
            return state.head.is_none_or(|head| head.ahead < ahead).then_some(Block::Plain);
        }
        [Block::Plain, Block::FreshTc, Block::OlderTc]
            .into_iter()
            .find(|&block| self.is_valid(state, block) && self.is_followed(state, block))
    }

    /// What Byzantine nodes can do out of turn.
    fn interferences(&self, state: &State, actions: &mut Vec<Action>) {
        if state.private.is_some() && state.held().is_none() {
            let sets = self.holder_sets(state).into_iter();
            actions.extend(sets.map(|holders| Action::Reveal { holders }));
        }
        if state.led {
            let early =
                (1..=EARLY_ROUNDS).filter(|&ahead| self.early_block(state, ahead).is_some());
            actions.extend(early.map(|ahead| Action::SendEarly { ahead }));
        }
    }
}

impl Model for System {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let rotates = self.reduced && !self.settings.reshuffle && !self.rules.steady_backoff;
        let state = |start: &Start| State {
            schedule: if rotates { start.least_rotation(self.settings.nodes) } else { *start },
            healed: false,
            led: false,
            base: 1,
            tcs: Tcs::default(),
            head: None,
            private: None,
            lap: 0,
            finalised: false,
        };
        self.starts.iter().map(state).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let is_sent = state.private.is_some_and(|private| private.sent);
        match (state.led, state.schedule.role(state.schedule.leader)) {
            (false, Role::Honest) => self.honest_turns(state, actions),
            (false, Role::Byzantine) => self.byzantine_turns(state, actions),
            (false, Role::Crashed) => actions.push(Action::Pass),
            (true, _) if is_sent => {}
            (true, _) => {
                let aged = self.aged(state);
                for schedule in state.schedule.next(&self.settings) {
                    let leader = schedule.role(schedule.leader);
                    let ticks =
                        self.outcomes(&aged).map(|timeouts| Action::Tick { leader, timeouts });
                    actions.extend(ticks);
                }
                actions.extend((!state.healed).then_some(Action::Heal));
            }
        }
        let may_spread = is_sent || state.private.is_some() && self.settings.byzantine > 0;
        actions.extend(may_spread.then_some(Action::Spread));
        actions.extend((is_sent && !state.healed).then_some(Action::Lose));
        self.interferences(state, actions);
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let with = |private| State { private: Some(private), ..*state };
        Some(match action {
            Action::Tick { leader, timeouts } => {
                let mut schedules = state.schedule.next(&self.settings).into_iter();
                let schedule = schedules.find(|next| next.role(next.leader) == leader)?;
                State { schedule, ..self.fire(&self.aged(state), timeouts) }
            }
            Action::Produce { view, votes } => {
                let (met, block) = self.built(state, view)?;
                self.voted(&met, block, false, votes)
            }
            Action::Propose { block, partial, votes } => self.voted(state, block, partial, votes),
            Action::Pass => State { led: true, ..*state },
            Action::Spread => state.shared(),
            Action::Lose => with(Private { sent: false, ..state.private? }),
            Action::Reveal { holders } => with(Private { holders, ..state.private? }),
            Action::SendEarly { ahead } => {
                self.followed(state, self.early_block(state, ahead)?, ahead, false)
            }
            Action::Heal => State { healed: true, ..*state },
        })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
