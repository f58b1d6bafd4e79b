"""Full pace or the slow pace, and when a node times out at each (TO-2, TO-3, TO-19, TO-21)."""

from dataclasses import dataclass
from itertools import count
from math import gcd

from .clock import Clock
from .model import Block, Tag
from .view import View


@dataclass(frozen=True)
class Beat:
    first_round: int
    give_up_round: int


class Pace:
    def __init__(self, view: View, clock: Clock, backoff_cap: int) -> None:
        self._view = view
        self._clock = clock
        self._validators = len(view.chain.keys)
        self._waits = max(backoff_cap.bit_length(), 1)  # How many powers of two there are up to the cap.
        self._slow_from = 2 * self._validators + 4
        leaders = len(view.chain.schedule)
        self._spell = leaders + 3
        self._short, self._long = (next(n for n in count(least) if gcd(n, leaders) == 1) for least in (7, 14))
        self._count = 0
        self._heard_round: int | None = None

    def hear_quorum(self) -> None:
        since, count_now = self._rounds_since_quorum(), self._present_count()
        self._count = count_now if count_now >= self._slow_from else count_now + min(since, self._validators)
        self._heard_round = self._clock.round

    def note_finality(self, child: Block) -> None:
        """`child` is the block whose QC has brought finality."""
        is_slow = self._clock.ms > self._clock.late_point_ms(self._view.round_of(child) + 1)
        self._count = self._slow_from if is_slow and child.header.has(Tag.QUIET) else 0
        self._heard_round = self._clock.round

    def beat(self) -> Beat | None:
        """The present beat, or `None` at full pace (TO-19)."""
        now, slow_rounds = self._clock.round, self._present_count() - self._slow_from
        if slow_rounds < 0:
            return None
        if slow_rounds < self._spell * self._short:
            first = now - now % self._short
            return Beat(first, first + 5)
        full_pace_rounds = (self._waits + 2) * self._validators + 2
        cycle = self._spell + -(-full_pace_rounds // self._long)
        first = now - now % self._long
        return Beat(first, first + 10) if now // self._long % cycle < self._spell else None

    def is_timeout_due(self, stirred_round: int) -> bool:
        """`stirred_round` is the latest for which the node has signed anything or seen a timeout."""
        view, now = self._view, self._clock.round
        qc_round = view.highest_qc_round()
        if beat := self.beat():  # TO-21
            has_stirred = stirred_round > qc_round or bool(view.of_round(beat.first_round))
            return now == beat.give_up_round and qc_round < beat.first_round and has_stirred
        stalled_from = max(qc_round, view.round_of(view.final)) + 2  # TO-3
        wait: int = 1 if now < stalled_from + self._validators else 2 ** (now // self._validators % self._waits)
        return now >= (stalled_from if wait == 1 else view.round_of(view.head) + 1 + wait)

    def _rounds_since_quorum(self) -> int:
        return 0 if self._heard_round is None else max(self._clock.round - self._heard_round, 0)

    def _present_count(self) -> int:
        if self._count < self._slow_from:
            return self._count
        since = self._rounds_since_quorum()
        return 0 if since >= self._spell * self._long else self._count + since
