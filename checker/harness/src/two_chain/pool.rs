//! Everything that has been signed anywhere. The adversary builds from it, and finality is judged
//! on it: whoever is shown a 2-chain, node or not, takes its block as final.

use std::{collections::BTreeMap, fmt, sync::Arc};

use quorate_checker::{self as checker, Facts, Sighting, Standing};
use quorate_core::two_chain::{Block, BlockId, Claim, Qc, Tc};
use quorate_spec::{Node, NodeSet, names, two_chain::guards};
use serde::{Deserialize, Serialize};

use super::{Keys, Testnet};

/// Names a block: its round, and how many of that round were made before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub round: u32,
    #[serde(default)]
    pub twin: u8,
}

impl Label {
    pub const fn first(round: u32) -> Self {
        Self { round, twin: 0 }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}{}", self.round, "'".repeat(self.twin.into()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Known {
    pub label: Label,
    pub block: Arc<Block>,
    /// The honest nodes that have voted for it.
    pub(super) voters: NodeSet,
    pub certified: bool,
}

/// The closing block that opened it. The first epoch has none.
type Epoch = Option<BlockId>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pool {
    blocks: BTreeMap<BlockId, Known>,
    labels: BTreeMap<Label, BlockId>,
    /// Honest nodes' claims, by the round that they timed out and their epoch.
    claims: BTreeMap<(u32, Epoch), Vec<(Node, Claim)>>,
    /// By height.
    final_at: Facts<u32, Label, ()>,
    /// The highest block that a 2-chain makes final.
    pub last_final: Label,
    /// A block that one makes final too, on another branch.
    pub conflicting: Option<Label>,
    /// The earliest round with two certified blocks.
    certified_twice: Option<u32>,
}

/// How many rounds of timeouts the adversary remembers.
const MEMORY: usize = 200;
/// How many blocks a report draws.
const SHOWN: usize = 24;

impl Pool {
    pub(super) fn new(testnet: &Testnet<impl Keys>) -> Self {
        let (label, block) = (Label::first(0), Arc::clone(&testnet.common));
        let labels = [(label, block.id())].into();
        let final_at = [(block.id().height(), label, ())].into_iter().collect();
        let blocks =
            [(block.id(), Known { label, block, voters: testnet.honest(), certified: true })]
                .into();
        Self {
            blocks,
            labels,
            claims: BTreeMap::new(),
            final_at,
            last_final: label,
            conflicting: None,
            certified_twice: None,
        }
    }

    pub fn get(&self, id: BlockId) -> Option<&Known> {
        self.blocks.get(&id)
    }

    pub fn labelled(&self, label: Label) -> Option<&Known> {
        self.get(*self.labels.get(&label)?)
    }

    /// The newest first.
    pub fn newest(&self) -> impl Iterator<Item = &Known> {
        self.labels.values().rev().map(|id| &self.blocks[id])
    }

    pub(super) fn of_round(&self, round: u32) -> impl Iterator<Item = &Known> {
        self.labels
            .range(Label::first(round)..Label::first(round + 1))
            .map(|(_, id)| &self.blocks[id])
    }

    /// The block, its parent, and so on.
    pub(super) fn ancestry(&self, id: BlockId) -> impl Iterator<Item = &Known> {
        std::iter::successors(self.get(id), |known| self.get(known.block.header().previous))
    }

    /// The blocks above that height up to the tip, oldest first.
    pub(super) fn branch(&self, tip: BlockId, above: u32) -> Vec<Arc<Block>> {
        let newer = self.ancestry(tip).take_while(|known| known.block.id().height() > above);
        let mut blocks: Vec<_> = newer.map(|known| Arc::clone(&known.block)).collect();
        blocks.reverse();
        blocks
    }

    /// The chain's own number for the round of the newest certified block up to this one.
    pub(super) fn newest_certified(
        &self,
        testnet: &Testnet<impl Keys>,
        from: &Block,
    ) -> Option<u32> {
        let mut older =
            [from.id(), from.header().previous].into_iter().flat_map(|id| self.ancestry(id));
        older.find(|known| known.certified).map(|known| testnet.absolute(known.label.round))
    }

    pub(super) fn name(&self, id: BlockId) -> String {
        self.get(id).map_or("an uncertified block".into(), |known| known.label.to_string())
    }

