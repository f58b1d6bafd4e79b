//! The JSON lines of a file, which may be gzipped, or a pipe.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Write},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use miette::{Result, bail, miette};
use serde_json::Value;
use tempfile::NamedTempFile;

/// Twice the longest frame in hex.
const LINE_LIMIT_MIB: usize = 256;
const PARSED_LIMIT_MIB: usize = 1024;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// What a file holds once any gzip is undone, and whether there was any.
pub fn unpacked<'a>(mut file: impl Read + 'a) -> io::Result<(Box<dyn Read + 'a>, bool)> {
    let mut magic = Vec::new();
    (&mut file).take(GZIP.len() as u64).read_to_end(&mut magic)?;
    let is_gzip = !magic.is_empty() && GZIP.starts_with(&magic);
    let whole = Cursor::new(magic).chain(file);
    Ok((if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) }, is_gzip))
}

pub struct Line {
    pub number: u64,
    pub value: Value,
    /// Logs may be joined into one file, so this is not only the first line.
    pub begins_a_log: bool,
}

/// A file that can be read several times.
pub struct LogFile {
    pub path: PathBuf,
    /// What a pipe held.
    saved: Option<NamedTempFile>,
}

/// Writes what it reads.
struct Tee<'a>(File, &'a File);

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.write_all(&buffer[..length])?;
        Ok(length)
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> miette::Report {
    move |cause| miette!("{}: cannot be read: {cause}", path.display())
}

impl LogFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        let file = File::open(&path).map_err(unreadable(&path))?;
        let metadata = file.metadata().map_err(unreadable(&path))?;
        if metadata.is_file() {
            let is_named_gzip = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("gz"));
            if is_named_gzip && metadata.len() == 0 {
                bail!("{}: the gzip is truncated: the file is empty", path.display());
            }
            return Ok(Self { path, saved: None });
        }
        let saved = NamedTempFile::new().map_err(unreadable(&path))?;
        read(&path, Tee(file, saved.as_file()), |_| Ok(()))?;
        Ok(Self { path, saved: Some(saved) })
    }

    /// Hands over each line that is not blank. Returns whether the file ends within a line.
    pub fn read(&self, take: impl FnMut(Line) -> Result<(), String>) -> Result<bool> {
        let stored = self.saved.as_ref().map_or(self.path.as_path(), NamedTempFile::path);
        read(&self.path, File::open(stored).map_err(unreadable(&self.path))?, take)
    }
}

/// An estimate from above. A few kilobytes of gzip can hold a line that parses to gigabytes.
fn parsed_size(line: &[u8]) -> usize {
    let cost = |byte: &u8| match byte {
        b'{' => 640,
        b'[' => 128,
        b',' => 32,
        _ => 0,
    };
    line.iter().map(cost).sum()
}

fn read(
    path: &Path,
    file: impl Read,
    mut take: impl FnMut(Line) -> Result<(), String>,
) -> Result<bool> {
    let name = path.display();
    let (bytes, is_gzip) = unpacked(file).map_err(unreadable(path))?;
    let fault = if is_gzip { "the gzip is truncated or damaged" } else { "cannot be read" };
    let mut reader = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes));
    let (mut line, mut has_begun) = (Vec::new(), false);
    for number in 1_u64.. {
        line.clear();
        let length = (&mut reader)
            .take((LINE_LIMIT_MIB << 20) as u64)
            .read_until(b'\n', &mut line)
            .map_err(|cause| miette!("{name}: {fault}: {cause}"))?;
        if length == 0 {
            break;
        } else if length == LINE_LIMIT_MIB << 20 {
            bail!("{name}:{number}: the line is too long; the limit is {LINE_LIMIT_MIB} MiB");
        } else if line.trim_ascii().is_empty() {
            continue;
        } else if parsed_size(&line) > PARSED_LIMIT_MIB << 20 {
            bail!("{name}:{number}: the line has too many values to fit in {PARSED_LIMIT_MIB} MiB");
        }
        let taken = match serde_json::from_slice::<Value>(&line) {
            // A node may be killed in the middle of a write.
            Err(cause) if cause.is_eof() && !line.ends_with(b"\n") => return Ok(true),
            Err(cause) => Err(format!("not one JSON value on one line: {cause}")),
            Ok(value) => {
                let has = |key| value.get(key).is_some();
                let begins_a_log = !has_begun || has("version") && has("network") && !has("type");
                has_begun = true;
                take(Line { number, value, begins_a_log })
            }
        };
        taken.map_err(|cause| miette!("{name}:{number}: {cause:.400}"))?;
    }
    Ok(false)
}
