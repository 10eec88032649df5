//! The policies that every writer shares, so that each promise is kept in one place.

pub(crate) mod allowance;
pub(crate) mod losses;
pub(crate) mod outputs;
