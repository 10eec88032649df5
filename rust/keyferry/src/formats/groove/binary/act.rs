//! Actors: the hierarchy that grooves move.

use std::ops::{Index, IndexMut};

use bytes::Bytes;
use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4, Vec3};

use super::{Damage, END, Reader, header, put_chunk, put_floats, put_name};
use crate::limits;

const FILE_KIND: u32 = 1;
const ACTOR: u32 = 0x23;
const MODEL: u32 = 0x24;
const USE_TRANSFORM: u32 = 0x25;
const MATERIAL: u32 = 0x26;
const USE_BOUNDS: u32 = 0x29;
const ADD_CHILD: u32 = 0x2A;
const MATRIX: u32 = 0x2B;
const RIGID_MATRIX: u32 = 0x2C;
const QUATERNION: u32 = 0x2D;
const EULER: u32 = 0x2E;
const LOOK_UP: u32 = 0x2F;
const TRANSLATION: u32 = 0x30;
const IDENTITY: u32 = 0x31;
const BOUNDS: u32 = 0x32;

/// One node of the engine's scene, in game units.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Actor {
    /// May be empty, and need not be unique.
    pub(crate) name: String,
    pub(crate) kind: u8,
    pub(crate) style: u8,
    pub(crate) matrix: DAffine3,
    pub(crate) model: Option<String>,
    /// For faces without one, here and in its descendants.
    pub(crate) material: Option<String>,
    pub(crate) bounds: Option<[f32; 6]>,
    /// Stands in for an actor that a groove names and no ACT has. Never written.
    pub(crate) placeholder: bool,
}

