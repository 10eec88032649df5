//! Finds the meshes that rigid parts cannot follow, and says why.

use glam::DVec3;

use super::{Part, Piece, Sample};
use crate::diagnostic::{Diagnostic, codes};
use crate::length::Length;
use crate::scene::{Clip, NodeId, Player, Pose, Scene};
use crate::wording::decimal;

codes! {
    /// A mesh changes its shape, and the game can only move and turn whole meshes. The causes are a
    /// scale that changes, shear (a turning child of an unevenly scaled parent), vertices shared
    /// between bones, and morph targets. A scale that stays the same is fine, and so is one that
    /// steps between that and 0, which hides the mesh. For RVGL, `--set deform=rigid` approximates
    /// the motion with rigid pieces and `--set deform=flipbook` with a series of still meshes.
    NOT_RIGID = Error "not-rigid";
}

/// How far a mesh departs from the rigid pieces that stand for it, at its worst.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Deformation {
    /// The node that shows the mesh.
    pub(crate) node: NodeId,
    /// In metres.
    pub(crate) distance: f64,
    /// When it differs most from the shape it first shows, in seconds.
    pub(crate) time: f64,
    /// Completes a sentence that begins with the node's name.
    cause: &'static str,
}

impl Deformation {
    /// The error to give when `game` is to play it. The caller adds the help.
    pub(crate) fn refusal(&self, scene: &Scene, clip: &Clip, game: &str) -> Diagnostic {
        let (name, distance, time) =
            (scene.label(self.node), Length::Metres(self.distance), decimal(self.time, 3));
        let message = format!(
            "{name:?} {} at {time} s of {:?}, which {game} cannot play: as a rigid part it is up \
             to {distance} off",
            self.cause, clip.name
        );
        NOT_RIGID
            .with(message)
            .object(name)
            .clip(&clip.name)
            .time(self.time)
            .distance(self.distance)
    }
}

/// Keeps the first refusal of each mesh, and names the further clips in it: a character bends in
/// all of its dozens.
pub(crate) fn once_per_mesh(diagnostics: Vec<Diagnostic>) -> impl Iterator<Item = Diagnostic> {
    const NAMED: usize = 3;
    let mut kept: Vec<(Diagnostic, Vec<String>)> = Vec::new();
    for diagnostic in diagnostics {
        let is_first = |first: &Diagnostic| {
            first.code == NOT_RIGID.name
                && (&first.code, &first.object) == (&diagnostic.code, &diagnostic.object)
        };
        match kept.iter_mut().find(|(first, _)| is_first(first)) {
            Some((first, clips)) => clips.extend(
                diagnostic
                    .clip
                    .filter(|clip| first.clip.as_ref() != Some(clip))
                    .map(|clip| format!("{clip:?}")),
            ),
            None => kept.push((diagnostic, Vec::new())),
        }
    }
    kept.into_iter().map(|(mut first, mut clips)| {
        clips.dedup();
        if clips.len() > NAMED {
            let more = clips.drain(NAMED..).count();
            clips.push(format!("{more} more"));
        }
        if !clips.is_empty() {
            first.message += &format!(" (also in {})", clips.join(", "));
        }
        first
    })
}

/// Plays the `suspects`, given as part and piece, against the source.
pub(super) fn find(
    player: &Player<'_>,
    samples: &[Sample],
    parts: &[Part],
    suspects: &[(usize, usize)],
) -> Vec<Deformation> {
    let watch =
        |&(part, piece): &(usize, usize)| Watch::new(&parts[part], &parts[part].pieces[piece]);
    let mut watches: Vec<Watch<'_>> = suspects.iter().map(watch).collect();
    let (mut pose, mut points) = (Pose::default(), Vec::new());
    for (k, sample) in samples.iter().enumerate().filter(|_| !suspects.is_empty()) {
        sample.read(player, &mut pose);
        watches
            .iter_mut()
            .filter(|watch| watch.part.visible[k])
            .for_each(|watch| watch.look(k, &pose, &mut points));
    }
    let describe = |Watch { piece, distance, most_changed: (_, k), .. }: Watch<'_>| {
        let time = samples[k].time;
        Deformation {
            node: piece.node,
            distance,
            time,
            cause: cause(piece, &[0.0, time / 2.0, time].map(|time| player.at(time))),
        }
    };
    let mut found: Vec<Deformation> = watches.into_iter().map(describe).collect();
    found.sort_by(|a, b| a.node.cmp(&b.node).then(b.distance.total_cmp(&a.distance)));
    found.dedup_by_key(|deformation| deformation.node);
    found
}

/// What one piece's source has been seen to do, in its part's space.
struct Watch<'a> {
    part: &'a Part,
    piece: &'a Piece,
    first_shape: Vec<DVec3>,
    /// The farthest from the baked piece.
    distance: f64,
    /// The farthest from the first shape, and at which sample.
    most_changed: (f64, usize),
}

impl<'a> Watch<'a> {
    fn new(part: &'a Part, piece: &'a Piece) -> Self {
        Self { part, piece, first_shape: Vec::new(), distance: 0.0, most_changed: (0.0, 0) }
    }

    fn look(&mut self, sample: usize, pose: &Pose, shape: &mut Vec<DVec3>) {
        let part_from_world = self.part.world[sample].inverse().to_affine();
        self.piece.source.place(pose, shape);
        shape.iter_mut().for_each(|point| *point = part_from_world.transform_point3(*point));
        if self.first_shape.is_empty() {
            self.first_shape.clone_from(shape);
        }
        self.distance = self.distance.max(farthest(shape, self.piece.points()));
        let change = farthest(shape, self.first_shape.iter().copied());
        if change > self.most_changed.0 {
            self.most_changed = (change, sample);
        }
    }
}

fn farthest(points: &[DVec3], others: impl Iterator<Item = DVec3>) -> f64 {
    points
        .iter()
        .zip(others)
        .map(|(point, other)| point.distance_squared(other))
        .fold(0.0, f64::max)
        .sqrt()
}

fn cause(piece: &Piece, poses: &[Pose]) -> &'static str {
    let is_slanted = |pose: &Pose| {
        let axes = [0, 1, 2]
            .map(|axis| piece.source.matrix(0, pose).matrix3.col(axis).normalize_or_zero());
        (0..3).any(|axis| axes[axis].dot(axes[(axis + 1) % 3]).abs() > 1e-3)
    };
    if !piece.source.morphs.is_empty() {
        "changes shape through morph targets"
    } else if !piece.source.influences.is_empty() {
        "bends with a blended skin"
    } else if poses.iter().any(is_slanted) {
        "shears inside an unevenly scaled parent"
    } else {
        "changes its scale"
    }
}
