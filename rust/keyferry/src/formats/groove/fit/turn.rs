//! Finds spins and rocks in a part's rotation, beside whatever its scale does.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DQuat, DVec3, EulerRot};

use super::waves::{LEAST_CYCLES, Search, Series, rate_of, scalars};
use super::{Problem, SLACK, Solution, Step, nearest_axis, rounded, warp, within};
use crate::formats::groove::definition::{Action, Drive, Shape};
use crate::scene::{Transform, angle_between};

/// The ways to make a rotation of three turns, each with its axes from the outermost in.
const EULER_ORDERS: [(EulerRot, [usize; 3]); 6] = [
    (EulerRot::YZX, [1, 2, 0]),
    (EulerRot::YXZ, [1, 0, 2]),
    (EulerRot::XYZ, [0, 1, 2]),
    (EulerRot::XZY, [0, 2, 1]),
    (EulerRot::ZXY, [2, 0, 1]),
    (EulerRot::ZYX, [2, 1, 0]),
];

/// Takes each matrix for a rotation, times a scale along the axes, times a matrix that never
/// changes.
pub(super) fn fit(problem: &Problem) -> Solution {
    let volume = |matrix: &&DAffine3| matrix.matrix3.determinant().abs();
    let largest = problem.matrices.iter().map(|matrix| volume(&matrix)).fold(0.0, f64::max);
    let Some(reference) = problem.matrices.iter().find(|matrix| volume(matrix) > largest / 2.0)
    else {
        return problem.scored_linear(Solution::linear(problem.matrices[0].matrix3));
    };
    let rotation = Transform::from_affine(reference).rotation;
    let shape = DMat3::from_quat(rotation.conjugate()) * reference.matrix3;
    let unshape = DAffine3::from_mat3(shape.inverse());
    let split = |previous: &mut Transform, matrix: &DAffine3| {
        *previous = Transform::from_affine_near(&(*matrix * unshape), previous);
        Some(*previous)
    };
    let poses: Vec<Transform> = problem.matrices.iter().scan(Transform::IDENTITY, split).collect();

    let stretches = warp::stretches(problem, &poses);
    let budget = (problem.budget - stretches.error.min(problem.budget / 2.0)) / problem.lever();
    let rotations: Vec<DQuat> = poses.iter().map(|pose| pose.rotation).collect();
    // An even scale can join the dummy above, and need not have one of its own below.
    let even = Some(shape.x_axis.x)
        .filter(|&it| shape.abs_diff_eq(DMat3::IDENTITY * it, 1e-5 * it.abs()))
        .unwrap_or(1.0);
    let complete = |turns: Solution| {
        let (outer, inner) =
            (Solution::linear(DMat3::IDENTITY * even), Solution::linear(shape * even.recip()));
        problem.scored_linear(outer.then(turns).then(stretches.clone()).then(inner))
    };
    let (single, wobble) = about_one_axis(problem, &rotations, budget);
    let orders = EULER_ORDERS.iter().filter(|_| wobble > budget / 2.0);
    let nested =
        orders.map(|(order, axes)| about_three_axes(problem, &rotations, *order, *axes, budget));
    Solution::best(std::iter::once(single).chain(nested).map(complete), problem.budget)
}

/// The fit, and by how many radians the rotations leave its axis. `budget` is in radians too.
fn about_one_axis(problem: &Problem, rotations: &[DQuat], budget: f64) -> (Solution, f64) {
    let start = rotations[0];
    let turns: Vec<DQuat> =
        rotations.iter().map(|rotation| *rotation * start.conjugate()).collect();
    let widest = turns
        .iter()
        .map(|turn| turn.xyz())
        .fold(DVec3::ZERO, |a, b| if b.length() > a.length() { b } else { a });
    let axis = turns
        .iter()
        .map(|turn| turn.xyz() * turn.xyz().dot(widest))
        .sum::<DVec3>()
        .normalize_or(DVec3::Y);
    let axis = axis * nearest_axis(axis).1;
    let angles: Vec<f64> =
        turns.iter().map(|turn| 2.0 * turn.xyz().dot(axis).atan2(turn.w)).collect();
    let misses = turns
        .iter()
        .zip(&angles)
        .map(|(turn, &angle)| angle_between(*turn, DQuat::from_axis_angle(axis, angle)));
    let wobble = misses.fold(0.0, f64::max);

    let series = degrees_of(problem, &angles, budget);
    let rest = Solution::linear(DMat3::from_quat(
        DQuat::from_axis_angle(axis, series.offset.x.to_radians()) * start,
    ));
    // As in the stock tracks, a still parent takes the rest rotation if the part turns about an
    // axis of its own.
    let own_axis = start.conjugate() * axis;
    let is_own = own_axis.abs().element_sum() - 1.0 < SLACK * budget;
    (
        if is_own { rest.then(steps(&series, own_axis)) } else { steps(&series, axis).then(rest) },
        wobble,
    )
}

