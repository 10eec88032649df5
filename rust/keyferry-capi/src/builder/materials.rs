//! What a material has beyond `kf_material`, and its tracks, in both directions.

use keyferry::scene::{ImageId, Material, MaterialId, MaterialProperty, MaterialTrack, Wrap};

use super::kf_builder;
use super::parts::{index, optional};
use crate::pointers::{item, load, offer, present, slice, store};
use crate::result::{Fallible, call, kf_result, kf_status, logged};
use crate::scene::kf_scene;
use crate::types::{INTERPOLATIONS, KF_NONE, constant, kf_interpolation, kf_material, meaning};

/// What a texture shows beyond its edge.
pub type kf_wrap = u32;
/// The picture again.
pub const KF_WRAP_REPEAT: kf_wrap = 0;
/// The pixels of the edge.
pub const KF_WRAP_CLAMP: kf_wrap = 1;
/// The picture again, every other time turned over.
pub const KF_WRAP_MIRROR: kf_wrap = 2;

/// What a track changes in its material.
pub type kf_channel = u32;
/// 4 numbers a value: linear R, G, B, A.
pub const KF_CHANNEL_COLOR: kf_channel = 0;
/// 3 numbers a value.
pub const KF_CHANNEL_EMISSION: kf_channel = 1;
/// 1 number a value.
pub const KF_CHANNEL_EMISSION_STRENGTH: kf_channel = 2;
/// 2 numbers a value, added to the UVs for every texture but the emission's.
pub const KF_CHANNEL_UV_OFFSET: kf_channel = 3;
/// The same for the emission's texture.
pub const KF_CHANNEL_EMISSION_UV_OFFSET: kf_channel = 4;

// Each is indexed by the constants above.
const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror];
const CHANNELS: [MaterialProperty; 5] = [
    MaterialProperty::Color,
    MaterialProperty::Emission,
    MaterialProperty::EmissionStrength,
    MaterialProperty::UvOffset,
    MaterialProperty::EmissionUvOffset,
];

/// A material's glow, its further images, and how all its images wrap. Start from
/// `KF_MATERIAL_MAPS_INIT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_material_maps {
    /// `sizeof(kf_material_maps)`.
    pub size: usize,
    /// Linear R, G, B of the light that it gives off, each from 0 to 1.
    pub emission: [f32; 3],
    /// Multiplies `emission`.
    pub emission_strength: f32,
    /// The image that multiplies `emission`, or `KF_NONE`.
    pub emission_texture: i32,
    /// The image whose blue multiplies `metallic` and whose green `roughness`, or `KF_NONE`.
    pub metal_roughness_texture: i32,
    /// The image whose red is the share of the surrounding light that arrives, or `KF_NONE`.
    pub occlusion_texture: i32,
    /// The image with the colour of highlights, or `KF_NONE`.
    pub specular_texture: i32,
    /// Along U, and along V.
    pub wrap: [kf_wrap; 2],
}

/// The keys of one channel of one material. The first and the last value hold outside them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_material_track {
    /// `sizeof(kf_material_track)`.
    pub size: usize,
    /// The material it changes.
    pub material: i32,
    /// What it changes there.
    pub channel: kf_channel,
    /// How it gets from key to key.
    pub interpolation: kf_interpolation,
    /// In seconds, never falling.
    pub times: *const f32,
    /// Length of `times`.
    pub times_len: usize,
    /// Key after key.
    pub values: *const f32,
    /// Length of `values`.
    pub values_len: usize,
}

impl kf_material_maps {
    fn of(material: &Material) -> Self {
        let image = |id: Option<ImageId>| id.map_or(KF_NONE, |id| id.0 as i32);
        Self {
            size: 0,
            emission: material.emission,
            emission_strength: material.emission_strength,
            emission_texture: image(material.emission_texture),
            metal_roughness_texture: image(material.metal_roughness_texture),
            occlusion_texture: image(material.occlusion_texture),
            specular_texture: image(material.specular_texture),
            wrap: material.wrap.map(|wrap| constant(&WRAPS, &wrap)),
        }
    }

    fn add_to(&self, mut material: Material) -> Fallible<Material> {
        let image = |given| optional(given, "image", ImageId);
        let wrap = |given| meaning(&WRAPS, given, "kf_wrap");
        material.emission = self.emission;
        material.emission_strength = self.emission_strength;
        material.emission_texture = image(self.emission_texture)?;
        material.metal_roughness_texture = image(self.metal_roughness_texture)?;
        material.occlusion_texture = image(self.occlusion_texture)?;
        material.specular_texture = image(self.specular_texture)?;
        material.wrap = [wrap(self.wrap[0])?, wrap(self.wrap[1])?];
        Ok(material)
    }
}

/// Like `kf_builder_add_material`, with `maps` as well.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_material_with_maps(
    builder: Option<&mut kf_builder>,
    material: *const kf_material,
    maps: *const kf_material_maps,
    index_out: *mut i32,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let builder = &mut present(builder, "builder")?.builder;
            let material = load(maps)?.add_to(load(material)?.read()?)?;
            let id = logged(|log| builder.add_material(material, log))?;
            offer(index_out, id.0 as i32);
            Ok(())
        })
    }
}

/// Adds a material's track to the last clip, keyed or sampled. In a sampled clip, keys that a
/// straight line passes are dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_material_track(
    builder: Option<&mut kf_builder>,
    track: *const kf_material_track,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let builder = &mut present(builder, "builder")?.builder;
            let given = load(track)?;
            let track = MaterialTrack::new(
                MaterialId(index(given.material, "material")?),
                meaning(&CHANNELS, given.channel, "kf_channel")?,
                meaning(&INTERPOLATIONS, given.interpolation, "kf_interpolation")?,
                slice(given.times, given.times_len, "times")?.to_vec(),
                slice(given.values, given.values_len, "values")?.to_vec(),
            );
            logged(|log| builder.add_material_track(track, log))
        })
    }
}

/// The rest of a material.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_material_maps(
    scene: Option<&kf_scene>,
    material: i32,
    maps_out: *mut kf_material_maps,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let materials = &present(scene, "scene")?.shown().materials;
            store(maps_out, kf_material_maps::of(item(materials, material, "material")?))
        })
    }
}

/// How many tracks of materials a clip has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_material_track_count(
    scene: Option<&kf_scene>,
    clip: i32,
    count_out: *mut i32,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let clip = item(&present(scene, "scene")?.shown().clips, clip, "clip")?;
            offer(count_out, clip.material_tracks.len() as i32);
            Ok(())
        })
    }
}

/// The keys of one of a clip's tracks of materials.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_material_track(
    scene: Option<&kf_scene>,
    clip: i32,
    track: i32,
    track_out: *mut kf_material_track,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let clip = item(&present(scene, "scene")?.shown().clips, clip, "clip")?;
            let track = item(&clip.material_tracks, track, "material track")?;
            let found = kf_material_track {
                size: 0,
                material: track.material.0 as i32,
                channel: constant(&CHANNELS, &track.property),
                interpolation: constant(&INTERPOLATIONS, &track.interpolation),
                times: track.times.as_ptr(),
                times_len: track.times.len(),
                values: track.values.as_ptr(),
                values_len: track.values.len(),
            };
            store(track_out, found)
        })
    }
}
