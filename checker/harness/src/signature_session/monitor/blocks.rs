//! What the rules require while a block is started, collected and answered.

use quorate_core::{
    Millis,
    ed25519::{PublicKey, Signature, Verifier},
    signature_session::{
        Call, CallError, Certificate, Outcome, Output, Poll, Refusal,
        wire::{Request, Response},
    },
};
use quorate_spec::signature_session::guards;

use super::{
    Event, Step, Task, Volatile,
    view::{BlockView, Fixed, Places, SessionView},
};

impl Volatile {
    /// SS-20.
    pub(super) fn on_signed(
        &mut self,
        call: &Call,
        own: Signature,
        step: &mut Step<impl Verifier>,
    ) {
        let Some((session, block)) = self.find_call(call) else { return };
        let session = &mut self.sessions[session];
        if session.blocks[block].own_signature.is_some() {
            return;
        }
        session.blocks[block].own_signature = Some(own);
        let mut valid = session.cached(call.block.seqno);
        if valid.iter().all(Option::is_none) {
            return session.register(block, valid, step);
        }
        for (cached, (key, _)) in valid.iter_mut().zip(&session.fixed.peers) {
            if cached.take_if(|signature| !step.is_valid(key, &call.block, signature)).is_some() {
                step.saw(Event::CachedInvalid);
            }
        }
        step.expected_check = Some(*call);
        self.checks.push((*call, valid));
        self.checks.sort_by_key(|(call, _)| *call);
    }

    pub(super) fn on_verified(&mut self, call: &Call, step: &mut Step<impl Verifier>) {
        let Some(check) = self.checks.iter().position(|(running, _)| running == call) else {
            return;
        };
        let (_, valid) = self.checks.remove(check);
        if let Some((session, block)) = self.find_call(call)
            && let BlockView { own_signature: Some(_), places: None, .. } =
                self.sessions[session].blocks[block]
        {
            self.sessions[session].register(block, valid, step);
        }
    }

    /// SS-10.
    pub(super) fn on_request(
        &mut self,
        from: &PublicKey,
        bytes: &[u8],
        step: &mut Step<impl Verifier>,
    ) {
        let mut refuse = |event, refusal| step.expect(event, Output::Reply(Err(refusal)));
        let Some(request) = Request::decode(bytes) else {
            return refuse(Event::Malformed, Refusal::Malformed);
        };
        let addressed = self.sessions.iter_mut().find(|one| one.fixed.overlay == request.overlay);
        let Some(session) = addressed else {
            return refuse(Event::UnknownOverlay, Refusal::UnknownOverlay);
        };
        let Some(peer) = session.fixed.peer(from) else {
            return refuse(Event::UnknownPeer, Refusal::UnknownPeer);
        };
        let (event, reply) = match session.block(request.seqno) {
            Some(block) if session.blocks[block].places.is_some() => {
                session.answer(block, peer, request.signature, step)
            }
            starting => {
                if starting.is_some() && !guards::is_cancelled(request.seqno, session.boundary) {
                    step.needs_place = true;
                    step.saw(Event::CachedWhileStarting);
                }
                session.cache(peer, &request, step)
            }
        };
        step.expect(event, Output::Reply(reply.map(|response| response.encode())));
    }

    /// SS-22 to SS-24.
    pub(super) fn on_response(
        &mut self,
        poll: &Poll,
        bytes: Option<&[u8]>,
        step: &mut Step<impl Verifier>,
    ) {
        let Some((fixed, view, peer, Task::Asking(pauses))) = self.poll_mut(poll) else { return };
        let (event, task) = match bytes.and_then(Response::decode) {
            Some(Response::Complete(signature)) => {
                match view.accept(fixed, peer, signature, step).1 {
                    Ok(()) => (Event::Polled, Task::Done),
                    Err(_) => (Event::Paused, Task::LongPause),
                }
            }
            _ => (Event::Fruitless, Task::Pausing(pauses)),
        };
        view.set_task(fixed, peer, task, event, step);
        view.settle(fixed, step);
    }

