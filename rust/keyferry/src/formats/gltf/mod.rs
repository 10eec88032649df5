//! glTF 2.0, as `.gltf` and `.glb`.
//!
//! Reading gives a [`Scene`] that keeps its document as a [`Original`]. Writing edits that document
//! where the scene differs from the one read, so what Keyferry does not understand passes through.
//! A scene from another format is the same edit, made to an empty document.

mod census;
mod container;
mod extensions;
mod extras;
mod material_paths;
mod options;
mod read;
mod rope;
mod schema;
#[cfg(test)]
mod tests;
mod write;

use std::any::Any;

use bytes::Bytes;

use self::extras::Notes;
use self::rope::Rope;
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::format::{Context, Description, Format, Written};
use crate::scene::{Scene, Source};

codes! {
    /// The file is not valid glTF 2.0: it is cut short, its JSON is broken, or one part refers to
    /// another that is missing or of the wrong shape. The message names the place. Export or
    /// download the model again.
    MALFORMED = Error "gltf-malformed";

    /// The file uses a glTF extension that Keyferry does not know. glTF output keeps its data as it
    /// is, and other formats ignore it. This is reported where that may matter: when the file
    /// declares that it cannot be shown without the extension, when nodes, clips or meshes that
    /// the extension might refer to by number were removed or renumbered, or when it names a file
    /// that is not beside the output.
    UNKNOWN_EXTENSION = Warning "gltf-unknown-extension";

    /// The settings under `extras.keyferry` are damaged, or come from a newer Keyferry, so they are
    /// ignored. The motion itself is read as usual. Update Keyferry, or delete the custom property.
    BAD_EXTRAS = Warning "gltf-bad-extras";

    /// The file holds objects that are not part of its default scene, such as other scenes or
    /// levels of detail. Those that no clip moves count as hidden. glTF output keeps them as they
    /// are.
    OFF_SCENE = Note "gltf-off-scene";

    /// A clip has two channels for the same property of one node, which glTF forbids. Players
    /// differ in what they make of it. Keyferry plays the last, and writes only that one.
    REPEATED_CHANNEL = Warning "gltf-repeated-channel";

    /// A clip has keys before time 0, which glTF forbids. A clip starts at 0, so the motion before
    /// that is never seen and is not measured. Start the action at frame 0 or later, and export it
    /// again.
    EARLY_KEYS = Warning "gltf-early-keys";
}

/// The two containers. Either reads both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gltf {
    Text,
    Binary,
}

impl Format for Gltf {
    fn describe(&self) -> Description {
        let (extensions, title, codes) = match self {
            Self::Text => (&["gltf"][..], "glTF 2.0", CODES),
            Self::Binary => (&container::BINARY_EXTENSIONS[..], "glTF 2.0, binary", &[][..]),
        };
        Description {
            name: extensions[0].into(),
            title: title.into(),
            extensions: extensions.iter().map(|&it| it.into()).collect(),
            write_options: crate::options::schema::<options::WriteOptions>(),
            codes: codes.to_vec(),
            keeps_scene: true,
            ..Description::default()
        }
    }

    fn sniff(&self, name: &str, bytes: &[u8]) -> bool {
        container::sniff(name, bytes) == Some(*self)
    }

    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        read::read(container::open(bytes, cx.path, log)?, cx, log)
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        write::write(scene, *self, cx, log)
    }
}

/// The document that a scene was read from.
#[derive(Debug, Default)]
struct Original {
    /// UTF-8.
    json: Bytes,
    /// `None` for a buffer that only stands in for compressed data.
    buffers: Vec<Option<Rope>>,
    /// Whether the buffers were all data URIs.
    inline: bool,
    /// The scene as read, to tell what has changed since.
    scene: Scene,
    /// The clip settings and the timeline, by the node that held them.
    notes: Notes,
    /// For each animation, the channels that a later one overrides, in order.
    repeated: Vec<Vec<usize>>,
    /// For each animation, whether something that we do not know may rely on its channels.
    annotated: Vec<bool>,
    /// The nodes that show their mesh many times over.
    instanced: Vec<usize>,
}

impl Original {
    fn of(scene: &Scene) -> Option<&Self> {
        let source: &dyn Any = scene.source.as_deref()?;
        source.downcast_ref()
    }
}

impl Source for Original {}
