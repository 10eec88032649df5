//! The parts of a document that become a scene.
//!
//! The types are gltf-json's, except where it refuses valid files (channels without a node, scenes
//! without nodes, empty textures) or rounds to single precision (node poses).

use std::borrow::Cow;

use gltf_json::animation::Interpolation;
use gltf_json::validation::Checked;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::MALFORMED;
use super::extensions::POINTER;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a glTF document")]
pub(super) struct Root {
    pub(super) asset: Asset,
    pub(super) extensions_required: Vec<String>,
    pub(super) buffers: Vec<gltf_json::Buffer>,
    pub(super) buffer_views: Vec<gltf_json::buffer::View>,
    pub(super) accessors: Vec<gltf_json::Accessor>,
    pub(super) images: Vec<gltf_json::Image>,
    pub(super) textures: Vec<Texture>,
    pub(super) samplers: Vec<TextureSampler>,
    pub(super) materials: Vec<gltf_json::Material>,
    pub(super) meshes: Vec<gltf_json::Mesh>,
    pub(super) skins: Vec<gltf_json::Skin>,
    pub(super) nodes: Vec<Node>,
    pub(super) scene: usize,
    pub(super) scenes: Vec<Scene>,
    pub(super) animations: Vec<Animation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Asset {
    pub(super) version: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Texture {
    pub(super) source: Option<usize>,
    pub(super) sampler: Value,
    pub(super) extensions: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TextureSampler {
    pub(super) wrap_s: Value,
    pub(super) wrap_t: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub(super) name: Option<String>,
    pub(super) children: Vec<usize>,
    pub(super) translation: Option<[f64; 3]>,
    pub(super) rotation: Option<[f64; 4]>,
    pub(super) scale: Option<[f64; 3]>,
    pub(super) matrix: Option<Box<[f64; 16]>>,
    pub(super) mesh: Option<usize>,
    pub(super) skin: Option<usize>,
    pub(super) camera: Option<usize>,
    pub(super) weights: Option<Vec<f32>>,
    pub(super) extensions: Map<String, Value>,
    pub(super) extras: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scene {
    pub(super) nodes: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Animation {
    pub(super) name: Option<String>,
    pub(super) channels: Vec<Channel>,
    pub(super) samplers: Vec<Sampler>,
    extras: Option<IgnoredAny>,
    extensions: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub(super) sampler: usize,
    pub(super) target: Target,
    extras: Option<IgnoredAny>,
    extensions: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Target {
    pub(super) node: Option<usize>,
    pub(super) path: String,
    pub(super) extensions: Option<Box<Value>>,
    extras: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Sampler {
    pub(super) input: usize,
    pub(super) output: usize,
    #[serde(default)]
    pub(super) interpolation: Checked<Interpolation>,
    extras: Option<IgnoredAny>,
    extensions: Option<IgnoredAny>,
}

impl Target {
    pub(super) fn pointer(&self) -> Option<&str> {
        self.extensions.as_ref()?[POINTER]["pointer"].as_str()
    }
}

impl Animation {
    /// Whether it has extras or extensions, itself or in a channel or sampler. A pointer is only a
    /// channel's target.
    pub(super) fn has_payload(&self) -> bool {
        let channels = self.channels.iter().flat_map(|c| [c.extras, c.extensions, c.target.extras]);
        let samplers = self.samplers.iter().flat_map(|s| [s.extras, s.extensions]);
        [self.extras, self.extensions]
            .into_iter()
            .chain(channels)
            .chain(samplers)
            .any(|member| member.is_some())
    }

    /// Whether it has extensions, or a channel or sampler has extras or extensions.
    pub(super) fn is_annotated(&self) -> bool {
        let channel = |c: &Channel| {
            c.extras.or(c.extensions).or(c.target.extras).is_some() || c.target.extensions.is_some()
        };
        self.extensions.is_some()
            || self.channels.iter().any(channel)
            || self.samplers.iter().any(|s| s.extras.or(s.extensions).is_some())
    }
}

pub(super) fn parse(json: &[u8], path: &str, log: &mut Diagnostics) -> Result<Root, Refused> {
    let root = match json.trim_ascii_start().first() {
        Some(b'{') => serde_json::from_slice(json).or_else(|_| parse_leniently(json, path)),
        Some(_) => {
            Err(MALFORMED.with(format!("{path:?} is neither a GLB file nor a JSON object")).into())
        }
        None => Err(MALFORMED.with(format!("{path:?} is empty")).into()),
    };
    let root: Root =
        root.map_err(|fault| log.refuse(fault.help("export or download the model again")))?;
    let version = root
        .asset
        .version
        .as_str()
        .map_or_else(|| root.asset.version.to_string().into(), Cow::from);
    let cause = match version.split('.').next() {
        Some("2") => return Ok(root),
        Some("null") => "has no asset.version, so it is not glTF".to_owned(),
        _ => format!("is glTF {version}, and only version 2 is read"),
    };
    Err(log
        .refuse(MALFORMED.with(format!("{path:?} {cause}")).help("export the model as glTF 2.0")))
}

/// The slow way, which takes `2.0` for an integer as the specification does, and says where a fault
/// is.
fn parse_leniently(json: &[u8], path: &str) -> Result<Root, Box<Diagnostic>> {
    let mut value: Value = serde_json::from_slice(json).map_err(|error| {
        let text = Text::decode(path, json);
        let line: usize = json
            .split(|&byte| byte == b'\n')
            .take(error.line() - 1)
            .map(|line| line.len() + 1)
            .sum();
        let offset = (line + error.column().saturating_sub(1)).min(text.string.len());
        let cause = if error.is_eof() { "is cut short" } else { "is not valid JSON" };
        MALFORMED.with(format!("{path:?} {cause}: {error}")).at(text.locate(offset..offset + 1))
    })?;
    if value["asset"]["version"].as_str().is_some_and(|version| version.starts_with('1')) {
        return Ok(Root {
            asset: Asset::deserialize(&value["asset"]).unwrap_or_default(),
            ..Root::default()
        });
    }
    whole_floats_to_integers(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| {
        MALFORMED.with(format!("{path:?} is damaged at {}: {}", error.path(), error.inner())).into()
    })
}

fn whole_floats_to_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(whole_floats_to_integers),
        Value::Object(members) => {
            members
                .iter_mut()
                .filter(|(key, _)| *key != "extras")
                .for_each(|(_, value)| whole_floats_to_integers(value));
        }
        _ => {
            if let Some(index) = index(value) {
                *value = index.into();
            }
        }
    }
}

/// A whole number from 0, however it is written.
pub(super) fn index(value: &Value) -> Option<usize> {
    value
        .as_f64()
        .filter(|number| number.fract() == 0.0 && (0.0..1e15).contains(number))
        .map(|number| number as usize)
}
