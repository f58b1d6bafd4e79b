"""Stands in for the node's clock, network, disk, key and application. It outlives the node's restarts."""

from collections import deque
from collections.abc import Callable

from two_chain import encoding
from two_chain.chain import Chain
from two_chain.kernel import Record
from two_chain.model import QC, Block, BlockId, Equivocation, Message, Peer
from two_chain.ports import Payload

from ..codec import Json, optional_bytes
from . import parse, render


class FakeHost:
    def __init__(self, chain: Chain, spec: Json) -> None:
        self.clock_ms = int(spec["now_ms"])
        self.disk = Record()
        self.finals = [parse.signed_header(spec["scheme"], spec["last_final"])]
        self.next_payload: Payload | None = None
        self.verdicts: dict[BlockId, str] = {}
        self._questions: list[BlockId] = []
        self._chain = chain
        self._secret = optional_bytes(spec.get("secret"))
        self._signatures: dict[str, str] = spec.get("signatures") or {}
        self._storage_mode = "work"
        self._writes: deque[tuple[Record, Callable[[bool], None]]] = deque()
        self._outputs: list[Json] = []
        self._reported_finals = len(self.finals)

    def take_outputs(self) -> list[Json]:
        outputs, self._outputs = self._outputs, []
        if newly_final := self.finals[self._reported_finals :]:
            outputs.append({"type": "final", "blocks": [block.id.hex() for block in newly_final]})
        self._reported_finals = len(self.finals)
        return outputs

    def take_answer(self) -> tuple[BlockId, bool] | None:
        """The verdict on the oldest open question that is not being held."""
        for block in self._questions:
            if (verdict := self.verdicts.get(block, "approve")) != "hold":
                self._questions.remove(block)
                return block, verdict == "approve"
        return None

    def set_storage_mode(self, mode: str) -> None:
        self._storage_mode = mode
        self._end_writes()

    def crash(self, write_lands: bool) -> None:
        # Only the first write has begun. The others wait behind it.
        if self._writes and write_lands:
            self.disk = self._writes[0][0]
        self._writes.clear()
        self._storage_mode = "work"
        self._questions.clear()

    def now_ms(self) -> int:
        return self.clock_ms

    def send(self, message: Message, to: Peer | None = None) -> None:
        parts: list[Message] = [[block] for block in message] if isinstance(message, list) else [message]
        round_ = self._chain.round_at(self.clock_ms // 1000)
        for part in parts:
            message_type, data = encoding.message(part)
            output: Json = {"type": "send", "round": round_, "to": to, "message_type": message_type}
            if isinstance(part, QC):
                output["certifies"] = part.block.hex()
                if any(output.items() <= earlier.items() for earlier in self._outputs):
                    continue
            self._outputs.append(output | {"bytes": data.hex()})

    def write(self, record: Record, done: Callable[[bool], None]) -> None:
        self._writes.append((record, done))
        self._end_writes()

    def sign(self, digest: bytes) -> bytes | None:
        if self._secret is not None:
            return self._chain.scheme.sign(self._secret, digest)
        if digest.hex() not in self._signatures:
            self._outputs.append({"type": "unknown_digest", "digest": digest.hex()})
        return optional_bytes(self._signatures.get(digest.hex()))

    def payload(self) -> Payload | None:
        return self.next_payload

    def judge(self, block: Block) -> None:
        self._questions.append(block.id)

    def finalise(self, block: Block) -> None:
        self.finals.append(block)

    def final_blocks(self, above_height: int) -> list[Block]:
        return [block for block in self.finals if block.height > above_height]

    def report(self, proof: Equivocation) -> None:
        vote = proof.first
        self._outputs.append({"type": "equivocation", "voter": render.name(vote.voter), "round": vote.round})

    def _end_writes(self) -> None:
        while self._writes and self._storage_mode != "hold":
            record, done = self._writes.popleft()
            if self._storage_mode == "work":
                self.disk = record
            done(self._storage_mode == "work")
