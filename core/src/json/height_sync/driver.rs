use alloc::{
    collections::{BTreeMap, VecDeque},
    vec,
    vec::Vec,
};
use core::marker::PhantomData;

use super::{Input, Reply, Seen};
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    height_sync::{
        Block, BlockRef, Courier, CourierInput, Crypto, Host, HostInput, Output, Party, PartyInput,
        Setup,
    },
    json::{Engine, Error, Virtual},
};

/// Without one, each `Sign` is left among the outputs.
type Signer<'a> = Option<&'a dyn Fn(&Hash) -> Option<Bytes>>;

/// Runs a host with its oracle, or a courier.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Driver<C, E = Virtual<Party<C>>> {
    pub(super) engine: E,
    /// The oracle's blocks, for looking up.
    archive: BTreeMap<u64, Block>,
    crypto: PhantomData<C>,
}

impl<C: Crypto + Clone> Driver<C> {
    /// The host with that address, or else the courier.
    pub fn new(setup: Setup<C>, address: Option<&str>, now: Millis) -> Result<Self, Error> {
        Self::on_engine(setup, address, now)
    }

    /// The machine, if it is a host.
    pub fn host(&self) -> Option<&Host<C>> {
        if let Party::Host(host) = &self.engine.machine { Some(host) } else { None }
    }

    /// The machine, if it is the courier.
    pub fn courier(&self) -> Option<&Courier<C>> {
        if let Party::Courier(courier) = &self.engine.machine { Some(courier) } else { None }
    }

    /// The highest block that is confirmed now.
    pub fn confirmed_block(&self) -> Option<BlockRef> {
        self.engine.machine.confirmed_block(self.engine.now())
    }
}

impl<C: Crypto + Clone, E: Engine<Party<C>>> Driver<C, E> {
    pub(super) fn on_engine(
        setup: Setup<C>,
        address: Option<&str>,
        now: Millis,
    ) -> Result<Self, Error> {
        let party = Party::new(setup, address).map_err(Error::new)?;
        let mut engine = E::start(party, (), now);
        engine.give(PartyInput::Tick);
        Ok(Self { engine, archive: BTreeMap::new(), crypto: PhantomData })
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input, sign: Signer) -> Result<Vec<Seen>, Error> {
        if let Some(reply) = self.reply(&input) {
            return Ok(vec![Seen::Reply(reply)]);
        }
        let outputs = match (self.engine.machine(), input) {
            (_, Input::Advance { ms }) => self.advance(ms.into()),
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
            (Party::Courier(_), Input::Send { nonce, directive }) => {
                self.engine.give(PartyInput::Courier(CourierInput::Send { nonce, directive }))
            }
            (Party::Courier(_), Input::Response { nonce, section }) => {
                self.engine.give(PartyInput::Courier(CourierInput::Response { nonce, section }))
            }
            (Party::Courier(_), Input::Seeded { slot, section }) => {
                self.engine.give(PartyInput::Courier(CourierInput::Seeded { slot, section }))
            }
            (Party::Host(_), _) => return Err(Error("that input is the courier's".into())),
            (Party::Courier(_), _) => return Err(Error("that input is a host's".into())),
        };
        Ok(outputs.into_iter().map(Seen::Output).collect())
    }

    fn reply(&mut self, input: &Input) -> Option<Reply> {
        let now = self.engine.now();
        Some(match (self.engine.machine(), input) {
            (party, Input::ConfirmedBlock) => {
                Reply::ConfirmedBlock { block: party.confirmed_block(now) }
            }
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

    pub(super) fn run_host(
        &mut self,
        first: impl IntoIterator<Item = HostInput>,
        sign: Signer,
    ) -> Vec<Output> {
        let (mut pending, mut seen) = (VecDeque::from_iter(first), Vec::new());
        while let Some(input) = pending.pop_front() {
            for output in self.engine.give(PartyInput::Host(input)) {
                match (output, sign) {
                    (Output::Sign { digest, draft }, Some(sign)) => {
                        pending.push_back(HostInput::Signed { draft, signature: sign(&digest) });
                    }
                    (Output::LookUp { height }, _) => {
                        let block = self.archive.get(&height).cloned();
                        pending.push_back(
                            block.map_or(HostInput::NoBlock { height }, HostInput::Block),
                        );
                    }
                    (other, _) => seen.push(other),
                }
            }
        }
        seen
    }

    fn advance(&mut self, ms: Millis) -> Vec<Output> {
        let (until, mut seen) = (self.engine.now().saturating_add(ms), Vec::new());
        while let Some(tick) = self.engine.next_timer(until) {
            seen.extend(self.engine.give(tick));
        }
        seen
    }
}
