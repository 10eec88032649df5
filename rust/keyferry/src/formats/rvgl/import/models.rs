//! The track's meshes as the scene's.

use std::collections::{BTreeMap, HashMap};

use glam::Vec3;

use super::materials::{Materials, Style};
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::format::Context;
use crate::formats::rvgl::animation::{Assets, Kind};
use crate::formats::rvgl::binary::collision::{self, Surface};
use crate::formats::rvgl::binary::mesh::{self, Polygon};
use crate::formats::rvgl::codes::MISSING_MODEL;
use crate::formats::rvgl::extras::{self, NodeExtras};
use crate::formats::rvgl::options::Settings;
use crate::formats::rvgl::{binary, track};
use crate::scene::axes::Axes;
use crate::scene::{Array, Mesh, MeshId, Node, Primitive, Scene};
use crate::texture;

/// A placeholder is a pointer along +Z, lopsided so that every turn shows. In game units.
pub(crate) const PLACEHOLDER: [[f32; 3]; 6] = [
    [25.0, 0.0, 0.0],
    [-25.0, 0.0, 0.0],
    [0.0, 10.0, 0.0],
    [0.0, -30.0, 0.0],
    [0.0, 0.0, 50.0],
    [0.0, 0.0, -20.0],
];

pub(crate) const PLACEHOLDER_FACES: usize = 8;

/// A `MODEL` line, loaded.
#[derive(Clone)]
pub(super) struct Model {
    pub(super) name: String,
    /// In metres.
    pub(super) radius: f64,
    mesh: Option<MeshId>,
    is_placeholder: bool,
    /// Present if it has collision.
    surface: Option<Surface>,
}

impl Model {
    pub(super) fn show_on(&self, node: &mut Node) {
        node.mesh = self.mesh;
        let (model, placeholder) = (Some(self.name.clone()), self.is_placeholder.then_some(true));
        extras::store(
            &mut node.extras,
            &NodeExtras { model, placeholder, ..NodeExtras::default() },
        );
        extras::store(
            &mut node.extras,
            &Settings {
                collision: self.surface.map(|_| true),
                surface: self.surface,
                ..Settings::default()
            },
        );
    }
}

/// Loads each model, material and page once.
#[derive(Default)]
pub(super) struct Models {
    models: HashMap<usize, Option<Model>>,
    materials: Materials,
}

impl Models {
    /// `None` if no `MODEL` line has this id. A damaged file is an error in `log`.
    pub(super) fn get(
        &mut self,
        id: usize,
        assets: &Assets,
        scene: &mut Scene,
        cx: &Context<'_>,
        axes: &Axes,
        log: &mut Diagnostics,
    ) -> Option<Model> {
        if !self.models.contains_key(&id) {
            let model =
                assets.get(&(Kind::Model, id)).map(|name| self.load(name, scene, cx, axes, log));
            if model.is_none() {
                log.push(
                    MISSING_MODEL
                        .with(format!("no MODEL line has the id {id}, so its bones stay empty"))
                        .help("add the line"),
                );
            }
            self.models.insert(id, model);
        }
        self.models[&id].clone()
    }

    fn load(
        &mut self,
        name: &str,
        scene: &mut Scene,
        cx: &Context<'_>,
        axes: &Axes,
        log: &mut Diagnostics,
    ) -> Model {
        let found = cx.find(&track::model_path(name, "m"), log).and_then(|file| {
            file.map(|file| binary::read(&file, mesh::Mesh::parse, log)).transpose()
        });
        let collision = found
            .is_ok()
            .then(|| cx.find(&track::model_path(name, "ncp"), log).ok().flatten())
            .flatten();
        let real =
            found.as_ref().ok().and_then(Option::as_ref).filter(|mesh| !mesh.polygons.is_empty());
        if found.is_ok() && real.is_none() {
            let problem = MISSING_MODEL.with(format!(
                "{} is missing or empty; a placeholder stands in for it",
                track::model_path(name, "m")
            ));
            log.push(
                problem.help("if it is one of the game's own models, copy it there to see it"),
            );
        }
        if let Some((file, _)) = collision
            .as_ref()
            .zip(real)
            .filter(|(file, mesh)| !collision::follows(&file.bytes, mesh))
        {
            let problem = NOT_CARRIED.with(format!(
                "{} has a shape or surfaces of its own, which are not imported",
                file.path
            ));
            log.push(problem.help(
                "it stays while the mesh is unchanged and in this track; otherwise collision is \
                 made from the mesh",
            ));
        }
        let stand_in = placeholder();
        let mesh = real.unwrap_or(&stand_in);
        let converted = self.convert(name, std::slice::from_ref(mesh), scene, cx, axes, log);
        Model {
            name: name.to_owned(),
            radius: mesh
                .vertices
                .iter()
                .map(|[position, _]| position.as_dvec3().length())
                .fold(0.0, f64::max)
                * axes.unit,
            mesh: converted,
            is_placeholder: real.is_none(),
            surface: collision.map(|file| Surface::first_in(&file.bytes).unwrap_or_default()),
        }
    }

