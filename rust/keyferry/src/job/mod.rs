//! Converting, checking and comparing files.
