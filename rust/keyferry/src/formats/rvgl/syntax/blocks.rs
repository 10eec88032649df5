//! Words and braces into nested blocks, mending what released tracks get wrong.
//!
//! How the game recovers is unknown. One rule gives the evident intent of every released file seen:
//! an opening keyword first closes every open block that cannot contain it.

use std::fmt::Display;
use std::ops::Range;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::formats::rvgl::codes::REPAIRED;
use crate::text::Text;

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    /// A string keeps its quotes.
    pub(super) text: &'a str,
    pub(super) span: Range<usize>,
    /// The first on its line.
    starts_line: bool,
}

/// A keyword and its values.
#[derive(Clone, Debug)]
pub(super) struct Field<'a> {
    /// In the template's spelling.
    pub(super) name: &'static str,
    pub(super) span: Range<usize>,
    /// At most as many as it takes.
    pub(super) values: Vec<Token<'a>>,
}

#[derive(Clone, Debug)]
pub(super) struct Block<'a> {
    pub(super) shape: &'static Shape,
    /// From its keyword to its closing brace, or to its last word if it has none.
    pub(super) span: Range<usize>,
    pub(super) fields: Vec<Field<'a>>,
    pub(super) blocks: Vec<Block<'a>>,
}

/// What a kind of block may hold.
#[derive(Debug)]
pub(super) struct Shape {
    pub(super) keyword: &'static str,
    /// Each with the number of its values.
    fields: &'static [(&'static str, usize)],
    blocks: &'static [Shape],
}

const FILE: Shape =
    Shape { keyword: "", fields: &[("MODEL", 2), ("SFX", 2)], blocks: &[ANIMATION] };
const ANIMATION: Shape = Shape {
    keyword: "ANIMATION",
    fields: &[
        ("Slot", 1),
        ("Name", 1),
        ("Mode", 1),
        ("NeedsTrigger", 1),
        ("TriggerOnce", 1),
        ("PreCountdown", 1),
    ],
    blocks: &[
        REST_BONE,
        Shape {
            keyword: "KEYFRAME",
            fields: &[("FrameNr", 1), ("Time", 1), ("Type", 1)],
            blocks: &[MOVING_BONE],
        },
    ],
};
const REST_BONE: Shape = Shape {
    keyword: "BONE",
    fields: &[
        ("BoneID", 1),
        ("ModelID", 1),
        ("Parent", 1),
        ("OffsetTranslation", 3),
        ("OffsetRotationAxis", 3),
        ("OffsetRotationAmount", 1),
    ],
    blocks: &[],
};
const MOVING_BONE: Shape = Shape {
    keyword: "BONE",
    fields: &[
        ("BoneID", 1),
        ("Visible", 1),
        ("Translation", 3),
        ("RotationAxis", 3),
        ("RotationAmount", 1),
    ],
    blocks: &[
        Shape {
            keyword: "SFX",
            fields: &[("SfxID", 1), ("Range", 1), ("Looping", 1)],
            blocks: &[],
        },
        Shape {
            keyword: "SPARK",
            fields: &[("Type", 1), ("AverageSpeed", 1), ("VariableSpeed", 1), ("Frequency", 1)],
            blocks: &[],
        },
        Shape {
            keyword: "LIGHT",
            fields: &[
                ("Type", 1),
                ("Color", 3),
                ("Reach", 1),
                ("ConeSize", 1),
                ("FlickerSpeed", 1),
            ],
            blocks: &[],
        },
    ],
};

impl Shape {
    fn field(&self, word: &str) -> Option<(&'static str, usize)> {
        self.fields.iter().copied().find(|(name, _)| name.eq_ignore_ascii_case(word))
    }

