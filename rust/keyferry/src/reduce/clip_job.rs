//! The reduction of one clip: its morph weights first, then each limb with what they have left.

use rayon::prelude::*;

use super::bound::{self, Errors};
use super::company::Company;
use super::curve::{Change, Curves};
use super::extents::Extents;
use super::grid::Grid;
use super::lanes::Width;
use super::limb::{Anatomy, Limb};
use super::lossless::Anchors;
use super::plan::Planner;
use super::reach::{Morphing, Reach};
use super::rounding::{self, Storage};
use crate::measure::{CURVE_POINTS, Deviation, PartError};
use crate::scene::{Clip, Interpolation, NodeId, Property, Track};

/// The share of the tolerance that a protected node may stray by.
const PROTECTED_SHARE: f64 = 0.1;
/// The share of the tolerance for morph weights, in a clip that poses nodes as well.
const MORPH_SHARE: f64 = 0.3;
/// The share in one that does not.
const LONE_MORPH_SHARE: f64 = 0.95;
/// The share of the tolerance that the first plan aims at. The rest is for what happens between its
/// samples.
const AIM: f32 = 0.96;
/// Plans to try before a limb keeps its keys.
const ATTEMPTS: usize = 10;
/// Times multiplied by parts in one limb, above which it keeps its keys. Planning takes 16 bytes
/// for each.
const LARGEST_PLAN: usize = 24_000_000;

/// All that decides how one clip is reduced.
pub(super) struct Request<'a> {
    pub(super) reach: &'a Reach<'a>,
    /// After the steps that lose nothing.
    pub(super) clip: &'a Clip,
    /// The tracks of the clips that may play along.
    pub(super) foreign_tracks: Vec<&'a Track>,
    /// Metres that the vertices of each node may stray.
    pub(super) rooms: &'a [f64],
    /// Whether a track may go, if the rest pose is close enough.
    pub(super) is_dispensable: &'a (dyn Fn(&Track) -> bool + Sync),
    pub(super) largest_turn: f64,
    pub(super) storage: Storage,
    pub(super) width: Width,
}

/// What the limbs of one clip have in common.
pub(super) struct ClipJob<'a> {
    pub(super) source: &'a Curves<'a>,
    pub(super) largest_turn: f64,
    pub(super) storage: Storage,
    pub(super) width: Width,
    request: &'a Request<'a>,
    anchors: Anchors,
}

/// How far the weights of one mesh make its vertices stray, in metres.
struct MorphError<'a> {
    morphing: &'a Morphing,
    distance: f64,
}

impl<'a> Request<'a> {
    pub(super) fn reduce(&self) -> (Clip, Deviation) {
        let (reach, scene, own) = (self.reach, self.reach.scene, &self.clip.tracks);
        let extents = Extents::of(reach, own.iter().chain(self.foreign_tracks.iter().copied()));
        let company = (!self.foreign_tracks.is_empty())
            .then(|| Company::new(reach, own, &self.foreign_tracks));
        let stand_ins = self.stand_ins(&extents);
        let source = Curves::of(scene, own.iter().chain(&stand_ins));

        let mut allowed = self.rooms.to_vec();
        for (allowed, node) in allowed.iter_mut().zip(&scene.nodes) {
            *allowed *= if node.protected { PROTECTED_SHARE } else { 1.0 };
        }
        let (mut changes, morph_errors) =
            self.thin_weights(&source, &extents, company.as_ref(), &allowed);
        // In company the weights have a share of their own. Alone they take what they need first.
        let taken = by_tree(reach, morph_errors.iter().filter(|_| company.is_none()));
        for (allowed, root) in allowed.iter_mut().zip(&reach.roots) {
            *allowed -= taken[root.0];
        }
        let anatomy = Anatomy {
            reach,
            extents: &extents,
            company: company.as_ref(),
            is_posed: scene.node_ids().map(|id| source.poses(id)).collect(),
            balls: reach.grown_balls(&extents, self.rooms),
            allowed,
        };
        let limbs = anatomy.limbs();

        let job = ClipJob {
            source: &source,
            largest_turn: self.largest_turn,
            storage: self.storage,
            width: self.width,
            request: self,
            anchors: Anchors::of(reach, own),
        };
        let (limb_changes, deviations): (Vec<_>, Vec<_>) =
            limbs.par_iter().map(|limb| job.reduce(limb)).unzip();
        changes.extend(limb_changes.into_iter().flatten());
        let mut tracks: Vec<Option<Track>> = own.iter().cloned().map(Some).collect();
        for change in changes {
            if let Some(track) = tracks.get_mut(source.index(change.track)) {
                *track = change.result;
            }
        }
        let reduced = Clip { tracks: tracks.into_iter().flatten().collect(), ..self.clip.clone() };
        (reduced, total(reach, deviations, &morph_errors, &taken))
    }

