//! The two output streams, and how text is laid out on them.

use std::io::Write;

use clap::builder::styling::{AnsiColor, Style};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Prints a result on standard output. A reader that has seen enough and closed the pipe is no
/// failure.
pub(crate) fn print(text: &str) {
    if let Err(error) = writeln!(anstream::stdout().lock(), "{}", text.trim_end())
        && error.kind() != std::io::ErrorKind::BrokenPipe
    {
        say(&format!("{BAD}error{BAD:#}: the result cannot be printed: {error}"));
        std::process::exit(crate::REFUSED.into());
    }
}

/// Tells the user something on standard error.
pub(crate) fn say(text: &str) {
    _ = writeln!(anstream::stderr().lock(), "{}", text.trim_end());
}

/// A name from a file, with anything that would steer the terminal replaced.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Rows with their columns lined up, each indented and on a line of its own.
pub(crate) fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    const WIDEST: usize = 48;
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let width =
        |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(WIDEST)).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("  {:width$}", printable(cell)))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// `1 key`, `2 keys`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
