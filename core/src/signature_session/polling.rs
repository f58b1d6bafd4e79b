use alloc::{collections::VecDeque, vec::Vec};

use super::{Call, Output, config::Backoff, session::Context, wire::Request};
use crate::{Millis, ed25519::Signature};

/// The pacing of requests for one block: one task for each peer, sharing the permits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Polling {
    call: Call,
    own_signature: Signature,
    /// By peer. Only an `Asking`, `BackingOff` or `LongPause` task has a timer.
    tasks: Vec<Task>,
    /// The `Queued` tasks, first come, first served.
    queue: VecDeque<usize>,
    free_permits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Task {
    Queued(Backoff),
    Asking(Backoff),
    BackingOff(Backoff),
    LongPause,
    Done,
}

impl Polling {
    pub(super) fn new(call: Call, own_signature: Signature, cx: &Context) -> Self {
        let tasks = alloc::vec![Task::Done; cx.members.peer_count()];
        let free_permits = cx.setup.config.permits;
        Self { call, own_signature, tasks, queue: VecDeque::new(), free_permits }
    }

    pub(super) fn task(&self, peer: usize) -> Task {
        self.tasks[peer]
    }

    pub(super) fn all_done(&self) -> bool {
        self.tasks.iter().all(|task| *task == Task::Done)
    }

    /// Moves a task on, giving up its permit or its place in the queue.
    pub(super) fn set(&mut self, peer: usize, task: Task, cx: &mut Context) {
        let before = core::mem::replace(&mut self.tasks[peer], task);
        match before {
            Task::Asking(_) => self.free_permits += 1,
            Task::Queued(_) => self.queue.retain(|queued| *queued != peer),
            _ => {}
        }
        let config = cx.setup.config;
        let poll = self.call.poll(cx.members.key(peer));
        let now = cx.now;
        let timer = |after: Millis| Output::SetTimer { poll, at: now.saturating_add(after) };
        match task {
            Task::Queued(_) => self.queue.push_back(peer),
            Task::Asking(_) => {
                self.free_permits -= 1;
                let (seqno, signature) = (poll.seqno, self.own_signature);
                let bytes = Request { overlay: cx.overlay, seqno, signature }.encode();
                cx.outputs.extend([Output::Send { poll, bytes }, timer(config.timeout_ms.into())]);
            }
            Task::BackingOff(backoff) => cx.outputs.push(timer(backoff.pause())),
            Task::LongPause => cx.outputs.push(timer(config.long_pause_ms.into())),
            Task::Done if matches!(before, Task::Queued(_) | Task::Done) => {}
            Task::Done => cx.outputs.push(Output::Stop(poll)),
        }
    }

    /// SS-22: hands the free permits to the tasks that have waited longest.
    pub(super) fn dispatch(&mut self, cx: &mut Context) {
        while self.free_permits > 0
            && let Some(&peer) = self.queue.front()
            && let Task::Queued(backoff) = self.tasks[peer]
        {
            self.set(peer, Task::Asking(backoff), cx);
        }
    }

    pub(super) fn stop(mut self, cx: &mut Context) {
        self.queue.clear();
        for peer in 0..self.tasks.len() {
            self.set(peer, Task::Done, cx);
        }
    }
}
