//! A whole rail or road vehicle: all that the game is known to want of one beside its nodes.

mod fields;
mod figures;
mod gear;
mod icons;
mod imported;
mod listing;
mod parts;

use std::collections::HashMap;

use self::fields::{Description, Doors};
use self::figures::{Figures, Shown};
use self::gear::Gear;
pub(super) use self::icons::remove as remove_icons;
use self::imported::Imported;
use self::listing::Head;
use super::Export;
use super::animation::{Animator, ClipKeys};
use super::earlier::Earlier;
use super::files::NewFiles;
use super::metadata::Field;
use super::paths::Paths;
use super::tree::Tree;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::export::outputs::Outputs;
use crate::format::Context;
use crate::formats::tpf::codes::ASSUMED;
use crate::formats::tpf::events::{self, Carrier};
use crate::formats::tpf::lua::Value;
use crate::formats::tpf::model::Model;
use crate::formats::tpf::options::{PartKind, WriteOptions, word_of};
use crate::formats::tpf::playback::corners;
use crate::formats::tpf::references::Game;
use crate::options::BAD_OPTION;
use crate::scene::Scene;
use crate::scene::body::Bounds;

pub(super) struct Vehicle {
    pub(super) carrier: Carrier,
    /// For each node of the source.
    kinds: Vec<PartKind>,
    imported: Imported,
}

/// Whether an earlier export wrote a vehicle.
pub(super) fn was_written(earlier: &Earlier) -> bool {
    earlier.claims.has("carrier") || earlier.claims.has("price")
}

/// Removes what was written beside a vehicle whose model is being removed.
pub(super) fn remove_files(outputs: &mut Outputs<'_>, model: &Model, cx: &Context<'_>) {
    icons::remove(outputs, Paths { model: cx.path, game: model.game });
    listing::remove_head(model, cx, outputs);
    listing::remove_mod(cx, outputs);
}

impl Vehicle {
    /// Finds the parts of `scene` and gets them ready for the game to turn. `None` unless a vehicle
    /// is wanted.
    pub(super) fn prepare(
        scene: &mut Scene,
        source: &Export<'_>,
        earlier: &Earlier,
        game: Game,
        log: &mut Diagnostics,
    ) -> Result<Option<Self>, Refused> {
        if !source.options.vehicle.unwrap_or_else(|| was_written(earlier)) {
            report_unused_options(source.options, log);
            return Ok(None);
        }
        if scene.nodes.iter().all(|node| node.mesh.is_none()) {
            let problem = BAD_OPTION.with("the input has no mesh to make a vehicle of");
            return Err(log.refuse(problem.advise("write a plain model", "vehicle", false)));
        }
        let imported = Imported::of(source, log)?;
        let given = &imported.kinds(source);
        let mut kinds = parts::named_kinds(scene, given);
        let carrier = carrier(source, earlier, &imported, &kinds, log)?;
        parts::settle(&mut kinds, given, scene, carrier, &source.axes);
        parts::report(scene, &kinds, &source.axes, log);
        parts::drop_turns(scene, &kinds, log);
        if game == Game::Tf2 {
            parts::separate_meshes(scene, &kinds);
        }
        Ok(Some(Self { carrier, kinds, imported }))
    }

