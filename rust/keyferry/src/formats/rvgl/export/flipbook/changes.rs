//! How a flipbook's meshes and materials change over a clip, apart from their carrier's motion.

use std::collections::BTreeSet;

use glam::{DAffine3, DVec3};

use super::{SAME_TURN, materials_of};
use crate::formats::rvgl::export::request::Request;
use crate::rig::{Cut, Isometry};
use crate::scene::body::Bounds;
use crate::scene::{
    Interpolation, MaterialId, MaterialPose, MaterialProperty, MaterialTrack, NodeId, Player,
    Track, Transform, Wrap,
};

/// Below this, in seconds, a repeat is a flicker that no flipbook can show.
const SHORTEST_PERIOD: f64 = 0.1;
/// The most times at which a period is put to the test.
const MOST_PROBES: usize = 4000;
/// By how much colours and texture offsets may differ and still be the same.
const SAME_COLOR: f64 = 0.004;
const SAME_OFFSET: f64 = 0.002;
/// The share of the tolerance by which two frames may differ and still be one mesh.
const SAME_FRAME: f64 = 0.1;

pub(super) struct Changes<'a> {
    request: &'a Request<'a>,
    player: Player<'a>,
    carrier: Option<NodeId>,
    /// Boxes around the meshes, each with a node that moves it.
    boxes: Vec<(usize, [DVec3; 8])>,
    /// For each morphing node, how far each of its targets moves a vertex at most.
    morphs: Vec<(usize, Vec<f64>)>,
    materials: BTreeSet<MaterialId>,
    /// The tracks that take part, with those of materials as plain keys.
    tracks: Vec<Track>,
}

/// All that decides a frame's mesh, in numbers of which a difference of 1 is just tolerable.
struct State(Vec<f64>);

impl State {
    fn is_within(&self, share: f64, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| (a - b).abs() <= share)
    }
}

impl<'a> Changes<'a> {
    pub(super) fn new(request: &'a Request<'a>, cuts: &[Cut], carrier: Option<NodeId>) -> Self {
        let (scene, clip) = (request.scene, request.clip);
        let mut boxes = Vec::new();
        let mut morphs = Vec::new();
        for Cut { body, .. } in cuts {
            let corners = Bounds::of(body.points.iter().copied()).corners();
            let used: BTreeSet<usize> = body.influences.iter().flatten().map(|it| it.0).collect();
            let movers = used.iter().map(|&joint| body.joints[joint]);
            for (node, bind) in movers.chain(used.is_empty().then_some((body.anchor, body.bind))) {
                boxes.push((node, corners.map(|corner| bind.transform_point3(corner))));
            }
            let reach =
                |offsets: &Vec<DVec3>| offsets.iter().map(|it| it.length()).fold(0.0, f64::max);
            morphs.push((body.node, body.morphs.iter().map(reach).collect()));
        }
        let materials: BTreeSet<MaterialId> =
            cuts.iter().flat_map(|cut| materials_of(scene, cut.node)).collect();

        let shown =
            boxes.iter().map(|(node, _)| NodeId(*node)).chain(cuts.iter().map(|it| it.node));
        let nodes: BTreeSet<NodeId> = shown.flat_map(|node| scene.lineage(node)).collect();
        let of_nodes = clip.tracks.iter().filter(|track| nodes.contains(&track.node)).cloned();
        let of_materials =
            clip.material_tracks.iter().filter(|it| materials.contains(&it.material));
        let tracks = of_nodes.chain(of_materials.map(MaterialTrack::keys)).collect();
        let player = Player::new(scene, Some(clip)).only(&Vec::from_iter(nodes));
        Self { request, player, carrier, boxes, morphs, materials, tracks }
    }

    /// The shortest time after which everything looks the same again, all through the clip. That is
    /// the clip's length if nothing repeats.
    pub(super) fn period(&self) -> f64 {
        let duration = self.request.clip.duration;
        let mut keys: Vec<f64> =
            self.tracks.iter().flat_map(|it| it.times.iter()).map(|&it| it.into()).collect();
        keys.extend([0.0, duration]);
        keys.sort_by(f64::total_cmp);
        keys.dedup_by(|a, b| *a - *b < SAME_TURN);

        // The probes lie between keys, so that none falls on a jump and none misses a short event.
        let each = (MOST_PROBES / keys.len()).clamp(1, 37);
        let within = |span: &[f64]| {
            let [start, length] = [span[0], span[1] - span[0]];
            (0..each).map(move |i| start + length * (i as f64 + 0.382) / each as f64)
        };
        let probes: Vec<f64> =
            keys.windows(2).flat_map(within).filter(|&it| it < duration).collect();
        let states: Vec<State> = probes.iter().map(|&time| self.state(time)).collect();

        let even = (2..=MOST_PROBES).map(|count| duration / count as f64);
        let mut candidates: Vec<f64> = even.chain(keys).chain(self.scrolling_periods()).collect();
        candidates
            .retain(|&period| period >= SHORTEST_PERIOD && period <= duration / 2.0 + SAME_TURN);
        candidates.sort_by(f64::total_cmp);
        let repeats = |period: &f64| {
            // The far end comes first, where a period that is nearly right has drifted most.
            let mut probes = probes.iter().zip(&states).rev();
            probes.all(|(time, state)| {
                time < period || state.is_within(1.0, &self.state(time % period))
            })
        };
        candidates.into_iter().find(repeats).unwrap_or(duration.max(SAME_TURN))
    }

