use std::sync::Arc;

use proptest::{collection::vec, prelude::*};
use quorate_core::{bytes::Bytes, two_chain::*};

use crate::{kit, seeded};

const LENGTH: usize = 65;

fn name() -> impl Strategy<Value = Name> {
    "[a-z.é-]{0,16}".prop_map(|text| Name::new(&text).unwrap())
}

fn id() -> impl Strategy<Value = BlockId> {
    any::<[u8; 20]>().prop_map(BlockId)
}

fn signature() -> impl Strategy<Value = Bytes> {
    vec(any::<u8>(), LENGTH).prop_map(Bytes)
}

fn claim(bound: bool) -> impl Strategy<Value = Claim> {
    (any::<u32>(), id())
        .prop_map(move |(round, id)| Claim { round, block: if bound { id } else { BlockId::ZERO } })
}

/// In any order, since a reader must keep it.
fn map<T: std::fmt::Debug + Clone>(
    value: impl Strategy<Value = T>,
) -> impl Strategy<Value = Vec<(Name, T)>> {
    proptest::collection::btree_map(name(), value, 0..4).prop_map(Vec::from_iter).prop_shuffle()
}

fn qc() -> impl Strategy<Value = Qc> {
    (any::<[u32; 2]>(), id(), map(signature()))
        .prop_map(|([height, round], block, signatures)| Qc { height, block, round, signatures })
}

fn extension() -> impl Strategy<Value = Extension> {
    let tc = |bound| {
        (any::<u32>(), map((claim(bound), signature()))).prop_map(move |(round, votes)| {
            let votes = votes.into_iter().map(|(name, (claim, one))| (name, claim, one)).collect();
            Extension::Tc(Tc { round, bound, votes })
        })
    };
    let half = || {
        (any::<u32>(), id(), signature()).prop_map(|(height, block, signature)| SignedVote {
            height,
            block,
            signature,
        })
    };
    prop_oneof![
        Just(Extension::Empty),
        any::<u32>().prop_map(Extension::Version),
        any::<[u32; 2]>().prop_map(|[version, time]| Extension::ForkVote { version, time }),
        qc().prop_map(Extension::Qc),
        any::<bool>().prop_flat_map(tc),
        (name(), any::<u32>(), [half(), half()]).prop_map(|(voter, round, votes)| {
            Extension::Equivocation(Equivocation { voter, round, votes })
        }),
    ]
}

fn header() -> impl Strategy<Value = Header> {
    (id(), any::<u32>(), name(), any::<[u8; 20]>(), vec(extension(), 0..5)).prop_map(
        |(previous, timestamp, producer, root, extensions)| Header {
            previous,
            timestamp,
            producer,
            payload_root: PayloadRoot(root),
            extensions,
        },
    )
}

fn message() -> impl Strategy<Value = Message> {
    let timeout = |bound| {
        (any::<u32>(), claim(bound), name(), signature()).prop_map(
            move |(round, claim, voter, signature)| {
                Message::Timeout(Timeout { round, bound, claim, voter, signature })
            },
        )
    };
    let block = (header(), signature(), vec(any::<u8>(), 0..200))
        .prop_map(|(header, one, payload)| Arc::new(Block::new(header, one, Bytes(payload))));
    prop_oneof![
        (any::<[u32; 2]>(), id(), name(), signature()).prop_map(
            |([height, round], block, voter, signature)| {
                Message::Vote(Vote { height, block, round, voter, signature })
            }
        ),
        any::<bool>().prop_flat_map(timeout),
        qc().prop_map(Message::Qc),
        vec(block, 0..3).prop_map(Message::Blocks),
        (id(), any::<u32>())
            .prop_map(|(block, final_height)| Message::Request { block, final_height }),
    ]
}

