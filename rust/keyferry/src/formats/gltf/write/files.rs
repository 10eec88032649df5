//! The files of one output: a `.glb` alone, or a `.gltf` with its buffer and textures.
//!
//! Side files are named after the output, so that no two outputs in a folder want the same one.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::Json;
use super::earlier::{Earlier, checksum_of, mark};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::outputs::{EDITED_OUTPUT, Outputs, Ownership};
use crate::files;
use crate::format::{ClipReport, Context, Output, Written};
use crate::formats::gltf::read::uri;
use crate::formats::gltf::{Gltf, Rope, UNKNOWN_EXTENSION, container};
use crate::names::{UniqueNames, slug};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
const LONGEST_NAME: usize = 60;

/// A document in its final bytes.
pub(super) struct Finished {
    /// The main one first.
    files: Vec<Output>,
    pub(super) json: Bytes,
    pub(super) binary: Rope,
}

impl Finished {
    pub(super) fn size(&self) -> usize {
        self.files.iter().flat_map(|file| &file.chunks).map(Bytes::len).sum()
    }

    /// Decides which of the files that it replaces get a copy.
    pub(super) fn into_written(
        mut self,
        earlier: &Earlier,
        clips: Vec<ClipReport>,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Written {
        let mut outputs = Outputs::new(cx.files, &EDITED_OUTPUT);
        for (index, file) in self.files.iter_mut().enumerate() {
            let old = match index {
                0 => earlier.ownership,
                _ => outputs
                    .existing(&file.path)
                    .map_or(Ownership::Absent, |it| earlier.ownership_of(&it)),
            };
            // The input may be the only one of its kind, whoever wrote it.
            file.replaces_ours = old.is_expendable() && !earlier.is_input;
            let name = format!("{:?}", file.path);
            let remark = match old {
                Ownership::Absent | Ownership::Untouched => continue,
                _ if earlier.is_input => "is converted in place",
                Ownership::Unverified => "bears no mark of Keyferry, and is replaced",
                Ownership::Edited | Ownership::Foreign => {
                    outputs.replace_part(&file.path, &name, old);
                    continue;
                }
            };
            let note = EDITED_OUTPUT.with(format!("{name} {remark}")).severity(Severity::Note);
            outputs.keep_copy(&file.path, note);
        }
        let mut written = outputs.finish(clips, log);
        written.files = self.files;
        written
    }
}

pub(super) struct SideFiles<'a> {
    kind: Gltf,
    cx: &'a Context<'a>,
    earlier: &'a Earlier,
    textures: UniqueNames,
    files: Vec<Output>,
}

impl<'a> SideFiles<'a> {
    pub(super) fn new(kind: Gltf, earlier: &'a Earlier, cx: &'a Context<'a>) -> Self {
        Self { kind, cx, earlier, textures: UniqueNames::default(), files: Vec::new() }
    }

    /// Sounds, light profiles and the like are named by extensions that we do not know. Their URIs
    /// stay as they are, so the files must lie beside the output as they did beside the input.
    pub(super) fn warn_of_files_left_behind(&self, json: &[u8], log: &mut Diagnostics) {
        let mut found = Vec::new();
        uris_in_extensions(&serde_json::from_slice(json).unwrap_or_default(), None, &mut found);
        found.sort();
        found.dedup();
        let is_file = |(_, uri): &(String, String)| !uri::is_inline(uri) && !uri.contains("://");
        for (extension, uri) in found.into_iter().filter(is_file) {
            let path = uri::decode(&uri);
            if self.existing(&path).is_none() {
                let message = format!(
                    "the extension {extension:?} names the file {path:?}, which is not beside the \
                     output"
                );
                log.push(
                    UNKNOWN_EXTENSION.with(message).help("copy that file along with the output"),
                );
            }
        }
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
        self.files.push(Output { path, chunks: chunks.to_vec(), replaces_ours: false });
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
        let inside = binary.pieces().iter().filter(|_| self.kind == Gltf::Binary).map(|it| &it[..]);
        let mut checksums = vec![checksum_of([&json[..]].into_iter().chain(inside))];
        checksums.extend(
            self.files.iter().map(|file| checksum_of(file.chunks.iter().map(|it| &it[..]))),
        );
        mark(&mut json, &checksums);
        let json = Bytes::from(json);
        let chunks = match self.kind {
            Gltf::Text => vec![json.clone(), "\n".into()],
            Gltf::Binary => container::glb(&json, &binary, log)?,
        };
        self.files
            .insert(0, Output { path: self.cx.path.to_owned(), chunks, replaces_ours: false });
        Ok(Finished { files: self.files, json, binary })
    }
}

/// Collects each member called `uri` or `...Uri` inside an extension, with that extension's name.
/// The parser has bounded the depth.
fn uris_in_extensions(json: &Value, extension: Option<&str>, found: &mut Vec<(String, String)>) {
    for item in json.as_array().into_iter().flatten() {
        uris_in_extensions(item, extension, found);
    }
    for (key, value) in json.as_object().into_iter().flatten() {
        match (key.as_str(), value, extension) {
            ("extras", ..) => {}
            ("extensions", Value::Object(extensions), _) => {
                extensions.iter().for_each(|(name, it)| uris_in_extensions(it, Some(name), found));
            }
            (key, Value::String(uri), Some(name)) if key == "uri" || key.ends_with("Uri") => {
                found.push((name.to_owned(), uri.clone()));
            }
            _ => uris_in_extensions(value, extension, found),
        }
    }
}
