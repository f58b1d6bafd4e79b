//! The abstract system. All seats share one clock: votes of different rounds, and of different
//! heights, commute, so any run can be put in that order.

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};

use super::{Certificate, Header, Phase, Rules, Seat, Settings, State, guards, lists::List};
use crate::{Node, NodeSet, SettingError};

/// The seats, and their votes.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct System {
    pub settings: Settings,
    pub rules: Rules,
    /// Certificates form in one step, and seats are sorted. For safety only.
    pub reduced: bool,
}

/// A step of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Action {
    Vote(Phase, Header, Node),
    /// These honest seats sign, and someone then has enough. Unless reduced, they are nobody.
    Certify(Phase, Header, NodeSet),
    NextRound,
    /// Three periods have now passed.
    Delay,
    /// Seats go on to the children of this header.
    NextHeight(Header),
    Heal,
    /// An honest producer offers a header, with the round of its prepare certificate or 0.
    Propose(Header, u8),
    /// The Byzantine seats sign after all.
    Help,
    /// A round without faults ends without a block, and the next is late.
    Retry,
}

impl System {
    /// Refuses settings that make no model.
    pub fn new(settings: Settings, rules: Rules, reduce: bool) -> Result<Self, SettingError> {
        settings.check()?;
        // Progress is judged at one height, and so under one list.
        let settings =
            if settings.heals { Settings { removed: 0, added: 0, ..settings } } else { settings };
        Ok(Self { settings, rules, reduced: reduce && !settings.heals })
    }

    /// `FullBar`.
    pub(super) fn full_bar(&self, list: &List) -> usize {
        guards::full_bar(self.rules, list.size, self.settings.floor.into())
    }

    /// `Needed`.
    pub fn needed(&self, state: &State, phase: Phase, header: Header) -> usize {
        let (seats, floor) = (self.list_of(state, header).size, self.settings.floor.into());
        let bar = guards::bar(self.rules, seats, floor, header.late);
        match phase {
            Phase::Provisional => guards::fallback_bar(self.rules, seats, floor),
            Phase::Refuse => guards::refusals_needed(seats, bar),
            _ => bar,
        }
    }

    /// `Support`: the signatures that exist. Until faults stop, those of Byzantine seats always do.
    pub fn support(&self, state: &State, phase: Phase, header: Header) -> usize {
        // A provisional signature binds nobody, so every seat may have given one.
        let leaked = self.leaked(state);
        let has_signed = |&seat: &usize| {
            phase == Phase::Provisional
                || seat < leaked
                || state.seats[seat].has_signed(phase, state.round.into(), header)
        };
        let byzantine = if !state.healed || state.helping { self.settings.byzantine() } else { 0 };
        self.list_of(state, header).honest.filter(has_signed).count() + usize::from(byzantine)
    }

    fn certificate(state: &State, phase: Phase, header: Header) -> Certificate {
        let round = if matches!(phase, Phase::Prepare | Phase::Commit) { state.round } else { 0 };
        Certificate { phase, round, header }
    }

    /// `Fresh`: the headers that may be proposed now. A second is needed only beside a first.
    fn fresh(&self, state: &State) -> Vec<Header> {
        if state.healed {
            return state.proposal.iter().map(|(header, _)| *header).collect();
        }
        // A producer chooses its reference, and with it whether the block records the change.
        let variants = if self.settings.changes_list() && !state.has_changed() { 4 } else { 2 };
        let header = |variant| Header { round: state.round, variant, late: state.late };
        let is_needed = |variant: &u8| {
            variant.is_multiple_of(2)
                || !self.reduced
                || state.certificates.iter().any(|one| one.header == header(variant - 1))
        };
        (0..variants).filter(is_needed).map(header).collect()
    }

    /// `Open`: the headers that a seat can be brought to sign in this way.
    fn open(&self, state: &State, phase: Phase) -> Vec<Header> {
        let Rules { locking, provisional_fallback, refusals_release, .. } = self.rules;
        let of_round = |phase, all: bool| {
            let usable = state.certified(phase).filter(|(round, _)| all || *round == state.round);
            usable.map(|(_, header)| header).collect::<Vec<_>>()
        };
        let mut headers = match phase {
            Phase::Prepare if locking && state.healed => self.fresh(state),
            Phase::Prepare if locking => {
                [self.fresh(state), of_round(Phase::Prepare, true)].concat()
            }
            Phase::Commit => of_round(Phase::Prepare, false),
            Phase::Cosign if locking => of_round(Phase::Commit, !state.healed),
            Phase::Cosign => self.fresh(state),
            Phase::Provisional if provisional_fallback && !state.healed => {
                let none_yet = state.certified(phase).next().is_none();
                self.fresh(state).into_iter().filter(|header| header.late && none_yet).collect()
            }
            Phase::Refuse if refusals_release && !locking => {
                let signed = state.seats.iter().flat_map(|seat| seat.signed.iter().copied());
                signed.filter(|header| (1..state.round).contains(&header.round)).collect()
            }
            _ => Vec::new(),
        };
        headers.sort_unstable();
        headers.dedup();
        headers
    }

    /// `MaySign`, for a header that is open.
    pub fn may_sign(
        &self,
        state: &State,
        seat: &Seat<Header>,
        phase: Phase,
        header: Header,
    ) -> bool {
        let round = state.round.into();
        let released = |own: &Header| {
            let refused =
                state.certificates.contains(&Self::certificate(state, Phase::Refuse, *own));
            guards::is_released(self.rules, own.round < state.round, refused)
        };
        let newest_certificate = || {
            let earlier = state.certified(Phase::Prepare).filter(|one| one.0 < state.round);
            earlier.filter(|one| one.1 == header).map(|one| one.0).max().unwrap_or(0)
        };
        !seat.has_signed(phase, round, header)
            && match phase {
                Phase::Prepare => {
                    let certified = state.proposal.map_or_else(newest_certificate, |shown| shown.1);
                    guards::may_prepare(seat, round, &header, certified.into())
                }
                Phase::Commit => guards::may_commit(seat, round, &header),
                Phase::Cosign => guards::may_cosign(seat, &header, released),
                Phase::Refuse => guards::may_refuse(self.rules, seat),
                Phase::Provisional => false,
            }
    }

