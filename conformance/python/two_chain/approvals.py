"""The host's verdicts on payloads (TO-15)."""

from itertools import takewhile

from .model import Block, BlockId
from .ports import Host
from .view import View


class Approvals:
    def __init__(self, view: View, host: Host) -> None:
        self._view = view
        self._host = host
        self._verdicts: dict[BlockId, bool | None] = {}  # `None` while the question is open.

    def allow_vote(self, block: Block) -> bool:
        branch = self._view.branch(block)
        for each in branch:
            if each.id not in self._verdicts:
                self._verdicts[each.id] = None
                self._host.judge(each)
        above_certified = takewhile(lambda each: self._view.qc_of(each) is None, reversed(branch))
        return all(self._verdicts[each.id] for each in above_certified)

    def note(self, block: BlockId, is_approved: bool) -> None:
        self._verdicts[block] = is_approved

    def is_rejected(self, block: Block) -> bool:
        return self._verdicts.get(block.id) is False

    def forget_dropped(self) -> None:
        self._verdicts = {block: verdict for block, verdict in self._verdicts.items() if block in self._view.blocks}
