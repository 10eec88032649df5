//! Bones, their inverse bind matrices, and attachment points.

use std::collections::HashSet;

use glam::{DAffine3, DQuat, DVec4, Mat4, Quat, Vec4};

use super::container::{Draft, Fault, Kind, Record, Ref, flag_if, in_range};
use super::writer::Writer;
use super::{animated, modl, stored_matrix, widened};
use crate::formats::m3::model::{Attachment, Bone, Model, TO_GLTF};
use crate::scene::Transform;

const BONE: Kind = Kind { tag: "BONE", versions: &[(1, 160)] };
const NAME: usize = 4;
const FLAGS: usize = 16;
const PARENT: usize = 20;
const TRANSLATION: usize = 24;
const ROTATION: usize = 60;
const SCALE: usize = 104;
const VISIBILITY: usize = 140;
const CHANNELS: [usize; 4] = [TRANSLATION, ROTATION, SCALE, VISIBILITY];

const IS_ANIMATED: u32 = 0x200;
const SKINS: u32 = 0x800;
/// Needed on and below an animated bone.
const IS_REAL: u32 = 0x2000;
const HIDES: u32 = 0x4000;
/// On and below a bone that hides.
const GETS_HIDDEN: u32 = 0x8000;

/// Its name is where a bone's is.
const ATTACHMENT: Kind = Kind { tag: "ATT_", versions: &[(1, 20)] };
const ATTACHED_TO: usize = 16;

pub(super) fn read(root: Record<'_>, model: &mut Model) -> Result<(), Fault> {
    let records = root.list(modl::BONES, BONE)?;
    let matrices: Vec<[f32; 16]> =
        root.array(root.size() - modl::INVERSE_BINDS_FROM_END, "IREF")?;
    if records.len() > matrices.len().min(u16::MAX.into()) {
        return Err(Fault::Damaged(format!(
            "{} bones have {} bind matrices",
            records.len(),
            matrices.len()
        )));
    }
    for (index, (record, matrix)) in records.iter().zip(&matrices).enumerate() {
        model.bones.push(
            read_bone(record, index, matrix)
                .map_err(|fault| fault.within(format!("bone {index}")))?,
        );
    }
    for record in root.list(modl::ATTACHMENTS, ATTACHMENT)?.iter() {
        let name = record.text(NAME)?;
        let bone = in_range("bone", record.get::<u32>(ATTACHED_TO) as usize, records.len());
        let bone = bone.map_err(|fault| fault.within(format!("attachment point {name:?}")))?;
        model.attachments.push(Attachment { name, bone });
    }
    Ok(())
}

fn read_bone(record: Record<'_>, index: usize, inverse_bind: &[f32; 16]) -> Result<Bone, Fault> {
    let parent = usize::try_from(record.get::<i16>(PARENT)).ok();
    if let Some(parent) = parent.filter(|&parent| parent >= index) {
        return Err(Fault::Damaged(format!("its parent, bone {parent}, does not come before it")));
    }
    let rotation = Vec4::from_array(animated::default(record, ROTATION)).as_dvec4();
    let rest = Transform {
        translation: widened(animated::default(record, TRANSLATION)),
        rotation: DQuat::from_vec4(rotation.normalize_or(DVec4::W)),
        scale: widened(animated::default(record, SCALE)),
    };
    Ok(Bone {
        name: record.text(NAME)?,
        parent,
        rest: TO_GLTF.transform(&rest),
        visible: animated::default::<u32>(record, VISIBILITY) != 0,
        inverse_bind: TO_GLTF
            .matrix(&DAffine3::from_mat4(Mat4::from_cols_array(inverse_bind).as_dmat4())),
        channels: CHANNELS.map(|at| animated::channel(record, at)),
    })
}

