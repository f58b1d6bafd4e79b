//! A host: it follows the main chain, judges requests, and signs its tip into responses.

use alloc::{string::ToString, vec, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{
    Audit, Block, BlockRef, Cadence, Check, Claim, Class, Classified, ConfigError, Confirmation,
    Crypto, Directive, DirectiveError, Header, Output, Prompt, Row, Section, Setup, Standing,
    Trust, Turn,
    config::stamp,
    confirmation::{Index, View, Vote},
    deferred::{Deferred, Waiting},
    oracle::Oracle,
};
use crate::{Machine, Millis, bytes::Bytes};

/// What height sync needs of a request that the user has signed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// From 1.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub nonce: u64,
    /// `None` is an Omit.
    pub section: Option<Section>,
    /// One that this very nonce brings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directive: Option<Directive>,
    /// The old way to ask for an Anchor.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub force_anchor: bool,
}

/// A response's section that waits for its signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Draft {
    to: Prompt,
    forced: bool,
    section: Section,
}

/// What happens to a host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HostInput {
    /// Send one at the start, and one for each `WakeAt`.
    Tick,
    /// The oracle has a new tip, answers again, or gives a block that was looked up.
    Block(Block),
    /// The oracle cannot give a block that was looked up.
    NoBlock {
        /// As in [`Output::LookUp`].
        height: u64,
    },
    /// The oracle cannot be read.
    FeedDown,
    /// The user's request has come.
    Request(Request),
    /// A directive that came with an earlier nonce, which went to another host.
    Directive {
        /// The nonce that brought it.
        nonce: u64,
        /// What it demands.
        directive: Directive,
    },
    /// The user makes the seed call.
    Seed,
    /// The signature is `None` if signing failed.
    Signed {
        /// As in [`Output::Sign`].
        draft: Draft,
        /// r, s and the recovery id.
        signature: Option<Bytes>,
    },
}

/// One host in one session.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host<C = super::Real> {
    setup: Setup<C>,
    slot: usize,
    cadence: Cadence,
    oracle: Oracle,
    index: Index,
    deferred: Deferred,
    audit: Audit,
    /// With `eager_anchors`, until the first response.
    owes_first: bool,
    deadline: Option<Millis>,
    ready_to_settle: bool,
}

impl<C: Crypto + Clone> Host<C> {
    /// The host with this address.
    pub fn new(setup: Setup<C>, address: &str) -> Result<Self, ConfigError> {
        Ok(Self {
            slot: setup.host(address).ok_or(ConfigError::NotAHost)?,
            cadence: setup.cadence,
            oracle: Oracle::default(),
            index: Index::default(),
            deferred: Deferred::default(),
            audit: Audit::new(setup.config.audit_rows),
            owes_first: setup.rules.eager_anchors,
            deadline: None,
            ready_to_settle: false,
            setup,
        })
    }

    /// HS-23.
    pub fn is_strictly_confirmed(&mut self, now: Millis, height: u64) -> Confirmation {
        self.index.ask(&view(&self.setup, &self.oracle, now), height)
    }

    /// The highest block that is confirmed. Its hash fixes those below it.
    pub fn confirmed_block(&self, now: Millis) -> Option<BlockRef> {
        self.index.highest(&view(&self.setup, &self.oracle, now))
    }

    /// The highest light block that the host has verified.
    pub fn proven(&self) -> Option<&Header> {
        self.index.proven()
    }

    /// HS-30.
    pub fn light_block(&self, height: u64) -> Option<&Bytes> {
        self.oracle.light_block(height)
    }

    /// The user's requests are under [`Audit::USER`], and the responses under the host's address.
    pub fn audit(&self) -> &Audit {
        &self.audit
    }

    /// How many checks wait for the oracle.
    pub fn deferred_checks(&self) -> usize {
        self.deferred.len()
    }

    fn learn(&mut self, now: Millis, block: Block, out: &mut Vec<Output>) {
        let (height, hash, before) = (block.height, block.hash.clone(), self.oracle.height());
        if i64::try_from(height).is_ok_and(|height| height > 0)
            && self.oracle.learn(&self.setup.config, now, block)
        {
            self.index.prune(&view(&self.setup, &self.oracle, now));
        }
        if self.setup.rules.as_built_pipeline {
            return;
        }
        for ((block, voter), waiting) in self.deferred.take(|waiting| waiting == height) {
            if block.hash != hash {
                let result = Classified::new(Class::DeferredFail);
                out.push(Output::Classified { nonce: waiting.nonce, result });
                out.push(Output::Dispute { claim: waiting.section });
            } else if let Some(voter) = voter {
                self.index.record(&view(&self.setup, &self.oracle, now), voter, waiting.vote);
            }
        }
        let skipped = self.deferred.heights().into_iter().filter(|at| before < *at && *at < height);
        out.extend(skipped.map(|height| Output::LookUp { height }));
    }

