//! What a simulation's Byzantine nodes do, and the choices that the rules leave to honest hosts.

mod drawing;
mod telling;

use std::collections::BTreeMap;

use quorate_core::signature_session::{
    BlockId,
    frame::{Frame, Proven},
    proof::{ProofEntry, ProofSignatures, short_id},
    wire::Request,
};
use quorate_spec::{
    Node, NodeSet, names,
    signature_session::{Candidate, Height},
};
use serde::{Deserialize, Serialize};

pub(super) use drawing::draw;

use super::{Answer, Block, GARBAGE, Signed, collator::encode, fixture, world::Chain};
use crate::{Keys, Spelling, SymbolicKeys, network::Outbox};

/// Each `ahead` counts from the height that is being built.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Move {
    /// From now on, every Byzantine node answers these nodes so.
    Answer { askers: NodeSet, manner: Manner },
    /// Requests. `older` counts back from the session of their height.
    Push { from: NodeSet, to: NodeSet, older: u8, ahead: i8, forgery: Forgery },
    /// Garbage, and two broken signatures for each seqno within reach and beyond, in every session.
    Flood { from: Node, to: NodeSet },
    /// Unasked proofs of consecutive heights, with all the signatures that there are.
    Offer { from: Node, to: NodeSet, ahead: i8, count: u8, candidate: Candidate, flaw: Flaw },
    /// From now on these hosts have the habit, and all others the usual one.
    Build { hosts: NodeSet, habit: Habit },
    /// These hosts give up every block up to a height, with no proof of it.
    Cancel { hosts: NodeSet, ahead: i8 },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manner {
    Silence,
    Garbage,
    Cached,
    Signature(Forgery),
}