    /// SS-23 and SS-24.
    pub(super) fn on_timer(&mut self, poll: &Poll, step: &mut Step<impl Verifier>) {
        let Some((fixed, view, peer, task)) = self.poll_mut(poll) else { return };
        let config = step.setup.config;
        let pause = |pauses| {
            guards::backoff(
                config.backoff_min_ms,
                config.backoff_percent,
                config.backoff_max_ms,
                pauses,
            )
        };
        let (event, task) = match task {
            Task::Asking(pauses) => (Event::TimedOut, Task::Pausing(pauses)),
            Task::Pausing(pauses) => (
                Event::Retried,
                Task::Queued(pauses + u16::from(pause(pauses + 1) > pause(pauses))),
            ),
            Task::LongPause if view.is_filled(peer) => (Event::PauseOver, Task::Done),
            Task::LongPause => (Event::PauseOver, Task::Queued(0)),
            Task::Queued(_) | Task::Done => return,
        };
        view.set_task(fixed, peer, task, event, step);
        // Two long pauses can end at the same moment, and then either may be noticed first.
        if task == Task::Done && (0..fixed.peers.len()).any(|other| view.is_unnoticed(other)) {
            step.saw(Event::Unspecified);
        }
        view.settle(fixed, step);
    }

    fn poll_mut(&mut self, poll: &Poll) -> Option<(&Fixed, &mut BlockView, usize, Task)> {
        let (session, block, peer) = self.find_poll(poll)?;
        let SessionView { fixed, blocks, .. } = &mut self.sessions[session];
        let task = blocks[block].task(peer);
        Some((fixed, &mut blocks[block], peer, task))
    }
}

impl SessionView {
    fn cached(&self, seqno: u32) -> Places {
        self.slot(seqno)
            .map_or(vec![None; self.fixed.peers.len()], |slot| self.slots[slot].1.clone())
    }

    /// SS-20 to SS-22.
    fn register(&mut self, block: usize, mut places: Places, step: &mut Step<impl Verifier>) {
        let call = self.blocks[block].call;
        if guards::is_cancelled(call.block.seqno, self.boundary) {
            self.blocks.remove(block);
            return step.expect(
                Event::SkippedAfterStart,
                Output::Finished { call, outcome: Outcome::Skipped },
            );
        }
        if places.iter().any(Option::is_some) {
            step.saw(Event::CachedReused);
        }
        let fixed = &self.fixed;
        places.resize(fixed.peers.len(), None);
        let mut late = self.cached(call.block.seqno);
        for (peer, late) in late.iter_mut().enumerate() {
            let valid =
                |signature: &Signature| step.is_valid(&fixed.peers[peer].0, &call.block, signature);
            *late = late
                .filter(|signature| guards::may_accept(places[peer].is_none(), valid(signature)));
        }
        if late.iter().flatten().count() > 1 {
            step.saw(Event::Unspecified);
        }
        for (peer, late) in late.into_iter().enumerate().filter(|(_, late)| late.is_some()) {
            if !fixed.has_quorum(&places) {
                places[peer] = late;
                step.saw(Event::CachedLate);
            }
        }
        self.slots.retain(|(seqno, _)| *seqno != call.block.seqno);
        let task = |place: &Option<_>| if place.is_some() { Task::Done } else { Task::Queued(0) };
        let view = &mut self.blocks[block];
        view.tasks = Some(places.iter().map(task).collect());
        view.places = Some(places);
        view.settle(fixed, step);
    }

    /// SS-12.
    fn cache(
        &mut self,
        peer: usize,
        request: &Request,
        step: &mut Step<impl Verifier>,
    ) -> (Event, Result<Response, Refusal>) {
        let Ok(slot) = self.slot(request.seqno) else {
            return (Event::NoPlace, Err(Refusal::NoPlace));
        };
        if self.slots[slot].1[peer]
            .replace(request.signature)
            .is_some_and(|old| old != request.signature)
        {
            step.saw(Event::Overwritten);
        }
        (Event::Cached, Ok(Response::Cached))
    }

    /// SS-11.
    fn answer(
        &mut self,
        block: usize,
        peer: usize,
        signature: Signature,
        step: &mut Step<impl Verifier>,
    ) -> (Event, Result<Response, Refusal>) {
        let (fixed, view) = (&self.fixed, &mut self.blocks[block]);
        let own = view.own_signature.map_or(Response::Cached, Response::Complete);
        let validated = view.places.as_ref().is_some_and(|places| fixed.has_quorum(places));
        let cancelled = guards::is_cancelled(view.call.block.seqno, self.boundary);
        if cancelled && !validated {
            step.saw(Event::AnsweredCancelled);
        }
        if !guards::is_collecting(step.setup.rules, validated, cancelled) {
            return (
                if validated { Event::AnsweredValidated } else { Event::AnsweredCancelled },
                Ok(own),
            );
        }
        let (event, accepted) = view.accept(fixed, peer, signature, step);
        if event == Event::Accepted {
            let pausing = view.task(peer) == Task::LongPause;
            if pausing {
                step.saw(Event::FilledInPause);
            }
            if !pausing || step.setup.rules.prompt_completion {
                view.set_task(fixed, peer, Task::Done, event, step);
            }
            view.settle(fixed, step);
        }
        (event, accepted.map(|()| own))
    }
}

