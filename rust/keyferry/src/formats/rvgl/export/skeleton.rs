//! A clip as RVGL bones, each with at most one model, and how they are shared out over slots.

use std::ops::Range;

use super::flipbook::{self, Flipbook};
use super::geometry;
use super::request::Request;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::formats::rvgl::animation::MOST_BONES;
use crate::formats::rvgl::binary::mesh;
use crate::formats::rvgl::codes::TRACK_NOTE;
use crate::formats::rvgl::options::Deform;
use crate::rig::{Deformation, Isometry, Piece, Rig, RigOptions, Sample, Series};
use crate::scene::NodeId;
use crate::schedule::{JUMP_SECONDS, Schedule};
use crate::wording::counted;

/// A mesh that departs from rigid by more than this share of the tolerance leaves too little for
/// the keyframes.
const RIGID_ENOUGH: f64 = 0.8;

/// What becomes one bone.
#[derive(Clone, Debug)]
pub(super) struct Member {
    /// The node whose frame it has, if it has that of one.
    pub(super) node: Option<NodeId>,
    /// An earlier member; `None` for the first alone.
    pub(super) parent: Option<usize>,
    pub(super) world: Series<Isometry>,
    pub(super) visible: Series<bool>,
    /// Together they fit into one model.
    pub(super) pieces: Vec<Piece>,
    /// For a page of a flipbook, the seconds during which it stands for the mesh.
    pub(super) windows: Vec<Range<f64>>,
    /// Whether its node's scale or shear changes.
    pub(super) changes_shape: bool,
}

impl Member {
    /// A bone that stays with `parent`, whose world poses these are, to show more geometry.
    pub(super) fn fixed_to(
        parent: usize,
        world: &Series<Isometry>,
        visible: Series<bool>,
        pieces: Vec<Piece>,
    ) -> Self {
        Self {
            node: None,
            parent: Some(parent),
            world: world.clone(),
            visible,
            pieces,
            windows: Vec::new(),
            changes_shape: false,
        }
    }

    /// An imported slot keeps the bones that its author gave it.
    fn is_turntable(&self, request: &Request<'_>, samples: usize) -> bool {
        let colliding = self.pieces.iter().filter(|piece| request.surface_of(piece.node).is_some());
        let radius =
            colliding.flat_map(Piece::points).map(|point| point.length()).fold(0.0, f64::max);
        let turned = |k: usize| self.world[0].rotation.angle_between(self.world[k].rotation);
        radius > 0.0
            && request.import.is_none()
            && self.windows.is_empty()
            && (1..samples).any(|k| turned(k) * radius > request.tolerance)
    }
}

pub(super) struct Skeleton {
    pub(super) samples: Vec<Sample>,
    /// Parents first.
    pub(super) members: Vec<Member>,
    /// Nodes whose meshes are only approximated.
    pub(super) approximated: Vec<NodeId>,
    /// How far from rigid the other meshes are, in metres.
    pub(super) shape_change: f64,
    /// The members that cars can hit and that turn. The game turns cars only with bone 0.
    pub(super) turntables: Vec<usize>,
    /// To be reported if this skeleton is used.
    pub(super) notes: Vec<Diagnostic>,
}

impl Skeleton {
    /// `free_models` limits the pages of a flipbook.
    pub(super) fn new(
        request: &Request<'_>,
        schedule: &Schedule,
        free_models: usize,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let (mut own_parts, mut knots) = pinned(request);
        let whole = rig_options(request, schedule);
        let (mut rig, mut notes) =
            lean_rig(&RigOptions { own_parts: &own_parts, knots: &knots, ..whole }, log)?;

        let (bent, shape_change) = bent_nodes(request, &rig, log)?;
        let approximated = flipbook::nodes(request, &bent);
        let mut flipbook = None;
        if request.deform == Deform::Flipbook && !approximated.is_empty() {
            let is_exact = |piece: &Piece| !approximated.contains(&piece.node);
            let others = rig.parts.iter().filter(|part| part.pieces.iter().any(is_exact)).count();
            let pages = free_models.saturating_sub(others);
            let book = flipbook.insert(Flipbook::plan(request, &approximated, &bent, pages));
            own_parts.extend(&book.carriers);
            knots.extend(&book.turns);
            let options = RigOptions {
                own_parts: &own_parts,
                knots: &knots,
                without_geometry: &approximated,
                keep_bare: false,
                ..whole
            };
            (rig, notes) = lean_rig(&options, log)?;
        }
        notes.extend(rig.never_seen.iter().map(|&node| left_out(request, node)));

        let mut members = members(request, &rig);
        if let Some(book) = flipbook {
            members.extend(book.pages(request, &rig));
        }
        let members = rooted(members);
        let is_turntable = |&index: &usize| members[index].is_turntable(request, rig.samples.len());
        let turntables = (0..members.len()).filter(is_turntable).collect();
        Ok(Self { samples: rig.samples, members, turntables, approximated, shape_change, notes })
    }

