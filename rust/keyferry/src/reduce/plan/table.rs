//! Numbers at every time of a grid, stored column by column so that lanes load at any row.

use glam::Vec4;
use pulp::Simd;

use crate::reduce::algebra::Quaternion;
use crate::reduce::curve::Curve;
use crate::reduce::lanes::{MOST_SINGLES, Singles, Width, with_lanes};
use crate::scene::{Interpolation, Property};

/// Rows after the last, which lanes may read and write to no effect.
pub(super) const PADDING: usize = 2 * MOST_SINGLES;

#[derive(Clone, Default)]
pub(super) struct Table<const COLUMNS: usize> {
    numbers: Vec<f32>,
    /// From one column to the next.
    stride: usize,
    /// 0 in a table that is the same at all times, so that it needs one row. Otherwise all ones.
    row_mask: usize,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub(super) fn still(row: [f32; COLUMNS]) -> Self {
        let mut table = Self::default();
        table.hold(row);
        table
    }

    /// Makes it the same at all times.
    pub(super) fn hold(&mut self, row: [f32; COLUMNS]) {
        self.reshape(MOST_SINGLES, 0);
        for (column, number) in self.numbers.chunks_mut(MOST_SINGLES).zip(row) {
            column.fill(number);
        }
    }

    /// Makes room for `rows`, which are then to be written.
    pub(super) fn resize(&mut self, rows: usize) {
        self.reshape(rows + PADDING, usize::MAX);
    }

    fn reshape(&mut self, stride: usize, row_mask: usize) {
        (self.stride, self.row_mask) = (stride, row_mask);
        if self.numbers.len() < COLUMNS * stride {
            self.numbers = vec![0.0; COLUMNS * stride];
        }
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.reshape(other.stride, other.row_mask);
        self.numbers[..COLUMNS * other.stride]
            .copy_from_slice(&other.numbers[..COLUMNS * other.stride]);
    }

    /// In 32 bits the compiler sees that nothing overflows, and leaves out half of its checks.
    #[inline(always)]
    fn place(&self, column: usize, row: usize) -> usize {
        column * (self.stride as u32 as usize) + (row & self.row_mask) as u32 as usize
    }

    pub(super) fn is_still(&self) -> bool {
        self.row_mask == 0
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> [f32; COLUMNS] {
        let mut numbers = [0.0; COLUMNS];
        for (column, number) in numbers.iter_mut().enumerate() {
            *number = self.numbers[self.place(column, row)];
        }
        numbers
    }

    #[inline(always)]
    fn set_row(&mut self, row: usize, numbers: [f32; COLUMNS]) {
        for (column, number) in numbers.into_iter().enumerate() {
            self.numbers[column * self.stride + row] = number;
        }
    }

    /// One row in every lane.
    #[inline(always)]
    pub(super) fn splat<S: Simd>(&self, simd: S, row: usize) -> [Singles<S>; COLUMNS] {
        splat(simd, self.row(row))
    }

    /// The rows from `row` on, one in each lane.
    #[inline(always)]
    pub(super) fn get<S: Simd>(&self, simd: S, row: usize) -> [Singles<S>; COLUMNS] {
        let mut columns = [Singles::splat(simd, 0.0); COLUMNS];
        for (column, lanes) in columns.iter_mut().enumerate() {
            *lanes = Singles::load(simd, &self.numbers, self.place(column, row));
        }
        columns
    }

    #[inline(always)]
    pub(super) fn set<S: Simd>(&mut self, row: usize, columns: [Singles<S>; COLUMNS]) {
        for (column, lanes) in columns.iter().enumerate() {
            let place = self.place(column, row);
            lanes.store(&mut self.numbers, place);
        }
    }
}

#[inline(always)]
pub(super) fn splat<S: Simd, const N: usize>(simd: S, numbers: [f32; N]) -> [Singles<S>; N] {
    let mut columns = [Singles::splat(simd, 0.0); N];
    for (column, lanes) in columns.iter_mut().enumerate() {
        *lanes = Singles::splat(simd, numbers[column]);
    }
    columns
}

/// The first row of each group of lanes.
#[inline(always)]
pub(super) fn blocks<S: Simd>(rows: usize) -> impl Iterator<Item = usize> {
    (0..rows).step_by(Singles::<S>::COUNT)
}

impl Table<1> {
    pub(super) fn column(numbers: impl Iterator<Item = f32>, padding: f32) -> Self {
        let numbers: Vec<f32> = numbers.chain([padding; PADDING]).collect();
        Self { stride: numbers.len(), numbers, row_mask: usize::MAX }
    }
}

impl Table<4> {
    /// Takes the values of a curve. `clock` holds `times` in single precision.
    pub(super) fn sample(&mut self, curve: Curve<'_>, times: &[f64], clock: &[f32], width: Width) {
        let track = match curve {
            Curve::Still(value) => return self.hold(value.as_vec4().to_array()),
            Curve::Moving(track) => track,
        };
        let rows = times.len();
        self.resize(rows);
        if track.interpolation == Interpolation::Linear && track.times.bytes() == bytes(clock) {
            // Baked keys are the grid itself.
            match track.property {
                Property::Rotation => self.transpose::<4>(&track.values),
                _ => self.transpose::<3>(&track.values),
            }
        } else {
            curve.sample(times, &mut |row, value| self.set_row(row, value.as_vec4().to_array()));
        }
        let last = self.row(rows - 1);
        (rows..rows + PADDING).for_each(|row| self.set_row(row, last));
        if track.property == Property::Rotation {
            with_lanes!(width, |simd| self.normalize(simd, rows + MOST_SINGLES));
        }
    }

    fn transpose<const WIDTH: usize>(&mut self, values: &[f32]) {
        let (keys, _) = values.as_chunks::<WIDTH>();
        for (index, column) in self.numbers.chunks_exact_mut(self.stride).take(4).enumerate() {
            if index < WIDTH {
                column.iter_mut().zip(keys).for_each(|(number, key)| *number = key[index]);
            } else {
                column.fill(0.0);
            }
        }
    }

    #[inline(always)]
    fn normalize<S: Simd>(&mut self, simd: S, rows: usize) {
        for row in blocks::<S>(rows) {
            self.set(row, Quaternion(self.get(simd, row)).normalized().0);
        }
    }

    pub(super) fn first(&self) -> Vec4 {
        self.row(0).into()
    }
}

fn bytes(numbers: &[f32]) -> &[u8] {
    bytemuck::cast_slice(numbers)
}
