"""Applies the inputs of a `steps` case to a 2-chain node, and collects its outputs."""

from two_chain.node import Node
from two_chain.ports import Extras, Payload, Settings

from ..codec import Json
from . import parse
from .host import FakeHost


class Driver:
    def __init__(self, spec: Json, extras: Extras) -> None:
        name = None if spec["name"] is None else spec["name"].encode()
        self._settings = Settings(parse.chain(spec), name, spec["backoff_cap"], extras)
        self._host = FakeHost(self._settings.chain, spec)
        self._node = self._boot()

    def apply(self, event: Json) -> list[Json]:
        host = self._host
        match event["type"]:
            case "message":
                self._node.receive(event["from"], event["message_type"], bytes.fromhex(event["bytes"]))
            case "advance":
                self._advance(host.clock_ms + int(event["ms"]))
            case "restart":
                host.crash(event["write_lands"])
                host.clock_ms += int(event["down_ms"])
                self._node = self._boot()
            case "storage":
                host.set_storage_mode(event["mode"])
            case "payload" if event["root"] is None:
                host.next_payload = None
            case "payload":
                host.next_payload = Payload(bytes.fromhex(event["root"]), bytes.fromhex(event["bytes"]))
            case "approval":
                host.verdicts[bytes.fromhex(event["block"])] = event["verdict"]
            case other:
                raise ValueError(f"unknown input type {other!r}")
        return self.settle()

    def settle(self) -> list[Json]:
        """Run the node until it is idle, and return what it has done since the last time."""
        self._answer_questions()
        return self._host.take_outputs()

    def close(self) -> None:
        """A synchronous node leaves nothing running."""

    def _boot(self) -> Node:
        return Node(self._settings, self._host, self._host.finals[-1], self._host.disk)

    def _advance(self, end_ms: int) -> None:
        while self._node.next_tick_ms <= end_ms:
            self._host.clock_ms = self._node.next_tick_ms
            self._node.tick()
            self._answer_questions()
        self._host.clock_ms = end_ms

    def _answer_questions(self) -> None:
        while answer := self._host.take_answer():
            self._node.judged(*answer)
