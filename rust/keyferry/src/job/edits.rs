//! The two clip edits that need files: `add_clips` reads more, and `file_per_clip` writes more.

use std::collections::HashSet;
use std::path::Path;

use super::destination::collision;
use super::disk::real_path;
use super::inputs::{Origin, Search, SingleInput};
use super::load::{Purpose, Reading};
use super::registry::{Entry, option_names};
use super::{FileReport, Input, Job, NO_INPUT, Settings};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::edit::{self, EditOptions};
use crate::files;
use crate::format::{Context, Written};
use crate::names::UniqueNames;
use crate::scene::{Clip, Property, Scene, Track};

/// The most characters of a clip's name that go into a file's.
const LONGEST_NAME: usize = 100;

impl Reading<'_> {
    /// The files that the option `add_clips` stands for now.
    pub(super) fn files_of_clips(&self, log: &mut Diagnostics) -> Result<Vec<String>, Refused> {
        let options: EditOptions = self.job.settings.options.parse(log)?;
        let mut paths = Vec::new();
        for typed in options.add_clips.iter().filter(|typed| !typed.is_empty()) {
            let found = match self.input.origin {
                Origin::Memory { files, .. } => self.matches_in_memory(typed, files),
                _ => self.matches_on_disk(typed),
            };
            if found.is_empty() {
                let problem =
                    NO_INPUT.with(format!("the option add_clips: no model matches {typed}"));
                return Err(log.refuse(problem));
            }
            paths.extend(found);
        }
        let mut listed = HashSet::new();
        paths.retain(|path| listed.insert(path.clone()));
        Ok(paths)
    }

    /// A wildcard or a folder leaves out the input, the output, and whatever is no model.
    fn matches_on_disk(&self, typed: &str) -> Vec<String> {
        let path = Path::new(typed);
        let found = self.job.find_inputs(&[Input::Path(path)], Search::default());
        let Some(found) = found.ok().filter(|found| found.is_batch) else {
            return vec![typed.to_owned()];
        };
        let own = [self.input.file(), self.output.as_deref()];
        let own: Vec<_> = own.into_iter().flatten().flat_map(real_path).collect();
        let files = found.list.iter().filter_map(SingleInput::file);
        let others = files.filter(|file| !real_path(file).is_ok_and(|real| own.contains(&real)));
        let paths = others.map(|file| file.to_string_lossy().into_owned());
        paths.filter(|path| self.is_model(path)).collect()
    }

    fn matches_in_memory(&self, typed: &str, files: &dyn files::Resolver) -> Vec<String> {
        let (folder, name) = (files::folder_of(typed), files::name_of(typed));
        if !name.contains(['*', '?']) {
            return vec![typed.to_owned()];
        }
        let pattern = edit::wildcard(&name.to_lowercase());
        let mut names = files.list(folder);
        names.sort();
        names.retain(|name| pattern.matches(&name.to_lowercase()) && self.is_model(name));
        let paths = names.iter().filter_map(|name| files::join(folder, name));
        paths.filter(|path| *path != self.input.label).collect()
    }

    fn is_model(&self, path: &str) -> bool {
        self.job.registry.entries().iter().any(|entry| entry.owns(files::name_of(path)))
    }

    /// Reads the files of the option `add_clips`, and adds their clips to `scene`.
    pub(super) fn add_clips(
        &self,
        scene: &mut Scene,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let paths = self.files_of_clips(log)?;
        if paths.is_empty() {
            return Ok(());
        }
        // What describes the input says nothing about these files. They are not mapped, because a
        // loaded scene outlives the job.
        let mut settings = Settings { from: None, ..self.job.settings.clone() };
        for name in option_names(self.job.registry.rule_options()) {
            settings.options.0.remove(name);
        }
        let job = Job { settings: &settings, map_file: None, ..*self.job };
        let mut donors = Vec::new();
        for path in paths {
            let input = match self.input.origin {
                Origin::Memory { files, .. } => Input::Memory { path: &path, files },
                _ => Input::Path(Path::new(&path)),
            };
            let input =
                job.only_input(input).map_err(|fault| log.refuse(fault.diagnostic().clone()))?;
            let reading = Reading::new(&job, &input);
            let mut its_log = Diagnostics::default();
            let loaded =
                reading.load_whole(true, Purpose::Read, &mut FileReport::default(), &mut its_log);
            self.remember_reads_of(&reading);
            log.extend(its_log.into_iter().map(|found| Diagnostic {
                message: format!("{path}, given as add_clips: {}", found.message),
                ..found
            }));
            donors.push((path.clone(), loaded?.scene));
        }
        edit::add_clips(scene, donors, log)
    }
}

/// Writes the scene once for each of its clips, beside the place of `cx.path`.
pub(super) fn write_each_clip(
    scene: &Scene,
    writer: &Entry,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let (stem, extension) = match files::name_of(cx.path).rsplit_once('.') {
        Some((_, extension)) => (&cx.path[..cx.path.len() - extension.len() - 1], extension),
        None => (cx.path, writer.extension()),
    };
    let mut all = Written::default();
    let mut taken = UniqueNames::default();
    let mut single = Scene { clips: Vec::new(), ..scene.clone() };
    for (index, clip) in scene.clips.iter().enumerate() {
        cx.checkpoint(log)?;
        let label = edit::clip_name(scene, index);
        let suffix = taken.claim(&writer.spell(&safe_name(&label)), LONGEST_NAME);
        let path = format!("{stem}_{suffix}.{extension}");
        let name = format!("{}_{suffix}", cx.name);
        single.clips = vec![clip.clone()];
        single.clips_elsewhere = Some(on_other_channels(scene, clip));

        let mut its_log = Diagnostics::default();
        let written = writer.format.write(
            &single,
            &Context { path: &path, name: &name, ..*cx },
            &mut its_log,
        );
        // What is said of the model would otherwise be said for every clip.
        let news: Vec<_> = its_log.into_iter().filter(|it| !log.as_slice().contains(it)).collect();
        log.extend(news);
        let written = written?;
        for file in written.files {
            match all.files.iter().find(|earlier| earlier.path == file.path) {
                None => all.files.push(file),
                Some(earlier) if earlier.bytes() == file.bytes() => {}
                Some(_) => {
                    return Err(log.refuse(collision(&file.path, "an earlier clip", &label)));
                }
            }
        }
        all.removed.extend(written.removed);
        all.clips.extend(written.clips);
        all.displaced.extend(written.displaced);
    }
    Ok(all)
}

/// The clips that share no channel with `clip`.
fn on_other_channels(scene: &Scene, clip: &Clip) -> Vec<Clip> {
    let moves = clip.tracks.iter().filter(|track| track.property != Property::Visibility);
    let channels: HashSet<_> = moves.map(|track| (track.node, track.property)).collect();
    let is_shared = |track: &Track| channels.contains(&(track.node, track.property));
    scene.clips.iter().filter(|other| !other.tracks.iter().any(is_shared)).cloned().collect()
}

/// A clip's name with nothing that a file system or a shell would trip over.
fn safe_name(name: &str) -> String {
    name.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_")
}