    /// The members of each slot, parents first, with whether the slot shows them or only hangs
    /// others on them. Each turntable is the root of a slot.
    pub(super) fn slots(&self, request: &Request<'_>) -> Vec<Vec<(usize, bool)>> {
        let parent = |member: &usize| {
            self.members[*member].parent.filter(|_| !self.turntables.contains(member))
        };
        let lineage = |member: usize| std::iter::successors(Some(member), parent).collect();
        let mut paths: Vec<Vec<usize>> = (0..self.members.len()).map(lineage).collect();
        paths.iter_mut().for_each(|path| path.reverse());
        // Depth first, so that a slot's members share most of their ancestors.
        paths.sort();
        let mut slots: Vec<Vec<(usize, bool)>> = Vec::new();
        for path in paths {
            let missing = |slot: &[(usize, bool)]| -> Vec<(usize, bool)> {
                let absent =
                    path.iter().filter(|&&member| slot.iter().all(|&(held, _)| held != member));
                absent.map(|member| (*member, Some(member) == path.last())).collect()
            };
            match slots.last_mut().map(|slot| (missing(slot), slot)) {
                Some((more, slot))
                    if slot[0].0 == path[0] && slot.len() + more.len() <= MOST_BONES =>
                {
                    slot.extend(more)
                }
                _ => slots.push(missing(&[])),
            }
        }
        // What a turntable stood on may be left with nothing to show.
        let matters = |&(index, is_shown): &(usize, bool)| {
            let member = &self.members[index];
            let has_effect = request.effects.iter().any(|effect| Some(effect.node) == member.node);
            is_shown && (has_effect || !member.pieces.is_empty())
        };
        slots.retain(|slot| self.turntables.is_empty() || slot.iter().any(matters));
        slots
    }
}

/// The rig, without the moving nodes that show nothing if those would cost a slot.
fn lean_rig(
    options: &RigOptions<'_>,
    log: &mut Diagnostics,
) -> Result<(Rig, Vec<Diagnostic>), Refused> {
    let rig = Rig::new(options, log)?;
    let ground = usize::from(
        rig.parts[0].pieces.is_empty()
            && rig.parts.iter().filter(|part| part.parent == Some(0)).count() == 1,
    );
    if rig.parts.len() - ground <= MOST_BONES
        || !options.keep_bare
        || rig.parts.iter().all(|part| part.pieces.is_empty())
    {
        return Ok((rig, Vec::new()));
    }
    let lean = Rig::new(&RigOptions { keep_bare: false, ..*options }, log)?;
    let dropped = rig.parts.len().saturating_sub(lean.parts.len());
    let note = TRACK_NOTE.with(format!(
        "{:?} leaves out {} that nothing visible follows",
        options.clip.name,
        counted(dropped, "bone")
    ));
    Ok((lean, Vec::from_iter((dropped > 0).then(|| note.clip(&options.clip.name)))))
}

/// The rig's parts in order, then a bone for each further model that a part needs.
fn members(request: &Request<'_>, rig: &Rig) -> Vec<Member> {
    let (mut members, mut overflow) = (Vec::new(), Vec::new());
    for (index, part) in rig.parts.iter().enumerate() {
        let mut models = into_models(request, part.pieces.clone()).into_iter();
        let (world, visible, pieces) =
            (part.world.clone(), part.visible.clone(), models.next().unwrap_or_default());
        members.push(Member {
            node: part.node,
            parent: part.parent,
            world,
            visible,
            pieces,
            windows: Vec::new(),
            changes_shape: part.changes_shape,
        });
        overflow.extend(
            models.map(|pieces| Member::fixed_to(index, &part.world, part.visible.clone(), pieces)),
        );
    }
    members.extend(overflow);
    members
}

