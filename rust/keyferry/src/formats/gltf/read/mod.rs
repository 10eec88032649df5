//! From a document to a scene.

mod accessors;
mod clips;
mod details;
mod draco;
mod materials;
mod meshes;
mod meshopt;
mod nodes;
pub(super) mod uri;

use std::sync::Arc;

use self::accessors::Data;
pub(super) use self::details::details;
use super::container::Content;
use super::extensions::INSTANCING;
use super::schema::{self, Root};
use super::{MALFORMED, Original, Rope, UNKNOWN_EXTENSION, census, extensions, extras};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::UNREADABLE_FILE;
use crate::format::Context;
use crate::limits::{self, TOO_LARGE};
use crate::scene::{Clip, Scene};

/// Why a part cannot be read.
#[derive(Clone, Debug)]
enum Fault {
    Malformed(String),
    /// The bytes that all unpacked data may take are used up.
    TooLarge(usize),
}

impl<T: Into<String>> From<T> for Fault {
    fn from(cause: T) -> Self {
        Self::Malformed(cause.into())
    }
}

/// Reads every item of a list, and reports each one that fails.
fn each<'a, T, U>(
    kind: &str,
    items: &'a [T],
    log: &mut Diagnostics,
    mut read: impl FnMut(usize, &'a T, &mut Diagnostics) -> Result<U, Fault>,
) -> Result<Vec<U>, Refused> {
    let (mut all, mut verdict) = (Vec::with_capacity(items.len()), Ok(()));
    for (index, item) in items.iter().enumerate() {
        match read(index, item, log) {
            Ok(item) => all.push(item),
            Err(Fault::Malformed(cause)) => {
                let fault = MALFORMED.with(format!("{kind} {index} cannot be read: {cause}"));
                verdict = Err(
                    log.refuse(fault.help("export the model again from the program that made it"))
                );
            }
            Err(Fault::TooLarge(most)) => {
                let message = format!(
                    "{kind} {index} unpacks to more than the {most} bytes allowed for a file this \
                     size"
                );
                return Err(log.refuse(TOO_LARGE.with(message)));
            }
        }
    }
    verdict.map(|()| all)
}

fn item<'a, T>(kind: &str, items: &'a [T], index: usize) -> Result<&'a T, Fault> {
    items.get(index).ok_or_else(|| {
        format!("it refers to {kind} {index}, but there are only {}", items.len()).into()
    })
}

pub(super) fn read(
    content: Content,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Scene, Refused> {
    census::check(&content.json, log)?;
    let root = schema::parse(&content.json, cx.path, log)?;
    limits::NODES.check(root.nodes.len(), log)?;
    limits::CLIPS.check(root.animations.len(), log)?;
    for name in root.extensions_required.iter().filter(|name| !extensions::is_known(name)) {
        let message =
            format!("{:?} requires the extension {name:?}, which Keyferry does not know", cx.path);
        log.push(
            UNKNOWN_EXTENSION
                .with(message)
                .help("glTF output keeps its data; check other output by eye"),
        );
    }
    let buffers = buffers(&root, content.binary, cx, log)?;
    let data = Data::new(&root, &buffers);

    let images = materials::images(&root, &data, cx, log);
    let (materials, mappings): (Vec<_>, Vec<_>) = materials::read(&root, log)?.into_iter().unzip();
    let meshes = each("mesh", &root.meshes, log, |_, mesh, _| meshes::mesh(mesh, &mappings, &data));
    let skins = each("skin", &root.skins, log, |_, skin, _| meshes::skin(skin, &root, &data));
    let nodes = nodes::read(&root, log);
    let clips = clips::read(&root, &data, log);
    let mut scene = Scene {
        nodes: nodes?,
        meshes: meshes?,
        materials,
        images: images?,
        skins: skins?,
        clips: clips?,
        ..Scene::default()
    };
    let repeated = clips::drop_repeated(&mut scene, log);
    clips::warn_of_early_keys(&scene, log);
    nodes::hide_off_scene(&root, &mut scene, log);
    let notes = extras::take_notes(&mut scene, log);

    let is_inline = |buffer: &gltf_json::Buffer| buffer.uri.as_deref().is_some_and(uri::is_inline);
    scene.source = Some(Arc::new(Original {
        json: content.json,
        buffers,
        inline: !root.buffers.is_empty() && root.buffers.iter().all(is_inline),
        scene: scene.clone(),
        notes,
        repeated,
        annotated: root.animations.iter().map(schema::Animation::is_annotated).collect(),
        instanced: (0..root.nodes.len())
            .filter(|&node| root.nodes[node].extensions.contains_key(INSTANCING))
            .collect(),
    }));
    Ok(scene)
}

/// The clips alone of a document that has just been written, with `binary` as its first buffer.
pub(super) fn clips_of(
    json: &[u8],
    binary: &Rope,
    log: &mut Diagnostics,
) -> Result<Vec<Clip>, Refused> {
    let root = schema::parse(json, "the output", log)?;
    clips::read(&root, &Data::new(&root, &[Some(binary.clone()), None]), log)
}

fn buffers(
    root: &Root,
    mut binary: Option<Rope>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<Option<Rope>>, Refused> {
    let load = |(index, buffer): (usize, &gltf_json::Buffer)| {
        let stands_in = meshopt::is_fallback(buffer);
        let Some(reference) = &buffer.uri else {
            return Ok(binary.take_if(|_| index == 0 && !stands_in));
        };
        match uri::load(reference, cx, log)? {
            None if !stands_in => {
                let message = format!(
                    "{:?} keeps its data in {:?}, which is missing",
                    cx.path,
                    uri::decode(reference)
                );
                Err(log.refuse(
                    UNREADABLE_FILE.with(message).help("copy that file along with the model"),
                ))
            }
            bytes => Ok(bytes.map(Rope::from)),
        }
    };
    let loaded: Vec<_> = root.buffers.iter().enumerate().map(load).collect();
    loaded.into_iter().collect()
}
