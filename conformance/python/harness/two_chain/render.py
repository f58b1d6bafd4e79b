"""From the node's values to the JSON types of docs/vectors-two-chain.md."""

import struct

from two_chain.model import (
    QC,
    TC,
    Claim,
    Equivocation,
    Extension,
    Header,
    Message,
    Name,
    NextSet,
    Opaque,
    Request,
    Tag,
    Timeout,
    Vote,
)

from ..codec import Json


def name(value: Name) -> str:
    return value.decode(errors="replace")


def extension(value: Extension) -> Json | str:
    match value:
        case QC():
            return message(value)
        case TC():
            votes = [[name(each.voter), _claim(each.claim), each.signature.hex()] for each in value.timeouts]
            return {"tc": {"round": value.round, "bound": value.bound, "votes": votes}}
        case Equivocation(first, second):
            both = [_voted_block(first), _voted_block(second)]
            return {"equivocation": {"voter": name(first.voter), "round": first.round, "votes": both}}
        case NextSet(members):
            listed = [
                {"name": name(member), "key": key.hex(), "weight": str(weight)} for member, key, weight in members
            ]
            return {"next_set": listed}
        case Opaque(Tag.VERSION, body):
            return {"version": int.from_bytes(body, "little")}
        case Opaque(Tag.FORK_VOTE, body):
            version, time = struct.unpack("<2I", body)
            return {"fork_vote": {"version": version, "time": time}}
        case _:
            kind = value.tag.name.lower()
            return {kind: value.body.hex()} if value.body else kind


def header(value: Header) -> Json:
    return {
        "previous": value.previous.hex(),
        "timestamp": value.timestamp,
        "producer": name(value.producer),
        "payload_root": value.payload_root.hex(),
        "extensions": [extension(each) for each in value.extensions],
    }


def message(value: Message) -> Json:
    match value:
        case Vote():
            return {"vote": {**_voted_block(value), "round": value.round, "voter": name(value.voter)}}
        case Timeout():
            signer = {"voter": name(value.voter), "signature": value.signature.hex()}
            return {"timeout": {"round": value.round, "bound": value.bound, "claim": _claim(value.claim), **signer}}
        case QC():
            pairs = [[name(voter), signature.hex()] for voter, signature in value.signatures.items()]
            return {
                "qc": {"height": value.height, "block": value.block.hex(), "round": value.round, "signatures": pairs}
            }
        case Request():
            return {"request": {"block": value.block.hex(), "final_height": value.final_height}}
        case list():
            return {"blocks": [[header(each.header), each.signature.hex(), each.payload.hex()] for each in value]}


def _claim(value: Claim) -> Json:
    return {"round": value.round, "block": value.block.hex()}


def _voted_block(vote: Vote) -> Json:
    return {"height": vote.height, "block": vote.block.hex(), "signature": vote.signature.hex()}
