//! A value that clips can animate: interpolation, flags, id, the default, a neutral value, and -1.

use bytemuck::Pod;

use super::container::{Draft, Record};
use crate::formats::m3::model::{Channel, ValueType};

const INTERPOLATION: usize = 0;
const FLAGS: usize = 2;
const ID: usize = 4;
const DEFAULT: usize = 8;

/// The game looks for tracks only where these flags are set.
const HAS_TRACKS: u16 = 6;

pub(super) fn channel(record: Record<'_>, at: usize) -> Channel {
    Channel { id: record.get(at + ID), stepped: record.get::<u16>(at + INTERPOLATION) == 0 }
}

pub(super) fn default<T: Pod>(record: Record<'_>, at: usize) -> T {
    record.get(at + DEFAULT)
}

/// The default's numbers, followed by zeros.
pub(super) fn numbers(record: Record<'_>, at: usize, value_type: ValueType) -> [f32; 4] {
    let stored = value_type.decode(&record.bytes()[at + DEFAULT..][..16]);
    std::array::from_fn(|index| if index < value_type.width() { stored[index] } else { 0.0 })
}

/// `values` are the default and the neutral value.
pub(super) fn put<T: Pod>(
    draft: Draft,
    at: usize,
    channel: Channel,
    has_tracks: bool,
    values: [T; 2],
) -> Draft {
    put_bytes(draft, at, channel, has_tracks, bytemuck::bytes_of(&values))
}

pub(super) fn put_bytes(
    draft: Draft,
    at: usize,
    channel: Channel,
    has_tracks: bool,
    values: &[u8],
) -> Draft {
    draft
        .put(at + INTERPOLATION, u16::from(!channel.stepped))
        .put(at + FLAGS, if has_tracks { HAS_TRACKS } else { 0 })
        .put(at + ID, channel.id)
        .put_bytes(at + DEFAULT, values)
        .put(at + DEFAULT + values.len(), -1_i32)
}

/// Tells an existing value that it has tracks, and how they blend.
pub(super) fn animate(draft: Draft, at: usize, channel: Channel) -> Draft {
    let flags = draft.get::<u16>(at + FLAGS) | HAS_TRACKS;
    let interpolation = match draft.get::<u16>(at + INTERPOLATION) {
        _ if channel.stepped => 0,
        stored => stored.max(1),
    };
    draft.put(at + INTERPOLATION, interpolation).put(at + FLAGS, flags)
}
