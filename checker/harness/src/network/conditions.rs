//! What the spells that are in force do to messages, work and clocks.

use quorate_core::Millis;
use quorate_spec::Node;
use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};

use super::{Capacity, Fault, LinkTrouble, Service, ServiceTrouble, Spell};

pub(super) struct Conditions {
    seed: u64,
    /// Each after its number and the time at which it began.
    spells: Vec<(u64, Millis, Spell)>,
}

/// What becomes of a message that arrives.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Transit {
    pub(super) delay: Millis,
    /// How much later it comes again, if it does.
    pub(super) echo: Option<Millis>,
}

/// What becomes of a piece of work.
#[derive(Default)]
pub(super) struct Handling {
    pub(super) delay: Millis,
    /// If it fails: when the spell that makes it fail ends.
    pub(super) fails_until: Option<Millis>,
}

impl Conditions {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, spells: Vec::new() }
    }

    pub(super) fn begin(&mut self, number: u64, now: Millis, spell: Spell) {
        self.spells.push((number, now, spell));
    }

    pub(super) fn end(&mut self, number: u64) -> Option<Spell> {
        self.spells.extract_if(.., |(own, ..)| *own == number).next().map(|(.., spell)| spell)
    }

    fn of(&self, address: Node) -> impl Iterator<Item = (Millis, &Spell)> {
        let own = self.spells.iter().filter(move |(.., spell)| spell.nodes.contains(address));
        own.map(|(_, began, spell)| (*began, spell))
    }

    /// A number up to `most` that depends on nothing else in the run. So a spell has the same
    /// effects when shrinking has moved it, or has taken others away.
    fn roll(&self, since_start: Millis, subject: u32, most: u32) -> Millis {
        let key = self.seed ^ since_start.rotate_left(32) ^ u64::from(subject);
        Xoshiro256PlusPlus::seed_from_u64(key).next_u64() % (u64::from(most) + 1)
    }

    pub(super) fn trouble_links(&self) -> bool {
        self.spells
            .iter()
            .any(|(.., spell)| matches!(spell.fault, Fault::Link { .. } | Fault::Apart))
    }

    /// `None` if the message is lost.
    pub(super) fn transit(
        &self,
        now: Millis,
        (from, to): (Node, Node),
        kind: &str,
        length: usize,
    ) -> Option<Transit> {
        let mut transit = Transit::default();
        let subject = u32::from_le_bytes([from, to, length as u8, (length >> 8) as u8]);
        for (_, began, Spell { nodes, fault, .. }) in &self.spells {
            let roll = |most| self.roll(now - began, subject, most);
            match fault {
                Fault::Apart if nodes.contains(from) != nodes.contains(to) => return None,
                Fault::Link { from: senders, kinds, trouble }
                    if nodes.contains(to)
                        && senders.contains(from)
                        && (kinds.is_empty() || kinds.iter().any(|one| one == kind)) =>
                {
                    match *trouble {
                        LinkTrouble::LossPercent(share) if roll(99) < share.into() => return None,
                        LinkTrouble::LossPercent(_) => {}
                        LinkTrouble::DuplicateMs(most) => transit.echo = Some(roll(most)),
                        LinkTrouble::DelayMs(ms) => transit.delay += Millis::from(ms),
                        LinkTrouble::ReorderMs(most) => transit.delay += roll(most),
                    }
                }
                _ => {}
            }
        }
        Some(transit)
    }

    /// `place` tells apart the pieces of work that a node asks for at one time.
    pub(super) fn handling(
        &self,
        now: Millis,
        address: Node,
        service: Service,
        place: u8,
    ) -> Handling {
        let mut handling = Handling::default();
        let subject = u32::from_le_bytes([address, place, service as u8, 0]);
        for (began, spell) in self.of(address) {
            let Fault::Service { service: troubled, trouble } = spell.fault else { continue };
            let end = spell.for_ms.map_or(Millis::MAX, |ms| began + ms);
            let delay = match trouble {
                _ if troubled != service => 0,
                ServiceTrouble::SlowMs(most) => self.roll(now - began, subject, most),
                ServiceTrouble::Hangs => end - now,
                ServiceTrouble::Fails => {
                    handling.fails_until = Some(end);
                    1
                }
            };
            handling.delay = handling.delay.max(delay);
        }
        handling
    }

    /// How far the node's system clock is ahead.
    pub(super) fn offset(&self, address: Node) -> i64 {
        let offset =
            |spell: &Spell| if let Fault::ClockMs(ms) = spell.fault { ms.into() } else { 0 };
        self.of(address).map(|(_, spell)| offset(spell)).sum::<i64>()
    }

    pub(super) fn capacity(&self, address: Node, frame: usize) -> Capacity {
        self.of(address).fold(Capacity::AMPLE, |capacity, (_, spell)| match spell.fault {
            Fault::Batch(blocks) => {
                Capacity { batch: capacity.batch.min(blocks.into()), ..capacity }
            }
            Fault::Payload(bytes) => Capacity { payload: frame.min(bytes as usize), ..capacity },
            _ => capacity,
        })
    }
}
