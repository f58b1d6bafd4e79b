//! The network in which a 2-chain node is fuzzed.

mod aiming;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use quorate_adapter::two_chain::{Input, NodeConfig, SchemeName};
use quorate_core::{
    Millis,
    bytes::Bytes,
    two_chain::{
        Block, BlockId, Claim, Judge, Message, PayloadRoot, Rules, Scheme, Statement, Wire, accept,
    },
};
use quorate_harness::{
    RealKeys,
    two_chain::{Bounds, Roles, Testnet, name},
};
use quorate_spec::{Node, NodeSet};
use serde_json::{Value, json};

use super::{Forge, TestKeys, forge::statements, keyring::Keyring, referee::Output};
use crate::{
    fuzz::arena::{Arena, Dice, Layout, Seat, Target, Terms},
    referee::read,
};
use aiming::Aim;

pub(super) const TARGET: Target =
    Target { arena, owed: &[("one_vote", "voted"), ("two_chain", "finalised a block")] };

const ROUND_MS: Millis = 1_000;
const MOOD_ROUNDS: u32 = 5;

struct Adversary {
    keyring: Keyring,
    /// The node that has no key, if the adapter cannot take one.
    keyless: Option<Node>,
    /// It keeps the victim from finalising, until that takes up the slow pace.
    is_slow: bool,
    mood: Mood,
    /// The valid ones.
    blocks: HashMap<BlockId, Arc<Block>>,
    /// Their ids, in the order in which they appeared.
    order: Vec<BlockId>,
    /// By address.
    views: BTreeMap<Node, View>,
    payloads: u8,
}

/// Percentages that hold for a few rounds, so that calm spells, stalls and floods of forgeries alternate.
#[derive(Clone, Copy, Default)]
struct Mood {
    until: u32,
    /// Of its blocks, those that an honest leader would build.
    kindness: u32,
    /// Of its other blocks, those without a QC.
    bareness: u32,
    forgery: u32,
}

/// What the adversary knows of a node.
#[derive(Clone)]
struct View {
    voted: Vec<BlockId>,
    lock: Claim,
    /// The last round in which it has signed.
    signed: u32,
    last_final: BlockId,
    /// The blocks that it has been sent since it last started.
    shown: Vec<BlockId>,
    /// The blocks that its host has not approved.
    unanswered: Vec<BlockId>,
    attacked_in: u32,
    is_supplied: bool,
}

fn arena(terms: &Terms, dice: &mut Dice) -> (Box<dyn Arena>, Layout) {
    let (rules, supports): (Rules, _) = (terms.rules(), |name| terms.supports.contains(name));
    let nodes = terms
        .nodes
        .unwrap_or_else(|| if terms.is_alone { dice.pick(&[4, 4, 4, 5, 7, 7]) } else { 4 });
    let subject = dice.below(nodes.into()) as Node;
    let mut bounds = Bounds {
        nodes,
        byzantine: 0,
        unstick_gap: dice.pick(&[1, 2, 2, 3, 5]),
        ..Bounds::default()
    };
    let mut needs = vec!["steps"];
    needs.extend(supports("own_key").then_some("own_key"));
    if terms.is_alone && supports("weights") && dice.percent(25) {
        let weight = |node| if node == subject { 1 } else { dice.pick(&[1, 1, 2, 3, 7]) };
        bounds.weights = (0..nodes).map(weight).collect();
        needs.push("weights");
    } else if terms.is_alone && dice.percent(40) {
        // All but the victim. From seven validators on, that is more than the usual quorum.
        bounds.quorum = Some(u32::from(nodes) - 1);
    }
    // A run in Ed25519 takes a quarter of the time.
    let scheme = if supports("ed25519") && dice.percent(85) {
        SchemeName::Ed25519
    } else {
        SchemeName::Secp256k1
    };
    needs.extend((scheme == SchemeName::Ed25519).then_some("ed25519"));
    let forge =
        Forge(Testnet::new(TestKeys { seed: terms.seed, scheme }, bounds, rules, Roles::default()));
    let (byzantine, common) = (terms.byzantine(nodes, subject), Arc::clone(&forge.common));
    let is_slow = terms.is_alone && rules.quiet_child && dice.percent(20);
    let layout = Layout {
        nodes,
        subject,
        playable: if supports("own_key") { NodeSet::first(nodes) } else { NodeSet::EMPTY },
        byzantine,
        round: ROUND_MS,
        rounds: if is_slow {
            2 * u32::from(nodes) + 50
        } else if terms.is_alone {
            30
        } else {
            16
        },
        pulse: if terms.is_alone { ROUND_MS } else { ROUND_MS / 4 },
        patience: forge.deadline(),
        // A restart ends the slow pace.
        has_faults: !is_slow,
        needs,
    };
    let adversary = Adversary {
        keyring: Keyring::new(forge, byzantine),
        keyless: (!supports("own_key")).then_some(subject),
        is_slow,
        mood: Mood::default(),
        order: vec![common.id()],
        blocks: [(common.id(), common)].into(),
        views: BTreeMap::new(),
        payloads: 0,
    };
    (Box::new(adversary), layout)
}

