//! Small tables as spreadsheets and people save them.

use std::ops::Range;

use super::BAD_LIST;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::limits;
use crate::text::Text;

/// A row that is neither empty nor a comment.
#[derive(Debug)]
pub(crate) struct Row {
    cells: Vec<String>,
    /// Its first line, in [`Text::string`].
    line: Range<usize>,
}

impl Row {
    /// Without surrounding space; empty where the row is shorter.
    pub(crate) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The cells that are not empty, with their columns.
    pub(crate) fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(String::as_str).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// The first column whose cell is one of `titles`, going by its letters up to any unit in
    /// brackets.
    pub(crate) fn column_titled(&self, titles: &[&str]) -> Option<usize> {
        let letters = |cell: &str| -> String {
            let title = cell.chars().take_while(|c| !['(', '['].contains(c));
            title
                .filter(char::is_ascii_alphabetic)
                .map(|letter| letter.to_ascii_lowercase())
                .collect()
        };
        self.filled()
            .find(|(_, cell)| titles.contains(&letters(cell).as_str()))
            .map(|(column, _)| column)
    }

    /// A mistake in this row, marking the cell of `column` if it can be found.
    pub(crate) fn fault(
        &self,
        text: &Text,
        column: usize,
        message: impl Into<String>,
    ) -> Diagnostic {
        let (line, mut found) = (&text.string[self.line.clone()], Some(0..0));
        for (_, cell) in self.filled().take_while(|(earlier, _)| *earlier <= column) {
            found = found
                .and_then(|last| line[last.end..].find(cell).map(|at| last.end + at))
                .map(|a| a..a + cell.len());
        }
        let span = found.filter(|_| !self.cell(column).is_empty()).unwrap_or(0..line.len());
        BAD_LIST
            .with(message)
            .at(text.locate(self.line.start + span.start..self.line.start + span.end))
    }
}

/// Decodes a list that the user named, refusing what is too large or not text.
pub(crate) fn open(path: &str, bytes: &[u8], log: &mut Diagnostics) -> Result<Text, Refused> {
    limits::TEXT.check(bytes.len(), log)?;
    let text = Text::decode(path, bytes);
    let help = match bytes {
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            "in the spreadsheet program, save it as CSV"
        }
        [b'M', b'D', b'L', b'X', ..] => "convert the MDX model to MDL text",
        _ if text.string.trim_end_matches('\0').contains('\0') => "save it as CSV text in UTF-8",
        _ => return Ok(text),
    };
    Err(log.refuse(BAD_LIST.with(format!("{path:?} is not a text file")).help(help)))
}

/// The rows of a table, cut at whichever of `separators` fills `columns` cells most often; the
/// first on a tie.
pub(crate) fn rows(
    text: &Text,
    separators: &[u8],
    columns: usize,
    log: &mut Diagnostics,
) -> Result<Vec<Row>, Refused> {
    let fit = |rows: &Vec<Row>| rows.iter().filter(|row| row.filled().count() >= columns).count();
    let readings = separators.iter().rev().map(|&separator| cut(text, separator));
    let mut rows = readings.max_by_key(fit).unwrap_or_default();
    limits::CLIPS.check(rows.len(), log)?;
    // A table need not begin in a spreadsheet's first column.
    let full = rows.iter().filter(|row| row.filled().count() >= columns);
    let margin = full.filter_map(|row| Some(row.filled().next()?.0)).min().unwrap_or(0);
    for row in rows.iter_mut().filter(|row| row.filled().all(|(column, _)| column >= margin)) {
        row.cells.drain(..margin);
    }
    Ok(rows)
}

/// With a decimal point or a decimal comma. `1,200` could be either that or a thousand, so it is
/// neither.
pub(super) fn number(cell: &str) -> Option<f64> {
    let ambiguous = cell.split_once(',').is_some_and(|(_, after)| after.len() == 3);
    cell.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite() && !ambiguous)
}

fn cut(text: &Text, separator: u8) -> Vec<Row> {
    // Old DOS tools end a file with Ctrl-Z, and some pad it with zeros.
    let body = text.string.trim_end_matches(['\x1A', '\0']);
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(body.as_bytes());
    let row = |record: csv::StringRecord| {
        // The reader's position lies before any empty lines that it skipped.
        let rest = body.get(record.position()?.byte() as usize..)?.trim_start_matches(['\r', '\n']);
        let line = text.line_around(body.len() - rest.len());
        let row = Row {
            cells: record.iter().map(|cell| unquoted(cell.trim()).replace('\u{A0}', " ")).collect(),
            line,
        };
        let first = row.filled().next()?.1;
        // Excel announces its separator, and a table pasted from a chat keeps its fence.
        let is_hint =
            row.filled().count() == 1 && (first.starts_with("sep=") || first.starts_with("```"));
        (!first.starts_with('#') && !is_hint).then_some(row)
    };
    reader
        .into_records()
        .map_while(Result::ok)
        .filter_map(row)
        .take(limits::CLIPS.most + 1)
        .collect()
}

/// The CSV reader leaves the quotes on a cell that begins with a space, as in `a, "b"`.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inner| !inner.contains('"'))
        .unwrap_or(cell)
}
