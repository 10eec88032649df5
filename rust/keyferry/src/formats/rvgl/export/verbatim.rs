//! An imported animation goes back with its own keyframes for as long as they still fit.

use super::keys::SlotChain;
use super::request::Request;
use super::skeleton::Skeleton;
use crate::formats::rvgl::animation::Kind;
use crate::formats::rvgl::import::cues;
use crate::schedule::JUMP_SECONDS;

/// The imported animation on today's members, if bones, length and effects are still its own.
/// Whether the motion is, only a replay can tell.
pub(super) fn chain(
    request: &Request<'_>,
    skeleton: &Skeleton,
    sounds: &[String],
) -> Option<SlotChain> {
    let import = request.import.as_ref()?;
    let mut animation = import.animation.clone();
    let is_near = |a: f64, b: f64| (a - b).abs() <= JUMP_SECONDS + 2e-7 * a;
    if animation.bones.len() != skeleton.members.len()
        || !is_near(*animation.key_times().last()?, request.clip.duration)
    {
        return None;
    }
    let mut shown = Vec::new();
    for bone in &mut animation.bones {
        let &(node, _) = import.bones.iter().find(|(_, id)| *id == bone.id)?;
        let member = skeleton.members.iter().position(|member| member.node == Some(node))?;
        let before = cues(&import.animation, bone.id, &import.assets);
        let now: Vec<_> = request.effects.iter().filter(|effect| effect.node == node).collect();
        let is_same = before.len() == now.len()
            && before
                .iter()
                .zip(now)
                .all(|(a, b)| is_near(a.time, b.time) && a.effects == b.effects);
        if !is_same {
            return None;
        }
        bone.model = (!skeleton.members[member].pieces.is_empty()).then_some(member);
        shown.push((member, bone.id));
    }
    let steps = animation.keyframes.iter_mut().flat_map(|keyframe| &mut keyframe.steps);
    for sound in steps.filter_map(|step| step.effects.sound.as_mut()?.name.as_mut()) {
        let name = sound.and_then(|id| import.assets.get(&(Kind::Sound, id)));
        *sound = sounds.iter().position(|sound| Some(sound) == name);
    }
    Some(SlotChain { slots: vec![animation], shown, combined: Vec::new(), is_unfolded: false })
}
