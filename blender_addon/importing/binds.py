"""Skins that were bound in a pose in which Blender's bones cannot rest: scaled, or not the pose of
an earlier skin.

A vertex with one bone can be moved to where that bone's rest needs it. A vertex between two bones
that disagree cannot, so such a bone gets a hidden child that holds the difference as a fixed pose,
and takes its weights.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from mathutils import Matrix

from .. import records
from .armatures import editing
from .meshes import Geometry

_NEGLIGIBLE = 1e-4
"""As a share of the meshes' size: a tenth of an export's usual tolerance."""
_COLLECTION = "Bind Pose Helpers"


@dataclass
class Binding:
    """For each joint of a skin: the bone that takes its weights, and the matrix from the mesh into
    the armature.
    """

    bones: list[str]
    moves: Any


def bind(
    context: Any, joints: list[Any], inverse_binds: Any, geometries: list[Geometry]
) -> Binding:
    """`joints` are the skin's pose bones, and `geometries` all the meshes that use it."""
    armature, names = joints[0].id_data, [joint.name for joint in joints]
    moves = np.array([joint.bone.matrix_local for joint in joints]) @ inverse_binds
    binding = Binding(list(names), moves.copy())
    common, odd = _odd_joints(moves, geometries)
    if odd:
        differences = {names[joint]: moves[joint] @ np.linalg.pinv(common) for joint in odd}
        helpers = _add_helpers(context, armature, differences)
        for joint in odd:
            binding.bones[joint], binding.moves[joint] = helpers[names[joint]], common
    return binding


def _odd_joints(moves: Any, geometries: list[Geometry]) -> tuple[Any, list[int]]:
    """The move that most joints with shared vertices agree on, and those of them that do not."""
    sharing = sorted(
        {
            joint
            for geometry in geometries
            for joint in geometry.sharing_joints()
            if joint < len(moves)
        }
    )
    if not sharing:
        return np.eye(4), []
    positions = np.concatenate([geometry.positions for geometry in geometries])
    corners = np.array(
        [(*corner, 1) for corner in product(*zip(positions.min(0), positions.max(0), strict=True))]
    )
    placed = moves[sharing] @ corners.T
    agrees = np.array(
        [
            np.abs(placed - own).max(axis=(1, 2)) <= _NEGLIGIBLE * np.ptp(own, 1).max()
            for own in placed
        ]
    )
    best = np.argmax(agrees.sum(axis=1) * (np.linalg.matrix_rank(moves[sharing]) == 4))
    return moves[sharing[best]], [
        joint for joint, same in zip(sharing, agrees[best], strict=True) if not same
    ]


def _add_helpers(context: Any, armature: Any, differences: dict[str, Any]) -> dict[str, str]:
    """For each bone, the name of a new child that deforms as the difference does, followed by the
    bone.
    """
    helpers = {}
    with editing(context, armature) as bones:
        for name, difference in differences.items():
            # A pose scales along the bone's own axes, so these must be the axes of the stretch.
            axes = np.linalg.svd(difference[:3, :3])[2].T
            axes[:, 2] *= np.sign(np.linalg.det(axes))
            helper, parent = bones.new(f"{name} (bind)"), bones[name]
            helper.tail = (0, parent.length / 2, 0)
            helper.matrix = Matrix.Translation(parent.head) @ Matrix(axes.tolist()).to_4x4()
            helper.parent, helpers[name] = parent, helper.name
    hidden = armature.data.collections.get(_COLLECTION) or armature.data.collections.new(
        _COLLECTION
    )
    hidden.is_visible = False
    for name, difference in differences.items():
        helper = armature.pose.bones[helpers[name]]
        rest = np.array(helper.bone.matrix_local)
        helper.matrix_basis = Matrix((np.linalg.inv(rest) @ difference @ rest).tolist())
        helper.lock_location = helper.lock_rotation = helper.lock_scale = (True, True, True)
        helper.lock_rotation_w = helper[records.BIND_HELPER] = True
        hidden.assign(helper)
    return helpers
