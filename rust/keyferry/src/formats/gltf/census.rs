//! Counts what JSON holds before it is parsed: three bytes of `{},` can become a thousand in
//! memory.

use crate::diagnostic::{Diagnostics, Refused};
use crate::limits::{self, Limit};

const VALUES: Limit = Limit { what: "JSON values", most: 6_000_000 };
const OBJECTS: Limit = Limit { what: "JSON objects", most: 1_500_000 };
const ITEMS: Limit =
    Limit { what: "materials, meshes, images or the like in one list", most: 100_000 };
/// Text this short is within every limit.
const HARMLESS: usize = 2 * ITEMS.most;

pub(super) fn check(json: &[u8], log: &mut Diagnostics) -> Result<(), Refused> {
    if json.len() < HARMLESS {
        return Ok(());
    }
    let (mut values, mut objects, mut items, mut depth) = (0, 0, 0, 0_usize);
    let (mut rest, mut key) = (json, &[][..]);
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'"' => {
                let (string, after) = split_string(rest);
                (key, rest) = (if depth == 1 { string } else { key }, after);
            }
            b'{' | b'[' => {
                (depth, values, objects) =
                    (depth + 1, values + 1, objects + usize::from(*byte == b'{'));
                items = if depth == 2 { 1 } else { items };
            }
            b',' => (values, items) = (values + 1, items + usize::from(depth == 2)),
            b']' | b'}' => {
                if depth == 2 {
                    limit_of(key).check(items, log)?;
                }
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
    }
    // A list that is never closed is parsed all the same.
    limit_of(key).check(if depth > 1 { items } else { 0 }, log)?;
    OBJECTS.check(objects, log)?;
    VALUES.check(values, log)
}

fn limit_of(list: &[u8]) -> Limit {
    match list {
        b"nodes" => limits::NODES,
        b"animations" => limits::CLIPS,
        b"accessors" | b"bufferViews" => OBJECTS,
        _ => ITEMS,
    }
}

/// The content of a string whose opening quote has been read, and what follows it.
fn split_string(text: &[u8]) -> (&[u8], &[u8]) {
    let mut escaped = false;
    let closes = |&byte: &u8| {
        !std::mem::replace(&mut escaped, false) && {
            escaped = byte == b'\\';
            byte == b'"'
        }
    };
    text.iter().position(closes).map_or((text, &[]), |end| (&text[..end], &text[end + 1..]))
}