    /// A still track at the largest scale, for each node that this clip poses and another scales.
    fn stand_ins(&self, extents: &Extents<'_>) -> Vec<Track> {
        let scales = self.foreign_tracks.iter().filter(|track| track.property == Property::Scale);
        let mut nodes: Vec<NodeId> = scales.map(|track| track.node).collect();
        nodes.sort();
        nodes.dedup();
        let is_posed = |node: &NodeId| {
            super::POSE.iter().any(|&property| self.clip.track(*node, property).is_some())
        };
        let stand_in = |node: NodeId| {
            let scale = vec![(extents.scale(node) as f32).next_up(); 3];
            Track::new(node, Property::Scale, Interpolation::Linear, vec![0.0], scale)
        };
        nodes.into_iter().filter(is_posed).map(stand_in).collect()
    }

    fn thin_weights<'c>(
        &self,
        source: &Curves<'c>,
        extents: &Extents<'_>,
        company: Option<&Company>,
        allowed: &[f64],
    ) -> (Vec<Change<'c>>, Vec<MorphError<'a>>) {
        let reach = self.reach;
        let driven = |it: &'a Morphing| Some((it, source.track(it.node, Property::Weights)?));
        let driven: Vec<_> = reach.morphing.iter().filter_map(driven).collect();
        if driven.is_empty() {
            return Default::default();
        }
        let magnifications = extents.magnifications();
        let mut strictest = vec![f64::INFINITY; allowed.len()];
        for (&allowed, root) in allowed.iter().zip(&reach.roots) {
            strictest[root.0] = strictest[root.0].min(allowed);
        }
        let poses = reach.scene.node_ids().any(|id| source.poses(id));
        // What the weights may take of the tolerance, and what their error counts for in the
        // report.
        let terms = |morphing: &Morphing| match company {
            Some(company) => {
                let channels = morphing.carriers.iter().map(|it| company.channels_above(it.node));
                let channels = channels.fold(1.0, f64::max);
                (LONE_MORPH_SHARE / channels, channels)
            }
            None => (if poses { MORPH_SHARE } else { LONE_MORPH_SHARE }, 1.0),
        };

        let thin = |&(morphing, track): &(&Morphing, &'c Track)| {
            let trees = morphing.carriers.iter().map(|it| strictest[reach.roots[it.node.0].0]);
            let metres = terms(morphing).0 * trees.fold(f64::INFINITY, f64::min);
            let thinned = morphing.thin(track, metres / morphing.magnification(&magnifications));
            let is_worth_it = thinned.times.len() <= self.storage.most_keys_worth_thinning(track);
            is_worth_it.then_some(Change { track, result: Some(thinned), is_rounded: false })
        };
        let changes: Vec<Change<'c>> = driven.iter().filter_map(thin).collect();
        let result = source.changed(&changes);
        let mut errors = morph_errors(reach, [source, &result], &magnifications);
        errors.iter_mut().for_each(|error| error.distance *= terms(error.morphing).1);
        (changes, errors)
    }
}

impl<'a> ClipJob<'a> {
    /// Whether a track may go, if the rest pose is close enough.
    pub(super) fn may_drop(&self, track: &Track) -> bool {
        self.source.scene[track.node].matrix.is_none()
            && !self.anchors.holds(track)
            && (self.request.is_dispensable)(track)
    }

    /// Whether a track may get values that it did not have. The clips that play along count on no
    /// scale growing beyond the source's.
    pub(super) fn may_alter(&self, track: &Track) -> bool {
        track.property != Property::Scale || self.request.foreign_tracks.is_empty()
    }

    fn reduce(&self, limb: &Limb) -> (Vec<Change<'a>>, Deviation) {
        let grid = Grid::of(limb, &[self.source], self.request.clip.duration);
        let fits_in_memory = limb.parts.len().saturating_mul(grid.times.len()) <= LARGEST_PLAN;
        let found = fits_in_memory.then(|| self.search(limb, &grid)).flatten();
        let (changes, errors) =
            found.unwrap_or_else(|| (Vec::new(), self.errors(limb, &[], &grid)));
        (changes, errors.deviation(&grid, self.source.scene))
    }

