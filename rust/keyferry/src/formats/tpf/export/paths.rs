//! Where the files of a model go. Models share folders, so each has its own inside them.

use crate::files::{folder_of, name_of, stem_of};
use crate::formats::tpf::references::{Game, Kind, Layout};
use crate::names::slug;

/// Keeps whole paths within what Windows takes.
pub(super) const LONGEST_NAME: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Paths<'a> {
    /// The path of the `.mdl`.
    pub(super) model: &'a str,
    pub(super) game: Game,
}

impl Paths<'_> {
    /// The model's name as files may have it.
    pub(super) fn stem(self) -> String {
        slug(stem_of(self.model), LONGEST_NAME)
    }

    /// How references to this model's files of one kind begin.
    pub(super) fn prefix(self, kind: Kind) -> String {
        let stem = self.stem();
        match (self.game, kind) {
            (Game::Tf3, Kind::Mesh) => format!("msh/{stem}/"),
            (Game::Tf3, Kind::Material) => format!("mat/{stem}/"),
            (Game::Tf3, Kind::Animation) => format!("ani/{stem}/"),
            // Seen from a material, which cannot refer upwards.
            (Game::Tf3, Kind::Texture) => "tex/".to_owned(),
            (Game::Tf3, _) => String::new(),
            (Game::Tf2, _) => {
                let models = if kind == Kind::Texture { "models/" } else { "" };
                format!("{models}{}{stem}/", self.below_models())
            }
        }
    }

    /// The model's folder within Transport Fever 2's `models/model/`; empty or ending in `/`.
    pub(super) fn below_models(self) -> String {
        let below = folder_of(self.model).split_once(Kind::Model.folder());
        format!("{}/", below.map_or("", |(_, inside)| inside)).trim_start_matches('/').to_owned()
    }

    /// The file that a reference of ours names.
    pub(super) fn file(self, kind: Kind, reference: &str) -> String {
        let beside = self.model.strip_suffix(name_of(self.model)).unwrap_or_default();
        match (self.game, kind) {
            (Game::Tf3, Kind::Texture) => {
                format!("{beside}{}{reference}", self.prefix(Kind::Material))
            }
            (Game::Tf3, _) => format!("{beside}{reference}"),
            (Game::Tf2, _) => {
                format!("{}{}/{reference}", Layout::around(self.model).res, kind.folder())
            }
        }
    }

    /// The folder of this model's files of one kind; empty or ending in `/`.
    pub(super) fn folder(self, kind: Kind) -> String {
        self.file(kind, &self.prefix(kind))
    }
}
