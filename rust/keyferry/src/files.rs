//! How formats see files: through a resolver, inside a root, never the disk itself.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use bytes::Bytes;

use crate::diagnostic::{Diagnostics, Refused, codes};

codes! {
    /// A file names another one outside its own folder, by an absolute path or by a URL. Keyferry
    /// does not follow such references, so that a model from a stranger cannot pull private files
    /// into an export. If you trust the file, widen the folder with `--root DIR`.
    OUTSIDE_ROOT = Error "outside-root";

    /// A file that the job needs is missing or cannot be opened. The message gives its name and the
    /// system's reason.
    UNREADABLE_FILE = Error "unreadable-file";
}

/// A tree of files: a folder, memory, or a host's callback.
///
/// Paths are relative to its root, separated by `/`, and free of `.` and `..`.
pub trait Resolver: Sync {
    /// The bytes of a file, or `None` if there is no such file.
    fn read(&self, path: &str) -> io::Result<Option<Bytes>>;

    /// The names of the files and folders in a folder (`""` is the root); empty if unknown.
    fn list(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }
}

/// Files in memory, by path.
impl Resolver for BTreeMap<String, Bytes> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        Ok(self.get(path).cloned())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let inside = self.keys().filter_map(|path| path.strip_prefix(&prefix)?.split('/').next());
        let mut names: Vec<String> = inside.map(str::to_owned).collect();
        names.sort();
        names.dedup();
        names
    }
}

/// The names in `folder` once `changes` are made to `files`. A path without a value is removed.
pub(crate) fn list_with_changes<T>(
    files: &dyn Resolver,
    folder: &str,
    changes: &BTreeMap<String, Option<T>>,
) -> Vec<String> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let mut names: BTreeSet<String> = files.list(folder).into_iter().collect();
    for (path, content) in changes.range(prefix.clone()..) {
        let Some(inside) = path.strip_prefix(&prefix) else { break };
        match content {
            Some(_) => names.extend(inside.split('/').next().map(str::to_owned)),
            None => _ = names.remove(inside),
        }
    }
    names.into_iter().collect()
}

/// A file that was found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct File {
    /// Relative to the root, in the letter case it really has.
    pub path: String,
    /// Its content.
    pub bytes: Bytes,
}

/// The folder part of a path; empty for a file in the root.
pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The last part of a path.
pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The last part of a path, without its extension.
pub(crate) fn stem_of(path: &str) -> &str {
    name_of(path).rsplit_once('.').map_or(name_of(path), |(stem, _)| stem)
}

/// Follows `reference` from `folder`. `None` if it is absolute, a URL, or climbs out of the root.
pub(crate) fn join(folder: &str, reference: &str) -> Option<String> {
    // A colon is a URL scheme, a drive or an NTFS stream.
    if reference.starts_with(['/', '\\']) || reference.contains([':', '\0']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(reference.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// Reads `reference`, relative to `folder`, in whatever letter case it exists. `None` if it does
/// not.
pub(crate) fn find(
    files: &dyn Resolver,
    folder: &str,
    reference: &str,
    log: &mut Diagnostics,
) -> Result<Option<File>, Refused> {
    let Some(wanted) = join(folder, reference) else {
        let problem = OUTSIDE_ROOT
            .with(format!("{reference:?} lies outside the folder that this job may use"));
        return Err(log.refuse(problem.help("move the file beside the model").advise(
            "allow a wider folder",
            "root",
            "DIR",
        )));
    };
    let mut read = |path: String| match files.read(&path) {
        Ok(bytes) => Ok(bytes.map(|bytes| File { path, bytes })),
        Err(error) => {
            Err(log.refuse(UNREADABLE_FILE.with(format!("{path:?} cannot be read: {error}"))))
        }
    };
    if let found @ Some(_) = read(wanted.clone())? {
        return Ok(found);
    }
    let mut tried = vec![wanted.clone()];
    for path in [respell(files, &wanted)].into_iter().chain(usual_spellings(&wanted)) {
        if !tried.contains(&path) {
            if let found @ Some(_) = read(path.clone())? {
                return Ok(found);
            }
            tried.push(path);
        }
    }
    Ok(None)
}

/// With the extension, or the whole name, in lower and in upper case: a host's callback cannot list
/// what there is.
fn usual_spellings(path: &str) -> impl Iterator<Item = String> {
    let name = path.len() - name_of(path).len();
    [name + stem_of(path).len(), name].into_iter().flat_map(move |from| {
        let (kept, changed) = path.split_at(from);
        [kept.to_owned() + &changed.to_lowercase(), kept.to_owned() + &changed.to_uppercase()]
    })
}

/// `path` with each part in the letter case that exists, as Windows would find it. New parts stay
/// as given.
pub(crate) fn respell(files: &dyn Resolver, path: &str) -> String {
    path.split('/').fold(String::new(), |folder, part| {
        let names = files.list(&folder);
        let alike = names.iter().filter(|name| name.to_lowercase() == part.to_lowercase());
        let name = alike.min_by_key(|name| (*name != part, *name)).map_or(part, String::as_str);
        if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_stay_inside_the_root() {
        assert_eq!(join("a/b", "..\\c/./d.bin").as_deref(), Some("a/c/d.bin"));
        for reference in [
            "../../x",
            "/etc/x",
            "\\\\host\\x",
            "C:x",
            "file:///x",
            "https://example.org/x",
            "b/../../../x",
        ] {
            assert_eq!(join("a", reference), None, "{reference}");
        }
    }

    #[test]
    fn a_resolver_that_cannot_list_is_asked_for_the_usual_spellings() {
        struct Exact;
        impl Resolver for Exact {
            fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
                Ok(["Cars/Race.dat", "Cars/MILL.ACT"].contains(&path).then(Bytes::new))
            }
        }
        let found = ["Race.DAT", "mill.act"]
            .map(|name| find(&Exact, "Cars", name, &mut Diagnostics::default()));
        assert_eq!(
            found.map(|file| file.unwrap().unwrap().path),
            ["Cars/Race.dat", "Cars/MILL.ACT"]
        );
    }

    #[test]
    fn files_are_found_in_any_letter_case() {
        let files = BTreeMap::from([("Custom/MILL.M".to_owned(), Bytes::from("mesh"))]);
        let found = find(&files, "custom", "mill.m", &mut Diagnostics::default());
        assert_eq!(found.unwrap().unwrap().path, "Custom/MILL.M");
        assert_eq!(respell(&files, "custom/new.m"), "Custom/new.m");
    }
}
