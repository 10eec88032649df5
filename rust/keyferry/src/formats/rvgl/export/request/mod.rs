//! What is asked of one clip's export, gathered from the options and the extras.

mod effects;
mod imported;
mod nodes;
mod placement;

use std::sync::Arc;

use glam::DQuat;

use self::effects::Effect;
use self::imported::Imported;
use self::nodes::NodeSettings;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::rvgl::animation::Mode;
use crate::formats::rvgl::binary::collision::Surface;
use crate::formats::rvgl::binary::records::Trigger;
use crate::formats::rvgl::codes::TRACK_CONFLICT;
use crate::formats::rvgl::extras;
use crate::formats::rvgl::guesses::EASINGS;
use crate::formats::rvgl::look::LookOptions;
use crate::formats::rvgl::options::{Cue, Settings, WriteOptions};
use crate::formats::rvgl::track::{self, SlotChoice};
use crate::rig::Isometry;
use crate::scene::axes::Axes;
use crate::scene::{Clip, Easing, NodeId, Player, Scene};

/// The options of the whole export.
pub(super) struct Given {
    pub(super) options: WriteOptions,
    pub(super) look: LookOptions,
    /// The settings among the options.
    pub(super) settings: Settings,
    /// From the game's space to glTF's.
    pub(super) axes: Axes,
}

pub(super) struct Request<'a> {
    pub(super) scene: &'a Scene,
    pub(super) clip: &'a Clip,
    pub(super) options: &'a WriteOptions,
    pub(super) look: &'a LookOptions,
    /// From the game's space to glTF's.
    pub(super) axes: Axes,
    /// In metres.
    pub(super) tolerance: f64,
    /// Radius that a node without geometry is measured on, in metres.
    pub(super) shell: f64,
    /// The nodes to export, parents first.
    pub(super) nodes: Vec<NodeId>,
    /// Of every node of the scene. Collision and surface are settled here, node by node.
    pub(super) node_settings: Arc<[NodeSettings]>,
    /// Of the object as a whole.
    pub(super) settings: Settings,
    pub(super) slot_choice: SlotChoice,
    pub(super) import: Option<Imported>,
    /// In order of time.
    pub(super) effects: Vec<Effect>,
    pub(super) triggers: Vec<Trigger>,
    /// From the object's space to the world.
    pub(super) placement: Isometry,
}

impl<'a> Request<'a> {
    /// One for each clip.
    pub(super) fn all(
        scene: &'a Scene,
        given: &'a Given,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Self>, Refused> {
        let node_settings: Arc<[NodeSettings]> = nodes::read(scene, log).into();
        let request = |index| Self::new(scene, index, given, node_settings.clone(), cx, log);
        let requests = (0..scene.clips.len()).map(request).collect();
        log.stop_on_error().map(|()| requests)
    }

