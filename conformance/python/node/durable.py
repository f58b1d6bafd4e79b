"""The durable record: what the node has agreed to sign, across sessions and restarts (SS-17 to SS-19)."""

import asyncio
import json
from collections import defaultdict
from dataclasses import dataclass, field

from .model import Block, RuleError, Shard
from .ports import Storage


@dataclass
class Entries:
    """One shard's part of the record, which decides what may be signed there."""

    floor: int = 0
    candidates: dict[int, str] = field(default_factory=dict)

    def enter(self, seqno: int, candidate: str) -> bool:
        """Whether the candidate may be signed: not at or below the floor (SS-19). A rival raises an error (SS-17)."""
        if seqno <= self.floor:
            return False
        if self.candidates.setdefault(seqno, candidate) != candidate:
            raise RuleError("signed_another")
        return True

    def prune(self, up_to: int) -> None:
        """SS-19."""
        for seqno in [n for n in self.candidates if n <= up_to]:
            del self.candidates[seqno]
            self.floor = max(self.floor, seqno)


class DurableRecord:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._shards: defaultdict[Shard, Entries] = defaultdict(Entries)
        for workchain, prefix, floor, candidates in json.loads(storage.load() or b"[]"):
            self._shards[Shard(workchain, prefix)] = Entries(floor, dict(candidates))
        # Counts of entries: made so far, held by the running write, and confirmed. Pruning is not counted,
        # because it starts no write (SS-19).
        self._made = self._writing = self._confirmed = 0
        self._one_write = asyncio.Lock()
        self._running: asyncio.Task[bool] | None = None
        self._next: asyncio.Task[bool] | None = None

    def enter(self, block: Block) -> bool:
        """As `Entries.enter`, for the block's shard."""
        entries = self._shards[block.shard]
        is_new = block.seqno not in entries.candidates
        if not entries.enter(block.seqno, (block.root_hash + block.file_hash).hex()):
            return False
        if is_new:
            self._made += 1
        return True

    def prune(self, shard: Shard, up_to: int) -> None:
        self._shards[shard].prune(up_to)

    async def persist(self) -> None:
        """Return once every entry made before this call is in a confirmed write (SS-18)."""
        if self._confirmed == self._made:
            return
        if self._running is not None and self._writing == self._made:
            write = self._running
        else:
            write = self._next = self._next or asyncio.create_task(self._write())
        # Other calls share the write, so it must outlive this one.
        if not await asyncio.shield(write):
            raise RuleError("storage_failed")

    async def _write(self) -> bool:
        async with self._one_write:
            self._running, self._next = self._next, None
            self._writing = self._made
            rows = [(s.workchain, s.prefix, e.floor, list(e.candidates.items())) for s, e in self._shards.items()]
            try:
                await self._storage.save(json.dumps(rows).encode())
            except OSError:
                return False
            finally:
                self._running = None
            self._confirmed = self._writing
            return True
