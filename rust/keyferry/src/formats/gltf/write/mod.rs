//! From a scene to a document: the source's, edited where the scene differs from the one read.

mod clips;
mod files;
mod json;
mod layout;
mod legal;
mod material_tracks;
mod materials;
mod meshes;
mod nodes;

mod reduced;
mod store;

use self::json::Json;
use self::store::Store;
use super::{Gltf, Original, UNKNOWN_EXTENSION, extensions};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{ClipReport, Context, Written};
use crate::scene::{NodeId, Scene};

/// What a scene from another format is written into.
const EMPTY_DOCUMENT: &str =
    r#"{"asset":{"version":"2.0","generator":"Keyferry"},"scene":0,"scenes":[{}]}"#;

pub(super) fn write(
    scene: &Scene,
    kind: Gltf,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let empty = Original { json: EMPTY_DOCUMENT.into(), ..Original::default() };
    let source = Original::of(scene).unwrap_or(&empty);
    let legal = legal::scene(scene, &source.scene);
    let finish = |scene: &Scene, log: &mut Diagnostics| document(scene, source, kind, cx, log);
    let (finished, mut clips) = match cx.tolerance {
        Some(_) if !scene.clips.is_empty() => reduced::write(&legal, source, finish, cx, log)?,
        _ => (finish(&legal, log)?, legal.clips.iter().map(ClipReport::new).collect()),
    };
    clips.iter_mut().zip(&scene.clips).for_each(|(report, clip)| report.keys_in = clip.key_count());
    Ok(Written { files: finished.files, clips, ..Written::default() })
}

fn document(
    scene: &Scene,
    source: &Original,
    kind: Gltf,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<files::Finished, Refused> {
    let mut editor = Editor::new(scene, source);
    let mut side = files::SideFiles::new(kind, source, cx);
    let images = editor.images(&mut side, log);
    editor.materials(&images);
    let meshes = editor.meshes();
    editor.skins();
    editor.nodes(&meshes);
    editor.clips(log);
    editor.warn_of_renumbering(log);
    let binary =
        layout::lay_out(&mut editor.json, editor.store, source, editor.unknown.is_empty(), log)?;
    side.finish(editor.json, binary, source.inline, log)
}

/// A document on its way from the source to the scene.
struct Editor<'a> {
    json: Json<'a>,
    store: Store,
    scene: &'a Scene,
    source: &'a Original,
    /// What became of each of the source's nodes.
    new_ids: Vec<Option<NodeId>>,
    /// The extensions in use that may refer to anything by number.
    unknown: Vec<String>,
}

impl<'a> Editor<'a> {
    fn new(scene: &'a Scene, source: &'a Original) -> Self {
        let mut json = Json::raw(str::from_utf8(&source.json).unwrap_or(EMPTY_DOCUMENT));
        let used = json.list("extensionsUsed").iter().filter_map(Json::string);
        let unknown = used.filter(|name| !extensions::is_known(name)).collect();
        let mut new_ids = vec![None; source.scene.nodes.len()];
        for id in scene.node_ids().rev() {
            scene[id]
                .origin
                .and_then(|origin| new_ids.get_mut(origin))
                .into_iter()
                .for_each(|new_id| *new_id = Some(id));
        }
        Self { store: Store::new(&mut json), json, scene, source, new_ids, unknown }
    }

    /// Lists an extension as used.
    fn declare(&mut self, extension: &str) {
        if !self
            .json
            .list("extensionsUsed")
            .iter()
            .any(|known| known.string().is_some_and(|known| known == extension))
        {
            self.json.push("extensionsUsed", Json::of(extension));
        }
    }

    fn renumbers_nodes(&self) -> bool {
        self.new_ids.iter().enumerate().any(|(origin, new_id)| *new_id != Some(NodeId(origin)))
    }

    fn warn_of_renumbering(&self, log: &mut Diagnostics) {
        let origin = |index: usize| self.scene.clips.get(index).and_then(|clip| clip.origin);
        let what = match (
            self.renumbers_nodes(),
            (0..self.source.scene.clips.len()).any(|i| origin(i) != Some(i)),
        ) {
            (false, false) => return,
            (true, false) => "nodes",
            (false, true) => "clips",
            (true, true) => "nodes and clips",
        };
        for name in &self.unknown {
            let message = format!(
                "{what} were removed or reordered, and the unknown extension {name:?} may refer \
                 to them"
            );
            log.push(
                UNKNOWN_EXTENSION
                    .with(message)
                    .help("its data is unchanged; check that it still fits"),
            );
        }
    }
}

/// Sets a name that has changed. An empty one is left out.
fn rename(json: &mut Json<'_>, name: &str, before: &str) {
    if name != before {
        json.put(&["name"], (!name.is_empty()).then(|| Json::of(name)));
    }
}
