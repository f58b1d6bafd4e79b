//! Writing files without losing the user's. A command replaces only its own unedited output.

use std::{fs, path::Path};

use miette::{Result, bail};
use sha2::{Digest, Sha256};

use crate::files;

/// No command writes a larger file, so a larger one is not read to find out whose it is.
const LIMIT_MIB: u64 = 1_024;

#[derive(clap::Args, Clone, Copy)]
pub struct Saving {
    /// Replace files that are not this command's own unedited output
    #[arg(long)]
    force: bool,
}

/// A last line, in a comment, that names a command and holds the checksum of all before it.
#[derive(Clone, Copy)]
pub enum Seal {
    Html(&'static str),
    Junit(&'static str),
    /// For TLA+ modules and configurations.
    Tla(&'static str),
    /// For a proof's obligations.
    Smt,
}

pub fn checksum(bytes: &[u8]) -> String {
    const_hex::encode(Sha256::digest(bytes))
}

impl Seal {
    fn line(self, body: &[u8]) -> String {
        let checksum = checksum(body);
        match self {
            Self::Html(command) => format!("<!-- quorate {command}, sha256 {checksum} -->\n"),
            Self::Junit(command) => {
                format!("<!-- JUnit of quorate {command}, sha256 {checksum} -->\n")
            }
            Self::Smt => format!("; quorate prove, sha256 {checksum}\n"),
            Self::Tla(command) => format!("\\* quorate {command}, sha256 {checksum}\n"),
        }
    }

    fn is_whole(self, file: &[u8]) -> bool {
        let (body, line) = file.split_at(file.len().saturating_sub(self.line(&[]).len()));
        line == self.line(body).as_bytes()
    }
}

impl Saving {
    /// Refuses if writing would lose something. `loss` says what the old contents have to lose.
    pub fn require_safe(
        self,
        path: &Path,
        loss: impl FnOnce(&[u8]) -> Option<String>,
    ) -> Result<()> {
        // A device, a pipe and an empty file hold nothing.
        if self.force || fs::metadata(path).ok().is_none_or(|old| !old.is_file() || old.len() == 0)
        {
            return Ok(());
        }
        let old = files::read_bytes(path, LIMIT_MIB);
        match old.map_or_else(|_| Some(NOT_OWN.into()), |old| loss(&old)) {
            Some(loss) => bail!("{}: {loss}; --force replaces it", path.display()),
            None => Ok(()),
        }
    }

    /// `text` is what is to be written, if that is known yet.
    pub fn require_sealed(self, path: &Path, seal: Seal, text: Option<&str>) -> Result<()> {
        let is_own = |old: &[u8]| seal.is_whole(old) || text.map(str::as_bytes) == Some(old);
        self.require_safe(path, |old| (!is_own(old)).then(|| NOT_OWN.into()))
    }

    pub fn write_sealed(self, path: &Path, seal: Seal, mut text: String) -> Result<()> {
        self.require_sealed(path, seal, Some(&text))?;
        text += if text.ends_with('\n') { "" } else { "\n" };
        text += &seal.line(text.as_bytes());
        files::write(path, text)
    }

    /// For a file whose name holds a hash of its contents.
    pub fn write_unchanging(self, path: &Path, text: &str) -> Result<()> {
        self.require_safe(path, |old| (old != text.as_bytes()).then(|| NOT_OWN.into()))?;
        files::write(path, text)
    }
}

pub const NOT_OWN: &str = "the file has been edited, or is not this command's output";
