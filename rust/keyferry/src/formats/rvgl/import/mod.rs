//! A track's animations as a scene: one tree and one clip for each slot, in slot order.

mod materials;
mod models;
mod motion;
mod placing;
mod scenery;

use self::models::Models;
pub(super) use self::models::{PLACEHOLDER, PLACEHOLDER_FACES};
use super::animation::{Animation, Assets, Kind};
use super::binary::records::{Record, RecordKind};
use super::codes::NO_ANIMATION;
use super::extras::{self, NodeExtras};
use super::look::SceneryOptions;
use super::options::{Cue, ReadOptions, Settings, Units};
use super::playback::Performance;
use super::syntax::{self, print};
use super::track::{self, Mark, RecordFile};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::names::UniqueNames;
use crate::options::BAD_OPTION;
use crate::scene::axes::Axes;
use crate::scene::{Node, NodeId, Scene};
use crate::text::Text;

/// Blender cuts names off a little after this.
const LONGEST_NAME: usize = 60;

pub(super) fn read(
    bytes: &[u8],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Scene, Refused> {
    let axes = Units::axes(cx, log)?;
    let text = Text::decode(cx.path, bytes);
    if text.string.contains('\0') {
        return Err(log.refuse(syntax::not_text(cx.path)));
    }
    let document = syntax::parse(&text, log)?;
    let SceneryOptions { world } = cx.options.parse(log)?;
    if bytes.is_empty() && !world {
        let problem = NO_ANIMATION.with(format!("{} is missing or empty", cx.path));
        return Err(log.refuse(problem.advise("show the track's world alone", "world", true)));
    }
    if document.animations.is_empty() && !world {
        let problem = NO_ANIMATION.with(format!("{} holds no ANIMATION block", cx.path));
        return Err(log.refuse(
            problem.help("check that this is the track's custom_animations.txt, and whole"),
        ));
    }
    let ReadOptions { slots: chosen } = cx.options.parse(log)?;
    let slots = document.slots();
    if let Some(slot) = chosen.iter().find(|&&slot| !slots.contains_key(&slot.into())) {
        let problem = BAD_OPTION.with(format!("{} has no slot {slot}", cx.path));
        return Err(log.refuse(problem.help("keyferry info lists what the track holds")));
    }
    let mut importer = Importer {
        cx,
        axes,
        scene: Scene::default(),
        assets: document.names(),
        models: Models::default(),
        objects: RecordFile::open(cx, "", RecordKind::Object, log)?,
        boxes: RecordFile::open(cx, "", RecordKind::Trigger, log)?.records().collect(),
        names: UniqueNames::default(),
        keys: 0,
    };
    for (slot, animation) in slots {
        cx.checkpoint(log)?;
        if !chosen.is_empty() && !chosen.iter().any(|&it| usize::from(it) == slot) {
            continue;
        }
        let block = document.animations.iter().rfind(|block| block.value.slot == slot);
        let mark = block.and_then(|block| Mark::find(&text.string[block.span.clone()]));
        let name = mark.map(|mark| mark.clip().to_owned()).or_else(|| animation.name.clone());
        let name = name.filter(|name| !name.trim().is_empty());
        let name =
            importer.names.claim(&name.unwrap_or_else(|| format!("Slot {slot}")), LONGEST_NAME);
        importer.add(animation, &name, log)?;
    }
    if chosen.is_empty() {
        importer.add_boxes(None, |_| true);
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
    objects: RecordFile,
    /// The trigger boxes that no node stands for yet.
    boxes: Vec<Record>,
    names: UniqueNames,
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
        let root = self.add_root(animation, name);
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
        self.place(animation, root, log)
    }

    /// The node that stands for the object, not yet placed.
    fn add_root(&mut self, animation: &Animation, name: &str) -> NodeId {
        let settings = Settings {
            slot: u8::try_from(animation.slot).ok(),
            mode: Some(animation.mode),
            needs_trigger: Some(animation.needs_trigger),
            trigger_once: Some(animation.trigger_once),
            pre_countdown: Some(animation.pre_countdown),
            ..Settings::default()
        };
        let origin = NodeExtras {
            track: Some(track::name(self.cx).to_owned()),
            source: Some(print::excerpt(animation, &self.assets)),
            scale: Some(self.axes.unit),
            ..NodeExtras::default()
        };
        let mut root = Node::new(name, None);
        extras::store(&mut root.extras, &settings);
        extras::store(&mut root.extras, &origin);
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
