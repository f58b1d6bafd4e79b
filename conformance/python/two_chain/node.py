"""The node: takes each input, updates what it knows, and goes through its stages if it has gained anything."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from .certificate_checks import ROUNDS_BEHIND, check_timeout, check_vote, clean_gossiped_qc
from .decoding import Reader
from .fetching import Fetcher
from .intake import Intake
from .kernel import Record
from .model import QC, Block, BlockId, Equivocation, Message, Peer, Request, Timeout, Vote
from .ports import Host, Settings
from .serving import Server
from .signer import Signed, Signer
from .stages import Stages
from .state import State
from .tally import Timeouts


class Node:
    """The host calls `tick` when its clock reaches `next_tick_ms`, and whenever the clock has been set."""

    def __init__(self, settings: Settings, host: Host, final: Block, record: Record) -> None:
        self._state = state = State(settings, host, final, record)
        self._stages = Stages(state, settings.name, Signer(state.chain, host, self._note_sent))
        self._intake = Intake(state)
        self._fetcher = Fetcher(state, settings.extras.sync)
        self._server = Server(state, settings.extras.sync)
        self._own_messages: deque[Signed] = deque()
        self._waiting_qc: QC | None = None  # The highest that is not held because its block is missing (TO-23).
        self._has_gained = False
        self._is_busy = False
        self.next_tick_ms = state.clock.next_tick_ms()
        self._wake()

    def tick(self) -> None:
        with self._input():
            self._intake.note_tick()
            self._fetcher.tick()
            self.next_tick_ms = self._state.clock.next_tick_ms()
            self._has_gained = True

    def receive(self, sender: Peer, message_type: int, data: bytes) -> None:
        reader = Reader(data, self._state.chain.scheme.signature_length)
        if message := reader.whole(lambda reader: reader.message(message_type)):
            with self._input():
                self._hear(message, sender)

    def judged(self, block: BlockId, is_approved: bool) -> None:
        """The host's answer to `Host.judge`."""
        self._state.approvals.note(block, is_approved)
        self._wake()

    def _wake(self) -> None:
        with self._input():
            self._has_gained = True

    def _note_sent(self, message: Signed) -> None:
        if isinstance(message, Vote):
            self._state.repeats.note_sent(message)
        self._own_messages.append(message)
        if not self._is_busy:  # A write has ended later than the input that began it.
            with self._input():
                pass

    @contextmanager
    def _input(self) -> Iterator[None]:
        """Read the clock before an input, and run until idle after it."""
        self._is_busy = True
        self._read_clock()
        yield
        while self._has_gained or self._own_messages:
            if self._has_gained:
                self._has_gained = False
                self._stages.run()
                if wanted := self._waiting_qc or self._state.view.highest_qc():
                    self._fetcher.ask_everyone(wanted.block)
            else:
                self._hear(self._own_messages.popleft(), None)
        self._is_busy = False

    def _read_clock(self) -> None:
        state = self._state
        previous, state.clock.ms = state.clock.round, state.host.now_ms()
        if state.clock.round == previous:
            return
        state.doubt.note_new_round(previous)
        self._server.note_new_round()
        if state.clock.round < previous:
            self._intake.drop_future_blocks()
        self._intake.drop_loose_blocks(self._fetcher.page_ends())
        self._advance()
        state.votes.forget_before(state.view.round_of(state.view.head) - ROUNDS_BEHIND)
        state.timeouts.forget_before(state.clock.round - ROUNDS_BEHIND)
        for block, sender in self._intake.take_due():
            self._hear_blocks([block], sender)

    def _hear(self, message: Message, sender: Peer | None) -> None:
        """The node's own messages have no sender."""
        match message:
            case Vote():
                self._hear_vote(message)
            case Timeout():
                self._hear_timeout(message, sender)
            case QC():
                self._hear_qc(message)
            case list():
                self._hear_blocks(message, sender)
            case Request() if sender is not None:
                self._server.answer(sender, message)

    def _hear_vote(self, vote: Vote) -> None:
        state = self._state
        if check_vote(state.chain, state.standing(), vote) is None:
            match state.votes.add(vote):
                case QC() as qc:
                    self._hold(qc)
                    self._advance()
                case Equivocation() as proof:
                    state.host.report(proof)

    def _hear_timeout(self, timeout: Timeout, sender: Peer | None) -> None:
        state, was_in_doubt = self._state, self._state.doubt.is_active
        if timeout.is_beacon and state.chain.is_signed(timeout):
            state.doubt.witness(timeout)
        elif check_timeout(state.chain, state.standing(), state.timeouts.bound, timeout) is None:
            state.doubt.witness(timeout)
            had_quorum = state.timeouts.have_quorum(timeout.round)
            is_first = state.timeouts.add(timeout)
            if is_first and sender is not None:
                state.regossip.answer(timeout, sender)
            if is_first and state.timeouts.have_quorum(timeout.round):
                self._has_gained = True  # A timeout after the Qth may be the one that makes a TC usable.
                if not had_quorum:
                    state.pace.hear_quorum()
                    state.doubt.hear_quorum(timeout.round)
        self._has_gained |= was_in_doubt and not state.doubt.is_active

    def _hear_qc(self, gossiped: QC) -> None:
        view = self._state.view
        block = view.blocks.get(gossiped.block)
        if (block is None or view.round_of(block) == gossiped.round) and (
            qc := clean_gossiped_qc(view.chain, gossiped)
        ):
            self._hold(qc)
            self._advance()

    def _hear_blocks(self, blocks: list[Block], sender: Peer | None) -> None:
        carried_over = [] if sender is None else self._fetcher.carried_over(sender)
        arrival = self._intake.admit(carried_over + blocks, sender)
        waiting, self._waiting_qc = self._waiting_qc, None
        for qc in [*arrival.qcs, waiting] if waiting else arrival.qcs:
            self._hold(qc)
        self._has_gained |= bool(arrival.added)
        self._advance()
        if sender is not None:
            self._fetcher.note_blocks(sender, blocks, arrival)

    def _hold(self, qc: QC) -> None:
        state = self._state
        is_highest = qc.round > state.view.highest_qc_round()
        if qc.block not in state.view.blocks and self._intake.is_long_stall():
            if is_highest and (self._waiting_qc is None or qc.round > self._waiting_qc.round):
                self._waiting_qc = qc
                self._has_gained = True
        elif state.view.hold(qc):
            if self._waiting_qc and self._waiting_qc.round <= qc.round:
                self._waiting_qc = None
            state.pace.hear_quorum()
            state.doubt.hear_quorum(qc.round, is_highest)
            self._has_gained = True

    def _advance(self) -> None:
        """Bring the head, finality and the form of timeouts up to date."""
        state, view = self._state, self._state.view
        if newly_final := view.advance():
            for block in newly_final:
                state.host.finalise(block)
            state.pace.note_finality(view.branch(view.head)[0])
        if state.timeouts.bound != state.chain.binds_child_of(view.head):  # TC-23
            state.timeouts = Timeouts(state.chain, not state.timeouts.bound)
