//! The rules for the user, as courier.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    Answer, Block, Form, Height, NO_TIME, Section, Session, Tally, Time, Turn, Vote, tally::Sight,
};
use crate::Node;

/// An honest courier.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Courier {
    /// By originator.
    pub tips: BTreeMap<Node, Section>,
    /// Its votes.
    pub tally: Tally,
    /// `last_propagated`, by recipient and, with `spread_votes`, originator.
    pub propagated: BTreeMap<(Node, Option<Node>), Height>,
    /// HS-32: whose tip each recipient was last sent in a turn.
    pub rotation: BTreeMap<Node, Node>,
}

/// Why a response's section is not cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Dropped {
    BadFraming,
    BadSignature,
    Stranger,
    BadTime,
    ProofInvalid,
}

impl Session {
    /// HS-21, `Admits`.
    pub fn admit(&self, now: Time, section: Section) -> Result<Node, Dropped> {
        match section.originator.filter(|_| section.signed) {
            _ if matches!(section.form, Form::Oversized | Form::StrayProof) => {
                Err(Dropped::BadFraming)
            }
            None => Err(Dropped::BadSignature),
            _ if !self.attested(section) => Err(Dropped::Stranger),
            _ if self.implausible(now + self.skew, section.time) => Err(Dropped::BadTime),
            _ if section.form == Form::FalseProof => Err(Dropped::ProofInvalid),
            Some(originator) => Ok(originator),
        }
    }
}

impl Courier {
    /// HS-22, `Usable`: the tips that are fresh, and stay so for `margin`, from the highest.
    fn usable(&self, session: &Session, now: Time, margin: Time) -> Vec<Section> {
        let is_fresh = |tip: &Section| {
            !session.implausible(now + session.skew, tip.time)
                && (tip.time == NO_TIME || !session.expired(now + margin, tip.time))
        };
        let fresh = || self.tips.values().copied().filter(is_fresh);
        let is_vouched = |tip: &Section| {
            let as_high = || fresh().filter(|other| other.block.height >= tip.block.height);
            !session.rules.vouched_tip
                || as_high().nth(session.tolerated()).is_some()
                || as_high().any(|other| other.form == Form::Strong)
        };
        let mut usable: Vec<_> = fresh().filter(is_vouched).collect();
        usable.sort_by_key(|tip| Reverse(tip.block.height));
        usable
    }

    /// HS-22, `Observed`.
    pub fn observed(&self, session: &Session, now: Time) -> Option<Height> {
        self.usable(session, now, 0).first().map(|tip| tip.block.height)
    }

    /// HS-34, `Carriable`.
    pub fn carriable(&self, session: &Session, now: Time) -> Vec<Section> {
        let margin = if session.rules.carry_margin { session.delay + session.skew } else { 0 };
        self.usable(session, now, margin)
    }

    fn sight<'a>(&self, session: &'a Session, now: Time) -> Sight<'a> {
        let tip = self.observed(session, now);
        Sight { session, now, tip: tip.unwrap_or(0), live: tip.is_some(), matched: false }
    }

    /// The highest block that it would call confirmed.
    pub fn confirmed(&self, session: &Session, now: Time) -> Option<Block> {
        self.tally.confirmed(self.sight(session, now))
    }

    /// HS-23.
    pub fn ask(&mut self, session: &Session, now: Time, height: Height) -> Answer {
        self.tally.ask(self.sight(session, now), height)
    }

    /// HS-29, `Evidence`.
    pub fn evidence(&self, claim: Section) -> Option<Section> {
        let tip = self.tips.get(&claim.originator?).copied();
        tip.filter(|tip| tip.block.height == claim.block.height)
    }

    /// HS-21, `Ingested`.
    pub fn ingest(&mut self, session: &Session, now: Time, tip: Section) -> Result<(), Dropped> {
        if session.rules.as_built_pipeline && matches!(tip.form, Form::Strong | Form::FalseProof) {
            return Ok(());
        }
        let originator = session.admit(now, tip)?;
        if tip.form == Form::Strong {
            self.tally.proven = self.tally.proven.max(tip.block.height);
        }
        let rank = |one: &Section| (one.block.height, session.rules.newest_tip.then_some(one.time));
        let held = self.tips.get(&originator).copied();
        let held = held.filter(|held| !session.implausible(now + session.skew, held.time));
        if held.is_none_or(|held| rank(&held) <= rank(&tip)) {
            let keeps_proof = session.rules.newest_tip
                && held.is_some_and(|held| (held.form, held.block) == (Form::Strong, tip.block));
            self.tips.insert(originator, if keeps_proof { tip.in_form(Form::Strong) } else { tip });
        }
        if originator < session.hosts {
            let sight = self.sight(session, now);
            let vote = Vote { block: tip.block, time: session.vote_time(now, tip) };
            self.tally.prune(sight);
            self.tally.record(sight, originator, vote);
        }
        Ok(())
    }

    fn mark_of(session: &Session, to: Node, tip: Section) -> (Node, Option<Node>) {
        (to, tip.originator.filter(|_| session.rules.spread_votes))
    }

    /// HS-32 and HS-33, `Choice`: the tip that a request to that host carries.
    pub fn choice(&self, session: &Session, now: Time, turn: Turn, to: Node) -> Option<Section> {
        let spread = session.rules.spread_votes;
        let is_news = |tip: &Section| {
            let sent = self.propagated.get(&Self::mark_of(session, to, *tip));
            tip.block.height > sent.copied().unwrap_or(0) && !(spread && tip.originator == Some(to))
        };
        let last = self.rotation.get(&to).copied();
        let mut tips = self.carriable(session, now).into_iter();
        match turn {
            Turn::StrongOnly => tips.find(|tip| tip.form == Form::Strong),
            Turn::Outside if spread => tips.find(is_news),
            Turn::Outside => tips.next().filter(is_news),
            _ if spread => tips.min_by_key(|tip| (tip.originator <= last, tip.originator)),
            _ => tips.next(),
        }
    }

    /// HS-34, `Carried`: the section of a request to that host.
    pub fn send(&mut self, session: &Session, now: Time, turn: Turn, to: Node) -> Option<Section> {
        let tip = self.choice(session, now, turn, to)?;
        if session.rules.spread_votes && matches!(turn, Turn::Periodic | Turn::Forced) {
            self.rotation.insert(to, tip.originator?);
        }
        let is_apart =
            |theirs: &Section| theirs.block.height.abs_diff(tip.block.height) > session.band;
        let with_proof = turn == Turn::StrongOnly || self.tips.get(&to).is_some_and(is_apart);
        let form = if with_proof { tip.form } else { Form::Anchor };
        Some(Section { form, signed: session.rules.signed_votes, ..tip })
    }

    /// HS-33, `Delivered`: that host has served a request with this section.
    pub fn delivered(&mut self, session: &Session, to: Node, sent: Section) {
        let mark = self.propagated.entry(Self::mark_of(session, to, sent)).or_default();
        *mark = sent.block.height.max(*mark);
    }
}
