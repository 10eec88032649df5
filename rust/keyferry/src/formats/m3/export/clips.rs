//! Clips as sequences. The file is written and read back until every clip in it is within the
//! tolerance.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::keys::ClipKeys;
use super::milliseconds::{Grid, Resampler};
use super::outline::Outline;
use super::replay::Replay;
use super::within_limit;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::allowance::Allowance;
use crate::format::{ClipReport, Context};
use crate::formats::m3::binary::{self, Container};
use crate::formats::m3::codes::BETWEEN_MILLISECONDS;
use crate::formats::m3::model::{Channel, Model, Sequence, slot_of};
use crate::formats::m3::playback;
use crate::limits;
use crate::reduce::Reducer;
use crate::scene::{Clip, Interpolation, Property, Scene, Track};

pub(super) struct ClipWriter<'a> {
    /// As the user gave it, for the report.
    pub(super) source: &'a Scene,
    pub(super) scene: &'a Scene,
    /// The bone of each node.
    pub(super) bones: &'a [Option<usize>],
    pub(super) container: Container<'a>,
    pub(super) cx: &'a Context<'a>,
}

/// A finished file, as yet without its mark.
pub(super) struct Encoded {
    pub(super) bytes: Vec<u8>,
    /// The scene's clips as they read back.
    pub(super) clips: Vec<Sequence>,
    pub(super) reports: Vec<ClipReport>,
}

impl<'a> ClipWriter<'a> {
    /// Writes `model` with one clip for each outline. The clips that it comes with are those of an
    /// existing container. `replay` is given the model as it reads back.
    pub(super) fn run(
        &self,
        mut model: Model,
        outlines: Vec<Outline>,
        replay: impl Fn(&Model) -> Replay,
        log: &mut Diagnostics,
    ) -> Result<Encoded, Refused> {
        self.check_limits(&model, &outlines, log)?;
        self.choose_interpolation(&mut model, &outlines);
        let places = self.places(model.sequences.len());
        model.sequences = outlines.iter().map(|outline| outline.sequence.clone()).collect();
        let allowances = Allowance::for_each(self.scene, &self.scene.clips, self.cx);
        let mut clips: Vec<ClipKeys<'_>> = (self.scene.clips.iter().zip(outlines).zip(allowances))
            .map(|((clip, outline), allowance)| ClipKeys::new(clip, outline, allowance))
            .collect();
        let reducer = Reducer::new(self.scene);
        let mut paired = None;
        loop {
            self.cx.checkpoint(log)?;
            let Model { sequences, bones, .. } = &mut model;
            let channel_of = |track: &Track| -> Option<Channel> {
                Some(bones[self.bones[track.node.0]?].channels[slot_of(track.property)?])
            };
            (clips.par_iter().zip(sequences).filter(|(clip, _)| clip.pending)).for_each(
                |(clip, sequence)| *sequence = clip.sequence(self.scene, &reducer, &channel_of),
            );
            limits::BAKED_KEYS.check(model.tracks().map(|keys| keys.times.len()).sum(), log)?;

            let bytes = binary::write(&model, self.container, log)?;
            let mut written = binary::read_again(&model.file, &bytes, log)?;
            let all = std::mem::take(&mut written.sequences);
            let sequences: Vec<Sequence> = places.iter().map(|&place| all[place].clone()).collect();
            let (played, channels) =
                (playback::skeleton(&written), playback::Channels::new(&written, &written));
            let replay = &*paired.get_or_insert_with(|| replay(&written));
            clips.par_iter_mut().zip(&sequences).for_each(|(clip, sequence)| {
                let result = channels.clip(&clip.own_part(sequence));
                clip.review(result, |allowance, source, result| {
                    replay.deviation(allowance, self.scene, source, &played, result)
                });
            });
            if !clips.iter().any(|clip| clip.pending) {
                let reports = self.reports(&clips, &reducer, log)?;
                return Ok(Encoded { bytes, clips: sequences, reports });
            }
        }
    }

    /// Where each clip will be among those of the file, which has `existing` ones.
    fn places(&self, existing: usize) -> Vec<usize> {
        let mut next = existing..;
        match self.container {
            Container::Existing { places, .. } => {
                places.iter().filter_map(|it| it.or_else(|| next.next())).collect()
            }
            Container::New | Container::CopyOf(_) => (0..self.scene.clips.len()).collect(),
        }
    }

