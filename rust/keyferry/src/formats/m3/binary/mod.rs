//! The bytes of an M3 file. Each module holds the layout of one subject, with its reader and its
//! writer.
//!
//! Fields that are not named here are written as zero, and sections that are not named are never
//! read.

mod animated;
mod bones;
mod clips;
mod container;
mod edit;
mod mark;
mod materials;
mod mesh;
mod shapes;
mod tracks;
mod vertices;
mod writer;

use std::collections::HashSet;

use glam::{DAffine3, DMat4, DVec3};

use self::container::{Draft, Fault, Kind, Reader, Record, Ref, SIGNATURE};
pub(super) use self::mark::{Mark, Merged};
pub(super) use self::vertices::UV_RANGE;
use self::writer::Writer;
use super::codes::{DAMAGED, UNSUPPORTED};
use super::model::{Model, TO_GLTF};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::limits::TOO_LARGE;
use crate::scene::body::Bounds;

const BETA_SIGNATURE: &[u8; 4] = b"33DM";

/// The record that refers to everything else.
mod modl {
    use super::Kind;

    pub(super) const KIND: Kind = Kind {
        tag: "MODL",
        versions: &[(23, 784), (24, 796), (25, 808), (26, 820), (28, 844), (29, 856), (30, 868)],
    };
    /// The header's reference to it.
    pub(super) const IN_HEADER: usize = 12;

    pub(super) const NAME: usize = 0;
    pub(super) const FLAGS: usize = 12;
    pub(super) const SEQUENCES: usize = 16;
    pub(super) const TRACK_SETS: usize = 28;
    pub(super) const GROUPS: usize = 40;
    pub(super) const ID_LISTS: usize = 68;
    pub(super) const BONES: usize = 80;
    pub(super) const SKIN_BONE_COUNT: usize = 92;
    pub(super) const VERTEX_FLAGS: usize = 96;
    pub(super) const VERTICES: usize = 100;
    pub(super) const MESH: usize = 112;
    pub(super) const BONE_LOOKUP: usize = 124;
    pub(super) const BOUNDS: usize = 136;
    pub(super) const ATTACHMENTS: usize = 228;
    pub(super) const ATTACHMENT_EXTRAS: usize = 240;
    pub(super) const LIGHTS: usize = 252;
    pub(super) const MATERIAL_LIST: usize = 300;
    pub(super) const MATERIALS: usize = 312;
    /// Later versions grow in the middle, so these three count back from the record's end.
    pub(super) const INVERSE_BINDS_FROM_END: usize = 208;
    pub(super) const AFTER_SHAPES_FROM_END: usize = 40;
    pub(super) const HASH_FROM_END: usize = 16;
    /// In the version that is written.
    pub(super) const INVERSE_BINDS: usize = 576;

    pub(super) const USUAL_FLAGS: u32 = 0x8_0D53;
    pub(super) const HAS_MESH: u32 = 0x10_0000;
}

pub(super) fn has_signature(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE) || bytes.starts_with(BETA_SIGNATURE)
}

/// Reads the file called `file`. Every index in the model is in range.
pub(super) fn read(file: &str, bytes: &[u8], log: &mut Diagnostics) -> Result<Model, Refused> {
    let mut model = Model { file: file.to_owned(), ..Model::default() };
    match read_into(&mut model, bytes, log) {
        Ok(()) => Ok(model),
        Err(fault) => Err(log.refuse(explained(file, fault))),
    }
}

/// Reads a file that was just written. Whatever it would warn of was said when its source was read.
pub(super) fn read_again(
    file: &str,
    bytes: &[u8],
    log: &mut Diagnostics,
) -> Result<Model, Refused> {
    let mut quiet = Diagnostics::default();
    read(file, bytes, &mut quiet).inspect_err(|_| log.extend(quiet))
}

fn read_into(model: &mut Model, bytes: &[u8], log: &mut Diagnostics) -> Result<(), Fault> {
    if bytes.starts_with(BETA_SIGNATURE) {
        return Err(Fault::Unsupported("is in the format of the StarCraft II beta (MD33)".into()));
    }
    if !bytes.starts_with(SIGNATURE) {
        return Err(Fault::Unsupported(
            "is not a StarCraft II model: it lacks the MD34 signature".into(),
        ));
    }
    let reader = Reader::open(bytes)?;
    let root = root(&reader)?;
    bones::read(root, model).map_err(|fault| fault.within("the skeleton"))?;
    clips::read(root, model)?;
    model.animated_ids = driven_ids(model);
    model.bounds = read_bounds(root.get(modl::BOUNDS));
    shapes::read(root, model);
    match materials::read(root, model).and_then(|listed| mesh::read(root, &listed, model)) {
        Err(Fault::Unsupported(cause)) => {
            model.batches.clear();
            let problem =
                UNSUPPORTED.with(format!("{:?} {cause}, so its mesh is left out", model.file));
            log.push(
                problem.severity(Severity::Warning).help("its bones and clips are still converted"),
            );
        }
        other => other.map_err(|fault| fault.within("the mesh"))?,
    }
    count_unread(root, model);
    Ok(())
}

fn root<'a>(reader: &'a Reader<'a>) -> Result<Record<'a>, Fault> {
    reader.header().list(modl::IN_HEADER, modl::KIND)?.get(0)
}