    /// Writes the files beside the model, and returns its metadata. What no option gives is taken
    /// from the metadata that is `present`.
    pub(super) fn write(
        &self,
        animator: &Animator<'_>,
        clips: &[ClipKeys<'_>],
        trees: &[Tree],
        present: [&Value; 2],
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Field>, Refused> {
        let Animator { export, model, .. } = *animator;
        let Export { options, cx, .. } = *export;
        let (game, paths) = (model.game, new_files.paths);
        let gear = Gear::of(model, trees, &self.kinds);
        let resting =
            corners(&animator.shapes[0].rest).map(|corner| export.axes.inverse().point(corner));
        let extent = Bounds::of(resting);
        parts::report_sideways(extent, log);
        let shown = Shown {
            carrier: self.carrier,
            passenger_seats: gear[0].parts(PartKind::Seat).count(),
            length: extent.max.x - extent.min.x,
        };
        // Figures hold in the other game too, and references do not.
        let [earlier, kept] = present;
        let known =
            [earlier, if kept.fields().next().is_some() { kept } else { &self.imported.metadata }];
        let was_reversible = known.iter().any(|it| it["transportVehicle"]["reversible"].is(true));
        let runs_backward =
            self.carrier.is_on_rails() && (gear[0].has_rear_cab() || has_backward_parts(export));
        let head = options.menu_group.as_ref().map(|group| Head::of(group, paths));
        let present_group =
            present.iter().find_map(|it| it["transportVehicle"]["groupFileName"].text());
        let description = Description {
            game,
            carrier: self.carrier,
            options,
            figures: Figures::of(export, &shown, known, log),
            imported_seats: self.imported.seats(&trees[0], export, |part| gear[0].reference(part)),
            gear,
            extent,
            reversible: options.reversible.unwrap_or(runs_backward || was_reversible),
            doors: doors(export, clips),
            group: head
                .as_ref()
                .map(|head| head.reference.as_str())
                .or(present_group)
                .map(str::to_owned),
        };
        let fields = description.fields();
        report_usual_values(game, log);

        let outputs = &mut new_files.outputs;
        listing::write_mod(cx, game, outputs, log);
        let mut models = vec![paths];
        let new_head = head.as_ref().and_then(|head| head.write(&fields, game, outputs));
        models.extend(new_head.map(|model| Paths { model, game }));
        icons::write(export, &models, outputs, log)?;
        Ok(fields)
    }
}

/// As the user, the earlier export, an import or the folder says; else as the parts and events
/// suggest.
fn carrier(
    source: &Export<'_>,
    earlier: &Earlier,
    imported: &Imported,
    kinds: &[PartKind],
    log: &mut Diagnostics,
) -> Result<Carrier, Refused> {
    let said = (source.carrier)
        .or_else(|| Carrier::of(&earlier.value["metadata"]))
        .or_else(|| Carrier::of(&imported.metadata))
        .or_else(|| Carrier::of_folder(source.cx.path));
    match said {
        Some(carrier @ (Carrier::Rail | Carrier::Tram | Carrier::Road)) => Ok(carrier),
        Some(other) => {
            let problem = BAD_OPTION.with(format!(
                "a whole vehicle is written only for rail and road, and this model's carrier is {}",
                word_of(other)
            ));
            let problem = problem.advise("write it without", "vehicle", false);
            Err(log.refuse(problem.advise("name another kind", "carrier", "KIND")))
        }
        None => {
            let steers =
                kinds.iter().any(|kind| matches!(kind, PartKind::Wheel | PartKind::Steering));
            let carrier = if steers && !kinds.contains(&PartKind::Bogie) {
                Carrier::Road
            } else {
                Carrier::Rail
            };
            let note = ASSUMED
                .with(format!("the vehicle's carrier is assumed to be {}", word_of(carrier)));
            log.push(note.advise("give it", "carrier", "KIND"));
            Ok(carrier)
        }
    }
}

fn has_backward_parts(export: &Export<'_>) -> bool {
    let states = export.request.states.iter().flatten().map(|state| state.name);
    states
        .chain(export.request.events.iter().map(String::as_str))
        .any(|name| name.contains("backward_parts"))
}

/// A closing without a clip of its own is the opening played backwards.
fn doors(export: &Export<'_>, clips: &[ClipKeys<'_>]) -> Doors {
    let mut doors = Doors::default();
    let mut leaves: HashMap<&str, usize> = HashMap::new();
    for ((event, clip), keys) in export.request.events.iter().zip(&export.scene.clips).zip(clips) {
        if !event.contains("doors") || events::timing(event).is_none() {
            continue;
        }
        // Times are written in whole microseconds.
        let length = (clip.duration * 1e6).round() / 1e3;
        let closing = events::closing(event);
        if closing.is_some() {
            doors.opening = doors.opening.max(length);
            *leaves.entry(event).or_default() +=
                keys.levels.first().map_or(0, |level| level.keys.len());
        }
        if closing.is_none_or(|closing| !export.request.events.contains(&closing)) {
            doors.closing = doors.closing.max(length);
        }
    }
    let count = |event: &str| leaves.get(event).copied();
    let of_side = count("open_doors_left").max(count("open_doors_right"));
    doors.count = of_side.or(count("open_all_doors")).unwrap_or(0);
    doors
}

fn report_usual_values(game: Game, log: &mut Diagnostics) {
    let last = if game == Game::Tf3 {
        "80 kg for each unit of its capacity"
    } else {
        "emissions that the game works out"
    };
    let note = ASSUMED.with(format!(
        "the vehicle is assumed to have a lifespan of 30 years, a price and running costs that \
         the game works out, a loading speed of 1 for each door, and {last}"
    ));
    log.push(note.help("edit these in the model's metadata; later exports keep what you change"));
}

fn report_unused_options(options: &WriteOptions, log: &mut Diagnostics) {
    let numbers = options.power.or(options.tractive_effort).or(options.weight).is_some()
        || options.year_from.or(options.year_to).is_some()
        || options.capacity.is_some();
    let texts = [&options.title, &options.cargo, &options.menu_group].iter().any(|it| it.is_some());
    let others =
        options.engine.is_some() || options.reversible.is_some() || !options.parts.is_empty();
    if options.vehicle.is_none() && (numbers || texts || others) {
        let problem =
            NOT_CARRIED.with("settings of a vehicle are given, but only a plain model is written");
        log.push(problem.advise("write a whole vehicle", "vehicle", true));
    }
}
