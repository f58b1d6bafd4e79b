//! Kills one node at a time, and starts it again.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use miette::Result;
use quorate_shell::{Faults, Owner, Store};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use super::{layout::STORE, processes::Processes};
use crate::output::plain;

const CALM_MS: Range<u64> = 100..900;
/// Short enough that a node is often back within the round in which it was killed.
const DOWN_MS: Range<u64> = 0..400;
const LONGEST_AMBUSH: Duration = Duration::from_secs(3);

pub fn faults(seed: u32) -> Faults {
    Faults { loss_percent: 5, delay_ms: 30, seed, tempt: true }
}

enum Phase {
    Calm,
    /// The next node to sign is killed, as that is when a lost record would matter.
    Ambush,
    Down(usize),
}

pub struct Chaos {
    random: ChaCha8Rng,
    planned: u32,
    pub kills: u32,
    erase_records: bool,
    phase: Phase,
    until: Instant,
}

impl Chaos {
    pub fn new(seed: u32, planned: u32, erase_records: bool) -> Self {
        let random = ChaCha8Rng::seed_from_u64(seed.into());
        Self { random, planned, kills: 0, erase_records, phase: Phase::Calm, until: Instant::now() }
    }

    pub fn is_over(&self) -> bool {
        self.kills == self.planned && matches!(self.phase, Phase::Calm)
    }

    /// `signer` is a node that has just signed. Returns a node that it has just killed.
    pub fn advance(
        &mut self,
        processes: &mut Processes,
        signer: Option<usize>,
    ) -> Result<Option<usize>> {
        let (is_due, running) =
            (Instant::now() >= self.until && !self.is_over(), processes.running());
        let victim = match self.phase {
            Phase::Calm if is_due && self.kills.is_multiple_of(2) => {
                (self.phase, self.until) = (Phase::Ambush, Instant::now() + LONGEST_AMBUSH);
                None
            }
            Phase::Calm | Phase::Ambush if is_due => running.choose(&mut self.random).copied(),
            Phase::Ambush => signer.filter(|signer| running.contains(signer)),
            Phase::Down(node) if is_due => {
                processes.start(node)?;
                self.enter(Phase::Calm, CALM_MS);
                None
            }
            Phase::Calm | Phase::Down(_) => None,
        };
        if let Some(node) = victim {
            processes.kill(node);
            self.kills += 1;
            self.enter(Phase::Down(node), DOWN_MS);
            if self.erase_records {
                let (network, folder) =
                    (&processes.layout.network, &processes.layout.folders[node]);
                let owner = Owner { key: network.members[node].key, network: network.id() };
                let store = Store::open(&folder.join(STORE), owner).map_err(plain)?;
                store.write_record(&serde_json::Value::Null).map_err(plain)?;
            }
        }
        Ok(victim)
    }

    fn enter(&mut self, phase: Phase, lasts_ms: Range<u64>) {
        (self.phase, self.until) =
            (phase, Instant::now() + Duration::from_millis(self.random.random_range(lasts_ms)));
    }
}
