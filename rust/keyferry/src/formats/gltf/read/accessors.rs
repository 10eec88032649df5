//! Numbers out of buffers, however they are stored: packed, interleaved, quantized, sparse or
//! compressed.

use std::cell::{Cell, OnceCell};

use bytemuck::{Pod, pod_read_unaligned};
use bytes::Bytes;
use gltf_json::accessor::{ComponentType, GenericComponentType, IndexComponentType};
use gltf_json::validation::{Checked, USize64};

use super::{Fault, item, meshopt};
use crate::formats::gltf::Rope;
use crate::formats::gltf::schema::Root;
use crate::scene::Array;

/// Bytes that any file may unpack to, and how many more for each byte of its buffers. A few bytes
/// of JSON can ask for any number of zeros.
const UNPACKED_BYTES: (usize, usize) = (256 << 20, 16);

/// The buffers of a document, and what has been unpacked from them.
pub(super) struct Data<'a> {
    root: &'a Root,
    buffers: &'a [Option<Rope>],
    /// By buffer view.
    decompressed: Vec<OnceCell<Result<Bytes, Fault>>>,
    /// By accessor, so that tracks that share their times in the file share them in memory.
    floats: Vec<OnceCell<Result<Array<f32>, Fault>>>,
    allowed: usize,
    spent: Cell<usize>,
}

/// What an accessor holds.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) count: usize,
    pub(super) width: usize,
    component: ComponentType,
    normalized: bool,
}

impl Shape {
    fn element_size(self) -> usize {
        self.width * self.component.size()
    }

    /// Whether its numbers are floats, or stand for fractions.
    pub(super) fn is_fractional(self) -> bool {
        self.normalized || self.component == ComponentType::F32
    }

    /// Whether it is stored as animation pointers store true and false.
    pub(super) fn is_switch(self) -> bool {
        self.width == 1 && self.component == ComponentType::U8 && !self.normalized
    }

    /// What a stored number is divided by.
    pub(super) fn unit(self) -> f32 {
        match self.component {
            ComponentType::I8 if self.normalized => i8::MAX.into(),
            ComponentType::U8 if self.normalized => u8::MAX.into(),
            ComponentType::I16 if self.normalized => i16::MAX.into(),
            ComponentType::U16 if self.normalized => u16::MAX.into(),
            _ => 1.0,
        }
    }

    /// Turns stored numbers into the ones they stand for.
    pub(super) fn normalize(self, mut numbers: Vec<f32>) -> Array<f32> {
        if self.unit() != 1.0 {
            numbers.iter_mut().for_each(|number| *number = (*number / self.unit()).max(-1.0));
        }
        numbers.into()
    }
}

fn size(number: impl Into<Option<USize64>>) -> usize {
    number.into().map_or(0, |number| usize::try_from(number.0).unwrap_or(usize::MAX))
}

impl<'a> Data<'a> {
    pub(super) fn new(root: &'a Root, buffers: &'a [Option<Rope>]) -> Self {
        let stored: usize = buffers.iter().flatten().map(Rope::len).sum();
        Self {
            root,
            buffers,
            decompressed: vec![OnceCell::new(); root.buffer_views.len()],
            floats: vec![OnceCell::new(); root.accessors.len()],
            allowed: UNPACKED_BYTES.0.saturating_add(stored.saturating_mul(UNPACKED_BYTES.1)),
            spent: Cell::new(0),
        }
    }

    /// Accounts for `count` items of `size` bytes that are about to be allocated.
    pub(super) fn spend(&self, count: usize, size: usize) -> Result<(), Fault> {
        self.spent.set(self.spent.get().saturating_add(count.saturating_mul(size)));
        if self.spent.get() > self.allowed { Err(Fault::TooLarge(self.allowed)) } else { Ok(()) }
    }

    /// The bytes that may still be allocated.
    pub(super) fn left(&self) -> usize {
        self.allowed.saturating_sub(self.spent.get())
    }

    pub(super) fn buffer(&self, index: usize, start: usize, length: usize) -> Result<Bytes, Fault> {
        let buffer = item("buffer", self.buffers, index)?
            .as_ref()
            .ok_or_else(|| format!("buffer {index} has no data"))?;
        buffer.slice(start, length).ok_or_else(|| {
            let (has, needed) = (buffer.len(), start.saturating_add(length));
            format!("buffer {index} is cut short: it has {has} bytes, and {needed} are needed")
                .into()
        })
    }

    pub(super) fn view(&self, index: usize) -> Result<Bytes, Fault> {
        self.part_of_view(
            index,
            0,
            size(item("buffer view", &self.root.buffer_views, index)?.byte_length),
        )
    }

    fn part_of_view(&self, index: usize, start: usize, length: usize) -> Result<Bytes, Fault> {
        let view = item("buffer view", &self.root.buffer_views, index)?;
        let too_short =
            || Fault::from(format!("buffer view {index} is shorter than the data it should hold"));
        let end = start
            .checked_add(length)
            .filter(|&end| end <= size(view.byte_length))
            .ok_or_else(too_short)?;
        let Some(packing) = meshopt::packing(view) else {
            return self.buffer(
                view.buffer.value(),
                size(view.byte_offset).saturating_add(start),
                length,
            );
        };
        let whole =
            self.decompressed[index].get_or_init(|| meshopt::decode(packing, self)).clone()?;
        if end <= whole.len() { Ok(whole.slice(start..end)) } else { Err(too_short()) }
    }

