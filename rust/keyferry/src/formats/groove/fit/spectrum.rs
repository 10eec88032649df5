//! How often a signal repeats.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};

/// The numbers of whole cycles that are strongest in `signal`, strongest first. Its length is a
/// power of two.
pub(super) fn peaks(signal: &[DVec3], count: usize) -> Vec<usize> {
    let mut power = vec![0.0; signal.len() / 2];
    for axis in (0..3).filter(|&axis| signal.iter().any(|value| value[axis] != 0.0)) {
        let spectrum = transform(signal.iter().map(|value| DVec2::new(value[axis], 0.0)).collect());
        power.iter_mut().zip(spectrum).for_each(|(power, bin)| *power += bin.length_squared());
    }
    let mut cycles: Vec<usize> = (1..power.len()).collect();
    cycles.sort_by(|&a, &b| power[b].total_cmp(&power[a]));
    cycles.truncate(count);
    cycles
}

/// The radix-2 fast Fourier transform, on complex numbers held as vectors.
fn transform(mut bins: Vec<DVec2>) -> Vec<DVec2> {
    let bits = bins.len().ilog2();
    for index in 0..bins.len() {
        let mirror = index.reverse_bits() >> (usize::BITS - bits);
        if index < mirror {
            bins.swap(index, mirror);
        }
    }
    for half in (0..bits).map(|level| 1_usize << level) {
        let step = DVec2::from_angle(-TAU / (2 * half) as f64);
        for (evens, odds) in bins.chunks_exact_mut(2 * half).map(|block| block.split_at_mut(half)) {
            let mut twiddle = DVec2::X;
            for (even, odd) in evens.iter_mut().zip(odds) {
                let turned = twiddle.rotate(*odd);
                (*even, *odd, twiddle) = (*even + turned, *even - turned, step.rotate(twiddle));
            }
        }
    }
    bins
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_cycles_come_first() {
        let at = |i: i32| TAU * f64::from(i) / 64.0;
        let signal: Vec<DVec3> = (0..64)
            .map(|i| DVec3::new((3.0 * at(i)).sin() + 9.0, 0.0, 2.0 * (11.0 * at(i)).cos()))
            .collect();
        assert_eq!(peaks(&signal, 2), [11, 3]);
    }
}