    /// The times within `0..end` at which something changes at once, in rising order.
    pub(super) fn jumps(&self, end: f64) -> Vec<f64> {
        let mut times = Vec::new();
        for track in &self.tracks {
            let spans = track.times.windows(2).map(|span| [span[0], span[1]].map(f64::from));
            let is_stepped = track.interpolation == Interpolation::Step;
            times.extend(
                spans.filter(|[a, b]| is_stepped || b - a < SAME_TURN).map(|[_, time]| time),
            );
        }
        times.retain(|&time| time > SAME_TURN && time < end - SAME_TURN);
        times.sort_by(f64::total_cmp);
        times.dedup_by(|a, b| *a - *b < SAME_TURN);
        times
    }

    /// For each time the number of its frame, counting those that look the same once.
    pub(super) fn frames_at(&self, times: impl Iterator<Item = f64>) -> Vec<usize> {
        let mut frames: Vec<State> = Vec::new();
        let number = |time: f64| {
            let state = self.state(time);
            frames.iter().position(|frame| frame.is_within(SAME_FRAME, &state)).unwrap_or_else(
                || {
                    frames.push(state);
                    frames.len() - 1
                },
            )
        };
        times.map(number).collect()
    }

    /// How long each texture would take to pass once or twice, at the speed that it starts with.
    fn scrolling_periods(&self) -> Vec<f64> {
        use MaterialProperty::{EmissionUvOffset, UvOffset};
        let mut periods = Vec::new();
        for track in &self.request.clip.material_tracks {
            if let (UvOffset | EmissionUvOffset, &[start, end, ..]) =
                (track.property, &track.times[..])
            {
                let [from, to] = [start, end].map(|time| track.at(time.into()));
                for axis in 0..2 {
                    let once = f64::from((end - start) / (to[axis] - from[axis]).abs());
                    periods.extend([once, 2.0 * once]);
                }
            }
        }
        periods
    }

    fn state(&self, time: f64) -> State {
        let tolerance = self.request.tolerance;
        let pose = self.player.at(time);
        let carrier_from_world = self.carrier.map_or(DAffine3::IDENTITY, |node| {
            Isometry::from(Transform::from_affine(&pose.world[node.0])).inverse().to_affine()
        });
        let mut numbers = Vec::new();
        for (node, corners) in &self.boxes {
            let matrix = carrier_from_world * pose.world[*node];
            numbers.extend(
                corners.iter().flat_map(|&it| (matrix.transform_point3(it) / tolerance).to_array()),
            );
        }
        for (node, reaches) in &self.morphs {
            let scale = pose.world[*node].matrix3.x_axis.length() / tolerance;
            numbers.extend(
                reaches.iter().zip(&pose.weights[*node]).map(|(reach, it)| reach * it * scale),
            );
        }
        for &id in &self.materials {
            numbers.extend(material_numbers(self.request, id, time));
        }
        State(numbers)
    }
}

/// Whether an export would show the same materials at two times. Without a flipbook it always does.
pub(in crate::formats::rvgl::export) fn materials_look_alike(
    request: &Request<'_>,
    times: [f64; 2],
) -> bool {
    let is_alike = |track: &MaterialTrack| {
        let [first, second] =
            times.map(|time| State(material_numbers(request, track.material, time)));
        first.is_within(1.0, &second)
    };
    !super::is_wanted(request) || request.clip.material_tracks.iter().all(is_alike)
}

/// A material's part of a [`State`].
fn material_numbers(request: &Request<'_>, id: MaterialId, time: f64) -> Vec<f64> {
    let material = &request.scene[id];
    let MaterialPose { color, emission, emission_strength, uv_offset, emission_uv_offset } =
        MaterialPose::at(material, id, request.clip, time);
    let colors = color.into_iter().chain(emission.map(|channel| channel * emission_strength));
    let offsets = [uv_offset, emission_uv_offset]
        .into_iter()
        .flat_map(|it| it.into_iter().zip(material.wrap));
    let places = offsets.flat_map(place_in_cycle).map(|place| place / SAME_OFFSET);
    colors.map(|channel| f64::from(channel) / SAME_COLOR).chain(places).collect()
}

/// A texture's offset as a point on a circle, so that a whole repeat later it is the same.
fn place_in_cycle((offset, wrap): (f32, Wrap)) -> [f64; 2] {
    let radius = match wrap {
        Wrap::Clamp => return [offset.into(), 0.0],
        Wrap::Repeat => 1.0 / std::f64::consts::TAU,
        Wrap::Mirror => 2.0 / std::f64::consts::TAU,
    };
    let (sine, cosine) = (f64::from(offset) / radius).sin_cos();
    [radius * sine, radius * cosine]
}
