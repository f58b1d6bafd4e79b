"""From bytes to values (TC-3, TC-4, TC-7)."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from .encoding import in_tag_order, make_block
from .model import (
    QC,
    TC,
    Block,
    Claim,
    Equivocation,
    Extension,
    Header,
    Message,
    MessageType,
    Name,
    NextSet,
    Opaque,
    Request,
    Tag,
    Timeout,
    Vote,
)

T = TypeVar("T")

_OPAQUE_LENGTHS = {Tag.EMPTY: 0, Tag.VERSION: 4, Tag.FORK_VOTE: 8, Tag.QUIET: 0, Tag.CLOSING: 20, Tag.EPOCH: 20}


class Reader:
    """Each method reads one value, or raises `ValueError`."""

    def __init__(self, data: bytes, signature_length: int) -> None:
        self._data = data
        self._position = 0
        self._signature_length = signature_length

    def whole(self, read: Callable[["Reader"], T]) -> T | None:
        """The value, or `None` if the bytes are malformed or go on after it."""
        try:
            value = read(self)
        except ValueError:
            return None
        return value if self._position == len(self._data) else None

    def message(self, message_type: int) -> Message:
        match MessageType(message_type):
            case MessageType.VOTE:
                return Vote(self._u32(), self._take(20), self._u32(), self._name(), self._signature())
            case MessageType.TIMEOUT | MessageType.BOUND_TIMEOUT:
                bound = message_type == MessageType.BOUND_TIMEOUT
                return Timeout(self._u32(), bound, self._claim(bound), self._name(), self._signature())
            case MessageType.QC:
                return self.qc()
            case MessageType.BLOCKS:
                return self._counted(self._block)
            case MessageType.REQUEST:
                return Request(self._take(20), self._u32())

    def signed_header(self) -> Block:
        previous, timestamp, producer, payload_root = self._take(20), self._u32(), self._name(), self._take(20)
        extensions = in_tag_order(self._counted(self.extension))
        return make_block(Header(previous, timestamp, producer, payload_root, extensions), self._signature())

    def extension(self) -> Extension:
        match tag := Tag(self._leb128()):
            case Tag.QC:
                return self.qc()
            case Tag.TC | Tag.BOUND_TC:
                return self._tc(bound=tag == Tag.BOUND_TC)
            case Tag.EQUIVOCATION:
                voter, round_ = self._name(), self._u32()
                votes = [Vote(self._u32(), self._take(20), round_, voter, self._signature()) for _ in range(2)]
                return Equivocation(*votes)
            case Tag.NEXT_SET:
                return NextSet(tuple(self._counted(lambda: (self._name(), self._sized(), self._integer(8)))))
            case _:
                return Opaque(tag, self._take(_OPAQUE_LENGTHS[tag]))

    def qc(self) -> QC:
        return QC(self._u32(), self._take(20), self._u32(), self._map(self._signature))

    def _tc(self, bound: bool) -> TC:
        round_ = self._u32()
        entries = self._map(lambda: (self._claim(bound), self._signature()))
        timeouts = (Timeout(round_, bound, claim, voter, signature) for voter, (claim, signature) in entries.items())
        return TC(round_, bound, tuple(timeouts))

    def _block(self) -> Block:
        block = replace(self.signed_header(), payload=self._sized())
        # This node has no epochs, so it only steps over a seal (TC-29).
        if block.header.has(Tag.NEXT_SET) and (seal := self._counted(self.signed_header)):
            if len(seal) > 2:
                raise ValueError("a seal has at most two headers")
            self.qc()
        return block

    def _claim(self, bound: bool) -> Claim:
        return Claim(self._u32(), self._take(20)) if bound else Claim(self._u32())

    def _map(self, read: Callable[[], T]) -> dict[Name, T]:
        entries: dict[Name, T] = {}
        for name, value in self._counted(lambda: (self._name(), read())):
            entries.setdefault(name, value)
        return entries

    def _counted(self, read: Callable[[], T]) -> list[T]:
        return [read() for _ in range(self._leb128())]

    def _name(self) -> Name:
        if len(name := self._sized()) > 32:
            raise ValueError("a name has at most 32 bytes")
        return name

    def _signature(self) -> bytes:
        return self._take(self._signature_length)

    def _sized(self) -> bytes:
        return self._take(self._leb128())

    def _leb128(self) -> int:
        value = 0
        for shift in range(0, 35, 7):
            byte = self._integer(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("a count has at most five bytes")

    def _u32(self) -> int:
        return self._integer(4)

    def _integer(self, length: int) -> int:
        return int.from_bytes(self._take(length), "little")

    def _take(self, length: int) -> bytes:
        start, self._position = self._position, self._position + length
        if self._position > len(self._data):
            raise ValueError("the bytes end early")
        return self._data[start : self._position]
