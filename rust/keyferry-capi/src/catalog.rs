//! Questions that need no file: versions, formats, rules and clip names.

use std::ffi::c_char;

use keyferry::{Registry, rules, tokens};
use serde_json::json;

use crate::context::kf_context;
use crate::pointers::{json, text};
use crate::result::{call, invalid, kf_result, kf_status};

/// Changes only when a program built for an earlier header would break. Additions leave it as it
/// is.
pub const KF_ABI_VERSION: u32 = 1;

/// The `KF_ABI_VERSION` that the library was built with. Check that it is your header's.
#[unsafe(no_mangle)]
pub extern "C" fn kf_abi_version() -> u32 {
    KF_ABI_VERSION
}

/// The library's version, such as "0.1.0". The text lasts as long as the library is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn kf_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Answers with all that can be named in settings and reports: `formats` with the JSON Schemas of
/// their options, `rules` (`profiles`, `options` and `list`), the diagnostic `codes`, and the
/// `tokens` of StarCraft II clip names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_catalog(
    context: Option<&kf_context>,
    result_out: *mut *mut kf_result,
) -> kf_status {
    let body = || {
        let mut catalog =
            context.map_or_else(|| Registry::new().to_json(), |context| context.registry.to_json());
        catalog["rules"]["list"] = json!(rules::list());
        catalog["tokens"] = json!(tokens::all());
        Ok(Some(kf_result::answer(&catalog)))
    };
    // SAFETY: the header's contract.
    unsafe { call(result_out, body) }
}

/// Answers with the clip that StarCraft II would play, as `keyferry match --json` does. A miss is
/// no failure.
///
/// `clips` is a JSON array of names, or of objects with a `name` and a `frequency`. `request` is a
/// JSON object with `text` and, if wanted, `mode`, `states`, `roll` and `bracket`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_name_match(
    clips: *const c_char,
    request: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            text(clips, "clips").and(text(request, "request"))?;
            let (clips, request) =
                (json::<Vec<_>>(clips, "clips")?, json::<tokens::Request>(request, "request")?);
            if !(0.0..1.0).contains(&request.roll) {
                return Err(invalid(format!(
                    "the roll is {}, and must be from 0 to below 1",
                    request.roll
                )));
            }
            Ok(Some(kf_result::answer(&tokens::find(&clips, &request))))
        })
    }
}

/// Answers with what StarCraft II would make of a clip name: its `canonical` spelling, its
/// `unknown` words, whether it is `looping`, and a `suggestion` for a foreign name such as
/// "idle_01".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_name_describe(
    name: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || Ok(Some(kf_result::answer(&tokens::describe(text(name, "name")?)))))
    }
}