    /// Plans until the bound holds, each time with less room where it did not.
    fn search(&self, limb: &Limb, grid: &Grid) -> Option<(Vec<Change<'a>>, Errors)> {
        let planner = Planner::new(limb, self, grid);
        let for_thinning = self.storage.share_for_thinning(planner.rounding_load());
        let mut room = vec![AIM; grid.times.len()];
        for attempt in 0..ATTEMPTS {
            let thinned = planner.plan(room.iter().map(|room| room * for_thinning));
            let changes = rounding::round(limb, self, grid, &room, thinned);
            let errors = self.errors(limb, &changes, grid);
            if errors.loads().all(|load| load <= 1.0) {
                return Some((changes, errors));
            }
            // A new plan has other keys and so other peaks. Each is more careful everywhere, so
            // that this ends.
            let caution = 1.0 - 0.01 * (1 + attempt * attempt / 2) as f32;
            room.iter_mut().for_each(|room| *room *= caution);
            for (stretch, load) in errors.loads().enumerate().filter(|(_, load)| *load > 1.0) {
                room[stretch..][..2].iter_mut().for_each(|room| *room *= AIM / load as f32);
            }
        }
        None
    }

    fn errors(&self, limb: &Limb, changes: &[Change<'_>], grid: &Grid) -> Errors {
        let result = self.source.changed(changes);
        let errors = bound::errors(limb, [self.source, &result], grid, self.width);
        if !changes.iter().any(|change| change.is_rounded) {
            return errors;
        }
        let result = result.unnormalized(changes);
        errors.max(bound::errors(limb, [self.source, &result], grid, self.width))
    }
}

/// How far `result` strays from `clip`, each playing alone.
pub(super) fn deviation(reach: &Reach<'_>, clip: &Clip, result: &Clip, width: Width) -> Deviation {
    let scene = reach.scene;
    let extents = Extents::of(reach, clip.tracks.iter().chain(&result.tracks));
    let [source, result] = [clip, result].map(|clip| Curves::of(scene, &clip.tracks));
    let versions = [&source, &result];
    let anatomy = Anatomy {
        reach,
        extents: &extents,
        company: None,
        is_posed: scene.node_ids().map(|id| source.poses(id) || result.poses(id)).collect(),
        balls: reach.grown_balls(&extents, &vec![0.0; scene.nodes.len()]),
        allowed: vec![1.0; scene.nodes.len()],
    };
    let of_limb = |limb: &Limb| {
        let grid = Grid::of(limb, &versions, clip.duration);
        bound::errors(limb, versions, &grid, width).deviation(&grid, scene)
    };
    let deviations = anatomy.limbs().par_iter().map(of_limb).collect();
    let morph_errors = morph_errors(reach, versions, &extents.magnifications());
    total(reach, deviations, &morph_errors, &by_tree(reach, morph_errors.iter()))
}

fn morph_errors<'a>(
    reach: &'a Reach<'a>,
    versions: [&Curves<'_>; 2],
    magnifications: &[f64],
) -> Vec<MorphError<'a>> {
    let error = |morphing: &'a Morphing| {
        let local = Some(morphing.error(versions)).filter(|&local| local > 0.0)?;
        Some(MorphError { morphing, distance: local * morphing.magnification(magnifications) })
    };
    reach.morphing.iter().filter_map(error).collect()
}

/// By root, the worst of the meshes that its tree has a say in.
fn by_tree<'a>(reach: &Reach<'_>, errors: impl Iterator<Item = &'a MorphError<'a>>) -> Vec<f64> {
    let mut worst = vec![0.0_f64; reach.roots.len()];
    for error in errors {
        for carrier in &error.morphing.carriers {
            let root = reach.roots[carrier.node.0];
            worst[root.0] = worst[root.0].max(error.distance);
        }
    }
    worst
}

/// The worst of the limbs and the morphing meshes. `added` is what morph weights add to the limbs
/// of each tree.
fn total(
    reach: &Reach<'_>,
    mut limbs: Vec<Deviation>,
    morph_errors: &[MorphError<'_>],
    added: &[f64],
) -> Deviation {
    for limb in &mut limbs {
        for (node, part) in &mut limb.parts {
            let added = added[reach.roots[node.0].0];
            part.distance += added;
            limb.distance += added;
            limb.curve.iter_mut().for_each(|point| *point += added as f32);
        }
    }
    let of_mesh = |&MorphError { morphing, distance }: &MorphError<'_>| {
        let name = reach.scene.label(morphing.node);
        Deviation {
            distance,
            part: name.clone(),
            curve: vec![distance as f32; CURVE_POINTS],
            parts: [(morphing.node, PartError { name, distance, time: 0.0 })].into(),
            ..Deviation::default()
        }
    };
    let nothing = Deviation { curve: vec![0.0; CURVE_POINTS], ..Deviation::default() };
    limbs.into_iter().chain(morph_errors.iter().map(of_mesh)).fold(nothing, Deviation::max)
}
