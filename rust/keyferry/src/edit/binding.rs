//! Finds the model's node for each node of a file of clips, and compares their rest poses.

use std::collections::{BTreeMap, HashMap};

use crate::length::Length;
use crate::scene::{NodeId, Scene, angle_between};
use crate::wording::decimal;

/// Radians by which two rest poses may differ and still be the same rig.
const SAME_TURN: f64 = 1.0_f64.to_radians();
/// The same for a bone's offset and scale, as a share of them.
const SAME_SHARE: f64 = 0.02;
/// Words in the prefix of a rig.
const MOST_WORDS: usize = 4;

/// For each node of `donor`, the node of `model` that has its name. No node is taken twice.
pub(super) fn by_name(model: &Scene, donor: &Scene) -> Vec<Option<NodeId>> {
    let mut bound: Vec<Option<NodeId>> = vec![None; donor.nodes.len()];
    let mut is_taken = vec![false; model.nodes.len()];
    for (ours, theirs) in spellings(model).iter().zip(spellings(donor)) {
        let mut free: HashMap<&str, Vec<NodeId>> = HashMap::new();
        for id in model.parents_first().into_iter().filter(|id| !is_taken[id.0]) {
            free.entry(&ours[id.0]).or_default().push(id);
        }
        for id in donor.parents_first() {
            let namesakes = free.get_mut(theirs[id.0].as_str());
            let Some(namesakes) = namesakes.filter(|_| bound[id.0].is_none()) else { continue };
            // Of several nodes with one name, or with none, the one under the right parent is
            // meant.
            let parent = donor[id].parent.map(|parent| bound[parent.0]);
            let is_in_place = |other: &NodeId| model[*other].parent.map(Some) == parent;
            let by_name_alone = (!theirs[id.0].is_empty() && !namesakes.is_empty()).then_some(0);
            if let Some(index) = namesakes.iter().position(is_in_place).or(by_name_alone) {
                let found = namesakes.remove(index);
                bound[id.0] = Some(found);
                is_taken[found.0] = true;
            }
        }
    }
    bound
}

/// The names of all nodes in three spellings, the most exact first.
fn spellings(scene: &Scene) -> [Vec<String>; 3] {
    let exact: Vec<String> = scene.nodes.iter().map(|node| node.name.clone()).collect();
    let bare: Vec<String> = exact.iter().map(|name| bare_name(name)).collect();
    let prefix = rig_prefix(scene, &bare);
    let shorten = |name: &String| name.strip_prefix(prefix).unwrap_or(name).to_owned();
    let short = bare.iter().map(shorten).collect();
    [exact, bare, short]
}

/// The words that the bones of a rig begin with, such as `character1_` or `bip01 `, or else none.
///
/// At least half of the nodes that have a parent must share them with it. Parts that only lie side
/// by side, such as `wheel_left` and `wheel_right`, are no rig.
fn rig_prefix<'a>(scene: &Scene, names: &'a [String]) -> &'a str {
    let mut links = 0;
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (node, name) in scene.nodes.iter().zip(names) {
        let Some(parent) = node.parent else { continue };
        links += 1;
        let prefixes = name.match_indices(['_', ' ', '-']).map(|(end, _)| &name[..=end]);
        let shared = prefixes.take(MOST_WORDS).filter(|it| names[parent.0].starts_with(it));
        for prefix in shared {
            *counts.entry(prefix).or_default() += 1;
        }
    }
    let common = counts.into_iter().filter(|&(_, count)| count >= 2 && 2 * count >= links);
    common.max_by_key(|&(prefix, count)| (count, prefix.len())).map_or("", |(prefix, _)| prefix)
}

/// A name in lower case, without a namespace such as `mixamorig:` or `Armature|`. Some exporters
/// drop Mixamo's colon, or make an underscore of it.
fn bare_name(name: &str) -> String {
    let lower = name.rsplit([':', '|']).next().unwrap_or(name).trim().to_lowercase();
    let is_joint = |letter: char| letter.is_ascii_digit() || letter == '_';
    match lower.strip_prefix("mixamorig") {
        Some(rest) => rest.trim_start_matches(is_joint).to_owned(),
        None => lower,
    }
}

/// How the node `theirs` of `donor` rests differently from `ours` in `model`, if it does.
pub(super) fn rest_difference(
    model: &Scene,
    ours: NodeId,
    donor: &Scene,
    theirs: NodeId,
) -> Option<String> {
    let (ours, theirs) = (model[ours].rest, donor[theirs].rest);
    let turn = angle_between(ours.rotation, theirs.rotation);
    let gap = ours.translation.distance(theirs.translation);
    let offset = ours.translation.length().max(theirs.translation.length());
    if !ours.scale.abs_diff_eq(theirs.scale, SAME_SHARE * ours.scale.abs().max_element()) {
        let ratio = theirs.scale.length() / ours.scale.length();
        Some(format!("is scaled by {} against the model's", decimal(ratio, 4)))
    } else if turn > SAME_TURN {
        Some(format!("is turned by {} degrees", decimal(turn.to_degrees(), 1)))
    } else {
        (gap > SAME_SHARE * offset + 1e-4).then(|| format!("lies {} away", Length::Metres(gap)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_and_letter_case_do_not_count() {
        for name in
            ["mixamorig:Hips", "mixamorig12:Hips", "mixamorigHips", "mixamorig_Hips", "Rig|HIPS"]
        {
            assert_eq!(bare_name(name), "hips", "{name}");
        }
    }
}