fn about_three_axes(
    problem: &Problem,
    rotations: &[DQuat],
    order: EulerRot,
    axes: [usize; 3],
    budget: f64,
) -> Solution {
    // Every rotation has two sets of angles; the one that continues the last is meant.
    let continued = |previous: &mut Option<DVec3>, rotation: &DQuat| {
        let angles = DVec3::from(rotation.to_euler(order));
        let distance = |to: DVec3| previous.map_or(0.0, |from| (to - from).map(wrapped).length());
        let other = DVec3::new(angles.x + PI, PI - angles.y, angles.z + PI);
        *previous = Some(if distance(other) < distance(angles) { other } else { angles });
        *previous
    };
    let angles: Vec<DVec3> = rotations.iter().scan(None, continued).collect();
    (0..3).fold(Solution::default(), |fit, index| {
        let series = degrees_of(
            problem,
            &angles.iter().map(|it| it[index]).collect::<Vec<_>>(),
            budget / 2.0,
        );
        let axis = DVec3::AXES[axes[index]];
        fit.then(Solution::linear(DMat3::from_axis_angle(axis, series.offset.x.to_radians())))
            .then(steps(&series, axis))
    })
}

/// The least turn that equals `radians`. Half a turn always counts as forwards, however it was
/// rounded.
fn wrapped(radians: f64) -> f64 {
    radians - TAU * (radians / TAU - 1e-4).round()
}

/// The waves of an angle that is given in radians and known only up to whole turns. They are in
/// degrees.
fn degrees_of(problem: &Problem, angles: &[f64], budget: f64) -> Series {
    let unwrap = |total: &mut f64, angle: &f64| {
        *total += wrapped(angle - *total);
        Some(total.to_degrees())
    };
    let degrees: Vec<f64> = angles.iter().scan(0.0, unwrap).collect();
    let (search, clock) = (Search::new(problem, budget.to_degrees()), &problem.clock);
    let travel = degrees[degrees.len() - 1] - degrees[0];
    let turns = (travel / 360.0).round();
    if (travel - 360.0 * turns).abs() <= search.budget {
        let rate = rate_of(turns, clock.duration());
        let rest =
            degrees.iter().zip(&clock.times).map(|(angle, time)| angle - 360.0 * rate * time);
        return Series { slope: DVec3::X * 360.0 * rate, ..search.fit(&scalars(rest)) };
    }
    let signal = scalars(degrees);
    let series = Search { slope: true, ..search }.fit(&signal);
    let (rate, slack) = (series.slope.x / 360.0, SLACK * search.budget / 360.0 / clock.duration());
    let cycles = (rate * clock.duration()).abs();
    if cycles >= LEAST_CYCLES || (problem.open_loops && series.error <= search.budget) {
        return Series { slope: DVec3::X * 360.0 * rounded(rate, slack), ..series };
    }
    search.fit(&signal)
}

/// The spin and the rocks of a series, about `axis`.
fn steps(series: &Series, axis: DVec3) -> Solution {
    let (axis, sign, frame) = nearest_axis(axis);
    let mut spin = rounded(series.slope.x / 360.0, 1e-12);
    let mut fit = Solution { shifts: series.shifts.clone(), ..Solution::default() };
    let turn = |drive, degrees| {
        within(frame, Step::animation(Action::Turn { drive, axis: Some(axis), degrees }))
    };
    for term in &series.terms {
        // A leap of over half a turn is seen as a short one the other way, on top of a spin.
        let hidden_turns = spin / term.wave.rate;
        let absorbs = term.wave.shape == Shape::Continuous
            && (hidden_turns - hidden_turns.round()).abs() < 1e-4;
        let extra = if absorbs {
            360.0 * (std::mem::take(&mut spin) / term.wave.rate).round()
        } else {
            0.0
        };
        fit = fit
            .then(turn(term.wave.drive(), Some(rounded(sign * (term.amplitude.x + extra), 1e-9))));
    }
    if spin == 0.0 {
        fit
    } else {
        turn(Drive::Timed(Shape::Continuous, sign * spin), None).then(fit)
    }
}
