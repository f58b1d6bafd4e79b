"""The valid blocks and QCs that a node holds, its head, and what is final (TC-22, TC-25, TO-14)."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import pairwise

from .block_checks import is_two_chain
from .chain import Chain
from .encoding import name_order
from .model import QC, Block, BlockId


class View:
    def __init__(self, chain: Chain, final: Block) -> None:
        self.chain = chain
        self.round_of = chain.round_of
        self.final = final
        self.head = final
        self.blocks = {final.id: final}  # The last final block and its descendants, each after its parent.
        self.qcs: dict[int, QC] = {}  # By height.

    def qc_of(self, block: Block) -> QC | None:
        qc = self.qcs.get(block.height)
        return qc if qc and qc.block == block.id else None

    def highest_qc(self) -> QC | None:
        return _highest(self.qcs.values())

    def highest_qc_round(self) -> int:
        qc = self.highest_qc()
        return qc.round if qc else 0

    def base(self) -> Block:
        """The known block with the highest QC, or else the last final one."""
        qc = _highest(qc for qc in self.qcs.values() if qc.block in self.blocks)
        return self.blocks[qc.block] if qc else self.final

    def of_round(self, round_: int) -> list[Block]:
        return [block for block in self.blocks.values() if self.round_of(block) == round_]

    def branch(self, tip: Block) -> list[Block]:
        """The blocks after the last final one, up to and including the tip."""
        blocks = []
        while tip.id != self.final.id:
            blocks.append(tip)
            tip = self.blocks[tip.header.previous]
        return blocks[::-1]

    def leading_to(self, tips: Iterable[BlockId]) -> set[BlockId]:
        """Those blocks, the certified ones and the last final one, with their ancestors."""
        needed = {self.final.id, *tips, *(qc.block for qc in self.qcs.values())}
        for block in reversed(self.blocks.values()):
            if block.id in needed:
                needed.add(block.header.previous)
        return needed

    def hold(self, qc: QC) -> bool:
        """TC-22. Says whether the QC is new, as opposed to more signatures for one that is held."""
        if qc.height <= self.final.height and qc.block != self.final.id:
            return False
        held = self.qcs.get(qc.height)
        signatures = qc.signatures
        if held and (held.block, held.round) == (qc.block, qc.round):
            signatures = qc.signatures | held.signatures
        elif held and held.round >= qc.round:
            return False
        in_order = {name: signatures[name] for name in sorted(signatures, key=name_order)}
        self.qcs[qc.height] = replace(qc, signatures=in_order)
        return held is None or held.round < qc.round

    def drop(self, unwanted: Collection[BlockId]) -> None:
        """Forget those blocks and their descendants."""
        self.blocks = self._subtree(self.final, unwanted)
        self._choose_head()

    def advance(self) -> list[Block]:
        """Choose the head again, and return the blocks that have become final, the oldest first (TC-25)."""
        self._choose_head()
        branch = self.branch(self.head)
        for parent, child in reversed(list(pairwise(branch))):
            if self.qc_of(parent) and self.qc_of(child) and is_two_chain(self.chain, parent, child):
                newly_final = self.branch(parent)
                self.final = parent
                self.blocks = self._subtree(parent)
                self.qcs = {height: qc for height, qc in self.qcs.items() if height >= parent.height}
                return newly_final
        return []

    def _choose_head(self) -> None:
        """TO-14."""
        self.head = min(self._subtree(self.base()).values(), key=lambda block: (-self.round_of(block), block.id))

    def _subtree(self, root: Block, without: Collection[BlockId] = ()) -> dict[BlockId, Block]:
        subtree = {root.id: root}
        for block in self.blocks.values():
            if block.header.previous in subtree and block.id not in without:
                subtree[block.id] = block
        return subtree


def _highest(qcs: Iterable[QC]) -> QC | None:
    return max(qcs, key=lambda qc: qc.round, default=None)
