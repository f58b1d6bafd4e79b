//! A whole session on the shared network. A round is the time of one block.

use std::sync::Arc;

use quorate_checker::Frame;
use quorate_core::{
    Millis, Peer,
    height_sync::{Config, Rules},
};
use quorate_spec::{
    Node, NodeSet,
    height_sync::{COURIER, Height, Session, Settings, property::*},
    names,
};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{
    Fixture, Keys, Participant,
    about::{ANSWERABLE, PROOFS_ON_DEMAND, STAYS_CONFIRMED},
    adversary::{FAR, Move},
    fixture::START,
    judge::{self, Judge},
    observing::{AGED, CONFIRMED, DEMANDED, DISPUTED, LIED},
    surroundings::{BLOCK_MS, Surroundings},
};
use crate::{
    Claimed,
    network::{self, BOUNDED_MEMORY, Conduct, Network, Outbox, Roles, Shape, World},
};

/// A vote stays fresh for twelve rounds.
const ROUNDS_TO_EXPIRE: u16 = 16;
/// On a moving chain a host can count on only one new voter in a period, so N periods must fit
/// within F. The user sends those and three more in this many rounds.
const ROUNDS_TO_CONFIRM: u8 = 7;
/// The assumptions of HS-13 and HS-34.
pub(super) const SKEW_MS: u16 = 1_000;
pub(super) const DELAY_MS: u16 = 10_000;

/// What the parties of one session share.
pub struct Devshard {
    pub(super) fixture: Arc<Fixture>,
    /// A script carries the messages, and does the judging.
    pub(super) is_scripted: bool,
    /// With the courier, if it is.
    pub(super) byzantine: NodeSet,
    /// The Byzantine hosts that have signed a huge height.
    pub(super) boasters: NodeSet,
    pub(super) is_silent: bool,
    pub(super) surroundings: Surroundings,
    pub(super) judge: Judge,
    /// When the courier last observed a height that the chain has, and which.
    pub(super) aligned: (Millis, Height),
    rounds: u16,
    delay_ms: u32,
}

/// The session of a simulation, with the document's caps.
pub(super) fn config(settings: Settings) -> Config {
    Config {
        period: 2 * u64::from(settings.nodes),
        band: settings.band.into(),
        max_skew_ms: SKEW_MS.into(),
        max_delay_ms: DELAY_MS.into(),
        audit_rows: 8,
        ..Fixture::config(&Keys::Symbolic, settings.nodes)
    }
}

impl Devshard {
    pub(super) fn scripted(fixture: &Arc<Fixture>) -> Self {
        Self {
            fixture: fixture.clone(),
            is_scripted: true,
            byzantine: NodeSet::EMPTY,
            boasters: NodeSet::EMPTY,
            is_silent: false,
            surroundings: Surroundings::default(),
            judge: Judge::default(),
            aligned: (0, 0),
            rounds: 0,
            delay_ms: 0,
        }
    }

    /// Its caps are low, so that every run passes them.
    pub(super) fn simulated(
        settings: Settings,
        rules: Rules,
        conduct: Conduct,
        roles: Roles,
    ) -> Self {
        let mut config =
            Config { window: 24, light_blocks: 4, deferred_checks: 2, ..config(settings) };
        config.pins[0].last_height = FAR - 1;
        let fixture = Arc::new(Fixture::new(Keys::Symbolic, config, rules, 1));
        let (mut devshard, liars) =
            (Self::scripted(&fixture), roles.byzantine.without(settings.nodes));
        devshard.judge.history.byzantine = liars;
        let byzantine = if settings.byzantine_courier { liars.with(settings.nodes) } else { liars };
        let (rounds, delay_ms) = (settings.rounds, conduct.delay_ms);
        Self { is_scripted: false, byzantine, rounds, delay_ms, ..devshard }
    }

    /// Their number is also the courier's.
    pub(super) fn hosts(&self) -> u8 {
        self.fixture.session.hosts
    }

    pub(super) fn is_user_honest(&self) -> bool {
        !self.byzantine.contains(self.hosts())
    }

    fn periods_per_round(&self) -> u8 {
        (self.hosts() + 3).div_ceil(ROUNDS_TO_CONFIRM)
    }

