//! Values as Lua literals, laid out as the game's own editor does.

use std::fmt::Write;

use super::{Table, Value};

pub(super) const KEYWORDS: [&str; 22] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in",
    "local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
];

/// A whole file whose `data()` returns `value`.
pub(crate) fn resource(value: &Value) -> String {
    let mut out = "function data()\nreturn ".to_owned();
    print(value, 0, &mut out);
    out + "\nend\n"
}

/// `key = value`, indented with tabs from the left margin.
pub(crate) fn field(key: &str, value: &Value) -> String {
    let mut out = format!("{} = ", spell_key(key));
    print(value, 0, &mut out);
    out
}

/// A string literal on one line, whatever `text` holds.
pub(crate) fn quote(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            // Always three digits, or a digit that follows would join the escape.
            _ if c.is_ascii_control() => _ = write!(out, "\\{:03}", c as u8),
            _ => out.push(c),
        }
    }
    out + "\""
}

/// The text of the literal that `source` starts with, if [`quote`] wrote that.
pub(crate) fn unquote(source: &str) -> Option<String> {
    let mut text = String::new();
    let mut characters = source.strip_prefix('"')?.chars();
    loop {
        text.push(match characters.next()? {
            '"' => return Some(text),
            '\\' => match characters.next()? {
                'n' => '\n',
                digit @ '0'..='9' => {
                    let code = String::from_iter([digit, characters.next()?, characters.next()?]);
                    char::from(code.parse::<u8>().ok()?)
                }
                sign => sign,
            },
            plain => plain,
        });
    }
}

fn spell_key(key: &str) -> String {
    let word = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let plain = word && key.starts_with(|c: char| !c.is_ascii_digit()) && !KEYWORDS.contains(&key);
    if plain { key.to_owned() } else { format!("[{}]", quote(key)) }
}

fn print(value: &Value, depth: usize, out: &mut String) {
    match value {
        Value::Nil | Value::Unknown(_) => out.push_str("nil"),
        Value::Bool(truth) => _ = write!(out, "{truth}"),
        Value::Number(number) if number.is_nan() => out.push_str("0/0"),
        Value::Number(number) if number.is_infinite() => _ = write!(out, "{}/0", number.signum()),
        // Adding 0 turns -0 into 0.
        Value::Number(number) => _ = write!(out, "{}", number + 0.0),
        Value::Text(text) => out.push_str(&quote(text)),
        Value::Table(table) => print_table(table, depth, out),
    }
}

fn print_table(table: &Table, depth: usize, out: &mut String) {
    let numbered = table.numbered.iter().map(|(key, value)| (format!("[{key}] = "), value));
    let named = table.fields.iter().map(|(key, value)| (format!("{} = ", spell_key(key)), value));
    let keyed: Vec<_> = numbered.chain(named).filter(|(_, value)| !value.is_nil()).collect();
    let one_line = keyed.is_empty() && table.list.iter().all(|item| item.table().is_none());
    let separate = |depth: usize, out: &mut String| match one_line {
        true => out.push(' '),
        false => out.extend(std::iter::once('\n').chain(std::iter::repeat_n('\t', depth))),
    };
    out.push('{');
    for (key, value) in table.list.iter().map(|item| (String::new(), item)).chain(keyed) {
        separate(depth + 1, out);
        out.push_str(&key);
        print(value, depth + 1, out);
        out.push(',');
    }
    separate(depth, out);
    out.push('}');
}

/// The game reads UTF-8 whatever the file is saved as, so other characters are spelled byte by
/// byte.
pub(crate) fn ascii(literals: &str) -> String {
    literals.bytes().fold(String::new(), |mut out, byte| {
        _ = if byte.is_ascii() { out.write_char(byte.into()) } else { write!(out, "\\{byte}") };
        out
    })
}
