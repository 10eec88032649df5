//! What is asked of one clip's export, gathered from the options and the extras.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{DQuat, DVec3};

use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::format::Context;
use crate::formats::rvgl::animation::{Animation, Assets, EASINGS, Mode};
use crate::formats::rvgl::binary::records::Trigger;
use crate::formats::rvgl::codes::{BAD_SETTING, TRACK_CONFLICT, TRACK_NOTE};
use crate::formats::rvgl::effects::Effects;
use crate::formats::rvgl::import::PLACEHOLDER_FACES;
use crate::formats::rvgl::options::{self, Cue, NodeExtras, Placing, Settings, WriteOptions};
use crate::formats::rvgl::syntax;
use crate::formats::rvgl::track::{self, Wish};
use crate::names::{nearest, slug};
use crate::rig::Isometry;
use crate::scene::axes::Axes;
use crate::scene::body::{Body, Bounds};
use crate::scene::{Clip, Easing, NodeId, Player, Pose, Scene, Transform};
use crate::text::Text;
use crate::wording::decimal;

/// What one node's extras say.
#[derive(Clone, Debug, Default)]
pub(super) struct Notes {
    pub(super) settings: Settings,
    pub(super) extras: NodeExtras,
}

/// The animation that a tree was imported from.
pub(super) struct Import {
    root: NodeId,
    pub(super) animation: Animation,
    pub(super) assets: Assets,
    /// The nodes that its bones became, each with the bone's id.
    pub(super) bones: Vec<(NodeId, usize)>,
}

/// A [`Cue`] that has found its node.
pub(super) struct Effect {
    pub(super) node: NodeId,
    pub(super) time: f64,
    pub(super) effects: Effects<String>,
}

pub(super) struct Brief<'a> {
    pub(super) scene: &'a Scene,
    pub(super) clip: &'a Clip,
    pub(super) options: &'a WriteOptions,
    /// From the game's space to glTF's.
    pub(super) axes: Axes,
    /// In metres.
    pub(super) tolerance: f64,
    /// Radius that a node without geometry is measured on, in metres.
    pub(super) shell: f64,
    /// The nodes to export, parents first.
    pub(super) cast: Vec<NodeId>,
    /// Of every node of the scene. Collision and surface are settled here, node by node.
    pub(super) notes: Arc<[Notes]>,
    /// Of the object as a whole.
    pub(super) settings: Settings,
    pub(super) wish: Wish,
    pub(super) import: Option<Import>,
    /// In order of time.
    pub(super) effects: Vec<Effect>,
    pub(super) triggers: Vec<Trigger>,
    /// From the object's space to the world.
    pub(super) placement: Isometry,
}

