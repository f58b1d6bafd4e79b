//! Holds a step's outputs against the rules and the properties.

use quorate_checker::Sighting;
use quorate_core::{
    ed25519::Verifier,
    signature_session::{
        Call, CallError, Certificate, Outcome, Output, Poll, Refusal, SignedBlocks,
        wire::{Request, SigningBuffer, signing_buffer},
    },
};
use quorate_spec::signature_session::{guards, property::*};

use super::{
    Event, Monitor, Step, Task,
    view::{Ledger, SessionView},
};

const OVERDUE: &str = "holds the threshold, yet its call goes on waiting";
pub(super) const UNVERIFIED: &str = "counts a signature that is not valid";

impl<V: Verifier> Monitor<V> {
    pub(super) fn judge(&mut self, outputs: &[Output], write_failed: bool, step: &mut Step<V>) {
        for output in outputs {
            match output {
                Output::Sign { call, message } => self.judge_sign(call, message, step),
                Output::Persist(record) => self.judge_write(record),
                Output::Send { poll, bytes } => self.judge_send(poll, bytes, step),
                Output::Verify(check) => {
                    let asked = step.expected_check.take() == Some(check.call());
                    self.require(asked, REFINEMENT, 20, "verifies a cache that needs no verifying");
                }
                Output::Finished { call, outcome: Outcome::Failed(CallError::StorageFailed) } => {
                    self.judge_storage_failure(call, write_failed, step);
                }
                _ => self.judge_decision(output, step),
            }
        }
        if let Some((missing, rule)) = step.expected.first() {
            self.require(false, REFINEMENT, *rule, omission(missing));
        }
        self.judge_promptness(outputs, step);
        self.require(step.expected_check.is_none(), REFINEMENT, 20, "does not verify its cache");
        self.judge_waiting();
        if let Some(call) = step.touched {
            self.judge_polling(&call, step);
        }
    }

    /// Where the rules complete a call, the real node must end it in the same step.
    fn judge_promptness(&mut self, outputs: &[Output], step: &Step<V>) {
        let ends = |due: &Call| {
            outputs.iter().any(|one| matches!(one, Output::Finished { call, .. } if call == due))
        };
        let is_overdue = step.expected.iter().any(|(missing, _)| {
            matches!(missing, Output::Finished { call, outcome: Outcome::Complete(_) } if !ends(call))
        });
        self.require(!is_overdue, PROMPT_COMPLETION, 24, OVERDUE);
    }

    /// An output that the rules determine: it must be one that was expected.
    fn judge_decision(&mut self, output: &Output, step: &mut Step<V>) {
        match output {
            Output::Finished { call, outcome: Outcome::Complete(certificate) } => {
                self.judge_result(call, certificate, step);
            }
            Output::Reply(Err(Refusal::NoPlace)) => {
                let what = "has no place for a signature while the block starts";
                self.require(!step.needs_place, ALWAYS_A_PLACE, 20, what);
            }
            _ => {}
        }
        let matches = |expected: &Output| match (expected, output) {
            (Output::SetTimer { poll, at }, Output::SetTimer { poll: seen, at: seen_at }) => {
                poll == seen && at.abs_diff(*seen_at) <= 1
            }
            _ => expected == output,
        };
        if let Some(index) = step.expected.iter().position(|(expected, _)| matches(expected)) {
            step.expected.remove(index);
            return;
        }
        let same_kind =
            |expected: &Output| std::mem::discriminant(expected) == std::mem::discriminant(output);
        let instead = step.expected.iter().find(|(expected, _)| same_kind(expected));
        let (rule, what) = match output {
            Output::Opened(_) => (1, "opens or refuses a session against the rules"),
            Output::Reply(_) => (11, "gives a request the wrong answer"),
            Output::Finished { .. } => (25, "gives a call an outcome that the rules do not"),
            _ => (23, "sets or stops a timer against the rules"),
        };
        self.require(false, REFINEMENT, instead.map_or(rule, |(_, rule)| *rule), what);
    }

    fn judge_result(&mut self, call: &Call, certificate: &Certificate, step: &Step<V>) {
        let session = self.volatile.sessions.iter().find(|session| session.holds(call));
        let in_time =
            session.is_some_and(|one| !guards::is_cancelled(call.block.seqno, one.cancelled));
        let signers = &certificate.signatures;
        let verified = signers.iter().all(|(key, one)| step.is_valid(key, &call.block, one));
        let valid = session.is_none_or(|SessionView { fixed, .. }| {
            let weight = fixed.weight(|peer| signers.contains_key(&fixed.peers[peer].0));
            signers.contains_key(&self.setup.public_key)
                && signers
                    .keys()
                    .all(|key| *key == self.setup.public_key || fixed.peer(key).is_some())
                && verified
                && weight == certificate.weight
                && guards::is_quorum(weight, fixed.threshold)
        });
        self.require(
            in_time,
            NO_LATE_COMPLETION,
            29,
            "completes a block that its host has cancelled",
        );
        self.require(verified, VERIFIED_ONLY, 13, UNVERIFIED);
        self.require(
            valid,
            VALID_RESULT,
            25,
            "completes without valid signatures of threshold weight",
        );
    }

