"""Whether a vote, a timeout or a certificate is valid. A check gives the reason of its rule, or `None`."""

from dataclasses import dataclass, replace

from .chain import Chain
from .model import NO_BLOCK, QC, TC, Claim, Equivocation, Name, Timeout, Vote, height_of

ROUNDS_BEHIND = 3600
_AHEAD = 64


@dataclass(frozen=True)
class Standing:
    """Where a receiver is, which sets its windows."""

    clock_round: int
    head_round: int
    head_height: int
    final_height: int


def check_vote(chain: Chain, at: Standing, vote: Vote) -> str | None:
    """TC-19."""
    if height_of(vote.block) != vote.height:
        return "malformed"
    round_fits = at.head_round - ROUNDS_BEHIND <= vote.round <= at.head_round + _AHEAD
    height_fits = at.final_height < vote.height <= at.head_height + _AHEAD or vote.height == at.head_height
    return _check_signer(chain, vote) if round_fits and height_fits else "out_of_window"


def check_timeout(chain: Chain, at: Standing, bound: bool, timeout: Timeout) -> str | None:
    """TC-23."""
    if timeout.bound != bound:
        return "wrong_form"
    if not _is_well_formed(timeout):
        return "malformed"
    latest = max(at.head_round, at.clock_round)
    round_fits = latest - ROUNDS_BEHIND <= timeout.round <= latest + _AHEAD
    return _check_signer(chain, timeout) if round_fits else "out_of_window"


def check_carried_qc(chain: Chain, qc: QC) -> str | None:
    """TC-11."""
    if not _has_certificate_size(chain, list(qc.signatures)):
        return "qc_size"
    return None if _good_signatures(chain, qc) == qc.signatures else "bad_qc_signature"


def clean_gossiped_qc(chain: Chain, qc: QC) -> QC | None:
    """The QC without its bad signatures, or `None` if it is refused (TC-21)."""
    if len(qc.signatures) > len(chain.keys) or height_of(qc.block) != qc.height or qc.round < chain.anchor_round:
        return None
    signatures = _good_signatures(chain, qc)
    return replace(qc, signatures=signatures) if chain.is_quorum(signatures) else None


def check_tc(chain: Chain, tc: TC, qc: QC, block_round: int) -> str | None:
    """TC-12."""
    if not qc.round < tc.round < block_round:
        return "tc_window"
    if not _has_certificate_size(chain, [timeout.voter for timeout in tc.timeouts]):
        return "tc_size"
    for timeout in tc.timeouts:
        if reason := check_claim(timeout, Claim(qc.round, qc.block)):
            return reason
    is_valid = all(_is_well_formed(timeout) and chain.is_signed(timeout) for timeout in tc.timeouts)
    return None if is_valid else "bad_tc_signature"


def check_claim(timeout: Timeout, carried: Claim) -> str | None:
    """Whether the timeout may stand in a TC beside a QC of that round and block (TC-12)."""
    if timeout.claim.round > carried.round:
        return "newer_claim"
    if timeout.bound and timeout.claim.round == carried.round and timeout.claim.block != carried.block:
        return "other_block_claimed"
    return None


def is_equivocation(chain: Chain, proof: Equivocation) -> bool:
    """TC-13."""
    return proof.first.block != proof.second.block and all(
        height_of(vote.block) == vote.height and chain.is_signed(vote) for vote in (proof.first, proof.second)
    )


def _is_well_formed(timeout: Timeout) -> bool:
    claim = timeout.claim
    return claim.round < timeout.round and (not timeout.bound or (claim.round == 0) == (claim.block == NO_BLOCK))


def _check_signer(chain: Chain, statement: Vote | Timeout) -> str | None:
    if statement.voter not in chain.keys:
        return "unknown_validator"
    return None if chain.is_signed(statement) else "bad_signature"


def _has_certificate_size(chain: Chain, signers: list[Name]) -> bool:
    # A stranger counts as one here, so that it is refused for its signature and not for the size.
    return len(signers) <= len(chain.keys) and sum(chain.weights.get(name, 1) for name in signers) >= chain.quorum


def _good_signatures(chain: Chain, qc: QC) -> dict[Name, bytes]:
    votes = (Vote(qc.height, qc.block, qc.round, voter, signature) for voter, signature in qc.signatures.items())
    return {vote.voter: vote.signature for vote in votes if chain.is_signed(vote)}
