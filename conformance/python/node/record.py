"""One block's record, and the tasks that poll peers to fill it (SS-13, SS-22 to SS-26)."""

import asyncio
from collections.abc import Mapping

from . import keys, proofs, wire
from .model import Complete, Config, Outcome, RuleError, Skipped
from .ports import Transport


class Record:
    def __init__(self, weights: Mapping[bytes, int], message: bytes, verified: Mapping[bytes, bytes]) -> None:
        """`weights` and `verified` are by key, and both include the node's own."""
        self._weights = weights
        self._threshold = proofs.threshold(sum(weights.values()))
        self._message = message
        self.signatures = dict(verified)
        self._weight = sum(weights[key] for key in verified)
        self._pollers: dict[bytes, asyncio.Task[None]] = {}
        self._outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._complete_if_validated()

    @property
    def validated(self) -> bool:
        return self._weight >= self._threshold

    def accept(self, peer: bytes, signature: bytes) -> None:
        """SS-13."""
        if peer in self.signatures:
            if self.signatures[peer] != signature:
                raise RuleError("signature_changed")
            return
        if not keys.verify(peer, self._message, signature):
            raise RuleError("invalid_signature")
        self.signatures[peer] = signature
        self._weight += self._weights[peer]
        if peer in self._pollers:
            self._pollers[peer].cancel()  # Whatever it waits for, the long pause included (SS-22, SS-24).
        self._complete_if_validated()

    def skip(self) -> None:
        self._end(Skipped())

    async def collect(self, transport: Transport, config: Config, request: bytes) -> Outcome:
        """Poll the missing peers until the call ends. Running out of peers does not end it (SS-26)."""
        if self._outcome.done():
            return self._outcome.result()
        permits = asyncio.Semaphore(config.permits)
        async with asyncio.TaskGroup() as tasks:
            for peer in self._weights:
                if peer not in self.signatures:
                    self._pollers[peer] = tasks.create_task(self._poll(transport, config, permits, peer, request))
            return await self._outcome

    async def _poll(
        self, transport: Transport, config: Config, permits: asyncio.Semaphore, peer: bytes, request: bytes
    ) -> None:
        backoff_ms: float = config.backoff_min_ms
        while True:
            async with permits:
                signature = await _ask(transport, peer, request, config.timeout_ms)
            if signature is None:  # SS-23
                await asyncio.sleep(backoff_ms / 1000)
                backoff_ms = min(backoff_ms * config.backoff_percent / 100, config.backoff_max_ms)
                continue
            try:
                self.accept(peer, signature)
            except RuleError:  # SS-24
                await asyncio.sleep(config.long_pause_ms / 1000)
                backoff_ms = config.backoff_min_ms
            else:
                return

    def _complete_if_validated(self) -> None:
        if self.validated:
            self._end(Complete(dict(self.signatures), self._weight))

    def _end(self, outcome: Outcome) -> None:
        if not self._outcome.done():
            self._outcome.set_result(outcome)
        # Here, not when `collect` wakes: by then a freed permit could have let one more request out (SS-25).
        for poller in self._pollers.values():
            poller.cancel()
        self._pollers.clear()


async def _ask(transport: Transport, peer: bytes, request: bytes, timeout_ms: int) -> bytes | None:
    """One request, and the signature that it brought, if any (SS-23)."""
    try:
        async with asyncio.timeout(timeout_ms / 1000):
            response = wire.decode_response(await transport.query(peer, request))
    except OSError:  # TimeoutError is one too.
        return None
    return None if response is None else response.signature