    /// The blocks of a round that comes this many after faults have stopped. One burst comes when
    /// the outages are over and the courier has the tip, so that it alone is to be recovered from.
    fn calm_growth(&self, now: Millis, rounds: u64) -> u8 {
        let (top, before) =
            (self.surroundings.top(), self.surroundings.top_at(now - rounds * BLOCK_MS));
        let is_due =
            (3..Conduct::RECOVERY_ROUNDS.into()).contains(&rounds) && self.aligned.1 + 1 >= top;
        if is_due && top - before <= rounds { 4 } else { 1 }
    }

    /// The state, for a report.
    pub(super) fn show(&self, nonce: u64) -> Value {
        let parties = (0..self.hosts()).map(names::node).chain([COURIER.into()]);
        let held = (0..=self.hosts()).map(|party| names::all(self.judge.confirmed.get(&party)));
        json!({
            "chain": self.surroundings.top(),
            "nonce": nonce,
            "confirmed": parties.zip(held).collect::<Value>(),
            "blamed": names::each(self.judge.history.blamed),
        })
    }
}

pub(super) fn claims(settings: Settings, rules: Rules, conduct: Conduct) -> Vec<Claimed> {
    let lying = settings.byzantine_courier || settings.byzantine() > 0;
    let (confirmed, lied) = ((CONFIRMED, true), (LIED, lying));
    let disputed = (DISPUTED, settings.byzantine_courier && !rules.as_built_pipeline);
    let ageless = (settings.rounds < ROUNDS_TO_EXPIRE).then_some("no vote lives to expire");
    let brief = ageless.and(Some("the session may end before the user demands a proof"));
    let truthful = (!lying).then_some("nobody sends a false hash");
    let is_slow = conduct.delay_ms > DELAY_MS.into();
    let unowed = (settings.byzantine_courier.then_some("the courier is Byzantine"))
        .or(is_slow.then_some("every request takes longer than `max_delay_ms`"));
    let honest = usize::from(settings.nodes - settings.byzantine());
    let has_quorum = honest >= Session::two_thirds(settings.nodes);
    vec![
        Claimed::new(AGREEMENT, [confirmed, lied]),
        Claimed::new(REAL_QUORUM, [confirmed, lied]),
        Claimed::new(FRESH_QUORUM, [confirmed, (AGED, true)]).excluded(ageless),
        Claimed::new(NO_HOST_BLAMED, [lied, disputed]).excluded(truthful),
        Claimed::new(NO_COURIER_BLAMED, [confirmed, lied]).excluded(unowed),
        Claimed::new(VALID_TRAFFIC, [confirmed]).excluded(unowed),
        Claimed::new(ALIGNMENT, [lied]).excluded(unowed).progress(has_quorum),
        Claimed::new(CONFIRMATION, [lied]).excluded(unowed).progress(has_quorum),
        Claimed::new(ANSWERABLE, [lied, disputed]).excluded(truthful),
        Claimed::new(STAYS_CONFIRMED, [confirmed]),
        Claimed::new(PROOFS_ON_DEMAND, [(DEMANDED, true)]).excluded(unowed.or(brief)),
        Claimed::new(REFINEMENT, [confirmed, lied]),
        Claimed::new(BOUNDED_MEMORY, [confirmed, lied]),
    ]
}

impl World for Devshard {
    type Application = Participant;
    type Move = Move;

    const PROGRESS: &[&str] = &[ALIGNMENT, CONFIRMATION];
    const KINDS: &[&str] = &["requests", "responses"];

    fn shape(&self) -> Shape {
        Shape {
            nodes: self.hosts() + 1,
            roles: Roles { byzantine: self.byzantine, ..Roles::default() },
            start: self.fixture.millis(START).cast_unsigned(),
            round: BLOCK_MS,
            rounds: self.rounds.into(),
            lap: 1,
            // On a fast network this is less than F, so waiting for tips to expire is a stall.
            patience: u32::from(ROUNDS_TO_CONFIRM) + 2 + 4 * self.delay_ms / BLOCK_MS as u32,
            restarts: self.rounds.div_ceil(5).into(),
            skew: Millis::from(SKEW_MS) / 2,
            pulse: Some(BLOCK_MS / (2 * Millis::from(self.periods_per_round()))),
            frame: usize::MAX,
            slowest_fetch: None,
        }
    }

    fn peer(&self, node: Node) -> Peer {
        Peer { number: node.into(), key: [node; 32] }
    }

    fn application(&self, _: Node, node: Node) -> Option<Participant> {
        Some(Participant::new(self, node))
    }

