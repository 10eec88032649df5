//! Loads C plug-ins as formats.
//!
//! A plug-in knows only GLB and JSON. Everything else that a format owes its users, from option
//! checking to the measured error of an export, is done here on its behalf.

mod abi;
mod call;
mod format;

use std::error::Error;
use std::ffi::CStr;
use std::path::Path;
use std::sync::Arc;

use keyferry::{Description, Format, UsageError};
use libloading::Library;

use self::abi::{KF_PLUGIN_VERSION, kf_plugin};
use self::format::Plugin;
pub use self::format::unmeasured;

/// Why a library cannot serve as a plug-in.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("cannot be opened: {0}")]
    Missing(#[from] std::io::Error),
    #[error("is no library for this system: {}", .0.source().unwrap_or(.0))]
    Unloadable(libloading::Error),
    #[error("does not export the symbol keyferry_plugin")]
    NoSymbol,
    #[error("is of plug-in version {0}, and this Keyferry loads version {KF_PLUGIN_VERSION}")]
    Version(u32),
    #[error("gives {0} as the size of its kf_plugin, which is too small")]
    Size(usize),
    #[error("has a description that cannot be used: {0}")]
    Description(String),
}

impl Fault {
    fn help(&self) -> &'static str {
        match self {
            Self::Missing(_) => "give the path of the library; plug-ins are never searched for",
            Self::Unloadable(_) => {
                "build it for this system, and install the libraries that it needs"
            }
            _ => "build it against this Keyferry's keyferry.h, as docs/plugins.md shows",
        }
    }
}

/// Loads the plug-in at `path`, which is never searched for. It stays loaded as long as the format
/// lives.
///
/// # Safety
/// The library's code runs with all the rights of this program, and must keep to `keyferry.h`.
pub unsafe fn load(path: &Path) -> Result<Arc<dyn Format>, UsageError> {
    // SAFETY: the caller's promise.
    match unsafe { open(path) } {
        Ok(plugin) => Ok(Arc::new(plugin)),
        Err(fault) => {
            Err(UsageError::new(format!("the plug-in {} {fault}", path.display()), fault.help()))
        }
    }
}

unsafe fn open(path: &Path) -> Result<Plugin, Fault> {
    // The system would search its library folders for a bare name.
    let path = std::path::absolute(path)?;
    std::fs::metadata(&path)?;
    // SAFETY: the caller vouches for the library. Every version of the table begins with its size
    // and its version.
    unsafe {
        let library = Library::new(&path).map_err(Fault::Unloadable)?;
        let table =
            *library.get::<*const kf_plugin>("keyferry_plugin").map_err(|_| Fault::NoSymbol)?;
        let table = match ((*table).version, (*table).size) {
            (KF_PLUGIN_VERSION, size) if size >= size_of::<kf_plugin>() => *table,
            (KF_PLUGIN_VERSION, size) => return Err(Fault::Size(size)),
            (version, _) => return Err(Fault::Version(version)),
        };
        let json =
            if table.description.is_null() { c"{}" } else { CStr::from_ptr(table.description) };
        Ok(Plugin::new(library, table, describe(json.to_bytes()).map_err(Fault::Description)?))
    }
}

fn describe(json: &[u8]) -> Result<Description, String> {
    let mut description: Description =
        serde_json::from_slice(json).map_err(|error| error.to_string())?;
    let is_word = |word: &String| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    if let Some(word) =
        [&description.name].into_iter().chain(&description.extensions).find(|word| !is_word(word))
    {
        return Err(format!(
            "its name and extensions must be letters, digits, _ and -, not {word:?}"
        ));
    }
    description.extensions.iter_mut().for_each(|extension| extension.make_ascii_lowercase());
    description.codes.extend(format::CODES);
    Ok(description)
}
