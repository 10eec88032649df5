//! The files that an export goes into, before and after.

use std::collections::HashMap;

use bytes::Bytes;

use super::edit::Edit;
use super::naming;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{File, folder_of, name_of, stem_of};
use crate::format::{Context, Output};
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::ActorId;
use crate::formats::groove::bound::BoundGrooves;
use crate::formats::groove::extras::NodeExtras;
use crate::formats::groove::load::{Companions, KINDS};
use crate::formats::groove::options::{Game, WriteOptions};
use crate::formats::groove::syntax::{GrooveFile, Host, Marker};
use crate::options::BAD_OPTION;

pub(super) struct Target {
    pub(super) path: String,
    /// An empty section if there is no such file yet.
    pub(super) file: GrooveFile,
    /// As the game would hold it.
    pub(super) assembly: Assembly,
    /// What the last export of this name added.
    pub(super) earlier: Marker,
    /// As its files hold it.
    stored: Assembly,
    companions: Companions,
    game: Option<Game>,
}

/// The files of an export, read again as the game would.
pub(super) struct ReadBack {
    pub(super) file: GrooveFile,
    pub(super) assembly: Assembly,
    /// What became of each actor of the edit.
    pub(super) ids: HashMap<ActorId, ActorId>,
}

impl Target {
    pub(super) fn load(
        extras: &[NodeExtras],
        options: &WriteOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let extension = name_of(cx.path)
            .rsplit_once('.')
            .map_or(String::new(), |(_, it)| it.to_ascii_uppercase());
        if ["TWT", "ACT", "DAT", "MAT"].contains(&extension.as_str()) {
            let problem = BAD_OPTION.with(format!("grooves cannot be written to {:?}", cx.path));
            return Err(log.refuse(problem.help("name the .TXT file; unpack a .TWT archive first")));
        }
        let existing =
            cx.find(name_of(cx.path), log)?.filter(|file| !file.bytes.trim_ascii().is_empty());
        let File { path, bytes } = existing.unwrap_or_else(|| File {
            path: cx.path.to_owned(),
            bytes: GrooveFile::empty().into(),
        });
        let file = GrooveFile::parse(&path, &bytes, options.game, log);

        let mut companions = Companions::find(cx.files, folder_of(&path), stem_of(&path), log)?;
        let remembered = extras.iter().find_map(|extras| extras.actor.as_ref()?.file.as_deref());
        // The ACT of an import counts only beside the grooves that it came with.
        let has_grooves = file.as_ref().is_ok_and(|file| !file.entries.is_empty());
        for act in options
            .act
            .as_deref()
            .into_iter()
            .chain(remembered.filter(|_| has_grooves && companions.act().is_none()))
        {
            let named = Companions::find(cx.files, folder_of(&path), stem_of(act), log)?;
            if named.act().is_some() {
                companions = named;
                break;
            }
        }
        let (stored, file) = (companions.parse(log)?, file?);
        let mut assembly = stored.clone();
        if file.centres_wheels() {
            assembly.centre_wheels();
        }
        let earlier =
            file.marker(&naming::export_label(options.name.as_deref().unwrap_or(cx.name)));
        Ok(Self { path, file, assembly, earlier, stored, companions, game: options.game })
    }

    pub(super) fn bound_grooves(&self) -> BoundGrooves<'_> {
        BoundGrooves::new(&self.assembly, self.file.grooves())
    }

    /// Whether the text is a whole car or race whose ACT was not found.
    pub(super) fn lacks_act(&self) -> bool {
        self.companions.act().is_none() && !matches!(self.file.host, Host::Bare)
    }

    /// The text, and each companion that exists or has something to hold.
    pub(super) fn files(&self, edit: &Edit) -> Vec<Output> {
        let mut new = edit.assembly.clone();
        if self.file.centres_wheels() {
            new.restore_wheels(&self.stored);
        }
        let (old, earlier) = (&self.stored, &self.earlier);
        let is_ours = |list: &[String], name: &String| list.contains(name);
        let text_is_ours = !earlier.is_empty() && matches!(self.file.host, Host::Bare);
        let text_is_ours = text_is_ours
            && self.file.grooves().all(|groove| is_ours(&earlier.actors, &groove.actor));
        let below_root = old.actors.in_file_order().into_iter().skip(1);
        let companions = [
            (
                new.actors.write(),
                old.actors.write(),
                { below_root }.all(|id| is_ours(&earlier.actors, &old.actors[id].name)),
            ),
            (
                new.models.write(),
                old.models.write(),
                old.models.iter().all(|it| is_ours(&earlier.models, &it.name)),
            ),
            (
                new.materials.write(),
                old.materials.write(),
                old.materials.iter().all(|it| is_ours(&earlier.materials, &it.name)),
            ),
        ];
        let text = self.file.spliced(&edit.grooved, &edit.grooves, &edit.marker);
        let mut files =
            vec![Output { replaces_ours: text_is_ours, ..Output::new(&self.path, text) }];
        for (kind, (now, before, all_ours)) in companions.into_iter().enumerate() {
            let output = match &self.companions.0[kind] {
                Some(file) if now == before => Output::new(&file.path, file.bytes.clone()),
                None if now == before => continue,
                _ => Output::new(self.companion_path(kind), now),
            };
            files.push(Output { replaces_ours: all_ours && text_is_ours, ..output });
        }
        files
    }

    /// A new companion goes beside the ACT or the text, with an extension in the same letter case.
    fn companion_path(&self, kind: usize) -> String {
        let sibling = self.companions.act().map_or(&self.path, |act| &act.path);
        let (stem, old) =
            sibling.split_at(sibling.len() - name_of(sibling).len() + stem_of(sibling).len());
        let extension = if old.contains(char::is_lowercase) {
            KINDS[kind].0.to_lowercase()
        } else {
            KINDS[kind].0.to_owned()
        };
        self.companions.0[kind]
            .as_ref()
            .map_or_else(|| format!("{stem}.{extension}"), |file| file.path.clone())
    }

    pub(super) fn read_back(
        &self,
        files: &[Output],
        edit: &Edit,
        log: &mut Diagnostics,
    ) -> Result<ReadBack, Refused> {
        let text: Bytes = files[0].bytes();
        // Its warnings were given when the target was read; an error would be ours, and must show.
        let mut findings = Diagnostics::default();
        let file = GrooveFile::parse(&self.path, &text, self.game, &mut findings)
            .inspect_err(|_| log.extend(findings))?;
        let written = |kind| {
            files
                .iter()
                .find(|it| it.path == self.companion_path(kind))
                .map(|it| File { path: it.path.clone(), bytes: it.bytes() })
        };
        let mut assembly = Companions([0, 1, 2].map(written)).parse(log)?;
        if file.centres_wheels() {
            assembly.centre_wheels();
        }
        let actors = &edit.assembly.actors;
        let is_written = |id: &ActorId| actors.lineage(*id).all(|id| !actors[id].placeholder);
        let (real, placeholders): (Vec<ActorId>, Vec<ActorId>) =
            actors.in_file_order().into_iter().partition(is_written);
        let mut ids: HashMap<ActorId, ActorId> = real.into_iter().zip((0..).map(ActorId)).collect();
        ids.extend(
            placeholders.into_iter().map(|id| (id, assembly.add_placeholder(&actors[id].name))),
        );
        Ok(ReadBack { file, assembly, ids })
    }
}
