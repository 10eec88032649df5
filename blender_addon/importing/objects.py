"""An object or a bone for each node of a scene, at rest."""

from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

from .. import records
from ..library import keyferry
from . import armatures, binds
from .meshes import Geometry
from .motion import Basis, Playing
from .stand_ins import make_stand_in


@dataclass
class Place:
    """What stands for one node."""

    object: Any
    bone: str | None = None
    body: Any = None
    """The object that shows its mesh: itself, or a child where it is a bone or its mesh
    is skinned.
    """
    basis: Basis = field(default_factory=Basis)
    is_fixed: bool = False
    """It is a skinned mesh, whose own pose means nothing."""

    @property
    def owner(self) -> Any:
        return self.object.pose.bones[self.bone] if self.bone else self.object

    @property
    def shape_keys(self) -> Any:
        return getattr(self.body and self.body.data, "shape_keys", None)


class Objects:
    def __init__(
        self,
        context: Any,
        collection: Any,
        scene: keyferry.Scene,
        materials: list[Any],
        is_scenery: bool,
    ) -> None:
        """What `is_scenery` is only to be looked at, and gets no mesh objects unless it deforms."""
        self._context, self._collection, self._scene = context, collection, scene
        self._materials, self._is_scenery = materials, is_scenery
        self._stand_ins: dict[int, Any] = {}
        self._meshes: dict[int, Any] = {}
        self._bindings: dict[int, binds.Binding] = {}
        self._armatures: dict[int | None, Any] = {}
        bones: dict[int, Place] = {}
        for above, nodes in armatures.skeletons(scene).items():
            self._armatures[above], names = armatures.make_armature(
                context, collection, scene, nodes
            )
            bones |= {node: Place(self._armatures[above], name) for node, name in names.items()}
        self.places = [
            bones.get(index) or self._make_place(node) for index, node in enumerate(scene.nodes)
        ]

    def arrange(self, clips: list[list[Playing]]) -> None:
        """Parents and poses everything. `clips` is what each node will play, which decides its
        rotation mode.
        """
        for above, armature in self._armatures.items():
            self._attach(armature, above)
        for index, (node, place) in enumerate(zip(self._scene.nodes, self.places, strict=True)):
            records.keep_name(place.owner, node.name)
            if place.bone:
                self._pose_bone(node, place, clips[index])
            else:
                self._pose_object(node, place, clips[index])
            if node.mesh is not None and not place.body:
                place.body = self._add_body(index, node)
            keys = place.shape_keys
            for key, weight in zip(keys.key_blocks[1:] if keys else (), node.weights, strict=False):
                key.value = weight

    def _make_place(self, node: keyferry.Node) -> Place:
        body = self._make_body(node) if node.skin is None else None
        obj = body or bpy.data.objects.new(node.name or "Node", None)
        obj.empty_display_size = 0.25
        self._collection.objects.link(obj)
        return Place(obj, body=body)

    def _make_body(self, node: keyferry.Node) -> Any:
        if node.mesh is None:
            return None
        name = node.name or self._scene.meshes[node.mesh].name or "Mesh"
        if node.skin is None and node.mesh in self._meshes:
            return bpy.data.objects.new(name, self._meshes[node.mesh])
        if node.skin is None and (first := self._stand_ins.get(node.mesh)):
            twin = bpy.data.objects.new(name, first.data)
            twin.modifiers.new("Faces", "NODES").node_group = first.modifiers[0].node_group
            return twin
        if not (geometry := Geometry.of(self._scene.meshes[node.mesh])):
            return None
        if self._is_scenery and node.skin is None and not geometry.morphs:
            self._stand_ins[node.mesh] = make_stand_in(geometry, name, self._materials)
            return self._stand_ins[node.mesh]
        is_skinned = node.skin is not None and geometry.joints is not None
        body = geometry.make_object(
            name, self._materials, self._bind(node, geometry) if is_skinned else []
        )
        # Shape key values belong to the mesh, so nodes that morph cannot share one.
        if not is_skinned and not geometry.morphs:
            self._meshes[node.mesh] = body.data
        return body

    def _joints(self, node: keyferry.Node) -> list[Place]:
        return (
            []
            if node.skin is None
            else [self.places[joint] for joint in self._scene.skins[node.skin].joints]
        )

    def _bind(self, node: keyferry.Node, geometry: Geometry) -> list[str]:
        assert node.skin is not None
        if node.skin not in self._bindings:
            scene, joints = self._scene, [joint.owner for joint in self._joints(node)]
            others = {other.mesh for other in scene.nodes if other.skin == node.skin} - {node.mesh}
            geometries = [
                geometry,
                *filter(None, (Geometry.of(scene.meshes[n]) for n in others if n is not None)),
            ]
            inverse_binds = armatures.matrices(scene.skins[node.skin].inverse_binds)
            self._bindings[node.skin] = binds.bind(self._context, joints, inverse_binds, geometries)
        geometry.rebind(self._bindings[node.skin].moves)
        return self._bindings[node.skin].bones

    def _add_body(self, index: int, node: keyferry.Node) -> Any:
        if not (body := self._make_body(node)):
            return None
        self._collection.objects.link(body)
        if body.vertex_groups:
            body.parent = body.modifiers.new("Armature", "ARMATURE").object = self._joints(node)[
                0
            ].object
            self._merge_into(body, index)
        else:
            self._attach(body, index)
        return body

    def _merge_into(self, body: Any, index: int) -> None:
        """A skinned mesh's own node does nothing unless others hang from it, so the mesh takes its
        place.
        """
        place = self.places[index]
        if place.bone or any(node.parent == index for node in self._scene.nodes):
            return
        name = place.object.name
        bpy.data.objects.remove(place.object)
        body.name, place.object, place.is_fixed = name, body, True
        records.keep_name(body, self._scene.nodes[index].name)

    def _attach(self, obj: Any, parent: int | None) -> None:
        if parent is None:
            return
        place = self.places[parent]
        obj.parent = place.object
        if place.bone:
            obj.parent_type, obj.parent_bone = "BONE", place.bone
            # Blender hangs a bone's children from its tail.
            obj.matrix_parent_inverse = Matrix.Translation((0, -place.owner.bone.length, 0))

    def _pose_bone(self, node: keyferry.Node, place: Place, clips: list[Playing]) -> None:
        bone = place.owner.bone
        rest = (
            bone.parent.matrix_local.inverted() @ bone.matrix_local
            if bone.parent
            else bone.matrix_local
        )
        turn = np.array(rest.to_quaternion(), np.float64)
        place.basis = Basis(
            origin=np.array(rest.translation, np.float64), turn=turn / np.linalg.norm(turn)
        )
        place.basis.choose_mode(node, clips, can_turn_frame=False)
        _pose(place, node)

    def _pose_object(self, node: keyferry.Node, place: Place, clips: list[Playing]) -> None:
        obj = place.object
        self._attach(obj, node.parent)
        is_moved = any(clip.tracks.keys() & {"translation", "rotation", "scale"} for clip in clips)
        if node.matrix is not None and not is_moved:
            # An object cannot shear, but its link to a parent can.
            obj.parent = obj.parent or self._make_holder(obj)
            obj.matrix_parent_inverse = obj.matrix_parent_inverse @ Matrix(
                armatures.matrices(node.matrix)[0].tolist()
            )
            return
        place.basis.choose_mode(node, clips, can_turn_frame=node.parent is not None)
        obj.matrix_parent_inverse = (
            obj.matrix_parent_inverse @ Quaternion(place.basis.turn).to_matrix().to_4x4()
        )
        _pose(place, node)

    def _make_holder(self, obj: Any) -> Any:
        holder = bpy.data.objects.new(f"{obj.name} holder", None)
        holder[records.HOLDER] = True
        self._collection.objects.link(holder)
        return holder


def _pose(place: Place, node: keyferry.Node) -> None:
    owner, basis = place.owner, place.basis
    owner.rotation_mode = basis.mode
    owner.location, owner.scale = basis.location(node.translation), node.scale
    setattr(owner, basis.rotation_path, basis.rotation(node.rotation))
