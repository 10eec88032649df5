//! `.w` and `.fin`: the track's own geometry, and the still models that stand in it. Both are only
//! ever read.

use bytes::Buf;
use glam::{DAffine3, DMat3, Vec3};

use super::mesh::{ANIMATED_TEXTURE, Mesh, Polygon};
use super::{get_floats, take};

/// A ball and a box around each mesh. Some tracks have vertices outside them, so they are skipped.
const MESH_BOUNDS_SIZE: usize = 40;
const BALL_SIZE: usize = 16;
const FRAME_SIZE: usize = 40;
const INSTANCE_SIZE: usize = 72;
const INSTANCE_NAME_SIZE: usize = 9;
const HIDDEN_INSTANCE: u8 = 0x02;

#[derive(Clone, Debug, Default)]
pub(crate) struct World {
    /// In the track's space.
    pub(crate) meshes: Vec<Mesh>,
    /// The frames of each texture animation. Models use these too.
    pub(crate) animations: Vec<Vec<Frame>>,
}

/// One picture of a texture animation. It replaces a polygon's page and UVs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frame {
    pub(crate) page: i16,
    pub(crate) uvs: [[f32; 2]; 4],
}

impl World {
    /// The colours for environment mapping at the file's end are not read.
    pub(crate) fn parse(mut bytes: &[u8]) -> Result<Self, String> {
        let mut world = Self::default();
        for index in 0..count(&mut bytes, "mesh count")? {
            take(&mut bytes, 1, MESH_BOUNDS_SIZE, "bounds")?;
            let mesh = Mesh::parse_next(&mut bytes);
            world.meshes.push(mesh.map_err(|cause| format!("{cause} (in mesh {index})"))?);
        }
        for _ in 0..count(&mut bytes, "cube count")? {
            take(&mut bytes, 1, BALL_SIZE, "bounds")?;
            let members = count(&mut bytes, "cube size")?;
            take(&mut bytes, members, 4, "mesh numbers")?;
        }
        // Released tracks without texture animations may end here.
        if bytes.is_empty() {
            return Ok(world);
        }
        for _ in 0..count(&mut bytes, "animation count")? {
            let frames = count(&mut bytes, "frame count")?;
            let frames = take(&mut bytes, frames, FRAME_SIZE, "texture frames")?;
            world.animations.push(frames.chunks(FRAME_SIZE).map(Frame::parse).collect());
        }
        Ok(world)
    }

    /// What a polygon shows as the race begins. `None` if it names an animation that is not there.
    pub(crate) fn first_frame(&self, polygon: &Polygon) -> Option<Frame> {
        if polygon.flags & ANIMATED_TEXTURE == 0 {
            return Some(Frame { page: polygon.page, uvs: polygon.uvs });
        }
        Some(self.frames(polygon.page.try_into().ok()?)?[0])
    }

    /// Of one texture animation. `None` unless there is at least one.
    pub(crate) fn frames(&self, animation: u16) -> Option<&[Frame]> {
        self.animations.get(usize::from(animation)).map(Vec::as_slice).filter(|it| !it.is_empty())
    }
}

impl Frame {
    fn parse(mut bytes: &[u8]) -> Self {
        let page = bytes.get_i32_le().try_into().unwrap_or(-1);
        let _seconds = bytes.get_f32_le();
        Self { page, uvs: std::array::from_fn(|_| get_floats(&mut bytes)) }
    }
}

/// One placed copy of a `.prm`.
#[derive(Clone, Debug)]
pub(crate) struct Instance {
    /// The first eight characters of the file's name.
    pub(crate) name: String,
    pub(crate) is_hidden: bool,
    pub(crate) world_from_model: DAffine3,
}

impl Instance {
    pub(crate) fn parse_all(mut bytes: &[u8]) -> Result<Vec<Self>, String> {
        if bytes.is_empty() {
            return Ok(Vec::new());
        }
        let total = count(&mut bytes, "count")?;
        let records = take(&mut bytes, total, INSTANCE_SIZE, "instances")?;
        let instances: Vec<Self> = records.chunks(INSTANCE_SIZE).map(Self::parse).collect();
        match instances.iter().position(|instance| !instance.world_from_model.is_finite()) {
            Some(index) => Err(format!("has a place that is not a number, at instance {index}")),
            None => Ok(instances),
        }
    }

    fn parse(record: &[u8]) -> Self {
        let name = record[..INSTANCE_NAME_SIZE].iter().take_while(|&&byte| byte != 0);
        let mut place = &record[24..];
        let [position, x, y, z] =
            std::array::from_fn(|_| Vec3::from(get_floats(&mut place)).as_dvec3());
        Self {
            name: name.map(|&byte| char::from(byte)).collect(),
            is_hidden: record[17] & HIDDEN_INSTANCE != 0,
            world_from_model: DAffine3::from_mat3_translation(DMat3::from_cols(x, y, z), position),
        }
    }
}

fn count(bytes: &mut &[u8], what: &str) -> Result<usize, String> {
    Ok(take(bytes, 1, 4, what)?.get_u32_le() as usize)
}