fn explained(file: &str, fault: Fault) -> Diagnostic {
    let again = "get the file again from where it came from";
    match fault {
        Fault::Damaged(cause) => DAMAGED.with(format!("{file:?} is damaged: {cause}")).help(again),
        Fault::Unsupported(cause) => UNSUPPORTED
            .with(format!("{file:?} {cause}"))
            .help("Keyferry reads the models of the released StarCraft II and Heroes of the Storm"),
        Fault::Inflated => TOO_LARGE
            .with(format!(
                "{file:?} refers to the same data so often that it unfolds to many times its size"
            ))
            .help(again),
    }
}

/// Counts the lights, particles and so on, without opening their sections.
fn count_unread(root: Record<'_>, model: &mut Model) {
    let from_end = |back: usize| root.size() - back;
    let middle = root.census(modl::LIGHTS..from_end(modl::INVERSE_BINDS_FROM_END));
    for (tag, count) in middle
        .chain(root.census(from_end(modl::AFTER_SHAPES_FROM_END)..from_end(modl::HASH_FROM_END)))
    {
        let noun = match tag.as_str() {
            // Materials are counted as they are read, and plain numbers only accompany other
            // records.
            "MATM" | "MAT_" | "U16_" | "U32_" => continue,
            "PAR_" | "PARC" => "particle emitter",
            "RIB_" => "ribbon",
            "LITE" => "light",
            "CAM_" => "camera",
            "PROJ" => "projection",
            "FOR_" => "force",
            "PHRB" | "PHYJ" | "PHCL" => "physics object",
            "PATU" | "TRGD" => "turret setting",
            "BBSC" => "billboard",
            "DIS_" | "CMP_" | "TER_" | "VOL_" | "VON_" | "CREP" | "STBM" | "REF_" | "LFLR" => {
                "special material"
            }
            _ => &format!("{tag} record"),
        };
        model.skip(noun, count);
    }
}

/// What the clips of a model are written into.
#[derive(Clone, Copy)]
pub(super) enum Container<'a> {
    /// A new file, with the rest of the model.
    New,
    /// The file that the model was read from. Each clip replaces the one at its place, or else
    /// follows the others.
    Existing { file: &'a [u8], places: &'a [Option<usize>] },
    /// A copy of the file that the model was read from, without its mesh and its own clips.
    CopyOf(&'a [u8]),
}

/// Writes a model that is within the format's limits. The file has no [`Mark`] yet.
pub(super) fn write(
    model: &Model,
    container: Container<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<u8>, Refused> {
    let written = match container {
        Container::New => write_new(model),
        Container::Existing { file, places } => edit::with_clips(file, model, places),
        Container::CopyOf(base) => edit::clips_with_owners(base, model),
    };
    written.map_err(|fault| log.refuse(explained(&model.file, fault)))
}

/// The file called `name` without the clips at these places, and without a [`Mark`].
pub(super) fn without_clips(
    name: &str,
    file: &[u8],
    places: &[usize],
    log: &mut Diagnostics,
) -> Result<Vec<u8>, Refused> {
    edit::without_clips(file, places).map_err(|fault| log.refuse(explained(name, fault)))
}

fn write_new(model: &Model) -> Result<Vec<u8>, Fault> {
    let mut file = Writer::new();
    let flags = modl::USUAL_FLAGS | container::flag_if(!model.batches.is_empty(), modl::HAS_MESH);
    let mut root = (modl::KIND.draft())
        .put(modl::NAME, file.text(&mark::name(model)))
        .put(modl::FLAGS, flags)
        .put(modl::BOUNDS, stored_bounds(model.bounds));
    for subject in [bones::write, mesh::write, materials::write, shapes::write, clips::write] {
        root = subject(model, &mut file, root);
    }
    file.put_root(&root)?;
    Ok(file.finish())
}

fn driven_ids(model: &Model) -> HashSet<u32> {
    model.tracks().map(|keys| keys.id).collect()
}

/// A record with the references at these places emptied.
fn unlink(record: Draft, places: &[usize]) -> Draft {
    places.iter().fold(record, |record, &at| record.put(at, Ref::default()))
}

/// `old` grown to hold the clips of `model`; `None` if it does already, but for rounding.
fn widened_bounds(old: Option<Bounds>, model: &Model) -> Option<Bounds> {
    let old = old?;
    let clips = model.sequences.iter().filter_map(|sequence| sequence.bounds);
    let wider = old.with(clips.flat_map(|bounds| [bounds.min, bounds.max]));
    (wider.diagonal() > 1.0001 * old.diagonal()).then_some(wider)
}

/// `None` for the zeros that some exporters leave.
fn read_bounds([x0, y0, z0, x1, y1, z1, _]: [f32; 7]) -> Option<Bounds> {
    let corners = [[x0, y0, z0], [x1, y1, z1]].map(widened);
    let is_set = corners.iter().all(|corner| corner.is_finite()) && corners[0] != corners[1];
    is_set.then(|| Bounds::of(corners.map(|corner| TO_GLTF.point(corner))))
}

fn stored_matrix(matrix: &DAffine3) -> [f32; 16] {
    DMat4::from(TO_GLTF.inverse().matrix(matrix)).as_mat4().to_cols_array()
}

/// The least corner, the greatest corner, and half the diagonal.
pub(super) fn stored_bounds(bounds: Option<Bounds>) -> [f32; 7] {
    let Some(bounds) = bounds else { return [0.0; 7] };
    let Bounds { min, max } =
        Bounds::of([bounds.min, bounds.max].map(|corner| TO_GLTF.inverse().point(corner)));
    [min.x, min.y, min.z, max.x, max.y, max.z, bounds.diagonal() / 2.0].map(|number| number as f32)
}

fn widened(vector: [f32; 3]) -> DVec3 {
    glam::Vec3::from(vector).as_dvec3()
}
