//! A node of the spine, with periods of seconds.

use quorate_core::{
    Driven, Duty, Millis,
    bytes::Hash,
    ed25519::{Dalek, PublicKey},
    fast_sync::messages::{SPINE, spine_frame, spine_message_in},
    spine::{
        self as machine, Block, Input, MAX_MESSAGE, MainBlock, Manifest, Message, Output, Params,
        Pin, Rules,
    },
};
use serde_json::json;

use super::{Doubt, height_key};
use crate::{Action, Context, Error, Hosted, Network, Role, Start, observer::Origin};

type Node = machine::Node<Dalek>;

const STORED: &str = "block/";
const ALARM: &str = "alarm";

/// The figures of every network that the shell runs.
pub const PARAMS: Params = Params {
    period: 2,
    depth: 4,
    round_gap: 2,
    creation_window: 1,
    tolerance: 1,
    collection_window: 2,
    lock_wait: 1,
    ..Params::DEVNET
};

/// The main chain with its registry. A block that it has given never changes.
pub trait MainChain: 'static {
    /// The height of its newest block. `reference` is the spine's newest checkpoint.
    fn tip(&mut self, now: Millis, reference: u32) -> u32;

    /// A block at or below the tip.
    fn block(&mut self, height: u32) -> MainBlock;

    /// The manifest of the node's snapshot at this height, if it has one.
    fn snapshot(&mut self, _height: u32) -> Option<Manifest> {
        None
    }

    /// Answers a member's frame whose first byte is not 0.
    fn serve(&mut self, _frame: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

struct Storing<C> {
    main: C,
    rules: Rules,
    key: PublicKey,
    /// The blocks to give back at the start.
    restored: Vec<Block>,
    /// The hash of each block in the history.
    kept: Vec<Hash>,
    next_main_height: u32,
    snapshots: Vec<u32>,
    doubt: Doubt,
}

/// The spine of this network. Its genesis is also its pin.
pub fn network(network: &Network) -> machine::Network {
    let genesis = network.id();
    machine::Network {
        params: PARAMS,
        main_genesis: genesis,
        genesis,
        genesis_time: network.start.into(),
        signers: network.signers().map(|(_, member)| member.key).collect(),
        pin: Some(Pin { height: 0, hash: genesis }),
    }
}

/// A seat or an observer with this main chain. An [`Observer`](crate::Observer)'s setup is
/// `(Network, Rules, PublicKey)`, as for the machine's `new`.
pub fn boot(start: &Start, main: impl MainChain) -> Result<Hosted, Error> {
    boot_under(start, start.rule_set()?, main)
}

pub(super) fn boot_under(
    start: &Start,
    rules: Rules,
    main: impl MainChain,
) -> Result<Hosted, Error> {
    if let Some(alarm) = start.history.get(ALARM) {
        return Err(Error(halted(&String::from_utf8_lossy(&alarm.0))));
    }
    let restored: Vec<Block> = start.kept(STORED, |bytes| match spine_message_in(bytes)? {
        Message::Blocks(mut blocks) => blocks.pop(),
        _ => None,
    })?;
    let role = Storing {
        main,
        rules,
        key: start.key(),
        kept: restored.iter().map(|block| block.hash(rules)).collect(),
        restored,
        next_main_height: 0,
        snapshots: Vec::new(),
        doubt: Doubt::default(),
    };
    let network = network(&start.network);
    let node = Node::new(network.clone(), rules, start.key(), Dalek, start.typed_record()?);
    let origin = Origin::new(start, (network.clone(), rules, start.key()))?;
    Ok(Hosted::with_origin(role, node, json!(network), Some(origin)))
}

fn halted(alarm: &str) -> String {
    format!("the node has halted, and stays so while it has this store: {alarm}")
}

impl<C: MainChain> Storing<C> {
    fn follow_main_chain(&mut self, tip: u32, cx: &mut Context<Node>) {
        for height in self.next_main_height..=tip {
            cx.give(Input::MainBlock(self.main.block(height)));
            if let Some(manifest) = self.main.snapshot(height) {
                self.snapshots.push(height);
                cx.give(Input::Snapshot(manifest));
            }
            self.next_main_height = height.saturating_add(1);
        }
    }

    fn store(&mut self, block: Block, cx: &mut Context<Node>) {
        let (height, hash) = (block.candidate.height, block.hash(self.rules));
        let index = height as usize - 1;
        if self.kept.get(index) != Some(&hash) {
            (height + 1..=self.kept.len() as u32)
                .for_each(|undone| cx.keep(height_key(STORED, undone), None));
            self.kept.splice(index.., [hash]);
            cx.act(Action::Evidence(json!({"type": "final", "block": block})));
            cx.keep(height_key(STORED, height), Some(spine_frame(&Message::Blocks(vec![block]))));
            cx.act(Action::Reached(height.into()));
        }
    }
}

impl<C: MainChain> Role for Storing<C> {
    type Machine = Node;
    const MAX_FRAME: usize = MAX_MESSAGE + 1;

    fn start(&mut self, cx: &mut Context<Node>) {
        let reference =
            self.restored.last().map_or(0, |block| block.candidate.payload.checkpoint.height);
        let tip = self.main.tip(cx.now, reference);
        self.next_main_height = reference.min(tip);
        self.follow_main_chain(tip, cx);
        cx.give(Input::Blocks(std::mem::take(&mut self.restored)));
        cx.give(Input::Timer);
    }

    fn poll(&mut self, cx: &mut Context<Node>) {
        self.doubt.report(cx.machine().doubts_clock());
        let tip = self.main.tip(cx.now, cx.machine().chain().tip().reference);
        self.follow_main_chain(tip, cx);
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Node>) {
        if let Some(message) = bytes.strip_prefix(&[SPINE]) {
            cx.deliver(from, message);
        } else if let Some(answer) = self.main.serve(bytes) {
            cx.send(Some(from), answer);
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Node>) {
        match output {
            Output::Sign { request, message } => {
                let (key, signature) = (self.key, cx.sign(&message));
                let entry = json!({"type": "signed", "key": key, "ballot": request.ballot, "signature": signature});
                cx.act(Action::Evidence(entry));
                cx.give(Input::Signed { request, signature });
            }
            Output::Store { block, .. } => self.store(block, cx),
            Output::Floor(floor) => {
                for published in self.snapshots.extract_if(.., |height| *height <= floor) {
                    cx.give(Input::SnapshotDropped(published));
                }
            }
            Output::Halted(alarm) => {
                let alarm = format!("{alarm:?}");
                cx.act(Action::Halt(halted(&alarm)));
                cx.keep(ALARM.into(), Some(alarm.into()));
            }
            other => match Node::duty(&other) {
                Duty::Send(to, message) => cx.post(to, [vec![SPINE], message].concat()),
                _ => tracing::debug!(?other),
            },
        }
    }
}
