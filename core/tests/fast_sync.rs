//! The functions of snapshots and fast sync. Whole joiners are tested in the harness.

use std::num::NonZeroUsize;

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    fast_sync::{Chunker, Params, Rules, State, Table, Tally, holders, sample, tally},
};
use sha3::{Digest, Sha3_256};

const DAY: i64 = 86_400;

fn hash(parts: &[&[u8]]) -> Hash {
    Hash(Sha3_256::digest(parts.concat()).into())
}

#[test]
fn snapshots_follow_the_schedule() {
    let figures =
        Params::PRESETS.map(|(_, params)| (params.interval, params.depth, params.chunk_size));
    assert_eq!(figures, [(172_800, 760, 102_400), (1_440, 760, 102_400), (240, 80, 102_400)]);
    let mut delays = Vec::new();
    for byte in 0..40 {
        let due = |tip| Params::DEVNET.snapshot_due(&PublicKey([byte; 32]), tip);
        let lot = hash(&[&[byte; 32], &480_u32.to_le_bytes()]);
        let delay = (u64::from_le_bytes(lot.0[..8].try_into().unwrap()) % 60) as u32;
        assert_eq!(
            [239, 299, 479 + delay, 480 + delay, 719].map(due),
            [None, Some(160), Some(160), Some(400), Some(400)]
        );
        delays.push(delay);
    }
    assert!(delays.iter().max().unwrap() - delays.iter().min().unwrap() > 40);
    let deep = Params { depth: 240, ..Params::DEVNET };
    assert_eq!(
        [479, 539].map(|tip| deep.snapshot_due(&PublicKey([0; 32]), tip)),
        [None, Some(240)]
    );
    assert!(Params::MAINNET.snapshot_due(&PublicKey([0; 32]), u32::MAX).is_some());
}

#[test]
fn three_generations_are_kept() {
    assert!(Params::DEVNET.to_delete([400, 160, 640]).is_empty());
    assert_eq!(Params::DEVNET.to_delete([1_120, 400, 160, 640, 880, 880]), [160, 400]);
    // H13: on devnet they last just as long as the wait for the fallback.
    assert_eq!(3 * Params::DEVNET.interval * 15, 3 * quorate_core::spine::Params::DEVNET.period);
}

#[test]
fn a_manifest_outlives_three_intervals() {
    let days = |lifetime, params| (Params { lifetime, ..params }.expiry(5) - 5) / DAY;
    assert_eq!(
        [days(1, Params::MAINNET), days(1, Params::DEVNET), days(8_640_000, Params::MAINNET)],
        [90, 30, 100]
    );
}

#[test]
fn holders_are_the_five_lowest_lots() {
    let (chunk, keys) =
        (Hash([7; 32]), (0..11).map(|byte| PublicKey([byte; 32])).collect::<Vec<_>>());
    let mut ranked = keys.clone();
    ranked.sort_by_key(|key| hash(&[b"holder", &chunk.0, &key.0]));
    assert_eq!(holders(chunk, &keys, Params::MAINNET.holders), ranked[..5]);
    assert_eq!(holders(chunk, &keys[..3], 5).len(), 3);
}

/// So many accounts, and three nodes.
struct Numbered(u8);

impl State for Numbered {
    fn keys(&self, table: Table) -> impl Iterator<Item = Bytes> {
        (0..if table == Table::Accounts { self.0 } else { 3 }).map(|key| Bytes(vec![key]))
    }

    fn value(&self, table: Table, key: &Bytes) -> Bytes {
        Bytes(vec![table as u8, key.0[0]])
    }
}

#[test]
fn the_sample_is_the_lowest_lots_of_each_table() {
    let lowest = |table: u8, count| {
        let mut keys: Vec<u8> = (0..count).collect();
        keys.sort_by_key(|&key| hash(&[b"attest", &[9; 32], &[table, key]]));
        keys.into_iter().take(8).map(move |key| vec![table, key])
    };
    let values = sample(&Numbered(50), Hash([9; 32]), Params::MAINNET.sample)
        .into_iter()
        .map(|row| row.value.0);
    assert!(values.eq(lowest(0, 50).chain(lowest(1, 3))));
}

#[test]
fn h10_one_file_in_nine_hides_one_account_of_nine() {
    let hides = |variant: &u32| {
        sample(&Numbered(9), hash(&[&variant.to_le_bytes()]), 8)[..8]
            .iter()
            .all(|row| row.key.0 != [0])
    };
    let hidden = (0..1_800).filter(hides).count();
    assert!((160..240).contains(&hidden), "{hidden}");
}

#[test]
fn the_poll_follows_the_table() {
    use Tally::*;
    let literal = Rules { literal_table: true, ..Rules::DOCUMENTED };
    let first = |rules, answers: &[(u32, u32)]| {
        answers.iter().map(|&(a, d)| tally(rules, false, a, d)).collect::<Vec<_>>()
    };
    let answers = [(2, 0), (3, 0), (0, 0), (1, 0), (0, 1), (1, 1), (1, 2), (2, 1)];
    assert_eq!(
        first(Rules::DOCUMENTED, &answers),
        [Attested, Attested, Unattested, Unattested, Widen, Widen, Widen, Widen]
    );
    assert_eq!(first(Rules::HARDENED, &answers[2..4]), [Widen, Widen]);
    // H12: the better poll has the worse outcome.
    assert_eq!(first(literal, &answers[6..]), [Widen, Refuse]);
    for (agreeing, contradicting) in (0..=6).flat_map(|a| (1..=7 - a).map(move |d| (a, d))) {
        let passes = matches!((agreeing, contradicting), (2.., 1) | (4.., 2));
        assert_eq!(
            tally(Rules::DOCUMENTED, true, agreeing, contradicting),
            if passes { Attested } else { Refuse }
        );
    }
}

/// In tenths of a percent, over every placement of that many agreeing peers among 11.
fn odds_of_passing(rules: Rules, agreeing: u32) -> u32 {
    let passes = |placement: &u32| {
        let poll = |asked: u32| {
            let agree = (placement & ((1 << asked) - 1)).count_ones();
            tally(rules, asked == 7, agree, asked - agree)
        };
        Tally::Attested == if poll(3) == Tally::Widen { poll(7) } else { poll(3) }
    };
    let placements = (0..1_u32 << 11).filter(|placement| placement.count_ones() == agreeing);
    (1_000.0 * placements.clone().filter(passes).count() as f64 / placements.count() as f64).round()
        as u32
}

#[test]
fn h11_and_h12_the_odds_among_eleven_peers() {
    assert_eq!([3, 6, 8].map(|backers| odds_of_passing(Rules::DOCUMENTED, backers)), [6, 258, 812]);
    assert_eq!(odds_of_passing(Rules::DOCUMENTED, 10), 1_000);
    assert_eq!(odds_of_passing(Rules { literal_table: true, ..Rules::DOCUMENTED }, 10), 8_000 / 11);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_hashes_do_not_depend_on_how_the_file_streams(pieces in vec(vec(any::<u8>(), 0..40), 0..8), size in 1..30_usize) {
        let mut chunker = Chunker::new(NonZeroUsize::new(size).unwrap());
        pieces.iter().for_each(|piece| chunker.update(piece));
        let (file, digests) = (pieces.concat(), chunker.finish());
        prop_assert_eq!(digests.file_hash, hash(&[&file]));
        prop_assert_eq!(digests.chunk_hashes, file.chunks(size).map(|chunk| hash(&[chunk])).collect::<Vec<_>>());
    }
}
