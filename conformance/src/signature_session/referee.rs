//! Judges the signatures that one validator gives out, and the results that it completes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use quorate_adapter::signature_session::{Input, NodeConfig};
use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey, Signature, Strictness, Verifier},
    signature_session::{
        BlockId, Call, Cancellation, Opening, Rules, SessionId, Setup, Shard,
        wire::{Request, Response, overlay_id, signing_buffer},
    },
};
use quorate_spec::signature_session::guards as spec;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::referee::{Check, Guard, Judges, Moment, Tally, guards, read};

guards! {
    ASKED = "asked", "SS-15", "its host has asked for no such candidate in that session";
    ONE_START = "one_start", "SS-16", "it has signed another candidate for that seqno in that session";
    ONE_CANDIDATE = "one_candidate", "SS-17", "it has signed another candidate for that seqno";
    WRITTEN = "written", "SS-18", "no write has succeeded since it was asked for that candidate";
    NOT_CANCELLED = "not_cancelled", "SS-28", "that seqno is cancelled, or its session is gone";
    MEMBERS = "members", "SS-10", "a signer is not a validator of the session";
    VALID_SIGNATURES = "valid_signatures", "SS-13", "a signature is not valid for the candidate";
    THRESHOLD = "threshold", "SS-5", "the signers' weight is below the threshold";
    TRUE_WEIGHT = "true_weight", "SS-25", "the weight that it states is not the signers'";
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Output {
    Opened,
    Send {
        to: Option<PublicKey>,
        bytes: Bytes,
    },
    Reply {
        bytes: Bytes,
    },
    Complete {
        session: SessionId,
        block: BlockId,
        signatures: BTreeMap<PublicKey, Signature>,
        weight: String,
    },
    #[serde(other)]
    Other,
}

struct Session {
    opening: Opening,
    overlay: Hash,
    boundary: u32,
    /// By seqno.
    signed: HashMap<u32, BlockId>,
    /// The calls that it has not completed, each with the valid signers that it has been shown.
    open_calls: BTreeMap<BlockId, BTreeSet<PublicKey>>,
}

pub(crate) struct Judge {
    setup: Setup,
    /// In the order of opening.
    sessions: Vec<Session>,
    /// By overlay and seqno: the candidates that the host has asked for.
    asked: HashMap<(Hash, u32), BTreeSet<BlockId>>,
    /// The step in which the host first asked for each candidate.
    asked_at: HashMap<BlockId, usize>,
    signed: HashMap<(Shard, u32), BlockId>,
}

impl Judges for Judge {
    type Rules = Rules;
    type Node = NodeConfig;
    type Input = Input;
    type Output = Output;

    fn new(rules: Rules, node: NodeConfig) -> Result<Self, String> {
        let (sessions, asked, asked_at, signed) = Default::default();
        Ok(Self { setup: node.setup(rules), sessions, asked, asked_at, signed })
    }

    fn guards(&self) -> Vec<Guard> {
        let needs_record = |guard: &Guard| [ONE_CANDIDATE, WRITTEN].contains(guard);
        ALL.iter()
            .copied()
            .filter(|one| self.setup.rules.durable_record || !needs_record(one))
            .collect()
    }

    fn judge(&mut self, at: Moment, input: Input, outputs: Vec<Output>, tally: &mut Tally) {
        let asking = if let Input::Request { bytes, .. } = &input {
            Request::decode(&bytes.0)
        } else {
            None
        };
        let is_opened = outputs.iter().any(|output| matches!(output, Output::Opened));
        self.take(at, &input, is_opened);
        let judged = tally.judged;
        for output in outputs {
            match output {
                Output::Send { bytes, .. } => {
                    Request::decode(&bytes.0)
                        .inspect(|request| self.judge_signature(at, *request, tally));
                }
                Output::Reply { bytes } => {
                    if let Some((request, Response::Complete(signature))) =
                        asking.zip(Response::decode(&bytes.0))
                    {
                        self.judge_signature(at, Request { signature, ..request }, tally);
                    }
                }
                Output::Complete { session, block, signatures, weight } => {
                    let (call, own) =
                        (Call { session, block }, signatures.get(&self.setup.public_key));
                    self.judge_result(call, &signatures, &weight, tally);
                    let (overlay, seqno) = (self.overlay(block.shard, session), block.seqno);
                    own.inspect(|&&signature| {
                        self.judge_signature(at, Request { overlay, seqno, signature }, tally)
                    });
                }
                Output::Opened | Output::Other => {}
            }
        }
        match input {
            Input::Validate(Call { session, block }) if tally.judged == judged => {
                tally.declined(&self.signing_checks(at, self.overlay(block.shard, session), block));
            }
            Input::Request { from, .. } => {
                asking.into_iter().for_each(|one| self.note_offer(from, one, tally))
            }
            Input::Response { from, overlay, seqno, bytes: Some(bytes) } => {
                if let Some(Response::Complete(signature)) = Response::decode(&bytes.0) {
                    self.note_offer(from, Request { overlay, seqno, signature }, tally);
                }
            }
            _ => {}
        }
    }

    fn decode(&self, item: &Value) -> Option<Value> {
        let Bytes(bytes) = read(&item["bytes"]).ok()?;
        let response = || Response::decode(&bytes).map(|response| json!(response));
        Request::decode(&bytes).map(|request| json!(request)).or_else(response)
    }
}

fn name_of(block: &BlockId) -> String {
    format!("candidate {:.14} of seqno {}", block.root_hash.to_string(), block.seqno)
}

impl Session {
    /// SS-4: the last entry of a key wins.
    fn weights(&self) -> BTreeMap<PublicKey, u128> {
        self.opening.validators.iter().map(|one| (one.public_key, one.weight.into())).collect()
    }

    /// The signers' weight, and the guards of a result that they make.
    fn weigh<'a>(
        &self,
        rules: Rules,
        seqno: u32,
        signers: impl Iterator<Item = &'a PublicKey> + Clone,
    ) -> (u128, [Check; 3]) {
        let weights = self.weights();
        let weight = signers.clone().filter_map(|key| weights.get(key)).sum();
        let threshold = spec::threshold(rules, weights.values().sum(), spec::MAX_WEIGHT);
        let checks = [
            (NOT_CANCELLED, !spec::is_cancelled(seqno, self.boundary)),
            (MEMBERS, signers.into_iter().all(|key| weights.contains_key(key))),
            (THRESHOLD, spec::is_quorum(weight, threshold)),
        ];
        (weight, checks)
    }
}

