use std::collections::HashMap;

use proptest::{collection::vec, prelude::*};
use quorate_core::{Machine, Millis, RuleSet, bytes::Hash, commit_reveal::*};

use crate::{KINDS, seeded};

const SESSION: Hash = Hash([1; 32]);
const PEER_SECRET: Hash = Hash([0b110; 32]);
const WRITTEN: Input = Input::Persisted { durable: true };

/// A party whose writes succeed at once.
struct Bench {
    party: Party,
    disk: Record,
}

fn setup(role: Role) -> Setup {
    Setup { session: SESSION, role, timeout_ms: 100 }
}

fn user(record: Record) -> Party {
    Party::new(setup(Role::User), Rules::HARDENED, record)
}

impl Bench {
    fn new(party: Party) -> Self {
        Self { party, disk: Record::default() }
    }

    fn user() -> Self {
        Self::new(user(Record::default()))
    }

    fn give(&mut self, now: Millis, input: Input) -> Vec<Output> {
        match &self.party.step(now, input)[..] {
            [Output::Persist(record)] => {
                self.disk = record.clone();
                self.party.step(now, WRITTEN)
            }
            outputs => outputs.into(),
        }
    }

    fn restart(&mut self) {
        let stored = serde_json::to_string(&self.disk).unwrap();
        self.party = user(serde_json::from_str(&stored).unwrap());
    }
}

fn begin(draw: u64, secret: u8) -> Input {
    Input::Begin(Begin { draw, secret: Hash([secret; 32]), nonce: None })
}

/// What an honest host sends in the plain variant.
fn peer(kind: Kind, draw: u64) -> Input {
    let opening =
        Opening { session: SESSION, draw, author: Role::Host, nonce: None, secret: PEER_SECRET };
    let commits = kind == Kind::Commitment;
    let body = if commits { opening.commitment(Rules::HARDENED) } else { PEER_SECRET };
    Input::Message(Message { kind, draw, body }.encode())
}

fn sent(outputs: &[Output]) -> Vec<Message> {
    outputs
        .iter()
        .filter_map(|one| if let Output::Send(m) = one { Some(*m) } else { None })
        .collect()
}

fn finished(verdict: Verdict) -> Output {
    Output::Finished { draw: 1, verdict }
}

#[test]
fn two_parties_draw_the_xor_of_their_secrets() {
    for (&(_, rules), nonces) in Rules::PRESETS.iter().flat_map(|one| [(one, false), (one, true)]) {
        let mut sides = [Role::User, Role::Host]
            .map(|role| Bench::new(Party::new(setup(role), rules, Record::default())));
        let mut outputs = [(0, 0b011), (1, 0b110)].map(|(side, byte)| {
            let nonce = nonces.then_some(Hash([byte + 8; 32]));
            sides[side].give(0, Input::Begin(Begin { draw: 1, secret: Hash([byte; 32]), nonce }))
        });
        for &kind in &KINDS[usize::from(!nonces)..] {
            outputs = [0, 1].map(|side| {
                let [message] = sent(&outputs[1 - side])[..] else { panic!("{outputs:?}") };
                assert_eq!(message.kind, kind);
                sides[side].give(0, Input::Message(message.encode()))
            });
        }
        assert_eq!(outputs.concat(), vec![finished(Verdict::Drawn(Hash([0b101; 32]))); 2]);
    }
}

#[test]
fn a_draw_keeps_its_first_secret() {
    let mut bench = Bench::user();
    let first = sent(&bench.give(0, begin(1, 3)));
    assert_eq!(sent(&bench.give(0, begin(1, 4))), first);
    bench.restart();
    assert_eq!(sent(&bench.give(0, begin(1, 5))), first);
    assert_eq!(sent(&bench.give(0, peer(Kind::Commitment, 1)))[0].body, Hash([3; 32]));
}

#[test]
fn draws_follow_one_another() {
    let mut bench = Bench::user();
    bench.give(0, begin(1, 3));
    assert_eq!(bench.give(0, begin(2, 4)), [Output::NotBegun(BeginError::Busy)]);
    assert!(matches!(bench.party.step(100, Input::Timer)[..], [Output::Persist(_)]));
    assert_eq!(bench.give(100, begin(2, 4)), [Output::NotBegun(BeginError::Busy)]);
    assert_eq!(bench.give(100, WRITTEN), [finished(Verdict::Absent)]);
    assert_eq!(sent(&bench.give(100, begin(2, 4)))[0].draw, 2);
    bench.restart();
    assert_eq!(bench.give(100, begin(1, 5)), [Output::NotBegun(BeginError::OldDraw)]);
}

