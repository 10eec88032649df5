//! What the clips of a scene are called, and which of them `--clip` selects.

use super::UNKNOWN_CLIP;
use super::registry::Entry;
use super::settings::suggestion;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::edit::{clip_name, clips_called};
use crate::export::losses::NOT_CARRIED;
use crate::format::ClipReport;
use crate::names::UniqueNames;
use crate::scene::Scene;
use crate::timeline::TimelineOptions;
use crate::wording::counted;

/// An input's scene.
#[derive(Clone)]
pub(super) struct Loaded<'a> {
    pub(super) scene: Scene,
    /// The format that it came from, if it came from a file.
    pub(super) reader: Option<&'a Entry>,
    /// What reports call each clip.
    pub(super) clip_names: Vec<String>,
    /// The rate that the user counts frames in: the option's, or that of the file's timeline.
    pub(super) fps: f64,
}

impl<'a> Loaded<'a> {
    pub(super) fn new(scene: Scene, reader: Option<&'a Entry>) -> Self {
        let clip_names = (0..scene.clips.len()).map(|index| clip_name(&scene, index)).collect();
        Self { fps: TimelineOptions::default().fps(&scene), clip_names, scene, reader }
    }

    pub(super) fn is_from_game(&self) -> bool {
        self.reader.is_some_and(|reader| !reader.description.keeps_scene)
    }

    /// The clips as they were read.
    pub(super) fn clip_reports(&self) -> Vec<ClipReport> {
        let named = self.scene.clips.iter().zip(&self.clip_names);
        named
            .map(|(clip, name)| ClipReport { name: name.clone(), ..ClipReport::new(clip) })
            .collect()
    }

    /// Makes `A` and `A` into `A` and `A_2`.
    pub(super) fn number_namesakes(&mut self) {
        let mut taken = UniqueNames::default();
        self.clip_names.iter_mut().for_each(|name| *name = taken.claim(name, usize::MAX));
    }

    /// Drops the other clips. For a game their trees go too, since they would pass for scenery that
    /// no clip moves.
    pub(super) fn keep_clips(&mut self, selected: &[bool], for_game: bool, log: &mut Diagnostics) {
        let scene = &mut self.scene;
        if selected.contains(&false) {
            let moved_by_any = scene.animated_trees(&scene.clips);
            retain(&mut scene.clips, selected);
            retain(&mut self.clip_names, selected);
            scene.timeline.take_if(|_| !selected[0]);
            if for_game {
                drop_idle_trees(scene, &moved_by_any, log);
            }
        }
        // Games and their messages need a name, whereas glTF output must not gain one.
        if for_game {
            scene
                .clips
                .iter_mut()
                .zip(&self.clip_names)
                .for_each(|(clip, name)| clip.name.clone_from(name));
        }
    }
}

/// For each of `names`, whether it is among those `typed`. None typed means all.
pub(super) fn select(
    names: &[String],
    typed: &[String],
    log: &mut Diagnostics,
) -> Result<Vec<bool>, Refused> {
    let mut selected = vec![typed.is_empty(); names.len()];
    let mut faults = Vec::new();
    for name in typed {
        let found = clips_called(names, name);
        faults.extend(found.is_empty().then(|| unknown(names, name)));
        found.into_iter().for_each(|index| selected[index] = true);
    }
    log.refuse_all(faults).map(|()| selected)
}

/// Unselects the clips that were `typed`. One that is not there does no harm, since a list of them
/// often serves many files.
pub(super) fn exclude(
    names: &[String],
    typed: &[String],
    selected: &mut [bool],
    log: &mut Diagnostics,
) {
    for name in typed {
        let found = clips_called(names, name);
        log.extend(found.is_empty().then(|| unknown(names, name).severity(Severity::Note)));
        found.into_iter().for_each(|index| selected[index] = false);
    }
}

fn unknown(names: &[String], typed: &str) -> Diagnostic {
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let clips = counted(names.len(), "clip");
    let problem = UNKNOWN_CLIP.with(format!("there is no clip {typed:?} among the {clips}"));
    problem.help(suggestion(typed, &names, "keyferry info"))
}

fn retain<T>(items: &mut Vec<T>, keep: &[bool]) {
    let mut verdicts = keep.iter();
    items.retain(|_| verdicts.next() == Some(&true));
}

/// Removes the trees that `moved_before` marks and that no remaining clip animates, unless a
/// remaining skin needs them.
fn drop_idle_trees(scene: &mut Scene, moved_before: &[bool], log: &mut Diagnostics) {
    let (moved, roots) = (scene.animated_trees(&scene.clips), scene.roots());
    let mut kept: Vec<bool> =
        moved.iter().zip(moved_before).map(|(&now, &before)| now || !before).collect();
    let mut used = vec![false; scene.skins.len()];
    let unseen_skin = |kept: &[bool], used: &[bool]| {
        scene
            .node_ids()
            .filter(|id| kept[roots[id.0].0])
            .filter_map(|id| scene[id].skin)
            .find(|skin| !used[skin.0])
    };
    while let Some(skin) = unseen_skin(&kept, &used) {
        used[skin.0] = true;
        scene[skin].joints.iter().for_each(|joint| kept[roots[joint.0].0] = true);
    }
    for (skin, _) in scene.skins.iter_mut().zip(used).filter(|(_, used)| !used) {
        (skin.joints, skin.inverse_binds) = (Vec::new(), Vec::new());
    }
    let lost: Vec<_> =
        scene.node_ids().filter(|id| scene[*id].mesh.is_some() && !kept[roots[id.0].0]).collect();
    if let Some(&first) = lost.first() {
        let (count, name) = (counted(lost.len(), "object"), scene.label(first));
        let note =
            NOT_CARRIED.with(format!("the other clips take {count} with them, such as {name:?}"));
        log.push(
            note.severity(Severity::Note)
                .help("to keep an object, select its clip too, or parent it to one that stays"),
        );
    }
    scene.retain_nodes(&roots.iter().map(|root| kept[root.0]).collect::<Vec<_>>());
}
