//! Judges the votes of one seat of the spine, and the blocks that it stores.

mod voting;

use std::collections::{BTreeMap, HashMap, HashSet};

use quorate_adapter::spine::{Input, NodeConfig};
use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey, Signature, Strictness, Verifier},
    json::Cue,
    spine::{
        self as machine, Ballot, Block, Candidate, Link, Message, Network, Phase, Rules, Signatures,
    },
};
use quorate_harness::spine::{MainChain, bar};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::referee::{Check, Guard, Judges, Moment, Tally, guards, read};

guards! {
    PARENT = "parent", "SP-19", "it has not been shown that as the child of a block that it has stored";
    FORM = "form", "SP-19", "the block's form, producer or difficulty is wrong";
    VETTED = "vetted", "SP-15", "its own main chain does not bear out all of the content";
    IN_TURN = "in_turn", "SP-11", "the header is not that of the round's producer";
    ONE_PREPARE = "one_prepare", "SP-18", "it has voted otherwise in that round, or in a later one";
    LOCK = "lock", "SP-18", "it is locked on another header, and has been shown no newer certificate";
    PREPARED = "prepared", "SP-18", "it has been shown no prepare certificate of that round";
    COMMIT_ORDER = "commit_order", "SP-18", "it has committed otherwise in that round, or voted in a later one";
    COMMITTED = "committed", "SP-18", "it has been shown no commit certificate";
    PROMISE = "promise", "SP-16", "it has co-signed another header at that height";
    HEIGHT = "height", "SP-16", "it has voted at a greater height";
    WRITTEN = "written", "SP-16", "no write has succeeded since it was asked for that vote";
    LATE = "late", "SP-9", "the block is not late enough for a provisional signature";
    BAR = "bar", "SP-20", "too few seats have validly signed it";
    EVERY_SIGNATURE = "every_signature", "SP-20", "a signature is repeated, an outsider's or invalid, or the producer's is missing";
    TRUE_CONTENT = "true_content", "SP-22", "its own main chain contradicts the content";
    FINAL = "final", "SP-23", "it has stored another block at that height";
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Output {
    Send {
        to: Option<PublicKey>,
        bytes: Bytes,
    },
    Stored {
        hash: Hash,
    },
    Refused,
    #[serde(other)]
    Other,
}

pub(crate) struct Judge {
    network: Network,
    rules: Rules,
    key: PublicKey,
    main: MainChain,
    /// Of each block that it has ever stored, by hash.
    links: HashMap<Hash, Link>,
    /// By hash. Blocks that differ in their signatures or their unsigned fields may share one.
    blocks: HashMap<Hash, Vec<Block>>,
    /// By the header's digest, likewise.
    candidates: HashMap<Hash, Vec<Candidate>>,
    /// The headers whose content it could have checked in full, at some time since they appeared.
    vetted: HashSet<Hash>,
    /// For each vote that it has been validly asked for, the first step in which it was.
    causes: HashMap<Ballot, usize>,
    /// Its signatures that have appeared anywhere.
    seen: HashSet<Ballot>,
    /// What it has signed, by height.
    ballots: BTreeMap<u32, Vec<Ballot>>,
}

fn ballot(phase: Phase, round: u32, &Candidate { height, header, .. }: &Candidate) -> Ballot {
    Ballot { phase, height, round, header }
}

/// The signature fields in a message, each with its candidate and with what its entries sign.
fn fields(message: &Message) -> Vec<(&Candidate, Ballot, &Signatures)> {
    let field = |phase, round, candidate, signatures| {
        (candidate, ballot(phase, round, candidate), signatures)
    };
    match message {
        Message::Offer { candidate, certificate: Some(one), .. } => {
            vec![field(Phase::Prepare, one.round, candidate, &one.signatures)]
        }
        Message::Prepared(one) => vec![field(
            Phase::Prepare,
            one.certificate.round,
            &one.candidate,
            &one.certificate.signatures,
        )],
        Message::Committed(one) => vec![field(
            Phase::Commit,
            one.certificate.round,
            &one.candidate,
            &one.certificate.signatures,
        )],
        Message::Provisional(one) => {
            vec![field(Phase::Provisional, 0, &one.candidate, &one.signatures)]
        }
        Message::Blocks(all) => {
            all.iter().map(|one| field(Phase::Cosign, 0, &one.candidate, &one.signatures)).collect()
        }
        _ => Vec::new(),
    }
}

/// The vote that a message asks for.
fn asked(message: &Message) -> Option<(&Candidate, Ballot)> {
    let (phase, round, candidate) = match message {
        Message::Propose { candidate, .. } => (Phase::Cosign, 0, candidate),
        Message::Offer { round, candidate, .. } => (Phase::Prepare, *round, candidate),
        Message::Prepared(one) => (Phase::Commit, one.certificate.round, &one.candidate),
        Message::Committed(one) => (Phase::Cosign, 0, &one.candidate),
        _ => return None,
    };
    Some((candidate, ballot(phase, round, candidate)))
}

impl Judges for Judge {
    type Rules = Rules;
    type Node = NodeConfig;
    type Input = Input;
    type Output = Output;

    fn new(rules: Rules, NodeConfig { key, network, .. }: NodeConfig) -> Result<Self, String> {
        let links = [(network.genesis, Link::genesis(&network))].into();
        let (main, blocks, candidates, vetted, causes, seen, ballots) = Default::default();
        Ok(Self {
            network,
            rules,
            key,
            main,
            links,
            blocks,
            candidates,
            vetted,
            causes,
            seen,
            ballots,
        })
    }

    fn guards(&self) -> Vec<Guard> {
        let is_ruled = |guard: &Guard| match *guard {
            IN_TURN | ONE_PREPARE | LOCK | PREPARED | COMMIT_ORDER | COMMITTED => {
                self.rules.locking
            }
            LATE => self.rules.provisional_fallback,
            FINAL => self.rules.final_checkpoints,
            _ => true,
        };
        ALL.iter().copied().filter(is_ruled).collect()
    }

    fn judge(&mut self, at: Moment, input: Input, outputs: Vec<Output>, tally: &mut Tally) {
        let heard = match input.cue() {
            Ok(Cue::Give(machine::Input::Message { message, .. })) => Some(message),
            // A host applies only what its node lets it.
            Ok(Cue::Give(news)) if !outputs.iter().any(|one| matches!(one, Output::Refused)) => {
                self.main.follow(&news, &[]);
                self.vet(self.candidates.keys().copied().collect());
                None
            }
            _ => None,
        };
        let decode = |one: &Output| {
            if let Output::Send { bytes, .. } = one { Message::decode(&bytes.0) } else { None }
        };
        let sent: Vec<_> = outputs.iter().filter_map(decode).collect();
        heard.iter().chain(&sent).for_each(|message| self.learn_blocks(message));
        let stored = outputs
            .iter()
            .filter_map(|one| if let Output::Stored { hash } = one { Some(*hash) } else { None });
        let mut stored: Vec<_> = stored.collect();
        stored.sort_by_key(|hash| self.blocks.get(hash).map(|all| all[0].candidate.height));
        stored.into_iter().for_each(|hash| self.judge_stored(hash, tally));
        heard.iter().chain(&sent).for_each(|message| self.learn_causes(at, message));
        self.seen
            .extend(heard.iter().flat_map(|message| self.own_entries(message)).collect::<Vec<_>>());
        self.judge_votes(at, &sent, tally);
        if let Some(Message::Blocks(blocks)) = &heard {
            let unstored =
                blocks.iter().filter(|block| !self.links.contains_key(&block.hash(self.rules)));
            unstored.for_each(|block| tally.declined(&self.storing_checks(block)));
        } else if let Some((_, ballot)) =
            heard.as_ref().and_then(asked).filter(|one| !self.seen.contains(&one.1))
        {
            tally.declined(&self.voting_checks(at, ballot, true));
        }
    }

    fn decode(&self, item: &Value) -> Option<Value> {
        Some(json!(Message::decode(&read::<Bytes>(&item["bytes"]).ok()?.0)?))
    }
}

impl Judge {
    /// What judges the children of this block's parent, if the node has stored that.
    fn above(&self, ballot: Ballot) -> Option<machine::Judge<'_>> {
        let parent = self
            .links
            .get(&ballot.header.previous)
            .filter(|one| one.height + 1 == ballot.height)?;
        Some(machine::Judge { network: &self.network, rules: self.rules, parent })
    }

    fn verifies(&self, key: &PublicKey, ballot: Ballot, signature: &Signature) -> bool {
        Dalek.verify(Strictness::Strict, key, &ballot.message(self.network.main_genesis), signature)
    }

    /// Whether the distinct seats with valid entries reach the spec's bar.
    fn has_bar(&self, ballot: Ballot, signatures: &Signatures) -> bool {
        self.above(ballot).is_some_and(|judge| {
            let valid = signatures
                .0
                .iter()
                .filter(|(key, one)| judge.parent.seats(key) && self.verifies(key, ballot, one));
            valid.map(|(key, _)| key).collect::<HashSet<_>>().len()
                >= bar(judge, ballot.phase, ballot.header.timestamp)
        })
    }

    fn learn_blocks(&mut self, message: &Message) {
        let Message::Blocks(blocks) = message else { return };
        for block in blocks {
            let variants = self.blocks.entry(block.hash(self.rules)).or_default();
            variants.extend((!variants.contains(block)).then(|| block.clone()));
        }
    }

    fn learn_causes(&mut self, at: Moment, message: &Message) {
        let Some((candidate, wanted)) = asked(message) else { return };
        let variants = self.candidates.entry(candidate.header.digest()).or_default();
        variants.extend((!variants.contains(candidate)).then(|| candidate.clone()));
        self.vet(vec![candidate.header.digest()]);
        let certified =
            fields(message).into_iter().filter(|(_, signed, all)| self.has_bar(*signed, all));
        let next = |(_, signed, _): (_, Ballot, _)| match signed.phase {
            Phase::Prepare => Ballot { phase: Phase::Commit, ..signed },
            _ => Ballot { phase: Phase::Cosign, round: 0, ..signed },
        };
        let needs_no_certificate = wanted.phase == Phase::Prepare || !self.rules.locking;
        let causes: Vec<_> =
            certified.map(next).chain(needs_no_certificate.then_some(wanted)).collect();
        causes.into_iter().for_each(|cause| _ = self.causes.entry(cause).or_insert(at.step));
    }

    fn vet(&mut self, headers: Vec<Hash>) {
        for digest in headers {
            let is_true = |one: &Candidate| {
                self.above(ballot(Phase::Cosign, 0, one))
                    .is_some_and(|judge| self.main.vouches_for(judge, one))
            };
            if !self.vetted.contains(&digest) && self.candidates[&digest].iter().any(is_true) {
                self.vetted.insert(digest);
            }
        }
    }

    fn storing_checks(&self, Block { candidate, signatures }: &Block) -> Vec<Check> {
        let signed = ballot(Phase::Cosign, 0, candidate);
        let Some(judge) = self.above(signed) else { return vec![(PARENT, false)] };
        let is_anchored = self.network.pin.is_none_or(|pin| self.links.contains_key(&pin.hash));
        let is_first = self.links.values().all(|link| link.height != candidate.height);
        let has_bar = self.has_bar(signed, signatures);
        vec![
            (PARENT, true),
            (FORM, judge.check_form(candidate).is_ok()),
            (BAR, has_bar),
            (
                EVERY_SIGNATURE,
                !has_bar || judge.check_signatures(&signed, signatures, &Dalek).is_ok(),
            ),
            (TRUE_CONTENT, self.main.bears_out(judge, candidate)),
            // Below a pin, any valid branch replaces the stored one, and so may have come first.
            (
                FINAL,
                is_first
                    || !self.rules.final_checkpoints
                    || !is_anchored
                    || self.network.pin.is_some_and(|pin| candidate.height <= pin.height),
            ),
        ]
    }

    fn judge_stored(&mut self, hash: Hash, tally: &mut Tally) {
        if self.links.contains_key(&hash) {
            return;
        }
        let variants =
            self.blocks.get(&hash).into_iter().flatten().map(|one| (self.storing_checks(one), one));
        let best =
            variants.min_by_key(|(checks, _)| checks.iter().filter(|(_, holds)| !holds).count());
        let (checks, block) = best.unzip();
        tally.did(
            &checks.unwrap_or(vec![(PARENT, false)]),
            format!("stores block {:.14}", hash.to_string()),
        );
        tally.completions += 1;
        let link = block.and_then(|one| {
            Some(self.links.get(&one.candidate.header.previous)?.after(self.rules, one))
        });
        self.links.extend(link.map(|link| (hash, link)));
    }
}