    /// Says whether the block is known now, as it is unless its round has run out of labels.
    pub(super) fn add(&mut self, testnet: &Testnet<impl Keys>, block: &Arc<Block>) -> bool {
        let round = testnet.round_of(block);
        if self.get(block.id()).is_none()
            && let Ok(twin) = self.of_round(round).count().try_into()
            && twin < u8::MAX
        {
            let (label, block, id) = (Label { round, twin }, Arc::clone(block), block.id());
            self.labels.insert(label, id);
            self.blocks
                .insert(id, Known { label, block, voters: NodeSet::EMPTY, certified: false });
            self.add_votes(testnet, id, NodeSet::EMPTY);
        }
        self.get(block.id()).is_some()
    }

    /// Here and below, the testnet is that of the block's epoch.
    pub(super) fn add_votes(&mut self, testnet: &Testnet<impl Keys>, id: BlockId, voters: NodeSet) {
        let Some(known) = self.blocks.get_mut(&id) else { return };
        known.voters = known.voters | voters;
        // A set that no node has entered is only a Byzantine leader's wish, and certifies nothing.
        let has_begun = testnet.chain.epoch.is_none() || !known.voters.is_empty();
        let newly = !known.certified && has_begun && testnet.is_enough(known.voters);
        known.certified |= newly;
        let round = known.label.round;
        let is_rival =
            |one: &&Known| one.certified && one.block.header().epoch() == testnet.chain.epoch;
        if newly && self.of_round(round).filter(is_rival).count() > 1 {
            self.certified_twice = Some(self.certified_twice.map_or(round, |one| one.min(round)));
        }
        if let Some(parent) = newly.then(|| self.finalised_by(id)).flatten() {
            self.finalise(parent);
        }
    }

    /// Its ancestors are final with it.
    fn finalise(&mut self, label: Label) {
        let mut next = self.labels[&label];
        while let Some(known) = self.blocks.get(&next) {
            match self.final_at.add(next.height(), known.label, ()) {
                Sighting::First => next = known.block.header().previous,
                Sighting::Again => break,
                Sighting::Conflict(_) => {
                    self.conflicting.get_or_insert(label);
                    return;
                }
            }
        }
        self.last_final = self.last_final.max(label);
    }

    /// The parent, or the block that closed its epoch, if this block and the parent are a 2-chain.
    pub(super) fn finalised_by(&self, id: BlockId) -> Option<Label> {
        let child = self.get(id).filter(|child| child.certified)?;
        let parent = self.get(child.block.header().previous).filter(|parent| parent.certified)?;
        let carried = child.block.header().qc().is_some_and(|qc| qc.block == parent.block.id());
        let is_quiet = child.block.header().is_quiet();
        let of_epoch = |one: &&Known| one.block.header().epoch() == child.block.header().epoch();
        let marked = self
            .ancestry(parent.block.id())
            .take_while(|one| one.block.header().closing().is_some());
        let last = marked.last().and_then(|first| self.get(first.block.header().previous));
        guards::finalises(parent.label.round, child.label.round, carried, is_quiet)
            .then(|| last.filter(of_epoch).unwrap_or(parent).label)
    }

    pub(super) fn add_timeout(
        &mut self,
        testnet: &Testnet<impl Keys>,
        node: Node,
        round: u32,
        claim: Claim,
    ) {
        let claims = self.claims.entry((round, testnet.chain.epoch)).or_default();
        claims.push((node, claim));
        claims.sort_by_key(|(node, claim)| (*node, claim.round));
        claims.dedup_by_key(|(node, _)| *node);
        if self.claims.len() > MEMORY {
            self.claims.pop_first();
        }
    }

    /// Keeps the rounds that give some certified block its newest TC, and the latest round. Among
    /// equal weights, who made which claim changes nothing but ids, so those are dealt out in order.
    pub(super) fn forget_superseded_timeouts(&mut self, testnet: &Testnet<impl Keys>) {
        let newest_for = |known: &Known| {
            let is_usable = |claims: &[(Node, Claim)]| {
                let low = claims
                    .iter()
                    .filter(|(_, claim)| testnet.relative(claim.round) <= known.label.round);
                testnet.is_enough(low.map(|(node, _)| *node).collect())
            };
            self.claims.iter().rfind(|(_, claims)| is_usable(claims)).map(|(round, _)| *round)
        };
        let certified = self.blocks.values().filter(|known| known.certified);
        let kept: Vec<_> =
            certified.filter_map(newest_for).chain(self.claims.keys().last().copied()).collect();
        self.claims.retain(|round, _| kept.contains(round));
        let is_equal = testnet.bounds.census().is_equal();
        for claims in self.claims.values_mut().filter(|_| is_equal) {
            claims.sort_by_key(|(_, claim)| (claim.round, claim.block));
            claims
                .iter_mut()
                .zip(testnet.honest().iter())
                .for_each(|((signer, _), node)| *signer = node);
        }
    }

