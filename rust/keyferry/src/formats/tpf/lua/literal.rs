//! Reads a file that holds nothing but literals, as tracks, meshes and generated models do.
//!
//! Starting an interpreter for each of a character's thousands of tracks would take most of an
//! export's time. Whatever is not understood here, every mistake included, is left to real Lua.

use super::print::KEYWORDS;
use super::{Table, Value};

/// Well within the nesting that Lua's own parser allows.
const DEEPEST: usize = 150;

/// The table of `function data() return { … } end`; `None` if the file is anything more.
pub(super) fn resource(source: &str) -> Option<Value> {
    let mut parser = Parser { source, at: 0 };
    parser.expect_word("function")?;
    parser.expect_word("data")?;
    parser.expect(b'(')?;
    parser.expect(b')')?;
    parser.expect_word("return")?;
    let table = parser.table(0)?;
    parser.expect_word("end")?;
    parser.peek().is_none().then_some(table)
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    /// The next byte that is no space and in no line comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.source.as_bytes()[self.at..] {
                [] => return None,
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.at += 1,
                [b'-', b'-', next, ..] if next != b'[' => {
                    self.take_while(|byte| byte != b'\n' && byte != b'\r');
                }
                [byte, ..] => return Some(byte),
            }
        }
    }

    /// `wanted` must treat all bytes outside ASCII alike, so that no character is cut.
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.source[self.at..];
        let length = rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn expect(&mut self, sign: u8) -> Option<()> {
        (self.peek()? == sign).then(|| self.at += 1)
    }

    fn word(&mut self) -> &'a str {
        self.peek();
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    fn expect_word(&mut self, word: &str) -> Option<()> {
        (self.word() == word).then_some(())
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        match self.peek()? {
            b'{' if depth < DEEPEST => self.table(depth + 1),
            b'"' => self.text().map(Value::from),
            b'-' | b'0'..=b'9' => self.number().map(Value::Number),
            _ => self.word().parse().ok().map(Value::Bool),
        }
    }

    /// Takes in the letters and signs that follow, so that `0x10` and `1-2` fail to parse.
    fn number(&mut self) -> Option<f64> {
        let text = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
        // To Lua, `inf` and `nan` are variables.
        text.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Text without escapes.
    fn text(&mut self) -> Option<&'a str> {
        self.expect(b'"')?;
        let text = self.take_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
        self.source[self.at..].starts_with('"').then(|| self.at += 1)?;
        Some(text)
    }

    fn table(&mut self, depth: usize) -> Option<Value> {
        self.expect(b'{')?;
        let opening = self.at - 1;
        // As in the sandbox, a list of numbers does not know its place.
        let has_place = !matches!(self.peek()?, b'-' | b'0'..=b'9');
        let mut table = Table { at: has_place.then_some(opening), ..Table::default() };
        while self.expect(b'}').is_none() {
            if let Some(key) = self.key() {
                table.fields.insert(key.to_owned(), self.value(depth)?);
            } else {
                table.list.push(self.value(depth)?);
            }
            if self.peek()? != b'}' {
                self.expect(b',')?;
            }
        }
        Some(Value::Table(table))
    }

    /// Moves past `name =` or `["name"] =`, if that comes next.
    fn key(&mut self) -> Option<&'a str> {
        let start = self.at;
        let key = self.name().filter(|_| self.expect(b'=').is_some());
        if key.is_none() {
            self.at = start;
        }
        key
    }

    fn name(&mut self) -> Option<&'a str> {
        match self.peek()? {
            b'[' => {
                self.at += 1;
                self.text().filter(|_| self.expect(b']').is_some())
            }
            b'A'..=b'Z' | b'a'..=b'z' | b'_' => {
                Some(self.word()).filter(|word| !KEYWORDS.contains(word))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::Sandbox;
    use super::*;
    use crate::diagnostic::Diagnostics;
    use crate::files::File;

    const SAMPLE: &str = "-- Tür\r\nfunction data()\nreturn { a = { 1, -2.5e-3, 7., }, [\"b c\"] \
                          = { { x = true }, \"ü\", false }, -- d\n a_1 = { } }\nend\n";
    const PIECES: [&str; 24] = [
        "", " ", "\n", "-", "--", "--[[", "]]", ".", "e", "0x", "5", "nil", "inf", "end", "\"",
        "\\", "{", "}", ",", ";", "=", "[", "a = 2,", "é",
    ];

    /// A statement after the function keeps a file from being read as literals.
    fn by_lua(source: &str) -> Option<Value> {
        let file = File { path: String::new(), bytes: format!("{source}\n;").into() };
        let document = Sandbox::new().evaluate(&file, &|_| None, "", &mut Diagnostics::default());
        document.ok().map(|document| document.value)
    }

    #[test]
    fn the_sample_is_read_with_its_places() {
        let value = resource(SAMPLE).unwrap();
        assert_eq!(value["a"].numbers(), Some([1.0, -0.0025, 7.0]));
        assert_eq!(format!("{value:?}"), format!("{:?}", by_lua(SAMPLE).unwrap()));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn whatever_is_read_is_what_lua_reads(
            at in 0..SAMPLE.len(),
            cut in 0..3_usize,
            piece in proptest::sample::select(&PIECES[..]),
        ) {
            if let (Some(before), Some(after)) = (SAMPLE.get(..at), SAMPLE.get(at + cut..)) {
                let source = format!("{before}{piece}{after}");
                if let Some(value) = resource(&source) {
                    prop_assert_eq!(format!("{:?}", Some(value)), format!("{:?}", by_lua(&source)));
                }
            }
        }
    }
}
