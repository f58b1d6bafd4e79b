use std::collections::BTreeMap;

use proptest::{collection::vec, prelude::*};
use quorate_core::{bytes::Hash, commit_reveal::*};

use crate::{KINDS, seeded};

const OPENING: Opening = Opening {
    session: Hash([1; 32]),
    draw: 258,
    author: Role::User,
    nonce: None,
    secret: Hash([3; 32]),
};

/// The answers are those of Python's `hashlib`, on the bytes that CR-2 lists.
#[test]
fn commitments_match_known_answers() {
    let with_nonce = Opening { author: Role::Host, nonce: Some(Hash([2; 32])), ..OPENING };
    let commitments = [Rules::DOCUMENTED, Rules::HARDENED]
        .map(|rules| [OPENING, with_nonce].map(|opening| opening.commitment(rules).to_string()));
    assert_eq!(
        commitments.concat(),
        [
            "648aa5c579fb30f38af744d97d6ec840c7a91277a499a0d780f3e7314eca090b",
            "27f32fbbfac2fbbbce58b10752144b5a7446d4b91e4ba90ffdee305e915980e8",
            "989989019300744f79c0a80376f71b8a46cd2ea8b44b1aff239b58e8424d4597",
            "25b17a338ad6613c2ed38844bf53f3214a8b946326697043ab2e82b61ef2f91c"
        ]
    );
}

#[test]
fn a_commitment_opens_only_in_its_own_place() {
    let other = Hash([9; 32]);
    let changed = [
        OPENING,
        Opening { secret: other, ..OPENING },
        Opening { nonce: Some(other), ..OPENING },
        Opening { session: other, ..OPENING },
        Opening { draw: 259, ..OPENING },
        Opening { author: Role::Host, ..OPENING },
    ];
    let opens = |rules| changed.map(|opening| opening.opens(rules, OPENING.commitment(rules)));
    assert_eq!(opens(Rules::HARDENED), [true, false, false, false, false, false]);
    assert_eq!(opens(Rules::DOCUMENTED), [true, false, false, true, true, true]);
}

#[test]
fn picks_are_even_and_never_the_host_itself() {
    let rotation = Rotation::new(Rules::HARDENED, 5, 2).unwrap();
    for (inferences, kept) in [(3, 3), (1_000, 5)] {
        let mut counts = BTreeMap::new();
        for index in 0..60 * 60 {
            let mut value = [0; 32];
            (value[15], value[31]) = ((index / 60) as u8, (index % 60) as u8);
            let Pick { age, checker } = rotation.pick(2, inferences, Hash(value)).unwrap();
            *counts.entry((age, checker)).or_insert(0) += 1;
        }
        let pairs = (0..kept).flat_map(|age| [0, 1, 3, 4].map(|checker| (age, checker)));
        assert_eq!(counts, pairs.map(|pair| (pair, 900 / kept)).collect());
    }
    assert_eq!(rotation.pick(2, 0, Hash([0; 32])), Err(RotationError::NothingToCheck));
    assert_eq!(rotation.pick(5, 0, Hash([0; 32])), Err(RotationError::NoSuchHost));
}

fn edgy() -> impl Strategy<Value = u32> {
    prop_oneof![0..5_u32, u32::MAX - 4.., any::<u32>()]
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn messages_round_trip(kind in 0..3_usize, draw: u64, body: [u8; 32]) {
        let message = Message { kind: KINDS[kind], draw, body: Hash(body) };
        prop_assert_eq!(Message::decode(&message.encode()), Some(message));
    }

    #[test]
    fn only_exact_messages_decode(tag in 0..5_u8, rest in vec(any::<u8>(), 38..43), cut in 0..200_usize) {
        let bytes: Vec<_> = [tag].into_iter().chain(rest).take(cut).collect();
        let is_message = bytes.len() == 41 && (1..=3).contains(&tag);
        let decoded = Message::decode(&bytes).map(|message| message.encode());
        prop_assert_eq!(decoded, is_message.then_some(bytes));
    }

    #[test]
    fn the_rotation_stays_in_range(
        (hosts, shift, host) in (edgy(), edgy(), edgy()),
        count: u64,
        value: [u8; 32],
    ) {
        if let Ok(rotation) = Rotation::new(Rules::HARDENED, hosts, shift) {
            let partner = rotation.partner(host, count).ok();
            prop_assert_eq!(partner.map(|partner| partner < hosts), (host < hosts).then_some(true));
            if let Ok(Pick { age, checker }) = rotation.pick(host, count, Hash(value)) {
                prop_assert!(age < hosts && checker < hosts && checker != host);
            }
        }
    }
}
