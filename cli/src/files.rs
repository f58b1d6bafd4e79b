//! Users' files: read within a limit, and with errors that name the file, the place and the cause.

use std::{
    fmt::Display,
    fs::{self, File},
    io::Read,
    ops::Range,
    path::{Path, PathBuf},
};

use miette::{LabeledSpan, NamedSource, Report, Result, bail, miette};
use serde::de::DeserializeOwned;

/// The longest line that an error quotes.
const QUOTABLE: usize = 200;

pub fn read_bytes(path: &Path, limit_mib: u64) -> Result<Vec<u8>> {
    let (name, limit) = (path.display(), limit_mib << 20);
    let unreadable = |cause| miette!("{name}: cannot be read: {cause}");
    let file = File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    // A pipe has no length, so the reading is limited too.
    if file.metadata().map_err(unreadable)?.len() > limit
        || file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > limit
    {
        bail!("{name}: the file is too large; the limit is {limit_mib} MiB");
    }
    Ok(bytes)
}

/// Before a search, which may take hours.
pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path)
        .map_err(|cause| miette!("{}: cannot be a folder: {cause}", path.display()))
}

/// The same for a file. It is left as it was.
pub fn require_writable(path: &Path) -> Result<()> {
    let old = fs::metadata(path).ok();
    // Opening a pipe would end its reader's input.
    if old.as_ref().is_some_and(|old| !old.is_file() && !old.is_dir()) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), make_folder)?;
    let opened = File::options().append(true).create(true).open(path);
    let undone =
        opened.and_then(|_| match fs::symlink_metadata(path)?.is_file() && old.is_none() {
            true => fs::remove_file(path),
            false => Ok(()),
        });
    undone.map_err(|cause| miette!("{}: cannot be written: {cause}", path.display()))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| fs::write(path, contents));
    written.map_err(|cause| miette!("{}: cannot be written: {cause}", path.display()))
}

pub struct TextFile {
    pub name: String,
    pub text: String,
}

impl TextFile {
    pub fn read_maybe_empty(path: &Path, limit_mib: u64) -> Result<Self> {
        let text = encoding_rs::UTF_8.decode(&read_bytes(path, limit_mib)?).0.into_owned();
        if quorate_shell::Secrets::are_in(&text) {
            bail!("{}: this is a secret key's file", path.display());
        }
        Ok(Self { name: path.display().to_string(), text })
    }

    pub fn read(path: &Path, limit_mib: u64) -> Result<Self> {
        let file = Self::read_maybe_empty(path, limit_mib)?;
        if file.text.trim().is_empty() {
            return Err(file.error("the file is empty"));
        }
        Ok(file)
    }

    pub fn read_all(paths: &[PathBuf], limit_mib: u64) -> Result<Vec<Self>> {
        paths.iter().map(|path| Self::read(path, limit_mib)).collect()
    }

    pub fn error(&self, cause: impl Display) -> Report {
        miette!("{}: {cause}", self.name)
    }

    /// An error about these bytes of the text.
    pub fn error_at(&self, span: Range<usize>, cause: impl Display) -> Report {
        let start = self.text.floor_char_boundary(span.start);
        let before = &self.text[..start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let (line, column) =
            (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1);
        let message =
            format!("{}:{line}:{column}: {cause:.400}", self.name, cause = cause.to_string());
        let mut nearby = self.text.lines().skip(line.saturating_sub(2)).take(3);
        if nearby.any(|line| {
            line.len() > QUOTABLE || line.contains(|c: char| c.is_control() && c != '\t')
        }) {
            return miette!("{message}");
        }
        let line_end =
            self.text[start..].find('\n').map_or(self.text.len(), |length| start + length);
        let label = LabeledSpan::underline(
            start..self.text.floor_char_boundary(span.end.clamp(start, line_end)),
        );
        miette!(labels = vec![label], "{message}")
            .with_source_code(NamedSource::new(&self.name, self.text.clone()))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let mut reader = serde_json::Deserializer::from_str(&self.text);
        let value = serde_path_to_error::deserialize(&mut reader)
            .map_err(|error| self.json_error(error.inner(), &error.path().to_string()))?;
        reader.end().map_err(|error| self.json_error(&error, "."))?;
        Ok(value)
    }

    /// Reads a stored format, and says so if the file is of another version.
    pub fn versioned_json<T: DeserializeOwned>(&self, format: &str, newest: u32) -> Result<T> {
        #[derive(serde::Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Versioned {
            version: Option<u32>,
        }
        match self.json::<Versioned>()?.version {
            Some(found) if (1..=newest).contains(&found) => self.json(),
            Some(found) => {
                let known = if newest == 1 {
                    "version 1".into()
                } else {
                    format!("versions 1 to {newest}")
                };
                Err(self.error(format!("{format} of version {found}; this release reads {known}")))
            }
            None => Err(self.error(format!("not {format}: it has no `version`"))),
        }
    }

    /// For text that does not parse as TOML.
    pub fn toml_error(&self, error: &toml::de::Error) -> Report {
        let span = error.span().unwrap_or_default();
        let at_end = span.end >= self.text.trim_end().len() && !self.text.ends_with('\n');
        let otherwise = if at_end { "; is the file truncated?" } else { "" };
        let hint = self.stray_text(span.start).unwrap_or_else(|| otherwise.into());
        self.error_at(span, format!("not valid TOML: {}{hint}", error.message()))
    }

    /// What pasting leaves on the line of a syntax error, and a parser's message does not name.
    fn stray_text(&self, offset: usize) -> Option<String> {
        let (before, rest) = self.text.split_at(self.text.floor_char_boundary(offset));
        let line =
            self.text[before.rfind('\n').map_or(0, |newline| newline + 1)..].lines().next()?;
        let is_invisible =
            |c: &char| !c.is_ascii() && (c.is_whitespace() || "\u{200b}\u{feff}".contains(*c));
        if let Some(found) = line.chars().find(is_invisible) {
            return Some(format!("; the line has the invisible character U+{:04X}", found as u32));
        }
        let is_comment = |text: &str| text.starts_with("//") || text.starts_with("/*");
        let named = [
            (line.contains(['“', '”', '‘', '’']), "the line has curly quotes"),
            (line.trim_start().starts_with("```"), "remove the Markdown fence"),
            ([rest, line.trim_start()].into_iter().any(is_comment), "remove the comment"),
            (rest.starts_with("NaN") || rest.starts_with("Infinity"), "a number must be finite"),
        ];
        named.into_iter().find(|(found, _)| *found).map(|(_, cause)| format!("; {cause}"))
    }

    fn json_error(&self, error: &serde_json::Error, path: &str) -> Report {
        let earlier_lines = self.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = earlier_lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
        let cause = match path {
            _ if error.is_eof() => format!("the file ends too early ({cause}); is it truncated?"),
            _ if error.is_syntax() => {
                format!("not valid JSON: {cause}{}", self.stray_text(offset).unwrap_or_default())
            }
            "." => cause.into(),
            _ => format!("{path}: {cause}"),
        };
        self.error_at(offset..offset + 1, cause)
    }
}
