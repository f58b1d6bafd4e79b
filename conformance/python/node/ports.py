"""What the node needs from the outside world. Time is not here: it comes from the event loop."""

from collections.abc import Mapping
from typing import Protocol


class Transport(Protocol):
    async def query(self, peer: bytes, request: bytes) -> bytes:
        """Send a request and wait for its response, or raise OSError. Cancelling abandons the request."""


class Storage(Protocol):
    def load(self) -> bytes | None:
        """Return what was last saved, if anything."""

    async def save(self, data: bytes) -> None:
        """Replace the contents atomically and return once they are durable, or raise OSError."""


class Verifier(Protocol):
    async def keep_valid(self, message: bytes, signatures: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        """Verify signatures by key in the background, for example in a thread pool, and return the valid ones."""
