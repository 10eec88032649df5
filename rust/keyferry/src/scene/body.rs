//! The points that errors are measured on, and how they follow a pose.

use glam::{BVec3, DAffine3, DMat4, DVec3, Vec3};

use super::{NodeId, Player, Pose, Primitive, Scene};

/// Radius of the shell that stands in for a node without geometry, in metres.
const SHELL_RADIUS: f64 = 0.1;
/// In a model smaller than 5 m the shell shrinks to this share of its diagonal, so that it stays
/// small.
const SHELL_SHARE: f64 = 0.02;

/// Points that follow a [`Pose`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    /// The pose entry whose visibility and morph weights apply.
    pub(crate) node: usize,
    /// The pose entry whose matrix moves the points that have no skin weights.
    pub(crate) anchor: usize,
    /// Applied to those points before that matrix.
    pub(crate) bind: DAffine3,
    pub(crate) points: Vec<DVec3>,
    /// Offsets of every point, per morph target.
    pub(crate) morphs: Vec<Vec<DVec3>>,
    /// Pose entry and inverse bind matrix of each joint; empty without a skin.
    pub(crate) joints: Vec<(usize, DAffine3)>,
    /// Per point, indices into `joints` with weights that sum to 1; empty without a skin.
    pub(crate) influences: Vec<Vec<(usize, f64)>>,
}

impl Body {
    /// Points fixed to one entry of a pose.
    pub(crate) fn rigid(anchor: usize, points: Vec<DVec3>) -> Self {
        Self { node: anchor, anchor, points, ..Self::default() }
    }

    /// Every vertex of a node's mesh, primitive after primitive. Empty if it has none.
    pub(crate) fn of(scene: &Scene, id: NodeId) -> Self {
        let node = &scene[id];
        let primitives = node.mesh.map_or(&[][..], |mesh| &scene[mesh].primitives);
        let widen = |point: &[f32; 3]| Vec3::from(*point).as_dvec3();
        let mut body = Self::rigid(
            id.0,
            primitives.iter().flat_map(|p| p.positions.iter().map(widen)).collect(),
        );
        for target in 0..primitives.iter().map(|p| p.morphs.len()).max().unwrap_or(0) {
            let offset = |p: &Primitive, vertex: usize| {
                p.morphs.get(target).and_then(|m| m.get(vertex)).map_or(DVec3::ZERO, widen)
            };
            body.morphs.push(
                primitives
                    .iter()
                    .flat_map(|p| (0..p.positions.len()).map(move |v| offset(p, v)))
                    .collect(),
            );
        }
        if let Some(skin) =
            node.skin.filter(|_| primitives.iter().any(|p| !p.influences.is_empty()))
        {
            let skin = &scene[skin];
            body.joints = skin
                .joints
                .iter()
                .map(|joint| joint.0)
                .zip(skin.inverse_binds.iter().copied())
                .collect();
            body.influences = primitives
                .iter()
                .flat_map(|p| (0..p.positions.len()).map(|v| p.influences_of(v)))
                .collect();
        }
        body
    }

    /// Six points at `radius` metres around a node whose world matrix is `world`.
    pub(crate) fn shell(anchor: usize, world: &DAffine3, radius: f64) -> Self {
        let arm = |axis: usize| match world.matrix3.col(axis).length() {
            scale if scale > 1e-3 => DVec3::AXES[axis] * radius / scale,
            _ => DVec3::AXES[axis] * radius,
        };
        Self::rigid(anchor, (0..3).flat_map(|axis| [arm(axis), -arm(axis)]).collect())
    }

    /// The same body with only these points, in this order.
    pub(crate) fn select(&self, points: &[usize]) -> Self {
        fn pick<T: Clone>(all: &[T], points: &[usize]) -> Vec<T> {
            points.iter().filter_map(|&point| all.get(point).cloned()).collect()
        }
        Self {
            points: pick(&self.points, points),
            morphs: self.morphs.iter().map(|offsets| pick(offsets, points)).collect(),
            joints: self.joints.clone(),
            influences: pick(&self.influences, points),
            ..*self
        }
    }

    /// Whether one matrix moves all its points.
    pub(crate) fn is_rigid(&self) -> bool {
        self.morphs.is_empty() && self.influences.is_empty()
    }

