"""One session's slots and records: how requests reach them and how cancellation frees them."""

from . import wire
from .model import MAX_SEQNO, Config, RuleError
from .record import Record


class Session:
    def __init__(
        self, config: Config, own_key: bytes, overlay: bytes, first_seqno: int, weights: dict[bytes, int]
    ) -> None:
        self._config = config
        self._own_key = own_key
        self.overlay = overlay
        self.first_seqno = first_seqno
        self.weights = weights
        self.starting: set[int] = set()
        self.records: dict[int, Record] = {}
        self.slots: dict[int, dict[bytes, bytes]] = {}
        self._boundary = 0
        self._floor = first_seqno
        self._add_slots(first_seqno, first_seqno + config.cache_slots - 1)

    def is_cancelled(self, seqno: int) -> bool:
        return seqno <= self._boundary

    def move_window(self, seqno: int) -> None:
        """SS-14."""
        self._floor = max(self._floor, seqno)
        self._add_slots(self._floor + 1, seqno + self._config.cache_slots)

    def answer(self, sender: bytes, request: wire.Request) -> wire.Response:
        """SS-10 to SS-12."""
        if sender == self._own_key or sender not in self.weights:
            raise RuleError("unknown_peer")
        if (record := self.records.get(request.seqno)) is not None:
            if not record.validated and not self.is_cancelled(request.seqno):
                record.accept(sender, request.signature)
            return wire.Response(record.signatures[self._own_key])
        if request.seqno not in self.slots:
            raise RuleError("no_place")
        self.slots[request.seqno][sender] = request.signature
        return wire.Response(None)

    def cancel(self, up_to: int) -> None:
        """SS-28 and SS-30."""
        self._boundary = max(self._boundary, up_to)
        self.slots = {n: slot for n, slot in self.slots.items() if n > up_to}
        self.move_window(up_to)
        for seqno, record in list(self.records.items()):
            if seqno <= up_to:
                record.skip()
            if up_to - seqno > self._config.keep:
                del self.records[seqno]

    def retire(self) -> None:
        """Skip every call (SS-31). Those that are starting find out at their second check (SS-21)."""
        self.cancel(MAX_SEQNO)

    def _add_slots(self, first: int, last: int) -> None:
        for seqno in range(first, min(last, MAX_SEQNO) + 1):
            self.slots.setdefault(seqno, {})
