"""The node's reading of its clock (TO-1)."""

from .chain import Chain

_LATE_POINT_MS = 400


class Clock:
    def __init__(self, chain: Chain, now_ms: int) -> None:
        self._chain = chain
        self.ms = now_ms

    @property
    def round(self) -> int:
        return self._chain.round_at(self.ms // 1000)

    @property
    def is_late(self) -> bool:
        return self.ms >= self.late_point_ms(self.round)

    def late_point_ms(self, round_: int) -> int:
        return self._chain.start_of(round_) * 1000 + _LATE_POINT_MS

    def next_tick_ms(self) -> int:
        return self._chain.start_of(self.round + 1) * 1000 if self.is_late else self.late_point_ms(self.round)
