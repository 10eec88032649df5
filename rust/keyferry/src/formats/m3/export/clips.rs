//! Clips as sequences. The file is written and read back until every clip in it is within the
//! tolerance.

use std::collections::HashMap;

use rayon::prelude::*;

use super::bounds::Extent;
use super::keys::ClipKeys;
use super::milliseconds::{Grid, Resampler};
use super::replay::Replay;
use super::within_limit;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::allowance::Allowance;
use crate::format::{ClipReport, Context};
use crate::formats::m3::codes::BETWEEN_MILLISECONDS;
use crate::formats::m3::model::{CHANNELS, Model, Sequence, slot_of};
use crate::formats::m3::{binary, import};
use crate::limits;
use crate::reduce::Reducer;
use crate::scene::{Clip, Interpolation, Property, Scene, Track};

pub(super) struct ClipWriter<'a> {
    /// As the user gave it, for the report.
    pub(super) source: &'a Scene,
    pub(super) scene: &'a Scene,
    /// The bone of each node.
    pub(super) bones: &'a [Option<usize>],
    pub(super) has_base: bool,
    pub(super) cx: &'a Context<'a>,
}

impl<'a> ClipWriter<'a> {
    /// Adds the clips to `model`, and writes it. `replay` is given the model as it reads back.
    pub(super) fn run(
        &self,
        mut model: Model,
        replay: impl Fn(&Model) -> Replay,
        log: &mut Diagnostics,
    ) -> Result<(Vec<u8>, Vec<ClipReport>), Refused> {
        let mut takes = self.begin(&mut model, log)?;
        let reducer = Reducer::new(self.scene);
        let mut paired = None;
        loop {
            self.cx.checkpoint(log)?;
            let Model { sequences, bones, .. } = &mut model;
            let channel_of = |track: &Track| {
                Some(bones[self.bones[track.node.0]?].channels[slot_of(track.property)?])
            };
            (takes.par_iter().zip(sequences).filter(|(take, _)| take.pending)).for_each(
                |(take, sequence)| take.fill(sequence, self.scene, &reducer, &channel_of),
            );
            limits::BAKED_KEYS.check(model.sequences.iter().map(key_count).sum(), log)?;

            let bytes = binary::write(&model);
            let written = binary::read(&model.file, &bytes, log)?;
            let played = import::replay(&written, log)?;
            let replay = &*paired.get_or_insert_with(|| replay(&written));
            let measure = |allowance: &Allowance, source: &Clip, result: &Clip| {
                replay.deviation(allowance, self.scene, source, &played, result)
            };
            takes
                .par_iter_mut()
                .zip(&played.clips)
                .for_each(|(take, clip)| take.review(clip, measure));
            if !takes.iter().any(|take| take.pending) {
                let clips = self.reports(&takes, &written, &reducer, log)?;
                return Ok((bytes, clips));
            }
        }
    }

    /// Gives the model everything about its clips but their keys.
    fn begin(
        &self,
        model: &mut Model,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipKeys<'a>>, Refused> {
        let extent = Extent::of(self.scene);
        model.bounds = extent.around(self.scene, None);
        let mut takes = Vec::new();
        let allowances = Allowance::for_each(self.scene, &self.scene.clips, self.cx);
        for (clip, allowance) in self.scene.clips.iter().zip(allowances) {
            let length = Resampler::new(clip.duration, Grid::Leaning).length as usize;
            within_limit(
                &format!("milliseconds in {:?}", clip.name),
                length,
                i32::MAX as usize,
                log,
            )?;
            let (take, sequence) = ClipKeys::new(self.scene, clip, allowance, log);
            model
                .sequences
                .push(Sequence { bounds: extent.around(self.scene, Some(clip)), ..sequence });
            takes.push(take);
        }
        within_limit(
            "track sets",
            model.sequences.iter().map(|clip| clip.sets.len()).sum(),
            u16::MAX.into(),
            log,
        )?;
        self.choose_interpolation(model);
        Ok(takes)
    }

    /// A channel has one interpolation for all clips. It is stepped only if none of them needs
    /// more.
    fn choose_interpolation(&self, model: &mut Model) {
        let mut steps: HashMap<(usize, usize), (bool, bool)> = HashMap::new();
        for track in self.scene.clips.iter().flat_map(|clip| &clip.tracks) {
            if let Some(place) = self.bones[track.node.0].zip(slot_of(track.property)) {
                let (some_step, some_glide) = steps.entry(place).or_default();
                *some_step |= track.interpolation == Interpolation::Step;
                *some_glide |= track.interpolation != Interpolation::Step && !track.is_constant();
            }
        }
        for (index, bone) in model.bones.iter_mut().enumerate() {
            for (slot, channel) in bone.channels.iter_mut().enumerate() {
                channel.stepped = CHANNELS[slot] == Property::Visibility
                    || steps.get(&(index, slot)) == Some(&(true, false));
            }
        }
    }

    fn reports(
        &self,
        takes: &[ClipKeys<'_>],
        written: &Model,
        reducer: &Reducer<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let mut reports = Vec::new();
        for ((take, sequence), source) in
            takes.iter().zip(&written.sequences).zip(&self.source.clips)
        {
            let (_, deviation) = take.measured.as_ref().expect("every round measures every clip");
            let remedy = |miss: Diagnostic| {
                let of_clock = reducer.deviation(take.clip, &take.on_the_clock()).distance;
                self.explained(miss, of_clock > deviation.distance / 2.0)
            };
            let report = take.allowance.report(deviation, key_count(sequence), remedy, log);
            reports.push(report.map(|report| ClipReport { keys_in: source.key_count(), ..report }));
        }
        reports.into_iter().collect()
    }

    /// Says why a clip strays.
    fn explained(&self, mut miss: Diagnostic, blames_clock: bool) -> Diagnostic {
        if !blames_clock && self.has_base {
            return miss.help("give each bone the parent that it has in the base model");
        }
        if !blames_clock {
            return miss.help("bend the skin less: M3 has only 255 steps of weight, on 4 bones");
        }
        if miss.severity == Severity::Warning {
            miss.code = BETWEEN_MILLISECONDS.name.into_owned();
        }
        miss.help("soften the move: M3 has keys only at whole milliseconds")
    }
}

fn key_count(sequence: &Sequence) -> usize {
    sequence.sets.iter().flat_map(|set| &set.tracks).map(|keys| keys.times.len()).sum()
}
