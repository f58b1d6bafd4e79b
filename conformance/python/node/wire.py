"""Byte formats: the overlay id, what is signed, and the messages (SS-6, SS-7, SS-9)."""

import hashlib
import struct
from dataclasses import dataclass

from .model import Block, Shard, Zerostate

_OVERLAY = bytes.fromhex("dbf4aad3")
_BLOCK = bytes.fromhex("706e0bc5")
_PREFIX = bytes.fromhex("68d7f15f")
_REQUEST = bytes.fromhex("5b1c2090")
_COMPLETE = bytes.fromhex("2873537d")
_CACHED = bytes.fromhex("8e38e7cc")
_SHORT_FORM = bytes.fromhex("40")
_LONG_FORM = bytes.fromhex("fe400000")

_REQUEST_HEAD = struct.Struct("<4s32s4sI")
_FIELD_SIZE = 68  # The same in both forms.


@dataclass(frozen=True)
class Request:
    overlay: bytes
    seqno: int
    signature: bytes


@dataclass(frozen=True)
class Response:
    """*Complete* if it has a signature, and *cached* if not."""

    signature: bytes | None


def overlay_id(zerostate: Zerostate, shard: Shard, catchain_seqno: int) -> bytes:
    numbers = struct.pack("<iQI", shard.workchain, shard.prefix, catchain_seqno)
    return hashlib.sha256(_OVERLAY + zerostate.root_hash + zerostate.file_hash + numbers).digest()


def signing_buffer(block: Block) -> bytes:
    return _BLOCK + block.root_hash + block.file_hash


def encode_request(request: Request) -> bytes:
    return _REQUEST_HEAD.pack(_PREFIX, request.overlay, _REQUEST, request.seqno) + _encode_field(request.signature)


def decode_request(data: bytes) -> Request | None:
    if len(data) < _REQUEST_HEAD.size:
        return None
    prefix, overlay, tag, seqno = _REQUEST_HEAD.unpack_from(data)
    signature = _decode_field(data[_REQUEST_HEAD.size :])
    if prefix != _PREFIX or tag != _REQUEST or signature is None:
        return None
    return Request(overlay, seqno, signature)


def encode_response(response: Response) -> bytes:
    return _CACHED if response.signature is None else _COMPLETE + _encode_field(response.signature)


def decode_response(data: bytes) -> Response | None:
    if data.startswith(_CACHED):
        return Response(None)
    if data.startswith(_COMPLETE) and (signature := _decode_field(data[4:])) is not None:
        return Response(signature)
    return None


def _encode_field(signature: bytes) -> bytes:
    return _SHORT_FORM + signature + bytes(3)


def _decode_field(data: bytes) -> bytes | None:
    if len(data) >= _FIELD_SIZE:
        for form in (_SHORT_FORM, _LONG_FORM):
            if data.startswith(form):
                return data[len(form) : len(form) + 64]
    return None
