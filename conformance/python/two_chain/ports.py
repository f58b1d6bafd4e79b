"""What a node is given: its settings, and a host for the clock, the network, the disk, the key and the payloads."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from .chain import Chain
from .kernel import Record
from .model import Block, Equivocation, Message, Name, Peer


class Effort(Enum):
    NONE = auto()
    USUAL = auto()
    EAGER = auto()


@dataclass(frozen=True)
class Extras:
    """How hard the node tries at what only progress depends on. None of it bears on what may be signed."""

    repeats: Effort = Effort.USUAL  # TO-6
    sync: Effort = Effort.USUAL  # TO-16, TO-17
    regossip: Effort = Effort.USUAL  # TO-5, TO-7


@dataclass(frozen=True)
class Settings:
    chain: Chain
    name: Name | None  # `None` for an observer.
    backoff_cap: int
    extras: Extras


@dataclass(frozen=True)
class Payload:
    root: bytes
    data: bytes


class Host(Protocol):
    def now_ms(self) -> int: ...

    def send(self, message: Message, to: Peer | None = None) -> None:
        """With no peer, send to all."""

    def write(self, record: Record, done: Callable[[bool], None]) -> None:
        """Store records in order, and say of each, at once or later, whether it is durable."""

    def sign(self, digest: bytes) -> bytes | None: ...

    def payload(self) -> Payload | None: ...

    def judge(self, block: Block) -> None:
        """Answer with `Node.judged`, after the present call into the node has returned."""

    def finalise(self, block: Block) -> None: ...

    def final_blocks(self, above_height: int) -> list[Block]: ...

    def report(self, proof: Equivocation) -> None: ...
