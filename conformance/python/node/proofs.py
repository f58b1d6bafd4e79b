"""The threshold, the signing subset and the signature structure of a proof (SS-5, SS-33 to SS-35)."""

import hashlib
import itertools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import google_crc32c

from . import keys, wire
from .model import Block, Complete, RuleError, Shard, Validator

MASTERCHAIN = Shard(-1, 1 << 63)
_MAX_WEIGHT = 2**64 - 1


@dataclass(frozen=True)
class Proof:
    set_hash: int
    catchain_seqno: int
    count: int
    weight: int
    entries: list[tuple[bytes, bytes]]  # Short id and signature.


def threshold(total_weight: int) -> int:
    return 2 * total_weight // 3 + 1


def subset(validators: Sequence[Validator], main: int, shuffle: bool, nonce: int) -> list[Validator]:
    chosen = list(validators[:main])
    if shuffle:
        for i, draw in zip(range(len(chosen)), _draws(nonce), strict=False):
            j = draw * (i + 1) >> 64
            chosen[i], chosen[j] = chosen[j], chosen[i]
    return chosen


def _draws(nonce: int) -> Iterator[int]:
    for k in itertools.count():
        seed = k.to_bytes(32, "big") + struct.pack(">QiI", MASTERCHAIN.prefix, MASTERCHAIN.workchain, nonce)
        yield from struct.unpack(">8Q", hashlib.sha512(seed).digest())


def short_hash(members: Sequence[Validator], nonce: int) -> int:
    head = bytes.fromhex("ed601690") + struct.pack("<II", nonce, len(members))
    body = b"".join(v.public_key + struct.pack("<Q", v.weight) + (v.adnl_addr or bytes(32)) for v in members)
    checksum: int = google_crc32c.value(head + body)
    return checksum


def short_id(public_key: bytes) -> bytes:
    return hashlib.sha256(bytes.fromhex("c6b41348") + public_key).digest()


def build_proof(block: Block, result: Complete, set_hash: int, catchain_seqno: int) -> Proof | None:
    if block.shard != MASTERCHAIN:
        return None
    if result.weight > _MAX_WEIGHT:
        raise RuleError("weight_overflow")
    entries = [(short_id(key), signature) for key, signature in result.signatures.items()]
    return Proof(set_hash, catchain_seqno, len(entries), result.weight, entries)


def check_proof(block: Block, members: Sequence[Validator], nonce: int, proof: Proof) -> None:
    """Raise the first reason of SS-35. With `exact_threshold` nothing overflows, so steps 3 and 6 fall away."""
    if proof.set_hash != short_hash(members, nonce):
        raise RuleError("set_hash_mismatch")
    if proof.count != len(proof.entries):
        raise RuleError("count_mismatch")
    unnamed = {short_id(v.public_key): v for v in members}  # A repeated key's last entry wins.
    message = wire.signing_buffer(block)
    weight = 0
    for signer, signature in proof.entries:
        member = unnamed.pop(signer, None)
        if member is None:
            raise RuleError("unknown_or_repeated_signer")
        if not keys.verify(member.public_key, message, signature):
            raise RuleError("invalid_signature")
        weight += member.weight
    if proof.weight != weight:
        raise RuleError("weight_mismatch")
    if weight < threshold(sum(v.weight for v in members)):
        raise RuleError("insufficient_weight")