    /// Adds one mesh of all of `meshes` to the scene, unless they have no polygon.
    pub(super) fn convert(
        &mut self,
        name: &str,
        meshes: &[mesh::Mesh],
        scene: &mut Scene,
        cx: &Context<'_>,
        axes: &Axes,
        log: &mut Diagnostics,
    ) -> Option<MeshId> {
        let mut corners: BTreeMap<Style, Vec<Corner>> = BTreeMap::new();
        for mesh in meshes {
            for polygon in &mesh.polygons {
                let style = Style::of(polygon);
                let uvs = self.materials.uvs(polygon, cx);
                let corner = |index: usize| {
                    let [blue, green, red, alpha] = polygon.colors[index];
                    let [position, normal] = mesh.vertices[usize::from(polygon.vertices[index])];
                    let uv = uvs[index].map(|it| if it.is_finite() { it } else { 0.0 });
                    let color = [red, green, blue, if style.has_alpha() { alpha } else { u8::MAX }];
                    Corner { position, normal, color, uv: (polygon.page >= 0).then_some(uv) }
                };
                // The game's front faces are clockwise.
                let order = polygon.triangles().iter().flat_map(|&[a, b, c]| [c, b, a]);
                corners.entry(style).or_default().extend(order.map(corner));
            }
        }
        let convert = |(style, corners): (Style, Vec<Corner>)| Primitive {
            material: Some(self.materials.get(style, scene, cx, log)),
            ..primitive(&corners, axes)
        };
        let primitives: Vec<Primitive> = corners.into_iter().map(convert).collect();
        (!primitives.is_empty()).then(|| scene.add_mesh(Mesh { name: name.to_owned(), primitives }))
    }
}

/// The game keeps colours and UVs for each corner, and glTF for each vertex.
struct Corner {
    position: Vec3,
    normal: Vec3,
    /// As sRGB bytes, with alpha.
    color: [u8; 4],
    uv: Option<[f32; 2]>,
}

/// Three corners make a triangle.
fn primitive(corners: &[Corner], axes: &Axes) -> Primitive {
    let position = |it: &Corner| axes.point(it.position.as_dvec3()).as_vec3().to_array();
    let normal = |it: &Corner| {
        Some(axes.direction(it.normal.as_dvec3()).try_normalize()?.as_vec3().to_array())
    };
    let color = |&Corner { color: [red, green, blue, alpha], .. }: &Corner| {
        let linear = Vec3::from([red, green, blue].map(texture::linear_from_srgb));
        linear.extend(f32::from(alpha) / 255.0).to_array()
    };
    let is_tinted = corners.iter().any(|corner| corner.color != [u8::MAX; 4]);
    let firsts = (0..corners.len() as u32).step_by(3);
    let loose = Primitive {
        positions: corners.iter().map(position).collect(),
        normals: corners.iter().map(normal).collect::<Option<Array<_>>>().unwrap_or_default(),
        uvs: corners.iter().filter_map(|corner| corner.uv).collect(),
        colors: corners.iter().filter(|_| is_tinted).map(color).collect(),
        triangles: firsts.map(|first| [first, first + 1, first + 2]).collect(),
        ..Primitive::default()
    };
    loose.welded()
}

fn placeholder() -> mesh::Mesh {
    let face = |octant: u16| {
        let (x, y, z) = (octant & 1, 2 + (octant >> 1 & 1), 4 + (octant >> 2));
        let vertices =
            if octant.count_ones().is_multiple_of(2) { [z, y, x, 0] } else { [x, y, z, 0] };
        Polygon { page: -1, vertices, colors: [[200, 60, 255, 255]; 4], ..Polygon::default() }
    };
    mesh::Mesh {
        polygons: (0..PLACEHOLDER_FACES as u16).map(face).collect(),
        vertices: PLACEHOLDER.map(|point| [point.into(), Vec3::ZERO]).into(),
    }
}
