//! The container: sections of equal records, an index of them, and references between them.

use std::cell::Cell;

use bytemuck::Pod;

pub(super) const SIGNATURE: &[u8; 4] = b"43DM";
pub(super) const HEADER_SIZE: usize = 24;
/// Where the header says where the index is.
pub(super) const INDEX_OFFSET: usize = 4;
const REF_SIZE: usize = 12;
/// Names are copied into every track set that mentions them, so they are cut to this many bytes.
const LONGEST_TEXT: usize = 255;

/// Why a file cannot be read. The text goes on from the file's name.
#[derive(Debug)]
pub(super) enum Fault {
    Damaged(String),
    Unsupported(String),
    /// It refers to the same data so often that reading it would take far more memory than the
    /// file.
    Inflated,
}

impl Fault {
    /// Says which part of the model was being read.
    pub(super) fn within(self, part: impl std::fmt::Display) -> Self {
        match self {
            Self::Damaged(cause) => Self::Damaged(format!("{part}: {cause}")),
            other => other,
        }
    }
}

/// A type of record.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub(super) tag: &'static str,
    /// The versions that are known, each with its size in bytes. The first is the one written.
    pub(super) versions: &'static [(u32, usize)],
}

/// Count, entry of the index, and flags.
pub(super) type Ref = [u32; 3];
/// Tag, offset, count and version.
pub(super) type Entry = [u32; 4];

/// Tags are stored backwards, so their first letter is the highest byte.
pub(super) fn packed(tag: &str) -> u32 {
    tag.bytes().fold(0, |packed, letter| packed << 8 | u32::from(letter))
}

pub(super) fn unpacked(tag: u32) -> String {
    tag.to_be_bytes().escape_ascii().to_string().trim_start_matches("\\x00").to_owned()
}

/// A file being read. Sections are only looked at when something refers to them.
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    index: &'a [u8],
    /// Bytes that may still be read. References can share a section, so a small file could ask for
    /// any amount.
    allowance: Cell<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self, Fault> {
        let header = bytes
            .get(..HEADER_SIZE)
            .ok_or_else(|| Fault::Damaged("it ends within its header".into()))?;
        let [_, offset, count]: [u32; 3] = bytemuck::pod_read_unaligned(&header[..12]);
        let index = span(bytes, offset, count, size_of::<Entry>()).ok_or_else(|| {
            Fault::Damaged(format!("it ends at byte {}, before its index does", bytes.len()))
        })?;
        Ok(Self {
            bytes,
            index,
            allowance: Cell::new(bytes.len().saturating_mul(8).saturating_add(8 << 20)),
        })
    }

    pub(super) fn header(&'a self) -> Record<'a> {
        Record { file: self, bytes: &self.bytes[..HEADER_SIZE], version: 0 }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        self.index.chunks_exact(size_of::<Entry>()).map(bytemuck::pod_read_unaligned)
    }

    fn entry(&self, number: u32) -> Option<Entry> {
        self.index
            .chunks_exact(size_of::<Entry>())
            .nth(number as usize)
            .map(bytemuck::pod_read_unaligned)
    }
}

fn span(bytes: &[u8], offset: u32, count: u32, size: usize) -> Option<&[u8]> {
    bytes.get(offset as usize..)?.get(..(count as usize).checked_mul(size)?)
}

/// One record of a file being read. Offsets into it are trusted: its [`Kind`] vouches for its size.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    file: &'a Reader<'a>,
    bytes: &'a [u8],
    pub(super) version: u32,
}

