//! The shapes that select a unit, and the volumes where hits land.

use glam::{DAffine3, Mat4};

use super::container::{Draft, Kind, Record};
use super::writer::Writer;
use super::{modl, stored_matrix, widened};
use crate::formats::m3::model::{Form, Model, Purpose, Shape, TO_GLTF};

/// Where the fields of a shape lie. The two kinds of record hold the same, in other places.
#[derive(Clone, Copy)]
struct Layout {
    kind: Kind,
    form: usize,
    bone: usize,
    matrix: usize,
    size: usize,
}

const HIT_SHAPE: Layout = Layout {
    kind: Kind { tag: "SSGS", versions: &[(1, 108)] },
    form: 0,
    bone: 4,
    matrix: 8,
    size: 96,
};
const VOLUME: Layout = Layout {
    kind: Kind { tag: "ATVL", versions: &[(0, 116)] },
    form: 8,
    bone: 0,
    matrix: 16,
    size: 104,
};
/// A volume names its bone twice more.
const VOLUME_BONE_AGAIN: [usize; 2] = [4, 12];

// These lie so many bytes after the inverse bind matrices in the model's record.
const SELECTION: usize = 12;
const HIT_SHAPES: usize = 120;
const VOLUMES: usize = 132;
const VOLUME_EXTRAS: [usize; 2] = [144, 156];

const FORMS: [Form; 3] = [Form::Box, Form::Sphere, Form::Capsule];

/// A shape that cannot be read is counted, since the model is of use without it.
pub(super) fn read(root: Record<'_>, model: &mut Model) {
    let start = root.size() - modl::INVERSE_BINDS_FROM_END;
    if root.get::<f32>(start + SELECTION + HIT_SHAPE.size) != 0.0 {
        let shape = read_shape(root, start + SELECTION, HIT_SHAPE, Purpose::Selection, model);
        model.skip("hit-test shape", usize::from(shape.is_none()));
        model.shapes.extend(shape);
    }
    for (at, layout, purpose, noun) in [
        (HIT_SHAPES, HIT_SHAPE, Purpose::HitTest, "hit-test shape"),
        (VOLUMES, VOLUME, Purpose::Volume, "attachment volume"),
    ] {
        let records = root.list(start + at, layout.kind);
        let records = records.iter().flat_map(|list| list.iter());
        let shapes: Vec<Shape> =
            records.filter_map(|record| read_shape(record, 0, layout, purpose, model)).collect();
        model.skip(noun, root.get::<u32>(start + at) as usize - shapes.len());
        model.shapes.extend(shapes);
    }
}

fn read_shape(
    record: Record<'_>,
    at: usize,
    layout: Layout,
    purpose: Purpose,
    model: &Model,
) -> Option<Shape> {
    let form = *FORMS.get(record.get::<u32>(at + layout.form) as usize)?;
    let bone = usize::from(record.get::<u16>(at + layout.bone));
    let matrix = Mat4::from_cols_array(&record.get(at + layout.matrix));
    let size: [f32; 3] = record.get(at + layout.size);
    let is_sound = bone < model.bones.len() && matrix.is_finite() && widened(size).is_finite();
    is_sound.then(|| Shape {
        purpose,
        bone,
        form,
        matrix: TO_GLTF.matrix(&DAffine3::from_mat4(matrix.as_dmat4())),
        size: in_other_axes(form, size),
    })
}

/// Y and Z change places in either direction.
fn in_other_axes(form: Form, [x, y, z]: [f32; 3]) -> [f32; 3] {
    if form == Form::Box { [x, z, y] } else { [x, y, z] }
}

pub(super) fn write(model: &Model, file: &mut Writer<'_>, mut root: Draft) -> Draft {
    let of_purpose = |purpose| model.shapes.iter().filter(move |shape| shape.purpose == purpose);
    // A sphere of radius 0 selects nothing.
    let none = Shape {
        purpose: Purpose::Selection,
        bone: 0,
        form: Form::Sphere,
        matrix: DAffine3::IDENTITY,
        size: [0.0; 3],
    };
    let selection = write_shape(of_purpose(Purpose::Selection).next().unwrap_or(&none), HIT_SHAPE);
    let hit_shapes = of_purpose(Purpose::HitTest).map(|shape| write_shape(shape, HIT_SHAPE));
    let volume = |shape: &Shape| {
        let again = |record: Draft, at| record.put(at, shape.bone as u32);
        VOLUME_BONE_AGAIN.into_iter().fold(write_shape(shape, VOLUME), again)
    };
    let volumes: Vec<Draft> = of_purpose(Purpose::Volume).map(volume).collect();
    let zeros = vec![0_u16; volumes.len()];

    let start = modl::INVERSE_BINDS;
    root = root
        .put_bytes(start + SELECTION, &selection.0)
        .put(start + HIT_SHAPES, file.list(HIT_SHAPE.kind, hit_shapes))
        .put(start + VOLUMES, file.list(VOLUME.kind, volumes));
    for at in VOLUME_EXTRAS {
        root = root.put(start + at, file.array("U16_", &zeros));
    }
    root
}

fn write_shape(shape: &Shape, layout: Layout) -> Draft {
    (layout.kind.draft())
        .put(layout.form, shape.form as u32)
        .put(layout.bone, shape.bone as u16)
        .put(layout.matrix, stored_matrix(&shape.matrix))
        .put(layout.size, in_other_axes(shape.form, shape.size))
}
