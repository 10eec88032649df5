//! Finds throbs and shears.

use glam::{DMat3, DVec3};

use super::waves::{Search, Series, scalars};
use super::{Problem, SLACK, Solution, Step, rounded, within};
use crate::formats::groove::binary::{Face, Model};
use crate::formats::groove::definition::{Action, Drive, Shape};
use crate::formats::groove::playback::{Deformation, slant_axis};
use crate::scene::Transform;

/// The name of the model of a dummy that throbs.
pub(crate) const SIZER: &str = "KEYFERRY_SIZER.DAT";
const SIZER_SIDE: f32 = 0.01;
/// A percentage that the games do not take for 0, and that has no effect to speak of.
const TOKEN_PERCENT: f64 = 0.000_001;
/// Waves multiplied together for the scale along one axis.
const MOST_STRETCHES: usize = 3;

/// A model with a size for the games to divide by, and nothing to see: its one face has no area.
/// That they accept such a face is a guess.
pub(crate) fn sizer() -> Model {
    Model {
        name: SIZER.to_owned(),
        positions: [0.0, 0.5, 1.0].map(|share| [share * SIZER_SIDE; 3]).to_vec(),
        faces: vec![Face { corners: [0, 1, 2], smoothing: 1, material: 0 }],
        ..Model::default()
    }
}

/// Scale without shear, as dummies that each throb along one axis.
///
/// A throb always shears by the same amounts, except by that of the axis it slants in proportion
/// to. Token percentages for x and y make that axis z, which leaves the throb along z pure.
pub(super) fn stretches(problem: &Problem, poses: &[Transform]) -> Solution {
    let lever = problem.lever();
    let search = Search { most_waves: 1, ..Search::new(problem, problem.budget / lever / 3.0) };
    let (mut fit, mut worst) = (Solution::default(), 0.0_f64);
    for axis in 0..3 {
        let frame = DMat3::from_cols(
            DVec3::AXES[(axis + 1) % 3],
            DVec3::AXES[(axis + 2) % 3],
            DVec3::AXES[axis],
        );
        let mut left: Vec<f64> = poses.iter().map(|pose| pose.scale[axis]).collect();
        for round in 1..=MOST_STRETCHES.min(problem.most_waves) {
            let Series { offset, terms, error, shifts, .. } =
                search.fit(&scalars(left.iter().copied()));
            fit.shifts.extend(shifts.into_iter().filter(|_| round == 1));
            let Some(term) = terms.first().filter(|_| offset.x.abs() > 1e-3) else {
                worst = worst.max(error);
                break;
            };
            let percent =
                rounded(100.0 * term.amplitude.x / offset.x, 100.0 * SLACK * search.budget);
            let drives = [(); 3].map(|()| term.wave.drive());
            let throb = Action::Warp {
                throb: true,
                drives,
                percent: DVec3::new(TOKEN_PERCENT, TOKEN_PERCENT, percent),
            };
            let mean = DMat3::from_diagonal(DVec3::ONE + DVec3::AXES[axis] * (offset.x - 1.0));
            fit = fit.then(within(frame, Step::sized(throb))).then(Solution::linear(mean));
            if error <= search.budget {
                worst = worst.max(error);
                break;
            }
            for (value, &time) in left.iter_mut().zip(&problem.clock.times) {
                *value /= offset.x
                    * (1.0 + percent / 100.0 * term.wave.shape.at(term.wave.rate, time)).max(1e-3);
            }
        }
    }
    Solution { error: worst * lever, ..fit }
}

/// Each way in which the part might be one throb or shear of its own model, as the games do them.
pub(super) fn fits(problem: &Problem) -> impl Iterator<Item = Solution> {
    let rests = [
        Some(DMat3::IDENTITY),
        Some(problem.rest).filter(|rest| !rest.abs_diff_eq(DMat3::IDENTITY, 1e-6)),
    ];
    let rests = rests
        .into_iter()
        .flatten()
        .filter(|rest| rest.determinant() != 0.0 && problem.size != DVec3::ZERO);
    let forms = rests.flat_map(|rest| {
        [false, true].into_iter().flat_map(move |throb| (0..3).map(move |by| (rest, throb, by)))
    });
    forms
        .filter_map(|(rest, throb, by)| Some((rest, throb, by, amounts(problem, rest, throb, by)?)))
        .flat_map(move |form| {
            Shape::ALL.into_iter().map(move |shape| {
                let (rest, throb, by, amounts) = &form;
                problem.scored_linear(
                    Solution::linear(*rest).then(warp(problem, *throb, *by, amounts, shape)),
                )
            })
        })
}

/// The amounts at each time of a throb or shear that slants by coordinate `by`, if the motion is
/// one.
fn amounts(problem: &Problem, rest: DMat3, throb: bool, by: usize) -> Option<Vec<DVec3>> {
    let unrest = rest.inverse();
    let amounts_of = |wanted: DMat3| {
        let own = unrest * wanted;
        let amounts = match throb {
            true => DVec3::new(own.x_axis.x, own.y_axis.y, own.z_axis.z) - 1.0,
            false => own.col(by) * problem.size * (DVec3::ONE - DVec3::AXES[by]),
        };
        let miss = rest * Deformation::warp(throb, by, amounts, problem.size).matrix() - wanted;
        // Reading the amounts off one entry magnifies its noise, so this test is loose.
        problem
            .corners
            .iter()
            .all(|&corner| (miss * corner).length() <= 30.0 * problem.budget)
            .then_some(amounts)
    };
    problem.matrices.iter().map(|matrix| amounts_of(matrix.matrix3)).collect()
}

fn warp(problem: &Problem, throb: bool, by: usize, amounts: &[DVec3], shape: Shape) -> Solution {
    let (mut drives, mut percent, mut shifts) =
        ([(); 3].map(|()| Drive::Timed(shape, 1.0)), DVec3::ZERO, Vec::new());
    for axis in 0..3 {
        let magnified =
            if problem.size[axis] > 0.0 { 1.0 + problem.size[axis].recip() } else { 1.0 };
        let search = Search::new(problem, problem.budget / problem.lever() / magnified / 3.0);
        let search = Search { most_waves: 1, shapes: &[shape], offset: false, ..search };
        let series = search.fit(&scalars(amounts.iter().map(|amounts| amounts[axis])));
        shifts.extend(series.shifts);
        if let Some(term) = series.terms.first() {
            (drives[axis], percent[axis]) =
                (term.wave.drive(), rounded(100.0 * term.amplitude.x, 1e-9));
        }
    }
    for axis in 0..by {
        if slant_axis(percent) == axis {
            percent[axis] = TOKEN_PERCENT;
        }
    }
    Solution {
        steps: vec![Step::animation(Action::Warp { throb, drives, percent })],
        error: 0.0,
        shifts,
    }
}
