//! 2-chain finality with its timeouts, on rounds of a second, with Ed25519 keys.

use std::{collections::BTreeMap, sync::Arc};

use quorate_core::{
    bytes::Bytes,
    json::two_chain::SchemeName,
    two_chain::{
        self as machine, Block, BlockId, Chain, Ed25519, Ed25519Keys, FinalityProof, Input, Member,
        Message, Name, Output, Payload, PayloadRoot, ProofFile, Roots, Setup, Validator, Weight,
    },
};
use serde_json::json;

use super::{Doubt, height_key};
use crate::{Action, Context, Error, Hosted, Network, Role, Start, observer::Origin};

pub(crate) type Node = machine::Node<Ed25519Keys>;

const FINAL: &str = "final/";
const PENDING: &str = "pending/";
const BACKOFF_CAP: u32 = 8;
const BLOCKS_IN_A_FRAME: usize = 128;
/// Twice the loose blocks that a node keeps in a stall (TO-23).
const PENDING_BETWEEN_SWEEPS: usize = 1_024;

/// What the chain orders.
pub trait Application: 'static {
    /// The payload of a child of this block. In a network with `changes_set`, its extensions may
    /// name the next set: see [`member`].
    fn build(&mut self, round: u32, parent: BlockId) -> Payload;

    /// The root of these bytes. A block whose payload has another is dropped.
    fn root(&self, payload: &[u8]) -> PayloadRoot;

    /// Whether the node may vote for the block.
    fn approve(&mut self, block: &Block) -> bool;

    /// Whether the node may also vote for the set that the block names.
    fn approve_set(&mut self, _block: &Block, _set: &[Member]) -> bool {
        false
    }

    /// Applies the next final block. A crash may make it come again.
    fn apply(&mut self, block: &Block, proof: &FinalityProof);
}

pub(crate) struct Validating<A> {
    application: A,
    me: usize,
    finals: Vec<Arc<Block>>,
    /// Those above the last final one that the node was asked to approve, by height.
    pending: BTreeMap<BlockId, Arc<Block>>,
    doubt: Doubt,
}

pub(crate) fn name(member: usize) -> Name {
    Name::new(&format!("v{member}")).expect("the name is short")
}

/// The member of the network with this index, as a validator of the next set.
pub fn member(network: &Network, index: usize, weight: u64) -> Member {
    let key = Bytes(network.members[index].key.0.into());
    Member { name: name(index), key, weight: Weight(weight) }
}

fn final_entry(block: BlockId, proof: &FinalityProof) -> Action {
    Action::Evidence(json!({"type": "final", "block": block, "proof": ProofFile::from(proof)}))
}

fn alone(block: &Arc<Block>) -> Message {
    Message::Blocks(vec![Arc::clone(block)])
}

/// A validator or an observer with this application. An [`Observer`](crate::Observer)'s setup is
/// `(Setup, Arc<Block>)`, with the last final block.
pub fn boot(start: &Start, application: impl Application) -> Result<Hosted, Error> {
    boot_as(start, application, |role| role)
}

pub(crate) fn boot_as<A: Application, R: Role<Machine = Node>>(
    start: &Start,
    application: A,
    wrap: impl FnOnce(Validating<A>) -> R,
) -> Result<Hosted, Error> {
    let Start { network, me, .. } = start;
    let validators = network
        .signers()
        .map(|(index, member)| Validator { name: name(index), key: Bytes(member.key.0.into()) });
    let chain = Chain {
        id: network.id(),
        weights: network.signers().map(|(index, _)| name(index)).zip(network.weights()).collect(),
        changes_set: network.changes_set,
        ..Chain::viz(validators.collect(), network.start, 0)
    };
    let audit_network = json!({"chain": chain, "scheme": SchemeName::Ed25519});
    let block_in = |bytes: &[u8]| match Message::from_bytes(bytes, &Ed25519)? {
        Message::Blocks(mut blocks) => blocks.pop(),
        _ => None,
    };
    let (finals, pending) = (start.kept(FINAL, block_in)?, start.kept(PENDING, block_in)?);
    let last_final = finals.last().cloned().unwrap_or_else(|| chain.genesis(&Ed25519));
    let chain = chain.resumed(finals.iter());
    let keys = Ed25519Keys::of(&chain);
    let setup = Setup {
        chain: Arc::new(chain),
        rules: start.rule_set()?,
        name: (network.changes_set || !network.members[*me].observer).then(|| name(*me)),
        backoff_cap: BACKOFF_CAP,
        roots: Roots::CheckedByHost,
    };
    let origin = Origin::new(start, (setup.clone(), Arc::clone(&last_final)))?;
    let node = Node::new(setup, keys, start.typed_record()?, last_final).map_err(Error::new)?;
    let pending = pending.into_iter().map(|block| (block.id(), block)).collect();
    let role = wrap(Validating { application, me: *me, finals, pending, doubt: Doubt::default() });
    Ok(Hosted::with_origin(role, node, audit_network, Some(origin)))
}

