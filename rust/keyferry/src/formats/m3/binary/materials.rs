//! Standard materials, as far as their diffuse layer.

use super::container::{Draft, Fault, Kind, Record, Writer, in_range};
use super::modl;
use crate::formats::m3::model::{Model, Surface};

/// An entry of the material list: a type, and an index among the materials of that type.
const LISTED: Kind = Kind { tag: "MATM", versions: &[(0, 8)] };
const STANDARD: u32 = 1;

mod material {
    pub(super) const KIND: super::Kind = super::Kind {
        tag: "MAT_",
        versions: &[(15, 268), (16, 280), (17, 280), (18, 280), (19, 340), (20, 352)],
    };
    pub(super) const NAME: usize = 0;
    pub(super) const FLAGS: usize = 16;
    pub(super) const BLEND: usize = 20;
    pub(super) const SPECULAR_POWER: usize = 32;
    pub(super) const CUTOUT: usize = 40;
    /// Of the specular and the emissive layer.
    pub(super) const MULTIPLIERS: usize = 44;
    /// The diffuse layer comes first. From version 20 they lie 12 bytes later.
    pub(super) const LAYERS: usize = 52;
    pub(super) const LAYER_BLENDS: usize = 212;

    /// Every version has at least this many.
    pub(super) const LAYER_COUNT: usize = 13;
    pub(super) const ALPHA_LAYER: usize = 7;
    pub(super) const TWO_SIDED: u32 = 0x8;
    pub(super) const UNSHADED: u32 = 0x10;
}

mod layer {
    pub(super) const KIND: super::Kind = super::Kind { tag: "LAYR", versions: &[(22, 356)] };
    /// The versions differ only after this many bytes.
    pub(super) const COMMON: usize = 48;
    pub(super) const PATH: usize = 4;
    /// Blue, green, red, alpha.
    pub(super) const COLOR: usize = 24;
    pub(super) const FLAGS: usize = 36;
    pub(super) const CHANNELS: usize = 44;
    /// The multiplier, the tiling in U and V, and the brightness. At 0 they switch a layer off.
    pub(super) const STRENGTHS: [usize; 4] = [56, 252, 256, 320];

    pub(super) const USUAL_FLAGS: u32 = 0xEC;
    pub(super) const IS_FLAT: u32 = 0x400;
    pub(super) const ALPHA_ONLY: u32 = 2;
}

/// Returns, for each entry of the material list, its place in [`Model::surfaces`] if it is a
/// standard material.
pub(super) fn read(root: Record<'_>, model: &mut Model) -> Result<Vec<Option<usize>>, Fault> {
    for record in root.list(modl::MATERIALS, material::KIND)?.iter() {
        let surface = read_surface(record, model)?;
        model.surfaces.push(surface);
    }
    let place = |entry: Record<'_>| match entry.get::<[u32; 2]>(0) {
        [STANDARD, index] => in_range("material", index as usize, model.surfaces.len()).map(Some),
        _ => Ok(None),
    };
    root.list(modl::MATERIAL_LIST, LISTED)?.iter().map(place).collect()
}

fn read_surface(record: Record<'_>, model: &mut Model) -> Result<Surface, Fault> {
    let flags: u32 = record.get(material::FLAGS);
    let mut surface = Surface {
        name: record.text(material::NAME)?,
        texture: String::new(),
        color: [u8::MAX; 4],
        blend: record.get(material::BLEND),
        cutout: record.get(material::CUTOUT),
        two_sided: flags & material::TWO_SIDED != 0,
        unshaded: flags & material::UNSHADED != 0,
    };
    let first = material::LAYERS + if record.version >= 20 { 12 } else { 0 };
    for slot in 0..material::LAYER_COUNT {
        let Some(layer) = record.head(first + 12 * slot, layer::KIND.tag, layer::COMMON)? else {
            continue;
        };
        let path = layer.text(layer::PATH)?;
        if slot > 0 {
            model.skip(
                "further texture layer",
                usize::from(!path.is_empty() && path != surface.texture),
            );
        } else if layer.get::<u32>(layer::FLAGS) & layer::IS_FLAT != 0 {
            let [blue, green, red, alpha] = layer.get::<[u8; 4]>(layer::COLOR);
            surface.color = [red, green, blue, alpha];
        } else {
            surface.texture = path;
        }
    }
    Ok(surface)
}

pub(super) fn write(model: &Model, file: &mut Writer, root: Draft) -> Draft {
    let listed =
        (0..model.surfaces.len() as u32).map(|index| LISTED.draft().put(0, [STANDARD, index]));
    let root = root.put(modl::MATERIAL_LIST, file.list(LISTED, listed));
    let materials: Vec<Draft> =
        model.surfaces.iter().map(|surface| write_surface(surface, file)).collect();
    root.put(modl::MATERIALS, file.list(material::KIND, materials))
}

fn write_surface(surface: &Surface, file: &mut Writer) -> Draft {
    let flag = |set: bool, flag: u32| if set { flag } else { 0 };
    let mut record = material::KIND
        .draft()
        .put(material::NAME, file.text(&surface.name))
        .put(
            material::FLAGS,
            flag(surface.two_sided, material::TWO_SIDED)
                | flag(surface.unshaded, material::UNSHADED),
        )
        .put(material::BLEND, surface.blend)
        .put(material::SPECULAR_POWER, 20.0_f32)
        .put(material::CUTOUT, surface.cutout)
        .put(material::MULTIPLIERS, [1.0_f32; 2])
        .put(material::LAYER_BLENDS, [2_u32; 3]);
    for slot in 0..material::LAYER_COUNT {
        let layer = match slot {
            0 => filled_layer(surface, file),
            // The diffuse layer's alpha is the team colour's mask; what shows through has a layer
            // of its own.
            material::ALPHA_LAYER if surface.blend == 1 || surface.cutout > 0 => {
                filled_layer(surface, file).put(layer::CHANNELS, layer::ALPHA_ONLY)
            }
            _ => blank_layer(),
        };
        record = record.put(material::LAYERS + 12 * slot, file.list(layer::KIND, [layer]));
    }
    record
}

/// An unused layer, with the numbers that real files have there.
fn blank_layer() -> Draft {
    let blank =
        layer::KIND.draft().put(layer::FLAGS, layer::USUAL_FLAGS).put(92, -1_i32).put(332, -1_i32);
    [60, 260, 264, 324, 348, 352]
        .into_iter()
        .fold(blank.put(340, 4.0_f32), |layer, at| layer.put(at, 1.0_f32))
}

fn filled_layer(surface: &Surface, file: &mut Writer) -> Draft {
    let lit = layer::STRENGTHS.into_iter().fold(blank_layer(), |layer, at| layer.put(at, 1.0_f32));
    let [red, green, blue, alpha] = surface.color;
    match surface.texture.as_str() {
        "" => lit
            .put(layer::FLAGS, layer::USUAL_FLAGS | layer::IS_FLAT)
            .put(layer::COLOR, [blue, green, red, alpha]),
        path => lit.put(layer::PATH, file.text(path)),
    }
}
