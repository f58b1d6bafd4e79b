"""Which blocks a node lets into its view, and which it keeps there (TO-12, TO-16, TO-18, TO-22, TO-23)."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .block_checks import check_block, check_producer
from .model import QC, Block, BlockId, Peer
from .state import State

_FURTHEST_AHEAD_MS = 5000
_BLOCKS_IN_A_ROUND = 4
_SURPLUS_IN_A_MESSAGE = 4
_RESTORING_TICKS = 3
_LONG_STALL_ROUNDS = 128
_LOOSE_BLOCKS = 512


@dataclass
class Arrival:
    """What became of one message's blocks."""

    added: list[Block] = field(default_factory=list)
    crowded_out: list[Block] = field(default_factory=list)  # Valid, but their rounds are full.
    qcs: list[QC] = field(default_factory=list)
    orphan: Block | None = None  # The last one whose parent is unknown.


class Intake:
    def __init__(self, state: State) -> None:
        self._state = state
        self._view = state.view
        self._early: dict[BlockId, tuple[Block, Peer | None]] = {}
        self._ticks = 0
        self._stored_up_to_round = state.kernel.record.last_signed_round

    def admit(self, blocks: list[Block], sender: Peer | None) -> Arrival:
        view, clock = self._view, self._state.clock
        arrival, fresh, surplus = Arrival(), [], []
        for block in blocks:
            if block.id in view.blocks or block.height <= view.final.height:
                continue
            round_, is_stored = view.round_of(block), self._is_stored(block)
            if not is_stored and block.header.timestamp * 1000 > clock.ms + _FURTHEST_AHEAD_MS:
                break
            if not is_stored and round_ > clock.round:
                self._hold_back(block, sender)
            elif (parent := view.blocks.get(block.header.previous)) is None:
                if block.height > view.final.height + 1 and check_producer(view.chain, block) is None:
                    arrival.orphan = block
            elif check_block(view.chain, parent, block) is None:
                if not is_stored and len(view.of_round(round_)) >= _BLOCKS_IN_A_ROUND:
                    surplus.append(block)
                view.blocks[block.id] = block
                fresh.append(block)
        if surplus:
            self._drop_surplus(fresh, surplus)
        for block in fresh:
            (arrival.added if block.id in view.blocks else arrival.crowded_out).append(block)
        arrival.qcs = [block.header.qc for block in fresh if block.header.qc]
        return arrival

    def note_tick(self) -> None:
        self._ticks += 1

    def take_due(self) -> list[tuple[Block, Peer | None]]:
        """The blocks that were held back and whose round has begun, the oldest first."""
        due = [entry for entry in self._early.values() if self._view.round_of(entry[0]) <= self._state.clock.round]
        for block, _ in due:
            del self._early[block.id]
        return sorted(due, key=lambda entry: entry[0].header.timestamp)

    def drop_future_blocks(self) -> None:
        """After the clock has gone back (TO-22)."""
        view = self._view
        latest = max(self._state.clock.round, self._state.kernel.record.last_signed_round)
        self._early.clear()
        view.drop({each.id for each in view.blocks.values() if view.round_of(each) > latest} - view.leading_to(()))

    def is_long_stall(self) -> bool:
        return self._state.clock.round - self._view.round_of(self._view.final) > _LONG_STALL_ROUNDS

    def drop_loose_blocks(self, page_ends: Iterable[BlockId]) -> None:
        """TO-23."""
        view, lock = self._view, self._state.kernel.record.lock
        if self.is_long_stall() and len(view.blocks) > _LOOSE_BLOCKS:
            needed = view.leading_to([*page_ends, lock.block] if lock else page_ends)
            loose = sorted((each for each in view.blocks.values() if each.id not in needed), key=view.round_of)
            view.drop({block.id for block in loose[:-_LOOSE_BLOCKS]})

    def _is_stored(self, block: Block) -> bool:
        """Whether it may be one that the host stored before a restart (TO-18)."""
        return self._ticks < _RESTORING_TICKS and self._view.round_of(block) <= self._stored_up_to_round

    def _hold_back(self, block: Block, sender: Peer | None) -> None:
        # Only the leader's own blocks take up room, so that nobody else can crowd them out.
        round_ = self._view.round_of(block)
        twins = sum(self._view.round_of(held) == round_ for held, _ in self._early.values())
        if twins < _BLOCKS_IN_A_ROUND and check_producer(self._view.chain, block) is None:
            self._early.setdefault(block.id, (block, sender))

    def _drop_surplus(self, fresh: list[Block], surplus: list[Block]) -> None:
        """A block of a full round stays only if it is certified, or leads to a block that stays (TO-16)."""
        view, surplus_ids = self._view, {block.id for block in surplus}
        last_with_qc = max((at for at, each in enumerate(fresh) if each.header.qc or view.qc_of(each)), default=0)
        uncertified_tail = [block.id for block in fresh[last_with_qc:] if block.id in surplus_ids]
        view.drop(uncertified_tail[_SURPLUS_IN_A_MESSAGE:])
        certified = [block.header.qc.block for block in fresh if block.header.qc]
        view.drop(surplus_ids - view.leading_to([*certified, *(view.blocks.keys() - surplus_ids)]))
