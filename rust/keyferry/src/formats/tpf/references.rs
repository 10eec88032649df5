//! How each game spells the path from one file to another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lua::Value;
use crate::files::{self, folder_of};

/// Whose conventions a file follows. Transport Fever 1 spells its paths as 2 does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Game {
    Tf2,
    #[default]
    Tf3,
}

impl Game {
    /// By the file, not by the mod: mods for 2 still ship models for 1.
    pub(super) fn of(model: &Value) -> Self {
        if model["version"].number().is_some_and(|version| version >= 2.0) {
            Self::Tf3
        } else {
            Self::Tf2
        }
    }

    /// A model's `version`.
    pub(super) fn version(self) -> usize {
        if self == Self::Tf3 { 2 } else { 1 }
    }

    /// The game's own number, for messages.
    pub(super) fn number(self) -> usize {
        self.version() + 1
    }
}

/// What a reference names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Model,
    Group,
    Mesh,
    Material,
    Animation,
    Texture,
    Script,
}

impl Kind {
    /// Where Transport Fever 2 keeps such files, under `res/`.
    pub(super) fn folder(self) -> &'static str {
        match self {
            Self::Model => "models/model",
            Self::Group => "models/group",
            Self::Mesh => "models/mesh",
            Self::Material => "models/material",
            Self::Animation => "models/animation",
            Self::Texture => "textures",
            Self::Script => "scripts",
        }
    }

    pub(super) fn noun(self) -> &'static str {
        files::name_of(self.folder()).trim_end_matches('s')
    }
}

/// Where a reference leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Target {
    /// A path under the job's root.
    Here(String),
    /// The base game or another mod, by Transport Fever 3's `::`.
    Elsewhere,
    /// Out of the job's root.
    Outside,
}

/// The folders of the mod around a file. Each is empty or ends in `/`.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    /// Transport Fever 2's `res/`.
    pub(super) res: String,
    /// Transport Fever 3's `content/`.
    pub(super) content: String,
    /// What Transport Fever 3's references call this mod.
    pub(super) mod_id: Option<String>,
}

impl Layout {
    /// The job's root is the mod's folder already, unless the user has widened it.
    pub(super) fn around(path: &str) -> Self {
        let slashed = format!("/{}", path.to_ascii_lowercase());
        let through = |folder: &str| slashed.rfind(folder).map(|at| at + folder.len() - 1);
        let res = through("/res/").or_else(|| slashed.find("/models/model/")).unwrap_or(0);
        Self {
            res: path[..res].to_owned(),
            content: path[..through("/content/").unwrap_or(0)].to_owned(),
            mod_id: None,
        }
    }

    /// In the mod `trams`, `trams::/a.msh` means what `/a.msh` does.
    pub(super) fn without_own_id<'r>(&self, reference: &'r str) -> &'r str {
        match reference.split_once("::") {
            Some((id, path)) if Some(id) == self.mod_id.as_deref() => path,
            _ => reference,
        }
    }

    /// Follows a reference in the file `from`.
    pub(super) fn resolve(&self, game: Game, kind: Kind, from: &str, reference: &str) -> Target {
        let reference = self.without_own_id(reference);
        let joined = match (game, reference.strip_prefix('/')) {
            (Game::Tf3, _) if reference.contains("::") => return Target::Elsewhere,
            (Game::Tf3, Some(absolute)) => files::join(&self.content, absolute),
            (Game::Tf3, None) => files::join(folder_of(from), reference),
            (Game::Tf2, rest) => {
                files::join(&format!("{}{}", self.res, kind.folder()), rest.unwrap_or(reference))
            }
        };
        joined.map_or(Target::Outside, Target::Here)
    }

    /// A reference that means the same in every file of the mod.
    pub(super) fn anchored(&self, game: Game, from: &str, reference: &str) -> String {
        let reference = self.without_own_id(reference);
        let folder = folder_of(from.strip_prefix(&self.content).unwrap_or(from));
        let (tree, path) = reference.split_at(reference.find("::").map_or(0, |at| at + 2));
        match game {
            Game::Tf3 if !path.starts_with('/') && folder.is_empty() => format!("{tree}/{path}"),
            Game::Tf3 if !path.starts_with('/') => format!("{tree}/{folder}/{path}"),
            _ => reference.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_start_where_each_game_says() {
        let resolve =
            |game, from, reference| Layout::around(from).resolve(game, Kind::Mesh, from, reference);
        let here = |path: &str| Target::Here(path.to_owned());
        assert_eq!(resolve(Game::Tf3, "a/b.mdl", "msh/x.msh"), here("a/msh/x.msh"));
        assert_eq!(
            resolve(Game::Tf3, "mod/content/a/b.mdl", "/c/x.msh"),
            here("mod/content/c/x.msh")
        );
        assert_eq!(resolve(Game::Tf3, "a/b.mdl", "other::/x.msh"), Target::Elsewhere);
        assert_eq!(resolve(Game::Tf3, "a/b.mdl", "../../x.msh"), Target::Outside);
        assert_eq!(
            resolve(Game::Tf2, "models/model/a/b.mdl", "c/x.msh"),
            here("models/mesh/c/x.msh")
        );
        assert_eq!(
            resolve(Game::Tf2, "mod/res/models/model/b.mdl", "x.msh"),
            here("mod/res/models/mesh/x.msh")
        );
    }
}
