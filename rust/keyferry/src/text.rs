//! Text files as people save them: any common encoding and line end reads the same, and an edited
//! file is written back the way it came.

use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::diagnostic::Location;

const LONGEST_EXCERPT: usize = 400;

/// A decoded file. Line ends stay as they are: LF, CRLF or CR.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub(crate) string: String,
    path: String,
    encoding: &'static Encoding,
    /// The byte-order mark; empty if the file has none.
    bom: Vec<u8>,
    line_starts: Vec<usize>,
}

impl Text {
    /// Decodes a file by its byte-order mark, or else as the encoding that suits its bytes best.
    pub(crate) fn decode(path: &str, bytes: &[u8]) -> Self {
        let (string, encoding) = decode(bytes, true);
        let bom = bytes[..Encoding::for_bom(bytes).map_or(0, |(_, length)| length)].to_vec();
        let ends_line =
            |&(i, end): &(usize, &str)| end == "\n" || !string[i + 1..].starts_with('\n');
        let line_starts = [0]
            .into_iter()
            .chain(string.match_indices(['\n', '\r']).filter(ends_line).map(|(i, _)| i + 1))
            .collect();
        Self { string, path: path.to_owned(), encoding, bom, line_starts }
    }

    /// The start of a file as text, for telling formats apart without decoding all of it.
    pub(crate) fn head(bytes: &[u8], length: usize) -> String {
        decode(&bytes[..bytes.len().min(length)], false).0
    }

    /// Encodes an edited copy of [`Text::string`] as the file was encoded.
    pub(crate) fn encode(&self, edited: &str) -> Vec<u8> {
        let mut bytes = self.bom.clone();
        // encoding_rs reads UTF-16, but does not write it.
        if self.encoding == UTF_16LE {
            bytes.extend(edited.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(edited.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend(self.encoding.encode(edited).0.iter());
        }
        bytes
    }

    /// The line end of the first line; `None` if there is only one line.
    pub(crate) fn newline(&self) -> Option<&'static str> {
        let first = &self.string[..*self.line_starts.get(1)?];
        ["\r\n", "\n", "\r"].into_iter().find(|end| first.ends_with(end))
    }

    /// Each line's bytes in [`Text::string`], without its line end.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        self.line_starts.iter().map(|&start| self.line_around(start))
    }

    /// The line that holds byte `offset`, without its line end.
    pub(crate) fn line_around(&self, offset: usize) -> Range<usize> {
        let next = self.line_starts.partition_point(|&start| start <= offset);
        let (start, end) = (
            self.line_starts[next - 1],
            self.line_starts.get(next).map_or(self.string.len(), |&end| end),
        );
        start..start + self.string[start..end].trim_end_matches(['\n', '\r']).len()
    }

    /// Where the bytes `span` of [`Text::string`] are, for a diagnostic.
    pub(crate) fn locate(&self, span: Range<usize>) -> Location {
        let line = self.line_around(span.start);
        let short = line.len() <= LONGEST_EXCERPT;
        let characters = |range: Range<usize>| match self.string.get(range.clone()) {
            Some(text) if short => text.chars().count(),
            _ => range.len(),
        };
        Location {
            file: self.path.clone(),
            line: self.line_starts.partition_point(|&start| start <= span.start),
            column: 1 + characters(line.start..span.start.min(line.end)),
            length: characters(span.start..span.end.min(line.end)),
            excerpt: if short { self.string[line].to_owned() } else { String::new() },
        }
    }
}

/// Unless it `is_whole`, the text may end inside a character.
fn decode(bytes: &[u8], is_whole: bool) -> (String, &'static Encoding) {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, is_whole);
    let (string, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    (string.into_owned(), encoding)
}

/// `original` with each range replaced, and every other byte as it was. The ranges may come in any
/// order but must not overlap. Insertions at one place keep their order.
pub(crate) fn splice_bytes<T: AsRef<[u8]>>(
    original: &[u8],
    edits: impl IntoIterator<Item = (Range<usize>, T)>,
) -> Vec<u8> {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut spliced = Vec::with_capacity(original.len());
    let mut copied = 0;
    for (range, new) in edits {
        spliced.extend(&original[copied..range.start.max(copied)]);
        spliced.extend(new.as_ref());
        copied = range.end.max(copied);
    }
    spliced.extend(&original[copied..]);
    spliced
}

/// [`splice_bytes`] for text.
pub(crate) fn splice<T: AsRef<str>>(
    original: &str,
    edits: impl IntoIterator<Item = (Range<usize>, T)>,
) -> String {
    let edits = edits.into_iter().map(|(range, new)| (range, new.as_ref().as_bytes().to_vec()));
    String::from_utf8(splice_bytes(original.as_bytes(), edits))
        .expect("ranges of text lie between its characters")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_alike_and_writes_back_its_own_bytes() {
        let clean = "Name \"Mühle €\"\r\nMode 1";
        let utf16 = |bom: &[u8], unit: fn(u16) -> [u8; 2]| {
            [bom.to_vec(), clean.encode_utf16().flat_map(unit).collect()].concat()
        };
        for bytes in [
            clean.as_bytes().to_vec(),
            [b"\xEF\xBB\xBF", clean.as_bytes()].concat(),
            b"Name \"M\xFChle \x80\"\r\nMode 1".to_vec(),
            utf16(b"\xFF\xFE", u16::to_le_bytes),
            utf16(b"\xFE\xFF", u16::to_be_bytes),
        ] {
            let text = Text::decode("a.txt", &bytes);
            assert_eq!((text.string.as_str(), text.newline()), (clean, Some("\r\n")));
            assert_eq!(text.encode(&text.string), bytes);
        }
    }

    #[test]
    fn cyrillic_from_windows_is_read_as_such() {
        let clean = "name,start,end\nХодьба вперёд,1,60\n";
        let bytes = encoding_rs::WINDOWS_1251.encode(clean).0;
        let text = Text::decode("a.csv", &bytes);
        assert_eq!(text.string, clean);
        assert_eq!(text.encode(clean), *bytes);
    }

    #[test]
    fn a_head_that_ends_inside_a_character_is_still_utf8() {
        assert!(Text::head("Вагон".as_bytes(), 7).starts_with("Ваг"));
    }

    #[test]
    fn a_file_that_ends_in_its_only_accent_is_no_cut_utf8() {
        assert_eq!(Text::decode("a.txt", b"; caf\xE9").string, "; café");
    }

    #[test]
    fn edits_may_come_in_any_order() {
        assert_eq!(splice("abcdef", [(4..5, "E"), (0..0, "<"), (1..3, ""), (0..0, "[")]), "<[adEf");
    }

    #[test]
    fn any_eight_bit_text_survives() {
        let bytes: Vec<u8> = (1..=255).collect();
        let text = Text::decode("a.txt", &bytes);
        assert_eq!(text.encode(&text.string), bytes);
    }

    #[test]
    fn places_count_characters_under_every_line_end() {
        let text = Text::decode("a.txt", "a\rb\r\nc\nü word\n".as_bytes());
        let start = text.string.find("word").unwrap();
        let place = text.locate(start..start + 4);
        assert_eq!(
            (place.line, place.column, place.length, place.excerpt.as_str()),
            (4, 3, 4, "ü word")
        );
    }
}
