//! From a scene to a document: the source's, edited where the scene differs from the one read.

mod channels;
mod clips;
mod compress;
mod earlier;
mod files;
mod json;
mod keys;
mod layout;
mod legal;
mod material_tracks;
mod materials;
mod meshes;
mod no_meshes;
mod nodes;
mod pointer_tracks;
mod reduced;
mod references;
mod samplers;
mod store;

use self::earlier::Earlier;
use self::files::{Finished, SideFiles};
use self::json::Json;
use self::store::Store;
use super::options::{Pack, WriteOptions};
use super::{Gltf, Original, UNKNOWN_EXTENSION, extensions};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::format::{ClipReport, Context, Written};
use crate::options::UNUSED_OPTION;
use crate::reduce::StillChannels;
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
    let original = Original::of(scene).unwrap_or(&empty);
    let options = cx.options.parse(log)?;
    let writer = Writer { original, earlier: Earlier::find(original, cx), kind, options, cx };
    if cx.tolerance.is_none() {
        warn_of_idle_options(options, log);
    } else if scene.clips.is_empty() && options.pack == Pack::Quantize {
        let idle = UNUSED_OPTION.with("no key was quantised, since there are no clips");
        log.push(idle.severity(Severity::Note));
    }
    let legal = legal::scene(scene, &original.scene);
    let (finished, mut clips) = if cx.tolerance.is_some() && !scene.clips.is_empty() {
        writer.reduced(&legal, log)?
    } else {
        let finished = writer.document(&legal, Opened::new(original), log)?;
        (finished, legal.clips.iter().map(ClipReport::new).collect())
    };
    clips.iter_mut().zip(&scene.clips).for_each(|(report, clip)| report.keys_in = clip.key_count());
    Ok(finished.into_written(&writer.earlier, clips, cx, log))
}

/// Without a tolerance no key may change.
fn warn_of_idle_options(options: WriteOptions, log: &mut Diagnostics) {
    let unused = |message: &str| UNUSED_OPTION.with(message);
    let mut say =
        |problem: Diagnostic, action| log.push(problem.advise(action, "tolerance", "1mm"));
    match options.pack {
        Pack::None => {}
        Pack::Quantize => {
            say(unused("no key was quantised, since that needs a tolerance"), "give one")
        }
        Pack::Meshopt => {
            let exact = unused("the keys keep all their bits, since there is no tolerance");
            say(exact.severity(Severity::Note), "make them much smaller");
        }
    }
    if options.still_channels != StillChannels::Auto {
        say(unused("still channels keep all their keys, since there is no tolerance"), "give one");
    }
}

/// What all versions of one output have in common.
struct Writer<'a> {
    original: &'a Original,
    earlier: Earlier,
    kind: Gltf,
    options: WriteOptions,
    cx: &'a Context<'a>,
}

impl<'a> Writer<'a> {
    fn document(
        &self,
        scene: &Scene,
        opened: Opened<'a>,
        log: &mut Diagnostics,
    ) -> Result<Finished, Refused> {
        let mut editor = Editor::new(scene, self.original, opened, self.options.pack);
        let mut side = SideFiles::new(self.kind, &self.earlier, self.cx);
        let images = editor.images(&mut side, log);
        editor.materials(&images);
        let meshes = editor.meshes();
        editor.skins();
        editor.nodes(&meshes);
        editor.clips(log);
        if editor.loses_meshes() {
            no_meshes::clear(&mut editor.json, log);
        }
        editor.warn_of_renumbering(log);
        if !editor.unknown.is_empty() {
            side.warn_of_files_left_behind(&self.original.json, log);
        }
        let (json, binary) = editor.lay_out(log)?;
        side.finish(json, binary, self.original.inline, log)
    }
}

/// The source's document, opened as far as every edit needs it.
struct Opened<'a> {
    json: Json<'a>,
    store: Store,
}

impl<'a> Opened<'a> {
    fn new(original: &'a Original) -> Self {
        let mut json = Json::raw(str::from_utf8(&original.json).unwrap_or(EMPTY_DOCUMENT));
        Self { store: Store::new(&mut json), json }
    }

    /// Opened further, for an edit of every clip.
    fn with_channels(mut self) -> Self {
        self.json.visit("animations/*/channels/*/sampler", &mut |_| {});
        self
    }
}

/// A document on its way from the source to the scene.
struct Editor<'a> {
    json: Json<'a>,
    store: Store,
    scene: &'a Scene,
    source: &'a Original,
    pack: Pack,
    /// What became of each of the source's nodes.
    new_ids: Vec<Option<NodeId>>,
    renumbers_nodes: bool,
    /// The extensions in use that may refer to anything by number.
    unknown: Vec<String>,
}

impl<'a> Editor<'a> {
    fn new(scene: &'a Scene, source: &'a Original, opened: Opened<'a>, pack: Pack) -> Self {
        let Opened { mut json, store } = opened;
        let used = json.list("extensionsUsed").iter().filter_map(Json::string);
        let unknown = used.filter(|name| !extensions::is_known(name)).collect();
        let mut new_ids = vec![None; source.scene.nodes.len()];
        for id in scene.node_ids().rev() {
            if let Some(new_id) = scene[id].origin.and_then(|origin| new_ids.get_mut(origin)) {
                *new_id = Some(id);
            }
        }
        let renumbers_nodes =
            new_ids.iter().zip(0..).any(|(id, origin)| *id != Some(NodeId(origin)));
        Self { json, store, scene, source, pack, new_ids, renumbers_nodes, unknown }
    }

    /// Lists an extension as used.
    fn declare(&mut self, extension: &str) {
        self.list_once("extensionsUsed", extension);
    }

    /// Lists an extension as one without which the file cannot be shown.
    fn require(&mut self, extension: &str) {
        self.declare(extension);
        self.list_once("extensionsRequired", extension);
    }

    fn list_once(&mut self, list: &str, name: &str) {
        if !self.json.list(list).iter().filter_map(Json::string).any(|known| known == name) {
            self.json.push(list, Json::of(name));
        }
    }

    fn loses_meshes(&self) -> bool {
        self.scene.meshes.is_empty() && !self.source.scene.meshes.is_empty()
    }

    fn warn_of_renumbering(&self, log: &mut Diagnostics) {
        let origin = |index: usize| self.scene.clips.get(index).and_then(|clip| clip.origin);
        let lists = [
            ("nodes", self.renumbers_nodes),
            ("clips", (0..self.source.scene.clips.len()).any(|i| origin(i) != Some(i))),
            ("meshes", self.loses_meshes()),
        ];
        let changed: Vec<&str> = lists.iter().filter(|it| it.1).map(|it| it.0).collect();
        if changed.is_empty() {
            return;
        }
        let what = changed.join(" and ");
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
