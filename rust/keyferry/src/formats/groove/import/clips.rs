//! Bakes the timed grooves into one clip, and each slot into another.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};

use super::{Grooved, segments};
use crate::bake::Formula;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::for_reading;
use crate::format::Context;
use crate::formats::groove::bound::TICK_LEAD;
use crate::formats::groove::codes::SEAM;
use crate::formats::groove::definition::Action;
use crate::formats::groove::options::ReadOptions;
use crate::formats::groove::playback::Moment;
use crate::formats::groove::syntax::{GrooveFile, Input};
use crate::formats::groove::timing::{Knots, Period, Sweep};
use crate::length::Length;
use crate::limits;
use crate::scene::body::Body;
use crate::scene::{Clip, Interpolation, NodeId, Player, Property, Scene, Track, Transform};
use crate::wording::decimal;

const TIMED_CLIP: &str = "Grooves";
/// In a whole track the tolerance exceeds many a part, so no part strays by more than this share of
/// its size.
const SHARE_OF_PART: f64 = 1e-3;

pub(super) fn bake(
    scene: &Scene,
    grooved: &[Grooved],
    file: &GrooveFile,
    options: &ReadOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<Clip>, Refused> {
    let size = scene.size([]);
    let radius = |node| {
        Body::of(scene, node)
            .points
            .into_iter()
            .map(|point| point.length())
            .fold(size.shell, f64::max)
    };
    let radii = scene.node_ids().map(radius).collect();
    let baker = ClipBaker { scene, radii, tolerance: for_reading(cx, size.diagonal) / 10.0, cx };
    let mut clips = Vec::from_iter(baker.timed(grooved, file, options, log)?);

    let mut sweeps = BTreeMap::new();
    for actor in grooved {
        let parameters = actor.nesting.mover.groove.parameters();
        sweeps.extend(
            parameters.iter().filter_map(Sweep::of).map(|sweep| (sweep.slot, (sweep, actor))),
        );
    }
    limits::CLIPS.check(sweeps.len(), log)?;
    for (sweep, actor) in sweeps.into_values() {
        let binding = file
            .header()
            .and_then(|header| header.input(sweep.slot))
            .map_or("input".to_owned(), Input::words);
        let poses = |actor: &Grooved, time| {
            actor.nesting.poses(Moment { inputs: &sweep.input(time), ..Moment::default() })
        };
        let clip = baker.clip(&[(actor, sweep.knots(log)?)], &poses, log)?;
        clips.push(Clip { name: sweep.clip_name(&binding), ..clip });
    }
    clips.retain(|clip| !clip.tracks.is_empty());
    Ok(clips)
}

struct ClipBaker<'a> {
    scene: &'a Scene,
    /// Of each node's own geometry, in metres.
    radii: Vec<f64>,
    tolerance: f64,
    cx: &'a Context<'a>,
}

/// The most that one node does in a clip.
#[derive(Clone, Copy, Default)]
struct Extremes {
    distance: f64,
    scale: f64,
}

impl Extremes {
    fn with(self, pose: &Transform) -> Self {
        Self {
            distance: self.distance.max(pose.translation.length()),
            scale: self.scale.max(pose.scale.abs().max_element()),
        }
    }
}

