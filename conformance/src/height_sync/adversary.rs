//! The session in which a host or the courier of height sync is fuzzed.

use std::collections::BTreeMap;

use quorate_adapter::height_sync::{Input, NodeConfig};
use quorate_core::{
    Millis,
    height_sync::{self as real, Config, ConfirmBy, Request},
};
use quorate_harness::height_sync::{Fixture, Keys};
use quorate_spec::{
    Node, NodeSet,
    height_sync::{Block, Form, Section},
};
use serde_json::{Value, json};

use super::referee::Output;
use crate::{
    fuzz::arena::{Arena, Dice, Layout, Seat, Target, Terms},
    referee::read,
};

pub(super) const TARGET: Target =
    Target { arena, owed: &[("quorum", "confirmed a height"), ("own_tip", "signed a tip")] };

const BLOCK_MS: Millis = 10_000;
const FRESHNESS_MS: u32 = 25_000;
/// The clocks start an hour after the fixture's time 0, which leaves room for old votes.
const START_MS: i64 = 3_600_000;
const FIRST_HEIGHT: u64 = 10;

struct Adversary {
    fixture: Fixture,
    /// Their number is also the courier's.
    hosts: u8,
    byzantine: NodeSet,
    is_alone: bool,
    has_proofs: bool,
    /// By address: the last block that each party has been told of.
    tips: BTreeMap<Node, u64>,
    nonce: u64,
}

fn arena(terms: &Terms, dice: &mut Dice) -> (Box<dyn Arena>, Layout) {
    let (is_alone, supports) = (terms.is_alone, |name| terms.supports.contains(name));
    let hosts = terms.nodes.unwrap_or_else(|| if is_alone { dice.pick(&[3, 4, 4, 5]) } else { 4 });
    let is_courier = supports("courier") && (!supports("host") || dice.percent(40));
    let (keys, subject) = (Keys::real(terms.seed), if is_courier { hosts } else { 0 });
    let has_proofs = is_alone && supports("proofs") && dice.percent(30);
    let config = Config {
        period: hosts.into(),
        freshness_ms: if is_alone { FRESHNESS_MS } else { 4 * FRESHNESS_MS },
        quorum: (is_alone && dice.percent(25)).then_some(hosts.into()),
        confirm_by: if has_proofs {
            dice.pick(&[ConfirmBy::Quorum, ConfirmBy::Hybrid, ConfirmBy::Strong])
        } else {
            ConfirmBy::Quorum
        },
        ..Fixture::config(&keys, hosts)
    };
    let byzantine = if is_alone {
        terms.byzantine(hosts + 1, subject)
    } else {
        terms.byzantine(hosts, subject)
    };
    let role = if is_courier { "courier" } else { "host" };
    let layout = Layout {
        nodes: hosts + 1,
        subject,
        playable: if is_courier { NodeSet::EMPTY } else { NodeSet::first(hosts) },
        byzantine,
        round: BLOCK_MS,
        rounds: if is_alone { 8 } else { 4 },
        pulse: BLOCK_MS / 2,
        patience: 20,
        has_faults: false,
        needs: [role].into_iter().chain(has_proofs.then_some("proofs")).collect(),
    };
    let fixture = Fixture::new(keys, config, terms.rules(), 1);
    (
        Box::new(Adversary {
            fixture,
            hosts,
            byzantine,
            is_alone,
            has_proofs,
            tips: BTreeMap::new(),
            nonce: 0,
        }),
        layout,
    )
}

fn tip(now: Millis) -> u64 {
    FIRST_HEIGHT + now / BLOCK_MS
}

impl Adversary {
    fn questions(&self, heights: impl IntoIterator<Item = u64>) -> Vec<Input> {
        let block = self.fixture.setup.rules().one_hash.then_some(Input::ConfirmedBlock);
        heights.into_iter().map(|height| Input::Confirmation { height }).chain(block).collect()
    }

