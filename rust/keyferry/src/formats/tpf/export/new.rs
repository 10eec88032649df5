//! Writes a whole model. Its geometry is written and read back first, and the motion is fitted to
//! that.

use glam::DAffine3;

use super::animation::{Animator, ClipKeys};
use super::claims::Claims;
use super::earlier::{self, Earlier, Renewal};
use super::entries::Entries;
use super::files::NewFiles;
use super::metadata::Field;
use super::offset::{self, Match, Matching};
use super::rest::Rest;
use super::tree::{self, Tree};
use super::vehicle::{self, Vehicle};
use super::{
    CARRIED, Export, driver, edit, geometry, load, mark, metadata, nodes, review, shapes, skins,
    stale,
};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::Allowance;
use crate::export::outputs::Ownership;
use crate::files::File;
use crate::format::Written;
use crate::formats::tpf::codes::LAYOUT;
use crate::formats::tpf::lua::{self, Value};
use crate::formats::tpf::mod_folder;
use crate::formats::tpf::model::Model;
use crate::formats::tpf::references::{Game, Kind};
use crate::scene::{Clip, Scene};

const NOTICE: &str =
    "-- Exporting again rewrites boundingInfo and lods, and keeps what you add to the rest.\n";
/// The share of the least tolerance by which a skin may rest off its bind pose and stay there.
const BINDING_SHARE: f64 = 0.1;

/// What a new model is made from, once the scene is as the game needs it.
struct Plan<'a> {
    export: &'a Export<'a>,
    game: Game,
    rest: Rest,
    trees: Vec<Tree>,
    earlier: Earlier,
    vehicle: Option<Vehicle>,
}

/// `earlier` is this input's own last export.
pub(super) fn write(
    source: &Export<'_>,
    earlier: Option<&File>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let cx = source.cx;
    CARRIED.report_losses(source.scene, log);
    let earlier = Earlier::open(source, earlier, log)?;
    let game = source.options.game.or(earlier.game()).or_else(|| mod_folder::game_shown(cx));
    let game = game.unwrap_or_default();
    report_layout(cx.path, game, log);

    let mut scene = geometry::prepared(source.scene);
    let vehicle = Vehicle::prepare(&mut scene, source, &earlier, game, log)?;
    let rest = bound_rest(&mut scene, source, log);
    let mut request = source.request.clone();
    request.extend_to(&scene);
    let carrier = vehicle.as_ref().map(|vehicle| vehicle.carrier).or(source.carrier);
    let export = &Export { scene: &scene, request: &request, carrier, ..*source };
    let trees = tree::trees(export, &rest, game, log)?;
    let mut written = Plan { export, game, rest, trees, earlier, vehicle }.write(log)?;
    // Copies of bones have keys that the source has not.
    for (report, clip) in written.clips.iter_mut().zip(&source.scene.clips) {
        report.keys_in = clip.key_count();
    }
    Ok(written)
}

/// The pose in which the model rests, with its skins bound and those of too many bones split.
fn bound_rest(scene: &mut Scene, source: &Export<'_>, log: &mut Diagnostics) -> Rest {
    let mut rest = Rest::of(scene);
    rest.report_hidden(scene, log);
    if scene.nodes.iter().any(|node| node.skin.is_some()) {
        let tolerance = Allowance::new(scene, &Clip::default(), source.cx).tightest();
        rest.bind_skins(scene, tolerance * BINDING_SHARE, log);
    }
    let copies = skins::split_large(scene, log);
    rest.with_copies(scene, &copies)
}

