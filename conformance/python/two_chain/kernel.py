"""What a validator may sign (TC-14 to TC-18, TC-27, `one_proposal`). Safety rests on this file and on the checks.

Each `permit_` method that says yes has put that in the record. The caller signs only once the record is on the disk.
"""

from dataclasses import dataclass, replace

from .model import QC, Block, BlockId, Claim, Tag
from .view import View


@dataclass(frozen=True)
class Record:
    """What a validator keeps across restarts."""

    round: int = 0  # Of the last vote or timeout (TC-14).
    built_round: int | None = None  # Of the last block (TO-8).
    lock: QC | None = None  # TC-17.
    block: BlockId | None = None  # Voted for in `round`, unless a timeout came last (TC-14).

    @property
    def last_signed_round(self) -> int:
        return max(self.round, self.built_round or 0)

    def has_vote(self, round_: int, block: BlockId) -> bool:
        return (self.round, self.block) == (round_, block)


class Kernel:
    def __init__(self, view: View, record: Record) -> None:
        # The record is not lowered after a failed write, which may have reached the disk all the same.
        self.record = record
        self._view = view
        self._timed_out_round = 0

    def permit_vote(self, block: Block) -> bool:
        """The block must be in the view, which has only valid ones."""
        round_, qc, lock = self._view.round_of(block), block.header.qc, self.record.lock
        if self.record.has_vote(round_, block.id):
            return True
        if round_ <= self.record.round:  # TC-14
            return False
        if not (self._is_justified(block) and self._respects_lock(block) and self._respects_mark(block)):
            return False
        if qc and (lock is None or qc.round > lock.round):
            lock = qc
        self.record = replace(self.record, round=round_, block=block.id, lock=lock)
        return True

    def permit_timeout(self, round_: int, claim: Claim) -> Claim | None:
        """The claim to sign, or `None` if the timeout is refused (TC-18)."""
        lock = self.record.lock
        if lock and claim.round < lock.round:
            claim = Claim(lock.round, lock.block)
        if claim.round >= round_ or self.record.round > round_ or self._timed_out_round >= round_:
            return None
        self._timed_out_round = round_
        self.record = replace(self.record, round=round_, block=None)
        return claim

    def permit_block(self, round_: int) -> bool:
        """TO-8."""
        if self.record.built_round is not None and round_ <= self.record.built_round:
            return False
        self.record = replace(self.record, built_round=round_)
        return True

    def _is_justified(self, block: Block) -> bool:
        header = block.header
        if header.qc is None:  # TC-16
            passes_a_qc = any(height > block.height for height in self._view.qcs)
            return not (passes_a_qc or self._has_rival(block.id, block.height) or self._parent_has_rival(block))
        gap = self._view.round_of(block) - header.qc.round  # TC-15
        if gap == 1 or header.tc or header.has(Tag.QUIET):
            return True
        return gap == 2 and not self._parent_has_rival(block)

    def _parent_has_rival(self, block: Block) -> bool:
        return self._has_rival(block.header.previous, block.height - 1)

    def _has_rival(self, block: BlockId, height: int) -> bool:
        qc = self._view.qcs.get(height)
        return qc is not None and qc.block != block

    def _respects_lock(self, block: Block) -> bool:
        """TC-17."""
        lock, qc, tc = self.record.lock, block.header.qc, block.header.tc
        if lock is None:
            return True
        if qc:
            return qc.round >= lock.round or (tc is not None and tc.round > lock.round)
        # The view has forgotten what lies below the last final block, which supersedes any lock older than itself.
        if lock.round < self._view.round_of(self._view.final):
            return True
        return any(each.header.previous == lock.block for each in self._view.branch(block))

    def _respects_mark(self, block: Block) -> bool:
        """TC-27."""
        parent = self._view.blocks[block.header.previous]
        return not block.header.has(Tag.QUIET) or self.record.round <= self._view.round_of(parent)
