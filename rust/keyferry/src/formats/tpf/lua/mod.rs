//! Lua as a file format: running it safely, printing it, and finding places in its text.

mod literal;
pub(super) mod outline;
mod print;
mod sandbox;
mod value;

pub(super) use self::print::{ascii, field, quote, resource, unquote};
pub(super) use self::sandbox::Sandbox;
pub(super) use self::value::{Table, Value, table};
use crate::diagnostic::Location;
use crate::text::Text;

/// A file, and the table that its `data()` returns.
#[derive(Clone)]
pub(super) struct Document {
    pub(super) path: String,
    pub(super) text: Text,
    pub(super) value: Value,
    /// It marks text for translation with `_()`, which `value` does not show.
    pub(super) translates: bool,
}

impl Document {
    /// Where `key` is set in the table constructor at byte `at`; failing that, the constructor or
    /// the file.
    pub(super) fn locate(&self, at: Option<usize>, key: &str) -> Location {
        let Some(at) = at else { return self.text.locate(0..0) };
        self.text.locate(
            outline::field(&self.text.string, at, key).map_or(at..at + 1, |field| field.whole),
        )
    }
}
