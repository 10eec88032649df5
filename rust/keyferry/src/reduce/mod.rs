//! Key reduction.

pub(crate) const CODES: &[crate::diagnostic::Code] = &[];
