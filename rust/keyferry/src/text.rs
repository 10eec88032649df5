//! Text files as people save them: any common encoding and line end reads the same, and an edited
//! file is written back the way it came.

use std::ops::Range;

use crate::diagnostic::Location;

const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";
const LONGEST_EXCERPT: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    /// Also what any other 8-bit text is taken for: every byte has a character, so none is lost.
    Windows1252,
}

/// A decoded file. Line ends stay as they are: LF, CRLF or CR.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub(crate) string: String,
    path: String,
    encoding: Encoding,
    bom: &'static [u8],
    line_starts: Vec<usize>,
}

impl Text {
    /// Decodes UTF-8, UTF-16 (with or without a byte-order mark) or Windows-1252.
    pub(crate) fn decode(path: &str, bytes: &[u8]) -> Self {
        let bom = [UTF8_BOM, b"\xFF\xFE", b"\xFE\xFF"]
            .into_iter()
            .find(|bom| bytes.starts_with(bom))
            .unwrap_or_default();
        let body = &bytes[bom.len()..];
        // Unmarked UTF-16 gives itself away: the formats are mostly ASCII, so every other byte is
        // 0.
        let head = &body[..body.len().min(256)];
        let mostly_zero = |first: usize| {
            4 * head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count() > head.len()
        };
        let encoding = match (bom, mostly_zero(0), mostly_zero(1)) {
            (b"\xFF\xFE", ..) | (b"", false, true) => Encoding::Utf16 { big_endian: false },
            (b"\xFE\xFF", ..) | (b"", true, false) => Encoding::Utf16 { big_endian: true },
            _ if str::from_utf8(body).is_ok() => Encoding::Utf8,
            _ => Encoding::Windows1252,
        };
        let decoder = match encoding {
            Encoding::Utf8 => encoding_rs::UTF_8,
            Encoding::Utf16 { big_endian: false } => encoding_rs::UTF_16LE,
            Encoding::Utf16 { big_endian: true } => encoding_rs::UTF_16BE,
            Encoding::Windows1252 => encoding_rs::WINDOWS_1252,
        };
        let string = decoder.decode_without_bom_handling(body).0.into_owned();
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
        Self::decode("", &bytes[..bytes.len().min(length)]).string
    }

    /// Encodes an edited copy of [`Text::string`] as the file was encoded.
    pub(crate) fn encode(&self, edited: &str) -> Vec<u8> {
        let mut bytes = self.bom.to_vec();
        match self.encoding {
            Encoding::Utf8 => bytes.extend(edited.as_bytes()),
            Encoding::Utf16 { big_endian: false } => {
                bytes.extend(edited.encode_utf16().flat_map(u16::to_le_bytes))
            }
            Encoding::Utf16 { big_endian: true } => {
                bytes.extend(edited.encode_utf16().flat_map(u16::to_be_bytes))
            }
            Encoding::Windows1252 => {
                bytes.extend(encoding_rs::WINDOWS_1252.encode(edited).0.iter())
            }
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
            [UTF8_BOM, clean.as_bytes()].concat(),
            b"Name \"M\xFChle \x80\"\r\nMode 1".to_vec(),
            utf16(b"\xFF\xFE", u16::to_le_bytes),
            utf16(b"\xFE\xFF", u16::to_be_bytes),
            utf16(b"", u16::to_le_bytes),
            utf16(b"", u16::to_be_bytes),
        ] {
            let text = Text::decode("a.txt", &bytes);
            assert_eq!((text.string.as_str(), text.newline()), (clean, Some("\r\n")));
            assert_eq!(text.encode(&text.string), bytes);
        }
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
