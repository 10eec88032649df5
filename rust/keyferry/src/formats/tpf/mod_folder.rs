//! The folder of the mod that holds a model, and the files that describe the mod to the game.

use super::references::{Game, Kind};
use crate::files::{self, name_of};
use crate::format::Context;
use crate::text::Text;

/// Transport Fever 2's description of a mod.
pub(super) const MOD_LUA: &str = "mod.lua";
/// Transport Fever 3's, in two files.
pub(super) const MOD_JSON: &str = "mod.json";
pub(super) const MOD_INFO: &str = "_metadata/modinfo.json";
/// Those files as they are reached from `res/` or `content/`.
pub(super) const BESIDE_ROOT: [&str; 3] =
    ["../mod.lua", "../mod.json", "../_metadata/modinfo.json"];

pub(super) struct ModFolder {
    /// From the job's root: empty or ending in `/`.
    pub(super) path: String,
    /// Empty if it is not known.
    pub(super) name: String,
    /// The game that keeps its files in a folder named like the one that holds the model.
    pub(super) game: Game,
}

impl ModFolder {
    /// The folder above the `res/` or `content/` that holds the main file.
    pub(super) fn around(cx: &Context<'_>) -> Option<Self> {
        let mut folder = files::folder_of(cx.path);
        while !folder.is_empty() {
            let above = files::folder_of(folder);
            if let Some(game) = game_of(name_of(folder)) {
                let path = cx.path[..folder.len() - name_of(folder).len()].to_owned();
                return Some(Self { path, name: name_of(above).to_owned(), game });
            }
            folder = above;
        }
        let (name, root) = cx.named_root?;
        Some(Self { path: "../".to_owned(), name: name.to_owned(), game: game_of(root)? })
    }

    pub(super) fn file(&self, name: &str) -> String {
        format!("{}{name}", self.path)
    }

    /// The `modId` in its `mod.json`.
    pub(super) fn id(&self, cx: &Context<'_>) -> Option<String> {
        let bytes =
            (self.game == Game::Tf3).then(|| cx.files.read(&self.file(MOD_JSON)))?.ok()??;
        let json: serde_json::Value =
            serde_json::from_str(&Text::decode("", &bytes).string).ok()?;
        json["modId"].as_str().filter(|id| !id.is_empty()).map(str::to_owned)
    }
}

fn game_of(folder: &str) -> Option<Game> {
    match folder.to_ascii_lowercase().as_str() {
        "res" => Some(Game::Tf2),
        "content" => Some(Game::Tf3),
        _ => None,
    }
}

/// The game that the folders around the main file are laid out for, if they tell.
pub(super) fn game_shown(cx: &Context<'_>) -> Option<Game> {
    let has = |path: &str| cx.files.read(path).is_ok_and(|file| file.is_some());
    let is_among_models =
        cx.path.to_ascii_lowercase().contains(&format!("{}/", Kind::Model.folder()));
    match ModFolder::around(cx) {
        // Any folder may be called `res`.
        Some(folder) if folder.game == Game::Tf2 => {
            (is_among_models || has(&folder.file(MOD_LUA))).then_some(Game::Tf2)
        }
        Some(folder) => Some(folder.game),
        None => (is_among_models || (has(MOD_LUA) && !has(MOD_JSON))).then_some(Game::Tf2),
    }
}
