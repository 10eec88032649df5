//! Whose the grooves, actors, models and materials are that an export replaces.
//!
//! Ours are those that our marker lists. It holds one checksum for each of the four kinds, which
//! tells whether any of them has been edited since.

use super::target::Target;
use crate::export::outputs::{Outputs, Ownership, checksum};
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{Library, Record};
use crate::formats::groove::definition::Groove;
use crate::formats::groove::load::Kind;
use crate::formats::groove::syntax::{GrooveFile, Host, Marker, Sums, encode_name};

/// The checksums of what `marker` lists, in files that hold `file` and `stored`.
pub(super) fn sums(file: &GrooveFile, stored: &Assembly, marker: &Marker) -> Sums {
    let grooves = file.lines_of(|actor| has_our_groove(marker, actor)).join("\n");
    let by_name = stored.by_name();
    let mut actors = Vec::new();
    for &id in marker.actors.iter().filter_map(|name| by_name.get(name)) {
        stored.actors[id].write(&mut actors);
    }
    [
        encode_name(&grooves),
        actors,
        bytes_of(&stored.models, &marker.models),
        bytes_of(&stored.materials, &marker.materials),
    ]
    .map(|bytes| checksum(&bytes))
}

fn has_our_groove(marker: &Marker, actor: &String) -> bool {
    marker.actors.contains(actor) || marker.moves.contains(actor)
}

fn bytes_of<T: Record>(library: &Library<T>, names: &[String]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for record in names.iter().filter_map(|name| library.get(name)) {
        record.write(&mut bytes);
    }
    bytes
}

/// Whether a companion, or the text for `None`, holds nothing but our earlier export.
pub(super) fn is_all_ours(target: &Target, kind: Option<Kind>) -> bool {
    let Target { file, stored, earlier, .. } = target;
    let text_is_ours = !earlier.is_empty()
        && matches!(file.host, Host::Bare)
        && file.grooves().all(|groove| earlier.actors.contains(&groove.actor));
    let mut below_root = stored.actors.in_file_order().into_iter().skip(1);
    text_is_ours
        && match kind {
            Some(Kind::Actors) => {
                below_root.all(|id| earlier.actors.contains(&stored.actors[id].name))
            }
            Some(Kind::Models) => stored.models.iter().all(|it| earlier.models.contains(&it.name)),
            Some(Kind::Materials) => {
                stored.materials.iter().all(|it| earlier.materials.contains(&it.name))
            }
            Some(Kind::Pictures) | None => true,
        }
}

/// Tells `outputs` what goes from each file, now that they hold `file` and `stored`.
pub(super) fn declare(
    target: &Target,
    file: &GrooveFile,
    stored: &Assembly,
    outputs: &mut Outputs<'_>,
) {
    let (old, earlier) = (&target.stored, &target.earlier);
    let found = sums(&target.file, old, earlier);
    let path_of = |kind: Kind| target.companions.get(kind).map(|file| &file.path);
    let kinds = [
        (Some(&target.path), "groove", &earlier.actors, changed_grooves(target, file)),
        (path_of(Kind::Actors), "actor", &earlier.actors, changed_actors(target, stored)),
        (path_of(Kind::Models), "model", &earlier.models, changed(&old.models, &stored.models)),
        (
            path_of(Kind::Materials),
            "material",
            &earlier.materials,
            changed(&old.materials, &stored.materials),
        ),
    ];
    for (index, (path, noun, ours, mut theirs)) in kinds.into_iter().enumerate() {
        let Some(path) = path else { continue };
        let ownership = match earlier.sums {
            _ if earlier.is_empty() => Ownership::Absent,
            None => Ownership::Unverified,
            Some(sums) if sums[index] == found[index] => Ownership::Untouched,
            Some(_) => Ownership::Edited,
        };
        outputs.replace_part(
            path,
            &format!("some {noun} of the export {:?}", earlier.name),
            ownership,
        );
        theirs.retain(|name| !ours.contains(name));
        if let [first, more @ ..] = &theirs[..] {
            let more =
                if more.is_empty() { String::new() } else { format!(" (and {} more)", more.len()) };
            outputs.replace_part(path, &format!("the {noun} {first:?}{more}"), Ownership::Foreign);
        }
    }
}

/// The actors that had a groove which `file` no longer has.
fn changed_grooves(target: &Target, file: &GrooveFile) -> Vec<String> {
    let is_gone = |old: &&Groove| file.grooves().all(|new| new != *old);
    let actors = target.file.grooves().filter(is_gone).map(|groove| &groove.actor);
    actors.filter(|actor| !target.earlier.moves.contains(actor)).cloned().collect()
}

/// An edit keeps the ids of the actors.
fn changed_actors(target: &Target, new: &Assembly) -> Vec<String> {
    let old = &target.stored.actors;
    let changed = old.in_file_order().into_iter().filter(|&id| old[id] != new.actors[id]);
    changed.map(|id| old[id].name.clone()).collect()
}

fn changed<T: Record>(old: &Library<T>, new: &Library<T>) -> Vec<String> {
    let names = old.iter().map(Record::name);
    names.filter(|name| old.get(name) != new.get(name)).map(str::to_owned).collect()
}
