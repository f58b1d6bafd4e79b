//! Judges the votes, timeouts, blocks and final blocks of one 2-chain node.

mod guards;
mod shown;
mod signing;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use quorate_adapter::two_chain::{Input, MessageView, NodeConfig, Verdict};
use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    json::two_chain::signed_header,
    two_chain::{Block, BlockId, Claim, Message, Name, Rules, Scheme, Statement},
};
use quorate_spec::two_chain::guards as spec;
use serde::Deserialize;
use serde_json::{Value, json};

use super::forge::statements;
use crate::referee::{Check, Guard, Judges, Moment, Tally, read};
use guards::*;
use shown::{Known, Shown};
use signing::Signed;

/// A timeout that waits for its write is sought among so many rounds.
const TIMEOUTS_SOUGHT: u32 = 256;
/// Seeking a digest in vain takes milliseconds, so it is given up after so many.
const MOST_UNKNOWN: u64 = 128;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Output {
    Send {
        message_type: u32,
        bytes: Option<Bytes>,
    },
    Final {
        blocks: Vec<BlockId>,
    },
    UnknownDigest {
        digest: Hash,
    },
    #[serde(other)]
    Other,
}

pub(crate) struct Judge {
    name: Option<Name>,
    now: Millis,
    shown: Shown,
    signed: Signed,
    /// What it has been shown under its own name. That is not its deed if it passes it on in a certificate.
    echoes: HashSet<Statement>,
    last_final: BlockId,
    /// The last round in which the disk worked.
    written_in: u32,
    /// The QCs that it has shown that it holds since its last start, each with the step that did.
    held: HashMap<Claim, usize>,
    verdicts: HashMap<BlockId, Verdict>,
    /// The blocks that its host would have approved at some time since they appeared.
    approved: HashSet<BlockId>,
}

fn name_of(id: BlockId) -> String {
    format!("block {:.14}", id.to_string())
}

impl Judges for Judge {
    type Rules = Rules;
    type Node = NodeConfig;
    type Input = Input;
    type Output = Output;

    fn new(rules: Rules, node: NodeConfig) -> Result<Self, String> {
        let NodeConfig { chain, scheme, name, last_final, now_ms, .. } = node;
        chain.check().map_err(|cause| cause.to_string())?;
        if chain.changes_set {
            return Err("its chain changes its set".into());
        }
        let root = signed_header(&last_final, scheme).map_err(|cause| cause.to_string())?;
        let (signed, echoes, held, verdicts) = Default::default();
        let (shown, last_final) = (Shown::new(chain, rules, scheme, &root), root.id());
        let (now, approved) = (now_ms, [last_final].into());
        let judge = Self {
            name,
            now,
            shown,
            signed,
            echoes,
            last_final,
            written_in: 0,
            held,
            verdicts,
            approved,
        };
        Ok(Self { written_in: judge.round(), ..judge })
    }

    fn guards(&self) -> Vec<Guard> {
        guards::all(self.shown.rules)
    }

    fn judge(&mut self, at: Moment, input: Input, outputs: Vec<Output>, tally: &mut Tally) {
        let offered = self.take(at, input);
        let echoes: Vec<_> =
            offered.iter().flat_map(|one| self.own_statements(one, false)).collect();
        self.echoes.extend(echoes);
        if at.disk_works() {
            self.written_in = self.round();
        }
        let (mut statements, mut built, mut finals) = (Vec::new(), Vec::new(), Vec::new());
        let mut digests = Vec::new();
        for output in outputs {
            match output {
                Output::Send { message_type, bytes: Some(bytes) } => {
                    let Some(message) = self.message(message_type, &bytes) else { continue };
                    let is_prompt = matches!(message, Message::Vote(_) | Message::Timeout(_));
                    statements.extend(
                        self.own_statements(&message, is_prompt)
                            .into_iter()
                            .map(|one| (one, is_prompt)),
                    );
                    built.extend(self.hear(at, &message, offered.as_ref()));
                }
                Output::Final { blocks } => finals.extend(blocks),
                Output::UnknownDigest { digest } => digests.push(digest),
                _ => {}
            }
        }
        for digest in digests {
            let is_sought = tally.unknown_digests < MOST_UNKNOWN;
            let meant = is_sought.then(|| self.statement_of(digest)).flatten();
            tally.unknown_digests += u64::from(meant.is_none());
            statements.extend(meant.map(|one| (one, true)));
        }
        self.judge_signing(at, statements, built, tally);
        finals.into_iter().for_each(|block| self.judge_final(block, tally));
        match offered {
            Some(Message::Blocks(blocks)) => {
                blocks.iter().for_each(|one| self.note_unvoted(at, one, tally))
            }
            Some(Message::Vote(vote)) => self.note_unfinalised(vote.block, tally),
            Some(Message::Qc(qc)) => self.note_unfinalised(qc.block, tally),
            _ => {}
        }
    }

