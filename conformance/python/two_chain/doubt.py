"""Whether a validator trusts its clock enough to sign (TO-22)."""

from .chain import Chain
from .clock import Clock
from .model import Name, Timeout

_TOLERANCE = 16
_SILENT_ROUNDS = 10


class Doubt:
    def __init__(self, chain: Chain, clock: Clock, name: Name | None, last_known_round: int) -> None:
        self._chain = chain
        self._clock = clock
        self._name = name
        self._lead = 0
        self._next_beacon_round = 0
        self._witnesses: dict[Name, int] = {}  # The round that each validator's clock was last seen to show.
        self.note_new_round(last_known_round)  # A start is a leap from the last round that the node knows of.

    @property
    def is_active(self) -> bool:
        return self._lead > _TOLERANCE

    def note_new_round(self, previous: int) -> None:
        now, was_active = self._clock.round, self.is_active
        leap = now - previous - 1 if now > previous else now - previous  # The rounds skipped, or gone back.
        self._lead = max(self._lead + leap, 0)
        if leap < 0 or leap > _TOLERANCE or (self.is_active and not was_active):
            self._next_beacon_round = now + _SILENT_ROUNDS

    def hear_quorum(self, round_: int, is_highest_qc: bool = False) -> None:
        age = max(self._clock.round - round_ - 1, 0)  # As at a start, only the rounds in between count.
        self._lead = age if is_highest_qc and age > _TOLERANCE else min(self._lead, age)
        self._end_if_clocks_agree()  # An old QC casts no doubt on a clock that a quorum has just confirmed.

    def witness(self, timeout: Timeout) -> None:
        """Count a timeout or a beacon, whose signature has been checked."""
        round_ = timeout.claim.round if timeout.is_beacon else timeout.round
        if not self._is_near(round_):
            return
        self._witnesses[timeout.voter] = max(round_, self._near_witnesses().get(timeout.voter, 0))
        self._end_if_clocks_agree()

    def take_beacon_turn(self) -> bool:
        if not self.is_active or self._clock.round < self._next_beacon_round:
            return False
        self._next_beacon_round = self._clock.round + 1
        return True

    def _end_if_clocks_agree(self) -> None:
        # The node agrees with its own clock, whether or not it has sent a beacon yet.
        if self.is_active and self._name is not None and self._chain.is_quorum([self._name, *self._near_witnesses()]):
            self._lead = 0

    def _near_witnesses(self) -> dict[Name, int]:
        return {name: round_ for name, round_ in self._witnesses.items() if self._is_near(round_)}

    def _is_near(self, round_: int) -> bool:
        return abs(round_ - self._clock.round) <= _TOLERANCE
