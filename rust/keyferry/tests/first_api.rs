//! A client of the first release's API. It names every public item of that release, so it stops
//! compiling if a later one breaks any. Leave it as it is when the API grows.

#![allow(clippy::type_complexity, reason = "the signatures are spelled out on purpose")]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{Deref, IndexMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fs, io};

use keyferry::builder::{Builder, MeshArrays, Space, Up};
use keyferry::glam::{DAffine3, DQuat, DVec3};
use keyferry::rules::{Info, Selection};
use keyferry::scene::{
    Alpha, Array, Clip, ClipRange, Easing, Extras, Image, ImageId, Influences, Interpolation,
    Material, MaterialId, Mesh, MeshId, Node, NodeId, Player, Pose, Primitive, Property, Segment,
    Skin, SkinId, Timeline, Track, Transform,
};
use keyferry::tokens::{
    About, Bracket, Candidate, Category, Match, Mode, ParseModeError, Request, Suggestion, Token,
    Vocabulary,
};
use keyferry::{
    Budget, Bytes, ClipReport, Code, Context, Description, Diagnostic, Diagnostics, File,
    FileReport, Format, Input, Job, Length, Location, NodeInfo, Options, Output, ParseLengthError,
    Progress, Refused, Registry, Report, Resolver, Scene, SceneInfo, Settings, Severity, Status,
    Target, UsageError, Written, rules, timeline, tokens,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A type has these public fields, of these types.
macro_rules! fields {
    ($owner:ty => $($field:ident: $kind:ty,)+) => {
        const _: fn(&$owner) = |it| { $(let _: *const $kind = &raw const it.$field;)+ };
    };
}

/// These types implement all of these traits.
macro_rules! implement {
    ($first:ident $(+ $more:ident)* => $($kind:ty,)+) => {
        const _: () = {
            const fn check<T: $first $(+ $more)*>() {}
            $(check::<$kind>();)+
        };
    };
}

// Functions and constants.
const _: fn(Space, Option<Length>) -> Builder = Builder::new;
const _: fn(&mut Builder, Image) -> ImageId = Builder::add_image;
const _: fn(&mut Builder, &str, [u32; 2], &[u8], &mut Diagnostics) -> Result<ImageId, Refused> =
    Builder::add_pixels;
const _: fn(&mut Builder, Material, &mut Diagnostics) -> Result<MaterialId, Refused> =
    Builder::add_material;
const _: fn(&mut Builder, &MeshArrays<'_>, &mut Diagnostics) -> Result<MeshId, Refused> =
    Builder::add_mesh;
const _: fn(&mut Builder, Skin) -> SkinId = Builder::add_skin;
const _: fn(&mut Builder, Node, Option<DAffine3>, &mut Diagnostics) -> Result<NodeId, Refused> =
    Builder::add_node;
const _: fn(&mut Builder, Clip) = Builder::add_clip;
const _: fn(&mut Builder, Track, &mut Diagnostics) -> Result<(), Refused> = Builder::add_track;
const _: fn(&mut Builder, Clip, &[NodeId], &[f64], f64, &mut Diagnostics) -> Result<(), Refused> =
    Builder::begin_clip;
const _: fn(&Builder) -> Vec<f64> = Builder::wanted_times;
const _: fn(&mut Builder, &[f32], &[u8], &[f32], &mut Diagnostics) -> Result<(), Refused> =
    Builder::add_samples;
const _: fn(&mut Builder) = Builder::remove_clip;
const _: fn(&mut Builder, Option<Timeline>) = Builder::set_timeline;
const _: fn(&Builder, &mut Diagnostics) -> Result<Scene, Refused> = Builder::finish;
const _: Space = Space::GLTF;
const _: fn(Up, f64) -> Option<Space> = Space::new;
const _: fn(&Space, &Scene) -> Scene = Space::show;
const _: fn(&Code, String) -> Diagnostic = Code::with;
const _: fn(String, Severity, String) -> Diagnostic = Diagnostic::new;
const _: fn(Diagnostic, String) -> Diagnostic = Diagnostic::help;
const _: fn(&mut Diagnostics, Diagnostic) = Diagnostics::push;
const _: fn(&mut Diagnostics, Diagnostic) -> Refused = Diagnostics::refuse;
const _: fn(&Diagnostics) -> Result<(), Refused> = Diagnostics::stop_on_error;
const _: fn(&Diagnostics) -> &[Diagnostic] = Diagnostics::as_slice;
const _: fn(&'static str, &'static dyn Resolver, &'static Options) -> Context<'static> =
    Context::new;
const _: fn(&Context<'static>, &str, &mut Diagnostics) -> Result<Option<File>, Refused> =
    Context::find;
const _: fn(&Context<'static>, &mut Diagnostics) -> Result<(), Refused> = Context::checkpoint;
const _: fn(String, Bytes) -> Output = Output::new;
const _: fn(&Output) -> Bytes = Output::bytes;
const _: fn(&Clip) -> ClipReport = ClipReport::new;
const _: fn(&Job<'static>, &[Input<'_>], Target<'_>) -> Result<Report, UsageError> = Job::convert;
const _: fn(&Job<'static>, Input<'_>, Input<'_>) -> Result<Report, UsageError> = Job::diff;
const _: fn(&Job<'static>, &[Input<'_>]) -> Result<Report, UsageError> = Job::check;
const _: fn(&Job<'static>, Input<'_>) -> Result<Report, UsageError> = Job::info;
const _: fn(&Job<'static>, Input<'_>) -> Result<(Option<Scene>, Report), UsageError> = Job::load;
const _: fn(&Job<'static>, Input<'_>) -> Result<(Option<Scene>, Report), UsageError> = Job::fix;
const _: fn(&'static Registry, &'static Settings) -> Job<'static> = Job::new;
const _: fn(Job<'static>, &'static (dyn Fn(Progress<'_>) + Sync)) -> Job<'static> =
    Job::on_progress;
const _: fn(Job<'static>, &'static AtomicBool) -> Job<'static> = Job::cancelled_by;
const _: fn(Job<'static>, fn(&fs::File) -> io::Result<Bytes>) -> Job<'static> = Job::map_files_with;
const _: fn(&Report) -> String = Report::to_html;
const _: fn(&Report) -> String = Report::to_svg;
const _: fn() -> Registry = Registry::new;
const _: fn(&mut Registry, Arc<dyn Format>) -> Result<(), UsageError> = Registry::add;
const _: fn(&Registry, &str) -> Result<Arc<dyn Format>, UsageError> = Registry::format;
const _: for<'a> fn(&'a Registry, &str) -> Result<&'a Code, UsageError> = Registry::explain;
const _: fn(&Registry) -> Value = Registry::to_json;
const _: fn(&Report) -> bool = Report::succeeded;
const _: fn(&Report) -> String = Report::to_json;
const _: fn(&str) -> Result<Settings, UsageError> = Settings::from_json;
const _: fn(String, String) -> UsageError = UsageError::new;
const _: fn(&UsageError) -> &Diagnostic = UsageError::diagnostic;
const _: fn(&Options, &Value) -> Map<String, Value> = Options::typed_by;
const _: fn() -> Vec<Info> = rules::list;
const _: fn(&mut Scene, Option<&str>, &Context<'_>, &mut Diagnostics) -> Result<(), Refused> =
    rules::after_read;
const _: fn(&Scene, &Selection, &Context<'_>, &mut Diagnostics) -> Result<(), Refused> =
    rules::check;
const _: fn(&mut Scene, &Selection, &Context<'_>, &mut Diagnostics) -> Result<(), Refused> =
    rules::fix;
const _: fn() -> [&'static str; 4] = rules::profiles;
const _: fn(Option<&str>, Option<&str>, &[String], &mut Diagnostics) -> Result<Selection, Refused> =
    Selection::new;
const _: fn() -> Value = rules::options_schema;
const _: fn(String, Vec<Track>) -> Clip = Clip::new;
const _: fn(&Clip, NodeId, Property) -> Option<&Track> = Clip::track;
const _: fn(&Clip) -> usize = Clip::key_count;
const _: fn(NodeId, Property, Interpolation, Vec<f32>, Vec<f32>) -> Track = Track::new;
const _: fn(&Track) -> usize = Track::width;
const _: fn(Easing, f64) -> f64 = Easing::apply;
const _: fn(String, Option<NodeId>) -> Node = Node::new;
const _: fn(&Scene, NodeId) -> String = Scene::label;
const _: fn(&'static Scene, Option<&'static Clip>) -> Player<'static> = Player::new;
const _: fn(&Player<'static>, NodeId, f64) -> Transform = Player::local;
const _: fn(&Player<'static>, f64) -> Pose = Player::at;
const _: fn(&Player<'static>, f64, &mut Pose) = Player::sample;
const _: Transform = Transform::IDENTITY;
const _: fn(DVec3, DQuat) -> Transform = Transform::rigid;
const _: fn(&Transform) -> DAffine3 = Transform::to_affine;
const _: fn(&DAffine3) -> Transform = Transform::from_affine;
const _: fn(&Scene, &mut Diagnostics) -> Result<(), Refused> = Scene::validate;
const _: fn(&mut Scene, bool, &Context<'_>, &mut Diagnostics) -> Result<(), Refused> =
    timeline::split_if_due;
const _: [Mode; 4] = Mode::ALL;
const _: fn(String) -> Request = Request::new;
const _: fn(String) -> Candidate = Candidate::new;
const _: fn(&Scene) -> Vec<Candidate> = Candidate::all;
const _: fn(&[Candidate], &Request) -> Match = tokens::find;
const _: fn(&str) -> About = tokens::describe;
const _: fn() -> Vec<Token> = tokens::all;
const _: fn(&mut Scene, Node) -> NodeId = Scene::add_node;
const _: fn(&mut Scene, Mesh) -> MeshId = Scene::add_mesh;
const _: fn(&mut Scene, Material) -> MaterialId = Scene::add_material;
const _: fn(&mut Scene, Image) -> ImageId = Scene::add_image;
const _: fn(&mut Scene, Skin) -> SkinId = Scene::add_skin;

// Fields.
fields! { MeshArrays<'static> =>
    name: &'static str, positions: &'static [f32], corners: &'static [u32],
    triangles: &'static [u32], materials: &'static [i32], normals: &'static [f32],
    uvs: &'static [f32], colors: &'static [f32], joints: &'static [u16], weights: &'static [f32],
    morphs: &'static [f32],
}
fields! { Code => name: Cow<'static, str>, severity: Severity, explanation: Cow<'static, str>, }
fields! { Diagnostic =>
    code: String, severity: Severity, message: String, help: String, object: Option<String>,
    clip: Option<String>, time: Option<f64>, distance: Option<f64>, location: Option<Box<Location>>,
}
fields! { Location => file: String, line: usize, column: usize, length: usize, excerpt: String, }
fields! { File => path: String, bytes: Bytes, }
fields! { Description =>
    name: String, title: String, extensions: Vec<String>, main_file: Option<String>,
    root_folders: Vec<String>, companions: Vec<String>, read_only: bool, write_only: bool,
    rules: Option<String>, read_options: Value, write_options: Value, codes: Vec<Code>,
}
fields! { Context<'static> =>
    path: &'static str, name: &'static str, files: &'static dyn Resolver, options: &'static Options,
    tolerance: Option<Length>,
}
fields! { Written => files: Vec<Output>, removed: Vec<String>, clips: Vec<ClipReport>, }
fields! { Output => path: String, chunks: Vec<Bytes>, replaces_ours: bool, }
fields! { ClipReport =>
    name: String, duration: f64, keys_in: usize, keys_out: usize, tolerance: f64, max_error: f64,
    budgets: Vec<Budget>, error_curve: Vec<f32>,
}
fields! { Budget => name: String, used: usize, limit: usize, }
fields! { SceneInfo =>
    nodes: Vec<NodeInfo>, meshes: usize, materials: usize, images: usize, diagonal: f64,
}
fields! { NodeInfo =>
    name: String, depth: usize, vertices: usize, triangles: usize, joints: usize, keys: usize,
}
fields! { Progress<'static> => done: usize, total: usize, input: &'static str, }
fields! { Report => schema: u32, files: Vec<FileReport>, }
fields! { FileReport =>
    input: String, compared_with: Option<String>, status: Status, format: Option<String>,
    outputs: Vec<String>, unchanged: Vec<String>, removed: Vec<String>, backups: Vec<String>,
    dependencies: Vec<String>, bytes_in: u64, bytes_out: u64, clips: Vec<ClipReport>,
    diagnostics: Vec<Diagnostic>, scene: Option<SceneInfo>, contents: Vec<Output>,
}
fields! { Settings =>
    to: Option<String>, from: Option<String>, clips: Vec<String>, tolerance: Option<Length>,
    rules: Option<String>, skip_rules: Vec<String>, options: Options, jobs: Option<usize>,
    dry_run: bool, strict: bool, incremental: bool, root: Option<PathBuf>,
}
fields! { Info =>
    code: String, summary: String, severity: Severity, fixable: bool, profiles: Vec<&'static str>,
}
fields! { Clip =>
    name: String, duration: f64, tracks: Vec<Track>, segments: Vec<Segment>, extras: Extras,
    bake_error: f64,
}
fields! { Track =>
    node: NodeId, property: Property, interpolation: Interpolation, times: Array<f32>,
    values: Array<f32>,
}
fields! { Segment =>
    node: NodeId, start: f64, duration: f64, easing: Easing, from: Transform, translation: DVec3,
    axis: DVec3, turns: f64,
}
fields! { Timeline => fps: f64, clips: Vec<ClipRange>, }
fields! { ClipRange => name: String, start: f64, end: f64, extras: Extras, }
fields! { Mesh => name: String, primitives: Vec<Primitive>, }
fields! { Primitive =>
    positions: Array<[f32; 3]>, normals: Array<[f32; 3]>, tangents: Array<[f32; 4]>,
    uvs: Array<[f32; 2]>, colors: Array<[f32; 4]>, influences: Vec<Influences>,
    morphs: Vec<Array<[f32; 3]>>, triangles: Array<[u32; 3]>, material: Option<MaterialId>,
}
fields! { Influences => joints: Array<[u16; 4]>, weights: Array<[f32; 4]>, }
fields! { Skin => name: String, joints: Vec<NodeId>, inverse_binds: Vec<DAffine3>, }
fields! { Material =>
    name: String, color: [f32; 4], texture: Option<ImageId>, normal_texture: Option<ImageId>,
    metallic: f32, roughness: f32, alpha: Alpha, double_sided: bool, unlit: bool, extras: Extras,
}
fields! { Image => name: String, bytes: Bytes, }
fields! { Scene =>
    nodes: Vec<Node>, meshes: Vec<Mesh>, materials: Vec<Material>, images: Vec<Image>,
    skins: Vec<Skin>, clips: Vec<Clip>, timeline: Option<Timeline>,
}
fields! { Node =>
    name: String, parent: Option<NodeId>, rest: Transform, matrix: Option<DAffine3>, visible: bool,
    mesh: Option<MeshId>, skin: Option<SkinId>, weights: Vec<f32>, extras: Extras,
}
fields! { Pose => world: Vec<DAffine3>, visible: Vec<bool>, weights: Vec<Vec<f64>>, }
fields! { Transform => translation: DVec3, rotation: DQuat, scale: DVec3, }
fields! { Request => text: String, mode: Mode, states: Vec<String>, roll: f64, bracket: bool, }
fields! { Candidate => name: String, frequency: u32, }
fields! { Match =>
    request: String, mode: Mode, clips: Vec<String>, indices: Vec<usize>, odds: Vec<f64>,
    picked: Option<String>, reasons: Vec<String>, bracket: Option<Bracket>,
}
fields! { Bracket => opening: Vec<String>, content: Vec<String>, closing: Vec<String>, }
fields! { About =>
    name: String, vocabulary: Vocabulary, canonical: String, unknown: Vec<String>,
    suggestion: Option<Suggestion>, looping: bool,
}
fields! { Suggestion => name: String, clean: bool, }
fields! { Token => name: &'static str, category: Category, }

// Variants, and the types that a client may take apart whole.
const _: fn(Up) -> bool = |it| matches!(it, Up::Y | Up::Z);
const _: fn(Severity) = |(Severity::Note | Severity::Warning | Severity::Error)| {};
const _: fn(Budget) = |Budget { name: _, used: _, limit: _ }| {};
const _: fn(Input<'static>) -> bool = |it| {
    matches!(
        it,
        Input::Path(_) | Input::Memory { path: _, files: _ } | Input::Scene { name: _, scene: _ }
    )
};
const _: fn(Target<'static>) -> bool =
    |it| matches!(it, Target::Path(_) | Target::Memory { path: _, files: _ });
const _: fn(Status) = |(Status::Ok | Status::Failed | Status::Skipped)| {};
const _: fn(Length) -> bool = |it| matches!(it, Length::Metres(_) | Length::Percent(_));
const _: fn(Property) -> bool = |it| {
    matches!(
        it,
        Property::Translation
            | Property::Rotation
            | Property::Scale
            | Property::Visibility
            | Property::Weights
    )
};
const _: fn(Interpolation) -> bool =
    |it| matches!(it, Interpolation::Step | Interpolation::Linear | Interpolation::Cubic);
const _: fn(Easing) -> bool = |it| {
    matches!(
        it,
        Easing::Linear
            | Easing::QuadraticIn
            | Easing::QuadraticOut
            | Easing::Smoothstep
            | Easing::Overshoot
            | Easing::Sine
    )
};
const _: fn(Influences) = |Influences { joints: _, weights: _ }| {};
const _: fn(Alpha) -> bool = |it| matches!(it, Alpha::Opaque | Alpha::Mask(_) | Alpha::Blend);
const _: fn(Transform) = |Transform { translation: _, rotation: _, scale: _ }| {};
const _: fn(Mode) -> bool =
    |it| matches!(it, Mode::Best | Mode::Full | Mode::NoExtra | Mode::Variation);
const _: fn(Vocabulary) -> bool = |it| {
    matches!(
        it,
        Vocabulary::Appendix | Vocabulary::Engine | Vocabulary::Unknown | Vocabulary::Disallowed
    )
};
const _: fn(Category) -> bool = |it| {
    matches!(
        it,
        Category::Action
            | Category::State
            | Category::DeathType
            | Category::Directional
            | Category::Emotional
            | Category::Body
            | Category::Character
            | Category::Ui
            | Category::Misc
            | Category::GlobalLoop
            | Category::Special
            | Category::ExplicitVariation
            | Category::Legacy
            | Category::Disallowed
            | Category::Engine
    )
};
const _: fn(Map<String, Value>) -> Options = Options;
const _: fn(usize) -> (NodeId, MeshId, MaterialId, ImageId, SkinId) =
    |it| (NodeId(it), MeshId(it), MaterialId(it), ImageId(it), SkinId(it));

// Traits.
implement! { Copy + Debug + Default => MeshArrays<'static>, }
implement! { Debug => Builder, }
implement! { Copy + Debug + Eq => Up, }
implement! { Copy + Debug + PartialEq => Space, Length, Segment, Alpha, Transform, }
implement! { Copy + Debug + Ord + Hash + Serialize + DeserializeOwned => Severity, }
implement! { Clone + Debug + Eq + Serialize + DeserializeOwned => Code, Candidate, }
implement! { Clone + Debug + PartialEq + Serialize + DeserializeOwned => Diagnostic, }
implement! { Clone + Debug + Default + Eq + Serialize + DeserializeOwned => Location, Budget, }
implement! { Copy + Eq + Error => Refused, }
implement! { Clone + Debug + Default => Diagnostics, Written, Selection, Scene, Pose, }
implement! { Clone + Debug + PartialEq => File, Track, Material, Node, }
implement! { Clone + Debug + Default + Serialize + DeserializeOwned => Description, }
implement! { Copy => Context<'static>, Input<'static>, Target<'static>, Job<'static>, }
implement! { Clone + Debug + Default + PartialEq =>
    Output, Clip, Mesh, Primitive, Influences, Skin, Image,
}
implement! { Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned =>
    ClipReport, SceneInfo, NodeInfo, FileReport, Settings, Options, Timeline, ClipRange, Request,
}
implement! { Copy + Debug => Progress<'static>, }
implement! { Clone => Registry, Array<f32>, }
implement! { Clone + Debug + PartialEq + Serialize => Report, Match, About, }
implement! { Copy + Debug + Default + Eq + Serialize + DeserializeOwned => Status, Mode, }
implement! { Clone + PartialEq + Error => UsageError, }
implement! { Clone + Eq + Error => ParseLengthError, ParseModeError, }
implement! { Clone + Debug + Eq + Serialize => Info, Bracket, Suggestion, }
implement! { Copy + Debug + Ord + Hash => Property, NodeId, MeshId, MaterialId, ImageId, SkinId, }
implement! { Copy + Debug + Eq + Hash => Interpolation, Easing, }
implement! { Clone + Debug => Player<'static>, }
implement! { Copy + Debug + Ord + Serialize => Vocabulary, }
implement! { Copy + Debug + Eq + Serialize => Token, Category, }
implement! { Send + Sync + Unpin =>
    MeshArrays<'static>, Builder, Up, Space, Severity, Code, Diagnostic, Location, Refused,
    Diagnostics, File, Description, Context<'static>, Written, Output, ClipReport, Budget,
    SceneInfo, NodeInfo, Input<'static>, Target<'static>, Progress<'static>, Job<'static>, Registry,
    Report, FileReport, Status, Settings, UsageError, Length, ParseLengthError, Options, Info,
    Selection, Array<f32>, Clip, Property, Interpolation, Track, Segment, Easing, Timeline,
    ClipRange, Mesh, Primitive, Influences, Skin, Material, Alpha, Image, Scene, Node, Pose,
    Player<'static>, Transform, Mode, ParseModeError, Request, Candidate, Match, Bracket, About,
    Vocabulary, Suggestion, Token, Category,
}
implement! { UnwindSafe + RefUnwindSafe =>
    MeshArrays<'static>, Builder, Up, Space, Severity, Code, Diagnostic, Location, Refused,
    Diagnostics, File, Description, Written, Output, ClipReport, Budget, SceneInfo, NodeInfo,
    Progress<'static>, Report, FileReport, Status, Settings, UsageError, Length, ParseLengthError,
    Options, Info, Selection, Array<f32>, Clip, Property, Interpolation, Track, Segment, Easing,
    Timeline, ClipRange, Mesh, Primitive, Influences, Skin, Material, Alpha, Image, Scene, Node,
    Pose, Player<'static>, Transform, Mode, ParseModeError, Request, Candidate, Match, Bracket,
    About, Vocabulary, Suggestion, Token, Category,
}
implement! { Default => Registry, Material, Transform, Array<f32>, }
implement! { Display + FromStr + Serialize + DeserializeOwned => Length, Mode, }
implement! { Display => Match, }
implement! { IntoIterator => Diagnostics, }
implement! { Deref + PartialEq + Debug => Array<f32>, }
const _: fn(Diagnostic) -> Report = Report::from;
const _: fn(UsageError) -> Report = Report::from;
const _: fn(Vec<f32>) -> Array<f32> = Array::from_iter;
const _: fn(&mut Diagnostics, Vec<Diagnostic>) = Diagnostics::extend;
const _: fn(&mut Scene, NodeId) -> &mut Node = Scene::index_mut;

/// A format with only the methods that the first release asked for. Its file is a node's name.
struct Names;

impl Format for Names {
    fn describe(&self) -> Description {
        let mut description = Description::default();
        description.name = "names".to_owned();
        description.extensions = vec!["names".to_owned()];
        description
    }

    fn sniff(&self, name: &str, _: &[u8]) -> bool {
        name.ends_with(".names")
    }

    fn read(&self, bytes: &Bytes, _: &Context<'_>, _: &mut Diagnostics) -> Result<Scene, Refused> {
        let mut scene = Scene::default();
        scene.add_node(Node::new(String::from_utf8_lossy(bytes), None));
        Ok(scene)
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        _: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let names: String = scene.node_ids().map(|id| scene.label(id).to_uppercase()).collect();
        let mut written = Written::default();
        written.files.push(Output::new(cx.path, names));
        Ok(written)
    }
}

/// The same for a source of files.
struct OneFile;

impl Resolver for OneFile {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        Ok((path == "in.names").then(|| Bytes::from("door")))
    }
}

#[test]
fn a_format_of_the_first_release_still_converts() {
    let mut registry = Registry::new();
    registry.add(Arc::new(Names)).unwrap();
    assert!(registry.formats().any(|format| format.name == "names"));

    let input = Input::Memory { path: "in.names", files: &OneFile };
    let target = Target::Memory { path: "out.names", files: &BTreeMap::<String, Bytes>::new() };
    let report = Job::new(&registry, &Settings::default()).convert(&[input], target).unwrap();
    assert!(report.succeeded(), "{}", report.to_json());
    assert_eq!(report.files[0].contents[0].bytes(), "DOOR");
}
