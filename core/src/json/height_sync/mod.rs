//! Height sync from outside.

mod functions;

use alloc::{collections::BTreeMap, string::String, vec::Vec};
use core::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use functions::{Answer, Function};

use super::*;
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    height_sync::{
        Block, BlockRef, Config, Confirmation, CourierInput, Crypto, Directive, Evidence, Header,
        HostInput, Output, Party, PartyInput, Real, Request, Row, Rules, Section, Setup,
    },
};

pub const FACADE: Facade = Facade {
    protocol: "height-sync",
    call: |rules, call| {
        let refuse = |_: &_, _: &_| Err(Error::needs_adapter("`sign`"));
        write(read::<Function>(call)?.call_with(read_rules(rules)?, refuse)?)
    },
    start: start::<Virtual<_>>,
};

/// A host whose caller signs for it, or without an address the courier.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnKey {
    config: Config,
    address: Option<String>,
    /// A vector's courier has `null` here.
    #[serde(default, rename = "secret")]
    _no_secret: (),
    #[serde(with = "crate::decimal")]
    now_ms: Millis,
}

pub fn start<E>(rules: Value, node: Value, record: Option<&str>) -> Started
where
    E: Engine<Party<Real>> + Send + 'static,
{
    refuse_record(record)?;
    let (rules, OwnKey { config, address, now_ms, .. }) = (read_rules(rules)?, read(node)?);
    Syncing::start::<E>(setup(config, rules)?, address, now_ms)?.serve(())
}

pub fn setup(config: Config, rules: Rules) -> Result<Setup<Real>, Error> {
    Setup::new(config, rules, Real).map_err(Error::new)
}

/// Something that happens to a node, or that it is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Input {
    /// Time passes, and each timer fires at its own deadline.
    Advance { ms: u32 },
    /// A host's oracle learns these blocks. It announces the last, and the rest can be looked up.
    Oracle { blocks: Vec<Block> },
    /// A host's oracle cannot be read, until the next `oracle`.
    FeedDown,
    /// A host gets a request.
    Request(Request),
    /// A host learns of a directive that went to another, with its trigger as the nonce.
    Directive { directive: Directive },
    /// A host gets the seed call.
    Seed,
    /// The courier sends a nonce.
    Send {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        nonce: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        directive: Option<Directive>,
    },
    /// The courier's request has been served.
    Response {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        nonce: u64,
        section: Option<Section>,
    },
    /// The courier's seed call has been answered.
    Seeded { slot: usize, section: Section },
    /// Asks whether a height is strictly confirmed.
    Confirmation {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
    /// Asks for the highest confirmed block.
    ConfirmedBlock,
    /// Asks for the highest verified light block.
    Proven,
    /// Asks for a peer's audit rows.
    Audit { peer: String },
    /// Asks a host for its light block.
    LightBlock {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
    /// Asks the courier for its observed height.
    ObservedHeight,
    /// Asks the courier for evidence.
    Evidence {
        originator: String,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
}

/// The answer to the input of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Confirmation {
        state: Confirmation,
    },
    ConfirmedBlock {
        block: Option<BlockRef>,
    },
    Proven {
        header: Option<Header>,
    },
    Audit {
        rows: Vec<Row>,
    },
    LightBlock {
        bytes: Option<Bytes>,
    },
    /// It is 0 if there is none.
    ObservedHeight {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
    Evidence {
        evidence: Option<Evidence>,
    },
}

/// Something that a node is seen to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Seen {
    Output(Output),
    Reply(Reply),
}

/// A host with its oracle, or a courier.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syncing<C> {
    address: Option<String>,
    /// The oracle's blocks, for looking up.
    archive: BTreeMap<u64, Block>,
    crypto: PhantomData<C>,
}

impl<C: Crypto + Clone> Syncing<C> {
    /// The host with that address, or else the courier.
    pub fn start<E: Engine<Party<C>>>(
        setup: Setup<C>,
        address: Option<String>,
        now: Millis,
    ) -> Result<Wired<Self, E>, Error> {
        let party = Party::new(setup, address.as_deref()).map_err(Error::new)?;
        let mut engine = E::start(party, (), now);
        engine.give(PartyInput::Tick);
        Ok(Wired::new(Self { address, archive: BTreeMap::new(), crypto: PhantomData }, engine))
    }

    fn for_host(&mut self, input: Input, cx: &mut Context<Self>) -> Result<(), Error> {
        let mut give = |input| cx.give(PartyInput::Host(input));
        match input {
            Input::Oracle { blocks } => {
                blocks.last().cloned().map(HostInput::Block).into_iter().for_each(give);
                self.archive.extend(blocks.into_iter().map(|block| (block.height, block)));
            }
            Input::FeedDown => give(HostInput::FeedDown),
            Input::Seed => give(HostInput::Seed),
            Input::Request(request) => {
                // From outside, it makes no difference which blocks the oracle once announced.
                let height = request.section.as_ref().map(|section| section.height.unsigned_abs());
                let tip = self.archive.last_key_value().map(|(tip, _)| *tip);
                if let Some(block) =
                    height.filter(|_| height < tip).and_then(|at| self.archive.get(&at))
                {
                    give(HostInput::Block(block.clone()));
                }
                give(HostInput::Request(request));
            }
            Input::Directive { directive } => {
                give(HostInput::Directive { nonce: directive.trigger_nonce, directive });
            }
            _ => return Err(Error::new("that input is the courier's")),
        }
        Ok(())
    }
}

impl<C: Crypto + Clone> Wiring for Syncing<C> {
    type Machine = Party<C>;
    type Input = Input;
    type Output = Seen;
    const SIGNED: Option<&'static str> = Some("digest");

    fn take(&mut self, input: Input, cx: &mut Context<Self>) -> Taken {
        if let Some(reply) = reply(cx.engine.now(), cx.engine.machine(), &input) {
            cx.seen.push(Seen::Reply(reply));
        } else if let Input::Advance { ms } = input {
            cx.advance(ms);
        } else if self.address.is_some() {
            self.for_host(input, cx)?;
        } else {
            cx.give(PartyInput::Courier(match input {
                Input::Send { nonce, directive } => CourierInput::Send { nonce, directive },
                Input::Response { nonce, section } => CourierInput::Response { nonce, section },
                Input::Seeded { slot, section } => CourierInput::Seeded { slot, section },
                _ => return Err(Error::new("that input is a host's")),
            }));
        }
        Ok(None)
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        match output {
            Output::Sign { .. } => cx.unsigned.ask(output),
            Output::LookUp { height } => {
                let block = self.archive.get(&height).cloned().map(HostInput::Block);
                cx.give(PartyInput::Host(block.unwrap_or(HostInput::NoBlock { height })));
            }
            other => cx.seen.push(Seen::Output(other)),
        }
    }

    fn is_own_signature(&self, digest: &[u8], signature: &[u8]) -> bool {
        let signer = digest.try_into().ok().and_then(|own| Real.recover(&Hash(own), signature));
        signer.is_some() && signer == self.address
    }
}

fn reply<C: Crypto + Clone>(now: Millis, party: &mut Party<C>, input: &Input) -> Option<Reply> {
    Some(match (party, input) {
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
