"""The durable record: what the node has agreed to sign, across sessions and restarts (SS-17 to SS-19)."""

import asyncio
import json
from collections import defaultdict
from dataclasses import dataclass, field

from .model import Block, RuleError, Shard
from .ports import Storage


@dataclass
class _Entries:
    floor: int = 0
    candidates: dict[int, str] = field(default_factory=dict)


class DurableRecord:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._shards: defaultdict[Shard, _Entries] = defaultdict(_Entries)
        for workchain, prefix, floor, candidates in json.loads(storage.load() or b"[]"):
            self._shards[Shard(workchain, prefix)] = _Entries(floor, dict(candidates))
        # Counts of entries: made so far, held by the running write, and confirmed. Pruning is not counted,
        # because it starts no write (SS-19).
        self._made = self._writing = self._confirmed = 0
        self._one_write = asyncio.Lock()
        self._running: asyncio.Task[bool] | None = None
        self._next: asyncio.Task[bool] | None = None

    def floor(self, shard: Shard) -> int:
        return self._shards[shard].floor

    def enter(self, block: Block) -> None:
        """SS-17."""
        candidates = self._shards[block.shard].candidates
        candidate = (block.root_hash + block.file_hash).hex()
        if block.seqno not in candidates:
            candidates[block.seqno] = candidate
            self._made += 1
        elif candidates[block.seqno] != candidate:
            raise RuleError("signed_another")

    def prune(self, shard: Shard, up_to: int) -> None:
        """SS-19."""
        entries = self._shards[shard]
        for seqno in [n for n in entries.candidates if n <= up_to]:
            del entries.candidates[seqno]
            entries.floor = max(entries.floor, seqno)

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
