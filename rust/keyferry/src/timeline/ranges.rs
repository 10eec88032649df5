//! Reads a list of named frame ranges.

use serde_json::Value;

use super::columns::Columns;
use super::table::{self, Row, number};
use super::{BAD_LIST, mdl};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::scene::{ClipRange, Timeline};
use crate::text::Text;

const EXAMPLE: &str = "write one clip a line, as its name, first frame and last frame: Stand,10,40";

/// Reads CSV, a Warcraft III MDL, or the JSON of a timeline. `fps` is the rate that CSV counts in.
pub(super) fn read(
    path: &str,
    bytes: &[u8],
    fps: f64,
    log: &mut Diagnostics,
) -> Result<Timeline, Refused> {
    let text = table::open(path, bytes, log)?;
    let timeline = match mdl::sequences(&text, fps, log)? {
        Some(clips) => Timeline { fps, clips },
        None if text.string.trim_start().starts_with('{') => serde_json::from_str(&text.string)
            .map_err(|error| {
                log.refuse(
                    BAD_LIST.with(format!("{path:?} is not the JSON of a timeline: {error}")),
                )
            })?,
        None => Timeline { fps, clips: listed(&text, fps, log)? },
    };
    if timeline.clips.is_empty() {
        return Err(log.refuse(BAD_LIST.with(format!("{path:?} lists no ranges")).help(EXAMPLE)));
    }
    Ok(timeline)
}

fn listed(text: &Text, fps: f64, log: &mut Diagnostics) -> Result<Vec<ClipRange>, Refused> {
    let rows = table::rows(text, b"\t;,", 3, log)?;
    let columns = Columns::of(text, &rows, fps, log)?;
    let body = &rows[columns.rows_above..];
    if let Some(total) = body.last().filter(|row| row.column_titled(&["total", "sum"]).is_some()) {
        let doubt = total.fault(text, 0, "this row looks like a sum, but is read as a clip");
        log.push(doubt.severity(Severity::Warning).help("delete it, or start it with #"));
    }
    let mut faults = Vec::new();
    let mut ranges: Vec<ClipRange> =
        body.iter().map(|row| range(text, row, &columns, &mut faults)).collect();
    log.refuse_all(faults)?;
    for range in &mut ranges {
        range.start *= columns.frames_per_unit[0];
        range.end *= columns.frames_per_unit[1];
    }
    Ok(ranges)
}

fn range(text: &Text, row: &Row, columns: &Columns, faults: &mut Vec<Diagnostic>) -> ClipRange {
    let mut range = ClipRange::default();
    for (key, column) in columns.keys() {
        let cell = row.cell(column);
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
            "Name,Start time (s),End time (s)\nWalk,1,2.5",
            "Name,Start seconds,End in seconds\nWalk,1,2.5",
            "name,start_ms,endMs\nWalk,1000,2500",
            "Clip,Time In [sec],Time Out\nWalk,1,2.5",
            "clip,starttime,endtime\nWalk,1,2.5",
            "clip,StartFrame,frame_end\nWalk,30,75",
            "Nom;Début (s);Fin (s)\nWalk;1;2,5",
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
