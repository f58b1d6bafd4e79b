use alloc::{boxed::Box, collections::BTreeMap, vec::Vec};

use super::{
    BlockId, CacheCheck, Call, CallError, CheckedCache, Opening, Outcome, Output, Refusal,
    SessionId, Setup,
    cache::Cache,
    members::Members,
    record::Record,
    wire::{Request, Response},
};
use crate::{
    Millis,
    bytes::Hash,
    ed25519::{PublicKey, Signature, Verifier},
};

/// What one step works with.
pub(super) struct Step<'a> {
    pub(super) now: Millis,
    pub(super) setup: &'a Setup,
    pub(super) verifier: &'a dyn Verifier,
    pub(super) outputs: &'a mut Vec<Output>,
}

/// A [`Step`] within one session.
pub(super) struct Context<'a> {
    pub(super) now: Millis,
    pub(super) setup: &'a Setup,
    verifier: &'a dyn Verifier,
    pub(super) outputs: &'a mut Vec<Output>,
    pub(super) members: &'a Members,
    pub(super) overlay: Hash,
}

impl Step<'_> {
    fn within<'a>(&'a mut self, members: &'a Members, overlay: Hash) -> Context<'a> {
        let Self { now, setup, verifier, ref mut outputs } = *self;
        Context { now, setup, verifier, outputs, members, overlay }
    }

    pub(super) fn finish(&mut self, call: Call, outcome: Outcome) {
        self.outputs.push(Output::Finished { call, outcome });
    }
}

impl Context<'_> {
    pub(super) fn verify(&self, peer: usize, message: &[u8], signature: &Signature) -> bool {
        let rule = self.setup.rules.strictness();
        self.verifier.verify(rule, &self.members.key(peer), message, signature)
    }
}

/// One validator set's exchange of signatures in one shard.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Session {
    pub(super) id: SessionId,
    pub(super) first_seqno: u32,
    pub(super) overlay: Hash,
    pub(super) members: Members,
    /// Seqnos up to this one are cancelled.
    boundary: u32,
    pub(super) cache: Cache,
    starting: Vec<Starting>,
    pub(super) records: BTreeMap<u32, Box<Record>>,
}

/// A call between its start and the registration of its record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Starting {
    block: BlockId,
    /// Present while the cache is being verified.
    own_signature: Option<Signature>,
}

impl Session {
    pub(super) fn new(opening: &Opening, overlay: Hash, members: Members, setup: &Setup) -> Self {
        Self {
            id: opening.session,
            first_seqno: opening.first_seqno,
            overlay,
            members,
            boundary: 0,
            cache: Cache::new(opening.first_seqno, setup.config.cache_slots),
            starting: Vec::new(),
            records: BTreeMap::new(),
        }
    }

    /// SS-15 and SS-16, `MayStart`.
    pub(super) fn may_start(&self, seqno: u32) -> Result<(), Outcome> {
        if seqno <= self.boundary {
            return Err(Outcome::Skipped);
        }
        let starting = self.starting.iter().any(|starting| starting.block.seqno == seqno);
        if starting || self.records.contains_key(&seqno) {
            return Err(Outcome::Failed(CallError::AlreadyStarted));
        }
        Ok(())
    }

    pub(super) fn start(&mut self, block: BlockId, setup: &Setup) {
        self.cache.advance(block.seqno, setup.config.cache_slots);
        // SS-20: signing takes time, and meanwhile a peer's signature needs a place.
        self.cache.slots.entry(block.seqno).or_default();
        self.starting.push(Starting { block, own_signature: None });
        self.starting.sort_by_key(|starting| starting.block.seqno);
    }

    /// Ends a call that will get no signature.
    pub(super) fn abandon(&mut self, call: Call, step: &mut Step) {
        if let Some(index) = self.awaiting_signature(&call) {
            self.starting.remove(index);
            step.finish(call, Outcome::Failed(CallError::StorageFailed));
        }
    }

