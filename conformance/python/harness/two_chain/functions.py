"""The functions of docs/vectors-two-chain.md, each from its `input` to its result."""

from collections.abc import Callable

from two_chain import block_checks, certificate_checks, encoding
from two_chain.certificate_checks import Standing
from two_chain.chain import usual_quorum
from two_chain.decoding import Reader
from two_chain.model import Timeout, Vote, height_of

from ..codec import Json
from . import kernel_cases, parse, render

FUNCTIONS: dict[str, Callable[[Json], Json]] = {}


def _function(body: Callable[[Json], Json]) -> Callable[[Json], Json]:
    FUNCTIONS[body.__name__] = body
    return body


@_function
def round_of(args: Json) -> Json:
    chain = parse.chain(args)
    round_ = chain.round_at(args["time"])
    return {"round": round_, "leader": render.name(chain.leader(round_))}


@_function
def quorum(args: Json) -> Json:
    return {"quorum": usual_quorum([1] * args["validators"])}


@_function
def sort_names(args: Json) -> Json:
    return {"names": sorted(args["names"], key=lambda name: encoding.name_order(name.encode()))}


@_function
def encode_extension(args: Json) -> Json:
    return {"bytes": encoding.extension(parse.extension(args["extension"])).hex()}


@_function
def decode_extension(args: Json) -> Json:
    extension = parse.reader(args["scheme"], args["bytes"]).whole(Reader.extension)
    return {"extension": None if extension is None else render.extension(extension)}


@_function
def encode_header(args: Json) -> Json:
    header = parse.header(args["header"])
    return {"bytes": encoding.header(header).hex(), "digest": encoding.header_digest(header).hex()}


@_function
def decode_header(args: Json) -> Json:
    block = parse.reader(args["scheme"], args["bytes"]).whole(Reader.signed_header)
    return {"header": render.header(block.header) if block else None, "block": block.id.hex() if block else None}


@_function
def digest(args: Json) -> Json:
    chain = parse.chain(args)
    statement: Vote | Timeout
    if fields := args["statement"].get("vote"):
        block = bytes.fromhex(fields["block"])
        statement = Vote(height_of(block), block, fields["round"], b"", b"")
    else:
        fields = args["statement"]["timeout"]
        statement = Timeout(fields["round"], fields["bound"], parse.claim(fields["claim"]), b"", b"")
    return {"bytes": chain.preimage(statement).hex(), "digest": chain.digest(statement).hex()}


@_function
def encode_message(args: Json) -> Json:
    message_type, data = encoding.message(parse.message(args["message"]))
    return {"message_type": message_type, "bytes": data.hex()}


@_function
def decode_message(args: Json) -> Json:
    message = parse.reader(args["scheme"], args["bytes"]).whole(lambda reader: reader.message(args["message_type"]))
    return {"message": None if message is None else render.message(message)}


@_function
def check_vote(args: Json) -> Json:
    return {
        "refused": certificate_checks.check_vote(parse.chain(args), Standing(**args["at"]), parse.vote(args["vote"]))
    }


@_function
def check_timeout(args: Json) -> Json:
    at, timeout = Standing(**args["at"]), parse.timeout(args["timeout"])
    return {"refused": certificate_checks.check_timeout(parse.chain(args), at, args["bound"], timeout)}


@_function
def accept_block(args: Json) -> Json:
    parent, block = (parse.signed_header(args["scheme"], args[field]) for field in ("parent", "block"))
    return {"rejected": block_checks.check_block(parse.chain(args), parent, block)}


@_function
def check_qc(args: Json) -> Json:
    chain = parse.chain(args)
    qc = certificate_checks.clean_gossiped_qc(chain, parse.qc(args["qc"]))
    return {"signers": [name in qc.signatures for name in chain.keys] if qc else None}


@_function
def check_equivocation(args: Json) -> Json:
    return {"valid": certificate_checks.is_equivocation(parse.chain(args), parse.equivocation(args["proof"]))}


@_function
def check_finality(args: Json) -> Json:
    blocks = [parse.signed_header(args["scheme"], data) for data in args["proof"]["headers"]]
    if (qc := parse.reader(args["scheme"], args["proof"]["qc"]).whole(Reader.qc)) is None:
        raise ValueError("the proof's `qc` is not a QC")
    reason = block_checks.check_finality(parse.chain(args), blocks, qc)
    return {"final": [] if reason else [block.id.hex() for block in blocks[:-1]], "rejected": reason}


@_function
def decide(args: Json) -> Json:
    return kernel_cases.decide(args["record"], args["request"])
