use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{self, File},
    io::Read,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use miette::{Report, Result, miette};
use quorate_core::{
    bytes::Hash,
    fast_sync::{Chunker, Params},
    spine::{Manifest, sha3},
};
use serde::Deserialize;
use serde_json::json;

use crate::{
    files::TextFile,
    output::{Exit, Printer, count},
};

const VERSION: u32 = 1;
const MANIFEST_LIMIT_MIB: u64 = 64;
const MAX_CHUNK_SIZE: i64 = 16 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The snapshot, or a folder with a file for each chunk, named by its hash in hex
    #[arg(value_name = "PATH")]
    snapshot: PathBuf,
    /// {"version": 1, "manifest": {"id": N, "file_hash": HEX, "chunk_hashes": [HEX], "height": N,
    /// "spine_height": N, "chain_type": 0, "expiry": N, "genesis": HEX}}
    #[arg(long, value_name = "MANIFEST.json")]
    manifest: PathBuf,
    /// Of every chunk but the last
    #[arg(long, value_name = "BYTES", default_value_t = Params::MAINNET.chunk_size)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_CHUNK_SIZE))]
    chunk_size: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ManifestFile {
    #[serde(rename = "version")]
    _version: u32,
    manifest: Manifest,
}

enum Source<'a> {
    File(&'a Path, File),
    /// A download may leave several files for one chunk, such as `HASH` and `HASH.part`.
    Folder(HashMap<Hash, Vec<PathBuf>>),
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Report {
    move |cause| miette!("{}: cannot be read: {cause}", path.display())
}

impl<'a> Source<'a> {
    /// In a folder, a name may have any case and extensions, and other files are left alone.
    fn open(path: &'a Path) -> Result<Self> {
        if !path.is_dir() {
            return Ok(Self::File(path, File::open(path).map_err(unreadable(path))?));
        }
        let mut chunks: HashMap<_, Vec<_>> = HashMap::new();
        for entry in fs::read_dir(path).map_err(unreadable(path))? {
            let chunk = entry.map_err(unreadable(path))?.path();
            let name = chunk.file_prefix().map(OsStr::as_encoded_bytes).unwrap_or_default();
            if let Ok(hash) = const_hex::decode_to_array(name)
                && !chunk.is_dir()
            {
                chunks.entry(Hash(hash)).or_default().push(chunk);
            }
        }
        // The plainest name comes last, so that it is the one described if none is right.
        chunks.values_mut().for_each(|paths| paths.sort_by(|one, other| other.cmp(one)));
        Ok(Self::Folder(chunks))
    }

    /// Reads the next chunk, and says whether it is there. Of a file that is too long to be a
    /// chunk, it reads one byte too many.
    fn read(&mut self, hash: Option<&Hash>, size: u64, into: &mut Vec<u8>) -> Result<bool> {
        into.clear();
        match self {
            Self::File(path, file) => {
                Ok(file.take(size).read_to_end(into).map_err(unreadable(path))? > 0)
            }
            Self::Folder(chunks) => {
                let Some(paths) = hash.and_then(|hash| chunks.get(hash)) else { return Ok(false) };
                for path in paths {
                    into.clear();
                    let read =
                        File::open(path).and_then(|file| file.take(size + 1).read_to_end(into));
                    read.map_err(unreadable(path))?;
                    if paths.len() == 1 || hash == Some(&sha3([&into[..]])) {
                        break;
                    }
                }
                Ok(true)
            }
        }
    }

    /// What a file's length says of why a chunk is bad, if anything.
    fn misfit(&self, size: u64, expected: usize) -> Option<String> {
        let Self::File(_, file) = self else { return None };
        let length = file.metadata().ok().filter(fs::Metadata::is_file)?.len();
        let chunks = length.div_ceil(size);
        (chunks != expected as u64).then(|| {
            format!(
                "; at a --chunk-size of {size}, the file's {} make {}, and the manifest lists {expected}",
                count(length, "byte"),
                count(chunks, "chunk")
            )
        })
    }
}

/// Why a chunk of this length is not the listed one.
fn defect(length: u64, size: u64, is_last: bool) -> String {
    if length > size {
        format!("is longer than the --chunk-size of {size}")
    } else if length < size && !is_last {
        format!("has {}, and the --chunk-size is {size}", count(length, "byte"))
    } else if is_last {
        format!(
            "does not have that hash: its {} are changed, too few or too many",
            count(length, "byte")
        )
    } else {
        "does not have that hash".into()
    }
}

enum Finding {
    Valid { bytes: u64 },
    Invalid { reason: &'static str, chunk: Option<usize>, why: String },
}

/// Holds one chunk at a time, and stops at the first that is bad.
fn examine(source: &mut Source, manifest: &Manifest, chunk_size: u32) -> Result<Finding> {
    let of_whole =
        |reason, why: &str| Ok(Finding::Invalid { reason, chunk: None, why: why.into() });
    if manifest.id != manifest.derived_id() {
        return of_whole(
            "wrong_id",
            &format!("the manifest's content gives it the id {}", manifest.derived_id()),
        );
    }
    let (size, expected) = (u64::from(chunk_size), &manifest.chunk_hashes);
    let misfit = source.misfit(size, expected.len()).unwrap_or_default();
    let of_chunk = |reason, index: usize, what: &str| {
        let (hash, offset) = (expected[index], index as u64 * size);
        Ok(Finding::Invalid {
            reason,
            chunk: Some(index),
            why: format!("chunk {index} (from 0; {hash}, at byte {offset}) {what}{misfit}"),
        })
    };
    let bad_chunk = |index, length: usize| {
        of_chunk("bad_chunk", index, &defect(length as u64, size, index + 1 == expected.len()))
    };
    let mut chunker =
        Chunker::new(NonZeroUsize::new(chunk_size as usize).expect("the flag is at least 1"));
    let (mut chunk, mut bytes) = (Vec::with_capacity(chunk_size as usize + 1), 0);
    for (index, hash) in expected.iter().enumerate() {
        let is_there = source.read(Some(hash), size, &mut chunk)?;
        chunker.update(&chunk);
        bytes += chunk.len() as u64;
        let is_short_end = index + 1 == expected.len() && (chunk.len() as u64) < size;
        if !is_there {
            return of_chunk("missing_chunk", index, "is missing");
        } else if chunk.len() as u64 > size
            || !is_short_end && chunker.chunk_hashes().get(index) != Some(hash)
        {
            return bad_chunk(index, chunk.len());
        }
    }
    let digests = chunker.finish();
    if digests.chunk_hashes != *expected {
        bad_chunk(expected.len() - 1, chunk.len())
    } else if source.read(None, 1, &mut chunk)? {
        of_whole("too_long", "the file goes on after the manifest's last chunk")
    } else if digests.file_hash != manifest.file_hash {
        of_whole(
            "wrong_file_hash",
            &format!("every chunk is right, but the file's hash is {}", digests.file_hash),
        )
    } else {
        Ok(Finding::Valid { bytes })
    }
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let file = TextFile::read(&arguments.manifest, MANIFEST_LIMIT_MIB)?;
    let ManifestFile { manifest, .. } = file.versioned_json("a manifest", VERSION)?;
    if manifest.chunk_hashes.is_empty() {
        return Err(
            file.error("manifest.chunk_hashes: the list is empty, so there is nothing to check")
        );
    }
    match examine(&mut Source::open(&arguments.snapshot)?, &manifest, arguments.chunk_size)? {
        Finding::Invalid { reason, chunk, why } => {
            printer.line(format!("invalid: {why}"));
            printer.document(
                json!({"verdict": "invalid", "reason": reason, "chunk": chunk, "message": why}),
            );
            Ok(Exit::Violated)
        }
        Finding::Valid { bytes } => {
            let (Manifest { height, file_hash, .. }, chunks) =
                (&manifest, manifest.chunk_hashes.len());
            printer.line(format!("snapshot of height {height}, {file_hash}"));
            printer.line(format!("valid: {} in {}", count(bytes, "byte"), count(chunks, "chunk")));
            printer.document(json!({
                "verdict": "valid", "height": height, "file_hash": file_hash,
                "bytes": bytes, "chunks": chunks,
            }));
            Ok(Exit::Holds)
        }
    }
}
