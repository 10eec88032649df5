//! One vertex. The model's vertex flags say which fields it has.

use glam::DVec3;

use super::container::Fault;
use super::widened;
use crate::formats::m3::model::{TO_GLTF, Vertex};

const POSITION: u32 = 0x1;
/// Each adds two influences.
const INFLUENCES: u32 = 0x60;
const NORMAL: u32 = 0x80_0000;
const COLOR: u32 = 0x200;
const UV_SETS: u32 = 0x401E_0000;
const TANGENT: u32 = 0x100_0000;
/// These add no bytes.
const IDLE: u32 = 0x1E;

/// What a model without a mesh has. With one it gets [`FIRST_UV_SET`] too, which is what [`write`]
/// writes.
pub(super) const BARE_FLAGS: u32 = 0x180_007D;
pub(super) const FIRST_UV_SET: u32 = 0x2_0000;

/// Texture coordinates are 16-bit integers that span this much on each side of 0, unless their
/// region says otherwise.
pub(in crate::formats::m3) const UV_RANGE: f32 = 16.0;
const UV_STEPS: f32 = 32_768.0;

#[derive(Clone, Copy)]
pub(super) struct Layout(u32);

/// What a region adds to its vertices.
pub(super) struct Region<'a> {
    /// The bone of each slot.
    pub(super) bones: &'a [u16],
    pub(super) uv_range: f32,
    pub(super) uv_offset: f32,
}

impl Layout {
    pub(super) fn new(flags: u32) -> Result<Self, Fault> {
        let known = POSITION | INFLUENCES | NORMAL | COLOR | UV_SETS | TANGENT | IDLE;
        match flags & !known == 0 && flags & POSITION != 0 {
            true => Ok(Self(flags)),
            false => {
                Err(Fault::Unsupported(format!("has vertices of the unknown layout {flags:#x}")))
            }
        }
    }

    fn count(self, field: u32) -> usize {
        (self.0 & field).count_ones() as usize
    }

    pub(super) fn size(self) -> usize {
        12 + 4 * self.count(INFLUENCES | NORMAL | COLOR | UV_SETS | TANGENT)
    }

    /// Colours, and texture coordinates beyond the first set.
    pub(super) fn unread_fields(self) -> usize {
        self.count(COLOR) + self.count(UV_SETS).saturating_sub(1)
    }

    /// Reads [`Layout::size`] bytes.
    pub(super) fn read(self, bytes: &[u8], region: &Region<'_>) -> Result<Vertex, Fault> {
        let (position, mut rest) = bytes.split_at(12);
        let [influences, normal, _, uvs, tangent] = [INFLUENCES, NORMAL, COLOR, UV_SETS, TANGENT]
            .map(|field| {
                let taken;
                (taken, rest) = rest.split_at(4 * self.count(field));
                taken
            });
        let direction = |bytes: &[u8]| match *bytes {
            [x, y, z, _] => TO_GLTF
                .direction(DVec3::from([x, y, z].map(f64::from)) / 127.5 - 1.0)
                .normalize()
                .as_vec3(),
            _ => glam::Vec3::ZERO,
        };
        let uv: [i16; 2] = uvs.get(..4).map_or([0; 2], bytemuck::pod_read_unaligned);
        let mut vertex = Vertex {
            position: TO_GLTF
                .point(widened(bytemuck::pod_read_unaligned(position)))
                .as_vec3()
                .into(),
            normal: direction(normal).into(),
            tangent: direction(tangent)
                .extend(if normal.get(3) > Some(&127) { -1.0 } else { 1.0 })
                .into(),
            uv: uv.map(|steps| f32::from(steps) * region.uv_range / UV_STEPS + region.uv_offset),
            ..Vertex::default()
        };
        let (weights, slots) = influences.split_at(influences.len() / 2);
        let weighted = slots.iter().zip(weights).filter(|(_, weight)| **weight > 0);
        // A few real vertices have no weight at all. They go with the region's first bone.
        let fallback = weights.iter().all(|&weight| weight == 0).then_some((&0, &u8::MAX));
        for (place, (&slot, &weight)) in weighted.chain(fallback).enumerate() {
            let slot = super::container::in_range("bone slot", slot.into(), region.bones.len())?;
            (vertex.bones[place], vertex.weights[place]) = (region.bones[slot], weight);
        }
        Ok(vertex)
    }
}

/// Appends a vertex whose bones are all among the sorted `bones` of its region.
pub(super) fn write(vertex: &Vertex, bones: &[u16], out: &mut Vec<u8>) {
    let to_file = TO_GLTF.inverse();
    let direction = |direction: [f32; 3], fourth: u8| {
        let [x, y, z] = to_file
            .direction(widened(direction))
            .to_array()
            .map(|part| ((part + 1.0) * 127.5).round() as u8);
        [x, y, z, fourth]
    };
    let [x, y, z, handedness] = vertex.tangent;
    out.extend(bytemuck::bytes_of(&to_file.point(widened(vertex.position)).as_vec3().to_array()));
    out.extend(vertex.weights);
    out.extend(vertex.bones.map(|bone| bones.binary_search(&bone).unwrap_or(0) as u8));
    out.extend(direction(vertex.normal, if handedness < 0.0 { u8::MAX } else { 0 }));
    out.extend(bytemuck::bytes_of(
        &vertex.uv.map(|part| (part * UV_STEPS / UV_RANGE).round() as i16),
    ));
    out.extend(direction([x, y, z], 0));
}