    fn new(
        scene: &'a Scene,
        index: usize,
        given: &'a Given,
        node_settings: Arc<[NodeSettings]>,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Self {
        let clip = &scene.clips[index];
        let mut nodes = scene.cast(clip);
        let animated = scene.animated_trees([clip]);
        let mut roots: Vec<NodeId> =
            nodes.iter().copied().filter(|&node| scene[node].parent.is_none()).collect();
        roots.sort_by_key(|root| !animated[root.0]);

        let of_clip: Settings = extras::load(&clip.extras, || clip.name.clone(), log);
        extras::vet(&clip.extras, false, || clip.name.clone(), log);
        let cues: Vec<Cue> =
            given.settings.effects.iter().chain(&of_clip.effects).cloned().collect();
        // Collision said for the whole object reaches its nodes; said on a root, it stays in that
        // tree.
        let whole = given.settings.clone().or(&of_clip);
        let settings = Settings {
            collision: whole.collision,
            surface: whole.surface,
            ..roots
                .iter()
                .fold(whole, |settings, root| settings.or(&node_settings[root.0].settings))
        };

        let mut imports =
            roots.iter().filter_map(|&root| Imported::of(scene, root, &nodes, &node_settings));
        let import = imports.next();
        for other in imports {
            let name = scene.label(other.root);
            let message = format!(
                "{name:?}, imported from slot {}, becomes part of {:?}",
                other.animation.slot, clip.name
            );
            let help = "give it a clip of its own or leave it out, or it may show twice";
            log.push(TRACK_CONFLICT.with(message).object(name).clip(&clip.name).help(help));
        }

        let is_box = |node: &mut NodeId| node_settings[node.0].extras.trigger_box.is_some();
        let boxes: Vec<NodeId> = nodes.extract_if(.., is_box).collect();
        let size = scene.size([clip]);
        let mut request = Self {
            scene,
            clip,
            options: &given.options,
            look: &given.look,
            axes: given.axes,
            tolerance: cx.tolerance_for(size.diagonal),
            shell: size.shell,
            nodes,
            node_settings,
            settings,
            slot_choice: SlotChoice::From(0),
            import,
            effects: Vec::new(),
            triggers: Vec::new(),
            placement: Isometry::IDENTITY,
        };
        request.slot_choice = match given.settings.slot {
            Some(slot) if index == 0 => SlotChoice::Outright(slot.into()),
            Some(slot) => SlotChoice::From(slot.into()),
            None => request.slot_from_extras(&animated, cx),
        };
        let start = Player::new(scene, Some(clip)).at(0.0);
        request.effects = effects::gather(&request, &cues, log);
        request.triggers = placement::triggers(&request, &boxes, &start, log);
        request.placement = placement::origin(&request, &start);
        request
    }

    /// `animated` says of each node whether the clip moves its tree.
    fn slot_from_extras(&self, animated: &[bool], cx: &Context<'_>) -> SlotChoice {
        let Some(slot) = self.settings.slot.map(usize::from) else { return SlotChoice::From(0) };
        let Some(import) = &self.import else { return SlotChoice::Outright(slot) };
        // A tree with several clips was imported with the one that bears its name.
        let name = &self.scene[import.root].name;
        let came_with_another = *name != self.clip.name
            && animated[import.root.0]
            && self.scene.clips.iter().any(|other| other.name == *name);
        let track = self.node_settings[import.root.0].extras.track.as_ref();
        if came_with_another {
            SlotChoice::From(0)
        } else if slot != import.animation.slot {
            SlotChoice::Outright(slot)
        } else if track.is_some_and(|track| track.eq_ignore_ascii_case(track::name(cx))) {
            SlotChoice::Home(slot)
        } else {
            SlotChoice::IfFree(slot)
        }
    }

    /// What a node's mesh is to a car; `None` if cars pass through it.
    pub(super) fn surface_of(&self, node: NodeId) -> Option<Surface> {
        let own = &self.node_settings[node.0].settings;
        let surface = self.settings.surface.or(own.surface);
        let collides = self.settings.collision.or(own.collision).unwrap_or(surface.is_some());
        collides.then(|| surface.unwrap_or_default())
    }

    pub(super) fn mode(&self) -> Mode {
        let plays_once = self.clip.extras.get("looping") == Some(&false.into());
        self.settings.mode.unwrap_or(if plays_once { Mode::Once } else { Mode::Loop })
    }

    /// Whether it is an import whose root stands where it did.
    pub(super) fn is_unmoved(&self) -> bool {
        let stood =
            self.import.as_ref().and_then(|import| self.node_settings[import.root.0].extras.stood);
        stood.is_some_and(|(translation, rotation)| {
            let stood =
                Isometry { translation: translation.into(), rotation: DQuat::from_array(rotation) };
            stood.distance(&self.placement, 1.0) <= 1e-4 * (1.0 + stood.translation.length())
        })
    }

    pub(super) fn needs_trigger(&self) -> bool {
        self.settings.needs_trigger.unwrap_or(!self.triggers.is_empty())
    }

    /// The easings that a fit may use besides linear. An imported animation already depends on
    /// those it had.
    pub(super) fn easings(&self) -> Vec<Easing> {
        let had = |kind: usize| {
            self.import
                .iter()
                .flat_map(|import| &import.animation.keyframes)
                .any(|keyframe| keyframe.kind == kind)
        };
        (1..EASINGS.len())
            .filter(|&kind| had(kind) || self.options.easing && EASINGS[kind] != Easing::Overshoot)
            .map(|kind| EASINGS[kind])
            .collect()
    }
}
