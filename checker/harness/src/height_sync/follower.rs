//! The monitor of a party that is seen alone. It learns the main chain and the signatures from the
//! party's inputs, and gives up at one that the spec could not name: a second hash for a height, a
//! light block, or a malformed section.

use quorate_core::{
    Millis,
    bytes::Bytes,
    height_sync::{
        BlockRef, CourierInput, Crypto, HostInput, Output, Party, PartyInput, Real, Section, Setup,
    },
};
use quorate_spec::{Node, NodeSet};

use super::{
    Fixture, Keys,
    keys::Learned,
    monitor::{Monitor, Watch},
};
use crate::{Breaches, Follows};

pub(super) struct Follower {
    fixture: Fixture,
    monitor: Monitor,
    breaches: Breaches,
}

impl Follower {
    /// With no address, the party is the courier.
    pub(super) fn new((setup, address): &(Setup<Real>, Option<String>)) -> Option<Self> {
        let config =
            Some(setup.config()).filter(|one| one.slots.len() < NodeSet::CAPACITY.into())?;
        let node = config.slots.iter().position(|slot| Some(slot) == address.as_ref());
        let keys = Keys::Learned(Learned::default());
        let fixture = Fixture::new(keys, config.clone(), setup.rules(), 1);
        let monitor = Monitor::new(&fixture, node.unwrap_or(config.slots.len()) as Node);
        Some(Self { fixture, monitor, breaches: Breaches::default() })
    }

    fn learn_block(&mut self, BlockRef { height, hash }: BlockRef) -> Option<()> {
        let Keys::Learned(learned) = &mut self.fixture.keys else { return None };
        (*learned.hashes.entry(height).or_insert_with(|| hash.clone()) == hash).then_some(())
    }

    fn learn_section(&mut self, section: &Section) -> Option<()> {
        let is_plain = section.is_anchor() && section.light_block == Bytes::default();
        self.learn_block(
            section.block().filter(|one| is_plain && one.hash.to_string() == section.hash)?,
        )?;
        let Fixture { keys: Keys::Learned(learned), setup, .. } = &mut self.fixture else {
            return None;
        };
        let host = setup.config().slots.iter().position(|slot| *slot == section.originator)?;
        let as_signed = Section { response: true, sent_ms: section.origin_ms, ..section.clone() };
        let (digest, signature) = (setup.binding().digest(&as_signed), &section.signature);
        if learned.signatures.get(&(host as Node, digest)) != Some(signature)
            && Real.recover(&digest, &signature.0).as_ref() == Some(&section.originator)
        {
            let other = learned.signatures.insert((host as Node, digest), signature.clone());
            return other.is_none().then_some(());
        }
        Some(())
    }

    fn learn(&mut self, input: &PartyInput) -> Option<()> {
        let section = match input {
            PartyInput::Host(HostInput::Block(block)) => {
                block.light_block.is_none().then_some(())?;
                return self
                    .learn_block(BlockRef { height: block.height, hash: block.hash.clone() });
            }
            PartyInput::Host(HostInput::Request(request)) => request.section.as_ref(),
            PartyInput::Courier(CourierInput::Response { section, .. }) => section.as_ref(),
            PartyInput::Courier(CourierInput::Seeded { section, .. }) => Some(section),
            _ => None,
        };
        section.map_or(Some(()), |section| self.learn_section(section))
    }
}

impl Follows for Follower {
    type Machine = Party<Real>;

    fn follow(&mut self, now_ms: Millis, input: &PartyInput, outputs: &[Output]) -> bool {
        let is_named = self.learn(input).is_some();
        if is_named {
            let mut watch = Watch { fixture: &self.fixture, now_ms, breaches: &mut self.breaches };
            self.monitor.judge(input, outputs, &mut watch);
        }
        is_named
    }

    fn breaches(&self) -> &Breaches {
        &self.breaches
    }
}
