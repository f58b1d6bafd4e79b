"""A chain's parameters: its rounds, its quorum and what its validators sign (TC-1, TC-2, TC-5)."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from math import gcd

from . import encoding
from .encoding import sized, u32
from .model import Block, Name, Timeout, Vote
from .schemes import Scheme


def usual_quorum(weights: list[int]) -> int:
    unit = gcd(*weights) or 1
    total = sum(weights) // unit
    return max(2 * total // 3 + 1, 3 * total // 4) * unit


@dataclass(frozen=True)
class Chain:
    id: bytes
    scheme: Scheme
    vote_domain: bytes
    timeout_domain: bytes
    bound_timeout_domain: bytes
    keys: dict[Name, bytes]
    weights: dict[Name, int]
    quorum: int
    schedule: list[Name]
    anchor_time: int
    anchor_round: int
    slot_seconds: int
    earlier_slot_seconds: int
    binding_time: int
    unstick_seconds: int

    def round_at(self, time: int) -> int:
        if time >= self.anchor_time:
            return min(self.anchor_round + (time - self.anchor_time) // self.slot_seconds, 2**32 - 1)
        return max(self.anchor_round - (self.anchor_time - time) // self.earlier_slot_seconds, 0)

    def round_of(self, block: Block) -> int:
        return self.round_at(block.header.timestamp)

    def start_of(self, round_: int) -> int:
        length = self.slot_seconds if round_ >= self.anchor_round else self.earlier_slot_seconds
        return self.anchor_time + (round_ - self.anchor_round) * length

    def leader(self, round_: int) -> Name:
        return self.schedule[round_ % len(self.schedule)]

    def is_anchor_or_older(self, block: Block) -> bool:
        return block.header.timestamp <= self.anchor_time

    def binds_child_of(self, parent: Block) -> bool:
        """Whether a TC in a child of that block is bound (TC-8)."""
        return parent.header.timestamp >= self.binding_time

    def is_quorum(self, signers: Iterable[Name]) -> bool:
        return sum(self.weights.get(name, 0) for name in set(signers)) >= self.quorum

    def preimage(self, statement: Vote | Timeout) -> bytes:
        if isinstance(statement, Vote):
            return sized(self.vote_domain) + self.id + u32(statement.height) + u32(statement.round) + statement.block
        domain = self.bound_timeout_domain if statement.bound else self.timeout_domain
        return sized(domain) + self.id + u32(statement.round) + encoding.claim(statement.claim, statement.bound)

    def digest(self, statement: Vote | Timeout) -> bytes:
        return sha256(self.preimage(statement)).digest()

    def is_signed(self, statement: Vote | Timeout) -> bool:
        return self.verifies(statement.voter, self.digest(statement), statement.signature)

    def verifies(self, signer: Name, digest: bytes, signature: bytes) -> bool:
        return signer in self.keys and self.scheme.verify(self.keys[signer], digest, signature)
