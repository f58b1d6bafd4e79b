use quorate_core::spine::{Params, Rules, Seed, draw};
use sha3::{Digest, Sha3_256};

const MAINNET: Params = Params::MAINNET;

fn bars(rules: Rules, seats: usize) -> (usize, usize) {
    (MAINNET.full_bar(rules, seats), MAINNET.fallback_bar(rules, seats))
}

#[test]
fn the_presets_have_the_published_figures() {
    let figures = Params::PRESETS.map(|(name, params)| (name, params.period, params.depth));
    assert_eq!(
        figures,
        [("mainnet", 86_400, 760), ("testnet", 86_400, 760), ("devnet", 3_600, 80)]
    );
    for (_, Params { round_gap, creation_window, tolerance, collection_window, .. }) in
        Params::PRESETS
    {
        assert_eq!([round_gap, creation_window, tolerance, collection_window], [100, 300, 150, 60]);
    }
}

#[test]
fn the_bars_are_as_tabled() {
    for (seats, expected) in
        [(1, (5, 5)), (7, (5, 5)), (8, (6, 5)), (11, (8, 6)), (50, (34, 26)), (100, (67, 51))]
    {
        assert_eq!(bars(Rules::DOCUMENTED, seats), expected, "{seats}");
    }
    assert_eq!([1, 2, 3, 4, 5, 6].map(|seats| bars(Rules::HARDENED, seats).0), [1, 2, 2, 3, 4, 5]);
    for seats in 6..=102 {
        assert_eq!(bars(Rules::HARDENED, seats), bars(Rules::DOCUMENTED, seats));
        assert_eq!(bars(Rules::DOCUMENTED, seats).0, (2 * seats / 3 + 1).max(5));
    }
    assert_eq!(bars(Rules::HARDENED, 0), (1, 1));
}

#[test]
fn h1_fallback_bars_overlap_in_one_or_two_seats() {
    let (full, fallback) = bars(Rules::DOCUMENTED, 11);
    assert_eq!([2 * full - 11, full + fallback - 11, 2 * fallback - 11], [5, 3, 1]);
    let overlap = |seats| 2 * bars(Rules::DOCUMENTED, seats).1 - seats;
    assert_eq!((5..).find(|&seats| overlap(seats) == 1), Some(9));
    assert!((8..=200).all(|seats| overlap(seats) <= 2));
}

/// Had each late candidate the list at its own reference, and a bare majority of that.
#[test]
fn h8_majorities_of_different_lists_need_not_overlap() {
    let majority = |seats| Params { floor: 1, ..MAINNET }.fallback_bar(Rules::DOCUMENTED, seats);
    for seats in [5, 11] {
        assert!(majority(seats) + majority(seats - 2) <= seats);
        assert!(2 * majority(seats) > seats);
    }
}

#[test]
fn h14_every_seat_of_eleven_is_drawn_in_about_33_rounds() {
    let rounds_until_all = |byte| {
        let mut drawn = 0;
        (1..).find(|&round| {
            drawn |= 1 << draw(&Seed([byte; 64]), round, 11).unwrap();
            drawn == (1 << 11) - 1
        })
    };
    let mean = (0..=255).filter_map(rounds_until_all).sum::<u32>() / 256;
    assert!((31..=35).contains(&mean), "{mean}");
}

#[test]
fn the_draw_is_the_stated_hash() {
    let digest = Sha3_256::digest([&[9; 64][..], b"spine", &[2, 1, 0, 0]].concat());
    let lot = u64::from_le_bytes(digest[..8].try_into().unwrap());
    assert_eq!(draw(&Seed([9; 64]), 258, 1_000_003), Some((lot % 1_000_003) as usize));
    assert_eq!(draw(&Seed([9; 64]), 258, 0), None);
}

#[test]
fn rounds_follow_the_parent() {
    let rounds =
        [i64::MIN, 0, 86_499, 86_500, 86_599, 86_600, i64::MAX].map(|gap| MAINNET.round_at(gap));
    assert_eq!(rounds, [1, 1, 1, 2, 2, 3, u32::MAX]);
    assert_eq!([1, 3].map(|round| MAINNET.round_start(round)), [86_400, 86_600]);
}

#[test]
fn the_reference_neither_wraps_nor_goes_back() {
    assert_eq!(MAINNET.reference(0, 759), 0);
    assert_eq!(MAINNET.reference(100, 760 + 99), 100);
    assert_eq!(MAINNET.reference(100, 760 + 101), 101);
}
