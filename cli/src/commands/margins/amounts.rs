//! A spreadsheet's column of numbers, in which a comma or a point may mark thousands or decimals.

/// The sum of any set of such numbers leaves room for the guards' arithmetic.
const MOST_DIGITS: usize = 32;
/// Apart from a comma or a point, these mark thousands.
const GROUP_MARKS: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'];

/// The digits before and after the decimal mark.
type Digits<'a> = (String, &'a str);

fn digits(text: &str, decimal_mark: char) -> Option<Digits<'_>> {
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((text, ""));
    let groups = whole.split(|c| GROUP_MARKS.contains(&c) || c == ',' || c == '.');
    let groups: Vec<_> = groups.collect();
    let is_grouped = match &groups[..] {
        // In India all groups but the last have two digits.
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => !whole.is_empty(),
    };
    let whole = groups.concat();
    (is_grouped && whole.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit()))
        .then(|| (whole, fraction.trim_end_matches('0')))
}

pub fn is_amount(text: &str) -> bool {
    digits(text, '.').or(digits(text, ',')).is_some()
}

/// The numbers, all shifted by the returned number of places so that they are whole. An error has
/// the place of the cell at fault.
pub fn read(cells: &[&str], has_commas_between: bool) -> Result<(Vec<u128>, u32), (usize, String)> {
    let fault = |place: usize, cause: &str| {
        (place, format!("the stake `{:.60}` {cause}", cells[place].escape_debug().to_string()))
    };
    let column = |mark| -> Result<Vec<_>, usize> {
        cells.iter().enumerate().map(|(place, cell)| digits(cell, mark).ok_or(place)).collect()
    };
    let numbers = match (column('.'), column(',')) {
        (Ok(one), Ok(other)) => {
            // A spreadsheet that puts commas between cells does not use them for decimals.
            let is_open = |&place: &usize| {
                one[place] != other[place] && !(has_commas_between && cells[place].contains(','))
            };
            if let Some(place) = (0..cells.len()).find(is_open) {
                let cause = "could have thousands or decimals; remove the marks of thousands, or \
                             show a fourth decimal place";
                return Err(fault(place, cause));
            }
            one
        }
        (Ok(only), Err(_)) | (Err(_), Ok(only)) => only,
        (Err(one), Err(other)) => {
            let place = one.max(other);
            return Err(match cells[place] {
                "" => (place, "the stake is missing".into()),
                cell if is_amount(cell) => {
                    fault(place, "has another decimal mark than those above")
                }
                cell if cell.to_lowercase().contains("e+") => {
                    fault(place, "may have been rounded; format the column to show every digit")
                }
                _ => fault(place, "is not a number of 0 or more, with no sign or unit"),
            });
        }
    };
    let decimals = numbers.iter().map(|(_, fraction)| fraction.len()).max().unwrap_or(0);
    let shifted = numbers.iter().enumerate().map(|(place, (whole, fraction))| {
        let all = format!("{whole}{fraction:0<decimals$}");
        let number = all.parse().ok().filter(|_| all.len() <= MOST_DIGITS);
        number.ok_or_else(|| fault(place, &format!("needs more than {MOST_DIGITS} digits")))
    });
    Ok((shifted.collect::<Result<_, _>>()?, decimals as u32))
}