    fn signing(&self, state: &State, actions: &mut Vec<Action>) {
        use Phase::*;
        let (leaked, cuts) = (self.leaked(state), self.cuts(state));
        for phase in [Prepare, Commit, Cosign, Provisional, Refuse] {
            for header in self.open(state, phase) {
                let willing = self.list_of(state, header).honest.filter(|&seat| {
                    seat >= leaked && self.may_sign(state, &state.seats[seat], phase, header)
                });
                let willing: NodeSet = willing.map(|seat| seat as Node).collect();
                let lacking = self
                    .needed(state, phase, header)
                    .saturating_sub(self.support(state, phase, header));
                let is_new = !state.certificates.contains(&Self::certificate(state, phase, header));
                if !self.reduced {
                    actions.extend(willing.iter().map(|seat| Action::Vote(phase, header, seat)));
                }
                if is_new && (self.reduced || lacking == 0) {
                    let alike = |a: Node, b: Node| {
                        let [a, b] = [a, b].map(usize::from);
                        state.seats[a] == state.seats[b]
                            && cuts.iter().all(|&at| (a < at) == (b < at))
                    };
                    let quorums = willing.choose(lacking, alike);
                    actions.extend(quorums.map(|seats| Action::Certify(phase, header, seats)));
                }
            }
        }
    }

    fn faulty_actions(&self, state: &State, actions: &mut Vec<Action>) {
        let Settings { rounds, heights, fallback, heals, provisional_parents, .. } = self.settings;
        actions.extend((state.round < rounds).then_some(Action::NextRound));
        actions.extend((fallback && !state.late).then_some(Action::Delay));
        if heals {
            actions.push(Action::Heal);
        } else if state.chain.len() + 1 < heights.into() {
            let provisional = state.certified(Phase::Provisional).filter(|_| provisional_parents);
            let parents = state.certified(Phase::Cosign).chain(provisional);
            actions.extend(parents.map(|(_, header)| Action::NextHeight(header)));
        }
    }

    /// The producer has heard of every honest lock, and a Byzantine seat may show it a higher one.
    fn healed_actions(&self, state: &State, actions: &mut Vec<Action>) {
        if state.proposal.is_none() {
            let highest = state.seats.iter().filter_map(|seat| seat.lock).map(|lock| lock.0).max();
            let shown = state.certified(Phase::Prepare).filter(|one| Some(one.0.into()) >= highest);
            actions.extend(shown.map(|(round, header)| Action::Propose(header, round)));
            let fresh = Header { round: state.round, variant: 0, late: state.late };
            actions.extend(highest.is_none().then_some(Action::Propose(fresh, 0)));
        }
        // With `locking` there is no second chance, so the first round without faults must do.
        actions.extend((actions.is_empty() && !self.rules.locking).then_some(Action::Retry));
        actions.extend((!state.helping && self.settings.byzantine() > 0).then_some(Action::Help));
    }

    fn start_of_height(&self) -> State {
        let seats = vec![Seat::default(); self.list(true).honest.end];
        State { round: 1, seats, ..State::default() }
    }

    /// The state after an action, with the seats in their old order.
    pub fn apply(&self, state: &State, action: Action) -> State {
        let (mut next, round) = (state.clone(), state.round.into());
        match action {
            Action::Vote(phase, header, seat) => {
                next.seats[usize::from(seat)].sign(phase, round, header)
            }
            Action::Certify(phase, header, seats) => {
                seats
                    .iter()
                    .for_each(|seat| next.seats[usize::from(seat)].sign(phase, round, header));
                next.certificates.insert(Self::certificate(state, phase, header));
                if phase == Phase::Cosign {
                    next.finals.insert([&state.chain[..], &[header]].concat());
                }
            }
            Action::NextRound | Action::Heal => {
                next.healed = action == Action::Heal;
                next.round = if next.healed { self.settings.rounds } else { state.round } + 1;
                next.seats.iter_mut().for_each(|seat| seat.prepared = None);
                next.certificates.retain(|one| one.phase != Phase::Provisional);
            }
            Action::Delay => next.late = true,
            Action::NextHeight(parent) => {
                next.chain.push(parent);
                return State { chain: next.chain, finals: next.finals, ..self.start_of_height() };
            }
            Action::Propose(header, certified) => next.proposal = Some((header, certified)),
            Action::Help => next.helping = true,
            Action::Retry => {
                (next.late, next.helping, next.proposal) = (true, false, None);
                let buried =
                    |own: &Header| if own.round == state.round { Header::DEAD } else { *own };
                next.seats
                    .iter_mut()
                    .for_each(|seat| seat.signed = seat.signed.iter().map(buried).collect());
            }
        }
        next
    }
}

impl Model for System {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![self.start_of_height()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        if self.settings.heals && !state.finals.is_empty() {
            return;
        }
        let mut enabled = Vec::new();
        self.signing(state, &mut enabled);
        if state.healed {
            self.healed_actions(state, &mut enabled);
        } else {
            self.faulty_actions(state, &mut enabled);
        }
        actions.append(&mut enabled);
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = self.apply(state, action);
        if self.reduced {
            let [first, second] = self.cuts(&next);
            for alike in [0..first, first..second, second..next.seats.len()] {
                next.seats[alike].sort_unstable();
            }
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
