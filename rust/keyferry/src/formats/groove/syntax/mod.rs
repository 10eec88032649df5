//! The text side: a car file, a race file or a bare groove section, read and edited in place.

mod cipher;
mod crush;
mod document;
mod fields;
mod header;
mod lists;
mod marker;
mod splice;

use encoding_rs::Encoding;

use self::cipher::Cipher;
pub(super) use self::crush::CrushEntry;
pub(super) use self::document::{Document, decode_name, encode_name, is_usable_name};
use self::document::{END, NEXT, START};
use self::fields::Fields;
pub(super) use self::header::{Binding, Corner, Header, Input};
pub(super) use self::lists::Listing;
pub(super) use self::marker::{Marker, Sums};
use super::codes::{DOUBTFUL_LINE, MARKER, SYNTAX};
use super::definition::Groove;
use super::options::Game;
use crate::diagnostic::{Diagnostics, Location, Refused};
use crate::limits::{self, Limit};
use crate::text::Text;

/// Bytes of a line that the game takes in one go, with the line end.
const LINE_BUFFER: usize = 255;
const LINES: Limit = Limit { what: "lines of text", most: 1_000_000 };

/// A file with a groove section.
#[derive(Debug)]
pub(super) struct GrooveFile {
    pub(super) document: Document,
    pub(super) entries: Vec<Entry>,
    /// `None` if neither the file nor the user tells.
    pub(super) game: Option<Game>,
    pub(super) host: Host,
    /// The line that opens the section.
    start: usize,
    /// The line that closes it, or the number of lines.
    end: usize,
}

/// What a groove section is part of.
#[derive(Debug)]
pub(super) enum Host {
    Bare,
    Car(Header),
    Race,
}

/// A groove and its place.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) groove: Groove,
    /// The line of each field.
    lines: Vec<usize>,
    /// The `NEXT GROOVE` line before it.
    separator: Option<usize>,
}

impl GrooveFile {
    /// Reads the section, and reports every fault in it.
    pub(super) fn parse(
        path: &str,
        bytes: &[u8],
        game: Option<Game>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        limits::TEXT.check(bytes.len(), log)?;
        let count = |end: u8| bytes.iter().filter(|&&byte| byte == end).count();
        LINES.check(count(b'\n').max(count(b'\r')), log)?;
        let document = Document::decode(path, bytes);
        let Some(start) = document.start() else {
            let problem = SYNTAX.with(format!("{path:?} has no line that says {START}"));
            return Err(log.refuse(
                problem.help("name a car or race file, or a file that holds a groove section"),
            ));
        };
        let lines = &document.lines;
        let end = (start..lines.len()).find(|&index| lines[index].is(END)).unwrap_or(lines.len());
        let host = header::host_of(&lines[..start]);
        let game = game.or_else(|| header::game_of(&document, &host, end));
        let mut file = Self { document, entries: Vec::new(), game, host, start, end };
        file.check_lines(log);
        file.read_entries(log)?;
        Ok(file)
    }

    /// A section without grooves.
    pub(super) fn empty() -> Vec<u8> {
        format!("{START}\r\n\r\n{END}\r\n").into_bytes()
    }

    /// One groove from its lines alone; `None` if they are faulty.
    pub(super) fn lone_groove(lines: &str) -> Option<Groove> {
        let section = format!("{START}\n{lines}\n{END}");
        let file = Self::parse("", section.as_bytes(), None, &mut Diagnostics::default()).ok()?;
        <[Entry; 1]>::try_from(file.entries).ok().map(|[entry]| entry.groove)
    }

    pub(super) fn grooves(&self) -> impl Iterator<Item = &Groove> {
        self.entries.iter().map(|entry| &entry.groove)
    }

    pub(super) fn header(&self) -> Option<&Header> {
        if let Host::Car(header) = &self.host { Some(header) } else { None }
    }

    /// The lines of the grooves of some actors, comments included, without their line ends.
    pub(super) fn lines_of(&self, is_chosen: impl Fn(&String) -> bool) -> Vec<&str> {
        let entries = self.entries.iter().filter(|entry| is_chosen(&entry.groove.actor));
        let lines = entries.flat_map(|entry| &entry.lines);
        lines.map(|&line| self.document.lines[line].text.trim()).collect()
    }

    /// Whether it holds nothing but the two lines that open and close the section.
    pub(super) fn is_blank(&self) -> bool {
        self.document.lines.iter().filter(|line| !line.text.trim().is_empty()).count() <= 2
    }

