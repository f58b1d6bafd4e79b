"""Which block a leader extends, and with which certificates (TO-9 to TO-11, TO-20)."""

from dataclasses import dataclass

from .block_checks import is_qc_of
from .clock import Clock
from .model import QC, TC, Block, Claim, Extension, Opaque, Tag
from .tally import Timeouts
from .view import View


@dataclass(frozen=True)
class Plan:
    parent: Block
    extensions: tuple[Extension, ...] = ()


class Producer:
    """Each method gives `None` if the leader does not build yet."""

    def __init__(self, view: View, clock: Clock, timeouts: Timeouts) -> None:
        self._view = view
        self._chain = view.chain
        self._clock = clock
        self._timeouts = timeouts

    def at_full_pace(self, may_extend_head: bool) -> Plan | None:
        view, head, now = self._view, self._view.head, self._clock.round
        head_round = view.round_of(head)
        if head_round >= now:
            return None
        if self._chain.is_anchor_or_older(head):  # TO-9
            return Plan(head)
        base = view.base()
        qc = view.qc_of(base)
        tc = self._usable_tc(base, qc)
        is_patient = not self._clock.is_late and (tc is None or tc.round < now - 1)
        if qc and base.id == head.id:  # TO-9
            return None if is_patient and head_round < now - 1 else Plan(head, (qc, tc) if tc else (qc,))
        if tc and tc.round >= head_round and (qc or self._chain.is_anchor_or_older(base)):  # TO-10
            return None if is_patient else Plan(base, (qc, tc) if qc else ())
        return self._on_uncertified_head() if may_extend_head else None

    def at_slow_pace(self, last_signed_round: int) -> Plan | None:
        """TO-20."""
        base = self._view.base()
        base_round, qc = self._view.round_of(base), self._view.qc_of(base)
        if base_round >= self._clock.round or (last_signed_round > base_round and not self._clock.is_late):
            return None
        if qc is None:
            return Plan(base) if self._chain.is_anchor_or_older(base) else None
        return Plan(base, (qc, self._usable_tc(base, qc) or Opaque(Tag.QUIET)))

    def _on_uncertified_head(self) -> Plan | None:
        """TO-11."""
        head, now = self._view.head, self._clock.round
        carried, parent = head.header.qc, self._view.blocks.get(head.header.previous)
        if carried and parent and is_qc_of(self._chain, carried, parent) and carried.round == now - 2:
            return Plan(head, (carried,)) if self._clock.is_late else None
        is_stuck = self._chain.start_of(now) - head.header.timestamp >= self._chain.unstick_seconds
        return Plan(head) if is_stuck else None

    def _usable_tc(self, parent: Block, qc: QC | None) -> TC | None:
        if self._timeouts.bound != self._chain.binds_child_of(parent):
            return None
        return self._timeouts.usable_tc(Claim(qc.round, qc.block) if qc else Claim(0), self._clock.round)
