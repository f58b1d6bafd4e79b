"""An event loop whose time moves only on request."""

import asyncio
import selectors
from collections.abc import Callable


class _Selector(selectors.SelectSelector):
    """The loop calls `select` with the time for which it has nothing to do, which is how idleness shows."""

    def __init__(self, wait: Callable[[float | None], None]) -> None:
        super().__init__()
        self._wait = wait

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        self._wait(timeout)
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """Work on other threads and real sockets is invisible to this loop, so the node must use neither."""

    def __init__(self) -> None:
        self._now = self._end = 0.0
        super().__init__(_Selector(self._wait))

    def time(self) -> float:
        return self._now

    def run_until_idle(self, advance_ms: int = 0) -> None:
        """Let this much time pass, with each timer firing at its own deadline."""
        self._end = self._now + advance_ms / 1000
        self.run_forever()

    def _wait(self, timeout: float | None) -> None:
        if timeout is not None and self._now + timeout <= self._end:
            self._now += timeout
        else:
            self._now = self._end
            self.stop()
