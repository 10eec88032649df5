//! Folds a pose with an even scale into the node below it, which then needs no parent to hold it.

use glam::{DVec3, Vec3, Vec4};

use crate::scene::{Clip, Node, Property, Track, Transform};

pub(crate) fn into_node(node: &mut Node, outer: &Transform) {
    node.rest = inside(outer, &node.rest);
    node.matrix = node.matrix.map(|matrix| outer.to_affine() * matrix);
}

/// `outers` has the pose to fold into each node, if any.
pub(crate) fn into_clip(clip: &mut Clip, outers: &[Option<Transform>]) {
    for track in &mut clip.tracks {
        if let Some(outer) = &outers[track.node.0] {
            into_track(track, outer);
        }
    }
    for segment in &mut clip.segments {
        if let Some(outer) = &outers[segment.node.0] {
            segment.from = inside(outer, &segment.from);
            segment.translation = outer.to_affine().transform_vector3(segment.translation);
        }
    }
}

/// `inner` as seen from outside `outer`, whose scale is even.
fn inside(outer: &Transform, inner: &Transform) -> Transform {
    Transform {
        translation: outer.to_affine().transform_point3(inner.translation),
        rotation: (outer.rotation * inner.rotation).normalize(),
        scale: outer.scale.x * inner.scale,
    }
}

/// Each map is linear, so it is exact for tangents too; only values, not tangents, are shifted.
fn into_track(track: &mut Track, outer: &Transform) {
    let (matrix, per_key) = (outer.to_affine(), track.values_per_key());
    let slide = |(part, stored): (usize, &[f32])| {
        let shift = if part % per_key == per_key / 2 { matrix.translation } else { DVec3::ZERO };
        (matrix.transform_vector3(Vec3::from_slice(stored).as_dvec3()) + shift).as_vec3().to_array()
    };
    let turn = |stored: &[f32]| {
        let [x, y, z, w] = Vec4::from_slice(stored).as_dvec4().to_array();
        let (axis, cosine, inner) = (outer.rotation.xyz(), outer.rotation.w, DVec3::new(x, y, z));
        (cosine * inner + w * axis + axis.cross(inner))
            .extend(cosine * w - axis.dot(inner))
            .as_vec4()
            .to_array()
    };
    track.values = match track.property {
        Property::Translation => track.values.chunks(3).enumerate().flat_map(slide).collect(),
        Property::Rotation => track.values.chunks(4).flat_map(turn).collect(),
        Property::Scale => {
            track.values.iter().map(|&scale| (outer.scale.x * f64::from(scale)) as f32).collect()
        }
        Property::Visibility | Property::Weights => return,
    };
}
