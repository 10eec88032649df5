//! Finds the columns of a range list, and the unit that its numbers count in.

use super::table::{Row, number};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::text::Text;

/// Each column's key, then what else a header may call it. This is also their order without a
/// header.
const TITLES: [&[&str]; 7] = [
    &["name", "clip", "clipname", "animation", "animationname", "sequence", "action", "take"],
    &["start", "first", "from", "begin", "in"],
    &["end", "last", "to", "stop", "out"],
    &["looping", "loop", "loops"],
    &["frequency"],
    &["move_speed", "movespeed"],
    &["rarity"],
];
const NAME: usize = 0;
const START: usize = 1;
const END: usize = 2;

/// Whether a length counts its last frame differs from tool to tool, so it cannot stand in for an
/// end.
const LENGTHS: &[&str] = &["length", "duration", "frames", "framecount", "count"];
/// Words in the title of a start or an end that say neither which it is nor what it counts.
const FILLERS: [&str; 8] = ["time", "at", "in", "t", "no", "number", "incl", "inclusive"];

/// What the numbers of a column count.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Frames,
    Seconds,
    Milliseconds,
}

impl Unit {
    fn named(word: &str) -> Option<Self> {
        match word {
            "f" | "fr" | "frame" | "кадр" | "кадры" => Some(Self::Frames),
            "s" | "sec" | "secs" | "second" | "seconds" | "sek" | "sekunden" | "secondes"
            | "segundos" | "с" | "сек" => Some(Self::Seconds),
            "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" | "мс" => {
                Some(Self::Milliseconds)
            }
            _ => None,
        }
    }

    fn frames(self, fps: f64) -> f64 {
        match self {
            Self::Frames => 1.0,
            Self::Seconds => fps,
            Self::Milliseconds => fps / 1000.0,
        }
    }
}

/// Where each of [`TITLES`] is in a row.
type Places = [Option<usize>; TITLES.len()];

/// How to read the rows of a range list.
pub(super) struct Columns {
    places: Places,
    /// The frames in one unit of the start, and in one of the end.
    pub(super) frames_per_unit: [f64; 2],
    /// How many rows come before the first range.
    pub(super) rows_above: usize,
}

impl Columns {
    pub(super) fn of(
        text: &Text,
        rows: &[Row],
        fps: f64,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let above = &rows[..rows.iter().position(has_frames).unwrap_or(rows.len())];
        let first_range = rows.get(above.len());
        let header = |(index, row)| Some((index, places_in(row, first_range)?));
        let Some((index, places)) = above.iter().enumerate().find_map(header) else {
            return Self::in_order(text, above, fps, log);
        };
        let header = &rows[index];
        for (column, title) in header.filled().filter(|(at, _)| !places.contains(&Some(*at))) {
            let message = format!("the column {title:?} is ignored");
            log.push(header.fault(text, column, message).severity(Severity::Note));
        }
        let is_units =
            |row: &&Row| row.cell(places[NAME].unwrap_or(0)).is_empty() && !has_frames(row);
        let row_of_units = rows.get(index + 1).filter(is_units);
        let times = [START, END].map(|key| places[key].unwrap_or(key));
        let [start, end] = times.map(|column| stated_unit(text, header, row_of_units, column));
        let mut units = [None; 2];
        for (unit, stated) in units.iter_mut().zip([start, end]) {
            *unit = stated.map_err(|fault| log.refuse(*fault))?;
        }
        if units == [None; 2] && words(header.cell(times[0])).iter().any(|word| word == "time") {
            let doubt =
                header.fault(text, times[0], "these times have no unit, and count as seconds");
            log.push(
                doubt.severity(Severity::Warning).help("add (s), (ms) or (frames) to the title"),
            );
            units[0] = Some(Unit::Seconds);
        }
        let rows_above = index + 1 + usize::from(row_of_units.is_some());
        Ok(Self { places, frames_per_unit: frames_per_unit(units, fps), rows_above })
    }

