//! Which logs only repeat another. A copy would be a second witness to every block in it.

use std::collections::{HashMap, HashSet};

use miette::Result;
use sha2::{Digest, Sha256};

use super::lines::LogFile;

/// Of a log's lines so far, however they are spaced, encoded or compressed.
type Fingerprint = [u8; 32];

/// The index of a log's file, and the number of its first line.
type Start = (usize, u64);

pub struct Originals {
    starts: HashSet<Start>,
    /// For each file that has only copies, a file that has the first of them.
    copies: HashMap<usize, usize>,
}

/// Hands over the fingerprint after each line, and whether that line is its log's last.
fn scan(file: &LogFile, mut take: impl FnMut(u64, Fingerprint, bool)) -> Result<()> {
    let mut log: Option<(u64, Fingerprint)> = None;
    file.read(|line| {
        log.inspect(|&(start, print)| take(start, print, line.begins_a_log));
        let (start, earlier) = log.filter(|_| !line.begins_a_log).unwrap_or((line.number, [0; 32]));
        let print = Sha256::new().chain_update(earlier).chain_update(line.value.to_string());
        log = Some((start, print.finalize().into()));
        Ok(())
    })?;
    log.inspect(|&(start, print)| take(start, print, true));
    Ok(())
}

impl Originals {
    /// Of equal logs, the first is the original. A log with which a longer one begins is a copy
    /// too, taken while the node was still writing.
    pub fn among(files: &[LogFile]) -> Result<Self> {
        let (mut wholes, mut first_logs) = (HashMap::<Fingerprint, Start>::new(), HashMap::new());
        for (index, file) in files.iter().enumerate() {
            scan(file, |start, print, is_whole| {
                if is_whole {
                    wholes.entry(print).or_insert((index, start));
                    first_logs.entry(index).or_insert(print);
                }
            })?;
        }
        // A log may have grown since, and is compared only as far as it went then.
        let mut ends: HashMap<_, _> =
            wholes.iter().map(|(&print, &start)| (start, print)).collect();
        let mut continued_in = HashMap::new();
        for (index, file) in files.iter().enumerate().filter(|_| wholes.len() > 1) {
            scan(file, |start, print, _| match ends.get(&(index, start)) {
                Some(&end) if end == print => _ = ends.remove(&(index, start)),
                Some(_) if wholes.contains_key(&print) => {
                    _ = continued_in.entry(print).or_insert(index)
                }
                _ => {}
            })?;
        }
        let originals = wholes.iter().filter(|(print, _)| !continued_in.contains_key(*print));
        let starts: HashSet<_> = originals.map(|(_, &start)| start).collect();
        for (index, _) in &starts {
            first_logs.remove(index);
        }
        let holder = |print| continued_in.get(&print).copied().unwrap_or(wholes[&print].0);
        let copies = first_logs.into_iter().map(|(index, print)| (index, holder(print))).collect();
        Ok(Self { starts, copies })
    }

    pub fn has(&self, file: usize, first_line: u64) -> bool {
        self.starts.contains(&(file, first_line))
    }

    /// If the file has nothing of its own, one that it repeats.
    pub fn repeated_by(&self, file: usize) -> Option<usize> {
        self.copies.get(&file).copied()
    }
}
