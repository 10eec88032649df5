//! What a plug-in exports and is given. These types are part of `include/keyferry.h`.

#![allow(non_camel_case_types, reason = "the types bear their C names")]
#![allow(unreachable_pub, reason = "cbindgen writes only what is public")]

use std::ffi::{c_char, c_void};

/// The version of `kf_plugin`. A plug-in of another version is refused.
pub const KF_PLUGIN_VERSION: u32 = 1;

/// One read or write of a plug-in. It, and all it leads to, lasts until that returns.
/// Use its functions only on the thread that it was given to; they copy what they are given.
#[repr(C)]
pub struct kf_plugin_call {
    /// `sizeof(kf_plugin_call)`.
    pub size: usize,
    /// The first argument of the functions below.
    pub host: *mut c_void,
    /// The name of the file to read or write, without its folder.
    pub name: *const c_char,
    /// A JSON object: those of the user's options that your schema names, in the types that it
    /// asks for.
    pub options: *const c_char,
    /// The file when reading; the scene as a GLB file when writing.
    pub bytes: *const u8,
    /// Length of `bytes`.
    pub bytes_len: usize,
    /// Hands over a result. When reading that is one GLB file, and `path` is ignored. When writing
    /// it is each file in turn, the main one first, with a path relative to that one's folder.
    pub emit: unsafe extern "C" fn(
        host: *mut c_void,
        path: *const c_char,
        bytes: *const u8,
        bytes_len: usize,
    ),
    /// Gives a file relative to the main one: a side file when reading, what is there already when
    /// writing. NULL if there is none.
    pub find: unsafe extern "C" fn(
        host: *mut c_void,
        path: *const c_char,
        len_out: *mut usize,
    ) -> *const u8,
    /// Reports a diagnostic, as a JSON object with `code`, `severity` ("error", "warning" or
    /// "note") and `message`, and if wanted `help`, `object`, `clip` and `time`. An error
    /// fails the call.
    pub report: unsafe extern "C" fn(host: *mut c_void, diagnostic: *const c_char),
}

/// A file format in a library of your own, which exports it as `KF_PLUGIN_EXPORT const kf_plugin
/// keyferry_plugin`. It need not link to libkeyferry. Its functions may be called from several
/// threads at once.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_plugin {
    /// `sizeof(kf_plugin)`.
    pub size: usize,
    /// `KF_PLUGIN_VERSION`.
    pub version: u32,
    /// A JSON object like those among the `formats` of `kf_catalog`. Only `name` is needed.
    pub description: *const c_char,
    /// Whether a file of this name and content is in the format. NULL goes by the extension alone.
    pub sniff: Option<
        unsafe extern "C" fn(name: *const c_char, bytes: *const u8, bytes_len: usize) -> bool,
    >,
    /// Turns a file into GLB, and returns whether it could. NULL if the format is only written.
    pub read: Option<unsafe extern "C" fn(call: *const kf_plugin_call) -> bool>,
    /// Turns GLB into files, and returns whether it could. NULL if the format is only read.
    pub write: Option<unsafe extern "C" fn(call: *const kf_plugin_call) -> bool>,
}