    fn block(&'static self, word: &str) -> Option<&'static Self> {
        self.blocks.iter().find(|shape| shape.keyword.eq_ignore_ascii_case(word))
    }

    /// Whether `word` means something in this block or in one inside it.
    fn knows(&'static self, word: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(word)
            || self.field(word).is_some()
            || self.blocks.iter().any(|shape| shape.knows(word))
    }
}

/// From byte `start` on.
fn tokens(text: &str, mut start: usize) -> impl Iterator<Item = Token<'_>> {
    let mut starts_line = start == 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[start..];
            let first = rest.chars().next()?;
            let length = match first {
                ';' => until(rest, |c| matches!(c, '\n' | '\r')),
                '"' => {
                    let end = until(rest, |c| matches!(c, '"' | '\n' | '\r'));
                    end + usize::from(rest[end..].starts_with('"'))
                }
                _ if matches!(first, '{' | '}') || is_blank(first) => first.len_utf8(),
                _ => until(rest, |c| is_blank(c) || matches!(c, '{' | '}' | ';' | '"')),
            };
            start += length;
            starts_line |= matches!(first, '\n' | '\r');
            if first != ';' && !is_blank(first) {
                return Some(Token {
                    text: &rest[..length],
                    span: start - length..start,
                    starts_line: std::mem::take(&mut starts_line),
                });
            }
        }
    })
}

/// A DOS end-of-file mark, or the byte-order mark of a file pasted into another, is blank too.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{1a}' | '\u{feff}')
}

/// Where `stop` first holds after the first character.
fn until(text: &str, stop: impl Fn(char) -> bool) -> usize {
    text.char_indices().skip(1).find(|&(_, c)| stop(c)).map_or(text.len(), |(at, _)| at)
}

/// A whole file.
pub(super) struct Outline<'a> {
    pub(super) file: Block<'a>,
    /// Just past the opening brace around everything, if there is one.
    pub(super) opening: Option<usize>,
    /// Where the matching brace is, if there is one.
    pub(super) closing: Option<usize>,
}

/// `skip` is given the start of each outermost `ANIMATION` block. If it knows that already, it
/// returns its end, and the block is left out.
pub(super) fn outline<'a>(
    text: &'a Text,
    mut skip: impl FnMut(usize) -> Option<usize>,
    log: &mut Diagnostics,
) -> Outline<'a> {
    let file = Block { shape: &FILE, span: 0..0, fields: Vec::new(), blocks: Vec::new() };
    let mut reader = Reader {
        text,
        log,
        outline: Outline { file, opening: None, closing: None },
        open: Vec::new(),
        end: 0,
    };
    let mut rest = tokens(&text.string, 0).peekable();
    while let Some(token) = rest.next() {
        let is_outermost = reader.open.is_empty() && token.text == ANIMATION.keyword;
        match is_outermost.then(|| skip(token.span.start)).flatten() {
            Some(end) => {
                reader.end = end;
                rest = tokens(&text.string, end).peekable();
            }
            None => reader.take(token, &mut rest),
        }
    }
    reader.close_to(0, "the end of the file");
    if let (Some(opening), None) = (reader.outline.opening, reader.outline.closing) {
        reader.repair(
            opening - 1..opening,
            "this { is never closed; the end of the file closes it".to_owned(),
        );
    }
    reader.outline
}

struct Reader<'a, 'log> {
    text: &'a Text,
    log: &'log mut Diagnostics,
    outline: Outline<'a>,
    /// Outermost first.
    open: Vec<Block<'a>>,
    /// Of the last token that was used.
    end: usize,
}

