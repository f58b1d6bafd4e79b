"""The node: the host's three calls, and the entry for requests from peers."""

from collections.abc import Sequence
from contextlib import suppress

from . import keys, wire
from .durable import DurableRecord
from .model import Block, Config, Outcome, RuleError, SessionId, Shard, Skipped, Validator, Zerostate
from .ports import Storage, Transport, Verifier
from .record import Record
from .session import Session


class Node:
    """Every method raises `RuleError` where the rules name a reason."""

    def __init__(
        self,
        seed: bytes,
        zerostate: Zerostate,
        config: Config,
        transport: Transport,
        storage: Storage,
        verifier: Verifier,
    ) -> None:
        self._signer = keys.Signer(seed)
        self._zerostate = zerostate
        self._config = config
        self._transport = transport
        self._verifier = verifier
        self._durable = DurableRecord(storage)
        self._shards: dict[Shard, dict[SessionId, Session]] = {}  # Each in the order of opening (SS-1).
        self._overlays: dict[bytes, Session] = {}

    def open(self, shard: Shard, session_id: SessionId, first_seqno: int, validators: Sequence[Validator]) -> bytes:
        """Open a session and return its overlay id. The checks are in the order of SS-1."""
        if session_id in self._shards.get(shard, {}):
            raise RuleError("session_exists")
        weights = {v.public_key: v.weight for v in validators}  # The last weight wins (SS-4).
        if not all(map(keys.decompresses, weights)):
            raise RuleError("invalid_key")
        if any(map(keys.has_small_order, weights)):
            raise RuleError("weak_key")
        if self._signer.public_key not in weights:
            raise RuleError("not_a_member")
        overlay = wire.overlay_id(self._zerostate, shard, session_id.catchain_seqno)
        if overlay in self._overlays:
            raise RuleError("overlay_taken")
        session = Session(self._config, self._signer.public_key, overlay, first_seqno, weights)
        self._shards.setdefault(shard, {})[session_id] = self._overlays[overlay] = session
        return overlay

    async def validate(self, session_id: SessionId, block: Block) -> Outcome:
        """Collect signatures for a candidate, in the steps of SS-15. Run each call in a task of its own."""
        seqno = block.seqno
        session = self._shards.get(block.shard, {}).get(session_id)
        if session is None:
            raise RuleError("unknown_session")
        if session.is_cancelled(seqno):
            return Skipped()
        if seqno in session.records or seqno in session.starting:
            raise RuleError("already_started")
        if not self._durable.enter(block):
            return Skipped()

        session.move_window(seqno)
        slot = session.slots.setdefault(seqno, {})
        message = wire.signing_buffer(block)
        session.starting.add(seqno)
        try:
            await self._durable.persist()
            signature = self._signer.sign(message)
            # A copy, because the slot goes on taking requests (SS-20).
            verified = await self._verifier.keep_valid(message, dict(slot)) if slot else {}
        finally:
            session.starting.remove(seqno)

        # Nothing is awaited from here to the slot's removal, so no request can fall between slot and record.
        if session.is_cancelled(seqno):  # SS-21
            return Skipped()
        record = Record(session.weights, message, {self._signer.public_key: signature, **verified})
        for peer, latest in slot.items():  # What arrived during the verification (SS-20).
            if not record.validated and peer not in record.signatures:
                with suppress(RuleError):
                    record.accept(peer, latest)
        session.records[seqno] = record
        del session.slots[seqno]

        request = wire.encode_request(wire.Request(session.overlay, seqno, signature))
        return await record.collect(self._transport, self._config, request)

    def cancel(self, shard: Shard, seqno: int, session_id: SessionId | None = None) -> None:
        """SS-27 to SS-31."""
        sessions = self._shards.get(shard, {})
        if session_id is None or session_id not in sessions:
            session_id = next((i for i, s in reversed(sessions.items()) if s.first_seqno <= seqno), None)
            if session_id is None:
                return
        target = sessions[session_id]
        target.cancel(seqno)
        self._durable.prune(shard, seqno)
        for older_id, older in list(sessions.items()):
            if older is target:
                break
            if seqno - target.first_seqno > self._config.keep:
                older.retire()
                del sessions[older_id], self._overlays[older.overlay]
            else:
                older.cancel(seqno)

    def handle_request(self, sender: bytes, data: bytes) -> bytes:
        """Return the answer to a peer's request. If this raises, send nothing (SS-10)."""
        request = wire.decode_request(data)
        if request is None:
            raise RuleError("malformed")
        session = self._overlays.get(request.overlay)
        if session is None:
            raise RuleError("unknown_overlay")
        return wire.encode_response(session.answer(sender, request))
