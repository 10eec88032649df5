//! Keyframes that all parts share.
