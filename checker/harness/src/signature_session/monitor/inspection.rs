//! What no output shows: the signatures and the memory that Quorate's own machine holds.

use quorate_core::{
    ed25519::Verifier,
    signature_session::{Call, Node, wire::signing_buffer},
};
use quorate_spec::signature_session::property::*;

use super::{Monitor, Seen, view::SessionView};

impl<V: Verifier> Monitor<V> {
    /// Holds the machine's public queries against the monitor's view, after a step. The monitor's
    /// view never depends on this, so a judge that has no machine leaves it out.
    pub fn inspect(&mut self, node: &Node<V>, seen: Seen) {
        if let Some(call) = seen.touched {
            self.inspect_record(node, &call);
        }
        self.inspect_memory(node);
    }

    fn inspect_record(&mut self, node: &Node<V>, call: &Call) {
        let Some((session, block)) = self.volatile.find_call(call) else { return };
        let SessionView { fixed, blocks, .. } = &self.volatile.sessions[session];
        let places = blocks[block].places.iter().flatten().zip(&fixed.peers);
        let expected = places.filter_map(|(place, (key, _))| Some((*key, (*place)?)));
        let collected = node.collected(call);
        let same = collected.iter().copied().eq(expected);
        let (rule, message) = (self.setup.rules.strictness(), signing_buffer(&call.block));
        let verified = same
            || collected.iter().all(|(key, one)| self.verifier.verify(rule, key, &message, one));
        self.require(verified, VERIFIED_ONLY, 13, super::outputs::UNVERIFIED);
        self.require(same, REFINEMENT, 13, "holds other signatures than those it accepted");
    }

    /// The rules' own bookkeeping is bounded by `cache_slots`, `keep` and the blocks that the
    /// host has started and not cancelled. The machine may hold no more.
    fn inspect_memory(&mut self, node: &Node<V>) {
        let held = node.footprint();
        let sessions = &self.volatile.sessions;
        let slots = || sessions.iter().flat_map(|session| &session.slots);
        let records =
            sessions.iter().flat_map(|one| &one.blocks).filter(|one| one.places.is_some());
        let cached = slots().flat_map(|(_, slot)| slot).flatten().count();
        let bounds = [
            (held.sessions <= sessions.len(), 31, "keeps a session that is retired"),
            (held.overlays <= sessions.len(), 6, "keeps the overlay of a retired session"),
            (held.records <= records.count(), 30, "keeps a record that has expired"),
            (held.slots <= slots().count(), 14, "keeps a slot outside its window"),
            (held.cached <= cached, 12, "caches more than one signature for a peer and slot"),
            (held.signed <= self.volatile.ledger.entries.len(), 19, "does not prune its record"),
        ];
        for (holds, rule, what) in bounds {
            self.require(holds, BOUNDED_MEMORY, rule, what);
        }
    }
}