    /// The block's QC, if it has the votes.
    pub(super) fn qc(&self, testnet: &Testnet<impl Keys>, label: Label) -> Option<Qc> {
        let known = self.labelled(label).filter(|known| known.certified)?;
        let signers = if label.round == 0 {
            testnet.bounds.everyone()
        } else {
            known.voters | testnet.byzantine()
        };
        Some(testnet.qc(&known.block, signers))
    }

    /// A TC of the honest timeouts that `counts` picks, and of Byzantine ones that claim nothing.
    pub(super) fn tc(
        &self,
        testnet: &Testnet<impl Keys>,
        round: u32,
        counts: impl Fn(&Claim) -> bool,
    ) -> Option<Tc> {
        let honest = self
            .claims
            .get(&(round, testnet.chain.epoch))
            .into_iter()
            .flatten()
            .copied()
            .filter(|(_, claim)| counts(claim));
        let claims: Vec<_> =
            honest.chain(testnet.byzantine().iter().map(|node| (node, Claim::NONE))).collect();
        testnet.is_quorum(claims.iter().map(|(node, _)| *node).collect()).then(|| {
            let timeouts =
                claims.into_iter().map(|(node, claim)| testnet.timeout(node, round, claim));
            let mut votes: Vec<_> =
                timeouts.map(|one| (one.voter, one.claim, one.signature)).collect();
            votes.sort_by_key(|(name, ..)| *name);
            Tc { round: testnet.absolute(round), bound: !testnet.rules.unbound_timeouts, votes }
        })
    }

    /// The TC of this round that a block with this QC can carry.
    pub(super) fn usable_tc(
        &self,
        testnet: &Testnet<impl Keys>,
        round: u32,
        qc: Claim,
    ) -> Option<Tc> {
        self.tc(testnet, round, |claim| {
            claim.round < qc.round
                || claim.round == qc.round && [qc.block, BlockId::ZERO].contains(&claim.block)
        })
    }

    /// The highest final block, and any that conflicts with it.
    pub(super) fn finals(&self) -> Vec<String> {
        names::all([self.last_final].into_iter().chain(self.conflicting))
    }

    /// The newest blocks, for a report.
    pub(super) fn tree(&self) -> Vec<checker::Block> {
        let shown: Vec<_> = self.newest().take(SHOWN).collect();
        let oldest = shown.last().map(|known| known.label);
        let tips = [self.last_final].into_iter().chain(self.conflicting);
        let branch = |tip| {
            self.ancestry(self.labels[&tip])
                .map(|known| known.label)
                .take_while(|label| Some(*label) >= oldest)
        };
        let finals: Vec<_> = tips.flat_map(branch).collect();
        let block = |known: &Known| checker::Block {
            name: known.label.to_string(),
            parent: self.get(known.block.header().previous).map(|parent| parent.label.to_string()),
            standing: match known.certified {
                _ if finals.contains(&known.label) => Standing::Final,
                true => Standing::Certified,
                false => Standing::Proposed,
            },
        };
        shown.into_iter().rev().map(block).collect()
    }

    pub(super) fn explain_conflict(&self) -> Option<String> {
        Some(format!(
            "{} and {} are both final, and neither extends the other.",
            self.last_final, self.conflicting?
        ))
    }

    pub(super) fn explain_two_qcs(&self) -> Option<String> {
        Some(format!("Round {} has two certified blocks.", self.certified_twice?))
    }

    /// "b4 on b2, with its QC and a TC for round 3".
    pub(super) fn describe(&self, testnet: &Testnet<impl Keys>, block: &Block) -> String {
        let label = |id| self.name(id);
        let header = block.header();
        let qc = match header.qc() {
            None => "no QC".into(),
            Some(qc) if qc.block == header.previous => "its QC".into(),
            Some(qc) => format!("the QC of {}", label(qc.block)),
        };
        let tc: String = header
            .tcs()
            .map(|tc| format!(" and a TC for round {}", testnet.relative(tc.round)))
            .collect();
        let own = self.get(block.id()).map_or("a block".into(), |known| known.label.to_string());
        let mark = if header.is_quiet() { ", as a quiet child" } else { "" };
        let closes = if header.next_set().is_some() { ", naming the next set" } else { "" };
        let opens = if header.epoch() == Some(header.previous) { ", in a new epoch" } else { "" };
        format!("{own} on {}, with {qc}{tc}{mark}{opens}{closes}", label(header.previous))
    }
}
