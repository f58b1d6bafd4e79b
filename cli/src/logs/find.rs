//! Which files are logs, and why the others are skipped.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use miette::{Result, bail};
use walkdir::WalkDir;

use super::lines::{LogFile, unpacked};
use crate::output::plain;

/// How much of a file is looked at to tell what it is.
const HEAD: u64 = 1 << 20;
const EXTENSIONS: [&str; 2] = [".jsonl", ".ndjson"];
const ENTRY_TYPES: [&str; 4] = ["signed", "final", "adopted", "step"];
/// The attributes that macOS writes beside a file, as `._NAME`.
const APPLE_DOUBLE: &[u8] = b"\x00\x05\x16\x07";
const STORE: &[u8] = b"redb\x1a\x0a";
/// Formats that are not read, each with a magic number and its offset.
const PACKINGS: [(&str, usize, &[u8]); 12] = [
    ("zstd", 0, b"\x28\xb5\x2f\xfd"),
    ("zstd", 1, b"\x2a\x4d\x18"),
    ("xz", 0, b"\xfd7zXZ"),
    ("bzip2", 0, b"BZh"),
    ("zip", 0, b"PK\x03\x04"),
    ("lz4", 0, b"\x04\x22\x4d\x18"),
    ("lzip", 0, b"LZIP"),
    ("7z", 0, b"7z\xbc\xaf"),
    ("rar", 0, b"Rar!"),
    ("compress", 0, b"\x1f\x9d"),
    ("a second gzip", 0, b"\x1f\x8b"),
    ("tar", 257, b"ustar"),
];
/// For a format without a magic number, and for a file that is damaged.
const PACKED_EXTENSIONS: [&str; 17] = [
    "zst", "zstd", "xz", "bz2", "zip", "lz4", "lz", "lzma", "lzo", "br", "sz", "7z", "rar", "z",
    "tar", "tgz", "txz",
];

pub struct Skipped {
    pub path: PathBuf,
    pub why: Why,
}

pub enum Why {
    NotALog,
    /// That file has all its lines.
    CopyOf(PathBuf),
    GivenTwice,
    /// It is not read, for this reason, and so the logs may not be all of them.
    MayBeALog(String),
}

enum Kind {
    Log,
    Packed(&'static str),
    Unreadable(io::Error),
    /// It does not begin as a log does, and yet has entries, or a log's name and binary content.
    LikeALog,
    Other,
}

/// As `node.jsonl`, or as rotation leaves that: `node.jsonl.1` or `node.jsonl-20270101.gz`.
fn is_log_name(name: &str) -> bool {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c));
    EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

fn kind(path: &Path) -> Kind {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if !path.is_file() {
        return if is_log_name(&name) { Kind::Log } else { Kind::Other };
    }
    let mut head = Vec::new();
    let read = File::open(path)
        .and_then(unpacked)
        .and_then(|(bytes, _)| bytes.take(HEAD).read_to_end(&mut head));
    let mut text = encoding_rs::UTF_8.decode(&head).0.into_owned();
    // Without backslashes, a log shows even inside another program's JSON strings.
    text.retain(|c| !matches!(c, ' ' | '\t' | '\r' | '\\'));
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    let has_magic = |(_, offset, magic): &&(_, usize, &[u8])| {
        head.get(*offset..).is_some_and(|rest| rest.starts_with(magic))
    };
    let extension = name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').map(|parts| parts.1);
    let packing = PACKINGS.iter().find(has_magic).map(|(format, ..)| *format);
    let by_extension = || PACKED_EXTENSIONS.into_iter().find(|known| Some(*known) == extension);
    let has_entries =
        || ENTRY_TYPES.iter().any(|kind| text.contains(&format!("\"type\":\"{kind}\"")));
    let has_part_of_log_name =
        EXTENSIONS.iter().chain(&[".log", ".gz"]).any(|part| name.contains(part));
    let has_key = |key: &str| first_line.contains(&format!("\"{key}\":"));
    let is_wrapped = first_line.contains(":\"{\"");
    // `node` may be so long that the keys after it are not seen.
    let begins_as_log = first_line.starts_with('{')
        && has_key("network")
        && (has_key("node") || has_key("protocol"))
        && !has_key("cases")
        && !is_wrapped;
    if head.starts_with(APPLE_DOUBLE) || head.starts_with(STORE) {
        Kind::Other
    } else if begins_as_log {
        Kind::Log
    } else if let Some(format) = packing.or_else(by_extension) {
        Kind::Packed(format)
    } else if is_log_name(&name) {
        Kind::Log
    } else if let Err(cause) = read {
        Kind::Unreadable(cause)
    } else if has_entries() && !has_key("cases")
        || has_part_of_log_name && text.contains(['\0', '\u{fffd}'])
    {
        Kind::LikeALog
    } else {
        Kind::Other
    }
}

/// Whether a file that is named alone should be taken for a log, by its name or its first line.
pub fn is_log(path: &Path) -> bool {
    matches!(kind(path), Kind::Log | Kind::Packed(_) | Kind::Unreadable(_))
}

fn packed(format: &str) -> String {
    format!("it is packed with {format}, and only one layer of gzip is read; unpack it")
}

/// For a file that was found in a folder.
fn why_skipped(path: &Path) -> Option<Why> {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    Some(Why::MayBeALog(match kind(path) {
        Kind::Log if !is_hidden => return None,
        Kind::Other => return Some(Why::NotALog),
        Kind::Log => "it is hidden; name it to have it read".into(),
        Kind::Packed(format) => packed(format),
        Kind::Unreadable(cause) => format!("it cannot be read: {cause}"),
        Kind::LikeALog => "it looks like a log, and does not begin as one does".into(),
    }))
}

/// The logs among these files and in these folders, and every other file that is there.
pub fn find(paths: &[PathBuf]) -> Result<(Vec<LogFile>, Vec<Skipped>)> {
    let identity = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let named: HashSet<_> = paths.iter().map(|path| identity(path)).collect();
    let (mut logs, mut skipped, mut seen) = (Vec::new(), Vec::<Skipped>::new(), HashSet::new());
    for root in paths {
        let (mut has_log, mut hint) = (false, None);
        for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(plain)?;
            if entry.file_type().is_dir() {
                continue;
            }
            let (path, own) = (entry.path().to_owned(), identity(entry.path()));
            let why = if !named.contains(&own) {
                why_skipped(&path)
            } else if let Kind::Packed(format) = kind(&path) {
                bail!("{}: {}", path.display(), packed(format));
            } else {
                None
            };
            has_log |= why.is_none();
            if let Some(Why::MayBeALog(reason)) = &why {
                hint.get_or_insert_with(|| format!(". {} is skipped: {reason}", path.display()));
            }
            // A link's name may make a log of a file that its own name does not.
            match (seen.insert((own, why.is_none())), why) {
                (true, None) => logs.push(LogFile::open(path)?),
                (false, None) => skipped.push(Skipped { path, why: Why::GivenTwice }),
                (true, Some(why)) => skipped.push(Skipped { path, why }),
                (false, Some(_)) => {}
            }
        }
        if !has_log {
            bail!("{}: the folder has no .jsonl file{}", root.display(), hint.unwrap_or_default());
        }
    }
    Ok((logs, skipped))
}
