"""Puts a kernel case to the node's own kernel, over a made-up view in which the case's facts hold.

The view is one branch: the last final block, a parent, and the block to vote for.
"""

from two_chain.chain import Chain
from two_chain.kernel import Kernel, Record
from two_chain.model import NO_BLOCK, QC, TC, Block, BlockId, Claim, Extension, Header, Opaque, Tag
from two_chain.schemes import SCHEMES
from two_chain.view import View

from ..codec import Json

# A timestamp is its own round. The kernel reads nothing else of a chain.
_CHAIN = Chain(
    id=b"",
    scheme=SCHEMES["ed25519"],
    vote_domain=b"",
    timeout_domain=b"",
    bound_timeout_domain=b"",
    keys={},
    weights={},
    quorum=1,
    schedule=[],
    anchor_time=0,
    anchor_round=0,
    slot_seconds=1,
    earlier_slot_seconds=1,
    binding_time=0,
    unstick_seconds=0,
)
_FINAL_HEIGHT, _PARENT_HEIGHT, _HEIGHT = 1, 2, 3


def _id(height: int, number: int) -> BlockId:
    return height.to_bytes(4, "big") + number.to_bytes(16, "big")


def _number(block: BlockId) -> int:
    return int.from_bytes(block[4:], "big")


def _block(id_: BlockId, previous: BlockId, round_: int, *extensions: Extension) -> Block:
    return Block(id_, Header(previous, round_, b"", b"", extensions), b"", b"")


_FINAL = _block(_id(_FINAL_HEIGHT, 0), NO_BLOCK, 0)  # Of round 0, so that it supersedes no lock.
_PARENT, _RIVAL = _id(_PARENT_HEIGHT, 0), _id(_PARENT_HEIGHT, 1)


def decide(record: Json, request: Json) -> Json:
    view = View(_CHAIN, _FINAL)
    locked = _PARENT if request.get("vote", {}).get("extends_lock") else _RIVAL
    lock = None if record["lock"] is None else QC(_PARENT_HEIGHT, locked, record["lock"], {})
    voted = None if record["block"] is None else _id(_HEIGHT, record["block"])
    kernel = Kernel(view, Record(record["round"], record["proposed"], lock, voted))
    result: Json
    match request:
        case {"vote": fields}:
            result = {"signs": kernel.permit_vote(_offer(view, fields))}
        case {"timeout": fields}:
            claim = kernel.permit_timeout(fields["round"], Claim(fields["claim"]))
            result = {"signs": False} if claim is None else {"signs": True, "claim": claim.round}
        case {"propose": fields}:
            result = {"signs": kernel.permit_block(fields["round"])}
        case other:
            raise ValueError(f"unknown request {other!r}")
    return {**result, "record": _render(kernel.record)}


def _offer(view: View, vote: Json) -> Block:
    """Put the block of a vote request in the view, with its parent and any QC that opposes it."""
    extensions: list[Extension] = []
    if vote["qc"] is not None:
        extensions.append(QC(_PARENT_HEIGHT, _PARENT, vote["qc"], {}))
    if vote["tc"] is not None:
        extensions.append(TC(vote["tc"], True, ()))
    if vote["quiet"]:
        extensions.append(Opaque(Tag.QUIET))
    # The parent's round matters only to a quiet child, which carries its parent's QC (TC-27).
    parent = _block(_PARENT, _FINAL.id, vote["qc"] or 0)
    block = _block(_id(_HEIGHT, vote["block"]), _PARENT, vote["round"], *extensions)
    view.blocks |= {parent.id: parent, block.id: block}
    if vote["opposed"]:  # A rival of the parent counts under both TC-15 and TC-16.
        view.hold(QC(_PARENT_HEIGHT, _RIVAL, 0, {}))
    return block


def _render(record: Record) -> Json:
    return {
        "round": record.round,
        "block": None if record.block is None else _number(record.block),
        "lock": None if record.lock is None else record.lock.round,
        "proposed": record.built_round,
    }
