//! A track's animations as a scene: one tree and one clip for each slot, in slot order.

mod materials;
mod models;
mod motion;
mod scenery;

use self::models::Models;
pub(super) use self::models::{PLACEHOLDER, PLACEHOLDER_FACES};
use super::animation::{Animation, Assets, Kind};
use super::binary::records::{OBJECT_SIZE, Placement};
use super::codes::{NO_ANIMATION, TRACK_NOTE};
use super::extras::{self, NodeExtras};
use super::look::SceneryOptions;
use super::options::{Cue, Settings, Units};
use super::playback::Performance;
use super::syntax::{self, print};
use super::track::{self, Mark};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::names::UniqueNames;
use crate::rig::Isometry;
use crate::scene::axes::Axes;
use crate::scene::{Node, NodeId, Scene};
use crate::text::Text;

pub(super) fn read(
    bytes: &[u8],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Scene, Refused> {
    let axes = Units::axes(cx, log)?;
    let text = Text::decode(cx.path, bytes);
    let document = syntax::parse(&text, log)?;
    let SceneryOptions { world } = cx.options.parse(log)?;
    if document.animations.is_empty() && !world {
        let problem = NO_ANIMATION.with(format!("{} holds no ANIMATION block", cx.path));
        return Err(log.refuse(
            problem.help("check that this is the track's custom_animations.txt, and whole"),
        ));
    }
    let objects = track::RecordFile::open(cx, "", "fob", OBJECT_SIZE, log)?;
    let placements: Vec<Placement> =
        objects.content.records.iter().filter_map(|record| Placement::parse(record)).collect();
    let (scene, assets, models) = (Scene::default(), document.names(), Models::default());
    let mut importer = Importer { cx, axes, scene, assets, models, placements, keys: 0 };
    let mut names = UniqueNames::default();
    for (slot, animation) in document.slots() {
        cx.checkpoint(log)?;
        let block = document.animations.iter().rfind(|block| block.value.slot == slot);
        let exported = block
            .and_then(|block| Mark::find(&text.string[block.span.clone()]))
            .map(|mark| mark.clip);
        let name =
            exported.or_else(|| animation.name.clone()).filter(|name| !name.trim().is_empty());
        importer.add(
            animation,
            &names.claim(&name.unwrap_or_else(|| format!("Slot {slot}")), 60),
            log,
        )?;
    }
    if world {
        scenery::add(&mut importer.scene, &mut importer.models, &axes, cx, log)?;
    }
    log.stop_on_error().map(|()| importer.scene)
}

struct Importer<'a> {
    cx: &'a Context<'a>,
    axes: Axes,
    scene: Scene,
    assets: Assets,
    models: Models,
    placements: Vec<Placement>,
    /// Generated so far.
    keys: usize,
}

/// The nodes that one bone became.
#[derive(Clone, Copy)]
struct Limb {
    node: NodeId,
    /// The node that `Visible` acts on, if there is a mesh to hide.
    shown: Option<NodeId>,
    /// How far that mesh reaches from the bone, in metres.
    radius: f64,
}

impl Importer<'_> {
    fn add(
        &mut self,
        animation: &Animation,
        name: &str,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let performance = Performance::new(animation, &self.axes);
        let root = self.add_root(animation, name, log);
        let mut limbs: Vec<Limb> = Vec::new();
        for (index, bone) in animation.bones.iter().enumerate() {
            let model = bone.model.and_then(|id| {
                self.models.get(id, &self.assets, &mut self.scene, self.cx, &self.axes, log)
            });
            let label = model
                .as_ref()
                .map_or_else(|| format!("bone{}", bone.id), |model| model.name.clone());
            let mut node = Node::new(
                format!("{}.{} {label}", animation.slot, bone.id),
                Some(performance.parents[index].map_or(root, |parent| limbs[parent].node)),
            );
            node.rest = performance.local(index, 0.0).into();
            extras::store(
                &mut node.extras,
                &NodeExtras { bone: Some(bone.id), ..NodeExtras::default() },
            );
            extras::store(
                &mut node.extras,
                &Settings {
                    effects: cues(animation, bone.id, &self.assets),
                    ..Settings::default()
                },
            );
            let node = self.scene.add_node(node);

            // In glTF a hidden node hides its children, and in the game it does not.
            let blinks = performance.legs[index].iter().any(|leg| !leg.visible);
            let shown = model.as_ref().map(|model| {
                let apart = blinks && performance.parents.contains(&Some(index));
                let shown = if apart {
                    self.scene
                        .add_node(Node::new(format!("{} mesh", self.scene[node].name), Some(node)))
                } else {
                    node
                };
                model.show_on(&mut self.scene[shown]);
                shown
            });
            limbs.push(Limb { node, shown, radius: model.map_or(0.0, |model| model.radius) });
        }
        let clip = motion::clip(
            &mut self.scene,
            name,
            &performance,
            &limbs,
            &mut self.keys,
            self.cx,
            log,
        )?;
        self.scene.clips.push(clip);
        Ok(())
    }

    /// The node that stands for the object as the track places it.
    fn add_root(&mut self, animation: &Animation, name: &str, log: &mut Diagnostics) -> NodeId {
        let slot = animation.slot;
        let copies: Vec<Placement> =
            self.placements.iter().copied().filter(|placement| placement.is_of(slot)).collect();
        if copies.len() > 1 {
            let message = format!(
                "the track has {} copies of {name:?}; it is imported once, where the first one \
                 stands",
                copies.len()
            );
            log.push(TRACK_NOTE.with(message).clip(name));
        }
        let mut root = Node::new(name, None);
        root.rest =
            copies.first().map_or(Isometry::IDENTITY, |first| first.pose(&self.axes)).into();
        let settings = Settings {
            slot: u8::try_from(slot).ok(),
            mode: Some(animation.mode),
            needs_trigger: Some(animation.needs_trigger),
            trigger_once: Some(animation.trigger_once),
            pre_countdown: Some(animation.pre_countdown),
            trigger_id: copies
                .first()
                .copied()
                .and_then(|mut first| u8::try_from(*first.trigger_id()).ok()),
            ..Settings::default()
        };
        let (track, source) =
            (Some(track::name(self.cx).to_owned()), Some(print::excerpt(animation, &self.assets)));
        extras::store(&mut root.extras, &settings);
        let (scale, stood) =
            (Some(self.axes.unit), Some((root.rest.translation.into(), root.rest.rotation.into())));
        extras::store(
            &mut root.extras,
            &NodeExtras { track, source, scale, stood, ..NodeExtras::default() },
        );
        self.scene.add_node(root)
    }
}

/// A bone's effects as extras hold them.
pub(super) fn cues(animation: &Animation, bone: usize, assets: &Assets) -> Vec<Cue> {
    let times = animation.key_times();
    let name = |id: &Option<usize>| {
        id.and_then(|id| assets.get(&(Kind::Sound, id))).cloned().unwrap_or_default()
    };
    let steps = animation.steps_of(bone).filter(|(_, step)| !step.effects.is_empty());
    steps
        .map(|(keyframe, step)| Cue {
            time: times[keyframe],
            effects: step.effects.renamed(name),
            ..Cue::default()
        })
        .collect()
}
