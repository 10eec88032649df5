//! What the game needs beside a vehicle before it can list it: the mod's own files, and the model
//! that heads its group in the buy menu. Both are written once, and are then the user's.

use glam::DAffine3;
use serde_json::json;

use super::icons;
use crate::diagnostic::Diagnostics;
use crate::export::outputs::{Outputs, Ownership};
use crate::files::{self, Resolver, name_of, stem_of};
use crate::format::Context;
use crate::formats::tpf::codes::LAYOUT;
use crate::formats::tpf::export::metadata::Field;
use crate::formats::tpf::export::paths::{LONGEST_NAME, Paths};
use crate::formats::tpf::export::{mark, stale};
use crate::formats::tpf::lua::{self, Value, table};
use crate::formats::tpf::mod_folder::{MOD_INFO, MOD_JSON, MOD_LUA, ModFolder};
use crate::formats::tpf::model::Model;
use crate::formats::tpf::references::{Game, Kind, Target};
use crate::formats::tpf::resources::{Link, Resources};
use crate::names::{distinct_slug, slug};

/// Characters in the name of a mod for Transport Fever 3.
const LONGEST_MOD_NAME: usize = 32;
/// Folders to look through for other models. It also ends a walk through links that lead in a ring.
const DEEPEST_FOLDER: usize = 16;

/// The files that describe a mod. They depend on its folder alone, so that they can be recognised.
fn mod_files(folder: &ModFolder, cx: &Context<'_>) -> Vec<(String, String)> {
    let id = if folder.name.is_empty() { stem_of(cx.path) } else { &folder.name };
    let name: String = without_version(id).unwrap_or(id).chars().take(LONGEST_MOD_NAME).collect();
    if folder.game == Game::Tf2 {
        let info = table! {
            "description" => name.as_str(),
            "minorVersion" => 0.0,
            "name" => name.as_str(),
            "severityAdd" => "NONE",
            "severityRemove" => "WARNING",
        };
        return vec![(folder.file(MOD_LUA), lua::resource(&table! { "info" => info }))];
    }
    let identity = json!({ "modId": slug(id, LONGEST_NAME), "revision": 1 });
    let info = json!({ "name": name, "summary": name, "description": name });
    vec![
        (folder.file(MOD_JSON), format!("{identity:#}\n")),
        (folder.file(MOD_INFO), format!("{info:#}\n")),
    ]
}

/// `trams` for `trams_1`.
fn without_version(folder: &str) -> Option<&str> {
    folder
        .rsplit_once('_')
        .filter(|(_, version)| version.parse::<u32>().is_ok())
        .map(|(name, _)| name)
}

pub(super) fn write_mod(
    cx: &Context<'_>,
    game: Game,
    outputs: &mut Outputs<'_>,
    log: &mut Diagnostics,
) {
    let Some(folder) = ModFolder::around(cx).filter(|folder| folder.game == game) else {
        let place = if game == Game::Tf3 { "MOD/content" } else { "MOD_1/res/models/model" };
        let problem = LAYOUT.with(format!(
            "{:?} is in no mod's folder, so the mod's own file is not written",
            cx.path
        ));
        return log.push(problem.help(format!("export to {place}/vehicle/train/NAME.mdl")));
    };
    if game == Game::Tf2 && !folder.name.is_empty() && without_version(&folder.name).is_none() {
        let problem = LAYOUT.with(format!(
            "the name of the mod's folder, {:?}, does not end in a version",
            folder.name
        ));
        log.push(problem.help(format!("Transport Fever 2 wants it called {}_1", folder.name)));
    }
    for (path, text) in mod_files(&folder, cx) {
        // A file that cannot be read is there all the same.
        if matches!(cx.files.read(&path), Ok(None)) {
            outputs.replace(&path, text, Ownership::Absent);
        }
    }
}

