//! The files that an earlier export wrote and the model no longer needs.

use std::cell::LazyCell;

use bytes::Bytes;

use super::files::NewFiles;
use super::mark;
use crate::files::{self, folder_of, name_of};
use crate::format::Output;
use crate::formats::tpf::references::Kind;
use crate::text::Text;

impl NewFiles<'_> {
    /// Files that an earlier export of this input wrote, that nobody has edited, and that nothing
    /// names any more.
    pub(super) fn stale(&self) -> Vec<String> {
        let lua = self
            .others
            .values()
            .filter(|file| !file.path.ends_with(".blob") && !file.path.ends_with(".dds"));
        let texts = lua
            .filter(|file| !file.path.ends_with(".ani"))
            .map(Output::bytes)
            .chain([self.main.bytes.clone()]);
        let texts: String = texts.map(|bytes| Text::decode("", &bytes).string).collect();
        let neighbours = LazyCell::new(|| self.neighbours());
        let unused = |path: &String| {
            let name = name_of(path).trim_end_matches(".lua");
            let named = ['/', '"'].iter().any(|before| texts.contains(&format!("{before}{name}")));
            !named && !self.others.contains_key(path) && *path != self.main.path
        };
        let in_folder = |kind: Kind| {
            let folder = self.paths.folder(kind);
            let names = self.cx.files.list(folder.trim_end_matches('/'));
            names.into_iter().map(move |name| format!("{folder}{name}")).filter(unused)
        };
        let is_borrowed = |path: &str| {
            // A script is named only by its transformator.
            let name = name_of(path).trim_end_matches(".lua").replace(".script", ".trf");
            [format!("{}/{name}", self.paths.stem()), format!("\"{name}")]
                .iter()
                .any(|reference| neighbours.contains(reference))
        };
        let mut stale = Vec::new();
        for path in [Kind::Animation, Kind::Mesh, Kind::Material, Kind::Script]
            .into_iter()
            .flat_map(in_folder)
        {
            let ours = |bytes: &Bytes| {
                mark::is_export_of(self.cx.name, bytes)
                    && self.belongs_here(bytes)
                    && mark::is_untouched(bytes)
            };
            let is_text =
                [".ani", ".msh", ".mtl", ".lua"].iter().any(|ending| path.ends_with(ending));
            let Some(bytes) = is_text.then(|| self.existing(&path)).flatten().filter(ours) else {
                continue;
            };
            if is_borrowed(&path) {
                continue;
            }
            let text = Text::decode("", &bytes).string;
            if path.ends_with(".mtl") {
                stale.extend(
                    in_folder(Kind::Texture)
                        .filter(|texture| text.contains(&format!("/{}\"", name_of(texture)))),
                );
            }
            stale.extend(Some(format!("{path}.blob")).filter(|blob| self.existing(blob).is_some()));
            stale.push(path);
        }
        stale.sort();
        stale.dedup();
        stale
    }

    /// The text of the other models in the folder. A repaint begins as a copy, and goes on using
    /// our files.
    fn neighbours(&self) -> String {
        let folder = folder_of(self.cx.path);
        let own = name_of(self.cx.path);
        let is_other_model = |name: &String| {
            name.to_ascii_lowercase().ends_with(".mdl") && !name.eq_ignore_ascii_case(own)
        };
        let models = self.cx.files.list(folder).into_iter().filter(is_other_model);
        let contents = models.filter_map(|name| self.existing(&files::join(folder, &name)?));
        contents.map(|bytes| Text::decode("", &bytes).string).collect()
    }
}
