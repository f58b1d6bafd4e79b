"""Sends again what peers may have missed: the latest vote, and QCs (TO-5 to TO-7)."""

from .clock import Clock
from .model import Peer, Timeout, Vote
from .ports import Effort, Extras, Host
from .view import View

_REPEAT_GAPS = (1, 2, 4, 8, 8, 8, 8, 8)


class Repeats:
    """TO-6."""

    def __init__(self, view: View, clock: Clock, host: Host, extras: Extras) -> None:
        self._view = view
        self._clock = clock
        self._host = host
        self._effort = extras.repeats
        self._vote: Vote | None = None
        self._sent_round = 0
        self._gaps: list[int] = []

    def note_sent(self, vote: Vote) -> None:
        self._vote, self._sent_round, self._gaps = vote, self._clock.round, list(_REPEAT_GAPS)

    def run(self) -> None:
        vote, waited = self._vote, self._clock.round - self._sent_round
        if vote is None or waited == 0 or self._effort is Effort.NONE:
            return
        if self._effort is Effort.USUAL:
            qc = self._view.qcs.get(vote.height)
            is_settled = vote.height <= self._view.final.height or (qc is not None and qc.block == vote.block)
            if is_settled or not self._gaps or waited < self._gaps[0]:
                return
            del self._gaps[0]
        self._sent_round = self._clock.round
        self._host.send(vote)


class Regossip:
    """TO-7, and the QCs that TO-5 sends."""

    def __init__(self, view: View, clock: Clock, host: Host, extras: Extras) -> None:
        self._view = view
        self._clock = clock
        self._host = host
        self._effort = extras.regossip
        self._sent_round = 0

    def run(self) -> None:
        view, now = self._view, self._clock.round
        if self._effort is Effort.NONE or self._sent_round == now:
            return
        is_eager = self._effort is Effort.EAGER
        qc = view.highest_qc() if is_eager else view.qc_of(view.head)
        if qc and (is_eager or now >= qc.round + 2):
            self._sent_round = now
            self._host.send(qc)

    def back_claim(self, to: Peer | None = None) -> None:
        if self._effort is not Effort.NONE and (qc := self._view.highest_qc()):
            self._host.send(qc, to)

    def answer(self, timeout: Timeout, sender: Peer) -> None:
        if timeout.claim.round < self._view.highest_qc_round():
            self.back_claim(sender)
