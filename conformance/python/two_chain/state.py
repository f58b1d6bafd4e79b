"""The parts of a node that both its inputs and its stages use."""

from .approvals import Approvals
from .certificate_checks import Standing
from .clock import Clock
from .doubt import Doubt
from .gossip import Regossip, Repeats
from .kernel import Kernel, Record
from .model import Block
from .pace import Pace
from .ports import Host, Settings
from .tally import Timeouts, Votes
from .view import View


class State:
    def __init__(self, settings: Settings, host: Host, final: Block, record: Record) -> None:
        self.chain = chain = settings.chain
        self.host = host
        self.clock = Clock(chain, host.now_ms())
        self.view = View(chain, final)
        if record.lock:
            self.view.hold(record.lock)  # Timeouts will claim it, so the node must be able to back it (TO-5).
        self.kernel = Kernel(self.view, record)
        self.approvals = Approvals(self.view, host)
        self.votes = Votes(chain)
        self.timeouts = Timeouts(chain, chain.binds_child_of(final))
        self.pace = Pace(self.view, self.clock, settings.backoff_cap)
        self.doubt = Doubt(chain, self.clock, settings.name, max(record.last_signed_round, chain.round_of(final)))
        self.repeats = Repeats(self.view, self.clock, host, settings.extras)
        self.regossip = Regossip(self.view, self.clock, host, settings.extras)

    def standing(self) -> Standing:
        head = self.view.head
        return Standing(self.clock.round, self.chain.round_of(head), head.height, self.view.final.height)
