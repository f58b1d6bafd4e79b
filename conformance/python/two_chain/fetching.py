"""Asks peers for missing blocks, page by page (TO-16, TO-17)."""

from dataclasses import dataclass, field

from .intake import Arrival
from .model import Block, BlockId, Peer, Request, height_of
from .ports import Effort
from .state import State

_PATIENCE_ROUNDS = 8


@dataclass
class _Fetch:
    wanted: BlockId
    height: int  # What the next request names.
    page_round: int  # When the last page came, or the fetch began.
    asked_round: int | None  # `None` while the next request waits for a timer.
    is_paging: bool = False  # Whether the node has asked for a further page.
    page_end: BlockId | None = None
    crowded_out: list[Block] = field(default_factory=list)


class Fetcher:
    def __init__(self, state: State, effort: Effort) -> None:
        self._view = state.view
        self._clock = state.clock
        self._host = state.host
        self._effort = effort
        self._fetches: dict[Peer | None, _Fetch] = {}  # Under `None` is the request that went to everyone.

    def ask_everyone(self, block: BlockId) -> None:
        if self._lacks(block):
            self._start(None, block)

    def page_ends(self) -> list[BlockId]:
        return [fetch.page_end for fetch in self._fetches.values() if fetch.page_end]

    def carried_over(self, peer: Peer) -> list[Block]:
        """The end of that peer's last page, which found no room and counts as the start of its next."""
        return self._fetches[peer].crowded_out if peer in self._fetches else []

    def note_blocks(self, peer: Peer, blocks: list[Block], arrival: Arrival) -> None:
        fetch = self._fetch_from(peer)
        is_page = fetch is not None and blocks[0].height == fetch.height + 1 < height_of(fetch.wanted)
        if fetch and is_page and blocks[-1].id in {*self._view.blocks, *(each.id for each in arrival.crowded_out)}:
            self._note_page(peer, fetch, blocks[-1], arrival)
        elif arrival.orphan is None:
            return
        elif fetch and is_page and fetch.is_paging:
            fetch.height = max(fetch.height - 1, self._view.final.height)
            self._ask_for_page(peer, fetch)
        elif fetch is None or fetch.page_end is None:
            self._start(peer, arrival.orphan.id)
        elif fetch.asked_round is None:
            self._ask_for_page(peer, fetch)

    def tick(self) -> None:
        now = self._clock.round
        for peer, fetch in list(self._fetches.items()):
            is_given_up = abs(now - fetch.page_round) >= _PATIENCE_ROUNDS
            if fetch.asked_round == now:
                continue
            if is_given_up or not self._lacks(fetch.wanted):
                del self._fetches[peer]
                continue
            if fetch.page_end:
                self._ask_for_page(peer, fetch)
            if self._effort is Effort.EAGER:
                self._host.send(Request(fetch.wanted, self._view.final.height))
                fetch.asked_round = now

    def _fetch_from(self, peer: Peer) -> _Fetch | None:
        """The open fetch that this peer may be answering."""
        for fetch in (self._fetches.get(peer), self._fetches.get(None)):
            if fetch and self._lacks(fetch.wanted):
                is_own = fetch is self._fetches.get(peer)
                return fetch if is_own else _Fetch(fetch.wanted, fetch.height, fetch.page_round, None)
        return None

    def _note_page(self, peer: Peer, fetch: _Fetch, last: Block, arrival: Arrival) -> None:
        self._fetches[peer] = fetch
        is_news = bool(arrival.added or arrival.crowded_out)
        greatest_height = max(block.height for block in self._view.blocks.values())
        fetch.height = last.height if is_news else max(last.height, min(greatest_height, height_of(fetch.wanted) - 1))
        fetch.page_round, fetch.asked_round = self._clock.round, None
        fetch.page_end, fetch.crowded_out = last.id, arrival.crowded_out
        if fetch.is_paging and is_news:
            self._ask_for_page(peer, fetch)

    def _start(self, peer: Peer | None, wanted: BlockId) -> None:
        now, earlier = self._clock.round, self._fetches.get(peer)
        if self._effort is Effort.NONE or (earlier and (earlier.wanted, earlier.asked_round) == (wanted, now)):
            return
        self._fetches[peer] = _Fetch(wanted, self._view.final.height, now, now)
        self._host.send(Request(wanted, self._view.final.height), None if self._effort is Effort.EAGER else peer)

    def _ask_for_page(self, peer: Peer | None, fetch: _Fetch) -> None:
        fetch.asked_round, fetch.is_paging = self._clock.round, True
        self._host.send(Request(fetch.wanted, fetch.height), peer)

    def _lacks(self, block: BlockId) -> bool:
        return block not in self._view.blocks and height_of(block) > self._view.final.height
