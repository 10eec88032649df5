//! Bulk numbers that are cheap to clone and can point into the file they came from.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Pod;
use bytes::Bytes;

/// An immutable, shared slice. To edit one, `to_vec` it and convert the result back with `into`.
#[derive(Clone)]
pub struct Array<T> {
    /// Empty, or aligned for `T` and a whole number of them long.
    bytes: Bytes,
    item: PhantomData<T>,
}

impl<T: Pod + Send> Array<T> {
    /// Views little-endian `bytes` in place, or copies them if they are misaligned. A ragged tail
    /// is ignored.
    pub(crate) fn from_bytes(mut bytes: Bytes) -> Self {
        const { assert!(cfg!(target_endian = "little")) };
        bytes.truncate(bytes.len() - bytes.len() % size_of::<T>());
        match bytemuck::try_cast_slice::<u8, T>(&bytes) {
            Ok(_) => Self { bytes, item: PhantomData },
            Err(_) => {
                bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>).collect()
            }
        }
    }

    /// The same memory as little-endian bytes.
    pub(crate) fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        if self.bytes.is_empty() { &[] } else { bytemuck::cast_slice(&self.bytes) }
    }
}

impl<T: Pod + Send> From<Vec<T>> for Array<T> {
    fn from(items: Vec<T>) -> Self {
        struct Owner<T>(Vec<T>);
        impl<T: Pod> AsRef<[u8]> for Owner<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        Self { bytes: Bytes::from_owner(Owner(items)), item: PhantomData }
    }
}

impl<T: Pod + Send> FromIterator<T> for Array<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Self { bytes: Bytes::new(), item: PhantomData }
    }
}

/// Equal bit for bit; free when both share their memory.
impl<T> PartialEq for Array<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&self.bytes[..], &other.bytes[..]) || self.bytes == other.bytes
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aligned_bytes_are_shared_and_misaligned_ones_copied() {
        let words = Array::from(vec![0x0403_0201_u32, 0x0807_0605]);
        let shared = Array::<u32>::from_bytes(words.bytes().slice(4..));
        assert!(std::ptr::eq(&shared[0], &words[1]));
        assert_eq!(*Array::<u32>::from_bytes(words.bytes().slice(1..)), [0x0504_0302]);
    }
}
