//! One scene through the rules and a writer, and `check`, which stops short of the disk.

use super::clips::Loaded;
use super::edits::write_each_clip;
use super::inputs::Search;
use super::load::{NoFiles, Purpose, Reading};
use super::registry::{Entry, option_names};
use super::{Input, Job, Report, UsageError};
use crate::diagnostic::{Diagnostics, Refused};
use crate::edit::EditOptions;
use crate::format::{Context, Written};
use crate::options::{UNUSED_OPTION, report_unused};
use crate::rules;

impl Job<'_> {
    /// Reports what the game would object to in each input, what the rules of [`Settings::rules`]
    /// find, and, with [`Settings::to`], all that such an export would say. Writes nothing.
    ///
    /// [`Settings::rules`]: super::Settings::rules
    /// [`Settings::to`]: super::Settings::to
    pub fn check(&self, inputs: &[Input<'_>]) -> Result<Report, UsageError> {
        let writer = self.writer()?;
        self.check_settings(writer)?;
        let sources =
            self.find_inputs(inputs, Search { with_companions: true, ..Search::default() })?.list;
        let check = |index: usize| {
            let reading = Reading::new(self, &sources[index]);
            self.attempt(&reading.input.label, |report, log| {
                let loaded = reading.load(writer, Purpose::Check, report, log)?;
                report.clips = loaded.clip_reports();
                match writer {
                    _ if self.companion_reader(&reading.input.label).is_some() => {}
                    Some(writer) => report.clips = reading.rehearse(loaded, writer, log)?.clips,
                    None => rules::check(
                        &loaded.scene,
                        &self.rules_for(None, log)?,
                        &reading.context(),
                        log,
                    )?,
                }
                Ok(())
            })
        };
        let finish = |_, (report, _)| report;
        self.in_pool(|| {
            Report::new(self.run_batch(sources.len(), self.lanes(&sources), check, finish))
        })
    }
}

impl Reading<'_> {
    /// Applies the rules and writes. `cx` tells where to.
    pub(super) fn export(
        &self,
        loaded: Loaded<'_>,
        writer: &Entry,
        cx: Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let Loaded { mut scene, clip_names, .. } = loaded;
        let cx = Context { name: &self.input.name, named_files: self, ..cx };
        rules::fix(&mut scene, &self.job.rules_for(Some(writer), log)?, &self.context(), log)?;
        let mut is_per_clip = cx.options.parse::<EditOptions>(log)?.file_per_clip;
        if is_per_clip && (writer.description.main_file.is_some() || scene.clips.is_empty()) {
            report_unused(
                "file_per_clip",
                "needs clips, and a format with a file for each model",
                log,
            );
            is_per_clip = false;
        }
        let mut written = match is_per_clip {
            true => write_each_clip(&scene, writer, &cx, log)?,
            false => writer.format.write(&scene, &cx, log)?,
        };
        for (index, clip) in
            written.clips.iter_mut().enumerate().filter(|(_, clip)| clip.name.is_empty())
        {
            clip.name = clip_names.get(index).cloned().unwrap_or_else(|| format!("clip {index}"));
        }
        Ok(written)
    }

    /// Exports into an empty folder that does not exist.
    pub(super) fn rehearse(
        &self,
        loaded: Loaded<'_>,
        writer: &Entry,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let name = &self.input.name;
        let path = writer.file_for(name);
        self.export(
            loaded,
            writer,
            Context { folder_name: name, ..self.job.context(&path, &NoFiles) },
            log,
        )
    }

    /// Warns of options that are those of some reader, but not of this one.
    pub(super) fn report_unused_options(
        &self,
        reader: Option<&Entry>,
        writer: &Entry,
        log: &mut Diagnostics,
    ) {
        let schemas = [&writer.description.write_options, self.job.registry.rule_options()];
        let schemas =
            schemas.into_iter().chain(reader.map(|reader| &reader.description.read_options));
        let used: Vec<&str> = schemas.flat_map(option_names).collect();
        for key in self.job.settings.options.0.keys().filter(|key| !used.contains(&key.as_str())) {
            let takes = |schema| option_names(schema).any(|name| name == key);
            let uses = self.job.registry.formats().flat_map(|format| {
                let uses = [(&format.read_options, "reading"), (&format.write_options, "writing")];
                uses.into_iter()
                    .filter(|(schema, _)| takes(*schema))
                    .map(|(_, verb)| format!("{verb} {}", format.name))
            });
            let message = format!(
                "the option {key} was not used: it is for {}",
                uses.collect::<Vec<_>>().join(" or ")
            );
            log.push(
                UNUSED_OPTION
                    .with(message)
                    .help("leave it out, or check the formats of the input and the output"),
            );
        }
    }
}
