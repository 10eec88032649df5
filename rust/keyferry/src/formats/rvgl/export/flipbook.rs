//! Deforming meshes as a series of still ones, switched by `Visible`, the way artists fake a flag.

use super::request::Request;
use super::skeleton::{Member, into_models};
use crate::formats::rvgl::binary::mesh;
use crate::rig::{Cut, Rig};
use crate::scene::{NodeId, Player};
use crate::schedule::inner_times;

const DEFAULT_RATE: u8 = 12;
/// Unless a rate is asked for, one clip leaves at least half of a track's models to others.
const DEFAULT_MOST_PAGES: usize = 32;

pub(super) struct Flipbook {
    cuts: Vec<Cut>,
    /// The deepest node that all of it moves with. The pages ride on it, so that only the
    /// deformation is stepped.
    pub(super) carrier: Option<NodeId>,
    /// When one page gives way to the next, in seconds.
    pub(super) turns: Vec<f64>,
}

impl Flipbook {
    /// Plans one book for all of `nodes`, of at most `free_models` models. Each of the clip's
    /// `jumps` may cost a page.
    pub(super) fn plan(
        request: &Request<'_>,
        nodes: &[NodeId],
        free_models: usize,
        jumps: usize,
    ) -> Self {
        let (scene, clip) = (request.scene, request.clip);
        let cut = |by_joint: bool| {
            nodes.iter().flat_map(move |&node| Cut::all(scene, clip, node, by_joint, mesh::LARGEST))
        };
        let shared = |a: Option<NodeId>, b: Option<NodeId>| {
            scene
                .lineage(a?)
                .find(|&node| b.is_some_and(|b| scene.lineage(b).any(|other| other == node)))
        };
        let carrier = cut(true).map(|cut| Some(cut.anchor)).reduce(shared).flatten();

        let (cuts, start): (Vec<Cut>, _) =
            (cut(false).collect(), Player::new(scene, Some(clip)).at(0.0));
        let models_a_page = into_models(
            request,
            cuts.iter().map(|cut| cut.bake(scene, &start, &glam::DAffine3::IDENTITY)).collect(),
        )
        .len();
        let wanted = (clip.duration * f64::from(request.look.flipbook_rate.unwrap_or(DEFAULT_RATE)))
            .ceil() as usize;
        let most =
            if request.look.flipbook_rate.is_some() { usize::MAX } else { DEFAULT_MOST_PAGES };
        let pages =
            wanted.min(most).min((free_models / models_a_page.max(1)).saturating_sub(jumps)).max(1);
        Self { cuts, carrier, turns: inner_times(0.0, clip.duration, pages).collect() }
    }

    /// A bone for each page. `rig` must have the carrier as a part and the turns as knots.
    pub(super) fn pages(&self, request: &Request<'_>, rig: &Rig) -> Vec<Member> {
        let (player, last) =
            (Player::new(request.scene, Some(request.clip)), rig.samples.len() - 1);
        let carrier = self.carrier.and_then(|node| rig.part_of(node)).unwrap_or(0);
        let world = &rig.parts[carrier].world;
        let sample_at =
            |time: f64| rig.samples.partition_point(|sample| sample.time < time - 1e-4).min(last);
        let mut edges: Vec<usize> = [0]
            .into_iter()
            .chain(self.turns.iter().map(|&turn| sample_at(turn)))
            .chain([last])
            .collect();
        // A page shows or hides as a whole, so it ends where one of its meshes does either.
        let shown = |k: usize| {
            let pose = rig.source_pose(&player, k);
            self.cuts.iter().map(|cut| pose.visible[cut.node.0]).collect()
        };
        let shown: Vec<Vec<bool>> = (0..last).map(shown).collect();
        edges.extend((1..last).filter(|&k| shown[k] != shown[k - 1]));
        edges.sort_unstable();
        edges.dedup();

        let mut members = Vec::new();
        for (from, to) in edges.iter().zip(&edges[1..]).map(|(&from, &to)| (from, to)) {
            let window = rig.samples[from].time..rig.samples[to].time;
            // The middle of its time halves the error.
            let middle = sample_at(f64::midpoint(window.start, window.end)).clamp(from, to - 1);
            let (pose, carrier_from_world) =
                (rig.source_pose(&player, middle), world[middle].inverse().to_affine());
            let freeze = |cut: &Cut| {
                pose.visible[cut.node.0]
                    .then(|| cut.bake(request.scene, &pose, &carrier_from_world))
            };
            for pieces in into_models(request, self.cuts.iter().filter_map(freeze).collect()) {
                let visible = (0..=last).map(|k| (from..to).contains(&k.min(last - 1))).collect();
                members.push(Member {
                    window: Some(window.clone()),
                    ..Member::fixed_to(carrier, world, visible, pieces)
                });
            }
        }
        members
    }
}
