//! The same points on both sides of a comparison, and how far apart they are in one pose.

use std::ops::Range;

use glam::{DAffine3, DMat3, DVec3};

use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Pose};

/// A part of the source, and what became of it.
pub(crate) struct Pair {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) source: Body,
    pub(crate) result: Body,
    /// Present when both sides are rigid, so that one matrix holds the error of every point.
    rigid: Option<Rigid>,
    /// The points only stand for a node without geometry, so there is nothing to show or hide.
    is_shell: bool,
}

struct Rigid {
    result_from_source: DAffine3,
    /// How far the result's stored points lie from where `result_from_source` puts the source's.
    rounding: f64,
    cloud: Cloud,
}

/// Where the result's points are, less where the source's are.
pub(super) enum Residual {
    /// A matrix to apply to the source's points, and a distance to add.
    Affine(DAffine3, f64),
    Points(Vec<DVec3>),
    /// One side or both are hidden, so there are no points to compare, only this distance.
    Hidden(f64),
}

impl Pair {
    /// Two rigid bodies with the same points in the same order, the result's being the source's
    /// moved by `result_from_source` and perhaps rounded. The cost hardly grows with their number.
    pub(crate) fn rigid(
        name: impl Into<String>,
        source: Body,
        result: &Body,
        result_from_source: DAffine3,
    ) -> Self {
        assert!(
            source.is_rigid() && result.is_rigid() && source.points.len() == result.points.len()
        );
        let gaps = source
            .points
            .iter()
            .zip(&result.points)
            .map(|(p, q)| result_from_source.transform_point3(*p).distance(*q));
        let rigid = Rigid {
            result_from_source,
            rounding: gaps.fold(0.0, f64::max),
            cloud: Cloud::new(source.points.clone()),
        };
        Self {
            name: name.into(),
            source,
            result: result.clone(),
            rigid: Some(rigid),
            is_shell: false,
        }
    }

    /// Any two bodies with the same points in the same order, compared point by point.
    pub(crate) fn deforming(name: impl Into<String>, source: Body, result: Body) -> Self {
        assert_eq!(source.points.len(), result.points.len());
        Self { name: name.into(), source, result, rigid: None, is_shell: false }
    }

    /// Marks the points as a shell: it is judged while the source shows, whether or not the result
    /// does.
    pub(crate) fn into_shell(self) -> Self {
        Self { is_shell: true, ..self }
    }

    /// The node of the source that shows these points.
    pub(crate) fn node(&self) -> NodeId {
        NodeId(self.source.node)
    }

    pub(super) fn residual(&self, source: &Pose, result: &Pose) -> Residual {
        let placed = |body: &Body, pose: &Pose| {
            let mut points = Vec::new();
            body.place(pose, &mut points);
            points
        };
        // Hiding is shrinking to a point, so a part that shows on one side only is off by its
        // radius.
        let radius = |body: &Body, pose: &Pose| {
            Residual::Hidden(Bounds::of(placed(body, pose)).diagonal() / 2.0)
        };
        let wanted = source.visible[self.source.node];
        let shown = if self.is_shell { wanted } else { result.visible[self.result.node] };
        match (wanted, shown, &self.rigid) {
            (false, false, _) => Residual::Hidden(0.0),
            (true, false, _) => radius(&self.source, source),
            (false, true, _) => radius(&self.result, result),
            (true, true, Some(rigid)) => {
                let world = &(result.world[self.result.anchor] * self.result.bind);
                let difference = difference(
                    &(*world * rigid.result_from_source),
                    &(source.world[self.source.anchor] * self.source.bind),
                );
                Residual::Affine(difference, rigid.rounding * stretch(&world.matrix3))
            }
            (true, true, None) => {
                let mut points = placed(&self.result, result);
                points
                    .iter_mut()
                    .zip(placed(&self.source, source))
                    .for_each(|(point, wanted)| *point -= wanted);
                Residual::Points(points)
            }
        }
    }

    /// The largest distance in a residual. Anything up to `floor` may be returned if it is no
    /// larger than that.
    pub(super) fn farthest(&self, residual: &Residual, floor: f64) -> f64 {
        match (residual, &self.rigid) {
            (Residual::Affine(matrix, extra), Some(rigid)) => {
                rigid.cloud.farthest(matrix, floor - extra) + extra
            }
            (Residual::Points(points), _) => longest(points.iter().copied()),
            (Residual::Hidden(distance) | Residual::Affine(_, distance), _) => *distance,
        }
    }