proptest! {
    #![proptest_config(seeded(256))]

    /// The extensions are written in any order and with repeats, which must not change the id.
    #[test]
    fn headers_round_trip(header in header(), signature in signature()) {
        let bytes = [header.encode(), signature.0.clone()].concat();
        let block = Block::decode(&bytes, LENGTH).unwrap();
        for extension in &header.extensions {
            let first = header.extensions.iter().find(|one| one.tag() == extension.tag());
            prop_assert!(block.header().extensions.contains(first.unwrap()));
        }
        prop_assert!(block.header().extensions.is_sorted_by(|one, next| one.tag() < next.tag()));
        prop_assert_eq!(block.id().height(), header.previous.height().wrapping_add(1));
        prop_assert_eq!(&block, &Block::new(header, signature, Bytes::default()));
        prop_assert_eq!(Block::decode(&block.encode(), LENGTH), Some(block));
    }

    #[test]
    fn two_chain_messages_round_trip(message in message(), cut: prop::sample::Index, extra: u8) {
        let (kind, body) = message.encode();
        prop_assert_eq!(Message::decode(kind, &body, LENGTH), Some(message));
        prop_assert_eq!(Message::decode(kind, &body[..cut.index(body.len())], LENGTH), None);
        prop_assert_eq!(Message::decode(kind, &[&body[..], &[extra]].concat(), LENGTH), None);
    }

    /// Random bytes almost never have the right length, so they overwrite part of a real message.
    #[test]
    fn arbitrary_bytes_decode_only_to_what_they_hold(
        message in message(),
        damage in vec(any::<(prop::sample::Index, u8)>(), 1..6),
        noise in vec(any::<u8>(), 0..120),
    ) {
        let (kind, mut body) = message.encode();
        for (place, byte) in damage {
            *place.get_mut(&mut body) = byte;
        }
        for bytes in [body, noise] {
            if let Some(read) = Message::decode(kind, &bytes, LENGTH) {
                let (_, afresh) = read.encode();
                prop_assert!(afresh.len() <= bytes.len());
                prop_assert_eq!(Message::decode(kind, &afresh, LENGTH), Some(read));
            }
        }
    }
}

#[test]
fn digests_have_their_published_lengths() {
    let (block, chain) = (kit::id(5), kit::chain());
    let claim = Claim { round: 8, block };
    let timeout = |bound| Statement::Timeout { round: 9, claim, bound };
    let cases: [(_, _, &[u8], &[u8]); 3] = [
        (Statement::Vote { round: 9, block }, 78, b"\x11viz-block-vote-v1", &[5, 0, 0, 0, 9]),
        (timeout(false), 61, b"\x14viz-block-timeout-v1", &[9, 0, 0, 0, 8]),
        (timeout(true), 81, b"\x14viz-block-timeout-v2", &[9, 0, 0, 0, 8]),
    ];
    for (statement, length, domain, numbers) in cases {
        let whole = [domain, &chain.id.0, numbers, &[0; 3], &block.0].concat();
        assert_eq!(statement.preimage(&chain), whole[..length]);
    }
}

#[test]
fn rounds_follow_the_anchor() {
    let chain = Chain::viz((0..4).map(kit::validator).collect(), 3_000, 0);
    let times = [0, 2_994, 2_997, 2_998, 3_000, 3_001, 3_060];
    assert_eq!(times.map(|time| chain.round_of(time)), [0, 998, 999, 1000, 1000, 1001, 1060]);
    assert_eq!([1000, 1001, 1007].map(|round| chain.leader(round)), [0, 1, 3].map(kit::name));

    let slow = Chain { slot_seconds: 2, schedule: [2, 2, 0].map(kit::name).into(), ..chain };
    assert_eq!([3_001, 3_002, 3_005].map(|time| slow.round_of(time)), [1000, 1001, 1002]);
    assert_eq!(slow.start_of(1002), 3_004);
    assert_eq!([999, 1000, 1001].map(|round| slow.leader(round)), [2, 2, 0].map(kit::name));
}
