//! The user: it has no oracle, and carries the hosts' signed tips from one to the next.

use alloc::{collections::BTreeMap, vec::Vec};

use super::{
    Audit, BlockRef, Cadence, Confirmation, Crypto, Directive, Dropped, Evidence, Header, Output,
    Row, Section, Setup, Trust, Turn,
    config::stamp,
    confirmation::{Index, View, Vote},
    peer_tips::{Originator, PeerTips, Tip},
};
use crate::{Machine, Millis, bytes::Bytes};

/// What happens to a courier.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CourierInput {
    /// Send one at the start, and one for each `WakeAt`.
    Tick,
    /// The user is about to send this nonce.
    Send {
        /// It decides the slot and the turn.
        nonce: u64,
        /// One that this very nonce brings.
        directive: Option<Directive>,
    },
    /// A host has served that request. A refusal or a loss needs no input.
    Response {
        /// That of the request.
        nonce: u64,
        /// `None` is an Omit.
        section: Option<Section>,
    },
    /// The host of this slot has answered the seed call.
    Seeded {
        /// The host's index in the configuration's slots.
        slot: usize,
        /// Its tip.
        section: Section,
    },
}

/// What the courier keeps about one host as a recipient.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Recipient {
    /// `last_propagated`. Without `spread_votes` there is one mark, under `None`.
    propagated: BTreeMap<Option<Originator>, i64>,
    /// The latest section that it was sent: the nonce, the mark and the height.
    in_flight: Option<(u64, Option<Originator>, i64)>,
    /// Whose tip it was last sent in a turn.
    rotation: Option<Originator>,
    heartbeat_due: Option<Millis>,
}

/// The user of one session.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Courier<C = super::Real> {
    setup: Setup<C>,
    cadence: Cadence,
    tips: PeerTips,
    index: Index,
    /// By first slot. It is empty until the first input.
    recipients: BTreeMap<usize, Recipient>,
    audit: Audit,
}

impl<C: Crypto> Courier<C> {
    /// A courier that has heard nothing.
    pub fn new(setup: Setup<C>) -> Self {
        Self {
            cadence: setup.cadence,
            tips: PeerTips::default(),
            index: Index::default(),
            recipients: BTreeMap::new(),
            audit: Audit::new(setup.config.audit_rows),
            setup,
        }
    }

    /// HS-22: `ObservedHeightNow`.
    pub fn observed_height(&self, now: Millis) -> Option<u64> {
        observed(&self.setup, &self.tips, now)
    }

    /// HS-23.
    pub fn is_strictly_confirmed(&mut self, now: Millis, height: u64) -> Confirmation {
        self.index.ask(&view(&self.setup, &self.tips, now), height)
    }

    /// The highest block that is confirmed. With `one_hash`, its hash fixes those below it.
    pub fn confirmed_block(&self, now: Millis) -> Option<BlockRef> {
        self.index.highest(&view(&self.setup, &self.tips, now))
    }

    /// The highest light block that the courier has verified.
    pub fn proven(&self) -> Option<&Header> {
        self.index.proven()
    }

    /// HS-29: the originator's signature, while its cached tip is at exactly that height.
    pub fn evidence(&self, originator: &str, height: u64) -> Option<Evidence> {
        let tip = self.tips.get(&Originator::named(&self.setup, originator.trim()))?;
        (tip.height.unsigned_abs() == height).then(|| Evidence {
            blob: Bytes(self.setup.binding().signing_input(tip)),
            signature: tip.signature.clone(),
        })
    }

    /// Each host's requests and responses are under its address.
    pub fn audit(&self) -> &Audit {
        &self.audit
    }

    fn host_of(&self, slot: usize) -> Option<usize> {
        self.setup.host(self.setup.config.slots.get(slot)?)
    }

