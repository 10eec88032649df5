//! The binary files of the BRender engine: actors (ACT), models (DAT), materials (MAT) and pictures
//! (PIX), and the archives that Carmageddon 2 keeps them in.
//!
//! Whatever is read keeps its bytes, so that an edit rewrites only what it changes.

mod act;
mod dat;
mod mat;
mod pix;
pub(super) mod twt;

use bytes::{BufMut, Bytes};

pub(super) use self::act::{Actor, ActorId, Actors};
pub(super) use self::dat::{Face, Model};
pub(super) use self::mat::Material;
pub(super) use self::pix::{Palette, Pixelmap};
use super::syntax::{decode_name, encode_name};

const END: u32 = 0x00;
const FILE_INFO: u32 = 0x12;

/// Why a file cannot be read, and where.
#[derive(Debug, thiserror::Error)]
#[error("{cause} at byte {offset}")]
pub(super) struct Damage {
    pub(super) offset: usize,
    pub(super) cause: &'static str,
}

/// A cursor over big-endian chunks.
pub(super) struct Reader<'a> {
    bytes: &'a Bytes,
    offset: usize,
}

impl<'a> Reader<'a> {
    /// Starts after the header, which must announce a file of this `kind`.
    fn open(bytes: &'a Bytes, kind: u32) -> Result<Self, Damage> {
        let mut reader = Self { bytes, offset: 0 };
        match (reader.u32()?, reader.u32()?, reader.u32()?, reader.u32()?) {
            (FILE_INFO, _, found, _) if found == kind => Ok(reader),
            _ => Err(Damage { offset: 0, cause: "it lacks the header of its kind of file" }),
        }
    }

    fn damage(&self, cause: &'static str) -> Damage {
        Damage { offset: self.offset, cause }
    }

    fn is_done(&self) -> bool {
        self.offset == self.bytes.len()
    }

    fn since(&self, start: usize) -> Bytes {
        self.bytes.slice(start..self.offset)
    }

    /// A chunk's id and stated length. Real files misstate lengths, so use it only to skip unknown
    /// chunks.
    fn chunk(&mut self) -> Result<(u32, usize), Damage> {
        Ok((self.u32()?, self.u32()? as usize))
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Damage> {
        let taken = self.bytes[self.offset..]
            .get(..length)
            .ok_or_else(|| self.damage("it is cut short"))?;
        self.offset += length;
        Ok(taken)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Damage> {
        self.take(N).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    fn u16(&mut self) -> Result<u16, Damage> {
        self.array().map(u16::from_be_bytes)
    }

    fn u32(&mut self) -> Result<u32, Damage> {
        self.array().map(u32::from_be_bytes)
    }

    fn floats<const N: usize>(&mut self) -> Result<[f32; N], Damage> {
        let mut floats = [0.0; N];
        for float in &mut floats {
            *float = f32::from_bits(self.u32()?);
        }
        Ok(floats)
    }

    fn finite<const N: usize>(&mut self) -> Result<[f32; N], Damage> {
        let floats = self.floats()?;
        if floats.iter().all(|float| float.abs() < 1e12) {
            Ok(floats)
        } else {
            Err(self.damage("a number is absurd"))
        }
    }

    fn name(&mut self) -> Result<String, Damage> {
        let end = self.bytes[self.offset..].iter().take(256).position(|&byte| byte == 0);
        let length = end.ok_or_else(|| self.damage("a name does not end"))?;
        Ok(decode_name(&self.take(length + 1)?[..length]))
    }

    /// A count, then that many items. It grows as they are read, so a false count costs nothing.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Damage>) -> Result<Vec<T>, Damage> {
        (0..self.u32()?).map(|_| item(self)).collect()
    }
}

fn header(kind: u32) -> Vec<u8> {
    let mut out = Vec::new();
    put_chunk(&mut out, FILE_INFO, |out| [kind, 2].into_iter().for_each(|word| out.put_u32(word)));
    out
}

fn put_chunk(out: &mut Vec<u8>, id: u32, fill: impl FnOnce(&mut Vec<u8>)) {
    let mut payload = Vec::new();
    fill(&mut payload);
    out.put_u32(id);
    out.put_u32(payload.len() as u32);
    out.extend(payload);
}

fn put_floats(out: &mut Vec<u8>, floats: &[f32]) {
    floats.iter().for_each(|&float| out.put_f32(float + 0.0));
}

fn put_name(out: &mut Vec<u8>, name: &str) {
    out.extend(encode_name(name).into_iter().filter(|&byte| byte != 0).take(255).chain([0]));
}

/// A model or a material: a run of chunks up to an end chunk.
pub(super) trait Record: Clone + Default + PartialEq {
    /// What the header calls a file of these.
    const FILE_KIND: u32;

    fn name(&self) -> &str;

    /// Reads the payload of a chunk it knows; `false` for any other.
    fn read_chunk(&mut self, id: u32, reader: &mut Reader<'_>) -> Result<bool, Damage>;

    /// How its chunks contradict each other, if they do.
    fn fault(&self) -> Option<&'static str> {
        None
    }

    fn write(&self, out: &mut Vec<u8>);
}

/// The records of a DAT or MAT file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Library<T> {
    head: Option<Bytes>,
    /// Each with its bytes, until it is changed.
    records: Vec<(T, Option<Bytes>)>,
}

impl<T: Record> Library<T> {
    pub(super) fn read(bytes: &Bytes) -> Result<Self, Damage> {
        let mut reader = Reader::open(bytes, T::FILE_KIND)?;
        let mut library = Self { head: Some(reader.since(0)), records: Vec::new() };
        while !reader.is_done() {
            let (start, mut record) = (reader.offset, T::default());
            while let (id @ 1.., length) = reader.chunk()? {
                if !record.read_chunk(id, &mut reader)? {
                    reader.take(length)?;
                }
            }
            if let Some(cause) = record.fault() {
                return Err(reader.damage(cause));
            }
            library.records.push((record, Some(reader.since(start))));
        }
        Ok(library)
    }

    pub(super) fn write(&self) -> Vec<u8> {
        let mut out = self.head.as_ref().map_or_else(|| header(T::FILE_KIND), |head| head.to_vec());
        for (record, stored) in &self.records {
            match stored {
                Some(bytes) => out.extend(bytes),
                None => {
                    record.write(&mut out);
                    put_chunk(&mut out, END, |_| {});
                }
            }
        }
        out
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.records.iter().map(|(record, _)| record)
    }

    /// The engine ignores letter case here. Carmageddon 1 keeps the first of several namesakes, and
    /// that Carmageddon 2 does so too is a guess.
    fn position(&self, name: &str) -> Option<usize> {
        self.records.iter().position(|(record, _)| record.name().eq_ignore_ascii_case(name))
    }

    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.position(name).map(|index| &self.records[index].0)
    }

    /// Replaces the record's namesake, or else appends it.
    pub(super) fn put(&mut self, record: T) {
        match self.position(record.name()) {
            Some(index) if self.records[index].0 == record => {}
            Some(index) => self.records[index] = (record, None),
            None => self.records.push((record, None)),
        }
    }

    /// Puts a record back as `original` has it, bytes and all.
    pub(super) fn restore(&mut self, name: &str, original: &Self) {
        if let Some((here, there)) = self.position(name).zip(original.position(name)) {
            self.records[here] = original.records[there].clone();
        }
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.records.retain(|(record, _)| keep(record));
    }
}