    fn kind(bytes: &[u8]) -> &'static str {
        Self::KINDS[usize::from(bytes.starts_with(b"{\"response\""))]
    }

    fn draw(
        network: &Network<Participant>,
        now: Millis,
        random: &mut ChaCha8Rng,
    ) -> Vec<(Millis, Move)> {
        let (devshard, shape) = (&network.world, network.world.shape());
        let calm_rounds = ((now - shape.start) / BLOCK_MS).checked_sub(shape.rounds.into());
        let growth = calm_rounds.map(|rounds| devshard.calm_growth(now, rounds));
        let incidents = devshard.surroundings.draw(devshard.hosts(), growth, random);
        let mut moves: Vec<_> = incidents.into_iter().map(Move::Incident).collect();
        for _ in (0..devshard.periods_per_round()).filter(|_| !devshard.is_silent) {
            moves.extend(devshard.draw_attacks(random));
        }
        moves.extend((calm_rounds == Some(0) && random.random()).then_some(Move::FallSilent));
        moves.into_iter().map(|played| (random.random_range(0..BLOCK_MS), played)).collect()
    }

    fn play(&mut self, played: &Move, outbox: &mut Outbox) -> Option<String> {
        self.make(*played, outbox)
    }

    fn explain(network: &Network<Participant>, property: &str) -> Option<String> {
        match property {
            REFINEMENT => network
                .honest_members()
                .find_map(|(node, member)| member.application.breaches.explain(node, REFINEMENT)),
            // A Byzantine courier owes no progress, and hosts must stay small all the same.
            BOUNDED_MEMORY => Self::overgrowth(network),
            _ => network.world.judge.explain(&network.world.fixture.session, property),
        }
    }

    fn stall(network: &Network<Participant>, property: &str, since: Millis) -> Option<String> {
        let Self { judge, surroundings, aligned, fixture, .. } = &network.world;
        let tip = surroundings.top_at(since);
        if property == ALIGNMENT {
            return (aligned.0 < since || aligned.1 < tip).then(|| {
                format!("the courier has not observed block {tip}, or a later one of the chain")
            });
        }
        let lags = |party: &Node| {
            judge.confirmed.get(party).is_none_or(|block| block.fake || block.height < tip)
        };
        let party = judge::name(&fixture.session, network.honest.iter().find(lags)?);
        Some(format!("{} has not confirmed block {tip}", party.replace("The", "the")))
    }

    /// For each host, a party holds a vote and either waiting checks or a tip, marks and rows.
    fn overgrowth(network: &Network<Participant>) -> Option<String> {
        let hosts = usize::from(network.world.hosts()) + 1;
        network::outgrown(network, 4_000 + 1_500 * hosts + 32 * hosts * hosts)
    }

    fn completions(network: &Network<Participant>) -> u64 {
        network.world.judge.confirmations
    }

    fn introduce(&self) -> String {
        let (hosts, quorum) = (self.hosts(), self.fixture.session.quorum);
        format!(
            "{hosts} hosts; the quorum is {quorum}. {} is the courier. Byzantine: {}. A round takes \
             {BLOCK_MS} ms, and the first begins at time {START}.",
            names::node(hosts),
            names::nodes(self.byzantine),
        )
    }

    fn frame(network: &Network<Participant>) -> Frame {
        let devshard = &network.world;
        Frame { variables: devshard.show(devshard.surroundings.last_nonce), ..Frame::default() }
    }
}

#[cfg(test)]
mod tests {
    use quorate_checker::Limits;

    use super::*;
    use crate::network::Run;

    #[test]
    fn a_party_that_keeps_every_audit_row_outgrows_its_bound() {
        let outgrows = |audit_rows| {
            let (settings, conduct) =
                (Settings { rounds: 200, ..Settings::default() }, Conduct::with_delay(100));
            let mut devshard =
                Devshard::simulated(settings, Rules::HARDENED, conduct, Roles::default());
            let config = Config { audit_rows, ..devshard.fixture.setup.config().clone() };
            devshard.fixture = Arc::new(Fixture::new(Keys::Symbolic, config, Rules::HARDENED, 1));
            let start =
                network::Start { roles: Roles::default(), seed: crate::Seed(0), rounds: 200 };
            let mut run = Run::scripted(devshard, conduct, start, Vec::new())
                .judging(&[BOUNDED_MEMORY], None);
            run.finish(&Limits::default());
            run.violation.is_some()
        };
        assert_eq!([8, u32::MAX].map(outgrows), [false, true]);
    }
}
