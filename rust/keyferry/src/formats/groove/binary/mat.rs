//! Materials.

use bytes::BufMut;

use super::{Damage, Reader, Record, put_chunk, put_floats, put_name};

/// The form of Carmageddon 1, which Carmageddon 2 reads too.
const MATERIAL: u32 = 0x04;
const C2_MATERIAL: u32 = 0x3C;
const TEXTURE: u32 = 0x1C;
const SHADE_TABLE: u32 = 0x1F;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Material {
    pub(crate) name: String,
    /// sRGB, then opacity.
    pub(crate) color: [u8; 4],
    pub(crate) flags: u32,
    /// The name of a pixelmap.
    pub(crate) texture: Option<String>,
    shade_table: Option<String>,
    /// Ambient, diffuse and specular shares, and the specular power.
    lighting: [f32; 4],
    uv_matrix: [f32; 6],
    /// The base and range of its palette entries.
    pub(crate) palette: [u8; 2],
}

impl Material {
    pub(crate) const LIT: u32 = 0x1;
    const SMOOTH: u32 = 0x4;
    const PERSPECTIVE: u32 = 0x20;
    pub(crate) const TWO_SIDED: u32 = 0x1000;

    pub(crate) fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub(crate) fn set_flag(&mut self, flag: u32, is_set: bool) {
        self.flags = if is_set { self.flags | flag } else { self.flags & !flag };
    }
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            color: [u8::MAX; 4],
            flags: Self::LIT | Self::SMOOTH | Self::PERSPECTIVE,
            texture: None,
            shade_table: None,
            lighting: [0.1, 0.7, 0.0, 20.0],
            uv_matrix: [1.0, 0.0, 0.0, 1.0, 0.0, 0.0],
            palette: [10, 31],
        }
    }
}

impl Record for Material {
    const FILE_KIND: u32 = 5;

    fn name(&self) -> &str {
        &self.name
    }

    fn read_chunk(&mut self, id: u32, reader: &mut Reader<'_>) -> Result<bool, Damage> {
        match id {
            MATERIAL | C2_MATERIAL => {
                (self.color, self.lighting) = (reader.array()?, reader.finite()?);
                self.flags = if id == MATERIAL { reader.u16()?.into() } else { reader.u32()? };
                (self.uv_matrix, self.palette) = (reader.finite()?, reader.array()?);
                let _fog = reader.take(if id == MATERIAL { 0 } else { 15 })?;
                self.name = reader.name()?;
            }
            TEXTURE => self.texture = Some(reader.name()?),
            SHADE_TABLE => self.shade_table = Some(reader.name()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn write(&self, out: &mut Vec<u8>) {
        let short_flags = u16::try_from(self.flags).ok();
        put_chunk(out, if short_flags.is_some() { MATERIAL } else { C2_MATERIAL }, |out| {
            out.extend(self.color);
            put_floats(out, &self.lighting);
            out.put_uint(self.flags.into(), if short_flags.is_some() { 2 } else { 4 });
            put_floats(out, &self.uv_matrix);
            out.extend(self.palette);
            out.put_bytes(0, if short_flags.is_some() { 0 } else { 15 });
            put_name(out, &self.name);
        });
        for (id, name) in [(TEXTURE, &self.texture), (SHADE_TABLE, &self.shade_table)] {
            name.iter().for_each(|name| put_chunk(out, id, |out| put_name(out, name)));
        }
    }
}
