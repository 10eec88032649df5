//! Just enough of Lua's grammar to find table constructors and their fields in the text.

use std::ops::Range;

use super::{ascii, quote};

/// The words, numbers, strings and single signs of `source` from byte `start` on, without comments.
pub(crate) fn tokens(source: &str, start: usize) -> impl Iterator<Item = Range<usize>> {
    let mut at = start;
    std::iter::from_fn(move || {
        loop {
            let rest = source[at..].trim_start_matches(|c: char| c.is_ascii_whitespace());
            at = source.len() - rest.len();
            if let Some(comment) = rest.strip_prefix("--") {
                at += 2 + long_bracket(comment)
                    .or_else(|| comment.find(['\n', '\r']))
                    .unwrap_or(comment.len());
                continue;
            }
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let length = match rest.chars().next()? {
                '"' | '\'' => short_string(rest.as_bytes()),
                '[' => long_bracket(rest).unwrap_or(1),
                '=' if rest.starts_with("==") => 2,
                c if is_word(c) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                c => c.len_utf8(),
            };
            at += length;
            return Some(at - length..at);
        }
    })
}

/// The length of the `[==[ … ]==]` that `text` starts with, if it does.
fn long_bracket(text: &str) -> Option<usize> {
    let level = text.strip_prefix('[')?.bytes().take_while(|&byte| byte == b'=').count();
    let body = text[1 + level..].strip_prefix('[')?;
    let closer = format!("]{}]", "=".repeat(level));
    Some(body.find(&closer).map_or(text.len(), |end| end + 2 * closer.len()))
}

fn short_string(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// `key = value` in a constructor, without the comma.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) whole: Range<usize>,
    pub(crate) value: Range<usize>,
}

/// The field `key` of the constructor that opens at byte `at`. As in Lua, the last of several
/// counts.
pub(crate) fn field(source: &str, at: usize, key: &str) -> Option<Field> {
    let spellings = [quote(key), ascii(&quote(key)), format!("'{key}'")];
    let mut found = None;
    let mut depth = 0_usize;
    // The first tokens of the field being read, and where its last one ends.
    let (mut head, mut end): (Vec<Range<usize>>, _) = (Vec::new(), at);
    for token in tokens(source, at + 1) {
        let word = &source[token.clone()];
        if depth == 0 && matches!(word, "," | ";" | "}") {
            let words: Vec<&str> = head.iter().map(|token| &source[token.clone()]).collect();
            let value = match words[..] {
                [name, "=", _, ..] if name == key => Some(2),
                ["[", name, "]", "=", _] if spellings.iter().any(|spelling| spelling == name) => {
                    Some(4)
                }
                _ => None,
            };
            found = value
                .map(|first| Field { whole: head[0].start..end, value: head[first].start..end })
                .or(found);
            if word == "}" {
                break;
            }
            head.clear();
            continue;
        }
        match word {
            "{" | "(" | "[" | "function" | "if" | "do" | "repeat" => depth += 1,
            "}" | ")" | "]" | "end" | "until" => depth = depth.saturating_sub(1),
            _ => {}
        }
        end = token.end;
        if head.len() < 5 {
            head.push(token);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_found_past_comments_strings_and_functions() {
        let source = r#"{ --[=[ a = 1, ]] ]=] s = "a = 2, \" }", f = function() local a, b = 3, 4 end; -- a = 5
            t = { a = 6 }, a == 7, ["a"] = g(8, [[}]]) , z = 9 } a = 10"#;
        let value = |key| field(source, 0, key).map(|field| &source[field.value]);
        assert_eq!([value("a"), value("z"), value("b")], [Some("g(8, [[}]])"), Some("9"), None]);
    }
}
