//! Clips joined on one clock, and split again.

pub(crate) const CODES: &[crate::diagnostic::Code] = &[];
