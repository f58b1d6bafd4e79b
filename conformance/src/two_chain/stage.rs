//! One node among scripted peers. Each step says what the rules demand of it, and no vector is
//! made if the reference node does otherwise.

use std::{collections::BTreeSet, sync::Arc};

use quorate_adapter::two_chain::{Input, Output, Verdict};
use quorate_core::{
    Millis, RuleSet,
    bytes::Bytes,
    two_chain::{Block, BlockId, Claim, Extension, Message, PayloadRoot, Qc, Rules},
};
use quorate_spec::Node;

use super::{
    Case, Forge, Plan,
    tape::{MARGIN_MS, Tape},
};
use crate::parts::variants;

/// The connection on which the peers' messages come.
pub(crate) const PEER: u32 = 7;

/// A boundary case.
pub(crate) struct Scene {
    pub(crate) id: &'static str,
    pub(crate) purpose: &'static str,
    /// The validator under test. Node r mod 4 leads round r.
    pub(crate) subject: Option<Node>,
    /// It rests on a choice of the project even without the mends.
    pub(crate) own_choice: bool,
    pub(crate) chain: fn(Forge) -> Forge,
    pub(crate) play: fn(&mut Stage),
}

impl Scene {
    pub(crate) const fn new(id: &'static str, purpose: &'static str, play: fn(&mut Stage)) -> Self {
        Self { id, purpose, subject: Some(0), own_choice: false, chain: |forge| forge, play }
    }

    pub(crate) const fn of(self, subject: Node) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub(crate) const fn on(self, chain: fn(Forge) -> Forge) -> Self {
        Self { chain, ..self }
    }

    pub(crate) const fn own_choice(self) -> Self {
        Self { own_choice: true, ..self }
    }
}

/// Stalls are long enough with an unstick gap of five rounds.
pub(crate) fn short_gap(forge: Forge) -> Forge {
    forge.with_chain(|chain| chain.unstick_seconds = 5)
}

pub(crate) fn cases(plan: &Plan, scenes: &[Scene]) -> Vec<Case> {
    let part = |scene: &Scene, rules| {
        let forge = (scene.chain)(Forge::new(plan.keys, rules));
        let tape = Tape::new(forge.clone(), scene.subject, plan.profile.prefix);
        let common = Arc::clone(&forge.common);
        let mut stage = Stage { tape, forge, rules, common, voted: BTreeSet::new(), id: scene.id };
        (scene.play)(&mut stage);
        stage.require(stage.tape.unfixed_from.is_none(), "a QC whose signatures are fixed");
        stage.tape.part(scene.own_choice)
    };
    let under_each = |scene: &Scene| {
        let id = format!("edge/{}", scene.id);
        variants((&id, scene.purpose), &plan.rule_sets, |rules| part(scene, rules))
    };
    scenes.iter().flat_map(under_each).collect()
}

/// Rounds count from the common block.
pub(crate) struct Stage {
    pub(crate) tape: Tape,
    pub(crate) forge: Forge,
    pub(crate) rules: Rules,
    pub(crate) common: Arc<Block>,
    voted: BTreeSet<BlockId>,
    id: &'static str,
}

/// What the peers make and send.
impl Stage {
    pub(crate) fn peers(&self) -> Vec<Node> {
        (0..4).filter(|node| *node != self.tape.subject.unwrap_or(0)).collect()
    }

    /// A bare quorum, with the node itself in it if it has voted.
    fn signers(&self, block: &Block) -> Vec<Node> {
        let mut signers = self.peers();
        if self.voted.contains(&block.id()) {
            signers[2] = self.tape.subject.unwrap_or(0);
            signers.sort();
        }
        signers
    }

    pub(crate) fn qc(&self, block: &Block) -> Qc {
        self.forge.qc_by(self.forge.claim(block), &self.signers(block))
    }

    /// A block with its parent's QC.
    pub(crate) fn on(&self, round: u32, parent: &Block) -> Arc<Block> {
        self.forge.carrying(round, parent, Some(self.qc(parent)), None)
    }

