"""The values that nodes exchange (TC-3, TC-4, TC-7)."""

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

Name = bytes
BlockId = bytes
Peer = int

NO_BLOCK: BlockId = bytes(20)


def height_of(block: BlockId) -> int:
    return int.from_bytes(block[:4], "big")


class Tag(IntEnum):
    EMPTY = 0
    VERSION = 1
    FORK_VOTE = 2
    QC = 3
    TC = 4
    EQUIVOCATION = 5
    BOUND_TC = 6
    QUIET = 8
    NEXT_SET = 9
    CLOSING = 10
    EPOCH = 11


class MessageType(IntEnum):
    VOTE = 5117
    TIMEOUT = 5118
    QC = 5119
    BOUND_TIMEOUT = 5120
    BLOCKS = 5200
    REQUEST = 5201


@dataclass(frozen=True)
class Vote:
    height: int
    block: BlockId
    round: int
    voter: Name
    signature: bytes


@dataclass(frozen=True)
class Claim:
    round: int
    block: BlockId = NO_BLOCK


@dataclass(frozen=True)
class Timeout:
    round: int
    bound: bool
    claim: Claim
    voter: Name
    signature: bytes

    @property
    def is_beacon(self) -> bool:
        return self.round == 0 and not self.bound


@dataclass(frozen=True)
class QC:
    tag: ClassVar[Tag] = Tag.QC
    height: int
    block: BlockId
    round: int
    signatures: dict[Name, bytes]


@dataclass(frozen=True)
class TC:
    round: int
    bound: bool
    timeouts: tuple[Timeout, ...]

    @property
    def tag(self) -> Tag:
        return Tag.BOUND_TC if self.bound else Tag.TC


@dataclass(frozen=True)
class Equivocation:
    """Two votes with the same voter and round."""

    tag: ClassVar[Tag] = Tag.EQUIVOCATION
    first: Vote
    second: Vote


@dataclass(frozen=True)
class NextSet:
    tag: ClassVar[Tag] = Tag.NEXT_SET
    members: tuple[tuple[Name, bytes, int], ...]


@dataclass(frozen=True)
class Opaque:
    """An extension of fixed length, of which the node reads only the tag."""

    tag: Tag
    body: bytes = b""


Extension = QC | TC | Equivocation | NextSet | Opaque


@dataclass(frozen=True)
class Header:
    previous: BlockId
    timestamp: int
    producer: Name
    payload_root: bytes
    extensions: tuple[Extension, ...]

    @property
    def qc(self) -> QC | None:
        return next((each for each in self.extensions if isinstance(each, QC)), None)

    @property
    def tc(self) -> TC | None:
        return next((each for each in self.extensions if isinstance(each, TC)), None)

    @property
    def equivocation(self) -> Equivocation | None:
        return next((each for each in self.extensions if isinstance(each, Equivocation)), None)

    def has(self, tag: Tag) -> bool:
        return any(each.tag == tag for each in self.extensions)


@dataclass(frozen=True)
class Block:
    id: BlockId
    header: Header
    signature: bytes
    payload: bytes

    @property
    def height(self) -> int:
        return height_of(self.id)


@dataclass(frozen=True)
class Request:
    block: BlockId
    final_height: int


Message = Vote | Timeout | QC | list[Block] | Request
