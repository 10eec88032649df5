//! The bytes of an M3 file. Each module holds the layout of one subject, with its reader and its
//! writer.
//!
//! Fields that are not named here are written as zero, and sections that are not named are never
//! read.

mod bones;
mod clips;
mod container;
mod mark;
mod materials;
mod mesh;
mod vertices;

use glam::{DVec3, Mat4};

use self::container::{Draft, Fault, Kind, Reader, Record, SIGNATURE, Writer};
pub(super) use self::mark::Mark;
pub(super) use self::vertices::UV_RANGE;
use super::codes::{DAMAGED, UNSUPPORTED};
use super::model::{Model, TO_GLTF};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::limits::TOO_LARGE;
use crate::scene::body::Bounds;

const BETA_SIGNATURE: &[u8; 4] = b"33DM";

/// Ids of the end event in old and new files, and of the mesh's bounds. No bone may have them.
pub(super) const RESERVED_IDS: [u32; 3] = [clips::END_EVENT_ID, 0x063F_6D59, mesh::BOUNDS_ID];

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
    pub(super) const HIT_SHAPES_FROM_END: usize = 88;
    pub(super) const HASH_FROM_END: usize = 16;
    /// These two hold for the version that is written.
    pub(super) const INVERSE_BINDS: usize = 576;
    pub(super) const SELECTION_SHAPE: usize = 588;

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
    match materials::read(root, model).and_then(|surfaces| mesh::read(root, &surfaces, model)) {
        Err(Fault::Unsupported(cause)) => {
            model.batches.clear();
            let problem =
                UNSUPPORTED.with(format!("{:?} {cause}, so its mesh is left out", model.file));
            log.push(
                problem
                    .severity(crate::Severity::Warning)
                    .help("its bones and clips are still converted"),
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
        .chain(root.census(from_end(modl::HIT_SHAPES_FROM_END)..from_end(modl::HASH_FROM_END)))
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
            "SSGS" => "hit-test shape",
            "ATVL" => "attachment volume",
            "BBSC" => "billboard",
            "DIS_" | "CMP_" | "TER_" | "VOL_" | "VON_" | "CREP" | "STBM" | "REF_" | "LFLR" => {
                "special material"
            }
            _ => &format!("{tag} record"),
        };
        model.skip(noun, count);
    }
}

/// Writes a model that is within the format's limits.
pub(super) fn write(model: &Model) -> Vec<u8> {
    let mut file = Writer::new(modl::KIND);
    let bounds = stored_bounds(model.bounds);
    let mut root = modl::KIND
        .draft()
        .put(modl::NAME, file.text(&format!("{}{}", mark::NAME_PREFIX, model.file)))
        .put(
            modl::FLAGS,
            modl::USUAL_FLAGS | if model.batches.is_empty() { 0 } else { modl::HAS_MESH },
        )
        .put(modl::BOUNDS, bounds);
    root = with_selection_sphere(root, bounds[6]);
    for subject in [clips::write, bones::write, mesh::write, materials::write] {
        root = subject(model, &mut file, root);
    }
    file.finish(&root)
}

/// What a player clicks on: a sphere around the first bone.
fn with_selection_sphere(root: Draft, radius: f32) -> Draft {
    const SPHERE: u32 = 1;
    let at = modl::SELECTION_SHAPE;
    root.put(at, SPHERE).put(at + 8, Mat4::IDENTITY.to_cols_array()).put(at + 96, radius)
}

/// The least corner, the greatest corner, and half the diagonal.
fn stored_bounds(bounds: Option<Bounds>) -> [f32; 7] {
    let Some(bounds) = bounds else { return [0.0; 7] };
    let Bounds { min, max } =
        Bounds::of([bounds.min, bounds.max].map(|corner| TO_GLTF.inverse().point(corner)));
    [min.x, min.y, min.z, max.x, max.y, max.z, bounds.diagonal() / 2.0].map(|number| number as f32)
}

fn widened(vector: [f32; 3]) -> DVec3 {
    glam::Vec3::from(vector).as_dvec3()
}

/// A value that clips can animate: interpolation, flags, id, the default, a neutral value, and -1.
mod animated {
    use bytemuck::Pod;

    use super::super::model::Channel;
    use super::{Draft, Record};

    const ID: usize = 4;
    const DEFAULT: usize = 8;
    const HAS_TRACKS: u16 = 6;

    pub(super) fn channel(record: Record<'_>, at: usize) -> Channel {
        Channel { id: record.get(at + ID), stepped: record.get::<u16>(at) == 0 }
    }

    pub(super) fn default<T: Pod>(record: Record<'_>, at: usize) -> T {
        record.get(at + DEFAULT)
    }

    pub(super) fn put<T: Pod>(
        draft: Draft,
        at: usize,
        channel: Channel,
        has_tracks: bool,
        values: [T; 2],
    ) -> Draft {
        draft
            .put(at, [u16::from(!channel.stepped), if has_tracks { HAS_TRACKS } else { 0 }])
            .put(at + ID, channel.id)
            .put(at + DEFAULT, values)
            .put(at + DEFAULT + size_of_val(&values), -1_i32)
    }
}