    pub(super) fn shape(&self, index: usize) -> Result<Shape, Fault> {
        let accessor = item("accessor", &self.root.accessors, index)?;
        match (accessor.type_, accessor.component_type) {
            (Checked::Valid(kind), Checked::Valid(GenericComponentType(component))) => Ok(Shape {
                count: size(accessor.count),
                width: kind.multiplicity(),
                component,
                normalized: accessor.normalized,
            }),
            _ => Err(format!("accessor {index} has an unknown type or componentType").into()),
        }
    }

    /// The elements in a view, without the gaps between them. Copied only if there are gaps.
    fn gather(
        &self,
        view: usize,
        offset: usize,
        count: usize,
        size: usize,
    ) -> Result<Bytes, Fault> {
        let stride = item("buffer view", &self.root.buffer_views, view)?
            .byte_stride
            .map_or(0, |stride| stride.0);
        if stride == 0 || stride == size || count == 0 {
            return self.part_of_view(view, offset, count.saturating_mul(size));
        }
        if stride < size {
            return Err(format!(
                "buffer view {view} has a byteStride of {stride} for elements of {size} bytes"
            )
            .into());
        }
        let spread = self.part_of_view(
            view,
            offset,
            (count - 1).saturating_mul(stride).saturating_add(size),
        )?;
        self.spend(count, size)?;
        let mut packed = Vec::with_capacity(count * size);
        spread.chunks(stride).for_each(|element| packed.extend_from_slice(&element[..size]));
        Ok(packed.into())
    }

    /// An accessor's elements as stored, end to end, with its sparse ones in place.
    fn packed(&self, index: usize, shape: Shape) -> Result<Bytes, Fault> {
        let (accessor, element) = (&self.root.accessors[index], shape.element_size());
        let dense = match accessor.buffer_view {
            Some(view) => {
                self.gather(view.value(), size(accessor.byte_offset), shape.count, element)?
            }
            None => {
                self.spend(shape.count, element).map(|()| vec![0; shape.count * element].into())?
            }
        };
        let Some(sparse) = &accessor.sparse else { return Ok(dense) };
        let Checked::Valid(IndexComponentType(component)) = sparse.indices.component_type else {
            return Err(
                format!("accessor {index} has sparse indices of an unknown componentType").into()
            );
        };
        let (count, rows, values) = (size(sparse.count), &sparse.indices, &sparse.values);
        let rows =
            self.gather(rows.buffer_view.value(), size(rows.byte_offset), count, component.size())?;
        let values =
            self.gather(values.buffer_view.value(), size(values.byte_offset), count, element)?;
        self.spend(shape.count.saturating_add(count), element)?;
        let mut dense = Vec::from(dense);
        for (row, value) in
            widen(&rows, component, |row| row as usize).into_iter().zip(values.chunks(element))
        {
            let slot = dense.chunks_exact_mut(element).nth(row);
            slot.ok_or_else(|| format!("accessor {index} has a sparse index past its end"))?
                .copy_from_slice(value);
        }
        Ok(dense.into())
    }

    /// An accessor's numbers. Packed floats stay where they are in the file.
    pub(super) fn floats(&self, index: usize) -> Result<Array<f32>, Fault> {
        let shape = self.shape(index)?;
        let unpack = || {
            let packed = self.packed(index, shape)?;
            if shape.component != ComponentType::F32 || !packed.as_ptr().cast::<f32>().is_aligned()
            {
                self.spend(shape.count, shape.width * size_of::<f32>())?;
            }
            Ok(match shape.component {
                ComponentType::F32 => Array::from_bytes(packed),
                component => shape.normalize(widen(&packed, component, |number| number as f32)),
            })
        };
        self.floats[index].get_or_init(unpack).clone()
    }

    pub(super) fn indices(&self, index: usize) -> Result<Array<u32>, Fault> {
        let shape = self.shape(index)?;
        let packed = self.packed(index, shape)?;
        self.spend(shape.count, shape.width * size_of::<u32>())?;
        Ok(match shape.component {
            ComponentType::U32 => Array::from_bytes(packed),
            component => widen(&packed, component, |number| number as u32).into(),
        })
    }
}

fn widen<T>(bytes: &[u8], component: ComponentType, convert: impl Fn(f64) -> T) -> Vec<T> {
    fn all<S: Pod + Into<f64>, T>(bytes: &[u8], convert: impl Fn(f64) -> T) -> Vec<T> {
        bytes
            .chunks_exact(size_of::<S>())
            .map(|stored| convert(pod_read_unaligned::<S>(stored).into()))
            .collect()
    }
    match component {
        ComponentType::I8 => all::<i8, T>(bytes, convert),
        ComponentType::U8 => all::<u8, T>(bytes, convert),
        ComponentType::I16 => all::<i16, T>(bytes, convert),
        ComponentType::U16 => all::<u16, T>(bytes, convert),
        ComponentType::U32 => all::<u32, T>(bytes, convert),
        ComponentType::F32 => all::<f32, T>(bytes, convert),
    }
}
