//! Seeded runs of a whole session, with real nonces, clocks, proofs and forced turns.

use quorate_checker::{Limits, RunError, Witness};
use quorate_spec::{
    NodeSet,
    height_sync::{Rules, Settings, property::*},
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use super::session::{Cast, Event, Fate, Session};
use crate::{Claimed, Instance, ReplayError, SetupError, Simulated, Story, Trace};

const BLOCK_MS: u32 = 5_000;
/// A period takes about one block, and a vote stays fresh for twelve.
const PERIODS_TO_EXPIRE: u16 = 16;

const CONFIRMED: Witness = Witness::new(0, "a block is confirmed");
const LIED: Witness = Witness::new(1, "a false hash is sent");
const DISPUTED: Witness = Witness::new(2, "an honest host disputes a claim");
const AGED: Witness = Witness::new(3, "a vote expires");
const HEALED: Witness = Witness::new(4, "faults stop");

pub(super) fn claims(settings: Settings, rules: Rules) -> Vec<Claimed> {
    let lying = settings.byzantine_courier || settings.byzantine() > 0;
    let (confirmed, lied) = ((CONFIRMED, true), (LIED, lying));
    let disputed = (DISPUTED, settings.byzantine_courier && !rules.as_built_pipeline);
    let ageless = (settings.rounds < PERIODS_TO_EXPIRE).then_some("no vote lives to expire");
    let truthful = (!lying).then_some("nobody sends a false hash");
    let no_courier = settings.byzantine_courier.then_some("the courier is Byzantine");
    vec![
        Claimed::new(AGREEMENT, [confirmed, lied]),
        Claimed::new(REAL_QUORUM, [confirmed, lied]),
        Claimed::new(FRESH_QUORUM, [confirmed, (AGED, true)]).excluded(ageless),
        Claimed::new(NO_HOST_BLAMED, [lied, disputed]).excluded(truthful),
        Claimed::new(NO_COURIER_BLAMED, [confirmed, lied]).excluded(no_courier),
        Claimed::new(VALID_TRAFFIC, [confirmed]).excluded(no_courier),
        Claimed::new(ALIGNMENT, [(HEALED, true)]).excluded(no_courier),
        Claimed::new(CONFIRMATION, [(HEALED, true)]).excluded(no_courier),
        Claimed::new(REFINEMENT, [confirmed, lied]),
    ]
}

fn cast(settings: Settings, random: &mut ChaCha8Rng) -> Cast {
    let mut hosts: Vec<_> = (0..settings.nodes).collect();
    hosts.shuffle(random);
    let byzantine: NodeSet = hosts.into_iter().take(settings.byzantine().into()).collect();
    let ahead_ms = (0..settings.nodes).map(|_| random.random_range(0..=Cast::SKEW_MS)).collect();
    Cast { byzantine, ahead_ms }
}

/// What happens around one nonce. A period takes about one block, unless the user idles.
fn around_a_request(session: &Session, random: &mut ChaCha8Rng) -> Vec<Event> {
    let hosts = session.settings.nodes;
    let one_in_periods =
        |random: &mut ChaCha8Rng, periods| random.random_ratio(1, 2 * u32::from(hosts) * periods);
    let (mut events, host) = (Vec::new(), random.random_range(0..hosts));
    let pause = if one_in_periods(random, 6) { 80_000 } else { BLOCK_MS / u32::from(hosts) };
    events.push(Event::Wait(random.random_range(0..=pause)));
    if one_in_periods(random, 1) {
        events.push(Event::Grow(if random.random_ratio(1, 5) { 4 } else { 1 }));
    }
    events.push(match random.random_range(0..20) {
        0 => Event::FeedDown(host),
        1..4 => Event::Ask {
            host: random.random::<bool>().then_some(host),
            below: random.random_range(0..4),
        },
        4 => Event::Settle,
        _ => Event::CatchUp { host, proving: random.random() },
    });
    if session.settings.byzantine_courier {
        let (nonce, section) = (random.random_range(1..100), session.invent(random));
        events.push(Event::Forge { to: host, nonce, section });
    }
    let fate = match random.random_range(0..40) {
        0 => Fate::Lost,
        1 => Fate::ResponseLost,
        _ if one_in_periods(random, 3) => Fate::Delayed(Cast::DELAY_MS),
        _ => Fate::Delayed(0),
    };
    let strong = one_in_periods(random, 3).then(|| random.random());
    events.push(Event::Request { force: strong, fate, lie: session.lie(random) });
    events
}

pub(super) fn simulate(
    instance: &Instance,
    seed: u64,
    watched: Option<&str>,
    limits: &Limits,
) -> Result<Simulated, SetupError> {
    let (settings, mut random): (Settings, _) =
        (instance.typed_settings()?, ChaCha8Rng::seed_from_u64(seed));
    let cast = cast(settings, &mut random);
    let mut session =
        Session::new(settings, instance.typed_rules()?, &cast).expect("the cast fits");
    let (mut events, mut violated, mut stop) = (Vec::new(), None, None);
    let requests = u32::from(settings.rounds) * 2 * u32::from(settings.nodes);
    'run: for request in 0..=requests {
        stop = (request % 64 == 0).then(|| limits.reached()).flatten();
        if stop.is_some() {
            break;
        }
        let last = || vec![Event::Heal(seed as u32)];
        for event in
            if request < requests { around_a_request(&session, &mut random) } else { last() }
        {
            session.take(event);
            events.push(event);
            violated =
                session.broken.keys().copied().find(|name| watched.is_none_or(|one| one == *name));
            if violated.is_some() {
                break 'run;
            }
        }
    }
    Ok(Simulated {
        steps: events.len() as u64,
        completions: session.confirmations,
        witnessed: Witness::seen([
            (CONFIRMED, session.confirmations > 0),
            (LIED, session.false_hashes > 0),
            (DISPUTED, session.has_disputed),
            (AGED, session.has_outlived_a_vote()),
            (HEALED, matches!(events.last(), Some(Event::Heal(_)))),
        ]),
        digest: Sha256::digest(serde_json::to_vec(&events).expect("events are plain data")).into(),
        violation: violated.map(|property| Trace::new(instance, property, &cast, &events, None)),
        stop,
    })
}

pub(super) fn replay(trace: &Trace) -> Result<Story, ReplayError> {
    let (settings, cast): (Settings, Cast) = (trace.model.typed_settings()?, trace.typed_start()?);
    let session = Session::new(settings, trace.model.typed_rules()?, &cast);
    let mut session =
        session.ok_or_else(|| ReplayError::Start("it does not fit the settings".into()))?;
    let opening = format!(
        "{} hosts, with time in milliseconds. Byzantine: {}{}.",
        settings.nodes,
        quorate_spec::names::nodes(cast.byzantine),
        if settings.byzantine_courier { ", and the courier" } else { "" }
    );
    let mut story = Story::new(opening, session.frame(Vec::new()));
    for (index, event) in trace.typed_actions()?.into_iter().enumerate() {
        if !session.allows(event) {
            return Err(RunError::NotEnabled(index).into());
        }
        let moves = Vec::from_iter(session.move_of(event));
        story.push(session.take(event), trace.actions.len() - index - 1, || session.frame(moves));
    }
    Ok(Story { violation: session.broken.remove(trace.property.as_str()), ..story })
}