    /// The same with a TC, whose votes all claim that QC.
    pub(crate) fn skipping(&self, round: u32, parent: &Block, tc: u32) -> Arc<Block> {
        let claims: Vec<_> =
            self.peers().into_iter().map(|node| (node, self.forge.claim(parent))).collect();
        self.forge.carrying(
            round,
            parent,
            Some(self.qc(parent)),
            Some(self.forge.tc_by(tc, &claims)),
        )
    }

    pub(crate) fn quiet_child(&self, round: u32, parent: &Block) -> Arc<Block> {
        self.forge
            .edited(&self.on(round, parent), |header| header.extensions.push(Extension::Quiet))
    }

    /// The first block is certified, and TCs follow up to round 13. With `quiet_child` that is just
    /// enough for the slow pace.
    pub(crate) fn slow_down(&mut self) -> Arc<Block> {
        let first = self.first();
        self.certify(&first);
        for round in 3..=13 {
            let (peers, claim) = (self.peers(), self.forge.claim(&first));
            self.at(round).show_timeouts(&peers, round - 1, claim).covers(&[]);
        }
        first
    }

    /// The next round's block with a late QC.
    pub(crate) fn late_child(&self, parent: &Block) -> Arc<Block> {
        let round = self.forge.round_of(parent) + 1;
        self.forge.carrying(round, parent, parent.header().qc().cloned(), None)
    }

    pub(crate) fn time(&self, round: u32, ms: Millis) -> Millis {
        self.forge.start_of(round) + ms + MARGIN_MS
    }

    pub(crate) fn at(&mut self, round: u32) -> &mut Self {
        self.tape.advance_to(self.time(round, 0));
        self
    }

    /// Just before the round's late point, or just after it.
    pub(crate) fn near_late_point(&mut self, round: u32, past: bool) -> &mut Self {
        self.tape.advance_to(self.time(round, if past { 400 } else { 400 - 2 * MARGIN_MS }));
        self
    }

    pub(crate) fn hear(&mut self, message: Message) -> &mut Self {
        self.tape.hear(PEER, &message);
        self
    }

    pub(crate) fn show(&mut self, block: &Arc<Block>) -> &mut Self {
        self.hear(Message::Blocks(vec![Arc::clone(block)]))
    }

    pub(crate) fn show_qc(&mut self, block: &Block) -> &mut Self {
        self.hear(Message::Qc(self.qc(block)))
    }

    pub(crate) fn show_votes(&mut self, voters: &[Node], block: &Block) -> &mut Self {
        for voter in voters {
            self.hear(Message::Vote(self.forge.vote_for(*voter, self.forge.claim(block))));
        }
        self
    }

    /// Just enough votes for a QC.
    pub(crate) fn certify(&mut self, block: &Block) -> &mut Self {
        let mut voters = self.signers(block);
        voters.retain(|voter| Some(*voter) != self.tape.subject);
        self.show_votes(&voters, block)
    }

    pub(crate) fn show_timeouts(
        &mut self,
        signers: &[Node],
        round: u32,
        claim: Claim,
    ) -> &mut Self {
        for signer in signers {
            self.hear(Message::Timeout(self.forge.timeout(*signer, round, claim)));
        }
        self
    }

    pub(crate) fn give(&mut self, input: Input) -> &mut Self {
        self.tape.give(input);
        self
    }

    pub(crate) fn restart(&mut self) -> &mut Self {
        self.tape.restart(None, false);
        self
    }

    /// From now on the host has a payload.
    pub(crate) fn supply(&mut self) -> &mut Self {
        self.give(Input::Payload {
            root: Some(PayloadRoot([0x77; 20])),
            bytes: Bytes(b"payload".into()),
        })
    }

    pub(crate) fn judge(&mut self, block: &Block, verdict: Verdict) -> &mut Self {
        self.give(Input::Approval { block: block.id(), verdict })
    }

    /// The leader of the next round extends the parent, and the node votes for that block.
    pub(crate) fn extend(&mut self, parent: &Block) -> Arc<Block> {
        let round = self.forge.round_of(parent) + 1;
        let (block, signs) = (self.on(round, parent), self.tape.subject.is_some());
        self.at(round).show(&block).votes(&block, signs).covers(&[]);
        block
    }

