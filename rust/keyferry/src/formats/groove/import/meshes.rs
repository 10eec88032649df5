//! Models as meshes, and a box for each that is missing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::DVec3;

use super::materials::Materials;
use crate::diagnostic::Diagnostics;
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{ActorId, Face, Model};
use crate::formats::groove::codes::PLACEHOLDER;
use crate::formats::groove::extras::PLACEHOLDER_MATERIAL;
use crate::scene::{Mesh, MeshId, Primitive, Scene};
use crate::wording::counted;

/// Half the sides of a placeholder, in game units. They differ so that every turn shows.
const PLACEHOLDER_REACH: DVec3 = DVec3::new(0.1, 0.06, 0.03);

/// Makes each mesh once.
pub(super) struct Meshes<'a> {
    assembly: &'a Assembly,
    unit: f64,
    /// By model and default material.
    meshes: HashMap<(&'a str, Option<&'a str>), Option<MeshId>>,
    materials: Materials<'a>,
    missing_models: BTreeSet<&'a str>,
}

impl<'a> Meshes<'a> {
    pub(super) fn new(assembly: &'a Assembly, materials: Materials<'a>, unit: f64) -> Self {
        Self { assembly, unit, materials, meshes: HashMap::new(), missing_models: BTreeSet::new() }
    }

    /// What an actor shows.
    pub(super) fn of(&mut self, id: ActorId, scene: &mut Scene) -> Option<MeshId> {
        let assembly = self.assembly;
        let name = if assembly.actors[id].placeholder { "" } else { assembly.shown_model(id)? };
        let key = (name, assembly.default_material(id));
        if let Some(&known) = self.meshes.get(&key) {
            return known;
        }
        let mesh = match assembly.models.get(name).filter(|_| !name.is_empty()) {
            Some(model) => self.mesh(model, key.1, scene),
            None => {
                self.missing_models.extend(Some(name).filter(|name| !name.is_empty()));
                self.mesh(&placeholder(name), Some(PLACEHOLDER_MATERIAL), scene)
            }
        };
        self.meshes.insert(key, mesh);
        mesh
    }

    pub(super) fn report(&self, log: &mut Diagnostics) {
        if let Some(first) = self.missing_models.first() {
            let models = counted(self.missing_models.len(), "model");
            let problem = PLACEHOLDER
                .with(format!("boxes stand in for {models} that no DAT has, such as {first:?}"));
            log.push(problem.help("put the DAT beside the ACT").advise("name it", "dat", "FILE"));
        }
        self.materials.report(log);
    }

    /// `None` for a model in which no face has any area.
    fn mesh(
        &mut self,
        model: &Model,
        default_material: Option<&str>,
        scene: &mut Scene,
    ) -> Option<MeshId> {
        let mut groups: BTreeMap<Option<&str>, Vec<&Face>> = BTreeMap::new();
        for face in model.faces.iter().filter(|face| model.normal_of(face) != DVec3::ZERO) {
            groups.entry(model.material_of(face).or(default_material)).or_default().push(face);
        }
        let normals = Normals::of(model);
        let primitive = |(name, faces): (Option<&str>, Vec<&Face>)| Primitive {
            material: name.map(|name| self.materials.of(name, scene)),
            ..primitive(model, &faces, &normals, self.unit)
        };
        let primitives: Vec<Primitive> = groups.into_iter().map(primitive).collect();
        (!primitives.is_empty())
            .then(|| scene.add_mesh(Mesh { name: model.name.clone(), primitives }))
    }
}

fn primitive(model: &Model, faces: &[&Face], normals: &Normals, unit: f64) -> Primitive {
    let (mut vertices, mut known) = (Vec::new(), HashMap::new());
    let mut triangle = |face: &Face| {
        face.corners.map(|vertex| {
            let normal = normals.at(model, face, vertex).as_vec3().to_array();
            *known.entry((vertex, normal.map(f32::to_bits))).or_insert_with(|| {
                vertices.push((vertex, normal));
                vertices.len() as u32 - 1
            })
        })
    };
    Primitive {
        triangles: faces.iter().map(|face| triangle(face)).collect(),
        positions: vertices
            .iter()
            .map(|&(vertex, _)| (model.point(vertex) * unit).as_vec3().to_array())
            .collect(),
        normals: vertices.iter().map(|&(_, normal)| normal).collect(),
        uvs: vertices
            .iter()
            .filter_map(|&(vertex, _)| model.uvs.get(usize::from(vertex)).copied())
            .collect(),
        ..Primitive::default()
    }
}

/// At each position, the summed normals of the faces of each smoothing mask.
struct Normals(HashMap<[u32; 3], BTreeMap<u16, DVec3>>);

impl Normals {
    fn of(model: &Model) -> Self {
        let mut sums: HashMap<[u32; 3], BTreeMap<u16, DVec3>> = HashMap::new();
        for (face, vertex) in
            model.faces.iter().flat_map(|face| face.corners.map(|vertex| (face, vertex)))
        {
            let sum = sums
                .entry(model.position_key(vertex))
                .or_default()
                .entry(face.smoothing)
                .or_default();
            *sum += model.normal_of(face).normalize_or_zero();
        }
        Self(sums)
    }

    fn at(&self, model: &Model, face: &Face, vertex: u16) -> DVec3 {
        let shared = self.0[&model.position_key(vertex)]
            .iter()
            .filter(|(mask, _)| *mask & face.smoothing != 0);
        let sum: DVec3 = shared.map(|(_, normal)| *normal).sum();
        if sum.length() > 1e-3 {
            sum.normalize()
        } else {
            model.normal_of(face).normalize_or(DVec3::Y)
        }
    }
}

fn placeholder(name: &str) -> Model {
    const SIDES: [[u16; 4]; 6] =
        [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]];
    let corner = |bits: u8| {
        DVec3::from([4, 2, 1].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }))
            * PLACEHOLDER_REACH
    };
    let triangles = SIDES.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
    Model {
        name: name.to_owned(),
        positions: (0..8).map(|bits| corner(bits).as_vec3().to_array()).collect(),
        faces: triangles.map(|corners| Face { corners, smoothing: 0, material: 0 }).collect(),
        ..Model::default()
    }
}
