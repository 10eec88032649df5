//! Reads a list of named frame ranges.

use serde_json::Value;

use super::sheet::{self, Row};
use super::{BAD_LIST, mdl};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::scene::{ClipRange, Timeline};
use crate::text::Text;

const EXAMPLE: &str = "write one clip a line, as its name, first frame and last frame: Stand,10,40";

/// Each column's key, then what else a header may call it. This is also their order without a
/// header.
const COLUMNS: [&[&str]; 7] = [
    &["name", "clip", "clipname", "animation", "animationname", "sequence", "action", "take"],
    &["start", "startframe", "framestart", "first", "firstframe", "from", "begin"],
    &["end", "endframe", "frameend", "last", "lastframe", "to", "stop"],
    &["looping", "loop", "loops"],
    &["frequency"],
    &["move_speed", "movespeed"],
    &["rarity"],
];

/// Whether a length counts its last frame differs from tool to tool, so it cannot stand in for an
/// end.
const LENGTHS: &[&str] = &["length", "duration", "frames", "framecount", "count"];

/// Where each of [`COLUMNS`] is in a row.
type Places = [Option<usize>; COLUMNS.len()];

/// Reads CSV, a Warcraft III MDL, or the JSON of a timeline. `fps` is the rate that CSV counts in.
pub(super) fn read(
    path: &str,
    bytes: &[u8],
    fps: f64,
    log: &mut Diagnostics,
) -> Result<Timeline, Refused> {
    let text = sheet::open(path, bytes, log)?;
    let timeline = match mdl::sequences(&text, fps, log)? {
        Some(clips) => Timeline { fps, clips },
        None if text.string.trim_start().starts_with('{') => serde_json::from_str(&text.string)
            .map_err(|error| {
                log.refuse(
                    BAD_LIST.with(format!("{path:?} is not the JSON of a timeline: {error}")),
                )
            })?,
        None => Timeline { fps, clips: table(&text, fps, log)? },
    };
    if timeline.clips.is_empty() {
        return Err(log.refuse(BAD_LIST.with(format!("{path:?} lists no ranges")).help(EXAMPLE)));
    }
    Ok(timeline)
}

fn table(text: &Text, fps: f64, log: &mut Diagnostics) -> Result<Vec<ClipRange>, Refused> {
    let rows = sheet::rows(text, b"\t;,", 3, log)?;
    let in_order: Places = std::array::from_fn(Some);
    let has_frames =
        |row: &Row| row.filled().filter(|(_, cell)| number(cell).is_some()).count() >= 2;
    let above = &rows[..rows.iter().position(has_frames).unwrap_or(rows.len())];
    let header = above
        .iter()
        .enumerate()
        .find_map(|(index, row)| Some((index, places_in(row, rows.get(above.len()))?)));
    let mut frames_per_unit = [1.0; 2];
    let (body, places) = match header {
        Some((index, places)) => {
            for (column, title) in
                rows[index].filled().filter(|(column, _)| !places.contains(&Some(*column)))
            {
                let message = format!("the column {title:?} is ignored");
                log.push(rows[index].fault(text, column, message).severity(Severity::Note));
            }
            let is_units =
                |row: &&Row| row.cell(places[0].unwrap_or(0)).is_empty() && !has_frames(row);
            let units = rows.get(index + 1).filter(is_units);
            for (factor, &column) in frames_per_unit.iter_mut().zip(places[1..].iter().flatten()) {
                *factor = frames_in_unit(text, &rows[index], units, column, fps)
                    .map_err(|fault| log.refuse(*fault))?;
            }
            (&rows[index + 1 + units.iter().len()..], places)
        }
        None => {
            if let Some((row, column)) = above.iter().find_map(|row| {
                Some((row, row.column_titled(COLUMNS[1]).and(row.column_titled(LENGTHS))?))
            }) {
                let problem = row.fault(
                    text,
                    column,
                    "the list gives lengths, but needs each range's last frame",
                );
                return Err(log.refuse(problem.help("add a column called end")));
            }
            // A title, or a header in another language. A row with a frame in it is a range gone
            // wrong.
            let is_title = |row: &&Row| {
                (1..=2).all(|column| !row.cell(column).starts_with(|c: char| c.is_ascii_digit()))
            };
            let titles = above.iter().take_while(is_title).count();
            let note = |row: &Row| {
                row.fault(text, 0, "this row has no frames, so it is taken for a heading")
            };
            log.extend(rows[..titles].iter().map(|row| note(row).severity(Severity::Note)));
            (&rows[titles..], in_order)
        }
    };
    if let Some(total) = body.last().filter(|row| row.column_titled(&["total", "sum"]).is_some()) {
        let doubt = total.fault(text, 0, "this row looks like a sum, but is read as a clip");
        log.push(doubt.severity(Severity::Warning).help("delete it, or start it with #"));
    }
    let mut faults = Vec::new();
    let in_frames = |range: ClipRange| ClipRange {
        start: range.start * frames_per_unit[0],
        end: range.end * frames_per_unit[1],
        ..range
    };
    let ranges =
        body.iter().map(|row| range(text, row, &places, &mut faults)).map(in_frames).collect();
    log.refuse_all(faults)?;
    Ok(ranges)
}

