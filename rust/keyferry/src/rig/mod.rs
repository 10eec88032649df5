//! A clip as rigid parts.

pub(crate) const CODES: &[crate::diagnostic::Code] = &[];