    /// HS-18: upstream compares its one waiting claim only if the tip is exactly there.
    fn settle_as_built(&mut self, out: &mut Vec<Output>) {
        let tip = self.oracle.height();
        for ((block, _), waiting) in self.deferred.take(|height| height <= tip) {
            if block.height == tip && self.oracle.hash(tip) != Some(&block.hash) {
                out.push(Output::Mismatch { claim: waiting.section });
            }
        }
    }

    fn directed(
        &self,
        nonce: u64,
        directive: Option<&Directive>,
        out: &mut Vec<Output>,
    ) -> Cadence {
        let mut cadence = self.cadence;
        let taken = directive.map(|directive| match self.ready_to_settle {
            true => Err(DirectiveError::SessionEnded),
            false => cadence.force(self.setup.rules, nonce, directive),
        });
        out.extend(taken.and_then(Result::err).map(|reason| Output::DirectiveRefused { reason }));
        cadence
    }

    fn receive(&mut self, now: Millis, request: Request, out: &mut Vec<Output>) {
        let (nonce, section) = (request.nonce, request.section.as_ref());
        let as_built = self.setup.rules.as_built_pipeline;
        if as_built {
            self.settle_as_built(out);
        }
        let directed = self.directed(nonce, request.directive.as_ref(), out);
        let height = section.and_then(|section| u64::try_from(section.height).ok());
        let at = Standing {
            turn: if as_built { self.cadence } else { directed }.turn(nonce),
            now_ms: now,
            tip: self.oracle.height(),
            proven: self.proven().map_or(0, |header| header.block.height),
            local_hash: height.and_then(|height| self.oracle.hash(height)).cloned(),
        };
        let result = self.setup.classify(&at, section);
        self.note(now, directed.turn(nonce), section, &result);
        out.push(Output::Classified { nonce, result: result.clone() });
        self.renew_deadline(now, out);
        if !result.served {
            return;
        }
        self.cadence = directed;
        let claimed = result.claim.as_ref().map(|claim| claim.block.height);
        let proven = result.proven.as_ref().map(|header| header.block.height);
        match (section, result.claim, result.proven) {
            (Some(section), Some(claim), _) => self.weigh(now, nonce, section, claim, out),
            (Some(section), _, Some(header)) if result.class == Class::ValidStrong => {
                let light_block = section.light_block.clone();
                self.oracle.cache(&self.setup.config, header.block.height, light_block);
                self.index.prove(header);
            }
            _ => {}
        }
        self.answer(now, &request, claimed.or(proven), out);
    }

    /// HS-28.
    fn note(&mut self, now: Millis, turn: Turn, section: Option<&Section>, result: &Classified) {
        let omitted = result.class == Class::ValidOmit
            || result.reason == Some(super::Reason::SyncTurnAnchorMissing);
        let owed_from = if self.setup.rules.serve_omit { Turn::Periodic } else { Turn::Forced };
        if omitted && turn >= owed_from {
            let marker = || Row::new(now, false, None, Trust::ForceRequestAnchorMissing);
            self.audit.append(Audit::USER, marker);
        } else if let Some(trust) =
            result.trust.filter(|_| section.and_then(Section::block).is_some())
        {
            let row = || Row { tag: result.tag, ..Row::new(now, false, section, trust) };
            self.audit.append(Audit::USER, row);
        }
    }

    /// HS-16 to HS-18.
    fn weigh(
        &mut self,
        now: Millis,
        nonce: u64,
        section: &Section,
        claim: Claim,
        out: &mut Vec<Output>,
    ) {
        let Claim { block, voter, check } = claim;
        let (rules, tip) = (self.setup.rules, self.oracle.height());
        let vote = Vote::new(&self.setup, now, block.clone(), section.origin_ms);
        if let Some(voter) =
            voter.filter(|_| check == Check::Matches || rules.as_built_confirmation)
        {
            self.index.record(&view(&self.setup, &self.oracle, now), voter, vote.clone());
        }
        if rules.as_built_pipeline {
            if block.height <= tip {
                return;
            }
            self.deferred = Deferred::default();
        } else if check == Check::Differs {
            out.push(Output::Dispute { claim: section.clone() });
        }
        if check == Check::NotYetKnown {
            if block.height < tip && !self.deferred.heights().contains(&block.height) {
                out.push(Output::LookUp { height: block.height });
            }
            let waiting = Waiting { nonce, section: section.clone(), vote };
            self.deferred.add(self.setup.config.deferred_checks, (block, voter), waiting);
        }
    }

