//! What is asked of one clip's export, gathered from the options and the extras.

mod effects;
mod imported;
mod nodes;
mod placement;

use std::ops::RangeInclusive;
use std::sync::Arc;

pub(super) use self::effects::{Effect, sound_name};
use self::imported::Imported;
use self::nodes::NodeSettings;
pub(super) use self::placement::TriggerBox;
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::allowance::Allowance;
use crate::format::Context;
use crate::formats::rvgl::animation::Mode;
use crate::formats::rvgl::binary::collision::Surface;
use crate::formats::rvgl::codes::BAD_SETTING;
use crate::formats::rvgl::extras::{ClipExtras, EXTRAS};
use crate::formats::rvgl::guesses::EASINGS;
use crate::formats::rvgl::look::LookOptions;
use crate::formats::rvgl::options::{Deform, Settings, WriteOptions};
use crate::formats::rvgl::track::SlotChoice;
use crate::length::Length;
use crate::rig::Isometry;
use crate::scene::axes::Axes;
use crate::scene::body::Bounds;
use crate::scene::{Clip, Easing, NodeId, Player, Scene};

/// The options of the whole export.
pub(super) struct Given {
    pub(super) options: WriteOptions,
    pub(super) look: LookOptions,
    /// The settings among the options.
    pub(super) settings: Settings,
    /// From the game's space to glTF's.
    pub(super) axes: Axes,
    /// The box around the track's world, in glTF's axes and metres.
    pub(super) world: Option<Bounds>,
}

/// Metres that the error aims between when no tolerance is given. The larger is one game unit.
pub(crate) const AIMS: RangeInclusive<f64> = 0.002..=0.01;

/// What is asked of a clip, or of a [`Portion`](super::portion::Portion) of one.
#[derive(Clone)]
pub(super) struct Request<'a> {
    pub(super) scene: &'a Scene,
    /// What is written: the whole clip, or one period of it.
    pub(super) clip: &'a Clip,
    /// What the result is measured against.
    pub(super) whole_clip: &'a Clip,
    /// How often `clip` plays in `whole_clip`.
    pub(super) repeats: usize,
    /// The clip's lasting id.
    pub(super) id: Option<String>,
    pub(super) deform: Deform,
    pub(super) world: Option<Bounds>,
    pub(super) allowance: Arc<Allowance>,
    /// Metres of error that nobody would see on a model of the clip's whole size. An aim widens to
    /// this before anything is refused; 0 if the tolerance was given.
    pub(super) last_resort: f64,
    pub(super) options: &'a WriteOptions,
    pub(super) look: &'a LookOptions,
    /// From the game's space to glTF's.
    pub(super) axes: Axes,
    /// What the keyframes may cost, in metres.
    pub(super) tolerance: f64,
    /// Radius that a node without geometry is measured on, in metres.
    pub(super) shell: f64,
    /// The nodes to export, parents first.
    pub(super) nodes: Vec<NodeId>,
    /// Of every node of the scene. Collision and surface are settled here, node by node.
    pub(super) node_settings: Arc<[NodeSettings]>,
    /// Of the object as a whole.
    pub(super) settings: Settings,
    /// The same without what the roots say.
    common: Settings,
    pub(super) slot_choice: SlotChoice,
    pub(super) import: Option<Arc<Imported>>,
    /// In order of time.
    pub(super) effects: Vec<Effect>,
    pub(super) triggers: Vec<TriggerBox>,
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
        let allowances = Allowance::for_each(scene, &scene.clips, cx);
        let request = |(index, allowance)| {
            Self::new(scene, index, given, allowance, node_settings.clone(), cx, log)
        };
        let requests = allowances.into_iter().enumerate().map(request).collect();
        log.stop_on_error().map(|()| requests)
    }

    fn new(
        scene: &'a Scene,
        index: usize,
        given: &'a Given,
        allowance: Allowance,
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

        let (of_clip, own): (Settings, ClipExtras) = EXTRAS.load_two(&clip.extras, &clip.name, log);
        let allowance = match own.tolerance {
            Some(metres) if metres > 0.0 => {
                let tolerance = Some(Length::Metres(metres));
                Allowance::new(scene, clip, &Context { tolerance, ..*cx })
            }
            Some(_) => {
                let message =
                    format!("the tolerance of {:?} is ignored: it must be above 0", clip.name);
                log.push(BAD_SETTING.with(message).severity(Severity::Warning).clip(&clip.name));
                allowance
            }
            None => allowance,
        };
        let allowance = allowance.aiming_between(AIMS);
        // Collision said for the whole object reaches its nodes; said on a root, it stays in that
        // tree.
        let common = given.settings.clone().or(&of_clip);
        let settings = Settings {
            collision: common.collision,
            surface: common.surface,
            ..roots
                .iter()
                .fold(common.clone(), |settings, root| settings.or(&node_settings[root.0].settings))
        };

        let import = imported::choose(scene, clip, &roots, &mut nodes, &node_settings, cx, log);
        let is_box = |node: &mut NodeId| node_settings[node.0].extras.trigger_box.is_some();
        let boxes: Vec<NodeId> = nodes.extract_if(.., is_box).collect();
        let size = scene.size([clip]);
        let mut request = Self {
            scene,
            clip,
            options: &given.options,
            look: &given.look,
            axes: given.axes,
            whole_clip: clip,
            repeats: 1,
            id: own.id.filter(|id| !id.is_empty()),
            deform: own.deform.unwrap_or(given.options.deform),
            world: given.world,
            tolerance: allowance.least_room(),
            last_resort: if allowance.is_given() { 0.0 } else { 0.001 * size.diagonal },
            allowance: Arc::new(allowance),
            common,
            shell: size.shell,
            nodes,
            node_settings,
            settings,
            slot_choice: SlotChoice::From(0),
            import: import.map(Arc::new),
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
        request.effects = effects::gather(&request, &given.settings.effects, &of_clip.effects, log);
        request.triggers = placement::triggers(&request, &boxes, &start, log);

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

        if came_with_another {
            SlotChoice::From(0)
        } else if slot != import.animation.slot {
            SlotChoice::Outright(slot)
        } else if self.node_settings[import.root.0].is_from(cx) {
            SlotChoice::Home(slot)
        } else {
            SlotChoice::IfFree(slot)
        }
    }

    /// What a node's mesh is to a car; `None` if cars pass through it.
    pub(super) fn surface_of(&self, node: NodeId) -> Option<Surface> {
        let own = &self.node_settings[node.0].settings;
        let surface = self.settings.surface.or(own.surface);
        let only_collides = self.node_settings[node.0].extras.collision_only == Some(true);
        let collides =
            only_collides || self.settings.collision.or(own.collision).unwrap_or(surface.is_some());
        collides.then(|| surface.unwrap_or_default())
    }

    pub(super) fn mode(&self) -> Mode {
        let plays_once = self.clip.extras.get("looping") == Some(&false.into());
        self.settings.mode.unwrap_or(if plays_once { Mode::Once } else { Mode::Loop })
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
