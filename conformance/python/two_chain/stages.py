"""The four stages in which a node acts: vote, re-gossip, time out, produce."""

from .model import Block, Claim, Header, Name, Tag, Timeout, Vote
from .producer import Producer
from .signer import Signer
from .state import State


class Stages:
    def __init__(self, state: State, name: Name | None, signer: Signer) -> None:
        self._state = state
        self._name = name if name in state.chain.keys else None
        self._signer = signer
        self._approvals = state.approvals
        self._timeout_tried_in = 0
        self._block_tried_in = 0

    def run(self) -> None:
        state = self._state
        self._approvals.forget_dropped()
        if self._name is not None and state.doubt.take_beacon_turn():
            self._signer.beacon(Timeout(0, False, Claim(state.clock.round), self._name, b""))
        name = None if state.doubt.is_active else self._name
        if name is not None:
            self._vote(name)
        state.repeats.run()
        state.regossip.run()
        if name is not None:
            self._time_out(name)
            self._produce(name)

    def _vote(self, name: Name) -> None:
        view, kernel = self._state.view, self._state.kernel
        for block in self._offered_blocks():
            if kernel.record.has_vote(view.round_of(block), block.id):
                continue  # The kernel would permit it again, but this node signs each vote once (TC-14).
            if view.qc_of(block) is None and self._approvals.allow_vote(block) and kernel.permit_vote(block):
                self._signer.statement(kernel.record, Vote(block.height, block.id, view.round_of(block), name, b""))

    def _offered_blocks(self) -> list[Block]:
        """TO-15 and TO-20. The node's own branch comes first, so that it wins among twins."""
        view, beat = self._state.view, self._state.pace.beat()
        round_ = beat.first_round if beat else self._state.clock.round
        others = sorted((each for each in view.of_round(round_) if each.id != view.final.id), key=lambda each: each.id)
        blocks = view.branch(view.head) + others
        if beat:
            return [block for block in blocks if view.round_of(block) == round_]
        return [block for block in blocks if not block.header.has(Tag.QUIET)]

    def _time_out(self, name: Name) -> None:
        state, now = self._state, self._state.clock.round
        stirred_round = max(state.kernel.record.round, state.timeouts.newest_round())
        if self._timeout_tried_in == now or not state.pace.is_timeout_due(stirred_round):
            return
        self._timeout_tried_in = now
        qc, bound = state.view.highest_qc(), state.timeouts.bound
        claim = state.kernel.permit_timeout(now - 1, Claim(qc.round, qc.block) if qc else Claim(0))  # TO-4
        if claim:
            state.regossip.back_claim()
            timeout = Timeout(now - 1, bound, claim if bound else Claim(claim.round), name, b"")
            self._signer.statement(state.kernel.record, timeout)

    def _produce(self, name: Name) -> None:
        state, now, beat = self._state, self._state.clock.round, self._state.pace.beat()
        if state.chain.leader(now) != name or self._block_tried_in == now or (beat and beat.first_round != now):
            return
        producer = Producer(state.view, state.clock, state.timeouts)
        if beat:
            plan = producer.at_slow_pace(state.kernel.record.round)
        else:
            plan = producer.at_full_pace(may_extend_head=not self._approvals.is_rejected(state.view.head))
        if plan is None:
            return
        self._block_tried_in = now
        if (payload := state.host.payload()) and state.kernel.permit_block(now):
            header = Header(plan.parent.id, state.chain.start_of(now), name, payload.root, plan.extensions)
            self._signer.block(state.kernel.record, header, payload.data)
