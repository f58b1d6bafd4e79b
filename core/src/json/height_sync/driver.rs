use alloc::{
    collections::{BTreeMap, VecDeque},
    string::ToString,
    vec,
    vec::Vec,
};

use super::{Input, Reply, Seen};
use crate::{
    Machine, Millis,
    bytes::{Bytes, Hash},
    height_sync::{Block, BlockRef, Courier, CourierInput, Crypto, Host, HostInput, Output, Setup},
    json::Error,
};

type Signer<'a> = &'a dyn Fn(&Hash) -> Option<Bytes>;

/// Runs a host with its oracle, or a courier, on a virtual clock.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Driver<C> {
    party: Party<C>,
    now: Millis,
    timer: Option<Millis>,
    /// The oracle's blocks, for looking up.
    archive: BTreeMap<u64, Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Party<C> {
    Host(Host<C>),
    Courier(Courier<C>),
}

impl<C: Crypto + Clone> Driver<C> {
    /// The host with that address, or else the courier.
    pub fn new(setup: Setup<C>, address: Option<&str>, now: Millis) -> Result<Self, Error> {
        let party = match address {
            Some(address) => {
                Party::Host(Host::new(setup, address).map_err(|cause| Error(cause.to_string()))?)
            }
            None => Party::Courier(Courier::new(setup)),
        };
        let mut driver = Self { party, now, timer: None, archive: BTreeMap::new() };
        driver.tick();
        Ok(driver)
    }

    /// The machine, if it is a host.
    pub fn host(&self) -> Option<&Host<C>> {
        if let Party::Host(host) = &self.party { Some(host) } else { None }
    }

    /// The machine, if it is the courier.
    pub fn courier(&self) -> Option<&Courier<C>> {
        if let Party::Courier(courier) = &self.party { Some(courier) } else { None }
    }

    /// The highest block that is confirmed now.
    pub fn confirmed_block(&self) -> Option<BlockRef> {
        match &self.party {
            Party::Host(host) => host.confirmed_block(self.now),
            Party::Courier(courier) => courier.confirmed_block(self.now),
        }
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input, sign: Signer) -> Result<Vec<Seen>, Error> {
        if let Some(reply) = self.reply(&input) {
            return Ok(vec![Seen::Reply(reply)]);
        }
        let outputs = match (&mut self.party, input) {
            (_, Input::Advance { ms }) => self.advance(self.now.saturating_add(ms.into())),
            (Party::Host(_), Input::Oracle { blocks }) => {
                let tip = blocks.last().cloned().map(HostInput::Block);
                self.archive.extend(blocks.into_iter().map(|block| (block.height, block)));
                self.run_host(tip, sign)
            }
            (Party::Host(_), Input::FeedDown) => self.run_host(Some(HostInput::FeedDown), sign),
            (Party::Host(_), Input::Seed) => self.run_host(Some(HostInput::Seed), sign),
            (Party::Host(_), Input::Request(request)) => {
                // From outside, it makes no difference which blocks the oracle once announced.
                let height = request.section.as_ref().map(|section| section.height.unsigned_abs());
                let known = height.and_then(|height| self.archive.get(&height)).cloned();
                let below_tip = known.filter(|block| {
                    self.archive.last_key_value().is_some_and(|(tip, _)| block.height < *tip)
                });
                self.run_host(
                    below_tip
                        .map(HostInput::Block)
                        .into_iter()
                        .chain([HostInput::Request(request)]),
                    sign,
                )
            }
            (Party::Host(_), Input::Directive { directive }) => {
                let nonce = directive.trigger_nonce;
                self.run_host(Some(HostInput::Directive { nonce, directive }), sign)
            }
            (Party::Courier(courier), Input::Send { nonce, directive }) => {
                courier.step(self.now, CourierInput::Send { nonce, directive })
            }
            (Party::Courier(courier), Input::Response { nonce, section }) => {
                courier.step(self.now, CourierInput::Response { nonce, section })
            }
            (Party::Courier(courier), Input::Seeded { slot, section }) => {
                courier.step(self.now, CourierInput::Seeded { slot, section })
            }
            (Party::Host(_), _) => return Err(Error("that input is the courier's".into())),
            (Party::Courier(_), _) => return Err(Error("that input is a host's".into())),
        };
        Ok(self.set_timer(outputs).into_iter().map(Seen::Output).collect())
    }

    fn reply(&mut self, input: &Input) -> Option<Reply> {
        let now = self.now;
        Some(match (&mut self.party, input) {
            (_, Input::ConfirmedBlock) => Reply::ConfirmedBlock { block: self.confirmed_block() },
            (Party::Host(host), Input::Confirmation { height }) => {
                Reply::Confirmation { state: host.is_strictly_confirmed(now, *height) }
            }
            (Party::Courier(courier), Input::Confirmation { height }) => {
                Reply::Confirmation { state: courier.is_strictly_confirmed(now, *height) }
            }
            (Party::Host(host), Input::Proven) => Reply::Proven { header: host.proven().cloned() },
            (Party::Courier(courier), Input::Proven) => {
                Reply::Proven { header: courier.proven().cloned() }
            }
            (Party::Host(host), Input::Audit { peer }) => {
                Reply::Audit { rows: host.audit().rows(peer).cloned().collect() }
            }
            (Party::Courier(courier), Input::Audit { peer }) => {
                Reply::Audit { rows: courier.audit().rows(peer).cloned().collect() }
            }
            (Party::Host(host), Input::LightBlock { height }) => {
                Reply::LightBlock { bytes: host.light_block(*height).cloned() }
            }
            (Party::Courier(courier), Input::ObservedHeight) => {
                Reply::ObservedHeight { height: courier.observed_height(now).unwrap_or(0) }
            }
            (Party::Courier(courier), Input::Evidence { originator, height }) => {
                Reply::Evidence { evidence: courier.evidence(originator, *height) }
            }
            _ => return None,
        })
    }

    fn run_host(
        &mut self,
        first: impl IntoIterator<Item = HostInput>,
        sign: Signer,
    ) -> Vec<Output> {
        let (mut pending, mut seen) = (VecDeque::from_iter(first), Vec::new());
        while let (Party::Host(host), Some(input)) = (&mut self.party, pending.pop_front()) {
            for output in host.step(self.now, input) {
                match output {
                    Output::Sign { digest, draft } => {
                        pending.push_back(HostInput::Signed { draft, signature: sign(&digest) });
                    }
                    Output::LookUp { height } => {
                        let block = self.archive.get(&height).cloned();
                        pending.push_back(
                            block.map_or(HostInput::NoBlock { height }, HostInput::Block),
                        );
                    }
                    other => seen.push(other),
                }
            }
        }
        seen
    }

    fn advance(&mut self, until: Millis) -> Vec<Output> {
        let mut seen = Vec::new();
        while let Some(due) = self.timer.take_if(|due| *due <= until) {
            self.now = due;
            seen.extend(self.tick());
        }
        self.now = until;
        seen
    }

    fn tick(&mut self) -> Vec<Output> {
        let outputs = match &mut self.party {
            Party::Host(host) => host.step(self.now, HostInput::Tick),
            Party::Courier(courier) => courier.step(self.now, CourierInput::Tick),
        };
        self.set_timer(outputs)
    }

    fn set_timer(&mut self, mut outputs: Vec<Output>) -> Vec<Output> {
        outputs.retain(|output| {
            let Output::WakeAt(time) = output else { return true };
            self.timer = Some(*time);
            false
        });
        outputs
    }
}
