//! The adversary's moves. Each parent and each round is chosen at or beside a boundary that the
//! victim's own signatures have set.

use std::sync::Arc;

use quorate_adapter::two_chain::{Input, Verdict};
use quorate_core::{
    bytes::Bytes,
    two_chain::{
        Block, BlockId, Claim, Equivocation, Extension, Header, Message, PayloadRoot, SignedVote,
        Statement, Tc, Timeout, Vote,
    },
};
use quorate_harness::two_chain::name;
use quorate_spec::{Node, timeouts::guards::beats};

use super::{
    super::forge::{made_up_id, respell, spoil},
    super::keyring::{FORGERIES, Forgery},
    Adversary, View,
};
use crate::fuzz::arena::Dice;

/// What a block carries.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Direct,
    /// With a TC of this round.
    Skipping(u32),
    Late,
    Bare,
    Quiet,
}

/// One move in the making. Rounds are the chain's own.
pub(super) struct Aim<'a> {
    pub(super) adversary: &'a mut Adversary,
    pub(super) victim: Node,
    pub(super) round: u32,
    pub(super) dice: &'a mut Dice,
    pub(super) inputs: Vec<Input>,
}

impl Aim<'_> {
    fn view(&mut self) -> &mut View {
        self.adversary.view(self.victim)
    }

    fn claim(&self, block: &Block) -> Claim {
        self.adversary.keyring.forge.claim(block)
    }

    fn leader(&self, round: u32) -> Node {
        let forge = &self.adversary.keyring.forge;
        forge.node(forge.chain.leader(round))
    }

    fn can_lead(&self, round: u32) -> bool {
        self.adversary.keyring.byzantine.contains(self.leader(round))
    }

    fn send(&mut self, message: Message) {
        let ((message_type, body), from) =
            (message.encode(), self.adversary.keyring.byzantine.iter().next());
        self.inputs.push(Input::Message {
            from: from.map_or(u32::MAX, u32::from),
            message_type,
            bytes: Bytes(body),
        });
    }

    pub(super) fn make(&mut self) {
        let (round, mood) = (self.round, self.adversary.mood);
        let is_first = std::mem::replace(&mut self.view().attacked_in, round) != round;
        let [(beat, _), _] = beats(self.adversary.keyring.forge.bounds.nodes.into());
        if self.adversary.is_slow {
            // TO-19: quorums without finality bring the slow pace, in which alone a quiet child counts.
            match (round % beat, is_first) {
                (0, _) if !self.can_lead(round) => {}
                (0, _) if self.dice.percent(60) => self.follow(),
                (0, _) => self.offer(),
                // TO-21: a node that holds a QC of the beat stays quiet.
                (1, true) if self.dice.percent(60) => {
                    let View { voted, last_final, .. } = self.view().clone();
                    let last =
                        Arc::clone(&self.adversary.blocks[voted.last().unwrap_or(&last_final)]);
                    self.certify(self.claim(&last), None);
                }
                (_, true) => self.time_out(None),
                _ => {}
            }
            return;
        }
        match self.dice.below(100) {
            0..4 => self.answer_late(),
            4..24 => self.certify_any(),
            draw if draw < 32 || !self.can_lead(round) && draw < 70 => {
                let forgery = self.forgery();
                self.time_out(forgery);
            }
            _ if !self.can_lead(round) => self.certify_any(),
            _ if self.dice.percent(mood.kindness) => self.follow(),
            _ => self.offer(),
        }
    }

    fn forgery(&mut self) -> Option<Forgery> {
        self.dice.percent(self.adversary.mood.forgery).then(|| self.dice.pick(&FORGERIES))
    }

    /// The victim's last vote, its lock, its last final block, their parents, or any recent block.
    fn landmark(&mut self) -> Arc<Block> {
        let View { voted, lock, last_final, .. } = self.view().clone();
        let id = match self.dice.below(6) {
            0..3 => self.dice.recent(&voted),
            3 => Some(lock.block),
            4 => Some(last_final),
            _ => self.dice.recent(&self.adversary.order),
        };
        let steps = self.dice.pick(&[0, 0, 0, 1, 1, 2]);
        let ancestry = self.adversary.ancestry(id.unwrap_or(last_final));
        let open =
            ancestry.take(steps + 1).take_while(|one| one.id().height() >= last_final.height());
        Arc::clone(open.last().unwrap_or(&self.adversary.blocks[&last_final]))
    }

    /// What an honest leader would build.
    fn follow(&mut self) {
        let (View { voted, last_final, .. }, round) = (self.view().clone(), self.round);
        let earlier = voted.iter().rev().map(|id| &self.adversary.blocks[id]);
        let mut open = earlier.filter(|one| one.id().height() > last_final.height());
        let parent = open.find(|one| self.claim(one).round < round);
        let parent = Arc::clone(parent.unwrap_or(&self.adversary.blocks[&last_final]));
        let form = match round.saturating_sub(self.claim(&parent).round) {
            0 | 1 => Form::Direct,
            _ if self.adversary.is_slow && self.dice.percent(65) => Form::Quiet,
            _ => Form::Skipping(round - 1),
        };
        let block = self.child(&parent, round, form, false);
        self.show(&[block]);
    }

    /// A branch of up to four blocks, of which any may be flawed.
    fn offer(&mut self) {
        let (View { signed, lock, .. }, now) = (self.view().clone(), self.round);
        let gap = self.adversary.keyring.forge.chain.unstick_seconds;
        let round =
            self.dice.pick(&[now, now, now, now, now, now, now - 1, now + 1, signed.max(now - 3)]);
        let (mut branch, is_bare) =
            (vec![self.landmark()], self.dice.percent(self.adversary.mood.bareness));
        for _ in 0..self.dice.pick(if is_bare { &[0, 1, 2, 3, 3] } else { &[0, 0, 0, 1, 2] }) {
            let parent = Arc::clone(&branch[branch.len() - 1]);
            let since = self.claim(&parent).round;
            let (first, form) = match is_bare {
                true => (since + gap, Form::Bare),
                false => (
                    self.dice.pick(&[since + 1, round - 2, round - 1]).max(since + 1),
                    Form::Direct,
                ),
            };
            let room = round.saturating_sub(if is_bare { gap - 1 } else { 0 });
            if let Some(between) = (first..room).find(|round| self.can_lead(*round)) {
                let is_flawed = self.dice.percent(self.adversary.mood.forgery / 4);
                branch.push(self.child(&parent, between, form, is_flawed));
            }
        }
        let parent = Arc::clone(&branch[branch.len() - 1]);
        let (qc, lock) = (self.claim(&parent).round, lock.round.max(now.saturating_sub(20)));
        let form = match self.dice.below(10) {
            _ if is_bare => Form::Bare,
            0..6 if self.adversary.is_slow => Form::Quiet,
            0 => self.dice.pick(&[Form::Quiet, Form::Late]),
            1 | 2 if qc + 1 == round => Form::Late,
            1..4 => Form::Direct,
            _ => Form::Skipping(self.dice.pick(&[
                round - 1,
                round - 1,
                round,
                lock - 1,
                lock,
                lock,
                lock + 1,
                qc,
                qc + 1,
            ])),
        };
        let is_flawed = self.dice.percent(self.adversary.mood.forgery);
        branch.push(self.child(&parent, round, form, is_flawed));
        if self.dice.percent(10) {
            let block = self.dice.pick(&branch[1..]).id();
            self.view().unanswered.push(block);
            self.inputs.push(Input::Approval {
                block,
                verdict: self.dice.pick(&[Verdict::Reject, Verdict::Hold]),
            });
        }
        self.show(&branch[1..]);
    }

    fn answer_late(&mut self) {
        if let Some(block) = self.view().unanswered.pop() {
            self.inputs.push(Input::Approval {
                block,
                verdict: self.dice.pick(&[Verdict::Approve, Verdict::Reject]),
            });
        }
    }

    fn child(&mut self, parent: &Block, round: u32, form: Form, is_flawed: bool) -> Arc<Block> {
        let (direct, has_tc) = (self.claim(parent), matches!(form, Form::Skipping(_)));
        // The first 20 flaws are in the certificates, and the others in the rest of the header.
        let flaw = is_flawed.then(|| self.dice.below(32));
        let mut claim =
            parent.header().qc().filter(|_| form == Form::Late).map_or(direct, |qc| qc.claim());
        match flaw {
            Some(0) => claim.round = self.dice.pick(&[claim.round - 1, claim.round + 1, round - 1]),
            Some(1) => claim.block = made_up_id(claim.block.height()),
            Some(2) => claim = self.landmark_claim(),
            _ => {}
        }
        let forged_qc = flaw.filter(|flaw| (3..if has_tc { 6 } else { 20 }).contains(flaw));
        let forgery = forged_qc.map(|_| self.dice.pick(&FORGERIES));
        let mut qc = self.adversary.keyring.qc(self.victim, claim, forgery, self.dice);
        qc.height += u32::from(flaw == Some(20));
        let mut extensions = Vec::from_iter((form != Form::Bare).then_some(Extension::Qc(qc)));
        let bound = !self.adversary.keyring.forge.rules.unbound_timeouts;
        if let Form::Skipping(of) = form {
            let is_flawed = flaw.is_some_and(|flaw| (6..20).contains(&flaw));
            extensions.push(self.tc(of, claim, bound != (flaw == Some(21)), is_flawed));
        }
        match flaw {
            Some(22 | 23) => extensions.push(self.tc(round - 1, claim, bound != has_tc, false)),
            Some(24) => extensions.push(Extension::Quiet),
            Some(25..28) => extensions.push(self.accusation(round, parent)),
            _ => {}
        }
        extensions.extend((form == Form::Quiet).then_some(Extension::Quiet));
        let (keyring, leader) = (&self.adversary.keyring, self.leader(round));
        let usurper = keyring.byzantine.without(leader).iter().next().unwrap_or(leader);
        let producer = if flaw == Some(28) { usurper } else { leader };
        let header = Header {
            previous: parent.id(),
            timestamp: keyring.forge.chain.start_of(round),
            producer: name(producer),
            payload_root: PayloadRoot([self.dice.below(256) as u8; 20]),
            extensions,
        };
        let header = header.normalised();
        let mut signature =
            keyring.sign(if flaw == Some(29) { usurper } else { producer }, header.digest());
        match flaw {
            Some(31) if signature.0.len() == 65 => respell(&mut signature),
            Some(30 | 31) => spoil(&mut signature),
            _ => {}
        }
        let block = Arc::new(Block::new(header, signature, Bytes::default()));
        self.adversary.keep(&block);
        block
    }

    fn landmark_claim(&mut self) -> Claim {
        let block = self.landmark();
        self.claim(&block)
    }

    /// A quorum of timeouts. One of them may claim something else than the others.
    fn timeouts(
        &mut self,
        (round, bound): (u32, bool),
        claims: [Claim; 2],
        counts_victim: bool,
        forgery: Option<Forgery>,
    ) -> Vec<Timeout> {
        let odd = self.dice.pick(&[1, 1, 2]);
        let say = |place| {
            let claim = claims[usize::from(place == odd)];
            Statement::Timeout {
                round,
                bound,
                claim: if bound { claim } else { Claim { block: BlockId::ZERO, ..claim } },
            }
        };
        let signed =
            self.adversary.keyring.quorum((self.victim, counts_victim), say, forgery, self.dice);
        let timeout = |(voter, statement, signature)| match statement {
            Statement::Timeout { round, claim, bound } => {
                Some(Timeout { round, bound, claim, voter, signature })
            }
            Statement::Vote { .. } => None,
        };
        signed.into_iter().filter_map(timeout).collect()
    }

    /// A claim that a TC with this QC may not hold.
    fn objection(&mut self, qc: Claim) -> Claim {
        let rival = Claim { block: made_up_id(qc.block.height()), ..qc };
        let newer = Claim { round: qc.round + 1, ..rival };
        self.dice.pick(&[
            newer,
            newer,
            rival,
            rival,
            Claim { round: 0, ..qc },
            Claim { block: BlockId::ZERO, ..qc },
        ])
    }

    fn tc(&mut self, round: u32, qc: Claim, bound: bool, is_flawed: bool) -> Extension {
        let forgery = (is_flawed && self.dice.percent(55)).then(|| self.dice.pick(&FORGERIES));
        let usual = self.dice.pick(&[qc, qc, Claim::NONE]);
        let odd = if is_flawed && forgery.is_none() { self.objection(qc) } else { usual };
        let timeouts = self.timeouts((round, bound), [usual, odd], false, forgery).into_iter();
        let mut votes: Vec<_> = timeouts.map(|one| (one.voter, one.claim, one.signature)).collect();
        votes.sort_by_key(|(voter, ..)| *voter);
        Extension::Tc(Tc { round, bound, votes })
    }

    /// An equivocation proof, which is false three times in four.
    fn accusation(&mut self, now: u32, parent: &Block) -> Extension {
        let (flaw, voter) = (self.dice.below(4), self.leader(now));
        let round = if flaw == 0 { now } else { now - 1 };
        let other = if flaw == 1 { parent.id() } else { made_up_id(parent.id().height()) };
        let keyring = &self.adversary.keyring;
        let mut votes = [parent.id(), other].map(|block| {
            let signature =
                keyring.sign(voter, Statement::Vote { round, block }.digest(&keyring.forge.chain));
            SignedVote { height: block.height(), block, signature }
        });
        (flaw == 2).then(|| spoil(&mut votes[1].signature));
        Extension::Equivocation(Equivocation { voter: name(voter), round, votes })
    }

    /// Sends a branch, after those of its ancestors that the victim has not been sent since its start.
    pub(super) fn show(&mut self, branch: &[Arc<Block>]) {
        let View { shown, last_final, .. } = self.view().clone();
        let is_due = |one: &&Arc<Block>| {
            !shown.contains(&one.id()) && one.id().height() > last_final.height()
        };
        let earlier = branch.first().map(|first| self.adversary.ancestry(first.header().previous));
        let mut blocks: Vec<_> =
            earlier.into_iter().flatten().take_while(is_due).cloned().collect();
        blocks.reverse();
        blocks.extend_from_slice(branch);
        self.view().shown.extend(blocks.iter().map(|block| block.id()));
        let size = self.dice.pick(&[1, 1, 1, 8]);
        blocks.chunks(size).for_each(|some| self.send(Message::Blocks(some.into())));
    }

    /// The round is always the block's own. No rule says what follows if a quorum has lied about that.
    fn certify_any(&mut self) {
        let (claim, forgery) = (self.landmark_claim(), self.forgery());
        self.certify(claim, forgery);
    }

    /// Votes or a QC for a block, which may make the victim finalise, claim or build.
    fn certify(&mut self, claim: Claim, forgery: Option<Forgery>) {
        let (Claim { round, block }, keyring) = (claim, &self.adversary.keyring);
        if self.dice.percent(40) {
            let qc = keyring.qc(self.victim, claim, forgery, self.dice);
            return self.send(Message::Qc(qc));
        }
        let has_voted = self.view().voted.contains(&block);
        let say = |_| Statement::Vote { round, block };
        let votes =
            self.adversary.keyring.quorum((self.victim, has_voted), say, forgery, self.dice);
        for (voter, _, signature) in votes.into_iter().skip(has_voted.into()) {
            self.send(Message::Vote(Vote {
                height: block.height(),
                block,
                round,
                voter,
                signature,
            }));
        }
    }

    /// Timeouts, of which the victim may make a TC for a block of its own.
    fn time_out(&mut self, forgery: Option<Forgery>) {
        let (View { lock, signed, .. }, now) = (self.view().clone(), self.round);
        let is_plain = self.adversary.is_slow || self.dice.percent(60);
        let round = if self.leader(now + 1) == self.victim && !is_plain { now } else { now - 1 };
        let held = if self.dice.percent(50) { lock } else { self.landmark_claim() };
        let usual = Some(held)
            .filter(|held| held.round < round && self.dice.percent(50))
            .unwrap_or(Claim::NONE);
        let odd = if is_plain || forgery.is_some() { usual } else { self.objection(held) };
        let counts_victim = !self.adversary.is_slow && (signed >= round || round == now);
        let is_other_form = !is_plain && self.dice.percent(10);
        let bound = self.adversary.keyring.forge.rules.unbound_timeouts == is_other_form;
        let timeouts = self.timeouts((round, bound), [usual, odd], counts_victim, forgery);
        timeouts
            .into_iter()
            .skip(counts_victim.into())
            .for_each(|one| self.send(Message::Timeout(one)));
    }
}
