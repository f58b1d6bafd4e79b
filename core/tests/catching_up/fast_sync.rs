use proptest::{collection::vec, prelude::*};
use quorate_core::{
    Machine,
    bytes::{Bytes, Hash},
    fast_sync::{
        self, Chunker, Config, Params, Rules, Table,
        client::{Client, Input, Output, Setup},
        messages::{Answer, Question},
    },
    spine::{
        self, Block, Checkpoint, Judge, Link, Manifest, Network, Payload, Pin, Seed, Signatures,
    },
};

use crate::{PAUSE, Symbolic, VALID, key, seeded, size};

const SEATS: u8 = 3;
const NOW: u64 = 3_600_000;
const PATIENCE: u64 = 500;
const SNAPSHOT: u32 = 160;
const FILE: &[u8] = b"state";
const ASK_FOR_TIPS: Output = Output::Ask { to: None, question: Question::Tip };

/// One whose spine publishes a snapshot of one chunk.
fn client() -> Client<Symbolic> {
    let (hash, seed, seats) = (Hash([2; 32]), Seed([3; 64]), Vec::from_iter((0..SEATS).map(key)));
    let network = Network {
        params: spine::Params::DEVNET,
        main_genesis: hash,
        genesis: hash,
        genesis_time: 0,
        signers: seats.clone(),
        pin: Some(Pin { height: 0, hash }),
    };
    let mut chunker = Chunker::new(100.try_into().unwrap());
    chunker.update(FILE);
    let manifest = chunker.finish().into_manifest(SNAPSHOT, Params::DEVNET.expiry(3_600), hash);
    let payload = Payload {
        checkpoint: Checkpoint { height: SNAPSHOT, hash, difficulty: 1, merkle_root: hash },
        key_changes: vec![],
        manifests: vec![Manifest { spine_height: 1, ..manifest }],
    };
    let parent = Link::genesis(&network);
    let judge = Judge { network: &network, rules: spine::Rules::HARDENED, parent: &parent };
    let candidate = judge.compose(3_600, parent.producer(&seed, 1).unwrap(), seed, payload);
    let signatures = Signatures(seats.iter().map(|seat| (*seat, VALID)).collect());
    let (config, rules) = (Config { params: Params::DEVNET, spine: network }, Rules::HARDENED);
    let setup =
        Setup { config, rules, seats, offset: 0, entropy: hash, pause: PAUSE, patience: PATIENCE };
    let mut client = Client::new(setup, Symbolic);
    assert_eq!(client.step(NOW, Input::Blocks(vec![Block { candidate, signatures }])), []);
    client
}

fn claiming(claims: &[(u8, u32)]) -> Client<Symbolic> {
    let mut client = client();
    for &(seat, tip) in claims {
        client.step(NOW, Input::Answer { from: key(seat), answer: Answer::Tip(tip) });
    }
    client
}

/// Runs it on its own timer, among seats at this tip that did not hear its first question.
/// Returns the height at which it has caught up.
fn join(client: &mut Client<Symbolic>, tip: u32) -> Option<u32> {
    let (mut now, mut timer, mut inputs) = (NOW, NOW, vec![]);
    let (bytes, file_hash) = (|| Bytes(FILE.into()), Some(spine::sha3([FILE])));
    while now < NOW + 2 * PATIENCE {
        let input = inputs.pop().unwrap_or_else(|| {
            now = timer;
            Input::Tick
        });
        for output in client.step(now, input) {
            match output {
                Output::Ask { to: None, .. } if now > NOW => inputs.extend(
                    (1..SEATS)
                        .map(|seat| Input::Answer { from: key(seat), answer: Answer::Tip(tip) }),
                ),
                Output::Ask { to: Some(from), question }
                    if question.is_answered(&Params::DEVNET, tip) =>
                {
                    let answer = match question {
                        Question::Chunk { height: SNAPSHOT, index } => {
                            Answer::Chunk { index, bytes: bytes() }
                        }
                        Question::Rows { height, .. } => {
                            Answer::Rows { height, rows: vec![], file_hash }
                        }
                        Question::Body { height } => Answer::Body { height, bytes: bytes() },
                        other => panic!("{other:?}"),
                    };
                    inputs.push(Input::Answer { from, answer });
                }
                Output::ReadHeight => inputs.push(Input::Height(0)),
                Output::Apply(_) => inputs.push(Input::Applied { valid: true }),
                Output::Joiner(fast_sync::Output::HashFile) => {
                    inputs.push(Input::FileHashed(file_hash))
                }
                Output::Joiner(fast_sync::Output::Stage { .. }) => {
                    inputs.push(Input::Staged(Some(vec![])))
                }
                Output::Joiner(fast_sync::Output::Adopt { .. }) => {
                    inputs.push(Input::Adopted { done: true })
                }
                Output::Joiner(fast_sync::Output::Synced { height }) => return Some(height),
                Output::SetTimer(at) => timer = at,
                _ => {}
            }
        }
    }
    None
}