pub(super) fn write(model: &Model, file: &mut Writer<'_>, root: Draft) -> Draft {
    let driven = super::driven_ids(model);
    let mut skins = vec![false; model.bones.len()];
    for (bone, _) in model.vertices().flat_map(|vertex| vertex.influences()) {
        skins[usize::from(bone)] = true;
    }
    let flags = needed_flags(&model.bones, &driven, |bone| !bone.visible);
    let bone = |(index, bone): (usize, &Bone)| {
        let flags = flags[index] | IS_REAL | flag_if(skins[index], SKINS);
        write_bone(bone, &driven, file).put(FLAGS, flags)
    };
    let bones: Vec<Draft> = model.bones.iter().enumerate().map(bone).collect();
    let matrix = |bone: &Bone| stored_matrix(&bone.inverse_bind);
    let attachment = |point: &Attachment| {
        ATTACHMENT
            .draft()
            .put(0, -1_i32)
            .put(NAME, file.text(&point.name))
            .put(ATTACHED_TO, point.bone as u32)
    };
    let attachments: Vec<Draft> = model.attachments.iter().map(attachment).collect();
    root.put(modl::BONES, file.list(BONE, bones))
        .put(
            modl::SKIN_BONE_COUNT,
            skins.iter().rposition(|&skins| skins).map_or(0, |last| last as u32 + 1),
        )
        .put(
            modl::INVERSE_BINDS,
            file.array("IREF", &model.bones.iter().map(matrix).collect::<Vec<_>>()),
        )
        .put(modl::ATTACHMENTS, file.list(ATTACHMENT, attachments))
        .put(modl::ATTACHMENT_EXTRAS, file.array("U16_", &vec![u16::MAX; model.attachments.len()]))
}

/// The flags that the `driven` ids ask of each bone. The game trusts them, and would not look for
/// the tracks otherwise.
fn needed_flags(
    bones: &[Bone],
    driven: &HashSet<u32>,
    is_hidden: impl Fn(&Bone) -> bool,
) -> Vec<u32> {
    let mut flags: Vec<u32> = Vec::with_capacity(bones.len());
    for bone in bones {
        let [moves, turns, swells, blinks] = bone.channels.map(|it| driven.contains(&it.id));
        let inherited = bone.parent.map_or(0, |parent| flags[parent] & (IS_REAL | GETS_HIDDEN));
        flags.push(
            inherited
                | flag_if(moves || turns || swells, IS_ANIMATED | IS_REAL)
                | flag_if(blinks || is_hidden(bone), HIDES | GETS_HIDDEN),
        );
    }
    flags
}

fn write_bone(bone: &Bone, driven: &HashSet<u32>, file: &mut Writer<'_>) -> Draft {
    let rest = TO_GLTF.inverse().transform(&bone.rest);
    let translations = [rest.translation.as_vec3().to_array(), [0.0; 3]];
    let rotations = [rest.rotation.as_quat(), Quat::IDENTITY].map(|it| it.to_array());
    let scales = [rest.scale.as_vec3().to_array(), [1.0; 3]];
    let [translation, rotation, scale, visibility] = bone.channels;
    let [moves, turns, swells, blinks] = bone.channels.map(|channel| driven.contains(&channel.id));
    let mut draft = (BONE.draft())
        .put(0, -1_i32)
        .put(NAME, file.text(&bone.name))
        .put(PARENT, bone.parent.map_or(-1, |parent| parent as i16));
    draft = animated::put(draft, TRANSLATION, translation, moves, translations);
    draft = animated::put(draft, ROTATION, rotation, turns, rotations);
    draft = animated::put(draft, SCALE, scale, swells, scales);
    animated::put(draft, VISIBILITY, visibility, blinks, [u32::from(bone.visible), 1])
}

/// Tells the bones of an existing file which of their channels the clips of `model` drive. A
/// channel that its own clips drive already has its flags, whatever they are.
pub(super) fn animate(root: Record<'_>, model: &Model, file: &mut Writer<'_>) -> Result<(), Fault> {
    let driven = super::driven_ids(model);
    let new_ids = &driven - &model.animated_ids;
    let flags = needed_flags(&model.bones, &new_ids, |_| false);
    let mut records = Vec::new();
    for ((record, bone), flags) in root.list(modl::BONES, BONE)?.iter().zip(&model.bones).zip(flags)
    {
        let mut draft = record.draft().put(FLAGS, record.get::<u32>(FLAGS) | flags);
        for (at, channel) in CHANNELS.into_iter().zip(bone.channels) {
            if new_ids.contains(&channel.id) || channel != animated::channel(record, at) {
                draft = animated::animate(draft, at, channel);
            }
        }
        records.extend(draft.0);
    }
    file.patch(root.get::<Ref>(modl::BONES)[1], &Draft(records))
}