    /// HS-19 and HS-20. `peer` is the height that the request gave.
    fn answer(&mut self, now: Millis, request: &Request, peer: Option<u64>, out: &mut Vec<Output>) {
        let (to, turn) = (Prompt::Request(request.nonce), self.cadence.turn(request.nonce));
        let (rules, tip) = (self.setup.rules, self.oracle.height());
        let flagged = request.force_anchor
            && rules.eager_anchors
            && !self.cadence.is_overridden(request.nonce);
        let apart = peer.is_some_and(|peer| peer.abs_diff(tip) > self.setup.config.band.into());
        // The courier would drop a proof that the pins refuse, and the Anchor with it.
        let is_proof = |bytes: &Bytes| {
            self.setup
                .prove(now, &bytes.0, tip, self.oracle.hash(tip).map(|hash| &hash.0[..]))
                .is_ok()
        };
        let strong = (apart || turn == Turn::StrongOnly)
            && !rules.as_built_pipeline
            && self.oracle.light_block(tip).is_some_and(is_proof);
        if core::mem::take(&mut self.owes_first) || turn != Turn::Outside || flagged || strong {
            self.draft(now, to, flagged || turn >= Turn::Forced, strong, out);
        } else {
            out.push(Output::Respond { to, section: None });
        }
    }

    fn draft(&self, now: Millis, to: Prompt, forced: bool, strong: bool, out: &mut Vec<Output>) {
        let (config, tip) = (&self.setup.config, self.oracle.height());
        let Some(hash) = self.oracle.hash(tip).filter(|_| !self.oracle.down) else {
            return out.extend(missed(to, forced));
        };
        let section = Section {
            proof_type: if strong { Section::STRONG } else { Section::ANCHOR }.into(),
            height: tip.cast_signed(),
            hash: hash.to_string(),
            sent_ms: stamp(now),
            response: true,
            originator: config.slots[self.slot].clone(),
            origin_ms: stamp(now),
            signature: Bytes::default(),
            light_block: self
                .oracle
                .light_block(tip)
                .filter(|_| strong)
                .cloned()
                .unwrap_or_default(),
            tip_age_ms: self.oracle.quiet_for(config, now).map_or(0, stamp),
        };
        let digest = self.setup.binding().digest(&section);
        out.push(Output::Sign { digest, draft: Draft { to, forced, section } });
    }

    fn release(&mut self, now: Millis, draft: Draft, signature: Option<Bytes>) -> Vec<Output> {
        let (Some(signature), Some(block)) = (signature, draft.section.block()) else {
            return missed(draft.to, draft.forced).into();
        };
        let section = Section { signature, ..draft.section };
        let vote = Vote::new(&self.setup, now, block, section.origin_ms);
        self.index.record(&view(&self.setup, &self.oracle, now), self.slot, vote);
        let row = || Row::new(now, true, Some(&section), Trust::TrustedOracle);
        self.audit.append(&section.originator, row);
        vec![Output::Respond { to: draft.to, section: Some(section) }]
    }

    fn longest_silence(&self) -> Millis {
        Millis::from(self.setup.config.heartbeat_ms) + 1
    }

    /// HS-31.
    fn renew_deadline(&mut self, now: Millis, out: &mut Vec<Output>) {
        if self.setup.config.heartbeat_ms > 0 && !self.ready_to_settle {
            let past = now.saturating_add(self.longest_silence());
            self.deadline = Some(past);
            out.push(Output::WakeAt(past));
        }
    }
}

fn missed(to: Prompt, forced: bool) -> [Output; 2] {
    [Output::OracleMiss { forced }, Output::Respond { to, section: None }]
}

fn view<'a, C>(setup: &'a Setup<C>, oracle: &Oracle, now: Millis) -> View<'a, C> {
    let (tip, as_built) = (oracle.height(), setup.rules.as_built_confirmation);
    let quiet = as_built && oracle.quiet_for(&setup.config, now).is_some();
    View { setup, now, tip, live: tip > 0 && !oracle.down && !quiet, matched: !as_built }
}

impl<C: Crypto + Clone> Machine for Host<C> {
    type Input = HostInput;
    type Output = Output;

    fn step(&mut self, now: Millis, input: HostInput) -> Vec<Output> {
        let mut out = Vec::new();
        // A request that overtakes a late timer does not reopen the session.
        if self.deadline.take_if(|deadline| now >= *deadline).is_some() {
            self.ready_to_settle = true;
            out.push(Output::ReadyToSettle);
        } else if self.deadline.is_none_or(|deadline| deadline - now > self.longest_silence()) {
            // A deadline is further off only if the clock has been set back.
            self.renew_deadline(now, &mut out);
        } else if input == HostInput::Tick {
            out.extend(self.deadline.map(Output::WakeAt));
        }
        match input {
            HostInput::Tick => {}
            HostInput::Block(block) => self.learn(now, block, &mut out),
            HostInput::NoBlock { height } => drop(self.deferred.take(|waiting| waiting == height)),
            HostInput::FeedDown => self.oracle.down = true,
            HostInput::Request(request) => self.receive(now, request, &mut out),
            HostInput::Directive { nonce, directive } => {
                self.cadence = self.directed(nonce, Some(&directive), &mut out);
            }
            HostInput::Seed if self.setup.config.seed => {
                self.draft(now, Prompt::Seed, true, false, &mut out);
            }
            HostInput::Seed => out.push(Output::NoSeed),
            HostInput::Signed { draft, signature } => {
                out.extend(self.release(now, draft, signature))
            }
        }
        out
    }
}
