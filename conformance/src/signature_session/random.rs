//! Seeded random step sequences, for what the short ones miss.

use quorate_adapter::signature_session::{StorageMode, VerificationMode};
use quorate_core::signature_session::{Config, wire::Response};
use quorate_harness::{Spelling, signature_session::Script};
use quorate_spec::signature_session::Settings;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    Plan,
    sequence::{Determinism, Sequence},
};

const LENGTH: usize = 28;

pub(super) fn sequence(plan: &Plan, index: u32) -> Sequence {
    let mut random = ChaCha8Rng::seed_from_u64(plan.keys.0);
    random.set_stream(index.into());
    let settings = &plan.scenarios[0].settings;
    let config = Config {
        backoff_min_ms: 400,
        long_pause_ms: 2_500,
        permits: settings.nodes.into(),
        cache_slots: settings.cache_slots.into(),
        keep: settings.keep.into(),
        ..Config::default()
    };
    let mut walk = Walk { settings, random, controls: index % 5 == 4, height: 1, sessions: 1 };
    let mut script = Script::new(plan.keys, 0, config);
    let mut nodes: Vec<_> =
        plan.rule_sets.iter().map(|(_, rules)| Determinism::new(&script, *rules, false)).collect();
    while script.steps.len() < LENGTH + usize::from(settings.nodes) {
        let longer = walk.extend(script.clone());
        let mut next = nodes.clone();
        let added = || longer.steps[script.steps.len()..].iter().flatten();
        if next.iter_mut().all(|node| added().all(|input| node.admits(input))) {
            (script, nodes) = (longer, next);
        }
    }
    Sequence::new(
        format!("random/{index}"),
        "A seeded random mix of calls, messages, time and restarts.",
        script,
    )
}

struct Walk<'a> {
    settings: &'a Settings,
    random: ChaCha8Rng,
    /// Whether the walk holds and fails writes and verification.
    controls: bool,
    /// The walk stays near this height and the newest session, where most can happen.
    height: u32,
    sessions: u8,
}

impl Walk<'_> {
    fn extend(&mut self, script: Script) -> Script {
        let Self { settings, random, .. } = self;
        let weights = &settings.weights;
        if script.steps.is_empty() {
            return script.open(1, 1, weights);
        }
        let session = self.sessions - u8::from(self.sessions > 1 && random.random_bool(0.25));
        let script = script.session(session);
        let height = self.height + [1, 1, 1, 1, 0, 2][random.random_range(0..6)] - 1;
        let candidate = if random.random_bool(0.15) { settings.candidates } else { 1 };
        let peer = random.random_range(1..settings.nodes.max(2));
        match random.random_range(0..if self.controls { 26 } else { 22 }) {
            0..4 => script.validate(height, candidate),
            // With many validators, one request at a time would never reach the threshold.
            4..10 => (peer..settings.nodes.max(2))
                .take(weights.len().div_ceil(4))
                .fold(script, |script, peer| script.push(peer, height, candidate)),
            10 => script.push_spelled(peer, height, 1, Spelling::ALL[random.random_range(1..4)]),
            11..14 => script.answer(peer, height, candidate),
            14 => script.respond(
                peer,
                height,
                random.random_bool(0.5).then(|| Response::Cached.encode()),
            ),
            15..17 => script.advance(random.random_range(100..1_600)),
            17..20 => {
                self.height += 1;
                script.cancel(height, random.random_bool(0.6).then_some(session))
            }
            20 => {
                self.sessions = self.sessions.saturating_add(1);
                script.open(self.sessions, self.height, weights)
            }
            21 => script.restart().open(self.sessions, self.height, weights),
            22..24 => script.storage(
                [StorageMode::Work, StorageMode::Hold, StorageMode::Fail]
                    [random.random_range(0..3)],
            ),
            _ => script.verification(
                [VerificationMode::Work, VerificationMode::Hold][random.random_range(0..2)],
            ),
        }
    }
}
