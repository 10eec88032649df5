//! Bones, their inverse bind matrices, and attachment points.

use std::collections::HashSet;

use glam::{DAffine3, DQuat, DVec4, Mat4, Quat, Vec4};

use super::container::{Draft, Fault, Kind, Record, Writer, in_range};
use super::{animated, modl, widened};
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

const IS_ANIMATED: u32 = 0x200;
const SKINS: u32 = 0x800;
const IS_REAL: u32 = 0x2000;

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
        channels: [TRANSLATION, ROTATION, SCALE, VISIBILITY]
            .map(|at| animated::channel(record, at)),
    })
}

pub(super) fn write(model: &Model, file: &mut Writer, root: Draft) -> Draft {
    let sets = model.sequences.iter().flat_map(|sequence| &sequence.sets);
    let driven: HashSet<u32> = sets.flat_map(|set| &set.tracks).map(|track| track.id).collect();
    let mut skins = vec![false; model.bones.len()];
    let vertices = model.batches.iter().flat_map(|batch| &batch.vertices);
    vertices
        .flat_map(|vertex| vertex.influences())
        .for_each(|(bone, _)| skins[usize::from(bone)] = true);

    let bones: Vec<Draft> = model
        .bones
        .iter()
        .zip(&skins)
        .map(|(bone, &skins)| write_bone(bone, skins, &driven, file))
        .collect();
    let matrix = |bone: &Bone| {
        glam::DMat4::from(TO_GLTF.inverse().matrix(&bone.inverse_bind)).as_mat4().to_cols_array()
    };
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

fn write_bone(bone: &Bone, skins: bool, driven: &HashSet<u32>, file: &mut Writer) -> Draft {
    let rest = TO_GLTF.inverse().transform(&bone.rest);
    let [translation, rotation, scale, visibility] = bone.channels;
    let [moves, turns, swells, blinks] = bone.channels.map(|channel| driven.contains(&channel.id));
    let flag = |set: bool, flag: u32| if set { flag } else { 0 };
    let mut draft = BONE
        .draft()
        .put(0, -1_i32)
        .put(NAME, file.text(&bone.name))
        .put(
            FLAGS,
            IS_REAL | flag(moves || turns || swells || blinks, IS_ANIMATED) | flag(skins, SKINS),
        )
        .put(PARENT, bone.parent.map_or(-1, |parent| parent as i16));
    draft = animated::put(
        draft,
        TRANSLATION,
        translation,
        moves,
        [rest.translation.as_vec3().into(), [0.0_f32; 3]],
    );
    draft = animated::put(
        draft,
        ROTATION,
        rotation,
        turns,
        [rest.rotation.as_quat(), Quat::IDENTITY].map(|q| q.to_array()),
    );
    draft = animated::put(draft, SCALE, scale, swells, [rest.scale.as_vec3().into(), [1.0_f32; 3]]);
    animated::put(draft, VISIBILITY, visibility, blinks, [u32::from(bone.visible), 1])
}
