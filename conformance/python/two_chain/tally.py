"""Counts valid votes and timeouts, and makes certificates of them (TC-19, TC-20, TC-23, TC-24)."""

from .certificate_checks import check_claim
from .chain import Chain
from .encoding import name_order
from .model import QC, TC, Claim, Equivocation, Name, Timeout, Vote


class Votes:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._rounds: dict[int, dict[Name, Vote]] = {}
        self._accused: dict[int, set[Name]] = {}

    def add(self, vote: Vote) -> QC | Equivocation | None:
        votes = self._rounds.setdefault(vote.round, {})
        first = votes.setdefault(vote.voter, vote)
        if first.block != vote.block:
            accused = self._accused.setdefault(vote.round, set())
            if vote.voter in accused:
                return None
            accused.add(vote.voter)
            return Equivocation(first, vote)
        signatures = {each.voter: each.signature for each in votes.values() if each.block == vote.block}
        return QC(vote.height, vote.block, vote.round, signatures) if self._chain.is_quorum(signatures) else None

    def forget_before(self, oldest: int) -> None:
        for round_ in [round_ for round_ in self._rounds if round_ < oldest]:
            del self._rounds[round_]
            self._accused.pop(round_, None)


class Timeouts:
    def __init__(self, chain: Chain, bound: bool) -> None:
        self.bound = bound
        self._chain = chain
        self._rounds: dict[int, dict[Name, Timeout]] = {}

    def add(self, timeout: Timeout) -> bool:
        """Says whether it is that validator's first for the round."""
        timeouts = self._rounds.setdefault(timeout.round, {})
        is_first = timeout.voter not in timeouts
        timeouts.setdefault(timeout.voter, timeout)
        return is_first

    def have_quorum(self, round_: int) -> bool:
        return self._chain.is_quorum(self._rounds.get(round_, ()))

    def newest_round(self) -> int:
        return max(self._rounds, default=0)

    def usable_tc(self, carried: Claim, block_round: int) -> TC | None:
        """For a block of that round, whose QC has the round and block of `carried` (TC-24)."""
        for round_ in sorted((each for each in self._rounds if carried.round < each < block_round), reverse=True):
            allowed = [each for each in self._rounds[round_].values() if check_claim(each, carried) is None]
            if self._chain.is_quorum(each.voter for each in allowed):
                return TC(round_, self.bound, tuple(sorted(allowed, key=lambda each: name_order(each.voter))))
        return None

    def forget_before(self, oldest: int) -> None:
        self._rounds = {round_: timeouts for round_, timeouts in self._rounds.items() if round_ >= oldest}
