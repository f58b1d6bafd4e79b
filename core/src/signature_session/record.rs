use alloc::vec::Vec;

use super::{
    Call, CallError, Certificate, Outcome, Output, Refusal,
    cache::Slot,
    polling::{Polling, Task},
    session::Context,
    wire::{Response, signing_buffer},
};
use crate::ed25519::{PublicKey, Signature};

/// What a session knows of a block that it has signed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Record {
    call: Call,
    pub(super) own_signature: Signature,
    /// By peer. Only verified signatures get here.
    places: Vec<Option<Signature>>,
    /// The node's own weight and that of the filled places.
    weight: u128,
    /// The part of `weight` whose peers sit out a long pause, and so have not been noticed.
    unnoticed: u128,
    /// Present until the call has its outcome.
    polling: Option<Polling>,
}

impl Record {
    /// Registers a block with the signatures verified in the background, then offers what the
    /// slot holds by now, and polls the rest (SS-20, SS-22).
    pub(super) fn open(
        call: Call,
        own_signature: Signature,
        verified: &[(PublicKey, Signature)],
        slot: &Slot,
        cx: &mut Context,
    ) -> Self {
        let mut record = Self {
            call,
            own_signature,
            places: alloc::vec![None; cx.members.peer_count()],
            weight: cx.members.own_weight,
            unnoticed: 0,
            polling: Some(Polling::new(call, own_signature, cx)),
        };
        for (key, signature) in verified {
            if let Some(peer) = cx.members.find(key) {
                record.place(peer, *signature, cx);
            }
        }
        for peer in 0..record.places.len() {
            let wanted = record.places[peer].is_none() && !record.is_validated(cx);
            if wanted && slot.get(&peer).is_none_or(|late| record.accept(peer, *late, cx).is_err())
            {
                record.set_task(peer, Task::Queued(cx.setup.config.first_backoff()), cx);
            }
        }
        record.settle(cx);
        record
    }

    /// SS-5, `IsQuorum`.
    pub(super) fn is_validated(&self, cx: &Context) -> bool {
        self.weight >= cx.members.threshold
    }

    pub(super) fn signatures(&self) -> impl Iterator<Item = (usize, Signature)> {
        self.places.iter().enumerate().filter_map(|(peer, place)| Some((peer, (*place)?)))
    }

    /// SS-13, `MayAccept`: the one way into an open record.
    fn accept(&mut self, peer: usize, signature: Signature, cx: &Context) -> Result<(), Refusal> {
        match self.places[peer] {
            Some(stored) if stored == signature => Ok(()),
            Some(_) => Err(Refusal::SignatureChanged),
            None if cx.verify(peer, &signing_buffer(&self.call.block), &signature) => {
                self.place(peer, signature, cx);
                Ok(())
            }
            None => Err(Refusal::InvalidSignature),
        }
    }

    fn place(&mut self, peer: usize, signature: Signature, cx: &Context) {
        self.places[peer] = Some(signature);
        self.weight += cx.members.weight(peer);
    }

    /// A signature from a peer's request.
    pub(super) fn receive(
        &mut self,
        peer: usize,
        signature: Signature,
        cx: &mut Context,
    ) -> Result<(), Refusal> {
        let before = self.weight;
        self.accept(peer, signature, cx)?;
        // SS-24
        if self.task(peer) == Task::LongPause && !cx.setup.rules.prompt_completion {
            self.unnoticed += self.weight - before;
        } else {
            self.set_task(peer, Task::Done, cx);
        }
        self.settle(cx);
        Ok(())
    }

    pub(super) fn on_response(&mut self, peer: usize, bytes: Option<&[u8]>, cx: &mut Context) {
        let Task::Asking(backoff) = self.task(peer) else { return };
        let next = match bytes.and_then(Response::decode) {
            Some(Response::Complete(signature)) => match self.accept(peer, signature, cx) {
                Ok(()) => Task::Done,
                Err(_) => Task::LongPause,
            },
            Some(Response::Cached) | None => Task::BackingOff(backoff),
        };
        self.set_task(peer, next, cx);
        self.settle(cx);
    }

    pub(super) fn on_timer(&mut self, peer: usize, cx: &mut Context) {
        let config = &cx.setup.config;
        let next = match self.task(peer) {
            Task::Asking(backoff) => Task::BackingOff(backoff),
            Task::BackingOff(backoff) => Task::Queued(backoff.grown(config)),
            Task::LongPause if self.places[peer].is_some() => {
                self.unnoticed -= cx.members.weight(peer);
                Task::Done
            }
            Task::LongPause => Task::Queued(config.first_backoff()),
            Task::Queued(_) | Task::Done => return,
        };
        self.set_task(peer, next, cx);
        self.settle(cx);
    }

    /// Ends the call, if it still runs. The record stays, and goes on answering.
    pub(super) fn finish(&mut self, outcome: Outcome, cx: &mut Context) {
        if let Some(polling) = self.polling.take() {
            polling.stop(cx);
            self.unnoticed = 0;
            cx.outputs.push(Output::Finished { call: self.call, outcome });
        }
    }

    /// SS-25, `MayComplete`, and SS-26.
    fn settle(&mut self, cx: &mut Context) {
        let Some(polling) = &mut self.polling else { return };
        if self.weight - self.unnoticed >= cx.members.threshold {
            self.finish(Outcome::Complete(self.certificate(cx)), cx);
        } else if cx.setup.rules.fail_when_exhausted && polling.all_done() {
            self.finish(Outcome::Failed(CallError::Exhausted), cx);
        } else {
            polling.dispatch(cx);
        }
    }

    fn certificate(&self, cx: &Context) -> Certificate {
        let own = [(cx.setup.public_key, self.own_signature)];
        let mut certificate = Certificate { signatures: own.into(), weight: cx.members.own_weight };
        for (peer, signature) in self.signatures() {
            if !(cx.setup.rules.result_omits_paused && self.task(peer) == Task::LongPause) {
                certificate.signatures.insert(cx.members.key(peer), signature);
                certificate.weight += cx.members.weight(peer);
            }
        }
        certificate
    }

    fn task(&self, peer: usize) -> Task {
        self.polling.as_ref().map_or(Task::Done, |polling| polling.task(peer))
    }

    fn set_task(&mut self, peer: usize, task: Task, cx: &mut Context) {
        if let Some(polling) = &mut self.polling {
            polling.set(peer, task, cx);
        }
    }
}