    fn awaiting_signature(&self, call: &Call) -> Option<usize> {
        let awaiting = Starting { block: call.block, own_signature: None };
        self.starting.iter().position(|starting| *starting == awaiting)
    }

    pub(super) fn on_signed(&mut self, call: Call, signature: Signature, step: &mut Step) {
        let Some(index) = self.awaiting_signature(&call) else { return };
        self.starting[index].own_signature = Some(signature);
        let cached = self.cache.slots.get(&call.block.seqno).into_iter().flatten();
        let signatures: Vec<_> =
            cached.map(|(&peer, &one)| (self.members.key(peer), one)).collect();
        if signatures.is_empty() {
            self.on_verified(&CheckedCache { call, valid: signatures }, step);
        } else {
            let rule = step.setup.rules.strictness();
            step.outputs.push(Output::Verify(CacheCheck { call, rule, signatures }));
        }
    }

    pub(super) fn on_verified(&mut self, checked: &CheckedCache, step: &mut Step) {
        let call = checked.call;
        let mut ready = self.starting.extract_if(.., |starting| {
            starting.block == call.block && starting.own_signature.is_some()
        });
        let Some(own_signature) = ready.next().and_then(|ready| ready.own_signature) else {
            return;
        };
        let seqno = call.block.seqno;
        // SS-21: a cancellation may have overtaken the start.
        if seqno <= self.boundary {
            return step.finish(call, Outcome::Skipped);
        }
        let slot = self.cache.slots.remove(&seqno).unwrap_or_default();
        let cx = &mut step.within(&self.members, self.overlay);
        let record = Record::open(call, own_signature, &checked.valid, &slot, cx);
        self.records.insert(seqno, Box::new(record));
    }

    /// SS-10 to SS-12.
    pub(super) fn on_request(
        &mut self,
        from: &PublicKey,
        request: &Request,
        step: &mut Step,
    ) -> Result<Response, Refusal> {
        let peer = self.members.find(from).ok_or(Refusal::UnknownPeer)?;
        let Some(record) = self.records.get_mut(&request.seqno) else {
            let slot = self.cache.slots.get_mut(&request.seqno).ok_or(Refusal::NoPlace)?;
            slot.insert(peer, request.signature);
            return Ok(Response::Cached);
        };
        let cx = &mut step.within(&self.members, self.overlay);
        let collecting = request.seqno > self.boundary || cx.setup.rules.cancelled_record_verifies;
        if collecting && !record.is_validated(cx) {
            record.receive(peer, request.signature, cx)?;
        }
        Ok(Response::Complete(record.own_signature))
    }

    /// Hands an event of one poll to its record, if that still exists.
    pub(super) fn with_poll(
        &mut self,
        seqno: u32,
        peer: &PublicKey,
        step: &mut Step,
        event: impl FnOnce(&mut Record, usize, &mut Context),
    ) {
        if let Some((record, peer)) = self.records.get_mut(&seqno).zip(self.members.find(peer)) {
            event(record, peer, &mut step.within(&self.members, self.overlay));
        }
    }

    /// SS-28. Records up to `expired` are removed (SS-30).
    pub(super) fn cancel(&mut self, seqno: u32, expired: u32, step: &mut Step) {
        let Setup { rules, config, .. } = step.setup;
        self.boundary = self.boundary.max(seqno);
        self.cache.drop_up_to(seqno);
        self.cache.advance(seqno, if rules.window_lapses { 0 } else { config.cache_slots });
        let cx = &mut step.within(&self.members, self.overlay);
        for (_, record) in self.records.range_mut(..=seqno) {
            record.finish(Outcome::Skipped, cx);
        }
        self.records.retain(|&kept, _| kept > expired);
    }

    /// SS-31.
    pub(super) fn retire(mut self, step: &mut Step) {
        self.cancel(u32::MAX, u32::MAX, step);
        for Starting { block, .. } in self.starting {
            step.finish(Call { session: self.id, block }, Outcome::Skipped);
        }
    }
}
