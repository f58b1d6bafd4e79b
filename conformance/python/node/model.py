"""The values that pass between the host and the node."""

from dataclasses import dataclass

MAX_SEQNO = 2**32 - 1


@dataclass(frozen=True)
class Config:
    backoff_min_ms: int = 50
    backoff_max_ms: int = 1000
    backoff_percent: int = 150
    timeout_ms: int = 1000
    long_pause_ms: int = 10000
    permits: int = 10
    cache_slots: int = 3
    keep: int = 10


@dataclass(frozen=True)
class Shard:
    workchain: int
    prefix: int


@dataclass(frozen=True)
class SessionId:
    catchain_seqno: int
    switch_round: int


@dataclass(frozen=True)
class Zerostate:
    root_hash: bytes
    file_hash: bytes


@dataclass(frozen=True)
class Block:
    shard: Shard
    seqno: int
    root_hash: bytes
    file_hash: bytes


@dataclass(frozen=True)
class Validator:
    public_key: bytes
    weight: int
    adnl_addr: bytes | None = None


@dataclass(frozen=True)
class Complete:
    signatures: dict[bytes, bytes]
    weight: int


@dataclass(frozen=True)
class Skipped:
    """The node stopped asking. This says nothing about the candidate (SS-36)."""


Outcome = Complete | Skipped


class RuleError(Exception):
    """A failure or refusal, with the name that the rules give it."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
