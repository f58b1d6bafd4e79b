//! The network in which a validator of signature sessions is fuzzed. Where the node is alone, its
//! host is as unruly as its peers.

use std::collections::{BTreeMap, BTreeSet};

use quorate_adapter::signature_session::{Input, NodeConfig, VerificationMode};
use quorate_core::{
    Millis,
    bytes::Bytes,
    signature_session::{
        Call, Config, Opening,
        wire::{Request, Response, signing_buffer},
    },
};
use quorate_harness::{Keys, RealKeys, Spelling, signature_session::fixture};
use quorate_spec::{Node, NodeSet};
use serde_json::{Value, json};

use super::referee::Output;
use crate::{
    fuzz::arena::{Arena, Dice, Layout, Seat, Target, Terms},
    referee::read,
};

pub(super) const TARGET: Target =
    Target { arena, owed: &[("one_start", "signed"), ("threshold", "completed a block")] };

const ROUND_MS: Millis = 1_500;
/// A lone node spends this long on each seqno, so that its peers have time to reach the threshold.
const ROUNDS_ALONE: Millis = 3;
const SESSIONS: u8 = 3;

struct Adversary {
    keys: RealKeys,
    nodes: u8,
    byzantine: NodeSet,
    is_alone: bool,
    controls_verification: bool,
    config: Config,
    /// By session, from 1.
    openings: Vec<Opening>,
    /// By address.
    hosts: BTreeMap<Node, Host>,
    /// Whose the keys are.
    owners: BTreeMap<quorate_core::ed25519::PublicKey, Node>,
}

#[derive(Default)]
struct Host {
    opened: BTreeSet<u8>,
    calls: Vec<Call>,
    /// Its last block since it started.
    built: u32,
    /// Its last block in any life.
    ever_built: u32,
}

fn arena(terms: &Terms, dice: &mut Dice) -> (Box<dyn Arena>, Layout) {
    let (keys, is_alone) = (RealKeys(terms.seed), terms.is_alone);
    let nodes =
        terms.nodes.unwrap_or_else(|| if is_alone { dice.pick(&[3, 4, 4, 5, 6]) } else { 4 });
    let opening = |session: u8| {
        let menu: &[u64] = if is_alone {
            dice.pick(&[&[1][..], &[1, 1, 2, 3, 0], &[u64::MAX / 2, u64::MAX / 3, 1]])
        } else {
            &[1]
        };
        let weights: Vec<_> = (0..nodes).map(|_| dice.pick(menu)).collect();
        let mut opening = fixture::opening(&keys, session, 3 * u32::from(session) - 2, &weights);
        // SS-4: a key may come twice.
        let mut repeated = dice.pick(&opening.validators);
        repeated.weight = dice.pick(menu);
        opening.validators.extend((is_alone && dice.percent(20)).then_some(repeated));
        opening
    };
    let (openings, byzantine) = ((1..=SESSIONS).map(opening).collect(), terms.byzantine(nodes, 0));
    let adversary = Adversary {
        controls_verification: terms.supports.contains("control_verification"),
        config: Config { keep: dice.pick(&[0, 1, 2, 10]), ..Config::default() },
        hosts: BTreeMap::new(),
        owners: (0..nodes).map(|node| (keys.public_key(node), node)).collect(),
        keys,
        nodes,
        byzantine,
        is_alone,
        openings,
    };
    let layout = Layout {
        nodes,
        subject: 0,
        playable: NodeSet::first(nodes),
        byzantine,
        round: ROUND_MS,
        rounds: if is_alone { 30 } else { 8 },
        pulse: if is_alone { ROUND_MS } else { ROUND_MS / 3 },
        patience: 30,
        has_faults: true,
        needs: vec!["steps"],
    };
    (Box::new(adversary), layout)
}

impl Adversary {
    /// A call, after the opening of its session if that is not open.
    fn validate(&mut self, address: Node, session: u8, seqno: u32, candidate: u8) -> Vec<Input> {
        let (host, call) =
            (self.hosts.entry(address).or_default(), fixture::call(session, seqno, candidate));
        host.calls.push(call);
        let opening =
            host.opened.insert(session).then(|| self.openings[usize::from(session) - 1].clone());
        opening.map(Input::Open).into_iter().chain([Input::Validate(call)]).collect()
    }

