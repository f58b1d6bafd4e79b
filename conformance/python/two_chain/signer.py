"""The one path from the kernel's permission to the network: write the record, sign, then send (TC-14)."""

from collections.abc import Callable
from dataclasses import replace

from .chain import Chain
from .encoding import header_digest, make_block
from .kernel import Record
from .model import Block, Header, Timeout, Vote
from .ports import Host

Signed = Vote | Timeout | list[Block]


class Signer:
    """Takes votes and timeouts whose signature is still empty. `on_sent` is told of all that goes out."""

    def __init__(self, chain: Chain, host: Host, on_sent: Callable[[Signed], None]) -> None:
        self._chain = chain
        self._host = host
        self._on_sent = on_sent

    def statement(self, record: Record, statement: Vote | Timeout) -> None:
        self._host.write(record, lambda is_durable: self._sign(statement) if is_durable else None)

    def block(self, record: Record, header: Header, payload: bytes) -> None:
        def written(is_durable: bool) -> None:
            if is_durable and (signature := self._host.sign(header_digest(header))):
                self._send([make_block(header, signature, payload)])

        self._host.write(record, written)

    def beacon(self, beacon: Timeout) -> None:
        """A beacon can stand in no TC, so it needs no record (TO-22)."""
        self._sign(beacon)

    def _sign(self, statement: Vote | Timeout) -> None:
        if signature := self._host.sign(self._chain.digest(statement)):
            self._send(replace(statement, signature=signature))

    def _send(self, message: Signed) -> None:
        self._host.send(message)
        self._on_sent(message)
