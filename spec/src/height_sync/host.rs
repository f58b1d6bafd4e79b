//! The rules for one host.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{
    Answer, Block, Class, Form, Height, Section, Session, Standing, Tally, Time, Turn, Vote,
    guards, tally::Sight,
};
use crate::Node;

/// An honest host. In a model, its oracle gives it every block up to its tip.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Host {
    /// Its slot.
    pub node: Node,
    /// 0 without one.
    pub tip: Height,
    /// Its oracle cannot be read.
    pub down: bool,
    /// Its oracle has had no new block for too long.
    pub quiet: bool,
    /// The heights for which it holds a light block that its pins accept.
    pub proofs: BTreeSet<Height>,
    /// Its votes.
    pub tally: Tally,
    /// HS-17: the claims above its tip with their vote's time, by block and voter.
    pub waiting: BTreeMap<(Block, Option<Node>), (Section, Time)>,
    /// HS-19: it has yet to answer a request, and will anchor when it does.
    pub owes_first: bool,
}

/// A request, as its host sees it.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// `None` is an Omit.
    pub section: Option<Section>,
    /// What the nonce owes.
    pub turn: Turn,
    /// What it owed before the directive that it brings.
    pub turn_before: Turn,
    /// It has the old force flag, and no directive overrides that.
    pub flagged: bool,
}

/// What comes of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reception {
    /// Its class.
    pub class: Class,
    /// HS-18: an earlier claim that is now found false.
    pub mismatch: Option<Section>,
    /// The response's section.
    pub response: Option<Section>,
    /// A section was due, and the oracle gave none.
    pub missed: bool,
}

impl Request {
    /// One with no directive and no flag.
    pub fn plain(turn: Turn, section: Option<Section>) -> Self {
        Self { section, turn, turn_before: turn, flagged: false }
    }
}

impl Host {
    /// A host that has no tip.
    pub fn new(session: &Session, node: Node) -> Self {
        Self { node, owes_first: session.rules.eager_anchors, ..Self::default() }
    }

