//! The abstract system: one honest host is watched, together with the courier.
//!
//! A host's conclusions reach nobody, so the other honest hosts are only their signatures. An
//! honest courier goes round the slots, in a turn and then outside one. A Byzantine one has no
//! state. After `rounds` periods faults stop: time stands, nothing is lost, and oracles converge.

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};

use super::{
    Block, Class, Form, Height, History, Ideal, NO_TIME, Parties, Request, Rules, Section, Session,
    Settings, Time, Turn, Verdict,
};
use crate::{Node, NodeSet, SettingError};

/// With more hosts, listing the placements alone would outlast any limit.
const MOST_HOSTS: u8 = 13;

/// One session.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct System {
    pub settings: Settings,
    pub session: Session,
    /// Whether hosts that nothing tells apart are placed in one way only.
    pub symmetry: bool,
}

/// The system, around the rules or around real machines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State<P = Ideal> {
    /// The watched host and the courier. Until `Cast`, the host has no tip.
    pub parties: P,
    /// In ticks.
    pub now: Time,
    /// The periods that an honest courier has finished, up to `rounds`.
    pub round: u16,
    /// Its next nonce within the period: the slots in a turn, and then the same outside one.
    pub place: u8,
    /// The last claim of an honest courier's that was found false. It may be settled at any time.
    pub disputed: Option<Section>,
    /// What really happened.
    pub history: History,
}

/// What becomes of an honest courier's request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Fate {
    Prompt,
    /// It arrives a tick later.
    Late,
    Lost,
    ResponseLost,
}

/// A step of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Picks the roles.
    #[allow(missing_docs)]
    Cast { watched: Node, byzantine: NodeSet },
    /// Time passes.
    Tick,
    /// The watched host's oracle gains a block.
    Advance,
    /// A Byzantine courier has the watched host sign its tip.
    Ask,
    /// A Byzantine courier sends it this.
    Forge(Section),
    /// An honest courier sends it the next request.
    Carry(Fate),
    /// Another honest host answers with its tip, which is at this height.
    Answer(Height),
    /// A Byzantine host answers with this.
    Lie(Section),
    /// No section comes from that slot.
    Skip,
}

impl System {
    /// Refuses settings that make no model.
    pub fn new(settings: Settings, rules: Rules, symmetry: bool) -> Result<Self, SettingError> {
        settings.check()?;
        if settings.nodes > MOST_HOSTS {
            let message =
                format!("a search takes at most {MOST_HOSTS} `nodes`; `simulate` takes more");
            return Err(SettingError { setting: "nodes", message });
        }
        if settings.rounds == 0 && settings.ticks > 0 && !settings.byzantine_courier {
            let message =
                "time passes only before faults stop, so `rounds` = 0 needs `ticks` = 0".into();
            return Err(SettingError { setting: "rounds", message });
        }
        Ok(Self { settings, session: settings.session(rules), symmetry })
    }

    /// The height of the chain's last block.
    pub fn top(&self) -> Height {
        self.settings.heights.into()
    }

    /// `Healed`.
    pub fn is_healed<P: Parties>(&self, state: &State<P>) -> bool {
        !self.settings.byzantine_courier
            && state.parties.host().tip > 0
            && state.round == self.settings.rounds
    }

    /// The slot of an honest courier's next request, and what its nonce owes.
    pub fn next_request<P>(&self, state: &State<P>) -> (Node, Turn) {
        let in_turn = state.place < self.settings.nodes;
        (state.place % self.settings.nodes, if in_turn { Turn::Periodic } else { Turn::Outside })
    }

