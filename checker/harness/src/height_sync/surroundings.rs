//! The main chain, the hosts' oracles and the user's whims.

use std::collections::BTreeMap;

use quorate_core::{Millis, height_sync::Directive};
use quorate_spec::{Node, NodeSet, height_sync::Height, names};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::network::Outbox;

pub(super) const BLOCK_MS: Millis = 5_000;
/// Long enough for every vote to expire.
const LONGEST_PAUSE_MS: u32 = 80_000;

/// Something that happens, and is no party's fault.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Incident {
    /// The main chain gains this many blocks. More than one at a time counts as a fault.
    Grow(u8),
    /// It gains no more once faults have stopped.
    Halt,
    /// These hosts' oracles stay at the present tip, or cannot be read at all.
    Outage { hosts: NodeSet, is_down: bool, for_ms: u32 },
    /// The user sends nothing.
    Idle { for_ms: u32 },
    /// The user forces a turn, after this many more nonces.
    Force { after: u8, strong: bool },
    /// The user forces a turn, and with the next nonce a turn of proofs.
    Escalate,
    /// A party is asked about a height this far below the chain's tip.
    Ask { party: Node, below: u8 },
    /// The open disputes are settled.
    Settle,
}

#[derive(Default)]
pub(super) struct Surroundings {
    /// When the chain's tip reached each height above 1.
    growth: Vec<Millis>,
    is_halted: bool,
    /// By host: until when, and what its oracle says meanwhile.
    outages: BTreeMap<Node, (Millis, Option<Height>)>,
    pub(super) idle_until: Millis,
    /// For the nonces to come, the last first: whether each forces a turn, and then one of proofs.
    demands: Vec<Option<bool>>,
    pub(super) last_nonce: u64,
    /// Those that the user has signed, in order.
    pub(super) directives: Vec<Directive>,
    /// The height that each party is asked about after its next step.
    pub(super) questions: BTreeMap<Node, Height>,
    pub(super) is_settling: bool,
}

impl Surroundings {
    pub(super) fn top(&self) -> Height {
        1 + self.growth.len() as Height
    }

    pub(super) fn top_at(&self, time: Millis) -> Height {
        1 + self.growth.partition_point(|at| *at <= time) as Height
    }

    pub(super) fn grow(&mut self, now: Millis, blocks: u8) {
        self.growth.extend((0..blocks).map(|_| now));
    }

    /// `None` if it cannot be read.
    pub(super) fn oracle(&self, host: Node, now: Millis) -> Option<Height> {
        let outage = self.outages.get(&host).filter(|(until, _)| now < *until);
        outage.map_or(Some(self.top()), |(_, reading)| *reading)
    }

    /// Whether the user's next nonce forces a turn, and then whether that needs proofs.
    pub(super) fn next_demand(&mut self) -> Option<bool> {
        self.demands.pop()?
    }

    /// Those of one round. Once faults have stopped, the caller says how much the chain grows.
    pub(super) fn draw(
        &self,
        hosts: u8,
        calm_growth: Option<u8>,
        random: &mut ChaCha8Rng,
    ) -> Vec<Incident> {
        let mut incidents = vec![Incident::Settle];
        let asked = (0..=hosts).filter(|_| random.random_ratio(1, 4)).collect::<Vec<_>>();
        let ask = |party| Incident::Ask { party, below: random.random_range(0..4) };
        incidents.extend(asked.into_iter().map(ask));
        if let Some(blocks) = calm_growth {
            incidents.extend((!self.is_halted).then_some(Incident::Grow(blocks)));
            return incidents;
        }
        if random.random_ratio(3, 4) {
            incidents.push(Incident::Grow(if random.random_ratio(1, 5) { 4 } else { 1 }));
        }
        for _ in 0..random.random_range(0..3) {
            let (is_down, for_ms) = (random.random_ratio(1, 4), random.random_range(0..15_000));
            let hosts = (0..hosts).filter(|_| random.random_ratio(1, 4)).collect();
            incidents.push(Incident::Outage { hosts, is_down, for_ms });
        }
        let rare = [
            (30, Incident::Halt),
            (20, Incident::Idle { for_ms: random.random_range(0..=LONGEST_PAUSE_MS) }),
            (3, Incident::Force { after: random.random_range(0..hosts), strong: random.random() }),
            (4, Incident::Escalate),
        ];
        let happens = |(rounds, one)| random.random_ratio(1, rounds).then_some(one);
        incidents.extend(rare.into_iter().filter_map(happens));
        incidents
    }

    /// Returns a clause, unless the incident is not worth telling.
    pub(super) fn befall(&mut self, incident: Incident, outbox: &mut Outbox) -> Option<String> {
        let mut disturb = |for_ms: u32| {
            let for_ms = Millis::from(for_ms.min(LONGEST_PAUSE_MS));
            outbox.disturbs_for = Some(for_ms);
            (outbox.now + for_ms, for_ms)
        };
        match incident {
            Incident::Grow(blocks) => {
                outbox.disturbs_for = (blocks > 1).then_some(0);
                self.grow(outbox.now, blocks);
                return Some(format!("the chain reached block {}", self.top()));
            }
            Incident::Outage { hosts, is_down, for_ms } if !hosts.is_empty() => {
                let ((until, for_ms), reading) = (disturb(for_ms), (!is_down).then(|| self.top()));
                self.outages.extend(hosts.iter().map(|host| (host, (until, reading))));
                let (hosts, how) =
                    (names::nodes(hosts), if is_down { "failed" } else { "stood still" });
                return Some(format!("the oracle of {hosts} {how} for {for_ms} ms"));
            }
            Incident::Idle { for_ms } => {
                let (until, for_ms) = disturb(for_ms);
                self.idle_until = until;
                return Some(format!("the user was idle for {for_ms} ms"));
            }
            Incident::Force { after, strong } => {
                self.demands = vec![Some(strong)];
                self.demands.resize(1 + usize::from(after), None);
                return Some(format!(
                    "the user forced a turn{}",
                    if strong { " of proofs" } else { "" }
                ));
            }
            Incident::Escalate => {
                self.demands = vec![Some(true), Some(false)];
                return Some("the user forced a turn, and then a turn of proofs".into());
            }
            Incident::Settle => {
                self.is_settling = true;
                return Some("the open disputes were settled".into());
            }
            Incident::Ask { party, below } => {
                self.questions.insert(party, self.top().saturating_sub(below.into()));
            }
            Incident::Halt => self.is_halted = true,
            Incident::Outage { .. } => {}
        }
        None
    }
}
