"""Between the JSON types of docs/vectors.md and the node's values."""

from collections.abc import Iterable
from typing import Any

from node.model import Block, SessionId, Shard, Validator, Zerostate

Json = dict[str, Any]


def shard(value: Json) -> Shard:
    return Shard(value["workchain"], int(value["prefix"], 16))


def session(value: Json) -> SessionId:
    return SessionId(value["catchain_seqno"], value["switch_round"])


def block(value: Json) -> Block:
    root_hash, file_hash = bytes.fromhex(value["root_hash"]), bytes.fromhex(value["file_hash"])
    return Block(shard(value["shard"]), value["seqno"], root_hash, file_hash)


def zerostate(value: Json) -> Zerostate:
    return Zerostate(bytes.fromhex(value["root_hash"]), bytes.fromhex(value["file_hash"]))


def validators(values: list[Json]) -> list[Validator]:
    return [
        Validator(bytes.fromhex(v["public_key"]), int(v["weight"]), optional_bytes(v.get("adnl_addr"))) for v in values
    ]


def optional_bytes(value: str | None) -> bytes | None:
    return None if value is None else bytes.fromhex(value)


def signatures_json(pairs: Iterable[tuple[bytes, bytes]]) -> Json:
    return {signer.hex(): signature.hex() for signer, signature in pairs}
