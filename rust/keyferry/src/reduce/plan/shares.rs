//! Shares the allowance out among the tracks of a limb.

use crate::reduce::POSE;
use crate::reduce::curve::{Curve, Curves};
use crate::reduce::limb::Limb;
use crate::reduce::lossless::varies;
use crate::scene::Interpolation;

/// What tracks that hardly move count for, so that they get a little too, even at the very top.
const HEAD_START: f32 = 0.1;

/// For each track of each part, the metres that it and all above it may use together. Errors of
/// different joints mostly stand at right angles, so that grows with the root of their number.
pub(super) fn limits(limb: &Limb, curves: &Curves<'_>) -> Vec<[f32; 3]> {
    let count = |curve: Curve<'_>| {
        let linear = curve.moving().filter(|track| track.interpolation == Interpolation::Linear);
        f32::from(linear.is_some_and(varies))
    };
    let own: Vec<[f32; 3]> = limb
        .parts
        .iter()
        .map(|part| POSE.map(|property| count(curves.curve(part.node, property))))
        .collect();
    let sum = |index: usize| own[index].iter().sum::<f32>();

    let links = limb.links();
    let mut above = vec![HEAD_START; own.len()];
    for &(index, parent) in &links {
        above[index] = above[parent] + sum(parent);
    }
    let mut below = vec![0.0_f32; own.len()];
    let mut strictest: Vec<f32> = limb.parts.iter().map(|part| part.limit() as f32).collect();
    for &(index, parent) in links.iter().rev() {
        below[parent] = below[parent].max(below[index] + sum(index));
        strictest[parent] = strictest[parent].min(strictest[index]);
    }

    let of_part = |index: usize| {
        let all = above[index] + sum(index) + below[index];
        let mut done = above[index];
        own[index].map(|count| {
            done += count;
            (done / all).sqrt() * strictest[index]
        })
    };
    (0..own.len()).map(of_part).collect()
}