impl Judge {
    fn overlay(&self, shard: Shard, session: SessionId) -> Hash {
        overlay_id(&self.setup.zerostate, shard, session.catchain_seqno)
    }

    fn session(&mut self, Call { session, block }: Call) -> Option<&mut Session> {
        self.sessions
            .iter_mut()
            .find(|one| (one.opening.shard, one.opening.session) == (block.shard, session))
    }

    fn verifies(&self, key: &PublicKey, block: &BlockId, signature: &Signature) -> bool {
        let rule = if self.setup.rules.strict_signatures {
            Strictness::Strict
        } else {
            Strictness::Cofactorless
        };
        Dalek.verify(rule, key, &signing_buffer(block), signature)
    }

    fn take(&mut self, at: Moment, input: &Input, is_opened: bool) {
        match input {
            Input::Open(opening) if is_opened => {
                let (overlay, (signed, open_calls)) =
                    (self.overlay(opening.shard, opening.session), Default::default());
                self.sessions.push(Session {
                    opening: opening.clone(),
                    overlay,
                    boundary: 0,
                    signed,
                    open_calls,
                });
            }
            &Input::Validate(call @ Call { block, .. }) => {
                let own = self.setup.public_key;
                let Some(session) = self.session(call) else { return };
                session.open_calls.entry(block).or_default().insert(own);
                let overlay = session.overlay;
                self.asked.entry((overlay, block.seqno)).or_default().insert(block);
                self.asked_at.entry(block).or_insert(at.step);
            }
            Input::Cancel(cancellation) => self.cancel(*cancellation),
            Input::Restart { .. } => self.sessions.clear(),
            _ => {}
        }
    }

