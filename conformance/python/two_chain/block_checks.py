"""Whether a block or a finality proof is valid. A check gives the reason of its rule, or `None` if nothing is wrong."""

from itertools import pairwise

from .certificate_checks import check_carried_qc, check_tc, is_equivocation
from .chain import Chain
from .encoding import header_digest
from .model import QC, Block, Tag

_OLDEST_PROOF_ROUNDS = 3600


def check_block(chain: Chain, parent: Block, block: Block) -> str | None:
    """TC-8 to TC-13, TC-27 and TC-28, in the order of the rules."""
    return (
        _check_header(chain, parent, block)
        or _check_marks(parent, block)
        or _check_certificates(chain, parent, block)
        or _check_carried_proof(chain, block)
    )


def check_producer(chain: Chain, block: Block) -> str | None:
    """The part of TC-8 that needs no parent."""
    if block.header.producer != chain.leader(chain.round_of(block)):
        return "wrong_producer"
    if not chain.verifies(block.header.producer, header_digest(block.header), block.signature):
        return "bad_producer_signature"
    return None


def is_qc_of(chain: Chain, qc: QC | None, block: Block) -> bool:
    return qc is not None and (qc.block, qc.height, qc.round) == (block.id, block.height, chain.round_of(block))


def is_two_chain(chain: Chain, parent: Block, child: Block) -> bool:
    """Whether a QC for the child makes the parent final (TC-25)."""
    follows = chain.round_of(child) == chain.round_of(parent) + 1 or child.header.has(Tag.QUIET)
    return follows and is_qc_of(chain, child.header.qc, parent)


def check_finality(chain: Chain, blocks: list[Block], qc: QC) -> str | None:
    """TC-26. A valid proof covers every block but the last."""
    if len(blocks) < 2:
        return "too_short"
    if any(child.header.previous != parent.id for parent, child in pairwise(blocks)):
        return "broken_chain"
    parent, child = blocks[-2:]
    if child.header.qc is None or not is_two_chain(chain, parent, child):
        return "no_two_chain"
    if not is_qc_of(chain, qc, child):
        return "wrong_qc"
    return "bad_qc" if check_carried_qc(chain, child.header.qc) or check_carried_qc(chain, qc) else None


def _check_header(chain: Chain, parent: Block, block: Block) -> str | None:
    """TC-8. This node stays in the first epoch, whose blocks bear no epoch mark."""
    header = block.header
    if header.previous != parent.id:
        return "wrong_parent"
    if header.has(Tag.EPOCH):
        return "wrong_epoch"
    if chain.round_of(block) <= chain.round_of(parent):
        return "not_later"
    if reason := check_producer(chain, block):
        return reason
    if header.has(Tag.TC) and header.has(Tag.BOUND_TC):
        return "two_tcs"
    if parent.header.timestamp < chain.anchor_time and (header.qc or header.tc):
        return "before_anchor"
    if header.tc and header.tc.bound != chain.binds_child_of(parent):
        return "wrong_tc_form"
    return None


def _check_marks(parent: Block, block: Block) -> str | None:
    """TC-27, and TC-28 for a chain that never changes its set."""
    header = block.header
    if header.has(Tag.QUIET) and (header.qc is None or header.qc.block != parent.id or header.tc):
        return "bad_mark"
    if header.has(Tag.CLOSING):
        return "wrong_closing"
    return "bad_next_set" if header.has(Tag.NEXT_SET) else None


def _check_certificates(chain: Chain, parent: Block, block: Block) -> str | None:
    """TC-9 to TC-12."""
    qc, tc = block.header.qc, block.header.tc
    if qc is None:
        unsticks = block.header.timestamp - parent.header.timestamp >= chain.unstick_seconds
        if not unsticks and not chain.is_anchor_or_older(parent):
            return "missing_qc"
        return "tc_without_qc" if tc else None
    if not is_qc_of(chain, qc, parent) and not _is_late_qc(chain, parent, block, qc):
        return "wrong_qc"
    return check_carried_qc(chain, qc) or (check_tc(chain, tc, qc, chain.round_of(block)) if tc else None)


def _is_late_qc(chain: Chain, parent: Block, block: Block, qc: QC) -> bool:
    """TC-10."""
    carried = parent.header.qc
    return (
        block.header.tc is None
        and chain.round_of(block) == chain.round_of(parent) + 1 == qc.round + 2
        and (qc.block, qc.height) == (parent.header.previous, parent.height - 1)
        and carried is not None
        and (carried.block, carried.round) == (qc.block, qc.round)
    )


def _check_carried_proof(chain: Chain, block: Block) -> str | None:
    """TC-13."""
    if (proof := block.header.equivocation) is None:
        return None
    is_recent = 0 < chain.round_of(block) - proof.first.round <= _OLDEST_PROOF_ROUNDS
    return None if is_recent and is_equivocation(chain, proof) else "bad_equivocation_proof"
