//! A node's secret keys, and their file.

use std::{
    fs::{File, OpenOptions},
    io::{self, Read, Write},
    path::Path,
};

use ed25519_dalek::{Signer, SigningKey};
use quorate_adapter::height_sync::Secret;
use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::{PublicKey, Signature},
};
use serde::{Deserialize, Serialize};

use crate::Error;

const VERSION: u32 = 1;
const FILE_LIMIT: u64 = 4096;

/// Ed25519 for the transport and most protocols, and secp256k1 for height sync. It has no
/// `Debug` or `Serialize`, so that it cannot end up in a log.
#[derive(Clone)]
pub struct Secrets {
    ed25519: SigningKey,
    secp256k1: Secret,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyFile {
    version: u32,
    ed25519: Hash,
    secp256k1: Hash,
}

pub(crate) fn random() -> Result<Hash, Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(Error::new)?;
    Ok(Hash(bytes))
}

/// Makes a file that only its owner can read. It never replaces one.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

impl Secrets {
    /// Makes fresh keys, and saves them in a new file.
    pub fn generate(path: &Path) -> Result<Self, Error> {
        let keys = KeyFile { version: VERSION, ed25519: random()?, secp256k1: random()? };
        let secrets = Self::of(&keys).ok_or_else(|| Error::new("the random bytes are no key"))?;
        let saved = create_private(path).and_then(|mut file| {
            file.write_all(format!("{}\n", serde_json::json!(keys)).as_bytes())?;
            file.sync_all()
        });
        saved.map(|()| secrets).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => {
                Error::at(path, "the file exists, and is left as it is")
            }
            _ => Error::at(path, format!("cannot be written: {cause}")),
        })
    }

    /// Reads a key file, unless others can read it too.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause| Error::at(path, format!("the key cannot be read: {cause}"));
        let (file, mut text) = (File::open(path).map_err(unreadable)?, String::new());
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file.metadata().map_err(unreadable)?) & 0o077 != 0
        {
            return Err(Error::at(path, "others have access to this key; run `chmod 600` on it"));
        }
        file.take(FILE_LIMIT).read_to_string(&mut text).map_err(unreadable)?;
        // A parser's own message could quote the secret.
        let keys = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok();
        let secrets =
            keys.filter(|keys: &KeyFile| keys.version == VERSION).as_ref().and_then(Self::of);
        secrets.ok_or_else(|| {
            Error::at(
                path,
                format!("not a key file of version {VERSION}; `quorate keygen` makes one"),
            )
        })
    }

    /// Whether the text is a key file, perhaps a damaged one, and so must never be quoted.
    pub fn are_in(text: &str) -> bool {
        text.len() as u64 <= FILE_LIMIT
            && text.contains("\"ed25519\"")
            && text.contains("\"secp256k1\"")
    }

    fn of(keys: &KeyFile) -> Option<Self> {
        let secp256k1 = Secret::new(&keys.secp256k1).ok()?;
        Some(Self { ed25519: SigningKey::from_bytes(&keys.ed25519.0), secp256k1 })
    }

    /// The node's name in a network.
    pub fn key(&self) -> PublicKey {
        PublicKey(self.ed25519.verifying_key().to_bytes())
    }

    /// Its address as a host of height sync.
    pub fn origin(&self) -> String {
        self.secp256k1.address()
    }

    pub(crate) fn seed(&self) -> &[u8; 32] {
        self.ed25519.as_bytes()
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.ed25519.sign(message).to_bytes())
    }

    pub(crate) fn sign_origin(&self, digest: &Hash) -> Bytes {
        self.secp256k1.sign(digest)
    }
}
