//! A node's durable record and its host's history, in one redb file.

mod lock;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
};
use redb::{
    Builder, Database, ReadableDatabase, ReadableTable, StorageBackend, TableDefinition,
    WriteTransaction, backends::InMemoryBackend,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::lock::Lock;
use crate::Error;

const VERSION: u32 = 1;
const AFRESH: &str =
    "To begin afresh with another key or network, delete the store and its .lock file";
const CACHE_BYTES: usize = 4 << 20;
/// `version`, `owner`, `commits` and `record`, each as JSON.
const NODE: TableDefinition<&str, &str> = TableDefinition::new("node");
const HISTORY: TableDefinition<&str, &[u8]> = TableDefinition::new("history");

type Failure = Box<dyn std::error::Error>;

/// What a host has kept, such as its final blocks, under keys of its own.
pub type History = BTreeMap<String, Bytes>;

/// Whose promises a store holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    /// The node's key.
    pub key: PublicKey,
    /// See [`Network::id`](crate::Network::id).
    pub network: Hash,
}

/// Every write is atomic, and synced before it returns. Clones share one file.
#[derive(Clone)]
pub struct Store(Arc<Open>);

struct Open {
    database: Database,
    path: PathBuf,
    lock: Mutex<Option<Lock>>,
}

impl Store {
    /// Opens the store, or makes it. One that is in use, damaged, rolled back or not the owner's is left as it is.
    pub fn open(path: &Path, owner: Owner) -> Result<Self, Error> {
        let failed =
            |cause: Failure| Error::at(path, format!("the store cannot be opened: {cause}"));
        let lock = Lock::take(path).map_err(|cause| failed(cause.into()))?;
        let lock = lock.ok_or_else(|| Error::at(path, "another process is using this store"))?;
        // A link to a disk that is not mounted must not pass for a first start.
        let exists = path.symlink_metadata().is_ok();
        let commits = match exists {
            true => inspect(&fs::read(path).map_err(|cause| failed(cause.into()))?, owner),
            false => Ok(0),
        };
        if commits.map_err(|cause| Error::at(path, cause))? < lock.commits() {
            let fault = if exists { "is older than its last write" } else { "is missing" };
            return Err(Error::at(
                path,
                format!(
                    "the store {fault}, so this key could sign against its own promises. {AFRESH}"
                ),
            ));
        } else if !exists {
            create(path, owner).map_err(failed)?;
        }
        let database = builder().open(path).map_err(|cause| failed(cause.into()))?;
        Ok(Self(Arc::new(Open { database, path: path.into(), lock: Mutex::new(Some(lock)) })))
    }

    pub(crate) fn on_backend(backend: impl StorageBackend, owner: Owner) -> Result<Self, Error> {
        let is_new = backend.len().map_err(Error::new)? == 0;
        let database = builder().create_with_backend(backend).map_err(Error::new)?;
        if is_new {
            initialise(&database, owner).map_err(Error::new)?;
        }
        Ok(Self(Arc::new(Open { database, path: "memory".into(), lock: Mutex::new(None) })))
    }

    /// The last record written, or `null`.
    pub fn record(&self) -> Result<Value, Error> {
        field(&self.0.database, "record").map_err(|cause| self.failed("read", cause))
    }

    /// Replaces the record.
    pub fn write_record(&self, record: &Value) -> Result<(), Error> {
        self.write(|writing| {
            writing.open_table(NODE)?.insert("record", record.to_string().as_str())?;
            Ok(())
        })
    }

    /// All that the host has kept.
    pub fn history(&self) -> Result<History, Error> {
        let read = || -> Result<History, Failure> {
            let mut history = History::new();
            for entry in self.0.database.begin_read()?.open_table(HISTORY)?.iter()? {
                let (key, value) = entry?;
                history.insert(key.value().into(), Bytes(value.value().into()));
            }
            Ok(history)
        };
        read().map_err(|cause| self.failed("read", cause))
    }

