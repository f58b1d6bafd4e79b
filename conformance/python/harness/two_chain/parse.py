"""From the JSON types of docs/vectors-two-chain.md to the node's values."""

from two_chain.chain import Chain, usual_quorum
from two_chain.decoding import Reader
from two_chain.encoding import make_block, u32
from two_chain.model import (
    QC,
    TC,
    Block,
    Claim,
    Equivocation,
    Extension,
    Header,
    Message,
    NextSet,
    Opaque,
    Request,
    Tag,
    Timeout,
    Vote,
)
from two_chain.schemes import SCHEMES

from ..codec import Json

_hex = bytes.fromhex


def chain(args: Json) -> Chain:
    """From an object with `chain` and, if signatures matter, `scheme`."""
    value = args["chain"]
    names = [validator["name"] for validator in value["validators"]]
    weights = {name.encode(): int(value["weights"][name]) if value.get("weights") else 1 for name in names}
    return Chain(
        id=_hex(value["id"]),
        scheme=SCHEMES[args.get("scheme", "secp256k1")],
        vote_domain=value["domains"]["vote"].encode(),
        timeout_domain=value["domains"]["timeout"].encode(),
        bound_timeout_domain=value["domains"]["bound_timeout"].encode(),
        keys={validator["name"].encode(): _hex(validator["key"]) for validator in value["validators"]},
        weights=weights,
        quorum=int(value.get("quorum") or usual_quorum(list(weights.values()))),
        schedule=[name.encode() for name in value.get("schedule") or names],
        anchor_time=value["anchor_time"],
        anchor_round=value["anchor_round"],
        slot_seconds=value["slot_seconds"],
        earlier_slot_seconds=value["earlier_slot_seconds"],
        binding_time=value["binding_time"],
        unstick_seconds=value["unstick_seconds"],
    )


def reader(scheme: str, data: str) -> Reader:
    return Reader(_hex(data), SCHEMES[scheme].signature_length)


def signed_header(scheme: str, data: str) -> Block:
    if (block := reader(scheme, data).whole(Reader.signed_header)) is None:
        raise ValueError(f"not a signed header: {data}")
    return block


def claim(value: Json) -> Claim:
    return Claim(value["round"], _hex(value["block"]))


def vote(value: Json) -> Vote:
    return Vote(
        value["height"], _hex(value["block"]), value["round"], value["voter"].encode(), _hex(value["signature"])
    )


def timeout(value: Json) -> Timeout:
    voter, signature = value["voter"].encode(), _hex(value["signature"])
    return Timeout(value["round"], value["bound"], claim(value["claim"]), voter, signature)


def qc(value: Json) -> QC:
    signatures: dict[bytes, bytes] = {}
    for name, signature in value["signatures"]:
        signatures.setdefault(name.encode(), _hex(signature))
    return QC(value["height"], _hex(value["block"]), value["round"], signatures)


def equivocation(value: Json) -> Equivocation:
    return Equivocation(*(vote(value | each) for each in value["votes"]))


def extension(value: Json | str) -> Extension:
    if isinstance(value, str):
        return Opaque(Tag[value.upper()])
    [(kind, body)] = value.items()
    match kind:
        case "version":
            return Opaque(Tag.VERSION, u32(body))
        case "fork_vote":
            return Opaque(Tag.FORK_VOTE, u32(body["version"]) + u32(body["time"]))
        case "qc":
            return qc(body)
        case "tc":
            entries = (dict(zip(("voter", "claim", "signature"), entry, strict=True)) for entry in body["votes"])
            return TC(body["round"], body["bound"], tuple(timeout(body | entry) for entry in entries))
        case "equivocation":
            return equivocation(body)
        case "next_set":
            return NextSet(tuple((each["name"].encode(), _hex(each["key"]), int(each["weight"])) for each in body))
        case _:
            return Opaque(Tag[kind.upper()], _hex(body))


def header(value: Json) -> Header:
    previous, payload_root = _hex(value["previous"]), _hex(value["payload_root"])
    extensions = tuple(map(extension, value["extensions"]))
    return Header(previous, value["timestamp"], value["producer"].encode(), payload_root, extensions)


def message(value: Json) -> Message:
    [(kind, body)] = value.items()
    match kind:
        case "vote":
            return vote(body)
        case "timeout":
            return timeout(body)
        case "qc":
            return qc(body)
        case "blocks":
            return [make_block(header(fields), _hex(signature), _hex(payload)) for fields, signature, payload in body]
        case _:
            return Request(_hex(body["block"]), body["final_height"])
