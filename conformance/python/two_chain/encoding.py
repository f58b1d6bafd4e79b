"""From values to bytes (TC-3, TC-4, TC-7)."""

import struct
from collections.abc import Iterable
from hashlib import sha224, sha256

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
    Timeout,
    Vote,
    height_of,
)


def u32(value: int) -> bytes:
    return value.to_bytes(4, "little")


def leb128(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + leb128(value >> 7)


def sized(data: bytes) -> bytes:
    return leb128(len(data)) + data


def counted(items: Iterable[bytes]) -> bytes:
    parts = list(items)
    return leb128(len(parts)) + b"".join(parts)


def name_order(name: Name) -> tuple[int, ...]:
    """The key by which a writer sorts a map. The encoders keep the order given, so that a block keeps its id."""
    return struct.unpack("<4Q", name.ljust(32, b"\0"))


def in_tag_order(extensions: Iterable[Extension]) -> tuple[Extension, ...]:
    first_of_tag = {each.tag: each for each in reversed(list(extensions))}
    return tuple(first_of_tag[tag] for tag in sorted(first_of_tag))


def claim(value: Claim, bound: bool) -> bytes:
    return u32(value.round) + (value.block if bound else b"")


def extension(value: Extension) -> bytes:
    match value:
        case QC():
            body = _qc(value)
        case TC():
            entries = (sized(each.voter) + claim(each.claim, value.bound) + each.signature for each in value.timeouts)
            body = u32(value.round) + counted(entries)
        case Equivocation(first, second):
            votes = b"".join(u32(vote.height) + vote.block + vote.signature for vote in (first, second))
            body = sized(first.voter) + u32(first.round) + votes
        case NextSet(members):
            body = counted(sized(name) + sized(key) + weight.to_bytes(8, "little") for name, key, weight in members)
        case Opaque():
            body = value.body
    return leb128(value.tag) + body


def header(value: Header) -> bytes:
    extensions = counted(map(extension, in_tag_order(value.extensions)))
    return value.previous + u32(value.timestamp) + sized(value.producer) + value.payload_root + extensions


def header_digest(value: Header) -> bytes:
    return sha256(header(value)).digest()


def make_block(value: Header, signature: bytes, payload: bytes = b"") -> Block:
    # A height that wraps can be no child of a known block, so the block is dropped later like any other.
    height = (height_of(value.previous) + 1) % 2**32
    block_id = height.to_bytes(4, "big") + sha224(header(value) + signature).digest()[4:20]
    return Block(block_id, value, signature, payload)


def block(value: Block) -> bytes:
    no_seal = leb128(0) if any(isinstance(each, NextSet) for each in value.header.extensions) else b""
    return header(value.header) + value.signature + sized(value.payload) + no_seal


def message(value: Message) -> tuple[MessageType, bytes]:
    match value:
        case Vote():
            body = u32(value.height) + value.block + u32(value.round) + sized(value.voter) + value.signature
            return MessageType.VOTE, body
        case Timeout():
            body = u32(value.round) + claim(value.claim, value.bound) + sized(value.voter) + value.signature
            return MessageType.BOUND_TIMEOUT if value.bound else MessageType.TIMEOUT, body
        case QC():
            return MessageType.QC, _qc(value)
        case Request():
            return MessageType.REQUEST, value.block + u32(value.final_height)
        case list():
            return MessageType.BLOCKS, counted(map(block, value))


def _qc(value: QC) -> bytes:
    signatures = counted(sized(name) + signature for name, signature in value.signatures.items())
    return u32(value.height) + value.block + u32(value.round) + signatures