impl BlockView {
    pub(super) fn task(&self, peer: usize) -> Task {
        self.tasks.as_ref().map_or(Task::Done, |tasks| tasks[peer])
    }

    fn is_filled(&self, peer: usize) -> bool {
        self.places.as_ref().is_some_and(|places| places[peer].is_some())
    }

    fn is_unnoticed(&self, peer: usize) -> bool {
        self.is_filled(peer) && self.task(peer) == Task::LongPause
    }

    /// SS-13.
    fn accept(
        &mut self,
        fixed: &Fixed,
        peer: usize,
        signature: Signature,
        step: &mut Step<impl Verifier>,
    ) -> (Event, Result<(), Refusal>) {
        step.touched = Some(self.call);
        let valid = step.is_valid(&fixed.peers[peer].0, &self.call.block, &signature);
        let place = &mut self.places.get_or_insert_default()[peer];
        let (event, result) = match *place {
            _ if guards::may_accept(place.is_none(), valid) => {
                *place = Some(signature);
                (Event::Accepted, Ok(()))
            }
            None => (Event::Invalid, Err(Refusal::InvalidSignature)),
            Some(held) if held == signature => (Event::Repeated, Ok(())),
            Some(_) => (Event::Changed, Err(Refusal::SignatureChanged)),
        };
        step.saw(event);
        (event, result)
    }

    /// Moves a task on, and requires the timer that goes with its new state.
    pub(super) fn set_task(
        &mut self,
        fixed: &Fixed,
        peer: usize,
        task: Task,
        event: Event,
        step: &mut Step<impl Verifier>,
    ) {
        let Some(tasks) = &mut self.tasks else { return };
        let before = std::mem::replace(&mut tasks[peer], task);
        let (poll, config) = (self.call.poll(fixed.peers[peer].0), step.setup.config);
        let timer = |after: Millis| Output::SetTimer { poll, at: step.now.saturating_add(after) };
        let output = match (before, task) {
            (_, Task::Asking(_)) => timer(config.timeout_ms.into()),
            (_, Task::Pausing(pauses)) => {
                let pause = guards::backoff(
                    config.backoff_min_ms,
                    config.backoff_percent,
                    config.backoff_max_ms,
                    pauses,
                );
                timer(pause.ceil() as Millis)
            }
            (_, Task::LongPause) => timer(config.long_pause_ms.into()),
            (_, Task::Queued(_)) | (Task::Queued(_) | Task::Done, Task::Done) => {
                return step.saw(event);
            }
            (_, Task::Done) => Output::Stop(poll),
        };
        step.expect(event, output);
    }

    /// SS-25 and SS-26.
    fn settle(&mut self, fixed: &Fixed, step: &mut Step<impl Verifier>) {
        step.touched = Some(self.call);
        let (Some(places), Some(tasks), Some(own)) =
            (&self.places, &self.tasks, self.own_signature)
        else {
            return;
        };
        let rules = step.setup.rules;
        let noticed = |peer| self.is_filled(peer) && !self.is_unnoticed(peer);
        if guards::is_quorum(fixed.weight(noticed), fixed.threshold) {
            let included =
                |peer| if rules.result_omits_paused { noticed(peer) } else { self.is_filled(peer) };
            let peers = (0..places.len()).filter(|&peer| included(peer));
            let signatures = peers.filter_map(|peer| Some((fixed.peers[peer].0, places[peer]?)));
            let signatures = signatures.chain([(step.setup.public_key, own)]).collect();
            let certificate = Certificate { signatures, weight: fixed.weight(included) };
            self.finish(fixed, Event::Completed, Outcome::Complete(certificate), step);
        } else if tasks.iter().all(|task| *task == Task::Done) {
            step.saw(Event::Exhausted);
            if rules.fail_when_exhausted {
                self.finish(fixed, Event::Exhausted, Outcome::Failed(CallError::Exhausted), step);
            }
        }
    }

    pub(super) fn finish(
        &mut self,
        fixed: &Fixed,
        event: Event,
        outcome: Outcome,
        step: &mut Step<impl Verifier>,
    ) {
        if self.tasks.is_some() {
            (0..fixed.peers.len())
                .for_each(|peer| self.set_task(fixed, peer, Task::Done, event, step));
            self.tasks = None;
            step.expect(event, Output::Finished { call: self.call, outcome });
        }
    }
}
