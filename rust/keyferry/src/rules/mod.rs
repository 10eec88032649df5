//! Export rules.

pub(crate) const CODES: &[crate::diagnostic::Code] = &[];
