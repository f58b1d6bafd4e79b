"""The functions of docs/vectors.md, each from its `input` to its result."""

from collections.abc import Callable
from contextlib import suppress

from node import keys, proofs, wire
from node.durable import Entries
from node.model import Complete, RuleError

from . import codec
from .codec import Json

FUNCTIONS: dict[str, Callable[[Json], Json]] = {}


def _function(body: Callable[[Json], Json]) -> Callable[[Json], Json]:
    FUNCTIONS[body.__name__] = body
    return body


@_function
def threshold(args: Json) -> Json:
    return {"threshold": str(proofs.threshold(int(args["total_weight"])))}


@_function
def overlay_id(args: Json) -> Json:
    overlay = wire.overlay_id(codec.zerostate(args["zerostate"]), codec.shard(args["shard"]), args["catchain_seqno"])
    return {"bytes": overlay.hex()}


@_function
def signing_buffer(args: Json) -> Json:
    return {"bytes": wire.signing_buffer(codec.block(args["block"])).hex()}


@_function
def verify_signature(args: Json) -> Json:
    key, message, signature = (bytes.fromhex(args[name]) for name in ("public_key", "message", "signature"))
    return {"valid": keys.verify(key, message, signature)}


@_function
def encode_request(args: Json) -> Json:
    fields = args["request"]
    request = wire.Request(bytes.fromhex(fields["overlay"]), fields["seqno"], bytes.fromhex(fields["signature"]))
    return {"bytes": wire.encode_request(request).hex()}


@_function
def decode_request(args: Json) -> Json:
    request = wire.decode_request(bytes.fromhex(args["bytes"]))
    if request is None:
        return {"request": None}
    return {"request": {"overlay": request.overlay.hex(), "seqno": request.seqno, "signature": request.signature.hex()}}


@_function
def encode_response(args: Json) -> Json:
    signature = None if args["response"] == "cached" else bytes.fromhex(args["response"]["complete"])
    return {"bytes": wire.encode_response(wire.Response(signature)).hex()}


@_function
def decode_response(args: Json) -> Json:
    response = wire.decode_response(bytes.fromhex(args["bytes"]))
    if response is None:
        return {"response": None}
    return {"response": "cached" if response.signature is None else {"complete": response.signature.hex()}}


@_function
def subset(args: Json) -> Json:
    members = proofs.subset(codec.validators(args["validators"]), args["main"], args["shuffle"], args["nonce"])
    return {"order": [v.public_key.hex() for v in members], "short_hash": proofs.short_hash(members, args["nonce"])}


@_function
def short_id(args: Json) -> Json:
    return {"bytes": proofs.short_id(bytes.fromhex(args["public_key"])).hex()}


@_function
def build_proof(args: Json) -> Json:
    signatures = {bytes.fromhex(key): bytes.fromhex(value) for key, value in args["result"]["signatures"].items()}
    result = Complete(signatures, int(args["result"]["weight"]))
    try:
        proof = proofs.build_proof(codec.block(args["block"]), result, args["set_hash"], args["catchain_seqno"])
    except RuleError as error:
        return {"rejected": error.reason}
    if proof is None:
        return {"proof": None}
    return {
        "proof": {
            "set_hash": proof.set_hash,
            "catchain_seqno": proof.catchain_seqno,
            "count": proof.count,
            "weight": str(proof.weight),
            "signatures": codec.signatures_json(proof.entries),
        }
    }


@_function
def check_proof(args: Json) -> Json:
    fields = args["proof"]
    entries = [(bytes.fromhex(entry["signer"]), bytes.fromhex(entry["signature"])) for entry in fields["entries"]]
    proof = proofs.Proof(fields["set_hash"], fields["catchain_seqno"], fields["count"], int(fields["weight"]), entries)
    members = codec.validators(args["subset"]["validators"])
    try:
        proofs.check_proof(codec.block(args["block"]), members, args["subset"]["nonce"], proof)
    except RuleError as error:
        return {"rejected": error.reason}
    return {"rejected": None}


@_function
def decide(args: Json) -> Json:
    entries = Entries(args["record"]["floor"], {seqno: str(candidate) for seqno, candidate in args["record"]["signed"]})
    signs = False
    match args["request"]:
        case {"sign": fields}:
            with suppress(RuleError):
                signs = entries.enter(fields["seqno"], str(fields["candidate"]))
        case {"cancel": fields}:
            entries.prune(fields["seqno"])
        case other:
            raise ValueError(f"unknown request {other!r}")
    signed = [[seqno, int(candidate)] for seqno, candidate in sorted(entries.candidates.items())]
    return {"signs": signs, "record": {"floor": entries.floor, "signed": signed}}
