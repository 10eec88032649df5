//! Standard materials and their layers.

use std::collections::HashSet;

use super::container::{Draft, Fault, Kind, Record, Ref, flag_if, in_range};
use super::writer::Writer;
use super::{animated, modl};
use crate::formats::m3::model::{Animated, Field, Layer, Model, Slot, StandardMaterial};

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
    pub(super) const SPECULAR_STRENGTH: usize = 44;
    pub(super) const EMISSIVE_STRENGTH: usize = 48;

    pub(super) const TWO_SIDED: u32 = 0x8;
    pub(super) const UNSHADED: u32 = 0x10;

    /// How the decal and each emissive layer are applied.
    pub(super) const ADDS: u32 = 2;
    pub(super) const ADDS_TEAM_COLOR: [u32; 2] = [4, 5];
}

/// Where the layers of one version of the material lie.
#[derive(Clone, Copy)]
struct LayerPlaces {
    version: u32,
}

impl LayerPlaces {
    const WRITTEN: Self = Self { version: material::KIND.versions[0].0 };

    fn count(self) -> usize {
        13 + usize::from(self.version >= 16) + 4 * usize::from(self.version >= 19)
    }

    /// The byte of the reference to the layer of this number.
    fn reference(self, layer: usize) -> usize {
        (if self.version >= 20 { 64 } else { 52 }) + 12 * layer
    }

    /// The byte of the decal's mode, which those of the two emissive layers follow.
    fn modes(self) -> usize {
        self.reference(self.count()) + 4
    }

    /// What the layer of this number is for. The two emissive ones go by their `modes`.
    fn slot(self, layer: usize, modes: [u32; 3]) -> Option<Slot> {
        // Version 16 put a gloss layer in after the specular one.
        let unglossed = match layer {
            3 if self.version >= 16 => return None,
            4.. if self.version >= 16 => layer - 1,
            _ => layer,
        };
        match unglossed {
            0 => Some(Slot::Diffuse),
            2 => Some(Slot::Specular),
            3 | 4 if material::ADDS_TEAM_COLOR.contains(&modes[unglossed - 2]) => {
                Some(Slot::TeamGlow)
            }
            3 | 4 => Some(Slot::Emissive),
            7 | 8 => Some(Slot::Alpha),
            9 => Some(Slot::Normal),
            _ => None,
        }
    }
}

mod layer {
    use super::Field;

    pub(super) const KIND: super::Kind = super::Kind { tag: "LAYR", versions: &[(22, 356)] };
    /// Every version is at least this long, and holds all that is read within it.
    pub(super) const COMMON: usize = 356;
    pub(super) const PATH: usize = 4;
    pub(super) const FLAGS: usize = 36;
    pub(super) const UV_SET: usize = 40;
    pub(super) const CHANNELS: usize = 44;

    pub(super) const REPEATS: [u32; 2] = [0x4, 0x8];
    pub(super) const INVERTED: u32 = 0x10;
    pub(super) const USUAL_FLAGS: u32 = 0xE0;
    pub(super) const IS_FLAT: u32 = 0x400;

    pub(super) fn place(field: Field, version: u32) -> usize {
        let later = if version >= 24 { 8 } else { 0 };
        match field {
            Field::Color => 16,
            Field::Multiply => 48,
            Field::Add => 68,
            Field::Offset => 180 + later,
            Field::Angle => 208 + later,
            Field::Tiling => 244 + later,
            Field::Brightness => 312 + later,
        }
    }
}

/// Returns, for each entry of the material list, its place in [`Model::materials`] if it is a
/// standard material.
pub(super) fn read(root: Record<'_>, model: &mut Model) -> Result<Vec<Option<usize>>, Fault> {
    for record in root.list(modl::MATERIALS, material::KIND)?.iter() {
        let material = read_material(record, model)?;
        model.materials.push(material);
    }
    let place = |entry: Record<'_>| match entry.get::<[u32; 2]>(0) {
        [STANDARD, index] => in_range("material", index as usize, model.materials.len()).map(Some),
        _ => Ok(None),
    };
    root.list(modl::MATERIAL_LIST, LISTED)?.iter().map(place).collect()
}

