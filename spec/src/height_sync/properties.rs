//! What is claimed, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Fairness, Kind, Marks, Model, Test, Witness};

use super::{Action, Block, Fate, Parties, State, System, Turn, Verdict};

/// The names of the properties.
#[allow(missing_docs)]
pub mod property {
    pub const AGREEMENT: &str = "agreement";
    pub const REAL_QUORUM: &str = "real_quorum";
    pub const FRESH_QUORUM: &str = "fresh_quorum";
    pub const NO_HOST_BLAMED: &str = "no_host_blamed";
    pub const NO_COURIER_BLAMED: &str = "no_courier_blamed";
    pub const VALID_TRAFFIC: &str = "valid_traffic";
    pub const ALIGNMENT: &str = "alignment";
    pub const CONFIRMATION: &str = "confirmation";
    pub const REFINEMENT: &str = "refinement";
}
use property::*;

/// Each property with its kind and meaning.
#[rustfmt::skip]
pub const PROPERTIES: &[(&str, Kind, &str)] = &[
    (AGREEMENT, Kind::Safety, "A confirmed block is the main chain's, so no two conflict."),
    (REAL_QUORUM, Kind::Safety, "Q hosts have signed a confirmed height, or a greater one."),
    (FRESH_QUORUM, Kind::Safety, "They did so within F of each other."),
    (NO_HOST_BLAMED, Kind::Safety, "No class and no verdict blames an honest host."),
    (NO_COURIER_BLAMED, Kind::Safety, "None blames an honest courier, whenever it is settled."),
    (VALID_TRAFFIC, Kind::Safety, "An honest request is invalid only at a host that lags past D."),
    (ALIGNMENT, Kind::Liveness, "Once faults stop, the courier observes and carries the real tip."),
    (CONFIRMATION, Kind::Liveness, "Once faults stop, hosts and the courier confirm the real tip."),
    (REFINEMENT, Kind::Safety, "The real code classifies, signs, carries and confirms as the spec."),
];

const HOST_CONFIRMS: Witness = Witness::new(0, "the host confirms the last block");
const COURIER_CONFIRMS: Witness = Witness::new(1, "the courier confirms the last block");
const FORGED: Witness = Witness::new(2, "a claim is made in an honest host's name");
const EXPIRED: Witness = Witness::new(3, "a vote expires");
const LIED_TO: Witness = Witness::new(4, "the host is sent a false hash");
const DISPUTED: Witness = Witness::new(5, "the host disputes a claim");
const CAUGHT_UP: Witness = Witness::new(6, "the oracle reaches a claim that waited for it");
const CARRIED: Witness = Witness::new(7, "the host serves another host's tip");
const LATE: Witness = Witness::new(8, "a tip arrives a tick after it was sent");
const MISINFORMED: Witness = Witness::new(9, "the courier caches a false tip");

impl System {
    /// The verdict on the last dispute, if it were settled now.
    pub(super) fn open_verdict<P: Parties>(&self, state: &State<P>) -> Option<Verdict> {
        let evidence = |claim| state.parties.courier().evidence(claim);
        state.disputed.map(|claim| state.parties.verdict(&self.session, claim, evidence(claim)))
    }

    /// The verifier, 0 for the host and 1 for the courier, whose confirmed block breaks the property.
    pub(super) fn misled<P: Parties>(
        &self,
        state: &State<P>,
        property: &str,
    ) -> Option<(usize, Block)> {
        let confirmed = state.parties.confirmed(&self.session, state.now).into_iter().enumerate();
        let mut blocks = confirmed.filter_map(|(verifier, block)| Some((verifier, block?)));
        blocks.find(|&(_, block)| !state.history.allows(&self.session, property, block))
    }

    /// Whether the state has a safety property, or the goal of a liveness property.
    pub fn holds<P: Parties>(&self, state: &State<P>, property: &str) -> bool {
        let (session, now, tip) = (&self.session, state.now, Some(Block::real(self.top())));
        match property {
            AGREEMENT | REAL_QUORUM | FRESH_QUORUM => self.misled(state, property).is_none(),
            NO_COURIER_BLAMED if self.open_verdict(state) == Some(Verdict::Carrier) => false,
            ALIGNMENT => {
                let (host, courier) = (state.parties.host(), state.parties.courier());
                let next = courier.choice(session, now, Turn::Periodic, host.node);
                courier.observed(session, now) == Some(self.top())
                    && next.map(|one| one.block) == tip
            }
            CONFIRMATION => state.parties.confirmed(session, now) == [tip, tip],
            _ => state.history.is_clean(property),
        }
    }

