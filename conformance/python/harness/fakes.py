"""The node's transport, storage and verifier, under the control of a vector's inputs."""

import asyncio
from collections.abc import Callable, Mapping

from node import keys, wire

from .codec import Json


class FakeTransport:
    def __init__(self, report: Callable[[Json], None]) -> None:
        self._report = report
        self._open: dict[tuple[bytes, bytes, int], asyncio.Future[bytes | None]] = {}

    async def query(self, peer: bytes, request: bytes) -> bytes:
        decoded = wire.decode_request(request)
        if decoded is None:
            raise ValueError(f"the node sent a malformed request: {request.hex()}")
        self._report({"type": "send", "to": peer.hex(), "bytes": request.hex()})
        pending: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
        self._open[peer, decoded.overlay, decoded.seqno] = pending
        response = await pending
        if response is None:
            raise ConnectionError("transport error")
        return response

    def respond(self, peer: bytes, overlay: bytes, seqno: int, response: bytes | None) -> None:
        pending = self._open.pop((peer, overlay, seqno), None)
        # A request that the node gave up has a cancelled future.
        if pending is not None and not pending.done():
            pending.set_result(response)


class _Gate:
    """Work that waits while the mode is `hold`."""

    def __init__(self) -> None:
        self._mode = "work"
        self._released = asyncio.Event()
        self._released.set()

    def set_mode(self, mode: str) -> None:
        self._mode = mode
        if mode == "hold":
            self._released.clear()
        else:
            self._released.set()


class FakeStorage(_Gate):
    def __init__(self, disk: bytes | None) -> None:
        super().__init__()
        self._disk = disk
        self._held: bytes | None = None

    def load(self) -> bytes | None:
        return self._disk

    async def save(self, data: bytes) -> None:
        self._held = data
        await self._released.wait()
        self._held = None
        if self._mode == "fail":
            raise OSError("the write failed")
        self._disk = data

    def disk_after_crash(self, write_lands: bool) -> bytes | None:
        return self._held if write_lands and self._held is not None else self._disk


class FakeVerifier(_Gate):
    async def keep_valid(self, message: bytes, signatures: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        valid = {key: signature for key, signature in signatures.items() if keys.verify(key, message, signature)}
        await self._released.wait()
        return valid