fn read_material(record: Record<'_>, model: &mut Model) -> Result<StandardMaterial, Fault> {
    let flags: u32 = record.get(material::FLAGS);
    let number = |at: usize| Some(record.get::<f32>(at)).filter(|it| it.is_finite()).unwrap_or(1.0);
    let places = LayerPlaces { version: record.version };
    let modes: [u32; 3] = record.get(places.modes());
    let team_mode = modes[1..].iter().find(|mode| material::ADDS_TEAM_COLOR.contains(mode));
    let mut material = StandardMaterial {
        name: record.text(material::NAME)?,
        blend: record.get(material::BLEND),
        cutout: record.get(material::CUTOUT),
        two_sided: flags & material::TWO_SIDED != 0,
        unshaded: flags & material::UNSHADED != 0,
        flags: flags & !(material::TWO_SIDED | material::UNSHADED),
        specular_power: number(material::SPECULAR_POWER),
        specular_strength: number(material::SPECULAR_STRENGTH),
        emissive_strength: number(material::EMISSIVE_STRENGTH),
        team_glow_mode: team_mode.copied().unwrap_or_default(),
        layers: Default::default(),
    };
    for number in 0..places.count() {
        let stored = record.head(places.reference(number), layer::KIND.tag, layer::COMMON)?;
        let Some(stored) = stored else { continue };
        let Some(layer) = read_layer(stored)? else { continue };
        let has_our_uvs = layer.is_flat() || stored.get::<u32>(layer::UV_SET) == 0;
        match places.slot(number, modes) {
            Some(slot) if has_our_uvs && !material.layers.contains_key(&slot) => {
                material.layers.insert(slot, layer);
            }
            _ => model.skip("further texture layer", 1),
        }
    }
    Ok(material)
}

/// `None` for a layer that is not in use.
fn read_layer(record: Record<'_>) -> Result<Option<Layer>, Fault> {
    let flags: u32 = record.get(layer::FLAGS);
    let is_flat = flags & layer::IS_FLAT != 0;
    let texture = if is_flat { String::new() } else { record.text(layer::PATH)? };
    let read_field = |field: Field| {
        let at = layer::place(field, record.version);
        let default = animated::numbers(record, at, field.value_type());
        let is_sound = default.iter().all(|number| number.abs() < 1e9);
        let default = if is_sound { default } else { field.neutral() };
        Animated { channel: animated::channel(record, at), default }
    };
    Ok((is_flat || !texture.is_empty()).then(|| Layer {
        texture,
        repeats: layer::REPEATS.map(|flag| flags & flag != 0),
        inverted: flags & layer::INVERTED != 0,
        channels: record.get(layer::CHANNELS),
        fields: Field::ALL.map(read_field),
    }))
}

pub(super) fn write(model: &Model, file: &mut Writer<'_>, root: Draft) -> Draft {
    let driven = super::driven_ids(model);
    let listed =
        (0..model.materials.len() as u32).map(|index| LISTED.draft().put(0, [STANDARD, index]));
    let root = root.put(modl::MATERIAL_LIST, file.list(LISTED, listed));
    let materials: Vec<Draft> =
        model.materials.iter().map(|material| write_material(material, &driven, file)).collect();
    root.put(modl::MATERIALS, file.list(material::KIND, materials))
}

