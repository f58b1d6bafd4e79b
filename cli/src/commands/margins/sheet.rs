//! A CSV of names and stakes, as a spreadsheet saves it.

use std::fmt::Display;

use miette::{Report, Result};

use super::amounts::{self, is_amount};
use crate::files::TextFile;

/// Words in a column's heading, the likeliest first.
const STAKE_WORDS: &[&str] = &["stake", "weight", "power", "tokens", "bonded", "amount", "balance"];
/// A share is the stake again, rounded.
const SHARE_WORDS: &[&str] = &["%", "percent", "share"];
const NAME_WORDS: &[&str] = &["name", "moniker", "validator", "node", "address", "key"];
const TOTAL_WORDS: &[&str] = &["total", "totals", "grand total", "sum", ""];

struct Row {
    line: usize,
    /// Without the empty ones at the end.
    cells: Vec<String>,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn error(&self, file: &TextFile, cause: impl Display) -> Report {
        file.error(format!("line {}: {cause}", self.line))
    }

    /// The columns whose headings have one of these words.
    fn headed(&self, words: &[&str]) -> Vec<usize> {
        let has = |column: &usize, word: &str| self.cell(*column).to_lowercase().contains(word);
        let with = |word| (0..self.cells.len()).filter(move |column| has(column, word));
        let mut columns = Vec::new();
        for column in words.iter().flat_map(|word| with(word)) {
            columns.extend((!columns.contains(&column)).then_some(column));
        }
        columns
    }

    fn is_header(&self) -> bool {
        self.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
            && !self.headed(STAKE_WORDS).is_empty()
            && !self.cells.iter().any(|cell| is_amount(cell))
    }
}

fn rows(text: &str, delimiter: u8) -> Vec<Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let (mut rows, mut line, mut counted) = (Vec::new(), 1, 0);
    for record in builder.from_reader(text.as_bytes()).into_records() {
        let record = record.expect("any text is a list of records of any length");
        // The reader puts a record's start before the line ends that it has skipped.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let mut cells: Vec<_> = record.iter().map(String::from).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        // Excel may begin a file by naming its delimiter.
        let is_data = cells.first().is_some_and(|first| line > 1 || !first.starts_with("sep="));
        rows.extend(is_data.then_some(Row { line, cells }));
    }
    rows
}

/// Where the names and the stakes are.
struct Columns {
    name: usize,
    stake: usize,
    width: usize,
}

impl Columns {
    fn of_header(header: &Row) -> Result<Self, String> {
        let mut stakes = header.headed(STAKE_WORDS);
        let shares = header.headed(SHARE_WORDS);
        if stakes.iter().any(|column| !shares.contains(column)) {
            stakes.retain(|column| !shares.contains(column));
        }
        let [stake] = stakes[..] else {
            let headings: Vec<_> = stakes.iter().map(|column| header.cell(*column)).collect();
            return Err(format!("each of {headings:?} could be the stake; keep one such column"));
        };
        let width = header.cells.len();
        let filled = (0..width).filter(|column| !header.cell(*column).is_empty());
        let mut names = header.headed(NAME_WORDS).into_iter().chain(filled);
        Ok(Self {
            name: names.find(|name| *name != stake).expect("it has two cells"),
            stake,
            width,
        })
    }

    fn without_header(first: &Row) -> Result<Self, String> {
        let filled = (0..first.cells.len()).filter(|column| !first.cell(*column).is_empty());
        match Vec::from_iter(filled)[..] {
            [name, stake] if is_amount(first.cell(stake)) => {
                Ok(Self { name, stake, width: stake + 1 })
            }
            [stake, name] if is_amount(first.cell(stake)) => {
                Ok(Self { name, stake, width: name + 1 })
            }
            _ => Err(format!(
                "expected a name and a stake, or a header with a column `stake`, not {:.200}",
                format!("{:?}", first.cells)
            )),
        }
    }
}

/// Each name with its stake, and the number of decimal places by which all stakes are shifted.
pub fn read(file: &TextFile) -> Result<(Vec<(String, u128)>, u32)> {
    if file.text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        return Err(file.error("the file is not UTF-8 text; save it as \"CSV UTF-8\""));
    }
    // A comma may be inside the numbers, so it is the delimiter only if nothing else does as well.
    let split = [b',', b'|', b'\t', b';'].map(|delimiter| (delimiter, rows(&file.text, delimiter)));
    let tabular = |rows: &[Row]| rows.iter().filter(|row| row.cells.len() > 1).count();
    let best = split.into_iter().max_by_key(|(_, rows)| tabular(rows));
    let (delimiter, rows) = best.expect("there are delimiters");
    // Only titles come before a header, so no stake is passed over.
    let mut titles = rows.iter().take_while(|row| !row.cells.iter().any(|cell| is_amount(cell)));
    let header = titles.by_ref().enumerate().filter(|(_, row)| row.is_header()).last();
    let (first, columns, rows) = match (header, rows.first()) {
        (Some((place, header)), _) => (header, Columns::of_header(header), &rows[place + 1..]),
        (None, Some(first)) => (first, Columns::without_header(first), &rows[..]),
        (None, None) => return Err(file.error("every cell is empty")),
    };
    let Columns { name, stake, width } = columns.map_err(|cause| first.error(file, cause))?;
    if let Some(row) = rows.iter().find(|row| row.cells.len() > width) {
        let (cells, delimiter) = (row.cells.len(), char::from(delimiter));
        let cause = format!("{cells} cells, not {width}; a cell with {delimiter:?} needs quotes");
        return Err(row.error(file, cause));
    }
    let cells: Vec<_> = rows.iter().map(|row| row.cell(stake)).collect();
    let (stakes, decimals) = amounts::read(&cells, delimiter == b',')
        .map_err(|(place, cause)| rows[place].error(file, cause))?;
    let mut validators: Vec<_> = rows.iter().map(|row| row.cell(name).into()).zip(stakes).collect();
    let is_total = |name: &str| TOTAL_WORDS.contains(&name.to_lowercase().trim_end_matches(':'));
    if let Some(place) = validators.iter().position(|one: &(String, u128)| is_total(&one.0)) {
        let (_, total) = validators.remove(place);
        if total != validators.iter().map(|one| one.1).sum::<u128>() {
            let cause = "this row names no validator, and is not the total of the other rows";
            return Err(rows[place].error(file, cause));
        }
    }
    Ok((validators, decimals))
}
