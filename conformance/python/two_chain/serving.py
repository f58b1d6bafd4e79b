"""Answers peers' requests for blocks (TO-16, TO-17)."""

from . import encoding
from .model import Block, Peer, Request
from .ports import Effort
from .state import State

_FREE_ANSWERS = 4
_MOST_ANSWERS = 32
_PAGE_BYTES = 4 * 1024 * 1024


class Server:
    def __init__(self, state: State, effort: Effort) -> None:
        self._view = state.view
        self._host = state.host
        self._effort = effort
        self._answered: dict[Peer, list[int]] = {}  # The heights that each asker has named in this round.

    def note_new_round(self) -> None:
        self._answered.clear()

    def answer(self, asker: Peer, request: Request) -> None:
        heights, height = self._answered.setdefault(asker, []), request.final_height
        if self._effort is Effort.NONE or len(heights) >= (_FREE_ANSWERS if height in heights else _MOST_ANSWERS):
            return
        heights.append(height)
        tip = self._view.blocks.get(request.block, self._view.final)
        branch = [block for block in self._view.branch(tip) if block.height > height]
        if page := _first_page(self._host.final_blocks(height) + branch):
            self._host.send(page, asker)


def _first_page(blocks: list[Block]) -> list[Block]:
    size = 0
    for count, block in enumerate(blocks, start=1):
        size += len(encoding.block(block))
        if count > 1 and len(encoding.leb128(count)) + size > _PAGE_BYTES:
            return blocks[: count - 1]
    return blocks