    /// `Offered`: every Anchor that the Byzantine parties can make, or could have been given. A
    /// false block may also be far above the chain.
    fn offered<P: Parties>(&self, state: &State<P>) -> Vec<Section> {
        let (host, top) = (state.parties.host(), self.top());
        let both = (1..=top).flat_map(|height| [false, true].map(|fake| Block { height, fake }));
        let far = Block { height: top + self.session.band + 1, fake: true };
        let mut offered = Vec::new();
        for block in both.chain([far]) {
            for time in NO_TIME..=state.now + 1 {
                let unsigned =
                    Section { form: Form::Anchor, block, originator: None, time, signed: false };
                offered.push(unsigned);
                for named in 0..self.settings.nodes {
                    let is_honest_word = !block.fake
                        && (0..=state.now).contains(&time)
                        && (named != host.node || block.height <= host.tip);
                    let forged = Section { originator: Some(named), ..unsigned };
                    let signable = is_honest_word || state.history.byzantine.contains(named);
                    offered.push(forged);
                    offered.extend(signable.then_some(Section { signed: true, ..forged }));
                }
            }
        }
        offered
    }

    fn casts(&self, actions: &mut Vec<Action>) {
        let hosts = NodeSet::first(self.settings.nodes);
        let alike = self.symmetry && self.settings.byzantine_courier;
        for watched in hosts.iter().take(if alike { 1 } else { hosts.len() }) {
            let rest =
                hosts.without(watched).choose(self.settings.byzantine().into(), |_, _| alike);
            actions.extend(rest.map(|byzantine| Action::Cast { watched, byzantine }));
        }
    }

    /// The enabled actions. Byzantine sections are those that `wanted` keeps, given whether the
    /// rules take them at all.
    pub fn enabled<P: Parties>(
        &self,
        state: &State<P>,
        wanted: Option<fn(bool) -> bool>,
        actions: &mut Vec<Action>,
    ) {
        let (session, now) = (&self.session, state.now);
        let (host, courier) = (state.parties.host(), state.parties.courier());
        if host.tip == 0 {
            return self.casts(actions);
        }
        let healed = self.is_healed(state);
        let has_time = !healed && now < self.settings.ticks.into();
        actions.extend(has_time.then_some(Action::Tick));
        actions.extend((host.tip < self.top()).then_some(Action::Advance));
        let offered = |taken: &dyn Fn(Section) -> bool| -> Vec<_> {
            let Some(wanted) = wanted else { return Vec::new() };
            self.offered(state).into_iter().filter(|&section| wanted(taken(section))).collect()
        };
        let (slot, _) = self.next_request(state);
        if self.settings.byzantine_courier {
            let at = host.standing(now, Turn::Outside);
            let served = offered(&|section| session.is_served(session.classify(at, Some(section))));
            actions.push(Action::Ask);
            actions.extend(served.into_iter().map(Action::Forge));
        } else if slot == host.node {
            actions.push(Action::Carry(Fate::Prompt));
            actions.extend((has_time && self.settings.late).then_some(Action::Carry(Fate::Late)));
            if !healed {
                actions.extend([Fate::Lost, Fate::ResponseLost].map(Action::Carry));
            }
        } else if state.history.byzantine.contains(slot) {
            actions.push(Action::Skip);
            let admitted = offered(&|section| session.admit(now, section).is_ok());
            actions.extend(admitted.into_iter().map(Action::Lie));
        } else {
            let omit = session.classify(host.standing(now, Turn::Periodic), None);
            let serves = session.is_served(omit) || !courier.carriable(session, now).is_empty();
            let known = courier.tips.get(&slot).map_or(1, |tip| tip.block.height);
            let lowest = if healed { self.top() } else { known };
            actions.extend((lowest..=self.top()).filter(|_| serves).map(Action::Answer));
            actions.extend((!serves || !healed).then_some(Action::Skip));
        }
    }

    /// Takes the step, whether it is enabled or not.
    pub fn take<P: Parties>(&self, state: &mut State<P>, action: Action) {
        let (session, now) = (&self.session, state.now);
        let (slot, _) = self.next_request(state);
        match action {
            Action::Cast { watched, byzantine } => {
                state.history.byzantine = byzantine;
                state.parties.watch(session, watched);
                state.parties.learn(session, now, 1);
            }
            Action::Tick => state.tick(),
            Action::Advance => {
                let tip = state.parties.host().tip + 1;
                for claim in state.parties.learn(session, now, tip) {
                    self.dispute(state, claim);
                }
            }
            Action::Ask => {
                if let Some(signed) = state.parties.sign(session, now) {
                    state.history.note_signature(session, now, signed);
                }
            }
            Action::Forge(section) => {
                let before = state.parties.host().clone();
                self.deliver(state, Turn::Outside, Some(section));
                // A signature that changes nothing is left out, which only makes the claims harder.
                if *state.parties.host() != before {
                    state.history.note_signature(session, now, section);
                }
            }
            Action::Carry(fate) => self.carry(state, fate),
            Action::Answer(height) => self.respond(state, Section::anchor(slot, height, now)),
            Action::Lie(section) => self.respond(state, section),
            Action::Skip => {}
        }
        if let Action::Carry(_) | Action::Answer(_) | Action::Lie(_) | Action::Skip = action {
            self.move_on(state);
        }
    }