/// The columns that a header names; `None` for any other row. A name of unknown title is the
/// `first` range's first text.
fn places_in(row: &Row, first: Option<&Row>) -> Option<Places> {
    let mut places = COLUMNS.map(|titles| row.column_titled(titles));
    let is_free = |column: &usize| !places.contains(&Some(*column));
    let texts = first.into_iter().flat_map(Row::filled).filter(|(_, cell)| number(cell).is_none());
    places[0] = places[0].or_else(|| texts.map(|(column, _)| column).chain(0..).find(is_free));
    (places[1].is_some() && places[2].is_some()).then_some(places)
}

/// By the unit in brackets after a column's title, or in the row of `units` below it.
fn frames_in_unit(
    text: &Text,
    header: &Row,
    units: Option<&Row>,
    column: usize,
    fps: f64,
) -> Result<f64, Box<Diagnostic>> {
    let in_title = header.cell(column).split_once(['(', '[']).map(|(_, unit)| (header, unit));
    let Some((row, unit)) = in_title.or(units.map(|row| (row, row.cell(column)))) else {
        return Ok(1.0);
    };
    match unit.trim_matches(['(', ')', '[', ']', ' ', '.']).to_lowercase().as_str() {
        "" | "f" | "fr" | "frame" | "frames" | "incl" | "inclusive" => Ok(1.0),
        "s" | "sec" | "secs" | "second" | "seconds" => Ok(fps),
        "ms" | "msec" | "millisecond" | "milliseconds" => Ok(fps / 1000.0),
        other => Err(row
            .fault(text, column, format!("{other:?} is no unit of time"))
            .help("write frames, s or ms")
            .into()),
    }
}

fn range(text: &Text, row: &Row, places: &Places, faults: &mut Vec<Diagnostic>) -> ClipRange {
    let mut range = ClipRange::default();
    for (titles, column) in
        COLUMNS.iter().zip(places).filter_map(|(titles, place)| Some((titles, (*place)?)))
    {
        let (key, cell) = (titles[0], row.cell(column));
        let verdict = match key {
            "name" | "start" | "end" if cell.is_empty() => {
                faults
                    .push(row.fault(text, column, format!("this row has no {key}")).help(EXAMPLE));
                break;
            }
            _ if cell.is_empty() => Ok(()),
            "name" if cell.contains(['\r', '\n']) => Err("on one line; is a quote left open?"),
            "name" => {
                range.name = cell.to_owned();
                Ok(())
            }
            "start" => number(cell).map(|frame| range.start = frame).ok_or("a frame number"),
            "end" => number(cell).map(|frame| range.end = frame).ok_or("a frame number"),
            _ => property(key, cell).map(|value| _ = range.extras.insert(key.into(), value)),
        };
        if let Err(expected) = verdict {
            let shown: String = cell.chars().take(40).collect();
            faults.push(row.fault(
                text,
                column,
                format!("the {key} is {shown:?}, but must be {expected}"),
            ));
        }
    }
    range
}