    /// The claims, for any model whose states hold one of this system's.
    pub fn claims_on<P, M>(&self) -> Vec<Claim<M>>
    where
        P: Parties,
        M: Model<State: AsRef<State<P>>> + AsRef<Self>,
    {
        // A test is a plain function, so it cannot capture the property's name.
        macro_rules! holds {
            ($name:ident) => {
                |model: &M, at: &M::State| model.as_ref().holds(at.as_ref(), $name)
            };
        }
        let premise = |model: &M, at: &M::State| model.as_ref().is_healed(at.as_ref());
        let (settings, specified) = (self.settings, !self.session.rules.as_built_pipeline);
        let forging = settings.byzantine_courier;
        let lying = forging || settings.byzantine() > 0;
        let votes_expire = settings.ticks > settings.freshness;
        let confirming = Witness::owed([
            (HOST_CONFIRMS, true),
            (COURIER_CONFIRMS, !forging),
            (FORGED, forging),
            (LIED_TO, lying),
            (EXPIRED, votes_expire),
            (CAUGHT_UP, specified && settings.heights > 1 && settings.nodes > 1),
        ]);
        let blaming =
            Witness::owed([(LIED_TO, lying), (DISPUTED, lying && specified), (FORGED, forging)]);
        let carrying = Witness::owed([
            (CARRIED, true),
            (LATE, settings.late && settings.ticks > 0),
            (DISPUTED, lying && specified),
        ]);
        let progressing = Witness::owed([(MISINFORMED, lying)]);
        let ageless = (!votes_expire).then_some("no vote lives to expire");
        let truthful = (!lying).then_some("nobody sends a false hash");
        let no_courier = forging.then_some("the courier is Byzantine");
        let claim = |name, test, witnesses: &[Witness], excluded| Claim {
            name,
            test,
            witnesses: witnesses.to_vec(),
            excluded,
        };
        vec![
            claim(AGREEMENT, Test::Always(holds!(AGREEMENT)), &confirming, None),
            claim(REAL_QUORUM, Test::Always(holds!(REAL_QUORUM)), &confirming, None),
            claim(FRESH_QUORUM, Test::Always(holds!(FRESH_QUORUM)), &confirming, ageless),
            claim(NO_HOST_BLAMED, Test::Always(holds!(NO_HOST_BLAMED)), &blaming, truthful),
            claim(
                NO_COURIER_BLAMED,
                Test::Always(holds!(NO_COURIER_BLAMED)),
                &carrying,
                no_courier,
            ),
            claim(VALID_TRAFFIC, Test::Always(holds!(VALID_TRAFFIC)), &carrying, no_courier),
            claim(
                ALIGNMENT,
                Test::LeadsTo { premise, goal: holds!(ALIGNMENT) },
                &progressing,
                no_courier,
            ),
            claim(
                CONFIRMATION,
                Test::LeadsTo { premise, goal: holds!(CONFIRMATION) },
                &progressing,
                no_courier,
            ),
        ]
    }

    /// The witnesses that a step reaches.
    pub fn marks<P: Parties>(&self, from: &State<P>, action: Action, to: &State<P>) -> Marks {
        let (session, host) = (&self.session, from.parties.host());
        let (_, turn) = self.next_request(from);
        let (sent, turn) = match action {
            Action::Forge(section) => (Some(section), Turn::Outside),
            Action::Carry(fate) if fate != Fate::Lost => {
                (from.parties.courier().choice(session, from.now, turn, host.node), turn)
            }
            _ => (None, turn),
        };
        let class = session.classify(host.standing(to.now, turn), sent);
        let is_forged = |one| from.history.honest_originator(session, one).is_some() && !one.signed;
        let confirmed = to.parties.confirmed(session, to.now).map(|one| one.map(|one| one.height));
        let votes = [&to.parties.host().tally, &to.parties.courier().tally].map(|one| &one.votes);
        let seen = [
            (HOST_CONFIRMS, confirmed[0] == Some(self.top())),
            (COURIER_CONFIRMS, confirmed[1] == Some(self.top())),
            (FORGED, sent.is_some_and(is_forged)),
            (
                EXPIRED,
                votes.into_iter().flatten().any(|(_, vote)| session.expired(to.now, vote.time)),
            ),
            (LIED_TO, sent.is_some_and(|sent| sent.block.fake)),
            (MISINFORMED, to.parties.courier().tips.values().any(|tip| tip.block.fake)),
            (DISPUTED, class.is_dispute()),
            (CAUGHT_UP, to.parties.host().waiting.len() < host.waiting.len()),
            (
                CARRIED,
                session.is_served(class)
                    && sent.is_some_and(|one| one.originator != Some(host.node)),
            ),
            (LATE, sent.is_some() && action == Action::Carry(Fate::Late)),
        ];
        Witness::seen(seen)
    }
}

impl Action {
    /// The courier keeps sending, and the watched host's oracle catches up. Time need not pass.
    pub fn fairness(self) -> Option<Fairness> {
        match self {
            Self::Tick | Self::Ask | Self::Forge(_) => None,
            Self::Advance => Some(Fairness::Weak(1)),
            _ => Some(Fairness::Weak(0)),
        }
    }
}

impl AsRef<Self> for System {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl AsRef<Self> for State {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Checkable for System {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        self.claims_on()
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        self.marks(from, *action, to)
    }

    fn fairness(&self, action: &Action) -> Option<Fairness> {
        action.fairness()
    }

    fn spare_states(&self) -> u64 {
        20_000
    }
}
