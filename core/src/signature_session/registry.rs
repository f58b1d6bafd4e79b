use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec::Vec,
};

use super::{
    Cancellation, OpenError, Opening, SessionId, Setup, Shard,
    members::Members,
    session::{Session, Step},
    wire::overlay_id,
};
use crate::{bytes::Hash, ed25519::Verifier};

/// The sessions of every shard, in the order in which they were opened (SS-1).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Registry {
    shards: BTreeMap<Shard, Vec<Session>>,
    pub(super) overlays: BTreeSet<Hash>,
}

impl Registry {
    pub(super) fn open(
        &mut self,
        opening: &Opening,
        setup: &Setup,
        verifier: &impl Verifier,
    ) -> Result<Hash, OpenError> {
        if self.get(opening.shard, opening.session).is_some() {
            return Err(OpenError::SessionExists);
        }
        let members = Members::new(setup, &opening.validators, verifier)?;
        let overlay = overlay_id(&setup.zerostate, opening.shard, opening.session.catchain_seqno);
        if !self.overlays.insert(overlay) {
            return Err(OpenError::OverlayTaken);
        }
        let session = Session::new(opening, overlay, members, setup);
        self.shards.entry(opening.shard).or_default().push(session);
        Ok(overlay)
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.shards.values().flatten()
    }

    pub(super) fn get(&self, shard: Shard, id: SessionId) -> Option<&Session> {
        self.shards.get(&shard)?.iter().find(|session| session.id == id)
    }

    pub(super) fn get_mut(&mut self, shard: Shard, id: SessionId) -> Option<&mut Session> {
        self.shards.get_mut(&shard)?.iter_mut().find(|session| session.id == id)
    }

    pub(super) fn by_overlay(&mut self, overlay: &Hash) -> Option<&mut Session> {
        self.shards.values_mut().flatten().find(|session| session.overlay == *overlay)
    }

    /// Says whether the cancellation found a session to address.
    pub(super) fn cancel(&mut self, cancellation: &Cancellation, step: &mut Step) -> bool {
        let Setup { rules, config, .. } = *step.setup;
        let seqno = cancellation.seqno;
        let Some(sessions) = self.shards.get_mut(&cancellation.shard) else { return false };
        let Some(target) = target(sessions, cancellation) else { return false };
        let &Session { id, first_seqno, .. } = &sessions[target];

        // SS-30 and SS-31
        let (expired, retiring) = if rules.expire_at_keep {
            (seqno.saturating_sub(config.keep), seqno >= first_seqno.saturating_add(config.keep))
        } else {
            let expired = seqno.saturating_sub(config.keep).saturating_sub(1);
            (expired, seqno > first_seqno.saturating_add(config.keep))
        };
        // SS-29
        let oldest = if rules.cancel_older_sessions { 0 } else { target };
        for session in &mut sessions[oldest..=target] {
            session.cancel(seqno, expired, step);
        }
        if retiring {
            let older = sessions[..target].iter();
            let count = older.take_while(|older| !rules.retire_by_id || older.id < id).count();
            for session in sessions.drain(..count) {
                if !rules.overlay_leaks {
                    self.overlays.remove(&session.overlay);
                }
                session.retire(step);
            }
        }
        true
    }
}

/// SS-27.
fn target(sessions: &[Session], cancellation: &Cancellation) -> Option<usize> {
    let named = sessions.iter().position(|session| Some(session.id) == cancellation.session);
    named.or_else(|| sessions.iter().rposition(|session| session.first_seqno <= cancellation.seqno))
}