    /// The matrix that takes one point to the world.
    pub(crate) fn matrix(&self, point: usize, pose: &Pose) -> DAffine3 {
        let weighted = |&(joint, weight): &(usize, f64)| {
            let (entry, bind) = self.joints[joint];
            DMat4::from(pose.world[entry] * bind) * weight
        };
        let blend = self
            .influences
            .get(point)
            .and_then(|influences| influences.iter().map(weighted).reduce(|a, b| a + b));
        blend.map_or(pose.world[self.anchor] * self.bind, DAffine3::from_mat4)
    }

    /// Overwrites `out` with the points' world positions.
    pub(crate) fn place(&self, pose: &Pose, out: &mut Vec<DVec3>) {
        out.clone_from(&self.points);
        let weights = pose.weights.get(self.node).map_or(&[][..], Vec::as_slice);
        for (offsets, &weight) in
            self.morphs.iter().zip(weights).filter(|(_, weight)| **weight != 0.0)
        {
            out.iter_mut().zip(offsets).for_each(|(point, offset)| *point += *offset * weight);
        }
        let palette: Vec<DAffine3> =
            self.joints.iter().map(|(joint, bind)| pose.world[*joint] * *bind).collect();
        let unskinned = pose.world[self.anchor] * self.bind;
        for (i, point) in out.iter_mut().enumerate() {
            *point = match self.influences.get(i).filter(|influences| !influences.is_empty()) {
                Some(influences) => influences
                    .iter()
                    .map(|&(j, weight)| palette[j].transform_point3(*point) * weight)
                    .sum(),
                None => unskinned.transform_point3(*point),
            };
        }
    }
}

/// An axis-aligned box; empty until a point is added.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub(crate) min: DVec3,
    pub(crate) max: DVec3,
}

impl Bounds {
    pub(crate) const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    pub(crate) fn of(points: impl IntoIterator<Item = DVec3>) -> Self {
        Self::EMPTY.with(points)
    }

    /// This box, grown to hold `points`.
    pub(crate) fn with(self, points: impl IntoIterator<Item = DVec3>) -> Self {
        points
            .into_iter()
            .fold(self, |b, point| Self { min: b.min.min(point), max: b.max.max(point) })
    }

    /// 0 when empty.
    pub(crate) fn diagonal(&self) -> f64 {
        (self.max - self.min).max(DVec3::ZERO).length()
    }

    pub(crate) fn corners(&self) -> [DVec3; 8] {
        let corner = |bits: usize| BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0);
        std::array::from_fn(|bits| DVec3::select(corner(bits), self.max, self.min))
    }

    /// The origin when empty.
    pub(crate) fn centre(&self) -> DVec3 {
        if *self == Self::EMPTY { DVec3::ZERO } else { (self.min + self.max) / 2.0 }
    }
}

/// A solid sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ball {
    pub(crate) centre: DVec3,
    pub(crate) radius: f64,
}

/// How large the moving part of a scene is, which relative tolerances and shells go by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Size {
    /// Of the bounding box at rest, in metres; always above 0.
    pub(crate) diagonal: f64,
    /// Radius for [`Body::shell`], in metres.
    pub(crate) shell: f64,
}

impl Scene {
    /// The size of the trees that `clips` animate, or of the whole scene if they animate nothing.
    pub(crate) fn size<'a>(&self, clips: impl IntoIterator<Item = &'a super::Clip>) -> Size {
        let mut moving = self.animated_trees(clips);
        if !moving.contains(&true) {
            moving.fill(true);
        }
        let rest = Player::new(self, None).at(0.0);
        let nodes = || self.node_ids().filter(|id| moving[id.0]);
        let (mut placed, mut stored, mut points) = (Bounds::EMPTY, 0.0, Vec::new());
        for body in nodes().filter(|&id| self[id].mesh.is_some()).map(|id| Body::of(self, id)) {
            body.place(&rest, &mut points);
            placed = placed.with(points.iter().copied());
            stored = f64::max(stored, Bounds::of(body.points).diagonal());
        }
        // A model that rests at scale 0 has no size there; its mesh still tells how large it gets.
        match [placed.diagonal(), stored].into_iter().find(|&diagonal| diagonal > 1e-9) {
            Some(diagonal) => Size { diagonal, shell: SHELL_RADIUS.min(SHELL_SHARE * diagonal) },
            None => {
                let origins = Bounds::of(nodes().map(|id| rest.world[id.0].translation));
                Size {
                    diagonal: origins.diagonal() + DVec3::splat(2.0 * SHELL_RADIUS).length(),
                    shell: SHELL_RADIUS,
                }
            }
        }
    }
}