impl ClipBaker<'_> {
    fn timed(
        &self,
        grooved: &[Grooved],
        file: &GrooveFile,
        options: &ReadOptions,
        log: &mut Diagnostics,
    ) -> Result<Option<Clip>, Refused> {
        let parameters = |actor: &Grooved| {
            actor.nesting.mover.groove.parameters().iter().any(|it| it.drive.is_timed())
        };
        let timed: Vec<&Grooved> = grooved.iter().filter(|actor| parameters(actor)).collect();
        if timed.is_empty() {
            return Ok(None);
        }
        let waves = timed
            .iter()
            .flat_map(|actor| actor.nesting.mover.groove.parameters())
            .filter_map(|it| it.wave());
        let rates: Vec<f64> = waves.map(|(_, rate)| rate).collect();
        // A flash that is stuck has no rate, but holds a pose that the clip must show.
        let period = Period::of(if rates.is_empty() { &[1.0] } else { &rates }, options.max_length);
        let (clock, length) = (file.clock(), period.seconds);
        let (mut cast, mut count) = (Vec::new(), 0);
        for &actor in &timed {
            let knots = Knots::of(&actor.nesting.mover.groove, clock, length, log)?;
            count += knots.times.len();
            limits::BAKED_KEYS.check(count, log)?;
            cast.push((actor, knots));
        }
        let mut clip =
            self.clip(&cast, &|actor, time| actor.nesting.poses(Moment::at(clock + time)), log)?;
        clip.name = if let [(name, _)] = file.clips()[..] { name } else { TIMED_CLIP }.to_owned();
        for actor in timed {
            match options.exact {
                true => tick(&mut clip, actor, clock, log)?,
                false => clip.segments.extend(segments::of(actor, clock, length)),
            }
        }
        if !period.closes {
            self.report_seam(&clip, log);
        }
        Ok(Some(clip))
    }

    /// Bakes the nodes of `cast` so that their errors together stay within the tolerance.
    fn clip(
        &self,
        cast: &[(&Grooved, Knots)],
        poses: &dyn Fn(&Grooved, f64) -> Vec<Transform>,
        log: &mut Diagnostics,
    ) -> Result<Clip, Refused> {
        let scene = self.scene;
        let mut extremes: Vec<Extremes> =
            scene.nodes.iter().map(|node| Extremes::default().with(&node.rest)).collect();
        let mut moving = vec![false; scene.nodes.len()];
        for (actor, knots) in cast {
            let times =
                knots.times.iter().copied().chain(knots.jumps.iter().map(|jump| jump - 1e-6));
            for (node, pose) in times.flat_map(|time| actor.nodes.iter().zip(poses(actor, time))) {
                (extremes[node.0], moving[node.0]) = (extremes[node.0].with(&pose), true);
            }
        }
        // Parents precede their children, so walking backwards carries each node's reach upwards.
        let mut reach = self.radii.clone();
        for (node, parent) in
            scene.node_ids().rev().filter_map(|node| Some((node, scene[node].parent?)))
        {
            reach[parent.0] = reach[parent.0]
                .max(extremes[node.0].distance + extremes[node.0].scale * reach[node.0]);
        }
        let magnification = |node| {
            scene.lineage(node).skip(1).map(|above| extremes[above.0].scale).product::<f64>()
        };
        let depth = |node| scene.lineage(node).filter(|above| moving[above.0]).count();
        let deepest = cast
            .iter()
            .flat_map(|(actor, _)| actor.nodes.last())
            .map(|&node| depth(node))
            .max()
            .unwrap_or(1);

        let (mut tracks, mut errors, mut keys) = (Vec::new(), vec![0.0; scene.nodes.len()], 0);
        for (actor, knots) in cast {
            for (index, &node) in actor.nodes.iter().enumerate() {
                self.cx.checkpoint(log)?;
                let pose = &|time| poses(actor, time)[index];
                let (knots, jumps, reach) =
                    (knots.times.clone(), knots.jumps.clone(), reach[node.0]);
                let share = (self.tolerance / deepest as f64 / magnification(node))
                    .min(SHARE_OF_PART * reach);
                // Single precision cannot follow a motion more closely than this.
                let finest = 1e-6 * (extremes[node.0].distance + extremes[node.0].scale * reach);
                let baked = Formula {
                    node,
                    rest: scene[node].rest,
                    pose,
                    knots,
                    jumps,
                    ramps: Vec::new(),
                    reach,
                }
                .bake(share.max(finest), log)?;
                errors[node.0] = baked.error * magnification(node);
                keys += baked.tracks.iter().map(|track| track.times.len()).sum::<usize>();
                limits::BAKED_KEYS.check(keys, log)?;
                tracks.extend(baked.tracks);
            }
        }
        let error = |track: &Track| scene.lineage(track.node).map(|node| errors[node.0]).sum();
        Ok(Clip {
            bake_error: tracks.iter().map(error).fold(0.0, f64::max),
            ..Clip::new("", tracks)
        })
    }

    fn report_seam(&self, clip: &Clip, log: &mut Diagnostics) {
        let player = Player::new(self.scene, Some(clip));
        let (first, last) = (player.at(0.0), player.at(clip.duration));
        let jump = |node: usize| {
            let gap = |point| {
                first.world[node]
                    .transform_point3(point)
                    .distance(last.world[node].transform_point3(point))
            };
            let points = Body::of(self.scene, NodeId(node)).points;
            (points.into_iter().chain([DVec3::ZERO]).map(gap).fold(0.0, f64::max), node)
        };
        let Some((distance, node)) =
            (0..self.scene.nodes.len()).map(jump).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return;
        };
        let (name, length, jump) =
            (&self.scene.nodes[node].name, decimal(clip.duration, 3), Length::Metres(distance));
        let problem = SEAM.with(format!(
            "the grooves do not repeat within the {length} s of {:?}, so {name:?} jumps {jump} \
             when it loops",
            clip.name
        ));
        let problem = problem.object(name).clip(&clip.name).time(clip.duration).distance(distance);
        log.push(problem.advise("allow a longer clip", "max_length", "SECONDS"));
    }
}

/// Replaces a smooth turn by the game's: a step at each millisecond that brings another whole
/// degree.
fn tick(
    clip: &mut Clip,
    actor: &Grooved,
    clock: f64,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let Some(action @ Action::Turn { .. }) = actor.nesting.mover.groove.action() else {
        return Ok(());
    };
    let milliseconds = (clip.duration * 1000.0 + 1e-3) as usize;
    limits::BAKED_KEYS.check(milliseconds.max(clip.key_count()), log)?;
    let key = |millisecond: usize| {
        let time = millisecond as f64 / 1000.0;
        (
            time,
            action
                .deformation(
                    actor.nesting.mover.size,
                    Moment { exact: true, ..Moment::at(clock + time) },
                )
                .turn,
        )
    };
    let mut keys: Vec<(f64, DQuat)> = (0..=milliseconds).map(key).collect();
    keys.dedup_by_key(|key| key.1);
    let mut times: Vec<f32> =
        keys.iter().map(|key| ((key.0 - TICK_LEAD).max(0.0)) as f32).collect();
    times.push(clip.duration as f32);
    let values: Vec<f32> =
        keys.iter().chain(keys.last()).flat_map(|key| key.1.as_quat().to_array()).collect();
    let node = actor.nodes[0];
    clip.tracks.retain(|track| (track.node, track.property) != (node, Property::Rotation));
    clip.tracks.push(Track::new(node, Property::Rotation, Interpolation::Step, times, values));
    Ok(())
}