    /// A vote, and one way for it to be wrong if `is_flawed`.
    fn vote(
        &self,
        voter: Node,
        block: Block,
        now: Millis,
        is_flawed: bool,
        dice: &mut Dice,
    ) -> real::Section {
        let (time, skew) =
            (START_MS + now.cast_signed() + 1, i64::from(self.fixture.setup.config().max_skew_ms));
        let signed = self.byzantine.contains(voter);
        let mut vote = Section { form: Form::Anchor, block, originator: Some(voter), time, signed };
        match if is_flawed { dice.below(11) } else { u32::MAX } {
            0 | 1 => vote.signed = false,
            2 => (vote.originator, vote.signed) = (Some(self.hosts), true),
            3 => vote.block.fake = !block.fake,
            4 => vote.block.height -= 1,
            5 | 6 => vote.time -= i64::from(FRESHNESS_MS) + dice.pick(&[0, 1, 1, 5_000]),
            7 => vote.time += dice.pick(&[skew, 2 * skew + 1, 100 * skew]),
            8 if signed => return self.fixture.imported(vote, voter),
            9 | 10 if self.has_proofs => {
                vote.form = dice.pick(&[Form::Strong, Form::FalseProof, Form::StrayProof])
            }
            _ => {}
        }
        self.fixture.response(vote)
    }
}

impl Arena for Adversary {
    fn node(&self, node: Node) -> Value {
        let secret = self.fixture.keys.secret(node).filter(|_| node < self.hosts);
        let (config, now_ms) =
            (self.fixture.setup.config().clone(), self.fixture.millis(START_MS).cast_unsigned());
        json!(NodeConfig { config, secret, now_ms })
    }

    fn host(&mut self, Seat { address, node }: Seat, now: Millis) -> Vec<Value> {
        let (tip, mut inputs) = (tip(now), Vec::new());
        let told = self.tips.insert(address, tip).unwrap_or(FIRST_HEIGHT - 4);
        if node < self.hosts && told < tip {
            inputs.push(Input::Oracle {
                blocks: (told + 1..=tip).map(|at| self.fixture.oracle_block(at, false)).collect(),
            });
        } else if node == self.hosts && !self.is_alone {
            inputs.extend(
                (1..=self.hosts.into())
                    .map(|count: u64| Input::Send { nonce: self.nonce + count, directive: None }),
            );
            self.nonce += u64::from(self.hosts);
        }
        inputs
            .iter()
            .chain(&self.questions((tip.saturating_sub(6)..=tip).filter(|_| !self.is_alone)))
            .map(|one| json!(one))
            .collect()
    }

    fn see(&mut self, _: Seat, input: &Value, output: &Value) -> Option<(Option<Node>, Value)> {
        Some(match (read(output).ok()?, read(input).ok()?) {
            (Output::Request { slot, section }, Input::Send { nonce, .. }) => (
                Some(slot.try_into().ok()?),
                json!(Input::Request(Request { nonce, section, ..Request::default() })),
            ),
            (Output::Respond { section }, Input::Request(Request { nonce, .. }))
                if !self.is_alone =>
            {
                (Some(self.hosts), json!(Input::Response { nonce, section }))
            }
            _ => return None,
        })
    }

    /// About a quorum of votes for one block, and then the question whether that is confirmed.
    fn attack(
        &mut self,
        Seat { node: victim, .. }: Seat,
        now: Millis,
        dice: &mut Dice,
    ) -> Vec<Value> {
        if dice.percent(if self.is_alone { 45 } else { 80 }) {
            return Vec::new();
        }
        // The courier has no oracle, so each of its heights can be a new one.
        let is_courier = victim == self.hosts;
        let height = if is_courier && self.is_alone {
            FIRST_HEIGHT + now / 1_000
        } else {
            tip(now) + dice.pick(&[0, 0, 0, 1])
        };
        let (block, quorum) =
            (Block { height, fake: dice.percent(12) }, self.fixture.session.quorum);
        let count = if is_courier {
            quorum - dice.pick(&[0, 0, 0, 0, 1])
        } else {
            quorum - dice.pick(&[0, 1, 1, 1, 2]).min(quorum)
        };
        // The same voters are kept for a block, or the second try would always complete a quorum.
        let others = Vec::from(NodeSet::first(self.hosts).without(victim));
        let voters = others.iter().cycle().skip(height as usize % others.len()).take(count);
        let (flawed, mut inputs) = (dice.percent(70).then_some(0), Vec::new());
        for (place, &voter) in voters.enumerate() {
            let section = self.vote(voter, block, now, flawed == Some(place), dice);
            self.nonce += u64::from(self.is_alone);
            let (nonce, carried) = (
                self.nonce.max(1) * u64::from(self.hosts) + u64::from(victim),
                real::Section { response: false, ..section.clone() },
            );
            inputs.push(match is_courier {
                true => Input::Seeded { slot: voter.into(), section },
                false => {
                    Input::Request(Request { nonce, section: Some(carried), ..Request::default() })
                }
            });
        }
        inputs
            .iter()
            .chain(&self.questions([height, height - 1]))
            .map(|input| json!(input))
            .collect()
    }
}
