//! A whole format, written as another crate would write it. `docs/rust.md` walks through it.
//!
//! A `.path` file has a line for each key of a node's position: `clip, node, seconds, x, y, z`,
//! separated by tabs.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use keyferry::scene::{Clip, Interpolation, Node, NodeId, Player, Property, Track};
use keyferry::{
    Bytes, Code, Context, Description, Diagnostics, FileReport, Format, Input, Job, Options,
    Output, Refused, Registry, Scene, Settings, Severity, Target, Written,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// Times, and three coordinates for each.
type Keys = (Vec<f32>, Vec<f32>);

const SIGNATURE: &str = "paths 1\n";
const BAD_LINE: Code = Code::new("path-bad-line", Severity::Error, "A line cannot be read.");

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct WriteOptions {
    /// Keys a second.
    rate: u8,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self { rate: 30 }
    }
}

struct Paths;

impl Format for Paths {
    fn describe(&self) -> Description {
        let mut description = Description::default();
        description.name = "path".into();
        description.extensions = vec!["path".into()];
        description.write_options = Options::schema_of::<WriteOptions>();
        description.codes = vec![BAD_LINE];
        description
    }

    fn sniff(&self, _name: &str, bytes: &[u8]) -> bool {
        bytes.starts_with(SIGNATURE.as_bytes())
    }

    fn read(
        &self,
        bytes: &Bytes,
        _: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        let text = String::from_utf8_lossy(bytes);
        let mut clips: BTreeMap<&str, BTreeMap<NodeId, Keys>> = BTreeMap::new();
        let mut scene = Scene::default();
        for (index, line) in text.lines().enumerate().skip(1) {
            let cells: Vec<&str> = line.split('\t').collect();
            let numbers: Vec<f32> = cells.iter().skip(2).flat_map(|cell| cell.parse()).collect();
            let ([clip, name, ..], [time, position @ ..], 4) = (&*cells, &*numbers, numbers.len())
            else {
                log.push(
                    BAD_LINE.with(format!("line {} is not two names and four numbers", index + 1)),
                );
                continue;
            };
            let known = scene.node_ids().find(|&id| scene[id].name == *name);
            let node = known.unwrap_or_else(|| scene.add_node(Node::new(*name, None)));
            let (times, values) = clips.entry(clip).or_default().entry(node).or_default();
            times.push(*time);
            values.extend(position);
        }
        log.stop_on_error()?;
        for (name, keys) in clips {
            let track = |(node, (times, values))| {
                Track::new(node, Property::Translation, Interpolation::Linear, times, values)
            };
            scene.clips.push(Clip::new(name, keys.into_iter().map(track).collect()));
        }
        Ok(scene)
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let options: WriteOptions = cx.options.parse(log)?;
        let mut text = SIGNATURE.to_owned();
        for clip in &scene.clips {
            cx.checkpoint(log)?;
            text += &lines(scene, clip, options.rate.into());
        }
        let bytes = Bytes::from(text);

        let mut written = Written::default();
        written.clips = cx.measure(scene, &self.read(&bytes, cx, log)?, log)?;
        written.files.push(Output::new(cx.path, bytes));
        Ok(written)
    }
}

fn lines(scene: &Scene, clip: &Clip, rate: f64) -> String {
    let player = Player::new(scene, Some(clip));
    let steps = (clip.duration * rate).ceil().max(1.0) as u32;
    let mut text = String::new();
    for time in (0..=steps).map(|step| clip.duration * f64::from(step) / f64::from(steps)) {
        for (node, world) in scene.nodes.iter().zip(player.at(time).world) {
            let [x, y, z] = world.translation.as_vec3().to_array();
            let [clip, node] = [&clip.name, &node.name].map(|it| it.replace(char::is_control, " "));
            _ = writeln!(text, "{clip}\t{node}\t{time}\t{x}\t{y}\t{z}");
        }
    }
    text
}

/// A buoy that rises 1 m in the first quarter of a second, and sinks back until the second ends.
const BUOY: &str =
    "paths 1\nBob\tBuoy\t0\t0\t0\t0\nBob\tBuoy\t0.25\t0\t1\t0\nBob\tBuoy\t1\t0\t0\t0\n";

fn convert(text: &'static str, settings: &str) -> FileReport {
    let mut registry = Registry::new();
    registry.add(Arc::new(Paths)).unwrap();
    let settings = Settings::from_json(settings).unwrap();
    let files = BTreeMap::from([("in.path".to_owned(), Bytes::from(text))]);
    let input = Input::Memory { path: "in.path", files: &files };
    let target = Target::Memory { path: "out.path", files: &files };
    let report = Job::new(&registry, &settings).convert(&[input], target).unwrap();
    report.files.into_iter().next().unwrap()
}

fn codes(file: &FileReport) -> Vec<&str> {
    file.diagnostics.iter().map(|found| found.code.as_str()).collect()
}

#[test]
fn an_outside_format_is_measured_like_a_built_in_one() {
    let exact = convert(BUOY, r#"{"rate": 4}"#);
    assert!(codes(&exact).is_empty() && exact.clips[0].max_error < 1e-5);

    // With keys at 0 s and 0.5 s, the buoy is a third of the way up when it should be at the top.
    let coarse = convert(BUOY, r#"{"rate": "2"}"#);
    assert_eq!(codes(&coarse), ["tolerance-widened"]);
    assert!((2.0 / 3.0..0.68).contains(&coarse.clips[0].max_error));

    let refused = convert(BUOY, r#"{"rate": 2, "tolerance": "1cm"}"#);
    assert!(codes(&refused) == ["tolerance-exceeded"] && refused.contents.is_empty());
}

#[test]
fn its_options_and_codes_are_those_of_the_job() {
    assert_eq!(codes(&convert(BUOY, r#"{"rate": "fast"}"#)), ["bad-option"]);
    assert_eq!(codes(&convert("paths 1\nBob\tBuoy\n", "")), ["path-bad-line"]);
}