    /// HS-32 and HS-33.
    fn choose<'a>(&self, usable: &[Tip<'a>], turn: Turn, host: usize) -> Option<Tip<'a>> {
        let (recipient, spread) = (self.recipients.get(&host)?, self.setup.rules.spread_votes);
        let is_news = |(originator, tip): &Tip| {
            let mark = recipient.propagated.get(&spread.then(|| (*originator).clone()));
            mark.is_none_or(|mark| tip.height > *mark)
                && !(spread && **originator == Originator::Host(host))
        };
        let mut tips = usable.iter().copied();
        match turn {
            Turn::StrongOnly => tips.find(|(_, tip)| tip.is_strong()),
            Turn::Outside if spread => tips.find(is_news),
            Turn::Outside => tips.next().filter(is_news),
            _ if spread => {
                tips.min_by_key(|(one, _)| (Some(*one) <= recipient.rotation.as_ref(), *one))
            }
            _ => tips.next(),
        }
    }

    /// HS-34.
    fn carried(&self, now: Millis, tip: &Section, turn: Turn, host: usize) -> Section {
        let band = i64::from(self.setup.config.band);
        let theirs = self.tips.get(&Originator::Host(host));
        let apart = theirs.is_some_and(|theirs| (tip.height - theirs.height).abs() > band);
        let proof_helps = apart || turn == Turn::StrongOnly;
        let mut section = if proof_helps { tip.clone() } else { tip.without_proof() };
        (section.sent_ms, section.response, section.tip_age_ms) = (stamp(now), false, 0);
        if !self.setup.rules.signed_votes {
            section.signature = Bytes::default();
        }
        section
    }

    fn send(&mut self, now: Millis, nonce: u64) -> Output {
        let (config, rules) = (&self.setup.config, self.setup.rules);
        let (slot, turn) = (self.setup.slot_of(nonce), self.cadence.turn(nonce));
        let host = self.host_of(slot).unwrap_or(slot);
        let margin = u64::from(config.max_delay_ms) + u64::from(config.max_skew_ms);
        let usable =
            self.tips.usable(&self.setup, now, if rules.carry_margin { margin } else { 0 });
        let chosen = self.choose(&usable, turn, host);
        let section = chosen.map(|(_, tip)| self.carried(now, tip, turn, host));

        let recipient = self.recipients.entry(host).or_default();
        recipient.heartbeat_due = heartbeat_due(&self.setup, now);
        if let Some((originator, tip)) = chosen {
            let mark = rules.spread_votes.then(|| originator.clone());
            if matches!(turn, Turn::Periodic | Turn::Forced) {
                recipient.rotation.clone_from(&mark);
            }
            recipient.in_flight = Some((nonce, mark, tip.height));
            let row = || Row::new(now, false, section.as_ref(), Trust::PeerAligned);
            self.audit.append(&config.slots[slot], || Row { originator: None, ..row() });
        }
        Output::Request { slot, section }
    }

    fn delivered(&mut self, slot: usize, nonce: u64) {
        let recipient = self.host_of(slot).and_then(|host| self.recipients.get_mut(&host));
        if let Some(recipient) = recipient
            && let Some((_, mark, height)) = recipient.in_flight.take_if(|sent| sent.0 == nonce)
        {
            let mark = recipient.propagated.entry(mark).or_default();
            *mark = height.max(*mark);
        }
    }

    /// HS-21.
    fn ingest(&mut self, now: Millis, slot: usize, section: Section) -> Result<(), Dropped> {
        let (setup, section) = (&self.setup, Section { response: true, ..section });
        let block = section.framed().map_err(|_| Dropped::BadFraming)?;
        let block = block.filter(|_| section.is_anchor() || !setup.rules.as_built_pipeline);
        let (Some(block), Some(peer)) = (block, setup.config.slots.get(slot)) else {
            return Ok(());
        };
        let named = section.named().filter(|_| setup.binding().verifies(&setup.crypto, &section));
        let named = named.ok_or(Dropped::OriginSigInvalid)?;
        let originator = Originator::named(setup, named);
        if !setup.is_accountable(named) || !self.tips.has_room_for(&originator) {
            return Err(Dropped::UnknownOriginator);
        }
        let uneven = setup.rules.signed_votes && section.sent_ms != section.origin_ms;
        if uneven || setup.is_implausible(now, section.origin_ms, 1) {
            return Err(Dropped::BadTime);
        }
        if section.is_strong() {
            let header =
                setup.prove(now, &section.light_block.0, block.height, Some(&block.hash.0));
            self.index.prove(header.map_err(|_| Dropped::StrongProofInvalid)?);
        }
        self.audit.append(peer, || Row::new(now, true, Some(&section), Trust::PeerAligned));
        let vote = Vote::new(setup, now, block, section.origin_ms);
        self.tips.insert(setup, now, originator.clone(), section);
        if let Originator::Host(voter) = originator {
            let view = view(setup, &self.tips, now);
            self.index.prune(&view);
            self.index.record(&view, voter, vote);
        }
        Ok(())
    }

    fn next_heartbeat(&self) -> Option<Millis> {
        self.recipients.values().filter_map(|recipient| recipient.heartbeat_due).min()
    }
}