    fn sight<'a>(&self, session: &'a Session, now: Time) -> Sight<'a> {
        let as_built = session.rules.as_built_confirmation;
        let live = self.tip > 0 && !self.down && !(as_built && self.quiet);
        Sight { session, now, tip: self.tip, live, matched: guards::matches_votes(session.rules) }
    }

    /// Where it stands for a request in that turn.
    pub fn standing(&self, now: Time, turn: Turn) -> Standing {
        Standing { turn, now, tip: self.tip, proven: self.tally.proven }
    }

    /// The highest block that it would call confirmed.
    pub fn confirmed(&self, session: &Session, now: Time) -> Option<Block> {
        self.tally.confirmed(self.sight(session, now))
    }

    /// HS-23.
    pub fn ask(&mut self, session: &Session, now: Time, height: Height) -> Answer {
        self.tally.ask(self.sight(session, now), height)
    }

    /// HS-17, `Learned`: the oracle answers with this tip. Returns the claims that fail.
    pub fn learn(&mut self, session: &Session, now: Time, tip: Height) -> Vec<Section> {
        self.learn_blocks(session, now, 0..=tip)
    }

    /// The same for an oracle that gives only these blocks. They may all be below the tip.
    pub fn learn_blocks(
        &mut self,
        session: &Session,
        now: Time,
        heights: RangeInclusive<Height>,
    ) -> Vec<Section> {
        let (last, before) = (*heights.end(), self.tip);
        (self.tip, self.down) = (last.max(before), self.down && last < before);
        let sight = self.sight(session, now);
        if last > before {
            self.tally.prune(sight);
        }
        let mut failed = Vec::new();
        let is_due =
            |block: &Block| heights.contains(&block.height) && !session.rules.as_built_pipeline;
        for ((block, voter), (claim, time)) in self.waiting.extract_if(.., |key, _| is_due(&key.0))
        {
            match voter {
                _ if block.fake => failed.push(claim),
                Some(voter) => self.tally.record(sight, voter, Vote { block, time }),
                None => {}
            }
        }
        failed
    }

    /// HS-19: its tip, if it has one to sign.
    pub fn draft(&self, now: Time) -> Option<Section> {
        (self.tip > 0 && !self.down).then(|| Section::anchor(self.node, self.tip, now))
    }

    /// HS-19: a draft that has been signed is the host's own vote.
    pub fn release(&mut self, session: &Session, now: Time, draft: Section) {
        let vote = Vote { block: draft.block, time: session.vote_time(now, draft) };
        self.tally.record(self.sight(session, now), self.node, vote);
    }

    /// HS-19, `Signed`: both at once.
    pub fn sign(&mut self, session: &Session, now: Time) -> Option<Section> {
        self.draft(now).inspect(|draft| self.release(session, now, *draft))
    }

    /// `Received`.
    pub fn receive(&mut self, session: &Session, now: Time, request: Request) -> Reception {
        let reception = self.serve(session, now, request, false);
        reception.response.into_iter().for_each(|draft| self.release(session, now, draft));
        reception
    }

    /// The same with the response left as a draft. If the oracle has `skipped` the claim's height,
    /// the claim waits as one above the tip does.
    pub fn serve(
        &mut self,
        session: &Session,
        now: Time,
        request: Request,
        skipped: bool,
    ) -> Reception {
        let Request { section, turn, turn_before, flagged } = request;
        let as_built = session.rules.as_built_pipeline;
        let mismatch = as_built.then(|| self.settle_as_built()).flatten();
        let at = self.standing(now, if as_built { turn_before } else { turn });
        let as_seen = |claim: Section| match skipped {
            true => Section { block: Block::real(claim.block.height), ..claim },
            false => claim,
        };
        let class = session.classify(at, section.map(as_seen));
        let mut reception = Reception { class, mismatch, response: None, missed: false };
        if !session.is_served(class) {
            return reception;
        }
        match (class, section) {
            (Class::ValidOmit | Class::ValidStale | Class::Invalid(_), _) | (_, None) => {}
            (Class::ValidStrong, Some(Section { block, .. })) => {
                self.tally.proven = self.tally.proven.max(block.height);
                self.keep_proof(session, block.height);
            }
            (_, Some(claim)) => self.weigh(session, now, claim, skipped),
        }
        // HS-20
        let apart = section.is_some_and(|one| one.block.height.abs_diff(self.tip) > session.band);
        let strong =
            !as_built && (apart || turn == Turn::StrongOnly) && self.proofs.contains(&self.tip);
        let eager = std::mem::take(&mut self.owes_first) || flagged && session.rules.eager_anchors;
        if turn != Turn::Outside || eager || strong {
            let form = if strong { Form::Strong } else { Form::Anchor };
            reception.response = self.draft(now).map(|draft| draft.in_form(form));
            reception.missed = reception.response.is_none();
        }
        reception
    }

    /// HS-30.
    pub fn keep_proof(&mut self, session: &Session, height: Height) {
        self.proofs.insert(height);
        if self.proofs.len() > session.proofs {
            self.proofs.pop_first();
        }
    }

    /// HS-18, `SettledAsBuilt`.
    fn settle_as_built(&mut self) -> Option<Section> {
        let reached = self.waiting.first_entry().filter(|only| only.key().0.height <= self.tip)?;
        let (claim, _) = reached.remove();
        (claim.block == Block { height: self.tip, fake: true }).then_some(claim)
    }

    /// HS-16 to HS-18, `Weighed`.
    fn weigh(&mut self, session: &Session, now: Time, claim: Section, skipped: bool) {
        let (block, voter, time) =
            (claim.block, session.voter(claim), session.vote_time(now, claim));
        let known = block.height <= self.tip && !skipped;
        if let Some(voter) = voter
            && (known && !block.fake || !guards::matches_votes(session.rules))
        {
            self.tally.record(self.sight(session, now), voter, Vote { block, time });
        }
        if known || session.rules.as_built_pipeline && block.height <= self.tip {
            return;
        } else if session.rules.as_built_pipeline {
            self.waiting.clear();
        }
        let own: Vec<_> = self.waiting.keys().copied().filter(|key| key.1 == voter).collect();
        let has_room = match (self.waiting.get(&(block, voter)), own.last()) {
            (Some(&(_, held)), _) => held <= time,
            _ if own.len() < session.room => true,
            (_, Some(furthest)) if furthest.0.height > block.height => {
                self.waiting.remove(furthest).is_some()
            }
            _ => false,
        };
        if has_room {
            self.waiting.insert((block, voter), (claim, time));
        }
    }
}
