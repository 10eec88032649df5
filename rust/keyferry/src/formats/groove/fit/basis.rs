//! Least squares that grows by one column at a time (a QR decomposition by Gram-Schmidt).

use glam::DVec3;

/// Columns, and the part of a signal that no mix of them explains.
#[derive(Clone, Debug)]
pub(super) struct Basis {
    columns: Vec<Column>,
    pub(super) residual: Vec<DVec3>,
}

#[derive(Clone, Debug)]
struct Column {
    /// The part of it that is new, at length 1; all 0 if nothing is.
    unit: Vec<f64>,
    /// How much of each unit so far, its own included, it is made of.
    mix: Vec<f64>,
    /// How much of `unit` the signal holds.
    share: DVec3,
}

impl Basis {
    pub(super) fn new(signal: &[DVec3]) -> Self {
        Self { columns: Vec::new(), residual: signal.to_vec() }
    }

    /// By how much `columns` would lessen the summed squares of the residual.
    pub(super) fn gain(&self, columns: Vec<Vec<f64>>) -> f64 {
        self.orthogonal(columns).iter().map(|column| column.share.length_squared()).sum()
    }

    pub(super) fn add(&mut self, columns: Vec<Vec<f64>>) {
        for column in self.orthogonal(columns) {
            self.residual
                .iter_mut()
                .zip(&column.unit)
                .for_each(|(left, unit)| *left -= column.share * *unit);
            self.columns.push(column);
        }
    }

    pub(super) fn largest_residual(&self) -> f64 {
        self.residual.iter().map(|left| left.length_squared()).fold(0.0, f64::max).sqrt()
    }

    /// The factor of each column in the best mix.
    pub(super) fn factors(&self) -> Vec<DVec3> {
        let mut factors: Vec<DVec3> = self.columns.iter().map(|column| column.share).collect();
        for (index, column) in self.columns.iter().enumerate().rev() {
            let factor = factors[index] / column.mix[index];
            factors[index] = factor;
            factors[..index]
                .iter_mut()
                .zip(&column.mix)
                .for_each(|(earlier, mix)| *earlier -= factor * *mix);
        }
        factors
    }

    fn orthogonal(&self, columns: Vec<Vec<f64>>) -> Vec<Column> {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mut made: Vec<Column> = Vec::new();
        for mut unit in columns {
            let (whole, mut mix) = (dot(&unit, &unit).sqrt(), Vec::new());
            for earlier in self.columns.iter().chain(&made) {
                let overlap = dot(&unit, &earlier.unit);
                unit.iter_mut()
                    .zip(&earlier.unit)
                    .for_each(|(value, earlier)| *value -= overlap * earlier);
                mix.push(overlap);
            }
            // A column that is nearly a mix of the others would get a huge factor, and they its
            // opposite.
            let length = Some(dot(&unit, &unit).sqrt())
                .filter(|new| *new > 0.02 * whole)
                .unwrap_or(f64::INFINITY);
            unit.iter_mut().for_each(|value| *value /= length);
            mix.push(length);
            let share = self.residual.iter().zip(&unit).map(|(left, unit)| *left * *unit).sum();
            made.push(Column { unit, mix, share });
        }
        made
    }
}