impl Plan<'_> {
    fn write(&self, log: &mut Diagnostics) -> Result<Written, Refused> {
        let Self { export, game, ref rest, ref trees, .. } = *self;
        let Export { scene, cx, axes, .. } = *export;
        let mut new_files = NewFiles::new(cx, game);
        let (lods, meshes) = nodes::write(trees, rest, export, &mut new_files, log)?;
        let is_vehicle = self.vehicle.is_some();
        let mut document = metadata::document(export, trees, &meshes, game, is_vehicle, log)?;
        *document.slot("lods") = lods;
        new_files.set_model(lua::resource(&document));
        log.stop_on_error()?;

        let model = load(&new_files.model(), &new_files.context(), log)?;
        self.earlier.warn_if_unrelated(cx.name, &model, log);
        let skins = |tree: &Tree| {
            let slots = tree.slots.iter().enumerate();
            slots.filter_map(|(part, slot)| Some((part, slot.skin?))).collect()
        };
        let shell = scene.size(&scene.clips).shell;
        let animator = Animator {
            export,
            model: &model,
            rest,
            shapes: shapes(&model, axes, shell, &new_files.context(), log)?,
            matchings: matchings(export, trees, &model, rest),
            skins: trees.iter().map(skins).collect(),
            allowances: Allowance::for_each(scene, &scene.clips, cx),
        };
        let clips = animator.fit(&new_files.paths.prefix(Kind::Animation), log)?;
        self.finish_model(document, &animator, &clips, &mut new_files, log)?;

        let reports = animator.reports(&clips, &review(&new_files, &[], log)?, log)?;
        let may_go = |file: &[u8]| {
            mark::is_export_of(cx.name, file) && mark::ownership(file) == Ownership::Untouched
        };
        stale::remove_unused(&mut new_files.outputs, new_files.paths, may_go);
        if self.vehicle.is_none()
            && self.earlier.edited.is_none()
            && vehicle::was_written(&self.earlier)
        {
            vehicle::remove_icons(&mut new_files.outputs, new_files.paths);
        }
        Ok(new_files.outputs.finish(reports, log))
    }

    /// Writes the tracks, and the model with its entries, its box and its metadata.
    fn finish_model(
        &self,
        mut document: Value,
        animator: &Animator<'_>,
        clips: &[ClipKeys<'_>],
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let Self { export, ref earlier, .. } = *self;
        let model = animator.model;
        let mut entries = earlier.foreign_entries(export, model);
        let own = animator.entries(clips, &entries, new_files, log)?;
        let surviving = entries.keys().filter(|place| !own.contains_key(place)).count();
        metadata::set_bounds(&mut document, animator.swept(clips), export);
        let mut claims = match earlier.edited {
            Some(_) => earlier.claims.without_entries(),
            None => Claims::default(),
        };
        earlier::claim_nodes(&mut claims, model, &document, &own);
        entries.extend(own);
        let mut document = edit::with_entries(model, document, &entries);

        let fields =
            self.own_fields(&document["metadata"], animator, clips, &entries, new_files, log)?;
        fields.iter().for_each(|field| claims.claim(&field.name(), &field.value));
        if let Some(old) = &earlier.edited {
            let renewal = Renewal {
                document: &document,
                model,
                trees: &self.trees,
                fields: &fields,
                claims: &claims,
                surviving,
            };
            return earlier.renew(old, &renewal, export, new_files, log);
        }
        for field in fields {
            *field.slot(document.slot("metadata")) = field.value.clone();
        }
        let cx = export.cx;
        let body = format!("{}{NOTICE}{}", claims.line("\n"), lua::resource(&document));
        let ownership = new_files.model_ownership();
        new_files.outputs.replace(cx.path, mark::marked(cx.name, cx.path, &body, &[]), ownership);
        Ok(())
    }

    /// Writes what goes with the metadata, and returns those of its fields that are not the user's.
    /// `kept` is the metadata of an import.
    fn own_fields(
        &self,
        kept: &Value,
        animator: &Animator<'_>,
        clips: &[ClipKeys<'_>],
        entries: &Entries,
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Field>, Refused> {
        let Self { export, ref earlier, .. } = *self;
        let mut fields = Vec::new();
        if let Some(vehicle) = &self.vehicle {
            let present = [&earlier.value["metadata"], kept];
            for field in vehicle.write(animator, clips, &self.trees, present, new_files, log)? {
                if earlier.may_write(&field, kept) {
                    fields.push(field);
                } else {
                    earlier.report_outdated(&field, log);
                }
            }
        }
        let existing = earlier.edited.as_ref().unwrap_or(animator.model);
        let lods = animator.model.lods.len();
        if let Some(value) = driver::configure(export, existing, lods, entries, new_files, log)? {
            let field = Field { path: "transformatorConfig".to_owned(), value, is_given: true };
            if earlier.may_write(&field, kept) {
                fields.push(field);
            } else {
                driver::ask_for(&field.value, existing, log);
            }
        }
        Ok(fields)
    }
}

fn report_layout(path: &str, game: Game, log: &mut Diagnostics) {
    let is_in_tf2_folder = path.contains(&format!("{}/", Kind::Model.folder()));
    if game == Game::Tf3 && is_in_tf2_folder {
        let problem = LAYOUT.with(format!(
            "{path:?} is written for Transport Fever 3, into a folder of Transport Fever 2"
        ));
        log.push(problem.advise("write for that game", "game", "tf2"));
    } else if game == Game::Tf2 && !is_in_tf2_folder {
        let problem = LAYOUT.with(format!(
            "{path:?} is not under res/models/model/, where Transport Fever 2 looks for it"
        ));
        log.push(problem.help(
            "export to MOD/res/models/model/NAME.mdl; or move it into models/model/, and the \
             folders beside it into res/",
        ));
    }
}

/// Each level moves with its own nodes if a clip moves them, and otherwise with those of the
/// nearest level.
fn matchings(export: &Export<'_>, trees: &[Tree], model: &Model, rest: &Rest) -> Vec<Matching> {
    let own = |tree: &Tree| -> Vec<Option<Match>> {
        let matched = |slot: &tree::Slot| {
            Some(Match { node: slot.node?, frame: DAffine3::IDENTITY, states: slot.states.clone() })
        };
        tree.slots.iter().map(matched).collect()
    };
    let matching = |lod: usize, matches: &[Option<Match>]| {
        Matching::new(lod, &model.lods[lod], matches, export.scene, rest)
    };
    let mut matchings: Vec<Matching> = (0..trees.len())
        .map(|lod| Matching { has_geometry: true, ..matching(lod, &own(&trees[lod])) })
        .collect();
    for lod in 1..trees.len() {
        let mut matches =
            offset::inherited(&model.lods[0], &own(&trees[0]), &model.lods[lod], &export.axes);
        for (matched, slot) in matches.iter_mut().zip(&trees[lod].slots) {
            matched.iter_mut().for_each(|matched| matched.states.clone_from(&slot.states));
        }
        matchings.push(matching(lod, &matches));
    }
    matchings
}