    fn decode(&self, item: &Value) -> Option<Value> {
        let message =
            self.message(read(&item["message_type"]).ok()?, &read(&item["bytes"]).ok()?)?;
        let Message::Blocks(blocks) = &message else {
            return Some(json!(MessageView::from(message)));
        };
        let view = |block: &Block| {
            let (header, round) =
                (block.header(), self.shown.chain.round_of(block.header().timestamp));
            json!({"block": block.id(), "of_round": round, "with": header, "signature": block.signature(), "payload": block.payload()})
        };
        Some(blocks.iter().map(|block| view(block)).collect())
    }
}

impl Judge {
    fn round(&self) -> u32 {
        self.shown.chain.round_of((self.now / 1_000).try_into().unwrap_or(u32::MAX))
    }

    fn message(&self, kind: u32, body: &Bytes) -> Option<Message> {
        Message::decode(kind, &body.0, self.shown.scheme.signature_length())
    }

    /// Returns the input's message.
    fn take(&mut self, at: Moment, input: Input) -> Option<Message> {
        match input {
            Input::Message { message_type, bytes, .. } => {
                return self.message(message_type, &bytes).inspect(|one| _ = self.learn(at, one));
            }
            Input::Advance { ms } => self.now = self.now.saturating_add(ms.into()),
            Input::Restart { down_ms, .. } => {
                self.now = self.now.saturating_add(down_ms.into());
                self.held.clear();
            }
            Input::Approval { block, verdict } => {
                self.verdicts.insert(block, verdict);
                if verdict == Verdict::Approve && self.shown.blocks.contains_key(&block) {
                    self.approved.insert(block);
                }
            }
            Input::Storage { .. } | Input::Payload { .. } => {}
        }
        None
    }

    /// Returns the blocks that are new.
    fn learn(&mut self, at: Moment, message: &Message) -> Vec<BlockId> {
        let mut new = Vec::new();
        match message {
            Message::Vote(vote) => {
                let claim = Claim { round: vote.round, block: vote.block };
                self.shown.add_vote(claim, vote.voter, &vote.signature);
            }
            Message::Qc(qc) => self.shown.add_qc(qc),
            Message::Blocks(blocks) => {
                for (id, block) in blocks.iter().map(|block| (block.id(), block)) {
                    new.extend(self.shown.add_block(block, at.step).then_some(id));
                    if self.verdicts.get(&id).is_none_or(|verdict| *verdict == Verdict::Approve) {
                        self.approved.insert(id);
                    }
                    // A vote whose write lands in a crash may be signed afterwards, and not reported.
                    if let Some(name) = self.name.filter(|_| !at.disk_works()) {
                        let claim = self.shown.blocks[&id].claim();
                        self.shown.voters.entry(claim).or_default().insert(name);
                    }
                }
            }
            Message::Timeout(_) | Message::Request { .. } => {}
        }
        new
    }