/// Removes the mod's own files, if they are as we wrote them and no model is left in the mod.
pub(super) fn remove_mod(cx: &Context<'_>, outputs: &mut Outputs<'_>) {
    let Some(folder) = ModFolder::around(cx).filter(|_| !has_models(outputs, "", 0)) else {
        return;
    };
    let ours = mod_files(&folder, cx);
    if ours.iter().all(|(path, text)| outputs.existing(path).is_some_and(|old| old == *text)) {
        ours.iter().for_each(|(path, _)| outputs.remove(path, Ownership::Untouched));
    }
}

fn has_models(files: &dyn Resolver, folder: &str, depth: usize) -> bool {
    files.list(folder).iter().any(|name| {
        let is_inside =
            |path: String| depth == DEEPEST_FOLDER || has_models(files, &path, depth + 1);
        name.to_ascii_lowercase().ends_with(".mdl")
            || files::join(folder, name).is_some_and(is_inside)
    })
}

/// The model that heads a group in the buy menu.
pub(super) struct Head {
    /// What `groupFileName` holds.
    pub(super) reference: String,
    /// Its path, if the group was given by name and so is ours to make.
    path: Option<String>,
    title: String,
}

impl Head {
    pub(super) fn of(group: &str, paths: Paths<'_>) -> Self {
        let title = group.to_owned();
        if group.is_empty() || group.to_ascii_lowercase().ends_with(".mdl") {
            return Self { reference: title.clone(), path: None, title };
        }
        let name = format!("menu_{}.mdl", distinct_slug(&group.replace(' ', "_"), LONGEST_NAME));
        let folder = if paths.game == Game::Tf2 { paths.below_models() } else { String::new() };
        let beside = paths.model.strip_suffix(name_of(paths.model)).unwrap_or_default();
        Self { reference: format!("{folder}{name}"), path: Some(format!("{beside}{name}")), title }
    }

    /// Writes it if it is missing, with those of the vehicle's `fields` that name no node. Returns
    /// its path if so.
    pub(super) fn write(
        &self,
        fields: &[Field],
        game: Game,
        outputs: &mut Outputs<'_>,
    ) -> Option<&str> {
        let path = self.path.as_deref().filter(|path| outputs.existing(path).is_none())?;
        let mut metadata = Value::Nil;
        let is_general = |field: &&Field| {
            !["config", "seatProvider", "groupFileName"].iter().any(|it| field.path.contains(it))
        };
        for field in fields.iter().filter(is_general) {
            *field.slot(&mut metadata) = field.value.clone();
        }
        *metadata.slot("description") =
            table! { "description" => self.title.as_str(), "name" => self.title.as_str() };
        *metadata.slot("transportVehicle").slot("multipleUnitOnly") = true.into();
        let node = table! { "name" => "RootNode", "transf" => DAffine3::IDENTITY };
        let lod =
            table! { "node" => node, "static" => false, "visibleFrom" => 0.0, "visibleTo" => 1.0 };
        let model = table! { "lods" => Value::from_iter([lod]), "metadata" => metadata, "version" => game.version() };
        let text = mark::marked(stem_of(path), path, &lua::resource(&model), &[]);
        outputs.replace(path, text, Ownership::Absent);
        Some(path)
    }
}

/// Removes the head of a removed model's group, if it is as we wrote it and heads no other model.
pub(super) fn remove_head(model: &Model, cx: &Context<'_>, outputs: &mut Outputs<'_>) {
    let reference =
        model.metadata()["transportVehicle"]["groupFileName"].text().unwrap_or_default();
    let link = Link::new(model.game, Kind::Model, cx.path, reference);
    let Target::Here(path) = Resources::new(cx).target(&link) else { return };
    let is_ours = |old: &[u8]| {
        name_of(&path).starts_with("menu_")
            && mark::is_export_of(stem_of(&path), old)
            && mark::ownership(old) == Ownership::Untouched
    };
    let is_needed = stale::neighbours(outputs, &path).contains(name_of(&path));
    if !is_needed && outputs.existing(&path).is_some_and(|old| is_ours(&old)) {
        outputs.remove(&path, Ownership::Untouched);
        icons::remove(outputs, Paths { model: &path, game: model.game });
    }
}