impl<A: Application> Validating<A> {
    fn finalise(&mut self, block: Arc<Block>, proof: &FinalityProof, cx: &mut Context<Node>) {
        let id = block.id();
        self.application.apply(&block, proof);
        // The entry for a proof's last final block speaks for the earlier ones.
        if proof.ends_with(id) {
            cx.act(final_entry(id, proof));
        }
        self.delete_pending(|pending, _| pending.height() <= id.height(), cx);
        cx.keep(height_key(FINAL, id.height()), Some(alone(&block).to_bytes()));
        self.finals.push(block);
        cx.act(Action::Reached(self.finals.len() as u64));
    }

    fn delete_pending(
        &mut self,
        is_spent: impl Fn(BlockId, &Node) -> bool,
        cx: &mut Context<Node>,
    ) {
        let spent: Vec<_> =
            self.pending.extract_if(.., |id, _| is_spent(*id, cx.machine())).collect();
        spent.iter().for_each(|(id, _)| cx.keep(format!("{PENDING}{id}"), None));
    }

    fn serve(&self, to: usize, above: u32, cx: &mut Context<Node>) {
        let first = self.finals.partition_point(|block| block.id().height() <= above);
        let page = Message::page(self.finals[first..].iter().take(BLOCKS_IN_A_FRAME));
        cx.send(Some(to), page.to_bytes());
    }
}

impl<A: Application> Role for Validating<A> {
    type Machine = Node;

    fn start(&mut self, cx: &mut Context<Node>) {
        // With these, the log can be checked without any earlier one.
        for block in &self.finals {
            block.closing_proof().iter().for_each(|proof| cx.act(final_entry(block.id(), proof)));
        }
        for message in self.pending.values().map(alone) {
            cx.give(Input::Message { from: self.me as u32, message });
        }
        cx.give(Input::Tick);
    }

    fn poll(&mut self, cx: &mut Context<Node>) {
        self.doubt.report(cx.machine().doubts_clock());
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Node>) {
        let is_whole = |block: &Arc<Block>| {
            self.application.root(&block.payload().0) == block.header().payload_root
        };
        match Message::from_bytes(bytes, &Ed25519) {
            Some(Message::Blocks(blocks)) if !blocks.iter().all(is_whole) => {}
            Some(message) => cx.give(Input::Message { from: from as u32, message }),
            None => {}
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Node>) {
        match output {
            Output::Broadcast(message) => {
                if !matches!(message, Message::Request { .. }) {
                    let (kind, body) = message.encode();
                    cx.act(Action::Evidence(
                        json!({"type": "signed", "message_type": kind, "bytes": Bytes(body)}),
                    ));
                }
                cx.send(None, message.to_bytes());
            }
            Output::Serve { to, above } => self.serve(to as usize, above, cx),
            Output::Build { round, parent } => {
                cx.give(Input::Built { round, payload: self.application.build(round, parent) });
            }
            Output::Approve(block) => {
                let id = block.id();
                if self.pending.insert(id, Arc::clone(&block)).is_none() {
                    cx.keep(format!("{PENDING}{id}"), Some(alone(&block).to_bytes()));
                    if self.pending.len().is_multiple_of(PENDING_BETWEEN_SWEEPS) {
                        self.delete_pending(|pending, node| !node.holds(pending), cx);
                    }
                }
                let approved = self.application.approve(&block)
                    && block
                        .header()
                        .next_set()
                        .is_none_or(|set| self.application.approve_set(&block, set));
                cx.give(Input::Approved { block: id, approved });
            }
            Output::Final { block, proof } => self.finalise(block, &proof, cx),
            Output::Equivocated(proof) => tracing::warn!(?proof, "a validator has voted twice"),
            other => cx.do_duty(other),
        }
    }
}