    /// A signature for one of the victim's calls, or for the block that it will build next.
    fn sign_for(&self, victim: Node, dice: &mut Dice) -> Option<Input> {
        let Call { session, block } = dice.recent(&self.hosts.get(&victim)?.calls)?;
        let (seqno, candidate) =
            (block.seqno + u32::from(dice.percent(10)), fixture::candidate_of(&block));
        let (block, rival) =
            (fixture::block(seqno, candidate), fixture::block(seqno, 3 - candidate));
        let stranger = NodeSet::EMPTY.with(self.nodes) | self.byzantine;
        let senders =
            if self.byzantine.is_empty() || dice.percent(10) { stranger } else { self.byzantine };
        let sender = dice.pick(&Vec::from(senders));
        let signature = match dice.below(16) {
            0 => fixture::signature(&self.keys, sender, &rival, Spelling::Plain),
            1 => fixture::signature(
                &self.keys,
                dice.pick(&Vec::from(stranger)),
                &block,
                Spelling::Plain,
            ),
            2 => self.keys.sign_with_torsion(sender, &signing_buffer(&block)),
            3..7 => fixture::signature(&self.keys, sender, &block, dice.pick(&Spelling::ALL)),
            _ => fixture::signature(&self.keys, sender, &block, Spelling::Plain),
        };
        let (from, overlay) =
            (self.keys.public_key(sender), fixture::overlay(session.catchain_seqno as u8));
        Some(match dice.percent(60) {
            true => Input::Request {
                from,
                bytes: Bytes(Request { overlay, seqno, signature }.encode()),
            },
            false => Input::Response {
                from,
                overlay,
                seqno,
                bytes: Some(Bytes(Response::Complete(signature).encode())),
            },
        })
    }
}

impl Arena for Adversary {
    fn node(&self, node: Node) -> Value {
        json!(NodeConfig {
            seed: self.keys.seed(node),
            zerostate: fixture::zerostate(),
            config: self.config
        })
    }

    fn restart(&mut self, seat: Seat, write_lands: bool, _: &mut Dice) -> Vec<Value> {
        let host = self.hosts.entry(seat.address).or_default();
        (host.opened, host.built) = Default::default();
        vec![json!(Input::Restart { write_lands })]
    }

    /// Among peers, a host builds a block in each round. After a restart it builds a rival of its last.
    fn host(&mut self, Seat { address, node }: Seat, now: Millis) -> Vec<Value> {
        let (host, seqno) = (self.hosts.entry(address).or_default(), (now / ROUND_MS) as u32 + 1);
        if self.is_alone || host.built >= seqno {
            return Vec::new();
        }
        let candidate = if host.ever_built >= seqno || address != node { 2 } else { 1 };
        (host.built, host.ever_built) = (seqno, seqno.max(host.ever_built));
        let cancel = Input::Cancel(fixture::cancellation(seqno.saturating_sub(3), None));
        self.validate(address, 1, seqno, candidate)
            .iter()
            .chain([&cancel])
            .map(|one| json!(one))
            .collect()
    }

    fn see(&mut self, from: Seat, input: &Value, output: &Value) -> Option<(Option<Node>, Value)> {
        let from = self.keys.public_key(from.node);
        let (to, arrival) = match (read(output).ok()?, read(input)) {
            (Output::Send { to, bytes }, _) => (to?, Input::Request { from, bytes }),
            (Output::Reply { bytes }, Ok(Input::Request { from: asker, bytes: asked })) => {
                let Request { overlay, seqno, .. } = Request::decode(&asked.0)?;
                (asker, Input::Response { from, overlay, seqno, bytes: Some(bytes) })
            }
            _ => return None,
        };
        Some((Some(*self.owners.get(&to)?), json!(arrival)))
    }

    fn attack(
        &mut self,
        Seat { node: victim, .. }: Seat,
        now: Millis,
        dice: &mut Dice,
    ) -> Vec<Value> {
        let height = (now / ROUND_MS / ROUNDS_ALONE) as u32 + 1;
        let (seqno, newest) = (
            height.saturating_sub(dice.pick(&[0, 0, 0, 0, 1, 1, 2, 3])),
            height.div_ceil(3).min(SESSIONS.into()) as u8,
        );
        let session =
            dice.pick(&[newest, newest, newest, 1.max(newest - 1), SESSIONS.min(newest + 1)]);
        let inputs = match if self.is_alone { dice.below(100) } else { u32::MAX } {
            0..25 => self.validate(victim, session, seqno, dice.pick(&[1, 2])),
            25..31 => vec![Input::Cancel(fixture::cancellation(
                seqno,
                dice.percent(50).then_some(session),
            ))],
            31..35 if self.controls_verification => {
                vec![Input::Verification {
                    mode: dice.pick(&[
                        VerificationMode::Hold,
                        VerificationMode::Work,
                        VerificationMode::Work,
                    ]),
                }]
            }
            _ => (0..=dice.below(2)).filter_map(|_| self.sign_for(victim, dice)).collect(),
        };
        inputs.iter().map(|input| json!(input)).collect()
    }
}