impl<'a> Brief<'a> {
    /// One for each clip. `given` are the settings among the options.
    pub(super) fn all(
        scene: &'a Scene,
        options: &'a WriteOptions,
        given: &Settings,
        axes: Axes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Self>, Refused> {
        let notes: Arc<[Notes]> = notes(scene, log).into();
        let mut briefs = Vec::new();
        for (index, clip) in scene.clips.iter().enumerate() {
            let (mut cast, animated, size) =
                (scene.cast(clip), scene.animated_trees([clip]), scene.size([clip]));
            let mut roots: Vec<NodeId> =
                cast.iter().copied().filter(|&node| scene[node].parent.is_none()).collect();
            roots.sort_by_key(|root| !animated[root.0]);
            let of_clip: Settings = options::load(&clip.extras, || clip.name.clone(), log);
            options::vet(&clip.extras, false, || clip.name.clone(), log);
            let cues: Vec<Cue> = given.effects.iter().chain(&of_clip.effects).cloned().collect();
            // A tree with several clips was imported with the one that bears its name.
            let is_anothers = |root: NodeId| {
                scene[root].name != clip.name
                    && animated[root.0]
                    && scene.clips.iter().any(|other| other.name == scene[root].name)
            };
            let mut imports =
                roots.iter().filter_map(|&root| Import::of(scene, root, &cast, &notes));
            let import = imports.next();
            for other in imports {
                let (name, slot) = (scene.label(other.root), other.animation.slot);
                let problem = TRACK_CONFLICT.with(format!(
                    "{name:?}, imported from slot {slot}, becomes part of {:?}",
                    clip.name
                ));
                log.push(
                    problem
                        .object(name)
                        .clip(&clip.name)
                        .help("give it a clip of its own or leave it out, or it may show twice"),
                );
            }
            // Collision said for the whole object reaches its nodes; said on a root, it stays in
            // that tree.
            let whole = given.clone().or(&of_clip);
            let (collision, surface) = (whole.collision, whole.surface);
            let settings = Settings {
                collision,
                surface,
                ..roots.iter().fold(whole, |settings, root| settings.or(&notes[root.0].settings))
            };

            let wish = match (given.slot.map(usize::from), settings.slot.map(usize::from), &import)
            {
                (Some(slot), ..) if index > 0 => Wish::From(slot),
                (None, Some(_), Some(import)) if is_anothers(import.root) => Wish::From(0),
                (None, Some(slot), Some(import)) if slot == import.animation.slot => {
                    match &notes[import.root.0].extras.track {
                        Some(track) if track.eq_ignore_ascii_case(track::name(cx)) => {
                            Wish::Home(slot)
                        }
                        _ => Wish::IfFree(slot),
                    }
                }
                (_, slot, _) => slot.map_or(Wish::From(0), Wish::Outright),
            };
            let boxes: Vec<NodeId> =
                cast.extract_if(.., |node| notes[node.0].extras.trigger_box.is_some()).collect();
            let (tolerance, notes, placement) =
                (cx.tolerance_for(size.diagonal), notes.clone(), Isometry::IDENTITY);
            let (effects, triggers) = Default::default();
            let mut brief = Self {
                scene,
                clip,
                options,
                axes,
                tolerance,
                shell: size.shell,
                cast,
                notes,
                settings,
                wish,
                import,
                effects,
                triggers,
                placement,
            };
            let start = Player::new(scene, Some(clip)).at(0.0);
            brief.effects = brief.gather_effects(&cues, log);
            brief.triggers = brief.gather_triggers(&boxes, &start, log);
            brief.placement = brief.choose_placement(&start);
            briefs.push(brief);
        }
        log.stop_on_error().map(|()| briefs)
    }

    pub(super) fn mode(&self) -> Mode {
        let plays_once = self.clip.extras.get("looping") == Some(&false.into());
        self.settings.mode.unwrap_or(if plays_once { Mode::Once } else { Mode::Loop })
    }

    /// Whether it is an import whose root stands where it did.
    pub(super) fn is_unmoved(&self) -> bool {
        let stood = self.import.as_ref().and_then(|import| self.notes[import.root.0].extras.stood);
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

    /// `loose` are the cues that no node holds.
    fn gather_effects(&self, loose: &[Cue], log: &mut Diagnostics) -> Vec<Effect> {
        let (scene, clip) = (self.scene, self.clip);
        let first_mover = self
            .cast
            .iter()
            .copied()
            .find(|&node| clip.tracks.iter().any(|track| track.node == node))
            .or(self.cast.first().copied());
        let held = self.cast.iter().flat_map(|&node| {
            self.notes[node.0].settings.effects.iter().map(move |cue| (Some(node), cue))
        });
        let cues = held
            .chain(loose.iter().map(|cue| (first_mover, cue)))
            .filter(|(_, cue)| cue.clip.as_ref().is_none_or(|name| *name == clip.name));
        let mut effects = Vec::new();
        for (holder, cue) in cues {
            let node = cue.node.as_ref().map_or(holder, |name| {
                self.cast.iter().copied().find(|&node| scene[node].name == *name)
            });
            let subject = format!(
                "the effect at {} s on {:?}",
                decimal(cue.time, 3),
                node.map_or_else(|| cue.node.clone().unwrap_or_default(), |node| scene.label(node))
            );
            let known = |name: &String| {
                self.import
                    .as_ref()
                    .is_some_and(|import| import.assets.values().any(|known| known == name))
            };
            let sound = |name: &String| {
                if name.is_empty() || known(name) { name.clone() } else { sound_name(name) }
            };
            match (node, cue.effects.check_ranges()) {
                // It belongs to another clip's cast.
                (None, _)
                    if scene.nodes.iter().any(|node| Some(&node.name) == cue.node.as_ref()) => {}
                (None, _) => {
                    let guess = nearest(
                        cue.node.as_deref().unwrap_or_default(),
                        scene.nodes.iter().map(|node| node.name.as_str()),
                    );
                    let help = guess.map_or("keyferry info lists the nodes".to_owned(), |name| {
                        format!("did you mean {name:?}?")
                    });
                    log.push(
                        BAD_SETTING
                            .with(format!("{subject} names no node of the model"))
                            .help(help),
                    );
                }
                // What a released track says is kept, whatever the manual allows.
                (Some(node), Err(fault)) if self.import.is_none() => log.push(
                    BAD_SETTING.with(format!("{subject}: {fault}")).object(scene.label(node)),
                ),
                (Some(node), _) if cue.effects.is_empty() => {
                    log.push(
                        BAD_SETTING
                            .with(format!("{subject} has no sound, spark or light"))
                            .object(scene.label(node)),
                    );
                }
                (Some(node), _)
                    if !(0.0..=clip.duration * (1.0 + 1e-6) + 1e-4).contains(&cue.time) =>
                {
                    let problem = crate::export::losses::NOT_CARRIED
                        .with(format!("{subject} lies outside {:?}, and is left out", clip.name));
                    log.push(
                        problem
                            .object(scene.label(node))
                            .clip(&clip.name)
                            .help("times count from the start of the clip"),
                    );
                }
                (Some(node), _) => {
                    let renamed = cue.effects.renamed(sound);
                    if let Some(name) = renamed
                        .sound
                        .as_ref()
                        .and_then(|sound| sound.name.as_ref())
                        .filter(|_| renamed != cue.effects)
                    {
                        log.push(
                            TRACK_NOTE
                                .with(format!("{subject} plays its sound under the name {name:?}"))
                                .clip(&clip.name),
                        );
                    }
                    effects.push(Effect { node, time: cue.time, effects: renamed });
                }
            }
        }
        effects.sort_by(|a, b| a.time.total_cmp(&b.time));
        let nodes: BTreeSet<NodeId> =
            effects.iter().filter(|_| self.import.is_none()).map(|effect| effect.node).collect();
        for node in nodes {
            let own =
                effects.iter().filter(|effect| effect.node == node).map(|effect| &effect.effects);
            for what in Effects::never_started(own) {
                let problem = BAD_SETTING
                    .with(format!("{:?} has a {what}, so it never starts", scene.label(node)));
                log.push(
                    problem
                        .severity(Severity::Warning)
                        .object(scene.label(node))
                        .help("add that to its first entry"),
                );
            }
        }
        effects
    }

    fn gather_triggers(
        &self,
        boxes: &[NodeId],
        start: &Pose,
        log: &mut Diagnostics,
    ) -> Vec<Trigger> {
        let id = self.settings.trigger_id.unwrap_or(0);
        let modelled = boxes.iter().filter_map(|node| {
            let tag = self.notes[node.0].extras.trigger_box?;
            Some(Trigger {
                id: tag.id.unwrap_or(id),
                lap: tag.lap,
                cube: Transform::from_affine(&start.world[node.0]),
            })
        });
        let given = self.options.triggers.iter().map(|given| {
            let cube = Transform {
                translation: given.centre.into(),
                rotation: DQuat::IDENTITY,
                scale: DVec3::from(given.size) / 2.0,
            };
            Trigger { id, lap: given.lap, cube }
        });
        let triggers: Vec<Trigger> = modelled.chain(given).collect();
        if triggers
            .iter()
            .any(|trigger| trigger.cube.scale.abs().min_element() < 1e-9 || trigger.lap < -1)
        {
            log.push(
                BAD_SETTING
                    .with("a trigger box is flat, or has a lap below -1")
                    .help("give it a size along all three axes"),
            );
        }
        triggers
    }

    fn choose_placement(&self, start: &Pose) -> Isometry {
        if let Some(import) = &self.import {
            return Transform::from_affine(&start.world[import.root.0]).into();
        }
        let (mut bounds, mut points) = (Bounds::EMPTY, Vec::new());
        for &node in self.cast.iter().filter(|_| self.options.placement != Placing::Origin) {
            Body::of(self.scene, node).place(start, &mut points);
            bounds = bounds.with(points.iter().copied());
        }
        let foot = if bounds == Bounds::EMPTY {
            DVec3::ZERO
        } else {
            bounds.centre().with_y(bounds.min.y)
        };
        // Whole game units, which the record's single precision holds exactly.
        Isometry::at((foot / self.axes.unit).round() * self.axes.unit)
    }
}

/// Reads every node's extras, and hands collision and surface down the trees.
fn notes(scene: &Scene, log: &mut Diagnostics) -> Vec<Notes> {
    let mut notes = vec![Notes::default(); scene.nodes.len()];
    for node in scene.parents_first() {
        let (extras, owner) = (&scene[node].extras, || scene.label(node));
        options::vet(extras, scene[node].parent.is_some(), owner, log);
        let mut own = Notes {
            settings: options::load(extras, owner, log),
            extras: options::load(extras, owner, log),
        };
        // An imported mesh had its own collision file or none, whatever its parent had.
        if let Some(parent) = scene[node]
            .parent
            .filter(|_| own.extras.model.is_none())
            .map(|parent| &notes[parent.0].settings)
        {
            (own.settings.collision, own.settings.surface) = (
                own.settings.collision.or(parent.collision),
                own.settings.surface.or(parent.surface),
            );
        }
        let triangles = scene[node]
            .mesh
            .iter()
            .flat_map(|&mesh| &scene[mesh].primitives)
            .map(|primitive| primitive.triangles.len());
        // A mesh modelled in a placeholder's stead is a new model, which must not replace one of
        // the game's own.
        let was_replaced =
            own.extras.placeholder.take_if(|_| triangles.sum::<usize>() != PLACEHOLDER_FACES)
                == Some(true);
        own.extras.model = own.extras.model.filter(|name| is_plain(name) && !was_replaced);
        notes[node.0] = own;
    }
    notes
}

/// Whether a name can stand between the quotes of a `MODEL` or `SFX` line.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_control() || c == '"')
}

fn sound_name(given: &str) -> String {
    let name = crate::files::name_of(given);
    let name = if name.to_ascii_lowercase().ends_with(".wav") {
        crate::files::stem_of(name)
    } else {
        name
    };
    let is_safe = !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_safe { name.to_owned() } else { slug(name, 32) }
}

impl Import {
    /// `None` unless the root has an import's text and it still reads; the curves alone are then
    /// used.
    fn of(scene: &Scene, root: NodeId, cast: &[NodeId], notes: &[Notes]) -> Option<Self> {
        let text = Text::decode("", notes[root.0].extras.source.as_ref()?.as_bytes());
        let document = syntax::parse(&text, &mut Diagnostics::default()).ok()?;
        let in_tree = cast.iter().filter(|&&node| scene.lineage(node).last() == Some(root));
        let bones = in_tree.filter_map(|&node| Some((node, notes[node.0].extras.bone?))).collect();
        Some(Self {
            root,
            assets: document.names(),
            animation: document.animations.first()?.value.clone(),
            bones,
        })
    }
}
