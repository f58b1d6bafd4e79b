//! Message loss and delay.

use std::{collections::VecDeque, time::Duration};

use quorate_core::bytes::Bytes;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep_until};

use crate::{Faults, Link};

/// Drops and delays the frames that a node sends. Those to one member keep their order.
pub struct Lossy<L> {
    link: L,
    faults: Faults,
    random: ChaCha8Rng,
    /// By member, each frame with the time at which it leaves.
    delayed: Vec<VecDeque<(Instant, Vec<u8>)>>,
}

impl<L: Link> Lossy<L> {
    /// `members` is the size of the network.
    pub fn new(link: L, members: usize, faults: Faults) -> Self {
        let random = ChaCha8Rng::seed_from_u64(faults.seed.into());
        Self { link, faults, random, delayed: vec![VecDeque::new(); members] }
    }

    /// Sends the frames that are due, and returns the time of the next.
    fn release(&mut self) -> Option<Instant> {
        let now = Instant::now();
        for (member, queue) in self.delayed.iter_mut().enumerate() {
            while let Some((_, bytes)) = queue.pop_front_if(|(due, _)| *due <= now) {
                self.link.send(Some(member), &bytes);
            }
        }
        self.delayed.iter().filter_map(|queue| Some(queue.front()?.0)).min()
    }
}

impl<L: Link> Link for Lossy<L> {
    fn send(&mut self, to: Option<usize>, bytes: &[u8]) {
        let Faults { loss_percent, delay_ms, .. } = self.faults;
        if (loss_percent, delay_ms) == (0, 0) {
            return self.link.send(to, bytes);
        }
        for (member, queue) in self.delayed.iter_mut().enumerate() {
            if to.is_none_or(|to| to == member) && self.random.random_range(0..100) >= loss_percent
            {
                let delay = Duration::from_millis(self.random.random_range(0..=delay_ms).into());
                queue.push_back((Instant::now() + delay, bytes.into()));
            }
        }
        self.release();
    }

    async fn receive(&mut self) -> (usize, Bytes) {
        while let Some(due) = self.release() {
            tokio::select! {
                frame = self.link.receive() => return frame,
                () = sleep_until(due) => {}
            }
        }
        self.link.receive().await
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    /// Each frame that has left: when, to whom, and its one byte.
    type Sent = Vec<(Instant, Option<usize>, u8)>;

    impl Link for Sent {
        fn send(&mut self, to: Option<usize>, bytes: &[u8]) {
            self.push((Instant::now(), to, bytes[0]));
        }

        async fn receive(&mut self) -> (usize, Bytes) {
            std::future::pending().await
        }
    }

    #[tokio::test(start_paused = true)]
    async fn frames_are_lost_and_delayed_in_order() {
        let faults = Faults { loss_percent: 25, delay_ms: 30, seed: 1, tempt: false };
        let (mut lossy, began) = (Lossy::new(Sent::new(), 2, faults), Instant::now());
        (0..200).for_each(|number| lossy.send(None, &[number]));
        assert!(lossy.link.len() < 10);
        timeout(Duration::from_secs(1), lossy.receive()).await.unwrap_err();
        for member in 0..2 {
            let own = lossy.link.iter().filter(|(_, to, _)| *to == Some(member));
            let numbers: Vec<_> = own.map(|(.., number)| *number).collect();
            assert!((125..175).contains(&numbers.len()) && numbers.is_sorted(), "{numbers:?}");
        }
        let longest = lossy.link.last().unwrap().0 - began;
        assert!((25..=31).contains(&longest.as_millis()), "{longest:?}");
    }
}
