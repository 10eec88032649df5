//! The files of one output: a `.glb` alone, or a `.gltf` with its buffer and textures.
//!
//! Side files are named after the output, so that no two outputs in a folder want the same one.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use xxhash_rust::xxh3::Xxh3;

use super::Json;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files;
use crate::format::{Context, Output};
use crate::formats::gltf::read::uri;
use crate::formats::gltf::{Gltf, Original, Rope, container};
use crate::names::{UniqueNames, slug};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
const LONGEST_NAME: usize = 60;
/// How many other models in the folder are asked whether they share a side file. Reading all would
/// make a batch quadratic.
const NEIGHBOURS: usize = 32;

/// A document in its final bytes.
pub(super) struct Finished {
    /// The main one first.
    pub(super) files: Vec<Output>,
    pub(super) json: Bytes,
    pub(super) binary: Rope,
}

pub(super) struct SideFiles<'a> {
    kind: Gltf,
    cx: &'a Context<'a>,
    earlier: Earlier,
    textures: UniqueNames,
    files: Vec<Output>,
}

/// The file that the output replaces.
#[derive(Default)]
struct Earlier {
    /// We made it from another format. A glTF that only passed through bears no mark of ours.
    ours: bool,
    /// The paths of its side files, relative to it.
    references: Vec<String>,
    json: Bytes,
}

impl Earlier {
    fn read(path: &str, cx: &Context<'_>) -> Option<Self> {
        let content =
            container::open(&cx.files.read(path).ok()??, path, &mut Diagnostics::default()).ok()?;
        let mut json = Json::raw(str::from_utf8(&content.json).ok()?);
        let mut earlier = Self { json: content.json.clone(), ..Self::default() };
        json.visit("asset/generator", &mut |name| {
            earlier.ours = name.string().is_some_and(|name| name == "Keyferry")
        });
        for path in ["buffers/*/uri", "images/*/uri"] {
            json.visit(path, &mut |reference| {
                let file = reference.string().filter(|reference| !uri::is_inline(reference));
                earlier.references.extend(file.as_deref().map(uri::decode));
            });
        }
        Some(earlier)
    }

    /// Gives up the side files that other models in the folder use too. Copies are named alike, and
    /// are asked first.
    fn disown_shared(&mut self, cx: &Context<'_>) {
        let (folder, own) = (files::folder_of(cx.path), files::name_of(cx.path));
        let mut names = cx.files.list(folder);
        names.retain(|name| {
            name.to_ascii_lowercase().ends_with(".gltf") && !name.eq_ignore_ascii_case(own)
        });
        names.sort_by_key(|name| (!name.contains(files::stem_of(own)), name.clone()));
        for other in names
            .iter()
            .take(NEIGHBOURS)
            .filter_map(|name| Self::read(&files::join(folder, name)?, cx))
        {
            self.references.retain(|reference| !other.references.contains(reference));
        }
    }
}

impl<'a> SideFiles<'a> {
    pub(super) fn new(kind: Gltf, source: &Original, cx: &'a Context<'a>) -> Self {
        let mut earlier = Earlier::read(cx.path, cx).unwrap_or_default();
        let is_in_place = earlier.json == source.json;
        if is_in_place && !earlier.references.is_empty() {
            earlier.disown_shared(cx);
        }
        Self { kind, cx, earlier, textures: UniqueNames::default(), files: Vec::new() }
    }

    fn path(&self, reference: &str) -> Option<String> {
        files::join(files::folder_of(self.cx.path), reference)
    }

    fn existing(&self, reference: &str) -> Option<Bytes> {
        self.cx.files.read(&self.path(reference)?).ok()?
    }

    /// Whether a URI leads from a `.gltf` output to these very bytes, as it does beside the input.
    pub(super) fn already_holds(&self, reference: &str, bytes: &Bytes) -> bool {
        self.kind == Gltf::Text && self.existing(&uri::decode(reference)).as_ref() == Some(bytes)
    }

    /// Returns its URI; `None` if it belongs inside the output.
    pub(super) fn add_texture(
        &mut self,
        name: &str,
        extension: &str,
        bytes: &Bytes,
    ) -> Option<String> {
        (self.kind == Gltf::Text).then(|| {
            let name =
                if name.is_empty() { "texture".to_owned() } else { slug(name, LONGEST_NAME) };
            let stem = format!(
                "{}.textures/{}",
                files::stem_of(self.cx.path),
                self.textures.claim(&name, LONGEST_NAME)
            );
            self.add(&stem, extension, std::slice::from_ref(bytes))
        })
    }

    /// Returns its URI. If another model's file has the name, a hash of the content is added to it.
    fn add(&mut self, stem: &str, extension: &str, chunks: &[Bytes]) -> String {
        let mut reference = format!("{stem}.{extension}");
        let foreign =
            self.existing(&reference).filter(|_| !self.earlier.references.contains(&reference));
        if foreign.is_some_and(|foreign| !foreign.iter().eq(chunks.iter().flatten())) {
            let mut hash = Xxh3::new();
            chunks.iter().for_each(|chunk| hash.update(chunk));
            reference = format!("{stem}.{:08x}.{extension}", hash.digest() as u32);
        }
        let path = match files::folder_of(self.cx.path) {
            "" => reference.clone(),
            folder => format!("{folder}/{reference}"),
        };
        self.files.push(Output { path, chunks: chunks.to_vec(), replaces_ours: self.earlier.ours });
        utf8_percent_encode(&reference, ESCAPED).to_string()
    }

    /// With `inline`, a `.gltf` holds its buffer as a data URI.
    pub(super) fn finish(
        mut self,
        mut document: Json<'_>,
        binary: Rope,
        inline: bool,
        log: &mut Diagnostics,
    ) -> Result<Finished, Refused> {
        if let (Gltf::Text, [buffer, ..]) = (self.kind, document.list("buffers")) {
            let reference = if inline {
                format!(
                    "data:application/octet-stream;base64,{}",
                    BASE64_STANDARD.encode(binary.pieces().concat())
                )
            } else {
                self.add(files::stem_of(self.cx.path), "bin", binary.pieces())
            };
            buffer.set("uri", Json::of(&reference));
        }
        let mut json = Vec::new();
        document.print(&mut json);
        let json = Bytes::from(json);
        let chunks = match self.kind {
            Gltf::Text => vec![json.clone(), "\n".into()],
            Gltf::Binary => container::glb(&json, &binary, log)?,
        };
        self.files.insert(
            0,
            Output { path: self.cx.path.to_owned(), chunks, replaces_ours: self.earlier.ours },
        );
        Ok(Finished { files: self.files, json, binary })
    }
}