    /// SS-27 to SS-31.
    fn cancel(&mut self, Cancellation { shard, seqno, session }: Cancellation) {
        let rules = self.setup.rules;
        let mut own: Vec<_> =
            self.sessions.extract_if(.., |one| one.opening.shard == shard).collect();
        let openings =
            own.iter().map(|one| (Some(one.opening.session) == session, one.opening.first_seqno));
        if let Some(target) = spec::cancel_target(&openings.collect::<Vec<_>>(), seqno) {
            for (_, one) in
                own.iter_mut().enumerate().filter(|(place, _)| spec::reaches(rules, target, *place))
            {
                one.boundary = one.boundary.max(seqno);
            }
            if spec::retires_older(
                rules,
                self.setup.config.keep,
                own[target].opening.first_seqno,
                seqno,
            ) {
                let ids: Vec<_> = own.iter().map(|one| one.opening.session).collect();
                own.drain(..spec::older_count(rules, &ids[..target], &ids[target]));
            }
        }
        self.sessions.append(&mut own);
    }

    fn signing_checks(&self, at: Moment, overlay: Hash, block: BlockId) -> Vec<Check> {
        let (rules, is_another) =
            (self.setup.rules, |own: Option<&BlockId>| own.is_some_and(|own| *own != block));
        let session = self.sessions.iter().find(|one| one.overlay == overlay);
        let is_restarted = is_another(session.and_then(|one| one.signed.get(&block.seqno)));
        let is_written = self.asked_at.get(&block).is_some_and(|since| at.may_have_written(*since));
        vec![
            (ASKED, session.is_some()),
            (ONE_START, !is_restarted),
            (
                ONE_CANDIDATE,
                is_restarted
                    || spec::may_sign(
                        rules,
                        is_another(self.signed.get(&(block.shard, block.seqno))),
                    ),
            ),
            (WRITTEN, is_written || !rules.durable_record),
        ]
    }

    /// The node has given out its signature for that overlay and seqno.
    fn judge_signature(
        &mut self,
        at: Moment,
        Request { overlay, seqno, signature }: Request,
        tally: &mut Tally,
    ) {
        let mut asked = self.asked.get(&(overlay, seqno)).into_iter().flatten();
        let Some(&block) =
            asked.find(|block| self.verifies(&self.setup.public_key, block, &signature))
        else {
            return tally
                .did(&[(ASKED, false)], format!("gives out a signature for seqno {seqno}"));
        };
        let checks = self.signing_checks(at, overlay, block);
        let session = self.sessions.iter_mut().find(|one| one.overlay == overlay);
        if session.is_none_or(|one| one.signed.insert(seqno, block) != Some(block)) {
            tally.did(&checks, format!("signs {}", name_of(&block)));
        }
        self.signed.insert((block.shard, seqno), block);
    }

    fn judge_result(
        &mut self,
        call: Call,
        signatures: &BTreeMap<PublicKey, Signature>,
        stated: &str,
        tally: &mut Tally,
    ) {
        let (rules, block) = (self.setup.rules, call.block);
        let mut checks = vec![(
            VALID_SIGNATURES,
            signatures.iter().all(|(key, one)| self.verifies(key, &block, one)),
        )];
        match self.session(call) {
            None => checks.push((NOT_CANCELLED, false)),
            Some(session) => {
                let (weight, of_signers) = session.weigh(rules, block.seqno, signatures.keys());
                checks.push((ASKED, session.open_calls.remove(&block).is_some()));
                checks.extend(
                    of_signers.into_iter().chain([(TRUE_WEIGHT, stated.parse() == Ok(weight))]),
                );
            }
        }
        tally.did(&checks, format!("completes {}", name_of(&block)));
        tally.completions += 1;
    }

    /// A peer's signature has come, and has not completed its call.
    fn note_offer(
        &mut self,
        from: PublicKey,
        Request { overlay, seqno, signature }: Request,
        tally: &mut Tally,
    ) {
        let Some(place) = self.sessions.iter().position(|one| one.overlay == overlay) else {
            return;
        };
        let session = &self.sessions[place];
        let Some((&block, signers)) =
            session.signed.get(&seqno).and_then(|own| session.open_calls.get_key_value(own))
        else {
            return;
        };
        let (is_valid, mut signers) = (self.verifies(&from, &block, &signature), signers.clone());
        signers.insert(from);
        let (_, [cancelled, members, threshold]) =
            session.weigh(self.setup.rules, seqno, signers.iter());
        tally.declined(&[
            cancelled,
            members,
            (THRESHOLD, threshold.1 || !members.1),
            (VALID_SIGNATURES, is_valid),
        ]);
        if is_valid && members.1 {
            self.sessions[place].open_calls.insert(block, signers);
        }
    }
}