    pub(crate) fn first(&mut self) -> Arc<Block> {
        self.extend(&Arc::clone(&self.common))
    }
}

/// What the node must have done in the step that is open. `covers` ends the step.
impl Stage {
    /// The demands are written for the presets. Other switches give whatever the node does.
    #[track_caller]
    pub(crate) fn require(&self, holds: bool, what: &str) {
        if let Some((name, _)) = Rules::PRESETS.iter().find(|(_, rules)| *rules == self.rules) {
            assert!(holds, "{} under {name} needs {what}: {:?}", self.id, self.tape.outputs());
        }
    }

    /// Each with the round of the node's clock, and its addressee.
    pub(crate) fn sent(&self) -> Vec<(u32, Option<u32>, Message)> {
        let sent = |output: &Output| match output {
            Output::Send { round, to, .. } => {
                Some((self.forge.relative(*round), *to, self.tape.message(output)?))
            }
            _ => None,
        };
        self.tape.outputs().iter().filter_map(sent).collect()
    }

    /// The rounds in which it sends such a message to that addressee.
    #[track_caller]
    pub(crate) fn sends(
        &mut self,
        to: Option<u32>,
        rounds: &[u32],
        wanted: impl Fn(&Message) -> bool,
    ) -> &mut Self {
        let sent =
            self.sent().into_iter().filter(|(_, whom, message)| *whom == to && wanted(message));
        self.require(sent.map(|(round, ..)| round).eq(rounds.iter().copied()), "these messages");
        self
    }

    /// Whether it votes for the block for the first time.
    #[track_caller]
    pub(crate) fn votes(&mut self, block: &Block, expected: bool) -> &mut Self {
        let is_vote = |(.., message): &(_, _, Message)| matches!(message, Message::Vote(vote) if vote.block == block.id());
        let votes = self.sent().iter().any(is_vote) && self.voted.insert(block.id());
        self.require(votes == expected, if expected { "a vote" } else { "no vote" });
        self
    }

    /// Each timeout's round, and the round that it claims.
    fn timeouts(&self) -> Vec<(u32, u32)> {
        let rounds = |(_, _, message)| match message {
            Message::Timeout(one) => {
                Some((self.forge.relative(one.round), self.forge.relative(one.claim.round)))
            }
            _ => None,
        };
        self.sent().into_iter().filter_map(rounds).collect()
    }

    #[track_caller]
    pub(crate) fn times_out(&mut self, rounds: impl IntoIterator<Item = u32>) -> &mut Self {
        self.require(
            self.timeouts().into_iter().map(|(round, _)| round).eq(rounds),
            "these timeouts",
        );
        self
    }

    #[track_caller]
    pub(crate) fn claims(&mut self, round: u32, claim: u32) -> &mut Self {
        self.require(self.timeouts().contains(&(round, claim)), "this claim");
        self
    }

    /// If `expected`, it builds on that parent with that block's QC and that round's TC.
    #[track_caller]
    pub(crate) fn builds(
        &mut self,
        expected: bool,
        parent: &Block,
        qc: Option<&Block>,
        tc: Option<u32>,
    ) -> &mut Self {
        let shape = |(_, to, message): (_, Option<u32>, _)| {
            let (None, Message::Blocks(blocks)) = (to, message) else { return None };
            let header = blocks[0].header();
            let tc = header.tcs().next().map(|tc| self.forge.relative(tc.round));
            Some((header.previous, header.qc().map(|qc| qc.block), tc))
        };
        let wanted = expected.then_some((parent.id(), qc.map(Block::id), tc));
        self.require(self.sent().into_iter().filter_map(shape).eq(wanted), "this block, or none");
        self
    }

    #[track_caller]
    pub(crate) fn finalises(&mut self, expected: bool, blocks: &[&Block]) -> &mut Self {
        let finals =
            self.tape.outputs().iter().filter(|output| matches!(output, Output::Final { .. }));
        let wanted = Output::Final { blocks: blocks.iter().map(|block| block.id()).collect() };
        self.require(finals.eq(expected.then_some(&wanted)), "these final blocks, or none");
        self
    }

    pub(crate) fn covers(&mut self, rules: &[u8]) {
        self.tape.end_step(rules);
    }
}