/// Groups pieces so that each group fits into a model. A placeholder stays alone, since it is never
/// written.
pub(super) fn into_models(request: &Request<'_>, pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
    let size = |piece: &Piece| match request.node_settings[piece.node.0].extras.placeholder {
        Some(true) => mesh::LARGEST,
        _ => geometry::size_of(piece),
    };
    let mut models: Vec<(usize, Vec<Piece>)> = Vec::new();
    for piece in pieces {
        match models.iter_mut().find(|(used, _)| used + size(&piece) <= mesh::LARGEST) {
            Some((used, pieces)) => {
                *used += size(&piece);
                pieces.push(piece);
            }
            None => models.push((size(&piece), vec![piece])),
        }
    }
    models.into_iter().map(|(_, pieces)| pieces).collect()
}

/// Drops the ground where it would only be an empty bone 0, and hangs what is nested too deep for a
/// slot on the root.
fn rooted(mut members: Vec<Member>) -> Vec<Member> {
    if members[0].pieces.is_empty()
        && members.iter().filter(|member| member.parent == Some(0)).count() == 1
    {
        members.remove(0);
        members.iter_mut().for_each(|member| {
            member.parent = member.parent.and_then(|parent| parent.checked_sub(1))
        });
    }
    let mut depths: Vec<usize> = Vec::new();
    for member in &mut members {
        member.parent =
            member.parent.map(|parent| if depths[parent] + 1 < MOST_BONES { parent } else { 0 });
        depths.push(member.parent.map_or(0, |parent| depths[parent] + 1));
    }
    members
}

/// The nodes that must be bones, and the times that must be keyframes.
fn pinned(request: &Request<'_>) -> (Vec<NodeId>, Vec<f64>) {
    let imported = request.import.iter().flat_map(|import| &import.bones).map(|(node, _)| *node);
    let nodes = imported.chain(request.effects.iter().map(|effect| effect.node));
    let latest = request.clip.duration - JUMP_SECONDS;
    (nodes.collect(), request.effects.iter().map(|effect| effect.time.min(latest)).collect())
}

fn rig_options<'a>(request: &'a Request<'_>, schedule: &'a Schedule) -> RigOptions<'a> {
    let Request { scene, clip, tolerance, shell, .. } = *request;
    RigOptions {
        largest_piece: geometry::largest_piece(scene, &request.nodes),
        waits: request.needs_trigger(),
        keep_hidden: request.import.is_some(),
        free_pivots: true,
        ..RigOptions::new(scene, clip, &request.nodes, schedule, tolerance, shell)
    }
}

/// The nodes whose meshes are not rigid enough, and how far from rigid the others are, in metres.
/// Refuses the first kind, unless an approximation was asked for.
fn bent_nodes(
    request: &Request<'_>,
    rig: &Rig,
    log: &mut Diagnostics,
) -> Result<(Vec<NodeId>, f64), Refused> {
    let refuses = request.deform == Deform::Refuse;
    // An aim is no reason to refuse a mesh that bends too little to be seen.
    let tolerance =
        if refuses { request.tolerance.max(request.last_resort) } else { request.tolerance };
    let (bending, nearly_rigid): (Vec<&Deformation>, Vec<&Deformation>) =
        rig.deformations.iter().partition(|it| it.distance > RIGID_ENOUGH * tolerance);
    if refuses {
        log.refuse_all(bending.iter().map(|deformation| {
            deformation
                .refusal(request.scene, request.clip, "RVGL")
                .help("to hide a part, step its scale to 0 with constant keys")
                .advise("cut it into rigid pieces", "deform", "rigid")
                .advise("show a series of still meshes", "deform", "flipbook")
        }))?;
    }
    let shape_change = nearly_rigid.iter().map(|it| it.distance).fold(0.0, f64::max);
    Ok((bending.iter().map(|it| it.node).collect(), shape_change))
}

fn left_out(request: &Request<'_>, node: NodeId) -> Diagnostic {
    let (name, clip) = (request.scene.label(node), &request.clip.name);
    let message = format!("{name:?} is hidden throughout {clip:?}, and is left out");
    TRACK_NOTE.with(message).object(name).clip(clip)
}
