//! What the command line cannot reach: memory, callbacks, and formats that misbehave.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::*;
use crate::format::{Description, Format, Output, Written};
use crate::scene::{Clip, Interpolation, Node, NodeId, Property, Track};

type Files = BTreeMap<String, Bytes>;

/// A format that writes its main file and whatever else its function gives.
struct Toy(fn(&Context<'_>) -> Vec<Output>);

impl Format for Toy {
    fn describe(&self) -> Description {
        Description { name: "toy".into(), extensions: vec!["toy".into()], ..Description::default() }
    }

    fn sniff(&self, _name: &str, _bytes: &[u8]) -> bool {
        false
    }

    fn read(
        &self,
        _bytes: &Bytes,
        _cx: &Context<'_>,
        _log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        Ok(Scene::default())
    }

    fn write(
        &self,
        _scene: &Scene,
        cx: &Context<'_>,
        _log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        Ok(Written {
            files: [vec![Output::new(cx.path, "main")], self.0(cx)].concat(),
            ..Written::default()
        })
    }
}

fn slider() -> Scene {
    let slide = Track::new(
        NodeId(0),
        Property::Translation,
        Interpolation::Linear,
        vec![0.0, 1.0],
        vec![1.0; 6],
    );
    Scene {
        nodes: vec![Node::new("Box", None)],
        clips: vec![Clip::new("Slide", vec![slide])],
        ..Scene::default()
    }
}

/// Converts scenes called `a`, `b` and `c` into memory, on three threads.
fn convert_three(toy: Toy) -> Vec<FileReport> {
    let (mut registry, scene) = (Registry::new(), slider());
    registry.add(Arc::new(toy)).unwrap();
    let settings = Settings { to: Some("toy".into()), jobs: Some(3), ..Settings::default() };
    let inputs = ["a", "b", "c"].map(|name| Input::Scene { name, scene: &scene });
    let job = Job::new(&registry, &settings);
    job.convert(&inputs, Target::Memory { path: "", files: &Files::new() }).unwrap().files
}

fn error_codes(files: &[FileReport]) -> Vec<&str> {
    files.iter().map(|file| file.diagnostics.first().map_or("", |found| &found.code)).collect()
}

#[test]
fn files_written_to_memory_load_from_memory() {
    let (registry, settings, scene) = (Registry::new(), Settings::default(), slider());
    let job = Job::new(&registry, &settings);
    let target = Target::Memory { path: "models/a.gltf", files: &Files::new() };
    let written =
        job.convert(&[Input::Scene { name: "a", scene: &scene }], target).unwrap().files.remove(0);
    assert_eq!(written.outputs, ["models/a.gltf", "models/a.bin"]);

    let files: Files =
        written.contents.iter().map(|file| (file.path.clone(), file.bytes())).collect();
    let (loaded, report) =
        job.load(Input::Memory { path: "models/a.gltf", files: &files }).unwrap();
    assert_eq!(loaded.unwrap().clips[0].tracks[0].values, scene.clips[0].tracks[0].values);
    assert_eq!(report.files[0].bytes_in, written.bytes_out);
}

#[test]
fn a_scene_is_validated() {
    let scene = Scene { nodes: Vec::new(), ..slider() };
    let report = Job::new(&Registry::new(), &Settings::default())
        .check(&[Input::Scene { name: "a", scene: &scene }]);
    assert_eq!(error_codes(&report.unwrap().files), ["invalid-scene"]);
}

#[test]
fn progress_comes_in_order_and_cancelling_stops_the_rest() {
    let (registry, settings, scene) =
        (Registry::new(), Settings { jobs: Some(1), ..Settings::default() }, slider());
    let (cancelled, heard) = (AtomicBool::new(false), Mutex::new(Vec::new()));
    let listen = |progress: Progress<'_>| {
        heard
            .lock()
            .unwrap()
            .push(format!("{}/{} {}", progress.done, progress.total, progress.input));
        cancelled.store(progress.done > 0, Ordering::Relaxed);
    };
    let job = Job::new(&registry, &settings).on_progress(&listen).cancelled_by(&cancelled);
    let report = job.check(&["a", "b"].map(|name| Input::Scene { name, scene: &scene })).unwrap();
    assert_eq!(error_codes(&report.files), ["", "cancelled"]);
    assert_eq!(*heard.lock().unwrap(), ["0/2 ", "1/2 a", "2/2 b"]);
}

#[test]
fn a_panic_fails_its_input_alone() {
    let files =
        convert_three(Toy(|cx| if cx.name == "b" { panic!("on purpose") } else { Vec::new() }));
    assert_eq!(error_codes(&files), ["", "internal-error", ""]);
}

#[test]
fn a_format_cannot_write_outside_the_root() {
    let files = convert_three(Toy(|cx| {
        let path = BTreeMap::from([("a", "../x"), ("b", "/x"), ("c", "C:x")])[cx.name];
        vec![Output::new(path, "stray")]
    }));
    assert_eq!(error_codes(&files), ["outside-root"; 3]);
}

#[test]
fn a_side_file_may_be_shared_but_not_fought_over() {
    let files = convert_three(Toy(|cx| {
        vec![Output::new("shared", if cx.name == "c" { "other" } else { "same" })]
    }));
    assert_eq!(error_codes(&files), ["", "", "output-collision"]);
}

#[test]
fn each_input_sees_the_files_of_the_earlier_ones_even_if_it_ran_first() {
    let files = convert_three(Toy(|cx| {
        if cx.name == "a" {
            thread::sleep(std::time::Duration::from_millis(50));
        }
        let free = (0..)
            .map(|number| format!("page{number}"))
            .find(|path| cx.files.read(path).unwrap().is_none());
        vec![Output::new(free.unwrap(), cx.name.to_owned())]
    }));
    assert_eq!(
        files.iter().map(|file| &file.outputs[1]).collect::<Vec<_>>(),
        ["page0", "page1", "page2"]
    );
}
