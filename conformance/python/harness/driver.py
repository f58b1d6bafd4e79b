"""Applies the inputs of a `steps` case to a node, and collects its outputs."""

import asyncio

from node.model import Complete, Config, RuleError
from node.node import Node

from . import codec
from .clock import VirtualLoop
from .codec import Json
from .fakes import FakeStorage, FakeTransport, FakeVerifier


class Driver:
    def __init__(self, spec: Json) -> None:
        self._spec = spec
        self._outputs: list[Json] = []
        self._loop = VirtualLoop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._boot(None)

    def apply(self, event: Json) -> list[Json]:
        """Apply one input, run the node until it is idle, and return what it did."""
        if event["type"] == "restart":
            disk = self._storage.disk_after_crash(event["write_lands"])
            self._crash()
            self._boot(disk)
        elif event["type"] == "advance":
            self._loop.run_until_idle(event["ms"])
        else:
            self._tasks.add(self._loop.create_task(self._deliver(event)))
            self._loop.run_until_idle()
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            task.result()  # A bug in the node fails the case, rather than passing for silence.
        outputs = self._outputs.copy()
        self._outputs.clear()
        return outputs

    def close(self) -> None:
        self._crash()
        self._loop.close()

    def _boot(self, disk: bytes | None) -> None:
        self._transport = FakeTransport(self._outputs.append)
        self._storage = FakeStorage(disk)
        self._verifier = FakeVerifier()
        self._node = Node(
            bytes.fromhex(self._spec["seed"]),
            codec.zerostate(self._spec["zerostate"]),
            Config(**self._spec["config"]),
            self._transport,
            self._storage,
            self._verifier,
        )

    def _crash(self) -> None:
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        self._loop.run_until_idle()
        # A real crash runs no clean-up, so whatever the tasks did on their way out does not count (SS-32).
        self._tasks.clear()
        self._outputs.clear()

    async def _deliver(self, event: Json) -> None:
        match event["type"]:
            case "open":
                self._outputs.append(self._open(event))
            case "validate":
                outcome = await self._validate(event)
                self._outputs.append({**outcome, "session": event["session"], "block": event["block"]})
            case "cancel":
                session = codec.session(event["session"]) if event.get("session") else None
                self._node.cancel(codec.shard(event["shard"]), event["seqno"], session)
            case "request":
                self._outputs.append(self._request(event))
            case "response":
                peer, overlay = bytes.fromhex(event["from"]), bytes.fromhex(event["overlay"])
                self._transport.respond(peer, overlay, event["seqno"], codec.optional_bytes(event["bytes"]))
            case "storage":
                self._storage.set_mode(event["mode"])
            case "verification":
                self._verifier.set_mode(event["mode"])
            case other:
                raise ValueError(f"unknown input type {other!r}")

    def _open(self, event: Json) -> Json:
        shard, session = codec.shard(event["shard"]), codec.session(event["session"])
        try:
            overlay = self._node.open(shard, session, event["first_seqno"], codec.validators(event["validators"]))
        except RuleError as error:
            return {"type": "not_opened", "reason": error.reason}
        return {"type": "opened", "overlay": overlay.hex()}

    async def _validate(self, event: Json) -> Json:
        try:
            outcome = await self._node.validate(codec.session(event["session"]), codec.block(event["block"]))
        except RuleError as error:
            return {"type": "failed", "reason": error.reason}
        if isinstance(outcome, Complete):
            signatures = codec.signatures_json(outcome.signatures.items())
            return {"type": "complete", "signatures": signatures, "weight": str(outcome.weight)}
        return {"type": "skipped"}

    def _request(self, event: Json) -> Json:
        try:
            reply = self._node.handle_request(bytes.fromhex(event["from"]), bytes.fromhex(event["bytes"]))
        except RuleError as error:
            return {"type": "refused", "reason": error.reason}
        return {"type": "reply", "bytes": reply.hex()}