    /// For a list whose header, if it has one, is in words that we do not know.
    fn in_order(
        text: &Text,
        above: &[Row],
        fps: f64,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        for row in above.iter().filter(|row| time_column(row, TITLES[START]).is_some()) {
            if let Some(column) = row.column_titled(LENGTHS) {
                let message = "the list gives lengths, but needs each range's last frame";
                let problem = row.fault(text, column, message);
                return Err(log.refuse(problem.help("add a column called end")));
            }
        }
        // A row with a frame in it is no heading, but a range gone wrong.
        let is_heading = |row: &&Row| {
            [START, END].iter().all(|&at| !row.cell(at).starts_with(|c: char| c.is_ascii_digit()))
        };
        let headings = &above[..above.iter().take_while(is_heading).count()];
        for row in headings {
            let note = row.fault(text, 0, "this row has no frames, so it is taken for a heading");
            log.push(note.severity(Severity::Note));
        }
        let units = [START, END].map(|column| unit_in(headings.last()?.cell(column)));
        Ok(Self {
            places: std::array::from_fn(Some),
            frames_per_unit: frames_per_unit(units, fps),
            rows_above: headings.len(),
        })
    }

    /// The key of each column that the list has, and its place.
    pub(super) fn keys(&self) -> impl Iterator<Item = (&'static str, usize)> {
        TITLES.iter().zip(self.places).filter_map(|(titles, place)| Some((titles[0], place?)))
    }
}

fn has_frames(row: &Row) -> bool {
    row.filled().filter(|(_, cell)| number(cell).is_some()).count() >= 2
}

/// A unit that is stated for only one of the two columns holds for both.
fn frames_per_unit([start, end]: [Option<Unit>; 2], fps: f64) -> [f64; 2] {
    [start.or(end), end.or(start)].map(|unit| unit.unwrap_or(Unit::Frames).frames(fps))
}

/// The columns that a header names; `None` for any other row. A name of unknown title is the
/// `first` range's first text.
fn places_in(row: &Row, first: Option<&Row>) -> Option<Places> {
    let mut places = TITLES.map(|titles| row.column_titled(titles));
    for key in [START, END] {
        places[key] = Some(time_column(row, TITLES[key])?);
    }
    let is_free = |column: &usize| !places.contains(&Some(*column));
    let texts = first.into_iter().flat_map(Row::filled).filter(|(_, cell)| number(cell).is_none());
    places[NAME] = places[NAME].or_else(|| texts.map(|(at, _)| at).chain(0..).find(is_free));
    Some(places)
}

/// The first column whose title is one of `titles`, with or without a unit and filler words.
fn time_column(row: &Row, titles: &[&str]) -> Option<usize> {
    let is_titled = |cell: &str| {
        let mut words = words(cell.split(['(', '[']).next().unwrap_or(cell));
        words.retain(|word| Unit::named(word).is_none());
        let mut telling = words.iter().filter(|word| !FILLERS.contains(&word.as_str()));
        // `In` is a title by itself, and a filler in `End in seconds`.
        let title = telling.next().or(words.iter().find(|word| *word == "in"));
        title.is_some_and(|title| titles.contains(&title.as_str())) && telling.next().is_none()
    };
    row.filled().find(|(_, cell)| is_titled(cell)).map(|(column, _)| column)
}

/// The unit in a column's title, or in the row of units below it.
fn stated_unit(
    text: &Text,
    header: &Row,
    row_of_units: Option<&Row>,
    column: usize,
) -> Result<Option<Unit>, Box<Diagnostic>> {
    let title = header.cell(column);
    let in_brackets = title.split_once(['(', '[']).map(|(_, unit)| (header, unit));
    let Some((row, stated)) = in_brackets.or(row_of_units.map(|row| (row, row.cell(column))))
    else {
        return Ok(unit_in(title));
    };
    let unknown = words(stated).into_iter().find(|word| !FILLERS.contains(&word.as_str()));
    match (unit_in(stated), unknown) {
        (None, Some(word)) => {
            let problem = row.fault(text, column, format!("{word:?} is no unit of time"));
            Err(problem.help("write frames, s or ms").into())
        }
        (unit, _) => Ok(unit.or_else(|| unit_in(title))),
    }
}

fn unit_in(title: &str) -> Option<Unit> {
    words(title).iter().find_map(|word| Unit::named(word))
}

/// The words of `Start time`, `start_time`, `StartTime` or `starttime`, in lower case.
fn words(title: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in title.chars() {
        if follows_lower_case && letter.is_uppercase() {
            spaced.push(' ');
        }
        follows_lower_case = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let spaced = spaced.replace("frames", "frame").replace("frame", " frame ");
    let spaced = spaced.replace("time", " time ");
    let words = spaced.split(|letter: char| !letter.is_alphabetic());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