fn property(key: &str, cell: &str) -> Result<Value, &'static str> {
    // Spreadsheets write true and false in their own language.
    const TRUE: [&str; 10] =
        ["true", "yes", "y", "1", "x", "wahr", "vrai", "verdadero", "vero", "истина"];
    const FALSE: [&str; 8] = ["false", "no", "n", "0", "falsch", "faux", "falso", "ложь"];
    let word = cell.to_lowercase();
    match key {
        "looping" if TRUE.contains(&word.as_str()) => Ok(true.into()),
        "looping" if FALSE.contains(&word.as_str()) => Ok(false.into()),
        "looping" => Err("true or false"),
        "frequency" => {
            let whole =
                number(cell).filter(|&weight| weight >= 0.0 && f64::from(weight as i32) == weight);
            whole.map(|weight| (weight as i32).into()).ok_or("a whole number from 0")
        }
        _ => number(cell).map(Value::from).ok_or("a number"),
    }
}

/// With a decimal point or a decimal comma. `1,200` could be either that or a thousand, so it is
/// neither.
fn number(cell: &str) -> Option<f64> {
    let ambiguous = cell.split_once(',').is_some_and(|(_, after)| after.len() == 3);
    cell.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite() && !ambiguous)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(list: &str) -> Result<Value, Vec<String>> {
        let mut log = Diagnostics::default();
        let timeline = read("r.csv", list.as_bytes(), 30.0, &mut log);
        let placed = |d: Diagnostic| {
            d.location
                .map_or(d.message.clone(), |at| format!("{}:{} {}", at.line, at.column, d.message))
        };
        timeline
            .map(|timeline| json!(timeline.clips))
            .map_err(|_| log.into_iter().map(placed).collect())
    }

    #[test]
    fn every_way_to_save_a_list_reads_alike() {
        let expected = json!([
            {"name": "Stand", "start": 10.0, "end": 40.0, "looping": true, "move_speed": 2.5},
            {"name": "Attack, 01", "start": 50.0, "end": 65.0},
        ]);
        for list in [
            "Stand,10,40,true,,2.5\n\"Attack, 01\",50,65",
            "\u{FEFF}sep=;\r\nMarine, take 2;;\r\n;;\r\nName;Start;End;Looping;Move \
             speed\r\n\"Stand\";10;40;WAHR;2,5\r\nAttack, 01;50;65;;\r\n;;\r\n",
            "# it's \"new\r\rLast frame\tFirst \
             frame\tClip\tmove_speed\tNotes\tLoop\r40\t10\tStand\t2.5\tok\tyes\r65\t50\tAttack, \
             01\x1A",
            "```\nname,start (f),end (f),loop,move \
             speed\n,frame,frame\nStand,10,40,1,2.5\n\"Attack,\u{A0}01\",50,65\n```",
            ";Nom;Début;Fin\n; \"Stand\" ; 10 ; 40 ; 1 ; ; 2.50\n;Attack, 01;50.0;65\n",
            &json!({"fps": 30, "clips": expected}).to_string(),
        ] {
            assert_eq!(parse(list), Ok(expected.clone()), "{list:?}");
        }
    }

    #[test]
    fn a_header_says_which_column_is_the_name_and_what_the_numbers_count() {
        for list in [
            "Name,Start (s),End (s)\nWalk,1,2.5",
            "Name;Start [ms];End [ms]\nWalk;1000;2500",
            "name,start,end\n,seconds,ms\nWalk,1,2500",
            "ID,Clip Title,Start,End\n1,Walk,30,75",
        ] {
            assert_eq!(
                parse(list),
                Ok(json!([{"name": "Walk", "start": 30.0, "end": 75.0}])),
                "{list:?}"
            );
        }
        assert_eq!(
            parse("Name,Start (ticks),End\nWalk,1,2").unwrap_err(),
            ["1:6 \"ticks\" is no unit of time"]
        );
        assert!(
            parse("Name,Start,Length\nWalk,30,45").unwrap_err()[0]
                .starts_with("1:12 the list gives lengths")
        );
    }

    #[test]
    fn every_mistake_is_reported_with_its_place() {
        let expected = [
            "1:9 the end is \"4O\", but must be a frame number",
            "3:1 this row has no end",
            "4:9 the looping is \"maybe\", but must be true or false",
            "4:15 the frequency is \"-1\", but must be a whole number from 0",
            "5:5 the start is \"nan\", but must be a frame number",
        ];
        assert_eq!(
            parse("Walk,10,4O\r\n\r\nRun,50\r\nFly,1,2,maybe,-1\r\nHit,nan,2").unwrap_err(),
            expected
        );
        assert_eq!(parse("name,start,end\n").unwrap_err(), ["\"r.csv\" lists no ranges"]);
    }
}
