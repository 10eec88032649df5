//! The first line of each text file of ours. It names the input and the model, and holds a checksum
//! that shows whether the file has been edited.

use crate::files::name_of;
use crate::formats::tpf::lua::quote;
use crate::text::Text;

const OPENING: &str = "-- Keyferry export of ";

/// `body` under the mark of an export of `input` to the model at `model`.
pub(super) fn marked(input: &str, model: &str, body: &str) -> String {
    format!("{OPENING}{}{}{}\n{body}", quote(input), for_model(model), checksum(body))
}

/// Whether we made the file from `input`.
pub(super) fn is_export_of(input: &str, bytes: &[u8]) -> bool {
    Text::head(bytes, 4096).starts_with(&format!("{OPENING}{} for ", quote(input)))
}

/// Whether some export made the file for the model at `model`.
pub(super) fn belongs_to(model: &str, bytes: &[u8]) -> bool {
    let line = first_line(bytes);
    line.starts_with(OPENING) && line.contains(&for_model(model))
}

/// Whether a file of ours is still as we wrote it.
pub(super) fn is_untouched(bytes: &[u8]) -> bool {
    let text = Text::decode("", bytes).string.replace('\r', "");
    text.split_once('\n')
        .is_some_and(|(mark, body)| mark.starts_with(OPENING) && mark.ends_with(&checksum(body)))
}

/// Whether the file held `body` when we wrote it.
pub(super) fn began_as(body: &str, bytes: &[u8]) -> bool {
    first_line(bytes).ends_with(&checksum(body))
}

fn first_line(bytes: &[u8]) -> String {
    Text::head(bytes, 4096).lines().next().unwrap_or_default().to_owned()
}

fn for_model(model: &str) -> String {
    format!(" for {} ", quote(name_of(model)))
}

fn checksum(body: &str) -> String {
    format!("({:08x})", crc32fast::hash(body.as_bytes()))
}