    fn check_limits(
        &self,
        model: &Model,
        outlines: &[Outline],
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        for clip in &self.scene.clips {
            let length = Resampler::new(clip.duration, Grid::Leaning).length as usize;
            within_limit(
                &format!("milliseconds in {:?}", clip.name),
                length,
                i32::MAX as usize,
                log,
            )?;
        }
        let sequences =
            model.sequences.iter().chain(outlines.iter().map(|outline| &outline.sequence));
        within_limit(
            "track sets",
            sequences.map(|clip| clip.sets.len()).sum(),
            u16::MAX.into(),
            log,
        )
    }

    /// A channel has one interpolation for all clips. It is stepped only if none of them needs
    /// more, and stays as it is if a track that is not ours depends on that.
    fn choose_interpolation(&self, model: &mut Model, outlines: &[Outline]) {
        let replaced: HashSet<usize> = self.places(model.sequences.len()).into_iter().collect();
        let staying =
            model.sequences.iter().enumerate().filter(|(place, _)| !replaced.contains(place));
        let others =
            staying.map(|(_, clip)| clip).chain(outlines.iter().map(|outline| &outline.sequence));
        let settled: HashSet<u32> = others
            .flat_map(Sequence::tracks)
            .filter(|keys| !keys.is_constant())
            .map(|keys| keys.id)
            .collect();

        let mut stepped: HashMap<(usize, usize), bool> = HashMap::new();
        for track in self.scene.clips.iter().flat_map(|clip| &clip.tracks) {
            let steps = track.interpolation == Interpolation::Step;
            if let Some(place) = self.bones[track.node.0].zip(slot_of(track.property))
                && (steps || !track.is_constant())
            {
                *stepped.entry(place).or_insert(true) &= steps;
            }
        }
        for ((bone, slot), stepped) in stepped {
            let channel = &mut model.bones[bone].channels[slot];
            if !settled.contains(&channel.id) || slot_of(Property::Visibility) == Some(slot) {
                channel.stepped = stepped;
            }
        }
    }

    fn reports(
        &self,
        clips: &[ClipKeys<'_>],
        reducer: &Reducer<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let mut reports = Vec::new();
        for (clip, source) in clips.iter().zip(&self.source.clips) {
            let (result, deviation) =
                clip.measured.as_ref().expect("every round measures every clip");
            let remedy = |miss: Diagnostic| {
                let of_clock = reducer.deviation(clip.clip, &clip.on_the_clock()).distance;
                self.explained(miss, result, of_clock > deviation.distance / 2.0)
            };
            // The root's track only stands in for the clip's length.
            let bone_tracks =
                result.tracks.iter().filter(|track| self.bones.contains(&Some(track.node.0)));
            let keys_out = bone_tracks.map(|track| track.times.len()).sum();
            let report = clip.allowance.report(deviation, keys_out, remedy, log);
            reports.push(report.map(|report| ClipReport { keys_in: source.key_count(), ..report }));
        }
        reports.into_iter().collect()
    }

    /// Says why a clip strays.
    fn explained(&self, mut miss: Diagnostic, result: &Clip, blames_clock: bool) -> Diagnostic {
        if blames_clock {
            if miss.severity == Severity::Warning {
                miss.code = BETWEEN_MILLISECONDS.name.into_owned();
            }
            return miss.help("soften the move: M3 has keys only at whole milliseconds");
        }
        let steps = result.tracks.iter().any(|it| {
            it.interpolation == Interpolation::Step
                && it.property != Property::Visibility
                && !it.is_constant()
        });
        miss.help(match self.container {
            Container::Existing { .. } if steps => {
                "slow the move down: the model's other clips make these bones move in steps"
            }
            _ if self.is_whole_model() => {
                "bend the skin less: M3 has only 255 steps of weight, on 4 bones"
            }
            _ => "move and weight only the bones that the model has",
        })
    }

    fn is_whole_model(&self) -> bool {
        matches!(self.container, Container::New) && !crate::formats::m3::is_m3a(self.cx.path)
    }
}
