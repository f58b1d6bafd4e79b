//! What the rules require of the host's three calls.

use std::{collections::BTreeMap, sync::Arc};

use quorate_core::{
    ed25519::{KeyQuality, Verifier},
    signature_session::{
        Call, CallError, Cancellation, OpenError, Opening, Outcome, Output, wire::overlay_id,
    },
};
use quorate_spec::signature_session::guards;

use super::{
    Event, Step, Volatile,
    view::{BlockView, Fixed, SessionView, are_rivals, insert_sorted},
};

impl Volatile {
    pub(super) fn on_open(&mut self, opening: &Opening, step: &mut Step<impl Verifier>) {
        let &Opening { shard, session: id, first_seqno, ref validators } = opening;
        let setup = step.setup;
        let overlay = overlay_id(&setup.zerostate, shard, id.catchain_seqno);
        let has = |quality| {
            validators.iter().any(|one| step.verifier.key_quality(&one.public_key) == quality)
        };
        let mut weights = BTreeMap::new();
        for validator in validators {
            weights.insert(validator.public_key, validator.weight);
        }
        let open = || self.sessions.iter().map(|session| &session.fixed);
        let taken =
            open().any(|one| one.overlay == overlay) || self.leaked_overlays.contains(&overlay);
        let refusals = [
            (
                open().any(|one| (one.shard, one.id) == (shard, id)),
                Event::SessionExists,
                OpenError::SessionExists,
            ),
            (has(KeyQuality::Invalid), Event::InvalidKey, OpenError::InvalidKey),
            (
                setup.rules.strict_signatures && has(KeyQuality::Weak),
                Event::WeakKey,
                OpenError::WeakKey,
            ),
            (!weights.contains_key(&setup.public_key), Event::NotAMember, OpenError::NotAMember),
            (taken, Event::OverlayTaken, OpenError::OverlayTaken),
        ];
        if let Some((_, event, error)) = refusals.into_iter().find(|(applies, ..)| *applies) {
            return step.expect(event, Output::Opened(Err(error)));
        }
        if weights.len() < validators.len() {
            step.saw(Event::RepeatedKey);
        }
        let total = weights.values().copied().map(u128::from).sum();
        let threshold = guards::threshold(setup.rules, total, guards::MAX_WEIGHT);
        let own_weight = weights.remove(&setup.public_key).unwrap_or_default();
        let peers = weights.into_iter().collect();
        let mut session = SessionView {
            fixed: Arc::new(Fixed {
                shard,
                id,
                first_seqno,
                overlay,
                own_weight,
                peers,
                threshold,
            }),
            boundary: 0,
            cancelled: 0,
            floor: first_seqno,
            slots: Vec::new(),
            blocks: Vec::new(),
        };
        for ahead in 0..setup.config.cache_slots {
            session.open_slot(u64::from(first_seqno) + u64::from(ahead));
        }
        self.sessions.push(session);
        step.expect(Event::Opened, Output::Opened(Ok(overlay)));
    }

    pub(super) fn on_validate(&mut self, call: &Call, step: &mut Step<impl Verifier>) {
        let (block, rules) = (call.block, step.setup.rules);
        let mut end =
            |event, outcome| step.expect(event, Output::Finished { call: *call, outcome });
        let Some(session) = self.sessions.iter_mut().find(|session| session.holds(call)) else {
            return end(Event::UnknownSession, Outcome::Failed(CallError::UnknownSession));
        };
        if !guards::may_start(block.seqno, session.boundary, session.block(block.seqno).is_some()) {
            return match guards::is_cancelled(block.seqno, session.boundary) {
                true => end(Event::SkippedAtStart, Outcome::Skipped),
                false => end(Event::AlreadyStarted, Outcome::Failed(CallError::AlreadyStarted)),
            };
        }
        if !guards::is_above_floor(block.seqno, self.ledger.floor(block.shard)) {
            return end(Event::BelowFloor, Outcome::Skipped);
        }
        if !guards::may_sign(rules, self.ledger.entries.iter().any(|one| are_rivals(one, &block))) {
            return end(Event::SignedAnother, Outcome::Failed(CallError::SignedAnother));
        }
        if rules.durable_record {
            insert_sorted(&mut self.ledger.entries, block);
        }
        session.move_window(block.seqno, step.setup.config.cache_slots);
        session.open_slot(block.seqno.into());
        session.blocks.push(BlockView {
            call: *call,
            own_signature: None,
            places: None,
            tasks: None,
        });
        session.blocks.sort_by_key(|view| view.call.block.seqno);
        self.unsigned.push(*call);
        self.unsigned.sort_unstable();
        step.saw(Event::Started);
    }

