//! The C ABI. `include/keyferry.h` is generated from this crate, so its doc comments are written
//! for C.
//!
//! Every export passes [`result::call`], the one panic barrier, and reads its arguments through
//! [`pointers`]. The contract that makes those reads sound is stated once, at the top of the
//! header.

#![allow(non_camel_case_types, reason = "the types bear their C names")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all")]

mod pointers;

// The header lists the functions in this order.
pub mod jobs;
pub mod result;

pub mod report;
pub mod types;

pub mod catalog;
pub mod context;
pub mod scene;

pub mod builder;

// mlua builds Lua but leaves it out of static libraries, whose users could not know where to find
// it.
#[cfg(feature = "tpf")]
#[link(name = "lua5.2", kind = "static", modifiers = "+bundle")]
unsafe extern "C" {}