/// HS-31: halfway to a host's deadline, which leaves time for the request to arrive.
fn heartbeat_due<C>(setup: &Setup<C>, now: Millis) -> Option<Millis> {
    let heartbeat = Millis::from(setup.config.heartbeat_ms);
    (heartbeat > 0).then(|| now.saturating_add(heartbeat / 2))
}

fn observed<C>(setup: &Setup<C>, tips: &PeerTips, now: Millis) -> Option<u64> {
    tips.usable(setup, now, 0).first().map(|(_, tip)| tip.height.unsigned_abs())
}

fn view<'a, C>(setup: &'a Setup<C>, tips: &PeerTips, now: Millis) -> View<'a, C> {
    let tip = observed(setup, tips, now);
    View { setup, now, tip: tip.unwrap_or(0), live: tip.is_some(), matched: false }
}

impl<C: Crypto> Machine for Courier<C> {
    type Input = CourierInput;
    type Output = Output;

    fn step(&mut self, now: Millis, input: CourierInput) -> Vec<Output> {
        let (mut out, wake) =
            (Vec::new(), self.next_heartbeat().filter(|_| input != CourierInput::Tick));
        if self.recipients.is_empty() {
            let heartbeat_due = heartbeat_due(&self.setup, now);
            let hosts = (0..self.setup.config.slots.len()).filter_map(|slot| self.host_of(slot));
            let fresh = |host| (host, Recipient { heartbeat_due, ..Recipient::default() });
            self.recipients = hosts.map(fresh).collect();
        }
        let mut ingested = Ok(());
        match input {
            CourierInput::Tick => {
                for (&slot, recipient) in &mut self.recipients {
                    // It is further off only if the clock has been set back.
                    recipient.heartbeat_due =
                        recipient.heartbeat_due.min(heartbeat_due(&self.setup, now));
                    let due = recipient.heartbeat_due.take_if(|due| *due <= now);
                    out.extend(due.map(|_| Output::HeartbeatDue { slot }));
                }
            }
            CourierInput::Send { nonce, directive } => {
                let taken = directive.map(|one| self.cadence.force(self.setup.rules, nonce, &one));
                out.extend(
                    taken.and_then(Result::err).map(|reason| Output::DirectiveRefused { reason }),
                );
                out.push(self.send(now, nonce));
            }
            CourierInput::Response { nonce, section } => {
                let slot = self.setup.slot_of(nonce);
                self.delivered(slot, nonce);
                ingested = section.map_or(Ok(()), |section| self.ingest(now, slot, section));
            }
            CourierInput::Seeded { slot, section } => ingested = self.ingest(now, slot, section),
        }
        out.extend(ingested.err().map(|reason| Output::Dropped { reason }));
        out.extend(self.next_heartbeat().filter(|next| Some(*next) != wake).map(Output::WakeAt));
        out
    }
}
