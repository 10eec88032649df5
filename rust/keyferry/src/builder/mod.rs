//! Scenes handed over by a DCC host.

pub(crate) const CODES: &[crate::diagnostic::Code] = &[];