/// A signature, in terms of the message that carries it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forgery {
    signer: Signer,
    /// From the message's height.
    ahead: i8,
    /// `None` is the one that the recipient has signed.
    candidate: Option<Candidate>,
    spelling: Spelling,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Signer {
    Sender,
    Recipient,
    Other(Node),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    None,
    /// Each block claims the seqno before its own.
    Misnumbered,
    /// Broken signatures stand in for the missing ones.
    Forged,
    /// The signers appear twice.
    Repeated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Habit {
    pub(super) builds: Candidate,
    /// The candidate for a height that it built before a restart.
    pub(super) rebuilds: Candidate,
    /// It validates each block in the previous session too.
    pub(super) also_in_older: bool,
    /// Its cancellations name the session of the next height.
    pub(super) names_session: bool,
}

const USUAL: Habit = Habit { builds: 1, rebuilds: 1, also_in_older: false, names_session: true };

#[derive(Default)]
pub(super) struct Adversary {
    /// It knows a signature as soon as a node asks for it.
    signers: BTreeMap<(Height, Candidate), NodeSet>,
    manners: BTreeMap<Node, Manner>,
    habit: Option<(NodeSet, Habit)>,
    cancellations: BTreeMap<Node, Height>,
}

impl Adversary {
    pub(super) fn learn(&mut self, signer: Node, block: (Height, Candidate)) {
        let signers = self.signers.entry(block).or_default();
        *signers = signers.with(signer);
    }

    pub(super) fn signers(&self, height: Height, candidate: Candidate) -> NodeSet {
        self.signers.get(&(height, candidate)).copied().unwrap_or_default()
    }

    pub(super) fn habit(&self, address: Node) -> Habit {
        self.habit.filter(|(hosts, _)| hosts.contains(address)).map_or(USUAL, |(_, habit)| habit)
    }

    pub(super) fn take_cancellation(&mut self, address: Node) -> Option<Height> {
        self.cancellations.remove(&address)
    }
}

impl Chain {
    /// The signature, unless it would take an honest key to make it.
    fn forge(&self, forgery: Forgery, from: Node, to: Node, height: Height) -> Option<Signed> {
        let Forgery { signer, ahead, candidate, spelling } = forgery;
        let height = height.checked_add_signed(ahead)?;
        let has_signed = |node, one| self.adversary.signers(height, one).contains(node);
        let mut candidates = self.committee.settings.candidate_range();
        let candidate =
            candidate.or_else(|| candidates.rfind(|&one| has_signed(to, one))).unwrap_or(1);
        let signer = match signer {
            Signer::Sender => from,
            Signer::Recipient => to,
            Signer::Other(node) => node,
        };
        let is_known = spelling == Spelling::Plain && has_signed(signer, candidate);
        (is_known || self.roles.byzantine.contains(signer)).then_some(Signed {
            signer,
            height,
            candidate,
            spelling,
        })
    }

    /// A Byzantine peer's answer to a request.
    pub(super) fn answer(&self, asker: Node, peer: Node, seqno: u32) -> Option<Vec<u8>> {
        let answer = match *self.adversary.manners.get(&asker)? {
            Manner::Silence => Answer::Nothing,
            Manner::Garbage => Answer::Garbage,
            Manner::Cached => Answer::Cached,
            Manner::Signature(forgery) => {
                Answer::Complete(self.forge(forgery, peer, asker, seqno.try_into().ok()?)?)
            }
        };
        answer.bytes(&SymbolicKeys)
    }

    fn proven(&self, height: Height, candidate: Candidate, flaw: Flaw) -> Proven {
        let block = fixture::block(height.into(), candidate);
        let known = self.adversary.signers(height, candidate) | self.roles.byzantine;
        let signers = if flaw == Flaw::Forged { self.committee.everyone() } else { known };
        let times = if flaw == Flaw::Repeated { 2 } else { 1 };
        let entry = |node| {
            let spelling = if known.contains(node) { Spelling::Plain } else { Spelling::Broken };
            let signature = fixture::signature(&SymbolicKeys, node, &block, spelling);
            ProofEntry { signer: short_id(&SymbolicKeys.public_key(node)), signature }
        };
        let entries = signers.iter().map(entry).collect::<Vec<_>>().repeat(times);
        let proof = ProofSignatures {
            set_hash: self.subset.short_hash(),
            catchain_seqno: self.subset.nonce,
            count: entries.len() as u32,
            weight: (self.committee.weight(signers) * times as u128) as u64,
            entries,
        };
        let seqno = block.seqno.saturating_sub((flaw == Flaw::Misnumbered).into());
        Proven { block: BlockId { seqno, ..block }, proof }
    }

    fn flood(&self, from: Node) -> impl Iterator<Item = Vec<u8>> {
        let settings = &self.committee.settings;
        let last = u32::from(settings.heights) + u32::from(settings.cache_slots) + 1;
        let request = move |overlay, seqno, candidate| {
            let signed = Signed { signer: from, height: 1, candidate, spelling: Spelling::Broken };
            Request { overlay, seqno, signature: signed.bytes(&SymbolicKeys) }.encode()
        };
        let within = move |overlay| {
            let seqnos = (0..=last).chain([u32::MAX]);
            seqnos.flat_map(move |seqno| [1, 2].map(|one| request(overlay, seqno, one)))
        };
        (1..=settings.sessions + 1).map(fixture::overlay).flat_map(within).chain([GARBAGE.into()])
    }

    /// See [`World::play`](crate::network::World::play).
    pub(super) fn make(&mut self, played: Move, outbox: &mut Outbox) -> Option<String> {
        let (byzantine, present) = (self.roles.byzantine, self.height(outbox.now));
        let height = |ahead| present.saturating_add_signed(ahead);
        let is_candidate = |one| self.committee.settings.candidate_range().contains(&one);
        let name = |set| match self.roles.observers.is_subset(set) {
            true => "everyone".into(),
            false => names::nodes(set),
        };
        match played {
            Move::Answer { askers, manner } if !byzantine.is_empty() => {
                self.adversary.manners.extend(askers.iter().map(|asker| (asker, manner)));
                let (peers, askers) = (names::nodes(byzantine), name(askers));
                Some(format!("{peers} began to answer {askers} with {manner}"))
            }
            Move::Push { from, to, older, ahead, forgery } if from.is_subset(byzantine) => {
                let (height, before) = (height(ahead), outbox.sent.len());
                let session = self.session(height).saturating_sub(older);
                for (from, to) in from.iter().flat_map(|from| to.iter().map(move |to| (from, to))) {
                    if let Some(signed) = self.forge(forgery, from, to, height) {
                        let request = signed.request(&SymbolicKeys, Block { session, height });
                        outbox.send(from, NodeSet::EMPTY.with(to), request);
                    }
                }
                let (from, to) = (names::nodes(from), name(to));
                let block = self.committee.block(session, height);
                (outbox.sent.len() > before)
                    .then(|| format!("{from} sent {to} {forgery} for {block}"))
            }
            Move::Flood { from, to } if byzantine.contains(from) => {
                self.flood(from).for_each(|request| outbox.send(from, to, request));
                Some(format!("{} flooded {} with requests", names::node(from), name(to)))
            }
            Move::Offer { from, to, ahead, count, candidate, flaw } if byzantine.contains(from) => {
                let heights = (height(ahead)..=self.committee.settings.heights).take(count.into());
                let blocks = heights.map(|one| self.proven(one, candidate, flaw)).collect();
                outbox.send(from, to, encode(&Frame::Blocks(blocks)));
                let (from, to) = (names::node(from), name(to));
                let flaw = if flaw == Flaw::None { String::new() } else { names::word(flaw) + " " };
                let first = self.committee.label(height(ahead), candidate);
                Some(format!("{from} offered {to} {flaw}proofs from {first} on"))
            }
            Move::Build { hosts, habit }
                if is_candidate(habit.builds) && is_candidate(habit.rebuilds) =>
            {
                self.adversary.habit = Some((hosts, habit));
                Some(format!("the hosts of {} {habit}", name(hosts)))
            }
            Move::Cancel { hosts, ahead } => {
                self.adversary.cancellations.extend(hosts.iter().map(|host| (host, height(ahead))));
                Some(format!("the hosts of {} gave up waiting", name(hosts)))
            }
            _ => None,
        }
    }
}