    /// Sets these entries of the history, or with `None` deletes them.
    pub fn keep(&self, changes: &[(String, Option<Bytes>)]) -> Result<(), Error> {
        self.write(|writing| {
            let mut table = writing.open_table(HISTORY)?;
            for (key, value) in changes {
                match value {
                    Some(value) => table.insert(key.as_str(), value.0.as_slice())?,
                    None => table.remove(key.as_str())?,
                };
            }
            Ok(())
        })
    }

    fn write(
        &self,
        change: impl FnOnce(&WriteTransaction) -> Result<(), Failure>,
    ) -> Result<(), Error> {
        let lock = self.0.lock.lock().map_err(Error::new)?;
        let write = || -> Result<(), Failure> {
            let commits = field::<u64>(&self.0.database, "commits")? + 1;
            commit(&self.0.database, |writing| {
                writing.open_table(NODE)?.insert("commits", commits.to_string().as_str())?;
                change(writing)
            })?;
            Ok(lock.iter().try_for_each(|lock| lock.set_commits(commits))?)
        };
        write().map_err(|cause| self.failed("written", cause))
    }

    fn failed(&self, verb: &str, cause: Failure) -> Error {
        Error::at(&self.0.path, format!("the store cannot be {verb}: {cause}"))
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

fn commit(
    database: &Database,
    change: impl FnOnce(&WriteTransaction) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut writing = database.begin_write()?;
    // Otherwise redb takes a damaged commit for an unfinished one, and silently goes back a record.
    writing.set_two_phase_commit(true);
    change(&writing)?;
    Ok(writing.commit()?)
}

fn field<T: DeserializeOwned>(database: &Database, name: &str) -> Result<T, Failure> {
    let table = database.begin_read()?.open_table(NODE)?;
    let value = table.get(name)?.ok_or_else(|| format!("it has no {name}"))?;
    Ok(serde_json::from_str(value.value())?)
}

fn initialise(database: &Database, owner: Owner) -> Result<(), Failure> {
    commit(database, |writing| {
        writing.open_table(HISTORY)?;
        let mut table = writing.open_table(NODE)?;
        for (name, value) in [
            ("version", json!(VERSION)),
            ("owner", json!(owner)),
            ("commits", json!(0)),
            ("record", Value::Null),
        ] {
            table.insert(name, value.to_string().as_str())?;
        }
        Ok(())
    })
}

/// The file appears whole or not at all, so an empty one is damage and never a first start.
fn create(path: &Path, owner: Owner) -> Result<(), Failure> {
    let draft = path.with_added_extension("new");
    File::create(&draft)?;
    initialise(&builder().create(&draft)?, owner)?;
    fs::rename(&draft, path)?;
    if cfg!(unix)
        && let Some(folder) = std::path::absolute(path)?.parent()
    {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Returns its count of commits. It works on a copy, because redb writes to whatever it opens.
fn inspect(bytes: &[u8], owner: Owner) -> Result<u64, String> {
    let damaged = |cause| {
        format!(
            "the store is damaged ({cause}). It is left as it is. An older copy, or none, could \
             let this key sign against its own promises"
        )
    };
    let open = || -> Result<Database, Failure> {
        let copy = InMemoryBackend::new();
        copy.set_len(bytes.len() as u64)?;
        copy.write(0, bytes)?;
        Ok(builder().set_check_integrity_on_open(true).create_with_backend(copy)?)
    };
    let database = open().map_err(damaged)?;
    let version: u32 = field(&database, "version").map_err(damaged)?;
    if version != VERSION {
        return Err(format!("a store of version {version}; this release reads version {VERSION}"));
    }
    let found: Owner = field(&database, "owner").map_err(damaged)?;
    if found.key != owner.key {
        Err(format!("the store is that of another key, {}", found.key))
    } else if found.network != owner.network {
        Err(format!(
            "the store is that of another network: its protocol, rules, name, start or members differ. {AFRESH}"
        ))
    } else {
        field(&database, "commits").map_err(damaged)
    }
}
