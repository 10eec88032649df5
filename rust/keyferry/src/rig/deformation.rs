//! Finds the meshes that rigid parts cannot follow, and says why.

use super::{Part, Piece, Sample};
use crate::diagnostic::{Diagnostic, codes};
use crate::length::Length;
use crate::scene::{Clip, NodeId, Player, Pose, Scene};
use crate::text::decimal;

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
    /// In seconds.
    pub(crate) time: f64,
    /// Completes a sentence that begins with the node's name.
    cause: &'static str,
}

impl Deformation {
    /// The error to give when `game` is to play it. The caller adds the help.
    pub(crate) fn refusal(&self, scene: &Scene, clip: &Clip, game: &str) -> Diagnostic {
        let (name, distance, time) = (scene.label(self.node), Length::Metres(self.distance), decimal(self.time, 3));
        let message = format!(
            "{name:?} {}, which {game} cannot play: as a rigid part it is {distance} off at {time} s of {:?}",
            self.cause, clip.name
        );
        NOT_RIGID.with(message).object(name).clip(&clip.name).time(self.time).distance(self.distance)
    }
}

/// Plays the `suspects`, given as part and piece, against the source.
pub(super) fn find(
    player: &Player<'_>,
    samples: &[Sample],
    parts: &[Part],
    suspects: &[(usize, usize)],
) -> Vec<Deformation> {
    let mut worst = vec![(0.0, 0); suspects.len()];
    let (mut pose, mut wanted) = (Pose::default(), Vec::new());
    for (k, sample) in samples.iter().enumerate().filter(|_| !suspects.is_empty()) {
        sample.read(player, &mut pose);
        for (&(part, piece), worst) in suspects.iter().zip(&mut worst).filter(|((part, _), _)| parts[*part].visible[k])
        {
            let (world, piece) = (parts[part].world[k].to_affine(), &parts[part].pieces[piece]);
            piece.source.place(&pose, &mut wanted);
            let gaps = piece
                .points()
                .zip(&wanted)
                .map(|(point, wanted)| world.transform_point3(point).distance_squared(*wanted));
            let distance = gaps.fold(0.0, f64::max).sqrt();
            if distance > worst.0 {
                *worst = (distance, k);
            }
        }
    }
    let describe = |(&(part, piece), (distance, k)): (&(usize, usize), (f64, usize))| {
        let piece = &parts[part].pieces[piece];
        Deformation {
            node: piece.node,
            distance,
            time: samples[k].time,
            cause: cause(piece, &player.at(samples[k].time)),
        }
    };
    let mut found: Vec<Deformation> = suspects.iter().zip(worst).map(describe).collect();
    found.sort_by(|a, b| a.node.cmp(&b.node).then(b.distance.total_cmp(&a.distance)));
    found.dedup_by_key(|deformation| deformation.node);
    found
}

fn cause(piece: &Piece, pose: &Pose) -> &'static str {
    let axes = piece.source.matrix(0, pose).matrix3;
    let slant =
        |axis: usize| axes.col(axis).normalize_or_zero().dot(axes.col((axis + 1) % 3).normalize_or_zero()).abs();
    if !piece.source.morphs.is_empty() {
        "changes shape through morph targets"
    } else if !piece.source.influences.is_empty() {
        "bends with a blended skin"
    } else if (0..3).any(|axis| slant(axis) > 1e-3) {
        "shears inside an unevenly scaled parent"
    } else {
        "changes its scale"
    }
}
