//! The scene model: plain data in glTF's axes (right-handed, +Y up) and in metres.
//!
//! Every reader produces a [`Scene`] and every writer consumes one. It is validated once, on the
//! way in ([`Scene::validate`]); later code trusts its indices and numbers.

mod array;
pub(crate) mod axes;
pub(crate) mod body;
mod clip;
pub(crate) mod extras;
mod geometry;
mod material;
pub(crate) mod mend;
mod mesh_edits;
mod pose;
mod tangents;
mod track_edits;
mod transform;
pub(crate) mod tree;
pub(crate) mod validate;

use std::any::Any;
use std::fmt::Debug;
use std::ops::{Index, IndexMut};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use glam::DAffine3;

pub use self::array::Array;
use self::body::Ball;
pub(crate) use self::clip::PointerTrack;
pub use self::clip::{Clip, ClipRange, Easing, Interpolation, Property, Segment, Timeline, Track};
pub use self::geometry::{Influences, Mesh, Primitive, Skin};
pub(crate) use self::material::MaterialPose;
pub use self::material::{Alpha, Image, Material, MaterialProperty, MaterialTrack, Wrap};
pub(crate) use self::mesh_edits::moved_normal;
pub(crate) use self::pose::Playback;
pub use self::pose::{Player, Pose};
pub use self::transform::Transform;
pub(crate) use self::transform::{angle_between, shortest_turn, turn_about};

/// What glTF cannot say: the content of `extras.keyferry`, one key per format or subject.
pub type Extras = serde_json::Map<String, serde_json::Value>;

/// Nodes, what they show, and how they move.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// A forest, in any order.
    pub nodes: Vec<Node>,
    /// Geometry, shared between nodes.
    pub meshes: Vec<Mesh>,
    /// Surfaces, shared between primitives.
    pub materials: Vec<Material>,
    /// Pictures, shared between materials.
    pub images: Vec<Image>,
    /// Joint lists of skinned meshes.
    pub skins: Vec<Skin>,
    /// Animations, each on its own clock.
    pub clips: Vec<Clip>,
    /// Named ranges of the first clip, when several clips were laid end to end in it.
    pub timeline: Option<Timeline>,
    /// `Some` if other clips of the model go to other files. It lists those that share no channel
    /// with this scene's, and so may play along.
    pub(crate) clips_elsewhere: Option<Vec<Clip>>,
    /// The factor by which an edit has changed every length. Sizes that a format keeps in extras
    /// are still the old ones.
    pub(crate) resized: Option<f64>,
    /// The glTF document this scene was read from, so that unknown data passes through. Only that
    /// format can look inside.
    ///
    /// Nodes, clips and tracks remember their place in it by `origin`. Meshes, materials, images
    /// and skins do so by index: edit or append them, but never remove or reorder them.
    pub(crate) source: Option<Arc<dyn Source>>,
}

/// What a format remembers of the file that it read. Only that format knows the type.
pub(crate) trait Source: Any + Debug + Send + Sync + RefUnwindSafe {}

/// A place in the hierarchy.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// May be empty, and need not be unique. [`Scene::label`] gives a name fit for messages.
    pub name: String,
    /// `None` for the root of a tree.
    pub parent: Option<NodeId>,
    /// Pose in the parent's space wherever no track replaces it.
    pub rest: Transform,
    /// A local matrix that `rest` cannot rebuild (it shears). It replaces `rest` while no track
    /// moves the node.
    pub matrix: Option<DAffine3>,
    /// `false` hides the descendants too. Default: `true`.
    pub visible: bool,
    /// The geometry shown here.
    pub mesh: Option<MeshId>,
    /// With a skin the mesh follows the joints, and this node's own pose is ignored.
    pub skin: Option<SkinId>,
    /// Rest weights of the mesh's morph targets; missing ones are 0.
    pub weights: Vec<f32>,
    /// Format settings that ride on this node.
    pub extras: Extras,
    /// Holds a camera, a light or other data that only passes through, so it must not be
    /// collapsed.
    pub(crate) has_payload: bool,
    /// Has glTF extras that are not ours, so it must not be collapsed either.
    pub(crate) has_foreign_extras: bool,
    /// Key reduction spends a tenth of the tolerance here. Set by the rule on `foot` chains.
    pub(crate) protected: bool,
    /// The diagonal of its tree before the rules' fixes changed the rest pose, in metres.
    pub(crate) tree_size: Option<f64>,
    /// In its space, around the vertices that it moved before an edit left the meshes out. The
    /// clips will be played on them again, so key reduction still counts them.
    pub(crate) left_out: Option<Ball>,
    /// Index among the nodes of [`Scene::source`].
    pub(crate) origin: Option<usize>,
}

impl Node {
    /// A visible, empty node at its parent's origin.
    pub fn new(name: impl Into<String>, parent: Option<NodeId>) -> Self {
        Self {
            name: name.into(),
            parent,
            rest: Transform::IDENTITY,
            matrix: None,
            visible: true,
            mesh: None,
            skin: None,
            weights: Vec::new(),
            extras: Extras::new(),
            has_payload: false,
            has_foreign_extras: false,
            protected: false,
            tree_size: None,
            left_out: None,
            origin: None,
        }
    }
}

macro_rules! ids {
    ($($id:ident indexes $field:ident: $item:ident, added by $add:ident;)*) => {$(
        #[doc = concat!("Index into [`Scene::", stringify!($field), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub usize);

        impl Index<$id> for Scene {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0]
            }
        }

        impl IndexMut<$id> for Scene {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0]
            }
        }

        impl Scene {
            #[doc = concat!("Appends to [`Scene::", stringify!($field), "`].")]
            pub fn $add(&mut self, item: $item) -> $id {
                self.$field.push(item);
                $id(self.$field.len() - 1)
            }
        }
    )*};
}

ids! {
    NodeId indexes nodes: Node, added by add_node;
    MeshId indexes meshes: Mesh, added by add_mesh;
    MaterialId indexes materials: Material, added by add_material;
    ImageId indexes images: Image, added by add_image;
    SkinId indexes skins: Skin, added by add_skin;
}

impl Scene {
    /// Every node's id, in storage order.
    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    /// What to call a node in a message: its name, else its mesh's, else `node 7`.
    pub fn label(&self, id: NodeId) -> String {
        let node = &self[id];
        let mesh = node.mesh.and_then(|mesh| self.meshes.get(mesh.0)).map_or("", |mesh| &mesh.name);
        [node.name.as_str(), mesh]
            .into_iter()
            .find(|name| !name.is_empty())
            .map_or_else(|| format!("node {}", id.0), str::to_owned)
    }

    /// What to call a material in a message: its name, else `material 7`.
    pub(crate) fn material_label(&self, id: MaterialId) -> String {
        match self[id].name.as_str() {
            "" => format!("material {}", id.0),
            name => name.to_owned(),
        }
    }
}
