//! The track's meshes and texture pages as the scene's meshes, materials and images.

use std::collections::{BTreeMap, HashMap};

use glam::Vec3;
use image::ImageFormat;

use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::format::Context;
use crate::formats::rvgl::animation::{Assets, Kind};
use crate::formats::rvgl::binary::collision::{self, Surface};
use crate::formats::rvgl::binary::mesh::{self, DOUBLE_SIDED, Polygon, QUAD, TRANSLUCENT};
use crate::formats::rvgl::codes::MISSING_MODEL;
use crate::formats::rvgl::extras::{self, NodeExtras};
use crate::formats::rvgl::look::MaterialExtras;
use crate::formats::rvgl::options::Settings;
use crate::formats::rvgl::{binary, track};
use crate::scene::axes::Axes;
use crate::scene::{
    Alpha, Array, Image, ImageId, Material, MaterialId, Mesh, MeshId, Node, Primitive, Scene,
};
use crate::texture::{self, UNREADABLE_TEXTURE};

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
    mesh: MeshId,
    is_placeholder: bool,
    /// Present if it has collision.
    surface: Option<Surface>,
}

impl Model {
    pub(super) fn show_on(&self, node: &mut Node) {
        node.mesh = Some(self.mesh);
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
    materials: HashMap<(i16, u16), MaterialId>,
    /// With whether it has holes.
    pages: HashMap<u8, Option<(ImageId, bool)>>,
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
        let mut groups: BTreeMap<(i16, u16), Vec<&Polygon>> = BTreeMap::new();
        mesh.polygons.iter().for_each(|polygon| {
            groups.entry((polygon.page.max(-1), polygon.flags & !QUAD)).or_default().push(polygon)
        });
        let convert = |(look, polygons): (_, Vec<_>)| Primitive {
            material: Some(self.material(look, scene, cx, log)),
            ..primitive(mesh, &polygons, axes)
        };
        let primitives = groups.into_iter().map(convert).collect();
        Model {
            name: name.to_owned(),
            radius: mesh
                .vertices
                .iter()
                .map(|[position, _]| position.as_dvec3().length())
                .fold(0.0, f64::max)
                * axes.unit,
            mesh: scene.add_mesh(Mesh { name: name.to_owned(), primitives }),
            is_placeholder: real.is_none(),
            surface: collision.map(|file| Surface::first_in(&file.bytes).unwrap_or_default()),
        }
    }

    fn material(
        &mut self,
        look @ (page, flags): (i16, u16),
        scene: &mut Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> MaterialId {
        *self.materials.entry(look).or_insert_with(|| {
            let page = u8::try_from(page).ok();
            let picture = page.and_then(|page| {
                *self.pages.entry(page).or_insert_with(|| load_page(page, scene, cx, log))
            });
            let mut material = Material {
                name: page.map_or("untextured".to_owned(), |page| format!("page {page}")),
                texture: picture.map(|(image, _)| image),
                alpha: match picture {
                    _ if flags & TRANSLUCENT != 0 => Alpha::Blend,
                    Some((_, true)) => Alpha::Mask(0.5),
                    _ => Alpha::Opaque,
                },
                double_sided: flags & DOUBLE_SIDED != 0,
                ..Material::default()
            };
            extras::store(&mut material.extras, &MaterialExtras { page, flags: Some(flags) });
            scene.add_material(material)
        })
    }
}

fn load_page(
    page: u8,
    scene: &mut Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Option<(ImageId, bool)> {
    let name = track::page_name(cx, page);
    let file = track::find_winner(cx, "", &name, log).ok()?;
    let pixels =
        track::decode_page(&file.map(|file| file.bytes).unwrap_or_default()).inspect_err(|cause| {
            let problem =
                UNREADABLE_TEXTURE.with(format!("the texture page {name} cannot be used: {cause}"));
            log.push(problem.help(
                "its surfaces keep their plain colour, and their page number for the next export",
            ));
        });
    let pixels = pixels.ok()?;
    let has_holes = !texture::is_opaque(&pixels);
    Some((
        scene.add_image(Image { name, bytes: texture::encode(pixels, ImageFormat::Png) }),
        has_holes,
    ))
}

/// The game keeps colours and UVs per corner, and glTF per vertex.
fn primitive(mesh: &mesh::Mesh, polygons: &[&Polygon], axes: &Axes) -> Primitive {
    let (mut corners, mut numbers, mut triangles) = (Vec::new(), HashMap::new(), Vec::new());
    for polygon in polygons {
        let mut number = |corner: usize| {
            let [blue, green, red, alpha] = polygon.colors[corner];
            let color =
                [red, green, blue, if polygon.flags & TRANSLUCENT == 0 { u8::MAX } else { alpha }];
            let uv = polygon.uvs[corner]
                .map(|value| if value.is_finite() && polygon.page >= 0 { value } else { 0.0 });
            *numbers.entry((polygon.vertices[corner], color, uv.map(f32::to_bits))).or_insert_with(
                || {
                    corners.push((mesh.vertices[usize::from(polygon.vertices[corner])], color, uv));
                    corners.len() as u32 - 1
                },
            )
        };
        triangles.extend(polygon.triangles().iter().map(|&[a, b, c]| [c, b, a].map(&mut number)));
    }
    let normal = |normal: Vec3| {
        Some(axes.direction(normal.as_dvec3()).try_normalize()?.as_vec3().to_array())
    };
    let linear = |[r, g, b, a]: [u8; 4]| {
        Vec3::from([r, g, b].map(texture::linear_from_srgb)).extend(f32::from(a) / 255.0).to_array()
    };
    let tinted = corners.iter().any(|(_, color, _)| *color != [u8::MAX; 4]);
    Primitive {
        positions: corners
            .iter()
            .map(|([position, _], ..)| axes.point(position.as_dvec3()).as_vec3().to_array())
            .collect(),
        normals: corners
            .iter()
            .map(|([_, stored], ..)| normal(*stored))
            .collect::<Option<Array<_>>>()
            .unwrap_or_default(),
        uvs: corners.iter().filter(|_| polygons[0].page >= 0).map(|(.., uv)| *uv).collect(),
        colors: corners.iter().filter(|_| tinted).map(|(_, color, _)| linear(*color)).collect(),
        triangles: triangles.into(),
        ..Primitive::default()
    }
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