    fn judge_sign(&mut self, call: &Call, message: &SigningBuffer, step: &mut Step<V>) {
        let (block, rules) = (call.block, self.setup.rules);
        let asked = self.take_unsigned(call);
        let sighting = self.signed.add((block.shard, block.seqno), block, ());
        let (again, another) =
            (sighting != Sighting::First, matches!(sighting, Sighting::Conflict(_)));
        let durable = !rules.durable_record || self.durable.protects(&block);
        self.require(asked, REFINEMENT, 15, "signs a block that it may not start");
        self.require(*message == signing_buffer(&block), REFINEMENT, 7, "signs the wrong bytes");
        self.require(durable, REFINEMENT, 18, "signs before its record is durable");
        self.require(guards::may_sign(rules, another), REFINEMENT, 17, "signs a second candidate");
        self.require(!another, SINGLE_CANDIDATE, 17, "has signed two candidates for one seqno");
        step.saw(Event::Signed);
        if again {
            step.saw(Event::SignedAgain);
        }
    }

    fn take_unsigned(&mut self, call: &Call) -> bool {
        let unsigned = &mut self.volatile.unsigned;
        unsigned
            .iter()
            .position(|waiting| waiting == call)
            .map(|index| unsigned.remove(index))
            .is_some()
    }

    fn judge_write(&mut self, record: &SignedBlocks) {
        let ledger = self.volatile.ledger.clone();
        let needed = self.setup.rules.durable_record && !self.volatile.unsigned.is_empty();
        self.require(ledger == Ledger::of(record), REFINEMENT, 19, "writes the wrong record");
        let alone = self.volatile.writing.replace(ledger).is_none();
        self.require(needed && alone, REFINEMENT, 18, "starts a write that is not due");
    }

    fn judge_storage_failure(&mut self, call: &Call, write_failed: bool, step: &mut Step<V>) {
        let waited = self.take_unsigned(call);
        self.require(
            write_failed && waited,
            REFINEMENT,
            18,
            "fails a call whose write did not fail",
        );
        if let Some((session, block)) = self.volatile.find_call(call) {
            self.volatile.sessions[session].blocks.remove(block);
        }
        step.saw(Event::StorageFailed);
    }

    /// SS-18: a call that has not been signed waits for a write.
    fn judge_waiting(&mut self) {
        if self.volatile.writing.is_none() {
            let unsigned = std::mem::take(&mut self.volatile.unsigned);
            let stuck = unsigned.iter().any(|call| self.volatile.find_call(call).is_some());
            self.require(
                !stuck,
                REFINEMENT,
                18,
                "neither signs nor writes for a block that starts",
            );
        }
    }

    fn judge_send(&mut self, poll: &Poll, bytes: &[u8], step: &mut Step<V>) {
        let permitted = self.volatile.find_poll(poll).and_then(|(session, block, peer)| {
            let SessionView { fixed, blocks, .. } = &mut self.volatile.sessions[session];
            let view = &mut blocks[block];
            let Task::Queued(pauses) = view.tasks.as_ref()?[peer] else { return None };
            view.set_task(fixed, peer, Task::Asking(pauses), Event::Asked, step);
            Some(Request {
                overlay: fixed.overlay,
                seqno: poll.seqno,
                signature: view.own_signature?,
            })
        });
        self.require(permitted.is_some(), REFINEMENT, 22, "asks a peer that it should not ask now");
        let right = permitted.is_none_or(|request| request.encode() == bytes);
        self.require(right, REFINEMENT, 9, "sends the wrong bytes");
    }

    fn judge_polling(&mut self, call: &Call, step: &mut Step<V>) {
        let Some((session, block)) = self.volatile.find_call(call) else { return };
        let SessionView { fixed, blocks, .. } = &self.volatile.sessions[session];
        let view = &blocks[block];
        let tasks = view.tasks.as_deref().unwrap_or_default();
        let asking = tasks.iter().filter(|task| matches!(task, Task::Asking(_))).count();
        let queued = tasks.iter().any(|task| matches!(task, Task::Queued(_)));
        let permits = self.setup.config.permits as usize;
        let overdue =
            view.tasks.is_some() && view.places.as_ref().is_some_and(|all| fixed.has_quorum(all));
        if queued {
            step.saw(Event::AwaitedPermit);
        }
        self.require(asking <= permits, REFINEMENT, 22, "has more requests open than permits");
        self.require(!queued || asking >= permits, REFINEMENT, 22, "leaves a peer unasked");
        self.require(!overdue, PROMPT_COMPLETION, 24, OVERDUE);
    }
}

fn omission(missing: &Output) -> &'static str {
    match missing {
        Output::Finished { .. } => "does not end a call that the rules end",
        Output::SetTimer { .. } => "does not set a timer",
        Output::Stop(_) => "does not stop a poll",
        _ => "does not answer",
    }
}
