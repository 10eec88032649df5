//! What the fuzz targets share. A refusal is a fine outcome; a panic, a hang or a huge allocation
//! is a finding.
//!
//! An input is a bundle of files, so that the parsers of side files are reached too. Each file is a
//! line `@@@ PATH` and then its content. The first is the main one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use keyferry::scene::{Clip, Interpolation, Node, Property, Track};
use keyferry::{Bytes, Input, Job, Registry, Scene, Settings, Target};

const MARK: &[u8] = b"@@@ ";

type Files = BTreeMap<String, Bytes>;

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::new);
static SLIDER: LazyLock<Bytes> = LazyLock::new(slider);

/// The main file's path, and all files.
fn unbundle(data: &[u8]) -> Option<(String, Files)> {
    let starts: Vec<usize> =
        (0..data.len()).filter(|&at| data[at..].starts_with(MARK)).chain([data.len()]).collect();
    let file = |span: &[usize]| {
        let mut parts = data.get(span[0] + MARK.len()..span[1])?.splitn(2, |&byte| byte == b'\n');
        Some((
            String::from_utf8(parts.next()?.to_vec()).ok()?,
            Bytes::copy_from_slice(parts.next()?),
        ))
    };
    let files: Vec<(String, Bytes)> = starts.windows(2).filter_map(file).collect();
    Some((files.first()?.0.clone(), files.into_iter().collect()))
}

fn settings(from: Option<&str>, to: &str) -> Settings {
    let mut settings = Settings::default();
    (settings.from, settings.to, settings.jobs) =
        (from.map(str::to_owned), Some(to.to_owned()), Some(1));
    settings
}

/// Checks a bundle as `format`, writes it as glTF, and writes it back over itself, which reads what
/// merging needs.
pub fn round_trip(format: &str, data: &[u8]) {
    round_trip_with(format, &[], data);
}

/// The same, reading with these options switched on.
pub fn round_trip_with(format: &str, switches: &[&str], data: &[u8]) {
    let Some((path, files)) = unbundle(data) else { return };
    let (input, own) =
        (Input::Memory { path: &path, files: &files }, settings(Some(format), format));
    let mut plain = own.clone();
    plain.to = None;
    for &name in switches {
        plain.options.0.insert(name.to_owned(), true.into());
    }
    _ = Job::new(&REGISTRY, &plain).check(&[input]);
    let Ok((Some(scene), _)) = Job::new(&REGISTRY, &plain).load(input) else { return };
    let scene = [Input::Scene { name: "model", scene: &scene }];
    _ = Job::new(&REGISTRY, &settings(None, "gltf"))
        .convert(&scene, Target::Memory { path: "a.gltf", files: &files });
    _ = Job::new(&REGISTRY, &own).convert(&scene, Target::Memory { path: &path, files: &files });
}

/// Writes a bundle's model as clips: into that model, and into an .m3a for it.
pub fn redo_clips(data: &[u8]) {
    let Some((path, files)) = unbundle(data) else { return };
    for (to, output, option, value) in
        [("m3", &*path, "mode", "add"), ("m3a", "a.m3a", "base", &path)]
    {
        let mut settings = settings(Some("m3"), to);
        settings.options.0.insert(option.to_owned(), value.into());
        let input = Input::Memory { path: &path, files: &files };
        _ = Job::new(&REGISTRY, &settings)
            .convert(&[input], Target::Memory { path: output, files: &files });
    }
}

/// Takes the export called `model` out of a bundle, which reads the marks in all its files.
pub fn remove(format: &str, data: &[u8]) {
    let Some((path, files)) = unbundle(data) else { return };
    let target = Target::Memory { path: &path, files: &files };
    _ = Job::new(&REGISTRY, &settings(None, format)).remove(target, "model");
}

/// Converts a small scene with a bundle's main file as the value of `option`.
pub fn with_table(option: &str, data: &[u8]) {
    let Some((path, mut files)) = unbundle(data) else { return };
    files.insert("slider.glb".to_owned(), SLIDER.clone());
    let mut settings = settings(None, "glb");
    settings.options.0.insert(option.to_owned(), path.into());
    let input = Input::Memory { path: "slider.glb", files: &files };
    _ = Job::new(&REGISTRY, &settings)
        .convert(&[input], Target::Memory { path: "out.glb", files: &files });
}

fn slider() -> Bytes {
    let mut scene = Scene::default();
    let node = scene.add_node(Node::new("Box", None));
    let path = vec![0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    let slide =
        Track::new(node, Property::Translation, Interpolation::Linear, vec![0.0, 10.0], path);
    scene.clips.push(Clip::new("Slide", vec![slide]));
    let (input, target) = (
        Input::Scene { name: "slider", scene: &scene },
        Target::Memory { path: "a.glb", files: &Files::new() },
    );
    let report = Job::new(&REGISTRY, &settings(None, "glb"))
        .convert(&[input], target)
        .expect("the settings are sound");
    report.files[0].contents[0].bytes()
}