#[test]
fn refusals_come_in_order() {
    let mut bench = Bench::user();
    let mut refusal = |input| match bench.give(0, input)[..] {
        [Output::Refused(why)] => Some(why),
        _ => None,
    };
    let wrong = Input::Message(Message { kind: Kind::Reveal, draw: 1, body: SESSION }.encode());
    for (input, expected) in [
        (Input::Message(vec![2; 40]), Some(Refusal::Malformed)),
        (peer(Kind::Commitment, 1), Some(Refusal::OtherDraw)),
        (begin(1, 3), None),
        (peer(Kind::Nonce, 1), Some(Refusal::OutOfTurn)),
        (wrong.clone(), Some(Refusal::OutOfTurn)),
        (peer(Kind::Commitment, 1), None),
        (peer(Kind::Commitment, 1), Some(Refusal::OutOfTurn)),
        (wrong.clone(), Some(Refusal::WrongSecret)),
        (peer(Kind::Reveal, 1), None),
        (wrong, Some(Refusal::Finished)),
        (peer(Kind::Reveal, 2), Some(Refusal::OtherDraw)),
    ] {
        assert_eq!(refusal(input.clone()), expected, "{input:?}");
    }
}

#[test]
fn the_peer_has_the_whole_timeout_for_each_message() {
    let mut bench = Bench::user();
    assert!(bench.give(0, begin(1, 3)).contains(&Output::SetTimer(100)));
    bench.party.step(99, peer(Kind::Commitment, 1));
    assert_eq!(bench.give(100, Input::Timer), []);
    assert!(bench.give(500, WRITTEN).contains(&Output::SetTimer(600)));
    bench.give(550, begin(1, 3));
    assert_eq!(bench.give(599, Input::Timer), [Output::SetTimer(600)]);
    assert_eq!(bench.give(600, Input::Timer), [finished(Verdict::Forfeit)]);
    assert!(bench.give(Millis::MAX, begin(2, 4)).contains(&Output::SetTimer(Millis::MAX)));
}

#[test]
fn nothing_leaves_before_it_is_written() {
    let mut party = user(Record::default());
    for input in [begin(1, 3), peer(Kind::Commitment, 1), peer(Kind::Reveal, 1)] {
        assert!(matches!(party.step(0, input)[..], [Output::Persist(_)]));
        let writing = party.clone();
        assert_eq!((party.step(0, begin(1, 3)), party.step(0, begin(1, 3))), (vec![], vec![]));
        assert_eq!(party.step(0, Input::Persisted { durable: false }), [Output::StorageFailed]);
        assert!(matches!(party.step(0, begin(1, 3))[..], [Output::Persist(_)]));
        party = writing;
        assert_ne!(party.step(0, WRITTEN), []);
    }
}

#[test]
fn a_record_of_version_1_still_opens() {
    let (secret, value) = ("03".repeat(32), "05".repeat(32));
    let stored = serde_json::json!({"version": "1", "latest": {
        "own": {"draw": "1", "secret": secret, "nonce": null},
        "peer_nonce": null, "peer_commitment": secret, "verdict": {"drawn": value},
    }});
    let outputs = user(serde_json::from_value(stored).unwrap()).step(0, begin(1, 9));
    assert_eq!(sent(&outputs)[1].body, Hash([3; 32]));
    assert_eq!(outputs.last(), Some(&finished(Verdict::Drawn(Hash([5; 32])))));
}

/// `None` is a restart.
fn any_event() -> impl Strategy<Value = Option<Input>> {
    prop_oneof![
        4 => (1..4_u64, any::<u8>()).prop_map(|(draw, secret)| Some(begin(draw, secret))),
        8 => (0..3_usize, 1..4_u64).prop_map(|(kind, draw)| Some(peer(KINDS[kind], draw))),
        1 => vec(any::<u8>(), 0..50).prop_map(|bytes| Some(Input::Message(bytes))),
        1 => Just(Some(Input::Timer)),
        6 => prop::bool::weighted(0.8).prop_map(|durable| Some(Input::Persisted { durable })),
        1 => Just(None),
    ]
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn no_inputs_make_a_party_go_back_on_its_word(events in vec((any_event(), 0..60_u64), 0..150)) {
        let (mut party, mut disk, mut write) = (user(Record::default()), Record::default(), None);
        let (mut now, mut bodies, mut verdicts) = (0, HashMap::new(), HashMap::new());
        for (event, wait) in events {
            now += wait;
            let lands = event == Some(WRITTEN) || event.is_none() && wait % 2 == 0;
            if matches!(event, None | Some(Input::Persisted { .. })) {
                disk = write.take().filter(|_| lands).unwrap_or(disk);
            }
            let Some(input) = event else {
                party = user(disk.clone());
                continue;
            };
            for output in party.step(now, input) {
                match output {
                    Output::Persist(record) => prop_assert!(write.replace(record).is_none()),
                    Output::Send(Message { kind, draw, body }) => {
                        prop_assert_eq!(*bodies.entry((kind, draw)).or_insert(body), body);
                    }
                    Output::Finished { draw, verdict } => {
                        prop_assert_eq!(*verdicts.entry(draw).or_insert(verdict), verdict);
                        let revealed = bodies.contains_key(&(Kind::Reveal, draw));
                        prop_assert_eq!(revealed, verdict != Verdict::Absent);
                    }
                    _ => {}
                }
            }
        }
    }
}