    pub(super) fn on_cancel(
        &mut self,
        cancellation: &Cancellation,
        step: &mut Step<impl Verifier>,
    ) {
        let &Cancellation { shard, seqno, session: named } = cancellation;
        let (rules, keep) = (step.setup.rules, step.setup.config.keep);
        let in_shard = |session: &&mut SessionView| session.fixed.shard == shard;
        let mut sessions: Vec<_> = self.sessions.iter_mut().filter(in_shard).collect();
        let ids: Vec<_> = sessions.iter().map(|session| session.fixed.id).collect();
        let described =
            sessions.iter().map(|one| (Some(one.fixed.id) == named, one.fixed.first_seqno));
        let described: Vec<_> = described.collect();
        let Some(target) = guards::cancel_target(&described, seqno) else {
            return step.saw(Event::NoTarget);
        };
        let (by_name, first_seqno) = described[target];
        step.saw(if by_name { Event::TargetByName } else { Event::TargetBySeqno });

        for (index, session) in sessions.iter_mut().enumerate().take(target + 1) {
            session.cancelled = session.cancelled.max(seqno);
            let pending = |view: &BlockView| view.tasks.is_some() && view.call.block.seqno <= seqno;
            if index < target && session.blocks.iter().any(pending) {
                step.saw(Event::OlderPending);
            }
            if guards::reaches(rules, target, index) {
                session.cancel(seqno, step);
            }
        }
        if guards::retires_older(rules, keep, first_seqno, seqno) {
            let older = &ids[..guards::older_count(rules, &ids[..target], &ids[target])];
            let retired =
                |one: &mut SessionView| one.fixed.shard == shard && older.contains(&one.fixed.id);
            for session in self.sessions.extract_if(.., retired) {
                self.leaked_overlays.extend(rules.overlay_leaks.then_some(session.fixed.overlay));
                session.retire(step);
            }
        }
        if self.ledger.prune(shard, seqno) {
            step.saw(Event::Pruned);
        }
    }
}

impl SessionView {
    /// SS-28 and SS-30.
    fn cancel(&mut self, seqno: u32, step: &mut Step<impl Verifier>) {
        let (rules, config) = (step.setup.rules, step.setup.config);
        self.boundary = self.boundary.max(seqno);
        self.slots.retain(|(slot, _)| !guards::is_cancelled(*slot, seqno));
        self.move_window(seqno, if rules.window_lapses { 0 } else { config.cache_slots });
        self.blocks.retain_mut(|view| {
            let own = view.call.block.seqno;
            if guards::is_cancelled(own, seqno) {
                view.finish(&self.fixed, Event::Skipped, Outcome::Skipped, step);
            }
            let expired =
                view.places.is_some() && guards::is_expired(rules, config.keep, own, seqno);
            if expired {
                step.saw(Event::Expired);
            }
            !expired
        });
    }

    /// SS-31.
    fn retire(self, step: &mut Step<impl Verifier>) {
        step.saw(Event::Retired);
        for mut view in self.blocks {
            view.finish(&self.fixed, Event::Retired, Outcome::Skipped, step);
            if view.places.is_none() {
                step.saw(Event::Unspecified);
                step.expect(
                    Event::Retired,
                    Output::Finished { call: view.call, outcome: Outcome::Skipped },
                );
            }
        }
    }
}
