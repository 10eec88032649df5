//! One call into a plug-in, and the functions by which it answers.

use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use keyferry::{Bytes, Code, Context, Diagnostic, Diagnostics, Options, Refused};
use serde_json::Value;

use crate::abi::kf_plugin_call;
use crate::format::PLUGIN_FAILED;

/// A plug-in's `read` or `write`.
pub(crate) type Function = unsafe extern "C" fn(*const kf_plugin_call) -> bool;

struct Host<'a> {
    cx: &'a Context<'a>,
    log: Diagnostics,
    emitted: Vec<(String, Bytes)>,
    /// What `find` gave pointers to.
    found: Vec<Bytes>,
}

/// Calls `function` of the plug-in `plugin`, and returns the files that it emits: at least one.
pub(crate) fn call(
    plugin: &str,
    function: Function,
    bytes: &[u8],
    schema: &Value,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<(String, Bytes)>, Refused> {
    cx.checkpoint(log)?;
    let name = c_string(cx.path.rsplit('/').next().unwrap_or_default());
    let options = cx.options.typed_by(schema);
    for (key, value) in &options {
        let own = &schema["properties"][key];
        if !Options::is_of_type(value, own) {
            let kind = own["type"].as_str().map_or_else(|| own["type"].to_string(), str::to_owned);
            let message = format!("the option {key} is {value}, but must be of type {kind}");
            return Err(log.refuse(Code::BAD_OPTION.with(message)));
        }
    }
    let options = c_string(&Value::Object(options).to_string());
    let mut host = Host { cx, log: Diagnostics::default(), emitted: Vec::new(), found: Vec::new() };
    let call = kf_plugin_call {
        size: size_of::<kf_plugin_call>(),
        host: (&raw mut host).cast(),
        name: name.as_ptr(),
        options: options.as_ptr(),
        bytes: bytes.as_ptr(),
        bytes_len: bytes.len(),
        emit,
        find,
        report,
    };
    // SAFETY: whoever loaded the plug-in vouched for it, and all that `call` points to outlives
    // this line.
    let succeeded = unsafe { function(&raw const call) };
    let verdict = host.log.stop_on_error();
    log.extend(host.log);
    verdict?;
    if !succeeded || host.emitted.is_empty() {
        return Err(log.refuse(
            PLUGIN_FAILED.with(format!("the plug-in {plugin} gave no file and no reason")),
        ));
    }
    Ok(host.emitted)
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).expect("no zero is left")
}

/// Serves a request of the plug-in. A request that makes no sense fails the call, and no panic
/// reaches C.
///
/// # Safety
/// `host` is the one that the plug-in was given, and `text` is NULL or a C string.
unsafe fn serve<T>(
    host: *mut c_void,
    text: *const c_char,
    work: impl FnOnce(&mut Host<'_>, &str) -> Result<T, String>,
) -> Option<T> {
    // SAFETY: the caller's promise.
    let (host, text) = unsafe {
        (host.cast::<Host<'_>>().as_mut()?, if text.is_null() { c"" } else { CStr::from_ptr(text) })
    };
    // Plug-ins quote from files of any encoding, and a message is no reason to fail.
    let outcome = catch_unwind(AssertUnwindSafe(|| work(host, &text.to_string_lossy())));
    let outcome = outcome.unwrap_or_else(|_| Err("made Keyferry fail".to_owned()));
    outcome.map_err(|cause| host.log.push(PLUGIN_FAILED.with(format!("the plug-in {cause}")))).ok()
}

unsafe extern "C" fn emit(host: *mut c_void, path: *const c_char, bytes: *const u8, length: usize) {
    let keep = |host: &mut Host<'_>, path: &str| {
        if host.emitted.iter().any(|(earlier, _)| earlier == path) {
            return Err(format!("emitted {path:?} twice"));
        }
        let bytes = match length {
            0 => Bytes::new(),
            _ if bytes.is_null() || length > isize::MAX as usize => {
                return Err(format!("emitted no bytes for {path:?}"));
            }
            // SAFETY: the plug-in keeps to the header.
            _ => Bytes::copy_from_slice(unsafe { std::slice::from_raw_parts(bytes, length) }),
        };
        host.emitted.push((path.to_owned(), bytes));
        Ok(())
    };
    // SAFETY: the plug-in keeps to the header.
    unsafe { serve(host, path, keep) };
}

unsafe extern "C" fn find(
    host: *mut c_void,
    path: *const c_char,
    len_out: *mut usize,
) -> *const u8 {
    let look = |host: &mut Host<'_>, path: &str| {
        let bytes = host.cx.find(path, &mut host.log).ok().flatten().map(|file| file.bytes);
        host.found.extend(bytes.clone());
        Ok(bytes)
    };
    // SAFETY: the plug-in keeps to the header.
    unsafe {
        let bytes = serve(host, path, look).flatten();
        if let Some(length) = len_out.as_mut() {
            *length = bytes.as_ref().map_or(0, Bytes::len);
        }
        bytes.map_or(ptr::null(), |bytes| bytes.as_ptr())
    }
}

unsafe extern "C" fn report(host: *mut c_void, diagnostic: *const c_char) {
    let record = |host: &mut Host<'_>, json: &str| {
        let diagnostic = serde_json::from_str::<Diagnostic>(json);
        host.log.push(
            diagnostic
                .map_err(|error| format!("reported something that is no diagnostic: {error}"))?,
        );
        Ok(())
    };
    // SAFETY: the plug-in keeps to the header.
    unsafe { serve(host, diagnostic, record) };
}
