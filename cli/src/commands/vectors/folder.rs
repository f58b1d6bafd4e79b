//! A folder of vectors. JSON has no comments, so a file beside them says which are unedited.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use miette::{Result, bail};
use quorate_conformance::{VectorFile, runner::Trial};

use crate::{
    files,
    output::count,
    saving::{NOT_OWN, Saving, checksum},
};

/// A line for each file: its checksum, its name, and the flags that gave its settings, if any.
const LIST: &str = ".quorate-checksums";
const SEPARATOR: &str = "  ";

pub struct NewFile {
    /// Its path within the folder.
    pub name: String,
    pub text: String,
    /// The flags that gave its settings.
    pub settings: String,
}

pub struct Folder {
    path: PathBuf,
    saving: Saving,
    /// By name: the checksum and the settings.
    listed: BTreeMap<String, (String, String)>,
}

fn entry(line: &str) -> Option<(String, (String, String))> {
    let mut fields = line.splitn(3, SEPARATOR).map(String::from);
    let checksum = fields.next().filter(|checksum| checksum.len() == 64)?;
    Some((fields.next()?, (checksum, fields.next().unwrap_or_default())))
}

fn cases(text: &[u8]) -> BTreeSet<String> {
    let file = Vec::<VectorFile>::from_iter(serde_json::from_slice(text).ok());
    Trial::all(&file).iter().map(Trial::name).collect()
}

impl Folder {
    /// It is not made until a file is written.
    pub fn open(path: &Path, saving: Saving) -> Result<Self> {
        if let Some(file) = path.ancestors().find(|ancestor| ancestor.is_file()) {
            bail!("{}: cannot be a folder: {} is a file", path.display(), file.display());
        }
        let text = fs::read_to_string(path.join(LIST)).unwrap_or_default();
        let is_own = !text.is_empty() && text.lines().all(|line| entry(line).is_some());
        saving.require_safe(&path.join(LIST), |_| (!is_own).then(|| NOT_OWN.into()))?;
        Ok(Self { path: path.into(), saving, listed: text.lines().filter_map(entry).collect() })
    }

    /// An unedited file is the user's too, if other settings made it or a case would be lost.
    pub fn require_safe(&self, NewFile { name, text, settings }: &NewFile) -> Result<()> {
        self.saving.require_safe(&self.path.join(name), |old| {
            match self.listed.get(name).filter(|(listed, _)| *listed == checksum(old)) {
                _ if old == text.as_bytes() => None,
                None => Some(NOT_OWN.into()),
                Some((_, own)) if own != settings => Some("it was made with other settings".into()),
                Some(_) => {
                    let lost = cases(old).difference(&cases(text.as_bytes())).count();
                    (lost > 0)
                        .then(|| format!("it has {} that the new file lacks", count(lost, "case")))
                }
            }
        })
    }

    /// Returns the file's path.
    pub fn write(&mut self, NewFile { name, text, settings }: NewFile) -> Result<String> {
        let path = self.path.join(&name);
        files::write(&path, &text)?;
        self.listed.insert(name, (checksum(text.as_bytes()), settings));
        let line = |(name, (checksum, settings)): (&String, &(String, String))| {
            format!("{}\n", [checksum.as_str(), name, settings].join(SEPARATOR).trim_end())
        };
        files::write(&self.path.join(LIST), self.listed.iter().map(line).collect::<String>())?;
        Ok(path.display().to_string())
    }
}