impl<'a> Record<'a> {
    pub(super) fn get<T: Pod>(&self, at: usize) -> T {
        bytemuck::pod_read_unaligned(&self.bytes[at..at + size_of::<T>()])
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// A copy to change and write again.
    pub(super) fn draft(&self) -> Draft {
        Draft(self.bytes.to_vec())
    }

    /// The entries of the index that the references at these places name.
    pub(super) fn entries(&self, places: impl IntoIterator<Item = usize>) -> Vec<u32> {
        let references = places.into_iter().map(|at| self.get::<Ref>(at));
        references.filter(|[count, ..]| *count > 0).map(|[_, entry, _]| entry).collect()
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The records that the reference at `at` points to.
    pub(super) fn list(&self, at: usize, kind: Kind) -> Result<List<'a>, Fault> {
        self.follow(at, kind.tag, |version| kind.size_in(version))
    }

    /// The first `size` bytes of the first record there, whatever its version.
    pub(super) fn head(
        &self,
        at: usize,
        tag: &'static str,
        size: usize,
    ) -> Result<Option<Self>, Fault> {
        Ok(self.follow(at, tag, |_| Some(size))?.iter().next())
    }

    /// The plain values there.
    pub(super) fn array<T: Pod>(&self, at: usize, tag: &'static str) -> Result<Vec<T>, Fault> {
        Ok(self
            .follow(at, tag, |_| Some(size_of::<T>()))?
            .iter()
            .map(|value| value.get(0))
            .collect())
    }

    pub(super) fn text(&self, at: usize) -> Result<String, Fault> {
        let bytes = self.follow(at, "CHAR", |_| Some(1))?.bytes;
        let end = bytes.iter().take(LONGEST_TEXT).take_while(|&&byte| byte != 0).count();
        Ok(String::from_utf8_lossy(&bytes[..end]).into_owned())
    }

    /// The tag and count of each reference within `fields` that points at something.
    pub(super) fn census(
        &self,
        fields: std::ops::Range<usize>,
    ) -> impl Iterator<Item = (String, usize)> {
        fields.step_by(REF_SIZE).filter_map(|at| {
            let [count, number, _] = self.get::<Ref>(at);
            let [tag, ..] = self.file.entry(number).filter(|_| count > 0)?;
            Some((unpacked(tag), count as usize))
        })
    }

    /// Counts `bytes` that are read or copied against what the file may ask for.
    pub(super) fn spend(&self, bytes: usize) -> Result<(), Fault> {
        self.file
            .allowance
            .set(self.file.allowance.get().checked_sub(bytes).ok_or(Fault::Inflated)?);
        Ok(())
    }

    pub(super) fn follow(
        &self,
        at: usize,
        tag: &'static str,
        size_in: impl Fn(u32) -> Option<usize>,
    ) -> Result<List<'a>, Fault> {
        let [count, number, _] = self.get::<Ref>(at);
        let mut list = List { file: self.file, bytes: &[], tag, size: 1, version: 0 };
        if count == 0 {
            return Ok(list);
        }
        let damaged = |cause: String| Fault::Damaged(format!("section {number} ({tag}) {cause}"));
        let [found, offset, held, version] =
            self.file.entry(number).ok_or_else(|| damaged("does not exist".into()))?;
        if found != packed(tag) {
            return Err(damaged(format!("is tagged {} instead", unpacked(found))));
        }
        if count > held {
            return Err(damaged(format!("holds {held} records, not {count}")));
        }
        list.version = version;
        list.size = size_in(version).ok_or_else(|| {
            Fault::Unsupported(format!("holds {tag} records of the unknown version {version}"))
        })?;
        list.bytes = span(self.file.bytes, offset, count, list.size)
            .ok_or_else(|| damaged("runs past the end of the file".into()))?;
        self.spend(list.bytes.len())?;
        Ok(list)
    }
}

/// Records of one kind.
pub(super) struct List<'a> {
    file: &'a Reader<'a>,
    bytes: &'a [u8],
    tag: &'static str,
    size: usize,
    pub(super) version: u32,
}

impl<'a> List<'a> {
    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = Record<'a>> + use<'a> {
        let Self { file, version, .. } = *self;
        self.bytes.chunks_exact(self.size).map(move |bytes| Record { file, bytes, version })
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len() / self.size
    }

    /// The record that another one names by its number.
    pub(super) fn get(&self, index: usize) -> Result<Record<'a>, Fault> {
        let index = in_range(self.tag, index, self.len())?;
        let record = Record {
            file: self.file,
            bytes: &self.bytes[index * self.size..][..self.size],
            version: self.version,
        };
        record.spend(self.size)?;
        Ok(record)
    }
}

pub(super) fn in_range(what: &str, index: usize, count: usize) -> Result<usize, Fault> {
    match index < count {
        true => Ok(index),
        false => {
            Err(Fault::Damaged(format!("it refers to {what} {index}, but there are only {count}")))
        }
    }
}

/// A record being written.
#[derive(Clone, PartialEq)]
pub(super) struct Draft(pub(super) Vec<u8>);

impl Kind {
    /// All zeros, in the version that is written.
    pub(super) fn draft(self) -> Draft {
        Draft(vec![0; self.versions[0].1])
    }

    pub(super) fn size_in(self, version: u32) -> Option<usize> {
        self.versions.iter().find(|known| known.0 == version).map(|known| known.1)
    }
}

impl Draft {
    pub(super) fn get<T: Pod>(&self, at: usize) -> T {
        bytemuck::pod_read_unaligned(&self.0[at..at + size_of::<T>()])
    }

    pub(super) fn put<T: Pod>(self, at: usize, value: T) -> Self {
        self.put_bytes(at, bytemuck::bytes_of(&value))
    }

    pub(super) fn put_bytes(mut self, at: usize, bytes: &[u8]) -> Self {
        self.0[at..at + bytes.len()].copy_from_slice(bytes);
        self
    }
}

/// `flag` if `is_set`, else none.
pub(super) fn flag_if(is_set: bool, flag: u32) -> u32 {
    if is_set { flag } else { 0 }
}
