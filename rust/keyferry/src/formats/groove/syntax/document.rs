//! A game text file as lines, each decrypted and still knowing the bytes it came from.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::cipher::Cipher;
use crate::diagnostic::Location;
use crate::text::{Text, splice_bytes};

pub(super) const START: &str = "START OF GROOVE";
pub(super) const NEXT: &str = "NEXT GROOVE";
pub(super) const END: &str = "END OF GROOVE";
const SEPARATORS: [char; 4] = ['\t', ' ', ',', '/'];
const LONGEST_EXCERPT: usize = 400;

/// The lines of a file. Encryption works on bytes, so they are split here and not by [`Text`].
#[derive(Debug)]
pub(crate) struct Document {
    path: String,
    /// The file's bytes; for a UTF-16 file, its text as UTF-8.
    body: Vec<u8>,
    /// Present for a UTF-16 file, to write it back.
    wide: Option<Text>,
    pub(crate) lines: Vec<Line>,
    pub(crate) cipher: Option<Cipher>,
}

#[derive(Debug)]
pub(crate) struct Line {
    /// Decrypted, without its line end.
    pub(crate) text: String,
    pub(crate) encrypted: bool,
    /// In the document's body, with the line end.
    pub(super) span: Range<usize>,
}

/// Replaces some lines, or none, by others.
#[derive(Debug)]
pub(super) struct Edit {
    pub(super) lines: Range<usize>,
    pub(super) text: Vec<String>,
}

impl Document {
    pub(crate) fn decode(path: &str, bytes: &[u8]) -> Self {
        let is_wide = Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
        let wide = is_wide.then(|| Text::decode(path, bytes));
        let body = wide.as_ref().map_or(bytes, |text| text.string.as_bytes()).to_vec();
        let spans = line_spans(&body);
        let content = |span: &Range<usize>| trim_line_end(&body[span.clone()]);
        let secret: Vec<&[u8]> =
            spans.iter().filter_map(|span| content(span).strip_prefix(b"@")).collect();
        let cipher = likeliest_cipher(&secret);
        let line = |span: &Range<usize>| {
            let plain = cipher
                .zip(content(span).strip_prefix(b"@"))
                .map(|(cipher, secret)| cipher.decrypt(secret));
            let text = decode_name(plain.as_deref().unwrap_or(content(span)));
            Line { text, encrypted: plain.is_some(), span: span.clone() }
        };
        let lines = spans.iter().map(line).collect();
        Self { path: path.to_owned(), body, wide, lines, cipher }
    }

    /// The line that opens the groove section.
    pub(crate) fn start(&self) -> Option<usize> {
        self.lines.iter().position(|line| line.is(START))
    }

    /// The data of a line, for a diagnostic.
    pub(crate) fn locate(&self, index: usize) -> Location {
        let line = &self.lines[index];
        Location {
            file: self.path.clone(),
            line: index + 1,
            column: 1 + line.text.chars().count() - line.content().chars().count(),
            length: line.data().chars().count(),
            excerpt: if line.text.len() <= LONGEST_EXCERPT {
                line.text.clone()
            } else {
                String::new()
            },
        }
    }

    /// The file after `edits`, which must not overlap. New lines end, and are encrypted, as line
    /// `like` is.
    pub(super) fn edited(&self, edits: Vec<Edit>, like: usize) -> Vec<u8> {
        let model = &self.body[self.lines[like].span.clone()];
        let newline = Some(&model[trim_line_end(model).len()..])
            .filter(|end| !end.is_empty())
            .unwrap_or(b"\r\n");
        let cipher = self.cipher.filter(|_| self.lines[like].encrypted);
        let offset =
            |line: usize| self.lines.get(line).map_or(self.body.len(), |line| line.span.start);
        let ends_open = !self.body.ends_with(b"\n") && !self.body.ends_with(b"\r");
        let replacement = |edit: Edit| {
            let mut bytes = Vec::new();
            if edit.lines.start == self.lines.len() && ends_open {
                bytes.extend(newline);
            }
            for text in edit.text {
                let plain =
                    if self.wide.is_some() { text.into_bytes() } else { encode_name(&text) };
                match cipher {
                    Some(cipher) => bytes.extend([b'@'].into_iter().chain(cipher.encrypt(&plain))),
                    None => bytes.extend(plain),
                }
                bytes.extend(newline);
            }
            (offset(edit.lines.start)..offset(edit.lines.end), bytes)
        };
        let out = splice_bytes(&self.body, edits.into_iter().map(replacement));
        match &self.wide {
            Some(text) => text.encode(&String::from_utf8_lossy(&out)),
            None => out,
        }
    }
}

