//! One session: its hosts, and a courier that sends a request on every pulse.

use quorate_core::{
    Millis,
    height_sync::{
        self as machine, Block, BlockRef, Config, CourierInput, HostInput, Output, PartyInput,
        Prompt, Real, Request, Section, Setup,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::to_json;
use crate::{Action, Context, Error, Hosted, Role, Start, observer::Origin};

type Party = machine::Party<Real>;

const REQUEST_GAP: Millis = 50;

/// A host's view of the main chain.
pub trait Oracle: 'static {
    /// Its newest block, or `None` while it cannot be read.
    fn tip(&mut self, now: Millis) -> Option<Block>;

    /// An earlier block.
    fn block(&mut self, height: u64) -> Option<Block>;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Frame {
    Request(Request),
    Response { nonce: u64, section: Option<Section> },
}

struct Syncing<O> {
    /// The courier has none.
    oracle: Option<O>,
    /// The member of each slot.
    hosts: Vec<usize>,
    start_ms: Millis,
    nonce: u64,
    /// Who sent the request that is being answered.
    asker: usize,
    tip: Option<Block>,
    confirmed: u64,
}

/// A host with this oracle, or for the observer the courier, which leaves it unused. An
/// [`Observer`](crate::Observer)'s setup is `(Setup<Real>, Option<String>)`, with a host's address.
pub fn boot(start: &Start, oracle: impl Oracle) -> Result<Hosted, Error> {
    let network = &start.network;
    let (hosts, slots) = network
        .signers()
        .map(|(index, host)| (index, host.origin.clone().unwrap_or_default()))
        .unzip();
    let config = Config::new(format!("{:.32}", network.id()), slots);
    let audit_network = json!({"chain_id": config.chain_id, "slots": config.slots});
    let setup = Setup::new(config, start.rule_set()?, Real).map_err(Error::new)?;
    let own = &network.members[start.me];
    let address = own.origin.clone().filter(|_| !own.observer);
    let party = Party::new(setup.clone(), address.as_deref()).map_err(Error::new)?;
    let (oracle, start_ms) = ((!own.observer).then_some(oracle), network.start_ms());
    let role = Syncing { oracle, hosts, start_ms, nonce: 0, asker: 0, tip: None, confirmed: 0 };
    Ok(Hosted::with_origin(role, party, audit_network, Some(Origin::new(start, (setup, address))?)))
}

impl<O: Oracle> Role for Syncing<O> {
    type Machine = Party;

    fn start(&mut self, cx: &mut Context<Party>) {
        cx.give(PartyInput::Tick);
    }

    fn poll(&mut self, cx: &mut Context<Party>) {
        if let Some(BlockRef { height, hash }) = cx.machine().confirmed_block(cx.now)
            && height > self.confirmed
        {
            self.confirmed = height;
            cx.act(Action::Evidence(json!({"type": "final", "block": BlockRef { height, hash }})));
            cx.act(Action::Reached(height));
        }
        if let Some(oracle) = &mut self.oracle {
            let tip = oracle.tip(cx.now);
            if tip != self.tip {
                self.tip.clone_from(&tip);
                cx.give(PartyInput::Host(tip.map_or(HostInput::FeedDown, HostInput::Block)));
            }
        } else {
            // Taken from the clock, a nonce is not used again after a restart.
            let nonce = cx.now.saturating_sub(self.start_ms) / REQUEST_GAP;
            if nonce != self.nonce {
                self.nonce = nonce;
                cx.give(PartyInput::Courier(CourierInput::Send { nonce, directive: None }));
            }
        }
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Party>) {
        match serde_json::from_slice(bytes) {
            Ok(Frame::Request(request)) if !self.hosts.contains(&from) => {
                self.asker = from;
                cx.give(PartyInput::Host(HostInput::Request(request)));
            }
            Ok(Frame::Response { nonce, section })
                if from == self.hosts[(nonce % self.hosts.len() as u64) as usize] =>
            {
                cx.give(PartyInput::Courier(CourierInput::Response { nonce, section }));
            }
            _ => {}
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Party>) {
        match output {
            Output::Request { slot, section } => {
                let request = Request { nonce: self.nonce, section, ..Request::default() };
                cx.send(Some(self.hosts[slot]), to_json(&Frame::Request(request)));
            }
            Output::Respond { to: Prompt::Request(nonce), section } => {
                if let Some(section) = &section {
                    cx.act(Action::Evidence(json!({"type": "signed", "section": section})));
                }
                cx.send(Some(self.asker), to_json(&Frame::Response { nonce, section }));
            }
            Output::Sign { digest, draft } => {
                let signature = Some(cx.sign_origin(&digest));
                cx.give(PartyInput::Host(HostInput::Signed { draft, signature }));
            }
            Output::LookUp { height } => {
                let block = self.oracle.as_mut().and_then(|oracle| oracle.block(height));
                cx.give(PartyInput::Host(
                    block.map_or(HostInput::NoBlock { height }, HostInput::Block),
                ));
            }
            Output::Dispute { .. } | Output::Mismatch { .. } | Output::ReadyToSettle => {
                tracing::warn!(?output)
            }
            other => tracing::debug!(?other),
        }
    }
}