    /// `NextPlace`: outside a turn, the other honest hosts send nothing.
    fn move_on<P: Parties>(&self, state: &mut State<P>) {
        let hosts = self.settings.nodes;
        let heard = state.history.byzantine.with(state.parties.host().node);
        let matters = |&place: &u8| place < hosts || heard.contains(place - hosts);
        state.place = (state.place + 1..2 * hosts).find(matters).unwrap_or(0);
        if state.place == 0 {
            state.round = self.settings.rounds.min(state.round + 1);
        }
    }

    fn respond<P: Parties>(&self, state: &mut State<P>, section: Section) {
        let ((slot, _), before) = (self.next_request(state), state.parties.courier().clone());
        state.parties.ingest(&self.session, state.now, slot, section);
        if *state.parties.courier() != before {
            state.history.note_signature(&self.session, state.now, section);
        }
    }

    fn carry<P: Parties>(&self, state: &mut State<P>, fate: Fate) {
        let (session, (slot, turn)) = (&self.session, self.next_request(state));
        let sent = state.parties.send(session, state.now, turn);
        match fate {
            Fate::Lost => return,
            Fate::Late => state.tick(),
            Fate::Prompt | Fate::ResponseLost => {}
        }
        let (class, response) = self.deliver(state, turn, sent);
        let beyond_band = state.parties.host().tip + session.band + 1..=self.top();
        let lags = sent.is_some_and(|sent| beyond_band.contains(&sent.block.height));
        state.history.note_honest_request(class, lags);
        if session.is_served(class) && fate != Fate::ResponseLost {
            state.parties.delivered(session, sent);
            if let Some(response) = response {
                state.parties.ingest(session, state.now, slot, response);
            }
        }
    }

    fn deliver<P: Parties>(
        &self,
        state: &mut State<P>,
        turn: Turn,
        section: Option<Section>,
    ) -> (Class, Option<Section>) {
        let (session, now) = (&self.session, state.now);
        let reception = state.parties.receive(session, now, Request::plain(turn, section));
        if let Some(claim) = section.filter(|_| reception.class.is_dispute()) {
            if reception.class == Class::DisputeOriginator {
                state.history.note_verdict(session, claim, Verdict::Originator);
            }
            self.dispute(state, claim);
        }
        if let Some(response) = reception.response {
            state.history.note_signature(session, now, response);
        }
        (reception.class, reception.response)
    }

    /// `Framed`: a Byzantine courier shows what the host that it named really signed at that height.
    fn dispute<P: Parties>(&self, state: &mut State<P>, claim: Section) {
        if !self.settings.byzantine_courier {
            state.disputed = Some(claim);
        } else if let Some(named) = state.history.honest_originator(&self.session, claim) {
            let shown = Section::anchor(named, claim.block.height, state.now);
            let verdict = state.parties.verdict(&self.session, claim, Some(shown));
            state.history.note_verdict(&self.session, claim, verdict);
        }
    }
}

impl<P: Parties> State<P> {
    /// The initial state.
    pub fn around(parties: P) -> Self {
        Self { parties, now: 0, round: 0, place: 0, disputed: None, history: History::default() }
    }

    fn tick(&mut self) {
        self.now += 1;
        self.parties.tick();
    }
}

impl Model for System {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![State::around(Ideal::default())]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        self.enabled(state, Some(|taken| taken), actions);
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        self.take(&mut next, action);
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