impl<'a> Reader<'a, '_> {
    fn take(
        &mut self,
        token: Token<'a>,
        rest: &mut std::iter::Peekable<impl Iterator<Item = Token<'a>>>,
    ) {
        let Token { text: word, span, .. } = token;
        let opens = rest.peek().is_some_and(|next| next.text == "{");
        let container = opens.then(|| self.innermost(|shape| shape.block(word))).flatten();
        let owner = self.innermost(|shape| shape.field(word));
        match (word, container, owner) {
            ("{", ..) if self.end == 0 => {
                (self.outline.opening, self.end) = (Some(span.end), span.end)
            }
            ("{", ..) => self.repair(span, "this { opens nothing, and is ignored".to_owned()),
            ("}", ..) => self.close_by_brace(span),
            (_, Some((depth, shape)), _) => {
                self.close_to(depth, format_args!("the next {}", shape.keyword));
                self.end = rest.next().map_or(span.end, |brace| brace.span.end);
                self.open.push(Block { shape, span, fields: Vec::new(), blocks: Vec::new() });
            }
            (_, _, Some((depth, (name, count))))
                if !opens && (depth == 0 || depth == self.open.len()) =>
            {
                self.close_to(depth, format_args!("the next {name}"));
                let is_value = |next: &Token<'_>| {
                    !(matches!(next.text, "{" | "}")
                        || next.text.starts_with(char::is_alphabetic) && FILE.knows(next.text))
                };
                let values: Vec<Token<'a>> =
                    std::iter::from_fn(|| rest.next_if(is_value)).take(count).collect();
                self.end = values.last().map_or(span.end, |value| value.span.end);
                let field = Field { name, span: span.start..self.end, values };
                self.open.last_mut().unwrap_or(&mut self.outline.file).fields.push(field);
            }
            _ => {
                let place = self.open.last().map_or("outside an ANIMATION".to_owned(), |block| {
                    format!("in this {}", block.shape.keyword)
                });
                let word: String = word.chars().take(40).collect();
                self.repair(
                    span,
                    format!(
                        "{word:?} means nothing {place}; it is skipped with the rest of its line"
                    ),
                );
                // Closing braces on the line still count, and an unknown block is skipped whole.
                let mut depth = 0;
                while let Some(next) = rest.next_if(|next| {
                    depth > 0 || next.text == "{" || (!next.starts_line && next.text != "}")
                }) {
                    depth += i32::from(next.text == "{") - i32::from(next.text == "}");
                }
            }
        }
    }

    /// The innermost open block in which `find` finds something, by its depth; the file's is 0.
    fn innermost<T>(&self, find: impl Fn(&'static Shape) -> Option<T>) -> Option<(usize, T)> {
        let shape =
            |depth: usize| depth.checked_sub(1).map_or(&FILE, |index| self.open[index].shape);
        (0..=self.open.len()).rev().find_map(|depth| Some((depth, find(shape(depth))?)))
    }

    fn close_by_brace(&mut self, span: Range<usize>) {
        if !self.open.is_empty() {
            self.end = span.end;
            self.close();
        } else if self.outline.opening.is_none() || self.outline.closing.is_some() {
            self.repair(span, "this } closes nothing, and is ignored".to_owned());
        } else {
            self.outline.closing = Some(span.start);
        }
    }

    /// Closes blocks until `depth` are open.
    fn close_to(&mut self, depth: usize, closer: impl Display) {
        while let Some(block) = self.open.get(depth..).and_then(<[_]>::last) {
            self.repair(
                block.span.clone(),
                format!("this {} has no closing }}; {closer} closes it", block.shape.keyword),
            );
            self.close();
        }
    }

    fn close(&mut self) {
        if let Some(mut block) = self.open.pop() {
            block.span.end = self.end;
            self.open.last_mut().unwrap_or(&mut self.outline.file).blocks.push(block);
        }
    }

    fn repair(&mut self, span: Range<usize>, message: String) {
        self.log.push(repaired(self.text, span, message));
    }
}

pub(super) fn repaired(text: &Text, span: Range<usize>, message: String) -> Diagnostic {
    at(text, span, &REPAIRED, message).help("correct the line, as the game may read it differently")
}

/// A diagnostic about some bytes of a text, whose message names their line.
pub(super) fn at(text: &Text, span: Range<usize>, code: &Code, message: String) -> Diagnostic {
    let location = text.locate(span);
    code.with(format!("line {}: {message}", location.line)).at(location)
}

/// Whether an `ANIMATION` block opens anywhere in a text.
pub(crate) fn opens_an_animation(text: &str) -> bool {
    let mut after_keyword = false;
    tokens(text, 0).any(|token| {
        std::mem::replace(&mut after_keyword, token.text.eq_ignore_ascii_case(ANIMATION.keyword))
            && token.text == "{"
    })
}
