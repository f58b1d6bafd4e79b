//! Hands work from busy threads to idle ones, and tells when all of it is done.

use std::sync::{
    Condvar, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering::Relaxed},
};

pub(crate) struct Jobs<J> {
    board: Mutex<Board<J>>,
    changed: Condvar,
    wanted: AtomicBool,
}

struct Board<J> {
    open: Vec<J>,
    /// The threads that have not asked for a job since they last got one.
    busy: usize,
    idle: usize,
    closed: bool,
}

/// Ends the work for all when one thread leaves, for whatever reason, a panic included.
pub(crate) struct Shift<'a, J>(&'a Jobs<J>);

impl<J> Jobs<J> {
    pub(crate) fn new(first: J, threads: usize) -> Self {
        let board = Mutex::new(Board { open: vec![first], busy: threads, idle: 0, closed: false });
        Self { board, changed: Condvar::new(), wanted: AtomicBool::new(false) }
    }

    pub(crate) fn shift(&self) -> Shift<'_, J> {
        Shift(self)
    }

    fn board(&self) -> MutexGuard<'_, Board<J>> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn announce(&self, board: &Board<J>) {
        self.wanted.store(board.closed || board.idle > board.open.len(), Relaxed);
        self.changed.notify_all();
    }
}

impl<J> Shift<'_, J> {
    /// Waits for a job. `None` means that there will be no more.
    pub(crate) fn take(&self) -> Option<J> {
        let (jobs, mut board) = (self.0, self.0.board());
        (board.busy, board.idle) = (board.busy - 1, board.idle + 1);
        jobs.announce(&board);
        let is_early =
            |board: &mut Board<J>| !board.closed && board.open.is_empty() && board.busy > 0;
        board = jobs.changed.wait_while(board, is_early).unwrap_or_else(PoisonError::into_inner);
        let job = board.open.pop().filter(|_| !board.closed)?;
        (board.busy, board.idle) = (board.busy + 1, board.idle - 1);
        jobs.announce(&board);
        Some(job)
    }

    /// Offers a job if a thread is waiting for one. Says whether the work goes on.
    pub(crate) fn share(&self, job: impl FnOnce() -> Option<J>) -> bool {
        if !self.0.wanted.load(Relaxed) {
            return true;
        }
        let job = job();
        let mut board = self.0.board();
        if job.is_some() {
            board.open.extend(job);
            self.0.announce(&board);
        }
        !board.closed
    }
}

impl<J> Drop for Shift<'_, J> {
    fn drop(&mut self) {
        let mut board = self.0.board();
        board.closed = true;
        self.0.announce(&board);
    }
}
