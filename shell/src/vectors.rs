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

use quorate_adapter::{Engines, Facade, Fallible, facades};
use quorate_core::{Driven, Millis, bytes::Hash, ed25519::PublicKey, json::Engine};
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
    runtime: Runtime,
}

impl<M: Driven> Paused<M> {
    fn write(&mut self, fails: bool) -> Option<M::Input> {
        let Driver { host, writer, .. } = &mut self.driver;
        host.write()?;
        self.disk.fails.store(fails, Relaxed);
        let written = self.runtime.block_on(async {
            writer.begin(host);
            writer.finish().await
        });
        let durable = written.is_ok();
        if !durable {
            // After a failure redb takes no more writes, and a real node would be started again.
            self.disk = self.disk.mended();
            self.driver.writer.store = self.disk.open();
        }
        M::persisted(durable)
    }
}

impl<M: Driven> Engine<M> for Paused<M> {
    fn start(machine: M, record: M::Record, now: Millis) -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let (runtime, disk) = (runtime.expect("this runtime needs no IO"), Disk::default());
        let clock = runtime.block_on(async { Clock::starting_at(now) });
        let store = disk.open();
        if record != M::Record::default() {
            store.write_record(&serde_json::json!(record)).expect("memory can be written");
        }
        Self { driver: Driver::new(machine, clock, store), disk, runtime }
    }

    fn record(&self) -> M::Record {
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
        self.driver.host.timers()
    }

    fn give(&mut self, input: M::Input) -> Vec<M::Output> {
        let _paused = self.runtime.enter();
        self.driver.give(input)
    }

    fn finish_write(&mut self) -> Option<M::Input> {
        self.write(false)
    }

    fn next_timer(&mut self, until: Millis) -> Option<M::Input> {
        let Driver { host, clock, latest, .. } = &mut self.driver;
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                timer = first_due(host, clock, latest) => M::due(timer),
                () = clock.sleep_until(until) => None,
            }
        })
    }

    fn jump(&mut self, ms: Millis) {
        self.runtime.block_on(tokio::time::advance(Duration::from_millis(ms)));
    }
}

impl<M: Driven> Fallible<M> for Paused<M> {
    fn fail_write(&mut self) -> Option<M::Input> {
        self.write(true)
    }

    fn forget(&mut self) {
        self.driver.host.forget();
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
