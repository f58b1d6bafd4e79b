//! What honest parties have signed, confirmed and disputed, and the properties that this breaks.

use std::collections::{BTreeMap, BTreeSet};

use quorate_checker::Facts;
use quorate_core::height_sync::Evidence;
use quorate_spec::{
    Node,
    height_sync::{
        Block, Class, Form, Height, History, Section, Session, Time, Verdict, property::*,
    },
    names,
};

use super::{Fixture, Reaction};

/// At each height, whether the block is false, and who has confirmed it. `None` is the main chain.
pub(super) type Confirmations = Facts<Height, bool, Option<Node>>;

/// A confirmed block, and the main chain's at its height.
pub(super) fn facts(party: Node, block: Block) -> [(Height, bool, Option<Node>); 2] {
    [(block.height, block.fake, Some(party)), (block.height, false, None)]
}

#[derive(Default)]
pub(super) struct Judge {
    pub(super) history: History,
    /// What honest hosts have signed, in order and as a set.
    pub(super) signed: Vec<Section>,
    pub(super) genuine: BTreeSet<Section>,
    /// What each honest party last held as confirmed.
    pub(super) confirmed: BTreeMap<Node, Block>,
    pub(super) confirmations: u64,
    disputes: Vec<Section>,
    facts: Confirmations,
    /// The properties that are broken, each with what is wrong, apart from those of the history.
    misled: BTreeMap<&'static str, String>,
}

impl Judge {
    pub(super) fn convict(&mut self, property: &'static str, why: String) {
        self.misled.entry(property).or_insert(why);
    }

    /// Takes note of what an honest host did about a claim. No honest clock was behind `now`.
    pub(super) fn heed(
        &mut self,
        fixture: &Fixture,
        now: Time,
        claim: Option<Section>,
        reaction: &Reaction,
    ) {
        if let Some(response) = &reaction.response {
            let now_ms = fixture.millis(now).cast_unsigned();
            let signed = fixture.section(now_ms, response).in_form(Form::Anchor);
            self.history.note_signature(&fixture.session, now, signed);
            self.signed.push(signed);
            self.genuine.insert(signed);
        }
        if let (Some(Class::DisputeOriginator), Some(claim)) = (reaction.class, claim) {
            self.history.note_verdict(&fixture.session, claim, Verdict::Originator);
        }
        self.disputes.extend(&reaction.disputes);
    }

    /// Takes note of what an honest party holds as confirmed. Returns it if it is news.
    pub(super) fn inspect(
        &mut self,
        session: &Session,
        party: Node,
        held: Option<Block>,
    ) -> Option<Block> {
        let Some(block) = held else { return self.confirmed.remove(&party).and(None) };
        (self.confirmed.insert(party, block) != held).then_some(())?;
        self.confirmations += 1;
        for (height, is_false, by) in facts(party, block) {
            self.facts.add(height, is_false, by);
        }
        for property in [REAL_QUORUM, FRESH_QUORUM] {
            if !self.history.allows(session, property, block) {
                let why = self.history.explain_confirmed(property, &name(session, party), block);
                self.convict(property, why);
            }
        }
        Some(block)
    }

    /// Settles the open disputes, and counts them. An honest courier `shows` what it holds. A
    /// Byzantine one shows what the host that it named really signed at that height.
    pub(super) fn settle(
        &mut self,
        fixture: &Fixture,
        shows: Option<&dyn Fn(Section) -> Option<Evidence>>,
    ) -> usize {
        let disputes = std::mem::take(&mut self.disputes);
        for &claim in &disputes {
            let is_namesake = |one: &&Section| {
                (one.originator, one.block.height) == (claim.originator, claim.block.height)
            };
            let evidence = match shows {
                Some(shows) => shows(claim),
                None => self.signed.iter().rfind(is_namesake).map(|&shown| fixture.evidence(shown)),
            };
            let verdict = fixture.judge(claim, evidence.as_ref(), true);
            self.history.note_verdict(&fixture.session, claim, verdict);
            self.history.courier_blamed |= verdict == Verdict::Carrier && shows.is_some();
        }
        disputes.len()
    }

    /// What is wrong, if a safety property of the spec is broken.
    pub(super) fn explain(&self, session: &Session, property: &str) -> Option<String> {
        match (property, self.facts.conflict()) {
            (AGREEMENT, Some((&height, [_, (fake, Some(party))]))) => {
                let (party, block) = (name(session, *party), Block { height, fake: *fake });
                Some(self.history.explain_confirmed(AGREEMENT, &party, block))
            }
            _ if !self.history.is_clean(property) => Some(self.history.explain(property)),
            _ => self.misled.get(property).cloned(),
        }
    }
}

/// At the start of a sentence.
pub(super) fn name(session: &Session, party: Node) -> String {
    if party < session.hosts { names::node(party) } else { "The courier".into() }
}