fn write_material(
    material: &StandardMaterial,
    driven: &HashSet<u32>,
    file: &mut Writer<'_>,
) -> Draft {
    let flags = material.flags
        | flag_if(material.two_sided, material::TWO_SIDED)
        | flag_if(material.unshaded, material::UNSHADED);
    let second_mode = match material.layers.contains_key(&Slot::TeamGlow) {
        true => material
            .team_glow_mode
            .clamp(material::ADDS_TEAM_COLOR[0], material::ADDS_TEAM_COLOR[1]),
        false => material::ADDS,
    };
    let (places, modes) = (LayerPlaces::WRITTEN, [material::ADDS, material::ADDS, second_mode]);
    let mut record = (material::KIND.draft())
        .put(material::NAME, file.text(&material.name))
        .put(material::FLAGS, flags)
        .put(material::BLEND, material.blend)
        .put(material::SPECULAR_POWER, material.specular_power)
        .put(material::CUTOUT, material.cutout)
        .put(material::SPECULAR_STRENGTH, material.specular_strength)
        .put(material::EMISSIVE_STRENGTH, material.emissive_strength)
        .put(places.modes(), modes);
    let mut unwritten = material.layers.clone();
    for number in 0..places.count() {
        let layer = match places.slot(number, modes).and_then(|slot| unwritten.remove(&slot)) {
            Some(layer) => write_layer(&layer, driven, file),
            None => blank_layer(),
        };
        record = record.put(places.reference(number), file.list(layer::KIND, [layer]));
    }
    record
}

/// An unused layer, with the numbers that real files have there.
fn blank_layer() -> Draft {
    let flags = layer::USUAL_FLAGS | layer::REPEATS[0] | layer::REPEATS[1];
    let blank = layer::KIND.draft().put(layer::FLAGS, flags).put(92, -1_i32).put(332, -1_i32);
    [60, 260, 264, 324, 348, 352]
        .into_iter()
        .fold(blank.put(340, 4.0_f32), |layer, at| layer.put(at, 1.0_f32))
}

fn write_layer(layer: &Layer, driven: &HashSet<u32>, file: &mut Writer<'_>) -> Draft {
    let flags = layer::USUAL_FLAGS
        | flag_if(layer.repeats[0], layer::REPEATS[0])
        | flag_if(layer.repeats[1], layer::REPEATS[1])
        | flag_if(layer.inverted, layer::INVERTED)
        | flag_if(layer.is_flat(), layer::IS_FLAT);
    let mut record = blank_layer()
        .put(layer::PATH, file.text(&layer.texture))
        .put(layer::FLAGS, flags)
        .put(layer::CHANNELS, layer.channels)
        // Every real layer in use has this too.
        .put(300, 1.0_f32);
    for field in Field::ALL {
        let Animated { channel, default } = layer[field];
        let neutral = if field == Field::Color { [0.0; 4] } else { field.neutral() };
        let value_type = field.value_type();
        let values = [default, neutral].map(|it| value_type.encode(&it[..value_type.width()]));
        let at = layer::place(field, layer::KIND.versions[0].0);
        record = animated::put_bytes(
            record,
            at,
            channel,
            driven.contains(&channel.id),
            &values.concat(),
        );
    }
    record
}

/// Tells the layers of an existing file which of their values the clips of `model` drive.
pub(super) fn animate(root: Record<'_>, model: &Model, file: &mut Writer<'_>) -> Result<(), Fault> {
    let driven = super::driven_ids(model);
    // Materials of an unknown version are not in the model, and stay as they are.
    let records = root.list(modl::MATERIALS, material::KIND);
    for (record, material) in records.iter().flat_map(|list| list.iter()).zip(&model.materials) {
        let places = LayerPlaces { version: record.version };
        let channels = material.layers.values().flat_map(|layer| layer.fields).map(|it| it.channel);
        let channels: Vec<_> = channels.filter(|channel| driven.contains(&channel.id)).collect();
        for at in (0..places.count()).map(|number| places.reference(number)) {
            let Some(stored) = record.head(at, layer::KIND.tag, layer::COMMON)? else { continue };
            let mut draft = stored.draft();
            for place in Field::ALL.map(|field| layer::place(field, stored.version)) {
                let old = animated::channel(stored, place);
                if let Some(&channel) = channels.iter().find(|channel| channel.id == old.id)
                    && (channel != old || !model.animated_ids.contains(&old.id))
                {
                    draft = animated::animate(draft, place, channel);
                }
            }
            if draft.0 != stored.bytes() {
                file.patch(record.get::<Ref>(at)[1], &draft)?;
            }
        }
    }
    Ok(())
}