    /// The largest second difference of three evenly spaced residuals.
    pub(super) fn bend(&self, residuals: [&Residual; 3]) -> f64 {
        match (residuals, &self.rigid) {
            (
                [Residual::Affine(a, _), Residual::Affine(b, _), Residual::Affine(c, _)],
                Some(rigid),
            ) => {
                let bend = difference(&difference(c, b), &difference(b, a));
                rigid.cloud.balls.first().map_or(0.0, |all| {
                    bend.transform_point3(all.centre).length() + stretch(&bend.matrix3) * all.radius
                })
            }
            ([Residual::Points(a), Residual::Points(b), Residual::Points(c)], _) => {
                longest(a.iter().zip(b).zip(c).map(|((a, b), c)| *a - 2.0 * *b + *c))
            }
            _ => 0.0,
        }
    }
}

fn difference(a: &DAffine3, b: &DAffine3) -> DAffine3 {
    DAffine3::from_mat3_translation(a.matrix3 - b.matrix3, a.translation - b.translation)
}

/// No vector grows by more than this factor (the Frobenius norm).
fn stretch(matrix: &DMat3) -> f64 {
    (matrix.x_axis.length_squared()
        + matrix.y_axis.length_squared()
        + matrix.z_axis.length_squared())
    .sqrt()
}

fn longest(vectors: impl Iterator<Item = DVec3>) -> f64 {
    // Unlike `f64::max`, this keeps a NaN.
    vectors
        .map(DVec3::length_squared)
        .fold(0.0, |most, next| if next > most || next.is_nan() { next } else { most })
        .sqrt()
}

/// Points in a tree of bounding balls, so that the one a matrix throws farthest is found without
/// trying all.
struct Cloud {
    points: Vec<DVec3>,
    /// Depth first: a ball's first half follows it.
    balls: Vec<Ball>,
}

struct Ball {
    centre: DVec3,
    radius: f64,
    points: Range<usize>,
    /// The ball after all that lie inside this one.
    next: usize,
}

impl Cloud {
    const LEAF: usize = 16;

    fn new(mut points: Vec<DVec3>) -> Self {
        points.sort_unstable_by_key(|point| point.to_array().map(f64::to_bits));
        points.dedup();
        let mut cloud = Self { points, balls: Vec::new() };
        if !cloud.points.is_empty() {
            cloud.split(0..cloud.points.len());
        }
        cloud
    }

    fn split(&mut self, range: Range<usize>) {
        let (index, points) = (self.balls.len(), &mut self.points[range.clone()]);
        let bounds = Bounds::of(points.iter().copied());
        let radius = longest(points.iter().map(|point| *point - bounds.centre()));
        self.balls.push(Ball { centre: bounds.centre(), radius, points: range.clone(), next: 0 });
        if points.len() > Self::LEAF {
            let (axis, half) = ((bounds.max - bounds.min).max_position(), points.len() / 2);
            points.select_nth_unstable_by(half, |a, b| a[axis].total_cmp(&b[axis]));
            self.split(range.start..range.start + half);
            self.split(range.start + half..range.end);
        }
        self.balls[index].next = self.balls.len();
    }

    /// The greater of `floor` and the longest `matrix · point`, overstated by at most 1 %.
    fn farthest(&self, matrix: &DAffine3, floor: f64) -> f64 {
        let (stretch, mut farthest, mut index) = (stretch(&matrix.matrix3), floor, 0);
        while let Some(ball) = self.balls.get(index) {
            let (middle, spread) =
                (matrix.transform_point3(ball.centre).length(), stretch * ball.radius);
            index = if !(middle + spread).is_finite() {
                return f64::NAN;
            } else if middle + spread <= farthest {
                ball.next
            } else if spread <= 0.005 * middle + 1e-10 {
                farthest = middle + spread;
                ball.next
            } else {
                if ball.next == index + 1 {
                    let moved = self.points[ball.points.clone()]
                        .iter()
                        .map(|point| matrix.transform_point3(*point));
                    farthest = farthest.max(longest(moved));
                }
                index + 1
            };
        }
        farthest
    }
}