    /// The node's valid votes and timeouts in a message, which have appeared nowhere before.
    fn own_statements(&self, message: &Message, is_prompt: bool) -> Vec<Statement> {
        let is_own = |(signer, statement, signature): &(Name, Statement, &Bytes)| {
            Some(*signer) == self.name
                && !self.signed.statements.contains(statement)
                && (is_prompt || !self.echoes.contains(statement))
                && self.shown.is_signed(*signer, &statement.digest(&self.shown.chain), signature)
        };
        statements(message).into_iter().filter(is_own).map(|(_, statement, _)| statement).collect()
    }

    /// Learns from a message of the node's, and returns the blocks that it has built.
    fn hear(&mut self, at: Moment, message: &Message, offered: Option<&Message>) -> Vec<BlockId> {
        let mut built = self.learn(at, message);
        built.retain(|id| {
            let (block, header) =
                (&self.shown.blocks[id].block, self.shown.blocks[id].block.header());
            Some(header.producer) == self.name
                && self.shown.is_signed(header.producer, &header.digest(), block.signature())
        });
        // A node may pass on a QC that it does not keep.
        if let Message::Qc(qc) = message
            && !matches!(offered, Some(Message::Qc(given)) if given.claim() == qc.claim())
            && self.shown.is_certified(qc.claim())
        {
            self.held.entry(qc.claim()).or_insert(at.step);
        }
        built
    }

    /// What a node without its key has wanted to sign, unless that is a block.
    fn statement_of(&self, digest: Hash) -> Option<Statement> {
        let vote = |known: &Known| Statement::Vote { round: known.round, block: known.block.id() };
        let timeouts = |round| {
            let claims = self.shown.voters.keys().chain([&Claim::NONE]);
            let beacon = Statement::Timeout {
                round: 0,
                claim: Claim { round, ..Claim::NONE },
                bound: false,
            };
            let forms = move |&claim: &Claim| {
                let unbound = Claim { block: BlockId::ZERO, ..claim };
                [(claim, true), (unbound, false)].map(|(claim, bound)| Statement::Timeout {
                    round,
                    claim,
                    bound,
                })
            };
            claims.flat_map(forms).chain([beacon])
        };
        let rounds = (self.round().saturating_sub(TIMEOUTS_SOUGHT)..=self.round()).rev();
        let mut all = self.shown.blocks.values().map(vote).chain(rounds.flat_map(timeouts));
        all.find(|statement| statement.digest(&self.shown.chain) == digest)
    }

    /// TC-25, for a valid block as the child of a 2-chain.
    fn finality(&self, child: &Known) -> [Check; 2] {
        let header = child.block.header();
        let finalises = self.shown.blocks.get(&header.previous).is_some_and(|parent| {
            let carries = header.qc().is_some_and(|qc| qc.claim() == parent.claim());
            spec::finalises(parent.round, child.round, carries, header.is_quiet())
        });
        [(TWO_CHAIN, finalises), (CHILD_CERTIFIED, self.shown.is_certified(child.claim()))]
    }

    fn judge_final(&mut self, block: BlockId, tally: &mut Tally) {
        let parent = self.shown.blocks.get(&block).map(|known| known.block.header().previous);
        let is_next = parent == Some(std::mem::replace(&mut self.last_final, block));
        let tries = self.shown.descendants(block).into_iter().map(|child| self.finality(child));
        let best = tries.max_by_key(|checks| checks.map(|(_, holds)| holds));
        let [two_chain, certified] = best.unwrap_or([(TWO_CHAIN, false), (CHILD_CERTIFIED, false)]);
        tally.did(
            &[(FINAL_ORDER, is_next), two_chain, certified],
            format!("finalises {}", name_of(block)),
        );
        tally.completions += 1;
    }

    fn note_unfinalised(&self, child: BlockId, tally: &mut Tally) {
        let known = self.shown.blocks.get(&child).filter(|known| known.verdict == Some(Ok(())));
        let is_open =
            |known: &&Known| known.block.id().height() > self.last_final.height().saturating_add(1);
        known.filter(is_open).into_iter().for_each(|known| tally.declined(&self.finality(known)));
    }
}