impl Line {
    /// Without the indentation.
    pub(crate) fn content(&self) -> &str {
        self.text.trim_start_matches([' ', '\t'])
    }

    /// Without the indentation and a trailing comment.
    pub(super) fn data(&self) -> &str {
        self.content().split("//").next().unwrap_or_default().trim_end()
    }

    /// Whether the game reads it. It has no other rule for comments than this one on the first
    /// character.
    pub(super) fn counts(&self) -> bool {
        starts_a_line(self.content()) || self.is_for_c2_only()
    }

    /// Whether it looks like an actor's name, but does not count.
    pub(super) fn is_skipped_name(&self) -> bool {
        let is_word = self.tokens().count() == 1 && self.data().contains(char::is_alphanumeric);
        is_word && self.content().starts_with(['_', '$', '%'])
    }

    pub(super) fn is_for_c2_only(&self) -> bool {
        self.content().starts_with(['*', '+', '{', '}', '~'])
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = &str> {
        self.data().split(SEPARATORS).filter(|token| !token.is_empty())
    }

    /// Whether its first words are those of `marker`, however spaced or spelt.
    pub(super) fn is(&self, marker: &str) -> bool {
        let mut words = self.data().split_whitespace();
        marker.split(' ').all(|due| words.next().is_some_and(|word| word.eq_ignore_ascii_case(due)))
    }
}

fn starts_a_line(text: &str) -> bool {
    text.starts_with(|first: char| {
        first.is_ascii_alphanumeric() || !first.is_ascii() || "-.!&('\"".contains(first)
    })
}

/// Whether both games would read `name` whole from a line of its own.
pub(crate) fn is_usable_name(name: &str) -> bool {
    let plain = !name.contains(SEPARATORS) && !name.contains(char::is_control);
    plain && starts_a_line(name) && name.len() <= 200 && !WINDOWS_1252.encode(name).2
}

/// The games' text is 8-bit. UTF-8 is what an editor may have made of it.
pub(crate) fn decode_name(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(
        |_| WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(),
        str::to_owned,
    )
}

pub(crate) fn encode_name(name: &str) -> Vec<u8> {
    WINDOWS_1252.encode(name).0.into_owned()
}

fn line_spans(body: &[u8]) -> Vec<Range<usize>> {
    let mut start = if body.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let mut spans = Vec::new();
    while start < body.len() {
        let rest = &body[start..];
        let length = match rest.iter().position(|byte| b"\r\n".contains(byte)) {
            Some(end) if rest[end..].starts_with(b"\r\r\n") => end + 3,
            Some(end) => end + 1 + usize::from(rest[end..].starts_with(b"\r\n")),
            None => rest.len(),
        };
        spans.push(start..start + length);
        start += length;
    }
    spans
}

/// DOS editors end a file with Ctrl-Z.
fn trim_line_end(line: &[u8]) -> &[u8] {
    &line[..line.iter().rposition(|byte| !b"\r\n\x1A".contains(byte)).map_or(0, |last| last + 1)]
}

/// The cipher that reveals the section's start, then the one that leaves the fewest unprintable
/// bytes.
fn likeliest_cipher(lines: &[&[u8]]) -> Option<Cipher> {
    let faults = |cipher: &Cipher| {
        lines.iter().map(|line| cipher.decrypt(line)).fold((true, 0), |(hidden, noise), plain| {
            let unprintable = plain
                .iter()
                .filter(|&&byte| byte != b'\t' && !(0x20..0x7F).contains(&byte))
                .count();
            (hidden && !plain.starts_with(START.as_bytes()), noise + unprintable)
        })
    };
    Cipher::ALL.into_iter().min_by_key(faults).filter(|_| !lines.is_empty())
}