impl Adversary {
    fn view(&mut self, address: Node) -> &mut View {
        self.views.entry(address).or_insert_with(|| View {
            voted: Vec::new(),
            lock: Claim::NONE,
            signed: 0,
            last_final: self.order[0],
            shown: Vec::new(),
            unanswered: Vec::new(),
            attacked_in: 0,
            is_supplied: false,
        })
    }

    fn ancestry(&self, id: BlockId) -> impl Iterator<Item = &Arc<Block>> {
        std::iter::successors(self.blocks.get(&id), |one| self.blocks.get(&one.header().previous))
    }

    /// Adds the block to those that it builds on, if it is valid.
    fn keep(&mut self, block: &Arc<Block>) {
        let judge = Judge { scheme: &self.keyring, ..self.keyring.forge.judge() };
        let parent = self.blocks.get(&block.header().previous);
        if parent.is_some_and(|parent| accept(&judge, block, parent).is_ok()) {
            self.add(block);
        }
    }

    fn add(&mut self, block: &Arc<Block>) {
        let is_new = self.blocks.insert(block.id(), Arc::clone(block)).is_none();
        self.order.extend(is_new.then_some(block.id()));
    }

    fn learn(&mut self, Seat { address, node }: Seat, message: Message) {
        match &message {
            Message::Blocks(blocks) => blocks.iter().for_each(|block| self.add(block)),
            Message::Vote(_) | Message::Timeout(_) => {
                for (_, statement, signature) in statements(&message) {
                    self.keyring.learn(
                        node,
                        statement.digest(&self.keyring.forge.chain),
                        signature,
                    );
                    self.note(address, statement);
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, address: Node, statement: Statement) {
        let (Statement::Vote { round, .. } | Statement::Timeout { round, .. }) = statement;
        let voted = if let Statement::Vote { block, .. } = statement {
            self.blocks.get(&block).cloned()
        } else {
            None
        };
        let view = self.view(address);
        view.signed = view.signed.max(round);
        if let Some(block) = voted.filter(|block| !view.voted.contains(&block.id())) {
            view.voted.push(block.id());
            let higher = block.header().qc().filter(|qc| qc.round > view.lock.round);
            view.lock = higher.map_or(view.lock, |qc| qc.claim());
        }
    }

    /// Each life has a payload of its own, so that a leader that forgets its block builds a twin.
    fn supply(&mut self) -> Value {
        self.payloads = self.payloads.wrapping_add(1);
        json!(Input::Payload {
            root: Some(PayloadRoot([self.payloads; 20])),
            bytes: Bytes::default()
        })
    }

    fn aim<'a>(&'a mut self, victim: Node, round: u32, dice: &'a mut Dice) -> Aim<'a> {
        Aim { adversary: self, victim, round, dice, inputs: Vec::new() }
    }
}

impl Arena for Adversary {
    fn node(&self, node: Node) -> Value {
        let forge = &self.keyring.forge;
        json!(NodeConfig {
            chain: forge.own_chain(),
            scheme: forge.keys.scheme,
            name: Some(name(node)),
            backoff_cap: forge.bounds.backoff_cap,
            last_final: Bytes(forge.common.encode()),
            now_ms: forge.start_of(0),
            signatures: BTreeMap::new(),
            secret: (self.keyless != Some(node)).then(|| RealKeys(forge.keys.seed).seed(node)),
        })
    }

    fn restart(
        &mut self,
        Seat { address, .. }: Seat,
        write_lands: bool,
        dice: &mut Dice,
    ) -> Vec<Value> {
        let restart = [json!(Input::Restart { write_lands, down_ms: 0 }), self.supply()];
        self.view(address).shown.clear();
        // A real host gives back the blocks that it has stored. The adversary may keep them back.
        let is_kept_back = self.keyring.byzantine.len() + 1
            == usize::from(self.keyring.forge.bounds.nodes)
            && dice.percent(50);
        let last = self.view(address).voted.last().copied().filter(|_| !is_kept_back);
        let stored = Vec::from_iter(last.map(|id| Arc::clone(&self.blocks[&id])));
        let mut aim = self.aim(address, 0, dice);
        aim.show(&stored);
        restart.into_iter().chain(aim.inputs.iter().map(|input| json!(input))).collect()
    }

    fn host(&mut self, seat: Seat, _: Millis) -> Vec<Value> {
        if std::mem::replace(&mut self.view(seat.address).is_supplied, true) {
            return Vec::new();
        }
        // The chain begins with a QC that everyone has.
        let forge = &self.keyring.forge;
        let (message_type, body) =
            Message::Qc(forge.qc(&forge.common, forge.bounds.everyone())).encode();
        vec![
            json!(Input::Message { from: u32::MAX, message_type, bytes: Bytes(body) }),
            self.supply(),
        ]
    }

    fn see(&mut self, from: Seat, _: &Value, output: &Value) -> Option<(Option<Node>, Value)> {
        match read(output).ok()? {
            Output::Send { message_type, bytes } => {
                let (bytes, to) = (bytes?, read::<Option<Node>>(&output["to"]).ok()?);
                let message =
                    Message::decode(message_type, &bytes.0, self.keyring.signature_length());
                message.into_iter().for_each(|message| self.learn(from, message));
                return Some((
                    to,
                    json!(Input::Message { from: from.node.into(), message_type, bytes }),
                ));
            }
            Output::Final { blocks } => {
                self.view(from.address).last_final =
                    *blocks.last().filter(|id| self.blocks.contains_key(id))?;
            }
            Output::UnknownDigest { digest } => {
                let forge = &self.keyring.forge;
                let claims = self.order.iter().rev().map(|id| forge.claim(&self.blocks[id]));
                let mut votes =
                    claims.map(|Claim { round, block }| Statement::Vote { round, block });
                let vote = votes.find(|vote| vote.digest(&forge.chain) == digest)?;
                self.note(from.address, vote);
            }
            Output::Other => {}
        }
        None
    }

    fn attack(&mut self, victim: Seat, now: Millis, dice: &mut Dice) -> Vec<Value> {
        let round = self.keyring.forge.absolute((now / ROUND_MS) as u32);
        if round >= self.mood.until {
            self.mood = Mood {
                until: round + 1 + dice.below(2 * MOOD_ROUNDS),
                kindness: dice.pick(&[0, 0, 15, 40, 80]),
                bareness: dice.pick(&[5, 15, 15, 90]),
                forgery: dice.pick(&[0, 15, 40, 80]),
            };
        }
        let mut aim = self.aim(victim.node, round, dice);
        aim.make();
        aim.inputs.iter().map(|input| json!(input)).collect()
    }
}
