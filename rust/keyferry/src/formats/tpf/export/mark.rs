//! The first line of each text file of ours. It names the input and the model, and holds checksums
//! that show whether the file, and the binary files that go with it, have been edited.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::UTF_8;

use crate::export::outputs::{DDS_SEAL_AT, Ownership, checksum};
use crate::files::name_of;
use crate::formats::tpf::lua::{self, quote};

const OPENING: &str = "-- Keyferry export of ";
/// Bytes that the line fits in.
const LONGEST: usize = 4096;

/// `body` under the mark of an export of `input` to the model at `model`. `binaries` are the paths
/// and contents of the files that go with it.
pub(super) fn marked(input: &str, model: &str, body: &str, binaries: &[Binary]) -> String {
    let mut line = format!("{OPENING}{}{}", quote(input), for_model(model));
    for binary in binaries {
        _ = write!(line, "{}={:08x} ", name_of(&binary.path), checksum(&binary.bytes));
    }
    format!("{line}{}\n{body}", sum_of(body))
}

/// A file that only we have changed, with the checksum in its mark brought up to date.
pub(super) fn renewed(file: &[u8]) -> Vec<u8> {
    let text = unguessed(file).replace('\r', "");
    let (mark, body) = text.split_once('\n').unwrap_or_default();
    let (opening, _) = mark.rsplit_once('(').unwrap_or_default();
    format!("{opening}{}\n{body}", sum_of(body)).into_bytes()
}

/// A file that cannot hold a mark, and so is listed in that of a text file.
pub(super) struct Binary {
    pub(super) path: String,
    pub(super) bytes: Vec<u8>,
}

/// The input that we made the file from.
pub(super) fn input_of(file: &[u8]) -> Option<String> {
    lua::unquote(first_line(file).strip_prefix(OPENING)?)
}

pub(super) fn is_export_of(input: &str, file: &[u8]) -> bool {
    first_line(file).starts_with(&format!("{OPENING}{} for ", quote(input)))
}

/// Whether some export made the file for the model at `model`.
pub(super) fn belongs_to(model: &str, file: &[u8]) -> bool {
    let line = first_line(file);
    line.starts_with(OPENING) && line.contains(&for_model(model))
}

/// Whose a text file is. Other line ends are no edit.
pub(super) fn ownership(file: &[u8]) -> Ownership {
    if !first_line(file).starts_with(OPENING) {
        return Ownership::Foreign;
    }
    let text = unguessed(file).replace('\r', "");
    match text.split_once('\n') {
        Some((mark, body)) if mark.ends_with(&sum_of(body)) => Ownership::Untouched,
        _ => Ownership::Edited,
    }
}

/// Whether the file held `body` when we wrote it.
pub(super) fn began_as(body: &str, file: &[u8]) -> bool {
    first_line(file).ends_with(&sum_of(body))
}

/// The checksum that the binary file at `path` had when we wrote the text file `owner`.
pub(super) fn listed_sum(path: &str, owner: &[u8]) -> Option<u32> {
    let line = first_line(owner);
    let (_, listed) = line.rsplit_once(&format!(" {}=", name_of(path)))?;
    u32::from_str_radix(listed.get(..8)?, 16).ok()
}

/// Whether a mark lists the binary files that go with it, which the first release's did not.
fn lists_binaries(owner: &[u8]) -> bool {
    first_line(owner).rsplit('"').next().is_some_and(|end| end.contains('='))
}

/// Whose the binary `file` at `path` is, which goes with the text file `owner`.
pub(super) fn binary_ownership(path: &str, file: &[u8], owner: &[u8]) -> Ownership {
    // The seal still tells where the owner has stayed as the user edited it, list and all.
    if let Some(sealed) = Ownership::of_seal(file, DDS_SEAL_AT) {
        return sealed;
    }
    match listed_sum(path, owner) {
        Some(sum) => Ownership::of_sum(file, sum),
        None if first_line(owner).starts_with(OPENING) && !lists_binaries(owner) => {
            Ownership::Unverified
        }
        None => Ownership::Foreign,
    }
}

fn first_line(file: &[u8]) -> String {
    let head = unguessed(&file[..file.len().min(LONGEST)]);
    head.split(['\n', '\r']).next().unwrap_or_default().to_owned()
}

/// We write UTF-8, so a mark is those very bytes unless an editor has put a byte-order mark before
/// them. A guess at the encoding could read the same mark differently each time.
fn unguessed(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

fn for_model(model: &str) -> String {
    format!(" for {} ", quote(name_of(model)))
}

fn sum_of(body: &str) -> String {
    format!("({:08x})", checksum(body.as_bytes()))
}
