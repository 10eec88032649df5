//! Removes the files that we wrote for a model and that it no longer needs.

use std::cell::LazyCell;
use std::collections::HashSet;

use bytes::Bytes;

use super::mark;
use super::paths::Paths;
use crate::export::outputs::{Outputs, Ownership};
use crate::files::{self, Resolver, folder_of, name_of};
use crate::formats::tpf::references::Kind;
use crate::text::Text;

/// Removes those of the model's text files that nothing names any more and that `may_go`, with the
/// binary files that go with them. `outputs` show the model as it will be.
pub(super) fn remove_unused(
    outputs: &mut Outputs<'_>,
    paths: Paths<'_>,
    may_go: impl Fn(&[u8]) -> bool,
) {
    let written: HashSet<String> = outputs.files().iter().map(|file| file.path.clone()).collect();
    let in_folder = |outputs: &Outputs<'_>, kind: Kind, ending: &str| -> Vec<String> {
        let folder = paths.folder(kind);
        let names = outputs.list(folder.trim_end_matches('/')).into_iter();
        names.filter(|name| name.ends_with(ending)).map(|name| format!("{folder}{name}")).collect()
    };
    let old_materials: Vec<Bytes> = in_folder(outputs, Kind::Material, ".mtl")
        .iter()
        .filter_map(|path| outputs.existing(path))
        .filter(|bytes| mark::belongs_to(paths.model, bytes))
        .collect();
    let mut named = names_in(&content(outputs, paths.model));
    // Each kind is named by the model, or by a kind before it.
    let kinds = [
        (Kind::Animation, ".ani"),
        (Kind::Mesh, ".msh"),
        (Kind::Material, ".mtl"),
        (Kind::Script, ".trf.lua"),
        (Kind::Script, ".script.lua"),
    ];
    for (kind, ending) in kinds {
        let mut unused = Vec::new();
        let neighbours = LazyCell::new(|| neighbours(outputs, paths.model));
        for path in in_folder(outputs, kind, ending) {
            let name = name_of(&path).trim_end_matches(".lua");
            let is_used = written.contains(&path) || named.contains(name);
            let old = if is_used { None } else { outputs.existing(&path) };
            let old = old.filter(|old| mark::belongs_to(paths.model, old) && may_go(old));
            match old.filter(|_| !is_borrowed(name, paths, &neighbours)) {
                Some(old) => unused.push((path, old)),
                None if matches!(kind, Kind::Material | Kind::Script) => {
                    named.extend(names_in(&content(outputs, &path)));
                }
                None => {}
            }
        }
        for (path, old) in unused {
            outputs.remove(&path, mark::ownership(&old));
            if kind == Kind::Mesh {
                remove_binary(outputs, &format!("{path}.blob"), &old);
            }
        }
    }
    for path in in_folder(outputs, Kind::Texture, ".dds") {
        let name = name_of(&path);
        let names_it = |material: &&Bytes| names_in(material).contains(name);
        if !named.contains(name)
            && let Some(material) = old_materials.iter().find(names_it)
        {
            remove_binary(outputs, &path, material);
        }
    }
}

/// A file that the user has put beside ours stays.
fn remove_binary(outputs: &mut Outputs<'_>, path: &str, owner: &[u8]) {
    let Some(old) = outputs.existing(path) else { return };
    let ownership = mark::binary_ownership(path, &old, owner);
    if ownership != Ownership::Foreign {
        outputs.remove(path, ownership);
    }
}

/// A repaint begins as a copy of the model, and goes on using our files.
fn is_borrowed(name: &str, paths: Paths<'_>, neighbours: &str) -> bool {
    let references = [format!("{}/{name}", paths.stem()), format!("\"{name}")];
    references.iter().any(|reference| neighbours.contains(reference))
}

/// The text of the other models in the folder.
pub(super) fn neighbours(files: &dyn Resolver, model: &str) -> String {
    let is_other_model = |name: &String| {
        name.to_ascii_lowercase().ends_with(".mdl") && !name.eq_ignore_ascii_case(name_of(model))
    };
    let models = files.list(folder_of(model)).into_iter().filter(is_other_model);
    let paths = models.filter_map(|name| files::join(folder_of(model), &name));
    paths.map(|path| Text::decode("", &content(files, &path)).string).collect()
}

/// Every piece of a file that could be the last part of a reference. Searching the text also finds
/// the references that Lua code puts together.
fn names_in(file: &[u8]) -> HashSet<String> {
    let text = Text::decode("", file).string;
    let pieces = text.split(['"', '\'', '/', '@', '[', ']']);
    pieces.filter(|piece| piece.contains('.')).map(str::to_owned).collect()
}

fn content(files: &dyn Resolver, path: &str) -> Bytes {
    files.read(path).ok().flatten().unwrap_or_default()
}