impl Actor {
    pub(crate) const GROUP: u8 = 0;
    pub(crate) const MODEL: u8 = 1;
    /// The style that hides an actor and its descendants.
    pub(crate) const HIDDEN: u8 = 1;

    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        put_chunk(out, ACTOR, |out| {
            out.extend([self.kind, self.style]);
            put_name(out, &self.name);
        });
        put_chunk(out, MATRIX, |out| {
            put_floats(out, &self.matrix.to_cols_array().map(|number| number as f32))
        });
        put_chunk(out, USE_TRANSFORM, |_| {});
        for (id, name) in [(MATERIAL, &self.material), (MODEL, &self.model)] {
            name.iter().for_each(|name| put_chunk(out, id, |out| put_name(out, name)));
        }
        if let Some(bounds) = &self.bounds {
            put_chunk(out, BOUNDS, |out| put_floats(out, bounds));
            put_chunk(out, USE_BOUNDS, |_| {});
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ActorId(pub(crate) usize);

/// The trees of an ACT file. An actor that is removed keeps its id, but is in no tree.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Actors {
    slots: Vec<Slot>,
    roots: Vec<ActorId>,
    /// The header, and any chunks outside the trees.
    head: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Slot {
    actor: Actor,
    parent: Option<ActorId>,
    /// In file order.
    children: Vec<ActorId>,
    /// The actor as it was read, and all its chunks.
    stored: Option<(Actor, Vec<u8>)>,
    /// Those of its chunks that [`Actor`] does not hold, such as a light's.
    foreign: Vec<u8>,
}

impl Index<ActorId> for Actors {
    type Output = Actor;
    fn index(&self, id: ActorId) -> &Actor {
        &self.slots[id.0].actor
    }
}

impl IndexMut<ActorId> for Actors {
    fn index_mut(&mut self, id: ActorId) -> &mut Actor {
        &mut self.slots[id.0].actor
    }
}

impl Actors {
    pub(crate) fn is_file(bytes: &[u8]) -> bool {
        bytes.starts_with(&header(FILE_KIND))
    }

    pub(crate) fn read(bytes: &Bytes) -> Result<Self, Damage> {
        let mut reader = Reader::open(bytes, FILE_KIND)?;
        let (mut actors, mut head) = (Self::default(), reader.since(0).to_vec());
        let mut open: Vec<(ActorId, Vec<u8>)> = Vec::new();
        while !(reader.is_done() && open.is_empty()) {
            let (start, (id, length)) = (reader.offset, reader.chunk()?);
            if id == ACTOR {
                if open.len() >= limits::DEPTH.most || actors.count() >= limits::NODES.most {
                    return Err(reader.damage("actors are too many or nested too deep"));
                }
                let ([kind, style], name) = (reader.array()?, reader.name()?);
                let actor = actors
                    .add(Actor { kind, style, ..Actor::named(name) }, open.last().map(|top| top.0));
                open.push((actor, reader.since(start).to_vec()));
            } else if let (ADD_CHILD, 2..) | (END, 1) = (id, open.len()) {
                if let Some((actor, chunks)) = open.pop() {
                    actors.slots[actor.0].stored = Some((actors[actor].clone(), chunks));
                }
            } else if id == ADD_CHILD || (id == END && !open.is_empty()) {
                return Err(reader.damage("the hierarchy of actors breaks"));
            } else if let Some((actor, chunks)) = open.last_mut() {
                if !read_attribute(&mut actors[*actor], id, &mut reader)? {
                    reader.take(length)?;
                    actors.slots[actor.0].foreign.extend(reader.since(start));
                }
                chunks.extend(reader.since(start));
            } else if id != END {
                reader.take(length)?;
                head.extend(reader.since(start));
            }
        }
        Ok(Self { head: Some(head), ..actors })
    }

    pub(crate) fn write(&self) -> Vec<u8> {
        let mut out = self.head.clone().unwrap_or_else(|| header(FILE_KIND));
        let mut pending: Vec<(ActorId, bool)> =
            self.roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((id, opened)) = pending.pop() {
            let slot = &self.slots[id.0];
            match &slot.stored {
                _ if slot.actor.placeholder => continue,
                _ if opened => {
                    put_chunk(
                        &mut out,
                        if slot.parent.is_some() { ADD_CHILD } else { END },
                        |_| {},
                    );
                    continue;
                }
                Some((actor, chunks)) if *actor == slot.actor => out.extend(chunks),
                _ => {
                    slot.actor.write(&mut out);
                    out.extend(&slot.foreign);
                }
            }
            pending.push((id, true));
            pending.extend(slot.children.iter().rev().map(|&child| (child, false)));
        }
        out
    }

    /// One more than the largest id.
    pub(crate) fn count(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn parent(&self, id: ActorId) -> Option<ActorId> {
        self.slots[id.0].parent
    }

    /// The children of an actor, or the roots, in file order.
    pub(crate) fn children(&self, parent: Option<ActorId>) -> &[ActorId] {
        parent.map_or(&self.roots, |id| &self.slots[id.0].children)
    }

    /// An actor, then its parent, and so on up to its root.
    pub(crate) fn lineage(&self, id: ActorId) -> impl Iterator<Item = ActorId> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }

    /// Every actor, each before its children.
    pub(crate) fn in_file_order(&self) -> Vec<ActorId> {
        self.depth_first(|pending, siblings| pending.extend(siblings.iter().rev()))
    }

    /// The order in which the games look for a name: each child that is loaded becomes the first.
    pub(crate) fn in_search_order(&self) -> Vec<ActorId> {
        self.depth_first(|pending, siblings| pending.extend(siblings))
    }

    fn depth_first(&self, queue: fn(&mut Vec<ActorId>, &[ActorId])) -> Vec<ActorId> {
        let (mut order, mut pending) = (Vec::new(), Vec::new());
        queue(&mut pending, &self.roots);
        while let Some(id) = pending.pop() {
            order.push(id);
            queue(&mut pending, self.children(Some(id)));
        }
        order
    }

    /// Adds a last child, or a last root.
    pub(crate) fn add(&mut self, actor: Actor, parent: Option<ActorId>) -> ActorId {
        let id = ActorId(self.slots.len());
        self.slots.push(Slot { actor, parent, ..Slot::default() });
        self.children_mut(parent).push(id);
        id
    }

    /// Makes an actor the last child of `parent`, unless it already is its child. `parent` must not
    /// descend from it.
    pub(crate) fn attach(&mut self, id: ActorId, parent: Option<ActorId>) {
        if self.parent(id) != parent {
            self.remove(id);
            self.slots[id.0].parent = parent;
            self.children_mut(parent).push(id);
        }
    }

    /// Makes an actor the last of its siblings.
    pub(crate) fn put_last(&mut self, id: ActorId) {
        self.remove(id);
        self.children_mut(self.parent(id)).push(id);
    }

    /// Takes an actor out of its tree, with its descendants.
    pub(crate) fn remove(&mut self, id: ActorId) {
        self.children_mut(self.parent(id)).retain(|&sibling| sibling != id);
    }

    fn children_mut(&mut self, parent: Option<ActorId>) -> &mut Vec<ActorId> {
        parent.map_or(&mut self.roots, |id| &mut self.slots[id.0].children)
    }
}

/// Reads the payload of a chunk that describes `actor`; `false` for any other.
fn read_attribute(actor: &mut Actor, id: u32, reader: &mut Reader<'_>) -> Result<bool, Damage> {
    let vector =
        |reader: &mut Reader<'_>| reader.finite().map(|floats| Vec3::from(floats).as_dvec3());
    match id {
        MODEL => actor.model = Some(reader.name()?),
        MATERIAL => actor.material = Some(reader.name()?),
        BOUNDS => actor.bounds = Some(reader.finite()?),
        USE_TRANSFORM | USE_BOUNDS | IDENTITY => {}
        MATRIX | RIGID_MATRIX => {
            actor.matrix = DAffine3::from_cols_array(&reader.finite()?.map(f64::from))
        }
        QUATERNION | EULER | LOOK_UP | TRANSLATION => {
            let rotation = match id {
                QUATERNION => DQuat::from_vec4(
                    DVec4::from(reader.finite()?.map(f64::from)).normalize_or(DVec4::W),
                ),
                EULER => euler(reader.array::<1>()?[0], vector(reader)?),
                LOOK_UP => look_up(vector(reader)?, vector(reader)?),
                _ => DQuat::IDENTITY,
            };
            actor.matrix = DAffine3::from_rotation_translation(rotation, vector(reader)?);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// A guess, as no sample has one: angles are in turns, and the order packs first axis, parity,
/// repetition and frame.
fn euler(order: u8, turns: DVec3) -> DQuat {
    let (first, step) = (usize::from(order & 3) % 3, if order & 4 == 0 { 1 } else { 2 });
    let axes =
        [first, (first + step) % 3, if order & 8 == 0 { (first + 2 * step) % 3 } else { first }];
    let turns = if order & 16 == 0 { turns } else { DVec3::new(turns.z, turns.y, turns.x) };
    let turn = |index: usize| {
        DQuat::from_axis_angle(DVec3::AXES[axes[index]], turns[index] * std::f64::consts::TAU)
    };
    turn(2) * turn(1) * turn(0)
}

/// The rotation that points -Z along `look`.
fn look_up(look: DVec3, up: DVec3) -> DQuat {
    let back = -look.normalize_or(DVec3::NEG_Z);
    let right = up.cross(back).normalize_or(back.any_orthonormal_vector());
    DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back))
}
