"""Which nodes become bones, and the armatures that hold them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from .. import records
from ..library import keyferry


def lineage(scene: keyferry.Scene, node: int | None) -> Iterator[int]:
    """A node and its ancestors, nearest first."""
    while node is not None:
        yield node
        node = scene.nodes[node].parent


def skeletons(scene: keyferry.Scene) -> dict[int | None, list[int]]:
    """For each node that gets an armature under it, or `None` for the world: its bones, parents
    first.

    Joints are bones, and so are the nodes between them, so that a skin has one armature.
    """
    bones: set[int] = set()
    for skin in scene.skins:
        lines = [list(lineage(scene, joint)) for joint in skin.joints]
        shared = set.intersection(*map(set, lines)) if lines else set()
        bones.update(skin.joints, (node for line in lines for node in line if node not in shared))
    found: dict[int | None, set[int]] = {}
    for bone in bones:
        line = list(lineage(scene, bone))
        top = max(place for place, node in enumerate(line) if node in bones)
        found.setdefault(scene.nodes[line[top]].parent, set()).update(line[: top + 1])
    return {
        above: sorted(own, key=lambda node: (len(list(lineage(scene, node))), node))
        for above, own in found.items()
    }


def matrices(columns: Any) -> Any:
    """From column-major numbers to matrices as numpy multiplies them."""
    return np.asarray(columns, np.float64).reshape(-1, 4, 4).transpose(0, 2, 1)


def _rigid(matrix: Any) -> Any:
    rigid, (left, _, right) = np.eye(4), np.linalg.svd(matrix[:3, :3])
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    rigid[:3, :3], rigid[:3, 3] = left @ right, matrix[:3, 3]
    return rigid


def _is_rigid(matrix: Any) -> bool:
    return bool(np.allclose(matrix[:3, :3], _rigid(matrix)[:3, :3], atol=1e-3))


def _rest_matrices(scene: keyferry.Scene, above: int | None, bones: list[int]) -> dict[int, Any]:
    """Where the bones stand in Edit Mode: in the pose that the meshes were bound in, which need not
    be the nodes'.
    """
    world = matrices(scene.sample(None, 0).world)
    into_armature = np.eye(4) if above is None else np.linalg.pinv(world[above])
    rests: dict[int, Any] = {}
    for skin in (skin for skin in scene.skins if len(skin.joints) and skin.joints[0] in bones):
        binds = np.linalg.pinv(matrices(skin.inverse_binds))
        # Bones cannot rest at a scale. If the skin was bound at one, the mesh takes it instead.
        known = next((place for place, joint in enumerate(skin.joints) if joint in rests), None)
        mesh_space = into_armature
        if known is not None:
            mesh_space = rests[skin.joints[known]] @ np.linalg.pinv(binds[known])
        elif not _is_rigid(into_armature @ binds[0]):
            mesh_space = _rigid(into_armature @ world[skin.joints[0]]) @ np.linalg.pinv(binds[0])
        rests = {
            joint: _rigid(mesh_space @ bind) for joint, bind in zip(skin.joints, binds, strict=True)
        } | rests
    return {bone: rests.get(bone, _rigid(into_armature @ world[bone])) for bone in bones}


def make_armature(
    context: Any, collection: Any, scene: keyferry.Scene, bones: list[int]
) -> tuple[Any, dict[int, str]]:
    """The armature object, and the name of each node's bone."""
    armature = bpy.data.objects.new("Armature", bpy.data.armatures.new("Armature"))
    armature[records.HOLDER] = True
    armature.show_in_front, armature.data.display_type = True, "STICK"
    collection.objects.link(armature)
    rests = _rest_matrices(scene, scene.nodes[bones[0]].parent, bones)
    heads = np.array([rest[:3, 3] for rest in rests.values()])
    usual_length = float(np.ptp(heads, axis=0).max()) / 10 or 0.1

    with editing(context, armature) as edit_bones:
        made: dict[int | None, Any] = {}
        for node in bones:
            bone = made[node] = edit_bones.new(scene.nodes[node].name or "Bone")
            bone.tail = (0, usual_length, 0)
            bone.matrix, bone.parent = (
                Matrix(rests[node].tolist()),
                made.get(scene.nodes[node].parent),
            )
            bone.use_deform = any(node in skin.joints for skin in scene.skins)
        names = {node: made[node].name for node in bones}
    return armature, names


@contextmanager
def editing(context: Any, armature: Any) -> Iterator[Any]:
    """The armature's edit bones."""
    context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield armature.data.edit_bones
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