#[test]
fn it_starts_only_once_most_seats_have_claimed_a_height() {
    let waiting =
        [Output::FetchSpine { to: key(1), height: 2 }, ASK_FOR_TIPS, Output::SetTimer(NOW + PAUSE)];
    for claims in [&[][..], &[(0, 170), (0, 171)], &[(0, 170), (8, 170), (9, 170)]] {
        assert_eq!(claiming(claims).step(NOW, Input::Tick), waiting);
    }
    assert!(claiming(&[(0, 170), (1, 170)]).step(NOW, Input::Tick).contains(&Output::ReadHeight));
}

#[test]
fn the_target_is_the_median_claim() {
    for (lie, target) in [(0, 165), (u32::MAX, 170)] {
        let mut client = claiming(&[(0, lie), (1, 165), (2, 170)]);
        assert_eq!(join(&mut client, 180), Some(target));
        assert_eq!(
            client.step(NOW, Input::Tick),
            [Output::Reached(1), Output::SetTimer(NOW + 300)]
        );
        assert_eq!(client.step(NOW, Input::Tick), [Output::SetTimer(NOW + 300)]);
    }
}

#[test]
fn a_liar_that_answers_first_does_not_keep_it_from_catching_up() {
    let mut client = claiming(&[(0, u32::MAX), (1, 170)]);
    assert_eq!(join(&mut client, 170), Some(170));
}

#[test]
fn a_chunk_is_taken_only_from_the_seat_that_was_asked_and_only_in_time() {
    let asked = |outputs: Vec<Output>| {
        outputs.into_iter().find_map(|output| match output {
            Output::Ask { to, question: Question::Chunk { height: SNAPSHOT, index: 0 } } => to,
            _ => None,
        })
    };
    let answer = Answer::Chunk { index: 0, bytes: Bytes(FILE.into()) };
    let mut client = claiming(&[(0, 170), (1, 170)]);
    let first = asked(client.step(NOW, Input::Height(0))).unwrap();
    assert_eq!(asked(client.step(NOW + PATIENCE - 1, Input::Tick)), None);
    let second = asked(client.step(NOW + PATIENCE, Input::Tick)).unwrap();
    let mut from =
        |from| client.step(NOW + PATIENCE, Input::Answer { from, answer: answer.clone() });
    assert_eq!([from(first), from(key(9))], [[], []]);
    assert!(from(second).contains(&Output::Joiner(fast_sync::Output::HashFile)));
}

#[test]
fn a_seat_answers_nothing_above_its_tip_or_larger_than_a_sample() {
    let rows =
        |height, count| Question::Rows { height, keys: vec![(Table::Nodes, Bytes(vec![])); count] };
    let questions = [
        rows(9, 16),
        rows(9, 17),
        rows(10, 1),
        Question::Body { height: 9 },
        Question::Chunk { height: 10, index: 0 },
    ];
    assert_eq!(
        questions.map(|one| one.is_answered(&Params::DEVNET, 9)),
        [true, false, false, true, false]
    );
}

fn input() -> impl Strategy<Value = Input> {
    let height = || prop_oneof![Just(0), SNAPSHOT..SNAPSHOT + 3, Just(u32::MAX)];
    let bytes = || prop_oneof![Just(Bytes(FILE.into())), Just(Bytes(vec![0; 9_000]))];
    let file_hash = Some(spine::sha3([FILE]));
    let answer = prop_oneof![
        height().prop_map(Answer::Tip),
        (height(), bytes()).prop_map(|(index, bytes)| Answer::Chunk { index, bytes }),
        height().prop_map(move |height| Answer::Rows { height, rows: vec![], file_hash }),
        (height(), bytes()).prop_map(|(height, bytes)| Answer::Body { height, bytes }),
    ];
    prop_oneof![
        12 => (prop_oneof![0..SEATS, any::<u8>()], answer).prop_map(|(from, answer)| Input::Answer { from: key(from), answer }),
        1 => Just(Input::Tick),
        1 => height().prop_map(Input::Height),
        1 => Just(Input::FileHashed(file_hash)),
        1 => Just(Input::Staged(Some(vec![]))),
        1 => any::<bool>().prop_map(|done| Input::Adopted { done }),
        1 => any::<bool>().prop_map(|valid| Input::Applied { valid }),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_input_makes_it_hold_more_than_one_attempt(inputs in vec(input(), 0..600)) {
        let mut client = client();
        let most = size(&client) + 1_500;
        for (input, turn) in inputs.into_iter().zip(0..) {
            client.step(NOW + turn * 5, input);
            prop_assert!(size(&client) <= most);
        }
    }
}
