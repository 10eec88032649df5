//! Finds the point of a part that moves most simply, and its path as slides and circles.

use glam::{DAffine3, DMat3, DVec3};

use super::waves::{Search, Term, Wave};
use super::{
    Problem, SLACK, Solution, Step, middles, nearest_axis, rounded, rounded_vector, within,
};
use crate::formats::groove::definition::{Course, Drive, Path, Shape};
use crate::formats::groove::playback::circle_arms;

/// The pivot, in the part's space, and the steps that carry it.
pub(super) fn fit(problem: &Problem) -> (DVec3, Solution) {
    let budget = problem.budget / 2.0;
    let mut pivots: Vec<DVec3> = Vec::new();
    for pivot in problem.pivots.iter().copied().chain([DVec3::ZERO, stillest_point(problem)]) {
        let pivot = rounded_vector(pivot, 4.0 * SLACK * budget);
        if pivots.iter().all(|known| known.distance(pivot) > budget / 4.0) {
            pivots.push(pivot);
        }
    }
    let signal = |pivot: DVec3| {
        problem.matrices.iter().map(|matrix| matrix.transform_point3(pivot)).collect::<Vec<_>>()
    };
    let is_still = |pivot: &DVec3| {
        signal(*pivot)
            .iter()
            .all(|it| it.distance(problem.matrices[0].transform_point3(*pivot)) <= budget)
    };
    if let Some(still) = pivots.iter().copied().find(is_still) {
        pivots = vec![still];
    }
    let mut tried = Vec::new();
    let follow = |pivot: DVec3| {
        let series = Search { cosines: true, ..Search::new(problem, budget) }.fit(&signal(pivot));
        let start = Solution {
            error: series.error,
            shifts: series.shifts,
            ..Solution::still(DAffine3::from_translation(series.offset))
        };
        let fit = series
            .terms
            .iter()
            .fold(start, |fit, term| fit.then(moves(term, problem.for_dethrace, budget)));
        tried.push((pivot, fit.steps.clone()));
        fit
    };
    let best = Solution::best(pivots.into_iter().map(follow), budget);
    (
        tried
            .into_iter()
            .find(|(_, steps)| *steps == best.steps)
            .map_or(DVec3::ZERO, |(pivot, _)| pivot),
        best,
    )
}

/// The point that strays least from its mean position; of a whole axis of such, the nearest to the
/// origin.
fn stillest_point(problem: &Problem) -> DVec3 {
    let matrices = middles(&problem.matrices);
    let share = 1.0 / matrices.len() as f64;
    let mean_linear = matrices.iter().map(|matrix| matrix.matrix3).sum::<DMat3>() * share;
    let mean_offset = matrices.iter().map(|matrix| matrix.translation).sum::<DVec3>() * share;
    let (mut normal, mut pull) = (DMat3::ZERO, DVec3::ZERO);
    for matrix in matrices {
        let change = matrix.matrix3 - mean_linear;
        normal += change.transpose() * change;
        pull -= change.transpose() * (matrix.translation - mean_offset);
    }
    let ridge = 1e-6 * (normal.x_axis.x + normal.y_axis.y + normal.z_axis.z) + 1e-6;
    Some((normal + DMat3::IDENTITY * ridge).inverse() * pull)
        .filter(|point| point.is_finite())
        .unwrap_or_default()
}

/// A sine and a cosine together make an ellipse: a circle that supplies the cosine, and a slide for
/// the rest of the sine.
fn moves(term: &Term, for_dethrace: bool, budget: f64) -> Solution {
    let (negligible, radius) = (4.0 * SLACK * budget, term.cosine.length());
    if radius <= negligible {
        return slide(term.wave, term.amplitude, budget);
    }
    let start = term.cosine / radius;
    let across = term.amplitude.reject_from_normalized(start);
    let quarter = if across.length() > negligible {
        across.normalize()
    } else {
        start.any_orthonormal_vector()
    };
    let circle =
        circle([start, quarter], rounded(radius, SLACK * budget), term.wave.rate, for_dethrace);
    match term.amplitude - quarter * radius {
        rest if rest.length() <= negligible => circle,
        rest => circle.then(slide(term.wave, rest, budget)),
    }
}

fn slide(wave: Wave, amplitude: DVec3, budget: f64) -> Solution {
    let Some(direction) = amplitude.try_normalize() else { return Solution::default() };
    let (axis, sign, frame) = nearest_axis(direction);
    let distance = DVec3::AXES[axis] * rounded(sign * amplitude.length(), SLACK * budget);
    within(
        frame,
        Step::path(Path {
            centre: DVec3::ZERO,
            drive: wave.drive(),
            course: Course::Straight { distance },
        }),
    )
}

/// Of the circles that a groove can state, takes the one that needs the least tilt to lie along
/// `arms`.
fn circle(arms: [DVec3; 2], radius: f64, rate: f64, for_dethrace: bool) -> Solution {
    let basis =
        |[start, quarter]: [DVec3; 2]| DMat3::from_cols(start, quarter, start.cross(quarter));
    let axes = if for_dethrace { 0..1 } else { 0..3 };
    let forms = axes.flat_map(|axis| {
        [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
            .map(|(side, sense)| (axis, side, sense))
    });
    let tilted = forms.map(|(axis, side, sense): (usize, f64, f64)| {
        let [start, quarter] = circle_arms(axis);
        let (drive, course) = (
            Drive::Timed(Shape::Linear, sense * rate),
            Course::Circular { radius: side * radius, axis: Some(axis) },
        );
        (
            basis(arms) * basis([start * side, quarter * side * sense]).transpose(),
            Path { centre: DVec3::ZERO, drive, course },
        )
    });
    let trace = |frame: &DMat3| frame.x_axis.x + frame.y_axis.y + frame.z_axis.z;
    let least = tilted.min_by(|a, b| trace(&b.0).total_cmp(&trace(&a.0)));
    least.map(|(frame, path)| within(frame, Step::path(path))).unwrap_or_default()
}
