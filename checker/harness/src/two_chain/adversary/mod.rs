//! The Byzantine nodes' choices.

mod blocks;
mod moves;

use quorate_core::Millis;
use quorate_spec::NodeSet;
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

pub(super) use blocks::blocks;
pub use moves::{Ago, Change, Draft, Move, Trick};

use super::{Forged, Keys, World};

const MOOD_ROUNDS: u32 = 50;
const CHANGES: [Option<Change>; 4] = [None, None, Some(Change::Wanted), Some(Change::Usurpers)];

/// A round's moves, each after its time within the round.
pub(super) fn draw(
    world: &World<impl Keys>,
    now: Millis,
    random: &mut ChaCha8Rng,
) -> Vec<(Millis, Move)> {
    let (testnet, mut moves) = (&world.testnet, Vec::new());
    let (round, changes_set) = (testnet.relative(testnet.round_at(now)), testnet.chain.changes_set);
    // Many stalls need the Byzantine nodes to keep their signatures, or all, to themselves for long.
    let mood =
        random.get_seed()[(round.min(testnet.bounds.rounds) / MOOD_ROUNDS % 32) as usize] % 4;
    let (is_silent, signs) = (mood == 0, f64::from(mood > 1));
    if is_silent || testnet.roles.byzantine.is_empty() {
        return moves;
    }
    let some = |random: &mut ChaCha8Rng| -> NodeSet {
        let share = [0.0, 0.2, 0.5, 0.8, 1.0, 1.0][random.random_range(0..6)];
        testnet.honest().iter().filter(|_| random.random_bool(share)).collect()
    };
    // Their own blocks go out once the timeouts of the round before have come, or later.
    let soon = (Millis::from(world.conduct.delay_ms) + 10).min(999);
    let any_time = |random: &mut ChaCha8Rng| {
        if random.random_bool(0.7) { soon } else { random.random_range(0..1_000) }
    };

    let (early, late) =
        (round + random.random_range(1..6), round.saturating_sub(random.random_range(1..12)));
    let (is_early, is_late) = (random.random_bool(0.2), random.random_bool(0.1));
    for (led, most) in [(round, 2), (early, usize::from(is_early)), (late, usize::from(is_late))] {
        let (built, opened) = if most > 0 {
            (blocks(world, led, 5), blocks::openings(world, led))
        } else {
            Default::default()
        };
        let first = |parent| Forged {
            round: led,
            parent,
            qc: None,
            tc: None,
            to: NodeSet::EMPTY,
            votes_to: NodeSet::EMPTY,
        };
        let choices: Vec<_> = (built.into_iter().map(|one| (one, false)))
            .chain(opened.into_iter().map(|one| (first(one), true)))
            .collect();
        for variant in 1..=random.random_range(0..=2 * most).min(most) as u8 {
            let Some(&(forged, opens)) = choices.choose(random) else { break };
            let more = if random.random_bool(0.05) { random.random_range(3..8) } else { 0 };
            let draft = Draft {
                more,
                is_bad: random.random_bool(if more > 0 { 0.5 } else { 0.03 }),
                fills_frame: random.random_bool(0.002) && world.conduct.short_batches,
                is_quiet: testnet.rules.quiet_child
                    && forged.tc.is_none()
                    && random.random_bool(0.4),
                votes_to: some(random),
                opens,
                names: changes_set
                    .then(|| *CHANGES.choose(random).expect("there are some"))
                    .flatten(),
                ..forged.draft(round, 16 * variant)
            };
            moves.push((any_time(random), Move { send: Trick::NewBlock(draft), to: some(random) }));
        }
    }

    let recent: Vec<_> =
        world.pool.newest().take(6).map(|known| Ago::of(known.label, round)).collect();
    let [one, other] = [(); 2].map(|()| *recent.choose(random).expect("there is the common block"));
    let (present, claim) = (Ago(0, 0), random.random_bool(0.2).then_some(one));
    let tricks = [
        (signs, soon, Trick::Votes(present)),
        (0.5 * signs, 410, Trick::Votes(present)),
        (0.1 * signs, any_time(random), Trick::Votes(other)),
        (signs, 0, Trick::Timeouts { round: 1, more: 0, claim }),
        (0.3, any_time(random), Trick::Branch(one, random.random_range(0..8_u8).saturating_sub(4))),
        (0.3, any_time(random), Trick::Qc(other)),
        (0.05, 2, Trick::Respelled(present)),
    ];
    let seal = changes_set.then(|| (0.5, any_time(random), Trick::Seal(one)));
    for (chance, at, send) in tricks.into_iter().chain(seal) {
        let to = some(random);
        moves.extend(
            (!to.is_empty() && random.random_bool(chance)).then_some((at, Move { send, to })),
        );
    }
    // Each goes past a cap of the node's.
    let floods = [
        Trick::Timeouts { round: -80, more: 100, claim },
        Trick::EmptyVotes(140),
        Trick::Requests(one, 8),
    ];
    if random.random_bool(0.02) {
        let to = Vec::from(testnet.honest()).choose(random).into_iter().copied().collect();
        moves.push((
            any_time(random),
            Move { send: floods[random.random_range(0..floods.len())], to },
        ));
    }
    moves
}