    /// Where a groove's field stands, counted as in [`Groove::fields`].
    pub(super) fn locate(&self, entry: &Entry, field: usize) -> Location {
        self.document.locate(entry.lines[field])
    }

    fn read_entries(&mut self, log: &mut Diagnostics) -> Result<(), Refused> {
        let lines = &self.document.lines;
        let mut blocks = vec![(None, Vec::new())];
        for index in (self.start + 1..self.end).filter(|&index| lines[index].counts()) {
            match blocks.last_mut() {
                Some((_, block)) if !lines[index].is(NEXT) => block.push(index),
                _ => blocks.push((Some(index), Vec::new())),
            }
        }
        limits::NODES.check(blocks.len(), log)?;
        let (first_separator, mut verdict) = (blocks.get(1).and_then(|block| block.0), Ok(()));
        for (separator, lines) in blocks {
            if !lines.is_empty() {
                match (Fields {
                    document: &self.document,
                    lines: &lines,
                    taken: 0,
                    game: self.game,
                    log,
                })
                .groove()
                {
                    Ok(groove) => self.entries.push(Entry { groove, lines, separator }),
                    Err(refused) => verdict = Err(refused),
                }
            } else if let Some(line) = separator.or(first_separator) {
                let problem = MARKER.with(format!(
                    "this {NEXT} does not stand between two grooves, which derails the game"
                ));
                log.push(problem.at(self.document.locate(line)).help("remove the line"));
            }
        }
        verdict
    }

    /// Warns of what Keyferry reads leniently and the game does not.
    fn check_lines(&self, log: &mut Diagnostics) {
        let lines = &self.document.lines;
        for (index, line) in lines.iter().enumerate().take(self.end + 1).skip(self.start + 1) {
            let problem = if let Some(marker) =
                [NEXT, END].into_iter().find(|it| line.is(it) && line.content() != *it)
            {
                MARKER
                    .with(format!("the game does not take {:?} for {marker}", line.content()))
                    .help("write it in capitals, with no space or comment after it")
            } else if line.span.len() > LINE_BUFFER {
                DOUBTFUL_LINE
                    .with(format!(
                        "the game cuts this line after {LINE_BUFFER} bytes, and reads the rest as \
                         another"
                    ))
                    .help("shorten it")
            } else if line.is_skipped_name() {
                DOUBTFUL_LINE
                    .with(
                        "the game skips this line for its first character, and so reads the next \
                         ones out of step",
                    )
                    .help(
                        "begin an actor's name with a letter, a digit or &, and a comment with //",
                    )
            } else if line.is_for_c2_only() && self.game != Some(Game::C2) {
                DOUBTFUL_LINE
                    .with("Carmageddon 1 skips this line for its first character")
                    .help("remove that character")
            } else {
                continue;
            };
            log.push(problem.at(self.document.locate(index)));
        }
        if self.end == lines.len() {
            let problem =
                MARKER.with(format!("the file ends without {END}, so it may be cut short"));
            log.push(
                problem
                    .at(self.document.locate(self.end - 1))
                    .help("add that line after the last groove"),
            );
        } else if let Some(again) = (self.end..lines.len()).find(|&index| lines[index].is(START)) {
            let problem =
                MARKER.with("a file has one groove section, so this second one is ignored");
            log.push(
                problem.at(self.document.locate(again)).help("move its grooves into the first"),
            );
        }
    }
}

/// Whether a file is text with a groove section. It looks at the start of each line and no further.
pub(super) fn has_section(bytes: &[u8]) -> bool {
    let opens = |line: &[u8]| {
        let start = line.trim_ascii_start().get(..START.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(START.as_bytes()))
    };
    let opens_encrypted =
        |line: &[u8]| Cipher::ALL.iter().any(|cipher| opens(&cipher.decrypt(line)));
    let (head, bytes) = (Text::head(bytes, 256), &bytes[..bytes.len().min(limits::TEXT.most)]);
    // A stray NUL does not make a file binary.
    if head.matches('\0').count() > 8 {
        return false;
    }
    // Text with a byte-order mark has been through an editor, and is not encrypted.
    let decoded = Encoding::for_bom(bytes).map(|_| Text::decode("", bytes).string);
    let mut lines =
        decoded.as_ref().map_or(bytes, String::as_bytes).split(|byte| b"\r\n".contains(byte));
    lines.any(|line| line.strip_prefix(b"@").map_or_else(|| opens(line), opens_encrypted))
}
