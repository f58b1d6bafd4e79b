//! The driver under the control of the conformance vectors: on a paused clock, with a store in
//! memory whose backend can be made to fail.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use quorate_core::{
    Driven, Millis,
    bytes::Hash,
    ed25519::PublicKey,
    json::{Engine, Engines, Facade, facades, signature_session::StorageMode},
};
use redb::{BackendError, StorageBackend, backends::InMemoryBackend};
use tokio::runtime::{Builder, Runtime};

use crate::{Clock, Driver, Owner, Store, driver::first_due};

/// What `quorate adapter --shell` serves.
pub const FACADES: &[Facade] = &facades::<PausedEngines>();

struct PausedEngines;

impl Engines for PausedEngines {
    type For<M: Driven<Record: Send, Timer: Send> + Send + 'static> = Paused<M>;
}

struct Paused<M: Driven> {
    driver: Driver<M>,
    disk: Disk,
    storage: StorageMode,
    runtime: Runtime,
}

impl<M: Driven> Paused<M> {
    fn write(&mut self, fails: bool) -> bool {
        self.disk.fails.store(fails, Relaxed);
        let durable = self.runtime.block_on(self.driver.writer.finish()).is_ok();
        if !durable {
            // After a failure redb takes no more writes, and a real node would be started again.
            self.disk = self.disk.mended();
            self.driver.writer.store = self.disk.open();
        }
        durable
    }
}

impl<M: Driven> Engine<M> for Paused<M> {
    fn start(machine: M, record: M::Record, now: Millis) -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let (runtime, disk) = (runtime.expect("this runtime needs no IO"), Disk::default());
        let clock = runtime.block_on(async { Clock::starting_at(now) });
        let driver = Driver::new(machine, clock, disk.open());
        let mut engine = Self { driver, disk, storage: StorageMode::Work, runtime };
        if record != M::Record::default() {
            engine.driver.writer.waiting = Some(serde_json::json!(record));
            engine.write(false);
        }
        engine
    }

    fn disk(&self) -> M::Record {
        let record = self.driver.writer.store.record().expect("memory can be read");
        let record: Option<_> = serde_json::from_value(record).expect("a record reads as written");
        record.unwrap_or_default()
    }

    fn machine(&mut self) -> &mut M {
        &mut self.driver.machine
    }

    fn now(&self) -> Millis {
        let _paused = self.runtime.enter();
        self.driver.clock.now()
    }

    fn timers(&self) -> &BTreeMap<M::Timer, Millis> {
        &self.driver.timers
    }

    fn give(&mut self, input: M::Input) -> Vec<M::Output> {
        let _paused = self.runtime.enter();
        self.driver.give(input)
    }

    fn set_storage(&mut self, mode: StorageMode) {
        self.storage = mode;
    }

    fn finish_write(&mut self) -> Option<M::Input> {
        self.driver.writer.waiting.as_ref().filter(|_| self.storage != StorageMode::Hold)?;
        M::persisted(self.write(self.storage == StorageMode::Fail))
    }

    fn next_timer(&mut self, until: Millis) -> Option<M::Input> {
        let Driver { timers, clock, .. } = &mut self.driver;
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                timer = first_due(timers, clock) => M::due(timer),
                () = clock.sleep_until(until) => None,
            }
        })
    }

    fn jump(&mut self, ms: Millis) {
        self.runtime.block_on(tokio::time::advance(Duration::from_millis(ms)));
    }

    fn crash(&mut self, write_lands: bool) -> M::Record {
        if write_lands && self.driver.writer.waiting.is_some() {
            self.write(false);
        }
        (self.driver.writer.waiting, self.storage) = (None, StorageMode::Work);
        self.driver.timers.clear();
        self.disk()
    }
}

#[derive(Clone, Debug, Default)]
struct Disk {
    memory: Arc<InMemoryBackend>,
    fails: Arc<AtomicBool>,
}

impl Disk {
    fn open(&self) -> Store {
        let owner = Owner { key: PublicKey([0; 32]), network: Hash([0; 32]) };
        Store::on_backend(self.clone(), owner).expect("memory can be written")
    }

    /// The old handle goes on failing, so that closing it changes nothing.
    fn mended(&self) -> Self {
        Self { memory: Arc::clone(&self.memory), fails: Arc::default() }
    }

    fn working(&self) -> io::Result<&InMemoryBackend> {
        if self.fails.load(Relaxed) {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(&self.memory)
        }
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        self.memory.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.memory.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.working()?.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.working()?.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.working()?.write(offset, data)
    }
}
